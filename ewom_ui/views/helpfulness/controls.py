"""The inputs, downloads and shared widgets of the Helpfulness page."""

from dataclasses import dataclass

import polars as pl
import streamlit as st

from ewom_core.analyses.helpfulness.options import HelpfulnessOptions
from ewom_core.analyses.helpfulness.pipeline import HelpfulnessAnalysis
from ewom_core.export.files import to_csv_bytes
from ewom_core.sentiment.models.registry import DEFAULT_MODEL
from ewom_ui import datasets, model_registry
from ewom_ui.components import export, sidebar, widgets
from ewom_ui.components.options import render_option
from ewom_ui.jobs import DashboardContext
from ewom_ui.state import get_state

MAX_ROW_COUNT = 500
_DEMO_NAME = "helpfulness"
_MAX_SUBJECT_COUNT = 2000


@dataclass(slots=True)
class HelpfulnessPageContext:
    """What the tabs and the downloads share during one run of the page."""

    analysis: HelpfulnessAnalysis
    """The draft's tab replaces it, so that the downloads and the command include the draft."""

    @property
    def has_ground_truth(self) -> bool:
        """Whether the reviews are the demo's, which state what was planted in them."""
        posts = self.analysis.datasets["posts"]
        return posts.simulated and "planted" in posts.columns


def render_inputs() -> HelpfulnessPageContext:
    """Render the data badge and the sidebar, and run the stages that every tab needs.

    If the data cannot be analyzed, render the error and end the run.
    """
    tables = datasets.get_datasets("posts", "items", demo_name=_DEMO_NAME)
    posts = tables["posts"]
    sidebar.render_data_badge(*tables.values())
    name = render_option(
        HelpfulnessOptions,
        "model",
        st.sidebar.selectbox,
        choices=model_registry.list_model_names(),
        default=DEFAULT_MODEL,
        help="Used only to detect rating–text mismatches.",
    )
    filters, min_votes = sidebar.select_filters(posts), None
    if "total_votes" in posts.columns:
        with st.sidebar.expander("Advanced", icon=":material/tune:"):
            min_votes = render_option(HelpfulnessOptions, "min_votes")
    with datasets.show_demo_offer_on_error():
        # Not get_options: the draft's widgets count only while their tab is open.
        model = model_registry.get_custom_models().get(name, name)
        options = HelpfulnessOptions(model=model, filters=filters, min_votes=min_votes)
        analysis = HelpfulnessAnalysis(tables, options, DashboardContext())
        _ = analysis.study, analysis.credibility
    return HelpfulnessPageContext(analysis)


def list_subjects_by_review_count(page: HelpfulnessPageContext) -> list[str]:
    """Return up to 2,000 subjects of ``page``, by descending number of reviews."""
    ratings = page.analysis.credibility.tables["ratings"]
    largest = ratings.sort("reviews", "subject", descending=[True, False]).head(_MAX_SUBJECT_COUNT)
    return largest["subject"].to_list()


def render_subject_selector(names: list[str], key: str) -> str:
    """Render the selector ``key`` unless ``names`` has one entry, and return the selected name."""
    if len(names) == 1:
        return names[0]
    return st.selectbox("Product", names, key=key, bind="query-params", width=300)


def prepare_display_table(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the first ``MAX_ROW_COUNT`` ``rows`` without empty columns, captioning any cut."""
    if rows.height > MAX_ROW_COUNT:
        st.caption(f"The first {MAX_ROW_COUNT} of {rows.height:,}. The downloads have them all.")
    excerpt = rows.head(MAX_ROW_COUNT).select(column.name for column in rows if column.count())
    return excerpt.rename({"subject": "product"}, strict=False)


def render_reviews_table(rows: pl.DataFrame, alt: str, *, score_format: str = "%.2f") -> None:
    """Render ``rows`` of reviews, described by ``alt``, with a printf ``score_format``."""
    widgets.render_posts(prepare_display_table(rows), alt, {"score": score_format})


def render_downloads(analysis: HelpfulnessAnalysis) -> None:
    """Render the downloads of ``analysis``, and the command that reproduces it."""
    items = None if datasets.is_demo_active() else get_state().tables.get("items")
    has_command = items is None or items.files  # Pasted items have no name on the command line.
    command = datasets.build_command("helpfulness", analysis.options, "items", demo_name=_DEMO_NAME)
    flagged = analysis.credibility.tables["flagged"].lazy()
    export.render_downloads(
        lambda: analysis.result,
        "helpfulness",
        command if has_command else None,
        {"Flagged reviews": (lambda: to_csv_bytes(flagged), "flagged.csv")},
    )
