"""The subject, date and column filters that every page and command shares."""

import hashlib
from dataclasses import replace
from datetime import date

import polars as pl

from ewom_core.data.dataset import DATE_ONLY_COLUMN, Dataset
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_list
from ewom_core.options import Filters

_MAX_DISTINCT_VALUE_COUNT = 500


def build_local_date_expression(posts: Dataset) -> pl.Expr:
    """Return the date of each of ``posts``, in the time zone of its read options or else UTC."""
    time = pl.col("time")
    local = time.dt.convert_time_zone(posts.options.time_zone or "UTC")
    return pl.when(DATE_ONLY_COLUMN).then(time.dt.date()).otherwise(local.dt.date())


def list_distinct_values(dataset: Dataset, column: str) -> list[str]:
    """Return the distinct non-null values of ``column`` in ``dataset``, as sorted text."""
    values = dataset.rows.select(pl.col(column).cast(pl.String).drop_nulls().unique().sort())
    return values.collect().to_series().to_list()


def find_categorical_columns(posts: Dataset) -> dict[str, list[str]]:
    """Return the sorted values of each filterable column of ``posts`` that has 2 to 500 of them."""
    schema = posts.rows.collect_schema()
    scalar_columns = [
        name
        for name, dtype in schema.items()
        if not (dtype.is_nested() or dtype.is_temporal() or name.startswith("ewom_"))
        and name not in ("text", "title", "id", "subject", "reply_text")
    ]
    # A sample rules out high-cardinality columns cheaply. The rest are counted in full.
    sample = posts.rows.select(scalar_columns).head(20 * _MAX_DISTINCT_VALUE_COUNT).collect()
    candidates = [
        column.name for column in sample if column.n_unique() <= _MAX_DISTINCT_VALUE_COUNT
    ]
    values = {name: list_distinct_values(posts, name) for name in candidates}
    return {
        name: distinct
        for name, distinct in values.items()
        if 1 < len(distinct) <= _MAX_DISTINCT_VALUE_COUNT
    }


def compute_date_range(posts: Dataset) -> tuple[date, date] | None:
    """Return the first and last local date of ``posts``, or None if none has a time."""
    if "time" not in posts.columns:
        return None
    day = build_local_date_expression(posts)
    first, last = posts.rows.select(first=day.min(), last=day.max()).collect().row(0)
    return (first, last) if first else None


def apply_filters(posts: Dataset, filters: Filters) -> Dataset:
    """Return the ``posts`` that match all ``filters``, with a new fingerprint if any is set.

    Raises ``InvalidInputError`` for a column or value that no post has, and
    ``InsufficientDataError`` if no post matches.
    """
    if not filters.settings:
        return posts
    predicates = [
        _build_membership_predicate(posts, resolve_column_name(posts, name), allowed)
        for name, allowed in filters.where.items()
    ]
    if filters.subjects:
        posts.require_roles("subject", operation="Filtering by subject")
        predicates.append(_build_membership_predicate(posts, "subject", filters.subjects))
    if filters.start or filters.end:
        posts.require_roles("time", operation="Filtering by date")
        start, end = filters.start or date.min, filters.end or date.max
        if start > end:
            raise InvalidInputError(
                f"`start` ({start}) is after the last date, `end` ({end}). Swap them."
            )
        predicates.append(build_local_date_expression(posts).is_between(start, end))

    rows = posts.rows.filter(predicates)
    if rows.head(1).collect().is_empty():
        date_range = compute_date_range(posts)
        range_hint = (
            f" Its posts run from {date_range[0]} to {date_range[1]}." if date_range else ""
        )
        raise InsufficientDataError(
            f"No post in {posts.name} passes the filters. Widen them.{range_hint}"
        )
    digest = hashlib.sha256(f"{posts.fingerprint}{filters.settings}".encode()).hexdigest()
    return replace(posts, rows=rows, fingerprint=digest)


def resolve_column_name(posts: Dataset, name: str) -> str:
    """Return the tidy column of ``posts`` that ``name``, a role or a file's heading, refers to.

    Letter case is ignored if there is no exact match. Raises ``InvalidInputError`` if none matches.
    """
    column_by_name = {
        heading: role for role, heading in posts.roles.items() if role in posts.columns
    }
    column_by_name |= {column: column for column in posts.columns if not column.startswith("ewom_")}
    folded = {heading.lower(): column for heading, column in column_by_name.items()}
    if column := column_by_name.get(name) or folded.get(name.lower()):
        return column
    raise InvalidInputError(
        f"{posts.name} has no column “{name}”. "
        f"It has {format_list(list(column_by_name), max_items=12)}."
    )


def _build_membership_predicate(posts: Dataset, column: str, requested: tuple[str, ...]) -> pl.Expr:
    """Return a predicate for ``column`` being in ``requested``, ignoring case and ticker format.

    Raises ``InvalidInputError`` if a requested value occurs nowhere in ``posts``.
    """

    def normalize_value(value: str) -> str:
        # $brk.b and BRK-B are one ticker, and 5 and 5.0 one rating.
        folded = value.strip().lower().removesuffix(".0")
        return folded.removeprefix("$").replace(".", "-") if column == "subject" else folded

    present = list_distinct_values(posts, column)
    if missing := [
        value for value in requested if normalize_value(value) not in map(normalize_value, present)
    ]:
        raise InvalidInputError(
            f"No post in {posts.name} has {column} {format_list(missing)}. "
            f"The values found are {format_list(present, max_items=12)}."
        )
    keys = set(map(normalize_value, requested))
    return (
        pl.col(column)
        .cast(pl.String)
        .is_in([value for value in present if normalize_value(value) in keys])
    )
