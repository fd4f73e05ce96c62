"""Normalization, tokenization, TF-IDF, topics and word vectors."""
