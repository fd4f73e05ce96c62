"""The significance level, tests and intervals from Student's t, and adjusted p-values.

In an adjustment, a NaN p-value stays NaN and is not counted as a test.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

SIGNIFICANCE_LEVEL = 0.05


def compute_t_p_value(t_value: Any, degrees_of_freedom: ArrayLike) -> Any:
    """Return the two-sided p-value of ``t_value``, a number or an array."""
    from scipy.special import stdtr

    return 2 * stdtr(degrees_of_freedom, -abs(t_value))


def compute_margin_of_error(std_error: ArrayLike, degrees_of_freedom: ArrayLike) -> Any:
    """Return half the width of the 95% Student's t interval for ``std_error``."""
    from scipy.special import stdtrit

    return stdtrit(degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2) * std_error


def adjust_benjamini_hochberg(p_values: ArrayLike) -> np.ndarray:
    """Adjust ``p_values`` to control the false discovery rate (Benjamini and Hochberg, 1995).

    The i-th smallest of m becomes the minimum over j >= i of m p_j / j.
    """

    def adjust_step_up(ascending: np.ndarray) -> np.ndarray:
        scaled = ascending * len(ascending) / np.arange(1, len(ascending) + 1)
        return np.minimum.accumulate(scaled[::-1])[::-1]

    return _adjust_p_values(p_values, adjust_step_up)


def adjust_holm(p_values: ArrayLike) -> np.ndarray:
    """Adjust ``p_values`` to control the family-wise error rate (Holm, 1979).

    The i-th smallest of m becomes the maximum over j <= i of (m - j + 1) p_j.
    """

    def adjust_step_down(ascending: np.ndarray) -> np.ndarray:
        return np.maximum.accumulate(ascending * np.arange(len(ascending), 0, -1))

    return _adjust_p_values(p_values, adjust_step_down)


def _adjust_p_values(p_values: ArrayLike, adjust: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Apply ``adjust`` to the sorted non-NaN ``p_values``; cap at 1 and restore their positions."""
    # statsmodels' multipletests takes a second to import, and runs a garbage collection per call.
    values = np.asarray(p_values, dtype=float)
    tested = np.flatnonzero(~np.isnan(values))
    order = tested[np.argsort(values.flat[tested])]
    adjusted = np.full(values.shape, np.nan)
    adjusted.flat[order] = np.minimum(adjust(values.flat[order]), 1.0)
    return adjusted
