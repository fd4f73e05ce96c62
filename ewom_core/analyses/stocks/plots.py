"""Figures of the regressions."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core import plotting
from ewom_core.analyses.stocks.regressions import StockRegression
from ewom_core.analyses.stocks.verdict import convert_to_basis_points
from ewom_core.formatting import format_signed
from ewom_core.stats.placebo import CircularShiftPlacebo

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MAX_POINT_COUNT = 600
_PLOTTED_COEFFICIENTS = (
    ("Same session", "same_session", "sentiment"),
    ("Next session", "next_session", "sentiment"),
    ("Next, bullish stocks", "asymmetry", "sentiment"),
    ("Next, extra if bearish", "asymmetry", "sentiment_x_bearish"),
)


def plot_sentiment_coefficients(models: Mapping[str, StockRegression]) -> Figure:
    """Plot the sentiment slopes of ``models`` with 95% intervals, gray if they include zero."""
    figure = plotting.create_figure(
        height=300, x="Basis points per<br>standard deviation of sentiment"
    )
    for title, name, term in _PLOTTED_COEFFICIENTS:
        if name in models:
            effect, low, high = convert_to_basis_points(models[name], term)
            color = plotting.NEUTRAL
            if low > 0 or high < 0:
                color = plotting.POSITIVE if low > 0 else plotting.NEGATIVE
            interval = f"{format_signed(low)} to {format_signed(high)}"
            figure.add_scatter(
                x=[effect],
                y=[title],
                mode="markers",
                marker={"size": 12, "color": color},
                error_x={"array": [high - effect], "color": color},
                hovertemplate=f"{format_signed(effect)} ({interval})<extra></extra>",
            )
    plotting.add_zero_line(figure)
    return figure.update_layout(showlegend=False, yaxis_range=[len(figure.data) - 0.5, -0.5])


def plot_placebo_distribution(placebo: CircularShiftPlacebo) -> Figure:
    """Plot the histogram of the shifted t-statistics of ``placebo``, marking the observed one."""
    figure = plotting.create_figure(
        height=300, x="t-statistic of sentiment", y="Placebos", bargap=0.05
    )
    figure.add_histogram(
        x=placebo.shifted_statistics,
        xbins={"size": 0.25},
        marker_color=plotting.NEUTRAL,
        hovertemplate="%{y} placebos<extra></extra>",
    )
    side = "right" if placebo.observed > 0 else "left"
    figure.add_vline(
        placebo.observed,
        line={"color": plotting.ACCENT, "width": 3},
        annotation={"text": f"Real dates: {format_signed(placebo.observed)}", "xanchor": side},
        annotation_position="top",
    )
    return figure


def plot_residual_diagnostics(model: StockRegression) -> Figure:
    """Plot the residuals of ``model`` against date, fitted value and normal quantile."""
    from scipy.special import ndtri

    in_levels = "constant" in model.fit.terms
    scale, unit = (1, "price") if in_levels else (100, "%")
    points = model.sample.select("subject", "session").with_columns(
        fitted=model.fit.fitted * scale, residual=model.fit.residuals * scale
    )
    points = points.sort("residual").with_columns(
        normal=ndtri((np.arange(points.height) + 0.5) / points.height)
    )
    # Evenly spaced ranks keep the shape and both extremes of a large sample.
    points = points[np.unique(np.linspace(0, points.height - 1, _MAX_POINT_COUNT).astype(int))]
    names = [
        plotting.escape_plotly(text)
        for text in points.select(pl.format("{}, {}", "subject", "session")).to_series()
    ]

    figure = plotting.create_figure(height=300, y=f"Residual ({unit})", showlegend=False)
    figure.set_subplots(1, 3, shared_yaxes=True, horizontal_spacing=0.04)
    axes = {"session": "Date", "fitted": f"Fitted value ({unit})", "normal": "Normal quantile"}
    for column, (name, title) in enumerate(axes.items(), start=1):
        figure.add_scatter(
            x=points[name].to_numpy(),
            y=points["residual"].to_numpy(),
            text=names,
            mode="markers",
            marker={"size": 4, "color": plotting.ACCENT, "opacity": 0.45},
            hovertemplate="%{text}: %{y:.2f}<extra></extra>",
            row=1,
            col=column,
        )
        figure.update_xaxes(title=title, row=1, col=column)
    endpoints = points["normal"].to_numpy()[[0, -1]]
    line = endpoints * model.fit.residuals.std() * scale
    figure.add_scatter(
        x=endpoints,
        y=line,
        mode="lines",
        line_color=plotting.NEUTRAL,
        hoverinfo="skip",
        row=1,
        col=3,
    )
    return figure
