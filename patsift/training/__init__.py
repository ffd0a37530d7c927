"""Training on an office's own data."""
