"""Forward returns by quantile of the signal, and the information coefficient."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from ewom_core.analyses.backtest import trading_plots
from ewom_core.analyses.backtest.estimation import (
    ESTIMATE_SCHEMA,
    IntervalEstimate,
    choose_lag_count,
    estimate_mean_by_date,
    find_complete_cells,
)
from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.sections import BacktestSection, build_undetermined_section
from ewom_core.analyses.backtest.specification import Specification
from ewom_core.analyses.backtest.trials import adjust_bonferroni, format_adjusted_p_value
from ewom_core.analyses.backtest.variables import compute_forward_outcome, compute_signal
from ewom_core.analyses.stocks.regressions import MIN_DATE_COUNT
from ewom_core.formatting import format_signed
from ewom_core.results import Figures, Verdict
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

QUANTILE_COUNT = 5
RANK_WINDOW_SESSIONS, _MIN_RANK_WINDOW_SESSIONS = 60, 20

_CROSS_SECTION_KEYS = ("date", "exchange")
_TABLE_SCHEMAS = {
    "quantiles": {"quantile": int, **ESTIMATE_SCHEMA},
    "information_coefficient": ESTIMATE_SCHEMA,
}


def analyze_quantile_returns(
    grid: MarketGrid, specification: Specification, *, trial_count: int = 1
) -> BacktestSection:
    """Rank each session's stocks by signal within their exchange, and average forward returns.

    Returns are simple, less the cross-section's mean. Without five stocks on 30 dates, each signal
    is ranked among the stock's last 60 sessions, and returns are raw. The verdict is adjusted for
    ``trial_count`` specifications. The tables are ``quantiles`` and ``information_coefficient``.
    """
    specification = replace(specification, outcome="return")
    # Rounding keeps equal signals tied, whatever the order in which their posts were summed.
    signal = compute_signal(grid, specification).round(10)
    returns = np.expm1(compute_forward_outcome(grid, specification))
    rows = _build_long_table(grid, signal, returns).filter(
        pl.len().over(_CROSS_SECTION_KEYS) >= QUANTILE_COUNT
    )
    is_cross_sectional = rows["date"].n_unique() >= MIN_DATE_COUNT
    if is_cross_sectional:
        rows = rows.with_columns(
            pl.col("return") - pl.col("return").mean().over(_CROSS_SECTION_KEYS),
            percentile=((pl.col("signal").rank() - 0.5) / pl.len()).over(_CROSS_SECTION_KEYS),
        )
        correlations = rows.group_by(_CROSS_SECTION_KEYS).agg(
            correlation=pl.corr("signal", "return", method="spearman")
        )
    else:
        percentiles = grid.axes.apply_by_exchange(_compute_rolling_percentile, signal)
        rows = _build_long_table(grid, percentiles, returns).with_columns(percentile="signal")
        x, y = pl.col("signal").rank(), pl.col("return").rank()
        products = (x - x.mean()) * (y - y.mean()) / (x.std(ddof=0) * y.std(ddof=0))
        correlations = rows.select("date", correlation=products)
    correlations = correlations.filter(pl.col("correlation").is_finite())
    date_count = correlations["date"].n_unique()
    if date_count < MIN_DATE_COUNT:
        return build_undetermined_section(
            "Too little data to rank by the signal",
            f"that needs {MIN_DATE_COUNT} sessions.",
            _TABLE_SCHEMAS,
        )
    lag_count = choose_lag_count(specification, date_count)

    def estimate_column_mean(table: pl.DataFrame, column: str) -> IntervalEstimate:
        return estimate_mean_by_date(table[column].to_numpy(), table["date"].to_numpy(), lag_count)

    quantile = (pl.col("percentile") * QUANTILE_COUNT + 1e-9).floor().cast(int) + 1
    quantiles = pl.DataFrame(
        {"quantile": number, **estimate_column_mean(group, "return").to_dict()}
        for (number,), group in rows.group_by(quantile=quantile)
    ).sort("quantile")
    coefficient = estimate_column_mean(correlations.sort("date", "correlation"), "correlation")
    plot = partial(trading_plots.plot_quantile_returns, quantiles, is_cross_sectional)
    return BacktestSection(
        _build_verdict(coefficient, is_cross_sectional, trial_count),
        {"quantiles": quantiles, "information_coefficient": pl.DataFrame([coefficient.to_dict()])},
        Figures(quantiles=plot),
    )


def _build_long_table(grid: MarketGrid, signal: FloatArray, returns: FloatArray) -> pl.DataFrame:
    """Return a row per complete cell, with its date and exchange as integer codes."""
    rows, columns = np.nonzero(find_complete_cells([signal, returns])[:, : grid.window.stop])
    return pl.DataFrame(
        {
            "date": columns,
            "exchange": np.unique(grid.axes.exchanges, return_inverse=True)[1][rows],
            "signal": signal[rows, columns],
            "return": returns[rows, columns],
        }
    )


def _compute_rolling_percentile(signal: FloatArray) -> FloatArray:
    """Return each value's mid-rank, from 0 to 1, in the trailing window that includes it."""
    ranks, counts = np.zeros(signal.shape), np.zeros(signal.shape)
    for lag in range(min(RANK_WINDOW_SESSIONS, signal.shape[1])):
        current, lagged = signal[:, lag:], signal[:, : signal.shape[1] - lag]
        ranks[:, lag:] += (lagged < current) + 0.5 * (lagged == current)
        counts[:, lag:] += np.isfinite(lagged)
    is_valid = (counts >= _MIN_RANK_WINDOW_SESSIONS) & np.isfinite(signal)
    return ranks / np.where(is_valid, counts, np.nan)


def _build_verdict(
    coefficient: IntervalEstimate, is_cross_sectional: bool, trial_count: int
) -> Verdict:
    """Judge the information ``coefficient``, Bonferroni-adjusted for ``trial_count`` trials."""
    ranking = (
        "among each session's stocks" if is_cross_sectional else "against each stock's own past"
    )
    estimate, low, high = (
        format_signed(value, 3)
        for value in (coefficient.estimate, coefficient.low, coefficient.high)
    )
    evidence = (
        f"ranked {ranking}, its information coefficient (the rank correlation with the return "
        f"that follows) is {estimate} (95% interval {low} to {high}; "
        f"{format_adjusted_p_value(coefficient.p_value, trial_count)})."
    )
    is_significant = adjust_bonferroni(coefficient.p_value, trial_count) < SIGNIFICANCE_LEVEL
    if not is_significant:
        return Verdict("No evidence that the signal ranks returns", evidence, effect="none")
    if coefficient.estimate > 0:
        return Verdict("A higher signal goes with higher returns", evidence, effect="positive")
    return Verdict("A higher signal goes with lower returns", evidence, effect="negative")
