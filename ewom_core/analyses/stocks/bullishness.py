"""The bullish score of Antweiler and Frank (2004), per stock."""

import polars as pl

from ewom_core.analyses.stocks.session_counts import COUNT_AGGREGATIONS
from ewom_core.stats.regression import Z_95


def compute_bullish_score(positive: pl.Expr, negative: pl.Expr) -> pl.Expr:
    """Return ln((1 + ``positive``) / (1 + ``negative``)), from counts of posts."""
    return ((1 + positive) / (1 + negative)).log()


def classify_stance(score: pl.Expr) -> pl.Expr:
    """Return "bullish" where ``score`` is above zero, and "bearish" elsewhere."""
    return pl.when(score > 0).then(pl.lit("bullish")).otherwise(pl.lit("bearish"))


def compute_bullishness_table(counts: pl.DataFrame) -> pl.DataFrame:
    """Return each stock's counts, bullish score, 95% interval and stance, most bullish first.

    ``counts`` is ``SessionCounts.counts``. Posts of one session are correlated, so the interval
    treats sessions as the independent units (delta method). It is never narrower than if every post
    were independent.
    """
    positive, negative = pl.col("positive"), pl.col("negative")
    positive_total, negative_total, sessions = 1 + positive.sum(), 1 + negative.sum(), pl.len()
    influence = positive / positive_total - negative / negative_total
    session_variance = (
        ((influence - influence.mean()) ** 2).sum() * sessions / (sessions - 1).clip(1)
    )
    score = compute_bullish_score(positive, negative)
    margin = Z_95 * pl.max_horizontal("by_session", "by_post").sqrt()
    return (
        counts.group_by("subject", "session", maintain_order=True)
        .agg(*COUNT_AGGREGATIONS)
        .group_by("subject")
        .agg(
            *COUNT_AGGREGATIONS,
            by_session=session_variance,
            by_post=1 / positive_total + 1 / negative_total,
        )
        .select(
            "subject",
            "positive",
            "neutral",
            "negative",
            score=score,
            stance=classify_stance(score),
            low=score - margin,
            high=score + margin,
            posts="posts",
        )
        .sort("score", "subject", descending=[True, False])
    )
