"""Tables as CSV or Excel, written so that a spreadsheet never executes users' text."""

import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import polars as pl
import polars.selectors as cs

from ewom_core.errors import InvalidInputError

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.worksheet import Worksheet

MAX_EXCEL_ROWS = 1_048_575
MAX_EXCEL_CELL_LENGTH = 32_767
_MIN_PROSE_LENGTH = 40

# Text that a spreadsheet executes: "=…", or a sign or "@" that leads to a call or a command pipe.
_EXECUTABLE_FORMULA = r"^\s*(=|[-+@](?s:.*)(\w\(|\|(?s:.*)!))"
# Text that it only parses as a formula, and shows as an error: "@airline thanks".
_FORMULA_PREFIX = r"^\s*[-+@=]"
_NUMBER = r"^\s*[-+]?[\d.,]+([eE][-+]?\d+)?%?\s*$"


def write_csv(
    table: pl.LazyFrame, target: Path | IO[bytes], *, for_spreadsheet: bool = False
) -> None:
    """Stream ``table`` to ``target``, with an apostrophe before text that a spreadsheet executes.

    ``for_spreadsheet`` also escapes text that only starts like a formula, and adds the byte-order
    mark by which Excel recognizes UTF-8.
    """
    pattern = _FORMULA_PREFIX if for_spreadsheet else _EXECUTABLE_FORMULA

    def escape_formulas(text: pl.Expr) -> pl.Expr:
        is_formula = text.str.contains(pattern) & ~text.str.contains(_NUMBER)
        return pl.when(is_formula).then("'" + text).otherwise(text)

    flat = _serialize_nested(table)
    names = pl.Series("name", flat.collect_schema().names(), pl.String).to_frame()
    headings = names.select(escape_formulas(pl.col("name"))).to_series()
    flat = flat.with_columns(escape_formulas(cs.string()).name.keep())
    flat.rename(dict(zip(names["name"], headings, strict=True))).sink_csv(
        target, include_bom=for_spreadsheet
    )


def write_excel(sheets: Mapping[str, pl.LazyFrame], target: Path | IO[bytes]) -> None:
    """Write each of ``sheets`` to ``target`` under its name, after ``prepare_for_excel``."""
    tables = {name: prepare_for_excel(table) for name, table in sheets.items()}
    with create_workbook(target) as workbook:
        for name, table in tables.items():
            add_table(workbook, name, table, table.columns)


@contextmanager
def create_workbook(target: Path | IO[bytes]) -> Iterator[Workbook]:
    """Yield a streaming workbook, and write it to ``target`` if the block succeeds."""
    from xlsxwriter import Workbook

    options = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "constant_memory": True,
    }
    with tempfile.TemporaryDirectory() as directory:
        workbook = Workbook(target, options | {"tmpdir": directory})
        try:
            yield workbook
            workbook.close()
        finally:
            # After a write error, XlsxWriter leaves each sheet's temporary file open.
            for sheet in workbook.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()


def add_sheet(workbook: Workbook, name: str) -> Worksheet:
    """Add a sheet that writes strings literally, replacing what Excel forbids in ``name``."""
    sheet = workbook.add_worksheet(re.sub(r"[\[\]:*?/\\']", " ", name)[:31])
    # Its default handler reads "{=…}" as a formula whatever the options say.
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
    for temporal_type in (date, datetime):
        sheet.add_write_handler(temporal_type, _write_early_date)
    return sheet


def _write_early_date(
    sheet: Worksheet, row: int, column: int, value: date, *style: Any
) -> int | None:
    """Write a date before 1900 as text, since Excel would show ####. Return None for others."""
    return sheet.write_string(row, column, str(value), *style) if value.year < 1900 else None


def add_table(workbook: Workbook, name: str, table: pl.DataFrame, headings: Iterable[str]) -> None:
    """Add a sheet ``name`` holding ``headings`` and ``table``, from ``prepare_for_excel``."""
    wrap_format = workbook.add_format({"text_wrap": True, "valign": "top"})
    date_format = workbook.add_format({"num_format": "yyyy-mm-dd"})
    sheet = add_sheet(workbook, name)
    sheet.freeze_panes(1, 0)
    for column, cells in enumerate(table.head(200)):
        max_length = cells.str.len_chars().max() if cells.dtype == pl.String else None
        is_prose = isinstance(max_length, int) and max_length > _MIN_PROSE_LENGTH
        sheet.set_column(column, column, 90 if is_prose else 19, wrap_format if is_prose else None)
    sheet.write_row(0, 0, headings, workbook.add_format({"bold": True}))
    formats = [date_format if dtype == pl.Date else None for dtype in table.dtypes]
    for row, values in enumerate(table.iter_rows(), start=1):
        for column, value in enumerate(values):
            sheet.write(row, column, value, formats[column])


def _serialize_nested(table: pl.LazyFrame) -> pl.LazyFrame:
    """Convert nested columns to JSON text, and categorical ones to strings."""
    nested = [name for name, dtype in table.collect_schema().items() if dtype.is_nested()]
    as_json = {
        name: pl.struct(v=pl.col(name)).struct.json_encode().str.slice(len('{"v":')).str.head(-1)
        for name in nested
    }
    return table.with_columns((cs.categorical() | cs.enum()).cast(pl.String), **as_json)


def validate_excel_limits(rows: pl.LazyFrame, row_indices: pl.Expr | None = None) -> None:
    """Raise ``InvalidInputError`` if ``rows`` has too many rows for Excel, or too long a cell.

    The message numbers the row from 1, by ``row_indices`` (from 0) or else by its position.
    """
    rows = _serialize_nested(rows).head(MAX_EXCEL_ROWS + 1)
    alternative = "Write it as .csv or .parquet."
    if rows.select(pl.len()).collect().item() > MAX_EXCEL_ROWS:
        raise InvalidInputError(
            f"An Excel sheet holds {MAX_EXCEL_ROWS:,} rows, and this table has more. {alternative}"
        )
    names = rows.select(cs.string()).collect_schema().names()
    indices = pl.int_range(pl.len()) if row_indices is None else row_indices
    first_long_rows = rows.select(
        (indices + 1).filter(_count_utf16_units(name) > MAX_EXCEL_CELL_LENGTH).min().alias(name)
        for name in names
    )
    for column in first_long_rows.collect():
        if row_number := column.item():
            raise InvalidInputError(
                f"Row {row_number:,} has more than {MAX_EXCEL_CELL_LENGTH:,} characters in "
                f"“{column.name}”, which is the most that an Excel cell holds. {alternative}"
            )


def _count_utf16_units(column: str) -> pl.Expr:
    """Return the length as Excel counts it: twice for a character beyond the basic plane."""
    text = cs.by_name(column).as_expr().str
    return text.len_chars() + text.count_matches("[\U00010000-\U0010ffff]")


def prepare_for_excel(rows: pl.LazyFrame) -> pl.DataFrame:
    """Collect ``rows`` with types that Excel holds, after ``validate_excel_limits``.

    Times are in UTC, and NaN and infinity are null. Long integers become text.
    """
    naive_utc = cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    finite = cs.float().replace([math.inf, -math.inf], None).fill_nan(None)
    table = (
        _serialize_nested(rows).with_columns(naive_utc, finite).head(MAX_EXCEL_ROWS + 1).collect()
    )
    validate_excel_limits(table.lazy())
    # Excel rounds numbers to 15 digits, which would merge neighbouring ids.
    long_id_columns = [
        column.name
        for column in table.select(cs.integer())
        if (column.cast(pl.Float64).abs() >= 1e15).any()
    ]
    return table.with_columns(cs.by_name(long_id_columns).cast(pl.String))
