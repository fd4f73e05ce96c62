import streamlit as st

from ewom_core.analyses.stocks.options import MarketOptions
from ewom_core.analyses.stocks.pipeline import StockRankingAnalysis
from ewom_core.data.catalog import CATALOG
from ewom_core.sentiment.models.registry import DEFAULT_MODEL, load_model
from ewom_core.sentiment.occlusion import explain_prediction
from ewom_ui import datasets, menu
from ewom_ui.components import explanation, widgets
from ewom_ui.components.messages import escape_markdown, show_user_errors
from ewom_ui.jobs import DashboardContext
from ewom_ui.lessons.cards import render_lesson_cards, render_lesson_menu
from ewom_ui.state import get_state
from ewom_ui.views.data import sources

st.markdown(
    "eWOM Lab reads electronic word of mouth: tweets and reviews. It scores their sentiment, tests "
    "whether that predicts stock prices and sales, monitors brands, plans replies, and finds the "
    "reviews worth reading. It works offline, and says so plainly when there is no effect."
)
with st.container(horizontal=True):
    if st.button("Load your own file", icon=":material/upload:", type="primary"):
        st.switch_page(menu.create_page("Data"))
    st.button(
        "Open the lecture's real data",
        icon=":material/cloud_download:",
        help=escape_markdown(f"{CATALOG['lecture'].description} Needs the internet once."),
        on_click=sources.start_catalog_download,
        args=["lecture"],
    )
    render_lesson_menu()
if loaded := get_state().datasets:
    names = ", ".join(escape_markdown(dataset.name) for dataset in loaded.values())
    st.success(
        f"Loaded: {names}. Open a page below to see the results.", icon=":material/check_circle:"
    )

left, right = st.columns(2)
with right.container(border=True, height="stretch"):
    st.subheader("The demo's stocks", anchor=False)
    st.markdown(":orange-badge[Simulated data] :small[:gray[Shown until you load yours]]")
    context = DashboardContext(partition="home")
    demo = StockRankingAnalysis(datasets.get_demo("stocks"), MarketOptions(), context).result
    widgets.render_chart(demo.figures["ranking"], "The demo's stocks ranked by bullish score")

with left.container(border=True, height="stretch"):
    st.subheader("Score a sentence", anchor=False)
    text, domain = explanation.render_sentence_input()
    with show_user_errors():
        explanation.render_explanation(explain_prediction(text, load_model(DEFAULT_MODEL), domain))
        explanation.render_legend()

render_lesson_cards()

st.subheader("The pages", anchor=False)
sections = [name for name in menu.build_sections() if name]
for cell, section in zip(st.columns(len(sections)), sections, strict=True):
    with cell.container(border=True, height="stretch"):
        st.markdown(f":violet-badge[{section}]")
        for title, entry in menu.MENU.items():
            if entry.section == section:
                with st.container(gap="xxsmall"):
                    st.page_link(menu.create_page(title), label=f"**{title}**")
                    st.caption(entry.question)

# Rendering these here makes the browser fetch its grid and code viewer before the first click.
st.subheader("The numbers behind every chart are yours to take", anchor=False)
leaders = demo.frames["bullishness"].head(3).rename({"subject": "stock"})
widgets.render_table(leaders, "The demo's three most bullish stocks")
st.caption("These are simulated. Each page has downloads, and the command that reproduces it:")
st.code("ewom stocks demo:stocks -o report.html", language="bash")
