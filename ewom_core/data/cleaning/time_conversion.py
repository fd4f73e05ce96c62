"""Conversion of the cells of time and date roles, recording what was inferred."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from ewom_core.data.cleaning import cell_parsing, date_repairs, dates, time_zones
from ewom_core.data.cleaning.cell_parsing import cast_to_text
from ewom_core.data.column_aliases import TIME_ZONE_ALIASES, normalize_column_name
from ewom_core.data.dataset import DATE_ONLY_COLUMN, INTERNAL_COLUMN_PREFIX, Dataset, ReadOptions
from ewom_core.data.roles import TIME_OF_DAY_PATTERN, find_time_of_day_column
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list

TIME_ROLES = ("time", "reply_time", "date", "release_date")

ASSUMED_ZONE_COLUMN = f"{INTERNAL_COLUMN_PREFIX}zone_assumed"
"""A description of the zone assumed for a time that states none. Null for other times."""

_MIDNIGHT = pl.time(0)
_SAMPLE_ROW_COUNT = 2000


def has_unknown_time_zone(posts: Dataset) -> bool:
    """Return whether some times of ``posts`` were read as UTC only because nothing gave a zone."""
    # A saved dataset keeps the assumed zones only in this finding's message.
    return posts.options.time_zone is None and any(
        finding.code == "time_zone" and re.search(r"\b(?:as|or) UTC[.,;]", finding.message)
        for finding in posts.audit.findings
    )


class _DefaultZone(NamedTuple):
    """The zone of times that state none."""

    zone: time_zones.TimeZoneSpec
    description: str | None
    """None if ``zone`` is certain."""
    column: str | None = None
    """A column that gives each row its own zone, which takes precedence over ``zone``."""


@dataclass(slots=True)
class TimeConverter:
    """Converts the time roles of one table. ``parse_time_columns`` sets ``day_first``."""

    cells: pl.LazyFrame
    sample: Mapping[str, pl.Series]
    roles: Mapping[str, str]
    options: ReadOptions
    name: str
    is_tidy: bool
    day_first: bool | None = None

    def complete_time_text(self, role: str, text: pl.Expr) -> pl.Expr:
        """Return the ``text`` of ``role`` joined with its parts in other columns of ``cells``."""
        if self.is_tidy or role != "time":
            return text
        return _combine_date_and_time(
            text, find_time_of_day_column(self.sample, self.roles), self._find_time_zone_column()
        )

    def parse_time_columns(self, table: pl.LazyFrame, texts: pl.LazyFrame) -> pl.LazyFrame:
        """Return ``table`` with its time roles parsed, inferring formats from ``texts``.

        Raises ``InvalidInputError`` if the day order or a zone's abbreviation is ambiguous.
        """
        roles = [role for role in TIME_ROLES if role in self.roles]
        self.day_first = self.options.day_first
        if not roles:
            return table
        numeric_dates = dates.collect_numeric_dates(texts.select(roles))
        if self.day_first is None:
            self.day_first = dates.infer_day_first(numeric_dates, table_name=self.name)
        for role in roles:
            table = self._parse_column(table, role, texts.select(role), numeric_dates)
            if role == "release_date":
                table = table.with_columns(_get_local_time(role).dt.date().alias(role))
            elif role == "date":
                table = self._convert_to_dates(table, texts.select(role))
            else:
                table = self._convert_to_utc(table, role, texts.select(role))
        return table

    def _parse_column(
        self, table: pl.LazyFrame, role: str, texts: pl.LazyFrame, numeric_dates: pl.Series
    ) -> pl.LazyFrame:
        """Parse ``role`` to ``PARSED_DATETIME_DTYPE``, undoing a spreadsheet's swap of days."""
        table = table.with_columns(dates.parse_datetime(pl.col(role), day_first=self.day_first))
        if self.day_first is None:
            return table
        swapped = date_repairs.find_swapped_date(texts, numeric_dates, day_first=self.day_first)
        if not swapped:
            return table
        if self.options.day_first is None:
            raise dates.AmbiguousDatesError(
                f"A spreadsheet seems to have swapped day and month in part of {self.name}: "
                f"dates such as {swapped} all have a day of 12 or less, and those such as "
                f"{numeric_dates[0]} a day above 12. Export the file again, or set `day_first` to "
                "the order of the latter to swap the former back.",
                parameter="day_first",
            )
        return _replace_local_time(
            table, role, date_repairs.swap_day_and_month(_get_local_time(role))
        )

    def _convert_to_dates(self, table: pl.LazyFrame, texts: pl.LazyFrame) -> pl.LazyFrame:
        """Convert the role ``date`` to the date as written, or for prices the session's."""
        times = self._parse_series(texts.drop_nulls().unique().collect().to_series())
        local_time = _get_local_time("date")
        date = local_time.dt.date()
        if "close" in self.roles and (midnights := date_repairs.find_shifted_midnights(times)):
            date += pl.duration(days=local_time.dt.time().is_in(midnights).cast(pl.Int8))
        is_placeholder = date_repairs.flag_placeholder_times(local_time, times["local_time"])
        return table.with_columns(date=pl.when(~is_placeholder).then(date))

    def _convert_to_utc(self, table: pl.LazyFrame, role: str, texts: pl.LazyFrame) -> pl.LazyFrame:
        """Convert ``role`` to UTC. For ``time``, add the date-only flag and the assumed zone."""
        sample = texts.drop_nulls().head(_SAMPLE_ROW_COUNT).collect().to_series()
        sample_times = self._parse_series(sample)
        time, local_time = pl.col(role), _get_local_time(role)
        is_date_only, offset = time.struct.field("is_date_only"), time.struct.field("offset")
        is_placeholder = date_repairs.flag_placeholder_times(local_time, sample_times["local_time"])
        table = _replace_local_time(table, role, pl.when(~is_placeholder).then(local_time))
        if role == "time" and DATE_ONLY_COLUMN in table.collect_schema():
            date_only_flag = cell_parsing.is_true(cast_to_text(DATE_ONLY_COLUMN)).fill_null(False)
            table = table.with_columns(time.struct.with_fields(is_date_only=date_only_flag))
        elif _is_all_midnight(sample_times):
            table = table.with_columns(
                time.struct.with_fields(is_date_only=local_time.dt.time() == _MIDNIGHT)
            )
        naive_texts = sample.filter(
            sample_times["offset"].is_null() & ~sample_times["is_date_only"]
        )
        zone, description, zone_column = self._resolve_time_zone(role, naive_texts)
        assumed_zone, row_offset = pl.lit(description, pl.String), offset
        if zone_column and zone_column in table.collect_schema():
            row_offset = offset.fill_null(_compute_row_offsets(local_time, zone_column))
            row_description = pl.lit(f'the zone in the column "{zone_column}"')
            assumed_zone = (
                pl.when(row_offset.is_null()).then(assumed_zone).otherwise(row_description)
            )
        if role == "time":
            has_time = local_time.is_not_null()
            assumed_zone = pl.when(has_time & ~is_date_only & offset.is_null()).then(assumed_zone)
            table = table.with_columns(
                (has_time & is_date_only).alias(DATE_ONLY_COLUMN),
                assumed_zone.cast(pl.Categorical).alias(ASSUMED_ZONE_COLUMN),
            )
        if zone_column:
            table = table.with_columns(time.struct.with_fields(offset=row_offset))
        return table.with_columns(dates.convert_to_utc(time, zone=zone).alias(role))

    def _parse_series(self, texts: pl.Series) -> pl.DataFrame:
        return dates.parse_datetime_series(texts, day_first=bool(self.day_first))

    def _find_time_zone_column(self) -> str | None:
        """Return the first non-empty column whose name is in ``TIME_ZONE_ALIASES``, or None."""
        return next(
            (
                column
                for column, cells in self.sample.items()
                if normalize_column_name(column) in TIME_ZONE_ALIASES and len(cells)
            ),
            None,
        )

    def _resolve_time_zone(self, role: str, naive_texts: pl.Series) -> _DefaultZone:
        """Return the zone of the times of ``role`` that state none, such as ``naive_texts``."""
        headings = [find_time_of_day_column(self.sample, self.roles), self.roles[role]]
        heading_zones = [
            (time_zones.parse_time_zone(heading), heading)
            for heading in headings[:: 1 if role == "time" else -1]
            if heading
        ]
        zone, column = next((pair for pair in heading_zones if pair[0]), (None, None))
        if self.is_tidy or zone == time_zones.UTC:
            return _DefaultZone(time_zones.UTC, None)
        if requested_zone := self.options.time_zone:
            return _DefaultZone(time_zones.TimeZoneSpec(requested_zone), requested_zone)
        zone_names: list[str] = []
        if not zone and (column := self._find_time_zone_column()):
            distinct = self.cells.select(cast_to_text(column).drop_nulls().unique()).collect()
            zone_names = distinct.to_series().sort().to_list()
        if len(naive_texts):
            self._reject_ambiguous_zones([*filter(None, headings), *zone_names, *naive_texts])
        if zone_names:
            zone, *others = map(time_zones.parse_time_zone, zone_names)
            if not zone or any(other != zone for other in others):
                description = f'UTC, where the column "{column}" names no known zone'
                return _DefaultZone(time_zones.UTC, description, column)
        if zone:
            return _DefaultZone(zone, f'{zone.name}, going by the column "{column}"')
        return _DefaultZone(time_zones.UTC, "UTC")

    def _reject_ambiguous_zones(self, texts: Iterable[str]) -> None:
        """Raise ``InvalidInputError`` if ``texts`` contain an ambiguous time zone abbreviation."""
        if ambiguous := time_zones.find_ambiguous_zone("\n".join(texts)):
            name, zones = ambiguous
            raise InvalidInputError(
                f"The times in {self.name} are in {name}, which can mean "
                f"{format_list(zones, conjunction='or')}. `time_zone` must state which.",
                parameter="time_zone",
            )


def _get_local_time(role: str) -> pl.Expr:
    return pl.col(role).struct.field("local_time")


def _replace_local_time(table: pl.LazyFrame, role: str, local_time: pl.Expr) -> pl.LazyFrame:
    return table.with_columns(pl.col(role).struct.with_fields(local_time=local_time))


def _compute_row_offsets(local_time: pl.Expr, zone_column: str) -> pl.Expr:
    """Return each row's UTC offset at ``local_time``, in the zone that ``zone_column`` names."""
    return pl.struct(local_time=local_time, zone=cast_to_text(zone_column)).map_batches(
        lambda rows: time_zones.compute_utc_offsets(*rows.struct.unnest()),
        return_dtype=pl.Int32,
        is_elementwise=True,
    )


def _is_all_midnight(times: pl.DataFrame) -> bool:
    """Return whether the parsed ``times`` are dates stored as midnights, as spreadsheets do."""
    times = times.drop_nulls("local_time")
    is_conclusive = times.height > 2 or times["offset"].is_null().all()
    return (
        is_conclusive and times.select((pl.col("local_time").dt.time() == _MIDNIGHT).all()).item()
    )


def _combine_date_and_time(
    date: pl.Expr, time_column: str | None, zone_column: str | None
) -> pl.Expr:
    """Append the time of day and the UTC offset to ``date``, where they are separate columns."""
    if time_column is None:
        return date
    # Spreadsheets store a date as its midnight.
    day = date.str.replace(r"[ T]00:00:00(\.0+)?$", "")
    time = (
        cast_to_text(time_column)
        .str.extract(TIME_OF_DAY_PATTERN)
        .str.replace("^([0-9]+) ?([AaPp])", "$1:00 $2")
    )
    pieces = [day, time]
    is_separate = ~day.str.contains(":", literal=True) & time.is_not_null()
    if zone_column:
        pieces.append(cast_to_text(zone_column).str.extract("^([+-][0-9]{2}:?[0-9]{2}|UTC)$"))
    return (
        pl.when(is_separate)
        .then(pl.concat_str(pieces, separator=" ", ignore_nulls=True))
        .otherwise(date)
    )
