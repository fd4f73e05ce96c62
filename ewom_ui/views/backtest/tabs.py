"""The page's result tabs. Each computes its section of the analysis only while it is open."""

from typing import Any

import polars as pl
import streamlit as st

from ewom_core.analyses.backtest.options import MAX_PLOTTED_SUBGROUP_COUNT, BacktestOptions
from ewom_core.analyses.backtest.pipeline import BacktestAnalysis
from ewom_core.analyses.backtest.sections import BacktestSection, build_display_table
from ewom_core.analyses.stocks.session_counts import select_session_posts
from ewom_core.formatting import format_count
from ewom_core.options import get_option_fields
from ewom_ui.components import widgets
from ewom_ui.components.messages import escape_markdown, render_notes, render_verdict
from ewom_ui.components.options import render_option
from ewom_ui.state import get_state


def render_specification_curve_tab(analysis: BacktestAnalysis) -> None:
    """Render the curve, its joint placebo test, and the table of specifications."""
    figures, tables = analysis.robustness.figures, analysis.robustness.tables
    if "specification_curve" not in figures:
        st.caption("There is too little data to draw the curve.")
        return
    caption = (
        "Each dot is one way to ask the question: the effect of a signal one standard deviation "
        "higher, with its 95% interval. The marks below it show its choices. A real effect "
        "colours much of the curve; luck colours a few dots at either end."
    )
    if "likes" in analysis.grid.post_aggregates.weights:
        caption += " Likes arrive after the close, so the verdict omits the dots weighted by them."
    st.caption(caption)
    widgets.render_chart(figures["specification_curve"], "Estimates under each set of choices")
    st.subheader("Joint placebo test", anchor=False)
    widgets.render_chart(figures["joint_placebo"], "The real curve among those from wrong dates")
    unit = analysis.options.specification.effect_unit
    _render_table(tables["joint_tests"], "A joint test per kind of signal", unit)
    expander = st.expander("Every specification", key="specifications", on_change="rerun")
    if expander.open:
        with expander:
            _render_table(tables["specifications"], "Every specification", unit)


def render_comparison_tab(analysis: BacktestAnalysis) -> None:
    """Render the session's pins side by side, with a button that removes each."""
    pins = get_state().edits.pins
    if not pins:
        st.caption("Pin this variant, change any choice, and pin again to see them side by side.")
        return
    section = analysis.compare_pins(pins)
    render_verdict(section.verdict, key_suffix="pins")
    widgets.render_table(
        section.tables["pinned_variants"], "The pinned variants side by side", height="content"
    )
    st.subheader("What trading on each would have earned", anchor=False)
    widgets.render_chart(section.figures["pinned_strategies"], "The pinned strategies' returns")
    with st.container(horizontal=True):
        for number, pin in enumerate(pins, start=1):
            st.button(f"Remove pin {number}", on_click=pins.remove, args=[pin], size="small")


def render_trading_tab(analysis: BacktestAnalysis) -> None:
    """Render the strategies' equity curves and performance."""
    section = analysis.trading
    if "equity" not in section.figures:
        st.caption(
            "There is too little data for a backtest. “Trading” above sets the initial training "
            "window."
        )
        return
    shorts = " and shorts those forecast to fall" if analysis.options.side == "long-short" else ""
    st.caption(
        f"At each close the strategy buys the stocks forecast to rise{shorts}, using only what was "
        "known 15 minutes before. The grey band is the same positions held on the wrong dates."
    )
    widgets.render_chart(section.figures["equity"], "Equity curves and drawdowns")
    _render_table(section.tables["performance"], "Each strategy's performance")


def render_forecasts_tab(analysis: BacktestAnalysis) -> None:
    """Render the out-of-sample accuracy, and the returns by quantile of the signal."""
    section = analysis.forecasts
    _render_section(section, "forecast_gains", "Forecast error saved by the signal, over time")
    if section.figures:
        _render_table(section.tables["forecast_accuracy"], "Accuracy with and without the signal")
    _render_section(analysis.quantiles, "quantiles", "Mean return by fifth of the signal")


def render_subgroups_tab(analysis: BacktestAnalysis) -> None:
    """Render the multiple-testing option, and the effects by stock and by sector."""
    correction = render_option(BacktestOptions, "correction", st.radio, horizontal=True)
    section = analysis.with_options(correction=correction).subgroups
    render_verdict(section.verdict, key_suffix="breakdown")
    render_notes(section.notes)
    for name, column in zip(("stocks", "sectors"), st.columns(2), strict=True):
        with column:
            if name in section.figures:
                widgets.render_chart(section.figures[name], f"The effect in each of the {name}")
            elif name == "sectors" and not analysis.sectors:
                st.caption("For sectors, load a table of tickers and sectors on the Data page.")
            if section.tables[name].height > MAX_PLOTTED_SUBGROUP_COUNT:
                st.caption(f"The {MAX_PLOTTED_SUBGROUP_COUNT} clearest. The table has them all.")
    unit = analysis.options.specification.effect_unit
    for name in section.figures:
        _render_table(section.tables[name], f"Results for the {name}", unit)


def render_lead_lag_tab(analysis: BacktestAnalysis) -> None:
    """Render the cross-correlations and the Granger tests."""
    section = analysis.lead_lag
    _render_section(section, "lead_lag", "Correlation of talk with earlier and later sessions")
    if section.figures:
        _render_table(section.tables["granger"], "Granger tests in both directions")
        st.caption(
            "A Granger test asks whether one series helps to predict another beyond that one's "
            "own past. It shows which comes first, and not which causes which."
        )


def render_events_tab(analysis: BacktestAnalysis) -> None:
    """Render the input of custom events, the event study, and the posts behind one event."""
    grid, option = analysis.grid, get_option_fields(BacktestOptions)["events"].option
    with st.expander("Use my own dates, in place of spikes in the signal"):
        # Not render_option: the text is too long for a URL.
        st.text_area(
            option.title,
            placeholder=f"{grid.subjects_by_post_count[0]} {grid.axes.dates[grid.window.stop - 1]}",
            key=option.key,
            persist_state="session",
            max_chars=200_000,
        )
    section = analysis.events
    _render_section(section, "events", "Abnormal returns around the events")
    if section.figures:
        st.caption(
            "A spike is a signal two standard deviations from its last 60 sessions. An abnormal "
            "return is what the market's move does not explain. Only what comes after session 0 "
            "could have been traded."
        )
    events = section.tables["events"].sort(
        pl.col("problem").is_null(), pl.col("z_score").abs(), descending=True, nulls_last=True
    )
    if events.is_empty():
        return
    height = min(280, 38 + 35 * events.height)
    _render_table(events.select(pl.exclude("problem"), "problem"), "Every event", height=height)
    keys = events.select("subject", "session").rows()
    keys_by_label = {f"{ticker}, {session}": (ticker, session) for ticker, session in keys}
    label = st.selectbox("Read the posts behind", list(keys_by_label), width=300)
    posts = select_session_posts(grid.session_counts, *keys_by_label[label])
    st.markdown(f"**{format_count(posts.height, 'post')} on {escape_markdown(label)}**")
    if posts.height:
        widgets.render_posts(posts, "The posts behind the event")


def render_scenario_tab(analysis: BacktestAnalysis) -> None:
    """Render the scenario's stock and shock options, and the expected return."""
    with st.container(horizontal=True, gap="medium"):
        tickers = analysis.grid.subjects_by_post_count
        ticker = render_option(
            BacktestOptions, "scenario_stock", choices=tickers, default=tickers[0], width=200
        )
        shock = render_option(BacktestOptions, "shock", st.slider, step=0.25, width=420)
    section = analysis.with_options(scenario_stock=ticker, shock=shock).scenario
    _render_section(section, "scenario", "The expected move beside an ordinary day")
    if section.figures:
        st.caption(
            "The interval is for the average move after such a change, as seen in the past. Any "
            "one day adds the ordinary noise, which leaves the band about one day in three."
        )


def _render_section(section: BacktestSection, figure_name: str, alt: str) -> None:
    """Render the verdict and notes of ``section``, and its figure if it has one."""
    render_verdict(section.verdict, key_suffix=figure_name)
    render_notes(section.notes)
    if figure_name in section.figures:
        widgets.render_chart(section.figures[figure_name], alt)


def _render_table(
    rows: pl.DataFrame, alt: str, effect_unit: tuple[int, str] | None = None, **arguments: Any
) -> None:
    table = build_display_table(rows, alt, effect_unit)
    widgets.render_table(table.rows, alt, table.formats, **arguments)
