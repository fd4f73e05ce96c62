import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal
from scipy.stats import ttest_rel

import ewom_core
from ewom_core.analyses.sales.model_comparison import build_sentiment_verdict, run_paired_tests
from ewom_core.cli.main import main
from ewom_core.demo.datasets import PLANTED_EFFECTS
from ewom_core.errors import InsufficientDataError, InvalidInputError
from tests.simulations.film_sales import fit_sales_study, run_sales_trials


@pytest.fixture(scope="module")
def study(films):
    return fit_sales_study(*films)


def test_command_detects_demo_effect_and_factors():
    outcome = CliRunner().invoke(main, ["forecast", "demo:sales", "--json", "--what-if", "-1"])
    document = json.loads(outcome.stdout)
    tables = {name: pl.DataFrame(rows) for name, rows in document["tables"].items()}
    mapes = dict(tables["accuracy"].select("model", "mape").iter_rows())
    assert document["verdict"]["effect"] == "positive"
    assert mapes["ensemble"] < mapes["ensemble_sales_only"] < mapes["arsa"] < mapes["ar"]
    forecasts = tables["forecasts"]
    assert (forecasts["forecast"] / forecasts["actual"] - 1).abs().mean() == pytest.approx(
        mapes["ensemble"]
    )
    assert tables["coverage"]["coverage"].to_list() == pytest.approx([0.8, 0.95], abs=0.06)
    scenario = tables["what_if"].row(0, named=True)
    assert (
        scenario["low"]
        < scenario["forecast"] * np.exp(-PLANTED_EFFECTS["sales"])
        < scenario["high"]
    )
    worst, *_, best = tables["factors"].sort("stars")["words"]
    assert ("awful" in worst, "superb" in best, "superb" in worst) == (True, True, False)
    by_factors = dict(tables["sensitivity"].filter(setting="factors")["value", "mape"].iter_rows())
    assert (by_factors[1], by_factors[4]) == pytest.approx((mapes["ar"], mapes["arsa"]))
    assert tables["updating"]["mape"].to_list() == pytest.approx([mapes["arsa"]] * 3, abs=0.005)


@pytest.mark.parametrize("offset_days", [0, 25])
def test_forecast_ignores_same_day_and_later_data(films, study, offset_days):
    reviews, sales = films
    day = study.split.cutoff + timedelta(offset_days)
    later = pl.col("time") >= day
    rewritten = reviews.with_columns(
        rating=pl.when(later).then(6 - pl.col("rating")).otherwise("rating"),
        text=pl.when(later).then(pl.lit("Ghastly, lovely, superb")).otherwise("text"),
    )
    noise = np.random.default_rng(0).uniform(2, 9, sales.height)
    perturbed_sales = sales.with_columns(pl.col("sales") * np.where(sales["date"] >= day, noise, 1))
    changed = fit_sales_study(pl.concat([rewritten, rewritten.filter(later)]), perturbed_sales)

    is_unaffected = (study.series.rows["date"] <= day).to_numpy()
    for name, log_forecasts in study.log_forecasts.items():
        np.testing.assert_allclose(
            changed.log_forecasts[name][is_unaffected],
            log_forecasts[is_unaffected],
            atol=1e-9,
            err_msg=name,
        )
        assert not np.allclose(
            changed.log_forecasts[name][~is_unaffected],
            log_forecasts[~is_unaffected],
            equal_nan=True,
        )
    before, after = (
        each.forecasts.filter(pl.col("date") <= day).drop("actual") for each in (study, changed)
    )
    assert_frame_equal(before, after)


def test_each_batch_is_forecast_before_its_update(films, study):
    reviews, sales = films
    batches = study.evaluate_factor_updates(1.0).drop("seconds")
    last = batches["start"].max()
    text = pl.when(pl.col("time") >= last).then(pl.lit("awful superb")).otherwise("text")
    changed = (
        fit_sales_study(reviews.with_columns(text=text), sales)
        .evaluate_factor_updates(1.0)
        .drop("seconds")
    )
    assert_frame_equal(changed.head(-3), batches.head(-3))
    assert batches.head(3)["mape"].n_unique() == 1


def test_weekly_forecast_ignores_reviews_of_same_week(films):
    reviews, sales = films
    ending = pl.col("date").dt.truncate("1w") + timedelta(6)
    weekly = sales.group_by("subject", ending).agg(pl.col("sales").sum())
    study = fit_sales_study(reviews, weekly)
    sunday = study.forecasts["date"].min()
    changed = fit_sales_study(reviews.filter(pl.col("time") <= sunday - timedelta(7)), weekly)
    assert_frame_equal(*(each.forecasts.filter(date=sunday) for each in (study, changed)))
    assert "next week's sales" in study.verdict.text


def test_verdict_is_positive_only_with_planted_effect(study):
    null_trials = run_sales_trials(
        range(4), 0.0, film_count=12, day_count=50, days_apart=0, shared=0.5
    )
    assert not null_trials["is_detected"].any()
    assert abs(null_trials["star_effect"].mean()) < 0.005
    assert study.verdict.effect == "positive"
    assert study.star_effect.estimate == pytest.approx(PLANTED_EFFECTS["sales"], abs=0.012)


def test_paired_test_matches_scipy_and_resists_single_date_outlier():
    rng = np.random.default_rng(0)
    baseline_errors = rng.uniform(0.1, 0.2, (8, 30))

    def run_tests(errors):
        cells = {"subject": np.arange(8).repeat(30), "date": np.tile(np.arange(30), 8)}
        return run_paired_tests(
            pl.DataFrame(cells | {"ar": baseline_errors.ravel(), "arsa": errors.ravel()})
        )

    errors = baseline_errors * rng.normal(0.95, 0.1, (8, 1))
    expected = ttest_rel(
        np.log(errors.mean(axis=1)), np.log(baseline_errors.mean(axis=1)), alternative="less"
    )
    assert run_tests(errors)["p_value"].item() == pytest.approx(expected.pvalue)
    outlier_test = run_tests(baseline_errors * (np.arange(30) > 0) + 1e-4)
    assert outlier_test["improved"].item() == 8
    assert outlier_test["p_value"].item() > 0.1


@pytest.mark.parametrize(
    ("ensemble_ratio", "arsa_ratio", "effect", "expected_text"),
    [
        (0.9, 1.0, "positive", "the ensemble misses"),
        (0.999, 1.0, "none", "next to nothing"),
        (1.1, 1.0, "none", "No evidence"),
        (1.0, 0.9, "none", "does help the weaker ARSA"),
        (1.0, 0.4, "positive", "ARSA misses"),
    ],
)
def test_positive_verdict_requires_material_gain_over_best_baseline(
    ensemble_ratio, arsa_ratio, effect, expected_text
):
    baseline_errors = np.random.default_rng(0).uniform(0.1, 0.2, 240)
    cells = {"subject": np.arange(8).repeat(30), "date": np.tile(np.arange(30), 8)}
    errors = pl.DataFrame(cells).with_columns(
        ensemble_sales_only=baseline_errors,
        ensemble=ensemble_ratio * baseline_errors,
        ar=2 * baseline_errors,
        arsa=2 * arsa_ratio * baseline_errors,
    )
    verdict = build_sentiment_verdict(
        run_paired_tests(errors), errors, {"ensemble": 0.1}, "day", uses_reviews=True
    )
    assert (verdict.effect, expected_text in verdict.text) == (effect, True)


def test_holiday_effect_is_learned_from_earlier_years():
    days = pl.date_range(date(2020, 1, 1), date(2023, 12, 31), eager=True)
    thanksgiving = (
        (days.dt.month() == 11) & (days.dt.weekday() == 4) & days.dt.day().is_between(22, 28)
    )
    noise = np.random.default_rng(0).lognormal(0, 0.03, (4, len(days)))
    sales = pl.concat(
        pl.DataFrame(
            {"subject": name, "date": days, "sales": 100 * (1 + thanksgiving.to_numpy()) * shocks}
        )
        for name, shocks in zip("ABCD", noise, strict=True)
    )
    reviews = pl.DataFrame({"subject": "A", "time": days[:3], "rating": [1, 3, 5]})
    forecasts = fit_sales_study(reviews, sales).forecasts.filter(date=date(2023, 11, 23))
    assert (
        forecasts["forecast"].is_between(150, 220).all()
    )  # The penalty shrinks a doubling seen twice.
    assert forecasts["ar"].max() < 120


@pytest.mark.parametrize("days", [12, 35])
def test_one_unnamed_product_gets_forecasts_and_no_verdict(films, days):
    reviews, sales = (table.filter(subject="Amber Harbour").drop("subject") for table in films)
    result = ewom_core.forecast(reviews, sales.head(days))
    assert result.verdict.effect == "undetermined"
    assert result.verdict.text.startswith("Too little data")
    (upcoming,) = result.tables["upcoming"].to_dict("records")
    assert upcoming["date"].date() == sales["date"][0] + timedelta(days)
    assert upcoming["low"] < upcoming["forecast"] < upcoming["high"]
    assert result.tables["accuracy"].set_index("model")["mape"]["ensemble"] < 0.25
    assert all(figure.data for figure in result.figures.values())


def test_ratings_only_text_only_and_uppercase_names_are_accepted(films):
    reviews, sales = films
    uppercased = reviews.with_columns(pl.col("subject").str.to_uppercase())
    rating_result = ewom_core.forecast(uppercased.drop("text"), sales)
    assert rating_result.verdict.effect == "positive"
    assert "arsa" not in set(rating_result.tables["accuracy"]["model"])
    assert any("appraisal words" in note for note in rating_result.notes)
    text_result = ewom_core.forecast(reviews.drop("rating"), sales, model="fast")
    assert (text_result.verdict.effect, text_result.settings["domain"]) == ("positive", "general")


def test_command_names_sales_flag_and_ignores_domain_without_model(films, tmp_path):
    paths = [tmp_path / "reviews.csv", tmp_path / "sales.csv"]
    for table, path in zip(films, paths, strict=True):
        table.filter(subject="Amber Harbour").write_csv(path)
    arguments = ["forecast", str(paths[0]), "--domain", "finance"]
    assert "--sales FILE" in CliRunner().invoke(main, arguments).stderr
    outcome = CliRunner().invoke(main, [*arguments, "--sales", str(paths[1])])
    assert "Next forecasts" in outcome.stdout
    assert "Domain" not in outcome.stderr


def test_constant_sales_and_reviews_are_undetermined(films):
    reviews, sales = films
    study = fit_sales_study(
        reviews.with_columns(rating=5, text=pl.lit("Hm")), sales.with_columns(sales=7)
    )
    assert (study.verdict.effect, study.star_effect) == ("undetermined", None)
    assert study.upcoming["forecast"].to_numpy() == pytest.approx(7)


def test_invalid_input_errors_name_their_cause(films):
    reviews, sales = films
    with pytest.raises(InvalidInputError, match="also needs sales"):
        ewom_core.forecast(reviews)
    with pytest.raises(InvalidInputError, match="The reviews name Other; the sales name Amber"):
        ewom_core.forecast(reviews.with_columns(subject=pl.lit("Other")), sales)
    with pytest.raises(
        InvalidInputError, match="`factors` must be at least 1 and at most 12, got 0"
    ):
        ewom_core.forecast(reviews, sales, factors=0)
    with pytest.raises(InsufficientDataError, match="longer history"):
        ewom_core.forecast(reviews, sales.head(4))
