"""The widgets that result pages share: tabs, metrics, charts, tables and audit findings."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import polars as pl
import streamlit as st
from jinja2 import Template
from plotly.graph_objects import Figure

from ewom_core.data.dataset import Dataset, Finding
from ewom_core.display_names import get_display_name
from ewom_ui import datasets
from ewom_ui.components.glossary import find_definitions
from ewom_ui.components.messages import escape_markdown, show_user_errors
from ewom_ui.state import get_state

# Row heights, in pixels, that do not cut through a line of text.
FOUR_LINE_ROW_HEIGHT, _SIX_LINE_ROW_HEIGHT = 74, 111
_PLOTLY_CONFIG = {"displaylogo": False, "modeBarButtons": [["resetScale2d", "toImage"]]}
_REGRESSION_TABLE = Template(
    """<div class="journal-frame"><table class="journal">
    <tr>{% for heading in headings %}<th>{{ heading }}</th>{% endfor %}</tr>
    {% for row in rows %}
    <tr class="{{ 'ruled' if loop.index == 2 or loop.revindex == 4 }} {{ 'faint' if not row[0] }}">
      <th>{{ row[0] }}</th>{% for cell in row[1:] %}<td>{{ cell }}</td>{% endfor %}
    </tr>
    {% endfor %}
    </table></div>""",
    autoescape=True,
)


def is_mobile() -> bool:
    """Return whether the browser is a phone's. The server cannot read the window's width."""
    return "Mobi" in st.context.headers.get("User-Agent", "")


def render_tabs(
    views: Mapping[str, Callable[..., object]], *args: Any, key: str, default: str | None = None
) -> None:
    """Render a tab for each of ``views``, and call only the open one's function with ``args``.

    The open tab's title is bound to the URL parameter ``key``.
    """
    tabs = st.tabs(list(views), default=default, key=key, on_change="rerun", bind="query-params")
    for tab, view in zip(tabs, views.values(), strict=True):
        if tab.open:
            with tab, show_user_errors():
                view(*args)


def render_method(explanation: str | Callable[[], None]) -> None:
    """Render the collapsed "How this works", with Markdown or a function's output.

    ``explanation`` is rendered only once it is opened, because a formula loads the typesetter.
    """
    section = st.expander("How this works", icon=":material/school:", key="how", on_change="rerun")
    if section.open:
        with section:
            if isinstance(explanation, str):
                st.markdown(explanation)
            else:
                explanation()


def render_metrics(metrics: Mapping[str, str]) -> None:
    """Render a row of ``metrics``, which maps each label to its formatted value."""
    for column, (label, value) in zip(st.columns(len(metrics)), metrics.items(), strict=True):
        column.metric(label, value, border=True)


def render_chart(figure: Figure, alt: str, **arguments: Any) -> None:
    """Render ``figure`` with the alternative text ``alt``, passing ``arguments`` to Streamlit."""
    st.plotly_chart(figure, config=_PLOTLY_CONFIG, alt=alt, **arguments)


def render_table(
    rows: pd.DataFrame | pl.DataFrame,
    alt: str,
    formats: Mapping[str, str] | None = None,
    *,
    raw_headers: bool = False,
    **arguments: Any,
) -> None:
    """Render ``rows`` as a grid with the alternative text ``alt``.

    ``formats`` holds a printf format by column. Headings are display names, unless ``raw_headers``
    is set. ``arguments`` go to ``st.dataframe``.
    """
    frame = rows.to_pandas() if isinstance(rows, pl.DataFrame) else rows
    widths = {"text": 290 if is_mobile() else 430, "evidence": 290, "reply_text": 290}
    config: dict[str, Any] = {}
    for name, dtype in frame.dtypes.items():
        column, heading = str(name), str(name) if raw_headers else get_display_name(str(name))
        if dtype.kind == "f" and "p-value" in heading:
            frame = frame.assign(
                **{column: frame[column].map(_format_p_value_cell, na_action="ignore")}
            )
            config[column] = st.column_config.Column(heading, alignment="right")
        elif dtype.kind == "f":
            number_format = (formats or {}).get(column, "%.2f")
            if digits := re.search(r"\.(\d)f", number_format):
                # Otherwise a small negative number shows as -0.00.
                rounds_to_zero = frame[column].round(int(digits[1])) == 0
                frame = frame.assign(**{column: frame[column].mask(rounds_to_zero, 0.0)})
            config[column] = st.column_config.NumberColumn(heading, format=number_format)
        elif dtype.kind in "iu" and not raw_headers:
            config[column] = st.column_config.NumberColumn(heading, format="%,d")
        elif dtype.kind == "M":
            has_time_zone = isinstance(dtype, pd.DatetimeTZDtype)
            config[column] = st.column_config.DatetimeColumn(
                f"{heading} (UTC)" if has_time_zone else heading,
                format="YYYY-MM-DD HH:mm" if has_time_zone else "YYYY-MM-DD",
            )
        else:
            config[column] = st.column_config.Column(heading, width=widths.get(column))
        config[column]["help"] = None if raw_headers else find_definitions(heading)
    st.dataframe(frame, column_config=config, hide_index=True, placeholder="", alt=alt, **arguments)


def _format_p_value_cell(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def render_posts(
    rows: pd.DataFrame | pl.DataFrame, alt: str, formats: Mapping[str, str] | None = None
) -> None:
    """Render ``rows`` as ``render_table`` does, with rows tall enough for ``text`` to wrap."""
    frame = rows.to_pandas() if isinstance(rows, pl.DataFrame) else rows
    overflow_share = 0.0
    if "text" in frame and frame["text"].notna().any():
        # A cell shows nothing after a carriage return.
        frame = frame.assign(text=frame["text"].str.replace(r"\s+", " ", regex=True))
        overflow_share = (frame["text"].str.len() > (140 if is_mobile() else 230)).mean()
    row_height = _SIX_LINE_ROW_HEIGHT if overflow_share > 0.5 else FOUR_LINE_ROW_HEIGHT
    formats = {"score": "%+.2f", "rating": "%.1f", "stars": "%.1f", **(formats or {})}
    height = row_height * min(len(frame), 5) + 36
    with st.container(gap="xsmall"):
        render_table(frame, alt, formats, row_height=row_height, height=height)
        if overflow_share:
            st.caption("Double-click a text to read all of it.")


def render_regression_table(cells: pl.DataFrame) -> None:
    """Render ``cells``, from ``build_regression_table``, with the rules of a journal's table."""
    st.html(_REGRESSION_TABLE.render(headings=cells.columns, rows=cells.rows()))


def render_fixes(dataset: Dataset, finding: Finding, key: str) -> None:
    """Render a button for each suggested fix of ``finding``. ``key`` is unique on the page."""
    if dataset.kind in get_state().tables and not dataset.simulated:
        for index, fix in enumerate(finding.fixes):
            st.button(
                escape_markdown(fix.label),
                key=f"remedy-{dataset.kind}-{key}-{index}",
                on_click=datasets.update_read_options,
                args=[dataset.kind],
                kwargs=dict(fix.changes),
                size="small",
            )


def render_data_warnings(*tables: Dataset | None) -> None:
    """Render the audit findings of ``tables`` that affect results, each with its fixes."""
    findings = [
        (dataset, finding)
        for dataset in filter(None, tables)
        for finding in dataset.audit.findings
        if finding.affects_results
    ]
    # Findings that dropped rows are always visible. The others are collapsed.
    for index, (dataset, finding) in enumerate(findings):
        if finding.left_out:
            _render_finding(dataset, finding, index)
    if codes := [finding.code for _, finding in findings if not finding.left_out]:
        title = f"In the data: {', '.join(map(get_display_name, codes)).lower()}"
        with st.expander(title, icon=":material/fact_check:", type="compact"):
            for index, (dataset, finding) in enumerate(findings):
                if not finding.left_out:
                    _render_finding(dataset, finding, index)


def _render_finding(dataset: Dataset, finding: Finding, index: int) -> None:
    """Render ``finding`` as a warning with its fixes. ``index`` makes the widget keys unique."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.caption(
            f":orange[:material/warning:] {escape_markdown(finding.message)}", width="stretch"
        )
        render_fixes(dataset, finding, str(index))
