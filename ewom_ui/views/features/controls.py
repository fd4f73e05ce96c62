"""The controls of the Feature engineering page, and the session's lexicon edits."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ewom_core.data.dataset import Dataset
from ewom_core.results import Result
from ewom_core.sentiment.features.edits import LexiconEdits, parse_edits
from ewom_core.sentiment.features.pipeline import FeatureAnalysis
from ewom_core.sentiment.options import TrainOptions
from ewom_core.sentiment.scoring import filter_labeled_texts, has_five_classes
from ewom_ui import datasets
from ewom_ui.components import sidebar, widgets
from ewom_ui.jobs import DashboardContext
from ewom_ui.state import get_state, get_widget_value

DEMO_NAME = "brands"
EDITS_FILE = "feature-edits.json"
CLASSIFIER_KEY = "feature_classifier"
VARIANT_LABELS = {"paper": "The paper's", "profiles": "Label profiles"}


@dataclass(frozen=True, slots=True)
class FeaturePage:
    """The inputs and the analysis that every tab of the page receives."""

    posts: Dataset
    options: TrainOptions
    """The options with which ``ewom train`` reproduces the analysis."""
    analysis: FeatureAnalysis
    headline: DeltaGenerator
    """The container above the tabs, for the comparison's progress and then its verdict."""

    def wait_for_result(self) -> Result:
        """Return the comparison. Call this after the open tab, which then shows during the wait."""
        with self.headline:
            return self.analysis.result


def get_edits() -> LexiconEdits:
    """Return the session's lexicon edits, or the defaults if it has none."""
    document = get_state().edits.lexicon_edits
    return parse_edits(document.encode()) if document else LexiconEdits()


def set_edits(edits: LexiconEdits) -> None:
    """Store ``edits`` in the session, in the format that project files hold."""
    get_state().edits.lexicon_edits = edits.to_json()


def update_edits(**changes: Any) -> None:
    """Replace the ``LexiconEdits`` fields in ``changes``, and rerun the page."""
    set_edits(replace(get_edits(), **changes))
    st.rerun()


def render_controls() -> FeaturePage:
    """Name the data, render the controls and run the five stages. End the run if they fail."""
    posts = datasets.get_posts(demo_name=DEMO_NAME)
    sidebar.render_data_badge(posts)
    widgets.render_data_warnings(posts)
    domain, filters = sidebar.select_domain(posts), sidebar.select_filters(posts)
    context, edits = DashboardContext(), get_edits()
    with datasets.show_demo_offer_on_error():
        labeled_texts = context.run(filter_labeled_texts, posts, filters, "Feature engineering")
        options = TrainOptions(
            **_render_option_widgets(edits, allow_five_classes=has_five_classes(labeled_texts)),
            method=get_widget_value(CLASSIFIER_KEY, "dan2"),
            edits=None if edits.is_default else Path(EDITS_FILE),
            domain=domain,
            filters=filters,
        )
        analysis = FeatureAnalysis.from_train_options(
            labeled_texts, options, edits, domain, context
        )
        _ = analysis.fitted
    return FeaturePage(posts, options, analysis, st.container())


def _render_option_widgets(edits: LexiconEdits, *, allow_five_classes: bool) -> dict[str, Any]:
    """Return ``variant``, ``classes`` and ``folds``.

    ``TrainOptions`` declares no widget keys for them, or the Models page would read these values.
    """
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        classes = st.segmented_control(
            "Classes",
            (3, 5),
            default=3,
            required=True,
            format_func={3: "Three", 5: "Five"}.__getitem__,
            disabled=not allow_five_classes,
            key="classes",
            bind="query-params",
            help="Five classes tell mild from strong. They need texts labelled very negative or "
            "very positive.",
        )
        variant = st.segmented_control(
            "Features to look into",
            list(VARIANT_LABELS),
            default="paper",
            required=True,
            format_func=VARIANT_LABELS.__getitem__,
            key="variant",
            bind="query-params",
            help="Label profiles is our variant: still seven numbers and DAN2, but the features "
            "are clustered by the labels they go with. The comparison always shows both.",
        )
        use_all_folds = st.toggle(
            "Five-fold cross-validation",
            key="folds",
            bind="query-params",
            help="Holds out each fifth of the texts in turn, and runs all five stages without it. "
            "Takes about five times as long.",
        )
        if not edits.is_default:
            st.button(
                "Undo my edits", icon=":material/undo:", on_click=set_edits, args=[LexiconEdits()]
            )
    return {
        "variant": variant,
        "classes": classes if allow_five_classes else 3,
        "folds": 5 if use_all_folds else 1,
    }
