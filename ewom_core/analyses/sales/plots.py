"""Figures of the forecasts and of the models behind them."""

from typing import TYPE_CHECKING

import polars as pl

from ewom_core import plotting
from ewom_core.analyses.sales.model_comparison import BASELINE_BY_MODEL
from ewom_core.analyses.sales.study import SalesStudy
from ewom_core.display_names import get_display_name

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_ERROR_AXIS_LABEL = "MAPE (%)"
_INTERVAL_FILL_COLOR = "rgba(124, 98, 196, 0.16)"
_BASELINE_LINE_STYLE = {"color": plotting.SERIES[1], "dash": "dot", "width": 1}
_NEXT_PERIOD_MARKER = {"color": plotting.ACCENT, "size": 10}
_MAX_PERIOD_COUNT = 400
_SETTING_AXIS_LABELS = {
    "factors": "Factors, K",
    "lags": "Sales lags, p",
    "review_lags": "Review lags, q",
}


def plot_product_forecast(study: SalesStudy, product: str, *, log_scale: bool = False) -> Figure:
    """Plot the sales of ``product``, with the forecasts and intervals of ``study``."""
    is_product = pl.col("subject") == product
    past = study.series.rows.filter(is_product)
    held_out, upcoming = study.forecasts.filter(is_product), study.upcoming.filter(is_product)
    # A re-release years later would squeeze the first run into a sliver.
    if held_out.height:
        run = past.filter(pl.col("date").is_in(held_out["date"].implode()))["run"].mode().min()
        past = past.filter(run=run)
    past = past.tail(_MAX_PERIOD_COUNT)
    held_out, upcoming = (rows.join(past, on="date", how="semi") for rows in (held_out, upcoming))
    forecasts = pl.concat([held_out.select(upcoming.columns), upcoming]).sort("date")

    figure = plotting.create_figure(y=f"Sales a {study.series.unit}", hovermode="x unified")
    for low, high, label in (("low", "high", None), ("low_80", "high_80", "80% and 95% intervals")):
        band_style = {
            "fillcolor": _INTERVAL_FILL_COLOR,
            "showlegend": bool(label),
            "legendrank": 2000,
        }
        plotting.add_band(
            figure, forecasts["date"], forecasts[low], forecasts[high], label, **band_style
        )
    comparison_model = "arsa" if "arsa" in held_out.columns else "ar"
    for rows, column, label, style in (
        (past, "sales", "Actual", {"mode": "lines+markers", "line_color": plotting.NEUTRAL}),
        (
            held_out,
            comparison_model,
            get_display_name(comparison_model),
            {"line": _BASELINE_LINE_STYLE},
        ),
        (forecasts, "forecast", "Ensemble forecast", {"line_color": plotting.ACCENT}),
        (upcoming, "forecast", "Next", {"mode": "markers", "marker": _NEXT_PERIOD_MARKER}),
    ):
        if rows.height:
            trace = {"mode": "lines", "marker": {"size": 4}, "yhoverformat": ",.4~r"} | style
            figure.add_scatter(
                x=rows["date"].to_list(), y=rows[column].to_list(), name=label, **trace
            )
    return figure.update_yaxes(type="log" if log_scale else "linear", rangemode="tozero")


def plot_model_errors(study: SalesStudy) -> Figure:
    """Plot each model's held-out MAPE in ``study``, highlighting the models that use sentiment."""
    names, errors = list(study.mapes), [100 * error for error in study.mapes.values()]
    figure = plotting.create_figure(height=300, x=_ERROR_AXIS_LABEL, yaxis_autorange="reversed")
    figure.add_bar(
        x=errors,
        y=[get_display_name(name) for name in names],
        orientation="h",
        marker_color=[
            plotting.ACCENT if name in BASELINE_BY_MODEL else plotting.NEUTRAL for name in names
        ],
        texttemplate="%{x:.1f}%",
        hovertemplate="%{y}: %{x:.2f}%<extra></extra>",
    )
    return figure


def plot_factor_words(words: pl.DataFrame, factor: int) -> Figure:
    """Plot the ``words`` (from ``select_factor_words``) of ``factor``, which is numbered from 1."""
    rows = words.filter(factor=factor).sort("probability")
    figure = plotting.create_figure(height=320, x="Share of the factor's words (%)")
    figure.add_bar(
        x=(100 * rows["probability"]).to_list(),
        y=[plotting.escape_plotly(word) for word in rows["word"]],
        orientation="h",
        hovertemplate="%{y}: %{x:.1f}%<extra></extra>",
    )
    return figure


def plot_sensitivity(study: SalesStudy, errors: pl.DataFrame, setting: str) -> Figure:
    """Plot ARSA's MAPE against ``setting``, with the autoregression's as a dotted line.

    ``errors`` is the result of ``study.run_sensitivity_analysis``. All settings share one y range.
    """
    rows = errors.filter(setting=setting)
    figure = plotting.create_figure(
        height=280,
        x=_SETTING_AXIS_LABELS[setting],
        y=_ERROR_AXIS_LABEL,
        xaxis_dtick=1,
        showlegend=False,
    )
    figure.add_scatter(
        x=rows["value"].to_list(),
        y=(100 * rows["mape"]).to_list(),
        mode="lines+markers",
        marker_size=[13 if value == study.settings[setting] else 6 for value in rows["value"]],
        hovertemplate="%{x}: %{y:.2f}%<extra></extra>",
    )
    baseline_mape = 100 * study.mapes["ar"]
    figure.add_hline(baseline_mape, line=plotting.DOTTED)
    all_mapes = [baseline_mape, *(100 * errors["mape"])]
    margin = max((max(all_mapes) - min(all_mapes)) / 10, 0.1)
    return figure.update_yaxes(range=[min(all_mapes) - margin, max(all_mapes) + margin])


def plot_batch_errors(batches: pl.DataFrame) -> Figure:
    """Plot ARSA's MAPE in each of the ``batches`` of ``evaluate_update_methods``, by method."""
    figure = plotting.create_figure(
        height=300, x="First date of the batch", y=_ERROR_AXIS_LABEL, hovermode="x unified"
    )
    for ((method,), rows), dash in zip(
        batches.group_by("method", maintain_order=True), ("solid", "dash", "dot"), strict=True
    ):
        figure.add_scatter(
            x=rows["start"].to_list(),
            y=(100 * rows["mape"]).to_list(),
            name=get_display_name(str(method)),
            mode="lines+markers",
            line_dash=dash,
            hovertemplate="%{y:.2f}%",
        )
    return figure
