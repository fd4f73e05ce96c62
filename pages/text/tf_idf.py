from ewom_ui import datasets
from ewom_ui.components import widgets
from ewom_ui.views.terms import explore_tab, tfidf_steps_tab

widgets.render_tabs(
    {
        "Step by step": tfidf_steps_tab.render_tfidf_steps_tab,
        "Explore": explore_tab.render_explore_tab,
    },
    key="tf_idf",
    default=None if datasets.is_demo_active() else "Explore",
)
