"""Walk-forward forecasts on an expanding window, and their out-of-sample accuracy."""

from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from ewom_core.analyses.backtest import trading_plots
from ewom_core.analyses.backtest.estimation import (
    choose_lag_count,
    estimate_mean_by_date,
    find_complete_cells,
)
from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.sections import BacktestSection, build_undetermined_section
from ewom_core.analyses.backtest.specification import OUTCOME_LABELS, Specification
from ewom_core.analyses.backtest.trials import adjust_bonferroni, format_adjusted_p_value
from ewom_core.analyses.backtest.variables import (
    build_post_controls,
    build_price_controls,
    compute_forward_outcome,
    compute_signal,
)
from ewom_core.analyses.stocks.regressions import MIN_DATE_COUNT
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count, format_signed
from ewom_core.results import Figures, Verdict
from ewom_core.stats.regression import FloatArray, IntArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

REFIT_INTERVAL_SESSIONS = 5
FORECAST_MODELS = ("signal", "controls_only", "mean")

_MIN_TRAINING_ROW_COUNT = 25
_SHORT_SAMPLE_ADVICE = "Load a longer period, or shorten the initial training window"
_TABLE_SCHEMAS: dict[str, dict[str, type]] = {
    "forecast_accuracy": {
        "forecast": str,
        **dict.fromkeys(("r_squared", "r_squared_over_controls", "hit_rate"), float),
        "n": int,
    },
    "forecast_gains": {"session": date, "error_saved": float},
}


@dataclass(frozen=True, slots=True)
class WalkForwardForecasts:
    """Out-of-sample forecasts, and the outcomes that they predict."""

    date_indices: IntArray
    """The panel columns after the initial training window."""
    values: FloatArray
    """By model of ``FORECAST_MODELS``, stock and date."""
    actual: FloatArray
    """By stock and date."""


def forecast_walk_forward(
    grid: MarketGrid, specification: Specification, warm_up: int, *, lag_prices: bool = False
) -> WalkForwardForecasts:
    """Forecast the outcome, refitting every five sessions on outcomes complete by the day before.

    Slopes are within-stock estimates. Return forecasts are centered on the mean of all stocks,
    since one stock's mean return is mostly noise.

    Args:
        grid: The panel.
        specification: The signal and the outcome.
        warm_up: The number of sessions in the initial training window.
        lag_prices: Take the price controls from the previous session, as an order for the close
            cannot depend on that close.

    Raises:
        InsufficientDataError: The posts cover at most ``warm_up`` sessions.
    """
    axes, point_in_time = grid.axes, grid.to_point_in_time()
    price_controls = build_price_controls(point_in_time, specification.target)
    regressors = [
        compute_signal(point_in_time, specification),
        *build_post_controls(point_in_time, specification),
        *(map(axes.shift_sessions, price_controls) if lag_prices else price_controls),
    ]
    sessions = np.flatnonzero((axes.is_open & grid.is_in_universe).any(axis=0))
    sessions = sessions[sessions < grid.window.stop]
    date_indices = sessions[warm_up:]
    if not date_indices.size:
        raise InsufficientDataError(
            f"the posts cover {format_count(len(sessions), 'session')}, and the model learns from "
            f"the first {warm_up}. {_SHORT_SAMPLE_ADVICE}"
        )

    # Index each training row by the date on which its outcome is complete.
    variables = [
        axes.shift_sessions(values, specification.horizon)
        for values in (*regressors, compute_forward_outcome(point_in_time, specification))
    ]
    is_complete = find_complete_cells(variables)
    rows = np.where(is_complete[..., None], np.stack([*variables, is_complete], axis=-1), 0)
    features = np.stack(regressors, axis=-1)
    moments = np.zeros((len(rows), rows.shape[-1], rows.shape[-1]))
    forecasts = np.full((len(FORECAST_MODELS), *is_complete.shape), np.nan)
    training_end = 0
    for start in range(0, len(date_indices), REFIT_INTERVAL_SESSIONS):
        columns = date_indices[start : start + REFIT_INTERVAL_SESSIONS]
        new_rows, training_end = rows[:, training_end : columns[0]], columns[0]
        moments += new_rows.transpose(0, 2, 1) @ new_rows
        if moments[:, -1, -1].sum() >= _MIN_TRAINING_ROW_COUNT:
            forecasts[:, :, columns] = _predict_from_moments(
                moments, features[:, columns], pool_intercepts=specification.target == "return"
            )
    return WalkForwardForecasts(
        date_indices,
        np.where(np.isfinite(forecasts[0]), forecasts, np.nan),
        compute_forward_outcome(grid, specification),
    )


def compute_out_of_sample_r_squared(
    actual: FloatArray, forecast: FloatArray, benchmark: FloatArray
) -> float:
    """Return 1 − Σ(actual − forecast)² / Σ(actual − benchmark)², or NaN if the divisor is 0."""
    benchmark_loss = float(np.sum((actual - benchmark) ** 2))
    loss = float(np.sum((actual - forecast) ** 2))
    return 1 - loss / benchmark_loss if benchmark_loss else np.nan


def evaluate_forecast_accuracy(
    grid: MarketGrid, specification: Specification, *, warm_up: int, trial_count: int = 1
) -> BacktestSection:
    """Compare the forecasts with and without the signal, by the test of Clark and West (2007).

    Forecasts start after ``warm_up`` sessions, and the verdict is adjusted for ``trial_count``
    specifications. The tables are ``forecast_accuracy`` and ``forecast_gains``.
    """
    try:
        forecasts = forecast_walk_forward(grid, specification, warm_up)
        mask = find_complete_cells([forecasts.actual, *forecasts.values])
        if (date_count := int(mask.any(axis=0).sum())) < MIN_DATE_COUNT:
            raise InsufficientDataError(
                f"they can be checked on {format_count(date_count, 'session')}, and a verdict "
                f"needs {MIN_DATE_COUNT}. {_SHORT_SAMPLE_ADVICE}"
            )
        if not np.ptp(forecasts.actual[mask]):
            raise InsufficientDataError("the outcome never changes")
    except InsufficientDataError as error:
        claim = "Too little data to test forecasts"
        return build_undetermined_section(claim, f"{error}.", _TABLE_SCHEMAS)
    actual, (full, restricted, mean) = forecasts.actual[mask], forecasts.values[:, mask]
    # A hit is the correct sign of a return, or the correct side of the stock's mean otherwise.
    threshold = 0 if specification.target == "return" else mean
    records = [
        (
            name,
            compute_out_of_sample_r_squared(actual, forecast, mean),
            compute_out_of_sample_r_squared(actual, forecast, restricted),
            np.mean((forecast > threshold) == (actual > threshold)),
            len(actual),
        )
        for name, forecast in (("signal", full), ("controls_only", restricted))
    ]
    accuracy = pl.DataFrame(records, schema=_TABLE_SCHEMAS["forecast_accuracy"], orient="row")

    date_indices, restricted_losses = np.nonzero(mask)[1], (actual - restricted) ** 2
    loss_differences = restricted_losses - (actual - full) ** 2
    test = estimate_mean_by_date(
        loss_differences + (full - restricted) ** 2,
        date_indices,
        choose_lag_count(specification, date_count),
    )
    tail = test.p_value / 2
    p_value = tail if test.estimate > 0 else float(np.nan_to_num(1 - tail, nan=1))
    cumulative = np.bincount(date_indices, loss_differences).cumsum() / restricted_losses.sum()
    columns = np.unique(date_indices)
    gains = pl.DataFrame({"session": grid.axes.dates[columns], "error_saved": cumulative[columns]})
    return BacktestSection(
        _build_verdict(accuracy, specification, date_count, p_value, trial_count),
        {"forecast_accuracy": accuracy, "forecast_gains": gains},
        Figures(forecast_gains=partial(trading_plots.plot_forecast_gains, gains)),
    )


def _build_verdict(
    accuracy: pl.DataFrame,
    specification: Specification,
    date_count: int,
    p_value: float,
    trial_count: int,
) -> Verdict:
    """Judge the forecasts from the two rows of ``accuracy``: with the signal, then without."""
    full, restricted = accuracy.to_dicts()
    r_squared = full["r_squared_over_controls"]
    evidence = (
        f"over {date_count:,} unseen sessions its R² against the model without it is "
        f"{format_signed(100 * r_squared, 2)}% ({format_adjusted_p_value(p_value, trial_count)}). "
        f"It calls the direction right {full['hit_rate']:.1%} of the time, against "
        f"{restricted['hit_rate']:.1%} without it."
    )
    if full["r_squared"] < 0:
        evidence += " Its errors are larger than those of forecasting the past mean."
    hypothesis = f"signal improves forecasts of the {OUTCOME_LABELS[specification.outcome].lower()}"
    if r_squared > 0 and adjust_bonferroni(p_value, trial_count) < SIGNIFICANCE_LEVEL:
        return Verdict(f"The {hypothesis}", evidence, effect="positive")
    return Verdict(f"No evidence that the {hypothesis}", evidence, effect="none")


def _predict_from_moments(
    moments: FloatArray, features: FloatArray, *, pool_intercepts: bool
) -> FloatArray:
    """Solve the within-stock normal equations, and predict each of ``FORECAST_MODELS``.

    ``moments`` holds each stock's cross-product matrix of (features, outcome, 1). ``features`` is
    by stock, date and feature, the signal first.
    """
    sizes, sums = moments[:, -1, -1], moments[:, -1, :-1]
    means = sums / np.where(sizes > 0, sizes, np.nan)[:, None]
    raw_gram = moments[:, :-1, :-1].sum(axis=0)
    gram = raw_gram - sums.T @ np.nan_to_num(means)
    # An infinite scale gives a zero slope to a feature that has been constant so far.
    has_variance = np.diag(gram) > 1e-10 * np.diag(raw_gram)
    scale = np.sqrt(np.where(has_variance, np.diag(gram), np.inf))[:-1]
    intercept = sums[:, -1].sum() / sizes.sum() if pool_intercepts else means[:, -1:]
    centered = features - means[:, None, :-1]

    def predict_with_features(subset: slice) -> FloatArray:
        correlation = gram[subset, subset] / np.outer(scale[subset], scale[subset])
        slopes = np.linalg.lstsq(correlation, gram[subset, -1] / scale[subset], rcond=1e-9)[0]
        return intercept + centered[..., subset] @ (slopes / scale[subset])

    full = predict_with_features(slice(len(scale)))
    restricted = predict_with_features(slice(1, len(scale)))
    return np.stack([full, restricted, np.broadcast_to(intercept, full.shape)])
