"""Fixed-effects regressions of an outcome on a signal, with overlap-robust standard errors."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.specification import Specification
from ewom_core.analyses.backtest.variables import (
    build_post_controls,
    build_price_controls,
    compute_forward_outcome,
    compute_signal,
)
from ewom_core.analyses.stocks.regressions import MIN_DATE_COUNT
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count
from ewom_core.stats.regression import (
    BoolArray,
    FloatArray,
    IntArray,
    LeastSquaresFit,
    compute_bartlett_sums,
    compute_driscoll_kraay_lags,
    fit_least_squares,
)
from ewom_core.stats.significance import compute_margin_of_error, compute_t_p_value

MIN_DATES_PER_HORIZON = 5
"""The minimum number of non-overlapping outcomes in a sample."""


@dataclass(frozen=True, slots=True)
class IntervalEstimate:
    """An estimate with its 95% interval and its two-sided test. Fields are table columns."""

    estimate: float
    low: float
    high: float
    t_value: float
    p_value: float
    n: int
    """The number of observations."""
    dates: int
    """The number of distinct dates among them."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a row of ``ESTIMATE_SCHEMA``."""
        return asdict(self)


ESTIMATE_SCHEMA: dict[str, type] = IntervalEstimate.__annotations__


@dataclass(frozen=True, slots=True)
class RegressionSample:
    """The variables of a specification's regression, by stock and date."""

    specification: Specification
    signal: FloatArray
    outcome: FloatArray
    controls: Sequence[FloatArray]

    @property
    def lag_count(self) -> int:
        """The number of Bartlett lags in the standard errors."""
        return choose_lag_count(self.specification, self.signal.shape[1])

    @property
    def complete_mask(self) -> BoolArray:
        """The cells in which every variable is finite."""
        return find_complete_cells([self.signal, self.outcome, *self.controls])

    @property
    def signal_sd(self) -> float:
        """The signal's standard deviation over the complete cells."""
        return float(self.signal[self.complete_mask].std(ddof=1))

    def select_stocks(self, rows: Sequence[int]) -> RegressionSample:
        """Return the subsample of the stocks at the indices ``rows``."""
        controls = [control[rows] for control in self.controls]
        return RegressionSample(self.specification, self.signal[rows], self.outcome[rows], controls)

    def estimate_effect(
        self, *, signal_change: float | None = None, conservative: bool = False
    ) -> IntervalEstimate:
        """Estimate the change in the outcome that follows a rise in the signal.

        Args:
            signal_change: The size of the rise. By default, one standard deviation.
            conservative: Use the larger of the robust and the classical standard error. The
                robust one can be far too small if a few sessions hold all the signal's variance.

        Raises:
            InsufficientDataError: The sample has too few dates or is collinear. The message is
                a clause for a verdict.
        """
        date_count = int(self.complete_mask.any(axis=0).sum())
        min_date_count = max(MIN_DATE_COUNT, MIN_DATES_PER_HORIZON * self.specification.horizon)
        if date_count < min_date_count:
            raise InsufficientDataError(
                f"the signal and the outcome share {format_count(date_count, 'trading session')}, "
                f"and this horizon needs {min_date_count}"
            )
        lag_count = self.lag_count
        fit = fit_fixed_effects(self.outcome, [self.signal], self.controls, lag_count=lag_count)
        std_error, scale = fit.std_errors[0], signal_change or self.signal_sd
        if conservative:
            classical_fit = fit_fixed_effects(self.outcome, [self.signal], self.controls)
            std_error = max(std_error, classical_fit.std_errors[0])
        estimate = fit.estimates[0] * scale
        return build_interval_estimate(
            estimate, std_error * scale, fit.observation_count, date_count, lag_count
        )


def build_regression_sample(grid: MarketGrid, specification: Specification) -> RegressionSample:
    """Compute the variables of ``specification`` over the dates in ``grid.window``."""
    controls = [
        *build_price_controls(grid, specification.target),
        *build_post_controls(grid, specification),
    ]
    return RegressionSample(
        specification,
        signal=compute_signal(grid, specification)[:, grid.window],
        outcome=compute_forward_outcome(grid, specification)[:, grid.window],
        controls=[control[:, grid.window] for control in controls],
    )


def choose_lag_count(specification: Specification, date_count: int) -> int:
    """Return the number of Bartlett lags: 0 for one-session returns, else at least 2 × horizon.

    Bartlett weights discount the overlap, so lags equal to the horizon would omit up to a third
    of the variance.
    """
    if specification.horizon == 1 and specification.target == "return":
        return 0
    return max(2 * specification.horizon, compute_driscoll_kraay_lags(date_count))


def compute_degrees_of_freedom(date_count: int, lag_count: int) -> float:
    """Return the degrees of freedom of a Bartlett variance: 1.5 T / (L + 1), within [1, T − 1]."""
    return max(min(date_count - 1, 1.5 * date_count / (lag_count + 1)), 1)


def compute_bartlett_bias_factor(date_count: int, lag_count: int) -> float:
    """Return the expected ratio of a demeaned series' Bartlett variance to the true variance.

    It is 1 − b + b²/3, with b = (``lag_count`` + 1) / ``date_count``, or 1 without lags. With
    ``compute_degrees_of_freedom``, it is within 1% of Kiefer and Vogelsang's (2005) critical
    values for b < 1/6, and conservative beyond.
    """
    bandwidth = min((lag_count + 1) / date_count, 1) if lag_count else 0
    return 1 - bandwidth + bandwidth**2 / 3


def build_interval_estimate(
    estimate: float, std_error: float, observation_count: int, date_count: int, lag_count: int
) -> IntervalEstimate:
    """Test ``estimate`` against zero, correcting the bias of its Bartlett ``std_error``."""
    degrees_of_freedom = compute_degrees_of_freedom(date_count, lag_count)
    std_error = std_error / np.sqrt(compute_bartlett_bias_factor(date_count, lag_count))
    margin = compute_margin_of_error(std_error, degrees_of_freedom)
    t_value = estimate / std_error if std_error > 0 else np.nan
    return IntervalEstimate(
        estimate=estimate,
        low=estimate - margin,
        high=estimate + margin,
        t_value=t_value,
        p_value=compute_t_p_value(t_value, degrees_of_freedom),
        n=observation_count,
        dates=date_count,
    )


def estimate_mean_by_date(
    values: FloatArray, date_indices: IntArray, lag_count: int
) -> IntervalEstimate:
    """Average ``values`` within each of ``date_indices``, then across dates.

    The standard error is Newey and West's, with ``lag_count`` lags.
    """
    sizes = np.bincount(date_indices)
    daily_means = np.bincount(date_indices, values) / np.maximum(sizes, 1)
    date_count = int(np.count_nonzero(sizes))
    mean = daily_means.sum() / date_count
    norm = np.linalg.norm(compute_bartlett_sums((daily_means - mean) * (sizes > 0), lag_count))
    std_error = norm / np.sqrt(date_count * (date_count - 1)) if date_count > 1 else np.nan
    # Sparse dates overlap less, so the small-sample correction scales the lags by their density.
    effective_lag_count = int(lag_count * date_count / (np.ptp(date_indices) + 1))
    return build_interval_estimate(mean, std_error, len(values), date_count, effective_lag_count)


def find_complete_cells(variables: Sequence[FloatArray]) -> BoolArray:
    """Return the mask of the cells that are finite in all of ``variables``."""
    return np.logical_and.reduce([np.isfinite(values) for values in variables])


def fit_fixed_effects(
    outcome: FloatArray,
    terms: Sequence[FloatArray],
    controls: Sequence[FloatArray],
    *,
    lag_count: int | None = None,
) -> LeastSquaresFit:
    """Regress ``outcome`` on ``terms``, then ``controls``, with stock fixed effects.

    Incomplete cells are dropped, as is a control that is constant within every stock. Standard
    errors are Driscoll–Kraay with ``lag_count`` lags, or classical if it is None. Raises
    ``InsufficientDataError`` if no regressor remains or the design matrix is rank deficient.
    """
    mask = find_complete_cells([outcome, *terms, *controls])
    stock_indices, date_indices = np.nonzero(mask)
    is_same_stock = np.diff(stock_indices) == 0
    control_values = (control[mask] for control in controls)
    regressors = [term[mask] for term in terms]
    regressors += [values for values in control_values if np.any(np.diff(values)[is_same_stock])]
    if not regressors:
        raise InsufficientDataError("the prices never change")
    return fit_least_squares(
        outcome[mask],
        np.array(regressors),
        [str(index) for index in range(len(regressors))],
        groups=stock_indices,
        periods=None if lag_count is None else date_indices,
        lags=lag_count or 0,
    )
