from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import rankdata, spearmanr

from ewom_core.analyses.backtest.portfolio import (
    compute_performance_metrics,
    compute_portfolio_returns,
)
from ewom_core.analyses.backtest.quantile_returns import analyze_quantile_returns
from ewom_core.analyses.backtest.specification import Specification
from ewom_core.analyses.backtest.trading import simulate_trading
from ewom_core.analyses.backtest.walk_forward import (
    compute_out_of_sample_r_squared,
    evaluate_forecast_accuracy,
    forecast_walk_forward,
)


def test_performance_metrics_match_hand_calculation():
    portfolio = compute_portfolio_returns(
        np.array([[1.0, 1, -1, 0]]), np.array([[0.01, -0.02, -0.01, 0.03]]), 0.001
    )
    assert portfolio.net == pytest.approx([0.009, -0.02, 0.008, -0.001])
    metrics = compute_performance_metrics(portfolio, 252)
    assert metrics["total_return"] == pytest.approx(-0.00426617056, abs=1e-8)
    assert metrics["sharpe"] == pytest.approx(-1.18103088374, abs=1e-8)
    assert (metrics["max_drawdown"], metrics["turnover"]) == pytest.approx((0.02, 1))


def test_out_of_sample_r_squared_matches_hand_calculation():
    actual, forecast = np.array([0.01, -0.02, 0.03]), np.array([0.005, -0.01, 0.01])
    assert compute_out_of_sample_r_squared(actual, forecast, np.zeros(3)) == pytest.approx(0.625)


def test_sharpe_interval_has_nominal_coverage():
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(400):
        returns = 0.001 + 0.01 * rng.standard_t(6, (1, 250)) / np.sqrt(1.5)
        metrics = compute_performance_metrics(
            compute_portfolio_returns(np.ones((1, 250)), returns, 0), 252
        )
        covered_count += metrics["sharpe_low"] < 0.1 * np.sqrt(252) < metrics["sharpe_high"]
    assert covered_count / 400 == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("horizon", [1, 4])
def test_forecasts_match_statsmodels_on_completed_outcomes(planted_market, horizon):
    grid, tables = planted_market
    forward_returns = np.log(tables["close"]).diff(horizon).shift(-horizon)
    columns = {
        "y": forward_returns,
        "S": tables["S"],
        "n": tables["n"],
        "r": tables["r"].shift(),
        "v": tables["volume"].shift(),
    }
    rows = pd.DataFrame({name: table.stack() for name, table in columns.items()}).reset_index()
    rows.columns = ["date", "ticker", *columns]
    days, refit = tables["close"].index, 125
    training_rows = rows[rows["date"] < days[refit - horizon]].dropna()
    fit = smf.ols("y ~ S + np.log1p(n) + r + np.log1p(v) + C(ticker)", training_rows).fit()
    test_rows = rows[rows["date"] == days[refit + 3]]
    stock_mean = test_rows["ticker"].map(training_rows.groupby("ticker")["y"].mean())
    expected = fit.predict(test_rows) - stock_mean + training_rows["y"].mean()
    actual = forecast_walk_forward(
        grid, Specification(horizon=horizon), 120, lag_prices=True
    ).values[0][:, refit + 3]
    np.testing.assert_allclose(actual, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("tickers", "side", "horizon"),
    [
        (("ACME", "BOLT", "CRUX"), "long-short", 1),
        (("ACME", "BOLT", "CRUX"), "long-only", 3),
        (("ACME", "VOD.L", "BTC-USD"), "long-short", 2),
    ],
)
def test_returns_and_costs_match_daily_loop(simulate_tables, build_grid, tickers, side, horizon):
    posts, prices = simulate_tables(tickers, slope=0.006)
    prices = prices[(prices["ticker"] != "ACME") | (prices["date"] != "2022-07-12")]
    grid, specification = build_grid(posts, prices), Specification(horizon=horizon)
    section = simulate_trading(grid, specification, side=side, cost_bps=7, warm_up=120)
    forecasts = forecast_walk_forward(grid, specification, 120, lag_prices=True)
    days = grid.axes.dates[forecasts.date_indices[0] :].tolist()
    close = {(row.ticker, row.date.date()): row.close for row in prices.itertuples()}

    def get_last_price(ticker, day):
        return next(
            p
            for (name, quote_date), p in reversed(close.items())
            if name == ticker and quote_date <= day
        )

    weights, directions = dict.fromkeys(tickers, 0.0), {ticker: [] for ticker in tickers}
    gross, turnover = [], []
    for index, (day, next_day) in enumerate(pairwise(days), forecasts.date_indices[0]):
        gross.append(0.0)
        turnover.append(0.0)
        for row, ticker in enumerate(grid.axes.subjects):
            if grid.axes.is_open[row, index]:
                forecast = forecasts.values[0][row, index]
                directions[ticker].append(
                    1 if forecast > 0 else -1 if forecast < 0 and side != "long-only" else 0
                )
                if (ticker, f"{day}") not in [("ACME", "2022-07-12"), ("ACME", "2022-07-13")]:
                    target_weight = sum(directions[ticker][-horizon:]) / horizon / 3
                    turnover[-1] += abs(target_weight - weights[ticker])
                    weights[ticker] = target_weight
            gross[-1] += weights[ticker] * (
                get_last_price(ticker, next_day) / get_last_price(ticker, day) - 1
            )
    gross, turnover = np.array(gross), np.array(turnover)
    net = gross - 0.0007 * turnover

    daily = section.tables["daily"].filter(strategy="signal")
    assert daily["session"].to_list() == days[1:]
    assert daily["return"].to_list() == pytest.approx(net)
    strategy, _, buy_and_hold = section.tables["performance"].to_dicts()
    equity = pd.Series([1, *np.cumprod(1 + net)])
    sessions_per_year = 365 if "BTC-USD" in tickers else 252
    assert strategy["total_return"] == pytest.approx(equity.iloc[-1] - 1)
    assert strategy["sharpe"] == pytest.approx(
        np.sqrt(sessions_per_year) * net.mean() / net.std(ddof=1)
    )
    assert strategy["max_drawdown"] == pytest.approx((1 - equity / equity.cummax()).max())
    assert strategy["turnover"] == pytest.approx(turnover.mean())
    assert np.prod(1 + gross - strategy["break_even_cost"] * turnover) == pytest.approx(1)
    growth = [
        get_last_price(ticker, days[-1]) / get_last_price(ticker, days[0]) for ticker in tickers
    ]
    assert buy_and_hold["total_before_costs"] == pytest.approx(np.mean(growth) - 1)


def test_information_coefficient_and_quantiles_match_daily_loop(planted_market):
    grid, tables = planted_market
    forward_returns = tables["close"].shift(-2) / tables["close"] - 1
    correlations, quantile_returns = [], {number: [] for number in range(1, 6)}
    for day in forward_returns.index[:-2]:
        signal = tables["S"].loc[day].dropna()
        if len(signal) < 5:
            continue
        returns = forward_returns.loc[day, signal.index]
        if signal.nunique() > 1:
            correlations.append(spearmanr(signal, returns).statistic)
        quintile = 5 * (2 * rankdata(signal) - 1) // (2 * len(signal)) + 1
        for number in set(quintile):
            quantile_returns[number].append(returns[quintile == number].mean() - returns.mean())
    section = analyze_quantile_returns(grid, Specification(horizon=2))
    assert section.tables["information_coefficient"]["estimate"][0] == pytest.approx(
        np.mean(correlations)
    )
    expected = [np.mean(values) for values in quantile_returns.values()]
    assert section.tables["quantiles"]["estimate"].to_list() == pytest.approx(expected)
    assert section.verdict.effect == "positive"


def test_single_stock_is_ranked_in_trailing_window(simulate_tables, build_grid):
    section = analyze_quantile_returns(
        build_grid(*simulate_tables(["ACME"], slope=0.01)), Specification()
    )
    assert "own past" in section.verdict.text
    lowest, *_, highest = section.tables["quantiles"]["estimate"]
    assert lowest < -0.003 < 0.003 < highest


def test_high_cost_or_trial_count_removes_profitable_verdict(planted_market):
    grid, _ = planted_market

    def get_effect(cost_bps, trial_count=1):
        return simulate_trading(
            grid,
            Specification(),
            side="long-short",
            cost_bps=cost_bps,
            warm_up=120,
            trial_count=trial_count,
        ).verdict.effect

    assert [get_effect(2), get_effect(2, trial_count=50), get_effect(100)] == [
        "positive",
        "none",
        "negative",
    ]
    assert (
        evaluate_forecast_accuracy(grid, Specification(), warm_up=120).verdict.effect == "positive"
    )


def test_unadjusted_split_does_not_affect_returns(simulate_tables, build_grid):
    posts, prices = simulate_tables(["ACME"])
    split = prices["date"] >= "2022-08-10"
    halved = prices.assign(close=prices["close"] / (1 + split), volume=1000 * (1 + split))
    daily = simulate_trading(
        build_grid(posts, halved), Specification(), side="long-short", cost_bps=10, warm_up=120
    ).tables["daily"]
    assert daily["return"].abs().max() < 0.05
