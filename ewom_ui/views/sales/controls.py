"""The tables, sidebar controls and downloads of the Sales forecast page."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from ewom_core.analyses.sales.options import ForecastOptions, list_holiday_countries
from ewom_core.analyses.sales.pipeline import ForecastAnalysis, should_use_ratings
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.demo.datasets import PLANTED_EFFECTS
from ewom_core.export.files import to_csv_bytes
from ewom_ui import datasets
from ewom_ui.components import export, sidebar
from ewom_ui.components.options import render_option
from ewom_ui.jobs import DashboardContext
from ewom_ui.state import get_state, get_widget_value

_NO_EFFECT_KEY = "useless_reviews"


def _get_demo_name() -> str:
    return "sales-no-effect" if get_widget_value(_NO_EFFECT_KEY) else "sales"


def get_planted_effect() -> float | None:
    """Return the demo's true change in log sales per star, or None for the user's data."""
    if not datasets.is_demo_active():
        return None
    return PLANTED_EFFECTS[_get_demo_name()]


def render_data_source() -> dict[DatasetKind, Dataset]:
    """Render the demo switch and the data badge, and return the posts and any sales."""
    if datasets.is_demo_active():
        st.sidebar.toggle(
            "Classroom: make reviews useless",
            key=_NO_EFFECT_KEY,
            help="The same simulated films, with the effect of reviews on sales set to zero.",
            bind="query-params",
        )
    tables = datasets.get_datasets("posts", "sales", demo_name=_get_demo_name())
    sidebar.render_data_badge(*tables.values())
    if "sales" in get_state().tables and "posts" not in get_state().tables:
        st.info("Your sales are loaded. This is the demo until you load their reviews too.")
    return tables


def render_sidebar(posts: Dataset) -> dict[str, Any]:
    """Render the sidebar's controls for ``posts``, and return the ``ScoringOptions`` fields."""
    if _select_text_scoring(posts):
        scoring_values = sidebar.select_scoring(posts, default_domain="general")
    else:
        scoring_values = {"filters": sidebar.select_filters(posts)}
    with st.sidebar.expander("Advanced", icon=":material/tune:"):
        render_option(ForecastOptions, "country", choices=list_holiday_countries())
        render_option(ForecastOptions, "first")
        render_option(ForecastOptions, "week_dated", placeholder="Automatic")
        render_option(ForecastOptions, "factors")
        render_option(ForecastOptions, "lags")
        render_option(ForecastOptions, "review_lags")
        render_option(ForecastOptions, "seasonality", placeholder="Automatic")
        render_option(ForecastOptions, "forgetting", st.slider, min_value=0.1, step=0.1)
    return scoring_values


def _select_text_scoring(posts: Dataset) -> bool:
    """Return whether a model scores the texts, offering the choice if ratings would do too."""
    if not DashboardContext().run(should_use_ratings, posts):
        return True
    if "text" not in posts.columns:
        return False
    source = st.sidebar.selectbox(
        "A review's tone comes from",
        ("Its rating", "Its text"),
        key="sales_tone",
        help="For the ensemble and the what-if. ARSA always reads the words.",
        bind="query-params",
    )
    return source == "Its text"


def render_downloads(tables: Mapping[DatasetKind, Dataset], options: ForecastOptions) -> None:
    """Render the downloads of the forecast of ``tables``, and the command for ``options``."""
    analysis = ForecastAnalysis(tables, options, DashboardContext())
    # Pasted sales have no name on the command line.
    has_command = datasets.is_demo_active() or get_state().tables["sales"].files
    command = datasets.build_command("forecast", options, "sales", demo_name=_get_demo_name())
    export.render_downloads(
        lambda: analysis.result,
        "sales-forecast",
        command if has_command else None,
        {
            "Next forecasts": (
                lambda: to_csv_bytes(analysis.study.upcoming.lazy()),
                "next.csv",
            ),
            "Held-out forecasts": (
                lambda: to_csv_bytes(analysis.study.forecasts.lazy()),
                "forecasts.csv",
            ),
        },
    )
