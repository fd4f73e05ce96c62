"""Forms that change the word lists and the lexicon. Submitting one refits every model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import polars as pl
import streamlit as st

from ewom_core.display_names import get_display_name
from ewom_core.errors import InvalidInputError
from ewom_core.sentiment.features.edits import (
    MAX_EDITS_BYTES,
    SHIFTER_TYPES,
    LexiconEdits,
    normalize_term,
    parse_edits,
    split_words,
)
from ewom_core.sentiment.features.taxonomy import ASPECTS, SENTIMENT_GROUPS
from ewom_ui.components import export
from ewom_ui.components.messages import show_user_errors
from ewom_ui.views.features import controls

_EDITABLE_COLUMNS: dict[str, tuple[str, Sequence[str]]] = {
    "groups": ("group", SENTIMENT_GROUPS),
    "aspects": ("aspect", ASPECTS),
}
_COLUMN_FORMATS = {"information_gain": "%.4f", "lean": "%+.2f", "weight": "%.1f"}


@contextmanager
def _open_edit_form(name: str, title: str) -> Iterator[str]:
    """Open the form ``name``. Yield a widget key that changes with the edits, to reset fields."""
    with st.form(name), show_user_errors():
        st.markdown(f"**{title}**")
        yield f"{name}-{hash(repr(controls.get_edits()))}"


def _render_apply_button() -> bool:
    """Render the form's submit button, and return whether it was clicked."""
    with st.container(horizontal=True, vertical_alignment="center"):
        is_clicked = st.form_submit_button("Apply and refit", icon=":material/refresh:")
        st.caption("Edits made after seeing the test scores flatter them.", width="stretch")
    return is_clicked


def render_synonym_editor() -> None:
    """Render the synonym groups as an editable table."""
    rows = [(name, ", ".join(words)) for name, words in controls.get_edits().synonyms.items()]
    table = pl.DataFrame(rows, {"Name": pl.String, "Synonyms": pl.String}, orient="row")
    with _open_edit_form("synonyms", "Synonym groups: their words are counted as one") as key:
        edited = st.data_editor(
            table.to_pandas(), num_rows="dynamic", hide_index=True, key=key, alt="Synonym groups"
        )
        if _render_apply_button():
            groups: dict[str, tuple[str, ...]] = {}
            for name, synonyms in edited.fillna("").to_numpy().tolist():
                if words := (*filter(None, [normalize_term(name)]), *split_words(synonyms)):
                    groups[words[0]] = (*groups.get(words[0], ()), *words[1:])
            controls.update_edits(synonyms=groups)


def render_shifter_editor() -> None:
    """Render a text area for each list of valence shifters."""
    shifters = controls.get_edits().shifters
    with _open_edit_form("shifters", "The words that shift what follows them") as key:
        texts = {
            name: column.text_area(
                get_display_name(name),
                " ".join(shifters.get(name, ())),
                height=140,
                key=f"{key}-{name}",
            )
            for name, column in zip(SHIFTER_TYPES, st.columns(len(SHIFTER_TYPES)), strict=True)
        }
        if _render_apply_button():
            controls.update_edits(
                shifters={name: split_words(text) for name, text in texts.items()}
            )


def render_lexicon_editor(
    rows: pl.DataFrame, section: Literal["groups", "aspects"], title: str
) -> None:
    """Render the features in ``rows`` with one editable column, and fields for another word.

    ``section`` names the field of ``LexiconEdits`` that receives the changes.
    """
    column, choices = _EDITABLE_COLUMNS[section]
    config = {
        name: st.column_config.NumberColumn(
            get_display_name(name), format=_COLUMN_FORMATS.get(name)
        )
        if dtype.is_numeric()
        else st.column_config.Column(get_display_name(name))
        for name, dtype in rows.schema.items()
    }
    config[column] = st.column_config.SelectboxColumn(
        get_display_name(column), options=choices, required=True
    )
    with _open_edit_form(
        section, f"{title}: double-click a feature's {column} to change it"
    ) as key:
        edited = st.data_editor(
            rows.to_pandas(),
            column_config=config,
            disabled=[name for name in rows.columns if name != column],
            hide_index=True,
            key=key,
            alt=title,
        )
        with st.container(horizontal=True):
            word = st.text_input("Or name a word, even a rare one", max_chars=80, key=f"{key}-word")
            choice = st.selectbox(f"Its {column}", choices, index=None, key=f"{key}-choice")
        if _render_apply_button():
            if bool(word.strip()) != bool(choice):
                raise InvalidInputError(f"Give both a word and its {column}, or neither.")
            changed = edited[edited[column] != rows[column].to_numpy()]
            overrides = dict(zip(changed["feature"], changed[column], strict=True))
            overrides |= {normalize_term(word): choice} if choice else {}
            controls.update_edits(
                **{section: {**getattr(controls.get_edits(), section), **overrides}}
            )


def render_edits_file_controls(edits: LexiconEdits) -> None:
    """Render a download of ``edits``, and a form that replaces them from an uploaded file."""
    st.caption(
        "The synonym groups, the shifters and your changes to groups and aspects, as one file."
    )
    export.render_download("Download the edits", edits.to_json, controls.EDITS_FILE)
    with st.form("edits file", clear_on_submit=True), show_user_errors():
        file = st.file_uploader(
            "Edits that you downloaded before", "json", max_upload_size=MAX_EDITS_BYTES // 10**6
        )
        if st.form_submit_button("Load the edits") and file:
            controls.set_edits(parse_edits(file.getvalue()))
            st.rerun()
