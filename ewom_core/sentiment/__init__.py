"""Sentiment models, and the scoring, evaluation and training that use them."""
