import streamlit as st

from ewom_ui import datasets
from ewom_ui.components import widgets
from ewom_ui.components.messages import render_notes, render_verdict
from ewom_ui.views.backtest import controls, downloads, methodology, tabs
from ewom_ui.views.stocks import inputs

TABS = {
    "Specification curve": tabs.render_specification_curve_tab,
    "Compare": tabs.render_comparison_tab,
    "Backtest": tabs.render_trading_tab,
    "Forecasts": tabs.render_forecasts_tab,
    "Stocks and sectors": tabs.render_subgroups_tab,
    "Lead or lag": tabs.render_lead_lag_tab,
    "Events": tabs.render_events_tab,
    "Scenario": tabs.render_scenario_tab,
    "How this works": methodology.render_methodology_tab,
}

tables, market_values = inputs.render_market_inputs()
analysis = controls.render_controls(tables | datasets.get_datasets("items"), market_values)

render_verdict(analysis.robustness.verdict)
render_verdict(analysis.trading.verdict, key_suffix="trading")
with st.container(horizontal=True, vertical_alignment="center"):
    controls.render_pin_button(analysis)
    controls.render_trial_count(analysis)
render_notes(analysis.look_ahead_notes)
widgets.render_data_warnings(*tables.values(), analysis.index_prices)
render_notes(analysis.robustness.notes)

widgets.render_tabs(TABS, analysis, key="tab")
downloads.render_downloads(analysis)
