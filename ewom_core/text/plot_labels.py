"""Users' words as chart labels: escaped, truncated and placed without overlap.

``column_count`` and ``line_count`` are a chart's width in characters and its height in lines.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ewom_core import plotting

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MAX_LABEL_LENGTH = 40


def format_plot_label(text: str) -> str:
    """Escape Plotly's markup in ``text``, and truncate it to 40 characters."""
    return plotting.escape_plotly(text, _MAX_LABEL_LENGTH)


def set_row_labels(
    figure: Figure, names: Iterable[str], *, max_length: int = _MAX_LABEL_LENGTH
) -> Figure:
    """Label y = 0, 1, ... from the top with ``names``, cut to ``max_length``; return ``figure``.

    The axis is numeric, because a categorical one would parse "2024" as a number.
    """
    labels = [plotting.escape_plotly(name, max_length) for name in names]
    return figure.update_yaxes(
        tickvals=list(range(len(labels))),
        ticktext=labels,
        tickfont_size=14,
        range=[len(labels) - 0.5, -0.5],
        showgrid=False,
        zeroline=False,
    )


def filter_overlapping_labels(
    x: ArrayLike, y: ArrayLike, words: Sequence[str], *, column_count: int, line_count: int
) -> list[str]:
    """Return a label for each of ``words`` at ``x`` and ``y``: "" if it covers an earlier one."""
    columns, lines, half_widths = _compute_label_boxes(x, y, words, column_count, line_count)
    is_visible = np.zeros(len(words), bool)
    for index in (index for index, word in enumerate(words) if word):
        overlaps = abs(columns - columns[index]) < half_widths + half_widths[index]
        overlaps &= abs(lines - lines[index]) < 1
        is_visible[index] = not (overlaps & is_visible).any()
    return [format_plot_label(word) if is_visible[i] else "" for i, word in enumerate(words)]


def compute_label_positions(
    x: ArrayLike, y: ArrayLike, words: Sequence[str], *, column_count: int, line_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Move each of ``words`` from ``x`` and ``y`` to the nearest grid point that is unoccupied.

    Return the horizontal positions in characters and the vertical positions in lines.
    """
    columns, lines, half_widths = _compute_label_boxes(x, y, words, column_count, line_count)
    grid = np.mgrid[0 : column_count + 1, 0 : line_count + 0.1 : 0.25].reshape(2, -1)
    for index in range(len(words)):
        min_gaps = half_widths[:index] + half_widths[index]
        overlaps = abs(grid[0, :, None] - columns[:index]) < min_gaps
        is_occupied = (overlaps & (abs(grid[1, :, None] - lines[:index]) < 1)).any(axis=1)
        distances = ((grid[0] - columns[index]) / column_count) ** 2
        distances += ((grid[1] - lines[index]) / line_count) ** 2
        columns[index], lines[index] = grid[:, np.argmin(distances + 2 * is_occupied)]
    return columns, lines


def _compute_label_boxes(
    x: ArrayLike, y: ArrayLike, words: Sequence[str], column_count: int, line_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each label's column, line and half-width in characters."""
    unit_x, unit_y = ((axis - axis.min()) / (np.ptp(axis) or 1) for axis in np.array([x, y], float))
    half_widths = np.array([len(word) / 2 + 0.7 for word in words])
    return unit_x * column_count, unit_y * line_count, half_widths
