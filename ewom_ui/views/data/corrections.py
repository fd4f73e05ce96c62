"""The forms in which the user corrects how one table is read."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import batched
from typing import Any
from zoneinfo import available_timezones

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ewom_core.data.dataset import Dataset, DatasetKind, ReadOptions
from ewom_core.data.reader import TablePreview
from ewom_core.data.roles import ROLES_BY_KIND
from ewom_core.display_names import get_role_name
from ewom_core.labels import FIVE_LABELS
from ewom_core.stages import stage
from ewom_ui import datasets
from ewom_ui.components.messages import escape_markdown
from ewom_ui.state import LoadedTable, get_state

_WIDGETS_PER_ROW = 4
_MAX_LABEL_COUNT = 12
_DAY_FIRST_BY_LABEL = {"Detect": None, "Day first: 31/12": True, "Month first: 12/31": False}
_DECIMAL_COMMA_BY_LABEL = {"Detect": None, "Point: 1,234.5": False, "Comma: 1.234,5": True}


@stage("Reading", cache_size=1, private=True)
def preview_loaded_table(kind: DatasetKind, table: LoadedTable) -> TablePreview:
    """Return the first rows of ``table``, and its proposed roles as a table of ``kind``."""
    return table.spec.preview_source(kind)


def render_corrections_form(
    kind: DatasetKind, preview: TablePreview, dataset: Dataset | None
) -> None:
    """Render the form of roles and read options for the session's table of ``kind``.

    ``dataset`` is None if the table could not be read. Only changed values are stored, so the
    reader still infers the others.
    """
    table = get_state().tables[kind]
    requested = table.spec.options
    current = dataset.options if dataset else requested
    roles = dataset.roles if dataset else preview.roles
    with st.form(_build_form_key("corrections", table), border=False):
        selected_columns = _render_role_selectors(kind, preview.columns, roles)
        values = _render_format_options(kind, preview, current, roles)
        if kind == "posts" and "subject" not in roles:
            values["names"] = _render_alias_editor(current.names)
        if st.form_submit_button("Read it again", type="primary"):
            changes = {
                name: value for name, value in values.items() if value != getattr(current, name)
            }
            overrides = {
                role: column
                for role, column in selected_columns.items()
                if column != roles.get(role)
            }
            columns = {} if "sheet" in changes else {**requested.columns, **overrides}
            datasets.update_read_options(kind, columns=columns, **changes)
            st.rerun()


def render_labels_form(dataset: Dataset) -> None:
    """Render the form that maps the label codes of the posts ``dataset`` to sentiment classes."""
    mapping = dataset.options.labels
    with st.form(_build_form_key("labels", get_state().tables["posts"])):
        st.markdown("**What do the labels mean?** Codes differ between files, so we never guess.")
        with st.container(horizontal=True):
            selected = {
                code: st.selectbox(
                    escape_markdown(code),
                    FIVE_LABELS,
                    index=_find_index(FIVE_LABELS, mapping.get(code)),
                    placeholder="No label",
                    width=170,
                )
                for code in (dataset.unmapped_labels or tuple(mapping))[:_MAX_LABEL_COUNT]
            }
        if st.form_submit_button("Use these labels"):
            datasets.update_read_options(
                "posts", labels={code: label for code, label in selected.items() if label}
            )
            st.rerun()


def _build_form_key(name: str, table: LoadedTable) -> str:
    """Return a key that changes with the load and its options, which resets the form's widgets."""
    digest = hashlib.sha256(repr((table.files, table.spec.options)).encode()).hexdigest()
    return f"{name}-{table.token}-{digest[:8]}"


def _find_index(choices: Sequence[Any], value: object) -> int | None:
    return choices.index(value) if value in choices else None


def _render_role_selectors(
    kind: DatasetKind, columns: Sequence[str], roles: Mapping[str, str]
) -> dict[str, str | None]:
    """Render a selector for each role of ``kind``, and return the selected column by role."""
    # None is a choice, not a placeholder, so that a proposed column can be unassigned.
    choices = [None, *columns, *(column for column in roles.values() if column not in columns)]
    return {
        role: cell.selectbox(
            get_role_name(role),
            choices,
            index=choices.index(roles.get(role)),
            format_func=lambda column: "–" if column is None else column,
            placeholder="–",
        )
        for row in batched(ROLES_BY_KIND[kind], _WIDGETS_PER_ROW, strict=False)
        for cell, role in zip(st.columns(_WIDGETS_PER_ROW), row, strict=False)
    }


def _render_format_options(
    kind: DatasetKind, preview: TablePreview, current: ReadOptions, roles: Mapping[str, str]
) -> dict[str, Any]:
    """Render the sheet, date, number and rating options. Return them by ``ReadOptions`` field."""
    values: dict[str, Any] = {}
    cells = iter(st.columns(_WIDGETS_PER_ROW))
    if len(preview.sheets) > 1:
        sheets, stacked_label = [None, *preview.sheets], "All with the same columns"
        values["sheet"] = next(cells).selectbox(
            "Sheet",
            sheets,
            sheets.index(preview.sheet),
            format_func=lambda sheet: sheet or stacked_label,
            placeholder=stacked_label,
        )
    values["day_first"] = _render_optional_flag(
        next(cells), "Order of dates", _DAY_FIRST_BY_LABEL, current.day_first
    )
    if kind == "posts":
        zones = sorted(available_timezones() | {current.time_zone or "UTC"})
        values["time_zone"] = next(cells).selectbox(
            "Zone of times without one",
            zones,
            zones.index(current.time_zone) if current.time_zone else None,
            placeholder="Not stated",
        )
    else:
        values["decimal_comma"] = _render_optional_flag(
            next(cells), "Decimal mark", _DECIMAL_COMMA_BY_LABEL, current.decimal_comma
        )
    if "rating" in roles:
        # An unknown scale stays empty, so that submitting the form does not impose 1 to 5.
        low, high = map(float, current.rating_scale) if current.rating_scale else (None, None)
        with next(cells).container(horizontal=True, wrap=False):
            scale = (
                st.number_input("Worst rating", value=low, format="%g", placeholder="Detect"),
                st.number_input("Best rating", value=high, format="%g", placeholder="Detect"),
            )
        values["rating_scale"] = None if None in scale else scale
    return values


def _render_optional_flag(
    cell: DeltaGenerator, title: str, value_by_label: Mapping[str, bool | None], value: bool | None
) -> bool | None:
    index = list(value_by_label.values()).index(value)
    return value_by_label[cell.selectbox(title, list(value_by_label), index)]


def _render_alias_editor(names: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Render ``names`` as editable ``SUBJECT: ALIAS, ...`` lines, and return the parsed lines."""
    text = st.text_area(
        "Subjects to look for in the text: one a line, with other names after a colon",
        "\n".join(f"{subject}: {', '.join(aliases)}" for subject, aliases in names.items()),
        placeholder="AAPL: Apple, iPhone",
    )
    lines = (line.partition(":") for line in text.splitlines() if line.strip())
    return {
        subject.strip(): tuple(alias.strip() for alias in aliases.split(",") if alias.strip())
        for subject, _, aliases in lines
    }
