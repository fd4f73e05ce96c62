from ewom_ui import datasets
from ewom_ui.components import widgets
from ewom_ui.components.messages import render_notes
from ewom_ui.views.recommender import controls, tabs

page = controls.render_controls()
study = page.analysis.study
widgets.render_data_warnings(page.analysis.datasets["posts"])
render_notes(study.notes)

views = {
    "For a customer": tabs.render_customer_tab,
    "Strengths and weaknesses": tabs.render_strengths_tab,
    "Rank by your weights": tabs.render_ranking_tab,
    "Accuracy": tabs.render_accuracy_tab,
    "Aspects": tabs.render_aspects_tab,
    "Planted and found": tabs.render_ground_truth_tab,
    "How this works": tabs.render_method_tab,
}
if study.personalization_error:
    del views["For a customer"], views["Accuracy"]
if study.personalization_error or not datasets.is_demo_active():
    del views["Planted and found"]
widgets.render_tabs(views, page, key="recommender_view")
controls.render_downloads(page.analysis)
