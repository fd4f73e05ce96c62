"""Every model's forecasts of the held-out sales, and the tables that compare them."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ewom_core.analyses.sales import arsa
from ewom_core.analyses.sales.aligned_reviews import PeriodAlignedReviews
from ewom_core.analyses.sales.ensemble import (
    SalesOnlyForecast,
    compute_interval_offsets,
    estimate_blend_weight,
)
from ewom_core.analyses.sales.incremental_updates import evaluate_update_methods
from ewom_core.analyses.sales.model_comparison import (
    ENSEMBLE_MODEL,
    SALES_ONLY_MODEL,
    build_sentiment_verdict,
    run_paired_tests,
)
from ewom_core.analyses.sales.options import Seasonality
from ewom_core.analyses.sales.review_effects import (
    StarEffect,
    estimate_star_effect,
    forecast_with_reviews,
)
from ewom_core.formatting import format_count, format_signed
from ewom_core.progress import Progress, iter_with_progress
from ewom_core.results import Verdict
from ewom_core.stages import stage
from ewom_core.stats.regression import BoolArray, FloatArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

_MIN_CALIBRATION_ROWS = 100
_SENSITIVITY_GRID = {
    "factors": (1, 2, 3, 4, 6, 8),
    "lags": range(1, 11),
    "review_lags": range(1, 6),
}


class SalesStudy:
    """The fitted models and their paired tests. The tables are computed on first use.

    ``factor_count``, ``lags`` and ``review_lags`` are ARSA's K, p and q. ``evaluation_mask``
    selects the test rows on which all models are scored. ``period_mixtures`` is ARSA's ω, or None
    if the reviews have too few appraisal words. ``fits``, ``log_forecasts`` and ``mapes`` are by
    model name.
    """

    def __init__(
        self,
        reviews: PeriodAlignedReviews,
        baseline: SalesOnlyForecast,
        *,
        factor_count: int,
        lags: int | None,
        review_lags: int,
        seasonality: Seasonality | None,
    ) -> None:
        self.reviews, self.baseline = reviews, baseline
        self.series, self.split = reviews.series, reviews.split
        self.factor_count, self.review_lags = factor_count, review_lags
        self._infers_seasonality = seasonality is None
        self.growth = arsa.select_growth_series(self.series, self.split, seasonality, lags)
        self.evaluation_mask = self.split.test_mask & self.growth.has_history

        self.period_mixtures = self._compute_period_mixtures(factor_count)
        volume = np.column_stack(
            [np.log1p(reviews.review_counts), np.ones(len(self.evaluation_mask))]
        )
        exogenous_by_model = {
            "review_volume": volume,
            "bag_of_words": self._compute_period_mixtures(factor_count, common_words=True),
            "arsa": self.period_mixtures,
        }
        self.fits = {"ar": self._fit_autoregression(None)}
        self.fits |= {
            name: self._fit_autoregression(values)
            for name, values in exogenous_by_model.items()
            if values is not None
        }
        review_forecasts = forecast_with_reviews(baseline, reviews, self.period_mixtures)
        self.log_forecasts = {
            "no_change": self.growth.naive_log_forecasts,
            **{name: fit.log_forecasts for name, fit in self.fits.items()},
            SALES_ONLY_MODEL: self._combine_forecasts(baseline.log_forecasts, self.fits["ar"]),
            ENSEMBLE_MODEL: self._combine_forecasts(
                review_forecasts, self.fits.get("arsa", self.fits["ar"])
            ),
        }
        self.mapes = {
            name: arsa.compute_mape(self.series, values, self.evaluation_mask)
            for name, values in self.log_forecasts.items()
        }

        test_errors = self._build_error_table(self.evaluation_mask & reviews.has_prior_review)
        # Without training reviews the forecasts are identical, and a tie is no evidence.
        uses_reviews = not np.array_equal(
            review_forecasts[self.evaluation_mask], baseline.log_forecasts[self.evaluation_mask]
        )
        self.tests = run_paired_tests(test_errors if uses_reviews else test_errors.clear())
        self.verdict: Verdict = build_sentiment_verdict(
            self.tests, test_errors, self.mapes, self.series.unit, uses_reviews=uses_reviews
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of the reviews and of ARSA, with automatic values resolved."""
        return self.reviews.settings | {
            "factors": self.factor_count,
            "lags": self.growth.lags,
            "review_lags": self.review_lags,
            "seasonality": None if self.series.is_weekly else self.growth.seasonality,
        }

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes on the split, the excluded rows and any fallback that was used."""
        unit, product_count = self.series.unit, self.forecasts["subject"].n_unique()
        holdout_clause = (
            "that went on sale from then on" if self.split.by_product else "from then on"
        )
        notes = [
            f"Every model learnt from sales and reviews before {self.split.cutoff}. It is scored "
            f"on {format_count(self.forecasts.height, unit)} of "
            f"{format_count(product_count, 'product')} {holdout_clause}, each with "
            f"{format_count(self.growth.required_periods, unit)} of history.",
            *self.series.notes,
            *self.reviews.notes,
        ]
        if "model" not in self.settings:
            notes.append("The reviews' tone is taken from their ratings; ARSA reads their words.")
        if self.period_mixtures is None:
            notes.append("Too few earlier reviews have English appraisal words for ARSA.")
        if (
            self._infers_seasonality
            and not self.series.is_weekly
            and self.growth.required_periods <= 8
        ):
            notes.append("The sales are short, so ARSA uses weekday factors and may use one lag.")
        return tuple(notes)

    @cached_property
    def accuracy(self) -> pl.DataFrame:
        """Each model's ``mape`` and ``median_error``, as fractions, over ``n`` held-out periods."""
        errors = self._build_error_table(self.evaluation_mask)
        return pl.DataFrame(
            {
                "model": list(self.mapes),
                "mape": list(self.mapes.values()),
                "median_error": [errors[name].median() for name in self.mapes],
                "n": errors.height,
            }
        )

    @cached_property
    def forecasts(self) -> pl.DataFrame:
        """Each held-out period's sales, ensemble forecast and intervals, and other forecasts."""
        mask = self.evaluation_mask
        other_forecasts = {
            name: np.exp(log_forecasts[mask])
            for name, log_forecasts in self.log_forecasts.items()
            if name != ENSEMBLE_MODEL
        }
        table = self._build_forecast_table(mask, self.split.train_mask).with_columns(
            **other_forecasts
        )
        return table.insert_column(2, pl.Series("actual", self.series.sales[mask]))

    @cached_property
    def upcoming(self) -> pl.DataFrame:
        """The forecast of the period after each product's last record, latest first."""
        future = self.series.future_mask
        ended = self.series.upcoming_mask & ~future
        ended &= (self.series.rows["period_end"] >= self.split.cutoff).to_numpy()
        parts = [
            self._build_forecast_table(future, self.series.has_sales),
            self._build_forecast_table(ended, self.split.train_mask),
        ]
        return pl.concat(parts).sort("date", "subject", descending=[True, False])

    @cached_property
    def coverage(self) -> pl.DataFrame:
        """Each interval's held-out ``coverage``, and median ``width`` relative to the forecast."""
        records = []
        for level, low, high in ((0.8, "low_80", "high_80"), (0.95, "low", "high")):
            inside = pl.col("actual").is_between(
                pl.col(low) * (1 - 1e-9), pl.col(high) * (1 + 1e-9)
            )
            width = (pl.col(high) - pl.col(low)) / pl.col("forecast")
            records.append((level, *self.forecasts.select(inside.mean(), width.median()).row(0)))
        return pl.DataFrame(records, ["level", "coverage", "width"], orient="row")

    @cached_property
    def star_effect(self) -> StarEffect | None:
        """The change in log sales per star, or None if it cannot be estimated."""
        return estimate_star_effect(self.baseline, self.reviews)

    def forecast_star_scenario(self, stars: float) -> pl.DataFrame:
        """Return the upcoming forecasts with ``stars`` added to the latest reviews' mean rating.

        ``low`` and ``high`` bound the reviews' effect only. The table is empty if ``star_effect``
        is None.
        """
        change = (
            self.star_effect.compute_relative_change(stars) if self.star_effect else (np.nan,) * 3
        )
        scenario = {
            name: pl.col("forecast") * (1 + share)
            for name, share in zip(("what_if", "low", "high"), change, strict=True)
        }
        table = self.upcoming.select("subject", "date", "forecast", **scenario)
        return table if self.star_effect else table.clear()

    def describe_star_scenario(self, stars: float) -> str:
        """Return a note on how sales would move if the latest reviews had ``stars`` more."""
        effect, unit = self.star_effect, self.series.unit
        if effect is None:
            return "The reviews are too few, or too alike, to say what a star is worth."
        change, low, high = (
            f"{format_signed(100 * share)}%" for share in effect.compute_relative_change(stars)
        )
        caution = (
            "That is how the two have gone together, and no proof of cause."
            if effect.p_value < SIGNIFICANCE_LEVEL
            else "That cannot be told from no change."
        )
        return (
            f"If the latest {unit}'s reviews averaged {abs(stars):g} "
            f"star{'s' * (abs(stars) != 1)} {'less' if stars < 0 else 'more'}, the next {unit}'s "
            f"sales would move by {change} (95% interval {low} to {high}). {caution}"
        )

    @stage("Varying K, p and q")
    def run_sensitivity_analysis(self, *, progress: Progress | None = None) -> pl.DataFrame:
        """Return ARSA's held-out ``mape`` as each of K, p and q varies with the others fixed."""
        current = {name: self.settings[name] for name in _SENSITIVITY_GRID}
        trials = [
            (name, value)
            for name, values in _SENSITIVITY_GRID.items()
            for value in sorted({*values, current[name]})
        ]
        records = []
        for name, value in iter_with_progress(trials, progress):
            orders = current | {name: value}
            mixtures = self._compute_period_mixtures(orders.pop("factors"))
            fit = arsa.fit_arsa(self.growth, self.split.train_mask, mixtures, **orders)
            records.append(
                (
                    name,
                    value,
                    arsa.compute_mape(self.series, fit.log_forecasts, self.evaluation_mask),
                )
            )
        return pl.DataFrame(records, ["setting", "value", "mape"], orient="row")

    @stage("Replaying the reviews")
    def evaluate_factor_updates(
        self, forgetting: float, *, progress: Progress | None = None
    ) -> pl.DataFrame:
        """Return ``evaluate_update_methods`` for this study, with ``forgetting`` as S-PLSA+'s η."""
        return evaluate_update_methods(
            self.reviews,
            self.growth,
            self.evaluation_mask,
            factor_count=self.factor_count,
            review_lags=self.review_lags,
            forgetting=forgetting,
            progress=progress,
        )

    def _compute_period_mixtures(
        self, factor_count: int, *, common_words: bool = False
    ) -> FloatArray | None:
        """Return each period's mean factor mixture, or None if factors cannot be fitted."""
        if not self.reviews.has_factors(common_words=common_words):
            return None
        model, mixtures = self.reviews.fit_factor_mixtures(factor_count, common_words=common_words)
        return self.reviews.compute_period_means(mixtures, model.mean_mixture)

    def _fit_autoregression(self, exogenous: FloatArray | None) -> arsa.ArsaFit:
        lags = self.review_lags
        return arsa.fit_arsa(self.growth, self.split.train_mask, exogenous, review_lags=lags)

    def _combine_forecasts(
        self, log_forecasts: FloatArray, autoregression: arsa.ArsaFit
    ) -> FloatArray:
        """Blend ``log_forecasts`` with ``autoregression``, by a weight from the training rows."""
        has_history = self.growth.has_history
        mask = has_history & self.split.train_mask
        actual = np.log(self.series.sales[mask])
        weight = estimate_blend_weight(
            actual - log_forecasts[mask], actual - autoregression.log_forecasts[mask]
        )
        return np.where(
            has_history,
            log_forecasts + weight * (autoregression.log_forecasts - log_forecasts),
            log_forecasts,
        )

    def _build_error_table(self, mask: BoolArray) -> pl.DataFrame:
        """Return each model's absolute percentage errors on the rows in ``mask``."""
        actual = self.series.sales[mask]
        errors = {
            name: arsa.compute_percentage_errors(actual, np.exp(log_forecasts[mask]))
            for name, log_forecasts in self.log_forecasts.items()
        }
        return self.series.rows.filter(mask).select("subject", "date").with_columns(**errors)

    def _build_forecast_table(self, mask: BoolArray, calibration_mask: BoolArray) -> pl.DataFrame:
        """Return the forecasts for ``mask``, with intervals calibrated on ``calibration_mask``."""
        log_forecasts = self.log_forecasts[ENSEMBLE_MODEL]
        error_scale = self.baseline.error_scale
        calibration_rows = calibration_mask & self.growth.has_history
        # The blended autoregression is in-sample on these rows, which understates its error when
        # they are few.
        calibration_forecasts = (
            log_forecasts
            if calibration_rows.sum() >= _MIN_CALIBRATION_ROWS
            else self.baseline.log_forecasts
        )
        offsets = compute_interval_offsets(
            np.log(self.series.sales[calibration_rows]) - calibration_forecasts[calibration_rows],
            error_scale[calibration_rows],
        )
        bounds = {
            name: np.exp(log_forecasts[mask] + offset * error_scale[mask])
            for name, offset in offsets.items()
        }
        table = self.series.rows.filter(mask).select("subject", "date")
        return table.with_columns(forecast=np.exp(log_forecasts[mask]), **bounds)
