import numpy as np
import polars as pl
import pytest

from ewom_core.text.near_duplicates import (
    MIN_JACCARD_SIMILARITY,
    cluster_near_duplicates,
    find_similar_pairs,
)
from ewom_core.text.words import tokenize_words


def find_representatives(texts):
    return cluster_near_duplicates(
        tokenize_words(pl.Series(texts, dtype=pl.String)), np.zeros(len(texts), int)
    )


def test_reposts_and_small_edits_map_to_first_version():
    text = "the gate changed three times and nobody told us why"
    texts = [
        None,
        text,
        "ok",
        f"RT @ann: {text}",
        f"{text} today https://a.co/1",
        "ok",
        "",
        "the gate is open now",
    ]
    assert find_representatives(texts).tolist() == [0, 1, 2, 1, 1, 5, 6, 7]
    assert find_representatives([None, ""]).tolist() == [0, 1]


def test_gradual_edits_stay_similar_to_their_representative():
    word_sets = [{f"w{word}" for word in range(start, start + 20)} for start in range(200)]
    representatives = find_representatives([" ".join(sorted(words)) for words in word_sets])
    assert len(set(representatives)) < 150
    for words, representative in zip(word_sets, representatives, strict=True):
        assert representatives[representative] == representative
        assert len(words & word_sets[representative]) >= MIN_JACCARD_SIMILARITY * len(
            words | word_sets[representative]
        )


def test_recall_of_planted_duplicates_exceeds_98_percent():
    rng = np.random.default_rng(0)
    words = rng.integers(5000, size=(500, 15))
    edited = np.column_stack([words[:, 1:], rng.integers(5000, size=500)])
    representatives = find_representatives(
        [" ".join(f"w{word}" for word in row) for row in [*words, *edited]]
    )
    assert (representatives[:500] == np.arange(500)).all()
    assert (representatives[500:] == np.arange(500)).mean() > 0.98


def test_similar_pairs_have_exact_overlap_and_linear_count():
    texts = ["a b c d e f", "x y z", "a b c d x f", "", *["p q r s"] * 500]
    pairs = find_similar_pairs(tokenize_words(pl.Series(texts)))
    # The first and third share 3 of their 5 bigrams, each of which two distinct texts contain.
    assert pairs.row(0) == pytest.approx((0, 2, 0.6, 3 * (1 - np.log(2) / np.log(1000))))
    assert pairs.height == 1 + 499
