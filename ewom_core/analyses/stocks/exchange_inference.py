"""Inference of each stock's trading calendar from its ticker and the dates of its prices."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.analyses.stocks.trading_calendar import (
    TradingCalendar,
    infer_exchange,
    load_trading_calendar,
)
from ewom_core.data.cleaning.cell_parsing import cast_to_text
from ewom_core.data.cleaning.dates import parse_datetime_series
from ewom_core.data.dataset import DATE_ONLY_COLUMN, Dataset
from ewom_core.data.filters import compute_date_range, list_distinct_values
from ewom_core.data.instruments import (
    ALWAYS_OPEN_EXCHANGE,
    CALENDAR_CODES,
    NEW_YORK_EXCHANGE,
    WEEKDAY_EXCHANGE,
    parse_instrument,
)
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list
from ewom_core.stages import stage

# With fewer prices no analysis gives a verdict, so a wrong calendar cannot change one.
_MIN_PRICE_COUNT = 30
_EVIDENCE_MARGIN = timedelta(days=365)
# Calendars that fit equally well are interchangeable if their closes are this near.
_MAX_CLOSE_SPREAD_MINUTES = 35
# Building all calendars takes ten seconds, so those of the largest markets are tried first.
_LARGEST_MARKET_CODES = (
    *(NEW_YORK_EXCHANGE, ALWAYS_OPEN_EXCHANGE),
    *("XLON", "XBOM", "XTKS", "XETR", "XPAR", "XTSE", "XASX", "XSHG", "XHKG"),
)
_CANDIDATE_CODES = (
    *_LARGEST_MARKET_CODES,
    *(code for code in CALENDAR_CODES if code not in (*_LARGEST_MARKET_CODES, WEEKDAY_EXCHANGE)),
)

type _Dates = NDArray[np.datetime64]


@dataclass(frozen=True, slots=True)
class ExchangeAssignment:
    """The calendars that prices reveal. Other tickers keep the calendar of their spelling."""

    code_by_ticker: Mapping[str, str] = field(default_factory=dict)
    problem_by_ticker: Mapping[str, str] = field(default_factory=dict)
    """Why the calendar of a ticker with posts is unknown, as a clause."""

    def get_exchange(self, ticker: str) -> str:
        """Return the calendar code of ``ticker``, which is New York's if it is unknown."""
        return self.code_by_ticker.get(ticker) or infer_exchange(ticker)

    def require_calendars(self, tickers: Collection[str]) -> None:
        """Raise ``InvalidInputError`` for an unknown calendar in ``tickers`` (empty means all)."""
        unknown = [ticker for ticker in self.problem_by_ticker if not tickers or ticker in tickers]
        if unknown:
            raise InvalidInputError(
                f"The trading calendar of {format_list(unknown)} is unknown: "
                f"{self.problem_by_ticker[unknown[0]]}. With too late a close, reactions to news "
                "would seem to predict it. Set `exchange` to a calendar that closes no later than "
                "the market, such as XNYS (New York) or XLON (London).",
                parameter="exchange",
            )

    def describe_inferences(self, tickers: Collection[str]) -> list[str]:
        """Return a note for each calendar that was inferred for some of ``tickers``."""
        tickers_by_code: dict[str, list[str]] = {}
        for ticker, code in self.code_by_ticker.items():
            if ticker in tickers:
                tickers_by_code.setdefault(code, []).append(ticker)
        return [
            f"The calendar of {code} is used for {format_list(names)}, since the dates of the "
            "prices fit it."
            for code, names in tickers_by_code.items()
        ]


@dataclass(frozen=True, slots=True)
class _PriceDates:
    """The sorted dates of one ticker's prices."""

    quoted: _Dates
    traded: _Dates
    """Those on which the close changed. Vendors repeat the last close on holidays."""

    @property
    def is_distinctive(self) -> bool:
        """Whether an exact fit is conclusive: there are five holidays, or weeks without any."""
        days = np.arange(self.quoted[0], self.quoted[-1])
        unquoted = np.setdiff1d(days, self.quoted)
        return bool(np.is_busday(unquoted).sum() >= 5 or (len(days) >= 14 and not len(unquoted)))

    def count_closed_days(self, calendar: TradingCalendar) -> int:
        """Return the number of ``traded`` dates on which ``calendar`` has no session."""
        return int(np.isin(self.traded, calendar.sessions, invert=True).sum())

    def count_mismatches(self, calendar: TradingCalendar) -> int:
        """Return ``count_closed_days`` plus the number of sessions without a price."""
        sessions = calendar.sessions
        sessions = sessions[(sessions >= self.quoted[0]) & (sessions <= self.quoted[-1])]
        unquoted_count = int(np.isin(sessions, self.quoted, invert=True).sum())
        return self.count_closed_days(calendar) + unquoted_count


@stage("Checking the trading calendars")
def assign_exchanges(posts: Dataset, prices: Dataset) -> ExchangeAssignment:
    """Check the calendar of each ticker in ``prices`` against its dates around those of ``posts``.

    A ticker that names no exchange gets the calendar that its dates fit. The zone in which
    ``posts`` are written decides between calendars that fit equally well.
    """
    dates_by_ticker = _collect_price_dates(posts, prices)
    if not dates_by_ticker:
        return ExchangeAssignment()
    first = min(dates.quoted[0] for dates in dates_by_ticker.values()).item()
    last = max(dates.quoted[-1] for dates in dates_by_ticker.values()).item()
    new_york = load_trading_calendar(NEW_YORK_EXCHANGE, first, last)
    us_tickers = {
        ticker for ticker, dates in dates_by_ticker.items() if _has_us_holidays(dates, new_york)
    }
    subjects = set(list_distinct_values(posts, "subject"))
    codes, problems = {}, {}
    for ticker, dates in dates_by_ticker.items():
        instrument = parse_instrument(ticker)
        if instrument.asset_class == "future":
            problems[ticker] = "futures settle hours before their exchange closes"
        elif ticker in us_tickers and instrument.exchange is None:
            codes[ticker] = NEW_YORK_EXCHANGE  # Also a fund or a stock with a coin's symbol.
        elif instrument.calendar and not instrument.is_calendar_assumed:
            if ticker in subjects and (
                problem := _check_stated_calendar(instrument.calendar, dates)
            ):
                problems[ticker] = problem
        elif us_tickers and instrument.calendar and not dates.count_closed_days(new_york):
            continue  # A short history among US stocks.
        elif candidates := _find_fitting_calendars(dates, first, last):
            if calendar := _select_calendar(candidates, posts, dates):
                codes[ticker] = calendar.exchange
            else:
                names = format_list([candidate.exchange for candidate in candidates])
                problems[ticker] = f"the prices' dates fit {names}, which close at other hours"
        else:
            problems[ticker] = "the dates of the prices fit no exchange's holidays"
    # Posts without a time of day join the session after their date, whenever it closes.
    if problems and posts.rows.select(pl.col(DATE_ONLY_COLUMN).all()).collect().item():
        problems = {}
    return ExchangeAssignment(
        {ticker: code for ticker, code in codes.items() if code != infer_exchange(ticker)},
        {
            ticker: problem
            for ticker, problem in problems.items()
            if ticker in subjects and len(dates_by_ticker[ticker].quoted) >= _MIN_PRICE_COUNT
        },
    )


def _collect_price_dates(posts: Dataset, prices: Dataset) -> dict[str, _PriceDates]:
    if not (post_range := compute_date_range(posts)):
        return {}
    day, close = pl.col("date"), pl.col("close")
    rows = (
        prices.rows.select("subject", day, close)
        .filter(day.is_between(post_range[0] - _EVIDENCE_MARGIN, post_range[1] + _EVIDENCE_MARGIN))
        .sort("subject", day)
        .group_by("subject", maintain_order=True)
        .agg(quoted=day, traded=day.filter(close.ne_missing(close.shift())))
        .collect()
    )
    return {
        ticker: _PriceDates(quoted.to_numpy(), traded.to_numpy())
        for ticker, quoted, traded in zip(*rows, strict=True)
    }


def _has_us_holidays(dates: _PriceDates, new_york: TradingCalendar) -> bool:
    """Return whether ``dates`` skip more holidays that only New York has than they trade on."""
    days = np.arange(dates.quoted[0], dates.quoted[-1])
    holidays = np.setdiff1d(days[np.is_busday(days)], np.union1d(new_york.sessions, dates.traded))
    # New Year, Easter, Memorial Day and Christmas close many other exchanges too.
    skipped_count = sum(
        day.month not in (3, 4, 5, 12) and (day.month, day.day) > (1, 3)
        for day in holidays.tolist()
    )
    return skipped_count > dates.count_closed_days(new_york)


def _check_stated_calendar(code: str, dates: _PriceDates) -> str | None:
    """Return a problem if over a tenth of ``dates`` contradict the calendar ``code``."""
    with suppress(InvalidInputError):  # The posts' narrower date range may still be covered.
        calendar = load_trading_calendar(code, *dates.quoted[[0, -1]].tolist())
        if (count := dates.count_closed_days(calendar)) > 0.1 * len(dates.quoted):
            return (
                f"{count:,} prices are dated on days when {calendar.exchange} was closed, so the "
                "exchange is another or the dates are shifted"
            )
    return None


def _find_fitting_calendars(dates: _PriceDates, first: date, last: date) -> list[TradingCalendar]:
    """Return the calendars within one mismatch of the best fit to ``dates``, New York's first."""
    fits, date_count = [], len(dates.quoted)
    for code in _CANDIDATE_CODES:
        try:
            calendar = load_trading_calendar(code, first, last)
        except InvalidInputError:  # Some calendars cover few years.
            continue
        count = dates.count_mismatches(calendar)
        if count == 0 and dates.is_distinctive:
            return [calendar]
        # Special sessions and missing rows leave a few mismatches with the right calendar.
        if dates.count_closed_days(calendar) <= date_count // 150 and count <= 1 + date_count // 10:
            fits.append((calendar, count))
    best_count = min((count for _, count in fits), default=0)
    return [calendar for calendar, count in fits if count <= best_count + 1]


def _select_calendar(
    candidates: list[TradingCalendar], posts: Dataset, dates: _PriceDates
) -> TradingCalendar | None:
    """Return the one of ``candidates`` that closes first, or None if their closes differ much."""
    if len(candidates) > 1 and (post_offsets := _sample_utc_offsets(posts, dates)):
        local = [
            calendar
            for calendar in candidates
            if post_offsets <= _list_zone_offsets(calendar.time_zone, dates)
        ]
        candidates = local or candidates
    close_minutes = [
        np.median((calendar.closes - calendar.sessions) / np.timedelta64(1, "m"))
        for calendar in candidates
    ]
    if max(close_minutes) - min(close_minutes) > _MAX_CLOSE_SPREAD_MINUTES:
        return None
    return candidates[int(np.argmin(close_minutes))]


def _sample_utc_offsets(posts: Dataset, dates: _PriceDates) -> set[int]:
    """Return the offsets, in minutes, in which ``posts`` are written. UTC alone is no evidence."""
    if posts.options.time_zone:
        offsets = _list_zone_offsets(posts.options.time_zone, dates)
    else:
        texts = posts.source.select(cast_to_text(posts.roles["time"])).head(200).collect()
        times = parse_datetime_series(texts.to_series(), day_first=bool(posts.options.day_first))
        offsets = set(times["offset"].drop_nulls())
    return offsets if offsets != {0} else set()


def _list_zone_offsets(zone_name: str, dates: _PriceDates) -> set[int]:
    """Return the winter and summer offsets of ``zone_name`` in minutes, as of ``dates``."""
    year, zone = dates.quoted[-1].item().year, ZoneInfo(zone_name)
    times = (datetime(year, month, 1, tzinfo=UTC).astimezone(zone) for month in (1, 7))
    return {(time.utcoffset() or timedelta()) // timedelta(minutes=1) for time in times}
