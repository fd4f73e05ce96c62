"""ARSA (Liu, Huang, An and Yu): autoregression on sales growth, plus lagged sentiment."""

from dataclasses import dataclass, field

import numpy as np

from ewom_core.analyses.sales.options import DEFAULT_FACTOR_COUNT, SEASONALITIES, Seasonality
from ewom_core.analyses.sales.series import (
    SalesSeries,
    SalesSplit,
    estimate_weekday_effects,
    impute_log_sales,
)
from ewom_core.errors import InsufficientDataError
from ewom_core.stats.regression import BoolArray, FloatArray

_MIN_ROWS_PER_COEFFICIENT = 4


@dataclass(frozen=True, slots=True)
class GrowthSeries:
    """Log sales, decomposed into ``naive_log_forecasts`` and the deseasonalized growth ``y``."""

    series: SalesSeries
    seasonality: Seasonality
    lags: int
    y: FloatArray = field(repr=False)
    naive_log_forecasts: FloatArray = field(repr=False)

    @property
    def required_periods(self) -> int:
        """The number of earlier periods that a forecast needs."""
        return self.lags + (8 if self.seasonality == "difference" else 1)

    @property
    def has_history(self) -> BoolArray:
        """The mask of the rows that follow ``required_periods`` periods of their run."""
        return self.series.age >= self.required_periods


@dataclass(frozen=True, slots=True)
class ArsaFit:
    """The coefficients of the sales lags, ``phi``, and of the exogenous lags, ``rho``."""

    phi: FloatArray
    rho: FloatArray
    log_forecasts: FloatArray = field(repr=False)
    """Every row's forecast of log sales."""


def compute_growth_series(
    series: SalesSeries, train_mask: BoolArray, seasonality: Seasonality, lags: int
) -> GrowthSeries:
    """Remove the trend and the weekly pattern from ``series``, for an autoregression on ``lags``.

    With ``seasonality`` "difference", y(t) = log(x(t)/x(t−1)) − log(x(t−7)/x(t−8)). With "weekday",
    y is the log growth of x divided by its weekday factor, which is fitted on ``train_mask``.
    """
    weekday_effects = estimate_weekday_effects(series, train_mask)
    log_sales = impute_log_sales(series, weekday_effects)
    if seasonality == "difference":
        seasonal_growth = series.shift_values(log_sales, 7) - series.shift_values(log_sales, 8)
    else:
        seasonal_growth = weekday_effects - series.shift_values(weekday_effects, 1)
    naive_log_forecasts = series.shift_values(log_sales, 1) + seasonal_growth
    return GrowthSeries(
        series, seasonality, lags, log_sales - naive_log_forecasts, naive_log_forecasts
    )


def select_growth_series(
    series: SalesSeries, split: SalesSplit, seasonality: Seasonality | None, lags: int | None
) -> GrowthSeries:
    """Return the growth series for ``seasonality`` and ``lags``, selecting either if it is None.

    The paper's setting is preferred, then the nearest that leaves enough rows. Weekly series always
    use "weekday". Raises ``InsufficientDataError`` if either side of ``split`` has no usable row.
    """
    methods: tuple[Seasonality, ...] = (
        ("weekday",) if series.is_weekly else (seasonality,) if seasonality else SEASONALITIES
    )
    orders = (lags,) if lags else (2, 1) if series.is_weekly else (7, 1)
    for order in orders:
        for method in methods:
            growth = compute_growth_series(series, split.train_mask, method, order)
            train_count = np.count_nonzero(growth.has_history & split.train_mask)
            test_count = np.count_nonzero(growth.has_history & split.test_mask)
            if (
                train_count >= _MIN_ROWS_PER_COEFFICIENT * (order + DEFAULT_FACTOR_COUNT)
                and test_count >= split.test_mask.sum() / 4
            ):
                return growth
    if not (train_count and test_count):
        raise InsufficientDataError(
            f"A forecast needs {growth.required_periods} earlier {series.unit}s of a product's "
            "sales, in both the training and the test set. Give a longer history, or reduce "
            f"`lags` from {growth.lags}."
        )
    return growth


def fit_arsa(
    growth: GrowthSeries,
    train_mask: BoolArray,
    exogenous: FloatArray | None = None,
    *,
    lags: int | None = None,
    review_lags: int = 1,
) -> ArsaFit:
    """Fit y(t) = Σ φ(i) y(t−i) + Σ ρ(i,j) exogenous(t−i, j) on ``train_mask``, pooling products.

    ``lags`` is p and defaults to ``growth.lags``; ``review_lags`` is q. Without ``exogenous``, a
    constant is fitted. Mixtures sum to one, so they span the constant once per lag, and the
    solution is the minimum-norm one. A lag from before the run is zero for y, and the run's first
    value for ``exogenous``.
    """
    series, lags = growth.series, lags or growth.lags
    positions = np.arange(len(growth.y))
    columns = [np.nan_to_num(series.shift_values(growth.y, k)) for k in range(1, lags + 1)]
    if exogenous is None:
        columns.append(np.ones(len(positions)))
    else:
        columns += [
            exogenous[positions - series.age.clip(max=k)] for k in range(1, review_lags + 1)
        ]
    design, rows = np.column_stack(columns), train_mask & growth.has_history
    # With this rcond, mixtures that sum to one only in single precision count as collinear.
    coefficients = np.linalg.lstsq(design[rows], growth.y[rows], rcond=1e-6)[0].astype(float)
    return ArsaFit(
        coefficients[:lags], coefficients[lags:], growth.naive_log_forecasts + design @ coefficients
    )


def compute_percentage_errors(actual: FloatArray, forecast: FloatArray) -> FloatArray:
    """Return |``forecast`` − ``actual``| / ``actual`` as fractions, whose mean is the MAPE."""
    return np.abs(forecast - actual) / actual


def compute_mape(series: SalesSeries, log_forecasts: FloatArray, mask: BoolArray) -> float:
    """Return the MAPE of ``log_forecasts`` on the rows of ``series`` in ``mask``, as a fraction."""
    return float(compute_percentage_errors(series.sales[mask], np.exp(log_forecasts[mask])).mean())
