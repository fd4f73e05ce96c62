"""Detection of rows that a pair of stray quotes has merged into one cell of valid CSV."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from ewom_core.data.dataset import ROW_INDEX_COLUMN, Finding
from ewom_core.data.readers.header import is_number_or_date
from ewom_core.formatting import format_list

_LINE_BREAK_PATTERN = r"\r\n?|\n"
_MAX_CANDIDATE_COUNT = 10_000
_SAMPLE_ROW_COUNT = 2_000
_MAX_LISTED_RANGE_COUNT = 5


def find_merged_rows(
    cells: pl.LazyFrame, name: str, *, separator: str, skipped_lines: int
) -> list[Finding]:
    """Return a finding with the lines of the file ``name`` whose rows were merged, if any.

    A row of ``cells`` is merged if each of its lines, split at ``separator``, is a complete row
    whose values fit their columns. ``skipped_lines`` precede the first row.
    """
    sample = cells.head(_SAMPLE_ROW_COUNT).collect()
    # A stray quote is typed by a person, so columns of numbers and codes need no scan.
    text_columns = [column.name for column in sample if column.str.contains(r"\pL.* ").any()]
    if sample.width < 2 or not text_columns:
        return []
    cells = cells.drop(ROW_INDEX_COLUMN, strict=False).with_row_index(ROW_INDEX_COLUMN)
    candidates = (
        cells.filter(
            pl.any_horizontal(_may_hold_rows(pl.col(text_columns), separator, sample.width))
        )
        .head(_MAX_CANDIDATE_COUNT)
        .collect()
    )
    known_values = [
        set(column.drop_nulls()) for column in sample.drop(ROW_INDEX_COLUMN, strict=False)
    ]
    merged_counts = {
        row_index: count
        for row_index, *row in candidates.fill_null("").iter_rows()
        if (count := _count_merged_rows(row, separator, known_values))
    }
    if not merged_counts:
        return []
    indices = list(merged_counts)[:_MAX_LISTED_RANGE_COUNT]
    ranges = list(_iter_line_ranges(cells, indices, skipped_lines))
    if len(merged_counts) > len(ranges):
        ranges.append(f"{len(merged_counts) - len(ranges):,} more ranges")
    message = (
        f"Lines {format_list(ranges, len(ranges))} of {name} look like "
        f"{sum(merged_counts.values()):,} rows, but a stray quote joins them, so they are read as "
        f"{len(merged_counts):,}. Delete the opening quote, or export the file again."
    )
    examples = candidates.filter(pl.col(ROW_INDEX_COLUMN).is_in(indices)).drop(ROW_INDEX_COLUMN)
    return [
        Finding("stray_quote", len(merged_counts), message, affects_results=True, examples=examples)
    ]


def _may_hold_rows(text: pl.Expr, separator: str, column_count: int) -> pl.Expr:
    """Return whether ``text`` has several lines, and the separators of a row for each break."""
    multiline_text = pl.when(text.str.contains(r"[\r\n]")).then(text)
    break_count = multiline_text.str.count_matches(r"[\r\n]+")
    separator_count = multiline_text.str.count_matches(separator, literal=True)
    return separator_count >= break_count * (column_count - 1)


def _count_merged_rows(row: Sequence[str], separator: str, known_values: Sequence[set[str]]) -> int:
    """Return how many rows one cell of ``row`` joins, or zero if its line breaks are only text."""
    index = max(range(len(row)), key=lambda index: len(re.findall(_LINE_BREAK_PATTERN, row[index])))
    lines = [line.split(separator) for line in re.split(r"[\r\n]+", row[index])]
    lines[0][:0] = row[:index]
    lines[-1].extend(row[index + 1 :])
    if any(len(line) < len(row) for line in lines):
        return 0
    # Surplus separators belong to the text, so the columns after it count from the line's end.
    for position in (*range(index), *range(index + 1 - len(row), 0)):
        values = [line[position] for line in lines]
        if all(map(is_number_or_date, values)) or known_values[position].issuperset(values):
            return len(lines)
    return 0


def _iter_line_ranges(
    cells: pl.LazyFrame, row_indices: Sequence[int], skipped_lines: int
) -> Iterator[str]:
    """Yield the first and last one-based line number of each of ``row_indices``, as text."""
    break_count = pl.sum_horizontal(
        pl.exclude(ROW_INDEX_COLUMN).str.count_matches(_LINE_BREAK_PATTERN)
    )
    line_counts = cells.head(max(row_indices) + 1).select(break_count + 1).collect().to_series()
    last_lines = line_counts.cum_sum() + skipped_lines
    for index in row_indices:
        yield f"{last_lines[index] - line_counts[index] + 1} to {last_lines[index]}"
