"""The event study: abnormal returns around spikes in the signal, or around custom dates."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ewom_core.analyses.backtest import plots
from ewom_core.analyses.backtest.estimation import ESTIMATE_SCHEMA, estimate_mean_by_date
from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.sections import BacktestSection
from ewom_core.analyses.backtest.specification import EVENT_KIND_LABELS, Specification
from ewom_core.analyses.backtest.trials import adjust_bonferroni, format_adjusted_p_value
from ewom_core.analyses.backtest.variables import compute_signal
from ewom_core.analyses.stocks.session_counts import select_most_polarized_posts
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_count, format_signed
from ewom_core.results import Figures, Verdict
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

EVENT_WINDOW_RADIUS, SPIKE_Z_THRESHOLD, MIN_EVENT_DATE_COUNT = 5, 2.0, 20
EVENT_WINDOWS = {
    "before": slice(EVENT_WINDOW_RADIUS),
    "on_the_day": slice(EVENT_WINDOW_RADIUS, EVENT_WINDOW_RADIUS + 1),
    "after": slice(EVENT_WINDOW_RADIUS + 1, None),
}

_TRAILING_SESSION_COUNT, _MIN_TRAILING_SESSION_COUNT = 60, 20
_ESTIMATION_WINDOW, _MIN_ESTIMATION_SESSION_COUNT = (-130, -10), 60
_EVENT_SCHEMA = {
    "subject": str,
    "session": date,
    "kind": str,
    "z_score": float,
    "posts": int,
    **dict.fromkeys(EVENT_WINDOWS, float),
    "problem": str,
}
_SUMMARY_SCHEMA = {"kind": str, "window": str, **ESTIMATE_SCHEMA}
_EVENT_PATTERN = re.compile(r"(?:(?P<ticker>.*?)[\s,;=:]+)?(?P<date>\d{4}-\d\d-\d\d)")


class StockEvent(NamedTuple):
    """An event's panel cell, and its key in ``EVENT_KIND_LABELS``."""

    row: int
    column: int
    kind: str


def run_event_study(
    grid: MarketGrid,
    specification: Specification,
    event_texts: Sequence[str] = (),
    *,
    trial_count: int = 1,
) -> BacktestSection:
    """Test the mean abnormal return after the events, adjusted for ``trial_count`` specifications.

    ``event_texts`` are as for ``parse_custom_events``. Without any, the events are the spikes in
    the signal of ``specification``. Each event's market model is fitted on sessions −130 to −11;
    a stock without a market uses its mean return. The tables are ``events`` and ``event_summary``.
    """
    axes, z_scores = grid.axes, compute_signal_z_scores(grid, specification)
    events = parse_custom_events(grid, event_texts) or list(_iter_spike_events(grid, z_scores))
    post_counts, records, return_rows = grid.post_aggregates.sum_column("posts"), [], []
    for row, column, kind in events:
        returns, problem = _compute_event_window_returns(grid, row, column)
        return_rows.append(returns)
        key = axes.subjects[row], axes.dates[column].item(), kind
        sums = (returns[window].sum() for window in EVENT_WINDOWS.values())
        records.append((*key, z_scores[row, column], int(post_counts[row, column]), *sums, problem))
    table = pl.DataFrame(records, schema=_EVENT_SCHEMA, orient="row").fill_nan(None)

    abnormal_returns = np.reshape(return_rows, (-1, 2 * EVENT_WINDOW_RADIUS + 1))
    date_indices = np.array([event.column for event in events])
    summary_rows: list[dict[str, Any]] = []
    cumulative_rows: list[dict[str, Any]] = []
    for kind in EVENT_KIND_LABELS:
        mask = ((table["kind"] == kind) & table["problem"].is_null()).to_numpy()
        if not mask.any():
            continue
        for name, window in EVENT_WINDOWS.items():
            block = abnormal_returns[mask, window]
            lag_count = 2 * (block.shape[1] - 1)
            mean = estimate_mean_by_date(block.sum(axis=1), date_indices[mask], lag_count)
            summary_rows.append({"kind": kind, "window": name, **mean.to_dict()})
        for index, totals in enumerate(abnormal_returns[mask].cumsum(axis=1).T):
            mean = estimate_mean_by_date(totals, date_indices[mask], 2 * index)
            day = index - EVENT_WINDOW_RADIUS
            cumulative_rows.append({"kind": kind, "day": day, **mean.to_dict()})
    summary = pl.DataFrame(summary_rows, schema=_SUMMARY_SCHEMA)

    texts = select_most_polarized_posts(grid.session_counts, table)
    table = table.join(texts, on=["subject", "session"], how="left").sort("session", "subject")
    plot = partial(plots.plot_cumulative_abnormal_returns, pl.DataFrame(cumulative_rows))
    notes = (
        f"Not averaged: {format_count(count, 'event')} with {problem}."
        for problem, count in table["problem"].drop_nulls().value_counts().sort("problem").rows()
    )
    return BacktestSection(
        _build_verdict(summary.filter(window="after"), trial_count),
        {"events": table, "event_summary": summary.fill_nan(None)},
        Figures(events=plot) if cumulative_rows else Figures(),
        tuple(notes),
    )


def compute_abnormal_returns(
    returns: FloatArray, market_returns: FloatArray, alpha: float, beta: float
) -> FloatArray:
    """Return the market model's residuals: ``returns`` − ``alpha`` − ``beta`` × market returns."""
    return returns - alpha - beta * market_returns


def compute_signal_z_scores(grid: MarketGrid, specification: Specification) -> FloatArray:
    """Standardize the signal by the mean and standard deviation of the previous 60 sessions."""
    axes, signal = grid.axes, compute_signal(grid, specification)
    mean, mean_square, finite_share = (
        axes.shift_sessions(
            axes.compute_trailing_mean(
                values, _TRAILING_SESSION_COUNT, min_count=_MIN_TRAILING_SESSION_COUNT
            )
        )
        for values in (signal, signal**2, np.isfinite(signal) * 1.0)
    )
    window_size = np.minimum(axes.is_open.cumsum(axis=1) - 1, _TRAILING_SESSION_COUNT)
    count = np.maximum(finite_share * window_size, 2)
    variance = (mean_square - mean**2) * count / (count - 1)
    return (signal - mean) / np.sqrt(np.where(variance > 1e-10, variance, np.nan))


def parse_custom_events(grid: MarketGrid, texts: Sequence[str]) -> list[StockEvent]:
    """Parse ``texts`` such as "AAPL 2024-05-02", or a date alone for every stock.

    Each event moves to the stock's first session on or after its date, and duplicates are dropped.
    Raises ``InvalidInputError`` if a text is malformed, or its ticker or date is outside ``grid``.
    """
    axes, cells = grid.axes, set()
    for text in dict.fromkeys(texts):
        match = _EVENT_PATTERN.fullmatch(text.strip()[:200])
        try:
            day = np.datetime64(date.fromisoformat(match["date"] if match else ""))
        except ValueError:
            raise InvalidInputError(
                "Each of `events` must be a ticker and a date, as in AAPL 2024-05-02, or a date "
                f"alone for every stock, got {text[:80]!r}."
            ) from None
        if not axes.dates[0] <= day <= axes.dates[-1]:
            raise InvalidInputError(
                f"Each of `events` must be within the prices around these posts, {axes.dates[0]} "
                f"to {axes.dates[-1]}, got {day}."
            )
        ticker = match and match["ticker"]
        for row in [grid.get_stock_index(ticker)] if ticker else range(len(axes.subjects)):
            (columns,) = np.nonzero(axes.is_open[row] & (axes.dates >= day))
            cells.add((row, columns[0] if columns.size else len(axes.dates) - 1))
    return [StockEvent(row, column, "own_date") for row, column in sorted(cells)]


def _iter_spike_events(grid: MarketGrid, z_scores: FloatArray) -> Iterator[StockEvent]:
    """Yield the spikes, skipping any whose window overlaps that of the stock's previous event."""
    session_numbers = grid.axes.is_open.cumsum(axis=1)
    previous_numbers: dict[int, int] = {}
    is_spike = np.abs(z_scores[:, : grid.window.stop]) > SPIKE_Z_THRESHOLD
    for row, column in np.argwhere(is_spike).tolist():
        number = session_numbers[row, column]
        if row not in previous_numbers or number - previous_numbers[row] > 2 * EVENT_WINDOW_RADIUS:
            previous_numbers[row] = number
            yield StockEvent(row, column, "spike_up" if z_scores[row, column] > 0 else "spike_down")


def _compute_event_window_returns(
    grid: MarketGrid, row: int, column: int
) -> tuple[FloatArray, str | None]:
    """Return the abnormal returns of sessions −5 to +5, and the reason if any is missing."""
    is_open = grid.axes.is_open[row]
    returns, market_returns = grid.returns[row, is_open], grid.market_returns[row, is_open]
    if np.isnan(market_returns).all():
        market_returns = np.zeros(len(market_returns))
    index = int(is_open[:column].sum())
    estimation_window = slice(*(max(index + offset, 0) for offset in _ESTIMATION_WINDOW))
    y, x = returns[estimation_window], market_returns[estimation_window]
    is_finite = np.isfinite(y + x)
    padded = np.full(2 * EVENT_WINDOW_RADIUS + 1, np.nan)
    if is_finite.sum() < _MIN_ESTIMATION_SESSION_COUNT:
        return padded, f"fewer than {_MIN_ESTIMATION_SESSION_COUNT} earlier returns"
    y, x = y[is_finite], x[is_finite]
    centered = x - x.mean()
    beta = centered @ y / (centered @ centered) if centered.any() else 0.0
    alpha = y.mean() - beta * x.mean()
    window = slice(index - EVENT_WINDOW_RADIUS, index + EVENT_WINDOW_RADIUS + 1)
    abnormal = compute_abnormal_returns(returns[window], market_returns[window], alpha, beta)
    padded[: len(abnormal)] = abnormal
    return padded, "a price missing from the window" if np.isnan(padded).any() else None


def _build_verdict(means: pl.DataFrame, trial_count: int) -> Verdict:
    """Test the post-event ``means``, which have a row per kind of event."""
    if means.is_empty():
        return Verdict(
            "No event has enough prices around it to be measured.", effect="undetermined"
        )
    testable = means.filter(pl.col("dates") >= MIN_EVENT_DATE_COUNT)

    def describe_mean(row: dict[str, Any]) -> str:
        test = ", too few dates to test"
        if row["dates"] >= MIN_EVENT_DATE_COUNT:
            p_value = adjust_bonferroni(row["p_value"], testable.height)
            test = f"; {format_adjusted_p_value(p_value, trial_count)}"
        return (
            f"{format_signed(100 * row['estimate'], 2)}% after {EVENT_KIND_LABELS[row['kind']]} "
            f"({format_count(row['n'], 'event')}{test})"
        )

    evidence = (
        f"over the next {EVENT_WINDOW_RADIUS} sessions the abnormal return averages "
        f"{' and '.join(map(describe_mean, means.iter_rows(named=True)))}."
    )
    if testable.is_empty():
        evidence += f" A test needs {MIN_EVENT_DATE_COUNT} dates."
        return Verdict("Too few events to judge", evidence, effect="undetermined")
    test_count = testable.height * trial_count
    if any(adjust_bonferroni(p, test_count) < SIGNIFICANCE_LEVEL for p in testable["p_value"]):
        return Verdict("Prices move abnormally after these events", evidence)
    return Verdict("No evidence that prices move after these events", evidence, effect="none")
