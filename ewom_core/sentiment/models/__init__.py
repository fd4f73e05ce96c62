"""The sentiment models and their common interface."""
