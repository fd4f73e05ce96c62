"""Near-duplicate detection, and the validation split that depends on it."""

import numpy as np
import polars as pl

from training.labeled import draw_validation_split
from training.near_duplicates import (
    MIN_JACCARD_INDEX,
    find_near_duplicate_pairs,
    has_near_duplicate,
)


def generate_texts(seed, count, vocabulary_size):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 10, count)
    return [
        " ".join(f"w{word}" for word in rng.integers(0, vocabulary_size, size)) for size in sizes
    ]


def test_pairs_match_brute_force():
    texts, others = generate_texts(0, 300, 12), generate_texts(1, 200, 12)
    expected = {
        (row, other)
        for row, words in enumerate(set(text.split()) for text in texts)
        for other, other_words in enumerate(set(text.split()) for text in others)
        if len(words & other_words) / len(words | other_words) >= MIN_JACCARD_INDEX
    }
    assert len(expected) > 100
    assert set(find_near_duplicate_pairs(pl.Series(texts), pl.Series(others)).rows()) == expected


def test_detection_ignores_reposts_links_and_tickers():
    held_out = pl.Series(["$ACME isn’t done falling https://t.co/a", "🚀🚀"])
    texts = pl.Series(["RT @kim: $ZED ISN'T done falling!", "$ACME is done", "🚀🚀", "📉"])
    assert has_near_duplicate(texts, held_out).tolist() == [True, False, True, False]


def test_split_keeps_duplicates_and_families_together():
    texts = generate_texts(2, 1000, 100_000)
    rows = pl.DataFrame(
        {
            "text": texts + [f"RT @kim: {text}" for text in texts],
            "family": [str(row // 2) for row in range(1000)] + [None] * 1000,
        }
    )
    is_validation = (draw_validation_split(rows) == "validation").to_numpy()
    assert (is_validation[:1000] == is_validation[1000:]).all()
    assert (is_validation[0:1000:2] == is_validation[1:1000:2]).all()
    assert 0.06 < is_validation.mean() < 0.14
