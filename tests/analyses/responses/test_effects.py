"""The estimators of the response effect, on data with planted and with zero effects."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ewom_core.analyses.responses.options import ResponseEffectOptions
from ewom_core.analyses.responses.pipeline import ResponseEffectAnalysis
from ewom_core.analyses.responses.propensity_matching import estimate_matched_did
from ewom_core.analyses.responses.staggered_did import (
    RatingPanel,
    estimate_group_time_att,
    estimate_two_way_fixed_effects,
)
from ewom_core.data.reader import read_dataset
from ewom_core.demo import responses as demo
from ewom_core.demo.datasets import PLANTED_EFFECTS, load_demo
from ewom_core.errors import InvalidInputError
from ewom_core.stages import Context
from tests.simulations.response_effect import (
    PLANTED_EFFECT,
    run_trials,
    simulate_firm,
    simulate_triggered_onsets,
)


def create_analysis(reviews, **options):
    datasets = {"posts": read_dataset(reviews, kind="posts")}
    return ResponseEffectAnalysis(datasets, ResponseEffectOptions(**options), Context())


@pytest.fixture(scope="module")
def demo_analyses():
    return {
        name: ResponseEffectAnalysis(load_demo(name), ResponseEffectOptions(), Context())
        for name in ("responses", "responses-no-effect")
    }


@pytest.mark.parametrize("drift", [0, 0.25])
def test_zero_effect_biases_before_after_but_not_matched_estimate(drift):
    runs = run_trials(range(12), 0, drift)
    assert runs["is_naive_significant"].all()
    assert runs["is_detected"].sum() <= 2
    assert runs["estimate"].mean() == pytest.approx(0, abs=0.025)


def test_verdict_detects_planted_effect():
    runs = run_trials(range(6), PLANTED_EFFECT, 0.25)
    assert runs["is_detected"].all()
    assert runs["estimate"].to_numpy() == pytest.approx(PLANTED_EFFECT, abs=0.1)


def test_common_trend_is_not_attributed_to_replies():
    frames = []
    for index in range(50):
        frame = simulate_firm(f"F{index}", seed=index, onset=200 if index < 20 else None)
        is_late = frame["time"] > "2023-04-11"  # Approximately the onset date.
        is_boosted = np.random.default_rng(index + 100).random(len(frame)) < 0.4
        frame.loc[is_late & is_boosted, ["stars", "replied"]] = 5, False
        frames.append(frame)
    analysis = create_analysis(pd.concat(frames))
    assert analysis.comparison.before_after.estimate > 0.3
    assert analysis.comparison.verdict.effect == "none"


def test_demo_interval_covers_planted_effect(demo_analyses):
    analysis = demo_analyses["responses"]
    assert analysis.reviews.posts.simulated
    assert not [
        finding
        for finding in analysis.reviews.posts.audit.findings
        if finding.affects_results or finding.left_out
    ]
    assert analysis.comparison.verdict.effect == "positive"
    assert (
        analysis.comparison.estimate.effect.low
        < PLANTED_EFFECTS["responses"]
        < analysis.comparison.estimate.effect.high
        < analysis.comparison.before_after.low
    )


def test_no_effect_demo_biases_only_before_after(demo_analyses):
    analysis = demo_analyses["responses-no-effect"]
    assert analysis.comparison.verdict.effect == "none"
    assert analysis.comparison.before_after.low > 0.25
    assert analysis.placebo_estimates.mean() == pytest.approx(
        analysis.comparison.before_after.estimate, abs=0.1
    )
    assert analysis.comparison.measured_gain is None


def test_bundled_demo_matches_generator():
    bundled = load_demo("responses")["posts"].rows.select("rating", "text").collect()
    assert (
        bundled.rows()
        == demo.simulate_hotels(PLANTED_EFFECTS["responses"]).select("rating", "text").rows()
    )


def test_text_analysis_detects_only_planted_effects(demo_analyses):
    planted, no_effect = (
        analysis.text_changes.rows_by_key("measure", named=True, unique=True)
        for analysis in demo_analyses.values()
    )
    assert planted["similarity"]["high"] < 0 < planted["length"]["low"]
    assert all(row["p_value"] > 0.01 for row in no_effect.values())
    terms = demo_analyses["responses"].discriminative_terms
    assert {"refund", "rude"} <= set(terms.terms["word"][:10])
    assert terms.auc > 0.7


def test_random_words_give_chance_auc():
    frame, rng = simulate_firm(size=3000, onset=0), np.random.default_rng(5)
    words = ["".join(rng.choice(list("abcdefgh"), 5)) for _ in range(400)]
    frame["text"] = [" ".join(rng.choice(words, 12)) for _ in range(len(frame))]
    frame["replied"] &= rng.random(len(frame)) < 0.5
    terms = create_analysis(frame).discriminative_terms
    # Selecting features outside the folds would give about 0.75.
    assert terms.auc == pytest.approx(0.5, abs=0.07)
    assert terms.terms["q_value"].min() > 0.05


def test_permutation_placebo_measures_regression_to_mean():
    treated = [f"Firm {index}" for index in range(30)]
    analysis = create_analysis(
        simulate_triggered_onsets(0, 0, 0).filter(pl.col("subject").is_in(treated))
    )
    assert analysis.comparison.verdict.effect == "undetermined"
    assert analysis.placebo_estimates.mean() == pytest.approx(
        analysis.comparison.before_after.estimate, abs=0.05
    )
    assert "shuffled_placebo" in analysis.effects["method"]


def build_units(name, recent, after, **covariates):
    subjects = [f"{name}{index}" for index in range(len(recent))]
    return pl.DataFrame({"subject": subjects, "recent": recent, "after": after, **covariates})


def test_matched_did_matches_hand_calculation():
    size, noise = np.arange(6.0), np.tile([0.01, -0.01], 3)
    treated = build_units("t", np.full(6, 4.2), 4.6 + noise, size=size)
    controls = build_units("c", np.full(6, 4.4), np.full(6, 4.5), size=size)
    assert estimate_matched_did(treated, controls, ["size"]).effect.estimate == pytest.approx(0.3)


def test_fixed_effects_are_undefined_when_all_firms_share_one_onset(staggered_panel):
    panel = RatingPanel(staggered_panel.ratings[:20], staggered_panel.cohorts[:20], "month")
    assert estimate_two_way_fixed_effects(panel) is None


def test_matching_removes_confounding():
    rng = np.random.default_rng(0)
    trend = rng.normal(size=1000)
    is_treated = rng.random(1000) < 1 / (1 + np.exp(1 - trend))
    change = 0.1 * trend + 0.1 * is_treated + rng.normal(0, 0.05, 1000)
    units = build_units("u", np.full(1000, 4.0), 4 + change, trend=trend)
    matching = estimate_matched_did(units.filter(is_treated), units.filter(~is_treated), ["trend"])
    assert change[is_treated].mean() - change[~is_treated].mean() > 0.17
    assert matching.effect.estimate == pytest.approx(0.1, abs=0.03)
    assert matching.balance["before"].item() > 0.5
    assert not matching.unbalanced_covariates
    assert matching.effect.n + matching.unmatched_count == is_treated.sum()


def test_match_on_adds_firm_attributes_as_covariates():
    frame = simulate_triggered_onsets(0, 0, 0).with_columns(
        city=pl.col("subject").str.tail(1) < "5"
    )
    balance = create_analysis(frame, match_on=["city"]).propensity_match.balance
    assert balance["covariate"].str.starts_with("firm city").any()
    with pytest.raises(
        InvalidInputError, match="`match_on` must name columns without a role, got 'town'"
    ):
        _ = create_analysis(frame, match_on=["town"]).propensity_match


@pytest.fixture
def staggered_panel():
    """Twenty firms start at each of periods 4, 10 and 16, and effects grow 0.02 a period."""
    cohorts, rng = np.repeat([4.0, 10, 16], 20), np.random.default_rng(0)
    effects = 0.02 * np.maximum(np.arange(20) - cohorts[:, None] + 1, 0)
    ratings = rng.normal(4, 0.3, (60, 1)) + rng.normal(0, 0.1, 20) + effects
    return RatingPanel(ratings + rng.normal(0, 0.05, (60, 20)), cohorts, "month")


def test_dynamic_effects_bias_fixed_effects_but_not_group_time_att(staggered_panel):
    overall, event_study = estimate_group_time_att(staggered_panel)
    assert estimate_two_way_fixed_effects(staggered_panel).estimate == pytest.approx(
        0.01, abs=0.015
    )
    assert overall.estimate == pytest.approx(0.11, abs=0.035)
    assert overall.std_error == pytest.approx(0.012, rel=0.35)
    expected = 0.02 * np.maximum(event_study["periods_since_start"].to_numpy() + 1, 0)
    assert event_study["estimate"].to_numpy() == pytest.approx(expected, abs=0.04)


def test_fixed_effects_match_statsmodels_on_an_unbalanced_panel(staggered_panel):
    from statsmodels.formula.api import ols

    staggered_panel.ratings[np.random.default_rng(1).random((60, 20)) < 0.3] = np.nan
    firm, period = np.nonzero(~np.isnan(staggered_panel.ratings))
    cells = {"y": staggered_panel.ratings[firm, period], "firm": firm, "period": period}
    cells["started"] = 1.0 * (period >= staggered_panel.cohorts[firm])
    reference = ols("y ~ started + C(firm) + C(period)", pd.DataFrame(cells)).fit(
        cov_type="cluster", cov_kwds={"groups": firm, "use_correction": False}
    )
    actual = estimate_two_way_fixed_effects(staggered_panel)
    assert actual.estimate == pytest.approx(reference.params["started"])
    assert actual.std_error == pytest.approx(reference.bse["started"] * (60 / 59) ** 0.5)
