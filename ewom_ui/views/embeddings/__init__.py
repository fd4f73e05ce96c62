"""Views of the Embeddings page."""
