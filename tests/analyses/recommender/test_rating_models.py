"""The rating models, their cross-validation, and recovery of the demo's planted effects."""

import zlib

import numpy as np
import polars as pl
import pytest

from ewom_core.analyses.recommender import cross_validation
from ewom_core.analyses.recommender.bias_model import fit_bias_model
from ewom_core.analyses.recommender.cross_validation import RATING_MODEL_NAMES, compare_model_rmse
from ewom_core.analyses.recommender.rating_pairs import build_user_item_pairs
from ewom_core.analyses.recommender.tensor_model import (
    CpFactors,
    fit_cp_decomposition,
    fit_tensor_model,
)
from ewom_core.demo.aspects import (
    compare_planted_preferences,
    compare_planted_strengths,
    simulate_guests,
)


@pytest.fixture(scope="module")
def reviews():
    return simulate_guests(guests=150)


@pytest.fixture(scope="module")
def study(build_study, reviews):
    return build_study(reviews)


def test_cp_entries_match_hand_calculation():
    factors = CpFactors(np.array([[1, 2]]), np.array([[0.5, 1.5]]), np.array([[2, 1], [1, 0.5]]))
    assert factors.compute_entries([0], [0])[0] == pytest.approx([4, 2], abs=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_cp_recovers_rank_two_tensor_and_treats_nan_as_missing(seed):
    rng = np.random.default_rng(seed)
    true_factors = CpFactors(*(rng.uniform(0.5, 1.8, (size, 2)) for size in (60, 40, 5)))
    users, items = np.divmod(np.arange(60 * 40), 40)
    values = true_factors.compute_entries(users, items) + rng.normal(0, 0.1, (len(users), 5))
    is_observed = rng.random(len(users)) < 0.3

    def compute_test_rmse(fill_value):
        masked = np.where(is_observed[:, None], values, fill_value)
        factors = fit_cp_decomposition(users, items, masked, (60, 40))
        return np.sqrt(np.mean((factors.compute_entries(users, items) - values)[~is_observed] ** 2))

    assert compute_test_rmse(np.nan) < 0.15
    assert compute_test_rmse(0) > 1


def test_biases_match_exact_ridge_solution(study):
    train = study.pairs.build_rating_data(study.opinions)
    design = np.hstack([np.eye(train.shape[0])[train.users], np.eye(train.shape[1])[train.items]])
    gram = design.T @ design + np.diag(np.repeat([4.0, 9.0], train.shape))
    expected = np.linalg.solve(gram, design.T @ (train.ratings - train.ratings.mean()))
    model = fit_bias_model(train, train.ratings, (4, 9))
    actual = np.concatenate([model.user_biases, model.item_biases])
    assert actual == pytest.approx(expected, abs=1e-4)


def test_tensor_model_falls_back_to_means_on_cold_start(study):
    data = study.pairs.build_rating_data(study.opinions)
    train = data.select_rows((data.users != 0) & (data.items != 0))
    model = fit_tensor_model(train, with_aspects=True, rank=1, penalty=1)
    subsets = train.ratings[train.items == 1], train.ratings[train.users == 1], train.ratings
    expected = [ratings.mean() for ratings in subsets]
    assert model.predict([0, 1, 0], [1, 0, 0]) == pytest.approx(expected)


def test_planted_strengths_and_preferences_are_recovered(study):
    standings = compare_planted_strengths(study)
    assert standings["strength_found"].mean() > 0.85
    assert standings["weakness_found"].mean() > 0.85
    # 95% intervals flag 5% of the four other aspects, with a standard error of 1.7%.
    assert standings["unplanted"].sum() < 0.085 * 4 * len(standings)
    assert compare_planted_preferences(study)["favourite_found"].mean() > 0.85
    assert study.evaluate_models().verdict.effect == "positive"


def test_shuffled_reviews_give_few_strengths_and_no_accuracy_gain(build_study, reviews):
    shuffled = reviews.with_columns(pl.col("text").shuffle(1), pl.col("rating").shuffle(2))
    study = build_study(shuffled)
    assert study.profiles["standing"].is_in(["strength", "weakness"]).mean() < 0.02
    assert study.evaluate_models().verdict.effect == "none"


def test_recommendations_rank_unrated_products_and_components_sum_to_prediction(study, reviews):
    table = study.recommender.recommend_products(["guest_002"], top=100)
    rated_subjects = set(reviews.filter(author="guest_002")["subject"])
    assert set(table["subject"]) == set(reviews["subject"]) - rated_subjects
    assert table["predicted"].is_sorted(descending=True)
    components = table.select("base", "generosity", "quality", "similar_people", "taste")
    assert components.sum_horizontal().to_list() == pytest.approx(table["predicted"].to_list())
    assert "Good on Location, which matters to them" in table["reason"][0]


@pytest.mark.parametrize("aspect_set", ["automatic", "discovered"])
def test_held_out_pairs_do_not_leak_into_any_model(build_study, reviews, aspect_set, monkeypatch):
    monkeypatch.setattr(cross_validation, "_MAX_PAIR_FOLD_PRODUCT", 1)  # Only the first fold.
    keys = reviews["author"] + "|" + reviews["subject"]
    is_test = pl.Series([zlib.crc32(key.encode()) % 5 == 0 for key in keys])

    def predict_first_fold(is_corrupted):
        # These texts would change every tensor slice, and the selection of aspects.
        text = pl.format("Awful pool {}. The pool was awful. The bed was bad.", pl.row_index())
        table = reviews.with_columns(
            text=pl.when(is_corrupted).then(text).otherwise("text"),
            rating=pl.when(is_corrupted).then(1).otherwise("rating"),
        )
        predictions = build_study(table, aspect_set=aspect_set).evaluate_models().predictions
        return predictions.select(RATING_MODEL_NAMES).to_numpy()

    expected = predict_first_fold(False)
    assert len(expected) == is_test.sum()
    np.testing.assert_array_equal(predict_first_fold(is_test), expected)
    assert (predict_first_fold(~is_test & (reviews["rating"] == 5)) != expected).any(axis=0).all()


def test_repeated_and_copied_reviews_share_one_fold():
    rows = pl.DataFrame(
        [("ann", subject, 5.0, "The same words. " * 3) for subject in "abcdef"]
        + [("bob", "a", 1.0, "First"), ("bob", "a", 2.0, "Second")]
        + [(None, "a", 4.0, "Nameless"), (None, "a", 3.0, "Nameless")],
        ["author", "subject", "rating", "text"],
        orient="row",
    )
    pairs = build_user_item_pairs(rows)
    assert set(pairs.hashes[:6]) == {zlib.crc32(b"ann|a")}
    assert pairs.ratings[6:].tolist() == [1.5, 4, 3]


def test_paired_interval_has_nominal_coverage_under_two_way_clustered_errors():
    rng = np.random.default_rng(0)
    users, items = rng.integers(40, size=(2, 600))
    covered_count = 0
    for _ in range(200):
        errors = rng.normal(0, 0.3, (2, 2, 40))
        baseline, candidate = 3 + errors[:, 0, users] + errors[:, 1, items]
        predictions = dict.fromkeys(RATING_MODEL_NAMES, baseline) | {"tastes": candidate}
        table = compare_model_rmse(
            pl.DataFrame({"user": users, "item": items, "rating": 3.0} | predictions)
        )
        covered_count += table["low"][-1] < 0 < table["high"][-1]
    assert 180 <= covered_count <= 199
