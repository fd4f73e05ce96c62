"""A discrete-event simulation of reviews and replies, as a check on the diffusion.

Each review draws an integer rating. A negative one is answered with the policy's probability at
the running rating, and the reply adds ``gain`` stars to the expectation of later reviews, released
at the diffusion's reversion rate. Unlike in the diffusion, replies cannot outnumber negative
reviews, and a higher rating leaves fewer of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ewom_core.analyses.responses.policies import compute_response_share
from ewom_core.analyses.responses.scenario import ResponseScenario
from ewom_core.stats.regression import FloatArray, IntArray

MAX_REVIEW_COUNT, MAX_DISCRETE_PATH_COUNT = 1000, 500

_STAR_VALUES = np.arange(1.0, 6)
_TILT_GRID = np.linspace(-12, 12, 1201)
_MEAN_GRID = np.linspace(1, 5, 2001)


@dataclass(frozen=True, slots=True)
class DiscreteSimulationRun:
    """The sample paths of each of ``policies``, at the arrival times ``days``."""

    policies: tuple[str, ...]
    days: FloatArray = field(repr=False)
    ratings: FloatArray = field(repr=False)
    """The running rating by time, policy and path."""
    replies_per_week: FloatArray
    """The mean by policy, over the second half of the run."""


def _compute_star_cdfs(scenario: ResponseScenario) -> FloatArray:
    """Return the cumulative probabilities of one to four stars, for each mean in ``_MEAN_GRID``.

    The star counts are calibrated to the negative share and mean of ``scenario``, then
    exponentially tilted to each mean.
    """
    tilts = np.exp(np.outer(_TILT_GRID, _STAR_VALUES - 3))
    calibrated, negative_share = (scenario.star_counts + 0.5) * tilts, scenario.model.negative_share
    for group, total in (
        (scenario.negative_threshold >= _STAR_VALUES, negative_share),
        (scenario.negative_threshold < _STAR_VALUES, 1 - negative_share),
    ):
        calibrated[:, group] *= total / calibrated[:, group].sum(axis=1, keepdims=True)
    # The small penalty on the tilt keeps every star level's probability positive.
    losses = abs(calibrated @ _STAR_VALUES - scenario.current_diffusion.mean) + 0.01 * _TILT_GRID**2
    shares = (calibrated[losses.argmin()] + 1e-6) * tilts
    shares /= shares.sum(axis=1, keepdims=True)
    return np.array(
        [
            np.interp(_MEAN_GRID, shares @ _STAR_VALUES, cumulative_shares)
            for cumulative_shares in shares.cumsum(1).T[:-1]
        ]
    )


def simulate_reviews(
    scenario: ResponseScenario,
    alphas: Mapping[str, float],
    *,
    days: float,
    path_count: int,
    seed: int = 0,
) -> DiscreteSimulationRun:
    """Simulate each policy in ``alphas``, and the paper's rule, with common random numbers.

    Reviews arrive 1/λ days apart for ``days`` days. The run is capped at ``MAX_REVIEW_COUNT``
    reviews, and ``path_count`` at ``MAX_DISCRETE_PATH_COUNT``.
    """
    model, window, rng = scenario.model, scenario.window, np.random.default_rng(seed)
    step_count = int(np.clip(days * model.arrival_rate, 2 * window, MAX_REVIEW_COUNT))
    shares = [
        compute_response_share(scenario, name, alpha, _MEAN_GRID) for name, alpha in alphas.items()
    ]
    reply_probabilities = np.array(
        [*shares, scenario.compute_paper_rule_probability(alphas["mean"], _MEAN_GRID)]
    )
    star_cdfs, policy_indices = (
        _compute_star_cdfs(scenario),
        np.arange(len(reply_probabilities))[:, None],
    )
    shape = len(reply_probabilities), min(path_count, MAX_DISCRETE_PATH_COUNT)

    def find_grid_index(rating: FloatArray) -> IntArray:
        return np.clip(
            (rating - 1) * (len(_MEAN_GRID) - 1) / 4 + 0.5, 0, len(_MEAN_GRID) - 1
        ).astype(int)

    baseline, release_rate = (
        model.build_diffusion(0).mean,
        min(model.reversion_rate / model.arrival_rate, 1),
    )
    boost = np.full(shape, scenario.current_diffusion.mean - baseline)
    window_ratings = np.full((window, *shape), scenario.current_rating)
    ratings, reply_counts = (
        np.full((step_count + 1, *shape), scenario.current_rating),
        np.zeros(len(reply_probabilities)),
    )
    for step in range(step_count):
        star_draws, reply_draws = rng.random((2, shape[1]))
        stars = 1 + (star_draws > star_cdfs.take(find_grid_index(baseline + boost), axis=1)).sum(
            axis=0
        )
        ratings[step + 1] = ratings[step] + (stars - window_ratings[step % window]) / window
        window_ratings[step % window] = stars
        is_answered = (stars <= scenario.negative_threshold) & (
            reply_draws < reply_probabilities[policy_indices, find_grid_index(ratings[step])]
        )
        boost += release_rate * (scenario.gain * is_answered - boost)
        if step >= step_count // 2:
            reply_counts += is_answered.mean(axis=1)
    weekly_replies = reply_counts / (step_count - step_count // 2) * 7 * model.arrival_rate
    return DiscreteSimulationRun(
        (*alphas, "mean_paper_rule"),
        np.arange(step_count + 1) / model.arrival_rate,
        ratings,
        weekly_replies,
    )
