"""The dialog for one term: its concordance, and its volume and sentiment over time."""

import html
from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st
from plotly.graph_objects import Figure
from streamlit.delta_generator import DeltaGenerator

from ewom_core import plotting
from ewom_core.analyses.terms.options import MAX_EXAMPLE_POST_COUNT, TermsOptions
from ewom_core.analyses.terms.pipeline import TermsAnalysis
from ewom_ui import state
from ewom_ui.components import widgets
from ewom_ui.components.messages import render_verdict, show_user_errors
from ewom_ui.components.options import render_option
from ewom_ui.views.terms import inputs

_MAX_TERM_LENGTH = 200
_HIGHLIGHT_STYLE = (
    f"font-weight:600;padding:1px 4px;border-radius:4px;background:{plotting.ACCENT}40"
)


@dataclass(slots=True)
class TermDialogState:
    """The number of times that the dialog has been closed."""

    close_count: int = 0


def render_selectable_term_chart(figure: Figure) -> None:
    """Render ``figure`` and a text box. A click on a point or a typed term opens the dialog."""
    # A new key after each dialog clears the selection, so that a term can be clicked again.
    key = f"term chart {state.get_component_state(TermDialogState).close_count}"

    def select_term() -> None:
        for point in state.get_widget_value(key).selection.points[:1]:
            state.set_widget_value("term", point["customdata"][0])

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(":material/ads_click: Click a term to read it in context.", width="stretch")
        render_option(
            TermsOptions,
            "term",
            placeholder="Or type one",
            label_visibility="collapsed",
            width=220,
        )
    alt = "Terms, each of which can be clicked"
    widgets.render_chart(figure, alt, key=key, on_select=select_term, selection_mode="points")


def render_selected_term(analysis: TermsAnalysis) -> None:
    """Open the dialog if a term is selected. Its sentiment is added once the posts are scored."""
    if not (term := state.get_widget_value("term", "").strip()):
        return
    progress_areas: list[DeltaGenerator] = []
    _render_term_dialog(analysis.with_options(term=term[:_MAX_TERM_LENGTH]), progress_areas.append)
    # Outside the dialog's fragment, because a fragment's button could not interrupt the wait.
    for area in progress_areas:
        with area, show_user_errors():
            inputs.wait_for_scores(analysis)
            st.rerun()


def _close_dialog() -> None:
    state.set_widget_value("term", "")
    state.get_component_state(TermDialogState).close_count += 1


@st.dialog("A term in context", width="large", on_dismiss=_close_dialog)
def _render_term_dialog(
    analysis: TermsAnalysis, request_scoring: Callable[[DeltaGenerator], None]
) -> None:
    """Render the term's usage. Without scores, pass ``request_scoring`` an area for progress."""
    with show_user_errors():
        has_scores = inputs.has_scores(analysis)
        analysis = analysis.with_options(sentiment=has_scores)
        render_verdict(analysis.term_usage.verdict, key_suffix="term")
        left, right = st.columns(2)
        with left:
            _render_concordance(analysis)
        for figure in analysis.term_usage.figures.values():
            with right:
                widgets.render_chart(figure, "The term's posts and sentiment over time")
        if has_scores:
            inputs.render_term_downloads(analysis, "term")
        else:
            request_scoring(st.container())


def _render_concordance(analysis: TermsAnalysis) -> None:
    """Render the term's keyword-in-context lines as escaped HTML, with the keyword highlighted."""
    lines = analysis.concordance
    paragraphs = "".join(
        f'<p style="margin:0 0 .7rem">{before}'
        f'<span style="{_HIGHLIGHT_STYLE}">{keyword}</span>{after}</p>'
        for before, keyword, after in (map(html.escape, line) for line in lines)
    )
    st.container(height=360, border=False).html(f'<div class="context">{paragraphs}</div>')
    if len(lines) == MAX_EXAMPLE_POST_COUNT:
        st.caption(f"{len(lines)} distinct posts, spread evenly through those that use it.")
