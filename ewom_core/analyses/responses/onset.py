"""Detection of a firm's onset of regular replies, as a change point in its reply rate."""

from typing import Literal

import numpy as np

from ewom_core.stats.regression import BoolArray, FloatArray

ResponsePattern = Literal["starts", "throughout", "rarely"]

MIN_REPLY_RATE = 0.1
"""A regular responder answers at least this fraction of its negative reviews, or of all."""
_MAX_PRE_ONSET_RATE_RATIO = 0.25  # The reply rate before the onset over the rate after it.
_MIN_LOG_LIKELIHOOD_RATIO = 15  # Of a change point against a constant reply rate.
_MIN_REPLY_COUNT = 10


def _compute_cumulative_reply_rates(is_answered: BoolArray, is_negative: BoolArray) -> FloatArray:
    """Return, after 0, 1, 2... reviews, the larger of the overall and negative reply rates."""
    overall_rates = is_answered.cumsum() / np.arange(1, len(is_answered) + 1)
    negative_rates = (is_answered & is_negative).cumsum() / np.maximum(is_negative.cumsum(), 1)
    return np.r_[0, np.maximum(overall_rates, negative_rates)]


def is_regular_responder(is_answered: BoolArray, is_negative: BoolArray) -> bool:
    """Return whether the overall or the negative reply rate is at least ``MIN_REPLY_RATE``."""
    return bool(_compute_cumulative_reply_rates(is_answered, is_negative)[-1] >= MIN_REPLY_RATE)


def find_onset(
    days: FloatArray,
    ratings: FloatArray,
    is_negative: BoolArray,
    is_answered: BoolArray,
    reply_days: FloatArray,
) -> int | None:
    """Return the index of the first review that regular replies could have influenced.

    The arrays have one value per review, oldest first. Returns None if the reply rate never
    increases, and 0 if the firm may have replied throughout.

    The change point maximizes the likelihood with one reply rate per star level, so that a run of
    negative reviews is not mistaken for a policy change. Firms often begin by answering old
    reviews, so the onset is when the first of those replies was posted.
    """
    from scipy.special import xlogy

    def compute_log_likelihood(reply_counts: FloatArray, review_counts: FloatArray) -> FloatArray:
        unanswered_counts = review_counts - reply_counts
        return (
            xlogy(reply_counts, reply_counts)
            + xlogy(unanswered_counts, unanswered_counts)
            - xlogy(review_counts, review_counts)
        )

    candidates = np.flatnonzero(is_answered)
    if not len(candidates):
        return None
    log_ratios = np.zeros(len(candidates))
    for stars in np.unique(ratings.round()):
        has_stars = ratings.round() == stars
        review_counts, reply_counts = (
            np.r_[0.0, flags.cumsum()] for flags in (has_stars, has_stars & is_answered)
        )
        log_ratios += compute_log_likelihood(reply_counts[candidates], review_counts[candidates])
        log_ratios += compute_log_likelihood(
            reply_counts[-1] - reply_counts[candidates],
            review_counts[-1] - review_counts[candidates],
        )
        log_ratios -= compute_log_likelihood(reply_counts[-1], review_counts[-1])
    # Only increases count: the most likely change point may be where replies stopped.
    rates_before, rates_after = (
        _compute_cumulative_reply_rates(is_answered, is_negative),
        _compute_cumulative_reply_rates(is_answered[::-1], is_negative[::-1]),
    )
    rates_before, rates_after = rates_before[candidates], rates_after[len(is_answered) - candidates]
    is_increase = (rates_after >= MIN_REPLY_RATE) & (
        rates_before <= _MAX_PRE_ONSET_RATE_RATIO * rates_after
    )
    # A change point after the first reply must exceed an occasional responder's noise.
    is_increase[1:] &= (log_ratios[1:] >= _MIN_LOG_LIKELIHOOD_RATIO) & (
        np.arange(len(log_ratios) - 1, 0, -1) >= _MIN_REPLY_COUNT
    )
    if not is_increase.any():
        return None
    change_point = candidates[is_increase][log_ratios[is_increase].argmax()]
    # A review edited after its reply is dated later than the reply; fmax also skips missing dates.
    effective_reply_days = np.fmax(reply_days, days)
    first_reply_day = effective_reply_days[change_point:][is_answered[change_point:]].min()
    onset = int(days.searchsorted(first_reply_day, "right"))
    delays = (effective_reply_days - days)[onset:][is_answered[onset:]]
    is_overdue = days <= first_reply_day - 2 * (np.median(delays) if len(delays) else 0)
    # Unless earlier negative reviews were overdue, the firm may have replied throughout.
    return onset if (is_negative & is_overdue).sum() > 1 else 0
