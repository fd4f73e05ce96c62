"""Conversion of any source to tables of cells. Formats are detected by content, not by name."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from polars.exceptions import PanicException, PolarsError

from ewom_core.data import limits
from ewom_core.data.dataset import ROW_INDEX_COLUMN, Finding, Upload
from ewom_core.data.fingerprint import compute_frame_digest
from ewom_core.data.readers import parquet
from ewom_core.data.readers.archives import DECOMPRESSION_ERRORS, InputFile, iter_input_files
from ewom_core.data.readers.delimited import read_delimited, validate_column_count
from ewom_core.data.readers.encoding import convert_to_utf8
from ewom_core.data.readers.header import (
    HEADER_LEVEL_SEPARATOR,
    TableHeader,
    make_unique_names,
)
from ewom_core.data.readers.nested import JSON_START_PATTERN, XML_START_PATTERN, read_nested
from ewom_core.data.readers.reposts import complete_truncated_reposts
from ewom_core.data.readers.stray_quotes import find_merged_rows
from ewom_core.data.readers.temporary_storage import TemporaryStorage, translate_disk_full_errors
from ewom_core.data.readers.ticker_columns import unpivot_ticker_columns
from ewom_core.data.readers.workbook import read_workbook
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_count

if TYPE_CHECKING:
    import pandas as pd

type TableSource = str | Path | Upload | pd.DataFrame | pl.DataFrame | pd.Series | pl.Series

_READ_ERRORS = (*DECOMPRESSION_ERRORS, OSError, NotImplementedError, PolarsError, PanicException)


@dataclass(frozen=True, slots=True)
class RawTable:
    """The cells of one file or sheet, and how they were parsed."""

    name: str
    cells: pl.LazyFrame
    digest: str = ""
    encoding: str = "UTF-8"
    separator: str | None = None
    title_rows: int = 0
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    skipped_sheets: tuple[str, ...] = ()
    """The workbook's non-blank sheets that were not read."""
    nested: pl.LazyFrame | None = None
    """The same rows with their structs and lists, if they had any. ``cells`` are flat."""
    is_tidy: bool = False
    """Whether this is an exported tidy table, whose names and values need no inference."""
    unquoted_columns: frozenset[str] = frozenset()
    """The columns of a JSON file that hold no string. ``cells`` has their values as text."""
    findings: tuple[Finding, ...] = ()
    """What the parser skipped, or suspects to be damaged."""


def open_tables(
    sources: Sequence[TableSource], storage: TemporaryStorage, *, name: str, sheet: str | None
) -> list[RawTable]:
    """Return a table for each file, sheet and data frame in ``sources``.

    ``name`` names data frames, and ``sheet`` selects one sheet of each workbook. Raises
    ``InvalidInputError`` if a source is unreadable or empty, or exceeds a limit.
    """
    items: list[InputFile | RawTable] = []
    for source in sources:
        with _translate_read_errors(name):
            if isinstance(source, str | Path | Upload):
                location = source if isinstance(source, Upload) else Path(source).expanduser()
                items += iter_input_files(location, storage)
            else:
                items.append(_build_table_from_frame(name, _to_polars_frame(source)))
    # Whether the first file may stay in memory depends on their total size.
    for file in (file for file in items if isinstance(file, InputFile)):
        with _translate_read_errors(file.name):
            is_parquet = file.read_prefix(4) == parquet.MAGIC_BYTES
            storage.input_bytes += (
                parquet.estimate_uncompressed_size(file) if is_parquet else file.path.stat().st_size
            )
    return [table for item in items for table in _load_item_tables(item, storage, sheet)]


def merge_parser_findings(tables: Sequence[RawTable]) -> list[Finding]:
    """Return one finding for each code in ``tables``, with the first three distinct messages."""
    findings_by_code: dict[str, list[Finding]] = {}
    for finding in (finding for table in tables for finding in table.findings):
        findings_by_code.setdefault(finding.code, []).append(finding)
    merged = []
    for findings in findings_by_code.values():
        messages = list(dict.fromkeys(finding.message for finding in findings))
        if len(messages) > 3:
            messages[3:] = [
                f"This also applies to {format_count(len(messages) - 3, 'other file')}."
            ]
        row_count = sum(finding.rows for finding in findings)
        merged.append(replace(findings[0], rows=row_count, message=" ".join(messages)))
    return merged


def _load_item_tables(
    item: InputFile | RawTable, storage: TemporaryStorage, sheet: str | None
) -> list[RawTable]:
    """Return the normalized tables of ``item``, each with its SHA-256 if ``item`` is a file."""
    with _translate_read_errors(item.name):
        if isinstance(item, RawTable):
            return [_normalize_table(item)]
        with item.path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return [
            _normalize_table(replace(table, digest=digest))
            for table in _read_file_tables(item, storage, sheet)
        ]


def _build_table_from_frame(name: str, frame: pl.DataFrame) -> RawTable:
    validate_column_count(name, frame.width)
    table = _build_typed_table(name, frame.lazy(), lambda query: query.collect().lazy())
    return replace(table, digest=compute_frame_digest(table.cells.collect()))


@contextmanager
def _translate_read_errors(name: str) -> Iterator[None]:
    """Convert read, nesting and disk-full errors for the file ``name`` to user-facing errors."""
    try:
        with translate_disk_full_errors():
            yield
    except RecursionError:
        raise InvalidInputError(
            f"{name} is nested more than {limits.MAX_NESTING_DEPTH} levels deep, which is the "
            "limit. Export it as a flat list of records."
        ) from None
    except _READ_ERRORS as error:
        reason = getattr(error, "strerror", None) or "it is damaged or truncated"
        raise InvalidInputError(
            f"Could not read {name}: {reason}. Check the file, or export it again."
        ) from error


def _read_file_tables(
    file: InputFile, storage: TemporaryStorage, sheet: str | None
) -> list[RawTable]:
    """Return the table of ``file``, or one per worksheet read, detecting the format by content.

    ``sheet`` selects a worksheet. Raises ``InvalidInputError`` for other binary, PDF or HTML
    content.
    """
    magic = file.read_prefix(4)
    if magic == parquet.MAGIC_BYTES:
        return [
            _build_typed_table(
                file.name, parquet.scan_parquet_file(file, storage), storage.materialize_table
            )
        ]
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        sheets, names = read_workbook(file, sheet)
        skipped_sheets = tuple(
            name for name in names if all(name != worksheet.name for worksheet in sheets)
        )
        return [
            RawTable(
                f"{file.name}/{worksheet.name}" if len(sheets) > 1 else file.name,
                worksheet.cells.lazy(),
                title_rows=worksheet.header.title_rows,
                findings=tuple(_describe_metadata_rows(worksheet.header)),
                sheet=worksheet.name,
                sheets=tuple(names),
                skipped_sheets=skipped_sheets,
            )
            for worksheet in sheets
        ]
    file, encoding = convert_to_utf8(file, storage)
    start = file.read_prefix(4096).decode("utf-8-sig", errors="replace")
    control_count = len(re.findall(r"[\x00-\x08\x0e-\x1a]", start))
    if control_count > len(start) / 50 or re.match(r"(?i)%PDF|\s*<(!doctype html|html)", start):
        raise InvalidInputError(
            f"{file.name} is not a table: it may be a picture, a document, a web page, an "
            "archive inside another, or text in a rare encoding. Load a UTF-8 CSV, Excel, JSON "
            "or Parquet file."
        )
    xml = bool(XML_START_PATTERN.match(start))
    if xml or JSON_START_PATTERN.match(start):
        table = read_nested(file, storage, xml=xml)
        return [
            RawTable(
                file.name,
                table.cells,
                encoding=encoding,
                unquoted_columns=table.unquoted_columns,
                findings=table.findings,
            )
        ]
    cells, layout = read_delimited(file, storage)
    merged_rows = find_merged_rows(
        cells.select(layout.header.names),
        file.name,
        separator=layout.separator,
        skipped_lines=layout.skipped_lines,
    )
    return [
        RawTable(
            file.name,
            cells,
            encoding=encoding,
            separator=layout.separator,
            title_rows=layout.header.title_rows,
            findings=(*_describe_metadata_rows(layout.header), *merged_rows),
        )
    ]


def _describe_metadata_rows(header: TableHeader) -> list[Finding]:
    """Return a finding for the metadata rows skipped under ``header``, or an empty list."""
    if not header.metadata_rows:
        return []
    lines = format_count(header.metadata_rows, "line")
    message = f"Skipped {lines} of column types or descriptions under the header."
    return [Finding("header_rows", 0, message)]


def _build_typed_table(
    name: str, frame: pl.LazyFrame, materialize: Callable[[pl.LazyFrame], pl.LazyFrame]
) -> RawTable:
    """Return ``frame`` as a flat table, keeping its nested columns for the source table."""
    names = frame.collect_schema().names()
    frame = frame.rename(dict(zip(names, make_unique_names(names), strict=True)))
    nested = [dtype for dtype in frame.collect_schema().dtypes() if dtype.is_nested()]
    # Bytes inside a struct could not be written out again as CSV or Excel.
    if not nested or "Binary" in str(nested):
        return RawTable(name, materialize(_flatten_nested_columns(frame)))
    frame = materialize(_cast_unwritable_columns(frame))
    return RawTable(
        name,
        materialize(_flatten_nested_columns(frame)),
        nested=frame.drop(ROW_INDEX_COLUMN, strict=False),
    )


def _to_polars_frame(source: object) -> pl.DataFrame:
    """Convert ``source``, a Polars or pandas frame or series. An unnamed series becomes ``text``.

    Raises ``InvalidInputError`` for any other type.
    """
    if isinstance(source, pl.Series):
        return source.to_frame(source.name or "text")
    if isinstance(source, pl.DataFrame):
        return source
    import pandas as pd

    if isinstance(source, pd.Series):
        return _from_pandas(source.to_frame("text" if source.name is None else source.name))
    if isinstance(source, pd.DataFrame):
        return _from_pandas(source)
    raise InvalidInputError(
        f"An object of type {type(source).__name__} cannot be read as a table. Give the path of a "
        "file, or a pandas or Polars DataFrame or Series."
    )


def _from_pandas(frame: pd.DataFrame) -> pl.DataFrame:
    """Convert ``frame`` to Polars, joining two-level column names and casting objects to strings.

    A named index becomes a column, as does an unnamed ``DatetimeIndex``, called ``Date``.
    """
    import pandas as pd

    if frame.columns.nlevels == 2:
        fields_last = "Close" in frame.columns.get_level_values(1)
        pairs = [pair[::-1] if fields_last else pair for pair in frame.columns]
        frame = frame.set_axis(
            [HEADER_LEVEL_SEPARATOR.join(filter(None, map(str, pair))) for pair in pairs], axis=1
        )
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("Date")
    has_named_index = any(
        name is not None and name not in frame.columns for name in frame.index.names
    )
    frame = frame.reset_index(drop=not has_named_index, allow_duplicates=True)
    frame = frame.set_axis(make_unique_names([str(name) for name in frame.columns]), axis=1)
    # Arrow refuses columns of mixed Python objects, and Polars some of pandas' own types.
    object_columns = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biufMm"]
    return pl.from_pandas(frame.astype(dict.fromkeys(object_columns, "string")))


def _flatten_nested_columns(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Convert structs to ``a.b`` columns and lists to JSON text, as the JSON reader does."""
    for _ in range(limits.MAX_NESTING_DEPTH):
        schema = frame.collect_schema()
        if not (structs := [name for name, dtype in schema.items() if dtype == pl.Struct]):
            break
        frame = frame.unnest(structs, separator=".")
    else:
        raise RecursionError
    lists = [name for name, dtype in schema.items() if dtype.is_nested()]
    return _cast_unwritable_columns(frame).with_columns(
        pl.struct(v=name).struct.json_encode().str.slice(5).str.head(-1).alias(name)
        for name in lists
    )


def _cast_unwritable_columns(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Cast binary and duration columns to text, since CSV supports neither."""
    return frame.with_columns(
        pl.col(pl.Binary).bin.encode("hex"), pl.col(pl.Duration).dt.to_string()
    )


def _normalize_table(table: RawTable) -> RawTable:
    """Unpivot tickers, complete reposts and recognize a tidy table. Raises if it has no column."""
    names = table.cells.collect_schema().names()
    if not set(names) - {ROW_INDEX_COLUMN}:
        raise InvalidInputError(
            f"{table.name} is empty. Load a file with a header and at least one row."
        )
    wide = table.cells.drop(ROW_INDEX_COLUMN, strict=False)
    cells = unpivot_ticker_columns(wide)
    nested = table.nested if cells is wide else None
    is_tidy = {ROW_INDEX_COLUMN, "subject"} <= set(names)
    cells = cells if is_tidy else complete_truncated_reposts(cells)
    return replace(table, cells=cells, nested=nested, is_tidy=is_tidy)
