"""Results and tables written to a file, in the format that its extension names."""

import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from ewom_core.display_names import get_display_name
from ewom_core.errors import InvalidInputError
from ewom_core.export.json_document import to_json
from ewom_core.export.tables import write_csv, write_excel
from ewom_core.export.workbook import write_workbook
from ewom_core.results import Result
from ewom_core.storage import write_atomically

TABLE_EXTENSIONS = (".csv", ".parquet", ".xlsx")
RESULT_EXTENSIONS = (*TABLE_EXTENSIONS, ".html", ".json")


def validate_output_path(path: Path, extensions: Iterable[str], inputs: Iterable[str]) -> None:
    """Raise ``InvalidInputError`` if ``path`` lacks one of ``extensions`` or is in ``inputs``."""
    if path.suffix.lower() not in extensions:
        raise InvalidInputError(
            f"Cannot tell which format {path} should have. End it in {', '.join(extensions)}."
        )
    reject_input_overwrite(path, inputs)


def reject_input_overwrite(path: Path, inputs: Iterable[str]) -> None:
    """Raise ``InvalidInputError`` if ``path`` is a directory, one of ``inputs``, or inside one."""
    if path.is_dir():
        raise InvalidInputError(f"{path} is a directory. Give the name of a file.")
    for source in map(Path, inputs):
        both_exist = path.exists() and source.exists()
        overwrites = path.samefile(source) if both_exist else path == source
        if overwrites or (source.is_dir() and path.resolve().is_relative_to(source.resolve())):
            raise InvalidInputError(
                f"{path} is among the inputs, and is left untouched. Write elsewhere."
            )


def get_main_table(result: Result) -> pl.LazyFrame:
    """Return the first table of ``result``, with NaN as null, for a single-table format."""
    frame = next(iter(result.frames.values()))
    return frame.lazy().with_columns(pl.selectors.float().fill_nan(None))


def write_table(table: pl.LazyFrame, path: Path) -> None:
    """Stream ``table`` to ``path``, which ends in one of ``TABLE_EXTENSIONS``, atomically."""
    with write_atomically(path) as temporary_path:
        match path.suffix.lower():
            case ".csv":
                write_csv(table, temporary_path)
            case ".parquet":
                table.sink_parquet(temporary_path)
            case _:
                write_excel({"table": table}, temporary_path)


def write_result(result: Result, path: Path) -> None:
    """Write all of ``result`` as Excel, HTML or JSON, or its first table as CSV or Parquet."""
    match path.suffix.lower():
        case ".csv" | ".parquet":
            write_table(get_main_table(result), path)
        case ".json":
            with write_atomically(path) as temporary_path:
                temporary_path.write_text(to_json(result), "utf-8")
        case ".xlsx":
            with write_atomically(path) as temporary_path:
                write_excel(_build_sheets(result), temporary_path)
        case _:
            write_report([result], path)


def write_report(results: Sequence[Result], path: str | Path, *, title: str | None = None) -> None:
    """Write ``results`` as one ``.html`` page that opens offline, or one ``.xlsx`` workbook.

    Raises ``EwomError`` if there is no result, or ``path`` has another extension or is unwritable.
    """
    path = Path(path)
    validate_output_path(path, (".html", ".xlsx"), [])
    if not results:
        raise InvalidInputError("A report needs at least one result.")
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(serialize_report(results, path.suffix.lower(), title=title))


def serialize_report(
    results: Sequence[Result], extension: str, *, title: str | None = None
) -> bytes:
    """Return ``results`` as a workbook if ``extension`` is ".xlsx", and otherwise as HTML."""
    if extension == ".xlsx":
        buffer = io.BytesIO()
        write_workbook(results, buffer, title=title)
        return buffer.getvalue()
    from ewom_core.export.html import to_html

    return to_html(*results, title=title).encode()


def to_csv_bytes(rows: pl.LazyFrame) -> bytes:
    """Serialize ``rows`` as CSV for a spreadsheet, escaping text that looks like a formula."""
    buffer = io.BytesIO()
    write_csv(rows, buffer, for_spreadsheet=True)
    return buffer.getvalue()


def _build_sheets(result: Result) -> dict[str, pl.LazyFrame]:
    """Return the verdict with its notes and data, each table by its name, and the settings."""
    data = (line for source in result.data for line in (source.description, *source.findings))
    lines = [result.verdict.text, *map(str, result.notes), *data, *filter(None, [result.command])]
    settings = [
        (
            get_display_name(name),
            value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False),
        )
        for name, value in result.settings.items()
    ]
    frames = {
        "verdict": pl.DataFrame({result.title: lines}),
        **result.frames,
        "settings": pl.DataFrame(settings, {"setting": str, "value": str}, orient="row"),
    }
    return {name: frame.lazy() for name, frame in frames.items()}
