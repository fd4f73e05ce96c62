"""Conversion of cells to typed columns, and the audit of every row."""
