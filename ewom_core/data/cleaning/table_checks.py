"""Audit checks of how a table was parsed, and of empty and malformed rows."""

from collections.abc import Sequence

import polars as pl

from ewom_core.data.cleaning.audit_builder import AuditBuilder
from ewom_core.data.cleaning.column_checks import check_columns
from ewom_core.data.cleaning.conversion import (
    MIDPOINT_COLUMN,
    RoleConverter,
    format_presence_column_name,
)
from ewom_core.data.cleaning.stacking import MALFORMED_COLUMN
from ewom_core.data.dataset import ROW_INDEX_COLUMN, SOURCE_FILE_COLUMN, SuggestedFix
from ewom_core.data.readers.tables import RawTable, merge_parser_findings
from ewom_core.data.roles import COUNT_ROLES
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_count, format_list

_OPTIONAL_ROLES = (*COUNT_ROLES, "open", "high", "low", "volume", "reply_time", "release_date")


def check_table(
    table: pl.LazyFrame,
    cells: pl.LazyFrame,
    files: Sequence[RawTable],
    converters: Sequence[RoleConverter],
    audit: AuditBuilder,
) -> None:
    """Record in ``audit`` how ``files`` were read, and drop empty and malformed rows.

    ``table`` is the output of ``converters``, and ``cells`` holds the same rows as read.
    """
    _record_file_findings(files, audit)
    _record_inferred_options(converters, audit)
    check_columns(converters, audit)
    malformed = table.select(MALFORMED_COLUMN).collect().to_series()
    audit.drop_rows(
        "malformed",
        malformed,
        "Some rows are broken: cut short, or with more cells than the header, as when a text "
        "with commas has no quotes around it.",
        affects_results=True,
    )
    blank = (
        pl.exclude(ROW_INDEX_COLUMN, SOURCE_FILE_COLUMN)
        .cast(pl.String)
        .str.strip_chars()
        .fill_null("")
        == ""
    )
    empty = cells.select(pl.all_horizontal(blank)).collect().to_series()
    if len(cells.collect_schema()) > 2:  # In a table of one column, this is a post without text.
        audit.drop_rows("empty_rows", empty, "Some rows are empty.")
    schema = table.collect_schema()
    if MIDPOINT_COLUMN in schema:
        audit.flag_rows(
            "midpoint_prices",
            table.select(MIDPOINT_COLUMN).collect().to_series(),
            "Some prices are negative, which is how CRSP marks the bid-ask midpoint of a day "
            "without a closing trade. The sign is removed.",
        )
    optional_roles = [
        role for role in _OPTIONAL_ROLES if format_presence_column_name(role) in schema
    ]
    if optional_roles:
        unreadable = table.select(
            pl.col(role).is_null() & pl.col(format_presence_column_name(role))
            for role in optional_roles
        ).collect()
        names = format_list(
            [column.name.replace("_", " ") for column in unreadable if column.any()]
        )
        message = f"Some values could not be read, and count as missing: {names}."
        audit.flag_rows("unreadable_values", unreadable.max_horizontal(), message)
    if format_presence_column_name("rating") in schema:
        unreadable = table.select(
            pl.col("rating").is_null() & pl.col(format_presence_column_name("rating"))
        ).collect()
        audit.flag_rows(
            "unreadable_rating",
            unreadable.to_series(),
            "Some ratings are not numbers on the rating scale, so those reviews count as unrated.",
            affects_results=True,
        )


def _record_file_findings(files: Sequence[RawTable], audit: AuditBuilder) -> None:
    """Record the parser findings, encodings, title rows and sheets of ``files`` in ``audit``."""
    audit.findings += merge_parser_findings(files)
    if encodings := sorted({file.encoding for file in files} - {"UTF-8"}):
        audit.add_note(
            "encoding", f"The text was saved as {format_list(encodings)}, and is read as such."
        )
    if title_row_count := sum(file.title_rows for file in files):
        audit.add_note(
            "title_rows", f"Skipped {format_count(title_row_count, 'line')} above the header."
        )
    workbook_tables = [file for file in files if len(file.sheets) > 1]
    if used_sheets := list(dict.fromkeys(str(table.sheet) for table in workbook_tables)):
        skipped_sheets = list(
            dict.fromkeys(sheet for table in workbook_tables for sheet in table.skipped_sheets)
        )
        message = f'The sheet "{used_sheets[0]}" was read'
        if len(used_sheets) > 1:
            message = f"The sheets {format_list(used_sheets)} were read and stacked"
        alternatives = skipped_sheets + (used_sheets if len(used_sheets) > 1 else [])
        audit.add_note(
            "sheets",
            message + (f", and not {format_list(skipped_sheets)}." if skipped_sheets else "."),
            affects_results=bool(skipped_sheets),
            fixes=[
                SuggestedFix(f"Read only {sheet}", {"sheet": sheet}) for sheet in alternatives[:4]
            ],
        )


def _record_inferred_options(converters: Sequence[RoleConverter], audit: AuditBuilder) -> None:
    """Note in ``audit`` the date order, rating scales and decimal mark ``converters`` inferred."""
    for day_first in sorted(
        {converter.day_first for converter in converters if converter.day_first is not None}
    ):
        selected, other = ("day", "month") if day_first else ("month", "day")
        fix = SuggestedFix(f"Read the {other} first", {"day_first": not day_first})
        audit.add_note("day_order", f"Dates are read with the {selected} first.", fixes=[fix])
    inferred = [converter.rating_scales for converter in converters if converter.rating_scales]
    guessed_scales = {scales.default for scales in inferred if scales.is_guess}
    if mixed_scales := {
        scale
        for scales in inferred
        if scales.is_mixed
        for scale in (scales.default, *scales.by_denominator.values(), *scales.by_site.values())
    }:
        ranges = format_list([f"{low:g} to {high:g}" for low, high in sorted(mixed_scales)])
        audit.add_note(
            "rating_scale",
            f"Ratings are on several scales ({ranges}). Each is rescaled to 1 to 5 stars from the "
            "scale that it states, or else from that of its site.",
            affects_results=any(scales.by_site for scales in inferred),
        )
    for low, high in sorted({scales.default for scales in inferred if not scales.is_mixed}):
        if (low, high) in guessed_scales:
            message = (
                f"Ratings are taken to run from {low:g} to {high:g}. That is a guess, since none "
                f"is {high:g}. If it is wrong, set the scale on the Data page, or with "
                "--rating-scale."
            )
            audit.add_note("rating_scale", message, affects_results=True)
        elif (low, high) != (1, 5):
            message = f"Ratings run from {low:g} to {high:g}, and are rescaled to 1 to 5 stars."
            audit.add_note("rating_scale", message)
    for comma in sorted(
        {
            converter.guessed_decimal_comma
            for converter in converters
            if converter.guessed_decimal_comma is not None
        }
    ):
        selected, other = ("comma", "point") if comma else ("point", "comma")
        audit.add_note(
            "decimal_mark",
            f"Numbers such as 1,234 or 1.234 can be read two ways, and the {selected} is taken as "
            "the decimal mark.",
            affects_results=True,
            fixes=[SuggestedFix(f"Use the {other}", {"decimal_comma": not comma})],
        )


def require_usable_rows(name: str, audit: AuditBuilder) -> None:
    """Raise ``InvalidInputError``, with the main cause and an example, if ``audit`` kept no row."""
    if audit.keep_mask.any():
        return
    cause = max(
        (finding for finding in audit.findings if finding.left_out),
        key=lambda finding: finding.rows,
    )
    assert cause.examples is not None
    cells = [
        f"{column} = {str(value)[:40]}"
        for column, value in cause.examples.drop(ROW_INDEX_COLUMN).row(0, named=True).items()
        if value
    ]
    example = f" One has {format_list(cells, 4)}." if cells else ""
    raise InvalidInputError(
        f"No row of {name} can be used. {cause.message.replace('Some', 'The', 1)}{example} "
        "Correct the file, or assign other `columns`.",
        parameter="columns",
    )
