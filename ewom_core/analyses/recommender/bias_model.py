"""The baseline rating model: the global mean plus a regularized user bias and item bias."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ewom_core.analyses.recommender.rating_pairs import (
    Indices,
    RatingData,
    build_inner_splits,
    compute_rmse,
)
from ewom_core.stats.regression import FloatArray

BiasPenalties = tuple[float, float]
"""The ridge penalties of the user biases and of the item biases."""

_PENALTY_GRID = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 9.0, 15.0, 30.0, 100.0)
_ALS_ITERATION_COUNT = 10
_TUNING_SAMPLE_SIZE = 20_000


@dataclass(frozen=True, slots=True)
class BiasModel:
    """A fitted baseline. The biases are indexed by user and by item."""

    mean: float
    user_biases: FloatArray
    item_biases: FloatArray

    def predict(self, users: Indices, items: Indices) -> FloatArray:
        """Return the unclipped prediction for each pair of ``users`` and ``items``."""
        return self.mean + self.user_biases[users] + self.item_biases[items]


def fit_bias_model(train: RatingData, values: FloatArray, penalties: BiasPenalties) -> BiasModel:
    """Fit a ridge regression of ``values`` on the users and items of ``train``, by alternation.

    ``values`` has one entry for each row of ``train``. NaN entries are ignored.
    """
    is_observed = ~np.isnan(values)
    users, items = train.users[is_observed], train.items[is_observed]
    user_count, item_count = train.shape
    mean = float(values[is_observed].mean()) if is_observed.any() else 0.0
    centered = values[is_observed] - mean
    user_divisors = np.bincount(users, minlength=user_count) + penalties[0]
    item_divisors = np.bincount(items, minlength=item_count) + penalties[1]
    user_biases = np.zeros(user_count)
    for _ in range(_ALS_ITERATION_COUNT):
        item_biases = np.bincount(items, centered - user_biases[users], item_count) / item_divisors
        user_biases = np.bincount(users, centered - item_biases[items], user_count) / user_divisors
    return BiasModel(mean, user_biases, item_biases)


def tune_bias_penalties(train: RatingData) -> BiasPenalties:
    """Return the penalties with the lowest inner-fold error on ``train``, by coordinate search."""
    splits = build_inner_splits(train, min_validation_count=_TUNING_SAMPLE_SIZE)

    @cache
    def compute_loss(user_penalty: float, item_penalty: float) -> float:
        squared_errors = []
        for training, validation in splits:
            model = fit_bias_model(training, training.ratings, (user_penalty, item_penalty))
            predicted = model.predict(validation.users, validation.items)
            squared_errors.append(compute_rmse(predicted, validation.ratings) ** 2 * len(predicted))
        return sum(squared_errors)

    user_penalty = item_penalty = 3.0
    for _ in range(2):
        user_penalty = min(_PENALTY_GRID, key=lambda penalty: compute_loss(penalty, item_penalty))
        item_penalty = min(_PENALTY_GRID, key=lambda penalty: compute_loss(user_penalty, penalty))
    return user_penalty, item_penalty
