"""The tabs that load data: uploads, pasted text, the catalog, live feeds and saved datasets."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast, get_args

import streamlit as st

from ewom_core.data.catalog import CATALOG, load_catalog_datasets
from ewom_core.data.dataset import Dataset, DatasetKind, Upload
from ewom_core.data.reader import convert_pasted_text, preview_table
from ewom_core.data.sources.feeds import FEEDS, MAX_POSTS_PER_QUERY, FeedName, fetch_feed
from ewom_core.data.sources.saved_datasets import (
    delete_saved_dataset,
    list_saved_datasets,
    load_saved_dataset,
)
from ewom_core.errors import EwomError
from ewom_ui import datasets
from ewom_ui.components.messages import escape_markdown, format_error, show_user_errors
from ewom_ui.state import get_component_state, get_state


@dataclass(slots=True)
class UploadState:
    """The session's uploads so far."""

    upload_count: int = 0
    """Part of the uploader's key: a new key clears it, so that each upload is handled once."""
    error_messages: list[str] = field(default_factory=list)
    """The errors of the last upload that are not yet rendered."""


def render_upload_errors() -> None:
    """Render the errors of the last upload, once."""
    state = get_component_state(UploadState)
    messages, state.error_messages = state.error_messages, []
    for message in messages:
        st.warning(message, icon=":material/warning:")


def render_upload_tab() -> None:
    """Render the uploader, and load its files, stacking those of one kind."""
    state = get_component_state(UploadState)
    files = st.file_uploader(
        "Posts, reviews, prices, sales or items: drop them together or one at a time",
        accept_multiple_files=True,
        key=f"drop-{state.upload_count}",
        help="CSV, TSV, Excel, JSON, JSON Lines or Parquet, compressed or not. Files of one kind "
        "that are dropped together are stacked, such as a price file for each ticker.",
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        kind = st.selectbox(
            "The files hold",
            get_args(DatasetKind),
            index=None,
            placeholder="Detect what they hold",
            format_func=str.capitalize,
            label_visibility="collapsed",
            width=220,
            key="upload_kind",
        )
        append = st.checkbox("Add to the loaded files, instead of replacing them")
    if not files:
        return
    state.upload_count += 1
    uploads_by_kind: dict[DatasetKind, list[Upload]] = {}
    failures = []
    for file in files:
        content = Upload(file.name, file.getvalue())
        try:
            uploads_by_kind.setdefault(kind or preview_table(content).kind, []).append(content)
        except EwomError as error:
            failures.append(format_error(error))
    for table_kind, uploads in sorted(uploads_by_kind.items()):
        loaded_files = (
            get_state().tables[table_kind].spec.source
            if append and table_kind in get_state().tables
            else []
        )
        if not isinstance(loaded_files, list):
            failures.append(
                f"The loaded {table_kind} are not files. Remove them, then drop these again."
            )
            continue
        stacked = [*cast(list[Upload], loaded_files), *uploads]
        datasets.set_table(
            table_kind,
            stacked,
            tuple(content.name for content in stacked),
            append=bool(loaded_files),
        )
    state.error_messages = failures
    st.rerun()


def render_path_tab() -> None:
    """Render the form that streams a path on the server, of any size. For private servers only."""
    with st.form("path", border=False):
        path_text = st.text_input(
            "A file or a folder on this computer, of any size",
            placeholder=str(Path("~", "Downloads", "posts.parquet")),
        )
        if st.form_submit_button("Open", icon=":material/folder_open:") and path_text.strip():
            # File managers put quotes around a copied path.
            path = os.path.abspath(os.path.expanduser(path_text.strip().strip("\"'")))  # noqa: PTH100, PTH111
            with show_user_errors():
                with st.spinner("Looking at the first rows"):
                    kind = preview_table(path).kind
                datasets.set_table(kind, [path], (path,))
                st.rerun()


def render_paste_tab() -> None:
    """Render the form that loads pasted posts or spreadsheet cells."""
    with st.form("paste", border=False):
        text = st.text_area(
            "One post a line, or cells copied from a spreadsheet with their headings", height=140
        )
        if st.form_submit_button("Load the text") and text.strip():
            with show_user_errors():
                content = convert_pasted_text(text)
                datasets.set_table(preview_table(content).kind, content)
                st.rerun()


def start_catalog_download(name: str) -> None:
    """Start the download of the catalog entry ``name``, whose tables replace the loaded ones."""
    datasets.start_download(
        f"Downloading {CATALOG[name].size}",
        lambda progress: load_catalog_datasets(name, progress=progress),
        (f"catalog:{name}",),
    )


def render_catalog_tab() -> None:
    """Render the selected catalog entry, with a button that downloads it."""
    name = st.selectbox("Dataset", list(CATALOG), format_func=lambda name: CATALOG[name].title)
    entry = CATALOG[name]
    st.markdown(escape_markdown(f"{entry.description} {entry.size}."))
    known_faults = " ".join(entry.known_faults)
    st.caption(
        f"**Licence:** {escape_markdown(entry.licence)}. "
        f"**Credit:** {escape_markdown(entry.credit)}.  \n"
        f"**Known faults:** {escape_markdown(known_faults)}"
    )
    st.button(
        "Download and open",
        icon=":material/cloud_download:",
        on_click=start_catalog_download,
        args=[name],
    )


def render_feed_tab() -> None:
    """Render the form that fetches the latest posts of a feed."""
    name: FeedName = st.radio(
        "Source", get_args(FeedName), format_func=lambda name: FEEDS[name].title, horizontal=True
    )
    is_app_store = name == "app-store"
    with st.form("feed", border=False):
        with st.container(horizontal=True):
            queries = st.text_input(
                "App ids or App Store addresses" if is_app_store else "Tickers",
                placeholder="284882215" if is_app_store else "AAPL, TSLA",
            )
            limit = st.number_input("Most posts each", 1, MAX_POSTS_PER_QUERY, 200, width=160)
            country = (
                st.text_input(
                    "Country",
                    max_chars=2,
                    help="The store's two-letter code. By default, that in the address, or us.",
                    placeholder="Auto",
                    width=100,
                )
                if is_app_store
                else None
            )
        if st.form_submit_button("Fetch the latest posts", icon=":material/cloud_download:"):
            query_list = queries.replace(",", " ").split()
            datasets.start_download(
                f"Fetching from {FEEDS[name].title}",
                lambda progress: {
                    "posts": fetch_feed(
                        name, query_list, limit=limit, country=country, progress=progress
                    )
                },
            )
            st.rerun()
    st.caption(
        "Feeds need no key, and give recent posts only. A daily `ewom collect` builds a history."
    )


def _start_saved_dataset_load(name: str) -> None:
    """Request a background job that loads the saved dataset ``name`` into the session."""

    def load_tables(_: object) -> dict[DatasetKind, Dataset]:
        dataset = load_saved_dataset(name)
        return {dataset.kind: dataset}

    datasets.start_download("Opening", load_tables, (f"saved:{name}",))


def render_saved_tab() -> None:
    """Render the saved datasets, with buttons that open and delete each."""
    summaries = list_saved_datasets()
    if not summaries:
        st.caption("Nothing is saved yet. Load a file, then choose “Keep on this computer”.")
    for entry in summaries:
        description = (
            entry.error_message
            or f"{entry.row_count:,} rows of {entry.kind}, {entry.saved_at:%Y-%m-%d}"
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{escape_markdown(entry.name)}** :gray[{escape_markdown(description)}]",
                width="stretch",
            )
            st.button(
                "Open",
                key=f"open-{entry.name}",
                on_click=_start_saved_dataset_load,
                args=[entry.name],
                disabled=bool(entry.error_message),
            )
            with st.popover("Delete"):
                if st.button("Delete for good", key=f"delete-{entry.name}", type="primary"):
                    delete_saved_dataset(entry.name)
                    st.rerun()
