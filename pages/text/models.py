from ewom_ui.components import widgets
from ewom_ui.views.models import comparison, custom_models

tabs = {
    "Try a sentence": comparison.render_sentence_tab,
    "Compare on labels": comparison.render_evaluation_tab,
    "Train your own": custom_models.render_training_tab,
    "Your models": custom_models.render_custom_models_tab,
}
widgets.render_tabs(tabs, key="view")
