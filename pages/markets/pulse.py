from datetime import date

import streamlit as st

from ewom_core.analyses.stocks.options import MarketOptions
from ewom_core.analyses.stocks.pipeline import StockRankingAnalysis
from ewom_core.formatting import format_count, format_signed
from ewom_ui import datasets, state
from ewom_ui.components import export, widgets
from ewom_ui.components.messages import escape_markdown, render_notes, render_verdict
from ewom_ui.jobs import DashboardContext
from ewom_ui.views.stocks import inputs

tables, market_values = inputs.render_market_inputs(require_prices=False)
analysis = StockRankingAnalysis(tables, MarketOptions(**market_values), DashboardContext())
result = analysis.result
ranking = result.frames["bullishness"]

render_verdict(result.verdict)
widgets.render_data_warnings(tables["posts"])
render_notes(result.notes)

left, right = st.columns([2, 3])
with left.container(border=True):
    st.subheader("Bullish score, with 95% intervals", anchor=False)
    widgets.render_chart(result.figures["ranking"], "Stocks ranked by bullish score")
with right.container(border=True):
    st.subheader("Week by week", anchor=False)
    widgets.render_chart(result.figures["weeks"], "Bullish score by stock and week")


def select_clicked_day(chart_key: str, day_key: str) -> None:
    """Set the date widget ``day_key`` to the point clicked in the chart ``chart_key``."""
    if points := state.get_widget_value(chart_key).selection.points:
        state.set_widget_value(day_key, date.fromisoformat(points[0]["x"][:10]))


@st.fragment
def render_stock_history() -> None:
    """Render one stock's timeline, and the posts of the selected session."""
    subjects = ranking.sort("posts", descending=True, maintain_order=True)["subject"].to_list()
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    stock = controls.selectbox("Stock", subjects, key="stock", bind="query-params", width=200)
    history = analysis.build_history(stock)
    days = history.sessions["session"]
    chart_key, day_key = (f"{name}-{stock}-{days[0]}-{days[-1]}" for name in ("timeline", "day"))
    state.set_widget_default(day_key, history.most_active_session)
    day = controls.date_input(
        "Trading session",
        min_value=days[0],
        max_value=days[-1],
        format="YYYY-MM-DD",
        key=day_key,
        width=200,
    )
    controls.caption("Click a day in the chart to read its posts.")
    widgets.render_chart(
        history.plot_timeline(day),
        "Price, sentiment and number of posts in each session",
        key=chart_key,
        on_select=lambda: select_clicked_day(chart_key, day_key),
        selection_mode="points",
    )
    posts = history.select_posts(day)
    session = f"{day:%A} {day.day} {day:%B %Y}"
    st.markdown(
        f"**{format_count(posts.height, 'post')} on {escape_markdown(stock)} "
        f"for the session of {session}**"
    )
    if posts.height:
        widgets.render_posts(posts, "The posts of the chosen session")


with st.container(border=True):
    st.subheader("One stock, day by day", anchor=False)
    render_stock_history()
    if "prices" not in tables:
        st.caption("Add prices to see them above the sentiment.")
        inputs.render_price_source_buttons(analysis)

st.subheader("All stocks", anchor=False)
widgets.render_table(
    ranking.rename({"subject": "stock"}),
    "Post counts and bullish score of every stock",
    dict.fromkeys(("score", "low", "high"), "%+.2f"),
)


def render_explanation() -> None:
    """Render the bullish score's formula, worked for the most bullish stock."""
    top = ranking.row(0, named=True)
    st.markdown(
        "Each post is labelled positive, neutral or negative. A stock's bullish score compares "
        "the first and last counts (Antweiler and Frank, 2004). "
        f"For {escape_markdown(top['subject'])}:"
    )
    st.latex(
        rf"\ln\frac{{1 + \text{{positive}}}}{{1 + \text{{negative}}}} = "
        rf"\ln\frac{{1 + {top['positive']}}}{{1 + {top['negative']}}} = {top['score']:.2f}"
    )
    st.markdown(
        "Above zero is bullish, and zero or below is bearish. The interval, "
        f"{format_signed(top['low'], 2)} to {format_signed(top['high'], 2)}, "
        "treats trading sessions as the independent units, because "
        "posts on one day echo each other. It does not cover the model's own mistakes, or moods "
        "that last for weeks. Grey bars could lean either way.\n\n"
        "A post belongs to the first session that closes after it, so evening, weekend and "
        "holiday posts count towards the next trading day. A session's sentiment is the mean of "
        "its labels, coded −1, 0 and +1."
    )


widgets.render_method(render_explanation)
export.render_downloads(
    result, "pulse", datasets.build_command("stocks", analysis.options, "prices")
)
