"""CSV, TSV and other delimited text: one function detects the layout, and Polars parses it."""

# No library call can replace `detect_layout` or `csv_repair`. csv.Sniffer fails on title rows;
# CleverCSV splits a column of sentences at their commas, and takes 0.2 s to import. Polars rejects
# a file for one stray quote or extra cell, which SemEval's and TweetEval's files have.

import io
import itertools
import re
from dataclasses import dataclass

import polars as pl

from ewom_core.data import limits
from ewom_core.data.readers.archives import InputFile
from ewom_core.data.readers.csv_repair import (
    OVERFLOW_COLUMN,
    iter_csv_records,
    rewrite_as_valid_csv,
)
from ewom_core.data.readers.header import TableHeader, detect_header
from ewom_core.data.readers.temporary_storage import TemporaryStorage
from ewom_core.errors import InvalidInputError

SEPARATORS = "\t,;|"
SINGLE_COLUMN_SEPARATOR = "\x1e"
"""The separator of a table with one column: a character that does not occur in text."""

_SAMPLE_ROW_COUNT = 200


@dataclass(frozen=True, slots=True)
class DelimitedLayout:
    """The separator and header of a file. ``skipped_lines`` precede its first data row."""

    separator: str
    header: TableHeader
    skipped_lines: int


def detect_layout(sample: str, *, prose: bool = False) -> DelimitedLayout:
    """Return the layout of the file that starts with ``sample``.

    The separator is the one that gives the header most known names, then the most regular rows.
    With ``prose``, the text may be one post a line, so only known names or tabs indicate a table.
    """
    layout = _parse_layout(sample, SINGLE_COLUMN_SEPARATOR)[0]
    best_score = (layout.header.known_alias_count, 0.0, 1)
    for separator in filter(sample.__contains__, SEPARATORS):
        candidate, regular_share = _parse_layout(sample, separator)
        alias_count, column_count = candidate.header.known_alias_count, len(candidate.header.names)
        is_regular = regular_share >= 0.9 and (separator == "\t" or not prose)
        score = (alias_count, regular_share, column_count)
        if column_count > 1 and (alias_count or is_regular) and score > best_score:
            layout, best_score = candidate, score
    if layout.separator == SINGLE_COLUMN_SEPARATOR and not layout.header.known_alias_count:
        first_name = layout.header.names[0] if layout.header.names else ""
        if prose or not re.fullmatch(r"[\w-]+", first_name):
            return DelimitedLayout(SINGLE_COLUMN_SEPARATOR, TableHeader(["text"], 0, 0), 0)
    return layout


def _parse_layout(sample: str, separator: str) -> tuple[DelimitedLayout, float]:
    """Return the layout of ``sample`` at ``separator``, and the share of rows of its width."""
    lines = io.StringIO(sample, newline="")
    records = list(itertools.islice(iter_csv_records(lines, separator), _SAMPLE_ROW_COUNT))
    header = detect_header([cells for cells, _ in records])
    skipped_lines = sum(count for _, count in records[: header.first_data_row])
    widths = [len(cells) for cells, _ in records[header.first_data_row :] if any(cells)]
    regular_share = widths.count(len(header.names)) / len(widths) if widths else 1
    return DelimitedLayout(separator, header, skipped_lines), regular_share


def read_delimited(
    file: InputFile, storage: TemporaryStorage
) -> tuple[pl.LazyFrame, DelimitedLayout]:
    """Return the cells of the UTF-8 ``file`` as text, and its layout.

    Polars rejects a file with one stray quote or extra cell, so such a file is first rewritten as
    valid CSV in ``storage``. Raises ``InvalidInputError`` if it has too many columns.
    """
    sample = file.read_prefix(limits.MB // 4).decode("utf-8-sig", errors="replace")
    if not re.search(r"[\r\n]", sample) and file.path.stat().st_size > limits.MB // 4:
        raise InvalidInputError(
            f"The first line of {file.name} is far too long for a header: a table may have "
            f"{limits.MAX_COLUMN_COUNT:,} columns. Check that it is a CSV file with one row a line."
        )
    layout = detect_layout(sample, prose=".txt" in file.name.lower())
    validate_column_count(file.name, len(layout.header.names))
    schema = dict.fromkeys(layout.header.names, pl.String)
    # Polars supports neither a space before an opening quote nor CR line endings.
    padded = bool(
        re.search(
            rf'(?m)^[^"\n]*[{layout.separator}] "[^"\n]*"([{layout.separator}]|\r?$)', sample[:2000]
        )
    )
    if "\n" in sample and not padded:
        try:
            cells = _scan_csv(file, schema, layout.separator, layout.skipped_lines)
            return storage.materialize_table(cells), layout
        except pl.exceptions.PolarsError:
            pass
    rewritten = InputFile(file.name, storage.allocate_file_path())
    rewrite_as_valid_csv(
        file.path,
        rewritten.path,
        separator=layout.separator,
        column_count=len(schema),
        skipped_lines=layout.skipped_lines,
        padded=padded,
    )
    cells = _scan_csv(rewritten, schema | {OVERFLOW_COLUMN: pl.String}, ",", 0)
    return storage.materialize_table(cells), layout


def validate_column_count(name: str, column_count: int) -> None:
    """Raise ``InvalidInputError`` if ``column_count`` of the table ``name`` is over the limit."""
    if column_count > limits.MAX_COLUMN_COUNT:
        raise InvalidInputError(
            f"{name} has over {limits.MAX_COLUMN_COUNT:,} columns, which is the limit. "
            "Save it again with only the columns you need."
        )


def _scan_csv(file: InputFile, schema: dict, separator: str, skip_lines: int) -> pl.LazyFrame:
    """Scan ``file`` lazily as headerless CSV with ``schema``, after ``skip_lines`` lines.

    Invalid UTF-8 is replaced. A row with too many fields raises on collection.
    """
    return pl.scan_csv(
        file.path,
        has_header=False,
        schema=schema,
        separator=separator,
        skip_lines=skip_lines,
        encoding="utf8-lossy",
        missing_columns="insert",
        truncate_ragged_lines=False,
        raise_if_empty=False,
        glob=False,
    )
