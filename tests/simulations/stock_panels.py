"""Simulated panels of sentiment and returns, for the size and power of the verdict."""

from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np
import polars as pl

from ewom_core.analyses.stocks import regressions
from ewom_core.analyses.stocks.options import CONTROL_VARIABLES
from ewom_core.analyses.stocks.verdict import build_next_session_verdict
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

STOCK_COUNT, DAY_COUNT = 25, 250
PLANTED_SLOPE = 0.002


def simulate_panel(seed: int, slope: float) -> pl.DataFrame:
    """Simulate a panel whose returns rise by ``slope`` times the previous session's sentiment.

    Sentiment is a unit-variance AR(1) with coefficient 0.9, half of it common to all stocks, plus
    an offset per stock. Returns have 2% volatility, and 40% of their variance is common.
    """
    rng = np.random.default_rng(seed)

    def draw_shocks(common: float) -> FloatArray:
        shared, idiosyncratic = (
            rng.normal(size=DAY_COUNT + 1),
            rng.normal(size=(STOCK_COUNT, DAY_COUNT + 1)),
        )
        return np.sqrt(common) * shared + np.sqrt(1 - common) * idiosyncratic

    sentiment = draw_shocks(0.5)
    for day in range(1, DAY_COUNT + 1):
        sentiment[:, day] = 0.9 * sentiment[:, day - 1] + np.sqrt(1 - 0.9**2) * sentiment[:, day]
    sentiment += rng.normal(0, 0.5, (STOCK_COUNT, 1))
    returns = 0.02 * draw_shocks(0.4)
    returns[:, 1:] += slope * sentiment[:, :-1]
    closes = rng.lognormal(4, 0.7, (STOCK_COUNT, 1)) * np.exp(returns.cumsum(axis=1))
    return pl.DataFrame(
        {
            "subject": np.repeat([f"S{number:02}" for number in range(STOCK_COUNT)], DAY_COUNT),
            "session": [date(2020, 1, 1) + timedelta(day) for day in range(DAY_COUNT)]
            * STOCK_COUNT,
            "sentiment": sentiment[:, :-1].ravel(),
            "close": closes[:, :-1].ravel(),
            "return": returns[:, :-1].ravel(),
            "next_return": returns[:, 1:].ravel(),
            "volume": rng.lognormal(14, 0.5, STOCK_COUNT * DAY_COUNT),
            "posts": np.ones(STOCK_COUNT * DAY_COUNT),
        }
    )


def run_trials(seeds: Iterable[int], slope: float) -> pl.DataFrame:
    """Return a row for each of ``seeds``: the estimate of ``slope``, and which tests reject."""
    rows = []
    for seed in seeds:
        panel = simulate_panel(seed, slope)
        levels = regressions.fit_price_level_model(
            panel, CONTROL_VARIABLES
        ).fit.get_term_statistics("sentiment")
        model = regressions.fit_next_session_model(panel, CONTROL_VARIABLES, "clustered")
        placebo = regressions.run_next_session_placebo(panel, model, "clustered")
        returns = model.fit.get_term_statistics("sentiment")
        rows.append(
            {
                "estimate": returns["estimate"],
                "lecture": levels["p_value"] < SIGNIFICANCE_LEVEL,
                "clustered": returns["p_value"] < SIGNIFICANCE_LEVEL,
                "placebo": placebo.p_value <= SIGNIFICANCE_LEVEL,
                "verdict": build_next_session_verdict(model, placebo).effect != "none",
            }
        )
    return pl.DataFrame(rows)
