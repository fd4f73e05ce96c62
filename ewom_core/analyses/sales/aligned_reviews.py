"""Reviews, each assigned to the period of its product's sales in which it was written."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ewom_core.analyses.sales.plsa import PlsaModel, fit_plsa, infer_mixtures
from ewom_core.analyses.sales.series import SalesSeries, SalesSplit
from ewom_core.analyses.sales.word_counts import (
    ReviewTermMatrix,
    count_review_words,
    sample_review_indices,
)
from ewom_core.data.dataset import Dataset
from ewom_core.data.filters import apply_filters, build_local_date_expression, list_distinct_values
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count, format_list
from ewom_core.options import Filters
from ewom_core.sentiment.scoring import SCORE_COLUMN, ScoredPosts, build_full_text
from ewom_core.stages import stage
from ewom_core.stats.regression import BoolArray, FloatArray

_MIN_REVIEW_COUNT, _MIN_VOCABULARY_SIZE = 10, 5


@dataclass(frozen=True)
class PeriodAlignedReviews:
    """Reviews with their word counts and factors, which are computed on first use.

    ``rows`` has each review's ``subject``, ``day``, ``stars``, ``text`` and ``row``, an index into
    ``series.rows``. A method's ``common_words`` selects the bag-of-words vocabulary in place of the
    appraisal words.
    """

    series: SalesSeries
    split: SalesSplit
    rows: pl.DataFrame = field(repr=False)
    settings: dict[str, Any]
    notes: tuple[str, ...]
    _factor_cache: dict[tuple[int, bool], tuple[PlsaModel, FloatArray]] = field(
        default_factory=dict, repr=False
    )

    @cached_property
    def period_indices(self) -> np.ndarray:
        """Each review's row index in the series."""
        return self.rows["row"].to_numpy()

    @cached_property
    def train_mask(self) -> BoolArray:
        """The mask of the reviews whose period ends before the split's cutoff."""
        return (self.series.rows["period_end"] < self.split.cutoff).to_numpy()[self.period_indices]

    @cached_property
    def review_counts(self) -> FloatArray:
        """The number of reviews in each row of the series."""
        return np.bincount(self.period_indices, minlength=self.series.rows.height).astype(float)

    @cached_property
    def has_prior_review(self) -> BoolArray:
        """The mask of the series' rows that follow a reviewed period of the same run."""
        return (
            self.series.shift_values(
                self.series.find_last_indices(self.review_counts > 0).astype(float), 1
            )
            >= 0
        )

    @cached_property
    def word_counts(self) -> tuple[ReviewTermMatrix, ReviewTermMatrix]:
        """The counts of appraisal words, and those of common words."""
        return count_review_words(self.rows["text"], self.train_mask)

    def get_nonempty_mask(self, *, common_words: bool = False) -> BoolArray:
        """Return the mask of the reviews that contain a word of the vocabulary."""
        return np.diff(self.word_counts[common_words].matrix.indptr) > 0

    def has_factors(self, *, common_words: bool = False) -> bool:
        """Return whether there are enough training reviews and distinct words to fit factors."""
        has_enough_reviews = (
            np.count_nonzero(self.get_nonempty_mask(common_words=common_words) & self.train_mask)
            >= _MIN_REVIEW_COUNT
        )
        return bool(
            has_enough_reviews and len(self.word_counts[common_words].words) >= _MIN_VOCABULARY_SIZE
        )

    def fit_factor_mixtures(
        self, factor_count: int, *, common_words: bool = False
    ) -> tuple[PlsaModel, FloatArray]:
        """Fit ``factor_count`` factors to the training reviews, or reuse an earlier fit.

        Return the model, and the mixture P(z|d) of every review.
        """
        if (factor_count, common_words) not in self._factor_cache:
            matrix = self.word_counts[common_words].matrix
            model = fit_plsa(matrix[sample_review_indices(self.train_mask)], factor_count)
            self._factor_cache[factor_count, common_words] = model, infer_mixtures(model, matrix)
        return self._factor_cache[factor_count, common_words]

    def compute_period_means(
        self, values: FloatArray, default: FloatArray | float, *, window: int = 1
    ) -> FloatArray:
        """Average ``values``, a row per review, over the ``window`` periods up to each series row.

        Reviews with NaN are skipped. A window without reviews repeats the previous mean, and rows
        before a run's first review get ``default``.
        """
        is_finite = np.isfinite(values[:, 0])
        row_count, indices = self.series.rows.height, self.period_indices[is_finite]
        sums = np.column_stack(
            [
                np.bincount(indices, column, row_count)
                for column in (np.ones(len(indices)), *values[is_finite].T)
            ]
        ).astype(float)
        totals = sums.copy()
        for lag in range(1, window):
            totals += np.nan_to_num(self.series.shift_values(sums, lag))
        last_indices = self.series.find_last_indices(totals[:, 0] > 0)
        return np.where(
            last_indices[:, None] >= 0,
            totals[last_indices, 1:] / totals[last_indices, :1].clip(1),
            default,
        )


@stage("Matching products")
def validate_product_overlap(posts: Dataset, sales: Dataset, filters: Filters) -> None:
    """Raise ``InvalidInputError`` if no product in ``sales`` has ``posts`` within ``filters``."""
    posts = apply_filters(posts, filters)
    posts.require_roles("time", operation="Forecasting sales")
    if not _match_product_names(posts, sales):
        review_products = (
            format_list(list_distinct_values(posts, "subject"), 3)
            if "subject" in posts.roles
            else "none"
        )
        sales_products = format_list(list_distinct_values(sales, "subject"), 3)
        raise InvalidInputError(
            f"No product is in both tables. The reviews name {review_products}; the sales name "
            f"{sales_products}. Check each table's subject column.",
            parameter="columns",
        )


@stage("Aligning the reviews")
def align_reviews_to_periods(
    source: Dataset | ScoredPosts,
    sales: Dataset,
    series: SalesSeries,
    split: SalesSplit,
    filters: Filters,
) -> PeriodAlignedReviews:
    """Assign each review in ``source`` to its product's first period that ends on or after it.

    A ``Dataset`` supplies ratings as stars, and is filtered by ``filters``. ``ScoredPosts`` must be
    filtered already, and a score s becomes 3 + 2s stars. Product names are matched with those in
    ``sales``. Raises ``InsufficientDataError`` if no review falls within ``series``.
    """
    posts = source.posts if isinstance(source, ScoredPosts) else apply_filters(source, filters)
    stars = 3 + 2 * pl.col(SCORE_COLUMN) if isinstance(source, ScoredPosts) else pl.col("rating")
    text = build_full_text(posts).fill_null("") if "text" in posts.columns else pl.lit("")
    product = pl.col("subject").cast(pl.String) if "subject" in posts.columns else pl.lit("")
    candidates = posts.rows.select(
        product.replace_strict(_match_product_names(posts, sales), default=None).alias("subject"),
        day=build_local_date_expression(posts),
        stars=stars.cast(pl.Float64),
        text=text,
    ).collect()
    matched = candidates.drop_nulls(["subject", "day"])
    periods = series.rows.with_row_index("row").filter(~pl.col("upcoming"))
    reviews = (
        matched.sort("day", "subject", "text", "stars")
        .join_asof(
            periods.select("row", "subject", "period_end").sort("period_end"),
            left_on="day",
            right_on="period_end",
            by="subject",
            strategy="forward",
            check_sortedness=False,
        )
        .drop_nulls("row")
        .drop("period_end")
    )
    if reviews.is_empty():
        raise InsufficientDataError(
            f"No review is dated on or before its product's last sales, and the sales run from "
            f"{periods['date'].min()!s} to {periods['date'].max()!s}. Check the dates' columns."
        )
    excluded_counts = {
        "name no product with sales": candidates["subject"].null_count(),
        "have no date": candidates.height - candidates["subject"].null_count() - matched.height,
        "came after their product's sales": matched.height - reviews.height,
    }
    notes = []
    if reasons := [f"{count:,} {reason}" for reason, count in excluded_counts.items() if count]:
        notes.append(
            f"{reviews.height:,} of {candidates.height:,} reviews are used; {format_list(reasons)}."
        )
    if unreviewed_count := periods["subject"].n_unique() - reviews["subject"].n_unique():
        notes.append(
            f"No review falls within the sales of {format_count(unreviewed_count, 'product')}: "
            "their sales are forecast, but are no part of the test."
        )
    settings = {
        **(source.settings if isinstance(source, ScoredPosts) else {}),
        **filters.settings,
        **series.settings,
        "fingerprint": source.fingerprint,
    }
    return PeriodAlignedReviews(series, split, reviews, settings, tuple(notes))


def _match_product_names(posts: Dataset, sales: Dataset) -> dict[str, str]:
    """Map each product in ``posts`` to its name in ``sales``, ignoring case and spacing."""
    review_products = list_distinct_values(posts, "subject") if "subject" in posts.columns else [""]
    sales_products = list_distinct_values(sales, "subject")
    both_have_subjects = "subject" in posts.roles and "subject" in sales.roles
    if len(review_products) == len(sales_products) == 1 and not both_have_subjects:
        return {review_products[0]: sales_products[0]}

    def normalize_name(name: str) -> str:
        return " ".join(name.casefold().split())

    lookup = {normalize_name(name): name for name in sales_products} | {
        name: name for name in sales_products
    }
    pairs = {name: lookup.get(name) or lookup.get(normalize_name(name)) for name in review_products}
    return {name: match for name, match in pairs.items() if match}
