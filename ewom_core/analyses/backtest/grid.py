"""Posts, prices and the market index, aligned as panel arrays that every method shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from ewom_core.analyses.backtest.axes import PanelAxes, compute_cumulative_any, fill_forward
from ewom_core.analyses.backtest.post_aggregates import PostAggregates, aggregate_weighted_posts
from ewom_core.analyses.stocks.panel import (
    describe_excluded_rows,
    select_quotes,
    validate_daily_prices,
    validate_price_overlap,
)
from ewom_core.analyses.stocks.pipeline import PRICE_LOOKAHEAD, PRICE_LOOKBACK
from ewom_core.analyses.stocks.session_counts import SessionCounts, apply_close_cutoff
from ewom_core.analyses.stocks.trading_calendar import load_trading_calendar
from ewom_core.data.dataset import SPLIT_FLAG_COLUMN, Dataset
from ewom_core.data.filters import list_distinct_values
from ewom_core.data.instruments import parse_instrument
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count, format_list
from ewom_core.stages import stage
from ewom_core.stats.regression import BoolArray, FloatArray

CLOSE_CUTOFF = timedelta(minutes=15)
"""A post that is this close to a session's close counts towards the next session."""

# Above this size, the audit uses later sessions to distinguish a split from a real return.
_MAX_ABS_LOG_RETURN = 0.55


@dataclass(frozen=True, slots=True)
class MarketIndex:
    """The series ``ticker`` in ``prices``, by which returns are market-adjusted."""

    prices: Dataset
    ticker: str


@dataclass(frozen=True, slots=True)
class MarketGrid:
    """The panel of the stocks that have posts and prices. Arrays are by stock and date."""

    session_counts: SessionCounts = field(repr=False)
    """The posts, assigned to sessions with ``CLOSE_CUTOFF`` applied."""
    axes: PanelAxes = field(repr=False)
    aggregates_by_model: Mapping[str, PostAggregates] = field(repr=False)
    """By the sentiment model's name, the primary model first."""
    returns: FloatArray = field(repr=False)
    """Log returns. NaN across a missing price or a suspected split."""
    holding_returns: FloatArray = field(repr=False)
    """Simple returns since the last known price. Zero without a price, or across a split."""
    volume: FloatArray = field(repr=False)
    market_returns: FloatArray = field(repr=False)
    """The log return of each stock's benchmark."""
    is_in_universe: BoolArray = field(repr=False)
    """True once a stock has had a post and a price."""
    window: slice
    """The columns from the first to the last date with a post and a price."""
    settings: Mapping[str, object]
    market_name: str
    notes: tuple[str, ...]

    @property
    def post_aggregates(self) -> PostAggregates:
        """The aggregates of the primary sentiment model."""
        return next(iter(self.aggregates_by_model.values()))

    @property
    def subjects_by_post_count(self) -> list[str]:
        """The tickers, in descending order of their number of posts."""
        post_counts = self.post_aggregates.sum_column("posts").sum(axis=1)
        return [self.axes.subjects[row] for row in np.argsort(-post_counts, kind="stable")]

    def get_stock_index(self, ticker: str) -> int:
        """Return the row of ``ticker``, in any spelling of its instrument.

        Raises ``InvalidInputError`` if the panel has no such stock.
        """
        tickers = list(map(_normalize_ticker, self.axes.subjects))
        if _normalize_ticker(ticker) not in tickers:
            raise InvalidInputError(
                f"The ticker {ticker!r} is not among the stocks with posts and prices, which are "
                f"{format_list(self.axes.subjects, max_items=12)}."
            )
        return tickers.index(_normalize_ticker(ticker))

    def to_point_in_time(self) -> MarketGrid:
        """Return a copy with NaN for extreme ``returns``, which only later data can classify."""
        return replace(self, returns=_mask_extreme_returns(self.returns))


def has_ticker(dataset: Dataset, ticker: str) -> bool:
    """Return whether ``ticker`` is a subject of ``dataset``, matched as in ``get_stock_index``."""
    subjects = list_distinct_values(dataset, "subject")
    return _normalize_ticker(ticker) in map(_normalize_ticker, subjects)


@stage("Reading the market index")
def select_market_index(prices: Dataset, ticker: str | None = None) -> MarketIndex:
    """Return the series ``ticker`` in ``prices``, or without ``ticker`` their only series.

    Raises ``InvalidInputError`` unless exactly one series matches.
    """
    validate_daily_prices(prices)
    subjects = list_distinct_values(prices, "subject")
    matches = [
        subject
        for subject in subjects
        if not ticker or _normalize_ticker(subject) == _normalize_ticker(ticker)
    ]
    if len(matches) != 1:
        raise InvalidInputError(
            f"`market` must be one series{f', {ticker}' if ticker else ''}, but {prices.name} has "
            f"prices for {format_list(subjects)}. Give a file with one index, or a loaded ticker."
        )
    return MarketIndex(prices, matches[0])


@stage("Fetching the market index", private=True)
def fetch_market_index(ticker: str, first: date, last: date) -> MarketIndex:
    """Fetch Yahoo's prices of ``ticker`` from ``first`` to ``last``, with a margin each side.

    Raises ``ServiceError`` if Yahoo is unreachable or refuses the request.
    """
    from ewom_core.data.sources.yahoo import fetch_yahoo_prices

    symbol = parse_instrument(ticker).symbol
    prices = fetch_yahoo_prices([symbol], first - PRICE_LOOKBACK, last + PRICE_LOOKAHEAD)
    return select_market_index(prices)


@stage("Aligning posts and prices")
def build_market_grid(
    counts: SessionCounts,
    prices: Dataset,
    *,
    market: MarketIndex | None = None,
    other_model_counts: Sequence[SessionCounts] = (),
) -> MarketGrid:
    """Align the posts of ``counts`` with ``prices`` by stock and trading session.

    Args:
        counts: The posts, scored by the primary sentiment model.
        prices: Daily prices. Stocks without posts contribute only to the default market.
        market: The benchmark. By default, the mean of the other stocks on the same exchange:
            other exchanges close at other hours, which would cause look-ahead bias.
        other_model_counts: The same posts scored by other models, for the specification curve.

    Raises:
        InsufficientDataError: No session with posts has a price, or ``market`` has none then.
    """
    validate_price_overlap(counts.posts, prices)
    # The other models' counts were made without prices, so they take the primary's calendars.
    all_counts = [
        apply_close_cutoff(replace(each, calendars=counts.calendars), CLOSE_CUTOFF)
        for each in (counts, *other_model_counts)
    ]
    counts = all_counts[0]
    exchange_by_ticker = {
        ticker: counts.settings.get("exchange") or counts.assignment.get_exchange(ticker)
        for ticker in list_distinct_values(prices, "subject")
    }
    subjects = [ticker for ticker in counts.subjects if ticker in exchange_by_ticker]
    exchanges = {exchange_by_ticker[ticker] for ticker in subjects}
    peers = [
        ticker
        for ticker, exchange in exchange_by_ticker.items()
        if ticker not in subjects and exchange in exchanges
    ]
    first, last = counts.session_range
    quotes = select_quotes(prices, subjects + peers).filter(
        pl.col("date").is_between(first - PRICE_LOOKBACK, last + PRICE_LOOKAHEAD)
    )
    no_overlap_error = InsufficientDataError(
        f"No session with posts, from {first} to {last}, has a price in {prices.name}.",
        parameter="prices",
    )
    if not subjects or quotes.is_empty():
        raise no_overlap_error
    all_axes = _build_axes(subjects + peers, exchange_by_ticker, *quotes["date"].sort()[[0, -1]])
    rows = slice(len(subjects))
    axes = PanelAxes(subjects, all_axes.exchanges[rows], all_axes.dates, all_axes.is_open[rows])

    all_closes = _pivot_quotes(all_axes, quotes, "close")
    is_split = _pivot_quotes(all_axes, quotes, SPLIT_FLAG_COLUMN) == 1
    all_returns = np.log(all_closes / all_axes.shift_sessions(all_closes))
    all_returns[is_split] = np.nan
    closes, returns = all_closes[rows], all_returns[rows]
    last_closes = fill_forward(closes)
    holding_returns = last_closes / np.c_[last_closes[:, :1], last_closes[:, :-1]] - 1

    aggregates_by_model = {
        str(each.settings["model"]): aggregate_weighted_posts(each, axes) for each in all_counts
    }
    post_counts = aggregates_by_model[counts.settings["model"]].sum_column("posts")
    has_posts, has_price = post_counts > 0, np.isfinite(closes)
    (active_columns,) = np.nonzero((has_posts & has_price).any(axis=0))
    if not active_columns.size:
        raise no_overlap_error
    window = slice(int(active_columns[0]), int(active_columns[-1]) + 1)

    if market:
        market_returns, market_name = _compute_index_returns(axes, market, window), market.ticker
    else:
        market_returns = all_axes.apply_by_exchange(
            _compute_leave_one_out_mean, _mask_extreme_returns(all_returns)
        )[rows]
        market_name = "the mean of the other loaded stocks"
        market_name += " on its exchange" if len(exchanges) > 1 else ""
    sessions = _build_session_table(axes, window, closes, post_counts)
    return MarketGrid(
        session_counts=counts,
        axes=axes,
        aggregates_by_model=aggregates_by_model,
        returns=returns,
        holding_returns=np.nan_to_num(holding_returns) * ~is_split[rows],
        volume=_pivot_quotes(axes, quotes, "volume"),
        market_returns=market_returns,
        is_in_universe=compute_cumulative_any(has_posts) & compute_cumulative_any(has_price),
        window=window,
        settings={
            **counts.settings,
            "also_model": list(aggregates_by_model)[1:],
            "prices_fingerprint": prices.fingerprint,
            "market": market and market.ticker,
            "market_fingerprint": market and market.prices.fingerprint,
        },
        market_name=market_name,
        notes=(
            *counts.notes,
            *describe_excluded_rows(counts, select_quotes(prices, subjects), sessions),
            *_build_market_notes(axes, has_posts & np.isfinite(returns), market_returns, market),
        ),
    )


def _normalize_ticker(ticker: str) -> str:
    return parse_instrument(ticker).symbol.replace(".", "-")


def _build_axes(
    subjects: list[str], exchange_by_ticker: Mapping[str, str], first: date, last: date
) -> PanelAxes:
    """Return axes of ``subjects`` by session date, ``first`` to ``last``, over all exchanges."""
    exchanges = [exchange_by_ticker[ticker] for ticker in subjects]
    sessions = {code: load_trading_calendar(code, first, last).sessions for code in set(exchanges)}
    dates = np.unique(np.concatenate(list(sessions.values())))
    dates = dates[(dates >= np.datetime64(first)) & (dates <= np.datetime64(last))]
    open_masks = {code: np.isin(dates, days) for code, days in sessions.items()}
    is_open = np.array([open_masks[code] for code in exchanges])
    return PanelAxes(subjects, np.array(exchanges), dates, is_open)


def _pivot_quotes(axes: PanelAxes, quotes: pl.DataFrame, column: str) -> FloatArray:
    """Return ``column`` of ``quotes`` as a panel array, with NaN where the exchange is closed."""
    indexed = axes.add_cell_index(quotes, "date")
    values = np.full(axes.is_open.size, np.nan)
    values[indexed["cell"].to_numpy()] = indexed[column].cast(pl.Float64).to_numpy()
    return np.where(axes.is_open, values.reshape(axes.is_open.shape), np.nan)


def _build_session_table(
    axes: PanelAxes, window: slice, closes: FloatArray, post_counts: FloatArray
) -> pl.DataFrame:
    """Return a row for each stock and open session in ``window``."""
    rows, columns = np.nonzero(axes.is_open[:, window])
    return pl.DataFrame(
        {
            "subject": pl.Series(axes.subjects).gather(rows),
            "session": axes.dates[window][columns],
            "close": closes[:, window][rows, columns],
            "posts": post_counts[:, window][rows, columns],
        },
        nan_to_null=True,
    )


def _mask_extreme_returns(returns: FloatArray) -> FloatArray:
    return np.where(np.abs(returns) > _MAX_ABS_LOG_RETURN, np.nan, returns)


def _compute_leave_one_out_mean(returns: FloatArray) -> FloatArray:
    is_finite, filled = np.isfinite(returns), np.nan_to_num(returns)
    peer_counts = is_finite.sum(axis=0) - is_finite
    return (filled.sum(axis=0) - filled) / np.where(peer_counts > 0, peer_counts, np.nan)


def _compute_index_returns(axes: PanelAxes, market: MarketIndex, window: slice) -> FloatArray:
    """Return the log returns of ``market`` between the sessions of each stock's calendar."""
    quotes = select_quotes(market.prices, [market.ticker])
    always_open = np.ones((1, len(axes.dates)), bool)
    index_axes = PanelAxes([market.ticker], axes.exchanges[:1], axes.dates, always_open)
    closes = np.where(axes.is_open, _pivot_quotes(index_axes, quotes, "close"), np.nan)
    returns = np.log(closes / axes.shift_sessions(closes))
    returns[:, _pivot_quotes(index_axes, quotes, SPLIT_FLAG_COLUMN)[0] == 1] = np.nan
    if np.isnan(returns[:, window]).all():
        first, last = axes.dates[window][[0, -1]]
        raise InsufficientDataError(
            f"`market` must cover the posts' dates, {first} to {last}, but {market.prices.name} "
            f"has no prices for {market.ticker} then."
        )
    # A stock is not its own benchmark.
    returns[[ticker == market.ticker for ticker in axes.subjects]] = np.nan
    return returns


def _build_market_notes(
    axes: PanelAxes, is_usable: BoolArray, market_returns: FloatArray, market: MarketIndex | None
) -> list[str]:
    """Return notes on usable sessions without ``market_returns``, and on mixed closing times."""
    notes = []
    if (is_missing := is_usable & np.isnan(market_returns)).any():
        tickers = [axes.subjects[row] for row in np.flatnonzero(is_missing.any(axis=1))]
        notes.append(
            f"There is no market return for {format_count(int(is_missing.sum()), 'session')} of "
            f"{format_list(tickers)}, so market-adjusted results leave them out."
            + ("" if market else " Choose a market, or load more stocks from that exchange.")
        )
    if market and len(set(axes.exchanges)) > 1:
        notes.append(
            f"The stocks close at different hours, and {market.ticker} is matched to them by "
            "date, so market-adjusted returns can include news that was already out."
        )
    return notes
