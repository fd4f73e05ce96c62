"""The session's position in a lesson, and navigation between steps."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import streamlit as st

from ewom_core.workspace.project import PageView
from ewom_ui import datasets, state, widget_state
from ewom_ui.lessons.course import Lesson, LessonStep, load_lessons, resolve_lesson_link

# These widgets say how to score the user's data, so they keep their values from step to step.
_PRESERVED_KEYS = ("model", "domain", "exchange")


@dataclass(slots=True)
class LessonPosition:
    """One step of a running lesson."""

    lesson: Lesson
    number: int
    """From 1. One past the last step is the summary."""
    uses_user_data: bool
    previous_view: PageView
    """The widget values before the lesson, which leaving restores."""
    guess: str | None = None
    """The user's answer. The page is hidden until there is one."""
    has_scrolled: bool = False

    @property
    def step(self) -> LessonStep | None:
        steps = self.lesson.steps
        return steps[self.number - 1] if self.number <= len(steps) else None

    @property
    def page_title(self) -> str:
        return self.step.page if self.step else "Home"

    @property
    def url_parameters(self) -> dict[str, str]:
        return {"lesson": self.lesson.name, "step": str(self.number)} if self.step else {}


@dataclass(slots=True)
class _LessonState:
    position: LessonPosition | None = None


def get_position() -> LessonPosition | None:
    """Return the session's position, or None if no lesson is running."""
    return state.get_component_state(_LessonState).position


def start_lesson(lesson: Lesson, number: int = 1, *, uses_user_data: bool = False) -> NoReturn:
    """Open step ``number`` of ``lesson``, on the demo or on the loaded data."""
    position = get_position()
    previous_view = position.previous_view if position else _record_view()
    _open_position(LessonPosition(lesson, number, uses_user_data, previous_view))


def open_step(position: LessonPosition, *, guess: str | None = None, **changes: Any) -> NoReturn:
    """Open ``position`` with the fields ``changes``. Without a ``guess``, its page is hidden."""
    _open_position(replace(position, guess=guess, has_scrolled=False, **changes))


def close_lesson(position: LessonPosition) -> NoReturn:
    """End the lesson at ``position``, and open Home with the earlier widget values."""
    state.get_component_state(_LessonState).position = None
    widget_state.navigate_to_view(replace(position.previous_view, page="Home"))


def open_linked_step() -> None:
    """Open the step that the URL names, unless it is open. Raises ``InvalidInputError``."""
    if "lesson" not in st.query_params:
        return
    requested = {"lesson": st.query_params["lesson"], "step": st.query_params.get("step", "1")}
    position = get_position()
    if position is None or position.url_parameters != requested:
        for key in requested:
            st.query_params.pop(key, None)
        uses_user_data = bool(position and position.uses_user_data)
        start_lesson(*resolve_lesson_link(*requested.values()), uses_user_data=uses_user_data)


def _open_position(position: LessonPosition) -> NoReturn:
    """Store ``position`` in the session, and navigate to its page with the step's presets."""
    position.uses_user_data &= position.lesson.can_run_on(state.get_state().datasets)
    step = position.step
    shows_user_data = position.uses_user_data and not (step and step.about == "demo")
    preserved = {
        key: value
        for key in _PRESERVED_KEYS
        if shows_user_data and (value := state.get_widget_value(key))
    }
    state.get_component_state(_LessonState).position = position
    preset = step.choices if step else {}
    values = {**preserved, **preset, datasets.SHOW_DEMO: not shows_user_data}
    widget_state.navigate_to(position.page_title, values)


def _record_view() -> PageView:
    """Return the current view, plus the typed texts that lessons replace and no URL holds."""
    view = widget_state.get_current_view()
    steps = (step for lesson in load_lessons().values() for step in lesson.steps)
    keys = filter(state.has_widget_value, {key for step in steps for key in step.choices})
    return replace(view, choices={key: state.get_widget_value(key) for key in keys} | view.choices)
