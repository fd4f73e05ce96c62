"""The "How this works" tab."""

import streamlit as st

from ewom_core.analyses.backtest.pipeline import BacktestAnalysis
from ewom_ui.components.messages import escape_markdown


def render_methodology_tab(analysis: BacktestAnalysis) -> None:
    """Explain the regression, the joint test and the backtest, with the numbers of ``analysis``."""
    options, tables = analysis.options, analysis.robustness.tables
    st.markdown(
        "Posts count towards a session until 15 minutes before its close, so that a trader could "
        "act on them. Each specification regresses the outcome $y$ of the next $h$ sessions on the "
        "signal $S$, with a fixed effect per stock and the controls $X$: that session's return, "
        "volume and number of posts and, for volatility and volume, their own past, "
        "past returns and the weekday."
    )
    st.latex(r"y_{i,\,t+1 \ldots t+h} = a_i + b\,S_{it} + c'X_{it} + e_{it}")
    for row in tables["variant"].to_dicts():
        overlap = f", and for overlap across {row['lags']} sessions (Driscoll and Kraay, 1998)"
        st.markdown(
            f"Your variant rests on {row['n']:,} stock-sessions on {row['dates']:,} dates. One "
            f"standard deviation of $S$ is {row['signal_sd']:.3f}, and $b$ times that is "
            f"{row['estimate']:+.5f}. Its standard errors allow for stocks moving together"
            f"{overlap if row['lags'] else ''}. "
            f"The market is {escape_markdown(analysis.grid.market_name)}."
        )
    for test in tables["joint_tests"].filter(theme=options.specification.signal_family).to_dicts():
        st.markdown(
            "The joint test (after Simonsohn, Simmons and Nelson, 2020) averages the t-statistics "
            f"of {test['specifications']} specifications, giving {test['mean_t']:.2f}. It then "
            f"moves all the posts to the wrong dates, {test['rotations']} times, and counts how "
            "often the average is as far from zero. Allowing for neighbouring dates giving like "
            f"answers, p = {test['p_value']:.3f}. An effect is claimed only if p is at most 0.05 "
            "and a third of the specifications find it on their own."
        )
    st.markdown(
        f"Forecasts start after {options.warm_up} sessions and are refitted every five, on "
        "outcomes already known. A stock's weight $w$ is its forecast's sign over the number of "
        "stocks. With $R$ the simple return:"
    )
    st.latex(
        r"\text{Net}_{t+1} = \sum_i w_{it} R_{i,t+1} - "
        rf"{options.cost_bps / 1e4:.5f} \sum_i |w_{{it}} - w_{{i,t-1}}|"
    )
    st.caption(
        "Borrowing fees, interest, price impact and stocks missing from the file are not in it."
    )
