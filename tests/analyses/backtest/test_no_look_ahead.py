"""Data after a time must not change any signal, forecast or position up to that time."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ewom_core.analyses.backtest.event_study import compute_signal_z_scores
from ewom_core.analyses.backtest.specification import (
    EXCLUSION_LABELS,
    OUTCOME_LABELS,
    SIGNAL_LABELS,
    Specification,
)
from ewom_core.analyses.backtest.trading import compute_position_weights
from ewom_core.analyses.backtest.variables import compute_signal
from ewom_core.analyses.backtest.walk_forward import forecast_walk_forward

MULTI_EXCHANGE_TICKERS = ("ACME", "BOLT", "7203.T", "6758.T", "VOD.L", "BP.L")
SPECIFICATIONS = st.builds(
    Specification,
    signal=st.sampled_from(list(SIGNAL_LABELS)),
    weight=st.sampled_from(["equal", "likes"]),
    half_life=st.sampled_from([0, 3]),
    drop=st.sampled_from(list(EXCLUSION_LABELS)),
    min_posts=st.integers(1, 2),
    outcome=st.sampled_from(list(OUTCOME_LABELS)),
    horizon=st.integers(1, 20),
)


def compute_decisions(grid, specification):
    """Return every array on which a trade could depend, as a table by date and ticker."""
    tradable = forecast_walk_forward(
        grid, specification.with_return_outcome(), 60, lag_prices=True
    ).values[0]
    arrays = {
        "signal": compute_signal(grid, specification),
        "spike": compute_signal_z_scores(grid, specification),
        "forecast": forecast_walk_forward(grid, specification, 60).values[0],
        "tradable": tradable,
        "position": compute_position_weights(grid, tradable, specification.horizon, "long-short"),
    }
    return {
        name: pd.DataFrame(values.T, grid.axes.dates, grid.axes.subjects)
        for name, values in arrays.items()
    }


def assert_equal_until(before, after, day, stocks):
    for name in before:
        expected = before[name].loc[:day, stocks]
        actual = after[name].loc[expected.index, stocks]
        assert expected.abs().sum().sum() > 0, name
        np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-10, err_msg=name)


def randomize_rows(posts, prices, post_mask, price_mask, seed):
    """In the masked rows, permute the posts' columns, add price jumps, and drop rows."""
    rng = np.random.default_rng(seed)
    posts, prices = posts.copy(), prices.copy()
    for column in ("label", "likes", "is_repost"):
        posts.loc[post_mask, column] = rng.permutation(posts.loc[post_mask, column].to_numpy())
    jumps = rng.choice([1, 0.5, 2, 10], price_mask.sum(), p=[0.7, 0.1, 0.1, 0.1])
    prices.loc[price_mask, "close"] *= jumps * rng.lognormal(0, 0.05, len(jumps))
    prices.loc[price_mask, "volume"] = rng.integers(0, 1e6, len(jumps))
    return (
        posts[~post_mask | (rng.random(len(posts)) < 0.7)],
        prices[~price_mask | (rng.random(len(prices)) < 0.9)],
    )


@settings(max_examples=6)
@given(
    days=st.integers(0, 150),
    seed=st.integers(0, 99),
    specifications=st.lists(SPECIFICATIONS, min_size=4, max_size=4),
)
def test_future_posts_and_prices_do_not_change_past_decisions(
    simulate_tables, build_grid, days, seed, specifications
):
    day = pd.Timestamp("2022-04-01") + timedelta(days)
    posts, prices = simulate_tables((*MULTI_EXCHANGE_TICKERS, "BTC-USD"), slope=0.004)
    # A halving on the last day, which the audit classifies as a split using later days.
    prices.loc[(prices["ticker"] == "BOLT") & (prices["date"] >= day - timedelta(1)), "close"] /= 2
    # BTC-USD has posts only after `day`, and only in the perturbed data.
    is_bitcoin, is_future = posts["ticker"] == "BTC-USD", posts["time"] > f"{day:%F} 23:59:59Z"
    changed = randomize_rows(
        posts[~is_bitcoin | is_future],
        prices,
        is_future[~is_bitcoin | is_future],
        prices["date"] > day,
        seed,
    )
    original, perturbed = build_grid(posts[~is_bitcoin], prices), build_grid(*changed)
    assert "BTC-USD" in perturbed.axes.subjects
    for specification in specifications:
        assert_equal_until(
            compute_decisions(original, specification),
            compute_decisions(perturbed, specification),
            day,
            list(MULTI_EXCHANGE_TICKERS),
        )


@pytest.mark.parametrize("outcome", ["return", "adjusted"])
def test_earlier_exchange_is_independent_of_later_close_on_same_date(
    simulate_tables, build_grid, outcome
):
    posts, prices = simulate_tables(MULTI_EXCHANGE_TICKERS, slope=0.004)
    specification, tokyo = Specification(outcome=outcome, half_life=2), ["7203.T", "6758.T"]
    before = compute_decisions(build_grid(posts, prices), specification)
    # One of five consecutive sessions is a refit date.
    for day in pd.date_range("2022-06-06", periods=5):
        price_mask = (prices["date"] > day) | (
            (prices["date"] == day) & ~prices["ticker"].isin(tokyo)
        )
        changed = randomize_rows(posts, prices, posts["time"] >= f"{day:%F} 05:45Z", price_mask, 0)
        assert_equal_until(
            before, compute_decisions(build_grid(*changed), specification), day, tokyo
        )


def test_position_is_independent_of_its_execution_close(simulate_tables, build_grid):
    posts, prices = simulate_tables(slope=0.004)
    day = pd.Timestamp("2022-06-08")
    perturbed = prices.copy()
    perturbed.loc[perturbed["date"] == day, ["close", "volume"]] *= [1.2, 30]
    before, after = (
        compute_decisions(build_grid(posts, table), Specification())
        for table in (prices, perturbed)
    )
    assert_equal_until(
        {"tradable": before["tradable"], "position": before["position"]}, after, day, slice(None)
    )
    assert not np.allclose(before["forecast"].loc[day], after["forecast"].loc[day], equal_nan=True)


@pytest.mark.parametrize(
    ("ticker", "time", "session"),
    [
        ("ACME", "2022-03-08 20:44:59", "2022-03-08"),
        ("ACME", "2022-03-08 20:45:00", "2022-03-09"),
        ("ACME", "2021-11-26 17:44:59", "2021-11-26"),  # closes at 13:00 after Thanksgiving
        ("ACME", "2021-11-26 17:45:00", "2021-11-29"),
        ("VOD.L", "2022-03-08 16:15:00", "2022-03-09"),
        ("BTC-USD", "2022-03-12 23:44:59", "2022-03-12"),
        ("BTC-USD", "2022-03-12 23:45:00", "2022-03-13"),
    ],
)
def test_post_cutoff_is_fifteen_minutes_before_close(
    simulate_tables, build_grid, ticker, time, session
):
    posts, prices = simulate_tables([ticker], end="2022-04-01")
    grid = build_grid(posts.head(1).assign(time=pd.Timestamp(time, tz="UTC")), prices)
    has_posts = grid.post_aggregates.sum_column("posts")[0] > 0
    assert grid.axes.dates[has_posts].astype(str).tolist() == [session]
