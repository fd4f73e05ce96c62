"""Tokenized reviews in chronological order, as the review analyses take them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ewom_core.data.dataset import DATE_ONLY_COLUMN, ROW_INDEX_COLUMN, Dataset
from ewom_core.data.filters import apply_filters, build_local_date_expression
from ewom_core.data.post_attributes import mask_anonymous_authors
from ewom_core.options import Filters
from ewom_core.sentiment.scoring import build_full_text
from ewom_core.stages import stage
from ewom_core.text.words import TokenizedTexts, tokenize_words

_OPTIONAL_COLUMN_TYPES = {
    "subject": pl.String(),
    "time": pl.Datetime("us", "UTC"),
    "author": pl.String(),
    "rating": pl.Float64(),
    "label": pl.String(),
    "helpful_votes": pl.Int64(),
    "total_votes": pl.Int64(),
    "likes": pl.Int64(),
}


@dataclass(frozen=True, slots=True)
class SortedReviews:
    """Filtered ``posts``, with their ``rows`` and tokenized ``words`` in the same order."""

    posts: Dataset
    rows: pl.DataFrame = field(repr=False)
    """Sorted by subject, then time. A role that the file lacks is a column of nulls."""
    words: TokenizedTexts = field(repr=False)
    settings: Mapping[str, Any]

    def has_values(self, column: str) -> bool:
        """Return whether ``column`` has any non-null value."""
        return self.rows[column].count() > 0


@stage("Tokenizing the reviews")
def sort_reviews(posts: Dataset, filters: Filters) -> SortedReviews:
    """Apply ``filters`` to ``posts``, sort them by subject and time, and tokenize their texts.

    Anonymous authors become null. Raises ``MissingRoleError`` if ``posts`` have no text.
    """
    posts.require_roles("text", operation="Ranking reviews")
    posts = apply_filters(posts, filters)
    columns = {
        name: pl.col(name).cast(dtype) if name in posts.columns else pl.lit(None, dtype)
        for name, dtype in _OPTIONAL_COLUMN_TYPES.items()
    }
    columns["subject"] = columns["subject"].fill_null("No subject")
    columns["author"] = mask_anonymous_authors(columns["author"])
    day = pl.lit(None, pl.Date)
    if "time" in posts.columns:
        day = build_local_date_expression(posts)
        # A date without a time cannot be ordered among that day's reviews, so all of a day's
        # reviews tie.
        midnight = day.cast(pl.Datetime("us")).dt.replace_time_zone("UTC")
        columns["time"] = (
            pl.when(pl.col(DATE_ONLY_COLUMN).any()).then(midnight).otherwise(columns["time"])
        )
    rows = (
        posts.rows.select(ROW_INDEX_COLUMN, build_full_text(posts), day=day, **columns)
        .sort("subject", "time", ROW_INDEX_COLUMN, nulls_last=True)
        .collect()
    )
    settings = {**filters.settings, "fingerprint": posts.fingerprint}
    return SortedReviews(posts, rows, tokenize_words(rows["text"]), settings)
