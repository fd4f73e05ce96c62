"""The prediction target that a file's votes support: a helpful share, a count or none."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from ewom_core.analyses.sorted_reviews import SortedReviews
from ewom_core.formatting import format_count

VOTE_THRESHOLDS = (10, 5, 3, 1)
"""The default ``min_votes`` is the first of these that ``MIN_ELIGIBLE_REVIEWS`` reviews reach."""

MIN_ELIGIBLE_REVIEWS = 100
_MIN_NON_MEDIAN_TARGETS = 20


@dataclass(frozen=True, slots=True)
class VoteSummary:
    """The ``kind`` of votes in a file, with notes on how they were cleaned."""

    kind: Literal["shares", "counts", "none"]
    min_votes: int | None = None
    """For shares, the total votes that make a review eligible for evaluation."""
    is_sufficient: bool = False
    """Whether there are enough eligible, varied reviews to fit and test a model."""
    notes: tuple[str, ...] = ()

    @property
    def is_count_target(self) -> bool:
        """Whether scores are numbers of votes, as opposed to shares."""
        return self.is_sufficient and self.kind == "counts"

    @property
    def upper_bound(self) -> float | None:
        """The target's maximum: 1 for shares, and None for counts."""
        return None if self.is_count_target else 1.0

    @property
    def unit(self) -> str:
        """The target's axis label."""
        return (
            "Log of 1 + helpful votes"
            if self.is_count_target
            else "Share of votes that are helpful"
        )


def build_vote_targets(
    reviews: SortedReviews, min_votes: int | None
) -> tuple[VoteSummary, pl.DataFrame]:
    """Return a summary of the votes of ``reviews``, and a table with a row per review.

    The table has the valid ``helpful_votes`` and ``total_votes``, ``target`` and ``eligible``. The
    target is the helpful share or, without totals, log(1 + helpful votes). A share is eligible from
    ``min_votes`` total votes, which None selects from ``VOTE_THRESHOLDS``.
    """
    notes = []
    helpful, total = reviews.rows["helpful_votes"], reviews.rows["total_votes"]
    if not helpful.count() and reviews.has_values("likes"):
        helpful = reviews.rows["likes"]
        notes.append("There are no helpful votes, so likes stand in for them.")
    has_totals = bool(helpful.count() and (total > 0).any())
    if helpful.count() and helpful.has_nulls() and not (helpful == 0).any():
        notes.append(
            f"No count is zero, so {format_count(helpful.null_count(), 'blank')} stand for zero."
        )
        helpful = helpful.fill_null(0)
    is_invalid = (helpful < 0) | (has_totals & (helpful > total))
    if is_invalid.any():
        notes.append(
            f"The votes of {format_count(int(is_invalid.sum()), 'review')} are ignored: they are "
            "negative, or more than their total."
        )
    is_valid = (
        helpful.is_not_null()
        & ~is_invalid.fill_null(False)
        & (total.is_not_null() | (not has_totals))
    )
    table = pl.select(
        helpful_votes=pl.when(is_valid).then(helpful),
        total_votes=pl.when(is_valid & has_totals).then(total),
    )
    helpful, total = table.get_columns()
    if has_totals:
        feasible_thresholds = (
            threshold
            for threshold in VOTE_THRESHOLDS
            if (total >= threshold).sum() >= MIN_ELIGIBLE_REVIEWS
        )
        threshold = min_votes or next(feasible_thresholds, VOTE_THRESHOLDS[-1])
        target, eligible = (helpful / total).fill_nan(None), total >= threshold
    else:
        threshold, target, eligible = None, helpful.log1p(), is_valid
    table = table.with_columns(target=target, eligible=eligible.fill_null(False))
    targets = table.filter("eligible")["target"]
    is_sufficient = (
        len(targets) >= MIN_ELIGIBLE_REVIEWS
        and (targets != targets.median()).sum() >= _MIN_NON_MEDIAN_TARGETS
    )
    if not (has_totals or (helpful > 0).any()):
        return VoteSummary("none"), table
    return VoteSummary(
        "shares" if has_totals else "counts", threshold, is_sufficient, tuple(notes)
    ), table
