"""Scored posts counted by stock, calendar day and trading session, in one streaming pass."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any

import polars as pl

from ewom_core.analyses.stocks.exchange_inference import ExchangeAssignment
from ewom_core.analyses.stocks.trading_calendar import TradingCalendar, load_trading_calendar
from ewom_core.data.dataset import DATE_ONLY_COLUMN, Dataset
from ewom_core.data.filters import build_local_date_expression, list_distinct_values
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count
from ewom_core.labels import LABELS
from ewom_core.sentiment.scoring import LABEL_COLUMN, SCORE_COLUMN, ScoredPosts, build_full_text
from ewom_core.stages import stage

# Times outside these years are placeholders or misread numbers, not posts.
_MIN_VALID_DATE, _MAX_VALID_DATE = date(1971, 1, 1), date(2199, 12, 31)

DAY_COLUMN, SESSION_COLUMN = "ewom_day", "ewom_session"

COUNT_AGGREGATIONS = (
    *(pl.col(label).sum() for label in LABELS),
    pl.col("posts", "score_sum").sum(),
)
"""Sums rows of ``SessionCounts.counts``."""


@dataclass(frozen=True, slots=True)
class SessionCounts:
    """Scored posts with their trading sessions, and their counts by stock and session."""

    posts: Dataset
    """The scored posts that pass the filters, with their ``DAY_COLUMN`` and ``SESSION_COLUMN``."""
    counts: pl.DataFrame = field(repr=False)
    """By ``subject``, ``day`` and ``session``: each label's count, ``posts`` and ``score_sum``."""
    calendars: Mapping[str, TradingCalendar] = field(repr=False)
    """By subject."""
    assignment: ExchangeAssignment = field(repr=False)
    """The calendars that the prices revealed, also of stocks without posts."""
    settings: Mapping[str, Any]
    notes: tuple[str, ...]
    fingerprint: str
    dates_only: bool
    """Most posts have no time of day, and so were assigned to the session after their date."""

    @property
    def subjects(self) -> list[str]:
        return self.counts["subject"].unique().sort().to_list()

    @property
    def session_range(self) -> tuple[date, date]:
        """The first and the last session with a post."""
        return self.counts.select(a=pl.min("session"), b=pl.max("session")).row(0)


@stage("Assigning posts to trading sessions", cache_size=6)
def aggregate_by_session(
    scored: ScoredPosts,
    *,
    exchange: str | None = None,
    assignment: ExchangeAssignment | None = None,
) -> SessionCounts:
    """Assign the ``scored`` posts to trading sessions, and count their labels by stock.

    ``exchange`` overrides ``assignment``, which overrides the calendar that each ticker implies.
    Raises ``InsufficientDataError`` if no post has a score, a time and a stock.
    """
    posts = scored.posts
    posts.require_roles("time", "subject", operation="Relating posts to trading sessions")
    day = build_local_date_expression(posts)
    day = pl.when(day.is_between(_MIN_VALID_DATE, _MAX_VALID_DATE)).then(day)
    first, last = posts.rows.select(first=day.min(), last=day.max()).collect().row(0)
    assignment = assignment or ExchangeAssignment()
    exchanges = {
        name: exchange or assignment.get_exchange(name)
        for name in list_distinct_values(posts, "subject")
    }
    if first is None or not exchanges:
        raise InsufficientDataError(
            f"No post in {posts.name} has a time and a stock. Check its columns."
        )
    calendars = {name: load_trading_calendar(code, first, last) for name, code in exchanges.items()}

    rows = posts.rows.with_columns(**{DAY_COLUMN: day, SESSION_COLUMN: _assign_sessions(calendars)})
    counts = _count_labels(rows)
    usable = _drop_unusable_counts(counts)
    if usable.is_empty():
        raise InsufficientDataError(
            f"No post in {posts.name} has a score, a time and a stock together."
        )
    settings = (
        scored.settings | scored.filters.settings | {"posts_fingerprint": scored.posts.fingerprint}
    )
    exchange_key = exchange or assignment.code_by_ticker or None
    return SessionCounts(
        posts=replace(posts, rows=rows),
        counts=usable,
        calendars=calendars,
        assignment=assignment,
        settings=settings | ({"exchange": exchange} if exchange else {}),
        notes=(*_build_notes(counts), *assignment.describe_inferences(exchanges)),
        dates_only=int(counts["date_only"].sum()) > int(counts["rows"].sum()) / 2,
        fingerprint=f"{scored.fingerprint} {scored.filters.settings} {exchange_key}",
    )


def apply_close_cutoff(source: SessionCounts, margin: timedelta) -> SessionCounts:
    """Return ``source`` with the posts within ``margin`` of a close moved to the next session."""
    calendars = {
        name: calendar.with_earlier_closes(margin) for name, calendar in source.calendars.items()
    }
    rows = source.posts.rows.with_columns(**{SESSION_COLUMN: _assign_sessions(calendars)})
    counts = _drop_unusable_counts(_count_labels(rows))
    return replace(
        source, posts=replace(source.posts, rows=rows), counts=counts, calendars=calendars
    )


def select_session_posts(source: SessionCounts, subject: str, session: date) -> pl.DataFrame:
    """Return the posts about ``subject`` in ``session``, by descending absolute score."""
    text = [build_full_text(source.posts)] if "text" in source.posts.columns else []
    columns = [name for name in ("time", "author", "likes") if name in source.posts.columns]
    return (
        source.posts.rows.filter(pl.col("subject") == subject)
        .filter(pl.col(SESSION_COLUMN) == session, pl.col(LABEL_COLUMN).is_not_null())
        .sort(pl.col(SCORE_COLUMN).abs(), descending=True, maintain_order=True)
        .select(
            *text,
            pl.col(LABEL_COLUMN).alias("label"),
            pl.col(SCORE_COLUMN).alias("score"),
            *columns,
        )
        .collect()
    )


def select_most_polarized_posts(source: SessionCounts, sessions: pl.DataFrame) -> pl.DataFrame:
    """Return the text with the largest absolute score for each row of ``sessions``.

    ``sessions`` has the columns ``subject`` and ``session``.
    """
    text = (
        build_full_text(source.posts) if "text" in source.posts.columns else pl.lit(None, pl.String)
    )
    return (
        source.posts.rows.drop_nulls(SCORE_COLUMN)
        .select("subject", SCORE_COLUMN, session=SESSION_COLUMN, text=text)
        .join(sessions.lazy(), on=["subject", "session"], how="semi", maintain_order="left")
        .group_by("subject", "session")
        .agg(pl.col("text").get(pl.col(SCORE_COLUMN).abs().arg_max()))
        .collect()
    )


def _count_labels(rows: pl.LazyFrame) -> pl.DataFrame:
    """Return the label counts, score sum and row counts of ``rows`` by subject, day and session."""
    return (
        rows.group_by("subject", day=DAY_COLUMN, session=SESSION_COLUMN)
        .agg(
            *(
                (pl.col(LABEL_COLUMN) == label).sum().cast(pl.Int64).alias(label)
                for label in LABELS
            ),
            posts=pl.col(LABEL_COLUMN).count().cast(pl.Int64),
            score_sum=pl.col(SCORE_COLUMN).cast(pl.Float64).sum(),
            rows=pl.len(),
            date_only=pl.col(DATE_ONLY_COLUMN).sum(),
        )
        .collect()
    )


def _drop_unusable_counts(counts: pl.DataFrame) -> pl.DataFrame:
    usable = counts.drop_nulls().filter(pl.col("posts") > 0).sort("subject", "session", "day")
    return usable.drop("rows", "date_only")


def _assign_sessions(calendars: Mapping[str, TradingCalendar]) -> pl.Expr:
    """Return each post's session in its subject's entry of ``calendars``, or null without one."""
    session = pl.lit(None, pl.Date)
    for code, calendar in {each.exchange: each for each in calendars.values()}.items():
        subjects = [name for name, calendar in calendars.items() if calendar.exchange == code]
        session = (
            pl.when(pl.col("subject").is_in(subjects))
            .then(calendar.assign_session())
            .otherwise(session)
        )
    return session


def _build_notes(counts: pl.DataFrame) -> tuple[str, ...]:
    """Return notes on the posts in ``counts`` that are excluded or have no time of day."""
    with_subject = counts.drop_nulls("subject")
    with_time = with_subject.drop_nulls()
    rows = [int(part["rows"].sum()) for part in (counts, with_subject, with_time)]
    missing_counts = {
        "a stock": rows[0] - rows[1],
        "a usable time": rows[1] - rows[2],
        "a text or label to score": rows[2] - int(with_time["posts"].sum()),
    }
    notes = [
        f"Left out: {format_count(count, 'post')} without {reason}."
        for reason, count in missing_counts.items()
        if count
    ]
    if date_only := int(with_time["date_only"].sum()):
        notes.append(
            f"{format_count(date_only, 'post')} with a date but no time of day went to the first "
            "session after that date, since they may have come after the close."
        )
    return tuple(notes)
