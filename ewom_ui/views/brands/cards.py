"""The Inbox's queues, as pages of one card for each post."""

import math
from typing import Any

import polars as pl
import streamlit as st

from ewom_core.analyses.brands.pipeline import InboxAnalysis
from ewom_core.data.dataset import ROW_INDEX_COLUMN
from ewom_core.formatting import format_count
from ewom_core.labels import LABELS
from ewom_ui import state
from ewom_ui.components.messages import escape_markdown
from ewom_ui.views.brands.inbox_state import InboxState

_PAGE_SIZE = 10
_MAX_PREVIEW_LENGTH = 700
_MAX_DISPLAYED_DUPLICATE_COUNT = 20


def render_queue(inbox: InboxAnalysis, inbox_state: InboxState, *, is_resolved: bool) -> None:
    """Render one page of the resolved or pending posts of ``inbox``, with its pagination."""
    queue = inbox.resolved if is_resolved else inbox.pending
    if queue.is_empty():
        st.caption("No post is ticked off yet." if is_resolved else "No post is waiting.")
        return
    area, page_count = st.container(gap="xsmall"), math.ceil(queue.height / _PAGE_SIZE)
    # Other options or weights give another key, and so return to the first page.
    key = f"page-{is_resolved}-{inbox.options}-{inbox.weights}"
    page_number = min(st.pagination(page_count, key=key), page_count) if page_count > 1 else 1
    with area:
        _render_cards(inbox, queue.slice((page_number - 1) * _PAGE_SIZE, _PAGE_SIZE), inbox_state)


def _render_cards(inbox: InboxAnalysis, page: pl.DataFrame, inbox_state: InboxState) -> None:
    """Render a card for each row of ``page``, one page of a queue, with its duplicates' texts."""
    mentions, row_index = inbox.mentions, pl.col(ROW_INDEX_COLUMN)
    duplicate_rows = page["members"].list.slice(1, _MAX_DISPLAYED_DUPLICATE_COUNT)
    duplicates = mentions.corpus.attach_texts(
        mentions.rows.filter(row_index.is_in(duplicate_rows.explode().drop_nulls().implode()))
    ).unique(ROW_INDEX_COLUMN, maintain_order=True)
    posts = inbox.build_display_table(page).with_columns(duplicate_rows=duplicate_rows)
    for post in posts.iter_rows(named=True):
        duplicate_texts = duplicates.filter(row_index.is_in(post["duplicate_rows"]))["text"]
        _render_card(post, duplicate_texts, mentions.urgency_signals, inbox_state)


def _render_card(
    post: dict[str, Any], duplicate_texts: pl.Series, signals: list[str], inbox_state: InboxState
) -> None:
    """Render ``post`` with its ``duplicate_texts`` and controls to resolve and relabel it."""
    members, text = post["members"], post["display_text"] or "(No text)"
    key = f"{inbox_state.table_id}-{members[0]}-{post['subject']}"
    is_resolved = members[0] in inbox_state.resolved_rows
    is_truncated = len(text) > _MAX_PREVIEW_LENGTH
    resolve_label = f"Tick off all {len(members)}" if len(members) > 1 else "Tick off"
    with st.container(border=True, key=f"card-{key}", gap="xsmall"):
        _render_card_header(post, signals)
        st.text(f"{text[:_MAX_PREVIEW_LENGTH]}…" if is_truncated else text, width="stretch")
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            st.button(
                "Reopen" if is_resolved else resolve_label,
                icon=":material/undo:" if is_resolved else ":material/check:",
                key=f"tick-{key}",
                on_click=inbox_state.set_resolved,
                args=[members, not is_resolved],
                size="small",
            )
            if is_truncated:
                st.popover("Read all", type="tertiary").text(text)
            if post["copies"]:
                popover = st.popover(format_count(post["copies"], "similar post"), type="tertiary")
                popover.text("\n\n".join(duplicate_texts.str.head(_MAX_PREVIEW_LENGTH)))
            if post["text"]:
                _render_label_selector(post, f"label-{key}", inbox_state)


def _render_card_header(post: dict[str, Any], signals: list[str]) -> None:
    """Render the urgency, reasons and metadata of ``post``, with its ``signals`` in a tooltip."""
    time, rating = post.get("time"), post.get("rating")
    details = [
        post["subject"],
        post.get("author"),
        time and f"{time:%Y-%m-%d %H:%M} UTC".replace(" 00:00 UTC", ""),
        rating and f"{rating:.2g} of 5 stars",
    ]
    reasons = filter(None, post["reasons"].split(", "))
    signal_values = ", ".join(f"{name} {post[name]:.2f}" for name in signals)
    st.markdown(
        f":violet-badge[**Urgency {100 * post['urgency']:.0f}**] "
        + " ".join(f":orange-badge[{reason}]" for reason in reasons)
        + f" :small[:gray[{escape_markdown(' · '.join(filter(None, details)))}]]",
        help=f"From {signal_values}.",
    )


def _render_label_selector(post: dict[str, Any], key: str, inbox_state: InboxState) -> None:
    """Render the model's label for ``post``, and pills that save the user's in ``inbox_state``."""
    row = post["members"][0]
    st.space("stretch")
    st.caption(f"Read as {post['label']}. Your label:", width="content")
    state.set_widget_value(key, inbox_state.get_label(row))
    st.pills(
        "Your label",
        LABELS,
        key=key,
        label_visibility="collapsed",
        on_change=lambda: inbox_state.set_label(row, post["text"], state.get_widget_value(key)),
    )
