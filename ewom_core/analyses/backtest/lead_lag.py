"""Cross-correlations and Granger tests between the signal and the outcome."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from ewom_core.analyses.backtest import plots
from ewom_core.analyses.backtest.estimation import (
    ESTIMATE_SCHEMA,
    RegressionSample,
    choose_lag_count,
    compute_bartlett_bias_factor,
    compute_degrees_of_freedom,
    find_complete_cells,
    fit_fixed_effects,
)
from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.sections import BacktestSection, build_undetermined_section
from ewom_core.analyses.backtest.specification import TARGET_LABELS, Specification
from ewom_core.analyses.backtest.trials import adjust_bonferroni, format_adjusted_p_value
from ewom_core.analyses.backtest.variables import (
    build_persistence_controls,
    compute_daily_outcome,
    compute_signal,
)
from ewom_core.analyses.stocks.regressions import MIN_DATE_COUNT
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_signed
from ewom_core.results import Figures, Verdict
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

MAX_SESSION_OFFSET, GRANGER_LAG_COUNT = 10, 3

_TABLE_SCHEMAS = {
    "lead_lag": {"sessions_later": int, **ESTIMATE_SCHEMA},
    "granger": {"direction": str, "f_value": float, "p_value": float, "n": int},
}
# By whether the signal leads, and whether it follows.
_CLAIMS = {
    (True, True): "Talk both leads and follows {}",
    (True, False): "Talk leads {}",
    (False, True): "Talk follows {}, with no evidence that it leads",
    (False, False): "No evidence that talk leads {}, or follows by a session or more",
}


def analyze_lead_lag(
    grid: MarketGrid, specification: Specification, *, trial_count: int = 1
) -> BacktestSection:
    """Correlate signal and outcome at offsets of ±10 sessions, and run both Granger tests.

    The half-life and horizon of ``specification`` are ignored, since they would blur the timing.
    The verdict is adjusted for ``trial_count`` specifications. The tables are ``lead_lag`` and
    ``granger``.
    """
    specification = replace(specification, half_life=0, horizon=1)
    window = grid.window
    signal = _standardize_within_stocks(compute_signal(grid, specification), window)
    outcome = _standardize_within_stocks(compute_daily_outcome(grid, specification.outcome), window)
    lag_count = choose_lag_count(specification, window.stop - window.start)
    # Omit the absolute return, which for volatility is already the test's first lag.
    controls = build_persistence_controls(grid, specification.target)[1:]
    try:
        tests = [
            ("talk_leads", *_run_granger_test(grid, signal, outcome, controls, lag_count)),
            ("talk_follows", *_run_granger_test(grid, outcome, signal, [], lag_count)),
        ]
    except InsufficientDataError as error:
        claim = "Too little data to say which leads"
        return build_undetermined_section(claim, f"{error}.", _TABLE_SCHEMAS)
    rows = []
    for offset in range(-MAX_SESSION_OFFSET, MAX_SESSION_OFFSET + 1):
        shifted = grid.axes.shift_sessions(outcome, -offset)
        sample = RegressionSample(specification, signal[:, window], shifted[:, window], [])
        with suppress(InsufficientDataError):
            correlation = sample.estimate_effect(signal_change=1)
            rows.append({"sessions_later": offset, **correlation.to_dict()})
    correlations = pl.DataFrame(rows, schema=_TABLE_SCHEMAS["lead_lag"])
    granger = pl.DataFrame(tests, schema=_TABLE_SCHEMAS["granger"], orient="row")

    lead_p_value, lag_p_value = granger["p_value"]
    leads = adjust_bonferroni(lead_p_value, trial_count) < SIGNIFICANCE_LEVEL
    follows = adjust_bonferroni(lag_p_value, trial_count) < SIGNIFICANCE_LEVEL
    target = TARGET_LABELS[specification.target]
    evidence = (
        f"the test that three sessions of talk help to predict {target} gives "
        f"{format_adjusted_p_value(lead_p_value, trial_count)}; the reverse gives "
        f"{format_adjusted_p_value(lag_p_value, trial_count)}."
    )
    for estimate in correlations.filter(sessions_later=0)["estimate"]:
        evidence += f" Within one session their correlation is {format_signed(estimate, 2)}."
    return BacktestSection(
        Verdict(_CLAIMS[leads, follows].format(target), evidence),
        {"lead_lag": correlations, "granger": granger},
        Figures(lead_lag=partial(plots.plot_lead_lag, correlations, target)),
    )


def _standardize_within_stocks(values: FloatArray, window: slice) -> FloatArray:
    """Subtract each stock's mean over ``window``, and divide by the pooled standard deviation.

    This uses later sessions, so it must not feed a forecast.
    """
    masked = np.ma.masked_invalid(values[:, window])
    means = masked.mean(axis=1, keepdims=True)
    pooled_sd = float(np.ma.filled((masked - means).std(), 0))
    return (values - means.filled(np.nan)) / (pooled_sd if pooled_sd > 1e-12 else np.nan)


def _run_granger_test(
    grid: MarketGrid,
    predictor: FloatArray,
    response: FloatArray,
    controls: list[FloatArray],
    lag_count: int,
) -> tuple[float, float, int]:
    """Test three lags of ``predictor``, given three of ``response``. Return F, p and n.

    The latest ``predictor`` must be finite; other missing lags are imputed by the stock's mean.
    ``lag_count`` is the number of Bartlett lags in the covariance.
    """
    from scipy.special import fdtrc

    def build_lags(values: FloatArray) -> list[FloatArray]:
        return [
            np.nan_to_num(grid.axes.shift_sessions(values, lag)) for lag in range(GRANGER_LAG_COUNT)
        ]

    window = np.s_[:, grid.window]
    outcome = grid.axes.shift_sessions(response, -1)[window]
    terms = [values[window] for values in (predictor, *build_lags(predictor)[1:])]
    covariates = [values[window] for values in (*build_lags(response), *controls)]
    date_count = int(find_complete_cells([outcome, *terms, *covariates]).any(axis=0).sum())
    if date_count < MIN_DATE_COUNT:
        raise InsufficientDataError(
            f"it needs talk and prices that change on {MIN_DATE_COUNT} sessions"
        )
    fit = fit_fixed_effects(outcome, terms, covariates, lag_count=lag_count)
    slopes = fit.estimates[:GRANGER_LAG_COUNT]
    covariance = fit.covariance[:GRANGER_LAG_COUNT, :GRANGER_LAG_COUNT]
    f_value = float(slopes @ np.linalg.pinv(covariance) @ slopes) / GRANGER_LAG_COUNT
    f_value *= compute_bartlett_bias_factor(date_count, lag_count)
    degrees_of_freedom = compute_degrees_of_freedom(date_count, lag_count)
    p_value = float(fdtrc(GRANGER_LAG_COUNT, degrees_of_freedom, f_value))
    return f_value, p_value, fit.observation_count
