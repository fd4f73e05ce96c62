"""Portfolio returns, transaction costs, drawdown and the Sharpe ratio."""

from dataclasses import dataclass

import numpy as np

from ewom_core.analyses.backtest.estimation import estimate_mean_by_date
from ewom_core.stats.regression import FloatArray, compute_driscoll_kraay_lags

PERFORMANCE_METRICS = (
    "total_return", "sharpe", "max_drawdown", "turnover", "sharpe_low", "sharpe_high",
    "total_before_costs", "break_even_cost",
)  # fmt: skip

_NEWTON_ITERATION_COUNT = 50


@dataclass(frozen=True, slots=True)
class PortfolioReturns:
    """By session: the return before costs, the share of capital traded, and the net return."""

    gross: FloatArray
    turnover: FloatArray
    net: FloatArray


def compute_portfolio_returns(
    weights: FloatArray, next_returns: FloatArray, cost: float
) -> PortfolioReturns:
    """Compute Net = Σ wₜ Rₜ₊₁ − ``cost`` · Σ |wₜ − wₜ₋₁|, starting from no position.

    ``weights`` and the simple ``next_returns`` are by stock and session. ``cost`` is a fraction.
    """
    gross = (weights * next_returns).sum(axis=0)
    turnover = np.abs(np.diff(weights, axis=1, prepend=0)).sum(axis=0)
    return PortfolioReturns(gross, turnover, gross - cost * turnover)


def compute_buy_and_hold_returns(returns: FloatArray, cost: float) -> PortfolioReturns:
    """Buy equal amounts of the stocks in ``returns`` once, at ``cost``, and never rebalance."""
    value = np.r_[1, compute_equity_curve(returns).mean(axis=0)]
    gross, turnover = value[1:] / value[:-1] - 1, np.eye(1, returns.shape[1])[0]
    return PortfolioReturns(gross, turnover, gross - cost * turnover)


def compute_equity_curve(returns: FloatArray) -> FloatArray:
    """Compound simple ``returns`` from 1 along the last axis. After a total loss it stays at 0."""
    return (1 + returns).clip(0).cumprod(axis=-1)


def compute_drawdown(returns: FloatArray) -> FloatArray:
    """Return the fraction lost since the running peak of equity, the initial 1 included."""
    equity = compute_equity_curve(returns)
    return 1 - equity / np.maximum.accumulate(np.maximum(equity, 1))


def compute_performance_metrics(
    portfolio: PortfolioReturns, sessions_per_year: int
) -> dict[str, float]:
    """Return the ``PERFORMANCE_METRICS`` of ``portfolio``, with NaN for an undefined one.

    The Sharpe ratio is annualized by ``sessions_per_year``. Its 95% interval uses the delta
    method, which accounts for skewness and kurtosis.
    """
    net = portfolio.net
    sharpe = low = high = np.nan
    if len(net) > 1 and (volatility := net.std(ddof=1)) > 0:
        ratio, z_scores = net.mean() / volatility, (net - net.mean()) / volatility
        influence = z_scores - ratio / 2 * (z_scores**2 - np.mean(z_scores**2))
        lag_count = compute_driscoll_kraay_lags(len(net))
        interval = estimate_mean_by_date(ratio + influence, np.arange(len(net)), lag_count)
        daily_ratios = np.array([ratio, interval.low, interval.high])
        sharpe, low, high = np.sqrt(sessions_per_year) * daily_ratios
    metrics = {
        "total_return": compute_equity_curve(net)[-1] - 1,
        "sharpe": sharpe,
        "max_drawdown": compute_drawdown(net).max(),
        "turnover": portfolio.turnover.mean(),
        "sharpe_low": low,
        "sharpe_high": high,
        "total_before_costs": compute_equity_curve(portfolio.gross)[-1] - 1,
        "break_even_cost": _solve_break_even_cost(portfolio),
    }
    return {name: float(metrics[name]) for name in PERFORMANCE_METRICS}


def _solve_break_even_cost(portfolio: PortfolioReturns) -> float:
    """Find the cost per unit traded at which the compounded return is zero, by Newton's method.

    Return NaN if ``portfolio`` trades only once, or loses everything before costs.
    """
    gross, turnover = portfolio.gross, portfolio.turnover
    if not turnover[1:].any() or gross.min() <= -1:
        return np.nan
    # At this cost, one session loses everything.
    max_cost = np.min((1 + gross)[turnover > 0] / turnover[turnover > 0])
    cost = 0.0
    for _ in range(_NEWTON_ITERATION_COUNT):
        growth = 1 + gross - cost * turnover
        step = np.log(growth).sum() / (turnover / growth).sum()
        cost = min(cost + step, (cost + max_cost) / 2)
    return cost
