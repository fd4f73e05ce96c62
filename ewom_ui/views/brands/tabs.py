"""The Monitor's summary metrics and tabs."""

from contextlib import suppress

import polars as pl
import streamlit as st

from ewom_core.analyses.brands import report
from ewom_core.analyses.brands.pipeline import BrandAnalysis
from ewom_core.display_names import get_display_name
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count, format_list
from ewom_core.results import Verdict
from ewom_ui.components import widgets
from ewom_ui.components.messages import escape_markdown, render_verdict

_MAX_DISPLAYED_POST_COUNT = 200


def render_summary_metrics(analysis: BrandAnalysis) -> None:
    """Render the brand's net sentiment, rank, share of voice, negative share and latest change."""
    summary, ranked = analysis.brand_summary, analysis.ranked_brands
    metrics = {"Net sentiment": report.format_points(summary["net_sentiment"])}
    tooltips = {}
    if analysis.brand in ranked and len(ranked) > 1:
        metrics["Rank"] = f"{ranked.index(analysis.brand) + 1} of {len(ranked):,}"
    if analysis.gap:
        metrics["Share of voice"] = f"{summary['share_of_voice']:.0%}"
    metrics["Negative posts"] = f"{summary['negative'] + summary.get('very_negative', 0):.0%}"
    if analysis.period and analysis.changes is not None and (finding := analysis.describe_change()):
        tested = analysis.filter_to_brand(analysis.changes).drop_nulls("p_value")
        for change, p_value in tested.select("change", "p_value").rows():
            label = f"{analysis.period.day_count}-day change"
            metrics[label] = report.format_change(change, p_value)
            tooltips[label] = escape_markdown(finding.text)
    for column, (label, value) in zip(st.columns(len(metrics)), metrics.items(), strict=True):
        column.metric(label, value, border=True, help=tooltips.get(label))


def render_overview_tab(analysis: BrandAnalysis) -> None:
    """Render the largest spike, the ranking of brands, and what missing columns would add."""
    mentions = analysis.mentions
    with suppress(InsufficientDataError):
        if mentions.has_column("time") and analysis.ranked_spikes:
            finding = analysis.describe_spikes(with_terms=False)
            text = escape_markdown(finding.text)
            st.markdown(f":orange[:material/bolt:] {text} The Spikes tab says why.")
    left, right = st.columns(2)
    with left:
        _render_chart(analysis, "ranking", "Net sentiment, with 95% intervals")
    with right:
        title = "How strongly people feel" if mentions.has_five_classes else "Sentiment classes"
        _render_chart(analysis, "mix", title)
    if caption := report.describe_omitted_brands(len(mentions.brands)):
        st.caption(caption)
    _render_table(analysis.subjects, "Every brand's net sentiment, share of voice and mix")
    suggestions = [
        f"a {column} column would add {views}"
        for column, views in report.VIEWS_BY_REQUIRED_COLUMN.items()
        if not mentions.has_column(column)
    ]
    if suggestions:
        st.caption(f"{format_list(suggestions).capitalize()}. Choose columns on the Data page.")


def render_trend_tab(analysis: BrandAnalysis) -> None:
    """Render net sentiment and share of voice over time, and the change on the period before."""
    if finding := analysis.describe_change():
        _render_finding(finding)
    _render_chart(analysis, "trend", f"Net sentiment by {analysis.trend_frequency}")
    brand = escape_markdown(analysis.brand)
    st.caption(f"The band is {brand}'s 95% interval. {report.TREND_CAPTION}")
    if len(analysis.mentions.brands) > 1:
        _render_chart(analysis, "voice", "Share of voice")
    if analysis.period and analysis.changes is not None:
        st.subheader(f"{analysis.period} against {analysis.period.previous}", anchor=False)
        changes = report.build_change_display_table(analysis.changes)
        _render_table(changes, "Each brand against the previous period")
        st.caption(
            "“Clear change” is Holm-adjusted for testing every brand at once. Choose dates in the "
            "sidebar to compare them with the same number of days before."
        )


def render_regions_tab(analysis: BrandAnalysis) -> None:
    """Render the brand's map and table of regions, and the posts from a selected region."""
    _render_finding(analysis.describe_regions())
    regions, brand = analysis.regions, escape_markdown(analysis.brand)
    _render_chart(analysis, "places", f"{brand} by {regions.level}, against its own average")
    st.caption(f"{regions.coverage} {report.MAP_CAPTION}")
    if (table := analysis.filter_to_brand(regions.table)).height:
        table = table.select("rank", pl.exclude("rank", "subject"))
        _render_table(table, "Net sentiment by region")
        region = st.selectbox("Read the posts from", table["region"].to_list(), width=300)
        posts = analysis.filter_to_brand(regions.rows).filter(region=region)
        _render_posts(analysis, posts, "place")


def render_topics_tab(analysis: BrandAnalysis) -> None:
    """Render net sentiment by topic, the drivers of the gap, and the posts on a selected topic."""
    _render_finding(analysis.describe_topics())
    topics = analysis.filter_to_brand(analysis.topics)
    if not analysis.options.keywords:
        st.caption(
            "Topics are learned from the posts. To use your own, open “Keyword groups” above."
        )
    left, right = st.columns(2) if analysis.gap else (st.container(), st.empty())
    with left:
        _render_chart(analysis, "topics", f"{escape_markdown(analysis.brand)} by topic")
    if analysis.gap:
        with right:
            gap = report.format_points(analysis.gap["difference"])
            _render_chart(analysis, "drivers", f"What makes the gap of {gap}")
        competitor = escape_markdown(analysis.competitor_name)
        st.caption(f"Against {competitor}. The contributions add up to the gap.")
        _render_table(analysis.drivers, "Each topic's part in the gap")
    else:
        _render_table(topics.drop("subject"), "Net sentiment by topic")
    names = topics.sort("net_sentiment")["topic"].to_list()
    topic = st.selectbox("Read the posts on", names, width=300)
    _render_posts(analysis, analysis.filter_to_brand(analysis.topic_rows).filter(topic=topic))


def render_complaints_tab(analysis: BrandAnalysis) -> None:
    """Render the ranking of complaints, and the posts on a selected one."""
    ranking = analysis.complaint_ranking
    _render_finding(ranking.verdict)
    if not analysis.options.keywords:
        st.caption(
            "Each complaint is named by the words that its posts share. To name your own, open "
            "“Keyword groups” above."
        )
    _render_chart(analysis, "complaints", "What the negative posts are about")
    exhibit = report.build_table_exhibit(ranking.table.rename({"example": "text"}))
    widgets.render_table(
        exhibit.rows,
        "Each complaint, with a typical post",
        exhibit.formats,
        row_height=widgets.FOUR_LINE_ROW_HEIGHT,
        height="content",
    )
    topic = st.selectbox("Read the posts on", ranking.table["complaint"].to_list(), width=300)
    _render_posts(analysis, ranking.rows.filter(topic=topic), is_sorted=True)


def render_spikes_tab(analysis: BrandAnalysis) -> None:
    """Render the brand's volume with its spikes, and the terms and posts of a selected spike."""
    _render_finding(analysis.describe_spikes())
    title = f"{escape_markdown(analysis.brand)}, over time, with spikes shaded"
    _render_chart(analysis, "spikes", title)
    st.caption(f"Times are in {analysis.datasets['posts'].options.time_zone or 'UTC'}.")
    spikes = {
        f"{report.format_time_range(spike['start'], spike['end'])}: {spike['kind']}": spike
        for spike in analysis.ranked_spikes
    }
    if not spikes:
        return
    spike = spikes[st.selectbox("Spikes, the largest first", spikes, width=520)]
    terms, posts = analysis.explain_spike(spike)
    if len(spikes) > 1:
        st.markdown(escape_markdown(analysis.describe_spike(spike).text))
    if terms:
        badges = " ".join(f":orange-badge[{escape_markdown(term)}]" for term in terms)
        st.markdown(f"Words that stand out: {badges}")
    _render_posts(analysis, posts, is_sorted=True)


def render_reposts_tab(analysis: BrandAnalysis) -> None:
    """Render mean reposts by sentiment, and the coefficients of their regression."""
    regression = analysis.repost_regression
    render_verdict(regression.verdict, key_suffix="-spread")
    _render_chart(analysis, "spread", "Original posts on all the brands shown")
    st.subheader("Negative binomial regression", anchor=False)
    table = regression.table.drop("p_value").with_columns(
        pl.col("term").map_elements(get_display_name, pl.String)
    )
    widgets.render_table(table, "Negative binomial regression of reposts")
    st.caption(
        "A ratio of 2 means twice the reposts. It describes these posts, and does not show that "
        "negativity causes the spread."
    )


def _render_finding(finding: Verdict) -> None:
    render_verdict(finding, key_suffix="-view")


def _render_chart(analysis: BrandAnalysis, name: str, title: str) -> None:
    """Render the figure ``name`` of ``analysis`` in a bordered container headed ``title``."""
    figure = analysis.figures[name]
    with st.container(border=True, height="stretch"):
        st.subheader(title, anchor=False)
        widgets.render_chart(figure, f"Chart: {name}", key=f"chart-{name}")


def _render_table(rows: pl.DataFrame, alt: str) -> None:
    exhibit = report.build_table_exhibit(rows)
    widgets.render_table(exhibit.rows, alt, exhibit.formats)


def _render_posts(
    analysis: BrandAnalysis, rows: pl.DataFrame, *extra_columns: str, is_sorted: bool = False
) -> None:
    """Render the first ``rows``: the most negative, unless ``is_sorted`` by typicality."""
    if rows.is_empty() or not analysis.mentions.has_column("text"):
        return
    if not is_sorted:
        rows = rows.sort("intensity", descending=True)
    posts = analysis.mentions.build_post_table(rows.head(_MAX_DISPLAYED_POST_COUNT))
    order = "the most typical" if is_sorted else "the most negative"
    st.caption(f"{posts.height:,} of {format_count(rows.height, 'post')}, {order} first.")
    posts = posts.select("text", "label", *extra_columns, pl.col("^time$"))
    widgets.render_posts(posts, "The posts behind the numbers")
