"""CP completion of a user × item × aspect tensor (Wang, Liu and Yu, 2012).

Slice 0 holds the overall ratings. With that slice alone, this is matrix factorization.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ewom_core.analyses.recommender.rating_pairs import (
    Indices,
    RatingData,
    build_inner_splits,
    compute_rmse,
    sum_by_group,
)
from ewom_core.stats.regression import FloatArray

DEFAULT_RANK, DEFAULT_PENALTY, ALS_ITERATION_COUNT = 2, 0.1, 60

_RANK_GRID = (1, 2, 3, 5)
_PENALTY_GRID = (0.1, 1.0, 10.0)


@dataclass(frozen=True, slots=True)
class CpFactors:
    """The factor matrices U, V and W, each with a column per component."""

    users: FloatArray
    items: FloatArray
    slices: FloatArray

    def compute_entries(self, users: Indices, items: Indices) -> FloatArray:
        """Return Σ_r U_ur · V_ir · W_ar, with a row per user–item pair and a column per slice."""
        return (self.users[users] * self.items[items]) @ self.slices.T


def fit_cp_decomposition(
    users: Indices,
    items: Indices,
    values: FloatArray,
    shape: tuple[int, int],
    *,
    rank: int = DEFAULT_RANK,
    penalty: float = DEFAULT_PENALTY,
    seed: int = 0,
) -> CpFactors:
    """Fit a CP decomposition of ``rank`` components by alternating ridge regressions.

    Minimizes Σ_observed (T − Σ_r U V W)² + ``penalty`` · (‖U‖² + ‖V‖² + ‖W‖²). ``values`` has a row
    per pair of ``users`` and ``items`` and a column per slice, with NaN for missing entries.
    ``shape`` is the numbers of users and items, and ``seed`` determines the initial factors.
    """
    from scipy.sparse import csr_array

    rng = np.random.default_rng(seed)
    # The user factors are solved first, so they need no initial value.
    item_factors, slice_factors = (
        rng.normal(1, 0.3, (size, rank)) for size in (shape[1], values.shape[1])
    )
    observed, zero_filled = (~np.isnan(values)).astype(np.float64), np.nan_to_num(values)
    pair_count = len(users)
    user_incidence, item_incidence = (
        csr_array((np.ones(pair_count), (indices, np.arange(pair_count))), shape=(size, pair_count))
        for indices, size in zip((users, items), shape, strict=True)
    )
    solve_ridge = partial(_solve_batched_ridge, penalty=penalty)
    for _ in range(ALS_ITERATION_COUNT):
        # Summing over the slices first leaves one rank × rank matrix for each pair.
        grams = observed @ _compute_outer_products(slice_factors)
        targets = zero_filled @ slice_factors
        user_factors = solve_ridge(
            user_incidence @ (grams * _compute_outer_products(item_factors).take(items, 0)),
            user_incidence @ (targets * item_factors.take(items, 0)),
        )
        item_factors = solve_ridge(
            item_incidence @ (grams * _compute_outer_products(user_factors).take(users, 0)),
            item_incidence @ (targets * user_factors.take(users, 0)),
        )
        pair_factors = user_factors.take(users, 0) * item_factors.take(items, 0)
        slice_factors = solve_ridge(
            observed.T @ _compute_outer_products(pair_factors), zero_filled.T @ pair_factors
        )
    return CpFactors(user_factors, item_factors, slice_factors)


@dataclass(frozen=True, slots=True)
class TensorModel:
    """CP factors, and the mean ratings for cold starts. The mean of an unseen index is NaN."""

    factors: CpFactors
    user_means: FloatArray
    item_means: FloatArray
    mean: float

    def predict(self, users: Indices, items: Indices) -> FloatArray:
        """Return the overall rating for each pair of ``users`` and ``items``.

        If one of the two is unseen, return the other's mean. If both are, return the global mean.
        """
        user_means, item_means = self.user_means[users], self.item_means[items]
        fallback = np.where(np.isnan(item_means), user_means, item_means)
        fallback = np.nan_to_num(fallback, nan=self.mean)
        is_cold_start = np.isnan(user_means + item_means)
        return np.where(is_cold_start, fallback, self.factors.compute_entries(users, items)[:, 0])


def fit_tensor_model(
    train: RatingData, *, with_aspects: bool, rank: int, penalty: float
) -> TensorModel:
    """Factorize the ratings of ``train`` and, if ``with_aspects``, its ``lexicon_stars``."""
    ratings = train.ratings[:, None]
    values = np.hstack([ratings, train.lexicon_stars]) if with_aspects else ratings
    factors = fit_cp_decomposition(
        train.users, train.items, values, train.shape, rank=rank, penalty=penalty
    )
    with np.errstate(invalid="ignore"):
        user_means, item_means = (
            sum_by_group(indices, ratings, size)[:, 0] / np.bincount(indices, minlength=size)
            for indices, size in zip((train.users, train.items), train.shape, strict=True)
        )
    return TensorModel(factors, user_means, item_means, float(ratings.mean()))


def tune_tensor_model(train: RatingData, *, with_aspects: bool) -> tuple[int, float]:
    """Return the rank and penalty with the lowest RMSE on one inner fold of ``train``.

    The search stops at the first rank that does not improve on the lower ones.
    """
    training, validation = build_inner_splits(train, min_validation_count=1)[0]

    def compute_loss(rank: int, penalty: float) -> float:
        model = fit_tensor_model(training, with_aspects=with_aspects, rank=rank, penalty=penalty)
        return compute_rmse(model.predict(validation.users, validation.items), validation.ratings)

    trials = []
    for rank in _RANK_GRID:
        trials += [(compute_loss(rank, penalty), rank, penalty) for penalty in _PENALTY_GRID]
        if min(trials)[1] < rank:
            break
    return min(trials)[1:]


def _compute_outer_products(rows: FloatArray) -> FloatArray:
    """Return the flattened outer product of each of ``rows`` with itself."""
    return np.einsum("nr,ns->nrs", rows, rows).reshape(len(rows), -1)


def _solve_batched_ridge(grams: FloatArray, targets: FloatArray, *, penalty: float) -> FloatArray:
    """Solve each row's normal equations by Gauss–Jordan, which beats LAPACK at these ranks."""
    rank = targets.shape[1]
    system = np.empty((rank, rank + 1, len(targets)))
    system[:, :rank], system[:, rank] = grams.T.reshape(rank, rank, -1), targets.T
    system[range(rank), range(rank)] += penalty
    for index in range(rank):
        pivot_row = system[index] / system[index, index]
        system -= system[:, index, None] * pivot_row
        system[index] = pivot_row
    return np.ascontiguousarray(system[:, rank].T)
