"""Charts of the specification curve, subgroups, cross-correlations, events and scenarios."""

from typing import TYPE_CHECKING

import polars as pl

from ewom_core import plotting
from ewom_core.analyses.backtest.estimation import IntervalEstimate
from ewom_core.analyses.backtest.options import MAX_PLOTTED_SUBGROUP_COUNT
from ewom_core.analyses.backtest.specification import (
    EVENT_KIND_LABELS,
    EXCLUSION_LABELS,
    OUTCOME_LABELS,
    SIGNAL_LABELS,
    WEIGHT_LABELS,
    Specification,
)
from ewom_core.analyses.backtest.specification_curve import SpecificationCurve
from ewom_core.analyses.stocks.plots import plot_placebo_distribution
from ewom_core.formatting import format_count
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_ROW_HEIGHT, _CURVE_HEIGHT = 15, 250
_PARAMETER_FORMATTERS = {
    "signal": SIGNAL_LABELS.__getitem__,
    "model": lambda name: f"Model: {plotting.escape_plotly(name)}",
    "weight": lambda weight: f"Weighted {WEIGHT_LABELS[weight].lower()}",
    "half_life": lambda count: f"Half-life of {count}" if count else "No decay",
    "drop": lambda drop: (
        "All posts" if drop == "none" else f"Without {EXCLUSION_LABELS[drop].lower()}"
    ),
    "min_posts": lambda posts: f"At least {format_count(posts, 'post')}",
    "outcome": OUTCOME_LABELS.__getitem__,
    "horizon": lambda count: f"Over {format_count(count, 'session')}",
}


def plot_specification_curve(
    curve: SpecificationCurve, specification: Specification, effect: IntervalEstimate | None
) -> Figure:
    """Plot the sorted estimates of the family of ``specification``, over a matrix of their choices.

    A dashed line marks ``effect``, the estimate of ``specification`` itself.
    """
    scale, unit = specification.effect_unit
    rows = (
        curve.rows.filter(theme=specification.signal_family)
        .sort("estimate")
        .with_row_index("rank", 1)
    )
    rows = rows.with_columns(
        pl.col("estimate", "low", "high") * scale, color=_choose_significance_color()
    )
    varying_names = [name for name in _PARAMETER_FORMATTERS if rows[name].n_unique() > 1]
    labels = [(name, value) for name in varying_names for value in rows[name].unique().sort()]
    matrix_height = _ROW_HEIGHT * (len(labels) + len(varying_names))
    matrix_share = matrix_height / (matrix_height + _CURVE_HEIGHT)
    figure = plotting.create_figure(
        height=matrix_height + _CURVE_HEIGHT + 80,
        x="Specifications, lowest first",
        y=f"Effect ({unit})",
        yaxis_domain=[matrix_share + 0.02, 1],
        xaxis_anchor="y2",
        xaxis_range=[0, rows.height + 1],
        yaxis2={
            "domain": [0, max(matrix_share, 0.01)],
            "tickvals": [
                index + varying_names.index(name) for index, (name, _) in enumerate(labels)
            ],
            "ticktext": [_PARAMETER_FORMATTERS[name](value) for name, value in labels],
            "range": [len(labels) + len(varying_names) - 1, -1],
            "tickfont_size": 11,
            "zeroline": False,
            "automargin": True,
        },
    )
    names = {
        plotting.NEGATIVE: "Finds a fall",
        plotting.NEUTRAL: "Unclear",
        plotting.POSITIVE: "Finds a rise",
    }
    for color, title in names.items():
        group = rows.filter(color=color)
        figure.add_scatter(
            x=group["rank"].to_numpy(),
            y=group["estimate"].to_numpy(),
            error_y=_build_error_bars(group, color) | {"thickness": 0.6},
            text=[
                "<br>".join(_PARAMETER_FORMATTERS[name](row[name]) for name in varying_names)
                for row in group.iter_rows(named=True)
            ],
            name=title,
            mode="markers",
            marker={"size": 5, "color": color},
            hovertemplate=f"<b>%{{y:+.1f}} {unit}</b><br>%{{text}}<extra></extra>",
        )
        marks = [
            (rank, index + varying_names.index(name))
            for index, (name, value) in enumerate(labels)
            for rank in group.filter(pl.col(name) == value)["rank"]
        ]
        figure.add_scatter(
            x=[rank for rank, _ in marks],
            y=[row_index for _, row_index in marks],
            yaxis="y2",
            mode="markers",
            marker={"symbol": "line-ns-open", "size": 7, "color": color, "line_width": 2.5},
            showlegend=False,
            hoverinfo="skip",
        )
    if effect:
        figure.add_scatter(
            x=[0, rows.height + 1],
            y=[effect.estimate * scale] * 2,
            name="Your variant",
            mode="lines",
            line={"color": plotting.ACCENT, "dash": "dash", "width": 1.5},
        )
    return figure


def plot_joint_placebo(curve: SpecificationCurve, signal_family: str) -> Figure:
    """Plot the observed mean t-statistic of ``signal_family`` within its null distribution."""
    placebo = curve.compute_joint_placebo(signal_family)
    limit = 0.3 + max(map(abs, [placebo.observed, *placebo.shifted_statistics]))
    figure = plot_placebo_distribution(placebo).update_traces(xbins_size=0.15)
    return figure.update_xaxes(
        title="Mean t-statistic of the specifications", range=[-limit, limit]
    )


def plot_subgroup_effects(table: pl.DataFrame, specification: Specification) -> Figure:
    """Plot the effects in the first 30 rows of ``table``, colored if significant when adjusted."""
    scale, unit = specification.effect_unit
    rows = table.head(MAX_PLOTTED_SUBGROUP_COUNT).sort("estimate")
    rows = rows.with_columns(
        pl.col("estimate", "low", "high") * scale, color=_choose_significance_color("p_adjusted")
    )
    names = [plotting.escape_plotly(name) for name in rows.to_series()]
    figure = plotting.create_figure(
        height=90 + 22 * rows.height,
        x=f"Effect of one standard deviation ({unit})",
        yaxis={"tickvals": list(range(rows.height)), "ticktext": names, "zeroline": False},
        showlegend=False,
    )
    for (color,), group in rows.with_row_index("rank").group_by("color", maintain_order=True):
        figure.add_scatter(
            x=group["estimate"].to_numpy(),
            y=group["rank"].to_numpy(),
            error_x=_build_error_bars(group, color),
            mode="markers",
            marker={"size": 8, "color": color},
            hovertemplate=f"%{{x:+.1f}} {unit}<extra></extra>",
        )
    plotting.add_zero_line(figure)
    return figure


def plot_lead_lag(correlations: pl.DataFrame, target: str) -> Figure:
    """Plot the signal's ``correlations`` with the outcome named ``target``, by session offset."""
    rows = correlations.with_columns(color=_choose_significance_color())
    figure = plotting.create_figure(
        x=f"← {target} first · Sessions after the talk · talk first →",
        y=f"Correlation of talk with {target}",
        xaxis_dtick=2,
    )
    return figure.add_bar(
        x=rows["sessions_later"].to_numpy(),
        y=rows["estimate"].to_numpy(),
        error_y=_build_error_bars(rows, plotting.NEUTRAL),
        marker_color=rows["color"].replace(plotting.NEUTRAL, plotting.FAINT).to_list(),
        hovertemplate="%{x:+d} sessions: %{y:+.3f}<extra></extra>",
    )


def plot_cumulative_abnormal_returns(means: pl.DataFrame) -> Figure:
    """Plot the cumulative ``means`` by ``day``, with 95% intervals and a line per ``kind``."""
    figure = plotting.create_figure(
        x="Sessions from the event", y="Cumulative abnormal return (%)", xaxis_dtick=1
    )
    colors = dict(
        zip(EVENT_KIND_LABELS, (plotting.POSITIVE, plotting.NEGATIVE, plotting.ACCENT), strict=True)
    )
    scaled = means.with_columns(pl.col("estimate", "low", "high") * 100)
    for (kind,), rows in scaled.group_by("kind", maintain_order=True):
        figure.add_scatter(
            x=rows["day"].to_numpy(),
            y=rows["estimate"].to_numpy(),
            error_y=_build_error_bars(rows, colors[kind]) | {"thickness": 0.8},
            name=f"{EVENT_KIND_LABELS[kind].capitalize()} ({rows['n'][0]:,})",
            mode="lines+markers",
            line_color=colors[kind],
            hovertemplate="Session %{x:+d}: %{y:+.2f}%<extra></extra>",
        )
    plotting.add_zero_line(figure)
    return figure.update_layout(showlegend=True)


def plot_scenario(table: pl.DataFrame) -> Figure:
    """Plot the expected returns in ``table`` over a band of ±1 daily standard deviation."""
    rows = table.rename({"move": "estimate"}).with_columns(pl.selectors.float() * 100)
    volatility = rows["ordinary_day"][0]
    names = {"all_stocks": "From all stocks", "this_stock": "From this stock alone"}
    figure = plotting.create_figure(
        height=230, x="Expected return, with 95% interval (%)", yaxis_range=[rows.height - 0.4, -1]
    )
    figure.add_scatter(
        x=rows["estimate"].to_numpy(),
        y=[names[source] for source in rows["slope_from"]],
        error_x=_build_error_bars(rows, plotting.ACCENT) | {"thickness": 2.5},
        mode="markers",
        marker={"size": 12, "color": plotting.ACCENT},
        hovertemplate="%{x:+.2f}%<extra></extra>",
    )
    figure.add_vrect(
        -volatility,
        volatility,
        fillcolor=plotting.FAINT,
        opacity=0.5,
        layer="below",
        line_width=0,
        annotation_text="An ordinary day",
        annotation_position="top left",
    )
    plotting.add_zero_line(figure)
    limit = 1.2 * max(volatility, *rows["high"], *-rows["low"])
    return figure.update_xaxes(range=[-limit, limit])


def _choose_significance_color(p_value_column: str = "p_value") -> pl.Expr:
    """Color by the sign of the estimate, or neutral if ``p_value_column`` is not significant."""
    is_significant = pl.col(p_value_column) < SIGNIFICANCE_LEVEL
    return (
        pl.when(is_significant & (pl.col("estimate") > 0))
        .then(pl.lit(plotting.POSITIVE))
        .when(is_significant)
        .then(pl.lit(plotting.NEGATIVE))
        .otherwise(pl.lit(plotting.NEUTRAL))
    )


def _build_error_bars(rows: pl.DataFrame, color: str) -> dict[str, object]:
    margins = (rows["high"] - rows["estimate"]).to_numpy()
    return {"array": margins, "color": color, "width": 0, "thickness": 1.2}
