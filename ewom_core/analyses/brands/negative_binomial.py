"""Negative binomial (NB2) regression with an intercept for each group, computed in batches.

statsmodels needs the whole design matrix in memory, which is too large at ten million posts.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ewom_core.stats.regression import FloatArray, IntArray

_BATCH_SIZE = 100_000
_MAX_ITERATION_COUNT = 100
_CONVERGENCE_TOLERANCE = 1e-12


@dataclass(frozen=True, slots=True)
class BatchedDesignMatrix:
    """The columns of ``terms``, then a dummy for each of the zero-based ``group_ids``."""

    terms: pl.DataFrame
    group_ids: np.ndarray

    def iter_batches(self) -> Iterator[tuple[slice, FloatArray]]:
        """Yield each batch's slice of the rows, and its dense design matrix."""
        dummies = np.eye(int(self.group_ids.max()) + 1)
        for start in range(0, len(self.group_ids), _BATCH_SIZE):
            rows = slice(start, start + _BATCH_SIZE)
            terms = self.terms[rows].cast(pl.Float64).to_numpy()
            group_dummies = dummies[self.group_ids[rows]]
            yield rows, np.hstack([terms, group_dummies])


@dataclass(frozen=True, slots=True)
class NegativeBinomialFit:
    """The coefficients of the terms, without intercepts. Without convergence, errors are NaN."""

    estimates: FloatArray
    std_errors: FloatArray


def fit_negative_binomial(
    design: BatchedDesignMatrix, counts: np.ndarray, cluster_ids: IntArray
) -> NegativeBinomialFit:
    """Regress ``counts`` on ``design`` with a log link, clustering by zero-based ``cluster_ids``.

    The dispersion is the maximum-likelihood estimate given the means of a first fit, in which it
    is one. The cluster-robust errors have the small-sample correction of Stata and statsmodels.
    """
    group_means = np.bincount(design.group_ids, counts) / np.bincount(design.group_ids)
    term_count = design.terms.width
    start = np.concatenate([np.zeros(term_count), np.log(group_means)])
    initial_estimates, _ = _run_newton_method(design, counts, 1.0, start)
    alpha = _estimate_dispersion(design, counts, initial_estimates)
    estimates, information = _run_newton_method(design, counts, alpha, initial_estimates)
    if information is None:
        return NegativeBinomialFit(estimates[:term_count], np.full(term_count, np.nan))
    bread = np.linalg.pinv(information)[:term_count]
    row_count, cluster_count = len(counts), int(cluster_ids.max()) + 1
    influences = np.zeros((term_count, cluster_count))
    for rows, x in design.iter_batches():
        mean = np.exp(x @ estimates)
        score_factors = (counts[rows] - mean) / (1 + alpha * mean)
        for term_influences, weights in zip(influences, bread @ x.T, strict=True):
            np.add.at(term_influences, cluster_ids[rows], weights * score_factors)
    correction = (
        cluster_count / (cluster_count - 1) * (row_count - 1) / (row_count - len(estimates))
    )
    variances = correction * np.einsum("ij,ij->i", influences, influences)
    return NegativeBinomialFit(estimates[:term_count], np.sqrt(variances))


def _run_newton_method(
    design: BatchedDesignMatrix, counts: np.ndarray, alpha: float, start: FloatArray
) -> tuple[FloatArray, FloatArray | None]:
    """Return the estimates and their observed information, which is None without convergence.

    A step that lowers the likelihood is halved.
    """
    estimates, step, best_likelihood = start, np.zeros_like(start), -np.inf
    for _ in range(_MAX_ITERATION_COUNT):
        likelihood, score, information = _compute_likelihood_derivatives(
            design, counts, alpha, estimates + step
        )
        if not likelihood >= best_likelihood - _CONVERGENCE_TOLERANCE * abs(best_likelihood):
            step = step / 2
            continue
        estimates, best_likelihood = estimates + step, likelihood
        step = np.linalg.pinv(information) @ score
        if step @ score < _CONVERGENCE_TOLERANCE:
            return estimates, information
    return estimates, None


def _compute_likelihood_derivatives(
    design: BatchedDesignMatrix, counts: np.ndarray, alpha: float, estimates: FloatArray
) -> tuple[float, FloatArray, FloatArray]:
    """Return the log likelihood up to a constant, its gradient, and its negative Hessian."""
    likelihood, score = 0.0, np.zeros_like(estimates)
    information = np.zeros((len(estimates), len(estimates)))
    for rows, x in design.iter_batches():
        y, log_mean = counts[rows], (x @ estimates).clip(-200, 200)
        mean = np.exp(log_mean)
        likelihood += np.sum(y * log_mean - (y + 1 / alpha) * np.log1p(alpha * mean))
        score += x.T @ ((y - mean) / (1 + alpha * mean))
        information += (x.T * (mean * (1 + alpha * y) / (1 + alpha * mean) ** 2)) @ x
    return likelihood, score, information


def _estimate_dispersion(
    design: BatchedDesignMatrix, counts: np.ndarray, estimates: FloatArray
) -> float:
    """Return the alpha that maximizes the likelihood of ``counts``, with ``estimates`` fixed."""
    from scipy.optimize import minimize_scalar
    from scipy.special import gammaln

    means = [(rows, np.exp(x @ estimates)) for rows, x in design.iter_batches()]
    values, frequencies = np.unique(counts, return_counts=True)

    def compute_loss(log_alpha: float) -> float:
        shape = np.exp(-log_alpha)
        count_term = frequencies @ (gammaln(values + shape) - gammaln(shape) + values * log_alpha)
        mean_term = sum((counts[rows] + shape) @ np.log1p(mean / shape) for rows, mean in means)
        return mean_term - count_term

    return float(np.exp(minimize_scalar(compute_loss, bounds=(-6, 5), options={"xatol": 0.01}).x))
