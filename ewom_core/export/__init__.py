"""Rendering of results as text, JSON, CSV, Excel and HTML."""
