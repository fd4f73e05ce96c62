"""Runs a page under the lesson's card, or hides it until the step's question is answered."""

import json
from pathlib import Path

import streamlit as st

from ewom_ui.components.messages import escape_markdown, show_user_errors
from ewom_ui.lessons import cards
from ewom_ui.lessons.navigation import LessonPosition, get_position, open_linked_step
from ewom_ui.state import get_state

_PACKAGE_DIRECTORY = Path(__file__).parent


def run_page(page: st.Page) -> None:
    """Run ``page``, within the current lesson step if there is one."""
    with show_user_errors():
        open_linked_step()
    position = get_position()
    if position is None:
        page.run()
    elif position.page_title != page.title:
        cards.render_paused_card(position)
        page.run()
    else:
        _run_step(position, page)


def _run_step(position: LessonPosition, page: st.Page) -> None:
    """Render the card for ``position``, and run ``page`` only once its question is answered."""
    st.html(_PACKAGE_DIRECTORY / "cards.css")
    if position.url_parameters and "lesson" not in st.query_params:
        st.query_params.update(position.url_parameters)
    if position.step is None:
        cards.render_summary_card(position)
    elif position.guess is None:
        cards.render_question_card(position, position.step)
    else:
        # Replaces the question, whose stale elements would stay visible while the page runs.
        st.empty()
        card = cards.render_answer_card(position, position.step)
        page.run()
        if number := position.step.repeat_verdict:
            for verdict in get_state().page.verdicts[number - 1 : number]:
                card.markdown(f":primary[**The page's verdict.**] {escape_markdown(verdict)}")
        if not position.has_scrolled:
            position.has_scrolled = True
            source = (_PACKAGE_DIRECTORY / "scroll.js").read_text("utf-8")
            script = f"{{{source}\nscrollUnderCard({json.dumps(position.step.look_at)});}}"
            st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
