"""The expected return of one stock after a shock to its signal."""

from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from ewom_core.analyses.backtest import plots
from ewom_core.analyses.backtest.estimation import build_regression_sample
from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.sections import BacktestSection, build_undetermined_section
from ewom_core.analyses.backtest.specification import OUTCOME_LABELS, SIGNAL_LABELS, Specification
from ewom_core.analyses.backtest.variables import compute_daily_outcome
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_signed
from ewom_core.results import Figures, Verdict

VOLATILITY_WINDOW_SESSIONS = 60

_SCENARIO_SCHEMA = {
    "subject": str,
    "slope_from": str,
    **dict.fromkeys(("signal_change", "move", "low", "high", "ordinary_day"), float),
}


def estimate_shock_response(
    grid: MarketGrid, specification: Specification, *, ticker: str | None, shock: float
) -> BacktestSection:
    """Estimate the return of ``ticker`` after its signal changes by ``shock`` standard deviations.

    A ``ticker`` of None is the stock with the most posts. In the table ``scenario``,
    ``ordinary_day`` is the standard deviation of its last 60 daily returns. Raises
    ``InvalidInputError`` if ``ticker`` is not in ``grid``.
    """
    row = grid.get_stock_index(ticker or grid.subjects_by_post_count[0])
    ticker, specification = grid.axes.subjects[row], specification.with_return_outcome()
    sample = build_regression_sample(grid, specification)
    returns = compute_daily_outcome(grid, specification.outcome)[row, : grid.window.stop]
    recent_returns = returns[np.isfinite(returns)][-VOLATILITY_WINDOW_SESSIONS:]
    try:
        slopes = {"all_stocks": sample.estimate_effect(signal_change=1)}
        if len(recent_returns) < 2 or not recent_returns.any():
            raise InsufficientDataError(f"{ticker} has no run of changing prices")
    except InsufficientDataError as error:
        claim = "Too little data for a scenario"
        return build_undetermined_section(claim, f"{error}.", {"scenario": _SCENARIO_SCHEMA})
    if len(grid.axes.subjects) > 1:
        with suppress(InsufficientDataError):
            subsample = sample.select_stocks([row])
            slopes["this_stock"] = subsample.estimate_effect(signal_change=1, conservative=True)

    change, volatility = shock * sample.signal_sd, float(recent_returns.std(ddof=1))
    records = []
    for source, slope in slopes.items():
        response, *bounds = np.expm1(change * np.array([slope.estimate, slope.low, slope.high]))
        records.append((ticker, source, change, response, *sorted(bounds), volatility))
    table = pl.DataFrame(records, schema=_SCENARIO_SCHEMA, orient="row")
    response, low, high = table.select("move", "low", "high").row(0)
    claim = (
        f"Expect {format_signed(100 * response, 2)}% if the "
        f"{SIGNAL_LABELS[specification.signal].lower()} on {ticker} "
        f"{'rises' if shock > 0 else 'falls'} by {abs(change):.2f} tomorrow"
    )
    evidence = (
        "going by all the stocks, that is the change in its "
        f"{OUTCOME_LABELS[specification.outcome].lower()} over {specification.horizon_label} "
        f"(95% interval {format_signed(100 * low, 2)}% to {format_signed(100 * high, 2)}%). "
        f"On an ordinary day it moves ±{volatility:.1%}, so this is "
        f"{abs(response) / volatility:.0%} of a day's noise"
        + (", and cannot be told from zero." if low <= 0 <= high else ".")
    )
    figures = Figures(scenario=partial(plots.plot_scenario, table))
    return BacktestSection(Verdict(claim, evidence), {"scenario": table}, figures)
