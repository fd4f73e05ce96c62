"""Features of a review's subject and author that were known when it was written."""

import polars as pl

_RELATIVE_RATING_FEATURES = ("consensus_rating", "agreement", "disagreement", "consensus_alignment")
RATING_FEATURES = (
    "rating",
    "extremity",
    *_RELATIVE_RATING_FEATURES,
    *(f"recent_{name}" for name in _RELATIVE_RATING_FEATURES),
)
AUTHOR_FEATURES = ("log_author_reviews", "author_rating")

# The prior of a subject's mean rating, in stars, and its weight, in reviews.
_PRIOR_RATING, _PRIOR_WEIGHT = 3.6, 3
_RECENT_REVIEW_COUNT = 10
_RATING = pl.col("rating")
_IS_HIGH_RATING, _IS_LOW_RATING = _RATING >= 3.75, _RATING <= 2.25


def add_history_features(rows: pl.DataFrame) -> pl.DataFrame:
    """Return ``rows`` with ``RATING_FEATURES``, ``AUTHOR_FEATURES`` and the timing features.

    The timing features are ``log_earlier_reviews``, ``days`` and ``log_days``. ``days`` counts from
    ``release_date`` or, without one, from the subject's first review. Only strictly earlier reviews
    are used, and none of their votes.
    """
    totals = {"n": pl.len(), "rated": _RATING.count(), "stars": _RATING.sum()}
    history, recent_history = _aggregate_earlier_reviews(
        rows, "subject", **totals, high=_IS_HIGH_RATING.sum(), low=_IS_LOW_RATING.sum()
    )
    author_history, _ = _aggregate_earlier_reviews(rows, "author", **totals)
    start_time = pl.coalesce(
        pl.col("release_date").cast(pl.Datetime("us")).dt.replace_time_zone("UTC"),
        pl.col("time").min().over("subject"),
    )
    days = ((pl.col("time") - start_time).dt.total_seconds() / 86_400).clip(0)
    return rows.with_columns(
        **_build_relative_rating_features(history),
        **{
            f"recent_{name}": feature
            for name, feature in _build_relative_rating_features(recent_history).items()
        },
        extremity=(_RATING - 3).abs(),
        log_author_reviews=author_history["n"].log1p(),
        author_rating=(author_history["stars"] + _PRIOR_RATING) / (author_history["rated"] + 1),
        log_earlier_reviews=history["n"].log1p(),
        days=days,
        log_days=days.log1p(),
    )


def _build_relative_rating_features(history: pl.DataFrame) -> dict[str, pl.Expr]:
    """Return the features that compare a review's stars with the totals in ``history``."""
    mean = (history["stars"] + _PRIOR_WEIGHT * _PRIOR_RATING) / (history["rated"] + _PRIOR_WEIGHT)
    neutral_count = history["rated"] - history["high"] - history["low"]
    same_band_count = (
        pl.when(_IS_HIGH_RATING).then(history["high"]).when(_IS_LOW_RATING).then(history["low"])
    )
    features = (
        pl.lit(mean),
        (same_band_count.when(_RATING.is_not_null()).then(neutral_count) + 1)
        / (history["rated"] + 3),
        (_RATING - mean).abs(),
        (_RATING - 3) * (mean - _PRIOR_RATING),
    )
    return dict(zip(_RELATIVE_RATING_FEATURES, features, strict=True))


def _aggregate_earlier_reviews(
    rows: pl.DataFrame, key: str, **totals: pl.Expr
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return each row's ``totals`` over all earlier rows with its ``key``, and over the last ten.

    The last ten extend to include ties, since reviews with one timestamp have no order. Both
    results are null for a row without a time or a key.
    """
    totals_by_time = (
        rows.drop_nulls([key, "time"]).group_by(key, "time").agg(**totals).sort(key, "time")
    )
    running = pl.col(*totals).cast(pl.Float64).cum_sum().shift(fill_value=0)
    sums = totals_by_time.select(running.over(key))
    preceding_counts = (totals_by_time["n"].cum_sum() - totals_by_time["n"]).to_numpy().astype(int)
    window_starts = (
        preceding_counts.searchsorted(
            preceding_counts - sums["n"].clip(0, _RECENT_REVIEW_COUNT).to_numpy(), "right"
        )
        - 1
    )
    time_index = totals_by_time.select(key, "time").with_row_index()
    indices = rows.select(key, "time").join(
        time_index, [key, "time"], "left", maintain_order="left"
    )["index"]
    return sums.select(pl.all().gather(indices)), (sums - sums[window_starts]).select(
        pl.all().gather(indices)
    )
