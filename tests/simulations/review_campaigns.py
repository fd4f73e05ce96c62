"""Simulated campaigns of reworded copies, for measuring the duplicate detector."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import polars as pl

from ewom_core.analyses.credibility.duplicate_detection import detect_duplicate_reviews
from ewom_core.analyses.sorted_reviews import sort_reviews
from ewom_core.data.dataset import ROW_INDEX_COLUMN
from ewom_core.data.reader import read_dataset
from ewom_core.options import Filters

CAMPAIGN_SIZE, REPLACED_WORD_FRACTION = 20, 0.3


def simulate_campaigns(
    reviews: pl.DataFrame, length_range: tuple[int, int], rng: np.random.Generator
) -> Iterator[pl.DataFrame]:
    """Yield, for each subject of ``reviews``, 20 five-star copies of one text within a week.

    The text is a review of another subject, with a word count in ``length_range``. Each copy has a
    new author, and replaces its own 30% of the words with words drawn from all the reviews.
    """
    reviews = reviews.with_columns(words=pl.col("text").str.extract_all(r"\S+"))
    word_pool = reviews["words"].explode().drop_nulls()
    candidates = reviews.filter(pl.col("words").list.len().is_between(*length_range))
    for (subject,), listing in reviews.group_by("subject", maintain_order=True):
        other_subjects = candidates.filter(pl.col("subject") != subject)
        source = other_subjects["words"][int(rng.integers(other_subjects.height))]
        replacement_count = round(REPLACED_WORD_FRACTION * len(source))
        texts = [
            source.clone()
            .scatter(
                rng.permutation(len(source))[:replacement_count],
                word_pool[rng.integers(len(word_pool), size=replacement_count)],
            )
            .str.join(" ")
            .item()
            for _ in range(CAMPAIGN_SIZE)
        ]
        start = listing["time"][int(rng.integers(listing.height))]
        yield pl.DataFrame(
            {
                "subject": subject,
                "time": [start + timedelta(days=days) for days in rng.uniform(0, 7, CAMPAIGN_SIZE)],
                "author": [f"{subject} planted {number}" for number in range(CAMPAIGN_SIZE)],
                "rating": 5.0,
                "text": texts,
            }
        )


def measure_campaign_detection(
    reviews: pl.DataFrame, length_range: tuple[int, int], seed: int
) -> tuple[float, float]:
    """Plant campaigns among ``reviews`` using ``seed``, and return the precision and the recall.

    Every flagged review that was not planted counts as a false positive.
    """
    planted = simulate_campaigns(reviews, length_range, np.random.default_rng(seed))
    combined = pl.concat([reviews, *planted], how="diagonal_relaxed")
    sorted_reviews = sort_reviews(read_dataset(combined, kind="posts"), Filters())
    positions = detect_duplicate_reviews(sorted_reviews).filter("copied")["position"]
    flagged = sorted_reviews.rows[ROW_INDEX_COLUMN][positions]
    true_positive_count = int((flagged >= reviews.height).sum())
    return true_positive_count / max(len(flagged), 1), true_positive_count / (
        combined.height - reviews.height
    )
