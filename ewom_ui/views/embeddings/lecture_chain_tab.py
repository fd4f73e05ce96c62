"""The tab that runs the lecture's chain, from word vectors to a regression."""

import uuid
from dataclasses import dataclass

import polars as pl
import streamlit as st

from ewom_core.data.catalog import CATALOG
from ewom_core.data.dataset import Dataset, Upload
from ewom_core.display_names import with_display_values
from ewom_core.formatting import format_count
from ewom_core.options import ModelChoice
from ewom_core.results import Result
from ewom_core.stages import stage
from ewom_core.teaching import lecture_chain
from ewom_core.teaching.bilstm_trace import load_bilstm_token_vectors
from ewom_core.teaching.lecture_chain import ChainTraining
from ewom_core.workspace.inputs import DatasetSpec
from ewom_ui import datasets, state
from ewom_ui.components import export, sidebar, widgets
from ewom_ui.components.messages import escape_markdown, render_notes, render_verdict
from ewom_ui.jobs import DashboardContext
from ewom_ui.views.embeddings import vector_selector

_POST_LABELS_SOURCE = "The posts' own labels"
_LECTURE_SOURCE = "The lecture's labelled tweets"
_UPLOAD_SOURCE = "Your file"
_CATALOG_NAME = "lecture-labelled"
_BASELINE_MODEL = "accurate"


@dataclass(slots=True)
class LectureChainState:
    """The file of labels that was uploaded last, and the run that was started last."""

    upload: Upload | None = None
    training: ChainTraining | None = None


def render_lecture_chain_tab() -> None:
    """Render the choice of vectors and labels, and the results of a run that matches them."""
    tables = datasets.get_datasets("posts", "prices")
    sidebar.render_data_badge(*tables.values())
    with datasets.show_demo_offer_on_error():
        lecture_chain.validate_chain_inputs(tables, DashboardContext())
    st.markdown(
        "Word vectors → a BiLSTM trained on labelled tweets → a label for every post → the mean "
        "by stock and day → a regression of price on that mean."
    )
    left, right = st.columns(2, border=True)
    with left:
        st.subheader("1. Choose word vectors", anchor=False)
        space = vector_selector.select_embedding_space(
            key="chain_vectors", default=vector_selector.FINANCE_VECTORS
        )
    with right:
        st.subheader("2. Choose labelled tweets", anchor=False)
        labeled_texts = _select_labeled_texts(tables["posts"])
    if space is None or labeled_texts is None:
        return
    # The selector's finance vectors omit the punctuation and digit tokens that the BiLSTM reads.
    is_finance = space.name == vector_selector.FINANCE_VECTORS
    vectors = load_bilstm_token_vectors() if is_finance else space.vectors
    chain = state.get_component_state(LectureChainState)
    if st.button("Run the chain", type="primary", icon=":material/play_arrow:"):
        chain.training = ChainTraining(labeled_texts, vectors)
    training = chain.training
    if training and training.vectors is vectors and training.labeled_texts.equals(labeled_texts):
        model = _render_training(training)
        _render_regressions(model, training.labeled_texts, tables["posts"], tables["prices"])


def _select_labeled_texts(posts: Dataset) -> pl.DataFrame | None:
    """Render the choice of training labels. Return them, or None until their source is ready."""
    sources = [_UPLOAD_SOURCE, _LECTURE_SOURCE]
    if "label" in posts.columns and not posts.unmapped_labels:
        sources.insert(0, _POST_LABELS_SOURCE)
    source = st.selectbox("Labels", sources, key="chain_labels", persist_state="session")
    context = DashboardContext()
    if source == _POST_LABELS_SOURCE:
        rows, origin = context.run(lecture_chain.sample_post_labels, posts), ", drawn at random"
    elif source == _UPLOAD_SOURCE:
        chain = state.get_component_state(LectureChainState)
        if file := st.file_uploader("Texts labelled negative, neutral or positive"):
            chain.upload = Upload(file.name, file.getvalue())
        if chain.upload is None:
            return None
        rows, origin = context.run(_load_labeled_texts, chain.upload), f" in {chain.upload.name}"
    else:
        entry = CATALOG[_CATALOG_NAME]
        st.caption(escape_markdown(f"{entry.size}. By {entry.credit}. Licence: {entry.licence}."))
        if not st.toggle("Download them from GitHub", key="chain_catalog", persist_state="session"):
            return None
        rows, origin = context.run(_load_labeled_texts, f"catalog:{_CATALOG_NAME}"), ""
    st.caption(escape_markdown(f"{format_count(rows.height, 'labelled text')}{origin}."))
    return rows


@stage("Reading the labelled tweets", cache_size=2)
def _load_labeled_texts(source: Upload | str) -> pl.DataFrame:
    return lecture_chain.read_training_labels(DatasetSpec(source).load_dataset("posts"))


def _render_training(training: ChainTraining) -> ModelChoice:
    """Wait for ``training`` with a live loss curve, render its scores, and return the model."""
    chain = state.get_component_state(LectureChainState)

    def clear_training() -> None:
        chain.training = None

    def render_losses() -> None:
        if training.epochs:
            widgets.render_chart(training.plot_losses(), "Loss so far", key=uuid.uuid4().hex)

    st.subheader("3. Train the BiLSTM", anchor=False)
    context = DashboardContext(on_abort=clear_training, render_progress=render_losses)
    output = context.run(ChainTraining.train_bilstm, training)
    render_verdict(output.result.verdict, key_suffix="training")
    render_notes(output.result.notes)
    left, right = st.columns(2, border=True)
    with left:
        widgets.render_chart(output.result.figures["loss"], "Training and validation loss")
    with right:
        widgets.render_chart(output.result.figures["scores"], "Macro F1 beside two baselines")
    return output.model


def _render_regressions(
    trained_model: ModelChoice, labeled_texts: pl.DataFrame, posts: Dataset, prices: Dataset
) -> None:
    """Score ``posts`` with ``trained_model`` and the baseline, and compare their regressions.

    Posts that match ``labeled_texts`` are excluded for both models.
    """
    st.subheader("4. Score the posts, and average them by day", anchor=False)
    unlabeled_posts, excluded_count = DashboardContext().run(
        lecture_chain.exclude_labeled_posts, posts, labeled_texts
    )
    exclusion_note = (
        f"Left out for both models: {format_count(excluded_count, 'post')} with a labelled "
        "text's wording."
        if excluded_count
        else "None of the posts is among the labelled texts."
    )
    st.markdown(
        "Each post becomes −1, 0 or +1, and a stock's sentiment is the day's mean. "
        + exclusion_note
    )
    progress_area, result_area = st.container(), st.empty()
    results: dict[str, Result] = {}
    # The BiLSTM's result is rendered while the slower baseline is still scoring.
    for name, model in {"the BiLSTM": trained_model, _BASELINE_MODEL: _BASELINE_MODEL}.items():
        with progress_area:
            context = DashboardContext(partition=name, label=f"Scoring the posts with {name}")
            results[name] = context.run(
                lecture_chain.run_stock_regressions, model, unlabeled_posts, prices
            )
        comparison = lecture_chain.compare_model_regressions(results)
        with result_area.container():
            _render_comparison(comparison, results)
    widgets.render_data_warnings(posts, prices)
    export.render_downloads(comparison, "chain", None)


def _render_comparison(comparison: Result, results: dict[str, Result]) -> None:
    """Render the daily sentiment and slopes in ``comparison``, and each verdict in ``results``."""
    key = len(results)  # One run renders this twice, and keys must differ.
    figure = comparison.figures["daily"]
    widgets.render_chart(figure, "One stock's daily sentiment", key=f"daily-{key}")
    st.subheader("5. Regress", anchor=False)
    render_verdict(comparison.verdict, key_suffix=f"chain-{key}")
    slopes = with_display_values(comparison.frames["slopes"])
    formats = dict.fromkeys(slopes.columns, "%.4f")
    widgets.render_table(slopes, "The slopes on sentiment", formats, height="content")
    st.markdown(
        "The lecture explains the closing price. The other two explain the return of the same "
        "session and of the next, with errors clustered by date. Does sentiment predict the next?"
    )
    for column, (name, result) in zip(st.columns(2), results.items(), strict=False):
        with column:
            st.markdown(f"**With {name}**")
            render_verdict(result.verdict, key_suffix=f"study-{key}-{name}")
    render_notes(comparison.notes)
