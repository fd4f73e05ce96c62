"""Views of the terms analysis."""
