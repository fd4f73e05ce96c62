"""A choropleth map that works offline, drawn as filled polygons from bundled outlines.

Countries are from Natural Earth and states from the US Census Bureau, both in the public domain.
"""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core import plotting
from ewom_core.formatting import format_count, format_signed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

OUTLINES_PATH = Path(__file__).with_name("outlines.parquet")

_COLOR_SCALE = (plotting.NEGATIVE, "#E9E4DC", plotting.POSITIVE)
_BACKGROUND_COLOR, _BORDER_COLOR = "rgba(138, 145, 156, 0.1)", "rgba(138, 145, 156, 0.7)"
_MIN_COLOR_RANGE = 25


def plot_region_map(table: pl.DataFrame, level: str, average: float) -> Figure:
    """Map the ranked regions in one brand's ``table``, colored by their deviation from ``average``.

    ``level`` is "state" or "country", and ``average`` is the brand's net sentiment as a fraction.
    """
    from plotly.colors import sample_colorscale

    outlines = _load_outlines(level)
    ranked = table.drop_nulls("rank").filter(pl.col("region").is_in(list(outlines)))
    deviations = 100 * (ranked["net_sentiment"].to_numpy() - average)
    color_range = float(np.abs(deviations).max(initial=_MIN_COLOR_RANGE))
    colors = sample_colorscale(list(_COLOR_SCALE), (0.5 + deviations / color_range / 2).tolist())
    background = np.concatenate(list(outlines.values()))
    traces = [_build_polygon_trace(background, _BACKGROUND_COLOR, hoverinfo="skip")]
    for row, color in zip(ranked.iter_rows(named=True), colors, strict=True):
        net, low, high = (
            format_signed(100 * row[name], 0) for name in ("net_sentiment", "low", "high")
        )
        region, posts = row["region"], format_count(row["posts"], "post")
        text = f"<b>{region}</b><br>{net} ({low} to {high})<br>{posts}"
        traces.append(
            _build_polygon_trace(
                outlines[region], color, text=text, hoveron="fills", hoverinfo="text"
            )
        )
    # An invisible marker carries the color bar.
    marker = {
        "colorscale": _COLOR_SCALE,
        "cmin": 100 * average - color_range,
        "cmax": 100 * average + color_range,
        "color": [100 * average],
        "colorbar": {
            "title": {"text": "Net sentiment, points", "side": "right"},
            "thickness": 10,
            "len": 0.7,
        },
    }
    traces.append({"x": [None], "y": [None], "mode": "markers", "marker": marker})
    figure = plotting.create_figure(height=420, showlegend=False, dragmode=False)
    figure.update_xaxes(visible=False).update_yaxes(visible=False, scaleanchor="x")
    return figure.add_traces(traces)


def _build_polygon_trace(points: np.ndarray, color: str, **properties: object) -> dict[str, object]:
    """Return a Plotly trace filling the (x, y) ``points`` with ``color``, plus ``properties``."""
    x, y = points.T
    border = {"color": _BORDER_COLOR, "width": 0.6}
    style = {"mode": "lines", "fill": "toself", "line": border, "fillcolor": color}
    return {"x": x, "y": y, **style, **properties}


@cache
def _load_outlines(level: str) -> dict[str, np.ndarray]:
    """Return the points of each region at ``level``, with a row of NaN after each polygon."""
    rings: dict[str, list[np.ndarray]] = {}
    for _, region, x, y in pl.read_parquet(OUTLINES_PATH).filter(level=level).iter_rows():
        rings.setdefault(region, []).append(np.array([[*x, np.nan], [*y, np.nan]], np.float32).T)
    return {region: np.concatenate(polygons) for region, polygons in rings.items()}
