"""The backtest: positions from walk-forward forecasts at each close, with transaction costs."""

from datetime import date
from functools import partial

import numpy as np
import polars as pl

from ewom_core.analyses.backtest import trading_plots
from ewom_core.analyses.backtest.axes import fill_forward
from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.portfolio import (
    PERFORMANCE_METRICS,
    compute_buy_and_hold_returns,
    compute_equity_curve,
    compute_performance_metrics,
    compute_portfolio_returns,
)
from ewom_core.analyses.backtest.sections import BacktestSection, build_undetermined_section
from ewom_core.analyses.backtest.specification import Specification
from ewom_core.analyses.backtest.trials import adjust_bonferroni, format_adjusted_p_value
from ewom_core.analyses.backtest.walk_forward import forecast_walk_forward
from ewom_core.analyses.stocks.regressions import MIN_DATE_COUNT
from ewom_core.analyses.stocks.trading_calendar import ALWAYS_OPEN_EXCHANGE
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count, format_signed
from ewom_core.results import Figures, Verdict
from ewom_core.stats.placebo import CircularShifts
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

_TABLE_SCHEMAS: dict[str, dict[str, type]] = {
    "performance": {"strategy": str, **dict.fromkeys(PERFORMANCE_METRICS, float)},
    "daily": {"session": date, "strategy": str, "return": float},
    "positions": {"session": date, "subject": str, "weight": float},
    "placebo_band": {"session": date, "low": float, "high": float},
}


def compute_position_weights(
    grid: MarketGrid, forecast: FloatArray, horizon: int, side: str
) -> FloatArray:
    """Return portfolio weights: the sign of ``forecast`` over the previous day's universe size.

    Each session's position is held for ``horizon`` sessions, with 1/``horizon`` of the capital.
    It is zero if ``forecast`` is NaN, or is negative and ``side`` is "long-only". A stock that is
    closed or unpriced keeps its previous weight.
    """
    directions = np.nan_to_num(np.sign(forecast)).clip(0 if side == "long-only" else -1)
    universe_sizes = np.r_[1, grid.is_in_universe.sum(axis=0)[:-1]].clip(1)
    weights = grid.axes.compute_trailing_mean(directions, horizon) / universe_sizes
    is_tradable = np.isfinite(grid.to_point_in_time().returns)
    return np.nan_to_num(fill_forward(np.where(is_tradable, weights, np.nan)))


def simulate_trading(
    grid: MarketGrid,
    specification: Specification,
    *,
    side: str,
    cost_bps: float,
    warm_up: int,
    trial_count: int = 1,
) -> BacktestSection:
    """Backtest the strategy against the same rule without the signal, buy-and-hold and placebos.

    It trades on return forecasts, whatever the outcome of ``specification``. ``side``,
    ``cost_bps`` and ``warm_up`` are as in ``BacktestOptions``, and the verdict is adjusted for
    ``trial_count`` specifications. The tables are ``performance``, ``daily``, ``positions`` and
    ``placebo_band``.
    """
    specification, axes = specification.with_return_outcome(), grid.axes
    try:
        forecasts = forecast_walk_forward(grid, specification, warm_up, lag_prices=True)
        first_index, last_index = forecasts.date_indices[[0, -1]]
        position_window = slice(first_index, min(last_index + 1, len(axes.dates) - 1))
        if np.isnan(forecasts.values[0][:, position_window]).all():
            raise InsufficientDataError(
                "no session after the initial training window has a signal and a next price"
            )
    except InsufficientDataError as error:
        claim = "Too little data for a backtest"
        return build_undetermined_section(claim, f"{error}.", _TABLE_SCHEMAS)
    return_window = slice(position_window.start + 1, position_window.stop + 1)
    returns, sessions = grid.holding_returns[:, return_window], axes.dates[return_window]
    cost = cost_bps / 1e4
    weights, control_weights = (
        compute_position_weights(grid, forecast, specification.horizon, side)[:, position_window]
        for forecast in forecasts.values[:2]
    )
    initial_universe = grid.is_in_universe[:, first_index]
    portfolios = {
        "signal": compute_portfolio_returns(weights, returns, cost),
        "controls_only": compute_portfolio_returns(control_weights, returns, cost),
        "buy_and_hold": compute_buy_and_hold_returns(returns[initial_universe], cost),
    }
    sessions_per_year = 365 if ALWAYS_OPEN_EXCHANGE in axes.exchanges else 252
    metrics = {
        name: compute_performance_metrics(portfolio, sessions_per_year)
        for name, portfolio in portfolios.items()
    }
    costs = cost * portfolios["signal"].turnover
    p_value, (low, high) = _run_placebo_test(weights, returns, costs, specification.horizon)

    performance = pl.DataFrame([{"strategy": name, **row} for name, row in metrics.items()])
    daily = pl.concat(
        pl.DataFrame({"session": sessions, "strategy": name, "return": portfolio.net})
        for name, portfolio in portfolios.items()
    )
    columns, rows = np.nonzero(weights.T)
    positions = {
        "session": axes.dates[position_window][columns],
        "subject": pl.Series(axes.subjects).gather(rows),
        "weight": weights[rows, columns],
    }
    band = pl.DataFrame({"session": sessions, "low": low, "high": high})
    return BacktestSection(
        _build_verdict(metrics, len(sessions), p_value, cost_bps, trial_count),
        {
            "performance": performance.fill_nan(None),
            "daily": daily,
            "positions": pl.DataFrame(positions),
            "placebo_band": band,
        },
        Figures(equity=partial(trading_plots.plot_equity_curves, daily, band)),
    )


def _run_placebo_test(
    weights: FloatArray, returns: FloatArray, costs: FloatArray, horizon: int
) -> tuple[float, FloatArray]:
    """Shift ``weights`` and ``costs`` circularly in time, which preserves exposure and turnover.

    Return the one-sided p-value of the total return, and the 2.5% and 97.5% quantiles of the
    shifted cumulative returns by session.
    """
    shifts = CircularShifts(len(costs), max_excluded_offset=horizon)
    shifted_costs = shifts.compute_cross_products(costs[None], np.ones((1, len(costs))))
    equity = compute_equity_curve(shifts.compute_cross_products(weights, returns) - shifted_costs)
    band = np.quantile(equity[1:] if len(equity) > 1 else equity, [0.025, 0.975], axis=0) - 1
    return float(np.mean(equity[:, -1] >= equity[0, -1] - 1e-12)), band


def _build_verdict(
    metrics: dict[str, dict[str, float]],
    session_count: int,
    placebo_p_value: float,
    cost_bps: float,
    trial_count: int,
) -> Verdict:
    """Judge the signal's strategy from ``metrics``, which are keyed by strategy name.

    A positive verdict requires a total return above zero and above that of the controls alone, a
    Sharpe interval above zero, and a ``placebo_p_value`` that is significant after Bonferroni
    adjustment for ``trial_count`` trials.
    """
    strategy = metrics["signal"]
    totals = {name: row["total_return"] for name, row in metrics.items()}
    percentages = {name: f"{format_signed(100 * total)}%" for name, total in totals.items()}
    if session_count < MIN_DATE_COUNT:
        return Verdict(
            "Too little data to judge the strategy",
            f"it returned {percentages['signal']} over {format_count(session_count, 'session')}, "
            f"and a verdict needs {MIN_DATE_COUNT}.",
            effect="undetermined",
        )
    if np.isnan(strategy["sharpe"]):
        return Verdict("The strategy never took a position.", effect="undetermined")
    sharpe, low, high = (
        format_signed(strategy[name], 2) for name in ("sharpe", "sharpe_low", "sharpe_high")
    )
    evidence = (
        f"after costs of {cost_bps:g} basis points it returned {percentages['signal']} over "
        f"{session_count:,} sessions, against {percentages['buy_and_hold']} for buy-and-hold and "
        f"{percentages['controls_only']} without the signal (Sharpe ratio {sharpe}, 95% interval "
        f"{low} to {high}; placebo {format_adjusted_p_value(placebo_p_value, trial_count)})."
    )
    break_even_bps = 1e4 * strategy["break_even_cost"]
    if np.isfinite(break_even_bps):
        evidence += (
            f" It breaks even at {break_even_bps:.1f} basis points."
            if break_even_bps > 0
            else " It loses before costs."
        )
    if totals["signal"] <= 0:
        claim = "Trading on it would have lost money"
        return Verdict(
            claim, evidence, effect="negative" if strategy["sharpe_high"] < 0 else "none"
        )
    is_significant = adjust_bonferroni(placebo_p_value, trial_count) <= SIGNIFICANCE_LEVEL
    if is_significant and strategy["sharpe_low"] > 0 and totals["signal"] > totals["controls_only"]:
        qualifier = (
            ", though less than holding" if totals["signal"] < totals["buy_and_hold"] else ""
        )
        return Verdict(f"Trading on it would have paid{qualifier}", evidence, effect="positive")
    return Verdict("Trading on it made money, but that could be luck", evidence, effect="none")
