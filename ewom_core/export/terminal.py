"""A result as text in a terminal."""

import re

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ewom_core.display_names import get_display_name
from ewom_core.export.display import format_cell
from ewom_core.results import Result, TableExhibit

_MAX_ROW_COUNT = 30
_PIPED_WIDTH = 120


def sanitize_terminal_text(text: str) -> str:
    """Remove control characters from ``text``, and replace minus signs with ASCII hyphens."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text).replace("−", "-")


def print_result(result: Result) -> None:
    """Print the verdict of ``result``, then its terminal sections, to standard output."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    console.print(sanitize_terminal_text(result.verdict.text), style="bold", soft_wrap=True)
    for section in (section for section in result.sections if section.medium == "terminal"):
        for exhibit in section.exhibits:
            if isinstance(exhibit, TableExhibit) and exhibit.rows.height:
                console.print()
                console.print(_build_table(exhibit))
        if section.note:
            console.print("\n" + sanitize_terminal_text(section.note), soft_wrap=True)


def _build_table(exhibit: TableExhibit) -> Table:
    """Return the first ``_MAX_ROW_COUNT`` rows of ``exhibit`` as a Rich table of sanitized text."""
    omitted_count = exhibit.rows.height - _MAX_ROW_COUNT
    caption = f"and {omitted_count:,} more rows, which --json and -o give"
    table = Table(
        title=exhibit.title,
        title_justify="left",
        caption=caption if omitted_count > 0 else None,
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for name, dtype in exhibit.rows.schema.items():
        heading = Text(sanitize_terminal_text(get_display_name(name)))
        table.add_column(
            heading, justify="right" if dtype.is_numeric() else "left", overflow="fold"
        )
    for row in exhibit.rows.head(_MAX_ROW_COUNT).iter_rows(named=True):
        cells = (format_cell(value, exhibit.formats.get(name)) for name, value in row.items())
        table.add_row(*(Text(sanitize_terminal_text(cell)) for cell in cells))
    return table
