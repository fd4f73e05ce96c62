from datetime import UTC, date, datetime, timedelta

import pytest
import yfinance

from ewom_core.data.dataset import SPLIT_FLAG_COLUMN, Upload
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources.yahoo import MAX_TICKER_COUNT, fetch_yahoo_prices
from ewom_core.data.sources.yahoo_client import to_yahoo_symbol
from ewom_core.errors import InvalidInputError, ServiceError
from ewom_core.storage import get_cache_directory

WEEK = date(2024, 3, 4), date(2024, 3, 8)


def get_column(dataset, name):
    return dataset.rows.collect()[name].to_list()


def clear_yfinance_cache():
    yfinance.data.YfData.cache_get.cache_clear()


def test_end_date_is_inclusive_and_closes_are_adjusted():
    prices = fetch_yahoo_prices(["ACME"], *WEEK)
    assert prices.kind == "prices"
    assert get_column(prices, "date") == [date(2024, 3, day) for day in range(4, 9)]
    # 4 March is weekday 44 after 2 January, so its raw close is 144, adjusted by a half.
    assert get_column(prices, "close") == [72, 72.5, 73, 73.5, 74]
    assert get_column(prices, "open") == get_column(prices, "close")
    assert not [finding for finding in prices.audit.findings if finding.affects_results]


@pytest.mark.parametrize(
    ("ticker", "symbol"),
    [
        ("$BRK.B", "BRK-B"),
        (" brk/a ", "BRK-A"),
        ("RCI.B.TO", "RCI-B.TO"),
        ("$BTC.X", "BTC-USD"),
        ("ethusdt", "ETH-USD"),
        ("LON:VOD", "VOD.L"),
        *[
            (same, same)
            for same in ["VOD.L", "7203.T", "BMW.F", "ABI.BR", "^GSPC", "M&M.NS", "GC=F"]
        ],
    ],
)
def test_ticker_is_converted_to_yahoo_symbol(ticker, symbol):
    assert to_yahoo_symbol(ticker) == symbol


@pytest.mark.parametrize(("cashtag", "symbol"), [("$BRK.B", "BRK-B"), ("$BTC.X", "BTC-USD")])
def test_prices_match_subject_of_cashtag(fake_yahoo, cashtag, symbol):
    fake_yahoo.zones[symbol] = "America/New_York"
    posts = read_dataset(Upload("posts.csv", f"text\n{cashtag} up $5".encode()))
    tickers = get_column(posts, "subject")
    assert len(tickers) == 1
    assert set(get_column(fetch_yahoo_prices(tickers, *WEEK), "subject")) == set(tickers)
    assert set(fake_yahoo.request_log) == {symbol}


def test_halving_adjusted_price_is_not_split(fake_yahoo):
    fake_yahoo.halving_index = 2
    prices = fetch_yahoo_prices(["ACME"], *WEEK)
    assert get_column(prices, "close")[1:3] == [72.5, 36.5]
    assert not any(get_column(prices, SPLIT_FLAG_COLUMN))


def test_asian_session_keeps_local_date(fake_yahoo):
    fake_yahoo.zones["7203.T"] = "Asia/Tokyo"
    assert get_column(fetch_yahoo_prices(["7203.T"], *WEEK), "date")[0] == WEEK[0]


def test_open_session_is_omitted_until_close(fake_yahoo):
    fake_yahoo.now = datetime(2024, 3, 8, 18, tzinfo=UTC)
    assert get_column(fetch_yahoo_prices(["ACME"], *WEEK), "date")[-1] == date(2024, 3, 7)
    clear_yfinance_cache()
    fake_yahoo.now += timedelta(hours=4)
    assert get_column(fetch_yahoo_prices(["ACME"], *WEEK), "date")[-1] == date(2024, 3, 8)


def test_future_dates_are_fetched_after_they_pass(fake_yahoo):
    fake_yahoo.now = datetime(2024, 3, 5, 23, tzinfo=UTC)
    assert len(get_column(fetch_yahoo_prices(["ACME"], *WEEK), "date")) == 2
    fake_yahoo.now += timedelta(days=30)
    assert len(get_column(fetch_yahoo_prices(["ACME"], *WEEK), "date")) == 5


def test_cached_dates_need_no_network(fake_yahoo):
    fetch_yahoo_prices(["ACME"], *WEEK)
    clear_yfinance_cache()
    fake_yahoo.offline, fake_yahoo.now = True, fake_yahoo.now + timedelta(days=90)
    assert get_column(
        fetch_yahoo_prices(["ACME"], date(2024, 3, 5), date(2024, 3, 6)), "close"
    ) == [
        72.5,
        73,
    ]


def get_finding_messages(dataset):
    findings = dataset.audit.findings
    return {finding.code: finding.message for finding in findings if finding.affects_results}


@pytest.mark.parametrize("extra_days", [0, 2])
def test_unsettled_range_is_served_from_cache_offline(fake_yahoo, extra_days):
    start, end = date(2024, 5, 28), date(2024, 7, 5)
    online = fetch_yahoo_prices(["ACME", "NOPE", "BETA"], start, end)
    clear_yfinance_cache()
    fake_yahoo.offline, fake_yahoo.now = True, fake_yahoo.now + timedelta(days=2)
    offline = fetch_yahoo_prices(["ACME", "NOPE", "BETA"], start, end + timedelta(extra_days))
    assert offline.fingerprint == online.fingerprint
    messages = get_finding_messages(offline)
    assert "ACME and BETA were cached on 2024-06-03" in messages["cached_prices"]
    assert "Could not reach Yahoo Finance" in messages["cached_prices"]
    assert "no prices for NOPE" in messages["unknown_tickers"]

    fake_yahoo.offline = False
    refreshed = fetch_yahoo_prices(["ACME", "BETA"], start, end)
    assert get_column(refreshed, "date")[-1] == date(2024, 6, 5)
    assert not get_finding_messages(refreshed)


@pytest.mark.parametrize(
    "days", [(date(2024, 2, 1), WEEK[1]), (WEEK[0], date(2024, 4, 1))], ids=["earlier", "later"]
)
def test_cache_of_narrower_range_is_not_served_offline(fake_yahoo, days):
    fetch_yahoo_prices(["ACME"], *WEEK)
    fake_yahoo.offline = True
    with pytest.raises(ServiceError, match="Could not reach"):
        fetch_yahoo_prices(["ACME"], *days)


def test_retry_resumes_after_the_cache_expires(fake_yahoo, monkeypatch):
    tickers, days = ["AA", "BB", "CC"], (date(2024, 5, 28), date(2024, 7, 5))
    fake_yahoo.zones |= dict.fromkeys(tickers, "America/New_York")
    respond = fake_yahoo.respond

    def allow_one_symbol(request):
        response = respond(request)
        return (429, b"") if len(set(fake_yahoo.request_log)) > 1 else response

    def fetch_an_hour_later():
        fake_yahoo.now += timedelta(hours=1)
        fake_yahoo.request_log.clear()
        return fetch_yahoo_prices(tickers, *days)

    monkeypatch.setattr(fake_yahoo, "respond", allow_one_symbol)
    for count in (1, 2):
        with pytest.raises(ServiceError, match=f"{count} of 3 tickers are already cached"):
            fetch_an_hour_later()
    assert "of AA and BB were" in get_finding_messages(fetch_an_hour_later())["cached_prices"]
    assert set(fake_yahoo.request_log) == {"CC", "AA"}
    assert "of BB and CC were" in get_finding_messages(fetch_an_hour_later())["cached_prices"]


def test_unknown_ticker_is_requested_again(fake_yahoo):
    fetch_yahoo_prices(["ACME", "GAMA"], *WEEK)
    fake_yahoo.zones["GAMA"] = "America/New_York"
    assert set(get_column(fetch_yahoo_prices(["GAMA"], *WEEK), "subject")) == {"GAMA"}


def test_empty_response_does_not_replace_cached_bars(fake_yahoo):
    fetch_yahoo_prices(["ACME"], *WEEK)
    del fake_yahoo.zones["ACME"]
    with pytest.raises(ServiceError, match="has no prices"):
        fetch_yahoo_prices(["ACME"], date(2024, 2, 1), WEEK[1])
    assert len(get_column(fetch_yahoo_prices(["ACME"], *WEEK), "close")) == 5


def test_wider_range_is_fetched_in_full(fake_yahoo):
    fetch_yahoo_prices(["ACME"], *WEEK)
    fake_yahoo.adjustment = 0.25
    closes = get_column(fetch_yahoo_prices(["ACME"], date(2024, 3, 7), date(2024, 3, 12)), "close")
    assert closes == [raw / 4 for raw in (147, 148, 149, 150)]


def test_corrupt_cache_file_is_fetched_again():
    fetch_yahoo_prices(["ACME"], *WEEK)
    (path,) = (get_cache_directory() / "yahoo").iterdir()
    path.write_bytes(b"torn")
    assert len(get_column(fetch_yahoo_prices(["ACME"], *WEEK), "close")) == 5


def test_unknown_ticker_among_valid_ones_is_finding():
    progress_calls = []
    prices = fetch_yahoo_prices(
        ["ACME", "NOPE", "ACME"], *WEEK, progress=lambda *call: progress_calls.append(call)
    )
    (finding,) = [finding for finding in prices.audit.findings if finding.code == "unknown_tickers"]
    assert finding.affects_results
    assert "no prices for NOPE from 2024-03-04 to 2024-03-08" in finding.message
    assert progress_calls == [(1, 2), (2, 2)]


@pytest.mark.parametrize("text", ["../../x", "A?b=1", "TWO WORDS", "", "..", "A" * 300, "ACME\n#"])
def test_invalid_symbol_is_never_requested_or_cached(fake_yahoo, text):
    with pytest.raises(ServiceError, match="has no prices"):
        fetch_yahoo_prices([text], *WEEK)
    assert not fake_yahoo.request_log
    assert not get_cache_directory().exists()


@pytest.mark.parametrize(("ticker", "year"), [("NOPE", 2024), ("ACME", 2020), ("ACME", 2031)])
def test_no_prices_raise_service_error(ticker, year):
    with pytest.raises(ServiceError, match=f"has no prices for {ticker}"):
        fetch_yahoo_prices([ticker], date(year, 3, 4), date(year, 3, 8))


def test_rate_limit_preserves_cached_tickers(fake_yahoo):
    fake_yahoo.failures["BETA"] = 429, b"Too Many Requests"
    with pytest.raises(ServiceError, match=r"limiting requests.*1 of 2 tickers are already cached"):
        fetch_yahoo_prices(["ACME", "BETA"], *WEEK)
    fake_yahoo.failures.clear()
    fake_yahoo.request_log.clear()
    assert set(get_column(fetch_yahoo_prices(["ACME", "BETA"], *WEEK), "subject")) == {
        "ACME",
        "BETA",
    }
    assert set(fake_yahoo.request_log) == {"BETA"}


def test_connection_failure_is_not_reported_as_unknown_ticker(fake_yahoo, caplog):
    fake_yahoo.offline = True
    with pytest.raises(ServiceError, match="Could not reach Yahoo Finance"):
        fetch_yahoo_prices(["ACME"], *WEEK)
    assert not caplog.records
    assert yfinance.config.debug.hide_exceptions


@pytest.mark.parametrize(
    "response",
    [
        (503, b"<html>Will be right back</html>"),
        (200, {"chart": {"result": []}}),
        (500, {"chart": {"result": None, "error": {"code": "Internal", "description": "Oops"}}}),
    ],
)
@pytest.mark.parametrize("is_cached", [False, True])
def test_outage_is_reported_and_not_cached(fake_yahoo, response, is_cached):
    if is_cached:
        fetch_yahoo_prices(["ACME"], date(2024, 2, 5), date(2024, 2, 9))
    fake_yahoo.failures["ACME"] = response
    with pytest.raises(ServiceError, match="Yahoo Finance"):
        fetch_yahoo_prices(["ACME"], *WEEK)
    fake_yahoo.failures.clear()
    assert len(get_column(fetch_yahoo_prices(["ACME"], *WEEK), "close")) == 5


@pytest.mark.parametrize(
    ("tickers", "days", "message"),
    [
        ([], WEEK, "No tickers"),
        ([f"T{n}" for n in range(MAX_TICKER_COUNT + 1)], WEEK, f"limit is {MAX_TICKER_COUNT}"),
        (["ACME"], WEEK[::-1], "is after the last"),
    ],
)
def test_invalid_arguments_are_rejected_before_any_request(fake_yahoo, tickers, days, message):
    with pytest.raises(InvalidInputError, match=message):
        fetch_yahoo_prices(tickers, *days)
    assert not fake_yahoo.request_log
