import numpy as np
import polars as pl
import pytest

from ewom_core.errors import InsufficientDataError
from ewom_core.text.tokens import hash_tokens
from ewom_core.text.vectors import WordVectors, train_word_vectors


def test_training_is_deterministic_and_recovers_topics():
    rng = np.random.default_rng(0)
    topics = [[f"{topic}{letter}" for letter in "abcdefghij"] for topic in ("fruit", "stock")]
    texts = pl.Series([" ".join(rng.choice(topics[row % 2], 8)) for row in range(2000)])
    trained = train_word_vectors(texts, dimensions=10)

    unit_vectors = trained.vectors / np.linalg.norm(trained.vectors, axis=1, keepdims=True)
    nearest = (unit_vectors @ unit_vectors.T - 2 * np.eye(20)).argmax(axis=1)
    assert [trained.words[index][:5] for index in nearest] == [word[:5] for word in trained.words]
    assert np.array_equal(trained.vectors, train_word_vectors(texts, dimensions=10).vectors)


def test_quantized_vectors_round_trip_within_one_percent():
    vectors = np.array([[1, -0.5], [0.01, 0.02]], np.float32)
    stored = WordVectors.from_arrays(WordVectors(["up", "🚀"], vectors).to_arrays())
    actual = stored.to_padded_matrix()[stored.lookup_indices(hash_tokens(["🚀", "unknown", "up"]))]
    assert actual == pytest.approx(np.array([vectors[1], [0, 0], vectors[0]]), rel=0.01)


def test_texts_without_repeated_word_are_rejected():
    with pytest.raises(InsufficientDataError, match="No word occurs 2 times"):
        train_word_vectors(pl.Series(["one", "two"]))
