"""The clients of the feeds. Each yields pages of posts, newest first.

An empty page stands for one that the service failed to fill, unless a query has no posts at all.
The clients share one signature, so some ignore ``limit``.
"""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from ewom_core.data.instruments import SYMBOL_PATTERN, parse_instrument
from ewom_core.data.sources.services import (
    TIMEOUT_SECONDS,
    ResourceNotFoundError,
    build_http_error,
    build_invalid_response_error,
    get_http_status,
)
from ewom_core.data.sources.yahoo_client import open_yahoo_ticker, to_yahoo_symbol
from ewom_core.errors import InvalidInputError

FeedPage = list[dict[str, Any]]

STOCKTWITS_URL = "https://api.stocktwits.com"
APP_STORE_URL = "https://itunes.apple.com"
MAX_RESPONSE_BYTES = 5_000_000
RETRY_DELAY_SECONDS = 0.5

# StockTwits is reported to block the default agent of requests.
_USER_AGENT = "ewom-lab"
_DEFAULT_COUNTRY = "us"
_APP_STORE_PAGE_SIZE = 50
_MAX_APP_STORE_PAGE_COUNT = 10
_MAX_CONSECUTIVE_EMPTY_PAGES = 3
_EMPTY_PAGE_RETRY_COUNT = 2
_APP_ID_PATTERN = re.compile(r"(?:^|^id|/id)([0-9]{5,12})(?=$|[/?#])")
_APP_COUNTRY_PATTERN = re.compile(r"apple\.com/([a-z]{2})/", re.IGNORECASE)
_LABEL_BY_STOCKTWITS_TAG = {"Bullish": "positive", "Bearish": "negative"}


@dataclass(frozen=True, slots=True)
class FeedQuery:
    """A ticker or an app. Two spellings of one asset compare equal."""

    identifier: str
    """The canonical symbol, or the digits of the app's id."""
    subject: str = field(compare=False)
    """The subject of the posts. It keeps the user's spelling, which saved histories match on."""
    country: str | None = None
    """The country of an app's store."""

    def __str__(self) -> str:
        return f"{self.subject} ({self.country})" if self.country else self.subject


def parse_ticker_query(query: str, country: str | None) -> FeedQuery:
    """Return ``query`` as an upper-case ticker. Raises ``InvalidInputError`` if it is none."""
    symbol = parse_instrument(query).symbol
    if not SYMBOL_PATTERN.fullmatch(symbol):
        raise InvalidInputError(
            f'"{query}" is not a ticker. Give one ticker at a time, such as AAPL.'
        )
    return FeedQuery(symbol, query.strip().removeprefix("$").upper())


def parse_app_query(query: str, country: str | None) -> FeedQuery:
    """Return ``id<digits>`` from an App Store id or URL. Raises ``InvalidInputError`` otherwise.

    The store is that of ``country``, or else that of the URL, or else that of the United States.
    """
    match = _APP_ID_PATTERN.search(query.strip())
    if not match:
        raise InvalidInputError(
            f'"{query}" is not an App Store id. Give the address of the app\'s store page, '
            'or the number after "id" in it.'
        )
    url_match = _APP_COUNTRY_PATTERN.search(query)
    url_country = url_match[1].lower() if url_match else None
    return FeedQuery(match[1], f"id{match[1]}", country or url_country or _DEFAULT_COUNTRY)


def fetch_yahoo_news_pages(query: FeedQuery, limit: int) -> Iterator[FeedPage]:
    """Yield up to ``limit`` stories for ``query`` as one page, since yfinance paginates."""
    with open_yahoo_ticker(to_yahoo_symbol(query.subject)) as client:
        stories = [item["content"] for item in client.get_news(count=limit)]
    yield [
        {
            "id": story["id"],
            "time": story["pubDate"],
            "text": story["title"],
            "author": _get_nested_value(story, "provider", "displayName"),
            "abstract": story["summary"] or story["description"],
            "link": _get_nested_value(story, "canonicalUrl", "url"),
        }
        for story in stories
    ]


def fetch_stocktwits_pages(query: FeedQuery, limit: int) -> Iterator[FeedPage]:
    """Yield pages of messages for ``query`` until the stream ends or a page is empty."""
    symbol = parse_instrument(query.subject).stocktwits_symbol
    url = f"{STOCKTWITS_URL}/api/2/streams/symbol/{symbol}.json"
    cursor_query: dict[str, Any] = {}
    while True:
        document = _fetch_json("StockTwits", url, cursor_query)
        yield [
            {
                "id": message["id"],
                "time": message["created_at"],
                "text": message["body"],
                "author": _get_nested_value(message, "user", "username"),
                "likes": _get_nested_value(message, "likes", "total") or 0,
                # The author's tag. An untagged post has no label: it is not neutral.
                "label": _LABEL_BY_STOCKTWITS_TAG.get(
                    _get_nested_value(message, "entities", "sentiment", "basic")
                ),
            }
            for message in document["messages"]
        ]
        if not document["messages"] or not _get_nested_value(document, "cursor", "more"):
            return
        cursor_query = {"max": document["cursor"]["max"]}


def fetch_app_store_pages(query: FeedQuery, limit: int) -> Iterator[FeedPage]:
    """Yield up to 10 pages of the latest reviews for ``query``.

    Apple serves empty pages at random, so one is the end only if it follows a partial page and no
    review follows it.
    """
    expects_more, empty_count = True, 0
    for page_number in range(1, _MAX_APP_STORE_PAGE_COUNT + 1):
        reviews = _fetch_app_store_page(query, page_number)
        for _ in range(_EMPTY_PAGE_RETRY_COUNT if expects_more else 0):
            if not reviews:
                time.sleep(RETRY_DELAY_SECONDS)
                reviews = _fetch_app_store_page(query, page_number)
        if reviews:
            if empty_count:
                yield []
            yield reviews
            expects_more, empty_count = len(reviews) >= _APP_STORE_PAGE_SIZE, 0
        elif (empty_count := empty_count + 1) == _MAX_CONSECUTIVE_EMPTY_PAGES:
            break
    if empty_count and expects_more:
        yield []


def _fetch_app_store_page(query: FeedQuery, page_number: int) -> FeedPage:
    """Return the reviews on page ``page_number`` of the app's feed in ``query``, newest first."""
    path = f"rss/customerreviews/page={page_number}/id={query.identifier}/sortby=mostRecent/json"
    feed = _fetch_json("Apple's App Store", f"{APP_STORE_URL}/{query.country}/{path}", {})["feed"]
    # A page of one review holds an object instead of a list, and an empty page holds nothing.
    entries = feed.get("entry", [])
    return [
        {
            "id": entry["id"]["label"],
            "time": entry["updated"]["label"],
            "title": _get_nested_value(entry, "title", "label"),
            "text": _get_nested_value(entry, "content", "label"),
            "rating": entry["im:rating"]["label"],
            "author": _get_nested_value(entry, "author", "name", "label"),
            "version": _get_nested_value(entry, "im:version", "label"),
        }
        for entry in (entries if isinstance(entries, list) else [entries])
        if "im:rating" in entry  # Some feeds open with an entry for the app itself.
    ]


def _get_nested_value(value: Any, *keys: str) -> Any:
    for key in keys:
        value = (value or {}).get(key)
    return value


def _fetch_json(service: str, url: str, query: dict[str, Any]) -> Any:
    """Return the JSON at ``url``, within the size and time limits. Errors name ``service``."""
    import requests
    from urllib3.exceptions import HTTPError

    deadline = time.monotonic() + 2 * TIMEOUT_SECONDS
    headers, body = {"User-Agent": _USER_AGENT}, bytearray()
    try:
        with requests.get(
            url, query, headers=headers, timeout=TIMEOUT_SECONDS, stream=True
        ) as response:
            if response.status_code == HTTPStatus.NOT_FOUND:
                raise ResourceNotFoundError(url)
            response.raise_for_status()
            # read1 returns what has arrived, so the deadline also ends a slow response.
            while chunk := response.raw.read1(65_536, decode_content=True):
                body += chunk
                if len(body) > MAX_RESPONSE_BYTES or time.monotonic() > deadline:
                    raise build_invalid_response_error(
                        service, "a response that was too large or too slow"
                    )
    except (requests.RequestException, HTTPError) as error:
        raise build_http_error(service, get_http_status(error)) from error
    return json.loads(body)
