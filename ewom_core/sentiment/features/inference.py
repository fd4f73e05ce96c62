"""The forward pass of DAN2 and the SVM, in NumPy so that scoring does not import scikit-learn."""

import numpy as np

from ewom_core.stats.regression import FloatArray

MAX_LAYER_COUNT = 30
MAX_LANDMARK_COUNT = 100
IDENTITY_LAYER = (0.0, 1.0, 0.0, 0.0, 0.0)
"""The a, b, c, d and μ of a layer that returns its input."""


def add_intercept(x: FloatArray) -> FloatArray:
    """Prepend a column of ones to ``x``."""
    return np.column_stack([np.ones(len(x)), x])


def compute_angles(x: FloatArray) -> FloatArray:
    """Return θ for each row of ``x``: the angle between (1, x) and (1, …, 1), in radians."""
    z = add_intercept(x)
    return np.arccos((z.sum(axis=1) / np.linalg.norm(z, axis=1) / np.sqrt(z.shape[1])).clip(-1, 1))


def build_layer_inputs(previous_output: FloatArray, theta: FloatArray, mu: float) -> FloatArray:
    """Return a layer's four nodes as columns: 1, ``previous_output``, cos(μθ) and sin(μθ)."""
    phases = mu * theta
    return np.column_stack([np.ones(len(theta)), previous_output, np.cos(phases), np.sin(phases)])


def compute_dan2_scores(x: FloatArray, linear: FloatArray, layers: FloatArray) -> FloatArray:
    """Return the output for each row of ``x``, with a column per network.

    ``linear`` and ``layers`` are as ``linear_`` and ``layers_`` of ``Dan2Regressor``.
    """
    theta, scores = compute_angles(x), add_intercept(x) @ linear.T
    for index, network in enumerate(layers):
        for *coefficients, mu in network:
            scores[:, index] = build_layer_inputs(scores[:, index], theta, mu) @ coefficients
    return scores


def compute_kernel_features(x: FloatArray, landmarks: FloatArray) -> FloatArray:
    """Return the RBF kernel of ``x`` and ``landmarks``, with γ = 1 / columns.

    Without landmarks the kernel is linear, so return ``x``.
    """
    if not len(landmarks):
        return x
    distances = (x**2).sum(axis=1)[:, None] - 2 * x @ landmarks.T + (landmarks**2).sum(axis=1)
    return np.exp(-distances / x.shape[1])


def compute_svm_scores(x: FloatArray, linear: FloatArray, landmarks: FloatArray) -> FloatArray:
    """Return the decision values for each row of ``x``, with a column per row of ``linear``."""
    return add_intercept(compute_kernel_features(x, landmarks)) @ linear.T
