"""Paired tests of whether sentiment lowers the held-out error, and their verdict."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ewom_core.analyses.sales.series import MIN_PRODUCT_COUNT
from ewom_core.formatting import format_count, format_p_value
from ewom_core.results import Verdict
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL, adjust_holm, compute_margin_of_error

ENSEMBLE_MODEL, SALES_ONLY_MODEL = "ensemble", "ensemble_sales_only"
BASELINE_BY_MODEL = {ENSEMBLE_MODEL: SALES_ONLY_MODEL, "arsa": "ar"}
"""Each model that uses sentiment, and the same model without it."""

_MODEL_LABELS = {ENSEMBLE_MODEL: "the ensemble", "arsa": "ARSA"}
_MIN_PERIOD_COUNT = 3
# Over hundreds of products, a gain of a hundredth of a point can be significant.
_MIN_RELATIVE_IMPROVEMENT = 0.01
# Keeps rounding from deciding between two perfect forecasts.
_ERROR_FLOOR = 1e-6
_PAIRED_TEST_SCHEMA = {
    **dict.fromkeys(("model", "against"), pl.String),
    **dict.fromkeys(("products", "improved"), pl.Int64),
    **dict.fromkeys(("error_change", "low", "high", "p_value"), pl.Float64),
}


def run_paired_tests(errors: pl.DataFrame) -> pl.DataFrame:
    """Test each model against its baseline, and return a row per pair with Holm's adjustment.

    ``errors`` has a ``subject``, a ``date`` and a column of percentage errors per model. A
    one-sided t-test over products checks that the log ratio of the MAPEs is below zero. Errors on
    one date are correlated, so the test is repeated over dates and the larger p-value is used. The
    table is empty with fewer than five products or three dates.
    """
    rows = []
    is_testable = (
        errors["subject"].n_unique() >= MIN_PRODUCT_COUNT
        and errors["date"].n_unique() >= _MIN_PERIOD_COUNT
    )
    for model, baseline in BASELINE_BY_MODEL.items():
        if is_testable and model in errors.columns:
            log_ratios = _compute_log_error_ratios(errors, model, baseline)
            date_differences = _sum_error_differences_by_date(errors, model, baseline)
            mean, n = log_ratios.mean(), len(log_ratios)
            margin = compute_margin_of_error(log_ratios.std(ddof=1) / np.sqrt(n), n - 1)
            p = max(
                _compute_one_sided_p_value(log_ratios), _compute_one_sided_p_value(date_differences)
            )
            change = np.expm1([mean, mean - margin, mean + margin])
            rows.append((model, baseline, n, int((log_ratios < 0).sum()), *change, p))
    tests = pl.DataFrame(rows, _PAIRED_TEST_SCHEMA, orient="row")
    return tests.with_columns(p_adjusted=adjust_holm(tests["p_value"].to_numpy()))


def build_sentiment_verdict(
    tests: pl.DataFrame,
    errors: pl.DataFrame,
    mapes: Mapping[str, float],
    unit: str,
    *,
    uses_reviews: bool,
) -> Verdict:
    """Return whether sentiment improves the forecast of the next ``unit``, "day" or "week".

    ``tests`` is the result of ``run_paired_tests`` on ``errors``, and ``mapes`` is by model. The
    effect is positive if a model significantly beats its baseline by at least 1%, and also beats
    the sales-only ensemble. ``uses_reviews`` is whether the reviews changed any forecast.
    """
    accuracy_clause = (
        f"the ensemble misses the next {unit}'s sales by {mapes[ENSEMBLE_MODEL]:.1%} on average"
    )
    if tests.is_empty():
        reason = "the reviews are too few, or too alike, to learn from and test on"
        if uses_reviews:
            reason = (
                f"the test needs {MIN_PRODUCT_COUNT} held-out products with reviews and "
                f"{_MIN_PERIOD_COUNT} {unit}s, and has "
                f"{format_count(errors['subject'].n_unique(), 'product')} and "
                f"{format_count(errors['date'].n_unique(), unit)}"
            )
        claim = "Too little data to say whether review sentiment helps"
        return Verdict(claim, f"{reason}; {accuracy_clause}.", effect="undetermined")
    means = errors.drop("subject", "date").mean().row(0, named=True)
    gains = tests.filter(
        pl.col("p_adjusted") < SIGNIFICANCE_LEVEL,
        pl.col("error_change") < -_MIN_RELATIVE_IMPROVEMENT,
    )
    for test in gains.iter_rows(named=True):
        model, baseline = test["model"], test["against"]
        if means[model] < min(means[baseline], means[SALES_ONLY_MODEL]):
            error_pair = _format_error_pair(means[model], means[baseline])
            return Verdict(
                f"Review sentiment improves the forecast of the next {unit}'s sales",
                f"with it, {_MODEL_LABELS[model]} misses by {error_pair} without, and is "
                f"better for {test['improved']} of {test['products']} held-out products "
                f"({format_p_value(test['p_adjusted'])}).",
                effect="positive",
            )
    test = tests.row(0, named=True)
    arsa_clause = ", though it does help the weaker ARSA" if "arsa" in gains["model"] else ""
    claim = (
        "Review sentiment adds next to nothing to"
        if test["p_adjusted"] < SIGNIFICANCE_LEVEL
        else "No evidence that review sentiment improves"
    )
    error_pair = _format_error_pair(means[ENSEMBLE_MODEL], means[SALES_ONLY_MODEL])
    return Verdict(
        f"{claim} the forecast of the next {unit}'s sales",
        f"with it, the ensemble misses by {error_pair} without, over {test['products']} held-out "
        f"products with reviews ({format_p_value(test['p_adjusted'])}){arsa_clause}.",
        effect="none",
    )


def _format_error_pair(first: float, second: float) -> str:
    digits = 2 if abs(first - second) < 0.001 else 1
    return f"{first:.{digits}%} on average against {second:.{digits}%}"


def _compute_log_error_ratios(errors: pl.DataFrame, model: str, baseline: str) -> FloatArray:
    """Return log(mean error of ``model`` / mean error of ``baseline``) for each subject."""
    means = (
        errors.group_by("subject")
        .agg(pl.col(model, baseline).mean().clip(_ERROR_FLOOR))
        .sort("subject")
    )
    return np.log(means[model].to_numpy() / means[baseline].to_numpy())


def _sum_error_differences_by_date(errors: pl.DataFrame, model: str, baseline: str) -> FloatArray:
    """Sum the models' error differences by date, each divided by its product's mean error."""
    error_scale = (pl.col(model) + pl.col(baseline)).mean().over("subject").clip(_ERROR_FLOOR)
    differences = errors.select("date", gap=(pl.col(model) - pl.col(baseline)) / error_scale)
    return differences.group_by("date").agg(pl.col("gap").sum()).sort("date")["gap"].to_numpy()


def _compute_one_sided_p_value(values: FloatArray) -> float:
    """Return the p-value of a t-test that the mean of ``values`` is below zero."""
    from scipy.special import stdtr

    standard_error = values.std(ddof=1) / np.sqrt(len(values))
    return float(stdtr(len(values) - 1, values.mean() / max(standard_error, 1e-12)))
