"""The ridge and extra-trees ensemble, which forecasts log growth from sales and the calendar."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from ewom_core.analyses.sales.calendar_features import (
    CalendarFeatures,
    build_calendar_features,
    build_interactions,
)
from ewom_core.analyses.sales.robust_ridge import estimate_robust_scale, fit_robust_ridge
from ewom_core.analyses.sales.series import (
    SalesSeries,
    SalesSplit,
    estimate_weekday_effects,
    impute_log_sales,
)
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count
from ewom_core.progress import Progress
from ewom_core.stages import stage
from ewom_core.stats.regression import BoolArray, FloatArray
from ewom_core.stats.threads import run_in_parallel

INTERVAL_QUANTILES = {"low": 0.025, "low_80": 0.1, "high_80": 0.9, "high": 0.975}
"""The quantile of each bound of the 80% and 95% intervals, by column name."""

_FOLD_COUNT = 3
_MIN_TRAINING_ROWS = 6
_MAX_TRAINING_ROWS = 100_000
_TREE_COUNT, _MAX_ROWS_PER_TREE = 40, 12_000


@dataclass(frozen=True, slots=True)
class SalesOnlyForecast:
    """Out-of-sample forecasts of log sales for every row of a series.

    Training rows are forecast by cross-validation, rows after the last record by a model of all the
    sales, and the other rows by a model of the training rows.
    """

    log_forecasts: FloatArray = field(repr=False)
    history: FloatArray = field(repr=False)
    """The features of past sales that the ridge regression used."""
    error_scale: FloatArray = field(repr=False)
    """The expected magnitude of each row's error, up to a constant factor."""


@dataclass(frozen=True, slots=True)
class _SalesEnsembleFit:
    linear: FloatArray
    forest: FloatArray
    history: FloatArray
    features: FloatArray


@stage("Fitting the sales-only forecast")
def forecast_from_sales(
    series: SalesSeries, split: SalesSplit, country: str, *, progress: Progress | None = None
) -> SalesOnlyForecast:
    """Forecast every row of ``series`` without reviews, using the holidays of ``country``.

    Raises ``InsufficientDataError`` if ``split`` has fewer than six usable training rows, and
    ``InvalidInputError`` if ``country`` is unknown.
    """
    usable = series.has_sales & (series.age > 0)
    train_mask = split.train_mask & usable
    if train_mask.sum() < _MIN_TRAINING_ROWS:
        raise InsufficientDataError(
            f"The training set has {format_count(int(train_mask.sum()), series.unit)} of sales, "
            f"and the minimum is {_MIN_TRAINING_ROWS}. Give a longer history."
        )
    calendar = build_calendar_features(series, country)
    dates = series.rows["date"].to_physical().to_numpy()
    edges = np.quantile(dates[train_mask], np.arange(1, _FOLD_COUNT) / _FOLD_COUNT)
    fold = np.where(train_mask, edges.searchsorted(dates), -1)
    mask_pairs = [(train_mask, np.ones_like(train_mask)), (usable, series.future_mask)]
    mask_pairs += [
        (train_mask & (fold != k), fold == k)
        for k in range(_FOLD_COUNT)
        if (fold[train_mask] != k).any()
    ]

    linear, forest = np.zeros((2, len(dates)))
    fits = run_in_parallel(
        [partial(_fit_ensemble, series, calendar, *masks) for masks in mask_pairs], progress
    )
    for fit_index, (fit, (_, predict_mask)) in enumerate(zip(fits, mask_pairs, strict=True)):
        linear[predict_mask], forest[predict_mask] = fit.linear[predict_mask], fit.forest
        if fit_index == 0:
            history, features = fit.history, fit.features
    # Where sales are mostly noise, the forest adds variance, so cross-validation sets its weight.
    residuals = np.log(series.sales[train_mask]) - linear[train_mask]
    weight = min(
        (0, 0.5, 1), key=lambda weight: np.abs(residuals - weight * forest[train_mask]).sum()
    )
    error_scale = _estimate_error_scale(
        features, train_mask, residuals - weight * forest[train_mask]
    )
    return SalesOnlyForecast(linear + weight * forest, history, error_scale)


def estimate_blend_weight(errors: FloatArray, other_errors: FloatArray) -> float:
    """Return the weight in [0, 1] on a second forecast that minimizes the blend's robust loss.

    ``errors`` and ``other_errors`` are the two forecasts' errors on the same rows. Blending lets an
    autoregression take over where the series is too short for the ensemble.
    """
    difference = errors - other_errors
    weights = (
        1
        / np.maximum(np.abs(errors) + np.abs(other_errors), 4 * estimate_robust_scale(errors)) ** 2
    )
    return float(
        np.clip(
            (weights * errors) @ difference / max((weights * difference) @ difference, 1e-12), 0, 1
        )
    )


def compute_interval_offsets(residuals: FloatArray, error_scale: FloatArray) -> dict[str, float]:
    """Return the conformal ``INTERVAL_QUANTILES`` of ``residuals``, in units of ``error_scale``.

    With too few residuals for the 2.5% quantile, normal errors are assumed and Student's t is used.
    """
    from scipy.special import stdtrit

    scaled, n = residuals / error_scale, len(residuals)
    if (n + 1) * INTERVAL_QUANTILES["low"] < 1:
        rms = np.sqrt(np.mean(scaled**2))
        return {
            name: float(stdtrit(n, quantile) * rms) for name, quantile in INTERVAL_QUANTILES.items()
        }
    bounds = np.quantile(scaled, list(INTERVAL_QUANTILES.values()), method="weibull")
    return dict(
        zip(INTERVAL_QUANTILES, [*bounds[:2].clip(max=0), *bounds[2:].clip(min=0)], strict=True)
    )


def _fit_ensemble(
    series: SalesSeries, calendar: CalendarFeatures, train_mask: BoolArray, predict_mask: BoolArray
) -> _SalesEnsembleFit:
    """Fit the ridges and the forest on ``train_mask``. The forest predicts ``predict_mask``."""
    from scipy.sparse import hstack
    from sklearn.ensemble import ExtraTreesRegressor

    log_sales = impute_log_sales(series, estimate_weekday_effects(series, train_mask))
    growth = log_sales - series.shift_values(log_sales, 1)
    rows = np.flatnonzero(train_mask)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MAX_TRAINING_ROWS])
    # The first days after a launch are atypical. Exclude them unless they are half of the rows.
    season = 1 if series.is_weekly else 7
    fit_rows = rows[series.age[rows] > season]
    fit_rows = fit_rows if len(fit_rows) > len(rows) / 2 else rows

    terms = hstack([calendar.differences, np.full((len(log_sales), 1), 100.0)], format="csr")
    calendar_growth = terms @ fit_robust_ridge(terms[fit_rows], growth[fit_rows])
    innovations = growth - calendar_growth
    scale = 8 * estimate_robust_scale(innovations[rows])
    lags, summary = _build_history_features(series, log_sales, calendar_growth, scale, rows)

    summary_terms = np.column_stack([summary, np.ones(len(log_sales))])
    history = np.column_stack([lags, 2 * summary_terms])
    weekdays = np.eye(season)[series.weekday]
    design = np.column_stack(
        [history[fit_rows], build_interactions(summary_terms[fit_rows], weekdays[fit_rows])]
    )
    common, by_weekday = np.split(
        fit_robust_ridge(design, innovations[fit_rows]), [history.shape[1]]
    )
    linear = calendar_growth + history @ common
    linear += (summary_terms @ by_weekday.reshape(-1, season) * weekdays).sum(axis=1)
    linear += terms @ fit_robust_ridge(terms[fit_rows], (growth - linear)[fit_rows])

    growth_lags = [series.shift_values(growth, k) for k in (1, 2, 6, 7, 14)]
    features = np.column_stack(
        [summary, *growth_lags, calendar.attributes, linear - calendar_growth]
    )
    features = np.nan_to_num(features).astype(np.float32)
    is_subsampled = len(rows) > _MAX_ROWS_PER_TREE
    forest = ExtraTreesRegressor(
        _TREE_COUNT,
        min_samples_leaf=3,
        max_features=0.33,
        bootstrap=is_subsampled,
        max_samples=_MAX_ROWS_PER_TREE if is_subsampled else None,
        random_state=0,
    ).fit(features[rows], np.clip(growth - linear, -scale / 2, scale / 2)[rows])
    correction = forest.predict(features[predict_mask]) if predict_mask.any() else np.empty(0)
    return _SalesEnsembleFit(
        series.shift_values(log_sales, 1) + linear, correction, history, features
    )


def _build_history_features(
    series: SalesSeries,
    log_sales: FloatArray,
    calendar_growth: FloatArray,
    scale: float,
    train_indices: np.ndarray,
) -> tuple[FloatArray, FloatArray]:
    """Return lags of the growth that the calendar leaves unexplained, and summary features.

    All columns have a similar scale, and are zero where the run is too short.
    """
    season, lag = 1 if series.is_weekly else 7, series.shift_values
    innovations = (log_sales - lag(log_sales, 1) - calendar_growth) / scale
    clipped = innovations.clip(-0.5, 0.5)
    has_growth = series.age > 1
    past = series.rows.select(
        "run",
        level=np.nan_to_num(innovations),
        covariation=np.where(has_growth, clipped * scale * calendar_growth, 0),
        variation=np.where(has_growth, calendar_growth**2, 0),
        peak=log_sales,
    ).select(
        pl.col("level", "covariation", "variation").cum_sum().over("run"),
        pl.col("peak").cum_max().over("run"),
    )
    level = past["level"].to_numpy()
    # The slope of this product's innovations on the calendar's growth, shrunk towards zero.
    sensitivity = lag((past["covariation"] / (past["variation"] + 0.5)).to_numpy(), 1)
    trends = [lag(level, k) - lag(level, k + season) for k in range(1, 8)]
    trend = _compute_row_medians(trends)
    summary = [
        *(lag(clipped, k) for k in ((1, 2, 3) if series.is_weekly else (1, 2, 6, 7, 8, 14))),
        _compute_row_medians([lag(innovations, season * k) for k in range(1, 5)]),
        trends[0] - trend,
        trends[1] - trend,
        trend,
        lag(level, 1)
        - _compute_row_medians([lag(level, k) + (k - 1) * trend / season for k in range(1, 8)]),
        _compute_row_medians([lag(level, season * k) + k * trend for k in range(1, 4)])
        - lag(level, 1),
        sensitivity,
        sensitivity * calendar_growth / scale,
        lag(log_sales - past["peak"].to_numpy(), 1) / 3,
        (lag(log_sales, 1) - log_sales[train_indices].mean()) / 3,
        np.log1p(series.age) / 3,
        calendar_growth / scale,
        (calendar_growth - lag(calendar_growth, season)) / scale,
    ]
    lags = [lag(clipped, k) for k in range(1, 2 * season + 2)]
    lags += [lag(innovations + calendar_growth / scale, k) for k in (1, season, 2 * season)]
    # Clipping to the training range prevents extrapolation.
    table = np.nan_to_num(np.column_stack([*lags, *summary]))
    table = table.clip(table[train_indices].min(axis=0), table[train_indices].max(axis=0))
    return table[:, : len(lags)], table[:, len(lags) :]


def _compute_row_medians(columns: list[FloatArray]) -> FloatArray:
    """Return each row's median across ``columns``, ignoring NaN."""
    ordered = np.sort(np.column_stack(columns), axis=1)
    finite_counts, rows = np.isfinite(ordered).sum(axis=1), np.arange(len(ordered))
    return (ordered[rows, (finite_counts - 1) // 2] + ordered[rows, finite_counts // 2]) / 2


def _estimate_error_scale(
    features: FloatArray, train_mask: BoolArray, residuals: FloatArray
) -> FloatArray:
    """Predict each row's absolute error with a forest, out of bag for the training rows."""
    from sklearn.ensemble import ExtraTreesRegressor

    magnitudes = np.abs(residuals).clip(max=10 * estimate_robust_scale(residuals))
    forest = ExtraTreesRegressor(
        _TREE_COUNT,
        min_samples_leaf=15,
        max_features=0.33,
        bootstrap=True,
        max_samples=min(len(magnitudes), _MAX_ROWS_PER_TREE),
        oob_score=True,
        random_state=0,
    ).fit(features[train_mask], magnitudes)
    error_scale = forest.predict(features)
    error_scale[train_mask] = forest.oob_prediction_
    return error_scale + estimate_robust_scale(residuals) / 10
