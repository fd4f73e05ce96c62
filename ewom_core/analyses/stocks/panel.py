"""The daily panel: one row per stock and trading session, with sentiment beside prices."""

from dataclasses import dataclass, field

import polars as pl

from ewom_core.analyses.stocks.bullishness import compute_bullish_score
from ewom_core.analyses.stocks.options import SentimentSignal
from ewom_core.analyses.stocks.session_counts import COUNT_AGGREGATIONS, SessionCounts
from ewom_core.data.dataset import SPLIT_FLAG_COLUMN, Dataset
from ewom_core.data.filters import compute_date_range, list_distinct_values
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count, format_list
from ewom_core.stages import stage

TRAILING_SESSION_COUNT = 20


@dataclass(frozen=True, slots=True)
class StockPanel:
    """The tables on which the regressions are fitted, and notes on the rows left out."""

    rows: pl.DataFrame = field(repr=False)
    """Every session of every priced stock while posts were being collected."""
    days: pl.DataFrame = field(repr=False)
    """The lecture's table: the calendar days on which a stock has both posts and a price."""
    notes: tuple[str, ...]


def compute_mean_sentiment(signal: SentimentSignal) -> pl.Expr:
    """Return the mean label, coded −1, 0, +1, or by ``signal`` the mean P(pos.) − P(neg.).

    The expression reads the columns of ``SessionCounts.counts``.
    """
    total = pl.col("positive") - pl.col("negative") if signal == "label" else pl.col("score_sum")
    return (total / pl.col("posts")).alias("sentiment")


def build_panel(
    sessions: SessionCounts,
    prices: Dataset,
    *,
    signal: SentimentSignal = "label",
    min_posts: int = 1,
) -> StockPanel:
    """Join ``sessions`` to ``prices`` on each exchange's calendar, averaging by ``signal``.

    Returns are log returns. Lags are taken on the whole calendar, so a missing price gives missing
    returns and never a two-day one. A session with fewer than ``min_posts`` posts has missing
    sentiment. ``bearish`` is the stance over the previous 20 sessions, missing if they had no
    posts.

    Raises ``InsufficientDataError`` if no session has both posts and a price.
    """
    validate_price_overlap(sessions.posts, prices)
    quotes = select_quotes(prices, sessions.subjects)
    by_session = sessions.counts.group_by("subject", "session").agg(*COUNT_AGGREGATIONS)
    sentiment = pl.when(pl.col("posts") >= min_posts).then(compute_mean_sentiment(signal))
    log_return = (pl.col("close").log().diff()).over("subject")
    rows = (
        _build_calendar_rows(sessions, quotes["subject"].unique().sort().to_list())
        .join(quotes.rename({"date": "session"}), on=["subject", "session"], how="left")
        .join(by_session, on=["subject", "session"], how="left")
        .sort("subject", "session")
        .with_columns(
            sentiment,
            pl.when(~pl.col(SPLIT_FLAG_COLUMN)).then(log_return).alias("return"),
        )
        .with_columns(pl.col("posts", "positive", "negative").fill_null(0))
        .with_columns(
            next_return=pl.col("return").shift(-1).over("subject"),
            previous_return=pl.col("return").shift(1).over("subject"),
            bearish=_flag_trailing_bearish().over("subject"),
        )
    )
    has_price = pl.col("close").is_not_null()
    if rows.filter(has_price, pl.col("posts") > 0).is_empty():
        raise InsufficientDataError(
            f"No session with posts has a price in {prices.name}. Check its dates."
        )
    first, last = (
        rows.filter(pl.col("posts") > 0, has_price)
        .select(first=pl.min("session"), last=pl.max("session"))
        .row(0)
    )
    rows = rows.filter(pl.col("session").is_between(first, last)).select(
        "subject", "session", "posts", "sentiment", "close", "return", "next_return",
        "previous_return", "volume", "bearish",
    )  # fmt: skip
    days = (
        sessions.counts.group_by("subject", session="day")
        .agg(*COUNT_AGGREGATIONS)
        .join(
            rows.select("subject", "session", "close", "volume").filter(has_price),
            on=["subject", "session"],
        )
        .with_columns(sentiment)
        .sort("subject", "session")
    )
    return StockPanel(rows, days, describe_excluded_rows(sessions, quotes, rows))


@stage("Matching the posts to the prices")
def validate_price_overlap(posts: Dataset, prices: Dataset) -> None:
    """Raise ``EwomError`` unless ``prices`` are daily and share stocks and dates with ``posts``."""
    validate_daily_prices(prices)
    subjects = list_distinct_values(posts, "subject")
    matching = prices.rows.filter(pl.col("subject").is_in(subjects))
    first, last = matching.select(first=pl.min("date"), last=pl.max("date")).collect().row(0)
    if first is None:
        raise InsufficientDataError(
            f"The posts are about {format_list(subjects) or 'no stock'}, but {prices.name} has "
            f"prices for {format_list(list_distinct_values(prices, 'subject'))}. "
            "Load prices for the same tickers."
        )
    if (post_range := compute_date_range(posts)) and (
        post_range[0] > last or post_range[1] < first
    ):
        raise InsufficientDataError(
            f"The posts and the prices do not overlap: the posts run from "
            f"{post_range[0]} to {post_range[1]}, and the prices from {first} to {last}. "
            "Load prices for the posts' dates."
        )


def validate_daily_prices(prices: Dataset) -> None:
    """Raise ``InvalidInputError`` unless ``prices`` are daily, with a date, ticker and close."""
    prices.require_roles("date", "subject", "close", operation="Relating posts to prices")
    for finding in prices.audit.findings:
        if finding.code == "not_daily":
            raise InvalidInputError(
                f"{prices.name} does not hold daily prices. {finding.message}", parameter="prices"
            )


def select_quotes(prices: Dataset, subjects: list[str]) -> pl.DataFrame:
    """Return the positive closes of ``subjects``, with volume and split flag, from ``prices``.

    Raises ``InvalidInputError`` if a stock has two prices for one date.
    """
    defaults = {"volume": pl.lit(None, pl.Float64), SPLIT_FLAG_COLUMN: pl.lit(False)}
    quotes = (
        prices.rows.with_columns(
            **{name: value for name, value in defaults.items() if name not in prices.columns}
        )
        .filter(pl.col("subject").is_in(subjects), pl.col("close") > 0)
        .select("subject", "date", "close", "volume", SPLIT_FLAG_COLUMN)
        .collect()
    )
    if quotes.select("subject", "date").is_duplicated().any():
        raise InvalidInputError(
            f"{prices.name} has two prices for one stock and date. Keep one of each."
        )
    return quotes


def _build_calendar_rows(sessions: SessionCounts, subjects: list[str]) -> pl.DataFrame:
    """Return a row for every calendar session of each of ``subjects``, with or without posts."""
    return pl.concat(
        pl.DataFrame({"session": sessions.calendars[name].sessions}).with_columns(
            subject=pl.lit(name)
        )
        for name in subjects
    )


def _flag_trailing_bearish() -> pl.Expr:
    """Return whether the bullish score of the previous ``TRAILING_SESSION_COUNT`` rows is <= 0.

    The current row is excluded. The flag is null if those rows have no posts.
    """

    def sum_trailing(column: str) -> pl.Expr:
        return pl.col(column).rolling_sum(TRAILING_SESSION_COUNT, min_samples=1).shift(1)

    score = compute_bullish_score(sum_trailing("positive"), sum_trailing("negative"))
    return pl.when(sum_trailing("posts") > 0).then(score <= 0)


def describe_excluded_rows(
    sessions: SessionCounts, quotes: pl.DataFrame, rows: pl.DataFrame
) -> tuple[str, ...]:
    """Return notes on the posts in ``sessions`` and the ``quotes`` that the panel ``rows`` omit."""
    notes = []
    unpriced = sessions.counts.join(quotes, on="subject", how="anti")
    if unpriced_count := int(unpriced["posts"].sum()):
        tickers = format_list(unpriced["subject"].unique(maintain_order=True).to_list())
        notes.append(
            f"There are no prices for {tickers}, so no regression uses their "
            f"{format_count(unpriced_count, 'post')}."
        )
    used_count = int(rows.drop_nulls("close")["posts"].sum())
    if unmatched_count := int(sessions.counts["posts"].sum()) - unpriced_count - used_count:
        notes.append(
            f"Left out of the regressions: {format_count(unmatched_count, 'post')} "
            "in sessions without a price."
        )
    holiday_quotes = quotes.filter(
        pl.col("date").is_between(*rows["session"].sort()[[0, -1]])
    ).join(rows, left_on=["subject", "date"], right_on=["subject", "session"], how="anti")
    if holiday_quotes.height:
        names = holiday_quotes["subject"].unique().sort().to_list()
        exchanges = format_list(sorted({sessions.calendars[name].exchange for name in names}))
        notes.append(
            f"Left out: {format_count(holiday_quotes.height, 'price')} of {format_list(names)} "
            f"on days when {exchanges} was closed. If that is the wrong exchange, choose another."
        )
    return tuple(notes)
