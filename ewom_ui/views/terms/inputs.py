"""What the Explore views share: the counting options, the analysis, its scores and downloads."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from ewom_core.analyses.terms.options import TermsOptions
from ewom_core.analyses.terms.pipeline import TermsAnalysis
from ewom_ui import datasets, state
from ewom_ui.components import export, sidebar
from ewom_ui.components.options import get_options, render_option
from ewom_ui.jobs import DashboardContext

_NGRAM_RANGES = {"1": (1, 1), "2": (2, 2), "3": (3, 3), "1–2": (1, 2), "1–3": (1, 3)}


@dataclass(slots=True)
class TermScoringState:
    """The posts, model and domain that this page last finished scoring."""

    completed: tuple[object, ...] = ()


def render_choice_control(label: str, choices: list[str], key: str, help: str | None = None) -> str:
    """Render a segmented control that is bound to the URL as ``key``, and return its choice."""
    return st.segmented_control(
        label, choices, default=choices[0], required=True, key=key, bind="query-params", help=help
    )


def render_counting_options() -> dict[str, Any]:
    """Render the counting options. Return those whose widgets hold another type than they do.

    Links and projects store a label for ``ngrams``, a string for ``ignore``, a Boolean for
    ``cashtags`` and a percentage for ``max_share``.
    """
    ngram_label = render_option(
        TermsOptions, "ngrams", st.segmented_control, choices=list(_NGRAM_RANGES), default="1"
    )
    with st.popover("More", icon=":material/tune:"):
        render_option(TermsOptions, "form", st.segmented_control)
        render_option(TermsOptions, "stop_words", st.segmented_control)
        ignore = render_option(
            TermsOptions, "ignore", st.text_input, value="", placeholder="inc, via"
        )
        show_cashtags = st.toggle("Rank cashtags too", key="cashtags", bind="query-params")
        render_option(TermsOptions, "min_posts")
        max_percent = render_option(
            TermsOptions,
            "max_share",
            st.slider,
            min_value=1,
            max_value=100,
            value=100,
            format="%d%%",
        )
        render_option(TermsOptions, "formula", st.segmented_control)
    return {
        "ngrams": _NGRAM_RANGES[ngram_label],
        "ignore": ignore.replace(",", " ").split(),
        "cashtags": "show" if show_cashtags else "hide",
        "max_share": max_percent / 100,
    }


def render_term_inputs(counting_values: dict[str, Any]) -> TermsAnalysis:
    """Name the data, render the sidebar and count the terms. Return an analysis without queries.

    ``counting_values`` come from ``render_counting_options``. Each view sets its own query.
    """
    posts = datasets.get_posts()
    sidebar.render_data_badge(posts)
    with datasets.show_demo_offer_on_error():
        posts.require_roles("text", operation="Exploring terms")
    options = get_options(
        TermsOptions,
        **counting_values,
        **sidebar.select_scoring(posts),
        by=None,
        term=None,
        topics=None,
        sentiment=True,
    )
    analysis = TermsAnalysis({"posts": posts}, options, DashboardContext())
    _ = analysis.tfidf_matrix  # Its progress bar and its errors belong above the view.
    return analysis


def has_scores(analysis: TermsAnalysis) -> bool:
    """Return whether ``wait_for_scores`` last completed for the posts and model of ``analysis``."""
    return state.get_component_state(TermScoringState).completed == _get_scoring_inputs(analysis)


def wait_for_scores(analysis: TermsAnalysis) -> None:
    """Score the posts of ``analysis``. This may take minutes, so render everything else first."""
    scoring = state.get_component_state(TermScoringState)
    scoring.completed = ()
    _ = analysis.scored_corpus
    scoring.completed = _get_scoring_inputs(analysis)


def _get_scoring_inputs(analysis: TermsAnalysis) -> tuple[object, ...]:
    return analysis.corpus.posts.fingerprint, analysis.options.model, analysis.options.domain


def render_term_downloads(analysis: TermsAnalysis, stem: str) -> None:
    """Render the downloads of ``analysis``, with file names that start with ``stem``."""
    command = datasets.build_command("terms", analysis.effective_options)
    export.render_downloads(lambda: analysis.result, stem, command)
