"""The Topics view: each topic's size, sentiment, trend and typical posts."""

import polars as pl
import streamlit as st

from ewom_core.analyses.terms.options import TermsOptions
from ewom_core.analyses.terms.pipeline import TermsAnalysis
from ewom_core.results import Result
from ewom_ui.components import widgets
from ewom_ui.components.messages import render_notes, render_verdict
from ewom_ui.components.options import render_option
from ewom_ui.views.terms import inputs

_DEFAULT_TOPIC_COUNT = 10
_COLUMN_FORMATS = {"share": "%.1f%%", "trend": "%+.1f", "sentiment": "%+.2f"}


def render_topics(analysis: TermsAnalysis) -> None:
    """Render the topics. If scoring is pending, render them first without their sentiment."""
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        topic_count = render_option(
            TermsOptions, "topics", st.slider, default=_DEFAULT_TOPIC_COUNT, width=320
        )
        with_sentiment = render_option(TermsOptions, "sentiment")
    analysis = analysis.with_options(topics=topic_count, sentiment=with_sentiment)
    topic_names = list(analysis.topic_model.terms)
    progress_area, verdict_area, table_area = st.container(), st.empty(), st.empty()
    selected_topic = st.selectbox("Typical posts of", topic_names, width=420)
    example_area = st.empty()
    widgets.render_method(analysis.topic_explanation)
    download_area = st.empty()

    def render_result(result: Result, key: str) -> None:
        with verdict_area.container():
            render_verdict(result.verdict, key_suffix=key)
            render_notes(result.notes)
        with table_area.container():
            figure = result.figures["topics"]
            widgets.render_chart(figure, "The share of posts in each topic", key=key)
            percentages = pl.col("^(share|trend)$") * 100
            table = result.frames["topics"].drop("example").with_columns(percentages)
            widgets.render_table(table, "Topics", _COLUMN_FORMATS, height="content")
        with example_area:
            posts = result.frames["topic_posts"].filter(topic=selected_topic)
            columns = [name for name in ("text", "subject", "day", "score") if name in posts]
            widgets.render_posts(posts.select(columns), "Typical posts")

    with progress_area:
        if not (with_sentiment and inputs.has_scores(analysis)):
            render_result(analysis.with_options(sentiment=False).topics, "unscored")
        if with_sentiment:
            inputs.wait_for_scores(analysis)
            render_result(analysis.topics, "scored")
    with download_area.container():
        inputs.render_term_downloads(analysis, "topics")
