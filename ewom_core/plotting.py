"""The colors and layout that all figures share, legible on light and dark backgrounds."""

import html
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# Blue against orange stays distinct under the common kinds of colour blindness.
POSITIVE = "#2B7BBA"
NEGATIVE = "#E0701A"
NEUTRAL = "#8A919C"
ACCENT = "#7C62C4"
FAINT = "rgba(138, 145, 156, 0.35)"

BAND = "rgba(124, 98, 196, 0.2)"
DOTTED = {"color": NEUTRAL, "dash": "dot", "width": 1}
LABEL_COLORS = {"negative": NEGATIVE, "neutral": NEUTRAL, "positive": POSITIVE}
DIVERGING = [(0.0, NEGATIVE), (0.5, "rgba(190, 194, 201, 0.3)"), (1.0, POSITIVE)]
# For categories with no polarity, such as models. It avoids POSITIVE and NEGATIVE.
SERIES = (ACCENT, "#1B9E8A", "#C9578F", NEUTRAL, "#B39B1E", "#8C6D4F")
SHARE_CELLS = {
    "colorscale": ["#F1EFF8", "#9F8BDB"],
    "textfont": {"color": "#1F2430"},
    "zmin": 0,
    "zmax": 1,
    "showscale": False,
    "xgap": 2,
    "ygap": 2,
}
"""For a heat map of shares, with a number written in each cell."""


def create_figure(
    *, height: int = 360, x: str | None = None, y: str | None = None, **layout_updates: Any
) -> Figure:
    """Return an empty figure of ``height`` pixels, with the axis titles ``x`` and ``y``."""
    from plotly.graph_objects import Figure

    layout = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 24, "b": 8},
        "colorway": SERIES,
        # With a lower maxheight, the legend hides entries on a phone.
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "maxheight": 1},
        "xaxis": {"title": {"text": x}, "automargin": True},
        "yaxis": {"title": {"text": y}, "automargin": True},
    }
    return Figure(layout=layout).update_layout(**layout_updates)


def add_vertical_line(figure: Figure, x: object, *, width: float = 1.5) -> None:
    """Add a dotted vertical line at ``x``, which extends the axis to include ``x``."""
    line = DOTTED | {"width": width}
    figure.add_shape(type="line", x0=x, x1=x, yref="paper", y0=0, y1=1, line=line)


def add_zero_line(figure: Figure) -> None:
    """Add a thin dotted vertical line at zero."""
    add_vertical_line(figure, 0, width=1)


def add_band(
    figure: Figure, x: Any, low: Any, high: Any, name: str | None, **trace_updates: Any
) -> None:
    """Shade the range from ``low`` to ``high`` along ``x``, with ``name`` in the legend."""
    style = {
        "fill": "toself",
        "fillcolor": BAND,
        "mode": "none",
        "hoverinfo": "skip",
        **trace_updates,
    }
    figure.add_scatter(x=np.r_[x, x[::-1]], y=np.r_[low, high[::-1]], name=name, **style)


def escape_plotly(text: str, max_length: int | None = None) -> str:
    """Escape the tags that Plotly would interpret in ``text``, truncated to ``max_length``."""
    if max_length and len(text) > max_length:
        text = text[: max_length - 1] + "…"
    return html.escape(text, quote=False)
