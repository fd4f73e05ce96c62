"""Figures of the five feature stages, of DAN2 and of the model comparison."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from ewom_core import plotting
from ewom_core.sentiment.evaluation import TRAINING_OVERLAP_THRESHOLD
from ewom_core.sentiment.features.taxonomy import (
    FORMS,
    MIN_AFFINITY,
    MIN_FORM_COUNT,
    SENTIMENT_GROUPS,
    UNSHIFTED,
)

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

PAPER_ACCURACY = 0.8
_TEXT_COLOR, _BASELINE_COLOR = "#1F2430", "#B9BEC6"
_MAX_POINT_COUNT = 1500
_MAX_SHIFT_COUNT = 14
_NEGATIVE_COLORS = "#B8500A", plotting.NEGATIVE, "#F0B584"
_POSITIVE_COLORS = "#9CC3E4", plotting.POSITIVE, "#1A5FA8"
_GROUP_COLORS = (*_NEGATIVE_COLORS, plotting.FAINT, *_POSITIVE_COLORS)


def plot_document_frequency(words: pl.DataFrame, threshold: int) -> Figure:
    """Plot the document frequency of stage 1's ``words`` by rank, with a line at ``threshold``."""
    ranked = words.filter(pl.col("texts") > 0).with_row_index("rank", 1)
    figure = plotting.create_figure(x="Rank of the group of words", y="Texts that hold it")
    _add_selection_traces(figure, ranked, "rank", "texts", "word", "in %{y:,} texts")
    figure.add_hline(threshold, line=plotting.DOTTED)
    return figure.update_xaxes(type="log", dtick=1).update_yaxes(type="log", dtick=1)


def plot_phrase_affinity(phrases: pl.DataFrame) -> Figure:
    """Plot the affinity of stage 2's ``phrases`` against their counts."""
    figure = plotting.create_figure(x="Uses of the phrase", y="Affinity")
    _add_selection_traces(figure, phrases, "uses", "affinity", "phrase", "%{x:,} uses, %{y:.2f}")
    figure.add_hline(MIN_AFFINITY, line=plotting.DOTTED)
    return figure.update_xaxes(type="log", dtick=1)


def _add_selection_traces(
    figure: Figure, rows: pl.DataFrame, x: str, y: str, name_column: str, hover: str
) -> None:
    """Add a trace each for the dropped and the kept ``rows``, downsampled if there are many."""
    for is_kept, title, color in (
        (False, "Dropped", plotting.FAINT),
        (True, "Kept", plotting.ACCENT),
    ):
        subset = rows.filter(kept=is_kept)
        subset = subset.gather_every(1 + subset.height // _MAX_POINT_COUNT)
        _add_scatter_trace(figure, subset, x, y, name_column, hover, name=title, marker_color=color)


def _add_scatter_trace(
    figure: Figure,
    rows: pl.DataFrame,
    x: str,
    y: str,
    name_column: str,
    hover: str,
    **trace_arguments: str,
) -> None:
    """Add markers at columns ``x`` and ``y``, whose tooltip is ``name_column`` then ``hover``."""
    figure.add_scatter(
        x=rows[x],
        y=rows[y],
        text=[plotting.escape_plotly(text) for text in rows[name_column]],
        mode="markers",
        hovertemplate=f"<b>%{{text}}</b>: {hover}<extra></extra>",
        **trace_arguments,
    )


def plot_valence_shifts(features: pl.DataFrame) -> Figure:
    """Plot the shifted ``features`` whose polarity differs most from their unshifted form's."""
    base_index = pl.int_range(pl.len()) // len(FORMS) * len(FORMS)
    rows = (
        features.with_columns(base_lean=pl.col("lean").gather(base_index))
        .filter(
            "kept",
            pl.col("uses").gather(base_index) >= MIN_FORM_COUNT,
            pl.col("form") != FORMS[UNSHIFTED],
        )
        .top_k(
            _MAX_SHIFT_COUNT,
            by=(pl.col("lean") - pl.col("base_lean")).abs() * pl.col("uses").sqrt(),
        )
        .sort("lean")
    )
    names = [plotting.escape_plotly(name) for name in rows["feature"]]
    figure = plotting.create_figure(height=400, x="Lean, from negative to positive")
    figure.add_scatter(
        x=[x for pair in rows.select("base_lean", "lean").iter_rows() for x in (*pair, None)],
        y=[y for name in names for y in (name, name, None)],
        mode="lines",
        line_color=plotting.FAINT,
        showlegend=False,
        hoverinfo="skip",
    )
    for column, title, color in (
        ("base_lean", "Unshifted", plotting.NEUTRAL),
        ("lean", "Shifted", plotting.ACCENT),
    ):
        figure.add_scatter(
            x=rows[column],
            y=names,
            mode="markers",
            name=title,
            marker={"color": color, "size": 10},
            hovertemplate="%{x:+.2f}",
        )
    plotting.add_zero_line(figure)
    return figure.update_yaxes(type="category")


def plot_information_gain(lexicon: pl.DataFrame, thresholds: Sequence[float]) -> Figure:
    """Plot each feature's information gain against its polarity, with lines at ``thresholds``."""
    figure = plotting.create_figure(
        height=340, x="Lean, from negative to positive", y="Information gain, bits"
    )
    informative = lexicon.filter(pl.col("information_gain") > 1e-5)
    for group, color in zip(SENTIMENT_GROUPS, _GROUP_COLORS, strict=True):
        rows = informative.filter(group=group).head(_MAX_POINT_COUNT)
        hover = f"{group}, %{{y:.4f}} bits"
        _add_scatter_trace(
            figure, rows, "lean", "information_gain", "feature", hover, marker_color=color
        )
    for threshold in thresholds:
        figure.add_hline(threshold, line=plotting.DOTTED)
    plotting.add_zero_line(figure)
    return figure.update_layout(showlegend=False).update_yaxes(type="log", dtick=1, tickformat="~g")


def plot_model_scores(metrics: pl.DataFrame, highlighted: Collection[str]) -> Figure:
    """Plot each model's accuracy and macro F1, accenting the models in ``highlighted``."""
    ranked = metrics.sort("macro_f1")
    names = [
        f"{name} (saw {share:.0%} of them)" if share >= TRAINING_OVERLAP_THRESHOLD else name
        for name, share in ranked.select("model", "trained_share").iter_rows()
    ]
    highlight_mask = ranked["model"].is_in(list(highlighted))
    figure = plotting.create_figure(height=64 + 25 * ranked.height, showlegend=False, bargap=0.2)
    figure.set_subplots(1, 2, shared_yaxes=True, horizontal_spacing=0.04)
    columns = {
        "accuracy": ("Accuracy", ".0%"),
        "macro_f1": ("Macro F1", ".2f"),
    }
    for index, (column, (title, number_format)) in enumerate(columns.items(), start=1):
        figure.add_bar(
            x=ranked[column],
            y=names,
            orientation="h",
            marker_color=[
                plotting.ACCENT if is_highlighted else _BASELINE_COLOR
                for is_highlighted in highlight_mask
            ],
            texttemplate=f"%{{x:{number_format}}}",
            textposition="inside",
            textangle=0,
            constraintext="none",
            textfont={
                "size": 12,
                "color": [
                    "white" if is_highlighted else _TEXT_COLOR for is_highlighted in highlight_mask
                ],
            },
            insidetextanchor="start",
            hovertemplate="%{y}: %{x:.3f}<extra></extra>",
            row=1,
            col=index,
        )
        figure.update_xaxes(title=title, range=[0, 1], showticklabels=False, col=index)
    plotting.add_vertical_line(figure, PAPER_ACCURACY)
    return figure.add_annotation(
        text="The paper's claim",
        x=PAPER_ACCURACY,
        yref="paper",
        y=1,
        yanchor="bottom",
        showarrow=False,
    )


def plot_class_recall(classes: pl.DataFrame) -> Figure:
    """Plot the recall of each model and label in the table ``classes`` as a heatmap."""
    wide = classes.filter(pl.col("support") > 0).pivot("label", index="model", values="recall")
    shares = wide.drop("model")
    figure = plotting.create_figure(height=90 + 30 * wide.height, x="True label")
    return _add_share_heatmap(figure, shares, wide["model"], shares, "%{text:.0%}")


def plot_confusion_matrix(cells: pl.DataFrame) -> Figure:
    """Plot one model's confusion ``cells``, shaded by their share of the true class."""
    wide = cells.pivot("predicted", index="true", values="count")
    counts = wide.drop("true")
    shares = counts.select(pl.all() / pl.sum_horizontal(pl.all()).clip(1))
    figure = plotting.create_figure(height=320, x="Predicted", y="True label")
    return _add_share_heatmap(figure, shares, wide["true"], counts, "%{text:,}")


def _add_share_heatmap(
    figure: Figure, shares: pl.DataFrame, rows: pl.Series, text: pl.DataFrame, template: str
) -> Figure:
    """Add a heatmap of ``shares`` with the row labels ``rows``; ``template`` formats cell text."""
    figure.add_heatmap(
        x=[label.replace(" ", "<br>") for label in shares.columns],
        y=rows,
        z=shares.to_numpy(),
        text=text.to_numpy(),
        texttemplate=template,
        **plotting.SHARE_CELLS,
        hovertemplate="%{y}, %{x}: %{z:.1%}<extra></extra>",
    )
    return figure.update_xaxes(tickangle=0).update_yaxes(autorange="reversed")


def plot_layer_errors(errors: pl.DataFrame) -> Figure:
    """Plot each class's training and validation ``errors`` by depth, relative to layer 0."""
    networks = errors.partition_by("label", maintain_order=True)
    figure = plotting.create_figure(
        y="Squared error, change from layer 0", margin_t=64, legend_y=1.12
    )
    titles = [network["label"][0] for network in networks]
    figure.set_subplots(1, len(networks), shared_yaxes=True, subplot_titles=titles)
    colors = {"training": plotting.ACCENT, "validation": plotting.SERIES[1]}
    for index, network in enumerate(networks, start=1):
        for split, color in colors.items():
            error = network[f"{split}_error"]
            figure.add_scatter(
                x=network["layer"],
                y=(error - error[0]) / max(error[0], 1e-12),
                customdata=error,
                name=f"On the {split} texts",
                mode="lines+markers",
                line_color=color,
                marker_symbol=[
                    "circle" if is_kept else "circle-open" for is_kept in network["kept"]
                ],
                marker_size=8,
                legendgroup=split,
                showlegend=index == 1,
                hovertemplate="Layer %{x}: %{customdata:.4f} (%{y:+.1%})<extra></extra>",
                row=1,
                col=index,
            )
        figure.update_xaxes(title="Layers", dtick=1 + network.height // 5, tickangle=0, col=index)
    return figure.update_yaxes(tickformat=".1~%")


def plot_feature_vector(vector: Mapping[str, float], *, signed: bool) -> Figure:
    """Plot one text's feature ``vector`` as bars, colored by sign if it is ``signed``."""
    colors = [plotting.NEGATIVE if value < 0 else plotting.POSITIVE for value in vector.values()]
    figure = plotting.create_figure(height=300, x="Sum of weights")
    figure.add_bar(
        x=list(vector.values()),
        y=[f"{name}  <b>{value:.1f}</b>".replace("<b>-", "<b>−") for name, value in vector.items()],
        orientation="h",
        marker_color=colors if signed else plotting.ACCENT,
        hoverinfo="skip",
    )
    plotting.add_zero_line(figure)
    return figure.update_yaxes(autorange="reversed")
