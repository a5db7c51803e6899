"""Writing features and posterior tracks."""
