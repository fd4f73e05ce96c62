"""The tabs that compare the session's models, on one sentence and on labeled posts."""

from functools import cache, partial

import streamlit as st

from ewom_core.results import Result
from ewom_core.sentiment.occlusion import explain_prediction
from ewom_core.sentiment.options import EvaluateOptions
from ewom_core.sentiment.pipeline import run_evaluate
from ewom_ui import datasets, model_registry
from ewom_ui.components import explanation, export, sidebar, widgets
from ewom_ui.components.messages import render_notes, render_verdict
from ewom_ui.components.options import get_options, render_option
from ewom_ui.jobs import DashboardContext, render_fast_model_button

_MODEL_DESCRIPTIONS = {
    "accurate": "A small transformer, which reads each word in its context. The default.",
    "fast": "A linear model of words and word pairs, for millions of posts.",
    "bilstm": "The lecture's network: word vectors read forwards and backwards. Finance only.",
    "vader": "The usual baseline: a fixed list of words and rules, the same for any domain.",
}
_METRIC_COLUMNS = (
    "model",
    "accuracy",
    "macro_f1",
    "weighted_f1",
    "macro_recall",
    "auc",
    "calibration_error",
    "texts_per_second",
)
_SIMULATION_NOTE = "These posts and labels are simulated. Judge models on real texts of your own."
_METHOD_TEXT = (
    "*Precision* is the share of a class's predictions that are right, *recall* the share "
    "of its texts that are found, and *F1* their harmonic mean. *Macro* averages give each "
    "class equal weight, so calling everything neutral does not pay. *AUC* is the chance "
    "that a text of a class outranks one of another. *Calibration error* is the mean gap "
    "between confidence and accuracy; VADER's confidence is only its score rescaled.\n\n"
    "Intervals come from 2,000 bootstrap samples of the texts, and the two best models are "
    "compared on the same samples. Speed is measured here, without the cache."
)


def render_sentence_tab() -> None:
    """Render a text input, and each model's prediction for it with its word attributions."""
    text, domain = explanation.render_sentence_input()
    predictions = [
        explain_prediction(text, model_registry.get_model(name), domain)
        for name in model_registry.list_model_names()
    ]
    cells = [cell for _ in predictions[::2] for cell in st.columns(2)]
    for cell, prediction in zip(cells, predictions, strict=False):
        with cell.container(border=True, gap="xsmall", height="stretch"):
            explanation.render_explanation(prediction)
            if description := _MODEL_DESCRIPTIONS.get(prediction.model):
                st.caption(description)
    explanation.render_legend()


def render_evaluation_tab() -> None:
    """Render the accuracy of the selected models on the labels of the posts."""
    posts = datasets.get_posts()
    sidebar.render_data_badge(posts)
    with datasets.show_demo_offer_on_error():
        posts.require_roles("text", "label", operation="Comparing models")
    domain, filters = sidebar.select_domain(posts), sidebar.select_filters(posts)
    all_names = model_registry.list_model_names()
    names = render_option(EvaluateOptions, "model", choices=all_names, default=all_names, help=None)
    if not names:
        st.info("Choose at least one model.")
        return
    custom_models = model_registry.get_custom_models()
    models = [custom_models.get(name, name) for name in names]
    options = get_options(EvaluateOptions, model=models, domain=domain, filters=filters)
    # Cached, because a widget may be rendered only once and this is called at each report.
    render_button = cache(partial(render_fast_model_button, "use_fast", compared=["fast"]))
    context = DashboardContext(render_progress=None if names == ["fast"] else render_button)
    result = run_evaluate({"posts": posts}, options, context)

    render_verdict(result.verdict)
    widgets.render_data_warnings(posts)
    render_notes([_SIMULATION_NOTE, *result.notes] if posts.simulated else result.notes)
    _render_overall_metrics(result)
    _render_model_details(result, st.selectbox("Look closer at", names, width=260))
    widgets.render_method(_METHOD_TEXT)
    is_reproducible = custom_models.keys().isdisjoint(names)
    command = datasets.build_command("evaluate", options) if is_reproducible else None
    export.render_downloads(result, "models", command)


def _render_overall_metrics(result: Result) -> None:
    """Render the macro F1 and calibration charts and the per-model metrics table of ``result``."""
    left, right = st.columns(2)
    with left.container(border=True, height="stretch"):
        st.subheader("Macro F1", anchor=False)
        widgets.render_chart(result.figures["scores"], "Macro F1 of each model")
    with right.container(border=True, height="stretch"):
        st.subheader("Calibration", anchor=False)
        widgets.render_chart(result.figures["calibration"], "Accuracy against confidence")
    formats = dict.fromkeys(_METRIC_COLUMNS, "%.3f") | {"texts_per_second": "%,d"}
    metrics = result.frames["metrics"].select(_METRIC_COLUMNS)
    widgets.render_table(metrics, "Scores of each model", formats)


def _render_model_details(result: Result, model_name: str) -> None:
    """Render the class metrics, confusion matrix and misclassified texts of one model."""
    classes, mistakes = (
        result.frames[name].filter(model=model_name).drop("model")
        for name in ("classes", "mistakes")
    )
    left, right = st.columns(2)
    with left:
        st.markdown("**Scores by class**")
        widgets.render_table(classes, "Scores by class", dict.fromkeys(classes.columns, "%.3f"))
    with right:
        st.markdown("**Confusion matrix**")
        figure = result.figures[f"{model_name}_confusion"]
        widgets.render_chart(figure, "True against predicted labels")
    st.markdown("**Its most confident mistakes.** Some will be mistakes in the labels.")
    widgets.render_posts(mistakes, "The model's worst mistakes")
