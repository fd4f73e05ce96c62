"""Credibility flags with their evidence, and each subject's rating without flagged reviews."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import polars as pl

from ewom_core.analyses.credibility import burst_detection, duplicate_detection, mismatch_detection
from ewom_core.analyses.sorted_reviews import SortedReviews
from ewom_core.data.dataset import ROW_INDEX_COLUMN
from ewom_core.formatting import format_count, format_signed
from ewom_core.options import Domain
from ewom_core.progress import Progress
from ewom_core.results import Verdict
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.sentiment.models.registry import LABELS_PSEUDO_MODEL
from ewom_core.stages import stage

FLAG_LABELS = {"copied": "copied text", "burst": "in a burst", "mismatch": "rating–text mismatch"}
_REVIEW_COLUMNS = ("subject", "time", "author", "rating", "text")
_MIN_UNFLAGGED_COUNT = 10


@dataclass(frozen=True, slots=True)
class CredibilityAssessment:
    """The flags of every review, and the tables that summarize them."""

    rows: pl.DataFrame = field(repr=False)
    """``SortedReviews.rows``, with a Boolean column per key of ``FLAG_LABELS``, and ``flagged``."""
    tables: dict[str, pl.DataFrame] = field(repr=False)
    """``ratings``, ``flagged``, ``copies`` and ``bursts``."""
    notes: tuple[str, ...]
    settings: dict[str, Any]

    rules: ClassVar[Mapping[str, str]] = {
        "Copied text": (
            f"shares {duplicate_detection.MIN_PAIR_OVERLAP:.0%} of its word pairs with another "
            f"review, or is one of {duplicate_detection.MIN_CLUSTER_SIZE} or more that follow one "
            "template within days. Stock phrases do not count."
        ),
        "A burst": (
            f"is {burst_detection.MIN_BURST_SIZE} or more lowest or highest ratings from one-time "
            f"authors within a week, at {burst_detection.MIN_RATE_RATIO} times the expected number "
            "and beyond chance."
        ),
        "A rating–text mismatch": (
            "is an extreme rating on a text that the sentiment model is "
            f"{mismatch_detection.CONFIRMATION_THRESHOLD:.0%} sure says the opposite."
        ),
    }
    """Each flag's definition, as the subject and the rest of a sentence."""
    disclaimer: ClassVar[str] = (
        "A flag is a prompt to look, not an accusation: an outage, a request for reviews or a "
        "misread star scale leaves the same signs."
    )

    @property
    def verdict(self) -> Verdict:
        """The number of flagged reviews, and the subject whose rating they change most."""
        flagged = self.tables["flagged"]
        if flagged.is_empty():
            review_count = format_count(self.rows.height, "review")
            return Verdict(f"No sign of manipulation was found in {review_count}.")
        flag_counts = ", ".join(
            f"{flagged[flag].sum():,} {name}"
            for flag, name in FLAG_LABELS.items()
            if flagged[flag].any()
        )
        text = (
            f"{flagged.height:,} of {self.rows.height:,} reviews deserve a second look "
            f"({flag_counts})."
        )
        changes = self.rating_changes
        if changes.is_empty() or abs(changes["change"][0]) < 0.005:
            return Verdict(text)
        subject, change = changes.select("subject", "change").row(0)
        return Verdict(
            f"{text} Without them, {subject} moves most, by {format_signed(change, 2)} stars."
        )

    @property
    def rating_changes(self) -> pl.DataFrame:
        """The ``ratings`` rows of flagged subjects that have at least ten unflagged reviews."""
        unflagged_count = pl.col("reviews") - pl.col("flagged")
        return self.tables["ratings"].filter(
            pl.col("flagged") > 0,
            unflagged_count >= _MIN_UNFLAGGED_COUNT,
            pl.col("change").is_not_null(),
        )


@stage("Detecting copies, bursts and rating–text mismatches")
def evaluate_credibility(
    reviews: SortedReviews,
    model: SentimentModel | None,
    domain: Domain,
    *,
    progress: Progress | None = None,
) -> CredibilityAssessment:
    """Flag copies, bursts and rating–text mismatches among ``reviews``.

    ``model`` and ``domain`` are used only for the mismatches. A ``model`` of None uses the file's
    labels.
    """
    copies = duplicate_detection.detect_duplicate_reviews(reviews)
    bursts = burst_detection.detect_rating_bursts(reviews)
    mismatches = mismatch_detection.detect_rating_mismatches(reviews, model, domain, progress)
    rows = reviews.rows.with_row_index("position").with_columns(row=pl.col(ROW_INDEX_COLUMN) + 1)
    copies = copies.with_columns(
        pl.col("position").cast(pl.UInt32), like_row=rows["row"][copies["neighbor"]]
    ).with_columns(
        group=pl.struct(
            -pl.len().over("group").cast(pl.Int64), pl.col("position").min().over("group")
        ).rank("dense")
    )
    for evidence in (copies, bursts.members.rename({"burst": "burst_number"}), mismatches):
        rows = rows.join(evidence, on="position", how="left", maintain_order="left")
    rows = rows.with_columns(
        pl.col("copied").fill_null(False),
        burst=pl.col("burst_number").is_not_null(),
        mismatch=pl.col("certainty").is_not_null(),
    ).with_columns(flagged=pl.any_horizontal(*FLAG_LABELS))
    tables = {
        "ratings": _summarize_ratings(rows),
        "flagged": _build_flagged_table(rows, bursts.table),
        "copies": rows.drop_nulls("group")
        .sort("group", "time", "row", nulls_last=True)
        .select("group", "row", "copied", "like_row", "overlap", *_REVIEW_COLUMNS),
        "bursts": bursts.table,
    }
    settings = {"model": model.name if model else LABELS_PSEUDO_MODEL, "domain": domain}
    return CredibilityAssessment(rows, tables, tuple(_build_notes(reviews)), settings)


def _summarize_ratings(rows: pl.DataFrame) -> pl.DataFrame:
    """Return each subject's flag counts and mean rating with and without flagged ``rows``.

    The subject whose rating changes most, in either direction, comes first.
    """
    rating = pl.col("rating")
    table = rows.group_by("subject").agg(
        reviews=pl.len(),
        flagged=pl.col("flagged").sum(),
        **{flag: pl.col(flag).sum() for flag in FLAG_LABELS},
        rating=rating.mean(),
        rating_without_flagged=rating.filter(~pl.col("flagged")).mean(),
    )
    table = table.with_columns(change=pl.col("rating_without_flagged") - rating)
    return table.sort(-pl.col("change").abs(), "subject", nulls_last=True)


def _build_flagged_table(rows: pl.DataFrame, bursts: pl.DataFrame) -> pl.DataFrame:
    """Return the flagged ``rows`` with an ``evidence`` sentence per flag, most flags first."""

    def to_percent(column: str) -> pl.Expr:
        return (100 * pl.col(column)).round().cast(pl.Int64)

    days = (pl.col("end") - pl.col("start")).dt.total_days() + 1
    burst_evidence = bursts.select(
        burst_number="burst",
        burst_evidence=pl.format(
            "One of {} {} ratings in a {}-day span, where {} is usual.",
            *("reviews", "direction", days, pl.col("expected").round(1)),
        ),
    )
    text_class = (
        pl.when(pl.col("rating") > 3).then(pl.lit("negative")).otherwise(pl.lit("positive"))
    )
    evidence = pl.concat_str(
        pl.when("copied").then(
            pl.format("Shares {}% of its phrases with row {}.", to_percent("overlap"), "like_row")
        ),
        "burst_evidence",
        pl.format("The text reads as {} ({}% sure).", text_class, to_percent("certainty")),
        separator=" ",
        ignore_nulls=True,
    )
    return (
        rows.filter("flagged")
        .join(burst_evidence, on="burst_number", how="left")
        .sort(-pl.sum_horizontal(*FLAG_LABELS).cast(pl.Int64), "position")
        .select("row", *_REVIEW_COLUMNS, *FLAG_LABELS, evidence=evidence)
    )


def _build_notes(reviews: SortedReviews) -> list[str]:
    """Return notes on missing ratings, times or authors, and on duplicates dropped on reading."""
    notes = []
    if not reviews.has_values("rating"):
        notes.append("There are no ratings, so copied text is the only sign looked for.")
    elif not reviews.has_values("time"):
        notes.append("There are no times, so bursts are not looked for.")
    elif anonymous_count := reviews.rows["author"].null_count():
        notes.append(
            f"In bursts, {format_count(anonymous_count, 'review')} without a named author "
            "count as by one-time authors."
        )
    for finding in reviews.posts.audit.findings:
        if finding.code == "duplicates" and finding.left_out:
            notes.append(
                f"The reader took {format_count(finding.rows, 'exact repeat')} for overlapping "
                "exports. No rating here counts repeats; restore the duplicates to see them as "
                "copies."
            )
    return notes
