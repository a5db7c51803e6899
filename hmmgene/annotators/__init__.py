"""The finders. Each is a model that is handed to one of the engines."""
