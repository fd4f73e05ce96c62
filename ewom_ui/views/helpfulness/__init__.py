"""Views of the helpfulness analysis."""
