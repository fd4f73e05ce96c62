"""The Credibility tab of the Helpfulness page."""

import polars as pl
import streamlit as st

from ewom_core.demo.helpfulness import evaluate_planted_detection
from ewom_ui.components import widgets
from ewom_ui.views.helpfulness.controls import (
    MAX_ROW_COUNT,
    HelpfulnessPageContext,
    prepare_display_table,
    render_reviews_table,
    render_subject_selector,
)


def render_credibility_tab(page: HelpfulnessPageContext) -> None:
    """Render the ratings without flagged reviews, and the evidence for the selected subject."""
    credibility, figures = page.analysis.credibility, page.analysis.figures
    st.caption(credibility.disclaimer)
    ratings = credibility.tables["ratings"].filter(pl.col("flagged") > 0)
    if ratings.is_empty():
        st.success(credibility.verdict.text, icon=":material/check:")
        return
    if "ratings" in figures:
        st.subheader("Ratings with and without the flagged reviews", anchor=False)
        widgets.render_chart(figures["ratings"], "Ratings with and without the flagged reviews")
    st.subheader("The evidence", anchor=False)
    names = pl.concat([credibility.rating_changes["subject"], ratings["subject"]]).unique(
        maintain_order=True
    )
    _render_subject_evidence(
        page, render_subject_selector(names.head(4 * MAX_ROW_COUNT).to_list(), "flagged_subject")
    )
    with st.expander("Every product with a flag"):
        widgets.render_table(
            prepare_display_table(ratings), "Flags and ratings by subject", {"change": "%+.2f"}
        )
    if page.has_ground_truth:
        st.subheader("Planted in this demo, and found", anchor=False)
        widgets.render_table(
            evaluate_planted_detection(credibility, page.analysis.reviews.posts),
            "Planted reviews, and those found",
        )


def _render_subject_evidence(page: HelpfulnessPageContext, subject: str) -> None:
    """Render the flagged reviews of ``subject``, their effect on its rating, and any duplicates."""
    credibility = page.analysis.credibility
    tables = {name: table.filter(subject=subject) for name, table in credibility.tables.items()}
    summary = tables["ratings"].row(0, named=True)
    metrics = {"Flagged": f"{summary['flagged']:,} of {summary['reviews']:,}"} | {
        label: f"{summary[column]:.2f} stars"
        for label, column in (("Rating", "rating"), ("Without them", "rating_without_flagged"))
        if summary[column] is not None
    }
    widgets.render_metrics(metrics)
    if page.analysis.reviews.has_values("day"):
        widgets.render_chart(
            page.analysis.plot_flag_timeline(subject), "The subject's reviews over time"
        )
    flagged = tables["flagged"].select("row", "text", "evidence", "rating", "time", "author")
    render_reviews_table(flagged, "Flagged reviews, with the evidence")
    if tables["copies"].height:
        with st.expander("Copies beside their originals"):
            groups = tables["copies"]["group"].implode()
            copies = credibility.tables["copies"].filter(pl.col("group").is_in(groups))
            columns = ("group", "row", "text", "overlap", "subject", "time", "author")
            render_reviews_table(copies.select(columns), "Groups of copies, the earliest first")
