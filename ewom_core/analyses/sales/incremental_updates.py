"""Comparison of S-PLSA+ with frozen and refitted factors, on batches of held-out reviews."""

import time
from itertools import pairwise

import numpy as np
import polars as pl

from ewom_core.analyses.sales.aligned_reviews import PeriodAlignedReviews
from ewom_core.analyses.sales.arsa import GrowthSeries, compute_mape, fit_arsa
from ewom_core.analyses.sales.plsa import (
    compute_log_likelihood,
    fit_plsa,
    infer_mixtures,
    update_plsa,
)
from ewom_core.analyses.sales.word_counts import sample_review_indices
from ewom_core.progress import Progress, iter_with_progress
from ewom_core.stats.regression import BoolArray

BATCH_COUNT = 6
UPDATE_METHODS = ("frozen", "updated", "refitted")


def evaluate_update_methods(
    reviews: PeriodAlignedReviews,
    growth: GrowthSeries,
    evaluation_mask: BoolArray,
    *,
    factor_count: int,
    review_lags: int,
    forgetting: float,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Forecast each batch of ``evaluation_mask``, then update the factors with its reviews.

    Return a row per batch and update method. ARSA's coefficients are refitted before every batch
    for all methods, with K ``factor_count`` and q ``review_lags``; ``forgetting`` is S-PLSA+'s η.
    The column ``perplexity`` is that of the batch's words before the update, and ``seconds`` is the
    update's CPU time.
    """
    series, counts = reviews.series, reviews.word_counts[0].matrix
    period_ends = series.rows["period_end"].to_numpy()
    review_dates = period_ends[reviews.period_indices]
    dates = np.sort(period_ends[evaluation_mask])
    starts = np.unique(dates[np.arange(BATCH_COUNT) * len(dates) // BATCH_COUNT])
    starts[0] = reviews.split.cutoff
    initial_model, mixtures = reviews.fit_factor_mixtures(factor_count)
    models = dict.fromkeys(UPDATE_METHODS, initial_model)
    mixtures_by_method = {method: mixtures.copy() for method in UPDATE_METHODS}

    rows = []
    for start, end in iter_with_progress(
        list(pairwise([*starts, dates[-1] + np.timedelta64(1, "D")])), progress
    ):
        in_batch = (review_dates >= start) & (review_dates < end)
        batch = counts[in_batch]
        batch_mask = evaluation_mask & (period_ends >= start) & (period_ends < end)
        for method, model in models.items():
            # A refit renumbers its factors, so the earlier reviews need new mixtures too.
            stale = review_dates < end if method == "refitted" else in_batch
            mixtures_by_method[method][stale] = infer_mixtures(model, counts[stale])
            period_mixtures = reviews.compute_period_means(
                mixtures_by_method[method], model.mean_mixture
            )
            fit = fit_arsa(
                growth,
                series.has_sales & (period_ends < start),
                period_mixtures,
                review_lags=review_lags,
            )
            likelihood = compute_log_likelihood(
                batch, mixtures_by_method[method][in_batch], model.word_probabilities
            )

            start_time = time.thread_time()
            if method == "updated":
                models[method] = update_plsa(model, batch, forgetting=forgetting)
            elif method == "refitted":
                models[method] = fit_plsa(
                    counts[sample_review_indices(review_dates < end)], factor_count
                )
            rows.append(
                {
                    "method": method,
                    "start": start.item(),
                    "reviews": int(in_batch.sum()),
                    "n": int(batch_mask.sum()),
                    "mape": compute_mape(series, fit.log_forecasts, batch_mask),
                    "perplexity": float(np.exp(-likelihood / batch.sum())) if batch.nnz else None,
                    "seconds": (time.thread_time() - start_time) * (method != "frozen"),
                }
            )
    return pl.DataFrame(rows, schema_overrides={"perplexity": pl.Float64})


def summarize_update_batches(batches: pl.DataFrame) -> pl.DataFrame:
    """Average the ``batches`` of ``evaluate_update_methods`` by method, weighting MAPE by ``n``."""
    return batches.group_by("method", maintain_order=True).agg(
        mape=(pl.col("mape") * pl.col("n")).sum() / pl.col("n").sum(),
        perplexity=pl.col("perplexity").mean(),
        seconds_per_batch=pl.col("seconds").mean(),
    )
