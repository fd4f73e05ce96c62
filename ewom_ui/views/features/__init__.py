"""Views of the Feature engineering page."""
