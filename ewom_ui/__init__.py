"""The dashboard's router, state and shared widgets."""
