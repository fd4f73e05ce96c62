from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ewom_core.analyses.helpfulness.history_features import add_history_features


@pytest.fixture(scope="module")
def baseline(fit_study, reviews, films):
    return fit_study(reviews, films)


def test_training_reviews_precede_test_reviews(baseline):
    train, test = baseline.required_holdout.train, baseline.required_holdout.test
    assert train["time"].max() < test["time"].min()
    assert test.height / baseline.rows["eligible"].sum() == pytest.approx(0.3, abs=0.02)
    assert test["total_votes"].min() >= 10


def test_held_out_votes_change_no_prediction(baseline, fit_study, reviews, films):
    is_held_out = pl.col("time") >= baseline.required_holdout.test["day"].min()
    flipped = pl.when(is_held_out).then(pl.col("total_votes") - pl.col("helpful_votes"))
    perturbed = fit_study(
        reviews.with_columns(helpful_votes=flipped.otherwise("helpful_votes")), films
    )
    assert not perturbed.required_holdout.test["target"].equals(
        baseline.required_holdout.test["target"]
    )
    for model, predicted in baseline.predictions.items():
        np.testing.assert_array_equal(perturbed.predictions[model], predicted)


def test_later_reviews_change_no_earlier_prediction(baseline, fit_study, reviews, films):
    days = baseline.required_holdout.test["day"]
    later = pl.col("time") > days[len(days) // 2]
    changes = {
        "text": pl.lit("Utterly different, and much longer!"),
        "rating": 1,
        "author": pl.lit("viewer1"),
    }
    rewritten = reviews.with_columns(
        pl.when(later).then(new).otherwise(name).alias(name) for name, new in changes.items()
    )
    rewritten = rewritten.with_columns(id=pl.int_range(pl.len()))
    perturbed, earlier = fit_study(rewritten, films), (days <= days[len(days) // 2]).to_numpy()
    for model, predicted in baseline.predictions.items():
        np.testing.assert_allclose(
            perturbed.predictions[model][earlier], predicted[earlier], atol=1e-9
        )
    assert not np.allclose(perturbed.predictions["blend"], baseline.predictions["blend"])


def test_item_ratings_and_counts_are_not_features(baseline, fit_study, reviews, films):
    leaky_columns = reviews.group_by("subject").agg(
        imdb_rating=(pl.col("helpful_votes").sum() / pl.col("total_votes").sum()), reviews=pl.len()
    )
    perturbed = fit_study(reviews, films.join(leaky_columns, on="subject", how="left"))
    assert perturbed.rows.equals(baseline.rows)
    assert perturbed.accuracy.equals(baseline.accuracy)


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 8), st.integers(1, 5)), min_size=1))
def test_history_matches_a_direct_count_of_strictly_earlier_reviews(records):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    rows = pl.DataFrame(
        [(name, name, start + timedelta(day), float(stars)) for name, day, stars in records],
        ["subject", "author", "time", "rating"],
        orient="row",
    )
    features = add_history_features(rows.with_columns(release_date=pl.lit(None, pl.Date)))
    for (name, day, _), row in zip(records, features.iter_rows(named=True), strict=True):
        earlier = sorted((d, stars) for n, d, stars in records if n == name and d < day)
        recent = [stars for d, stars in earlier if d >= earlier[-10:][0][0]]
        for column, stars in (("consensus", [s for _, s in earlier]), ("recent_consensus", recent)):
            assert row[f"{column}_rating"] == pytest.approx((sum(stars) + 10.8) / (len(stars) + 3))
        assert row["log_author_reviews"] == pytest.approx(np.log1p(len(earlier)))
