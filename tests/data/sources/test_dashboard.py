"""Each download button of the dashboard, against a loopback server.

One session meets a refusal, an empty page and a hang, and then succeeds, so each test also shows
that no failure is cached or repeated.
"""

import gzip
import hashlib
import json
import threading
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
import requests
import yfinance

from ewom_core.data.catalog import CATALOG
from ewom_core.data.sources import downloads, feed_clients, glove
from ewom_ui import access
from tests.ui.conftest import AppDriver

HANG_TIMEOUT_SECONDS = 0.2
FEED_BUTTON = "Fetch the latest posts"
EMPTY_CHART = {"chart": {"result": None, "error": {"code": "Not Found", "description": "No data"}}}


class LoopbackAdapter(requests.adapters.HTTPAdapter):
    """Sends a request for any host to ``port``. ``max_timeout`` shortens its own timeout."""

    def __init__(self, port):
        super().__init__()
        self.port, self.max_timeout = port, 30

    def send(self, request, timeout, **_):
        request = request.copy()
        request.url = f"http://127.0.0.1:{self.port}{request.path_url}"
        # min() raises for None, so a request without a timeout fails the test.
        return super().send(request, timeout=min(timeout, self.max_timeout))


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setattr(access, "is_private", lambda: True)
    return AppDriver()


@pytest.fixture
def yahoo_adapter(server, fake_yahoo):
    """Serve ``fake_yahoo`` from the loopback server, and point yfinance at it."""
    adapter, session = LoopbackAdapter(server.server_port), requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, adapter)
    yfinance.data.YfData(session=session)
    server.respond = lambda request: fake_yahoo.respond(
        SimpleNamespace(url=request.path, body=request.body)
    )
    return adapter


@pytest.fixture
def assert_failures(driver, server):
    """Return a function that clicks a button under each failure, and then against the service."""

    def click_through_failures(click, *, refusal, empty, hang, timeout):
        """``refusal`` and ``empty`` are a response and the expected message; ``hang`` is a message.

        ``timeout`` is the object and the attribute to shorten during the hang.
        """
        respond, released = server.respond, threading.Event()

        def assert_failure(respond_with_failure, expected_message):
            received = threading.Event()
            server.respond = lambda request: received.set() or respond_with_failure(request)
            click()
            assert received.wait(30)  # On a busy machine, the request may follow the timeout.
            assert expected_message in driver.text
            request_count = len(server.request_log)
            driver.run()
            assert len(server.request_log) == request_count
            assert expected_message not in driver.text

        def block_until_released(_):
            released.wait(30)
            return 504, b""

        assert not server.request_log
        assert_failure(lambda _: refusal[0], refusal[1])
        assert_failure(empty[0] if callable(empty[0]) else lambda _: empty[0], empty[1])
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(*timeout, HANG_TIMEOUT_SECONDS)
            try:
                assert_failure(block_until_released, hang)
            finally:
                released.set()
        server.respond = respond
        click()

    return click_through_failures


def select_source_tab(driver, title):
    """Select a tab of the Data page for the next run. AppTest does not keep the selection."""
    driver.app.session_state["source"] = title


def open_feed_form(driver, feed, query):
    """Open the form of ``feed``, and return a function that submits ``query``."""
    select_source_tab(driver, "Live feeds")
    driver.navigate_to("Data")

    def submit_query():
        select_source_tab(driver, "Live feeds")
        driver.run()
        select_source_tab(driver, "Live feeds")
        driver.find_widget("radio", "Source").set_value(feed)
        driver.run()
        select_source_tab(driver, "Live feeds")
        driver.app.text_input[0].set_value(query)
        driver.click_button(FEED_BUTTON)

    return submit_query


def open_catalog_entry(driver, name):
    """Open the Data page, and return a function that downloads the catalog entry ``name``."""
    driver.navigate_to("Data")

    def download_entry():
        select_source_tab(driver, "Public data")
        driver.run()
        select_source_tab(driver, "Public data")
        driver.find_widget("selectbox", "Dataset").set_value(name)
        driver.run()
        select_source_tab(driver, "Public data")
        driver.click_button("Download and open")

    return download_entry


def get_row_count(driver, kind):
    return driver.state.datasets[kind].audit.rows_kept


def test_yahoo_prices(driver, yahoo_adapter, assert_failures):
    posts = {"time": "2024-03-05T15:00:00Z", "ticker": ["ACME", "BETA"], "label": "positive"}
    driver.upload_files(posts=pd.DataFrame(posts).assign(text=["$ACME is up", "$BETA is up"]))
    driver.app.session_state["model"] = "labels"
    driver.navigate_to("Regression")
    assert_failures(
        lambda: driver.click_button("Get prices from Yahoo"),
        refusal=((429, b"Too Many Requests"), "Yahoo Finance is limiting requests"),
        empty=((404, EMPTY_CHART), "Yahoo Finance has no prices for ACME and BETA"),
        hang="Could not reach Yahoo Finance",
        timeout=(yahoo_adapter, "max_timeout"),
    )
    # The weekdays from 2 January to 9 April, 35 days after the posts.
    assert get_row_count(driver, "prices") == 2 * 71


def test_yahoo_market_index(driver, yahoo_adapter, fake_yahoo, assert_failures):
    fake_yahoo.zones["SPY"] = "America/New_York"
    days = pd.bdate_range("2024-03-04", periods=15)
    times = (days + pd.Timedelta(hours=15)).tz_localize("UTC")
    texts = [f"$ACME post {index}" for index in range(len(days))]
    driver.upload_files(
        posts=pd.DataFrame({"time": times, "text": texts, "label": "positive"}),
        prices=pd.DataFrame({"date": days, "ticker": "ACME", "close": range(50, 65)}),
    )
    driver.app.session_state["model"], driver.app.session_state["market_source"] = "labels", "yahoo"
    driver.navigate_to("What if")
    assert_failures(
        lambda: driver.click_button("Get it from Yahoo"),
        refusal=((429, b"Too Many Requests"), "Yahoo Finance is limiting requests"),
        empty=((404, EMPTY_CHART), "Yahoo Finance has no prices for SPY"),
        hang="Could not reach Yahoo Finance",
        timeout=(yahoo_adapter, "max_timeout"),
    )
    assert "--market SPY" in driver.app.code[-1].value


def test_yahoo_news(driver, yahoo_adapter, fake_yahoo, assert_failures):
    story = {"__typename": "Outlink", "id": "a", "title": "Shares slip"}
    fake_yahoo.news["ACME"] = [story | {"displayTime": "2024-03-05T14:30:00Z"}]
    assert_failures(
        open_feed_form(driver, "yahoo-news", "$acme"),
        refusal=((429, b"Too Many Requests"), "Yahoo Finance is limiting requests"),
        empty=((200, {"data": None}), "no posts for ACME. The service may have failed"),
        hang="Could not reach Yahoo Finance",
        timeout=(yahoo_adapter, "max_timeout"),
    )
    assert get_row_count(driver, "posts") == 1
    assert "ACME from 2024-03-05 to 2024-03-05" in driver.text


def test_stocktwits(driver, stocktwits, assert_failures):
    assert_failures(
        open_feed_form(driver, "stocktwits", "ACME, BETA"),
        refusal=((403, b"<html>Blocked</html>"), "StockTwits is blocking requests"),
        empty=((200, {"messages": []}), "StockTwits returned no posts for ACME and BETA"),
        hang="Could not reach StockTwits",
        timeout=(feed_clients, "TIMEOUT_SECONDS"),
    )
    assert get_row_count(driver, "posts") == 140


def test_app_store(driver, app_store, assert_failures):
    app_store.page_sizes = [50, 0, 20]
    assert_failures(
        open_feed_form(driver, "app-store", "https://apps.apple.com/gb/app/eats/id123456789"),
        refusal=((403, b""), "App Store is blocking requests"),
        empty=((200, {"feed": {}}), "no posts for id123456789 (gb). The service may have failed"),
        hang="Could not reach Apple's App Store",
        timeout=(feed_clients, "TIMEOUT_SECONDS"),
    )
    assert get_row_count(driver, "posts") == 70
    assert "Feed incomplete. App Store returned an empty page" in driver.text


def test_github_catalog_entry(driver, server, assert_failures, monkeypatch):
    content, entry = b"airline,text\nLarkwing,Late again\nLarkwing,Kind crew\n", CATALOG["airlines"]
    file = replace(entry.files["posts"], sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(CATALOG, "airlines", replace(entry, files={"posts": file}))
    server.respond = lambda _: (200, content)
    assert_failures(
        open_catalog_entry(driver, "airlines"),
        refusal=((429, b""), "GitHub is limiting requests"),
        empty=((200, b""), "does not match its checksum"),
        hang="Could not reach GitHub",
        timeout=(downloads, "TIMEOUT_SECONDS"),
    )
    assert get_row_count(driver, "posts") == 2


def test_kaggle_catalog_entry(driver, server, assert_failures):
    def build_responder(posts, prices):
        files = {"/stock_tweets.csv": posts, "/stock_yfinance_data.csv": prices}

        def respond(request):
            if request.path.endswith("/GetDataset"):
                return 200, {"currentVersionNumber": 1}, {"Content-Type": "application/json"}
            if request.path.endswith("/DownloadDataset"):
                return 302, b"", {"Location": f"/{json.loads(request.body)['fileName']}"}
            return 200, files[request.path]

        return respond

    server.respond = build_responder(
        b"Date,Tweet,Stock Name\n2022-09-29 23:41:16+00:00,$ACME up,ACME\n",
        b"Date,Close,Adj Close,Stock Name\n2022-09-29,10,9.5,ACME\n",
    )
    assert_failures(
        open_catalog_entry(driver, "lecture"),
        refusal=((403, b""), "Kaggle is blocking requests"),
        empty=(build_responder(b"", b""), "Kaggle gave an empty file"),
        hang="Could not reach Kaggle",
        timeout=(downloads, "KAGGLE_TIMEOUT_SECONDS"),
    )
    assert (get_row_count(driver, "posts"), get_row_count(driver, "prices")) == (1, 1)


def test_glove(driver, server, assert_failures, monkeypatch):
    content = gzip.compress(b"4 2\nking 1 1\nqueen 1 0\nman 0 1\nwoman 2 1\n")
    release = glove.GloveRelease("tiny", len(content), hashlib.md5(content).hexdigest())
    monkeypatch.setitem(glove.GLOVE_RELEASES, "GloVe 50", release)
    server.respond = lambda _: (200, content)
    driver.app.session_state["vectors"] = "GloVe 50"
    driver.navigate_to("Embeddings")
    assert_failures(
        lambda: driver.click_button("Download it from GitHub (0 MB, once)"),
        refusal=((403, b""), "GitHub is blocking requests"),
        empty=((200, b""), "does not match GloVe's checksum"),
        hang="Could not reach GitHub",
        timeout=(glove, "TIMEOUT_SECONDS"),
    )
    assert "4 words in 2 dimensions" in driver.text
