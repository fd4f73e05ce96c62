"""Recent posts from feeds that need no API key: Yahoo news, StockTwits and App Store reviews."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import polars as pl

from ewom_core.data.dataset import Dataset, Finding, ReadOptions
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources import feed_clients
from ewom_core.data.sources.feed_clients import FeedPage, FeedQuery
from ewom_core.data.sources.services import (
    ResourceNotFoundError,
    add_findings,
    build_invalid_response_error,
)
from ewom_core.errors import InvalidInputError, ServiceError
from ewom_core.formatting import format_list
from ewom_core.progress import Progress

FeedName = Literal["yahoo-news", "stocktwits", "app-store"]

MAX_QUERY_COUNT = 100
MAX_POSTS_PER_QUERY = 5_000


@dataclass(frozen=True, slots=True)
class Feed:
    """A feed's display name and client."""

    title: str
    parse_query: Callable[[str, str | None], FeedQuery]
    """Validates the text of a query, given the requested country."""
    fetch_pages: Callable[[FeedQuery, int], Iterator[FeedPage]]
    roles: tuple[str, ...]
    """The roles that the feed fills besides id, time, subject, text and author."""
    empty_hint: str
    """The likely causes of a query without posts."""

    @property
    def read_options(self) -> ReadOptions:
        """The options under which its posts are read."""
        roles = ("id", "time", "subject", "text", "author", *self.roles)
        return ReadOptions(
            columns={role: role for role in roles},
            # A small sample may not span the scale.
            rating_scale=(1, 5) if "rating" in roles else None,
        )


FEEDS: Mapping[str, Feed] = {
    "yahoo-news": Feed(
        "Yahoo news",
        feed_clients.parse_ticker_query,
        feed_clients.fetch_yahoo_news_pages,
        (),
        # yfinance returns an empty list for an error response too.
        "The service may have failed, so try again later; or the ticker is unknown or has no news.",
    ),
    "stocktwits": Feed(
        "StockTwits",
        feed_clients.parse_ticker_query,
        feed_clients.fetch_stocktwits_pages,
        ("likes", "label"),
        "Check the spelling, or try later.",
    ),
    "app-store": Feed(
        "App Store",
        feed_clients.parse_app_query,
        feed_clients.fetch_app_store_pages,
        ("title", "rating"),
        "The service may have failed, so try again later; or check the id and the country.",
    ),
}


def fetch_feed(
    feed: FeedName,
    queries: Sequence[str],
    *,
    limit: int,
    country: str | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Return the newest ``limit`` posts for each of ``queries``: tickers, or App Store ids or URLs.

    ``country`` selects the App Store; by default it is the one in each URL, or "us". If the service
    fails midway or leaves a page empty, the posts received are returned with a finding. Raises
    ``ServiceError`` if none was received, and ``InvalidInputError`` for an invalid argument.
    """
    source, parsed_queries = _validate_feed_request(feed, queries, limit, country)
    labels = [str(query) for query in parsed_queries]
    posts: dict[tuple[str, str], dict[str, Any]] = {}
    findings, empty_labels, incomplete_labels = [], [], []
    for index, query in enumerate(parsed_queries):
        count, has_empty_page = 0, False
        try:
            for page in _iter_new_posts(source, query, limit):
                posts |= {(query.subject, post["id"]): post for post in page}
                count += len(page)
                has_empty_page |= not page
                if progress:
                    progress(index * limit + count, len(labels) * limit)
        except ServiceError as error:
            if not posts:
                raise
            message = f"{error} Posts for {format_list(labels[index:])} are incomplete or missing."
            findings.append(Finding("feed_incomplete", 0, message, affects_results=True))
            break
        if not count:
            empty_labels.append(labels[index])
        elif has_empty_page:
            incomplete_labels.append(labels[index])
        if progress:
            progress((index + 1) * limit, len(labels) * limit)

    empty_message = (
        f"{source.title} returned no posts for {format_list(empty_labels)}. {source.empty_hint}"
    )
    if not posts:
        raise ServiceError(empty_message)
    if empty_labels:
        findings.append(Finding("feed_empty", 0, empty_message, affects_results=True))
    if incomplete_labels:
        message = (
            f"{source.title} returned an empty page for {format_list(incomplete_labels)} where "
            "posts were expected, so some may be missing. Try again later."
        )
        findings.append(Finding("feed_incomplete", 0, message, affects_results=True))
    table = pl.DataFrame(list(posts.values()), dict.fromkeys(next(iter(posts.values())), pl.String))
    name = f"{source.title}: {format_list(labels, 3)}"
    dataset = read_dataset(table, kind="posts", options=source.read_options, name=name)
    dataset = replace(dataset, credit=source.title)
    return add_findings(dataset, [*findings, build_coverage_finding(dataset)])


def compute_date_coverage(posts: Dataset) -> pl.DataFrame:
    """Return each subject's count of ``posts``, with its ``first`` and ``last`` UTC date."""
    day = pl.col("time").dt.date()
    groups = posts.rows.group_by("subject", maintain_order=True)
    return groups.agg(posts=pl.len(), first=day.min(), last=day.max()).collect()


def build_coverage_finding(posts: Dataset) -> Finding:
    """Return the finding ``dates_covered``, with the date range of each subject of ``posts``."""
    date_ranges = [
        f"{subject} from {first} to {last}"
        for subject, _, first, last in compute_date_coverage(posts).iter_rows()
    ]
    message = f"A feed gives only its latest posts. These cover {format_list(date_ranges)}."
    return Finding("dates_covered", posts.audit.rows_kept, message, affects_results=True)


def _validate_feed_request(
    feed: str, queries: Sequence[str], limit: int, country: str | None
) -> tuple[Feed, list[FeedQuery]]:
    """Return the feed named ``feed`` and the distinct parsed ``queries``, or raise."""
    if feed not in FEEDS:
        raise InvalidInputError(f"`feed` must be one of {', '.join(FEEDS)}, got {feed!r}.")
    country = (country or "").strip().lower() or None
    parsed = list(dict.fromkeys(FEEDS[feed].parse_query(query, country) for query in queries))
    if not 1 <= len(parsed) <= MAX_QUERY_COUNT:
        raise InvalidInputError(
            f"`queries` must hold 1 to {MAX_QUERY_COUNT} tickers or apps, got {len(parsed):,}."
        )
    if not 1 <= limit <= MAX_POSTS_PER_QUERY:
        raise InvalidInputError(
            f"`limit` must be from 1 to {MAX_POSTS_PER_QUERY:,}, got {limit:,}.", parameter="limit"
        )
    if country and not re.fullmatch("[a-z]{2}", country):
        raise InvalidInputError(
            f"`country` must be a two-letter code such as us or gb, got {country!r}.",
            parameter="country",
        )
    return FEEDS[feed], parsed


def _iter_new_posts(feed: Feed, query: FeedQuery, limit: int) -> Iterator[FeedPage]:
    """Yield the unseen posts of each page for ``query``, with text cells, up to ``limit`` posts.

    An empty page stands for one that is missing.
    """
    seen_ids: set[str] = set()
    try:
        for page in feed.fetch_pages(query, limit):
            new_posts = []
            for post in page:
                if len(seen_ids) < limit and str(post["id"]) not in seen_ids:
                    seen_ids.add(str(post["id"]))
                    cells = {key: None if cell is None else str(cell) for key, cell in post.items()}
                    new_posts.append({"subject": query.subject, **cells})
            if page and not new_posts:  # The service is repeating itself.
                return
            yield new_posts
            if len(seen_ids) == limit:
                return
    except ResourceNotFoundError:
        yield []
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise build_invalid_response_error(feed.title) from error
