"""Results as one HTML page that opens offline and prints on A4 or Letter."""

from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import polars as pl
from jinja2 import Environment, PackageLoader, Template
from markupsafe import Markup

from ewom_core.display_names import get_display_name, with_display_values
from ewom_core.export import display
from ewom_core.results import ChartExhibit, Exhibit, Result, Section, TableExhibit

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_APPENDIX_ROWS = 500

# The settings that state which posts a result is about, and which model scored them.
_SCOPE_SETTINGS = (
    "model",
    "subjects",
    "start",
    "end",
    "where",
    "keywords",
    "containing",
    "read_as",
)
_PLOTLY_CONFIG = {"displayModeBar": False, "responsive": True}
_MAX_NARROW_COLUMNS, _MAX_BRIEF_ROWS = 11, 25
_MAX_SHORT_LENGTH, _MAX_PHRASE_LENGTH = 16, 80


@dataclass(frozen=True, slots=True)
class _FormattedTable:
    """The text and the CSS class of each heading and cell."""

    headings: list[tuple[str, str]]
    rows: list[tuple[tuple[str, str], ...]]
    is_wide: bool
    is_brief: bool
    """Whether it is short enough to be printed without a page break."""


def to_html(*results: Result, title: str | None = None) -> str:
    """Render ``results`` as a self-contained page, with a summary if it has several answers."""
    from plotly.offline import get_plotlyjs

    headline_count = sum(section.headline for result in results for section in result.sections)
    return _load_template().render(
        results=results,
        title=title or (results[0].title if len(results) == 1 else "eWOM Lab report"),
        plotly_script=any(result.figures for result in results) and Markup(get_plotlyjs()),
        version=version("ewom-lab"),
        today=date.today(),
        has_summary=headline_count > 1,
        has_result_titles=len(results) > 1 or title or headline_count > 1,
        provenances=display.list_provenances(results),
    )


@cache
def _load_template() -> Template:
    """Return the report's Jinja template, with autoescaping and its helper functions."""
    environment = Environment(
        loader=PackageLoader("ewom_core", "export"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        build_appendix=_build_appendix,
        format_table=_format_table,
        is_simulated=display.is_simulated,
        list_notes=_list_notes,
        render_figure=_render_figure,
        select_report_sections=display.select_report_sections,
    )
    return environment.get_template("report.html.jinja")


def _list_notes(result: Result) -> list[str]:
    scope = " · ".join(map(": ".join, display.format_settings(result, _SCOPE_SETTINGS)))
    return [*filter(None, [scope]), *display.select_report_notes(result)]


def _build_appendix(result: Result) -> list[Section]:
    """Return the collapsed sections, then the figures, tables and settings not shown elsewhere."""
    sections = display.select_report_sections(result)
    shown = [exhibit for section in sections for exhibit in section.exhibits]
    shown_figures = {exhibit.figure for exhibit in shown if isinstance(exhibit, ChartExhibit)}
    shown_titles = {exhibit.title for exhibit in shown if isinstance(exhibit, TableExhibit)}
    exhibits: list[Exhibit] = [
        ChartExhibit(get_display_name(name), name)
        for name in result.figures
        if name not in shown_figures
    ]
    for name, frame in result.frames.items():
        if (title := get_display_name(name)) not in shown_titles:
            if frame.height > MAX_APPENDIX_ROWS:
                title += (
                    f": {MAX_APPENDIX_ROWS} of {frame.height:,} rows. The workbook has them all."
                )
            exhibits.append(TableExhibit(title, with_display_values(frame.head(MAX_APPENDIX_ROWS))))
    settings = pl.DataFrame(display.format_settings(result), ["setting", "value"], orient="row")
    exhibits.append(TableExhibit("Settings", settings))
    return [*(section for section in sections if section.collapsed), Section("", None, exhibits)]


def _render_figure(figure: Figure) -> Markup:
    """Restyle ``figure`` in place, and return it as an HTML fragment without plotly.js."""
    font = {"family": "system-ui, sans-serif", "size": 12}
    figure.update_layout(template="plotly_white", font=font)
    figure.update_xaxes(title_font_size=12).update_yaxes(title_font_size=12)
    return Markup(figure.to_html(full_html=False, include_plotlyjs=False, config=_PLOTLY_CONFIG))


def _format_table(exhibit: TableExhibit) -> _FormattedTable:
    """Return the headings and cells of ``exhibit`` as (text, CSS class), with layout flags."""
    headings, columns = [], []
    for column in exhibit.rows:
        printf_format = exhibit.formats.get(column.name)
        texts = [display.format_cell(value, printf_format) for value in column.to_list()]
        max_length = max(map(len, texts), default=0)
        if column.dtype.is_numeric():
            css_class = "number"
        elif max_length <= _MAX_SHORT_LENGTH:
            css_class = "short"
        else:
            css_class = "words" if max_length <= _MAX_PHRASE_LENGTH else "prose"
        headings.append((get_display_name(column.name), css_class))
        columns.append([(text, css_class) for text in texts])
    has_prose = any(css_class == "prose" for _, css_class in headings)
    return _FormattedTable(
        headings,
        list(zip(*columns, strict=True)),
        is_wide=exhibit.rows.width > _MAX_NARROW_COLUMNS,
        is_brief=exhibit.rows.height <= _MAX_BRIEF_ROWS and not has_prose,
    )
