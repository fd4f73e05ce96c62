from datetime import UTC, date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ewom_core.analyses.stocks.trading_calendar import (
    EXCHANGES,
    infer_exchange,
    load_trading_calendar,
)
from ewom_core.data.dataset import DATE_ONLY_COLUMN
from ewom_core.errors import InvalidInputError


def find_session(time, *, exchange="XNYS", date_only=False):
    calendar = load_trading_calendar(exchange, date(2021, 1, 1), date(2024, 12, 31))
    moment = datetime.fromisoformat(time).astimezone(UTC)
    return (
        pl.DataFrame({"time": [moment], DATE_ONLY_COLUMN: date_only})
        .select(calendar.assign_session())
        .item()
    )


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        ("2022-03-11T20:30:00Z", "2022-03-11"),
        ("2022-03-11T21:00:00Z", "2022-03-14"),  # At the close is not before it.
        ("2022-03-12T15:00:00Z", "2022-03-14"),
        ("2022-03-14T19:59:59Z", "2022-03-14"),
        ("2022-03-14T20:30:00Z", "2022-03-15"),  # Daylight saving moved the close.
        ("2021-11-25T15:00:00Z", "2021-11-26"),  # Thanksgiving.
        ("2021-11-26T18:30:00Z", "2021-11-29"),  # The early close after it.
        ("2024-03-09T12:00:00Z", "2024-03-11"),  # A Saturday.
        ("2024-03-05T21:30:00Z", "2024-03-06"),
    ],
)
def test_a_post_belongs_to_the_first_session_that_closes_after_it(time, expected):
    assert find_session(time) == date.fromisoformat(expected)


def test_a_post_with_only_a_date_waits_for_the_next_session():
    assert find_session("2024-03-05T00:00:00Z", date_only=True) == date(2024, 3, 6)
    assert find_session("2024-03-05T00:00:00Z") == date(2024, 3, 5)


def test_other_exchanges_keep_their_own_hours():
    assert find_session("2024-03-05T17:00:00Z", exchange="XLON") == date(2024, 3, 6)
    assert find_session("2024-03-09T23:00:00Z", exchange="24/7") == date(2024, 3, 9)


def test_a_time_beyond_the_calendar_has_no_session():
    assert find_session("1970-01-01T00:00:00Z") is None
    assert find_session("2030-01-01T00:00:00Z") is None


@given(st.datetimes(datetime(2021, 2, 1), datetime(2024, 12, 1)))
def test_no_post_informs_a_close_that_came_before_it(time):
    calendar = load_trading_calendar("XNYS", date(2021, 1, 1), date(2024, 12, 31))
    position = calendar.sessions.tolist().index(find_session(f"{time.isoformat()}Z"))
    assert calendar.closes[position - 1].item() <= time < calendar.closes[position].item()


def test_suffixes_name_the_exchange():
    tickers = ("AAPL", "BRK-B", "VOD.L", "7203.T", "BTC-USD", "BTC.X")
    assert [infer_exchange(t) for t in tickers] == ["XNYS", "XNYS", "XLON", "XTKS", "24/7", "24/7"]


def test_every_exchange_offered_has_a_calendar():
    import exchange_calendars

    assert set(EXCHANGES) <= set(exchange_calendars.get_calendar_names())
    with pytest.raises(InvalidInputError, match="no exchange"):
        load_trading_calendar("MOON", date(2024, 1, 1), date(2024, 2, 1))
