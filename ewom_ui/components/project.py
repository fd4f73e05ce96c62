"""Saving the session as a project file, and reopening one."""

from dataclasses import dataclass, replace
from pathlib import Path

import streamlit as st

from ewom_core.data.dataset import DatasetKind
from ewom_core.errors import EwomError
from ewom_core.formatting import format_list
from ewom_core.workspace.project import (
    MAX_PROJECT_BYTES,
    PageView,
    Project,
    TableRecord,
    read_project,
    serialize_project,
)
from ewom_ui import access, datasets, menu, state, widget_state
from ewom_ui.components import export
from ewom_ui.components.messages import escape_markdown, render_error
from ewom_ui.state import get_state


@dataclass(slots=True)
class OpenedProject:
    """The project that the user opened, and how far its restoration has got."""

    project: Project | None = None
    error: EwomError | None = None
    """Why the last file could not be opened, until that has been shown."""
    has_requested_data: bool = False
    is_restored: bool = False
    unverified_view: PageView | None = None
    """The saved view with which the current page is about to be compared."""

    def set_project(self, project: Project | None) -> None:
        """Start restoring ``project``, or with None stop waiting for a project's data."""
        self.project, self.unverified_view = project, None
        self.has_requested_data = self.is_restored = False


def _get_opened() -> OpenedProject:
    return state.get_component_state(OpenedProject)


def render_project_menu() -> None:
    """Render the popover that saves and opens project files."""
    panel = st.popover(
        "Project", icon=":material/folder_open:", size="small", key="project", on_change="rerun"
    )
    if not panel.open:
        return
    with panel, st.container(width=420):
        st.caption(
            "A project holds your choices on every page and a fingerprint of your data, but not "
            "the data itself, nor models that you trained."
        )
        content = serialize_project(_build_project())
        export.render_download("Save project", content, "ewom-project.json")
        st.file_uploader(
            "Open a project, in place of what is loaded",
            "json",
            key="project_file",
            max_upload_size=MAX_PROJECT_BYTES // 10**6,
            on_change=_open_uploaded_project,
        )
        if (opened := _get_opened()).project and opened.is_restored:
            _render_reported_views(opened.project.reported_views)


def _build_project() -> Project:
    """Return the session's current view, table records, edits and reported views as a project."""
    session, opened_project = get_state(), _get_opened().project
    records = {
        kind: TableRecord(
            dataset.name,
            table.files,
            table.spec.options,
            dataset.audit.rows_read,
            dataset.fingerprint,
        )
        for kind, dataset in session.datasets.items()
        if (table := session.tables.get(kind))
    }
    saved_views = opened_project.reported_views if opened_project else ()
    entries = state.get_component_state(export.ReportState).entries
    new_views = [entry.view for entry in entries if entry.view not in saved_views]
    view = widget_state.get_current_view()
    return Project(view, records, session.edits, (*saved_views, *new_views))


def _open_uploaded_project() -> None:
    """Open the uploaded project file: unload mismatched tables, and reload those available.

    An invalid file's error is stored for display, not raised.
    """
    if not (file := state.get_widget_value("project_file")):
        return
    state.set_widget_value("project", False)
    try:
        project = read_project(file.getvalue())
    except EwomError as error:
        _get_opened().error = error
        return
    tables = get_state().tables
    for kind, table in list(tables.items()):
        if kind not in project.tables or table.files != project.tables[kind].files:
            del tables[kind]
    for kind, record in project.tables.items():
        if _can_reload(record):
            datasets.set_table(kind, list(record.files), record.files)
    _get_opened().set_project(project)


def _can_reload(record: TableRecord) -> bool:
    """Return whether the table can be loaded without asking. A shared server's files cannot."""

    def is_stored(name: str) -> bool:
        return name.startswith("saved:") or (Path(name).is_absolute() and Path(name).exists())

    if len(record.files) == 1 and record.files[0].startswith(("demo:", "catalog:")):
        return True
    return access.is_private() and bool(record.files) and all(map(is_stored, record.files))


def _find_missing_tables(project: Project) -> dict[DatasetKind, TableRecord]:
    """Return the records of the tables of ``project`` that the user has yet to load, by kind."""
    # Fetched prices are offered again by the page that needs them.
    return {
        kind: record
        for kind, record in project.tables.items()
        if kind not in get_state().tables and (record.files or kind != "prices")
    }


def restore_project(page_title: str) -> None:
    """Ask for the tables that the opened project lacks. Once they are loaded, open its view."""
    opened = _get_opened()
    if opened.error:
        render_error(opened.error)
        opened.error = None
    if (project := opened.project) is None or opened.is_restored:
        return
    if missing := _find_missing_tables(project):
        if not opened.has_requested_data:
            opened.has_requested_data = True
            if page_title != "Data":
                st.switch_page(menu.create_page("Data"))
        _render_data_request(missing)
        return
    tables = get_state().tables
    for kind, table in tables.items():
        if record := project.tables.get(kind):
            tables[kind] = replace(table, spec=replace(table.spec, options=record.options))
    get_state().edits = project.edits
    opened.is_restored, opened.unverified_view = True, project.view
    widget_state.navigate_to_view(project.view)


def _render_data_request(missing: dict[DatasetKind, TableRecord]) -> None:
    """Ask the user to load the ``missing`` tables, with a button that closes the project."""
    names = format_list(
        [f"{format_list(record.files) or record.name} ({kind})" for kind, record in missing.items()]
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(
            f"**The project is waiting for its data.** Load {escape_markdown(names)}.",
            icon=":material/folder_open:",
        )
        st.button("Cancel", on_click=_get_opened().set_project, args=[None])


def _render_reported_views(views: tuple[PageView, ...]) -> None:
    """Render a button that navigates to each of ``views``, the project's saved report entries."""
    if views:
        st.caption("This project's report held these results. Open one to add it again.")
    for number, view in enumerate(views, start=1):
        label = escape_markdown(f"{number}. {view.page}")
        if st.button(label, key=f"reported-{number}", type="tertiary"):
            _get_opened().unverified_view = view
            widget_state.navigate_to_view(view)


def restore_assumed_time_zone() -> None:
    """Read the posts as UTC if the project just reopened did, so that it gives its numbers."""
    opened, session = _get_opened(), get_state()
    posts = session.datasets.get("posts")
    if not (opened.project and opened.unverified_view and posts):
        return
    if opened.project.has_assumed_utc(posts):
        session.tables["posts"] = replace(session.tables["posts"], assumes_utc=True)
        datasets.refresh_datasets()
        st.warning(
            "**This project reads the posts' times as UTC,** though the file states no zone. If "
            "they are local times, its results may be wrong: set the zone on the Data page.",
            icon=":material/schedule:",
        )


def warn_of_changed_data() -> None:
    """Warn of each table whose fingerprint differs from that in the project just reopened."""
    opened = _get_opened()
    if opened.project is None or opened.unverified_view is None:
        return
    for kind, record in opened.project.tables.items():
        dataset = get_state().datasets.get(kind)
        if dataset and (change := record.describe_change(dataset)):
            text = f"**The data has changed.** {escape_markdown(change)}"
            st.warning(text, icon=":material/warning:")


def compare_with_saved() -> None:
    """After a reopened page has run, state whether its verdicts match the saved ones."""
    opened, page = _get_opened(), get_state().page
    saved, opened.unverified_view = opened.unverified_view, None
    if saved is None or saved.page != page.title:
        return
    if changed := escape_markdown(" ".join(saved.find_changed_verdicts(page.verdicts))):
        st.warning(
            f"**The result differs from the project's.** It was: {changed}",
            icon=":material/difference:",
        )
    else:
        confirmation = " Its verdict is the same as when it was saved." * bool(saved.verdicts)
        st.success(f"Project reopened.{confirmation}", icon=":material/check_circle:")
