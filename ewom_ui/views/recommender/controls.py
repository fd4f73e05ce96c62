"""The sidebar and the downloads of the Recommender page."""

from dataclasses import dataclass

import streamlit as st

from ewom_core.analyses.recommender.options import RecommenderOptions, parse_aspect_lines
from ewom_core.analyses.recommender.pipeline import RecommenderAnalysis
from ewom_core.demo.aspects import ASPECTS_DEMO_NAME
from ewom_core.errors import InvalidInputError
from ewom_core.export.files import to_csv_bytes
from ewom_ui import datasets, model_registry, state
from ewom_ui.components import export, sidebar
from ewom_ui.components.messages import render_error
from ewom_ui.components.options import get_options, render_option
from ewom_ui.jobs import DashboardContext

CUSTOM_ASPECTS_KEY = "own_aspects"


@dataclass(slots=True)
class RecommenderPage:
    """Holds the analysis. A tab with options replaces it, so that the downloads match the tab."""

    analysis: RecommenderAnalysis


def render_controls() -> RecommenderPage:
    """Name the data, render the sidebar and profile the products. End the run if that fails."""
    tables = datasets.get_datasets("posts", demo_name=ASPECTS_DEMO_NAME)
    sidebar.render_data_badge(tables["posts"])
    render_option(RecommenderOptions, "aspect_set", st.sidebar.selectbox)
    aspect_lines = _render_aspect_editor()
    filters = sidebar.select_filters(tables["posts"])
    with st.sidebar.expander("Advanced", icon=":material/tune:"):
        model_name = render_option(
            RecommenderOptions,
            "model",
            choices=model_registry.list_model_names(),
            help="“accurate” reads better, but takes about a minute for 1,000 long reviews.",
        )
        render_option(RecommenderOptions, "top")
    options = get_options(
        RecommenderOptions,
        aspects=parse_aspect_lines(aspect_lines),
        model=model_registry.get_custom_models().get(model_name, model_name),
        filters=filters,
    )
    analysis = RecommenderAnalysis(tables, options, DashboardContext())
    try:
        _ = analysis.aspect_selection
    except InvalidInputError as error:
        render_error(error)
        analysis = analysis.with_options(aspects={})
    with datasets.show_demo_offer_on_error():
        _ = analysis.study
    return RecommenderPage(analysis)


def _render_aspect_editor() -> str:
    """Render the sidebar's text area for custom aspects, and return its unparsed text."""
    title = state.get_state().page.option_titles["aspects"] = "Your own aspects"
    return st.sidebar.expander(title, icon=":material/edit:").text_area(
        "A line for each aspect",
        placeholder="Service: staff, waiter\nView: view, balcony",
        height=180,
        key=CUSTOM_ASPECTS_KEY,
        bind="query-params",
        help="With Automatic, only these are used. With a named set, they are added to it.",
    )


def render_downloads(analysis: RecommenderAnalysis) -> None:
    """Render the downloads of ``analysis`` and its table of opinions, each built on click."""

    def serialize_opinions() -> bytes:
        return to_csv_bytes(analysis.study.build_opinion_table().lazy())

    export.render_downloads(
        lambda: analysis.result,
        "recommender",
        datasets.build_command("recommend", analysis.options, demo_name=ASPECTS_DEMO_NAME),
        {"Opinions": (serialize_opinions, "opinions.csv")},
    )
