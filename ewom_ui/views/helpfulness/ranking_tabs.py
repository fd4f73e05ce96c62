"""The ranking and draft tabs of the Helpfulness page."""

import msgspec
import polars as pl
import streamlit as st

from ewom_core.analyses.helpfulness.options import HelpfulnessOptions
from ewom_core.analyses.helpfulness.pipeline import HelpfulnessAnalysis
from ewom_ui.components import widgets
from ewom_ui.components.messages import escape_markdown
from ewom_ui.components.options import render_option
from ewom_ui.jobs import DashboardContext
from ewom_ui.views.helpfulness.controls import (
    HelpfulnessPageContext,
    list_subjects_by_review_count,
    render_reviews_table,
    render_subject_selector,
)

_REVIEW_FILTERS = {
    "All": pl.lit(True),
    "Lifted": pl.col("rank") < pl.col("rank_by_votes"),
    "Critical": pl.col("rating") <= 3,
    "Favourable": pl.col("rating") > 3,
}
_EXAMPLE_DRAFT = (
    "The second half is tighter than the first, and the ending is warmer than I expected. "
    "Newcomers might find the opening slow, but fans should enjoy it."
)
_MAX_DRAFT_LENGTH = 10_000


def render_ranking_tab(page: HelpfulnessPageContext) -> None:
    """Render the selected subject's reviews, most helpful first."""
    study = page.analysis.study
    filter_names = [
        name
        for name in _REVIEW_FILTERS
        if name == "All"
        or (study.votes.kind != "none" if name == "Lifted" else study.reviews.has_values("rating"))
    ]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        subject = render_subject_selector(list_subjects_by_review_count(page), "helpful_subject")
        filter_name = st.segmented_control(
            "Show",
            filter_names,
            default="All",
            required=True,
            key="helpful_shown",
            bind="query-params",
            help="“Lifted” are those placed higher than their votes alone would put them.",
        )
    rows = page.analysis.ranking.filter(
        pl.col("subject") == subject, _REVIEW_FILTERS[filter_name or "All"]
    )
    if rows.is_empty():
        st.info("No review of this product is of that kind.")
        return
    columns = ["rank", "score", "text", "helpful_votes", "total_votes", "rank_by_votes", "rating"]
    columns += ["flagged"] * rows["flagged"].any()
    score_format = "%.2f" if study.holdout else "%.3f"
    render_reviews_table(
        rows.select(columns), "Reviews, the most helpful first", score_format=score_format
    )
    st.caption(
        "The score is the number of helpful votes to expect, had every review appeared equally "
        "early."
        if study.votes.is_count_target
        else "The score is the share of readers expected to find a review helpful. It starts from "
        "the model, and moves towards the votes as they come in. Being early earns nothing."
    )


def render_draft_tab(page: HelpfulnessPageContext) -> None:
    """Render the draft's inputs and score, and add the draft to ``page.analysis``."""
    study = page.analysis.study
    text = st.text_area(
        "Your draft",
        _EXAMPLE_DRAFT,
        max_chars=_MAX_DRAFT_LENGTH,
        key="helpful_draft",
        persist_state="session",
    )
    subject = stars = None
    if study.holdout:
        with st.container(horizontal=True):
            subjects = list_subjects_by_review_count(page)
            subject = subjects[0]
            if len(subjects) > 1:
                subject = render_option(
                    HelpfulnessOptions,
                    "draft_subject",
                    choices=subjects,
                    default=subject,
                    width=300,
                )
            if study.reviews.has_values("rating"):
                # Integer bounds restrict the slider to whole stars.
                stars = render_option(
                    HelpfulnessOptions,
                    "draft_stars",
                    st.slider,
                    default=4,
                    min_value=1,
                    max_value=5,
                    width=240,
                )
    options = msgspec.structs.replace(
        page.analysis.options, draft=text, draft_subject=subject, draft_stars=stars
    )
    analysis = HelpfulnessAnalysis(page.analysis.datasets, options, DashboardContext())
    draft = analysis.draft
    assert draft
    page.analysis = analysis  # Only now, so that an invalid draft stays out of the downloads.
    claim, evidence = map(escape_markdown, (draft.verdict.claim, draft.verdict.evidence))
    st.container(border=True).markdown(f"**{claim}:** {evidence}")
    if draft.reasons.height:
        widgets.render_chart(analysis.figures["draft"], "What makes the draft's score")
        widgets.render_table(
            draft.reasons,
            "The draft beside typical reviews",
            {"effect": "%+.3f", "draft": "%.1f", "typical": "%.1f"},
        )
    st.caption(
        "These are patterns in past votes. They do not show that a change would win votes, or "
        "that a review is true."
    )
