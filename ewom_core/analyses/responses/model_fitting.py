"""Estimation of the rating model from a firm's reviews, with diagnostics."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from ewom_core.analyses.responses.diffusion import (
    MAX_RATING,
    MIN_TRANSITION_COUNT,
    DiffusionFit,
    estimate_reversion_per_step,
    fit_diffusion,
)
from ewom_core.analyses.responses.histories import FirmHistory, compute_rolling_mean
from ewom_core.analyses.responses.options import PERMUTATION_COUNT
from ewom_core.analyses.responses.rating_model import solve_structural_parameters
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count
from ewom_core.stats.regression import FloatArray

LJUNG_BOX_LAG_COUNT = 10

_MIN_REPLY_COUNT = 30
_MAX_PERMUTED_REVIEW_COUNT = 20_000
_NUMERIC_COLUMNS = """arrivals_per_day negative_share k1 k3 sigma alpha beta rho long_run_rating
    k1_low k1_high k3_low k3_high sigma_low sigma_high k1_k3_before k1_k3_after delta
    delta_std_error share_at_ceiling k1_from_window k1_from_correlation k1_shuffled_low
    k1_shuffled_high dependence_p_value"""


def get_min_review_count(window: int) -> int:
    """Return the number of reviews that ``fit_history`` requires for a rating ``window``."""
    return window + MIN_TRANSITION_COUNT


def fit_history(firm: FirmHistory, window: int) -> DiffusionFit:
    """Fit the diffusion to the mean of the last ``window`` ratings of ``firm``.

    Every gap is set to 1/λ, because a rolling mean's increments do not depend on the actual gap.
    Raises ``InsufficientDataError`` with too few reviews, one timestamp or a constant rating.
    """
    if len(firm) < (min_count := get_min_review_count(window)):
        raise InsufficientDataError(
            f"it has {format_count(len(firm), 'review')}, and the model needs {min_count}"
        )
    if firm.days[0] == firm.days[-1]:
        raise InsufficientDataError("all its reviews have the same time")
    shortfalls = MAX_RATING - compute_rolling_mean(firm.ratings, window)
    return fit_diffusion(np.maximum(shortfalls, 0.5 / window), 1 / firm.arrival_rate)


def estimate_structural_parameters(firm: FirmHistory, window: int) -> dict[str, float]:
    """Estimate α, β, ρ and each period's k1·k3 from fits before and after the onset of ``firm``.

    Returns an empty dict if there is no onset, or either period cannot be fitted.
    """
    if firm.onset is None:
        return {}
    pre_onset = firm.slice_reviews(0, firm.onset)
    try:
        before, after = (
            fit_history(pre_onset, window),
            fit_history(firm.slice_reviews(firm.onset), window),
        )
    except InsufficientDataError:
        return {}
    alpha, boost_rate, damage_rate = solve_structural_parameters(
        before.diffusion, after.diffusion, (before.transition_count, after.transition_count)
    )
    negative_share = float(pre_onset.is_negative.mean())
    return {
        "alpha": alpha,
        "beta": damage_rate / (pre_onset.arrival_rate * negative_share)
        if negative_share > 0
        else np.nan,
        "rho": boost_rate / (pre_onset.arrival_rate * (1 - negative_share))
        if negative_share < 1
        else np.nan,
        "k1_k3_before": before.diffusion.k1 * before.diffusion.k3,
        "k1_k3_after": after.diffusion.k1 * after.diffusion.k3,
    }


def estimate_reply_delta(firm: FirmHistory, window: int) -> tuple[float, float]:
    """Return δ, the running rating's mean increment after a reply, and its standard error.

    Both are NaN with fewer than ``_MIN_REPLY_COUNT`` replies.
    """
    increments = np.diff(compute_rolling_mean(firm.ratings, window))[
        firm.is_answered[window - 1 : -1]
    ]
    if len(increments) < _MIN_REPLY_COUNT:
        return np.nan, np.nan
    return float(increments.mean()), float(increments.std(ddof=1) / np.sqrt(len(increments)))


def compute_ljung_box_p_value(ratings: FloatArray) -> float:
    """Return the Ljung–Box p-value for no autocorrelation of ``ratings`` up to lag 10."""
    from statsmodels.stats.diagnostic import acorr_ljungbox

    return float(acorr_ljungbox(ratings, [LJUNG_BOX_LAG_COUNT])["lb_pvalue"].item())


def _compute_window_diagnostics(firm: FirmHistory, window: int) -> dict[str, float]:
    """Compare k1 with its permutation distribution: i.i.d. ratings give k1 near λ/``window``."""
    ratings = firm.ratings[-_MAX_PERMUTED_REVIEW_COUNT:]
    shuffled = np.random.default_rng(0).permuted(np.tile(ratings, (PERMUTATION_COUNT, 1)), axis=1)
    permuted_k1 = firm.arrival_rate * estimate_reversion_per_step(
        compute_rolling_mean(shuffled, window)
    )
    low, high = np.quantile(permuted_k1, [0.025, 0.975])
    return {
        "k1_from_window": firm.arrival_rate / window,
        "k1_from_correlation": firm.arrival_rate
        * float(estimate_reversion_per_step(compute_rolling_mean(ratings, window))),
        "k1_shuffled_low": low,
        "k1_shuffled_high": high,
        "dependence_p_value": compute_ljung_box_p_value(firm.ratings),
    }


def _build_fit_row(firm: FirmHistory, window: int) -> dict[str, Any]:
    """Return estimates and diagnostics for ``firm``, or a ``problem`` if data is insufficient."""
    row: dict[str, Any] = {"subject": firm.subject, "negative_share": firm.is_negative.mean()}
    row["arrivals_per_day"] = firm.arrival_rate
    try:
        fit = fit_history(firm, window)
    except InsufficientDataError as error:
        return row | {"problem": str(error)}
    diffusion = fit.diffusion
    row |= {"k1": diffusion.k1, "k3": diffusion.k3, "sigma": diffusion.sigma}
    row["delta"], row["delta_std_error"] = estimate_reply_delta(firm, window)
    row["long_run_rating"] = diffusion.mean
    row["share_at_ceiling"] = np.mean(
        compute_rolling_mean(firm.ratings, window) > MAX_RATING - 0.5 / window
    )
    return (
        row
        | fit.compute_confidence_intervals()
        | estimate_structural_parameters(firm, window)
        | _compute_window_diagnostics(firm, window)
    )


def build_fit_table(firms: Iterable[FirmHistory], window: int) -> pl.DataFrame:
    """Return each firm's parameters and diagnostics. If the fit fails, ``problem`` says why."""
    numeric_schema = dict.fromkeys(_NUMERIC_COLUMNS.split(), pl.Float64)
    schema = {"subject": pl.String, **numeric_schema, "problem": pl.String}
    return pl.DataFrame([_build_fit_row(firm, window) for firm in firms], schema).fill_nan(None)
