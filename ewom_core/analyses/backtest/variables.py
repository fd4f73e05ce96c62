"""The signal, the outcome and the control variables of a specification, as panel arrays.

A signal or control depends on no session after its column. Only forward outcomes do.
"""

import numpy as np

from ewom_core.analyses.backtest.axes import PanelAxes, compute_cumulative_any
from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.post_aggregates import PostAggregates
from ewom_core.analyses.backtest.specification import Specification
from ewom_core.analyses.stocks.panel import TRAILING_SESSION_COUNT
from ewom_core.errors import InsufficientDataError, MissingRoleError
from ewom_core.stats.regression import FloatArray

_MIN_TRAILING_SESSION_COUNT = 5
# Just under 1/4, so that the signal of one isolated session expires after two half-lives.
_MIN_DECAY_WEIGHT = 0.249


def compute_signal(
    grid: MarketGrid, specification: Specification, aggregates: PostAggregates | None = None
) -> FloatArray:
    """Compute the signal of ``specification`` from ``aggregates``, by default the primary model's.

    It is NaN where a session has too few posts, unless a half-life carries earlier values forward.
    Raises ``MissingRoleError`` if the posts lack the column that ``specification.weight`` names.
    """
    aggregates, axes = aggregates or grid.post_aggregates, grid.axes
    weight, drop = specification.weight, specification.drop
    if weight not in aggregates.weights:
        raise MissingRoleError(
            f"`weight` is {weight!r}, which needs a {weight} column, and "
            f"{grid.session_counts.posts.name} has none.",
            parameter="columns",
        )
    post_counts = aggregates.sum_column("posts", drop)
    total_weights = aggregates.sum_column(f"{weight}_all", drop)
    min_posts = max(specification.min_posts, 2 if specification.signal == "disagreement" else 1)
    divisor = np.where(post_counts >= min_posts, total_weights, np.nan)

    def compute_weighted_mean(summand: str) -> FloatArray:
        return aggregates.sum_column(f"{weight}_{summand}", drop) / divisor

    def subtract_trailing_mean(values: FloatArray) -> FloatArray:
        mean = axes.compute_trailing_mean(
            values, TRAILING_SESSION_COUNT, min_count=_MIN_TRAILING_SESSION_COUNT
        )
        return values - axes.shift_sessions(mean)

    positive, negative = compute_weighted_mean("positive"), compute_weighted_mean("negative")
    match specification.signal:
        case "label":
            signal = positive - negative
        case "probability":
            signal = compute_weighted_mean("score")
        case "bullish":
            signal = np.log((1 + post_counts * positive) / (1 + post_counts * negative))
        case "bearish":
            signal = negative
        case "change":
            signal = subtract_trailing_mean(positive - negative)
        case "disagreement":
            signal = np.sqrt(np.maximum(positive + negative - (positive - negative) ** 2, 0))
        case _:  # "attention"
            has_started = compute_cumulative_any(post_counts > 0)
            log_volume = np.where(has_started, np.log1p(total_weights), np.nan)
            signal = np.where(post_counts >= min_posts, subtract_trailing_mean(log_volume), np.nan)
    if specification.half_life:
        return _apply_exponential_decay(axes, signal, specification.half_life)
    return signal


def compute_daily_outcome(grid: MarketGrid, outcome: str) -> FloatArray:
    """Return each session's ``outcome``: log return, adjusted or absolute return, or log volume.

    Raises ``MissingRoleError`` or ``InsufficientDataError`` if ``grid`` lacks the volume or the
    market that ``outcome`` requires.
    """
    if outcome == "volume":
        if not (grid.volume > 0).any():
            raise MissingRoleError(
                "`outcome` is 'volume', but the prices have no trading volume.", parameter="outcome"
            )
        return np.log(np.where(grid.volume > 0, grid.volume, np.nan))
    if outcome == "adjusted":
        if np.isnan(grid.market_returns).all():
            raise InsufficientDataError(
                "`outcome` is 'adjusted', which needs a `market` or the prices of more stocks.",
                parameter="market",
            )
        return grid.returns - grid.market_returns
    return np.abs(grid.returns) if outcome == "volatility" else grid.returns


def compute_forward_outcome(grid: MarketGrid, specification: Specification) -> FloatArray:
    """Aggregate the outcome over the next ``horizon`` sessions: sum returns, average the others."""
    daily_outcome = compute_daily_outcome(grid, specification.outcome)
    mean = grid.axes.compute_forward_mean(daily_outcome, specification.horizon)
    return mean * specification.horizon if specification.target == "return" else mean


def build_price_controls(grid: MarketGrid, target: str) -> list[FloatArray]:
    """Return the session's return and log volume, then the persistence controls of ``target``.

    A missing volume is imputed by its trailing mean.
    """
    volume = np.log1p(np.where(grid.volume > 0, grid.volume, np.nan))
    mean_volume = np.nan_to_num(grid.axes.compute_trailing_mean(volume, TRAILING_SESSION_COUNT))
    imputed_volume = np.where(np.isnan(volume), mean_volume, volume)
    return [grid.returns, imputed_volume, *build_persistence_controls(grid, target)]


def build_persistence_controls(grid: MarketGrid, target: str) -> list[FloatArray]:
    """Return the extra controls of a volatility or volume ``target``. Returns have none.

    Both targets are persistent, rise after price falls and have a weekly cycle, as posts do, so
    these would confound the signal. The controls are the session's absolute return, the 5- and
    20-session means of the outcome and of returns, and weekday indicators.
    """
    if target == "return":
        return []
    axes = grid.axes
    trailing_means = [
        axes.compute_trailing_mean(values, session_count)
        for values in (compute_daily_outcome(grid, target), grid.returns)
        for session_count in (5, 20)
    ]
    weekday = np.broadcast_to(axes.dates.astype(int) % 7, axes.is_open.shape)
    # The reference category is day 0, a Thursday, on which every exchange trades.
    indicators = [(weekday == day) * 1.0 for day in np.unique(weekday[0]) if day]
    return [np.abs(grid.returns), *trailing_means, *indicators]


def build_post_controls(grid: MarketGrid, specification: Specification) -> list[FloatArray]:
    """Return ln(1 + posts) as the only control, or none if the signal is the post volume."""
    if specification.signal == "attention":
        return []
    return [np.log1p(grid.post_aggregates.sum_column("posts"))]


def _apply_exponential_decay(axes: PanelAxes, signal: FloatArray, half_life: int) -> FloatArray:
    """Return the exponentially weighted mean of the finite values of ``signal``."""

    def smooth_block(block: FloatArray) -> FloatArray:
        sums = np.stack([np.nan_to_num(block.T), np.isfinite(block.T)], axis=1).copy(order="C")
        for session in range(1, len(sums)):
            sums[session] += 0.5 ** (1 / half_life) * sums[session - 1]
        # In one expression, mypy takes minutes to resolve NumPy's overloads.
        totals, weights = sums[:, 0], sums[:, 1]
        has_weight = weights > _MIN_DECAY_WEIGHT
        divisors = np.where(has_weight, weights, np.nan)
        return (totals / divisors).T

    return axes.apply_by_exchange(smooth_block, signal)
