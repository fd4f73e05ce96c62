"""The cards of a lesson: question, answer, summary and pause."""

from typing import Any
from urllib.parse import urlencode

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ewom_ui import access, datasets, menu
from ewom_ui.components.messages import escape_markdown
from ewom_ui.lessons.course import LessonStep, load_lessons
from ewom_ui.lessons.navigation import LessonPosition, close_lesson, open_step, start_lesson
from ewom_ui.state import get_state

_COLUMN_COUNT = 3


def render_lesson_menu() -> None:
    """Render a menu button that starts the selected lesson."""
    titles = {lesson.title: lesson for lesson in load_lessons().values()}
    if title := st.menu_button("Start a lesson", list(titles), icon=":material/school:"):
        start_lesson(titles[title])


def render_lesson_cards() -> None:
    """Render the grid of lessons on Home."""
    st.subheader("Lessons, about ten minutes each", anchor=False)
    cells = [
        cell
        for _ in range(0, len(load_lessons()), _COLUMN_COUNT)
        for cell in st.columns(_COLUMN_COUNT)
    ]
    for cell, lesson in zip(cells, load_lessons().values(), strict=False):
        with cell.container(border=True, height="stretch", gap="xxsmall"):
            label = f"**{lesson.title}**"
            if st.button(label, f"start-{lesson.name}", icon=":material/school:", type="tertiary"):
                start_lesson(lesson)
            st.caption(lesson.summary)
            if lesson.can_run_on(get_state().datasets) and st.button(
                "Run it on your data", f"own-{lesson.name}", size="small"
            ):
                start_lesson(lesson, uses_user_data=True)
    st.caption("A lesson sets the pages' controls. Leaving it puts your own choices back.")


def render_question_card(position: LessonPosition, step: LessonStep) -> None:
    """Render the question of ``step``, with the button that reveals its page."""
    with st.container(border=True, key="lesson_slide"):
        _render_toolbar(position)
        st.header(step.title, anchor=False)
        st.markdown(step.before)
        guess = st.radio(
            f"**{step.question}**",
            step.options,
            index=None,
            key=f"guess-{position.lesson.name}-{position.number}",
            width="stretch",
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button(
                "Reveal", icon=":material/visibility:", type="primary", disabled=not guess
            ):
                open_step(position, guess=guess)
            _render_data_switch(position, step)
            st.caption(f"{'' if guess else 'Choose an answer first.'} {_describe_data(step)}")


def render_answer_card(position: LessonPosition, step: LessonStep) -> DeltaGenerator:
    """Render the feedback on the guess at ``position``, and return the card's container."""
    with (card := st.container(border=True, key="lesson_answer", gap="xsmall")):
        _render_toolbar(position)
        source = f" :small[:gray[{step.source}]]" if step.source else ""
        st.markdown(f"{_format_feedback(position, step)} {step.why}{source}")
        if step.look_at:
            st.container(key="lesson_pointer").caption(f"Scroll down to “{step.look_at}”.")
    return card


def render_summary_card(position: LessonPosition) -> None:
    """Render the key points that end the lesson at ``position``."""
    lesson = position.lesson
    with st.container(border=True, key="lesson_slide"):
        _render_toolbar(position)
        st.header("What to remember", anchor=False)
        st.markdown("\n".join(f"- {point}" for point in lesson.remember))
        if lesson.can_run_on(get_state().datasets):
            _render_restart_button(position)
        elif lesson.bring:
            st.page_link(
                menu.create_page("Data"),
                label=f"Now try it on real data: load {lesson.bring}",
                icon=":material/upload:",
            )


def render_paused_card(position: LessonPosition) -> None:
    """Render the way back to ``position``, for a user who opened another page."""
    with _create_row(border=True, key="lesson_paused"):
        st.markdown(f":material/school: **{position.lesson.title}** is paused.", width="stretch")
        if position.lesson.can_run_on(get_state().datasets) and not position.uses_user_data:
            _render_restart_button(position)
        if st.button("Return to the lesson", size="small"):
            open_step(position, guess=position.guess)
        _render_leave_button(position)


def _create_row(**arguments: Any) -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="center", gap="xsmall", **arguments)


def _render_toolbar(position: LessonPosition) -> None:
    """Render the step number, heading and navigation buttons for ``position``."""
    step, step_count = position.step, len(position.lesson.steps)
    prefix = f"{position.number} of {step_count}" if step else "Summary"
    heading = f"**{step.title}**" if step and position.guess else position.lesson.title
    with _create_row(key="lesson_bar"):
        st.markdown(f":violet-badge[:material/school: {prefix}] {heading}", width="stretch")
        if st.button("Back", size="small", disabled=position.number == 1):
            open_step(position, number=position.number - 1)
        if step and st.button(
            "Next", size="small", type="primary" if position.guess else "secondary"
        ):
            open_step(position, number=position.number + 1)
        if position.guess and st.button("Reset controls", size="small"):
            open_step(position, guess=position.guess)
        if step:
            _render_link(position)
        _render_leave_button(position)


def _format_feedback(position: LessonPosition, step: LessonStep) -> str:
    """Return Markdown that grades the user's guess against the correct answer of ``step``.

    If the answer depends on the data and the data is the user's, the guess is only repeated.
    """
    if step.about != "general" and not datasets.is_demo_active():
        return f"**Your data's own answer is below.** You said “{position.guess}”."
    badge = ":blue-badge[Right]" if position.guess == step.right else ":orange-badge[Not quite]"
    prefix = "" if step.about == "general" else "On the simulated demo, as preset: "
    return f"{badge} {prefix}**{step.right}.**"


def _describe_data(step: LessonStep) -> str:
    """Return a Markdown sentence naming the active data, or "" if ``step`` is a general one."""
    if step.about == "general":
        return ""
    if datasets.is_demo_active():
        return "The data is a simulated demo."
    names = ", ".join(dataset.name for dataset in get_state().datasets.values())
    return f"The data is yours: {escape_markdown(names)}."


def _render_data_switch(position: LessonPosition, step: LessonStep) -> None:
    can_switch = step.about != "demo" and position.lesson.can_run_on(get_state().datasets)
    if can_switch and st.button("Use the demo" if position.uses_user_data else "Use your data"):
        open_step(position, uses_user_data=not position.uses_user_data)


def _render_restart_button(position: LessonPosition) -> None:
    """Render a button that restarts the lesson, switching between the demo and the user's data."""
    label = (
        "Run the lesson on the demo" if position.uses_user_data else "Run the lesson on your data"
    )
    if st.button(label, size="small", type="primary"):
        start_lesson(position.lesson, uses_user_data=not position.uses_user_data)


def _render_link(position: LessonPosition) -> None:
    """Render a popover with the URL of the step at ``position``."""
    with st.popover("Link", size="small"):
        st.code(f"{st.context.url or ''}?{urlencode(position.url_parameters)}", language=None)
        local_note = " It works on this computer only: `ewom app --share` serves a class."
        st.caption(f"Opens this step's question, on the demo.{local_note * access.is_private()}")


def _render_leave_button(position: LessonPosition) -> None:
    if st.button("Leave", size="small"):
        close_lesson(position)
