"""The reviews' contribution to the ensemble, and the association of stars with sales.

Past sales already reflect part of the reviews' information. The ensemble's errors are therefore
regressed only on the component of each review feature that its history features do not predict.
"""

from dataclasses import dataclass

import numpy as np

from ewom_core.analyses.sales.aligned_reviews import PeriodAlignedReviews
from ewom_core.analyses.sales.ensemble import SalesOnlyForecast
from ewom_core.analyses.sales.robust_ridge import estimate_robust_scale, fit_robust_ridge
from ewom_core.analyses.sales.series import MIN_PRODUCT_COUNT
from ewom_core.errors import InsufficientDataError
from ewom_core.stats.regression import BoolArray, FloatArray, fit_least_squares

_MIN_ROW_COUNT = 30
_RATING_WINDOWS = (1, 7, 28)


@dataclass(frozen=True, slots=True)
class StarEffect:
    """The change in log sales per star of the latest reviews, with its 95% interval."""

    estimate: float
    low: float
    high: float
    p_value: float

    def compute_relative_change(self, stars: float) -> tuple[float, float, float]:
        """Return the relative change in sales for ``stars`` added, and its low and high bounds."""
        low, high = sorted(np.expm1([self.low * stars, self.high * stars]))
        return float(np.expm1(self.estimate * stars)), float(low), float(high)


def forecast_with_reviews(
    baseline: SalesOnlyForecast, reviews: PeriodAlignedReviews, mixtures: FloatArray | None
) -> FloatArray:
    """Return the log forecasts of ``baseline``, adjusted by the lagged stars of ``reviews``.

    ``mixtures``, each period's mean factor mixture, is used too if given. With fewer than 30
    training rows that follow a review, the forecasts are unchanged.
    """
    series = reviews.series
    columns = [_compute_lagged_rating(reviews, window) for window in _RATING_WINDOWS]
    columns.append(series.shift_values(columns[0], 1))
    if mixtures is not None:
        columns.append(2 * series.shift_values(mixtures, 1))
    features, log_forecasts = np.nan_to_num(np.column_stack(columns)), baseline.log_forecasts.copy()
    for train_mask, predict_mask in (
        (reviews.split.train_mask, ~series.future_mask),
        (series.has_sales, series.future_mask),
    ):
        mask, predict_mask = (
            train_mask & reviews.has_prior_review,
            predict_mask & reviews.has_prior_review,
        )
        if mask.sum() >= _MIN_ROW_COUNT:
            residualized = _compute_residual_features(features, baseline.history, mask)
            log_forecasts[predict_mask] += residualized[predict_mask] @ fit_robust_ridge(
                residualized[mask], _compute_clipped_residuals(baseline, reviews, mask)
            )
    return log_forecasts


def estimate_star_effect(
    baseline: SalesOnlyForecast, reviews: PeriodAlignedReviews
) -> StarEffect | None:
    """Regress the errors of ``baseline`` on the previous period's mean stars, over all periods.

    Standard errors are clustered by product or by date, whichever gives the wider interval. Return
    None if there are too few rows or clusters, or the stars of ``reviews`` are constant.
    """
    mask = reviews.series.has_sales & reviews.has_prior_review
    if mask.sum() < _MIN_ROW_COUNT:
        return None
    lagged_rating = np.nan_to_num(_compute_lagged_rating(reviews, 1))
    if np.ptp(lagged_rating[mask]) < 1e-6:
        return None
    # Ratings are autocorrelated, so control for those of earlier periods.
    earlier_ratings = [reviews.series.shift_values(lagged_rating, k) for k in range(1, 8)]
    earlier_ratings.append(
        reviews.series.shift_values(_compute_lagged_rating(reviews, _RATING_WINDOWS[-1]), 1)
    )
    controls = np.nan_to_num(np.column_stack([baseline.history, *earlier_ratings]))
    residualized = _compute_residual_features(lagged_rating, controls, mask)[mask]
    residuals = _compute_clipped_residuals(baseline, reviews, mask)
    table = reviews.series.rows.filter(mask)
    clusters = [
        table[name].rank("dense").to_numpy().astype(int) - 1 for name in ("date", "subject")
    ]
    try:
        fits = [
            fit_least_squares(
                residuals, residualized.T, ["stars"], periods=groups
            ).get_term_statistics("stars")
            for groups in clusters
            if groups.max() + 1 >= MIN_PRODUCT_COUNT
        ]
    except InsufficientDataError:
        return None
    if not fits:
        return None
    fit = max(fits, key=lambda fit: fit["high"])
    return StarEffect(fit["estimate"], fit["low"], fit["high"], fit["p_value"])


def _compute_lagged_rating(reviews: PeriodAlignedReviews, window: int) -> FloatArray:
    """Return the mean stars of the previous ``window`` periods, minus the training mean."""
    stars = reviews.rows["stars"].to_numpy()
    train_stars = stars[reviews.train_mask & np.isfinite(stars)]
    train_mean = train_stars.mean() if len(train_stars) else 3.0
    return reviews.series.shift_values(
        reviews.compute_period_means(stars[:, None], train_mean, window=window) - train_mean, 1
    )


def _compute_residual_features(
    features: FloatArray, history: FloatArray, mask: BoolArray
) -> FloatArray:
    """Return the residuals of a ridge of ``features`` on ``history``, fitted on ``mask``."""
    design = history[mask]
    gram = design.T @ design + np.eye(design.shape[1])
    return features - history @ np.linalg.solve(gram, design.T @ features[mask])


def _compute_clipped_residuals(
    baseline: SalesOnlyForecast, reviews: PeriodAlignedReviews, mask: BoolArray
) -> FloatArray:
    """Return the log errors of ``baseline`` on ``mask``, clipped against outliers."""
    residuals = np.log(reviews.series.sales[mask]) - baseline.log_forecasts[mask]
    clip_bound = 6 * estimate_robust_scale(residuals)
    return residuals.clip(-clip_bound, clip_bound)
