from ewom_core.analyses.sales.options import ForecastOptions
from ewom_core.analyses.sales.pipeline import ForecastAnalysis
from ewom_ui import datasets
from ewom_ui.components import widgets
from ewom_ui.components.messages import render_notes, render_verdict
from ewom_ui.components.options import get_options
from ewom_ui.jobs import DashboardContext
from ewom_ui.views.sales import controls, tabs

TABS = {
    "Forecasts": tabs.render_forecasts_tab,
    "Models": tabs.render_models_tab,
    "What if": tabs.render_what_if_tab,
    "Sentiment factors": tabs.render_factors_tab,
    "K, p and q": tabs.render_sensitivity_tab,
    "Updating": tabs.render_updating_tab,
    "Download": tabs.render_download_tab,
    "How this works": tabs.render_method_tab,
}

tables = controls.render_data_source()
scoring_values = controls.render_sidebar(tables["posts"])
with datasets.show_demo_offer_on_error():
    options = get_options(ForecastOptions, **scoring_values)
    analysis = ForecastAnalysis(tables, options, DashboardContext())
    study = analysis.study

render_verdict(study.verdict)
tabs.render_headline_metrics(analysis, controls.get_planted_effect())
widgets.render_data_warnings(*tables.values())
render_notes(study.notes)
widgets.render_tabs(TABS, analysis, key="sales_view")
# The what-if slider takes its value from the URL only when its tab is rendered.
controls.render_downloads(tables, get_options(ForecastOptions, **scoring_values))
