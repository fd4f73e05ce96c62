import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from ewom_core.analyses.backtest import estimation
from ewom_core.analyses.backtest.estimation import (
    build_regression_sample,
    compute_bartlett_bias_factor,
)
from ewom_core.analyses.backtest.grid import select_market_index
from ewom_core.analyses.backtest.lead_lag import analyze_lead_lag
from ewom_core.analyses.backtest.options import BacktestOptions
from ewom_core.analyses.backtest.robustness import build_curve_verdict, evaluate_robustness
from ewom_core.analyses.backtest.scenario import estimate_shock_response
from ewom_core.analyses.backtest.specification import Specification
from ewom_core.analyses.backtest.specification_curve import fit_specification_curve
from ewom_core.analyses.backtest.subgroups import estimate_subgroup_effects
from ewom_core.analyses.backtest.variables import compute_forward_outcome, compute_signal
from ewom_core.data.reader import read_dataset
from ewom_core.stats.placebo import CircularShiftPlacebo, CircularShifts
from tests.simulations.backtest import run_simulated_trials


def stack_tables(**tables):
    """Join wide ``tables`` into one row per complete date and ticker."""
    rows = pd.DataFrame({name: table.stack() for name, table in tables.items()}).dropna()
    return rows.rename_axis(["date", "ticker"]).reset_index()


def test_signals_match_pandas(planted_market):
    grid, tables = planted_market
    posts, mean, count = tables["posts"], tables["S"], tables["n"]

    def sum_by_session(values):
        sums = values.groupby([posts["true_day"], posts["ticker"]]).sum()
        return sums.unstack().reindex(mean.index)

    def subtract_trailing_mean(table):
        return table - table.rolling(20, 5).mean().shift()

    sign, weight = posts["true_sign"], 1 + np.log1p(posts["likes"])
    is_retained = ~posts["is_repost"] & ~posts["text"].str.contains("$AA", regex=False)
    positive, negative = sum_by_session(sign > 0), sum_by_session(sign < 0)
    variance = sum_by_session(sign**2) / count - mean**2
    log_volume = np.log1p(count).where(count.cumsum() > 0)
    is_unexpired = mean.notna().ewm(halflife=2).sum() >= 0.25
    retained_count = sum_by_session(is_retained).replace(0, np.nan)
    expected = {
        Specification(): mean,
        Specification("probability", min_posts=3): mean.where(count >= 3),
        Specification(weight="likes"): sum_by_session(sign * weight) / sum_by_session(weight),
        Specification(drop="both"): sum_by_session(sign * is_retained) / retained_count,
        Specification("bullish"): np.log((1 + positive) / (1 + negative)),
        Specification("change"): subtract_trailing_mean(mean),
        Specification("disagreement"): np.sqrt(variance).where(count > 1),
        Specification("attention"): subtract_trailing_mean(log_volume).where(count > 0),
        Specification(half_life=2): mean.ewm(halflife=2).mean().where(is_unexpired),
    }
    for specification, table in expected.items():
        actual, message = compute_signal(grid, specification).T, str(specification)
        np.testing.assert_allclose(actual, table.astype(float), atol=1e-7, err_msg=message)


def test_outcomes_match_pandas(planted_market):
    grid, tables = planted_market
    peer_mean = tables["r"].rsub(tables["r"].sum(axis=1), axis=0) / 5
    expected = {
        "return": tables["r"].rolling(3).sum(),
        "adjusted": (tables["r"] - peer_mean).rolling(3).sum(),
        "volatility": tables["r"].abs().rolling(3).mean(),
        "volume": np.log(tables["volume"]).rolling(3).mean(),
    }
    for name, table in expected.items():
        actual = compute_forward_outcome(grid, Specification(outcome=name, horizon=3)).T
        np.testing.assert_allclose(actual, table.shift(-3), atol=1e-10, err_msg=name)


def test_adjusted_return_subtracts_market_index(simulate_tables, build_grid):
    posts, prices = simulate_tables(["ACME", "SPY"])
    market = select_market_index(read_dataset(prices, kind="prices"), "spy")
    grid = build_grid(posts, prices, market=market)
    r = np.log(prices.pivot(index="date", columns="ticker", values="close")).diff().shift(-1)
    stock, index = compute_forward_outcome(grid, Specification(outcome="adjusted"))
    np.testing.assert_allclose(stock, r["ACME"] - r["SPY"])
    assert np.isnan(index).all()


def test_driscoll_kraay_errors_match_statsmodels(planted_market):
    grid, tables = planted_market
    rows = stack_tables(
        y=tables["r"].rolling(5).sum().shift(-5),
        S=tables["S"],
        r=tables["r"],
        v=tables["volume"],
        n=tables["n"],
    )
    dates = rows["date"].factorize()[0]
    fit = smf.ols("y ~ S + r + np.log1p(v) + np.log1p(n) + C(ticker)", rows).fit(
        cov_type="hac-groupsum", cov_kwds={"time": dates, "maxlags": 10, "use_correction": False}
    )
    actual = build_regression_sample(grid, Specification(horizon=5)).estimate_effect()
    assert actual.estimate == pytest.approx(fit.params["S"] * rows["S"].std())
    correction = (1 - 1 / actual.dates) * compute_bartlett_bias_factor(actual.dates, 10)
    assert actual.t_value == pytest.approx(fit.tvalues["S"] * np.sqrt(correction))


@pytest.mark.parametrize(("lags", "max_ratio"), [(10, 1.01), (40, 1.01), (100, 1.15)])
def test_intervals_match_fixed_bandwidth_critical_values(lags, max_ratio):
    b = (lags + 1) / 250
    # Kiefer and Vogelsang's cubic for the 97.5% point under Bartlett weights.
    published = 1.96 + 2.9694 * b + 0.4160 * b**2 - 0.5324 * b**3
    assert (
        0.99 < estimation.build_interval_estimate(0, 1, 250, 250, lags).high / published < max_ratio
    )


@pytest.mark.parametrize(("periods", "lags"), [(90, 0), (90, 6), (701, 4)])
def test_vectorized_placebo_matches_refitting_each_shift(periods, lags):
    rng = np.random.default_rng(periods)
    x, y = np.where(rng.random((2, 4, periods)) < 0.3, np.nan, rng.normal(size=(2, 4, periods)))
    shifts = CircularShifts(periods, max_excluded_offset=3)
    t_values = shifts.compute_t_values(x, y, lags)
    assert shifts.offsets[0] == 0
    assert 3 < shifts.offsets[1:].min() < shifts.offsets.max() < periods - 3
    padded = np.pad(x, [(0, 0), (0, shifts.padded_length - periods)], constant_values=np.nan)
    for offset, actual in list(zip(shifts.offsets, t_values, strict=True))[::7]:
        shifted = np.roll(padded, offset, axis=1)[:, :periods]
        is_complete = np.isfinite(shifted + y)
        errors = {"time": np.indices(y.shape)[1].ravel(), "maxlags": lags, "use_correction": False}
        fit = sm.OLS(
            np.where(is_complete, y, 0).ravel(), np.where(is_complete, shifted, 0).ravel()
        ).fit(cov_type="hac-groupsum", cov_kwds=errors)
        assert actual == pytest.approx(fit.tvalues[0])


def test_autocorrelated_shifts_raise_conservative_p_value():
    sine = np.sin(np.linspace(0, 4 * np.pi, 200))
    shuffled = np.random.default_rng(0).permutation(sine)
    correlated, independent = CircularShiftPlacebo(1.55, sine), CircularShiftPlacebo(1.55, shuffled)
    assert correlated.p_value == independent.p_value == 1 / 201
    assert correlated.conservative_p_value > 0.05 > independent.conservative_p_value
    assert CircularShiftPlacebo(9, shuffled).conservative_p_value == 1 / 201


def test_curve_estimates_match_individual_fits(planted_market):
    grid, _ = planted_market
    curve = fit_specification_curve(grid, "return", signals=Specification().curve_signals, size=30)
    assert curve.rows.select(list(Specification.__slots__)).n_unique() == 30
    for row, t_values in zip(curve.rows.to_dicts(), curve.t_values, strict=True):
        expected = build_regression_sample(
            grid, Specification(*(row[name] for name in Specification.__slots__))
        ).estimate_effect()
        assert row["estimate"] == pytest.approx(expected.estimate)
        # The placebo does not partial the number of posts out of the outcome.
        assert t_values[0] == pytest.approx(expected.t_value, rel=0.15)
        assert row["counted"] == (row["weight"] != "likes")


def test_verdict_is_bonferroni_adjusted_for_trials(planted_market):
    grid, _ = planted_market
    curve = fit_specification_curve(grid, "return", signals=Specification().curve_signals, size=40)
    unadjusted, adjusted = (
        evaluate_robustness(grid, curve, Specification(), **counts)
        for counts in ({}, {"trial_count": 40, "curve_count": 30})
    )
    assert (unadjusted.verdict.effect, adjusted.verdict.effect) == ("positive", "none")
    assert "Bonferroni-adjusted for 30 curves" in adjusted.verdict.text
    assert (
        adjusted.tables["variant"]["p_adjusted"][0]
        == 40 * unadjusted.tables["variant"]["p_value"][0]
    )
    assert evaluate_robustness(grid, curve, Specification("disagreement")).verdict.effect == "none"


@pytest.mark.parametrize(("significant_count", "effect"), [(33, "none"), (34, "negative")])
def test_effect_requires_one_third_significant_specifications(significant_count, effect):
    counts = {"specifications": 100, "significant_up": 0, "significant_down": significant_count}
    joint = pl.DataFrame({"theme": "sentiment", **counts, "mean_t": -1.5, "p_value": 0.01})
    assert build_curve_verdict(joint, Specification()).effect == effect


def test_persistence_controls_remove_spurious_volume_effect(simulate_tables, build_grid):
    posts, prices = simulate_tables(seed=1)
    rng = np.random.default_rng(0)
    level = pd.Series(rng.normal(size=len(prices))).ewm(alpha=0.2).mean().to_numpy()
    prices = prices.assign(volume=(1e6 * np.exp(2 * level)).round())
    activity = pd.Series(level, pd.MultiIndex.from_frame(prices[["date", "ticker"]]))
    probability = (
        0.6 + activity[list(zip(posts["true_day"], posts["ticker"], strict=True))].to_numpy()
    )
    sample = build_regression_sample(
        build_grid(posts[rng.random(len(posts)) < probability], prices),
        Specification("attention", outcome="volume"),
    )
    uncontrolled = type(sample)(sample.specification, sample.signal, sample.outcome, [])
    assert uncontrolled.estimate_effect().t_value > 4
    assert abs(sample.estimate_effect().t_value) < 2


def test_curve_verdict_has_low_false_positive_rate_and_high_power():
    """A small version of benchmarks/what_if_false_alarms.py."""
    options = BacktestOptions(model="labels", specifications=16)
    sizes = {"stock_count": 6, "session_count": 150}
    null_trials = run_simulated_trials(range(30), 0.0, options, **sizes)
    planted_trials = run_simulated_trials(range(5), 0.01, options, **sizes)
    assert null_trials["the curve's verdict"].mean() <= 4 / 30
    assert planted_trials["the curve's verdict"].mean() >= 0.8


def test_subgroups_identify_only_stock_and_sector_with_effect(simulate_tables, build_grid):
    pairs = zip(
        simulate_tables(["ACME"], slope=0.01),
        simulate_tables(["BOLT", "CRUX", "DYNE"], seed=1),
        strict=True,
    )
    grid = build_grid(*(pd.concat(pair, ignore_index=True) for pair in pairs))
    section = estimate_subgroup_effects(
        grid, Specification(), {"ACME": "Tools", "BOLT": "Oil", "CRUX": "Oil"}, correction="holm"
    )
    for name, expected in (("stocks", "ACME"), ("sectors", "Tools")):
        table = section.tables[name]
        assert table.filter(table["p_adjusted"] < 0.05).to_series().to_list() == [expected]
        assert table["p_adjusted"][0] == pytest.approx(table.height * table["p_value"][0])
    assert section.notes == ("No sector is given for DYNE.",)


def test_granger_tests_match_statsmodels_and_detect_direction(
    planted_market, simulate_tables, build_grid
):
    grid, tables = planted_market
    signal, r = (table - table.mean() for table in (tables["S"], tables["r"]))
    lags = {f"r{lag}": r.shift(lag).fillna(0) for lag in range(3)}
    rows = stack_tables(
        y=r.shift(-1), s0=signal, s1=signal.shift(1).fillna(0), s2=signal.shift(2).fillna(0), **lags
    )
    fit = smf.ols("y ~ s0 + s1 + s2 + r0 + r1 + r2 + C(ticker)", rows).fit(
        cov_type="cluster",
        cov_kwds={"groups": rows["date"].factorize()[0], "use_correction": False},
    )
    section = analyze_lead_lag(grid, Specification())
    expected = fit.f_test("s0 = 0, s1 = 0, s2 = 0").fvalue * (1 - 1 / rows["date"].nunique())
    assert section.tables["granger"]["f_value"][0] == pytest.approx(expected)
    assert section.verdict.text.startswith("Talk leads returns")
    assert section.tables["lead_lag"].sort("estimate")["sessions_later"][-1] == 1

    posts, prices = simulate_tables(slope=0.006)
    leading_prices = prices.assign(close=prices.groupby("ticker")["close"].shift(-2)).dropna()
    assert analyze_lead_lag(
        build_grid(posts, leading_prices), Specification()
    ).verdict.text.startswith("Talk follows")


def test_scenario_recovers_planted_response_and_daily_volatility(planted_market):
    grid, tables = planted_market
    row = (
        estimate_shock_response(grid, Specification(), ticker="$bolt", shock=-2)
        .tables["scenario"]
        .row(0, named=True)
    )
    assert row["signal_change"] == pytest.approx(-2 * tables["S"].stack().std(), rel=0.01)
    assert row["low"] < 0.006 * row["signal_change"] < row["high"] < 0
    assert row["ordinary_day"] == pytest.approx(tables["r"]["BOLT"].tail(60).std())
