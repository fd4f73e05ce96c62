"""Views of the stocks analysis."""
