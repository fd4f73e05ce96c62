"""Figures of the response simulator."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ewom_core import plotting
from ewom_core.analyses.responses.diffusion import MAX_RATING
from ewom_core.analyses.responses.policies import OBJECTIVES, compute_long_run_share
from ewom_core.analyses.simulation.options import POLICY_LABELS
from ewom_core.analyses.simulation.simulator import ResponseSimulator

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


_INNER_BAND_COLOR = "rgba(124, 98, 196, 0.34)"
_POLICY_COLORS = {
    "never": plotting.NEGATIVE,
    "current": plotting.NEUTRAL,
    "always": plotting.POSITIVE,
    **dict(zip(OBJECTIVES, plotting.SERIES, strict=False)),
}
_RATING_AXIS_TITLE, _DAYS_AXIS_TITLE = "Rating (stars)", "Days from today"
_SAMPLE_PATH_COUNT = 2


def _get_line_style(policy: str) -> dict[str, Any]:
    dash = "solid" if policy in OBJECTIVES else "dash"
    return {"name": POLICY_LABELS[policy], "line": {"color": _POLICY_COLORS[policy], "dash": dash}}


def _add_target_line(figure: Figure, target: float, *, axis: str = "y") -> Figure:
    """Draw a dotted line across ``figure`` at the value ``target`` of ``axis`` ("x" or "y")."""
    other_axis = "x" if axis == "y" else "y"
    endpoints = {f"{axis}0": target, f"{axis}1": target, f"{other_axis}0": 0, f"{other_axis}1": 1}
    return figure.add_shape(
        type="line",
        line=plotting.DOTTED | {"width": 2},
        name="Target",
        showlegend=True,
        **endpoints,
        **{f"{other_axis}ref": "paper"},
    )


def plot_fan_chart(
    simulator: ResponseSimulator, policy: str = "mean", *, discrete: bool = False
) -> Figure:
    """Plot the 50% and 90% bands, the mean and sample paths of the rating under ``policy``.

    With ``discrete``, use the discrete-event simulation instead of the diffusion.
    """
    days, paths = (
        (simulator.discrete_run.days, simulator.discrete_run.ratings)
        if discrete
        else (simulator.days, simulator.paths)
    )
    names = list(simulator.alphas)
    policy_paths = np.maximum(paths[:, names.index(policy)], 1)
    ranks = (np.array([0.05, 0.25, 0.75, 0.95]) * policy_paths.shape[1]).astype(int)
    lowest, low, high, highest = np.sort(policy_paths, axis=1)[:, ranks].T
    figure = plotting.create_figure(height=380, x=_DAYS_AXIS_TITLE, y=_RATING_AXIS_TITLE)
    plotting.add_band(figure, days, lowest, highest, "9 in 10 futures")
    plotting.add_band(figure, days, low, high, "Half of them", fillcolor=_INNER_BAND_COLOR)
    for path in range(_SAMPLE_PATH_COUNT):
        figure.add_scatter(
            x=days,
            y=policy_paths[:, path],
            line={"color": plotting.FAINT, "width": 1},
            name="Examples",
            showlegend=path == 0,
            hoverinfo="skip",
        )
    hover_template = "Day %{x:.0f}: %{y:.2f}"
    baseline_means = paths[:, names.index("never")].mean(axis=1)
    figure.add_scatter(
        x=days, y=baseline_means, hovertemplate=hover_template, **_get_line_style("never")
    )
    line = {"color": plotting.ACCENT, "width": 3}
    figure.add_scatter(
        x=days,
        y=policy_paths.mean(axis=1),
        line=line,
        name="Expected",
        hovertemplate=hover_template,
    )
    return _add_target_line(figure, simulator.target)


def plot_policy_comparison(simulator: ResponseSimulator, *, path: int | None = None) -> Figure:
    """Plot each policy's mean rating by day, or its sample path of index ``path``."""
    figure = plotting.create_figure(
        height=340, x=_DAYS_AXIS_TITLE, y=_RATING_AXIS_TITLE, hovermode="x unified"
    )
    ratings = simulator.paths.mean(axis=2) if path is None else simulator.paths[:, :, path]
    for policy, policy_ratings in zip(simulator.alphas, ratings.T, strict=True):
        figure.add_scatter(
            x=simulator.days, y=policy_ratings, hovertemplate="%{y:.2f}", **_get_line_style(policy)
        )
    return _add_target_line(figure, simulator.target)


def plot_stationary_distribution(simulator: ResponseSimulator, policy: str = "mean") -> Figure:
    """Plot the long-run distribution of the rating under ``never``, ``current`` and ``policy``."""
    from scipy.special import gammainc

    baseline = simulator.diffusions["never"]
    edges = np.linspace(
        max(min(baseline.mean - 3.5 * baseline.sd, simulator.target - 0.1), 1), 5, 121
    )
    figure = plotting.create_figure(
        height=340, x=_RATING_AXIS_TITLE, y="Share of days, per tenth of a star"
    )
    for name in ("never", "current", policy):
        diffusion = simulator.diffusions[name]
        shares = -np.diff(gammainc(diffusion.shape, (MAX_RATING - edges) / diffusion.scale))
        figure.add_scatter(
            x=(edges[1:] + edges[:-1]) / 2,
            y=shares / np.diff(edges) / 10,
            fill="tozeroy" if name == policy else None,
            hovertemplate="%{x:.2f} stars: %{y:.1%}",
            **_get_line_style(name),
        )
    figure.update_layout(yaxis_tickformat=".0%")
    return _add_target_line(figure, simulator.target, axis="x")


def plot_reply_frontier(simulator: ResponseSimulator) -> Figure:
    """Plot the long-run rating against weekly replies, marking the feasible policies."""
    scenario, model = simulator.scenario, simulator.scenario.model
    means = np.linspace(model.build_diffusion(0).mean, scenario.max_attainable_rating, 40).clip(
        1, 4.999
    )
    alphas = [model.solve_effort_for_mean(mean) for mean in means]
    weekly_replies = (
        np.array([compute_long_run_share(scenario, alpha) for alpha in alphas])
        * 7
        * model.negatives_per_day
    )
    standard_deviations = np.array([model.build_diffusion(alpha).sd for alpha in alphas])
    figure = plotting.create_figure(height=340, x="Replies a week", y="Long-run rating (stars)")
    low, high = (
        np.maximum(means - standard_deviations, 1),
        np.minimum(means + standard_deviations, MAX_RATING),
    )
    plotting.add_band(figure, weekly_replies, low, high, "± 1 standard deviation", showlegend=False)
    line = {"color": plotting.ACCENT}
    figure.add_scatter(x=weekly_replies, y=means, line=line, showlegend=False, hoverinfo="skip")
    for row in simulator.policies.filter("within_reach").iter_rows(named=True):
        figure.add_scatter(
            x=[row["replies_per_week"]],
            y=[row["mean"]],
            mode="markers",
            marker={"size": 12, "color": _POLICY_COLORS[row["policy"]]},
            name=POLICY_LABELS[row["policy"]],
            hovertemplate="%{x:.1f} a week: %{y:.2f} stars",
        )
    return _add_target_line(figure, simulator.target)


def plot_drift_components(simulator: ResponseSimulator, policy: str = "mean") -> Figure:
    """Plot each drift component and their total against the rating, under ``policy``."""
    model, baseline = simulator.scenario.model, simulator.diffusions["never"]
    x = np.linspace(max(baseline.mean - 3 * baseline.sd, 1), MAX_RATING, 41)
    components = {
        "Good reviews lift": (model.boost_rate * (MAX_RATING - x), plotting.POSITIVE),
        "Bad reviews drag": (-model.damage_rate * x, plotting.NEGATIVE),
        "Replies lift": (simulator.alphas[policy] * (MAX_RATING - x), plotting.ACCENT),
    }
    components["Total"] = (
        sum((drift for drift, _ in components.values()), np.zeros_like(x)),
        plotting.NEUTRAL,
    )
    figure = plotting.create_figure(
        height=340, x=_RATING_AXIS_TITLE, y="Drift (stars a week)", hovermode="x unified"
    )
    for name, (drift, color) in components.items():
        line = {"color": color, "width": 4 if name == "Total" else 2}
        figure.add_scatter(x=x, y=7 * drift, name=name, line=line, hovertemplate="%{y:+.3f}")
    figure.add_scatter(
        x=[simulator.diffusions[policy].mean],
        y=[0],
        mode="markers+text",
        text=["Settles here"],
        textposition="bottom left",
        marker={"size": 12, "color": plotting.NEUTRAL},
        showlegend=False,
        hoverinfo="skip",
    )
    return figure.update_xaxes(hoverformat=".2f")


def plot_shock_recovery(simulator: ResponseSimulator) -> Figure:
    """Plot each policy's expected rating after the shock."""
    shock = simulator.build_shock_table()
    days = np.linspace(0, max(1.3 * shock["days_to_recover"].to_numpy().max(), 1), 80)
    figure = plotting.create_figure(
        height=340, x="Days after the bad reviews end", y=_RATING_AXIS_TITLE, hovermode="x unified"
    )
    for policy, rating_after in shock.select("policy", "rating_after").iter_rows():
        expected, _ = simulator.diffusions[policy].forecast_moments(rating_after, days)
        figure.add_scatter(x=days, y=expected, hovertemplate="%{y:.2f}", **_get_line_style(policy))
    return figure.update_xaxes(hoverformat=".0f")
