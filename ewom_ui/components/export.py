"""A page's downloads, and the report that collects results from several pages."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import streamlit as st

from ewom_core.data.provenance import build_provenance
from ewom_core.export.files import get_main_table, serialize_report, to_csv_bytes
from ewom_core.results import Result
from ewom_core.workspace.project import PageView
from ewom_ui import state, widget_state
from ewom_ui.components.messages import escape_markdown, show_user_errors

MAX_REPORT_RESULTS = 20
_MAX_CLAIM_LENGTH = 140


@dataclass(frozen=True, slots=True, eq=False)
class ReportEntry:
    """A result as it was when it was added, and the view that produced it."""

    result: Result
    view: PageView


@dataclass(slots=True)
class ReportState:
    """The results that the user added to the report."""

    entries: list[ReportEntry] = field(default_factory=list)
    has_pending_toast: bool = False


def render_download(label: str, content: Any, file_name: str, **button_arguments: Any) -> None:
    """Render a download button. A callable ``content`` is called on click, in another thread."""
    st.download_button(
        label,
        content,
        file_name,
        key=f"download-{file_name}-{label}",
        icon=":material/download:",
        on_click="ignore",
        **button_arguments,
    )


def render_downloads(
    result: Result | Callable[[], Result],
    stem: str,
    command: str | None,
    extra: Mapping[str, tuple[Any, str]] | None = None,
) -> None:
    """Render "Add to report", the CSV, Excel and HTML downloads, and the command.

    Args:
        result: The page's result. If it is slow to build, a function that is called on click.
        stem: The downloads' file name, without an extension.
        command: The command line that reproduces the result, if there is one.
        extra: The content and file name of further downloads, by label.
    """
    page, report = state.get_state().page, state.get_component_state(ReportState)
    provenances = tuple(map(build_provenance, page.datasets))

    @cache
    def build_result() -> Result:
        built = result() if callable(result) else result
        return replace(built, data=built.data or provenances, command=command)

    page.build_result = build_result
    with st.container(horizontal=True):
        is_added = st.button(
            "Add to report",
            key=f"report-{stem}",
            icon=":material/add_notes:",
            type="primary",
            disabled=len(report.entries) >= MAX_REPORT_RESULTS,
            help=f"Gathers up to {MAX_REPORT_RESULTS} results in one file. See Report, at the top.",
        )
        render_download("CSV", lambda: to_csv_bytes(get_main_table(build_result())), f"{stem}.csv")
        for label, (content, file_name) in (extra or {}).items():
            render_download(label, content, file_name)
        render_download(
            "Excel", lambda: serialize_report([build_result()], ".xlsx"), f"{stem}.xlsx"
        )
        render_download("HTML", lambda: serialize_report([build_result()], ".html"), f"{stem}.html")
    if is_added:
        with show_user_errors():
            with st.spinner("Putting the whole result together"):
                report.entries.append(ReportEntry(build_result(), widget_state.get_current_view()))
            report.has_pending_toast = True
            st.rerun()
    if command:
        st.caption("The same numbers from the command line:")
        st.code(command, language="bash", wrap_lines=True)


def render_report_menu() -> None:
    """Render the popover that lists the report's results and downloads it."""
    report = state.get_component_state(ReportState)
    if report.has_pending_toast:
        report.has_pending_toast = False
        st.toast("Added. Download it from **Report**, at the top.", icon=":material/check:")
    label = f"Report ({len(report.entries)})" if report.entries else "Report"
    with st.popover(label, icon=":material/description:", size="small"):
        if not report.entries:
            st.caption(
                "Press **Add to report** under any result. The report gathers them in one file, "
                "with their charts, tables, settings and what was found in the data."
            )
            return
        title = st.text_input("Title", "eWOM Lab report", max_chars=120, key="report_title")
        results = [entry.result for entry in report.entries]
        with st.container(horizontal=True):
            build_html = partial(serialize_report, results, ".html", title=title)
            build_workbook = partial(serialize_report, results, ".xlsx", title=title)
            render_download("HTML report", build_html, "report.html", type="primary")
            render_download("Excel workbook", build_workbook, "report.xlsx")
        for number, entry in enumerate(report.entries, start=1):
            _render_entry(number, entry.result, partial(report.entries.remove, entry))


def _render_entry(number: int, result: Result, on_remove: Callable[[], None]) -> None:
    """Render ``result`` as report item ``number``, with a button that calls ``on_remove``."""
    title = escape_markdown(result.title)
    claim = escape_markdown(result.verdict.claim[:_MAX_CLAIM_LENGTH])
    with st.container(horizontal=True, vertical_alignment="center", width=460):
        st.markdown(f"**{number}\\. {title}**  \n:small[:gray[{claim}]]", width="stretch")
        st.button("Remove", key=f"unreport-{number}", type="tertiary", on_click=on_remove)
