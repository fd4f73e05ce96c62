from ewom_ui.components import widgets
from ewom_ui.views.features import controls, dan2_tabs, results, stage_tabs

page = controls.render_controls()
views = {
    "Follow a tweet": dan2_tabs.render_text_trace,
    "1 Frequency": stage_tabs.render_frequency_stage,
    "2 Affinity": stage_tabs.render_affinity_stage,
    "3 Negation": stage_tabs.render_valence_stage,
    "4 Scoring": stage_tabs.render_scoring_stage,
    "5 Aspects": stage_tabs.render_aspect_stage,
    "DAN2": dan2_tabs.render_layer_growth,
    "Comparison": results.render_comparison_tables,
    "Save": results.render_save_controls,
    "How this works": results.render_explanation,
}
widgets.render_tabs(views, page, key="stage")
results.render_downloads(page)
results.render_headline(page)
