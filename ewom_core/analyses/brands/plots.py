"""Bar charts that compare brands, topics, complaints and reposts."""

from typing import TYPE_CHECKING, Any

import polars as pl

from ewom_core import plotting
from ewom_core.analyses.brands.net_sentiment import MIN_POST_COUNT
from ewom_core.labels import FIVE_LABELS
from ewom_core.text.topics import OTHER_TOPIC

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_PLOTTED_BRAND_COUNT = 12
NET_SENTIMENT_AXIS_TITLE = "Net sentiment, points"

_CLASS_COLORS = ("#A84A06", plotting.NEGATIVE, "#B9BEC6", plotting.POSITIVE, "#17507E")
_MAX_LABEL_LENGTH = 30


def select_plotted_brands(brands: list[str], brand: str, competitor: str | None) -> list[str]:
    """Return ``brand``, ``competitor``, then the first of ``brands``, up to the charts' limit."""
    return list(dict.fromkeys(filter(None, [brand, competitor, *brands])))[:MAX_PLOTTED_BRAND_COUNT]


def format_axis_label(name: str) -> str:
    """Return ``name`` truncated and escaped for Plotly."""
    return plotting.escape_plotly(name, _MAX_LABEL_LENGTH)


def plot_brand_ranking(subjects: pl.DataFrame, brands: list[str]) -> Figure:
    """Plot the net sentiment of ``brands`` with 95% intervals, highlighting the first."""
    table = subjects.filter(pl.col("subject").is_in(brands))
    colors = [
        plotting.ACCENT if name == brands[0] else plotting.NEUTRAL for name in table["subject"]
    ]
    return _plot_net_sentiment_bars(table, "subject", colors)


def plot_topic_sentiment(topics: pl.DataFrame) -> Figure:
    """Plot one brand's net sentiment by topic, fading the ``topics`` with too few posts."""
    table = topics.sort("net_sentiment", descending=True)
    colors = [
        plotting.FAINT
        if posts < MIN_POST_COUNT
        else plotting.POSITIVE
        if net > 0
        else plotting.NEGATIVE
        for posts, net in table.select("posts", "net_sentiment").iter_rows()
    ]
    return _plot_net_sentiment_bars(table, "topic", colors)


def plot_complaint_shares(table: pl.DataFrame) -> Figure:
    """Plot each named complaint's share of the negative posts, from ``ComplaintRanking.table``."""
    table = table.filter(pl.col("complaint") != OTHER_TOPIC)
    figure = _create_bar_figure(table["complaint"], "Share of the negative posts").add_bar(
        x=table["share"],
        orientation="h",
        marker_color=plotting.NEGATIVE,
        customdata=table["posts"],
        hovertemplate="%{x:.0%}, %{customdata:,} posts<extra></extra>",
    )
    return figure.update_xaxes(tickformat=".0%")


def plot_class_distribution(subjects: pl.DataFrame, brands: list[str]) -> Figure:
    """Plot the share of each sentiment class in the posts on ``brands``, as stacked bars."""
    table = subjects.filter(pl.col("subject").is_in(brands))
    figure = _create_bar_figure(table["subject"], "Share of posts", barmode="stack")
    for name, color in zip(FIVE_LABELS, _CLASS_COLORS, strict=True):
        if (column := name.replace(" ", "_")) in table:
            figure.add_bar(
                x=table[column],
                name=name.capitalize(),
                orientation="h",
                marker_color=color,
                text=[f"{share:.0%}" if share >= 0.09 else "" for share in table[column]],
                textposition="inside",
                insidetextanchor="middle",
                textangle=0,
                hovertemplate="%{x:.1%}",
            )
    legend = {"traceorder": "normal", "font": {"size": 11}}
    return figure.update_layout(legend=legend).update_xaxes(tickformat=".0%", range=[0, 1])


def plot_gap_drivers(table: pl.DataFrame) -> Figure:
    """Plot each topic's contribution in ``table``, from ``decompose_sentiment_gap``, in points."""
    table = table.reverse()
    contributions = table["contribution"]
    return _create_bar_figure(table["topic"], "Contribution to the gap, points").add_bar(
        x=100 * contributions,
        orientation="h",
        marker_color=[
            plotting.POSITIVE if value > 0 else plotting.NEGATIVE for value in contributions
        ],
        customdata=100 * table.select("from_tone", "from_mix").to_numpy(),
        hovertemplate="%{x:+.1f}: %{customdata[0]:+.1f} from its tone, "
        "%{customdata[1]:+.1f} from how often it comes up<extra></extra>",
    )


def plot_reposts_by_sentiment(by_tone: pl.DataFrame) -> Figure:
    """Plot the mean reposts of each sentiment class, from ``RepostRegression.by_tone``."""
    return _create_bar_figure(
        by_tone["label"].str.to_titlecase(), "Mean reposts of a post"
    ).add_bar(
        x=by_tone["mean_reposts"],
        orientation="h",
        marker_color=[plotting.LABEL_COLORS[name] for name in by_tone["label"]],
        customdata=by_tone.select("share_reposted", "posts").rows(),
        hovertemplate="%{x:.2f}; %{customdata[0]:.0%} of %{customdata[1]:,} posts were reposted"
        "<extra></extra>",
    )


def _plot_net_sentiment_bars(table: pl.DataFrame, name_column: str, colors: list[str]) -> Figure:
    """Plot a bar per row of ``table`` in percentage points, with its interval as error bars."""
    net, low, high = (100 * table[name] for name in ("net_sentiment", "low", "high"))
    error_bars = {"array": (high - net).clip(0), "arrayminus": (net - low).clip(0), "thickness": 2}
    figure = _create_bar_figure(table[name_column], NET_SENTIMENT_AXIS_TITLE).add_bar(
        x=net,
        orientation="h",
        marker={"color": colors, "opacity": 0.55},
        error_x=error_bars | {"color": plotting.NEUTRAL},
        customdata=list(zip(low, high, table["posts"], strict=True)),
        hovertemplate="%{x:+.0f} (%{customdata[0]:+.0f} to %{customdata[1]:+.0f}), "
        "%{customdata[2]:,} posts<extra></extra>",
    )
    plotting.add_zero_line(figure)
    return figure


def _create_bar_figure(names: pl.Series, title: str, **layout: Any) -> Figure:
    """Create a figure with a numbered row per name, so that truncated ``names`` stay distinct."""
    figure = plotting.create_figure(
        height=max(280, 130 + 28 * len(names)), x=title, bargap=0.3, **layout
    )
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(map(format_axis_label, names))}
    return figure.update_yaxes(autorange="reversed", showgrid=False, zeroline=False, **ticks)
