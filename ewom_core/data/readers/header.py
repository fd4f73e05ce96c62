"""Detection of a table's header among its first rows."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

from ewom_core.data.column_aliases import KNOWN_ALIASES, LABEL_BY_WORD, normalize_column_name
from ewom_core.data.readers.candles import infer_candle_names

TextRows = Sequence[Sequence[str]]

MAX_HEADER_SEARCH_ROWS = 50
HEADER_LEVEL_SEPARATOR = "\x1f"
"""Joins the field and the ticker of a column that has a header row for each."""

DATE_START_PATTERN = re.compile(
    r"(?:19|20)\d\d(?:[-/.]\d\d?[-/.]\d|[01]\d[0-3]\d\b)|\d\d?[-/.]\d\d?[-/.]\d\d"
    r"|1\d{9}(?:\d{3}){0,2}(?:\.0)?$"
)
"""Matches the start of a numeric date, or a Unix time in seconds, milliseconds or microseconds."""

_NUMBER_OR_DATE_PATTERN = re.compile(r"[-+$€£]?\d(?:[\d\s.,:/+Z-]|T\d)*")
_TYPE_NAME_PATTERN = re.compile(
    r"(?i)[cdst]|continuous|discrete|nominal|ordinal|categorical|factor|numeric|number|double|real"
    r"|(?:u?int|float)\d*|integer|str|string|text|character|object|bool|boolean|logical"
    r"|date|time|timestamp|datetime\S*"
)
_COLUMN_FLAGS_PATTERN = re.compile(r"(?:(?:[cimw]|class|meta|ignore|weight|\S+=\S+)(?: +|$))*")
_MAX_METADATA_ROW_COUNT = 3


@dataclass(frozen=True, slots=True)
class TableHeader:
    """The column names. The header spans ``height`` rows, after ``title_rows`` others."""

    names: list[str]
    title_rows: int
    height: int
    known_alias_count: int = 0
    metadata_rows: int = 0
    """How many of the header's rows describe the columns, by type, unit or survey question."""

    @property
    def first_data_row(self) -> int:
        """The zero-based index of the row after the header."""
        return self.title_rows + self.height


def detect_header(rows: TextRows) -> TableHeader:
    """Return the header among a table's first ``rows``.

    It is the row with most known names, or else the first that is about as wide as the data. If
    that row holds data, the columns are numbered, or named if they are price bars.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    filled_counts = [sum(map(bool, row)) for row in rows]
    if not any(filled_counts):
        return TableHeader([], 0, 0)
    typical_count = mode(filter(None, filled_counts))
    index = next(
        row_index for row_index, count in enumerate(filled_counts) if count > typical_count / 2
    )
    alias_counts = [
        _count_known_aliases(row) for row in rows[: max(MAX_HEADER_SEARCH_ROWS, index + 1)]
    ]
    best_index = alias_counts.index(max(alias_counts))
    # A single alias in a later row is more likely a post ("Review") than a header.
    follows_blank_row = (
        0 < best_index <= 5
        and not filled_counts[best_index - 1]
        and alias_counts[best_index] == filled_counts[best_index]
    )
    if alias_counts[best_index] > 1 or (
        alias_counts[best_index]
        and (
            follows_blank_row
            or (best_index < index and not alias_counts[index] and len(rows[best_index]) > 1)
        )
    ):
        index = best_index
    for start in (index, index - 1):
        if start >= 0 and (levels := _parse_multilevel_header(rows[start : start + 3], start)):
            return levels
    if not alias_counts[index] and _is_data_row(rows[index], rows[index + 1 :]):
        first = next(row_index for row_index, count in enumerate(filled_counts) if count)
        names = _infer_column_names([row for row in rows[first:] if any(row)])
        width = max(map(len, rows))
        return TableHeader(make_unique_names((names + [""] * width)[:width]), first, 0, len(names))
    metadata_rows = _count_metadata_rows(rows[index], rows[index + 1 :])
    return TableHeader(
        make_unique_names(rows[index]), index, 1 + metadata_rows, alias_counts[index], metadata_rows
    )


def is_number_or_date(cell: str) -> bool:
    """Return whether ``cell`` is a number, or a date or time written in digits."""
    return bool(_NUMBER_OR_DATE_PATTERN.fullmatch(cell))


def _infer_column_names(rows: TextRows) -> list[str]:
    """Return the names that the values of headerless ``rows`` imply for their first columns."""
    for index, cell in enumerate(rows[0][:2]):
        if DATE_START_PATTERN.match(cell):
            return infer_candle_names(rows, index)
    return []


def _count_metadata_rows(names: Sequence[str], rows: TextRows) -> int:
    """Return how many leading ``rows`` describe the columns ``names`` instead of holding data."""
    if len(rows) < 2 or any(map(is_number_or_date, rows[0])):
        return 0
    types = [cell for cell in rows[0] if cell]
    type_count = sum(bool(_TYPE_NAME_PATTERN.fullmatch(cell)) for cell in types)
    has_flags = any(rows[1]) and all(map(_COLUMN_FLAGS_PATTERN.fullmatch, rows[1]))
    if type_count and has_flags:  # Orange's format, in which a type may be a list of values.
        return 2
    if type_count == len(types) > 1:
        return 1
    # Otherwise the evidence is words in the columns whose other values are numbers or dates.
    count = 0
    for row in rows[: min(_MAX_METADATA_ROW_COUNT, len(rows) - 1)]:
        if any(map(is_number_or_date, row)):
            break
        count += 1
    numeric_indices = [
        index
        for index in range(len(names))
        if (values := [row[index] for row in rows[count:] if any(row[index : index + 1])])
        and all(map(is_number_or_date, values))
    ]
    return sum(
        1
        for _ in itertools.takewhile(
            lambda row: _describes_columns(row, names, numeric_indices), rows[:count]
        )
    )


def _describes_columns(row: Sequence[str], names: Sequence[str], indices: Sequence[int]) -> bool:
    """Return whether ``row`` labels the numeric columns at ``indices``, whose names are given."""
    labels = {names[index]: row[index] for index in indices if any(row[index : index + 1])}
    return len({label for label in labels.values() if not re.search(r"\d", label)}) > 2 or any(
        normalize_column_name(label) == normalize_column_name(name) or label.startswith('{"')
        for name, label in labels.items()
    )


def _count_known_aliases(row: Sequence[str]) -> int:
    """Return the count of distinct known column names in ``row``, or 0 if it is unlike a header."""
    if row and row[0].endswith(":") and not row[-1].endswith(":"):
        return 0  # A line such as "Brand:, Acme" above the header.
    names = len({normalize_column_name(cell) for cell in row if len(cell) < 60} & KNOWN_ALIASES)
    return names if names > sum(map(_is_data_cell, row)) or names > 2 else 0


def _is_data_row(row: Sequence[str], later_rows: TextRows) -> bool:
    """Return whether ``row`` holds data, or a value that ``later_rows`` repeat in its column."""
    others = {tuple(other) for other in later_rows if other != row}
    return any(
        _is_data_cell(cell)
        or cell in LABEL_BY_WORD
        or (cell and sum(other[index : index + 1] == (cell,) for other in others) > 2)
        for index, cell in enumerate(row)
    )


def _is_data_cell(cell: str) -> bool:
    """Return whether ``cell`` is a number, date or sentence. A question may be a survey heading."""
    return is_number_or_date(cell) or (cell.count(" ") > 4 and not cell.endswith(("?", ":", ")")))


def _parse_multilevel_header(rows: TextRows, index: int) -> TableHeader | None:
    """Parse yfinance's header at row ``index``: a row of fields, one of tickers, then “Date”."""
    if len(rows) < 2 or not (rows[0] and rows[1]):
        return None
    levels = {normalize_column_name(row[0]): row[1:] for row in rows[:2]}
    if set(levels) != {"price", "ticker"}:
        return None
    names = map(HEADER_LEVEL_SEPARATOR.join, zip(levels["price"], levels["ticker"], strict=False))
    height = 3 if len(rows) > 2 and not any(rows[2][1:]) else 2
    return TableHeader(make_unique_names(["Date", *names]), index, height, len(rows[0]))


def make_unique_names(cells: Sequence[str]) -> list[str]:
    """Return ``cells`` as unique, non-blank column names that Polars does not read as patterns."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, start=1):
        name = cell.strip().lstrip("*\ufeff")
        # Only ^...$ is a pattern, and the caret of an index such as ^FTSE is part of its symbol.
        name = (name.lstrip("^*") if name.endswith("$") else name) or f"column {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)
