"""Figures of the models' accuracy, HelpMeter's components and a draft's score."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core import plotting
from ewom_core.analyses.helpfulness.draft_scoring import DraftScore
from ewom_core.analyses.helpfulness.features import GENRE_COLUMN_PREFIX, list_genre_columns
from ewom_core.analyses.helpfulness.helpmeter import HELPMETER_STYLE_FEATURES
from ewom_core.analyses.helpfulness.study import HelpfulnessStudy
from ewom_core.display_names import get_display_name

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MAX_GENRE_COUNT = 14


def plot_rank_correlations(study: HelpfulnessStudy) -> Figure:
    """Plot each model's held-out Spearman correlation in ``study``, with its 95% interval."""
    rows = study.accuracy.drop_nulls("spearman").reverse()
    value, low, high = (rows[f"spearman{end}"].to_numpy() for end in ("", "_low", "_high"))
    figure = plotting.create_figure(height=210, x="Rank correlation with held-out votes")
    figure.add_scatter(
        x=value,
        y=[get_display_name(name) for name in rows["model"]],
        mode="markers",
        marker={"size": 11, "color": plotting.ACCENT},
        error_x={"array": high - value, "arrayminus": value - low, "width": 0},
        hovertemplate="%{x:.3f}<extra></extra>",
    )
    plotting.add_zero_line(figure)
    return figure


def _add_component_columns(study: HelpfulnessStudy) -> pl.DataFrame:
    return study.eligible_reviews.with_columns(
        **study.helpmeter.compute_components(study.eligible_reviews)
    )


def plot_expertise_component(study: HelpfulnessStudy) -> Figure:
    """Plot HelpMeter's mean expertise term for each genre in ``study``, minus the overall mean."""
    rows = _add_component_columns(study)
    centered = rows["expertise"] - rows["expertise"].mean()
    genres = sorted(list_genre_columns(rows), key=lambda name: -rows[name].sum())[:_MAX_GENRE_COUNT]
    effects = sorted(
        (
            centered.filter(rows[name] == 1).to_numpy().mean(),
            name.removeprefix(GENRE_COLUMN_PREFIX).capitalize(),
        )
        for name in genres
        if rows[name].sum()
    )
    return _plot_effect_bars(
        [name for _, name in effects],
        [effect for effect, _ in effects],
        _get_effect_axis_label(study),
    )


def plot_style_component(study: HelpfulnessStudy) -> Figure:
    """Plot HelpMeter's centered style term in ``study`` against each part-of-speech rate."""
    rows = _add_component_columns(study)
    figure = plotting.create_figure(
        height=320, x="Uses per 100 words", y=_get_effect_axis_label(study)
    )
    for name in HELPMETER_STYLE_FEATURES:
        curve = _compute_binned_means(rows, name, pl.col("style") - pl.col("style").mean(), 8)
        if curve.height < 2:
            continue
        figure.add_scatter(
            x=100 * curve["x"].to_numpy(),
            y=curve["y"].to_numpy(),
            name=get_display_name(name),
            hovertemplate="%{x:.1f} per 100 words: %{y:+.3f}",
        )
    return figure


def plot_timeliness_component(study: HelpfulnessStudy) -> Figure:
    """Plot HelpMeter's decay in ``study`` over binned targets, with other terms at their means."""
    model, rows = study.helpmeter, _add_component_columns(study).drop_nulls("days")
    others = pl.sum_horizontal(0, *(name for name in ("expertise", "style") if name in rows))
    points = _compute_binned_means(rows, "days", pl.col("target") - others + others.mean(), 16)
    days = np.linspace(0, points["x"].to_numpy().max(), 300)
    asymptote = model.intercept + rows.select(others.mean()).item()
    figure = plotting.create_figure(height=320, x="Days since release", y=study.votes.unit)
    figure.add_scatter(
        x=points["x"].to_numpy(),
        y=points["y"].to_numpy(),
        name="Groups of reviews",
        mode="markers",
        marker={"color": plotting.NEUTRAL, "size": 8},
    )
    curve = asymptote + model.first_day_boost * np.exp(-(model.decay_rate or 0) * days)
    figure.add_scatter(x=days, y=curve, name="HelpMeter", line_color=plotting.ACCENT)
    return figure.update_traces(hovertemplate="Day %{x:.0f}: %{y:.3f}")


def plot_draft_contributions(draft: DraftScore) -> Figure:
    """Plot each feature group's effect on the score of ``draft``."""
    rows = draft.reasons.reverse()
    unit = "Helpful votes added" if draft.as_counts else "Added to the helpful share"
    return _plot_effect_bars(rows["reason"].to_list(), rows["effect"].to_list(), unit)


def _get_effect_axis_label(study: HelpfulnessStudy) -> str:
    return (
        "Added to log(1 + votes)" if study.votes.is_count_target else "Added to the helpful share"
    )


def _compute_binned_means(rows: pl.DataFrame, x: str, y: pl.Expr, bin_count: int) -> pl.DataFrame:
    """Average ``x`` and ``y`` in ``bin_count`` quantile bins of ``x``, keeping ties together."""
    group = (pl.col(x).rank("min") - 1) * bin_count // pl.len()
    return rows.select(group=group, x=x, y=y).group_by("group").mean().sort("x")


def _plot_effect_bars(names: Sequence[str], effects: Sequence[float], unit: str) -> Figure:
    """Plot ``effects`` as horizontal bars colored by sign, with ``unit`` as the axis title."""
    figure = plotting.create_figure(height=100 + 26 * len(names), x=unit)
    figure.add_bar(
        x=effects,
        y=[plotting.escape_plotly(name) for name in names],
        orientation="h",
        marker_color=[
            plotting.POSITIVE if effect >= 0 else plotting.NEGATIVE for effect in effects
        ],
        hovertemplate="%{x:+.3f}<extra></extra>",
    )
    plotting.add_zero_line(figure)
    return figure.update_yaxes(type="category")


COMPONENT_PLOTS = {
    "expertise": plot_expertise_component,
    "style": plot_style_component,
    "timeliness": plot_timeliness_component,
}
