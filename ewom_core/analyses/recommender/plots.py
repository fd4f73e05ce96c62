"""The recommender's charts."""

from typing import TYPE_CHECKING

import polars as pl

from ewom_core import plotting
from ewom_core.analyses.recommender.product_profiles import NEITHER, STRENGTH, UNKNOWN, WEAKNESS
from ewom_core.display_names import get_display_name
from ewom_core.text.plot_labels import set_row_labels

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_STANDING_COLORS = {
    STRENGTH: plotting.POSITIVE,
    WEAKNESS: plotting.NEGATIVE,
    NEITHER: plotting.NEUTRAL,
    UNKNOWN: plotting.FAINT,
}
_COMPONENT_LABELS = {
    "quality": "Liked in general",
    "taste": "Their aspects",
    "similar_people": "Similar people",
}
# Plotly derives a cell's text color from its fill, which fails for a transparent fill in dark mode.
_OPAQUE_DIVERGING_COLORSCALE = [plotting.NEGATIVE, "#E4E6EA", plotting.POSITIVE]
_MAX_LABEL_LENGTH = 24
_MAX_RANKED_PRODUCTS = 12


def plot_prediction_components(recommendations: pl.DataFrame) -> Figure:
    """Plot the components of one author's ``recommendations`` as stacked bars, in stars."""
    figure = _create_row_figure(recommendations["subject"], x="Stars added to their usual rating")
    for column, name in _COMPONENT_LABELS.items():
        figure.add_bar(
            x=recommendations[column], name=name, orientation="h", hovertemplate="%{x:+.2f} stars"
        )
    return figure.update_layout(barmode="relative", legend_traceorder="normal")


def plot_aspect_attention(attention: pl.DataFrame) -> Figure:
    """Plot the table of ``Recommender.get_aspect_attention`` as bars, the largest first."""
    rows = attention.sort("attention", descending=True)
    figure = _create_row_figure(rows["aspect"], x="Share of mentions, against others")
    figure.add_bar(x=rows["attention"], orientation="h", hovertemplate="%{x:+.1%}<extra></extra>")
    return figure.update_xaxes(tickformat=".0%")


def plot_product_profile(profile: pl.DataFrame) -> Figure:
    """Plot the aspect stars in one product's ``profile``, with 95% intervals and pooled means."""
    rows = profile.drop_nulls("stars").sort(pl.col("usual") - pl.col("stars")).with_row_index()
    figure = _create_row_figure(
        rows["aspect"], x=f"Stars from the text: {_format_label(rows['subject'][0])}"
    )
    figure.add_scatter(
        x=rows["usual"],
        name="Usual",
        mode="markers",
        marker={"symbol": "line-ns-open", "size": 18, "color": plotting.ACCENT, "line_width": 2},
        hovertemplate="%{x:.2f} stars",
    )
    for standing, color in _STANDING_COLORS.items():
        if (group := rows.filter(standing=standing)).height:
            stars = group["stars"]
            figure.add_scatter(
                x=stars,
                y=group["index"],
                name=standing.capitalize(),
                mode="markers",
                marker={"size": 11, "color": color},
                error_x={"array": group["high"] - stars, "arrayminus": stars - group["low"]},
                customdata=group["mentions"],
                hovertemplate="%{x:.2f} stars in %{customdata:,} reviews",
            )
    return figure.update_traces(error_x_width=0)


def plot_ranking_heatmap(ranking: pl.DataFrame, profiles: pl.DataFrame) -> Figure:
    """Plot the aspect stars of the first 12 in ``ranking``, colored by deviation from the mean."""
    top_products = ranking.head(_MAX_RANKED_PRODUCTS).select("subject")
    cells = top_products.join(profiles.drop_nulls("stars"), "subject", maintain_order="left_right")
    stars, pooled_means = (
        cells[name].to_numpy().reshape(top_products.height, -1) for name in ("stars", "usual")
    )
    aspects = cells["aspect"][: stars.shape[1]]
    figure = _create_row_figure(top_products["subject"], x="Stars in the text; blue is above usual")
    figure.add_heatmap(
        z=stars - pooled_means,
        text=stars,
        texttemplate="%{text:.1f}",
        hovertemplate="%{z:+.2f} stars against the usual<extra></extra>",
        colorscale=_OPAQUE_DIVERGING_COLORSCALE,
        zmin=-1,
        zmax=1,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    figure.update_layout(height=figure.layout.height + 30, xaxis_autotickangles=[0, 90])
    return figure.update_xaxes(
        tickvals=list(range(len(aspects))), ticktext=[*map(_format_label, aspects)]
    )


def plot_rmse_differences(accuracy: pl.DataFrame) -> Figure:
    """Plot each model's RMSE in ``accuracy`` minus the bias model's, with its 95% interval."""
    rows = accuracy.filter(pl.col("model") != "biases").sort("rmse")
    names = pl.Series([get_display_name(name) for name in rows["model"]])
    figure = _create_row_figure(names, x="Extra error, in stars")
    figure.add_scatter(
        x=rows["difference"],
        mode="markers",
        marker={"size": 11},
        error_x={"array": rows["high"] - rows["difference"], "width": 0},
        hovertemplate="%{x:+.3f} stars<extra></extra>",
    )
    plotting.add_zero_line(figure)
    return figure


def _create_row_figure(names: pl.Series, *, x: str) -> Figure:
    figure = plotting.create_figure(height=110 + 32 * len(names), x=x)
    figure = set_row_labels(figure, names, max_length=_MAX_LABEL_LENGTH)
    return figure.update_yaxes(tickfont_size=None)


def _format_label(name: str) -> str:
    return plotting.escape_plotly(name, _MAX_LABEL_LENGTH)
