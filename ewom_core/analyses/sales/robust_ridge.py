"""Ridge regression under Huber loss, with the penalty from generalized cross-validation."""

from typing import Any

import numpy as np

from ewom_core.stats.regression import FloatArray

_PENALTY_GRID = np.geomspace(0.5, 5e5, 19)
# Standard generalized cross-validation undersmooths on small samples. Counting each degree of
# freedom 1.4 times is the conventional correction.
_GCV_INFLATION_FACTOR = 1.4
_IRLS_ITERATION_COUNT = 3


def estimate_robust_scale(values: FloatArray) -> float:
    """Return the median of ``abs(values)``, floored at a quarter of their mean and at 1e-6."""
    magnitudes = np.abs(values)
    return max(float(np.median(magnitudes)), float(magnitudes.mean()) / 4, 1e-6)


def fit_robust_ridge(design: Any, outcome: FloatArray) -> FloatArray:
    """Regress ``outcome`` on a dense or sparse ``design``, and return the coefficients.

    No intercept is added, and an all-zero column gets a coefficient of zero. The penalty is
    selected on a winsorized outcome, and the fit is by iteratively reweighted least squares.
    """
    coefficients = np.zeros(design.shape[1])
    nonzero_columns = np.flatnonzero(abs(design).sum(axis=0))
    x = design[:, nonzero_columns]
    eigenvalues, eigenvectors = np.linalg.eigh(_compute_weighted_gram(x, np.ones(len(outcome))))
    eigenvalues = eigenvalues.clip(0)

    fitted = x @ (eigenvectors @ (eigenvectors.T @ (x.T @ outcome) / (eigenvalues + 1)))
    clip_bound = max(4 * estimate_robust_scale(outcome - fitted), estimate_robust_scale(outcome))
    winsorized = fitted + np.clip(outcome - fitted, -clip_bound, clip_bound)
    projected = eigenvectors.T @ (x.T @ winsorized)
    inverse = 1 / (eigenvalues + _PENALTY_GRID[:, None])
    squared_errors = winsorized @ winsorized - (
        projected**2 * inverse * (2 - eigenvalues * inverse)
    ).sum(axis=1)
    residual_dof = (
        len(outcome) - _GCV_INFLATION_FACTOR * (eigenvalues * inverse).sum(axis=1)
    ).clip(1e-6)
    best_index = np.argmin(squared_errors.clip(1e-12) / residual_dof**2)

    estimates = eigenvectors @ (projected * inverse[best_index])
    for _ in range(_IRLS_ITERATION_COUNT):
        absolute_residuals = np.abs(outcome - x @ estimates)
        weights = 1 / np.maximum(absolute_residuals / estimate_robust_scale(absolute_residuals), 1)
        penalty = _PENALTY_GRID[best_index] * weights.mean() * np.eye(len(nonzero_columns))
        estimates = np.linalg.solve(
            _compute_weighted_gram(x, weights) + penalty, x.T @ (weights * outcome)
        )
    coefficients[nonzero_columns] = estimates
    return coefficients


def _compute_weighted_gram(x: Any, weights: FloatArray) -> FloatArray:
    scaled = x * np.sqrt(weights)[:, None]
    gram = scaled.T @ scaled
    return gram if isinstance(gram, np.ndarray) else gram.toarray()
