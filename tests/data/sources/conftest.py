"""Fakes of the web services. No test here connects beyond the loopback interface."""

import io
import json
import re
import socket
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pandas as pd
import pytest
import requests
import yfinance

from ewom_core.data.sources import downloads, feed_clients, glove, yahoo

UNKNOWN_SYMBOL_RESPONSE = {
    "chart": {"result": None, "error": {"code": "Not Found", "description": "No data"}}
}


@pytest.fixture(autouse=True)
def isolate_directories(tmp_path, monkeypatch):
    monkeypatch.setenv("EWOM_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("EWOM_DATA_DIR", str(tmp_path / "data"))
    # A developer's own Kaggle login stays out of the tests.
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("KAGGLE_USERNAME", "KAGGLE_KEY", "KAGGLE_API_TOKEN"):
        monkeypatch.delenv(name, raising=False)


def encode_body(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


class FakeYahoo(requests.adapters.BaseAdapter):
    """Serves yfinance's requests in Yahoo's formats. ``failures`` overrides a symbol's response."""

    def __init__(self):
        super().__init__()
        self.now = datetime(2024, 6, 3, 22, tzinfo=UTC)
        self.zones = {"ACME": "America/New_York", "BETA": "America/New_York"}
        self.adjustment = 0.5
        self.halving_index = None
        self.failures = {}
        self.news = {}
        self.offline = False
        self.request_log = []

    def send(self, request, **_):
        if self.offline:
            raise requests.ConnectionError("offline")
        response = requests.Response()
        response.status_code, body = self.respond(request)
        response.raw, response.url, response.request = (
            io.BytesIO(encode_body(body)),
            request.url,
            request,
        )
        return response

    def close(self):
        pass

    def respond(self, request):
        url = urlsplit(request.url)
        if request.body and b"tickerSymbol" in request.body:
            return self.build_news_page(json.loads(request.body)["variables"])
        if url.path.endswith("getcrumb"):
            return 200, b"crumb"
        if url.path.startswith("/v7/finance/quote"):
            return 200, {"quoteResponse": {"result": [], "error": None}}
        if not url.path.startswith("/v8/finance/chart/"):
            return 404, b"<html></html>"
        symbol = unquote(url.path.removeprefix("/v8/finance/chart/"))
        self.request_log.append(symbol)
        if symbol in self.failures:
            return self.failures[symbol]
        if symbol not in self.zones:
            return 404, UNKNOWN_SYMBOL_RESPONSE
        return 200, self.build_chart(symbol, dict(parse_qsl(url.query)))

    def build_chart(self, symbol, query):
        zone, now = self.zones[symbol], self.now.timestamp()
        days = pd.bdate_range("2024-01-02 09:30", "2024-12-31", tz=zone, normalize=False)
        opens = [int(day.timestamp()) for day in days if day.timestamp() <= now]
        first, last = int(query.get("period1", opens[-1])), int(query.get("period2", now))
        stamps = [stamp for stamp in opens if first <= stamp < last]
        closes = [100.0 + opens.index(stamp) for stamp in stamps]
        if self.halving_index is not None:
            closes[self.halving_index :] = [close / 2 for close in closes[self.halving_index :]]
        period = {"timezone": "X", "gmtoffset": 0, "start": opens[-1], "end": opens[-1] + 23_400}
        meta = {
            "currency": "USD",
            "symbol": symbol,
            "instrumentType": "EQUITY",
            "exchangeTimezoneName": zone,
            "regularMarketTime": int(now),
            "priceHint": 2,
            "validRanges": ["1d", "max"],
            "currentTradingPeriod": dict.fromkeys(["pre", "regular", "post"], period),
        }
        if not stamps:
            return {
                "chart": {"result": [{"meta": meta, "indicators": {"quote": [{}]}}], "error": None}
            }
        quote = dict.fromkeys(["open", "high", "low", "close"], closes)
        indicators = {
            "quote": [quote | {"volume": [1000] * len(stamps)}],
            "adjclose": [{"adjclose": [close * self.adjustment for close in closes]}],
        }
        result = {"meta": meta, "timestamp": stamps, "indicators": indicators}
        return {"chart": {"result": [result], "error": None}}

    def build_news_page(self, variables):
        symbol = variables["listInput"]["queryVariables"]["tickerSymbol"][0]
        if symbol in self.failures:
            return self.failures[symbol]
        assets, start = self.news.get(symbol, []), int(variables["after"] or 0)
        stream = {
            "edges": [{"node": {"asset": asset}} for asset in assets[start : start + 2]],
            "pageInfo": {"hasNextPage": start + 2 < len(assets), "endCursor": str(start + 2)},
        }
        return 200, {"data": {"lightyearList": {"main": stream}}}


@pytest.fixture(autouse=True)
def fake_yahoo(tmp_path, monkeypatch):
    fake, session = FakeYahoo(), requests.Session()
    session.mount("https://", fake)
    session.mount("http://", fake)
    yfinance.set_tz_cache_location(str(tmp_path / "yfinance"))
    # yfinance keeps one session for the whole process, and memoizes its responses.
    yfinance.data.YfData(session=session).cache_get.cache_clear()
    monkeypatch.setattr(yahoo, "_get_utc_now", lambda: fake.now)
    return fake


@pytest.fixture
def redirect_clients(monkeypatch):
    """Send the feed, catalog and GloVe clients to a loopback port."""

    def redirect_to_port(port):
        url = f"http://127.0.0.1:{port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(feed_clients, "STOCKTWITS_URL", url)
        monkeypatch.setattr(feed_clients, "APP_STORE_URL", url)
        monkeypatch.setattr(downloads, "GITHUB_URL", url)
        monkeypatch.setattr(glove, "GENSIM_DATA_URL", url)
        monkeypatch.setattr("kagglesdk.kaggle_http_client.get_endpoint", lambda env: url)

    return redirect_to_port


@pytest.fixture(autouse=True)
def no_network(redirect_clients, monkeypatch):
    """Until a test starts a server, every client uses a port that refuses connections."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        redirect_clients(port)
        # A request for any other host goes to that port too, as its proxy.
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        monkeypatch.setattr(feed_clients, "RETRY_DELAY_SECONDS", 0)
        yield


class FakeServiceHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.request_log.append(self.path)
        status, body, *headers = self.server.respond(self)
        try:
            self.send_response(status)
            for name, value in dict(*headers).items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in body if hasattr(body, "__next__") else [encode_body(body)]:
                self.wfile.write(chunk)
        except ConnectionError:
            pass  # The client disconnected, as some tests expect.

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(no_network, redirect_clients):
    """A loopback server. Set ``respond`` to a function from the request to (status, body)."""
    with ThreadingHTTPServer(("127.0.0.1", 0), FakeServiceHandler) as http_server:
        http_server.request_log = []
        threading.Thread(target=http_server.serve_forever, args=(0.01,), daemon=True).start()
        redirect_clients(http_server.server_port)
        yield http_server
        http_server.shutdown()


@pytest.fixture
def stocktwits(server):
    """A StockTwits stream, 30 to a page. ``streams`` holds each ticker's ids, one post an hour."""

    def build_message(ticker, number):
        tag = [{"basic": "Bullish"}, {"basic": "Bearish"}, None][number % 3]
        return {
            "id": number,
            "body": f"${ticker} thought number {number} &amp; more",
            "created_at": f"{datetime(2024, 3, 1) + timedelta(hours=number):%Y-%m-%dT%H:%M:%SZ}",
            "user": {"username": f"user{number % 7}"},
            "entities": {"sentiment": tag},
            **({"likes": {"total": 4}} if number % 2 else {}),
        }

    def respond(request):
        url = urlsplit(request.path)
        ticker = url.path.removeprefix("/api/2/streams/symbol/").removesuffix(".json")
        if len(server.request_log) > server.request_limit:
            return 429, {"errors": [{"message": "Rate limit exceeded"}]}
        if ticker not in server.streams:
            return 404, {"errors": [{"message": "Symbol not found"}]}
        newest = int(dict(parse_qsl(url.query)).get("max", 10**9))
        older = [number for number in reversed(server.streams[ticker]) if number <= newest]
        cursor = {"more": len(older) > 30, "since": older[0], "max": older[:30][-1]}
        return 200, {"cursor": cursor, "messages": [build_message(ticker, n) for n in older[:30]]}

    server.streams, server.request_limit = {"ACME": range(100), "BETA": range(40)}, 1000
    server.respond = respond
    return server


@pytest.fixture
def app_store(server):
    """An App Store feed. ``page_sizes`` holds each page's review count, or one for each attempt."""

    def build_review(number):
        fields = {
            "id": str(10_000_000_001 + number),
            "updated": "2024-03-05T20:30:00-07:00",
            "title": "Slow",
            "content": f"Order {number} came late",
            "im:rating": "2",
        }
        return {name: {"label": value} for name, value in fields.items()}

    def respond(request):
        index = int(re.search(r"page=(\d+)", request.path)[1]) - 1
        size = server.page_sizes[index] if index < len(server.page_sizes) else 0
        if isinstance(size, tuple):
            size = size[server.request_log.count(request.path) - 1]
        reviews = [build_review(50 * index + offset) for offset in range(size)]
        return 200, {"feed": {"entry": reviews} if reviews else {}}

    server.page_sizes, server.respond = [20], respond
    return server
