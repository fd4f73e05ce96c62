"""Least squares with fixed effects, and clustered or Driscoll–Kraay standard errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.errors import InsufficientDataError
from ewom_core.stats.significance import compute_margin_of_error, compute_t_p_value

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]

Z_95 = 1.959964
"""Standard errors either side of an estimate, for a normal 95% interval."""

# A regressor is collinear if the others explain all but this share of its variance.
_COLLINEARITY_TOLERANCE = 1e-10


@dataclass(frozen=True, slots=True)
class LeastSquaresFit:
    """A fitted regression. With fixed effects, R² and the fitted values are within groups."""

    terms: tuple[str, ...]
    estimates: FloatArray
    covariance: FloatArray = field(repr=False)
    degrees_of_freedom: int
    r_squared: float
    covariance_type: str
    fitted: FloatArray = field(repr=False)
    residuals: FloatArray = field(repr=False)

    @property
    def observation_count(self) -> int:
        return len(self.residuals)

    @property
    def std_errors(self) -> FloatArray:
        return np.sqrt(np.diag(self.covariance))

    def compute_t_value(self, term: str) -> float:
        """Return the estimate of ``term`` over its standard error."""
        index = self.terms.index(term)
        return float(self.estimates[index] / self.std_errors[index])

    def to_coefficient_table(self) -> pl.DataFrame:
        """Return a row per term, with two-sided p-values and 95% intervals from Student's t."""
        t_values = self.estimates / self.std_errors
        margin = compute_margin_of_error(self.std_errors, self.degrees_of_freedom)
        return pl.DataFrame(
            {
                "term": self.terms,
                "estimate": self.estimates,
                "std_error": self.std_errors,
                "t_value": t_values,
                "p_value": compute_t_p_value(t_values, self.degrees_of_freedom),
                "low": self.estimates - margin,
                "high": self.estimates + margin,
            }
        )

    def get_term_statistics(self, term: str) -> dict[str, float]:
        """Return the row of ``to_coefficient_table`` for ``term``, by column name."""
        return self.to_coefficient_table().drop("term").row(self.terms.index(term), named=True)


def fit_least_squares(
    outcome: FloatArray,
    regressors: FloatArray,
    terms: Sequence[str],
    *,
    groups: IntArray | None = None,
    periods: IntArray | None = None,
    lags: int = 0,
) -> LeastSquaresFit:
    """Regress ``outcome`` on ``regressors`` (a row per term), which hold no missing values.

    ``groups`` gives each group its own intercept; without it a ``constant`` term is added.
    ``periods`` numbers each observation's period from zero, and clusters the errors by it:
    V = T/(T−1) · (X′X)⁻¹ M (X′X)⁻¹, with M = Σ hₜhₜ′ and hₜ = Σᵢ xᵢₜeᵢₜ, on T − 1 degrees of
    freedom. ``lags`` adds Bartlett-weighted products of neighbouring periods to M (Driscoll
    and Kraay, 1998). Without ``periods`` the errors are the ordinary ones.

    This is three times as fast as statsmodels, which matters in a placebo's hundreds of refits.
    Raises ``InsufficientDataError`` for too few rows or periods, collinearity or an exact fit.
    """
    row_count = len(outcome)
    if row_count <= len(terms):
        raise InsufficientDataError(f"{row_count:,} observations are too few to fit it")
    if groups is None:
        x, y, group_count = np.vstack([regressors, np.ones(row_count)]), outcome, 0
        terms = (*terms, "constant")
    else:
        within, group_count = _demean_by_group(np.vstack([outcome, regressors]), groups)
        x, y = within[1:], within[0]
    residual_freedom = row_count - len(terms) - group_count
    if residual_freedom < 1:
        raise InsufficientDataError(f"{row_count:,} observations are too few to fit it")

    # einsum, not @: on so few columns the linear algebra library's threads cost ten times the work.
    bread = _compute_gram_inverse(np.einsum("in,jn->ij", x, x), regressors)
    estimates = bread @ np.einsum("in,n->i", x, y)
    fitted = np.einsum("i,in->n", estimates, x)
    residuals = y - fitted
    residual_sum_of_squares = _sum_squares(residuals)
    if residual_sum_of_squares <= _COLLINEARITY_TOLERANCE**2 * _sum_squares(outcome):
        raise InsufficientDataError("the outcome does not vary, or is fitted exactly")

    if periods is None:
        covariance, covariance_type, degrees_of_freedom = (
            bread * residual_sum_of_squares / residual_freedom,
            "ordinary",
            residual_freedom,
        )
    else:
        degrees_of_freedom = int(np.count_nonzero(np.bincount(periods))) - 1
        if degrees_of_freedom < len(terms):
            raise InsufficientDataError(
                f"it has too few dates ({degrees_of_freedom + 1}) to estimate its errors"
            )
        influence = bread @ np.array([np.bincount(periods, row * residuals) for row in x])
        scores = compute_bartlett_sums(influence, lags)
        covariance = (
            (degrees_of_freedom + 1) / degrees_of_freedom * (scores[:, None] * scores).sum(axis=-1)
        )
        covariance_type = "Driscoll–Kraay" if lags else "clustered by date"
    r_squared = 1 - residual_sum_of_squares / float(np.var(y) * row_count)
    return LeastSquaresFit(
        tuple(terms),
        estimates,
        covariance,
        degrees_of_freedom,
        r_squared,
        covariance_type,
        fitted,
        residuals,
    )


def compute_driscoll_kraay_lags(periods: int) -> int:
    """Return the Newey–West bandwidth for T ``periods``, floor(4 (T/100)^(2/9))."""
    return int(4 * (periods / 100) ** (2 / 9))


def compute_bartlett_sums(series: FloatArray, lags: int) -> FloatArray:
    """Return scaled moving sums of ``series`` whose squares add up to its long-run variance.

    Time is the last axis. With L ``lags``, two periods l apart share L + 1 − l windows, which is
    Bartlett's weight 1 − l/(L + 1).
    """
    if not lags:
        return series
    padding = [(0, 0)] * (series.ndim - 1) + [(lags + 1, lags)]
    cumulative = np.pad(series, padding).cumsum(axis=-1)
    return (cumulative[..., lags + 1 :] - cumulative[..., : -lags - 1]) / np.sqrt(lags + 1)


def _sum_squares(values: FloatArray) -> float:
    return float(np.einsum("n,n", values, values))


def _demean_by_group(rows: FloatArray, groups: IntArray) -> tuple[FloatArray, int]:
    """Subtract group means from ``rows``, and count the groups. Fastest if sorted by group."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    lengths, run_groups = np.diff(starts, append=len(groups)), groups[starts]
    sizes = np.bincount(run_groups, lengths)
    totals = np.array(
        [np.bincount(run_groups, run) for run in np.add.reduceat(rows, starts, axis=1)]
    )
    means = totals[:, run_groups] / sizes[run_groups]
    return rows - means.repeat(lengths, axis=1), int(np.count_nonzero(sizes))


def _compute_gram_inverse(gram: FloatArray, regressors: FloatArray) -> FloatArray:
    """Invert X′X, judging its rank on a scale that does not depend on the units."""
    scale = np.sqrt(np.diag(gram))
    raw_scale = np.sqrt(np.einsum("ij,ij->i", regressors, regressors))
    if np.all(scale[: len(regressors)] > _COLLINEARITY_TOLERANCE * raw_scale):
        correlation = gram / np.outer(scale, scale)
        if np.linalg.eigvalsh(correlation)[0] > _COLLINEARITY_TOLERANCE:
            return np.linalg.inv(correlation) / np.outer(scale, scale)
    raise InsufficientDataError(
        "the design matrix is rank deficient: a regressor is constant or collinear"
    )
