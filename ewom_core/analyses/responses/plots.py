"""Figures of the effect of responding."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core import plotting
from ewom_core.analyses.responses.histories import FirmHistory, compute_rolling_mean
from ewom_core.analyses.responses.matched_controls import get_min_pre_period_count
from ewom_core.analyses.responses.options import BALANCE_THRESHOLD
from ewom_core.analyses.responses.propensity_matching import PropensityMatch
from ewom_core.analyses.responses.staggered_did import PanelEstimates
from ewom_core.analyses.responses.text_analysis import AnsweredReviewTerms
from ewom_core.analyses.responses.verdict import ControlComparison
from ewom_core.display_names import get_display_name
from ewom_core.formatting import format_signed
from ewom_core.stats.regression import FloatArray, IntArray

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_DIP_ADJUSTED_METHODS = ("same_dip", "matched_did")


def plot_ratings_around_onset(comparison: ControlComparison, window: int) -> Figure:
    """Plot the mean ``window``-review rating around onsets and their matched control points."""
    sample = comparison.sample
    assert sample
    offsets = np.arange(window - get_min_pre_period_count(window), sample.horizon + 1)

    def extract_paths(firm: FirmHistory, indices: IntArray) -> FloatArray:
        running_ratings = np.r_[
            compute_rolling_mean(firm.ratings, window), np.full(sample.horizon, np.nan)
        ]
        return running_ratings[indices[:, None] + offsets - window]

    starts = (comparison.estimate or sample).starts.select("firm", "index").iter_rows()
    treated_paths = np.vstack(
        [extract_paths(sample.treated_firms[firm], np.array([onset])) for firm, onset in starts]
    )
    lines = {"Firms that began replying": (np.nanmean(treated_paths, axis=0), plotting.ACCENT)}
    if comparison.estimate:
        weights = np.zeros(sample.control_points.height)
        for rows in sample.match_indices:
            weights[rows] += 1 / max(len(rows), 1)
        firms, indices = (sample.control_points[name].to_numpy() for name in ("firm", "index"))
        weighted_sums = [
            weights[is_selected] @ extract_paths(sample.control_firms[firm], indices[is_selected])
            for firm in np.unique(firms[weights > 0])
            for is_selected in [(firms == firm) & (weights > 0)]
        ]
        lines["Matched controls, no replies"] = (
            np.sum(weighted_sums, axis=0) / weights.sum(),
            plotting.NEUTRAL,
        )
    figure = plotting.create_figure(
        x="Reviews since replies began",
        y=f"Mean of the last {window} ratings (stars)",
        hovermode="x unified",
    )
    for name, (ratings, color) in lines.items():
        line = {"color": color, "width": 3}
        figure.add_scatter(x=offsets, y=ratings, name=name, line=line, hovertemplate="%{y:.2f}")
    plotting.add_zero_line(figure)
    return figure


def plot_effect_estimates(effects: pl.DataFrame) -> Figure:
    """Plot the 95% interval of each row of ``effects``, coloring the dip-adjusted methods."""
    figure = plotting.create_figure(height=90 + 42 * effects.height, x="Change in rating (stars)")
    for row in effects.iter_rows(named=True):
        color = plotting.ACCENT if row["method"] in _DIP_ADJUSTED_METHODS else plotting.NEUTRAL
        margin = row["high"] - row["estimate"] if row["high"] is not None else 0
        figure.add_scatter(
            x=[row["estimate"]],
            y=[get_display_name(row["method"])],
            mode="markers",
            marker={"size": 12, "color": color},
            error_x={"array": [margin], "color": color},
            hovertemplate="%{x:+.3f} stars<extra></extra>",
        )
    plotting.add_zero_line(figure)
    return figure.update_layout(showlegend=False, yaxis_autorange="reversed")


def plot_placebo_distribution(
    comparison: ControlComparison, placebo_estimates: FloatArray
) -> Figure:
    """Plot a histogram of ``placebo_estimates``, marking the actual before-and-after change."""
    assert comparison.before_after
    figure = plotting.create_figure(
        height=300, x="Later rating less that at the start (stars)", y="Placebos"
    )
    figure.add_histogram(
        x=placebo_estimates,
        nbinsx=30,
        marker_color=plotting.NEUTRAL,
        hovertemplate="%{y} placebos<extra></extra>",
    )
    figure.add_vline(
        comparison.before_after.estimate,
        line={"color": plotting.ACCENT, "width": 3},
        annotation={"text": f"With replies: {format_signed(comparison.before_after.estimate, 2)}"},
        annotation_position="top left",
    )
    plotting.add_zero_line(figure)
    return figure.update_layout(bargap=0.05)


def plot_covariate_balance(match: PropensityMatch) -> Figure:
    """Plot each covariate's standardized mean difference before and after ``match``."""
    table = match.balance
    names = [plotting.escape_plotly(get_display_name(name)) for name in table["covariate"]]
    figure = plotting.create_figure(height=300, x="Standardized mean difference")
    figure.add_vrect(
        -BALANCE_THRESHOLD, BALANCE_THRESHOLD, fillcolor=plotting.FAINT, line_width=0, layer="below"
    )
    for column, color in (("before", plotting.NEUTRAL), ("after", plotting.ACCENT)):
        figure.add_scatter(
            x=table[column].to_numpy(),
            y=names,
            mode="markers",
            marker={"size": 12, "color": color},
            name=f"{column.title()} matching",
            hovertemplate="%{x:+.2f}",
        )
    return figure.update_yaxes(autorange="reversed")


def plot_propensity_overlap(match: PropensityMatch) -> Figure:
    """Plot histograms of the propensity log-odds in ``match``, for treated and control units."""
    scores = match.control_scores, match.treated_scores
    edges = np.histogram_bin_edges(np.concatenate(scores), 30)
    figure = plotting.create_figure(
        height=300, x="Propensity to begin replying (log-odds)", y="Share of the group"
    )
    groups = ("Control points", plotting.NEUTRAL), ("Starts", plotting.ACCENT)
    for (name, color), group_scores in zip(groups, scores, strict=True):
        figure.add_bar(
            x=(edges[1:] + edges[:-1]) / 2,
            y=np.histogram(group_scores, edges)[0] / len(group_scores),
            name=name,
            marker={"color": color, "opacity": 0.65},
            hovertemplate="%{y:.1%}",
        )
    return figure.update_layout(barmode="overlay", bargap=0.05, yaxis_tickformat=".0%")


def plot_event_study(estimates: PanelEstimates) -> Figure:
    """Plot the group-time ATT in ``estimates`` by periods since the onset, with 95% intervals."""
    table, period = estimates.event_study, estimates.period
    figure = plotting.create_figure(
        height=320,
        x=f"{period.title()}s since replies began",
        y=f"Gap, against the {period} before (stars)",
    )
    figure.add_scatter(
        x=table["periods_since_start"].to_numpy(),
        y=table["estimate"].to_numpy(),
        error_y={"array": (table["high"] - table["estimate"]).to_numpy()},
        mode="lines+markers",
        hovertemplate="%{y:+.2f} stars<extra></extra>",
    )
    plotting.add_zero_line(figure)
    return figure


def plot_roc_curve(terms: AnsweredReviewTerms) -> Figure:
    """Plot the out-of-fold ROC curve of the answered-review classifier in ``terms``."""
    figure = plotting.create_figure(
        x="False positive rate", y="True positive rate", showlegend=False
    )
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", line=plotting.DOTTED, hoverinfo="skip")
    figure.add_scatter(
        x=terms.false_positive_rates,
        y=terms.true_positive_rates,
        mode="lines",
        line={"color": plotting.ACCENT, "width": 3},
        hovertemplate="%{y:.0%} found, %{x:.0%} mistaken<extra></extra>",
    )
    return figure.update_layout(xaxis_tickformat=".0%", yaxis_tickformat=".0%")
