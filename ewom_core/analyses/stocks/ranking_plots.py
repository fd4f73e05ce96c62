"""Figures of the bullish scores."""

from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core import plotting

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_PLOTTED_STOCK_COUNT = 24


def _select_most_discussed(stocks: pl.DataFrame) -> pl.DataFrame:
    """Return up to ``MAX_PLOTTED_STOCK_COUNT`` of ``stocks`` by posts, most bullish first."""
    most_discussed = stocks.sort("posts", descending=True, maintain_order=True).head(
        MAX_PLOTTED_STOCK_COUNT
    )
    return most_discussed.sort("score", descending=True, maintain_order=True)


def _compute_figure_height(stocks: pl.DataFrame) -> int:
    return max(220, 100 + 22 * stocks.height)


def plot_bullishness_ranking(stocks: pl.DataFrame) -> Figure:
    """Plot the bullish scores of ``stocks`` with 95% intervals, gray if they include zero."""
    plotted = _select_most_discussed(stocks)
    color_expression = (
        pl.when(pl.col("low") > 0)
        .then(pl.lit(plotting.POSITIVE))
        .when(pl.col("high") < 0)
        .then(pl.lit(plotting.NEGATIVE))
        .otherwise(pl.lit(plotting.NEUTRAL))
    )
    figure = plotting.create_figure(
        height=_compute_figure_height(plotted), x="Bullish score (below zero is bearish)"
    )
    for (color,), group in plotted.group_by(color_expression, maintain_order=True):
        figure.add_scatter(
            x=group["score"],
            y=[plotting.escape_plotly(name) for name in group["subject"]],
            mode="markers",
            marker={"size": 10, "color": color},
            error_x={"array": group["high"] - group["score"], "color": color, "width": 0},
            customdata=group.select("positive", "negative").to_numpy(),
            hovertemplate="%{y}: %{x:+.2f}<br>%{customdata[0]:,} bullish and "
            "%{customdata[1]:,} bearish posts<extra></extra>",
        )
    plotting.add_zero_line(figure)
    order = [plotting.escape_plotly(name) for name in plotted["subject"]]
    figure.update_yaxes(
        type="category", categoryarray=order, range=[len(order) - 0.5, -0.5], dtick=1
    )
    return figure.update_layout(showlegend=False)


def plot_weekly_heatmap(weeks: pl.DataFrame, stocks: pl.DataFrame) -> Figure:
    """Plot the scores in ``weeks`` for each of ``stocks``. A week without posts is blank."""
    plotted = _select_most_discussed(stocks)
    first, last = weeks["week"].sort()[[0, -1]]
    mondays = pl.date_range(first, last, "1w", eager=True).alias("week")
    cells = (
        plotted.select("subject")
        .join(mondays.to_frame(), how="cross", maintain_order="left_right")
        .join(weeks, on=["subject", "week"], how="left", maintain_order="left")
    )
    scores = cells["score"].to_numpy().reshape(plotted.height, -1)
    limit = max(float(np.nanquantile(np.abs(scores), 0.95)), 0.1)
    figure = plotting.create_figure(height=_compute_figure_height(plotted), x="Week")
    figure.add_heatmap(
        x=mondays.to_numpy(),
        y=[plotting.escape_plotly(name) for name in plotted["subject"]],
        z=scores,
        customdata=cells["posts"].to_numpy().reshape(scores.shape),
        colorscale=plotting.DIVERGING,
        zmin=-limit,
        zmax=limit,
        ygap=2,
        hoverongaps=False,
        colorbar={"title": "Score", "thickness": 10},
        hovertemplate="%{y}, week of %{x|%-d %b %Y}<br>%{z:+.2f} from %{customdata:,} posts"
        "<extra></extra>",
    )
    return figure.update_yaxes(type="category", autorange="reversed", dtick=1, showgrid=False)


def plot_session_timeline(
    sessions: pl.DataFrame, *, highlighted_session: date | None = None
) -> Figure:
    """Plot close, sentiment and post count of ``sessions`` on one time axis."""
    has_prices = "close" in sessions.columns and sessions["close"].count() > 0
    heights = [0.44, 0.34, 0.22] if has_prices else [0.6, 0.4]
    figure = plotting.create_figure(
        height=470 if has_prices else 340, showlegend=False, hovermode="x"
    )
    figure.set_subplots(
        len(heights), 1, shared_xaxes=True, row_heights=heights, vertical_spacing=0.04
    )
    days, sentiment = sessions["session"].to_numpy(), sessions["sentiment"].to_numpy()
    # Selecting a day must not fade every other one.
    unselected_style = {"unselected": {"marker": {"opacity": 1}}}
    if has_prices:
        figure.add_scatter(
            x=days,
            y=sessions["close"].to_numpy(),
            mode="lines+markers",
            line={"color": plotting.ACCENT, "width": 2},
            marker={"size": 2},
            hovertemplate="Close %{y:,.2f}<extra></extra>",
            row=1,
            col=1,
            **unselected_style,
        )
        figure.update_yaxes(title="Close", row=1, col=1)
    row = len(heights) - 1
    figure.add_bar(
        x=days,
        y=sentiment,
        marker={
            "color": np.where(sentiment > 0, plotting.POSITIVE, plotting.NEGATIVE),
            "line_width": 0,
        },
        hovertemplate="Sentiment %{y:+.2f}<extra></extra>",
        row=row,
        col=1,
        **unselected_style,
    )
    figure.update_yaxes(title="Sentiment", row=row, col=1)
    figure.add_bar(
        x=days,
        y=sessions["posts"].to_numpy(),
        marker={"color": plotting.NEUTRAL, "line_width": 0},
        hovertemplate="%{y:,} posts<extra></extra>",
        row=row + 1,
        col=1,
        **unselected_style,
    )
    figure.update_yaxes(title="Posts", row=row + 1, col=1)
    if highlighted_session:
        plotting.add_vertical_line(figure, highlighted_session)
    padding = np.timedelta64(2, "D")
    axis_range = [str(days[0] - padding), str(days[-1] + padding)]
    return figure.update_xaxes(hoverformat="%a %-d %b %Y", range=axis_range).update_layout(bargap=0)
