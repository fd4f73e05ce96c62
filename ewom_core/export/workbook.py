"""A report as an Excel workbook: a summary, a formatted sheet per result, then every table."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import polars as pl

from ewom_core.display_names import get_display_name, with_display_values
from ewom_core.export import display
from ewom_core.export.tables import add_sheet, add_table, create_workbook, prepare_for_excel
from ewom_core.results import Result, TableExhibit

if TYPE_CHECKING:
    from xlsxwriter import Workbook

_COLUMN_COUNT, _COLUMN_CHARACTERS, _LINE_POINTS, _MAX_ROW_POINTS = 10, 15, 15, 409
_PROSE_COLUMN_SPAN = 5
_WRAPPED = {"text_wrap": True, "valign": "top"}
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 16},
    "question": {"bold": True, "font_size": 12, "font_color": "#6247AA"},
    "heading": {"bold": True},
    "answer": {"bg_color": "#F4F4F8"},
    "small": {"font_color": "#656C78"},
}


def write_workbook(
    results: Sequence[Result], target: Path | IO[bytes], *, title: str | None = None
) -> None:
    """Write ``results`` to ``target``. Sheet names start with the result's number.

    Raises ``InvalidInputError`` if a table exceeds Excel's limits.
    """
    tables = {
        f"{number} {get_display_name(name)}": prepare_for_excel(with_display_values(frame).lazy())
        for number, result in enumerate(results, start=1)
        for name, frame in result.frames.items()
        if frame.height
    }
    with create_workbook(target) as workbook:
        _write_summary(_SheetWriter(workbook, "Summary"), title or "eWOM Lab report", results)
        for number, result in enumerate(results, start=1):
            _write_result(_SheetWriter(workbook, f"{number}. {result.title}"), result)
        for name, table in tables.items():
            add_table(workbook, name, table, map(get_display_name, table.columns))


def _write_summary(writer: _SheetWriter, title: str, results: Sequence[Result]) -> None:
    """Write ``title``, the headline questions and answers of ``results``, and their provenance."""
    writer.write_text(title, "title")
    for result in results:
        suffix = " (simulated data)" if display.is_simulated(result) else ""
        for section in result.sections:
            if section.headline and section.answer:
                writer.write_text((section.question or result.title) + suffix, "question")
                writer.write_text(section.answer.text, "answer")
    if provenances := display.list_provenances(results):
        writer.write_text("The data", "question")
    for provenance in provenances:
        for line in (provenance.description, *provenance.findings):
            writer.write_text(line, "small")


def _write_result(writer: _SheetWriter, result: Result) -> None:
    """Write the report sections, tables, notes, settings and command of ``result``."""
    writer.write_text(result.title, "title")
    if display.is_simulated(result):
        writer.write_text("The data is simulated.", "small")
    for section in display.select_report_sections(result):
        writer.write_text(section.question, "question")
        writer.write_text(section.answer.text if section.answer else None, "answer")
        writer.write_text(section.note, "small")
        for exhibit in section.exhibits:
            if isinstance(exhibit, TableExhibit) and exhibit.rows.height:
                writer.write_table(exhibit)
    writer.write_text("Notes and settings", "question")
    settings = map(": ".join, display.format_settings(result))
    for line in (*display.select_report_notes(result), *settings, result.command):
        writer.write_text(line, "small")


class _SheetWriter:
    """Appends paragraphs and tables to a new sheet, from the top down."""

    def __init__(self, workbook: Workbook, name: str) -> None:
        self._workbook, self._sheet, self._row_index = workbook, add_sheet(workbook, name), 0
        self._sheet.set_column(0, 3 * _COLUMN_COUNT, _COLUMN_CHARACTERS)
        self._sheet.hide_gridlines(2)
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)

    def write_text(self, text: str | None, style: str) -> None:
        """Append ``text``, unless it is empty, as a full-width row in a style of ``_STYLES``."""
        if text:
            self._row_index += style in ("question", "heading")
            self._write_row([(text, _COLUMN_COUNT, _STYLES[style])])

    def write_table(self, exhibit: TableExhibit) -> None:
        """Append the title, headings and rows of ``exhibit``."""
        self.write_text(exhibit.title, "heading")
        rows = prepare_for_excel(exhibit.rows.lazy())
        spans = [_compute_column_span(column) for column in rows]
        alignments = [{"align": "right" if dtype.is_numeric() else "left"} for dtype in rows.dtypes]
        cell_styles = [
            alignment | _get_number_format(column, exhibit)
            for alignment, column in zip(alignments, rows, strict=True)
        ]
        heading_styles = [alignment | {"bold": True, "bottom": 1} for alignment in alignments]
        headings = map(get_display_name, rows.columns)
        self._write_row(list(zip(headings, spans, heading_styles, strict=True)))
        for values in rows.iter_rows():
            self._write_row(list(zip(values, spans, cell_styles, strict=True)))

    def _write_row(self, cells: Sequence[tuple[Any, int, dict[str, Any]]]) -> None:
        """Append ``cells``, each a value, the number of columns that it spans, and its style."""
        # Excel does not fit a row's height to merged cells.
        line_count = max(
            math.ceil(len(value) / (span * _COLUMN_CHARACTERS)) * style.get("font_size", 11) / 11
            if isinstance(value, str)
            else 1
            for value, span, style in cells
        )
        row, column = self._row_index, 0
        self._sheet.set_row(row, min(_LINE_POINTS * max(line_count, 1) + 2, _MAX_ROW_POINTS))
        for value, span, style in cells:
            cell_format = self._workbook.add_format(_WRAPPED | style)
            if span > 1:
                self._sheet.merge_range(row, column, row, column + span - 1, "", cell_format)
            self._sheet.write(row, column, value, cell_format)
            column += span
        self._row_index += 1


def _compute_column_span(column: pl.Series) -> int:
    """Return how many worksheet columns ``column`` spans, from the length of its longest string."""
    max_length = column.str.len_chars().max() if column.dtype == pl.String else None
    if not isinstance(max_length, int) or max_length <= _COLUMN_CHARACTERS:
        return 1
    return 2 if max_length <= 4 * _COLUMN_CHARACTERS else _PROSE_COLUMN_SPAN


def _get_number_format(column: pl.Series, exhibit: TableExhibit) -> dict[str, str]:
    """Return the Excel cell format properties of ``column``, or {} for the default format."""
    if column.name in exhibit.formats:
        return {"num_format": display.to_excel_format(exhibit.formats[column.name])}
    if column.dtype.is_temporal():
        return {"num_format": "yyyy-mm-dd" + " hh:mm" * (column.dtype != pl.Date)}
    return {}
