"""Saving, restoring and presetting the widgets of every page, for projects and lessons."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, NoReturn

import streamlit as st

from ewom_core.workspace.project import PageView
from ewom_ui import menu, state
from ewom_ui.streamlit_internals import clear_history_navigation

# These URL parameters describe the visit, not an analysis.
_UNSAVED_KEYS = ("lesson", "step", "source")
_SIDEBAR_KEYS = ("model", "domain", "subjects", "dates", "column", "values", "exchange")
_KEYS_OUTSIDE_URL = ("show_demo", "events")
_SCALAR_TYPES = str | bool | int | float | None


@dataclass(slots=True)
class NavigationState:
    """What must survive a change of page."""

    changed_keys: set[str] = field(default_factory=lambda: set(_KEYS_OUTSIDE_URL))
    """The widgets, on any page, that have left their defaults."""
    sidebar_parameters: dict[str, list[str]] = field(default_factory=dict)
    destination: tuple[str, Mapping[str, Any]] | None = None
    """The page and widget values that ``navigate_to`` is about to apply."""


def _get_navigation() -> NavigationState:
    return state.get_component_state(NavigationState)


def track_changed_widgets() -> None:
    """Record the widgets in the URL, which names only the current page's non-default ones."""
    navigation = _get_navigation()
    navigation.changed_keys.update(
        key for key in st.query_params if state.has_widget_value(key) and key not in _UNSAVED_KEYS
    )
    navigation.sidebar_parameters = {
        key: st.query_params.get_all(key) for key in _SIDEBAR_KEYS if key in st.query_params
    }


def clear_sidebar_parameters() -> None:
    """Keep ``restore_widgets`` from putting the last sidebar values back into the URL."""
    _get_navigation().sidebar_parameters = {}


def restore_widgets(page_title: str) -> None:
    """On a change to ``page_title``, keep Streamlit from resetting widgets that pages share."""
    if page_title == state.get_state().page.title:
        return
    clear_history_navigation()
    state.set_widget_values(**_get_changed_values())
    for key, texts in _get_navigation().sidebar_parameters.items():
        if key not in st.query_params:
            st.query_params[key] = texts


def get_current_view() -> PageView:
    """Return the current page, its verdicts, and the non-default widget values of all pages."""
    values = _get_changed_values()
    date_ranges = {
        key: list(value)
        for key, value in values.items()
        if isinstance(value, tuple) and any(isinstance(item, date) for item in value)
    }
    choices = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in values.items()
        if key not in date_ranges
    }
    page = state.get_state().page
    return PageView(page.title, choices, date_ranges, tuple(page.verdicts))


def navigate_to(page_title: str, widget_values: Mapping[str, Any]) -> NoReturn:
    """Open ``page_title`` with ``widget_values``, by key, and all other widgets at their defaults.

    Call it before the current page's widgets are rendered. An invalid value is ignored.
    """
    _get_navigation().destination = (page_title, widget_values)
    _reset_changed_widgets()
    st.switch_page(menu.create_redirect_page())


def navigate_with_changes(page_title: str, changes: Mapping[str, Any]) -> NoReturn:
    """Open ``page_title`` with the widget values ``changes``, keeping all the others."""
    view = get_current_view()
    navigate_to_view(replace(view, page=page_title, choices={**view.choices, **changes}))


def navigate_to_view(view: PageView) -> NoReturn:
    """Open the page of ``view`` with its widget values."""
    date_ranges = {key: tuple(days) for key, days in view.dates.items()}
    navigate_to(view.page, {**view.choices, **date_ranges})


def apply_pending_navigation() -> NoReturn:
    """Complete ``navigate_to`` from the redirect page, whose URL holds no old values."""
    navigation = _get_navigation()
    if navigation.destination is None:  # The browser's Back button led here.
        st.switch_page(menu.create_page("Home"))
    (page_title, values), navigation.destination = navigation.destination, None
    _reset_changed_widgets()
    # A project file may name any key, but must not replace what is no widget's value.
    settable = {
        key: value for key, value in values.items() if _is_widget_value(state.get_widget_value(key))
    }
    state.set_widget_values(**settable)
    navigation.changed_keys.update(settable)
    clear_sidebar_parameters()
    st.switch_page(menu.create_page(page_title if page_title in menu.MENU else "Home"))


def _get_changed_values() -> dict[str, Any]:
    keys = filter(state.has_widget_value, sorted(_get_navigation().changed_keys))
    values = {key: state.get_widget_value(key) for key in keys}
    return {key: value for key, value in values.items() if _is_widget_value(value)}


def _reset_changed_widgets() -> None:
    for key in _get_changed_values():
        state.reset_widget(key)


def _is_widget_value(value: object) -> bool:
    """Return whether ``value`` is a scalar, or a list or tuple of scalars and dates."""
    if isinstance(value, list | tuple):
        return all(isinstance(item, _SCALAR_TYPES | date) for item in value)
    return isinstance(value, _SCALAR_TYPES)
