"""The analyses. Each has one options class and one pipeline."""
