"""Detection of bursts of extreme ratings from one-time authors."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ewom_core.analyses.sorted_reviews import SortedReviews
from ewom_core.data.dataset import ROW_INDEX_COLUMN

LOW_RATING_THRESHOLD, HIGH_RATING_THRESHOLD = 1.5, 4.5
"""Ratings at or beyond these, in stars, are extreme."""

BURST_WINDOW_DAYS = (1, 3, 7)
BASELINE_WINDOW_DAYS = 56
"""The number of days on each side of a window from which its expected count is estimated."""

MIN_BURST_SIZE, MIN_RATE_RATIO, MAX_P_VALUE = 10, 3, 1e-6
_MIN_BASELINE_DAYS = 14
_SUBJECT_KEY_STRIDE = 2**23
"""Exceeds any range of dates, so that subject index × stride + day orders by subject, then day."""


@dataclass(frozen=True, slots=True)
class RatingBursts:
    """The detected bursts, and the reviews in them."""

    table: pl.DataFrame
    """``burst``, ``subject``, ``start``, ``end``, ``direction``, ``reviews`` and ``expected``."""
    members: pl.DataFrame
    """Each member's ``position`` in ``SortedReviews.rows``, and the number of its ``burst``."""


def detect_rating_bursts(reviews: SortedReviews) -> RatingBursts:
    """Find windows in which a subject has far more extreme ratings than expected.

    Only ``reviews`` by one-time authors count, including those without a named author. The expected
    count is the larger of two estimates: from the rate of such ratings around the window, and from
    their ratio to the subject's other reviews. A launch, which raises reviews of every kind, is
    therefore not a burst.
    """
    author = pl.col("author")
    rows = (
        reviews.rows.with_row_index("position")
        .with_columns(
            is_one_time=author.is_null() | (pl.col(ROW_INDEX_COLUMN).n_unique().over(author) == 1)
        )
        .drop_nulls(["day", "rating"])
        .with_columns(
            key=pl.col("subject").rle_id().cast(pl.Int64) * _SUBJECT_KEY_STRIDE
            + pl.col("day").cast(int)
        )
        .sort("key", "position")
    )
    tables, members = [], []
    for direction, is_extreme in (
        ("lowest", pl.col("rating") <= LOW_RATING_THRESHOLD),
        ("highest", pl.col("rating") >= HIGH_RATING_THRESHOLD),
    ):
        candidates = rows.filter(is_extreme, "is_one_time")
        windows = _select_disjoint_windows(
            _find_anomalous_windows(rows["key"].to_numpy(), candidates["key"].to_numpy())
        )
        in_window = (
            candidates.join_asof(windows.sort("from"), left_on="key", right_on="from")
            .filter(pl.col("key") < pl.col("to"))
            .with_columns(direction=pl.lit(direction))
        )
        members.append(in_window.select("position", "from", "direction"))
        tables.append(
            in_window.group_by("from", "direction", "subject", "expected").agg(
                start=pl.col("day").min(), end=pl.col("day").max(), reviews=pl.len()
            )
        )
    table = pl.concat(tables).sort("reviews", "from", "direction", descending=[True, False, False])
    table = table.with_row_index("burst", 1)
    return RatingBursts(
        table.select("burst", "subject", "start", "end", "direction", "reviews", "expected"),
        pl.concat(members).join(table, on=["from", "direction"]).select("position", "burst"),
    )


def _find_anomalous_windows(all_keys: np.ndarray, candidate_keys: np.ndarray) -> pl.DataFrame:
    """Return each window that starts at a candidate and passes the Poisson test.

    Both arrays of subject-and-day keys must be sorted.
    """
    from scipy.special import pdtrc

    def count_between(keys: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return keys.searchsorted(high) - keys.searchsorted(low)

    days = np.unique(candidate_keys)
    start = np.repeat(days, len(BURST_WINDOW_DAYS))
    length = np.tile(BURST_WINDOW_DAYS, len(days))
    end = start + length
    # The baseline stops at a subject's first and last review, as the file may not cover other days.
    low = np.maximum(
        start - BASELINE_WINDOW_DAYS,
        all_keys[all_keys.searchsorted(start - _SUBJECT_KEY_STRIDE // 2)],
    )
    high = np.minimum(
        end + BASELINE_WINDOW_DAYS,
        all_keys[all_keys.searchsorted(start + _SUBJECT_KEY_STRIDE // 2) - 1] + 1,
    )
    baseline_days = start - low + np.maximum(high - end, 0)
    counts = count_between(candidate_keys, start, end)
    other_counts = count_between(all_keys, start, end) - counts
    baseline_counts = count_between(candidate_keys, low, high) - counts
    baseline_other_counts = (
        count_between(all_keys, low, high) - baseline_counts - counts - other_counts
    )
    expected = (baseline_counts + 1) * np.maximum(
        length / np.maximum(baseline_days, 1), (other_counts + 1) / (baseline_other_counts + 2)
    )
    p_values = pdtrc(counts - 1, expected)
    is_anomalous = (counts >= np.maximum(MIN_BURST_SIZE, MIN_RATE_RATIO * expected)) & (
        p_values < MAX_P_VALUE
    )
    windows = {"from": start, "to": end, "expected": expected, "p_value": p_values, "count": counts}
    return pl.DataFrame(windows).filter(is_anomalous & (baseline_days >= _MIN_BASELINE_DAYS))


def _select_disjoint_windows(windows: pl.DataFrame) -> pl.DataFrame:
    """Keep, of overlapping ``windows``, the one with the smallest p-value."""
    windows = windows.sort("p_value", "count", "from", "to", descending=[False, True, False, False])
    covered_keys: set[int] = set()
    keep_mask = []
    for start, end in windows.select("from", "to").iter_rows():
        keep_mask.append(covered_keys.isdisjoint(range(start, end)))
        if keep_mask[-1]:
            covered_keys.update(range(start, end))
    return windows.filter(pl.Series(keep_mask, dtype=pl.Boolean))
