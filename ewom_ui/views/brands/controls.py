"""The sidebar and the controls of the Monitor and Inbox pages."""

from typing import Any

import streamlit as st

from ewom_core.analyses.brands.options import (
    BrandsOptions,
    InboxOptions,
    UrgencyWeights,
    parse_keywords,
)
from ewom_core.analyses.brands.pipeline import BrandAnalysis
from ewom_core.options import get_option_fields
from ewom_ui import datasets
from ewom_ui.components import sidebar
from ewom_ui.components.options import get_options, render_option
from ewom_ui.jobs import DashboardContext

DEMO_NAME = "brands"

_AUTOMATIC = "automatic"
_MAX_SLIDER_WEIGHT = 10


def render_brand_inputs() -> tuple[BrandAnalysis, dict[str, Any]]:
    """Name the data and render the sidebar.

    Return an analysis with the sidebar's options only, and those ``ScoringOptions`` fields by name.
    """
    posts = datasets.get_posts(demo_name=DEMO_NAME)
    sidebar.render_data_badge(posts)
    scoring: dict[str, Any]
    if "text" in posts.columns:
        scoring = sidebar.select_scoring(posts)
    else:
        scoring = {"filters": sidebar.select_filters(posts)}
    return BrandAnalysis({"posts": posts}, BrandsOptions(**scoring), DashboardContext()), scoring


def render_monitor_controls(baseline: BrandAnalysis, scoring: dict[str, Any]) -> BrandsOptions:
    """Render the Monitor's controls that ``baseline`` allows, and return them with ``scoring``."""
    mentions = baseline.mentions
    brand, competitor, keyword_text = mentions.brands[0], None, ""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(mentions.brands) > 1:
            brand = render_option(
                BrandsOptions, "brand", choices=mentions.brands, default=brand, width=240
            )
            others = [name for name in mentions.brands if name != brand]
            competitor = render_option(BrandsOptions, "against", choices=others, width=240)
        if mentions.has_column("text"):
            with st.popover("Keyword groups", icon=":material/label:"):
                keyword_text = render_option(
                    BrandsOptions,
                    "keywords",
                    st.text_area,
                    default="",
                    placeholder="Delays: late, delay, waiting\nMoney: refund, charg*, hidden fee",
                    height=160,
                )
                st.caption(
                    "One group a line. Endings such as -s and -ing match too, and \\* matches any."
                )
        with st.popover("More", icon=":material/tune:"):
            frequency = _render_automatic_choice("every", is_enabled=mentions.has_column("time"))
            level = _render_automatic_choice("regions", is_enabled=mentions.has_column("place"))
    return get_options(
        BrandsOptions,
        brand=brand,
        against=competitor,
        every=frequency,
        regions=level,
        keywords=parse_keywords(keyword_text.splitlines()),
        **scoring,
    )


def _render_automatic_choice(name: str, *, is_enabled: bool) -> str | None:
    """Render the choices of the option ``name`` after "Automatic", which returns None."""
    choice = render_option(
        BrandsOptions,
        name,
        st.segmented_control,
        choices=(_AUTOMATIC, *get_option_fields(BrandsOptions)[name].choices),
        default=_AUTOMATIC,
        format_func=str.capitalize,
        disabled=not is_enabled,
    )
    return None if choice == _AUTOMATIC else choice


def render_inbox_controls(baseline: BrandAnalysis) -> tuple[InboxOptions, UrgencyWeights]:
    """Render the Inbox's filters and weights that ``baseline`` allows, and return their values."""
    mentions, brand = baseline.mentions, None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(mentions.brands) > 1:
            brand = render_option(InboxOptions, "brand", choices=mentions.brands, width=220)
        search = render_option(InboxOptions, "search", width=220, placeholder="A word or phrase")
        with st.popover("Filters", icon=":material/filter_list:"):
            render_option(InboxOptions, "labels", st.pills)
            unanswered = mentions.has_column("answered") and render_option(
                InboxOptions, "unanswered"
            )
            render_option(InboxOptions, "group_duplicates")
        with st.popover("Weights", icon=":material/tune:"):
            _render_weight_controls(mentions.urgency_signals)
    options = get_options(InboxOptions, brand=brand, search=search.strip(), unanswered=unanswered)
    return options, get_options(UrgencyWeights)


def _render_weight_controls(available_signals: list[str]) -> None:
    """Render a slider per urgency weight, disabled unless it is in ``available_signals``."""
    for name in ("intensity", "severity", "reach", "recency"):
        render_option(
            UrgencyWeights,
            name,
            st.slider,
            default=int(getattr(UrgencyWeights(), name)),
            min_value=0,
            max_value=_MAX_SLIDER_WEIGHT,
            disabled=name not in available_signals,
        )
    if "recency" in available_signals:
        render_option(UrgencyWeights, "half_life", min_value=0.1, step=1.0, format="%g")
