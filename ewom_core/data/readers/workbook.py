"""Excel and OpenDocument workbooks."""

import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from ewom_core.data import limits
from ewom_core.data.readers.archives import InputFile
from ewom_core.data.readers.delimited import validate_column_count
from ewom_core.data.readers.header import TableHeader, detect_header
from ewom_core.errors import InvalidInputError

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_SAMPLE_ROW_COUNT = 200
_NONEMPTY_CELL_PATTERN = re.compile(rb'c r="([A-Z]{1,7})(\d{1,12})"[^>/]{0,80}>')
_TYPED_VALUE_PATTERNS = ("-?[0-9.]+", "true|false", "[0-9]{4}-[0-9-]{5} [0-9:.]+")


@dataclass(frozen=True, slots=True)
class WorkbookSheet:
    """The cells under a sheet's header, and that header."""

    name: str
    cells: pl.DataFrame
    header: TableHeader


def read_workbook(file: InputFile, sheet: str | None) -> tuple[list[WorkbookSheet], list[str]]:
    """Return the selected sheets of ``file``, and the names of all not known to be blank.

    If ``sheet`` is None, the selection is the sheet with most known column names, then most rows,
    and all others with the same columns. Raises ``InvalidInputError`` for an unknown ``sheet``, or
    a corrupt or oversized workbook.
    """
    import fastexcel

    _validate_sheet_dimensions(file)
    try:
        book = fastexcel.read_excel(file.path.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise InvalidInputError(
                f'{file.name} has no sheet "{sheet}". It has: {", ".join(book.sheet_names)}.',
                parameter="sheet",
            )
        grids = {
            name: book.load_sheet(name, header_row=None, dtypes="string").to_polars()
            for name in ([sheet] if sheet is not None else book.sheet_names)
        }
    except fastexcel.FastExcelError as error:
        raise InvalidInputError(
            f"{file.name} could not be opened as a workbook. It may be damaged or have a password. "
            "Open it in Excel and save it again as .xlsx or CSV."
        ) from error
    headers = {
        name: detect_header(grid.head(_SAMPLE_ROW_COUNT).fill_null("").rows())
        for name, grid in grids.items()
    }
    best_sheet = max(
        grids, key=lambda name: (min(headers[name].known_alias_count, 2), grids[name].height)
    )
    validate_column_count(file.name, grids[best_sheet].width)
    sheets = [
        WorkbookSheet(name, _read_typed_cells(book, name, grids[name], header), header)
        for name, header in headers.items()
        if name == best_sheet
        or (header.height and set(header.names) == set(headers[best_sheet].names))
    ]
    return sheets, [name for name in book.sheet_names if name not in headers or headers[name].names]


def _read_typed_cells(
    book: ExcelReader, name: str, grid: pl.DataFrame, header: TableHeader
) -> pl.DataFrame:
    """Return the rows under ``header``. Homogeneous columns are typed, and the others are text."""
    import fastexcel

    cells = grid.slice(header.first_data_row)
    homogeneous_columns = {
        column.name
        for column in cells
        if column.count()
        and any(column.str.contains(f"^({pattern})$").all() for pattern in _TYPED_VALUE_PATTERNS)
    }

    def read_rows_after(rows: int) -> pl.DataFrame:
        return book.load_sheet(
            name,
            header_row=None,
            skip_rows=rows,
            schema_sample_rows=None,
            use_columns=lambda column: column.name in homogeneous_columns,
        ).to_polars()

    with suppress(fastexcel.UnsupportedColumnTypeCombinationError):
        if homogeneous_columns:
            typed = read_rows_after(header.first_data_row)
            # Skipped rows count from the sheet's top, and the grid's from its first filled row.
            if leading_blank_count := typed.height - cells.height:
                typed = read_rows_after(header.first_data_row + leading_blank_count)
            lossless_columns = (
                column for column in typed if column.count() == cells[column.name].count()
            )
            cells = cells.with_columns(map(_cast_to_narrowest_dtype, lossless_columns))
    return cells.rename(dict(zip(grid.columns, header.names, strict=False)))


def _cast_to_narrowest_dtype(column: pl.Series) -> pl.Series:
    """Restore integers from floats, and dates and times of day from datetimes."""
    if column.dtype == pl.Float64 and ((column % 1 == 0) & (column.abs() < 2.0**63)).all():
        return column.cast(pl.Int64)
    if column.dtype == pl.Datetime:
        if (column.dt.year() == 1899).all():
            return column.dt.time()
        if (column == column.dt.truncate("1d")).all():
            return column.dt.date()
    return column


def _validate_sheet_dimensions(file: InputFile) -> None:
    """Reject oversized sheets. They load as dense grids, so one distant cell takes gigabytes."""
    if not zipfile.is_zipfile(file.path):
        return
    with zipfile.ZipFile(file.path) as archive:
        for member in archive.namelist():
            width = height = 0
            with archive.open(member) as stream:  # Reading to the end verifies the declared size.
                while block := stream.read(8 * limits.MB):
                    if "worksheets/" in member and (cells := _NONEMPTY_CELL_PATTERN.findall(block)):
                        letters = max(dict(cells), key=lambda name: (len(name), name))
                        column = sum(
                            (code - 64) * 26**power for power, code in enumerate(letters[::-1])
                        )
                        width, height = max(width, column), max(height, int(cells[-1][1]))
            validate_column_count(file.name, width)
            if width * height > limits.MAX_SHEET_CELL_COUNT:
                raise InvalidInputError(
                    f"A sheet of {file.name} spans over {limits.MAX_SHEET_CELL_COUNT:,} cells, "
                    "which is the limit. Delete stray cells far from the table, or save it as CSV."
                )
