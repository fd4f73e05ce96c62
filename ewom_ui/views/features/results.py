"""The model comparison, the controls that save a model, and the page's downloads."""

from functools import partial

import polars as pl
import streamlit as st

from ewom_core.export.files import to_csv_bytes
from ewom_core.sentiment.features.taxonomy import CLASSIFIER_METHODS, format_classifier_name
from ewom_core.sentiment.models.serialization import (
    MODEL_FILE_SUFFIX,
    serialize_model,
    validate_model_name,
)
from ewom_ui import datasets, model_registry
from ewom_ui.components import export, widgets
from ewom_ui.components.messages import (
    escape_markdown,
    render_notes,
    render_verdict,
    show_user_errors,
)
from ewom_ui.views.features import editors
from ewom_ui.views.features.controls import CLASSIFIER_KEY, DEMO_NAME, VARIANT_LABELS, FeaturePage

_METRIC_COLUMNS = ("model", "accuracy", "macro_f1", "95% interval", "mild_recall")
_MAX_MISCLASSIFIED_ROWS = 200


def render_headline(page: FeaturePage) -> None:
    """Render the verdict, its notes and the chart of scores above the tabs."""
    result = page.wait_for_result()
    left, right = page.headline.columns([2, 3])
    with left:
        render_verdict(result.verdict)
        if page.posts.simulated:
            st.caption(
                ":material/info: Simulated tweets repeat their phrases, which flatters whatever "
                "learns from them. On public tweets the paper's DAN2 stays below 80%."
            )
        render_notes(result.notes)
    with right:
        widgets.render_chart(result.figures["scores"], "Accuracy and macro F1 of each model")


def render_comparison_tables(page: FeaturePage) -> None:
    """Render every model's scores, one model's confusion matrix, and DAN2's errors."""
    result = page.wait_for_result()
    metrics = result.frames["metrics"]
    dan2_name = format_classifier_name("dan2", page.options.variant)
    if "mild_recall" in metrics:
        recall = dict(metrics.select("model", "mild_recall").iter_rows())
        svm_name = format_classifier_name("svm", page.options.variant)
        st.markdown(
            "**Mild sentiment.** Of the texts labelled just negative or just positive, "
            f"{dan2_name} finds **{recall[dan2_name]:.0%}**, the SVM on the same features "
            f"{recall[svm_name]:.0%}, VADER {recall['vader']:.0%} and "
            f"accurate {recall['accurate']:.0%}."
        )
    left, right = st.columns([6, 5])
    with left:
        st.markdown("**Every model, on the same held-out texts**")
        bounds = metrics.select("macro_f1_low", "macro_f1_high").iter_rows()
        intervals = pl.Series("95% interval", [f"{low:.2f}–{high:.2f}" for low, high in bounds])
        rows = metrics.with_columns(intervals)
        rows = rows.select(name for name in _METRIC_COLUMNS if name in rows)
        widgets.render_table(rows, "Scores of each model", dict.fromkeys(rows.columns, "%.3f"))
    with right:
        st.markdown("**Recall: the share of each class that is found**")
        widgets.render_chart(result.figures["recall"], "Recall of each class by each model")

    names = metrics["model"].to_list()
    selected = st.selectbox("Look closer at", names, index=names.index(dan2_name), width=260)
    left, right = st.columns(2)
    with left:
        rows = result.frames["classes"].filter(model=selected).drop("model")
        widgets.render_table(rows, "Scores by class", dict.fromkeys(rows.columns, "%.3f"))
        st.caption(
            "*Precision* is the share of a class's predictions that are right, *recall* the share "
            "of its texts that are found, and *F1* their harmonic mean. *Macro F1* is the mean F1 "
            "of the classes, so ignoring a rare class does not pay. Its 95% interval comes from "
            "2,000 bootstrap samples of the texts."
        )
    with right:
        figure = page.analysis.plot_confusion_matrix(selected)
        widgets.render_chart(figure, "True against predicted labels")

    st.markdown(f"**Held-out texts that {dan2_name} gets wrong, with their seven numbers**")
    predictions = page.analysis.build_prediction_table()
    misclassified = predictions.filter(pl.col("true") != pl.col("predicted"))
    widgets.render_posts(misclassified.head(_MAX_MISCLASSIFIED_ROWS), "Misclassified texts")


def render_save_controls(page: FeaturePage) -> None:
    """Render the controls that register or download the model, and download or load the edits."""
    left, right = st.columns(2)
    with left.container(border=True, height="stretch"):
        _render_model_controls(page)
    with right.container(border=True, height="stretch"):
        st.markdown("**Your edits**")
        editors.render_edits_file_controls(page.analysis.options.edits)


def _render_model_controls(page: FeaturePage) -> None:
    """Render controls to select and name a classifier, then register or download it."""
    variant = page.options.variant
    st.markdown(f"**The model** (features: {VARIANT_LABELS[variant].lower()})")
    method = st.radio(
        "Classifier",
        CLASSIFIER_METHODS,
        format_func=str.upper,
        horizontal=True,
        key=CLASSIFIER_KEY,
        persist_state="session",
    )
    default_name = f"my {format_classifier_name(method, variant)}"
    name = st.text_input("Name", default_name, max_chars=40).strip()
    build_model = partial(page.analysis.fitted.build_calibrated_model, method, variant)
    with st.container(horizontal=True):
        is_clicked = st.button("Use it on every page", type="primary")
        export.render_download(
            "Download",
            lambda: serialize_model(build_model(name or method)),
            f"{name or method}{MODEL_FILE_SUFFIX}",
        )
    if is_clicked:
        with show_user_errors():
            model_registry.add_model(build_model(validate_model_name(name)))
            st.success(escape_markdown(f"“{name}” is now offered wherever a model is chosen."))


def render_downloads(page: FeaturePage) -> None:
    """Render the downloads of the comparison and the lexicon, and the ``ewom train`` command."""
    lexicon = page.wait_for_result().frames["lexicon"]
    export.render_downloads(
        page.analysis.build_training_result(page.options, page.posts),
        "features",
        datasets.build_command("train", page.options, demo_name=DEMO_NAME),
        {"Lexicon and aspects": (partial(to_csv_bytes, lexicon.lazy()), "lexicon.csv")},
    )


def render_explanation(_: FeaturePage) -> None:
    """Describe the method, its protection against leakage, and the baselines."""
    st.markdown(
        "Five stages turn labelled tweets into a lexicon, and the lexicon turns any tweet into "
        "seven numbers. DAN2 classifies those. The method is that of Zimbra, Ghiassi and Lee "
        "(HICSS 2016), who report over 80% accuracy on their own brand tweets, with DAN2 "
        "ahead of an SVM. The steps that they did by hand are done by rule here, and you can "
        "overrule them.\n\n"
        "**The held-out texts take no part in any stage.** Scoring the lexicon on all the "
        "texts first is a common mistake, and makes even random labels look learnable.\n\n"
        "**The baselines.** *TF-IDF n-grams* is a logistic regression on every word and word "
        "pair of the same training texts. *vader* is a fixed word list, with its score cut to "
        "match the shares of the training classes. *fast* and *accurate* ship with eWOM Lab "
        "and are not trained on your texts. For five classes, *fast* is cut as *vader* is."
    )
