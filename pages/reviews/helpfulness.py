import streamlit as st

from ewom_ui.components import widgets
from ewom_ui.components.messages import escape_markdown, render_notes, render_verdict
from ewom_ui.views.helpfulness import controls, credibility_tab, model_tabs, ranking_tabs

TABS = {
    "Best reviews": ranking_tabs.render_ranking_tab,
    "Credibility": credibility_tab.render_credibility_tab,
    "Score a draft": ranking_tabs.render_draft_tab,
    "Accuracy": model_tabs.render_accuracy_tab,
    "HelpMeter": model_tabs.render_helpmeter_tab,
    "How this works": model_tabs.render_method_tab,
}

page = controls.render_inputs()
study, credibility = page.analysis.study, page.analysis.credibility
render_verdict(study.verdict)
st.markdown(f"**Credibility.** {escape_markdown(credibility.verdict.text)}")
widgets.render_data_warnings(*page.analysis.datasets.values())
render_notes((*study.notes, *credibility.notes))
widgets.render_tabs(TABS, page, key="helpful_view")
controls.render_downloads(page.analysis)
