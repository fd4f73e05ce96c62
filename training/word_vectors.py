"""Rebuild the Embeddings page's vectors: python -m training.word_vectors DATA_DIRECTORY"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from ewom_core.text.normalization import HANDLE_PATTERN
from ewom_core.text.vector_files import BUNDLED_VECTORS_PATH
from ewom_core.text.vectors import WordVectors, train_word_vectors
from ewom_core.text.words import split_into_words, tokenize_words
from training.labeled import SEED, load_training_rows, load_unlabeled_texts

EXCLUDED_SETS = ["film_reviews", "film_headlines"]


def load_corpus_texts(data_directory: Path) -> pl.Series:
    """Return the distinct finance posts, reviews and training texts in ``data_directory``."""
    posts = load_unlabeled_texts(data_directory).filter(~pl.col("set").is_in(EXCLUDED_SETS))
    texts = pl.concat(
        [posts["text"], load_training_rows(data_directory).filter(split="train")["text"]]
    )
    return texts.gather(np.unique(tokenize_words(texts).first_occurrence)).shuffle(SEED)


def remove_user_names(vectors: WordVectors, texts: pl.Series) -> WordVectors:
    """Return ``vectors`` without the words that ``texts`` use at least as often as a handle."""
    handle_counts = Counter(
        texts.str.to_lowercase().str.extract_all(HANDLE_PATTERN).explode().drop_nulls()
    )
    words = tokenize_words(texts)
    word_counts = dict(zip(words.vocabulary, np.bincount(words.word_ids), strict=True))
    rows = [
        row
        for row, word in enumerate(vectors.words)
        if handle_counts[f"@{word.removeprefix('#')}"] < word_counts[word]
    ]
    return WordVectors([vectors.words[row] for row in rows], vectors.vectors[rows])


def main() -> None:
    """Train the vectors, and overwrite the bundled file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    texts = load_corpus_texts(parser.parse_args().data_directory)
    vectors = train_word_vectors(
        texts, tokenize=split_into_words, window=5, min_count=10, epochs=5, seed=SEED
    )
    np.savez_compressed(
        BUNDLED_VECTORS_PATH, allow_pickle=False, **remove_user_names(vectors, texts).to_arrays()
    )


if __name__ == "__main__":
    main()
