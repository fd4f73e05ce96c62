"""The controls that every analysis shares: data, model and filters. They are bound to the URL."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import streamlit as st

from ewom_core.data.dataset import Dataset
from ewom_core.data.filters import (
    compute_date_range,
    find_categorical_columns,
    list_distinct_values,
)
from ewom_core.formatting import format_count
from ewom_core.options import Domain, Filters, ModelChoice
from ewom_core.sentiment.models.base import DOMAINS
from ewom_core.sentiment.models.registry import DEFAULT_MODEL, LABELS_PSEUDO_MODEL
from ewom_core.sentiment.scoring import infer_domain
from ewom_core.stages import stage
from ewom_ui import datasets, model_registry
from ewom_ui.components.messages import escape_markdown
from ewom_ui.jobs import DashboardContext
from ewom_ui.state import get_state

_AUTOMATIC = "automatic"


@dataclass(frozen=True, slots=True)
class FilterChoices:
    """The values that the filter widgets offer for one table of posts."""

    subjects: list[str]
    date_range: tuple[date, date] | None
    columns: dict[str, list[str]]
    """The distinct values of each column that has few."""


def get_filter_choices(posts: Dataset) -> FilterChoices:
    """Return the cached subjects, date range and categorical columns of ``posts``."""
    return DashboardContext().run(_find_filter_choices, posts)


@stage("Listing the filters", cache_size=8)
def _find_filter_choices(posts: Dataset) -> FilterChoices:
    subjects = list_distinct_values(posts, "subject") if "subject" in posts.columns else []
    return FilterChoices(subjects, compute_date_range(posts), find_categorical_columns(posts))


def render_data_badge(*tables: Dataset | None) -> None:
    """Name the page's ``tables`` under its title, and offer the demo if posts are loaded."""
    get_state().page.datasets = present = [table for table in tables if table]
    names = " · ".join(
        f"{escape_markdown(table.name)}, "
        + format_count(table.audit.rows_kept, "item" if table.kind == "items" else "row")
        for table in present
    )
    is_simulated = any(table.simulated for table in present)
    badge = ":orange-badge[Simulated data]" if is_simulated else ":violet-badge[Your data]"
    st.markdown(f"{badge} :small[:gray[{names}]]")
    if "posts" in get_state().tables:
        st.sidebar.toggle(
            "Show the demo instead",
            key=datasets.SHOW_DEMO,
            persist_state="session",
            on_change=datasets.clear_filters,
        )


def select_scoring(posts: Dataset, *, default_domain: Domain | None = None) -> dict[str, Any]:
    """Render the model, domain and filter widgets, and return them as ``ScoringOptions`` fields."""
    return {
        "model": select_model(posts),
        "domain": select_domain(posts, default_domain),
        "filters": select_filters(posts),
    }


def select_model(posts: Dataset) -> ModelChoice:
    """Render the model selector. Return a built-in name, "labels", or the session's own model."""
    names = model_registry.list_model_names() + [LABELS_PSEUDO_MODEL] * ("label" in posts.roles)
    name = st.sidebar.selectbox(
        "Sentiment model",
        names,
        index=names.index(DEFAULT_MODEL if "text" in posts.columns else names[-1]),
        key="model",
        bind="query-params",
        help="“accurate” is the best and “fast” the quickest. Compare them on the Models page.",
    )
    return model_registry.get_custom_models().get(name, name)


def select_domain(posts: Dataset, default: Domain | None = None) -> Domain:
    """Render the domain selector. "automatic" gives ``default``, or else what ``posts`` suggest."""
    automatic_domain = default or DashboardContext().run(infer_domain, posts)
    selected = st.sidebar.selectbox(
        "Domain",
        (_AUTOMATIC, *DOMAINS),
        key="domain",
        bind="query-params",
        help="Finance asks whether a post is bullish or bearish for the stock. "
        "General asks how its author feels.",
    )
    if selected == _AUTOMATIC:
        st.sidebar.caption(f"Read as {automatic_domain} text.")
    return next((domain for domain in DOMAINS if domain == selected), automatic_domain)


def select_filters(posts: Dataset) -> Filters:
    """Render the subject, date and column filters that ``posts`` allow, and return their values."""
    choices = get_filter_choices(posts)
    subjects: list[str] = []
    days: tuple[date, ...] = ()
    with st.sidebar:
        if choices.subjects:
            subjects = st.multiselect(
                "Stocks, brands or products",
                choices.subjects,
                placeholder="All",
                key="subjects",
                bind="query-params",
            )
        if choices.date_range:
            first, last = choices.date_range
            days = st.date_input(
                "Dates",
                [],
                first,
                last,
                format="YYYY-MM-DD",
                key="dates",
                bind="query-params",
                help=f"The posts run from {first} to {last}.",
            )
        where = _select_column_filter(choices.columns) if choices.columns else {}
    start, end = (*days, None, None)[:2]
    return Filters(tuple(subjects), start, end, where)


def _select_column_filter(columns: dict[str, list[str]]) -> dict[str, tuple[str, ...]]:
    """Render a filter over ``columns``; return {column: selected values}, or {} if unset."""
    column = st.selectbox(
        "Filter by a column",
        list(columns),
        index=None,
        placeholder="None",
        key="column",
        bind="query-params",
        on_change=datasets.clear_filters,
        args=["values"],
    )
    if column is None:
        return {}
    values = st.multiselect(
        "Values to keep", columns[column], placeholder="All", key="values", bind="query-params"
    )
    return {column: tuple(values)} if values else {}
