import streamlit as st

from ewom_core.analyses.responses.options import ResponseEffectOptions
from ewom_core.analyses.responses.pipeline import ResponseEffectAnalysis
from ewom_core.demo.datasets import PLANTED_EFFECTS
from ewom_core.formatting import format_signed
from ewom_ui import datasets
from ewom_ui.components import export, widgets
from ewom_ui.components.messages import escape_markdown, render_notes, render_verdict
from ewom_ui.components.options import get_options, render_option
from ewom_ui.jobs import DashboardContext
from ewom_ui.views.responses import effect_tabs, firm_tab, shared_controls

VIEWS = {
    "Summary": effect_tabs.render_summary,
    "One firm": firm_tab.render_firm_details,
    "Other methods": effect_tabs.render_methods,
    "What reviews say": effect_tabs.render_text_analysis,
    "How this works": effect_tabs.render_explanation,
}

baseline, history_values = shared_controls.render_review_inputs()
reviews = baseline.reviews
with st.sidebar.expander("Advanced", icon=":material/tune:"):
    render_option(ResponseEffectOptions, "later", step=20)
    render_option(ResponseEffectOptions, "match_on", choices=reviews.attribute_columns)
options = get_options(ResponseEffectOptions, **history_values, forecasts=False)
analysis = ResponseEffectAnalysis({"posts": reviews.posts}, options, DashboardContext())
comparison, demo_name = analysis.comparison, shared_controls.get_demo_name()

render_verdict(comparison.verdict)
st.markdown(f"**What to do.** {escape_markdown(comparison.recommendation)}")
if comparison.estimate and (before_after := comparison.before_after):
    effect = comparison.estimate.effect.estimate
    metrics = {
        "Change after replies began": before_after.estimate,
        "Would have happened anyway": before_after.estimate - effect,
        "Left for the replies": effect,
    }
    if reviews.posts.simulated:
        metrics["Planted in this demo"] = PLANTED_EFFECTS[demo_name]
    widgets.render_metrics(
        {label: f"{format_signed(stars, 2)} stars" for label, stars in metrics.items()}
    )
widgets.render_data_warnings(reviews.posts)
render_notes(comparison.notes)

default_tab = "One firm" if len(reviews.firms) == 1 else "Summary"
widgets.render_tabs(VIEWS, analysis, key="effect_view", default=default_tab)
command = datasets.build_command("responses", options, demo_name=demo_name)
export.render_downloads(lambda: analysis.result, "response-effect", command)
if command:
    st.caption("Without `--no-forecasts`, it also compares the forecasting models for every firm.")
