"""DAN2, the dynamic architecture for neural networks of Ghiassi and Saidane (2005).

``Dan2Regressor`` and ``Dan2Classifier`` are scikit-learn estimators.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth
from scipy.optimize import minimize_scalar
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ewom_core.sentiment.features import inference
from ewom_core.stats.regression import FloatArray, IntArray

_DEFAULT_FREQUENCIES = np.arange(1, 301) / 10
_MAX_SCAN_ROWS = 5000
_MIN_RELATIVE_GAIN = 1e-4
_EARLY_STOPPING_LAYERS = 3


class Dan2Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Least squares, then layers F ← a + b·F + c·cos(μθ) + d·sin(μθ), in one network per target.

    Args:
        max_layers: The maximum number of layers after the linear one.
        validation_share: The share of rows held out for early stopping. The depth with the lowest
            validation error is kept. At 0, the training error is used instead.
        standardise: Whether to scale each input to mean 0 and variance 1.
        frequencies: The grid for μ, by default 0.1 to 30 in steps of 0.1. The best value is
            refined between its neighbors.
        random_state: The seed of the validation split.

    Attributes:
        linear_: (targets, 1 + inputs), the intercept and coefficients of layer 0.
        layers_: (targets, depth, 5), each layer's a, b, c, d and μ, padded with identity layers.
        depths_: The number of layers kept in each network.
        errors_: For each network, the training and validation mean squared error at every depth.
    """

    def __init__(
        self,
        *,
        max_layers: int = inference.MAX_LAYER_COUNT,
        validation_share: float = 0.2,
        standardise: bool = True,
        frequencies: Sequence[float] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.max_layers = max_layers
        self.validation_share = validation_share
        self.standardise = standardise
        self.frequencies = frequencies
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit one network to each column of ``y``, on the rows of ``X``."""
        x, targets = validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=float)
        return self._fit_networks(x, targets.astype(float), np.ones(len(x)))

    def predict(self, X: ArrayLike) -> FloatArray:
        """Return the prediction for each row of ``X``, with the dimensions of the fitted ``y``."""
        check_is_fitted(self)
        x = self.scaler_.transform(validate_data(self, X, reset=False, dtype=float))
        scores = inference.compute_dan2_scores(x, self.linear_, self.layers_)
        return scores.reshape(len(x), *self._target_shape)

    def _fit_networks(self, x: FloatArray, targets: FloatArray, sample_weights: FloatArray) -> Self:
        """Fit a network per column of ``targets``, padded to equal depth with identity layers."""
        self._target_shape, self.n_features_in_ = targets.shape[1:], x.shape[1]
        self.scaler_ = StandardScaler(with_mean=self.standardise, with_std=self.standardise).fit(x)
        order = np.random.default_rng(self.random_state).permutation(len(x))
        grid = _DEFAULT_FREQUENCIES if self.frequencies is None else np.sort(self.frequencies)
        fitter = _LayerFitter(
            self.scaler_.transform(x)[order],
            sample_weights[order],
            training_count=len(x) - int(self.validation_share * len(x)),
            frequencies=grid,
        )
        columns = targets.reshape(len(x), -1)[order].T
        linear, networks, self.errors_ = zip(
            *(fitter.fit_layers(target, self.max_layers) for target in columns), strict=True
        )
        self.depths_ = [len(layers) for layers in networks]
        depth = max(self.depths_)
        padded = [
            layers + [inference.IDENTITY_LAYER] * (depth - len(layers)) for layers in networks
        ]
        self.linear_ = np.array(linear)
        self.layers_ = np.array(padded).reshape(len(columns), depth, 5)
        return self


class Dan2Classifier(ClassifierMixin, BaseEstimator):
    """One-versus-rest DAN2: a ``Dan2Regressor`` network per class, fitted to 0/1 targets.

    Args:
        balance: The exponent of the class weights, as in ``compute_sample_weights``.
        random_state: The seed of the validation split.
    """

    def __init__(self, *, balance: float = 0.0, random_state: int | None = 0) -> None:
        self.balance = balance
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit a network for each distinct label in ``y``, on the rows of ``X``."""
        x, labels = validate_data(self, X, y, dtype=float)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        self.networks_ = Dan2Regressor(random_state=self.random_state)._fit_networks(
            x, np.eye(len(self.classes_))[classes], compute_sample_weights(classes, self.balance)
        )
        return self

    def predict_scores(self, X: ArrayLike) -> FloatArray:
        """Return the networks' outputs, of shape (rows, classes). They are not probabilities."""
        check_is_fitted(self)
        return self.networks_.predict(validate_data(self, X, reset=False))

    def predict(self, X: ArrayLike) -> Any:
        """Return the class with the highest score for each row of ``X``, or the first on a tie."""
        indices = self.predict_scores(X).argmax(axis=1)
        return self.classes_[indices]

    def to_arrays(self) -> dict[str, FloatArray]:
        """Return the fitted parameters under their names in a model file."""
        networks = self.networks_
        return {
            "centre": networks.scaler_.mean_,
            "scale": networks.scaler_.scale_,
            "linear": networks.linear_,
            "layers": networks.layers_,
        }


def compute_sample_weights(classes: IntArray, balance: float) -> FloatArray:
    """Return each row's class size to the power −``balance``, scaled to a mean of 1.

    At 0 all rows have equal weight, and at 1 all ``classes`` have equal total weight.
    """
    weights = np.bincount(classes)[classes] ** -float(balance)
    return weights / weights.mean()


class _LayerFitter:
    """Fits layers to the first ``training_count`` rows of ``x``, and validates on the others."""

    def __init__(
        self,
        x: FloatArray,
        sample_weights: FloatArray,
        *,
        training_count: int,
        frequencies: FloatArray,
    ) -> None:
        self.x, self.theta, self.frequencies = x, inference.compute_angles(x), frequencies
        self.sqrt_weights = np.sqrt(sample_weights)
        self.training_rows = slice(training_count)
        self.validation_rows = slice(training_count if training_count < len(x) else 0, None)
        # The sinusoids are the same for every layer and target, so they are computed once.
        self.scan_rows = slice(min(training_count, _MAX_SCAN_ROWS))
        phases = np.outer(frequencies, self.theta[self.scan_rows])
        sinusoids = np.stack([np.cos(phases), np.sin(phases)], axis=1)
        self.sinusoids = sinusoids * self.sqrt_weights[self.scan_rows]
        self.gram_matrices = np.einsum("fir,fjr->fij", self.sinusoids, self.sinusoids)

    def fit_layers(
        self, target: FloatArray, max_layers: int
    ) -> tuple[FloatArray, list[tuple[float, ...]], FloatArray]:
        """Return layer 0's coefficients, the layers up to the best depth, and errors by depth."""
        linear, output = self._solve_least_squares(inference.add_intercept(self.x), target)
        layers: list[tuple[float, ...]] = []
        errors, best_depth = [self._compute_errors(output, target)], 0
        while len(layers) < max_layers and len(layers) - best_depth < _EARLY_STOPPING_LAYERS:
            mu = self._optimize_frequency(output, target)
            inputs = inference.build_layer_inputs(output, self.theta, mu)
            coefficients, output = self._solve_least_squares(inputs, target)
            training_error, validation_error = self._compute_errors(output, target)
            if errors[-1][0] - training_error <= _MIN_RELATIVE_GAIN * errors[-1][0]:
                break
            layers.append((*coefficients, mu))
            errors.append([training_error, validation_error])
            if validation_error < errors[best_depth][1]:
                best_depth = len(layers)
        return linear, layers[:best_depth], np.array(errors)

    def _solve_least_squares(
        self, inputs: FloatArray, target: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the coefficients fitted to the training rows, and the output for all rows."""
        rows, scales = self.training_rows, self.sqrt_weights[self.training_rows]
        solution = np.linalg.lstsq(inputs[rows] * scales[:, None], target[rows] * scales, 1e-9)[0]
        return solution.astype(float), inputs @ solution

    def _compute_errors(self, output: FloatArray, target: FloatArray) -> list[float]:
        """Return the weighted mean squared error on the training and on the validation rows."""
        squared_errors = (output - target) ** 2
        return [
            float(np.average(squared_errors[rows], weights=self.sqrt_weights[rows] ** 2))
            for rows in (self.training_rows, self.validation_rows)
        ]

    def _optimize_frequency(self, output: FloatArray, target: FloatArray) -> float:
        """Return the μ that minimizes the training error of a layer on top of ``output``."""

        def compute_loss(mu: float) -> float:
            inputs = inference.build_layer_inputs(output, self.theta, mu)
            return self._compute_errors(self._solve_least_squares(inputs, target)[1], target)[0]

        index = self._scan_frequencies(output, target).argmax()
        bracket = self.frequencies[max(index - 1, 0) : index + 2]
        bounds = bracket[0], bracket[-1]
        return float(minimize_scalar(compute_loss, bounds=bounds, options={"xatol": 2e-3}).x)

    def _scan_frequencies(self, output: FloatArray, target: FloatArray) -> FloatArray:
        """Return the squared error that each frequency removes, given a constant and ``output``."""
        scales = self.sqrt_weights[self.scan_rows]
        basis = orth(inference.add_intercept(output[self.scan_rows]) * scales[:, None])
        residual = target[self.scan_rows] * scales
        residual -= basis @ (basis.T @ residual)
        products = self.sinusoids.reshape(-1, len(scales)) @ np.column_stack([residual, basis])
        moments, projections = np.split(products.reshape(len(self.sinusoids), 2, -1), [1], axis=2)
        ridge = 1e-10 * len(scales) * np.eye(2)
        partial_grams = self.gram_matrices - projections @ projections.mT + ridge
        return (moments * np.linalg.solve(partial_grams, moments)).sum((1, 2))
