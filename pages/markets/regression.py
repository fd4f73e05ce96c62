from functools import partial

import streamlit as st

from ewom_core.analyses.stocks import regression_tables
from ewom_core.analyses.stocks.options import StocksOptions
from ewom_core.analyses.stocks.pipeline import run_stocks
from ewom_core.demo.stocks import compare_planted_slopes
from ewom_core.display_names import get_display_name
from ewom_ui import datasets
from ewom_ui.components import export, widgets
from ewom_ui.components.messages import escape_markdown, render_notes, render_verdict
from ewom_ui.components.options import get_options, render_option
from ewom_ui.jobs import DashboardContext
from ewom_ui.state import set_widget_values
from ewom_ui.views.stocks import inputs
from ewom_ui.widget_state import navigate_with_changes

tables, market_values = inputs.render_market_inputs()
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    render_option(StocksOptions, "controls", st.pills)
    render_option(StocksOptions, "split", st.segmented_control)
    with st.popover("More", icon=":material/tune:"):
        render_option(StocksOptions, "signal", st.radio)
        render_option(StocksOptions, "errors", st.radio)
        render_option(StocksOptions, "min_posts")
options = get_options(StocksOptions, **market_values)
result = run_stocks(tables, options, DashboardContext())
checks, models = dict(result.frames["checks"].rows()), result.frames["models"]

render_verdict(result.verdict)
widgets.render_data_warnings(*tables.values())
render_notes(result.notes)
if st.button("Test bearish talk alone", icon=":material/arrow_forward:", type="tertiary"):
    navigate_with_changes("What if", {"measure": "bearish"})

left, right = st.columns(2)
with left.container(border=True):
    st.subheader("Effect on returns, with 95% intervals", anchor=False)
    widgets.render_chart(result.figures["coefficients"], "Slopes of returns on sentiment")
with right.container(border=True):
    st.subheader("Placebo: the posts on the wrong dates", anchor=False)
    widgets.render_chart(result.figures["placebo"], "The real t-statistic among the placebo's")

if all(table.simulated for table in tables.values()):
    with st.container(border=True, key="planted"):
        st.subheader("Does it find the effect planted in this simulation?", anchor=False)
        planted = compare_planted_slopes(result)
        widgets.render_table(
            planted, "Planted slopes beside their estimates", dict.fromkeys(planted.columns, "%.4f")
        )
        st.caption(
            "Log return per unit of sentiment. The effect was planted on the true labels of all "
            "the posts: choose the model “labels” to see it without a classifier's mistakes."
        )

st.subheader("The regressions, side by side", anchor=False)
widgets.render_regression_table(regression_tables.build_regression_table(result))
st.caption(
    escape_markdown(
        f"{regression_tables.SIGNIFICANCE_FOOTNOTE} Returns are log returns. "
        "With stock effects, R² is within stocks."
    )
)
unfitted = models.drop_nulls("problem")["model"]
if options.split == "stock" and unfitted.str.starts_with("lecture_").any():
    st.button(
        "One group is empty: split by stock and month",
        icon=":material/call_split:",
        on_click=set_widget_values,
        kwargs={"split": "month"},
    )

st.subheader("Why the price-level and return regressions differ", anchor=False)
for name, reading in models.select("model", "reading").drop_nulls().rows():
    st.markdown(f"**{get_display_name(name)}.** {escape_markdown(reading)}")
for name, problem in models.select("model", "problem").drop_nulls().rows():
    st.markdown(f"**{get_display_name(name)}.** {escape_markdown(f'Not fitted: {problem}.')}")

residuals = st.expander(
    "Residual plots", icon=":material/scatter_plot:", key="residuals", on_change="rerun"
)
if residuals.open:
    for name, guidance in (
        (
            "lecture",
            "Bands and long waves mean the errors are not independent, as ordinary errors assume.",
        ),
        (
            "next_session",
            "A level cloud is what we want. Returns have heavy tails, so the ends leave the line.",
        ),
    ):
        if f"{name}_residuals" in result.figures:
            with residuals:
                st.markdown(f"**{get_display_name(name)}.** {guidance}")
                widgets.render_chart(
                    result.figures[f"{name}_residuals"], f"Residuals: {get_display_name(name)}"
                )

panel = st.expander("The daily panel", icon=":material/table_rows:", key="panel", on_change="rerun")
if panel.open:
    with panel:
        formats = dict.fromkeys(("return", "next_return", "previous_return"), "%+.4f") | {
            "volume": "%,d"
        }
        widgets.render_table(result.frames["panel"], "One row per stock and session", formats)


def render_explanation() -> None:
    """Render the two models' formulas, and the placebo's method with this sample's figures."""
    st.markdown(
        "The lecture (Karanam, NUS IS4242) regresses a stock's closing price on that calendar "
        "day's mean sentiment $S$, pooling all stocks:"
    )
    st.latex(r"\text{Close}_{it} = a + b\,S_{it} + c\,\log \text{Volume}_{it} + e_{it}")
    st.markdown(
        "The fixed-effects model explains the *next* log return $r$, from the $n$ earlier posts:"
    )
    st.latex(
        r"r_{i,t+1} = a_i + b\,S_{it} + c\,r_{it} + d\,\log(1 + \text{Volume}_{it})"
        r" + g\,\log(1 + n_{it}) + e_{it}"
    )
    st.markdown(
        f"Here it rests on {checks['posts']:,.0f} posts about {checks['stocks']:,.0f} stocks on "
        f"{checks['dates']:,.0f} dates. One standard deviation of $S$ is "
        f"{checks['sentiment_sd']:.3f}, and $b$ times that is "
        f"{checks['basis_points_per_sd']:.1f} basis points (hundredths of a percent).\n\n"
        "The placebo moves every stock's posts by the same number of sessions and refits, "
        f"{checks['placebo_rotations']:,.0f} times. Its p-value, {checks['placebo_p_value']:.3f}, "
        "is the share of fits, the real one included, with a t-statistic at least as large. An "
        "effect is claimed only when both this test and the regression's own reject at 5%. One "
        "or two fits usually stand far out: those that pair posts with the move they react to."
    )


widgets.render_method(render_explanation)
export.render_downloads(
    result,
    "regression",
    datasets.build_command("stocks", options, "prices"),
    {"LaTeX": (partial(regression_tables.format_latex_table, result), "regression.tex")},
)
