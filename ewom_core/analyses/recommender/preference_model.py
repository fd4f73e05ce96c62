"""The preference model: a rating as a sum of named components, which explain each prediction.

It is a stacked model. User and item features are computed on four inner folds and their weights
are fitted on the fifth, in rotation, so no feature is weighted on a rating that it includes.
"""

from dataclasses import dataclass

import numpy as np

from ewom_core.analyses.recommender.bias_model import BiasModel, BiasPenalties, fit_bias_model
from ewom_core.analyses.recommender.rating_pairs import (
    MAX_RATING,
    MIN_RATING,
    Indices,
    RatingData,
    build_inner_splits,
    sum_by_group,
)
from ewom_core.stats.regression import FloatArray

GENERAL_COMPONENTS = ("generosity", "quality", "similar_people")
"""The column names of the user, item and latent components. One for each aspect follows them."""

_LATENT_DIMENSION_COUNT = 16
_POWER_ITERATION_COUNT = 12
_STRENGTH_PRIOR_WEIGHT = 5.0
_ATTENTION_PRIOR_WEIGHT = 3.0
_SENSITIVITY_PRIOR_WEIGHT = 20.0
_DEGREE_SMOOTHING = 10.0
_RIDGE_PENALTY_GRID = np.geomspace(30, 1e6, 10)
_STACKING_SAMPLE_SIZE = 200_000


@dataclass(frozen=True, slots=True)
class PreferenceFeatures:
    """The user and item features computed from one set of ratings and their texts."""

    bias_model: BiasModel
    user_features: FloatArray
    """A row per user: four kinds of bias, the log rating count, and ``attention``."""
    item_features: FloatArray
    """A row per item: the same, and ``strengths``."""
    strengths: FloatArray
    """(items, aspects): the item's aspect stars minus the aspect's mean, shrunk towards zero."""
    attention: FloatArray
    """(users, aspects): the aspect's share of the user's mentions, minus its overall share."""
    sensitivity: FloatArray
    """(users, aspects): the covariance of the user's rating residuals with ``strengths``."""
    user_factors: FloatArray
    """(users, 2, dimensions): latent factors of the residuals, and of who rated what."""
    item_factors: FloatArray

    def build_feature_blocks(
        self, users: Indices, items: Indices
    ) -> tuple[list[FloatArray], FloatArray]:
        """Return the regressors for the pairs of ``users`` and ``items``.

        The list has a matrix for each of ``GENERAL_COMPONENTS``. The array, of shape
        (pairs, aspects, 2), holds ``strengths`` times ``attention`` and times ``sensitivity``.
        """
        bias_product = self.bias_model.user_biases[users] * self.bias_model.item_biases[items]
        general_blocks = [
            self.user_features[users],
            np.column_stack([self.item_features[items], bias_product]),
            np.einsum("nkr,nkr->nk", self.user_factors[users], self.item_factors[items]),
        ]
        preferences = np.stack([self.attention[users], self.sensitivity[users]], axis=-1)
        return general_blocks, self.strengths[items][..., None] * preferences

    def build_design_matrix(self, users: Indices, items: Indices) -> FloatArray:
        """Return the feature blocks side by side, with the aspect block summed over aspects."""
        general_blocks, aspect_block = self.build_feature_blocks(users, items)
        return np.hstack([*general_blocks, aspect_block.sum(axis=1)])


@dataclass(frozen=True, slots=True)
class PreferenceModel:
    """A fitted model. ``offsets`` and ``weights`` follow the columns of the design matrix."""

    features: PreferenceFeatures
    offsets: FloatArray
    weights: FloatArray
    intercept: float

    @property
    def aspect_weights(self) -> FloatArray:
        """(users, aspects): the stars that a user adds, relative to others, per strength star."""
        features = self.features
        return self.weights[-2] * features.attention + self.weights[-1] * features.sensitivity

    def compute_components(self, users: Indices, items: Indices) -> FloatArray:
        """Return the stars added to ``intercept``, with a row per pair of ``users`` and ``items``.

        The columns are ``GENERAL_COMPONENTS``, then the aspects.
        """
        general_blocks, aspect_block = self.features.build_feature_blocks(users, items)
        boundaries = np.cumsum([block.shape[1] for block in general_blocks])
        *block_weights, aspect_weights = np.split(self.weights, boundaries)
        *block_offsets, _ = np.split(self.offsets, boundaries)
        blocks = zip(general_blocks, block_offsets, block_weights, strict=True)
        components = [(block - offsets) @ weights for block, offsets, weights in blocks]
        components[0] += self.features.bias_model.user_biases[users]
        components[1] += self.features.bias_model.item_biases[items]
        return np.column_stack([*components, aspect_block @ aspect_weights])

    def predict(self, users: Indices, items: Indices) -> FloatArray:
        """Return the unclipped rating for each pair of ``users`` and ``items``."""
        return self.intercept + self.compute_components(users, items).sum(axis=1)


def fit_preference_model(train: RatingData, penalties: BiasPenalties) -> PreferenceModel:
    """Fit a bias model to ``train``, then a ridge regression of its out-of-fold residuals."""
    features = _compute_preference_features(train, penalties)
    designs = [features.build_design_matrix(train.users[:0], train.items[:0])]
    fold_residuals = [np.empty(0)]
    splits = build_inner_splits(train, min_validation_count=_STACKING_SAMPLE_SIZE)
    for training, validation in splits:
        fold_features = _compute_preference_features(training, penalties)
        users, items = validation.users, validation.items
        designs.append(fold_features.build_design_matrix(users, items))
        fold_residuals.append(validation.ratings - fold_features.bias_model.predict(users, items))
    design, residuals = np.vstack(designs), np.concatenate(fold_residuals)
    offsets = design.mean(axis=0)
    offsets[-2:] = 0  # An aspect must contribute zero for a user with no preference for it.
    design -= offsets
    scales = np.sqrt(np.mean(design**2, axis=0))
    scales[scales < 1e-9] = np.inf
    design /= scales
    weights = _fit_ridge_gcv(design, residuals - residuals.mean()) / scales
    intercept = features.bias_model.mean + float(residuals.mean())
    return PreferenceModel(features, offsets, weights, intercept)


def _fit_ridge_gcv(design: FloatArray, target: FloatArray) -> FloatArray:
    """Return the ridge coefficients at the penalty that minimizes generalized cross-validation."""
    eigenvalues, eigenvectors = np.linalg.eigh(design.T @ design)
    projections = eigenvectors.T @ (design.T @ target)
    penalized = eigenvalues + _RIDGE_PENALTY_GRID[:, None]
    weights = projections / penalized
    explained = (weights * (2 * projections - eigenvalues * weights)).sum(axis=1)
    degrees_of_freedom = len(target) - (eigenvalues / penalized).sum(axis=1)
    return eigenvectors @ weights[np.argmin((target @ target - explained) / degrees_of_freedom**2)]


def _compute_preference_features(train: RatingData, penalties: BiasPenalties) -> PreferenceFeatures:
    """Derive user and item biases, aspect statistics and latent factors from ``train``."""
    users, items, (user_count, item_count) = train.users, train.items, train.shape
    # The two indicators distinguish users who give extreme ratings, and polarizing items.
    extremes = (1.0 * (train.ratings == rating) for rating in (MAX_RATING, MIN_RATING))
    targets = train.ratings, train.review_stars, *extremes
    bias_models = [fit_bias_model(train, values, penalties) for values in targets]
    residuals = train.ratings - bias_models[0].predict(users, items)
    user_degrees = np.bincount(users, minlength=user_count)
    item_degrees = np.bincount(items, minlength=item_count)

    is_mentioned = ~np.isnan(train.aspect_stars)
    stars = np.where(is_mentioned, train.aspect_stars, 0)
    aspect_means = stars.sum(axis=0) / is_mentioned.sum(axis=0).clip(1)
    deviations = np.where(is_mentioned, stars - aspect_means, 0)
    item_mention_counts = sum_by_group(items, is_mentioned, item_count)
    item_sums = sum_by_group(items, deviations, item_count)
    strengths = item_sums / (item_mention_counts + _STRENGTH_PRIOR_WEIGHT)

    shares = is_mentioned / is_mentioned.sum(axis=1, keepdims=True).clip(1)
    shares -= shares.sum(axis=1, keepdims=True) * shares.sum(axis=0) / max(shares.sum(), 1)
    user_attention, item_attention = (
        sum_by_group(indices, shares, len(degrees)) / (degrees[:, None] + _ATTENTION_PRIOR_WEIGHT)
        for indices, degrees in ((users, user_degrees), (items, item_degrees))
    )

    # Leave out the user's review, because its text is correlated with its rating.
    leave_one_out_strengths = (item_sums[items] - deviations) / (
        item_mention_counts[items] - is_mentioned + _STRENGTH_PRIOR_WEIGHT
    )
    sensitivity = sum_by_group(users, residuals[:, None] * leave_one_out_strengths, user_count)
    sensitivity /= (user_degrees + _SENSITIVITY_PRIOR_WEIGHT)[:, None]

    user_factors, item_factors = zip(
        *(_compute_latent_factors(train, values) for values in (residuals, np.ones(len(users)))),
        strict=True,
    )
    user_biases = [model.user_biases for model in bias_models]
    item_biases = [model.item_biases for model in bias_models]
    return PreferenceFeatures(
        bias_models[0],
        np.column_stack([*user_biases, np.log1p(user_degrees), user_attention]),
        np.column_stack([*item_biases, np.log1p(item_degrees), strengths, item_attention]),
        strengths,
        user_attention,
        sensitivity,
        np.stack(user_factors, axis=1),
        np.stack(item_factors, axis=1),
    )


def _compute_latent_factors(train: RatingData, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return user and item factors of the truncated SVD of ``values``, by subspace iteration.

    The matrix is degree-normalized first, or the most active users and items would dominate it.
    """
    from scipy.sparse import csr_array

    user_scales, item_scales = (
        (np.bincount(indices, minlength=size) + _DEGREE_SMOOTHING) ** -0.5
        for indices, size in zip((train.users, train.items), train.shape, strict=True)
    )
    scaled = values * user_scales[train.users] * item_scales[train.items]
    matrix = csr_array((scaled, (train.users, train.items)), shape=train.shape)
    item_count = train.shape[1]
    basis_shape = item_count, min(_LATENT_DIMENSION_COUNT, item_count)
    basis = np.random.default_rng(0).normal(size=basis_shape)
    for _ in range(_POWER_ITERATION_COUNT):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis))[0]
    return matrix @ basis, basis
