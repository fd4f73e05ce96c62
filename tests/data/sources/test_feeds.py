import gzip
import itertools
import time
from datetime import UTC, datetime

import pytest

from ewom_core.data.sources import feed_clients
from ewom_core.data.sources.feeds import fetch_feed
from ewom_core.errors import InvalidInputError, ServiceError


def get_finding(dataset, code):
    (match,) = [finding for finding in dataset.audit.findings if finding.code == code]
    return match


def build_review(number, stars=2):
    fields = {
        "id": str(10_000_000_001 + number),
        "updated": "2024-03-05T20:30:00-07:00",
        "title": "Slow",
        "content": f"Order {number} came late",
        "im:rating": str(stars),
        "im:version": "3.10",
    }
    author = {"author": {"name": {"label": f"eater{number}"}}}
    return {name: {"label": value} for name, value in fields.items()} | author


def test_stocktwits_paginates_to_limit_and_reports_coverage(stocktwits):
    progress_calls = []
    posts = fetch_feed(
        "stocktwits", ["$acme", "BETA"], limit=70, progress=lambda *s: progress_calls.append(s)
    )
    rows = posts.rows.collect()
    assert rows.filter(subject="ACME")["id"].to_list() == [str(n) for n in range(99, 29, -1)]
    assert rows.filter(subject="BETA").height == 40
    assert len(stocktwits.request_log) == 3 + 2
    assert rows["label"].head(3).to_list() == ["positive", None, "negative"]
    assert rows["likes"].head(2).to_list() == [4, 0]
    assert "ACME from 2024-03-02 to 2024-03-05" in get_finding(posts, "dates_covered").message
    assert progress_calls == sorted(progress_calls)
    assert progress_calls[-1] == (140, 140)


def test_rate_limit_preserves_received_posts(stocktwits):
    stocktwits.request_limit = 1
    posts = fetch_feed("stocktwits", ["ACME", "BETA"], limit=100)
    assert posts.audit.rows_kept == 30
    assert len(stocktwits.request_log) == 2
    stopped = get_finding(posts, "feed_incomplete")
    assert stopped.affects_results
    assert "limiting requests" in stopped.message
    assert "ACME and BETA are incomplete" in stopped.message


def test_unknown_ticker_is_finding_or_error_if_alone(stocktwits):
    assert (
        "NOPE"
        in get_finding(fetch_feed("stocktwits", ["NOPE", "BETA"], limit=5), "feed_empty").message
    )
    with pytest.raises(ServiceError, match="StockTwits returned no posts for NOPE"):
        fetch_feed("stocktwits", ["NOPE"], limit=5)


def test_repeated_page_ends_pagination(server):
    message = {"id": 1, "body": "$ACME again", "created_at": "2024-03-05T14:30:00Z"}
    server.respond = lambda _: (200, {"cursor": {"more": True, "max": 1}, "messages": [message]})
    posts = fetch_feed("stocktwits", ["ACME"], limit=100)
    assert (posts.audit.rows_kept, len(server.request_log)) == (1, 2)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ((429, b""), "limiting requests"),
        ((403, b"<html>Blocked</html>"), r"blocking requests .*\(error 403\)\. Use another source"),
        ((200, b"<html>Sign in to the wifi</html>"), "could not be read"),
        ((200, {"messages": [{"id": 1}]}), "could not be read"),
        ((200, [1, 2]), "could not be read"),
        ((200, b"[" * 100_000), "could not be read"),
        ((200, itertools.repeat(b" " * 100_000)), "too large"),
        ((200, gzip.compress(b" " * 20_000_000), {"Content-Encoding": "gzip"}), "too large"),
    ],
    ids=range(8),
)
def test_invalid_response_raises_service_error(server, response, message):
    server.respond = lambda _: response
    with pytest.raises(ServiceError, match=message):
        fetch_feed("stocktwits", ["ACME"], limit=5)


@pytest.mark.parametrize(("pause", "message"), [(0.02, "too slow"), (5, "Could not reach")])
def test_slow_response_times_out(server, monkeypatch, pause, message):
    monkeypatch.setattr(feed_clients, "TIMEOUT_SECONDS", 0.3)
    server.respond = lambda _: (200, (time.sleep(pause) or b" " for _ in range(500)))
    with pytest.raises(ServiceError, match=message):
        fetch_feed("stocktwits", ["ACME"], limit=5)


@pytest.mark.parametrize("feed", ["stocktwits", "app-store", "yahoo-news"])
def test_connection_failure_raises_service_error(fake_yahoo, feed):
    fake_yahoo.offline = True
    with pytest.raises(ServiceError, match="Could not reach"):
        fetch_feed(feed, ["123456789"], limit=5)


def test_app_store_page_may_be_list_object_or_empty(server):
    app_entry = {"im:name": {"label": "Eats"}}
    pages = iter(
        [
            {"entry": [app_entry, build_review(1), build_review(2)]},
            {"entry": build_review(3, 1)},
        ]
    )
    server.respond = lambda _: (200, {"feed": next(pages, {})})
    address = "https://apps.apple.com/gb/app/eats-24/id123456789?l=en"
    posts = fetch_feed("app-store", [address, "123456789"], limit=500, country="GB")
    assert server.request_log == [
        f"/gb/rss/customerreviews/page={page}/id=123456789/sortby=mostRecent/json"
        for page in range(1, 6)
    ]
    rows = posts.rows.collect()
    assert rows["rating"].to_list() == [2, 2, 1]
    assert rows.select("subject", "title", "version", "time").row(0) == (
        "id123456789",
        "Slow",
        "3.10",
        datetime(2024, 3, 6, 3, 30, tzinfo=UTC),
    )


def test_app_store_stops_after_ten_pages(server):
    server.respond = lambda _: (200, {"feed": {"entry": [build_review(len(server.request_log))]}})
    assert fetch_feed("app-store", ["123456789"], limit=500).audit.rows_kept == 10


@pytest.mark.parametrize(
    ("page_sizes", "review_count", "is_incomplete"),
    [
        ([50, (0, 0, 50), 20], 120, False),
        ([(0, 50), 20], 70, False),
        ([20], 20, False),
        ([50] * 10, 500, False),
        ([50, 0, 50, 20], 120, True),
        ([0, 0, 20], 20, True),
        ([49, 0, 20], 69, True),
        ([50, 50], 100, True),
        ([50] * 9, 450, True),
    ],
)
def test_empty_app_store_page_is_retried_then_reported(
    app_store, page_sizes, review_count, is_incomplete
):
    app_store.page_sizes = page_sizes
    audit = fetch_feed("app-store", ["123456789"], limit=5_000).audit
    assert audit.rows_kept == review_count
    assert ("feed_incomplete" in [finding.code for finding in audit.findings]) == is_incomplete


def test_skipped_app_store_page_is_reported_when_limit_is_reached(app_store):
    app_store.page_sizes = [0, 50, 50]
    finding = get_finding(fetch_feed("app-store", ["123456789"], limit=10), "feed_incomplete")
    assert "an empty page for id123456789 (us)" in finding.message
    assert finding.affects_results


def test_app_without_reviews_ends_after_three_pages(app_store):
    app_store.page_sizes = []
    with pytest.raises(ServiceError, match=r"no posts for id123456789 \(us\).*may have failed"):
        fetch_feed("app-store", ["123456789"], limit=500)
    assert len(app_store.request_log) == 3 * 3


@pytest.mark.parametrize(
    ("queries", "country", "expected"),
    [
        (["https://apps.apple.com/gb/app/eats/id123456789"], None, ["gb"]),
        (["itunes.apple.com/JP/app/id123456789?mt=8"], "", ["jp"]),
        (["https://apps.apple.com/app/go/id123456789"], None, ["us"]),
        (["https://apps.apple.com/gb/app/eats/id123456789"], "DE", ["de"]),
        (["https://apps.apple.com/in/app/eats/id123456789", "123456789"], None, ["in", "us"]),
    ],
)
def test_country_defaults_to_that_of_the_address(app_store, queries, country, expected):
    fetch_feed("app-store", queries, limit=5, country=country)
    assert [path.split("/")[1] for path in app_store.request_log] == expected


@pytest.mark.parametrize(
    ("spellings", "stocktwits_symbol", "yahoo_symbol"),
    [
        (["BTC-USD", "$BTC.X", "btc"], "BTC.X", "BTC-USD"),
        (["PEPE.X", "PEPE-USD"], "PEPE.X", "PEPE-USD"),
        (["BRK-B", "$brk.b", "BRK/B"], "BRK.B", "BRK-B"),
        (["ACME.O", "NASDAQ:ACME"], "ACME", "ACME"),
    ],
)
def test_each_spelling_is_translated_for_each_feed(
    stocktwits, fake_yahoo, spellings, stocktwits_symbol, yahoo_symbol
):
    stocktwits.streams = {stocktwits_symbol: range(1)}
    story = {"__typename": "Outlink", "id": "a", "title": "Up", "displayTime": "2024-03-05T14:30Z"}
    fake_yahoo.news[yahoo_symbol] = [story]
    for feed, queries in itertools.product(
        ("stocktwits", "yahoo-news"), (*([spelling] for spelling in spellings), spellings)
    ):
        assert fetch_feed(feed, queries, limit=5).audit.rows_read == 1


def test_stocktwits_receives_our_user_agent(stocktwits):
    respond, agents = stocktwits.respond, []

    def record_agent(request):
        agents.append(request.headers["User-Agent"])
        return respond(request)

    stocktwits.respond = record_agent
    fetch_feed("stocktwits", ["BETA"], limit=100)
    assert agents == ["ewom-lab"] * 2


@pytest.mark.parametrize(
    "response", [(200, {"cursor": {"more": True, "max": 1}, "messages": []}), (404, b"")]
)
def test_missing_stocktwits_page_is_reported(stocktwits, response):
    respond = stocktwits.respond
    stocktwits.respond = lambda request: response if "max=" in request.path else respond(request)
    posts = fetch_feed("stocktwits", ["ACME"], limit=100)
    assert (posts.audit.rows_kept, len(stocktwits.request_log)) == (30, 2)
    assert "empty page for ACME" in get_finding(posts, "feed_incomplete").message


@pytest.mark.parametrize("status", [200, 401, 500])
def test_yahoo_news_error_is_not_blamed_on_spelling(fake_yahoo, status):
    fake_yahoo.failures["ACME"] = status, {"errors": [{"message": "Internal error"}], "data": None}
    with pytest.raises(ServiceError, match=r"no posts for ACME\. The service may have failed"):
        fetch_feed("yahoo-news", ["ACME"], limit=5)


def test_yahoo_news_tolerates_missing_fields(fake_yahoo):
    when = "2024-03-05T14:30:00Z"
    details = {"publishTime": when, "summary": "It did well.", "provider": {"displayName": "Wire"}}
    fake_yahoo.news["BRK-B"] = [
        {"__typename": "Story", "id": "a", "title": "Profit rises", "contentAttributes": details},
        {"__typename": "AssetError"},
        {"__typename": "Outlink", "id": "b", "title": "Shares slip", "displayTime": when},
    ]
    posts = fetch_feed("yahoo-news", ["BRK.B", "NONE"], limit=10)
    assert posts.rows.select("text", "author").collect().rows() == [
        ("Profit rises", "Wire"),
        ("Shares slip", None),
    ]
    assert set(posts.roles) == {"id", "time", "subject", "text", "author"}
    assert "NONE" in get_finding(posts, "feed_empty").message


@pytest.mark.parametrize(
    ("feed", "queries", "options", "message"),
    [
        ("twitter", ["ACME"], {}, "must be one of yahoo-news"),
        ("stocktwits", [], {}, "tickers or apps, got 0"),
        ("stocktwits", [f"T{n}" for n in range(101)], {}, "1 to 100 tickers"),
        ("stocktwits", ["../ACME?x"], {}, "not a ticker"),
        ("stocktwits", ["ACME"], {"limit": 0}, "from 1 to 5,000"),
        ("app-store", ["Eats"], {}, "not an App Store id"),
        ("app-store", ["123456789"], {"country": "../x"}, "two-letter code"),
    ],
)
def test_invalid_arguments_are_rejected_before_any_request(server, feed, queries, options, message):
    with pytest.raises(InvalidInputError, match=message):
        fetch_feed(feed, queries, **{"limit": 5} | options)
    assert not server.request_log
