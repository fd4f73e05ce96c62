"""The type of every effect estimate, and the cluster bootstrap that several estimators use."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from ewom_core.stats.regression import FloatArray, IntArray, LeastSquaresFit
from ewom_core.stats.significance import compute_margin_of_error, compute_t_p_value

MIN_CLUSTER_COUNT = 5

_RESAMPLE_COUNT = 499
_ESTIMATE_COLUMNS = ("estimate", "std_error", "p_value", "low", "high")


@dataclass(frozen=True, slots=True)
class EffectEstimate:
    """An estimate from ``n`` units. ``std_error`` is NaN if there are too few clusters."""

    estimate: float
    std_error: float
    degrees_of_freedom: float
    n: int

    @classmethod
    def from_regression(cls, fit: LeastSquaresFit, n: int) -> EffectEstimate:
        """Return the estimate of the first term of ``fit``, reporting ``n`` units."""
        return cls(float(fit.estimates[0]), float(fit.std_errors[0]), fit.degrees_of_freedom, n)

    @classmethod
    def from_resamples(cls, values: FloatArray, cluster_count: int, n: int) -> EffectEstimate:
        """Return an estimate from ``values``: a statistic per row of ``draw_bootstrap_weights``."""
        std_error = (
            float(values[1:].std(ddof=1)) if cluster_count >= MIN_CLUSTER_COUNT else math.nan
        )
        return cls(float(values[0]), std_error, cluster_count - 1, n)

    @property
    def p_value(self) -> float:
        """The two-sided p-value from Student's t. NaN without a positive standard error."""
        if not self.std_error > 0:
            return math.nan
        return float(compute_t_p_value(self.estimate / self.std_error, self.degrees_of_freedom))

    @property
    def low(self) -> float:
        """The lower limit of the 95% confidence interval."""
        return self.estimate - self._margin

    @property
    def high(self) -> float:
        """The upper limit of the 95% confidence interval."""
        return self.estimate + self._margin

    @property
    def _margin(self) -> float:
        return float(compute_margin_of_error(self.std_error, self.degrees_of_freedom))


def build_estimates_table(
    estimates: Mapping[str, EffectEstimate | None], label_column: str
) -> pl.DataFrame:
    """Return a row per estimate that is not None, with its key in ``label_column``."""
    rows = [
        (label, *(getattr(estimate, column) for column in _ESTIMATE_COLUMNS), estimate.n)
        for label, estimate in estimates.items()
        if estimate
    ]
    schema = {
        label_column: pl.String,
        **dict.fromkeys(_ESTIMATE_COLUMNS, pl.Float64),
        "n": pl.Int64,
    }
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None)


def draw_bootstrap_weights(cluster_count: int) -> FloatArray:
    """Return a row of ones, then a row of Bayesian bootstrap weights per resample.

    There are ``cluster_count`` columns. All weights are positive, so no group is ever empty.
    """
    draws = np.random.default_rng(0).exponential(size=(_RESAMPLE_COUNT, cluster_count))
    return np.vstack([np.ones(cluster_count), draws])


def encode_groups(values: IntArray) -> IntArray:
    """Map the distinct ``values`` to consecutive integer codes from zero."""
    return np.unique(values, return_inverse=True)[1]
