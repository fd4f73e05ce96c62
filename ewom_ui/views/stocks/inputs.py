"""What the Markets pages share: their tables, their sidebar, and the offer of prices."""

from typing import Any
from zoneinfo import available_timezones

import streamlit as st

from ewom_core.analyses.stocks.options import MarketOptions
from ewom_core.analyses.stocks.pipeline import StockRankingAnalysis, require_time_zone
from ewom_core.analyses.stocks.trading_calendar import EXCHANGES
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list
from ewom_ui import datasets, menu
from ewom_ui.components import sidebar
from ewom_ui.components.messages import escape_markdown, render_error
from ewom_ui.components.options import render_option
from ewom_ui.jobs import DashboardContext
from ewom_ui.state import get_state


def render_market_inputs(
    *, require_prices: bool = True
) -> tuple[dict[DatasetKind, Dataset], dict[str, Any]]:
    """Name the data and render the sidebar. Return the tables and the ``MarketOptions`` fields.

    With ``require_prices``, end the run with an offer of prices if none are loaded, so that the
    pipeline never uses the network unasked, or with a question if the posts' zone is unknown.
    """
    tables = datasets.get_datasets("posts", "prices")
    posts = tables["posts"]
    sidebar.render_data_badge(*tables.values())
    with datasets.show_demo_offer_on_error():
        posts.require_roles("time", "subject", operation="This page")
    values = sidebar.select_scoring(posts, default_domain="finance")
    values["exchange"] = render_option(
        MarketOptions, "exchange", st.sidebar.selectbox, choices=EXCHANGES
    )
    if require_prices and "prices" not in tables:
        analysis = StockRankingAnalysis(tables, MarketOptions(**values), DashboardContext())
        st.info(
            "The posts are ready. To relate them to returns, this page also needs daily prices.",
            icon=":material/candlestick_chart:",
        )
        render_price_source_buttons(analysis)
        st.stop()
    if require_prices:
        _ask_for_time_zone(posts)
    return tables, values


def _ask_for_time_zone(posts: Dataset) -> None:
    """If the zone of ``posts`` is unknown, render a selector that sets it, and end the run."""
    try:
        require_time_zone(posts)
    except InvalidInputError as error:
        title = get_state().page.option_titles["time_zone"] = "Time zone of the posts"
        render_error(error)
        zones = ["UTC", *sorted(available_timezones() - {"UTC"})]
        if zone := st.selectbox(title, zones, None, placeholder="Type a city", width=320):
            datasets.update_read_options("posts", time_zone=zone)
            st.rerun()
        st.stop()


def render_price_source_buttons(analysis: StockRankingAnalysis) -> None:
    """Offer to fetch the prices of the stocks in ``analysis`` from Yahoo, or to upload them."""
    st.caption(escape_markdown(f"The posts are about {format_list(analysis.counts.subjects)}."))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Get prices from Yahoo",
            icon=":material/cloud_download:",
            on_click=datasets.start_download,
            args=["Fetching prices", analysis.fetch_prices],
        )
        st.page_link(
            menu.create_page("Data"), label="Upload a price file", icon=":material/upload:"
        )
