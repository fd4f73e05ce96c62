"""Figures of one firm: its rating history, its review arrivals and its forecast."""

from typing import TYPE_CHECKING

import numpy as np

from ewom_core import plotting
from ewom_core.analyses.responses import arrivals
from ewom_core.analyses.responses.diffusion import MAX_RATING, RatingDiffusion
from ewom_core.analyses.responses.histories import FirmHistory, compute_rolling_mean

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MAX_POINT_COUNT = 1500
_BIN_COUNT = 40
_STREAM_STYLES = {
    "all": ("All reviews", plotting.ACCENT),
    "negative": ("Negative", plotting.NEGATIVE),
}


def plot_rating_history(firm: FirmHistory, window: int) -> Figure:
    """Plot the mean of the last ``window`` ratings of ``firm``, above its negative reply rate."""
    window = min(window, len(firm))
    times = (firm.days * 86_400).astype("datetime64[s]")
    running_ratings = compute_rolling_mean(firm.ratings, window)
    indices = np.unique(np.linspace(0, len(running_ratings) - 1, _MAX_POINT_COUNT).astype(int))
    figure = plotting.create_figure(
        y="Rating (stars)",
        yaxis_domain=[0.32, 1],
        yaxis2={"domain": [0, 0.22], "range": [0, 1], "tickformat": ".0%", "title": "Answered"},
        xaxis_anchor="y2",
        bargap=0.1,
    )
    figure.add_scatter(
        x=times[window - 1 :][indices],
        y=running_ratings[indices],
        name=f"Mean of the last {window} ratings",
        line={"color": plotting.ACCENT, "width": 1.5},
        hovertemplate="%{x|%Y-%m-%d}: %{y:.2f}<extra></extra>",
    )
    negative_counts, edges = np.histogram(firm.days, _BIN_COUNT, weights=firm.is_negative * 1.0)
    answered_counts, _ = np.histogram(
        firm.days, edges, weights=(firm.is_negative & firm.is_answered) * 1.0
    )
    figure.add_bar(
        x=((edges[1:] + edges[:-1]) * 43_200).astype("datetime64[s]"),
        y=answered_counts / np.maximum(negative_counts, 1),
        yaxis="y2",
        name="Negative reviews answered",
        marker_color=plotting.SERIES[1],
        hovertemplate="%{y:.0%}<extra></extra>",
    )
    if firm.onset_date:
        plotting.add_vertical_line(figure, firm.onset_date)
    return figure


def plot_interarrival_qq(firm: FirmHistory) -> Figure:
    """Plot the quantiles of the mean-scaled interarrival times against the exponential's."""
    figure = plotting.create_figure(
        height=300, x="Gap if arrivals were Poisson (mean gaps)", y="Actual gap (mean gaps)"
    )
    for stream, days in arrivals.get_arrival_streams(firm).items():
        if len(days) > 2 and days[-1] > days[0]:
            point_count = min(len(days) - 1, 200)
            probabilities = (np.arange(point_count) + 0.5) / point_count
            name, color = _STREAM_STYLES[stream]
            figure.add_scatter(
                x=-np.log1p(-probabilities),
                y=np.quantile(np.diff(days), probabilities, method="hazen") / np.diff(days).mean(),
                mode="markers",
                marker={"size": 5, "color": color},
                name=name,
                hovertemplate="%{y:.2f} against %{x:.2f}",
            )
    return figure.add_scatter(
        x=[0, 6], y=[0, 6], mode="lines", line=plotting.DOTTED, showlegend=False
    )


def plot_daily_counts(firm: FirmHistory) -> Figure:
    """Plot the distribution of daily review counts, with Poisson curves at λ and at pλ."""
    figure = plotting.create_figure(height=300, x="Reviews in a day", y="Share of days")
    bin_count = int(np.quantile(arrivals.count_daily_arrivals(firm, firm.days), 0.99)) + 2
    for stream, days in arrivals.get_arrival_streams(firm).items():
        counts, (name, color) = arrivals.count_daily_arrivals(firm, days), _STREAM_STYLES[stream]
        shares = np.bincount(counts, minlength=bin_count)[:bin_count] / len(counts)
        marker = {"color": color, "opacity": 0.5}
        figure.add_bar(y=shares, name=name, marker=marker, hovertemplate="%{y:.1%}")
        figure.add_scatter(
            y=arrivals.compute_poisson_pmf(np.arange(bin_count), float(counts.mean())),
            line={"color": color},
            name="Poisson",
            showlegend=False,
            hovertemplate="%{y:.1%}",
        )
    return figure.update_layout(yaxis_tickformat=".0%")


def plot_rating_forecast(firm: FirmHistory, diffusion: RatingDiffusion, window: int) -> Figure:
    """Plot the latest running ratings of ``firm``, then the forecast of ``diffusion`` ± two sd.

    A running rating is the mean of ``window`` reviews. The plot shows up to 8 × ``window`` past
    values and forecasts 3 × ``window`` reviews ahead.
    """
    running_ratings = compute_rolling_mean(firm.ratings, window)[-8 * window :]
    steps = np.arange(3.0 * window + 1)
    mean, variance = diffusion.forecast_moments(
        float(running_ratings[-1]), steps / firm.arrival_rate
    )
    low, high = (np.clip(mean + sign * 2 * np.sqrt(variance), 1, MAX_RATING) for sign in (-1, 1))
    figure = plotting.create_figure(height=300, x="Reviews from now", y="Rating (stars)")
    plotting.add_band(figure, steps, low, high, "Likely range")
    for name, x, y, color in (
        ("So far", np.arange(1 - len(running_ratings), 1), running_ratings, plotting.NEUTRAL),
        ("Forecast", steps, mean, plotting.ACCENT),
    ):
        figure.add_scatter(x=x, y=y, name=name, line_color=color, hovertemplate="%{y:.2f}")
    return figure
