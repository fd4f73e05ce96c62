"""Reply rates and delays, and the change in ratings around an answered review."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ewom_core.analyses.responses.estimates import (
    EffectEstimate,
    build_estimates_table,
    draw_bootstrap_weights,
    encode_groups,
)
from ewom_core.analyses.responses.histories import (
    FirmHistory,
    ReviewHistories,
    compute_rolling_mean,
)
from ewom_core.stages import stage
from ewom_core.stats.regression import FloatArray

_MIN_FIRM_COUNT = 10
_WINDOWS_PER_BLOCK = 10


@dataclass(frozen=True, slots=True)
class RatingChangeSummary:
    """Δr by group in ``table``, and its ``difference`` between isolated answered and unanswered."""

    difference: EffectEstimate | None
    table: pl.DataFrame


def build_firms_table(reviews: ReviewHistories) -> pl.DataFrame:
    """Return each firm's response pattern, onset, reply rates and median reply delay.

    The rates cover the reviews after any onset. The delay excludes reviews edited after their
    reply.
    """

    def build_row(firm: FirmHistory) -> tuple[object, ...]:
        delays = (firm.reply_days - firm.days)[firm.is_answered]
        delays = delays[delays >= 0]
        median_delay_hours = float(np.median(delays)) * 24 if len(delays) else None
        shares = (
            firm.post_onset_history.is_answered.mean(),
            firm.post_onset_history.negative_response_rate,
        )
        return (
            firm.subject,
            firm.response_pattern,
            firm.onset_date,
            len(firm),
            firm.ratings.mean(),
            *shares,
            median_delay_hours,
        )

    numeric_columns = ("mean_rating", "share_answered", "negative_answered", "median_delay_hours")
    schema = {"subject": pl.String, "habit": pl.String, "began": pl.Date, "reviews": pl.Int64}
    schema |= dict.fromkeys(numeric_columns, pl.Float64)
    return pl.DataFrame([build_row(firm) for firm in reviews.firms.values()], schema, orient="row")


def compute_rating_changes(ratings: FloatArray, window: int) -> FloatArray:
    """Return Δr: the mean of the ``window`` ratings after each review minus that before it.

    The first and last ``window`` reviews have no value.
    """
    means = compute_rolling_mean(ratings, window)
    return means[window + 1 :] - means[: -window - 1]


def _iter_negative_review_windows(reviews: ReviewHistories) -> Iterator[pl.DataFrame]:
    """Yield, per replying firm, the reply status and rating change at each negative review.

    Only reviews with a full window on both sides are included. ``is_isolated`` means that no other
    review in those windows has a reply.
    """
    window, row_offset = reviews.window, 0
    for firm_index, firm in enumerate(reviews.firms.values()):
        if len(firm) > 2 * window and firm.is_answered.any():
            indices = np.arange(window, len(firm) - window)
            window_reply_counts = compute_rolling_mean(
                firm.is_answered.astype(float), 2 * window + 1
            ) * (2 * window + 1)
            columns = {
                "row": row_offset + indices,
                "firm": np.full_like(indices, firm_index),
                "block": (row_offset + indices) // (_WINDOWS_PER_BLOCK * window),
                "answered": firm.is_answered[indices],
                "is_isolated": window_reply_counts.round() == firm.is_answered[indices],
                "change": compute_rating_changes(firm.ratings, window),
            }
            yield pl.DataFrame(columns).filter(firm.is_negative[indices])
        row_offset += len(firm)


@stage("Finding the negative reviews")
def build_negative_review_table(reviews: ReviewHistories) -> pl.DataFrame | None:
    """Return the negative reviews with full windows at firms with a reply, or None if none.

    ``row`` indexes ``reviews.table``, and ``is_isolated`` means that neither window holds another
    reply. Windows overlap, so ``cluster`` is the firm or, with few firms, a block of reviews.
    """
    if not (tables := list(_iter_negative_review_windows(reviews))):
        return None
    table = pl.concat(tables)
    return table.with_columns(
        cluster="firm" if table["firm"].n_unique() >= _MIN_FIRM_COUNT else "block"
    )


@stage("Comparing answered and unanswered reviews")
def summarize_rating_changes(negative_reviews: pl.DataFrame | None) -> RatingChangeSummary:
    """Bootstrap the mean Δr of answered and unanswered ``negative_reviews``, isolated and all."""
    groups: dict[str, EffectEstimate | None] = {}
    differences: dict[bool, EffectEstimate] = {}
    for isolated_only, label in ((True, "no other reply nearby"), (False, "all")):
        if negative_reviews is None:
            break
        sample = negative_reviews.filter("is_isolated") if isolated_only else negative_reviews
        clusters, changes = encode_groups(sample["cluster"].to_numpy()), sample["change"].to_numpy()
        weights, means, cluster_counts = draw_bootstrap_weights(len(np.unique(clusters))), [], []
        for is_answered, name in ((True, "Answered"), (False, "Unanswered")):
            if (members := sample["answered"].to_numpy() == is_answered).any():
                sums, sizes = (
                    np.bincount(clusters, values) for values in (changes * members, members)
                )
                means.append(weights @ sums / (weights @ sizes))
                cluster_counts.append(int(np.count_nonzero(sizes)))
                estimate = EffectEstimate.from_resamples(
                    means[-1], cluster_counts[-1], int(members.sum())
                )
                groups[f"{name}, {label}"] = estimate
        if len(means) == 2:
            reply_count = int(sample["answered"].sum())
            differences[isolated_only] = EffectEstimate.from_resamples(
                means[0] - means[1], min(cluster_counts), reply_count
            )
    return RatingChangeSummary(
        differences.get(True), build_estimates_table(groups, "reviews").drop("p_value")
    )
