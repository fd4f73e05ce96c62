"""Charts of net sentiment, share of voice and volume over time."""

from datetime import timedelta
from typing import TYPE_CHECKING

import polars as pl

from ewom_core import plotting
from ewom_core.analyses.brands.plots import NET_SENTIMENT_AXIS_TITLE, format_axis_label
from ewom_core.analyses.brands.spikes import SpikeDetection
from ewom_core.analyses.brands.trends import DURATION_BY_FREQUENCY

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MIN_POSTS_PER_POINT = 5

_MAX_BAR_COUNT = 400


def plot_sentiment_trend(
    trend: pl.DataFrame, brands: list[str], frequency: str, competitor: str | None
) -> Figure:
    """Plot the net sentiment of the first of ``brands`` with its 95% band, over its own dates.

    The second line is ``competitor``, or else all other brands pooled. The remaining ``brands``
    are hidden until they are selected in the legend. ``trend`` comes from ``build_trend_table``.
    """
    brand, has_enough_posts = brands[0], pl.col("posts") >= MIN_POSTS_PER_POINT
    trend = _filter_to_brand_periods(trend, brand)
    band = trend.filter(has_enough_posts, subject=brand)
    figure = plotting.create_figure(y=NET_SENTIMENT_AXIS_TITLE, hovermode="x unified")
    plotting.add_band(
        figure, band["period"], 100 * band["low"], 100 * band["high"], None, showlegend=False
    )
    visible_brands = brands if len(brands) == 2 else (brand, competitor)
    lines = [
        (format_axis_label(name), trend.filter(subject=name), color, name in visible_brands)
        for name, color in zip(brands, plotting.SERIES, strict=False)
    ]
    if not competitor and len(brands) > 2:
        pooled_mean = (pl.col("net_sentiment") * pl.col("posts")).sum() / pl.sum("posts")
        others = trend.filter(pl.col("subject") != brand)
        pooled = others.group_by("period").agg(pooled_mean, pl.sum("posts"))
        lines.insert(1, ("All the others", pooled, plotting.NEUTRAL, True))
    for index, (name, points, color, is_visible) in enumerate(lines):
        if (rows := points.filter(has_enough_posts).sort("period")).height:
            # Missing periods become nulls, which break the line.
            rows = rows.upsample("period", every=DURATION_BY_FREQUENCY[frequency])
            figure.add_scatter(
                x=rows["period"],
                y=100 * rows["net_sentiment"],
                name=name,
                mode="lines+markers",
                line={"color": color, "width": 1.5 if index else 3},
                marker={"size": 3 if index else 5},
                visible=is_visible or "legendonly",
                customdata=rows["posts"],
                hovertemplate="%{y:+.0f} in %{customdata:,} posts",
            )
    return figure


def plot_share_of_voice(trend: pl.DataFrame, brands: list[str], frequency: str) -> Figure:
    """Plot each period's shares of posts as stacked bars, pooling all but the first ``brands``."""
    figure = plotting.create_figure(
        height=300, y=f"Share of the {frequency}'s posts", barmode="stack", bargap=0.1
    )
    trend, brands = _filter_to_brand_periods(trend, brands[0]), brands[: len(plotting.SERIES)]
    series = [
        (format_axis_label(name), trend.filter(subject=name), color)
        for name, color in zip(brands, plotting.SERIES, strict=False)
    ]
    others = trend.filter(~pl.col("subject").is_in(brands))
    pooled = others.group_by("period").agg(pl.sum("share_of_voice", "posts"))
    for name, rows, color in [*series, ("Others", pooled, plotting.FAINT)]:
        if rows.height:
            figure.add_bar(
                x=rows["period"],
                y=rows["share_of_voice"],
                name=name,
                marker_color=color,
                customdata=rows["posts"],
                hovertemplate="%{y:.0%}, %{customdata:,} posts",
            )
    figure.update_layout(legend_traceorder="normal", hovermode="x unified")
    return figure.update_yaxes(tickformat=".0%", range=[0, 1])


def plot_spikes(detection: SpikeDetection) -> Figure:
    """Plot negative and other posts by day or week against the baseline, shading each spike."""
    bars, unit, width_days = detection.days, "day", 1
    if bars.height > _MAX_BAR_COUNT:
        bars = bars.group_by_dynamic("day", every="1w").agg(pl.all().sum())
        unit, width_days = "week", 7
    bars = bars.with_columns(pl.col("day").cast(pl.Datetime) + timedelta(days=width_days / 2))
    figure = plotting.create_figure(
        y=f"Posts a {unit}", barmode="stack", hovermode="x unified", bargap=0.15 * (len(bars) < 150)
    )
    for name, counts, color in (
        ("Negative", bars["negative"], plotting.NEGATIVE),
        ("Other posts", bars["posts"] - bars["negative"], "rgba(138, 145, 156, 0.6)"),
    ):
        figure.add_bar(x=bars["day"], y=counts, name=name, marker={"color": color, "line_width": 0})
    figure.add_scatter(
        x=bars["day"],
        y=bars["usual_posts"].replace(0, None),
        name="Usual number of posts",
        mode="lines",
        line={"color": plotting.ACCENT, "width": 1.5, "shape": "hvh"},
        hovertemplate="%{y:,.0f}",
    )
    rectangle: dict[str, object] = {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "layer": "below",
    }
    rectangle |= {"fillcolor": plotting.BAND, "line": {"color": plotting.BAND, "width": 2}}
    intervals = detection.spikes.select("start", "end").rows()
    shapes = [rectangle | {"x0": start, "x1": end} for start, end in intervals]
    return figure.update_layout(shapes=shapes, legend_traceorder="normal")


def _filter_to_brand_periods(trend: pl.DataFrame, brand: str) -> pl.DataFrame:
    periods = pl.col("period").filter(pl.col("subject") == brand)
    return trend.filter(pl.col("period").is_between(periods.min(), periods.max()))
