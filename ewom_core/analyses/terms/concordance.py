"""The usage of one term: keyword-in-context lines, and its frequency over time."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from ewom_core.text.rankings import RowIndices
from ewom_core.text.terms import TermCounts
from ewom_core.text.words import UNSPACED_SCRIPTS

_PERIOD_INTERVALS = {"day": "1d", "week": "1w", "month": "1mo", "year": "1y"}
_DAYS_PER_PERIOD = {"day": 1, "week": 7, "month": 30}
_MAX_PERIOD_COUNT = 130
_CONTEXT_CHARACTER_COUNT = 110


class ConcordanceLine(NamedTuple):
    """A term as it is written in one text, with its left and right context."""

    before: str
    keyword: str
    after: str


def build_concordance(
    term_counts: TermCounts, term: str, texts: Sequence[str]
) -> list[ConcordanceLine]:
    """Split each of ``texts`` around the first surface form of ``term``, one of ``term_counts``.

    Each context is truncated to 110 characters. Without a match, ``keyword`` is empty.
    """
    # Punctuation, URLs, handles or removed stop words may separate the words of an n-gram.
    word_patterns = (_build_word_pattern(term_counts, form) for form in term.split())
    pattern = re.compile(r".{0,80}?".join(word_patterns), re.IGNORECASE)
    lines = []
    for text in (" ".join(text.split()) for text in texts):
        match = pattern.search(text.replace("’", "'"))
        start, end = match.span() if match else (0, 0)
        before, after = text[:start], text[end:]
        if len(before) > _CONTEXT_CHARACTER_COUNT:
            before = "…" + before[-_CONTEXT_CHARACTER_COUNT:].split(" ", 1)[-1]
        if len(after) > _CONTEXT_CHARACTER_COUNT:
            after = after[:_CONTEXT_CHARACTER_COUNT].rsplit(" ", 1)[0] + "…"
        lines.append(ConcordanceLine(before, text[start:end], after))
    return lines


def _build_word_pattern(term_counts: TermCounts, form: str) -> str:
    """Return a regular expression that matches any surface form of the stem or lemma ``form``."""
    alternatives = "|".join(map(re.escape, term_counts.list_surface_forms(form)))
    if form[-1].isalnum() and not pl.Series([form]).str.contains(f"[{UNSPACED_SCRIPTS}]").item():
        return rf"(?<![^\W_]|[@#$])(?:{alternatives})(?![^\W_])"
    return f"(?:{alternatives})"


def choose_trend_period(days: pl.Series) -> str:
    """Return the shortest of "day", "week" and "month" that covers ``days`` in 130 periods.

    Return "year" if none does.
    """
    span_days = days.to_frame().select((pl.first().max() - pl.first().min()).dt.total_days()).item()
    for period, period_days in _DAYS_PER_PERIOD.items():
        if span_days <= period_days * _MAX_PERIOD_COUNT:
            return period
    return "year"


def aggregate_term_usage(
    documents: pl.DataFrame, term_rows: RowIndices, period: str
) -> pl.DataFrame:
    """Aggregate by ``period`` the ``documents`` at ``term_rows``, which contain a term.

    Return ``period``, ``posts`` and their ``share`` of the period. With a ``score`` column, add
    their mean ``sentiment``, and the whole period's as ``all_sentiment``.
    """
    has_term = pl.col("index").is_in(pl.Series(term_rows, dtype=pl.UInt32).implode())
    aggregations = {"posts": pl.sum("has_term"), "share": pl.mean("has_term")}
    if "score" in documents:
        aggregations["sentiment"] = pl.col("score").filter("has_term").mean()
        aggregations["all_sentiment"] = pl.mean("score")
    return (
        documents.with_row_index()
        .with_columns(has_term=has_term)
        .drop_nulls("day")
        .group_by(period=pl.col("day").dt.truncate(_PERIOD_INTERVALS[period]))
        .agg(**aggregations)
        .sort("period")
    )
