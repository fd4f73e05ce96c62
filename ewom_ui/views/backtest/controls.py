"""The page's options, market selector, pin button and trial count."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from ewom_core.analyses.backtest.options import BacktestOptions
from ewom_core.analyses.backtest.pipeline import BacktestAnalysis, MarketSource
from ewom_core.data.dataset import Dataset, DatasetKind, Upload
from ewom_core.data.filters import list_distinct_values
from ewom_core.data.reader import read_dataset
from ewom_core.errors import EwomError
from ewom_core.formatting import format_count
from ewom_core.options import ModelChoice
from ewom_core.stages import stage
from ewom_ui import model_registry, state
from ewom_ui.components.options import get_options, render_option
from ewom_ui.jobs import DashboardContext

MAX_PIN_COUNT = 6

_MARKET_SOURCE_LABELS = {
    "mean": "Mean of the loaded stocks",
    "loaded": "A loaded ticker",
    "file": "A file",
    "yahoo": "From Yahoo",
}


@dataclass(slots=True)
class MarketRequest:
    """The market index that the user uploaded or requested, which outlives its widget."""

    upload: Upload | None = None
    symbol: str | None = None
    """The ticker to fetch from Yahoo."""


def render_controls(
    tables: dict[DatasetKind, Dataset], market_values: dict[str, Any]
) -> BacktestAnalysis:
    """Render the options, and return the analysis of ``tables``, adjusted for the user's trials.

    ``market_values`` are the sidebar's options.
    """
    with st.container(horizontal=True, vertical_alignment="bottom"):
        render_option(BacktestOptions, "signal", width=205)
        render_option(BacktestOptions, "outcome", width=205)
        render_option(BacktestOptions, "horizon", width=130)
        with st.popover("Posts"):
            other_models = _render_post_options(tables["posts"])
        with st.popover("Market"):
            market = _select_market(tables["prices"])
        with st.popover("Trading"):
            render_option(BacktestOptions, "side", st.radio, horizontal=True)
            render_option(BacktestOptions, "cost_bps", step=1.0, format="%.1f")
            render_option(BacktestOptions, "warm_up", step=10)
    options = get_options(BacktestOptions, **market_values, also_model=other_models)
    context = DashboardContext()
    source = context.run(_read_index_prices, market) if isinstance(market, Upload) else market
    analysis = BacktestAnalysis(tables, options, context, source)
    _load_market_index(analysis)
    return analysis.record_trial(_get_trial_history(tables["posts"]))


def render_pin_button(analysis: BacktestAnalysis) -> None:
    """Render the button that adds the current specification to the session's pins."""
    pins = state.get_state().edits.pins
    is_pinned = any(pin.cells == analysis.pin.cells for pin in pins)
    st.button(
        "Pinned" if is_pinned else "Pin this variant",
        icon=":material/keep:",
        on_click=pins.append,
        args=[analysis.pin],
        disabled=is_pinned or len(pins) >= MAX_PIN_COUNT,
        help=f"Keep this variant for the Compare tab, which holds up to {MAX_PIN_COUNT}.",
        key="pin",
    )


def render_trial_count(analysis: BacktestAnalysis) -> None:
    """Render the number of specifications tried on these posts, and a button that resets it."""
    st.caption(
        f"{format_count(analysis.options.tried, 'variant')} tried on these posts. "
        "The more you try, the stronger the evidence must be.",
        width="content",
    )
    if analysis.options.tried > 1:
        st.button(
            "Count afresh",
            type="tertiary",
            on_click=_get_trial_history(analysis.datasets["posts"]).clear,
            help="Only honest if you are starting on a new question.",
        )


def _get_trial_history(posts: Dataset) -> set[tuple[str, str, str]]:
    return state.get_state().edits.trials.setdefault(posts.fingerprint, set())


def _render_post_options(posts: Dataset) -> list[ModelChoice]:
    """Render the options that aggregate ``posts``. Return the further models that are selected."""
    weights = ["equal", *(name for name in ("likes", "followers") if name in posts.columns)]
    render_option(BacktestOptions, "weight", st.radio, choices=weights, horizontal=True)
    render_option(BacktestOptions, "drop")
    render_option(BacktestOptions, "half_life")
    render_option(BacktestOptions, "min_posts")
    names = model_registry.list_model_names() if "text" in posts.columns else []
    selected = render_option(BacktestOptions, "also_model", choices=names, placeholder="None")
    return [model_registry.get_custom_models().get(name, name) for name in selected]


def _select_market(prices: Dataset) -> MarketSource | Upload:
    """Render the market's widgets. The caller loads the selection, outside the popover."""
    request = state.get_component_state(MarketRequest)

    def store_upload() -> None:
        file = state.get_widget_value("market_upload")
        request.upload = file and Upload(file.name, file.getvalue())

    source = st.radio(
        "Adjust returns by",
        list(_MARKET_SOURCE_LABELS),
        format_func=_MARKET_SOURCE_LABELS.__getitem__,
        key="market_source",
        bind="query-params",
    )
    match source:
        case "loaded":
            tickers = list_distinct_values(prices, "subject")
            return st.selectbox("Ticker", tickers, None, key="market", bind="query-params")
        case "file":
            st.file_uploader(
                "Daily prices of one index", key="market_upload", on_change=store_upload
            )
            return request.upload
        case "yahoo":
            with st.form("market_request", border=False):
                symbol = st.text_input("Yahoo symbol", "SPY", max_chars=20)
                if st.form_submit_button("Get it from Yahoo"):
                    request.symbol = symbol.strip() or None
            return request.symbol
    return None


@stage("Reading the market index", private=True)
def _read_index_prices(upload: Upload) -> Dataset:
    return read_dataset(upload, kind="prices")


def _load_market_index(analysis: BacktestAnalysis) -> None:
    """Load the market index. Discard a failed Yahoo request, so that no rerun repeats it."""
    try:
        _ = analysis.market_index
    except EwomError:
        state.get_component_state(MarketRequest).symbol = None
        raise
