"""Training of sentiment models on labeled texts."""
