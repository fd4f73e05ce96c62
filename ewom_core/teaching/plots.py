"""Charts of word vectors, and of the BiLSTM's states, pooling and gradients."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ewom_core import plotting
from ewom_core.teaching.bilstm_trace import BiLstmTrace
from ewom_core.text.plot_labels import compute_label_positions, format_plot_label, set_row_labels

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# A state's sign is not a sentiment, so it does not use the sentiment colors.
_STATE_COLORSCALE = [(0, plotting.SERIES[1]), plotting.DIVERGING[1], (1, plotting.ACCENT)]
_NETWORK_LABELS = {
    "rnn": "Simple RNN, untrained",
    "lstm": "LSTM, untrained",
    "trained": "The shipped LSTM, trained",
}


def plot_nearest_words(table: pl.DataFrame, *, shared_words: Sequence[str] = ()) -> Figure:
    """Plot the ``similarity`` of each ``word`` in ``table``, highlighting ``shared_words``."""
    figure = plotting.create_figure(height=90 + 27 * table.height, x="Cosine similarity")
    figure.add_bar(
        x=table["similarity"],
        y=np.arange(table.height),
        orientation="h",
        marker_color=[plotting.SERIES[word in shared_words] for word in table["word"]],
        texttemplate="%{x:.2f}",
        hoverinfo="skip",
    )
    figure.update_xaxes(range=[min(0, *table["similarity"]), 1])
    return set_row_labels(figure, table["word"])


def plot_analogy(points: pl.DataFrame) -> Figure:
    """Plot the ``points`` from ``project_analogy``, with the offset start − minus drawn twice."""
    figure = _create_projection_figure(height=300)
    figure.add_scatter(
        x=points["x"],
        y=points["y"],
        mode="markers+text",
        text=[format_plot_label(word) for word in points["word"]],
        textposition=["bottom center", "bottom center", "top center", "middle right"],
        textfont_size=16,
        marker={"size": 10, "color": [plotting.NEUTRAL] * 3 + [plotting.ACCENT]},
        cliponaxis=False,
        hoverinfo="skip",
    )
    start, minus, plus, answer = points["x", "y"].to_numpy()
    total = start - minus + plus
    figure.add_scatter(
        x=[total[0], answer[0]],
        y=[total[1], answer[1]],
        mode="lines+text",
        text=[" the sum", ""],
        textposition="middle right",
        line={"color": plotting.NEUTRAL, "dash": "dot"},
        cliponaxis=False,
        hoverinfo="skip",
    )
    arrows = [
        _build_arrow_annotation(minus, start, plotting.ACCENT),
        _build_arrow_annotation(plus, total, plotting.ACCENT),
    ]
    return figure.update_layout(annotations=arrows)


def plot_word_map(points: pl.DataFrame, *, narrow: bool = False) -> Figure:
    """Plot the ``points`` from ``project_word_neighborhoods``, colored by a column ``score``.

    ``narrow`` lays the labels out for a phone's screen.
    """
    height, column_count, line_count = (1000, 28, 30) if narrow else (620, 100, 17)
    figure = _create_projection_figure(height=height)
    x, y = compute_label_positions(
        points["x"],
        points["y"],
        points["word"].to_list(),
        column_count=column_count,
        line_count=line_count,
    )
    words = [format_plot_label(word) for word in points["word"]]
    figure.add_scatter(
        x=x,
        y=y,
        mode="markers+text",
        text=[
            f"<b>{word}</b>" if is_seed else word
            for word, is_seed in zip(words, points["is_seed"], strict=True)
        ],
        textposition="top center",
        textfont_size=[16 if is_seed else 13 for is_seed in points["is_seed"]],
        cliponaxis=False,
        marker={
            "size": [15 if is_seed else 11 for is_seed in points["is_seed"]],
            "color": points["score"],
            "colorscale": plotting.DIVERGING,
            "opacity": 1,
            "cmin": -0.8,
            "cmax": 0.8,
            "showscale": not narrow,
            "line": {"color": plotting.NEUTRAL, "width": 0.5},
            "colorbar": {
                "title": {"text": "The word's sentiment", "side": "right"},
                "thickness": 12,
            },
        },
        hovertemplate="%{text}: %{marker.color:+.2f}<extra></extra>",
    )
    return figure


def plot_word_similarities(pairs: pl.DataFrame) -> Figure:
    """Plot ``SentenceSimilarity.pairs`` as a heatmap of cosines."""
    words, others = (pairs[name].unique(maintain_order=True) for name in ("word", "other"))
    figure = plotting.create_figure(height=90 + 44 * len(words))
    figure.add_heatmap(
        z=pairs["similarity"].to_numpy().reshape(len(words), len(others)),
        colorscale=[(0, "#F1EEF9"), (1, plotting.ACCENT)],
        zmin=0.2,
        zmax=0.9,
        showscale=False,
        texttemplate="%{z:.2f}",
        textfont_size=14,
        hoverinfo="skip",
        xgap=2,
        ygap=2,
    )
    ticks = {
        "tickvals": list(range(len(others))),
        "ticktext": [format_plot_label(word) for word in others],
    }
    figure.update_xaxes(side="top", tickfont_size=14, zeroline=False, ticks="", **ticks)
    return set_row_labels(figure, words)


def plot_gradient_descent(trajectory: np.ndarray, names: Sequence[str]) -> Figure:
    """Plot the final vectors of ``trajectory``, from ``run_gradient_descent``, and their paths.

    ``names`` label the center word, the context word, then the negative samples.
    """
    figure = plotting.create_figure(height=380, x="Dimension 1", y="Dimension 2", showlegend=False)
    colors = [plotting.ACCENT, plotting.POSITIVE, *[plotting.NEGATIVE] * (len(names) - 2)]
    for path, name, color in zip(trajectory.transpose(1, 0, 2), names, colors, strict=True):
        figure.add_scatter(
            x=path[:, 0],
            y=path[:, 1],
            mode="lines+text",
            line={"color": color, "dash": "dot", "width": 1},
            text=[""] * (len(path) - 1) + [format_plot_label(name)],
            textposition="top center" if path[-1, 1] >= 0 else "bottom center",
            textfont={"color": color, "size": 15},
            hoverinfo="skip",
        )
        figure.add_annotation(**_build_arrow_annotation(np.zeros(2), path[-1], color))
    figure.update_xaxes(range=[-2.3, 2.3], zeroline=True)
    return figure.update_yaxes(range=[-1.5, 1.7], scaleanchor="x")


def plot_hidden_states(trace: BiLstmTrace, direction: int) -> Figure:
    """Plot a heatmap, words by units, of the forward (``direction`` 0) or backward (1) states.

    Dots mark the maxima that pooling selects.
    """
    values = trace.states[direction]
    units = np.arange(1, values.shape[1] + 1)
    figure = plotting.create_figure(height=_compute_trace_height(trace), x="Unit", showlegend=False)
    figure.add_heatmap(
        z=values,
        x=units,
        colorscale=_STATE_COLORSCALE,
        zmin=-0.7,
        zmax=0.7,
        showscale=False,
        ygap=2,
        hovertemplate="Unit %{x}: %{z:+.2f}<extra></extra>",
    )
    marker = {"color": "white", "size": 5, "line": {"color": "black", "width": 1}}
    figure.add_scatter(
        x=units, y=values.argmax(axis=0), mode="markers", marker=marker, hoverinfo="skip"
    )
    figure.update_xaxes(range=[0.5, len(units) + 0.5], zeroline=False)
    return set_row_labels(figure, trace.words)


def plot_pooling_contributions(trace: BiLstmTrace) -> Figure:
    """Plot each word's contribution to the log-odds in ``trace``, with its number of maxima."""
    pooling = trace.pooling
    figure = plotting.create_figure(
        height=_compute_trace_height(trace),
        x="Contribution to the log-odds of positive to negative",
    )
    figure.add_bar(
        x=pooling["contribution"],
        y=np.arange(pooling.height),
        orientation="h",
        marker_color=np.where(pooling["contribution"] > 0, plotting.POSITIVE, plotting.NEGATIVE),
        hovertemplate="%{x:+.2f}<extra></extra>",
    )
    plotting.add_zero_line(figure)
    return set_row_labels(
        figure, [f"{word} · {unit_count} kept" for word, unit_count, _ in pooling.iter_rows()]
    )


def plot_word_order(scores: pl.DataFrame) -> Figure:
    """Plot the ``scores`` from ``compare_word_orders`` as bars grouped by model."""
    figure = plotting.create_figure(height=280, y="Score", barmode="group")
    for (sentence, *model_scores), color in zip(scores.iter_rows(), plotting.SERIES, strict=False):
        figure.add_bar(
            x=["BiLSTM", "Bag of words"],
            y=model_scores,
            name=format_plot_label(sentence),
            marker_color=color,
            texttemplate="%{y:+.2f}",
            textposition="outside",
            hoverinfo="skip",
        )
    return figure.update_yaxes(range=[-1.25, 1.25]).update_xaxes(tickfont_size=14)


def plot_gradient_decay(gradients: pl.DataFrame) -> Figure:
    """Plot the ``gradients`` from ``compute_gradient_decay`` by distance, on a log scale."""
    figure = plotting.create_figure(
        x="Words back from the last", y="Gradient, relative to the last word's"
    )
    for column, name in _NETWORK_LABELS.items():
        figure.add_scatter(x=gradients["distance"], y=gradients[column], name=name, mode="lines")
    return figure.update_yaxes(type="log", exponentformat="power", hoverformat=".2g")


def _compute_trace_height(trace: BiLstmTrace) -> int:
    return 90 + 28 * len(trace.words)


def _create_projection_figure(*, height: int) -> Figure:
    """Create a figure without axes, because a projection's coordinates have no meaning."""
    figure = plotting.create_figure(height=height, showlegend=False, margin={"l": 30, "r": 60})
    return figure.update_xaxes(visible=False).update_yaxes(visible=False)


def _build_arrow_annotation(tail: np.ndarray, head: np.ndarray, color: str) -> dict[str, Any]:
    """Return a Plotly arrow from ``tail`` to ``head``, both (x, y) in data coordinates."""
    endpoints = {
        "ax": tail[0],
        "ay": tail[1],
        "x": head[0],
        "y": head[1],
        "axref": "x",
        "ayref": "y",
    }
    return endpoints | {"text": "", "arrowcolor": color, "arrowhead": 2, "arrowwidth": 2}
