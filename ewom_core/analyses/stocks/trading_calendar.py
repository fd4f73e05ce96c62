"""Assignment of posts to trading sessions, by each exchange's calendar."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.data.dataset import DATE_ONLY_COLUMN
from ewom_core.data.instruments import (
    ALWAYS_OPEN_EXCHANGE,
    CALENDAR_CODES,
    NEW_YORK_EXCHANGE,
    parse_instrument,
)
from ewom_core.errors import InvalidInputError

EXCHANGES = CALENDAR_CODES
"""The choices of the option ``exchange``."""

# Longer than any holiday, so that the sessions either side of the posts are known.
_CALENDAR_PADDING = timedelta(days=21)


@dataclass(frozen=True, slots=True)
class TradingCalendar:
    """An exchange's session dates, and the UTC time at which each closed."""

    exchange: str
    sessions: NDArray[np.datetime64]
    closes: NDArray[np.datetime64]
    time_zone: str
    """The exchange's IANA zone."""

    def assign_session(self) -> pl.Expr:
        """Return an expression for the first session that closes after a post's ``time``.

        A post with only a date may have come after that day's close, so it goes to the first
        session after that date. The session is null beyond the calendar's ends.
        """
        time = pl.col("time").dt.replace_time_zone(None)
        by_date = self._find_next_session(time.dt.date(), self.sessions)
        return (
            pl.when(DATE_ONLY_COLUMN)
            .then(by_date)
            .otherwise(self._find_next_session(time, self.closes))
        )

    def with_earlier_closes(self, margin: timedelta) -> TradingCalendar:
        """Return the calendar with each close moved earlier by ``margin``."""
        return replace(self, closes=self.closes - np.timedelta64(margin))

    def _find_next_session(self, timestamp: pl.Expr, boundaries: NDArray[np.datetime64]) -> pl.Expr:
        """Return the session of the first of ``boundaries`` that is later than ``timestamp``.

        It is null before the first boundary, and at or after the last.
        """
        unknown = np.array(["NaT"], "datetime64[D]")
        sessions = np.concatenate([unknown, self.sessions[1:], unknown])

        def lookup_sessions(timestamps: pl.Series) -> pl.Series:
            return pl.Series(sessions[boundaries.searchsorted(timestamps.to_numpy(), side="right")])

        return timestamp.map_batches(lookup_sessions, return_dtype=pl.Date, is_elementwise=True)


def infer_exchange(ticker: str) -> str:
    """Return the calendar code that the spelling of ``ticker`` implies, by default XNYS."""
    return parse_instrument(ticker).calendar or NEW_YORK_EXCHANGE


@lru_cache(maxsize=256)
def load_trading_calendar(exchange: str, first: date, last: date) -> TradingCalendar:
    """Return the sessions of ``exchange`` from 21 days before ``first`` to 21 after ``last``.

    Raises ``InvalidInputError`` if the code is unknown, or its calendar lacks those dates.
    """
    import exchange_calendars as calendars

    name = exchange.upper()
    if name not in calendars.get_calendar_names():
        raise InvalidInputError(
            f"There is no exchange “{exchange}”. Give its market identifier code, such as XNYS "
            f"(New York), XLON (London) or XTKS (Tokyo), or {ALWAYS_OPEN_EXCHANGE} "
            "if it never closes.",
        )
    try:
        calendar = calendars.get_calendar(
            name, start=first - _CALENDAR_PADDING, end=last + _CALENDAR_PADDING
        )
    except (ValueError, OverflowError) as error:
        raise InvalidInputError(
            f"The trading calendar of {name} does not cover {first} to {last}. Narrow the dates."
        ) from error
    closes = calendar.closes
    return TradingCalendar(
        name,
        closes.index.to_numpy("datetime64[D]"),
        closes.dt.tz_localize(None).to_numpy("datetime64[us]"),
        str(calendar.tz),
    )
