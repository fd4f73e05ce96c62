"""Charts of terms and topics. A point's ``customdata[0]`` is the term that a click selects."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core import plotting
from ewom_core.text.plot_labels import filter_overlapping_labels, format_plot_label, set_row_labels

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MAX_BAR_COUNT = 20
_MAX_PANEL_COUNT, _PANELS_PER_ROW, _TERMS_PER_PANEL = 12, 4, 8
_MAX_POINT_COUNT, _LABELS_PER_SIDE = 1200, 45


def plot_top_terms(table: pl.DataFrame) -> Figure:
    """Plot the mean weights of the first 20 rows of the ``top_terms`` ``table`` as bars."""
    rows = table.head(_MAX_BAR_COUNT)
    figure = plotting.create_figure(
        height=90 + 24 * rows.height, x="Mean TF-IDF weight", hovermode="y"
    )
    figure.add_bar(
        x=rows["weight"],
        y=np.arange(rows.height),
        orientation="h",
        customdata=[
            (term, format_plot_label(term), posts)
            for term, posts in rows["term", "posts"].iter_rows()
        ],
        marker_color=plotting.ACCENT,
        hovertemplate="%{customdata[1]}: %{x:.4f}, in %{customdata[2]:,} posts<extra></extra>",
    )
    return set_row_labels(figure, rows["term"])


def plot_terms_by_group(table: pl.DataFrame, *, latest: bool) -> Figure:
    """Plot the ``group_terms`` ``table`` as small multiples: the first 12, or the ``latest`` 12.

    The panels share their traces, which renders far faster than subplots.
    """
    groups = table["group"].unique(maintain_order=True)
    names = (groups.tail(_MAX_PANEL_COUNT) if latest else groups.head(_MAX_PANEL_COUNT)).to_list()
    column_count, panel_height = min(len(names), _PANELS_PER_ROW), _TERMS_PER_PANEL + 2
    panel = pl.col("group").replace_strict(names, range(len(names)), default=None)
    rows = table.with_columns(panel=panel, rank=pl.int_range(pl.len()).over("group"))
    rows = rows.drop_nulls("panel").filter(pl.col("rank") < _TERMS_PER_PANEL)
    line_count = panel_height * -(-len(names) // column_count)
    left, top = (
        rows["panel"] % column_count,
        rows["panel"] // column_count * panel_height + rows["rank"] + 1,
    )
    details = rows["term", "z", "posts"].iter_rows()
    bar_arguments = {
        "customdata": [(term, format_plot_label(term), z, posts) for term, z, posts in details],
        "hovertemplate": "%{customdata[1]}: z = %{customdata[2]:.1f}, in %{customdata[3]:,} "
        "posts<extra></extra>",
        "y": top,
        "base": left,
        "orientation": "h",
    }
    figure = plotting.create_figure(
        height=20 + 23 * line_count, barmode="overlay", showlegend=False, bargap=0.12
    )
    colors = [plotting.LABEL_COLORS.get(name, plotting.ACCENT) for name in rows["group"]]
    lengths = 0.93 * rows["z"] / rows["z"].max()
    figure.add_bar(x=lengths, marker={"color": colors, "opacity": 0.3}, **bar_arguments)
    # A transparent full-width bar makes the whole label clickable, however short its own bar.
    figure.add_bar(x=np.full(rows.height, 0.93), marker_color="rgba(0,0,0,0)", **bar_arguments)
    figure.add_scatter(
        x=left + 0.02,
        y=top,
        mode="text",
        text=[format_plot_label(term) for term in rows["term"]],
        textposition="middle right",
        textfont_size=14,
        hoverinfo="skip",
    )
    titles = [
        {
            "x": index % column_count,
            "y": index // column_count * panel_height,
            "text": f"<b>{format_plot_label(name)}</b>",
        }
        | {"showarrow": False, "xanchor": "left", "font": {"size": 14}}
        for index, name in enumerate(names)
    ]
    figure.update_xaxes(visible=False, range=[0, column_count], fixedrange=True)
    figure.update_yaxes(visible=False, range=[line_count - 1, -0.7], fixedrange=True)
    return figure.update_layout(annotations=titles)


def plot_term_contrast(table: pl.DataFrame, first: str, second: str, *, level: float) -> Figure:
    """Plot z-score against frequency for the most distinctive and most frequent terms.

    ``table`` is the ``contrast`` of the groups ``first`` and ``second``. Terms with an adjusted
    p-value below ``level`` take their group's color.
    """
    rows = table.with_columns(posts=pl.col("first_posts") + pl.col("second_posts"))
    rank = pl.min_horizontal(
        key.rank("ordinal", descending=True) for key in (pl.col("z").abs(), pl.col("posts"))
    )
    rows = rows.bottom_k(_MAX_POINT_COUNT, by=rank).sort(-pl.col("z").abs(), "term")
    is_significant, is_positive = pl.col("q_value") < level, pl.col("z") > 0
    labeled_term = pl.when(pl.int_range(pl.len()).over(is_positive) < _LABELS_PER_SIDE).then("term")
    words = rows.select(labeled_term.fill_null(""))["term"].to_list()
    # The labels must not overlap even at a phone's width.
    labels = filter_overlapping_labels(
        np.log(rows["posts"]), rows["z"], words, column_count=32, line_count=28
    )
    rows = rows.with_columns(label=pl.Series(labels))
    figure = plotting.create_figure(
        height=560, x="Posts that use the term", y="z-score of the log-odds ratio"
    )
    shares = (
        f"%{{customdata[2]:.2%}} of {format_plot_label(first)}, "
        f"%{{customdata[3]:.2%}} of {format_plot_label(second)}"
    )
    for name, predicate, color in (
        ("Not significant", ~is_significant, plotting.FAINT),
        (
            f"↑ {format_plot_label(first)}",
            is_significant & is_positive,
            plotting.LABEL_COLORS.get(first, plotting.SERIES[0]),
        ),
        (
            f"↓ {format_plot_label(second)}",
            is_significant & ~is_positive,
            plotting.LABEL_COLORS.get(second, plotting.SERIES[1]),
        ),
    ):
        part = rows.filter(predicate)
        details = part["term", "first_share", "second_share"].iter_rows()
        figure.add_scatter(
            x=part["posts"],
            y=part["z"],
            name=name,
            mode="markers+text",
            text=part["label"].to_list(),
            textposition=["top center" if z > 0 else "bottom center" for z in part["z"]],
            textfont_size=13,
            cliponaxis=False,
            marker={"color": color, "size": 7, "opacity": 0.55},
            customdata=[(term, format_plot_label(term), *rest) for term, *rest in details],
            hovertemplate=f"<b>%{{customdata[1]}}</b><br>{shares}<extra></extra>",
        )
    return figure.update_xaxes(type="log", dtick=1)


def plot_term_trend(trend: pl.DataFrame, period: str) -> Figure:
    """Plot a term's posts by ``period`` from ``trend``, and their sentiment if it has any."""
    has_sentiment = "sentiment" in trend
    figure = plotting.create_figure(height=380 if has_sentiment else 240, y=f"Posts a {period}")
    figure.add_bar(
        x=trend["period"],
        y=trend["posts"],
        customdata=trend["share"],
        marker_color=plotting.ACCENT,
        showlegend=False,
        hovertemplate="%{x|%Y-%m-%d}: %{y:,} posts, %{customdata:.1%} of all<extra></extra>",
    )
    if has_sentiment:
        for column, name, color in (
            ("all_sentiment", "All posts", plotting.NEUTRAL),
            ("sentiment", "Posts with the term", plotting.ACCENT),
        ):
            figure.add_scatter(
                x=trend["period"],
                y=trend[column],
                name=name,
                yaxis="y2",
                mode="lines+markers",
                line={"color": color, "width": 1.5},
                marker_size=4,
                yhoverformat="+.2f",
            )
        sentiment_axis = {"domain": [0.5, 1], "title": "Mean sentiment", "range": [-1.05, 1.05]}
        figure.update_layout(yaxis_domain=[0, 0.42], yaxis2=sentiment_axis)
    return figure


def plot_topics(table: pl.DataFrame) -> Figure:
    """Plot each topic's share in the ``topics`` ``table``, colored by any sentiment."""
    figure = plotting.create_figure(height=90 + 30 * table.height, x="Share of posts")
    sentiment_marker = {
        "color": table.get_column("sentiment", default=None),
        "colorscale": plotting.DIVERGING,
        "cmin": -0.5,
        "cmax": 0.5,
        "line": {"color": plotting.NEUTRAL, "width": 0.5},
        "colorbar": {"title": {"text": "Mean sentiment", "side": "right"}, "thickness": 12},
    }
    figure.add_bar(
        x=table["share"],
        y=np.arange(table.height),
        orientation="h",
        marker=sentiment_marker if "sentiment" in table else {"color": plotting.ACCENT},
        hovertext=[plotting.escape_plotly(terms) for terms in table["terms"]],
        hovertemplate="%{x:.1%}: %{hovertext}<extra></extra>",
    )
    figure.update_xaxes(tickformat=".0%")
    return set_row_labels(figure, table["topic"])
