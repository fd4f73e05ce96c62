"""Cross-validation of five rating models. All tuning uses the training folds alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ewom_core.analyses.recommender.bias_model import fit_bias_model, tune_bias_penalties
from ewom_core.analyses.recommender.preference_model import fit_preference_model
from ewom_core.analyses.recommender.rating_pairs import (
    FOLD_COUNT,
    MAX_RATING,
    MIN_RATING,
    Indices,
    RatingData,
    UserItemPairs,
    compute_rmse,
)
from ewom_core.analyses.recommender.tensor_model import fit_tensor_model, tune_tensor_model
from ewom_core.formatting import format_signed
from ewom_core.progress import Progress, iter_with_progress
from ewom_core.results import Verdict
from ewom_core.stats.regression import BoolArray, FloatArray
from ewom_core.stats.significance import compute_margin_of_error

RATING_MODEL_NAMES = ("mean", "biases", "factorisation", "tensor", "tastes")
"""The models' public names in result tables. ``tastes`` is the preference model."""

# On large tables, fewer folds and a sample of the authors give a precise enough estimate.
_MAX_PAIR_FOLD_PRODUCT = 150_000
_MAX_PAIR_COUNT = 100_000


@dataclass(frozen=True, slots=True)
class RatingCrossValidation:
    """The held-out predictions of each model, with its accuracy and tuned hyperparameters."""

    predictions: pl.DataFrame = field(repr=False)
    """A row per held-out pair: ``fold``, ``user``, ``item``, ``rating`` and each model's name."""
    tuning: pl.DataFrame = field(repr=False)
    accuracy: pl.DataFrame = field(repr=False)
    notes: tuple[str, ...]

    @property
    def verdict(self) -> Verdict:
        """Whether the preference model's RMSE differs from the bias model's at the 5% level."""
        rows = {row["model"]: row for row in self.accuracy.to_dicts()}
        row = rows["tastes"]
        difference, low, high = (format_signed(row[n], 3) for n in ("difference", "low", "high"))
        evidence = (
            f"on {row['n']:,} held-out ratings its error (RMSE) is {row['rmse']:.3f} stars "
            f"against {rows['biases']['rmse']:.3f}, a difference of {difference} (95% interval "
            f"{low} to {high}); the published tensor method's is {rows['tensor']['rmse']:.3f}."
        )
        baseline = "user and product averages"
        if row["high"] < 0:
            claim = f"The preference model predicts better than {baseline}"
            return Verdict(claim, evidence, effect="positive")
        if row["low"] > 0:
            claim = f"The preference model predicts worse than {baseline}"
            return Verdict(claim, evidence, effect="negative")
        claim = f"No evidence that the preference model beats {baseline}"
        return Verdict(claim, evidence, effect="none")


def run_cross_validation(
    pairs: UserItemPairs,
    build_training_data: Callable[[BoolArray], RatingData],
    *,
    progress: Progress | None = None,
) -> RatingCrossValidation:
    """Predict the ratings of each fold of ``pairs`` from the other folds, with every model.

    ``build_training_data`` receives a mask over ``pairs``, and must use no pair outside it.
    """
    user_stride = math.ceil(len(pairs.users) / _MAX_PAIR_COUNT)
    is_sampled = pairs.users % user_stride == 0
    max_fold_count = max(1, _MAX_PAIR_FOLD_PRODUCT // int(is_sampled.sum()))
    folds = np.unique(pairs.folds[is_sampled])[:max_fold_count]
    fold_tables, tuning_rows = [], []
    for fold in iter_with_progress(folds, progress):
        is_test = is_sampled & (pairs.folds == fold)
        train = build_training_data(is_sampled & ~is_test)
        users, items, ratings = pairs.users[is_test], pairs.items[is_test], pairs.ratings[is_test]
        predictions, hyperparameters = _predict_with_all_models(train, users, items)
        columns = {"fold": int(fold), "user": users, "item": items, "rating": ratings}
        fold_tables.append(pl.DataFrame(columns | predictions))
        tuning_rows.append({"fold": int(fold), **hyperparameters})
    notes = []
    if len(folds) < FOLD_COUNT or user_stride > 1:
        sample = f", for one author in {user_stride}" if user_stride > 1 else ""
        notes.append(f"Accuracy is measured on {len(folds)} of the {FOLD_COUNT} folds{sample}.")
    table = pl.concat(fold_tables)
    return RatingCrossValidation(
        table, pl.DataFrame(tuning_rows), compare_model_rmse(table), tuple(notes)
    )


def _predict_with_all_models(
    train: RatingData, users: Indices, items: Indices
) -> tuple[dict[str, FloatArray], dict[str, float]]:
    """Return each model's clipped predictions, and the hyperparameters tuned on ``train``."""
    penalties = tune_bias_penalties(train)
    hyperparameters = {"user_penalty": penalties[0], "product_penalty": penalties[1]}
    predictions = {
        "mean": np.full(len(users), train.ratings.mean()),
        "biases": fit_bias_model(train, train.ratings, penalties).predict(users, items),
        "tastes": fit_preference_model(train, penalties).predict(users, items),
    }
    for name, with_aspects in (("factorisation", False), ("tensor", True)):
        rank, penalty = tune_tensor_model(train, with_aspects=with_aspects)
        model = fit_tensor_model(train, with_aspects=with_aspects, rank=rank, penalty=penalty)
        predictions[name] = model.predict(users, items)
        hyperparameters |= {f"{name}_rank": rank, f"{name}_penalty": penalty}
    clipped = {name: predictions[name].clip(MIN_RATING, MAX_RATING) for name in RATING_MODEL_NAMES}
    return clipped, hyperparameters


def compare_model_rmse(predictions: pl.DataFrame) -> pl.DataFrame:
    """Return each model's RMSE, and its difference from the bias model's with a 95% interval.

    ``predictions`` is as in ``RatingCrossValidation``. The difference equals the mean paired
    difference in squared error, divided by the sum of the two RMSEs. Its variance is clustered by
    user and by item, and is at least that of either one-way clustering.
    """
    actual, baseline = predictions["rating"].to_numpy(), predictions["biases"].to_numpy()
    baseline_rmse = compute_rmse(baseline, actual)
    clusters = [np.unique(predictions[name], return_inverse=True)[1] for name in ("user", "item")]
    cluster_counts = [max(int(indices.max()) + 1, 2) for indices in clusters]
    rows = []
    for name in RATING_MODEL_NAMES:
        predicted = predictions[name].to_numpy()
        rmse = compute_rmse(predicted, actual)
        loss_differences = (predicted - actual) ** 2 - (baseline - actual) ** 2
        scores = loss_differences / max(rmse + baseline_rmse, 1e-9)
        scores -= scores.mean()
        one_way_variances = [
            np.sum(np.bincount(indices, scores) ** 2) * count / (count - 1)
            for indices, count in zip(clusters, cluster_counts, strict=True)
        ]
        variance = max(sum(one_way_variances) - np.sum(scores**2), *one_way_variances)
        margin = compute_margin_of_error(np.sqrt(variance) / len(scores), min(cluster_counts) - 1)
        difference = rmse - baseline_rmse
        rows.append((name, rmse, difference, difference - margin, difference + margin, len(scores)))
    return pl.DataFrame(rows, ["model", "rmse", "difference", "low", "high", "n"], orient="row")
