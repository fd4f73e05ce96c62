"""Recipes that rebuild the bundled weights."""
