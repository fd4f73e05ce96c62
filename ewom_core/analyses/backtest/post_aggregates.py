"""Weighted sums of posts by stock and session, from which every signal is computed."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ewom_core.analyses.backtest.axes import PanelAxes
from ewom_core.analyses.stocks.session_counts import DAY_COLUMN, SESSION_COLUMN, SessionCounts
from ewom_core.data.cleaning.post_checks import MIN_SPAM_CASHTAG_COUNT
from ewom_core.sentiment.scoring import LABEL_COLUMN, SCORE_COLUMN
from ewom_core.stats.regression import FloatArray
from ewom_core.text.normalization import CASHTAG_PATTERN

_KEEP_MASK_BY_EXCLUSION = {
    "none": pl.lit(True),
    "reposts": ~pl.col("reposts"),
    "spam": ~pl.col("spam"),
    "both": ~pl.col("reposts") & ~pl.col("spam"),
}


@dataclass(frozen=True, slots=True)
class PostAggregates:
    """The sums of one sentiment model's scored posts."""

    sums: pl.DataFrame
    """By ``cell``, ``reposts`` and ``spam``: ``posts``, and for each weighting the columns
    ``<weight>_all``, ``<weight>_positive``, ``<weight>_negative`` and ``<weight>_score``."""
    shape: tuple[int, ...]
    """The panel's numbers of stocks and dates."""
    weights: tuple[str, ...]
    """The values of ``Specification.weight`` that the posts' columns allow."""
    _cache: dict[tuple[str, str], FloatArray] = field(default_factory=dict, repr=False)

    @property
    def available_exclusions(self) -> tuple[str, ...]:
        """The values of ``Specification.drop`` that give distinct sets of posts."""
        kinds = [kind for kind in ("reposts", "spam") if self.sums[kind].any()]
        return ("none", *kinds, *(["both"] if len(kinds) == 2 else []))

    def sum_column(self, column: str, drop: str = "none") -> FloatArray:
        """Sum ``column`` by stock and date, excluding the posts that ``drop`` names.

        The returned array is cached, so callers must not modify it.
        """
        if (column, drop) not in self._cache:
            cells, values = self.sums.select("cell", pl.col(column) * _KEEP_MASK_BY_EXCLUSION[drop])
            totals = np.bincount(cells, values, self.shape[0] * self.shape[1])
            self._cache[column, drop] = totals.astype(float, copy=False).reshape(self.shape)
        return self._cache[column, drop]


def aggregate_weighted_posts(counts: SessionCounts, axes: PanelAxes) -> PostAggregates:
    """Sum the scored posts of ``counts`` over the cells of ``axes``, under every weighting.

    A weighted post counts 1 + ln(1 + likes or followers), so that no single author dominates.
    """
    columns = counts.posts.columns
    weights = {"equal": pl.col(SCORE_COLUMN).is_not_null().cast(pl.Float64)} | {
        name: 1 + pl.col(name).cast(pl.Float64).fill_null(0).clip(0).log1p()
        for name in ("likes", "followers")
        if name in columns
    }
    summands = {
        "all": pl.lit(1),
        "positive": pl.col(LABEL_COLUMN) == "positive",
        "negative": pl.col(LABEL_COLUMN) == "negative",
        "score": pl.col(SCORE_COLUMN),
    }
    text = pl.col("text") if "text" in columns else pl.lit("")
    is_spam = text.str.count_matches(CASHTAG_PATTERN) >= MIN_SPAM_CASHTAG_COUNT
    is_repost = pl.col("is_repost") if "is_repost" in columns else pl.lit(False)
    sums = (
        counts.posts.rows.drop_nulls(["subject", DAY_COLUMN, SESSION_COLUMN, LABEL_COLUMN])
        .with_columns(ewom_reposts=is_repost.fill_null(False), ewom_spam=is_spam.fill_null(False))
        .group_by("subject", session=SESSION_COLUMN, reposts="ewom_reposts", spam="ewom_spam")
        .agg(
            *(
                (weight * summand).sum().alias(f"{weight_name}_{summand_name}")
                for weight_name, weight in weights.items()
                for summand_name, summand in summands.items()
            ),
            posts=pl.len().cast(pl.Float64),
        )
        .sort("subject", "session", "reposts", "spam")
        .collect()
    )
    return PostAggregates(axes.add_cell_index(sums, "session"), axes.is_open.shape, tuple(weights))
