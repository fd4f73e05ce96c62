import streamlit as st

from ewom_core.analyses.simulation.options import SimulationOptions
from ewom_core.analyses.simulation.pipeline import SimulationAnalysis
from ewom_core.export.command import format_command
from ewom_ui import datasets
from ewom_ui.components import export, widgets
from ewom_ui.components.messages import render_notes, render_verdict
from ewom_ui.components.options import get_options, render_option
from ewom_ui.jobs import DashboardContext
from ewom_ui.views.responses.shared_controls import get_demo_name
from ewom_ui.views.simulation import controls, tabs

VIEWS = {
    "Plan": tabs.render_plan,
    "Compare policies": tabs.render_policy_comparison,
    "A bad week": tabs.render_shock_recovery,
    "Review by review": tabs.render_discrete_simulation,
    "How this works": tabs.render_explanation,
}

tables, scenario_values = controls.select_scenario()
baseline = SimulationAnalysis(tables, SimulationOptions(**scenario_values), DashboardContext())
with st.container(border=True):
    target_column, gain_column, policy_column = st.columns([3, 3, 4.4], gap="medium")
    with target_column:
        target = controls.select_target(baseline)
    with gain_column:
        gain = controls.select_gain(baseline)
    render_option(SimulationOptions, "policy", policy_column.segmented_control)
controls.render_advanced_options()
options = get_options(SimulationOptions, **scenario_values, target=target, gain=gain)
analysis = SimulationAnalysis(tables, options, DashboardContext())
scenario = analysis.simulator.scenario

render_verdict(analysis.verdict)
render_verdict(analysis.lifts_verdict, key_suffix="lifts")
policy_row = analysis.simulator.policies.filter(policy=options.policy).row(0, named=True)
metrics = {
    "Long-run rating as now": f"{scenario.current_diffusion.mean:.2f} stars",
    "Best within reach": f"{scenario.max_attainable_rating:.2f} stars",
    "Replies a week": f"{policy_row['replies_per_week']:,.1f}",
    "Cost a week": f"{policy_row['cost_per_week']:,.0f}",
}
widgets.render_metrics(metrics)
widgets.render_data_warnings(*tables.values())
render_notes(analysis.notes)

widgets.render_tabs(VIEWS, analysis, key="simulator_view")
command = (
    datasets.build_command("simulate", options, demo_name=get_demo_name(), posts_flag="--from")
    if tables
    else format_command("simulate", options, {})
)
export.render_downloads(lambda: analysis.result, "response-policies", command)
