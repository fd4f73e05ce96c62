"""Charts of equity curves, forecast accuracy and quantile returns."""

from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core import plotting
from ewom_core.analyses.backtest.portfolio import compute_drawdown, compute_equity_curve
from ewom_core.analyses.backtest.specification import STRATEGY_LABELS

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def plot_equity_curves(daily: pl.DataFrame, band: pl.DataFrame) -> Figure:
    """Plot each strategy's compounded ``daily`` returns and drawdown, over the placebo ``band``."""
    figure = plotting.create_figure(
        height=460,
        y="Return after costs (%)",
        yaxis_domain=[0.3, 1],
        yaxis2={"domain": [0, 0.24], "title": {"text": "Drawdown (%)"}, "automargin": True},
        xaxis_anchor="y2",
        hovermode="x unified",
        legend_traceorder="normal",
    )
    sessions = band["session"].to_numpy()
    for bound, fill in (("low", "none"), ("high", "tonexty")):
        figure.add_scatter(
            x=sessions,
            y=100 * band[bound].to_numpy(),
            name="95% of placebo strategies",
            mode="lines",
            line_width=0,
            fill=fill,
            fillcolor="rgba(138, 145, 156, 0.2)",
            showlegend=bound == "high",
            hoverinfo="skip",
        )
    for (name, title), color in zip(STRATEGY_LABELS.items(), plotting.SERIES, strict=False):
        returns = daily.filter(strategy=name)["return"].to_numpy()
        for axis, values in (
            ("y", compute_equity_curve(returns) - 1),
            ("y2", -compute_drawdown(returns)),
        ):
            figure.add_scatter(
                x=sessions,
                y=100 * values,
                yaxis=axis,
                name=title,
                legendgroup=name,
                showlegend=axis == "y",
                mode="lines",
                line={"color": color, "width": 2.5 if name == "signal" else 1.3},
                hovertemplate="%{y:+.1f}%",
            )
    return figure


def plot_pinned_strategies(returns: Mapping[str, Mapping[date, float]]) -> Figure:
    """Plot compounded ``returns``, which are by legend label and session."""
    figure = plotting.create_figure(
        y="Return after costs (%)", showlegend=True, hovermode="x unified"
    )
    for name, daily in returns.items():
        figure.add_scatter(
            x=list(daily),
            y=100 * (compute_equity_curve(np.array(list(daily.values()))) - 1),
            name=plotting.escape_plotly(name),
            mode="lines",
            hovertemplate="%{y:+.1f}%",
        )
    return figure


def plot_forecast_gains(gains: pl.DataFrame) -> Figure:
    """Plot the cumulative reduction in squared error, which ends at the R² over the controls."""
    return plotting.create_figure(height=300, y="Squared error saved so far (%)").add_scatter(
        x=gains["session"].to_numpy(),
        y=100 * gains["error_saved"].to_numpy(),
        mode="lines",
        line_color=plotting.ACCENT,
        hovertemplate="%{x}: %{y:+.2f}%<extra></extra>",
    )


def plot_quantile_returns(table: pl.DataFrame, is_cross_sectional: bool) -> Figure:
    """Plot each quantile's mean return in ``table``: relative to peers if cross-sectional."""
    means, highs = (1e4 * table[name].to_numpy() for name in ("estimate", "high"))
    figure = plotting.create_figure(
        height=300,
        x="Fifth of the signal, from lowest to highest",
        y=f"{'Return over peers' if is_cross_sectional else 'Return'} (basis points)",
        xaxis_dtick=1,
    )
    return figure.add_bar(
        x=table["quantile"].to_numpy(),
        y=means,
        error_y={"array": highs - means, "color": plotting.NEUTRAL, "width": 0},
        marker_color=[plotting.POSITIVE if mean > 0 else plotting.NEGATIVE for mean in means],
        hovertemplate="%{y:+.1f} basis points<extra></extra>",
    )
