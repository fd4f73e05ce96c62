"""Charts that compare sentiment models, and the loss curve of a training run."""

from typing import TYPE_CHECKING

import polars as pl

from ewom_core import plotting
from ewom_core.labels import LABELS

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MIN_BIN_SIZE = 10


def plot_macro_f1(metrics: pl.DataFrame) -> Figure:
    """Plot each model's macro F1 in ``metrics`` with its 95% interval, the highest on top."""
    ranked = metrics.sort("macro_f1")
    figure = plotting.create_figure(
        height=110 + 44 * ranked.height, x="Macro F1, with its 95% interval"
    )
    figure.add_scatter(
        x=ranked["macro_f1"],
        y=[plotting.escape_plotly(name) for name in ranked["model"]],
        mode="markers",
        marker={"size": 12, "color": plotting.ACCENT},
        error_x={
            "array": ranked["macro_f1_high"] - ranked["macro_f1"],
            "arrayminus": ranked["macro_f1"] - ranked["macro_f1_low"],
            "color": plotting.ACCENT,
        },
        hovertemplate="%{y}: %{x:.3f}<extra></extra>",
    )
    return figure.update_yaxes(type="category")


def plot_confusion_matrices(cells: pl.DataFrame) -> Figure:
    """Plot a heatmap for each model in ``cells``, shaded by the share of each true class."""
    models = cells.partition_by("model", maintain_order=True)
    figure = plotting.create_figure(height=300, y="True label").set_subplots(
        1,
        len(models),
        shared_yaxes=True,
        horizontal_spacing=0.03,
        subplot_titles=[plotting.escape_plotly(model["model"][0]) for model in models],
    )
    for column, model in enumerate(models, start=1):
        counts = model["count"].to_numpy().reshape(3, 3)
        figure.add_heatmap(
            x=LABELS,
            y=LABELS,
            z=counts / counts.sum(axis=1, keepdims=True).clip(min=1),
            text=counts,
            texttemplate="%{text:,}",
            **plotting.SHARE_CELLS,
            hovertemplate="%{z:.0%} of %{y} texts were called %{x}<extra></extra>",
            row=1,
            col=column,
        )
    return figure.update_xaxes(title="Predicted").update_yaxes(autorange="reversed")


def plot_calibration(bins: pl.DataFrame) -> Figure:
    """Plot accuracy against confidence in ``bins``. A calibrated model follows the diagonal.

    Bins of fewer than 10 texts are omitted, unless they are a model's largest.
    """
    figure = plotting.create_figure(x="Confidence", y="Accuracy")
    figure.add_shape(type="line", x0=0.3, y0=0.3, x1=1, y1=1, line={"color": plotting.FAINT})
    for model in bins.partition_by("model", maintain_order=True):
        min_size = min(_MIN_BIN_SIZE, model["texts"].to_numpy().max())
        points = model.filter(pl.col("texts") >= min_size)
        figure.add_scatter(
            x=points["confidence"],
            y=points["accuracy"],
            customdata=points["texts"],
            name=plotting.escape_plotly(model["model"][0]),
            mode="lines+markers",
            hovertemplate="Confidence %{x:.0%}, accuracy %{y:.0%}, on %{customdata:,} texts",
        )
    return figure.update_layout(showlegend=True, xaxis_tickformat=".0%", yaxis_tickformat=".0%")


def plot_loss_curve(losses: pl.DataFrame) -> Figure:
    """Plot training and validation ``losses`` by epoch, to show where overfitting begins."""
    figure = plotting.create_figure(
        height=300, x="Epoch", y="Loss (cross-entropy)", hovermode="x unified"
    )
    for split in ("training", "validation"):
        figure.add_scatter(
            x=losses["epoch"],
            y=losses[f"{split}_loss"],
            name=split.capitalize(),
            mode="lines+markers",
            hovertemplate="%{y:.3f}",
        )
    return figure.update_xaxes(dtick=1 + losses.height // 12)
