"""The sections, formats, captions and method texts with which the brand results are presented."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, time, timedelta
from textwrap import shorten
from typing import Any

import polars as pl

from ewom_core.analyses.brands import anomaly_detection
from ewom_core.analyses.brands.net_sentiment import MIN_POST_COUNT
from ewom_core.analyses.brands.plots import MAX_PLOTTED_BRAND_COUNT
from ewom_core.analyses.brands.regions import MIN_AUTHOR_COUNT
from ewom_core.analyses.brands.time_series_plots import MIN_POSTS_PER_POINT
from ewom_core.analyses.brands.trends import DatePeriod
from ewom_core.analyses.brands.urgency import SATURATION_FOLLOWER_COUNT, SATURATION_REACTION_COUNT
from ewom_core.formatting import format_signed
from ewom_core.labels import FIVE_LABELS
from ewom_core.results import (
    ChartExhibit,
    Exhibit,
    Result,
    Section,
    TableExhibit,
    Verdict,
    build_terminal_section,
)
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL
from ewom_core.text.near_duplicates import MIN_JACCARD_SIMILARITY

VIEWS_BY_REQUIRED_COLUMN = {
    "time": "trends and spikes",
    "place": "the map",
    "text": "topics and complaints",
    "reposts": "how far negative posts spread",
}
"""What each optional column adds to the monitor."""

TREND_CAPTION = (
    f"A period with under {MIN_POSTS_PER_POINT} posts is not drawn. Click a name to add its line."
)
MAP_CAPTION = (
    f"A region is coloured and ranked from {MIN_POST_COUNT} posts by {MIN_AUTHOR_COUNT} authors. "
    "Names: GeoNames. Outlines: Natural Earth, US Census Bureau."
)
SPIKE_METHOD = (
    f"**A spike** is measured against the {anomaly_detection.REFERENCE_DAYS} days before (more "
    "for a quiet brand), allowing for the time of day and, given four weeks, the weekday. Its "
    f"z-score must be {anomaly_detection.Z_THRESHOLD:g} or more, in standard deviations of the "
    f"brand's own fluctuations, and it must bring {anomaly_detection.MIN_VOLUME_RATIO:g} times the "
    f"usual posts or a negative share {100 * anomaly_detection.MIN_SHARE_INCREASE:.0f} points "
    "above the usual."
)
REACH_METHOD = (
    f"**Reach** grows with the logarithm of followers, up to {SATURATION_FOLLOWER_COUNT:,}, or of "
    f"reposts and likes, up to {SATURATION_REACTION_COUNT:,}."
)
DUPLICATE_METHOD = (
    f"Posts on one brand that share {MIN_JACCARD_SIMILARITY:.0%} of their words (Jaccard "
    "similarity) are folded under the most urgent, unless their sentiment, numbers or negations "
    "differ."
)

_LISTED_POST_COUNT = 10
_MAX_QUOTE_LENGTH = 200
# The formats of the columns that are displayed multiplied by 100.
_PERCENT_FORMATS = {
    **dict.fromkeys(("net_sentiment", "previous_net_sentiment", "other_net_sentiment"), "%+.0f"),
    **dict.fromkeys(("low", "high", "change"), "%+.0f"),
    **dict.fromkeys(("from_tone", "from_mix", "contribution"), "%+.1f"),
    **dict.fromkeys(("share", "other_share", "share_of_voice"), "%.0f%%"),
    **{label.replace(" ", "_"): "%.0f%%" for label in FIVE_LABELS},
}
_QUESTION_AND_CHARTS_BY_VIEW = {
    "changes": ("What has changed?", [ChartExhibit("Net sentiment over time", "trend")]),
    "spikes": (
        "Was there a spike?",
        [ChartExhibit("Posts over time, with spikes shaded", "spikes")],
    ),
    "topics": (
        "How do people feel about each topic?",
        [
            ChartExhibit("Net sentiment by topic, with 95% intervals", "topics"),
            ChartExhibit("What makes the gap to the competition", "drivers"),
        ],
    ),
    "places": ("Where?", [ChartExhibit("Net sentiment by region, against the average", "places")]),
    "spread": ("Do negative posts spread further?", [ChartExhibit("Reposts by tone", "spread")]),
}


def format_points(fraction: float) -> str:
    """Format a net sentiment, or a difference of two, as signed points: 0.25 gives ``+25``."""
    return format_signed(100 * fraction, 0) if round(100 * fraction) else "0"


def format_points_interval(row: Mapping[str, Any]) -> str:
    """Format the ``low`` and ``high`` of ``row`` as a 95% interval in points."""
    return f"95% interval {format_points(row['low'])} to {format_points(row['high'])}"


def format_time_range(start: datetime, end: datetime) -> str:
    """Format ``start`` to the inclusive second ``end``. Whole days are given without times."""
    stop = end + timedelta(seconds=1)
    if start.time() == stop.time() == time():
        return str(DatePeriod(start.date(), end.date()))
    end_text = f"{stop:%H:%M}" if stop.date() == start.date() else f"{stop.day} {stop:%b %H:%M}"
    return f"{start.day} {start:%b %Y, %H:%M} to {end_text}"


def format_change(change: float, p_value: float) -> str:
    """Format the ``change`` in net sentiment as points if ``p_value`` is significant."""
    return format_points(change) if p_value < SIGNIFICANCE_LEVEL else "Not clear"


def build_change_display_table(changes: pl.DataFrame) -> pl.DataFrame:
    """Replace the p-values in the table ``changes`` with the text column ``clear_change``."""
    p_adjusted = pl.col("p_adjusted")
    return changes.select(
        pl.exclude("p_value", "p_adjusted"),
        clear_change=pl.when(p_adjusted.is_null())
        .then(pl.lit("too few posts"))
        .when(p_adjusted < SIGNIFICANCE_LEVEL)
        .then(pl.lit("yes"))
        .otherwise(pl.lit("no")),
    )


def describe_omitted_brands(brand_count: int) -> str | None:
    """Return a caption if the charts show fewer than ``brand_count`` brands, and else None."""
    if brand_count <= MAX_PLOTTED_BRAND_COUNT:
        return None
    return (
        f"The charts show {MAX_PLOTTED_BRAND_COUNT} of {brand_count:,} brands; the table has all."
    )


def build_table_exhibit(rows: pl.DataFrame, title: str = "") -> TableExhibit:
    """Return ``rows`` with net sentiment in points and shares in percent, as in the charts."""
    scaled = rows.with_columns(pl.col(name) * 100 for name in _PERCENT_FORMATS if name in rows)
    formats = _PERCENT_FORMATS | {"rank": "%d", "mean_stars": "%.1f"}
    return TableExhibit(title, scaled.rename({"subject": "brand"}, strict=False), formats)


def build_monitor_sections(result: Result, *, verdicts: Mapping[str, Verdict]) -> list[Section]:
    """Lay out the result of ``run_brands``. ``verdicts`` holds each view's finding, by table."""
    subjects = result.frames["subjects"]
    overview: list[Exhibit] = [build_table_exhibit(subjects.drop("share_of_voice"))]
    if subjects.height > 1:
        overview = [
            ChartExhibit("Net sentiment, with 95% intervals", "ranking", half_width=True),
            ChartExhibit("How strongly people feel", "mix", half_width=True),
            build_table_exhibit(subjects),
        ]
    note = "Net sentiment is the share of positive posts less that of negative ones, in points."
    sections = [Section("How do people feel?", result.verdict, overview, note, headline=True)]
    if "complaints" in verdicts:
        exhibits: list[Exhibit] = [
            ChartExhibit("What the negative posts are about", "complaints"),
            build_table_exhibit(result.frames["complaints"], "Each complaint, with a typical post"),
        ]
        question = "What are the top complaints?"
        sections.append(Section(question, verdicts["complaints"], exhibits, headline=True))
    sections += (
        Section(question, verdicts[view], charts)
        for view, (question, charts) in _QUESTION_AND_CHARTS_BY_VIEW.items()
        if view in verdicts
    )
    return [*sections, _build_monitor_terminal_section(result)]


def _build_monitor_terminal_section(result: Result) -> Section:
    """Tabulate the findings, brands, topics, spikes and first inbox posts of ``result``."""
    frames, brand = result.frames, result.settings["brand"]
    inbox = frames["inbox"].filter(subject=brand).head(_LISTED_POST_COUNT)
    tables = {
        "What stands out": frames["findings"],
        "Brands. Net sentiment is the positive share less the negative": frames["subjects"],
        "Topics": frames["topics"].filter(subject=brand).drop("subject"),
        "Spikes": frames["spikes"].select(pl.col("^(subject|start|end|kind|posts|terms)$")),
        "Answer first": inbox.select("urgency", "reasons", "text"),
    }
    rounded = pl.selectors.float().cast(pl.Float64).round(2)
    return build_terminal_section(
        {title: rows.with_columns(rounded) for title, rows in tables.items()}
    )


def build_inbox_sections(result: Result) -> list[Section]:
    """Lay out the result of ``InboxAnalysis``: the most urgent posts, quoting the first."""
    posts = result.frames["answer_first"].head(_LISTED_POST_COUNT)
    columns = {"urgency": (100 * pl.col("urgency")).round().cast(pl.Int64)}
    if posts["subject"].n_unique() > 1:
        columns["brand"] = pl.col("subject")
    if "time" in posts:
        columns["date"] = pl.col("time").dt.date()
    if "rating" in posts:
        columns["stars"] = pl.col("rating")
    rows = posts.select(**columns, post="text", why="reasons", file_row="row")
    answer = result.verdict
    for text in rows["post"].head(1).drop_nulls():
        quote = shorten(text, _MAX_QUOTE_LENGTH, placeholder="…")
        answer = replace(answer, evidence=f"{answer.evidence} The first: “{quote}”")
    table = TableExhibit("The most urgent posts", rows)
    return [Section("What should we answer first?", answer, [table], headline=True)]
