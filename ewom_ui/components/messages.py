"""Verdicts, notes and errors. They quote users' text, so all of it is escaped for Markdown."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import get_args

import streamlit as st

from ewom_core.data.dataset import DatasetKind, ReadOptions
from ewom_core.errors import EwomError
from ewom_core.results import AuditNote, Verdict
from ewom_ui.components.glossary import find_definitions
from ewom_ui.state import get_state

_MAX_EXPANDED_NOTES = 2
_DATA_PAGE_PARAMETERS = (*(field.name for field in fields(ReadOptions)), *get_args(DatasetKind))
_EFFECT_ICONS = {
    "positive": "trending_up",
    "negative": "trending_down",
    "none": "trending_flat",
    "undetermined": "help",
    None: "insights",
}


def escape_markdown(text: str) -> str:
    """Return Markdown that shows ``text`` literally: no formatting, formula, image or link."""
    # Links and :icons: are detected after unescaping, so a word joiner must break them up.
    unlinked = re.sub(
        r"(?i)(:(?=[a-z/+])|\bwww(?=\.)|(?<=\w)@)", "\\1\u2060", " ".join(text.split())
    )
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", unlinked)


def format_error(error: EwomError) -> str:
    """Return ``error`` as Markdown, naming options by their widgets' labels."""
    titles = get_state().page.option_titles
    message = re.sub(r"`(\w+)`", lambda match: f"“{titles.get(match[1], match[1])}”", str(error))
    if error.parameter in titles:
        if f"Set “{titles[error.parameter]}”" not in message:
            message += f" Set it under “{titles[error.parameter]}”."
    elif error.parameter in _DATA_PAGE_PARAMETERS:
        message += " Set it on the Data page."
    return escape_markdown(message)


def render_error(error: EwomError) -> None:
    """Render ``error`` as a warning."""
    st.warning(format_error(error), icon=":material/warning:")


@contextmanager
def show_user_errors() -> Iterator[None]:
    """Render an ``EwomError`` that the block raises, and continue after the block."""
    try:
        yield
    except EwomError as error:
        render_error(error)


def render_verdict(verdict: Verdict, *, key_suffix: str = "") -> None:
    """Render ``verdict`` with its claim in bold. A second one on a page needs a ``key_suffix``."""
    get_state().page.verdicts.append(verdict.text)
    claim, evidence = escape_markdown(verdict.claim), escape_markdown(verdict.evidence)
    text = f"**{claim}:** {evidence}" if evidence else claim
    with st.container(border=True, key=f"verdict{key_suffix}"):
        icon = f":primary[:material/{_EFFECT_ICONS[verdict.effect]}:]"
        st.markdown(f"{icon} {text}", help=find_definitions(verdict.text))


def render_notes(notes: Iterable[str]) -> None:
    """Render ``notes``, collapsed if there are several, except those that repeat the audit."""
    lines = [
        f":material/info: {escape_markdown(note)}"
        for note in notes
        if not isinstance(note, AuditNote)
    ]
    if len(lines) > _MAX_EXPANDED_NOTES:
        title = f"{len(lines)} notes on what was used and left out"
        st.expander(title, icon=":material/info:", type="compact").caption("  \n".join(lines))
    elif lines:
        st.caption("  \n".join(lines))
