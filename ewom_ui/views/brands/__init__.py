"""Views of the brands analysis."""
