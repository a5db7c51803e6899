"""The part of a model that is estimated by counting: content, signals and lengths."""
