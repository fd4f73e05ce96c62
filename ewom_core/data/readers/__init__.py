"""File formats, parsed into lazy tables of cells."""
