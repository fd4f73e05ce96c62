"""Repeated sales forecasts on simulated films with a known effect of reviews."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from ewom_core.analyses.sales.options import ForecastOptions
from ewom_core.analyses.sales.pipeline import ForecastAnalysis
from ewom_core.analyses.sales.study import SalesStudy
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.reader import read_dataset
from ewom_core.demo.sales import simulate_film_sales
from ewom_core.stages import Context


def fit_sales_study(reviews: pl.DataFrame, sales: pl.DataFrame) -> SalesStudy:
    """Run the pipeline on ``reviews`` and ``sales`` up to its verdict, with default options."""
    datasets: dict[DatasetKind, Dataset] = {
        "posts": read_dataset(reviews, kind="posts"),
        "sales": read_dataset(sales, kind="sales"),
    }
    return ForecastAnalysis(datasets, ForecastOptions(), Context()).study


def run_sales_trials(seeds: Iterable[int], effect: float, **scenario: Any) -> pl.DataFrame:
    """Return a row per seed: the verdict, the estimated effect and the intervals' coverage.

    ``effect`` is the true change in log sales per star. ``scenario`` holds further arguments of
    ``simulate_film_sales``.
    """
    rows = []
    for seed in seeds:
        study = fit_sales_study(*simulate_film_sales(effect, seed=seed, **scenario))
        assert study.star_effect
        rows.append(
            {
                "is_detected": study.verdict.effect == "positive",
                "star_effect": study.star_effect.estimate,
                "is_effect_covered": study.star_effect.low <= effect <= study.star_effect.high,
                "coverage_80": study.coverage["coverage"][0],
                "coverage_95": study.coverage["coverage"][1],
            }
        )
    return pl.DataFrame(rows)
