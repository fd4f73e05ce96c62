"""The controls, tabs and downloads of the What if page."""
