"""The Explore tab: top terms, a comparison of two groups, topics, search and the matrix."""

import polars as pl
import streamlit as st

from ewom_core.analyses.terms.options import (
    COMPLEMENT_GROUP,
    PERIOD_FORMATS,
    SENTIMENT_GROUPING,
    TermsOptions,
)
from ewom_core.analyses.terms.pipeline import TermsAnalysis
from ewom_core.display_names import get_display_name
from ewom_core.results import Result
from ewom_ui.components import sidebar, widgets
from ewom_ui.components.messages import escape_markdown, render_notes, render_verdict
from ewom_ui.components.options import render_option
from ewom_ui.views.terms import document_views, inputs, term_dialog, topic_view

_HEAD_TAIL_ROW_COUNT = 500
_SHARE_FORMATS = dict.fromkeys(("share", "first_share", "second_share"), "percent")
_COLUMN_FORMATS = _SHARE_FORMATS | {"weight": "%.4f", "q_value": "%.3f", "z": "%.1f"}


def render_explore_tab() -> None:
    """Render the view selector and the counting options, then the selected view."""
    views = {
        "Top terms": _render_top_terms,
        "Two groups": _render_group_comparison,
        "Topics": topic_view.render_topics,
        "Search": document_views.render_search,
        "The matrix": document_views.render_document_term_matrix,
    }
    header = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view_name = inputs.render_choice_control("Show", list(views), "show")
        counting_values = inputs.render_counting_options()
    with header:
        analysis = inputs.render_term_inputs(counting_values)
    views[view_name](analysis)


def _list_groupings(analysis: TermsAnalysis) -> list[str]:
    """Return the values of ``by`` that the filtered posts allow."""
    choices = sidebar.get_filter_choices(analysis.corpus.posts)
    subject = ["subject"] if len(choices.subjects) > 1 else []
    periods = list(PERIOD_FORMATS) if choices.date_range else []
    names = [*subject, SENTIMENT_GROUPING, *periods, *choices.columns]
    # Labels must be unique: a column "Month" replaces the period "month".
    return list({get_display_name(name): name for name in names}.values())


def _group_posts(analysis: TermsAnalysis, by: str) -> TermsAnalysis:
    """Return ``analysis`` grouped by ``by``, after scoring the posts if the groups require it."""
    analysis = analysis.with_options(by=by)
    if analysis.requires_scores:
        inputs.wait_for_scores(analysis)
    return analysis


def _render_top_terms(analysis: TermsAnalysis) -> None:
    """Render the top terms by mean weight, or each group's by log-odds if the user groups them."""
    by = render_option(
        TermsOptions,
        "by",
        choices=_list_groupings(analysis),
        placeholder="Nothing",
        format_func=get_display_name,
        width=240,
    )
    if by:
        analysis = _group_posts(analysis, by)
        _render_term_result(analysis, analysis.group_terms, analysis.group_explanation)
    else:
        _render_term_result(analysis, analysis.top_terms, _explain_mean_weight(analysis))


def _render_group_comparison(analysis: TermsAnalysis) -> None:
    """Render selectors for a grouping and two groups, and the terms that distinguish the two."""
    controls = st.container(horizontal=True)
    by = controls.selectbox(
        "Groups of",
        _list_groupings(analysis),
        format_func=get_display_name,
        key="groups_of",
        bind="query-params",
    )
    analysis = _group_posts(analysis, by)
    names = analysis.group_names
    if {"positive", "negative"} <= set(names):
        names = list(dict.fromkeys(["positive", "negative", *names]))
    first = controls.selectbox("Compare", names, key="first", bind="query-params")
    other_names = [*(name for name in names if name != first), COMPLEMENT_GROUP]
    second = controls.selectbox("with", other_names, key="second", bind="query-params")
    selected = (first,) if second == COMPLEMENT_GROUP else (first, second)
    analysis = analysis.with_options(compare=selected)
    _render_term_result(analysis, analysis.contrast, analysis.group_explanation)


def _render_term_result(analysis: TermsAnalysis, result: Result, explanation: str) -> None:
    """Render ``result``, the single-table result of one query of ``analysis``."""
    render_verdict(result.verdict)
    widgets.render_data_warnings(analysis.corpus.posts)
    render_notes(result.notes)
    ((name, table),) = result.frames.items()
    if table.height:
        with st.container(border=True, key="terms"):
            term_dialog.render_selectable_term_chart(result.figures[name])
    if (expander := st.expander("The numbers", key="numbers", on_change="rerun")).open:
        if table.height > 2 * _HEAD_TAIL_ROW_COUNT:
            table = pl.concat([table.head(_HEAD_TAIL_ROW_COUNT), table.tail(_HEAD_TAIL_ROW_COUNT)])
        with expander:
            widgets.render_table(table, "The terms and their numbers", _COLUMN_FORMATS)
    widgets.render_method(explanation)
    inputs.render_term_downloads(analysis, name)
    # Last, because the dialog may wait for scores.
    term_dialog.render_selected_term(analysis.with_options(by=None, compare=()))


def _explain_mean_weight(analysis: TermsAnalysis) -> str:
    """Return Markdown that explains the mean TF-IDF weight, with the top term as its example."""
    text = (
        "A term's weight in a post grows with its count there and with its rarity among all "
        "posts, its *idf*. Terms are ranked by their mean weight. “Step by step” shows the sums."
    )
    for term, weight, post_count, _, idf in analysis.top_terms.frames["top_terms"].head(1).rows():
        text += (
            f" Here “{escape_markdown(term)}” is in {post_count:,} distinct posts, has an idf of "
            f"{idf:.2f} among all {analysis.corpus.documents.height:,}, and a mean weight of "
            f"{weight:.4f}."
        )
    return text
