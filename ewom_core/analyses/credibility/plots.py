"""Figures of the flagged reviews' effect on ratings, and of their timing."""

from typing import TYPE_CHECKING

import polars as pl

from ewom_core import plotting
from ewom_core.analyses.credibility.flags import FLAG_LABELS, CredibilityAssessment

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MAX_SUBJECT_COUNT = 10
_MAX_BAR_COUNT = 150


def plot_rating_changes(credibility: CredibilityAssessment) -> Figure:
    """Plot the ratings with and without flagged reviews, for the ten that change most."""
    changes = credibility.rating_changes.head(_MAX_SUBJECT_COUNT).reverse()
    positions = list(range(changes.height))
    figure = plotting.create_figure(
        height=130 + 28 * changes.height, x="Mean rating, in stars from 1 to 5"
    )
    for position, *ratings in (
        changes.with_row_index().select("index", "rating", "rating_without_flagged").rows()
    ):
        line = {"color": plotting.FAINT, "width": 4}
        figure.add_scatter(
            x=ratings, y=[position] * 2, mode="lines", line=line, showlegend=False, hoverinfo="skip"
        )
    for column, name, color in (
        ("rating", "All reviews", plotting.NEUTRAL),
        ("rating_without_flagged", "Without the flagged", plotting.ACCENT),
    ):
        figure.add_scatter(
            x=changes[column].to_numpy(),
            y=positions,
            name=name,
            mode="markers",
            marker={"color": color, "size": 11},
            hovertemplate="%{x:.2f} stars",
        )
    names = [plotting.escape_plotly(name, 27) for name in changes["subject"]]
    return figure.update_yaxes(tickvals=positions, ticktext=names, showgrid=False, zeroline=False)


def plot_flag_timeline(credibility: CredibilityAssessment, subject: str) -> Figure:
    """Plot the review counts of ``subject`` over time, stacked by each review's first flag."""
    rows = credibility.rows.filter(pl.col("subject") == subject).drop_nulls("day")
    span = rows.select((pl.col("day").max() - pl.col("day").min()).dt.total_days()).item() or 0
    interval, unit = next(
        (interval, unit)
        for interval, unit, days in (("1d", "day", 1), ("1w", "week", 7), ("1mo", "month", span))
        if span <= days * _MAX_BAR_COUNT
    )
    first_flag = pl.coalesce(
        *(pl.when(flag).then(pl.lit(flag)) for flag in FLAG_LABELS), pl.lit("none")
    )
    counts = rows.group_by(pl.col("day").dt.truncate(interval), kind=first_flag).len()
    figure = plotting.create_figure(height=300, y=f"Reviews a {unit}", barmode="stack")
    colors = (plotting.FAINT, *plotting.SERIES)
    for (flag, name), color in zip(
        ({"none": "not flagged"} | FLAG_LABELS).items(), colors, strict=False
    ):
        if (bars := counts.filter(kind=flag).sort("day")).height:
            figure.add_bar(
                x=bars["day"].to_list(),
                y=bars["len"].to_numpy(),
                name=name.capitalize(),
                marker_color=color,
            )
    return figure.update_layout(showlegend=True, legend_traceorder="normal")
