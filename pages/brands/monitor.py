import streamlit as st

from ewom_core.analyses.brands.pipeline import BrandAnalysis, preload_corpus_features
from ewom_ui import datasets
from ewom_ui.components import export, widgets
from ewom_ui.components.messages import render_notes, render_verdict
from ewom_ui.jobs import DashboardContext
from ewom_ui.views.brands import controls, inbox_state, methodology, tabs

# Each tab's function, and the column that it requires.
TABS = {
    "Overview": (tabs.render_overview_tab, "subject"),
    "Complaints": (tabs.render_complaints_tab, "text"),
    "Over time": (tabs.render_trend_tab, "time"),
    "Spikes": (tabs.render_spikes_tab, "time"),
    "Topics": (tabs.render_topics_tab, "text"),
    "Places": (tabs.render_regions_tab, "place"),
    "Spread": (tabs.render_reposts_tab, "reposts"),
    "How this works": (methodology.render_monitor_methodology, "subject"),
}

inbox_state.handle_loaded_corrections()
baseline, scoring = controls.render_brand_inputs()
mentions = baseline.mentions
posts = mentions.corpus.posts
options = controls.render_monitor_controls(baseline, scoring)
analysis = BrandAnalysis({"posts": posts}, options, DashboardContext())

render_verdict(analysis.verdict)
tabs.render_summary_metrics(analysis)
widgets.render_data_warnings(posts)
render_notes(analysis.notes)

views = {title: view for title, (view, column) in TABS.items() if mentions.has_column(column)}
# The overview's ranking says little about a single brand.
default_tab = "Complaints" if len(mentions.brands) == 1 and analysis.can_rank_complaints else None
widgets.render_tabs(views, analysis, key="monitor_view", default=default_tab)

command = datasets.build_command("brands", options, demo_name=controls.DEMO_NAME)
export.render_downloads(lambda: analysis.result, "brands", command)
st.caption("Files give net sentiment and shares as fractions: 0.25 is 25 points.")
DashboardContext().start(preload_corpus_features, mentions.corpus)
