"""Opens every page on given tables, without a browser, and classifies what each shows."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from streamlit.testing.v1 import AppTest

import ewom_ui
from ewom_core.data.dataset import ROW_INDEX_COLUMN, DatasetKind
from ewom_core.demo.datasets import DEMOS
from ewom_core.errors import EwomError
from ewom_core.workspace.inputs import DatasetInput, DatasetSpec
from ewom_ui import menu
from ewom_ui.state import STATE_KEY, LoadedTable, SessionState

type TableSources = Mapping[DatasetKind, DatasetInput]


def get_demo_sources(name: str) -> TableSources:
    """Return the source of each table of the demo ``name``."""
    return dict.fromkeys(DEMOS[name], f"demo:{name}")


def truncate_posts(sources: TableSources, row_count: int) -> TableSources:
    """Return ``sources`` with only the first ``row_count`` posts, if those can be read."""
    try:
        posts = DatasetSpec(sources["posts"]).load_dataset("posts")
    except EwomError:
        return sources
    return {**sources, "posts": posts.source.drop(ROW_INDEX_COLUMN).head(row_count).collect()}


def iter_page_outcomes(sources: TableSources, *, with_tabs: bool) -> Iterator[tuple[str, str]]:
    """Yield each page's title and outcome: "result", "reason", or a description of the fault."""
    app = AppTest.from_file(Path(ewom_ui.__file__).with_name("router.py"), default_timeout=900)
    tables = {kind: LoadedTable(DatasetSpec(source), ()) for kind, source in sources.items()}
    app.session_state[STATE_KEY] = SessionState(tables)
    app.run()
    for title, entry in menu.MENU.items():
        app.session_state["model"] = "fast"
        app.switch_page(str(menu.PAGES_DIRECTORY / entry.script)).run()
        yield title, _classify_outcome(app)
        for key, label in list_tabs(app) if with_tabs and title != "Data" else []:
            app.session_state[key] = label
            yield f"{title}: {label}", _classify_outcome(app.run())


def list_tabs(app: AppTest) -> list[tuple[str, str]]:
    """Return the widget key and the label of each tab that is bound to the URL."""
    return [
        (key, tab.proto.label)
        for group in app.get("tab_container")
        if (key := group.proto.tab_container.query_param_key)
        for tab in group.children.values()
    ]


def _classify_outcome(app: AppTest) -> str:
    if app.exception:
        exception = app.exception[0]
        return f"{exception.message[:300]}\n{''.join(exception.stack_trace[-2:])}"
    if app.main.warning or app.main.info:
        return "reason"
    return "result" if len(app.main.markdown) + len(app.main.caption) > 1 else "an empty page"
