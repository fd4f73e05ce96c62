"""The order of the stages from reviews and sales to the forecasts."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import msgspec
import polars as pl

from ewom_core.analyses.sales import factor_tables, plots
from ewom_core.analyses.sales.aligned_reviews import (
    PeriodAlignedReviews,
    align_reviews_to_periods,
    validate_product_overlap,
)
from ewom_core.analyses.sales.ensemble import SalesOnlyForecast, forecast_from_sales
from ewom_core.analyses.sales.incremental_updates import summarize_update_batches
from ewom_core.analyses.sales.options import ForecastOptions, Seasonality
from ewom_core.analyses.sales.report import build_forecast_sections
from ewom_core.analyses.sales.series import build_sales_series, split_sales_series
from ewom_core.analyses.sales.study import SalesStudy
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.provenance import attach_provenance
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.results import Figures, Result
from ewom_core.sentiment.scoring import ScoredPosts, score_filtered_posts
from ewom_core.stages import Context, stage

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def run_forecast(
    datasets: Mapping[DatasetKind, Dataset], options: ForecastOptions, context: Context
) -> Result:
    """Forecast ``datasets["sales"]``, and test whether ``datasets["posts"]`` lower the error.

    Raises ``EwomError`` if the sales are missing or too short, or share no product with the
    reviews that pass ``options.filters``.
    """
    return ForecastAnalysis(datasets, options, context).result


class ForecastAnalysis:
    """The stages of ``run_forecast``, each run through ``context`` on first access.

    The tables about factors raise ``InsufficientDataError`` if no factors can be fitted.
    """

    def __init__(
        self, datasets: Mapping[DatasetKind, Dataset], options: ForecastOptions, context: Context
    ) -> None:
        if "sales" not in datasets:
            raise InvalidInputError(
                "Forecasting also needs sales: a table with a date, a product and an amount for "
                "each day or week.",
                parameter="sales",
            )
        self.posts, self.sales = datasets["posts"], datasets["sales"]
        self.options, self._context = options, context

    @cached_property
    def uses_ratings(self) -> bool:
        """Whether the reviews' stars are their ratings, as opposed to a model's scores."""
        return not self.options.model and self._context.run(should_use_ratings, self.posts)

    @cached_property
    def study(self) -> SalesStudy:
        """Every model's forecasts, and the verdict."""
        options, context, filters = self.options, self._context, self.options.filters
        context.run(validate_product_overlap, self.posts, self.sales, filters)
        series = context.run(
            build_sales_series,
            self.sales,
            replace(filters, where={}),  # A change of column filter must not refit the baseline.
            first=options.first,
            week_dated=options.week_dated,
        )
        split = context.run(split_sales_series, series)
        baseline = context.run(forecast_from_sales, series, split, options.country)
        source: Dataset | ScoredPosts = self.posts
        if not self.uses_ratings:
            source = score_filtered_posts(self.posts, options, context, default_domain="general")
        reviews = context.run(align_reviews_to_periods, source, self.sales, series, split, filters)
        return context.run(
            _fit_models,
            reviews,
            baseline,
            factor_count=options.factors,
            lags=options.lags,
            review_lags=options.review_lags,
            seasonality=options.seasonality,
        )

    @cached_property
    def factor_frames(self) -> dict[str, pl.DataFrame]:
        """The tables ``factors``, ``factor_words`` and ``factor_reviews``."""
        self._require_factors()
        return self._context.run(_describe_factors, self.study.reviews, self.options.factors)

    @cached_property
    def sensitivity(self) -> pl.DataFrame:
        """ARSA's held-out MAPE for each value of K, p and q."""
        self._require_factors()
        return self._context.run(SalesStudy.run_sensitivity_analysis, self.study)

    @cached_property
    def update_frames(self) -> dict[str, pl.DataFrame]:
        """The comparison of update methods: ``updating`` overall, and ``batches`` by batch."""
        self._require_factors()
        batches = self._context.run(
            SalesStudy.evaluate_factor_updates, self.study, self.options.forgetting
        )
        return {"updating": summarize_update_batches(batches), "batches": batches}

    @cached_property
    def products(self) -> list[str]:
        """The products that have a forecast, by descending held-out sales."""
        totals = self.study.forecasts.group_by("subject").agg(pl.col("actual").sum())
        ranked = totals.sort("actual", "subject", descending=[True, False])["subject"]
        return list(dict.fromkeys([*ranked, *self.study.upcoming["subject"]]))

    @property
    def forecast_figures(self) -> Figures:
        """Each model's error as ``accuracy``, and the first of ``products`` as ``best_seller``."""
        return Figures(
            accuracy=partial(plots.plot_model_errors, self.study),
            best_seller=lambda: self.plot_product_forecast(self.products[0]),
        )

    @property
    def sensitivity_figures(self) -> Figures:
        """ARSA's error against each ``setting`` in ``sensitivity``, as ``error_by_<setting>``."""
        errors = self.sensitivity
        factories = {
            f"error_by_{setting}": partial(plots.plot_sensitivity, self.study, errors, setting)
            for setting in errors["setting"].unique(maintain_order=True)
        }
        return Figures(**factories)

    def plot_product_forecast(self, product: str, *, log_scale: bool = False) -> Figure:
        """Plot the sales and forecasts of ``product``, one of ``products``."""
        return plots.plot_product_forecast(self.study, product, log_scale=log_scale)

    def plot_factor_words(self, factor: int) -> Figure:
        """Plot the most distinctive words of ``factor``, which is numbered from 1."""
        return plots.plot_factor_words(self.factor_frames["factor_words"], factor)

    def plot_batch_errors(self) -> Figure:
        """Plot ARSA's error in each batch of reviews, by update method."""
        return plots.plot_batch_errors(self.update_frames["batches"])

    @cached_property
    def result(self) -> Result:
        """The complete result, for which every remaining stage is run."""
        study, options = self.study, self.options
        frames = {
            "accuracy": study.accuracy,
            "forecasts": study.forecasts,
            "upcoming": study.upcoming,
            "tests": study.tests,
            "coverage": study.coverage,
            "what_if": study.forecast_star_scenario(options.what_if),
        }
        figures = self.forecast_figures
        if study.period_mixtures is not None:
            frames |= {**self.factor_frames, "sensitivity": self.sensitivity, **self.update_frames}
            figures = Figures(figures, self.sensitivity_figures, updating=self.plot_batch_errors)
        if self.uses_ratings:  # No model ran, so its options are not settings of the result.
            options = msgspec.structs.replace(options, domain=None, model_labels={})
        result = Result(
            "Sales forecast",
            study.verdict,
            frames,
            study.settings,
            figures,
            (*study.notes, study.describe_star_scenario(options.what_if)),
            layout=build_forecast_sections,
        )
        return attach_provenance(result, options, self.posts, self.sales)

    def _require_factors(self) -> None:
        """Raise ``InsufficientDataError`` if the study has no sentiment factors."""
        if self.study.period_mixtures is None:
            raise InsufficientDataError(
                "Sentiment factors need reviews with English appraisal words, written before "
                f"{self.study.split.cutoff}. This data has too few."
            )


@stage("Checking the ratings")
def should_use_ratings(posts: Dataset) -> bool:
    """Return whether ``posts`` have ratings in more than half of the rows, or ratings only."""
    if "rating" not in posts.columns:
        return False
    rated_share = posts.rows.select(pl.col("rating").is_not_null().mean()).collect().item()
    return "text" not in posts.columns or (rated_share or 0) > 0.5


@stage("Fitting the sentiment factors")
def _fit_models(
    reviews: PeriodAlignedReviews,
    baseline: SalesOnlyForecast,
    *,
    factor_count: int,
    lags: int | None,
    review_lags: int,
    seasonality: Seasonality | None,
) -> SalesStudy:
    """Construct the ``SalesStudy`` of ``reviews`` and ``baseline`` as a pipeline stage."""
    return SalesStudy(
        reviews,
        baseline,
        factor_count=factor_count,
        lags=lags,
        review_lags=review_lags,
        seasonality=seasonality,
    )


@stage("Describing the factors")
def _describe_factors(reviews: PeriodAlignedReviews, factor_count: int) -> dict[str, pl.DataFrame]:
    """Return the factors' summary, words and reviews as tables keyed by frame name."""
    return {
        "factors": factor_tables.summarize_factors(reviews, factor_count),
        "factor_words": factor_tables.select_factor_words(reviews, factor_count),
        "factor_reviews": factor_tables.select_factor_reviews(reviews, factor_count),
    }
