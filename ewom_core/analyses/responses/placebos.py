"""Placebo tests that measure regression to the mean after a dip without replies."""

import numpy as np

from ewom_core.analyses.responses.histories import compute_rolling_mean
from ewom_core.analyses.responses.matched_controls import (
    IS_IN_DIP,
    MatchedSample,
    get_min_pre_period_count,
)
from ewom_core.analyses.responses.options import PERMUTATION_COUNT
from ewom_core.analyses.responses.verdict import ControlComparison
from ewom_core.stages import stage
from ewom_core.stats.regression import FloatArray

_DRAW_COUNT = 999


@stage("Sampling placebos")
def sample_placebos(comparison: ControlComparison, window: int) -> FloatArray | None:
    """Sample mean before-and-after changes without treatment, in stars.

    Uses the control points of ``comparison`` if it has an estimate, and otherwise permutations
    with a running rating of ``window`` reviews. Returns None if no firm is treated.
    """
    if comparison.sample is None:
        return None
    if comparison.estimate:
        return _sample_control_placebos(comparison.sample)
    return _sample_permutation_placebos(comparison.sample, window)


def summarize_placebos(estimates: FloatArray) -> dict[str, float]:
    """Return the mean, sd and central 95% range of ``estimates``, keyed as in ``effect``."""
    low, high = np.quantile(estimates, [0.025, 0.975])
    return {"estimate": estimates.mean(), "std_error": estimates.std(), "low": low, "high": high}


def _sample_control_placebos(sample: MatchedSample) -> FloatArray:
    """Replace each onset with one of its matched control points, drawn at random."""
    rng = np.random.default_rng(0)
    changes = (sample.control_points["after"] - sample.control_points["recent"]).to_numpy()
    draws = [changes[rng.choice(rows, _DRAW_COUNT)] for rows in sample.match_indices if len(rows)]
    return np.mean(draws, axis=0)


def _sample_permutation_placebos(sample: MatchedSample, window: int) -> FloatArray:
    """Permute each treated firm's ratings, and reapply its trigger.

    A firm whose onset was in a dip is treated when the permuted running rating first falls as low,
    or at its minimum. This is not a test: permutation spreads a real effect over the entire
    history, and removes slow changes in quality.
    """
    rng = np.random.default_rng(0)
    pre_period_count, draws, permutations = (
        get_min_pre_period_count(window),
        [],
        np.arange(PERMUTATION_COUNT),
    )
    starts = sample.starts.select("index", "recent", IS_IN_DIP).iter_rows()
    for firm, (onset, onset_rating, is_in_dip) in zip(sample.treated_firms, starts, strict=True):
        horizon = min(sample.horizon, len(firm) - onset)
        firm_ratings = firm.ratings[: onset + horizon][-20 * (pre_period_count + horizon) :]
        ratings = rng.permuted(np.tile(firm_ratings, (PERMUTATION_COUNT, 1)), axis=1)
        before = compute_rolling_mean(ratings[:, pre_period_count - window : -horizon], window)
        after = compute_rolling_mean(ratings[:, pre_period_count:], horizon)
        trigger = np.maximum(onset_rating, before.min(axis=1, keepdims=True)) + 1e-9
        start = (before <= trigger).argmax(axis=1) if is_in_dip else -1
        draws.append(after[permutations, start] - before[permutations, start])
    return np.mean(draws, axis=0)
