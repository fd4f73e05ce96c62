"""Conversion of a table of reviews to one chronological history per firm."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from ewom_core.analyses.responses.onset import ResponsePattern, find_onset, is_regular_responder
from ewom_core.analyses.responses.options import DEFAULT_NEGATIVE_THRESHOLD, DEFAULT_WINDOW
from ewom_core.data import post_attributes
from ewom_core.data.dataset import Dataset
from ewom_core.data.filters import apply_filters
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count, format_list
from ewom_core.options import Filters
from ewom_core.stages import stage
from ewom_core.stats.regression import BoolArray, FloatArray

_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True, slots=True)
class FirmHistory:
    """One firm's reviews, oldest first. Times are days since 1970; a missing one is NaN."""

    subject: str
    days: FloatArray = field(repr=False)
    ratings: FloatArray = field(repr=False)
    is_negative: BoolArray = field(repr=False)
    is_answered: BoolArray = field(repr=False)
    reply_days: FloatArray = field(repr=False)
    onset: int | None
    """The index of the first review after regular replies began. None if they never did."""

    def __len__(self) -> int:
        return len(self.ratings)

    def slice_reviews(self, start: int, stop: int | None = None) -> FirmHistory:
        """Return the history of the reviews ``[start:stop]``, with no onset."""
        array_names = ("days", "ratings", "is_negative", "is_answered", "reply_days")
        slices = {name: getattr(self, name)[start:stop] for name in array_names}
        return replace(self, **slices, onset=None)

    @property
    def response_pattern(self) -> ResponsePattern:
        """Whether replies start part-way (``starts``), or occur ``throughout`` or ``rarely``."""
        if self.onset is not None:
            return "starts" if self.onset >= DEFAULT_WINDOW else "throughout"
        return (
            "throughout" if is_regular_responder(self.is_answered, self.is_negative) else "rarely"
        )

    @property
    def onset_date(self) -> date | None:
        """The date of the review at ``onset``. None unless the response pattern is ``starts``."""
        if self.onset is None or self.response_pattern != "starts":
            return None
        return convert_day_to_date(self.days[min(self.onset, len(self) - 1)])

    @property
    def date_range(self) -> tuple[date, date]:
        """The dates of the first and last reviews."""
        return convert_day_to_date(self.days[0]), convert_day_to_date(self.days[-1])

    @property
    def is_date_only(self) -> bool:
        """Whether all reviews are an integer number of days apart, so have no time of day."""
        return bool(np.allclose(np.diff(self.days), np.diff(self.days).round(), 0, 1e-6))

    @property
    def arrival_rate(self) -> float:
        """λ in reviews per day: the reciprocal of the mean gap. Dates count as full days."""
        span = float(self.days[-1] - self.days[0])
        return len(self) / (span + 1) if self.is_date_only else (len(self) - 1) / span

    @property
    def post_onset_history(self) -> FirmHistory:
        """The reviews from ``onset`` on, or the entire history if there are none."""
        return self.slice_reviews(self.onset) if self.onset and self.onset < len(self) else self

    @property
    def negative_response_rate(self) -> float:
        """The fraction of negative reviews that were answered. Zero if there are none."""
        return float(self.is_answered[self.is_negative].mean()) if self.is_negative.any() else 0.0


@dataclass(frozen=True, slots=True)
class ReviewHistories:
    """The history of each firm in ``posts``, with the settings that produced them."""

    posts: Dataset
    table: pl.DataFrame = field(repr=False)
    """The reviews in the order of ``firms``, with ``negative`` and ``answered``."""
    firms: Mapping[str, FirmHistory] = field(repr=False)
    window: int
    negative_threshold: int
    settings: Mapping[str, Any]
    notes: tuple[str, ...]

    @property
    def attribute_columns(self) -> list[str]:
        """The dataset's columns that have no role, and so may describe the firms."""
        roles = (*self.posts.roles, "subject")
        return [
            name
            for name in self.posts.columns
            if not name.startswith("ewom_") and name not in roles
        ]

    def get_firm(self, name: str) -> FirmHistory:
        """Return the firm ``name``, ignoring case. Raises ``InvalidInputError`` if unknown."""
        return self.firms[_resolve_firm_name(name, self.firms)]

    def filter_by_response_pattern(self, pattern: ResponsePattern) -> list[FirmHistory]:
        """Return the firms whose response pattern is ``pattern``."""
        return [firm for firm in self.firms.values() if firm.response_pattern == pattern]


def convert_day_to_date(day: float) -> date:
    """Return the UTC date that contains ``day``, a time in days since 1970."""
    return _EPOCH + timedelta(int(day // 1))


def compute_rolling_mean(ratings: FloatArray, window: int) -> FloatArray:
    """Return the mean of every ``window`` consecutive ``ratings``, along the last axis."""
    cumulative_sums = np.cumsum(np.insert(ratings, 0, 0, axis=-1), axis=-1)
    return (cumulative_sums[..., window:] - cumulative_sums[..., :-window]) / window


@stage("Ordering the reviews")
def build_review_histories(
    posts: Dataset,
    *,
    filters: Filters | None = None,
    window: int = DEFAULT_WINDOW,
    negative_threshold: int = DEFAULT_NEGATIVE_THRESHOLD,
    onset_dates: Mapping[str, date] | None = None,
) -> ReviewHistories:
    """Sort the ``posts`` that pass ``filters`` by firm and time, and detect each firm's onset.

    The running rating is the mean of ``window`` reviews, and a review of ``negative_threshold``
    stars or fewer is negative. ``onset_dates`` overrides the detected onsets, by firm. Raises
    ``EwomError`` if no row has a rating and a time, or an override's firm or date is invalid.
    """
    posts.require_roles("rating", "time", operation="Studying responses to reviews")
    filters = filters or Filters()
    rows = apply_filters(posts, filters).rows.collect()
    if "subject" not in rows.columns:
        rows = rows.with_columns(subject=pl.lit(posts.name))
    complete_rows = rows.drop_nulls(["subject", "time", "rating"])
    if complete_rows.is_empty():
        raise InsufficientDataError(f"No review in {posts.name} has a rating, a time and a firm.")
    is_answered = post_attributes.has_reply(complete_rows.columns)
    table = _sort_reviews(
        complete_rows.with_columns(
            negative=pl.col("rating") <= negative_threshold, answered=is_answered
        )
    )
    firms = {
        str(name): _build_history(str(name), firm_rows)
        for (name,), firm_rows in table.group_by("subject", maintain_order=True)
    }
    overrides = {_resolve_firm_name(name, firms): day for name, day in (onset_dates or {}).items()}
    for name, day in overrides.items():
        firms[name] = _set_onset_date(firms[name], day)

    notes = []
    if dropped_count := rows.height - complete_rows.height:
        dropped = format_count(dropped_count, "review")
        notes.append(f"Left out for want of a rating, a time or a firm: {dropped}.")
    if (scale := posts.options.rating_scale) and tuple(scale) != (1, 5):
        notes.append(f"Ratings from {scale[0]:g} to {scale[1]:g} are rescaled to 1 to 5 stars.")
    if date_only_firms := [
        name for name, firm in firms.items() if firm.is_date_only and len(firm) > 2
    ]:
        notes.append(
            f"Reviews of {format_list(date_only_firms, max_items=3)} have dates but no times, "
            "so each day's reviews are taken in a random order."
        )
    settings = {"window": window, "negative": negative_threshold, **filters.settings}
    if overrides:
        settings["began"] = {name: day.isoformat() for name, day in overrides.items()}
    settings["fingerprint"] = posts.fingerprint
    return ReviewHistories(posts, table, firms, window, negative_threshold, settings, tuple(notes))


def _sort_reviews(rows: pl.DataFrame) -> pl.DataFrame:
    """Sort by firm and time, breaking ties randomly: an order by stars would autocorrelate."""
    rows = rows.sort("subject", "time", "rating", "answered", maintain_order=True)
    # Indexed by position within the firm, so that no firm's order depends on the other firms.
    random_keys = np.random.default_rng(0).random(rows.height)
    positions = rows.select(pl.int_range(pl.len()).over("subject")).to_series().to_numpy()
    return rows.sort("subject", "time", pl.lit(pl.Series(random_keys[positions])))


def _build_history(subject: str, rows: pl.DataFrame) -> FirmHistory:
    """Convert one firm's ``rows`` to arrays, with times in epoch days, and detect its onset."""

    def convert_to_days(column: str) -> FloatArray:
        if column not in rows.columns:
            return np.full(rows.height, np.nan)
        return rows[column].dt.epoch("ms").to_numpy() / 86_400_000

    days, reply_days = convert_to_days("time"), convert_to_days("reply_time")
    ratings, is_negative, is_answered = (
        rows[name].to_numpy() for name in ("rating", "negative", "answered")
    )
    onset = find_onset(days, ratings, is_negative, is_answered, reply_days)
    return FirmHistory(subject, days, ratings, is_negative, is_answered, reply_days, onset)


def _set_onset_date(firm: FirmHistory, day: date) -> FirmHistory:
    """Return a copy of ``firm`` whose onset is its first review on or after ``day``.

    Raises ``InvalidInputError`` if there is no such review.
    """
    onset = int(firm.days.searchsorted((day - _EPOCH).days))
    if onset == len(firm):
        raise InvalidInputError(
            f"`began` is {day} for {firm.subject}, but its last review is dated "
            f"{convert_day_to_date(firm.days[-1])}. Give an earlier date."
        )
    return replace(firm, onset=onset)


def _resolve_firm_name(name: str, firms: Mapping[str, FirmHistory]) -> str:
    """Return the key of ``firms`` matching ``name`` in any case, or raise ``InvalidInputError``."""
    subjects_by_lowercase = {subject.lower(): subject for subject in firms}
    if match := name if name in firms else subjects_by_lowercase.get(name.strip().lower()):
        return match
    raise InvalidInputError(
        f"There is no firm “{name}”. The firms are {format_list(list(firms), max_items=12)}."
    )
