"""S-PLSA and S-PLSA+ (Liu, Huang, An and Yu): reviews as mixtures of sentiment factors.

EM touches only the non-zero counts, and never stores the responsibilities r(z|d,w).
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.stats.regression import FloatArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FloatMatrix = NDArray[np.floating]
"""Single precision when fitting, which halves the run time."""

INITIALIZATION_COUNT, MAX_ITERATIONS, CONVERGENCE_TOLERANCE = 5, 200, 1e-6

_INITIALIZATION_SAMPLE_SIZE = 3000
# A nearly uniform initialization keeps words from getting stuck in the wrong factor.
_DIRICHLET_CONCENTRATION = 20.0
_FOLD_IN_ITERATIONS = 25
# Small enough to stay in the CPU cache between iterations.
_FOLD_IN_BATCH_SIZE = 20_000
_CONVERGENCE_CHECK_INTERVAL = 5
_SMOOTHING = 0.01
# Keeps every probability above zero, and out of the processor's slow subnormal range.
_PROBABILITY_FLOOR = 1e-12


@dataclass(frozen=True, slots=True)
class PlsaModel:
    """Fitted sentiment factors."""

    counts: FloatMatrix = field(repr=False)
    """The pseudo-counts S, a row per factor and a column per word."""
    mean_mixture: FloatArray
    """The training reviews' mean P(z|d), which a review with no vocabulary word is assigned."""

    @property
    def word_probabilities(self) -> FloatMatrix:
        """P(w|z), with a row per factor and a column per word."""
        return _normalize_rows(self.counts)


def run_em_step(
    counts: csr_array,
    mixtures: FloatMatrix,
    word_probabilities: FloatMatrix,
    prior: FloatMatrix | float = 0.0,
) -> tuple[FloatMatrix, FloatMatrix]:
    """Run one EM iteration on the review-by-word ``counts``.

    ``mixtures`` is P(z|d), ``word_probabilities`` is P(w|z), and ``prior`` holds pseudo-counts.
    Return the next P(z|d), and ``prior`` + C(z,w), to which the next P(w|z) is proportional.
    """
    ratios = _compute_count_ratios(counts, mixtures, word_probabilities)
    return _normalize_rows(
        mixtures * (ratios @ word_probabilities.T)
    ), prior + word_probabilities * (ratios.T @ mixtures).T


def compute_log_likelihood(
    counts: csr_array, mixtures: FloatMatrix, word_probabilities: FloatMatrix
) -> float:
    """Return Σ n(d,w) log Σ_z P(z|d) P(w|z), for ``counts`` n and ``mixtures`` P(z|d)."""
    return float(
        (
            counts.data * np.log(_compute_word_probabilities(counts, mixtures, word_probabilities))
        ).sum(dtype=np.float64)
    )


def fit_plsa(counts: csr_array, factor_count: int, *, seed: int = 0) -> PlsaModel:
    """Fit ``factor_count`` factors to the review-by-word ``counts`` by EM.

    The most likely of five Dirichlet initializations from ``seed`` is used. With more than 3,000
    reviews they are compared on a sample, and the best is refined on all the reviews.
    """
    rng = np.random.default_rng(seed)
    counts = counts[np.diff(counts.indptr) > 0].astype(np.float32)
    sample = counts[np.sort(rng.permutation(counts.shape[0])[:_INITIALIZATION_SAMPLE_SIZE])]
    starts = []
    for _ in range(INITIALIZATION_COUNT):
        word_probabilities: FloatMatrix = rng.dirichlet(
            np.full(counts.shape[1], _DIRICHLET_CONCENTRATION), factor_count
        ).astype(np.float32)
        mixtures, expected_counts = _run_em(
            sample, _create_uniform_mixtures(sample, word_probabilities), word_probabilities
        )
        starts.append(
            (
                compute_log_likelihood(sample, mixtures, _normalize_rows(expected_counts)),
                mixtures,
                expected_counts,
            )
        )
    _, mixtures, expected_counts = max(starts, key=lambda start: start[0])
    if sample.shape[0] < counts.shape[0]:
        word_probabilities = _normalize_rows(expected_counts + _SMOOTHING)
        mixtures, expected_counts = _run_em(
            counts, _create_uniform_mixtures(counts, word_probabilities), word_probabilities
        )
    return PlsaModel(expected_counts + _SMOOTHING, mixtures.mean(axis=0, dtype=np.float64))


def infer_mixtures(model: PlsaModel, counts: csr_array) -> FloatArray:
    """Return P(z|d) for each row of ``counts``, with the P(w|z) of ``model`` fixed (folding in).

    Each row's result is independent of the other rows. An empty row gets ``model.mean_mixture``.
    """
    word_probabilities = model.word_probabilities
    nonempty_indices = np.flatnonzero(np.diff(counts.indptr))
    all_mixtures = np.tile(model.mean_mixture, (counts.shape[0], 1))

    def infer_batch(start: int) -> None:
        rows = nonempty_indices[start : start + _FOLD_IN_BATCH_SIZE]
        batch = counts[rows].astype(np.float32)
        # NumPy would otherwise convert the indices to intp on every lookup.
        batch.indices, batch.indptr = batch.indices.astype(np.intp), batch.indptr.astype(np.intp)
        mixtures = _create_uniform_mixtures(batch, word_probabilities)
        for _ in range(_FOLD_IN_ITERATIONS):
            mixtures = _normalize_rows(
                mixtures
                * (
                    _compute_count_ratios(batch, mixtures, word_probabilities)
                    @ word_probabilities.T
                )
            )
        all_mixtures[rows] = mixtures

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        list(pool.map(infer_batch, range(0, len(nonempty_indices), _FOLD_IN_BATCH_SIZE)))
    return all_mixtures


def update_plsa(model: PlsaModel, counts: csr_array, *, forgetting: float = 1.0) -> PlsaModel:
    """Return ``model`` updated with the new reviews' ``counts``, by S-PLSA+'s quasi-Bayes step.

    EM runs with P(w|z) ∝ ηS + C, where η is ``forgetting``, S the model's pseudo-counts and C the
    batch's expected counts. The batch is added to S once, after convergence.
    """
    if not counts.nnz:
        return model
    word_probabilities, counts = model.word_probabilities, counts.astype(np.float32)
    _, totals = _run_em(
        counts,
        _create_uniform_mixtures(counts, word_probabilities),
        word_probabilities,
        forgetting * model.counts,
    )
    return PlsaModel(totals, model.mean_mixture)


def _run_em(
    counts: csr_array,
    mixtures: FloatMatrix,
    word_probabilities: FloatMatrix,
    prior: FloatMatrix | float = 0.0,
) -> tuple[FloatMatrix, FloatMatrix]:
    """Repeat ``run_em_step`` to convergence or ``MAX_ITERATIONS``, and return its result."""
    previous_objective = -np.inf
    for step in range(1, MAX_ITERATIONS + 1):
        mixtures, totals = run_em_step(counts, mixtures, word_probabilities, prior)
        word_probabilities = _normalize_rows(totals)
        if step % _CONVERGENCE_CHECK_INTERVAL == 0:
            # With a prior, the objective that EM increases is the log posterior.
            likelihood = compute_log_likelihood(counts, mixtures, word_probabilities)
            objective = likelihood + float(
                (prior * np.log(word_probabilities, dtype=np.float64)).sum()
            )
            if abs(
                objective - previous_objective
            ) <= _CONVERGENCE_CHECK_INTERVAL * CONVERGENCE_TOLERANCE * abs(likelihood):
                break
            previous_objective = objective
    return mixtures, totals


def _compute_word_probabilities(
    counts: csr_array, mixtures: FloatMatrix, word_probabilities: FloatMatrix
) -> FloatMatrix:
    """Return P(w|d) for each non-zero entry of ``counts``."""
    lengths = np.diff(counts.indptr)
    probabilities = np.zeros(counts.nnz, mixtures.dtype)
    for share, factor in zip(mixtures.T, word_probabilities, strict=True):
        probabilities += share.repeat(lengths) * factor.take(counts.indices)
    return probabilities


def _compute_count_ratios(
    counts: csr_array, mixtures: FloatMatrix, word_probabilities: FloatMatrix
) -> csr_array:
    """Return n(d,w) / P(w|d), with the sparsity pattern of ``counts``."""
    ratios = counts.data / _compute_word_probabilities(counts, mixtures, word_probabilities)
    return type(counts)((ratios, counts.indices, counts.indptr), shape=counts.shape)


def _create_uniform_mixtures(counts: csr_array, word_probabilities: FloatMatrix) -> FloatMatrix:
    """Return a documents-by-factors matrix in which every entry is 1 / factor count."""
    return np.full(
        (counts.shape[0], len(word_probabilities)),
        1 / len(word_probabilities),
        word_probabilities.dtype,
    )


def _normalize_rows(weights: FloatMatrix) -> FloatMatrix:
    floored = weights + _PROBABILITY_FLOOR
    return floored / np.einsum("ij->i", floored)[:, None]
