"""Association between a term's presence and a class: chi-square, information gain, gain ratio.

Each function takes one contingency table or a stack of them. A table's rows are the term being
present and absent, and its columns are the classes.
"""

import numpy as np

from ewom_core.stats.regression import FloatArray, IntArray

_MIN_EXPECTED_COUNT = 5


def build_presence_tables(present: IntArray, class_sizes: IntArray) -> IntArray:
    """Return each term's table from ``present``, its text count in each of ``class_sizes``."""
    return np.stack([present, class_sizes - present], axis=-2)


def _compute_entropy(counts: IntArray) -> FloatArray:
    """Return the Shannon entropy in bits along the last axis of ``counts``; 0 if all are zero."""
    from scipy.special import entr

    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return entr(shares).sum(axis=-1) / np.log(2)


def compute_information_gain(tables: IntArray) -> FloatArray:
    """Return H(class) − H(class | presence) for each of ``tables``, in bits."""
    conditional_entropy = np.average(_compute_entropy(tables), weights=tables.sum(axis=-1), axis=-1)
    return np.maximum(_compute_entropy(tables.sum(axis=-2)) - conditional_entropy, 0)


def compute_gain_ratio(tables: IntArray) -> FloatArray:
    """Return information gain over H(presence), or 0 for a term in all texts or none."""
    presence_entropy = _compute_entropy(tables.sum(axis=-1))
    return compute_information_gain(tables) / np.where(
        presence_entropy > 0, presence_entropy, np.inf
    )


def _compute_expected_counts(tables: IntArray) -> FloatArray:
    rows, columns = tables.sum(axis=-1, keepdims=True), tables.sum(axis=-2, keepdims=True)
    return rows * columns / rows.sum(axis=-2, keepdims=True)


def compute_chi_square(tables: IntArray) -> FloatArray:
    """Return Σ(O − E)²/E for each of ``tables``, without a continuity correction."""
    expected = _compute_expected_counts(tables)
    return ((tables - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(-2, -1))


def compute_association_p_values(tables: IntArray) -> FloatArray:
    """Return the chi-square p-value of each 2 × 2 table in ``tables``.

    Fisher's exact test is used where an expected count is below 5.
    """
    from scipy.special import chdtrc
    from scipy.stats import fisher_exact

    p_values = chdtrc(1, compute_chi_square(tables))
    is_sparse = _compute_expected_counts(tables).min(axis=(-2, -1)) < _MIN_EXPECTED_COUNT
    distinct, inverse = np.unique(tables[is_sparse], axis=0, return_inverse=True)
    p_values[is_sparse] = np.array([fisher_exact(table).pvalue for table in distinct])[inverse]
    return p_values
