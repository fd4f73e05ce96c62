"""The session's tables. Until the user loads posts, pages get a demo's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.filters import list_distinct_values
from ewom_core.demo.datasets import load_demo
from ewom_core.errors import EwomError
from ewom_core.export.command import TableOrigin, format_command
from ewom_core.options import Options
from ewom_core.progress import Progress
from ewom_core.stages import stage
from ewom_core.workspace.inputs import DatasetInput, DatasetSpec, match_dataset_subjects
from ewom_ui import menu, state
from ewom_ui.components.messages import escape_markdown, render_error
from ewom_ui.jobs import DashboardContext
from ewom_ui.state import LoadedTable, get_state
from ewom_ui.widget_state import clear_sidebar_parameters

SHOW_DEMO = "show_demo"
"""The key of the toggle that shows the demo although posts are loaded."""

_EMPTY_FILTERS: dict[str, Any] = {"subjects": [], "dates": (), "column": None, "values": []}

type Fetch = Callable[[Progress], Mapping[DatasetKind, Dataset]]


@dataclass(slots=True)
class PendingDownload:
    """The download that the user asked for. ``fetch`` is None if there is none."""

    fetch: Fetch | None = None
    label: str = ""
    files: tuple[str, ...] = ()


def set_table(
    kind: DatasetKind, source: DatasetInput, files: tuple[str, ...] = (), *, append: bool = False
) -> None:
    """Load ``source`` as the session's table of ``kind``. ``files`` name it on the command line.

    With ``append``, ``source`` extends the current table, which keeps its corrections and filters.
    """
    tables = get_state().tables
    if append:
        spec = replace(tables[kind].spec, source=source)
        tables[kind] = replace(tables[kind], spec=spec, files=files)
    else:
        tables[kind] = LoadedTable(DatasetSpec(source), files)
    state.set_widget_value(SHOW_DEMO, False)
    if kind == "posts" and not append:
        _discard_post_dependents()


def remove_table(kind: DatasetKind) -> None:
    """Remove the session's table of ``kind``."""
    del get_state().tables[kind]
    if kind == "posts":
        _discard_post_dependents()


def _discard_post_dependents() -> None:
    """Clear the filters, and remove prices whose ticker came only from the previous posts."""
    clear_filters()
    tables, datasets = get_state().tables, get_state().datasets
    prices = datasets.get("prices")
    if prices and "posts" in datasets and "subject" not in prices.roles and "prices" in tables:
        file_names = " ".join(tables["prices"].files).upper()
        tickers = list_distinct_values(prices, "subject")
        if not any(ticker.upper() in file_names for ticker in tickers):
            del tables["prices"]
            name = escape_markdown(prices.name)
            st.toast(f"{name} names no stock, so it went with the earlier posts.")


def update_read_options(kind: DatasetKind, **changes: Any) -> None:
    """Read the table of ``kind`` again, with the ``ReadOptions`` fields in ``changes`` replaced."""
    tables = get_state().tables
    tables[kind] = replace(tables[kind], spec=tables[kind].spec.with_options(**changes))


def clear_filters(*keys: str) -> None:
    """Reset the filter widgets ``keys``, or all of them."""
    state.set_widget_values(**{key: _EMPTY_FILTERS[key] for key in keys or _EMPTY_FILTERS})
    clear_sidebar_parameters()


def start_download(label: str, fetch: Fetch, files: tuple[str, ...] = ()) -> None:
    """Request the tables that ``fetch`` returns. They arrive whichever page is open.

    ``label`` is the progress bar's text, and ``files`` name the tables on the command line.
    """
    download = state.get_component_state(PendingDownload)
    # A new closure has a new cache key, so a repeated request fetches again.
    download.fetch, download.label, download.files = lambda p: fetch(p), label, files


def wait_for_download() -> None:
    """Run the pending download, if any, with a progress bar, and load its tables."""
    download = state.get_component_state(PendingDownload)

    def clear_request() -> None:
        download.fetch = None

    if download.fetch:
        context = DashboardContext(on_abort=clear_request, label=download.label)
        fetched = context.run(_fetch_tables, download.fetch)
        clear_request()
        for kind, dataset in fetched.items():
            set_table(kind, dataset, download.files)


@stage("Downloading", cache_size=1, private=True)
def _fetch_tables(
    fetch: Fetch, *, progress: Progress | None = None
) -> Mapping[DatasetKind, Dataset]:
    assert progress
    return fetch(progress)


def refresh_datasets() -> None:
    """Read each table that is new or was corrected. The router calls this before every page."""
    session = get_state()
    outcomes = {
        kind: DashboardContext(partition=kind, label=f"Reading the {kind}").run(
            _read_table, kind, table
        )
        for kind, table in session.tables.items()
    }
    session.read_errors = {k: each for k, each in outcomes.items() if isinstance(each, EwomError)}
    session.datasets = {k: each for k, each in outcomes.items() if isinstance(each, Dataset)}
    specs = {kind: table.spec for kind, table in session.tables.items()}
    session.datasets = DashboardContext().run(_match_tables, specs, session.datasets)
    if (posts := session.datasets.get("posts")) and session.tables["posts"].assumes_utc:
        session.datasets = session.datasets | {"posts": DashboardContext().run(_assume_utc, posts)}


@stage("Reading the table", cache_size=2, private=True)
def _read_table(kind: DatasetKind, table: LoadedTable) -> Dataset | EwomError:
    """Return ``table`` loaded as a dataset of ``kind``, or the ``EwomError`` that was raised."""
    # Returned, not raised, so that the error is cached and the file is not read on every run.
    try:
        return table.spec.load_dataset(kind)
    except EwomError as error:
        return error


@stage("Reading the table", cache_size=1, private=True)
def _assume_utc(posts: Dataset) -> Dataset:
    """Return ``posts`` with UTC as their zone if they have none. The rows were read that way."""
    return replace(
        posts, options=replace(posts.options, time_zone=posts.options.time_zone or "UTC")
    )


@stage("Matching tickers", cache_size=1, private=True)
def _match_tables(
    specs: Mapping[DatasetKind, DatasetSpec], datasets: Mapping[DatasetKind, Dataset]
) -> dict[DatasetKind, Dataset]:
    return match_dataset_subjects(specs, datasets)


@st.cache_resource(show_spinner=False)
def get_demo(name: str) -> Mapping[DatasetKind, Dataset]:
    """Return the tables of the demo ``name``. All sessions get the same objects."""
    return load_demo(name)


def is_demo_active() -> bool:
    """Return whether pages show a demo: no posts are loaded, or the user asked for it."""
    return "posts" not in get_state().tables or bool(state.get_widget_value(SHOW_DEMO))


def get_datasets(*kinds: DatasetKind, demo_name: str = "stocks") -> dict[DatasetKind, Dataset]:
    """Return the available tables of ``kinds``, all the user's or all those of ``demo_name``.

    If one of the user's could not be read, render its error and end the run.
    """
    if is_demo_active():
        available = get_demo(demo_name)
    else:
        available, errors = get_state().datasets, get_state().read_errors
        with show_demo_offer_on_error():
            if error := next((errors[kind] for kind in kinds if kind in errors), None):
                raise error
    return {kind: available[kind] for kind in kinds if kind in available}


def get_dataset(kind: DatasetKind, *, demo_name: str = "stocks") -> Dataset | None:
    """Return one table as ``get_datasets`` does, or None if there is none of ``kind``."""
    return get_datasets(kind, demo_name=demo_name).get(kind)


def get_posts(*, demo_name: str = "stocks") -> Dataset:
    """Return the posts as ``get_datasets`` does. There always are some."""
    return get_datasets("posts", demo_name=demo_name)["posts"]


def build_command(
    name: str,
    options: Options,
    *other_kinds: DatasetKind,
    demo_name: str = "stocks",
    posts_flag: str | None = None,
    extra_arguments: Sequence[str] = (),
) -> str | None:
    """Return the command ``name`` for ``options``, on the posts and the tables of ``other_kinds``.

    Return None if the posts were pasted or fetched, and so have no name on the command line.
    ``posts_flag`` and ``extra_arguments`` are as for ``format_command``.
    """
    origins: dict[DatasetKind, TableOrigin] = {"posts": TableOrigin((f"demo:{demo_name}",))}
    if not is_demo_active():
        origins = {
            kind: TableOrigin(table.files, table.options)
            for kind, table in get_state().tables.items()
            if kind in ("posts", *other_kinds)
        }
    if not origins["posts"].files:
        return None
    return format_command(
        name, options, origins, posts_flag=posts_flag, extra_arguments=extra_arguments
    )


@contextmanager
def show_demo_offer_on_error() -> Iterator[None]:
    """If the block raises an ``EwomError``, render it, offer the demo and end the run."""

    def show_demo() -> None:
        state.set_widget_value(SHOW_DEMO, True)
        clear_filters()

    try:
        yield
    except EwomError as error:
        render_error(error)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("See this page on the demo", on_click=show_demo)
            st.page_link(menu.create_page("Data"), label="Go to the Data page")
        st.stop()
