"""Views of the sales analysis."""
