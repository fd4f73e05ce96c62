"""The controls and tabs of each page."""
