"""The controls that the two response pages share: the reviews, their options and the firm."""

from datetime import date
from typing import Any, Literal

import streamlit as st

from ewom_core.analyses.responses.options import NEGATIVE_OPTION, ResponseEffectOptions
from ewom_core.analyses.responses.pipeline import ResponseEffectAnalysis
from ewom_core.analyses.simulation.options import SimulationOptions
from ewom_ui import datasets, state
from ewom_ui.components import sidebar
from ewom_ui.components.options import render_option
from ewom_ui.jobs import DashboardContext

_NO_EFFECT_KEY = "useless_replies"


def get_demo_name() -> str:
    """Return the name of the demo that the classroom toggle selects."""
    return "responses-no-effect" if state.get_widget_value(_NO_EFFECT_KEY) else "responses"


def get_onset_overrides() -> dict[str, date]:
    """Return the session's mutable mapping of firm to onset date, for the current posts."""
    fingerprint = datasets.get_posts(demo_name=get_demo_name()).fingerprint
    return state.get_state().edits.response_start_dates.setdefault(fingerprint, {})


def render_review_inputs() -> tuple[ResponseEffectAnalysis, dict[str, Any]]:
    """Name the data and render the sidebar. Return the analysis, and its options by name.

    If the posts lack ratings or times, render the error and end the run.
    """
    if datasets.is_demo_active():
        st.sidebar.toggle(
            "Classroom: make replies useless",
            key=_NO_EFFECT_KEY,
            bind="query-params",
            help="The same simulated hotels, with the effect of replying set to zero.",
        )
    posts = datasets.get_posts(demo_name=get_demo_name())
    sidebar.render_data_badge(posts)
    with datasets.show_demo_offer_on_error():
        posts.require_roles("rating", "time", operation="This page")
    with st.sidebar:
        thresholds = list(NEGATIVE_OPTION.labels)
        negative = render_option(ResponseEffectOptions, "negative", choices=thresholds)
        window = render_option(ResponseEffectOptions, "window", step=5)
    filters = sidebar.select_filters(posts)
    began = {
        subject: day
        for subject, day in get_onset_overrides().items()
        if not filters.subjects or subject in filters.subjects
    }
    values: dict[str, Any] = {
        "negative": negative,
        "window": window,
        "filters": filters,
        "began": began,
    }
    options = ResponseEffectOptions(**values)
    return ResponseEffectAnalysis({"posts": posts}, options, DashboardContext()), values


def select_firm(
    analysis: ResponseEffectAnalysis, *, default_pattern: Literal["starts", "rarely"]
) -> str:
    """Render the firm selector, unless there is one firm, and return the firm's name.

    The default is the first firm whose response pattern is ``default_pattern``, if any.
    """
    reviews = analysis.reviews
    subjects = list(reviews.firms)
    if len(subjects) == 1:
        return subjects[0]
    matches = reviews.filter_by_response_pattern(default_pattern)
    default = matches[0].subject if matches else subjects[0]
    return render_option(
        SimulationOptions, "firm", choices=subjects, default=default, help=None, width=280
    )
