"""The ewom command."""
