"""The tabs of the Response simulator page."""

import polars as pl
import polars.selectors as cs
import streamlit as st

from ewom_core.analyses.simulation.options import (
    POLICY_LABELS,
    RECOVERY_TOLERANCE,
    SimulationOptions,
)
from ewom_core.analyses.simulation.pipeline import SimulationAnalysis
from ewom_core.results import TableExhibit
from ewom_ui.components import widgets
from ewom_ui.components.options import render_option

_POLICY_LABEL_EXPRESSION = pl.col("policy").replace(POLICY_LABELS)
_PERCENT_FORMAT = "%.0f%%"


def render_plan(analysis: SimulationAnalysis) -> None:
    """Render the lifts, the fan chart, the share to answer by rating and the sensitivity table."""
    simulator, policy = analysis.simulator, analysis.options.policy
    scenario = simulator.scenario
    if simulator.lifts.height:
        _render_titled_table(analysis.lifts_exhibit)
    feasible_policy = simulator.resolve_feasible_policy(policy)
    title = (
        "following this plan" if feasible_policy == policy else "answering every negative review"
    )
    st.subheader(f"The next {simulator.options.days} days, {title}", anchor=False)
    widgets.render_chart(analysis.figures["fan"], "The range of future ratings", key="fan")
    left, right = st.columns([2, 3], gap="medium")
    with left:
        st.subheader("What to answer", anchor=False)
        shares = simulator.playbook.select(
            when_the_rating_is="rating",
            answer=pl.col(policy) * 100,
            replies_a_week=pl.col(policy) * 7 * scenario.model.negatives_per_day,
        )
        formats = {"answer": _PERCENT_FORMAT, "replies_a_week": "%,.1f"}
        widgets.render_table(
            shares, "The share of negative reviews to answer", formats, height="content"
        )
    with right:
        _render_titled_table(analysis.assumptions_exhibit)
        st.caption(
            f"What it takes to average {simulator.target:.2f} stars. Empty cells mean that no "
            "number of replies would do."
        )


def _render_titled_table(table: TableExhibit) -> None:
    st.subheader(table.title, anchor=False)
    widgets.render_table(table.rows, table.title, table.formats)


def render_policy_comparison(analysis: SimulationAnalysis) -> None:
    """Render the policies' table, paths, reply frontier and stationary distributions."""
    figures, table = analysis.figures, analysis.policies_exhibit
    widgets.render_table(table.rows, table.title, table.formats)
    st.caption("A policy that is out of reach needs more replies than there are negative reviews.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Every policy, with common random numbers", anchor=False, width="stretch")
        is_single_path = st.toggle("Show one future, not the average", key="one_future")
    widgets.render_chart(
        analysis.plot_sample_path() if is_single_path else figures["side_by_side"], "Each policy"
    )
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("What more replies buy", anchor=False)
        widgets.render_chart(figures["frontier"], "Rating against replies a week")
    with right:
        st.subheader("Ratings in the long run", anchor=False)
        widgets.render_chart(figures["long_run"], "The long-run ratings")


def render_shock_recovery(analysis: SimulationAnalysis) -> None:
    """Render the shock's sliders, and each policy's recovery from it."""
    left, right = st.columns(2, gap="medium")
    render_option(
        SimulationOptions, "shock_days", left.slider, max_value=30.0, step=1.0, format="%.0f"
    )
    render_option(SimulationOptions, "shock_stars", right.slider, step=1.0, format="%.0f")
    simulator = analysis.simulator
    widgets.render_chart(analysis.figures["recovery"], "The rating after the bad reviews")
    widgets.render_table(
        simulator.build_shock_table().with_columns(_POLICY_LABEL_EXPRESSION),
        "Time to recover",
        {"days_to_recover": "%,.0f"},
    )
    scenario = simulator.scenario
    st.caption(
        f"Recovered means expected within {RECOVERY_TOLERANCE} stars of where it was. The model "
        "lets replies rise without limit as the rating falls, so it flatters the busier policies. "
        f"Whatever you do, the bad reviews leave the last {scenario.window} after about "
        f"{scenario.window / scenario.model.arrival_rate:,.1f} days."
    )


def render_discrete_simulation(analysis: SimulationAnalysis) -> None:
    """Render the discrete-event simulation, and its agreement with the diffusion."""
    simulator, policy = analysis.simulator, analysis.options.policy
    table = simulator.build_agreement_table()
    policy_row = table.filter(policy=policy).row(0, named=True)
    st.markdown(
        "Here whole-star reviews arrive one at a time, and the rule decides whether to answer "
        f"each. After {simulator.discrete_run.days[-1]:,.0f} days this plan averages "
        f"**{policy_row['reviews_mean']:.2f} stars**, where the diffusion behind the other tabs "
        f"says **{policy_row['diffusion_mean']:.2f}**."
    )
    widgets.render_chart(analysis.plot_discrete_fan_chart(), "Review by review")
    share_columns = cs.ends_with("service_level")
    names = {"mean": "rating", "service_level": "on target", "replies_per_week": "replies"}
    headings = {
        f"{model}_{measure}": f"{name}, {title}"
        for measure, name in names.items()
        for model, title in (("diffusion", "diffusion"), ("reviews", "discrete"))
    }
    rows = (
        table.with_columns(_POLICY_LABEL_EXPRESSION, share_columns * 100)
        .select("policy", *headings)
        .rename(headings)
    )
    formats = {name: _PERCENT_FORMAT for name in rows.columns if "target" in name}
    widgets.render_table(rows, "How far the two simulations agree", formats)
    st.caption(
        "Replies are per week. The two differ because a better rating leaves fewer negative "
        "reviews to answer, and nobody can answer more than all of them. The paper's own rule "
        "stops answering at the target, so it cannot hold the rating there."
    )


def render_explanation(analysis: SimulationAnalysis) -> None:
    """Explain the rating model and the reply rules, with the scenario's parameters."""
    simulator, policy = analysis.simulator, analysis.options.policy
    scenario, alpha = simulator.scenario, simulator.alphas[policy]
    model = scenario.model
    st.markdown(
        f"Three forces pull on the rating $X$, the mean of the last {scenario.window} reviews: "
        "good reviews lift it, bad reviews drag it down, and replies lift it. It settles where "
        "they cancel."
    )
    widgets.render_chart(analysis.figures["forces"], "The three forces at each rating")
    st.latex(
        rf"dX = [\underbrace{{{model.boost_rate:.4f}}}_{{A\,=\,\rho\lambda(1-p)}}(5 - X)"
        rf" - \underbrace{{{model.damage_rate:.4f}}}_{{B\,=\,\beta\lambda p}}X"
        rf" + \underbrace{{{alpha:.4f}}}_{{\alpha}}(5 - X)]\,dt"
        rf" + \underbrace{{{model.sigma:.3f}}}_{{\sigma}}\sqrt{{5 - X}}\,dW"
    )
    st.markdown(
        f"Here $\\lambda$ = {model.arrival_rate:.2f} reviews a day, of which $p$ = "
        f"{model.negative_share:.1%} are negative. A mean of $m$ takes $\\alpha = Bm/(5-m) - A$. "
        f"One reply moves the rating by $\\delta$ = {scenario.delta:.4f}, which adds up to the "
        f"gain $\\lambda\\delta/(A+B)$ = {scenario.gain:.2f} stars as it fades. So at a rating $x$:"
    )
    st.latex(r"\text{share to answer} = \frac{\alpha(5 - x)}{\lambda p\,\delta}")
    st.latex(r"\text{the paper's rule} = \frac{(\alpha + A + B)(m - x)}{\lambda\delta}")
    playbook = simulator.playbook.with_columns(pl.exclude("rating") * 100).rename(
        POLICY_LABELS, strict=False
    )
    widgets.render_table(
        playbook,
        "Each rule's share to answer",
        dict.fromkeys(playbook.columns[1:], _PERCENT_FORMAT),
        height="content",
    )
    st.caption("Source: Yang, Zheng and Mookerjee (Information Systems Research, 2019).")
