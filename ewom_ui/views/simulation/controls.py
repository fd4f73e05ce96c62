"""The controls of the Response simulator: its scenario, its goal and its advanced options."""

import zlib
from typing import Any

import streamlit as st

from ewom_core.analyses.responses.options import MAX_LONG_RUN_RATING
from ewom_core.analyses.simulation.options import PAPER_PARAMETERS, SimulationOptions
from ewom_core.analyses.simulation.pipeline import SimulationAnalysis
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_ui.components.options import render_option
from ewom_ui.jobs import DashboardContext
from ewom_ui.views.responses import shared_controls

_FIRM_SOURCE = "A firm in the data"
_PAPER_SOURCE = "The paper's tour"
_CUSTOM_SOURCE = "My own numbers"
_GAIN_SOURCE_BADGES = {
    "assumed": ":orange-badge[An assumption]",
    "paper": ":gray-badge[From the paper]",
    "comparable_firms": ":blue-badge[Measured across these firms]",
    "own_replies": ":orange-badge[Seen after replies, not proven]",
}
# Minimum, maximum and step. The options' bounds span too many orders of magnitude for a slider.
_SLIDER_RANGES = {
    "arrivals": (0.1, 20.0, 0.005),
    "negative_share": (0.01, 0.9, 0.002),
    "alpha": (0.0, 0.2, 0.001),
    "rho": (0.001, 0.1, 0.001),
    "beta": (0.001, 0.05, 0.001),
    "sigma": (0.01, 0.4, 0.001),
}
_GAIN_SLIDER_MAX = 4.0


def select_scenario() -> tuple[dict[DatasetKind, Dataset], dict[str, Any]]:
    """Render the scenario's source and its controls. Return the tables and the scenario's options.

    The options of the other sources are None, so that their hidden widgets have no effect.
    """
    row = st.container(horizontal=True, vertical_alignment="bottom", gap="medium")
    source = row.segmented_control(
        "Start from",
        (_FIRM_SOURCE, _PAPER_SOURCE, _CUSTOM_SOURCE),
        default=_FIRM_SOURCE,
        required=True,
        key="start",
        bind="query-params",
    )
    values: dict[str, Any] = dict.fromkeys(("firm", "negative", "window", *PAPER_PARAMETERS))
    if source == _PAPER_SOURCE:
        row.caption("Ctrip tour 5106, in Yang, Zheng and Mookerjee (2019).")
        return {}, values
    if source == _CUSTOM_SOURCE:
        return {}, values | _select_parameters()
    analysis, history_values = shared_controls.render_review_inputs()
    reviews = analysis.reviews  # Runs here, so that its progress bar is outside ``row``.
    with row:
        values["firm"] = shared_controls.select_firm(analysis, default_pattern="rarely")
    return {"posts": reviews.posts}, values | history_values


def _select_parameters() -> dict[str, float]:
    """Render a slider per model parameter, preset to the paper's; return the values by name."""
    columns = st.columns(3, gap="medium") * 2
    return {
        name: render_option(
            SimulationOptions,
            name,
            column.slider,
            default=PAPER_PARAMETERS[name],
            help=None,
            min_value=minimum,
            max_value=maximum,
            step=step,
            format="%.3f",
        )
        for column, (name, (minimum, maximum, step)) in zip(
            columns, _SLIDER_RANGES.items(), strict=True
        )
    }


def select_target(baseline: SimulationAnalysis) -> float:
    """Render the target slider for the scenario of ``baseline``, and return the target in stars."""
    mean = baseline.base_scenario.current_diffusion.mean
    return _render_scenario_slider(
        baseline,
        "target",
        default=_get_reference_analysis(baseline).default_target,
        min_value=max(round(mean - 1, 1), 1.0) if baseline.reviews else 1.0,
        max_value=MAX_LONG_RUN_RATING,
    )


def select_gain(baseline: SimulationAnalysis) -> float | None:
    """Render the gain slider and its source. Return None to keep the gain of ``baseline``."""
    default = round(_get_reference_analysis(baseline).base_scenario.gain, 2)
    max_gain = max(_GAIN_SLIDER_MAX, default)
    gain = _render_scenario_slider(baseline, "gain", default=default, max_value=max_gain)
    source = baseline.base_scenario.gain_source
    is_unchanged = gain == default and (baseline.reviews or source == "paper")
    st.markdown(_GAIN_SOURCE_BADGES[source if is_unchanged else "assumed"])
    return None if is_unchanged else gain


def _get_reference_analysis(baseline: SimulationAnalysis) -> SimulationAnalysis:
    """Return the source of the sliders' defaults, which must not move with custom parameters."""
    if baseline.reviews:
        return baseline
    return SimulationAnalysis({}, SimulationOptions(), DashboardContext())


def _render_scenario_slider(baseline: SimulationAnalysis, name: str, **arguments: Any) -> float:
    """Render the option ``name`` under one key per fitted firm, as values do not transfer."""
    checksum = zlib.crc32(repr(baseline.scenario_settings).encode())
    suffix = f"_{checksum:x}" if baseline.reviews else ""

    def render_slider(*, key: str, **slider_arguments: Any) -> float:
        return st.slider(key=key + suffix, step=0.01, **slider_arguments)

    return render_option(SimulationOptions, name, render_slider, **arguments)


def render_advanced_options() -> None:
    """Render the sidebar's widgets for the reply cost, the objectives and the simulation."""
    render_option(SimulationOptions, "cost", st.sidebar.number_input, step=1.0)
    with st.sidebar.expander("Advanced", icon=":material/tune:"):
        render_option(SimulationOptions, "caution", step=0.25)
        render_option(SimulationOptions, "variation", step=0.005, format="%.3f")
        render_option(SimulationOptions, "service", step=0.05)
        render_option(SimulationOptions, "within", step=1.0, format="%.0f")
        render_option(SimulationOptions, "rating", step=0.1)
        render_option(SimulationOptions, "days", step=30)
        render_option(SimulationOptions, "paths", step=500)
        render_option(SimulationOptions, "seed")
