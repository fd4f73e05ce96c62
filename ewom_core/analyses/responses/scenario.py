"""The initial state of a simulation: a rating model, the current effort and the gain per reply.

The ``gain`` is the total stars that one reply adds to later reviews, so answering a share s of the
negative reviews raises the long-run rating by s·p·gain. The paper's δ, the jump in the running
rating, decays at the rate A + B, so gain = λδ/(A + B).
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ewom_core.analyses.responses.diffusion import MAX_RATING, RatingDiffusion
from ewom_core.analyses.responses.histories import FirmHistory, ReviewHistories
from ewom_core.analyses.responses.model_fitting import (
    estimate_reply_delta,
    estimate_structural_parameters,
    fit_history,
    get_min_review_count,
)
from ewom_core.analyses.responses.options import MAX_GAIN, MAX_LONG_RUN_RATING, MIN_GAIN
from ewom_core.analyses.responses.rating_model import RatingModel
from ewom_core.errors import InsufficientDataError
from ewom_core.stats.regression import FloatArray

GainSource = Literal["assumed", "paper", "comparable_firms", "own_replies"]

DEFAULT_GAIN = 0.5


_MAX_RECENT_REVIEW_COUNT = 1000


@dataclass(frozen=True, slots=True)
class ResponseScenario:
    """A firm's rating model, current effort and gain per reply."""

    subject: str
    model: RatingModel
    alpha: float
    """The current effort, per day."""
    gain: float
    gain_source: GainSource
    current_rating: float
    """The latest running rating, in stars."""
    window: int
    negative_threshold: int
    star_counts: FloatArray = field(repr=False)
    """The number of reviews with each of one to five stars."""
    history: FirmHistory | None = None
    """The reviews that the model was fitted to. Their reply rate determines α for any gain."""

    @property
    def current_diffusion(self) -> RatingDiffusion:
        """The rating's diffusion under the current effort."""
        return self.model.build_diffusion(self.alpha)

    @property
    def delta(self) -> float:
        """δ: the jump in the running rating after one reply, in stars."""
        return self.gain * self.model.reversion_rate / self.model.arrival_rate

    @property
    def max_attainable_rating(self) -> float:
        """The long-run rating when every negative review is answered."""
        baseline = self.model.build_diffusion(0).mean
        return max(
            min(baseline + self.model.negative_share * self.gain, MAX_LONG_RUN_RATING), baseline
        )

    def compute_required_share(self, alpha: float, rating: FloatArray | float) -> FloatArray:
        """Return the share of negative reviews whose replies add α(5 − ``rating``) stars a day.

        It exceeds 1 where ``alpha`` is infeasible.
        """
        return np.asarray(
            alpha * (MAX_RATING - rating) / (self.model.negatives_per_day * self.delta)
        )

    def compute_paper_rule_probability(
        self, alpha: float, rating: FloatArray | float
    ) -> FloatArray:
        """Return the paper's reply probability clip(k1(5 − k3 − ``rating``)/(λδ), 0, 1)."""
        diffusion = self.model.build_diffusion(alpha)
        return np.clip(
            diffusion.k1 * (diffusion.mean - rating) / (self.model.arrival_rate * self.delta), 0, 1
        )

    def with_assumed_gain(self, gain: float) -> ResponseScenario:
        """Return a copy with ``gain`` stars per reply, whose source is ``assumed``.

        A fitted firm retains its long-run rating: the drift is reallocated between A and α.
        """
        return self._with_gain(gain, "assumed")

    def _with_gain(self, gain: float, source: GainSource) -> ResponseScenario:
        """Return a copy with ``gain`` and ``source``; a fitted firm retains its long-run rating."""
        if self.history is None:
            return replace(self, gain=gain, gain_source=source)
        diffusion, replies_per_review = (
            self.current_diffusion,
            self.history.negative_response_rate * self.model.negative_share,
        )
        if replies_per_review:  # Cap the gain so that the rating without replies is at least 1.
            gain = min(gain, max((diffusion.mean - 1) / replies_per_review, MIN_GAIN))
        alpha = (
            diffusion.k1 * replies_per_review * gain / (diffusion.k3 + replies_per_review * gain)
        )
        model = replace(self.model, boost_rate=diffusion.k1 - alpha - self.model.damage_rate)
        return replace(self, model=model, alpha=alpha, gain=gain, gain_source=source)


def _select_recent_reviews(firm: FirmHistory, window: int) -> FirmHistory:
    """Return the last year's reviews after any onset, clipped to the count that a fit uses."""
    start = max(int(firm.days.searchsorted(firm.days[-1] - 365)), firm.onset or 0)
    return firm.slice_reviews(
        -int(np.clip(len(firm) - start, get_min_review_count(window), _MAX_RECENT_REVIEW_COUNT))
    )


def fit_scenario(
    reviews: ReviewHistories, firm: FirmHistory, *, measured_gain: float | None = None
) -> ResponseScenario:
    """Fit a scenario to the recent reviews of ``firm``, with the settings of ``reviews``.

    The gain is ``measured_gain``; else it derives from the firm's δ if that is significantly
    positive and α is positive; else it is ``DEFAULT_GAIN``. Raises ``InsufficientDataError`` if the
    diffusion cannot be fitted or no recent review is negative.
    """
    window = reviews.window
    recent = _select_recent_reviews(firm, window)
    try:
        diffusion = fit_history(recent, window).diffusion
        if not recent.is_negative.any():
            raise InsufficientDataError(
                f"it has no recent review of {reviews.negative_threshold} stars or fewer to answer"
            )
    except InsufficientDataError as error:
        raise InsufficientDataError(f"{firm.subject} cannot be simulated: {error}.") from error

    damage_rate = diffusion.k1 * diffusion.k3 / MAX_RATING
    scenario = ResponseScenario(
        subject=firm.subject,
        model=RatingModel(
            recent.arrival_rate,
            float(recent.is_negative.mean()),
            diffusion.k1 - damage_rate,
            damage_rate,
            diffusion.sigma,
        ),
        alpha=0.0,
        gain=math.nan,
        gain_source="assumed",
        current_rating=float(recent.ratings[-window:].mean()),
        window=window,
        negative_threshold=reviews.negative_threshold,
        star_counts=np.bincount(recent.ratings.round().astype(int) - 1, minlength=5).astype(float),
        history=recent,
    )
    if measured_gain:
        return scenario._with_gain(
            float(np.clip(measured_gain, MIN_GAIN, MAX_GAIN)), "comparable_firms"
        )
    delta, delta_std_error = estimate_reply_delta(firm, window)
    if (
        delta > 1.96 * delta_std_error
        and estimate_structural_parameters(firm, window).get("alpha", 0) > 0
    ):
        gain = float(np.clip(recent.arrival_rate * delta / diffusion.k1, MIN_GAIN, MAX_GAIN))
        return scenario._with_gain(gain, "own_replies")
    return scenario.with_assumed_gain(DEFAULT_GAIN)
