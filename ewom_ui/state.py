"""The state of one browser session. This is the only module that uses ``st.session_state``.

Widgets keep their values under their own keys. Everything else is in one ``SessionState``.
"""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from ewom_core.data.dataset import Dataset, DatasetKind, ReadOptions
from ewom_core.errors import EwomError
from ewom_core.results import Result
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.workspace.inputs import DatasetSpec
from ewom_core.workspace.project import UserEdits

STATE_KEY = "ewom_state"


@dataclass(frozen=True, slots=True)
class LoadedTable:
    """A table that the user loaded, before it is read."""

    spec: DatasetSpec
    files: tuple[str, ...]
    """Its names on the command line. Empty for pasted or fetched data."""
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Identifies one load, so that loading a path again rereads the file."""
    assumes_utc: bool = False
    """Whether a reopened project read its times without a zone as UTC.

    ``spec`` does not say so, since that would change the fingerprint in the project's records.
    """

    @property
    def options(self) -> ReadOptions:
        """The reading options that reproduce this table on the command line."""
        if self.assumes_utc and not self.spec.options.time_zone:
            return self.spec.with_options(time_zone="UTC").options
        return self.spec.options


@dataclass(slots=True)
class PageContext:
    """What the current run of a page has rendered so far."""

    title: str
    datasets: list[Dataset] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)
    option_titles: dict[str, str] = field(default_factory=dict)
    """The label of each option's widget, by the option's name."""
    build_result: Callable[[], Result] | None = None
    """Returns the result that the page's downloads hold."""


@dataclass(slots=True)
class SessionState:
    """Everything that a session holds, apart from its widgets' values."""

    tables: dict[DatasetKind, LoadedTable] = field(default_factory=dict)
    datasets: dict[DatasetKind, Dataset] = field(default_factory=dict)
    """The ``tables`` that were read successfully."""
    read_errors: dict[DatasetKind, EwomError] = field(default_factory=dict)
    custom_models: dict[str, SentimentModel] = field(default_factory=dict)
    """The models that the user trained or loaded, by name."""
    edits: UserEdits = field(default_factory=UserEdits)
    page: PageContext = field(default_factory=lambda: PageContext("Home"))
    components: dict[type, Any] = field(default_factory=dict)
    """The state that only one component uses, by its class. See ``get_component_state``."""


def get_state() -> SessionState:
    """Return this session's state, creating it on first use."""
    if STATE_KEY not in st.session_state:
        st.session_state[STATE_KEY] = SessionState()
    return st.session_state[STATE_KEY]


def get_component_state[T](state_class: Callable[[], T]) -> T:
    """Return this session's instance of ``state_class``, creating it on first use.

    Define the class in a module: a page script's classes are new objects on every run.
    """
    components: dict[Any, Any] = get_state().components
    if state_class not in components:
        components[state_class] = state_class()
    return components[state_class]


def has_widget_value(key: str) -> bool:
    """Return whether the widget ``key`` has a value, from this run or an earlier one."""
    return key in st.session_state


def get_widget_value(key: str, default: Any = None) -> Any:
    """Return the value of the widget ``key``, or ``default`` if it has none."""
    return st.session_state.get(key, default)


def set_widget_value(key: str, value: Any) -> None:
    """Set the widget ``key``. Call this in a callback, or before the widget is rendered."""
    st.session_state[key] = value


def set_widget_values(**values: Any) -> None:
    """Set several widgets, by key, as ``set_widget_value`` does."""
    st.session_state.update(values)


def set_widget_default(key: str, value: Any) -> None:
    """Set the widget ``key`` unless it has a value."""
    st.session_state.setdefault(key, value)


def reset_widget(key: str) -> None:
    """Discard the value of the widget ``key``, so that it returns to its default."""
    st.session_state.pop(key, None)
