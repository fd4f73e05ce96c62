"""The posts that the user has resolved or labeled, and loading those labels for training.

Both are stored by the post's row in its file, so no filter, weight or model can reassign them.
"""

from dataclasses import dataclass, field

import polars as pl
import streamlit as st

from ewom_core.data.dataset import Upload
from ewom_core.export.files import to_csv_bytes
from ewom_core.formatting import format_count
from ewom_core.labels import LABELS
from ewom_core.sentiment.options import MIN_CLASS_SIZE, MIN_TEXT_COUNT
from ewom_ui import datasets, menu, state
from ewom_ui.components import export, widgets
from ewom_ui.state import LoadedTable

_CORRECTIONS_FILENAME = "corrections.csv"


@dataclass(slots=True)
class InboxState:
    """The user's marks on one table of posts, which ``table_id`` identifies."""

    table_id: str
    resolved_rows: set[int] = field(default_factory=set)
    corrections: dict[int, tuple[str, str]] = field(default_factory=dict)
    """The text and the user's label, by row."""

    def set_resolved(self, rows: list[int], is_resolved: bool) -> None:
        """Mark ``rows`` as resolved or as pending."""
        if is_resolved:
            self.resolved_rows.update(rows)
        else:
            self.resolved_rows.difference_update(rows)

    def get_label(self, row: int) -> str | None:
        """Return the user's label of ``row``, if any."""
        return self.corrections[row][1] if row in self.corrections else None

    def set_label(self, row: int, text: str, label: str | None) -> None:
        """Store ``label`` and ``text`` for ``row``. A ``label`` of None removes them."""
        if label in LABELS:
            self.corrections[row] = (text, label)
        else:
            self.corrections.pop(row, None)

    def build_label_table(self) -> pl.DataFrame:
        """Return the ``text`` and ``label`` of each correction."""
        schema = dict.fromkeys(("text", "label"), pl.String)
        return pl.DataFrame(list(self.corrections.values()), schema, orient="row")


@dataclass(frozen=True, slots=True)
class _ReplacedPosts:
    """The posts that loaded corrections replaced. ``table`` is None if none were loaded."""

    table: LoadedTable | None
    was_demo_active: bool


@dataclass(slots=True)
class _InboxRegistry:
    """One session's inboxes by table, and what is needed to undo loading their corrections."""

    inboxes: dict[str, InboxState] = field(default_factory=dict)
    corrections_token: str | None = None
    replaced_posts: _ReplacedPosts | None = None
    has_pending_navigation: bool = False


def get_inbox_state() -> InboxState:
    """Return the state of the current posts. It persists if only their read options change."""
    table_id = "demo"
    if not datasets.is_demo_active():
        table = state.get_state().tables["posts"]
        table_id = f"{table.token} {table.spec.options.sheet}"
    inboxes = state.get_component_state(_InboxRegistry).inboxes
    return inboxes.setdefault(table_id, InboxState(table_id))


def render_corrections(inbox_state: InboxState) -> None:
    """Render the labels in ``inbox_state``, with buttons to download them or train on them."""
    corrections = inbox_state.build_label_table()
    st.markdown(
        f"You have labelled {format_count(corrections.height, 'post')}. The Models page can train "
        f"on {MIN_TEXT_COUNT} or more, with {MIN_CLASS_SIZE} in each of two classes. Labels last "
        "until you close or reload this tab, so download them."
    )
    if corrections.is_empty():
        return
    with st.container(horizontal=True):
        export.render_download(
            "Labels as CSV", lambda: to_csv_bytes(corrections.lazy()), _CORRECTIONS_FILENAME
        )
        st.button(
            "Use them on the Models page",
            icon=":material/neurology:",
            type="primary",
            on_click=_load_corrections_as_posts,
            args=[corrections],
        )
    st.caption("They take the place of the loaded posts. A button here then brings those back.")
    widgets.render_posts(corrections, "The posts that you have labelled")


def handle_loaded_corrections() -> None:
    """Open the Models page if corrections were just loaded. Later, offer the replaced posts."""
    registry = state.get_component_state(_InboxRegistry)
    if registry.has_pending_navigation:
        registry.has_pending_navigation = False
        st.switch_page(menu.create_page("Models"))
    if replaced := _get_replaced_posts():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown("These are your corrections, loaded for training.", width="stretch")
            st.button(
                "Back to my posts", icon=":material/undo:", on_click=_restore_posts, args=[replaced]
            )


def _get_replaced_posts() -> _ReplacedPosts | None:
    """Return the replaced posts, or None unless the loaded posts are the corrections."""
    registry = state.get_component_state(_InboxRegistry)
    table = state.get_state().tables.get("posts")
    return registry.replaced_posts if table and table.token == registry.corrections_token else None


def _load_corrections_as_posts(corrections: pl.DataFrame) -> None:
    """Replace the session's posts with ``corrections``, saving them for ``_restore_posts``."""
    registry, tables = state.get_component_state(_InboxRegistry), state.get_state().tables
    is_demo = datasets.is_demo_active()
    # A second load must keep the posts that the first one replaced.
    registry.replaced_posts = _get_replaced_posts() or _ReplacedPosts(tables.get("posts"), is_demo)
    name = f"simulated-{_CORRECTIONS_FILENAME}" if is_demo else _CORRECTIONS_FILENAME
    datasets.set_table("posts", Upload(name, corrections.write_csv().encode()), (name,))
    registry.corrections_token, registry.has_pending_navigation = tables["posts"].token, True


def _restore_posts(replaced: _ReplacedPosts) -> None:
    """Unload the current posts, and restore the table and demo setting saved in ``replaced``."""
    datasets.remove_table("posts")
    if replaced.table:
        state.get_state().tables["posts"] = replaced.table
    state.set_widget_value(datasets.SHOW_DEMO, bool(replaced.was_demo_active and replaced.table))
