"""Views of the Models page."""
