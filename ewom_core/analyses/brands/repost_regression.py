"""A negative binomial regression that tests whether negative posts are reposted more."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ewom_core.analyses.brands.negative_binomial import BatchedDesignMatrix, fit_negative_binomial
from ewom_core.analyses.brands.net_sentiment import select_existing_columns
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count, format_p_value
from ewom_core.results import Verdict
from ewom_core.stats.regression import Z_95, FloatArray, IntArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

MIN_REPOSTED_POST_COUNT = 10
MIN_AUTHOR_COUNT = 30
_MAX_BRAND_INTERCEPT_COUNT = 20


@dataclass(frozen=True, slots=True)
class RepostRegression:
    """The result of ``fit_repost_regression``."""

    verdict: Verdict
    table: pl.DataFrame = field(repr=False)
    """Each term's coefficient as ``estimate``, and its rate ``ratio`` with a 95% interval."""
    by_tone: pl.DataFrame = field(repr=False)
    """The number of posts, the share reposted and the mean reposts, by sentiment ``label``."""


def fit_repost_regression(rows: pl.DataFrame) -> RepostRegression:
    """Fit log E[reposts] = brand + b · negative + c · log(1 + followers) to the mentions ``rows``.

    Reposts are excluded, because each carries its original's count. Standard errors are clustered
    by author, and are valid even if the counts are not negative binomial. Raises
    ``InsufficientDataError`` with too few reposted posts or authors, or without convergence.
    """
    rows = select_existing_columns(
        rows, "subject", "tone", "author", "reposts", "followers", "is_repost"
    )
    if "is_repost" in rows:
        rows = rows.remove("is_repost")
    rows, note = _select_known_repost_counts(rows)
    is_negative, is_reposted = pl.col("tone") < 0, pl.col("reposts") > 0
    # A brand without any repost is uninformative, and its intercept would diverge.
    reposted_brands = pl.col("subject").filter(is_reposted).unique().implode()
    rows = rows.filter(pl.col("subject").is_in(reposted_brands))
    negative_count, other_count = (
        rows.select("tone", "reposts")
        .filter(is_reposted)
        .select(is_negative.sum(), other=(~is_negative).sum())
        .row(0)
    )
    if min(negative_count, other_count) < MIN_REPOSTED_POST_COUNT:
        raise InsufficientDataError(
            f"{format_count(negative_count, 'negative post')} and "
            f"{format_count(other_count, 'other')} were reposted. Comparing their spread needs "
            f"{MIN_REPOSTED_POST_COUNT} of each. Widen the filters."
        )
    terms = {"negative": is_negative}
    log_followers = pl.when(pl.col("followers") >= 0).then(pl.col("followers").log1p())
    distinct_count = log_followers.drop_nulls().n_unique()
    if "followers" in rows and rows.lazy().select(distinct_count).collect().item() > 2:
        terms["log_followers"] = log_followers.fill_null(log_followers.mean())
        if rows.select(log_followers.filter(is_reposted).has_nulls()).item():
            terms["followers_unknown"] = log_followers.is_null()
    table, rank_p_value = _estimate_coefficients(rows, rows.select(**terms))
    label = pl.col("tone").replace_strict({-1: "negative", 0: "neutral", 1: "positive"})
    by_tone = (
        rows.lazy()
        .group_by("tone")
        .agg(posts=pl.len(), share_reposted=is_reposted.mean(), mean_reposts=pl.mean("reposts"))
        .sort("tone")
        .select(label.alias("label"), pl.exclude("tone"))
        .collect()
    )
    return RepostRegression(_build_verdict(table, rank_p_value, note), table, by_tone)


def _select_known_repost_counts(rows: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """Return the ``rows`` with a repost count, and sentences on those imputed or dropped."""
    null_count, note = rows["reposts"].null_count(), ""
    if null_count and not (rows["reposts"] == 0).any():
        rows = rows.with_columns(pl.col("reposts").fill_null(0))
        note = f" No count is 0, so a blank is read as 0 in {format_count(null_count, 'post')}."
    valid_rows = rows.filter(pl.col("reposts") >= 0)
    if dropped_count := rows.height - valid_rows.height:
        note += f" Left out for having no repost count: {format_count(dropped_count, 'post')}."
    return valid_rows, note


def _estimate_coefficients(rows: pl.DataFrame, terms: pl.DataFrame) -> tuple[pl.DataFrame, float]:
    """Return the coefficient table of ``terms``, and the p-value of the rank test."""
    from scipy.special import ndtr
    from threadpoolctl import threadpool_limits

    # The largest brands get an intercept each, and the others share one.
    brand_sizes = rows["subject"].value_counts().sort("count", "subject")
    brand_ids = np.zeros(rows.height, np.int8)
    for brand_id, name in enumerate(brand_sizes["subject"].tail(_MAX_BRAND_INTERCEPT_COUNT), 1):
        brand_ids[(rows["subject"] == name).to_numpy()] = brand_id
    design = BatchedDesignMatrix(terms, brand_ids - brand_ids.min())
    author_ids = _encode_authors(rows["author"]) if "author" in rows else np.arange(rows.height)
    if (author_count := int(author_ids.max()) + 1) < MIN_AUTHOR_COUNT:
        raise InsufficientDataError(
            "Too little data to compare spread: the posts have "
            f"{format_count(author_count, 'author')}, and errors clustered by author need "
            f"{MIN_AUTHOR_COUNT}."
        )
    with threadpool_limits(1, "blas"), np.errstate(all="ignore"):
        fit = fit_negative_binomial(design, rows["reposts"].to_numpy(), author_ids)
        estimates, std_errors = fit.estimates, fit.std_errors
        table = pl.DataFrame(
            {
                "estimate": estimates,
                "std_error": std_errors,
                "p_value": 2 * ndtr(-np.abs(estimates / std_errors)),
                "ratio": np.exp(estimates),
                "low": np.exp(estimates - Z_95 * std_errors),
                "high": np.exp(estimates + Z_95 * std_errors),
            }
        )
        if not np.isfinite(table.row(0)).all():
            raise InsufficientDataError(
                "The negative binomial regression of reposts did not converge. Add posts."
            )
        table = table.select(pl.Series("term", terms.columns), pl.all(), n=rows.height)
        return table, _run_rank_test(design, rows["reposts"], author_ids, np.sign(estimates[0]))


def _encode_authors(authors: pl.Series) -> IntArray:
    """Return dense zero-based ids of ``authors``. Each null gets an id of its own."""
    ranks = authors.rank("dense")
    return ranks.fill_null(authors.is_null().cum_sum() + (ranks.max() or 0)).to_numpy() - 1


def _run_rank_test(
    design: BatchedDesignMatrix, reposts: pl.Series, author_ids: IntArray, sign: float
) -> float:
    """Return the first term's p-value on the ranks of ``reposts``, which is robust to outliers.

    This is the normal limit of the score test that flips the sign of each author's contribution
    (Hemerik, Goeman and Finos, 2020). It is one if the effect on ranks does not have ``sign``.
    """
    from scipy.special import ndtr

    ranks = reposts.rank().to_numpy()

    def iter_batches() -> Iterator[tuple[slice, FloatArray, FloatArray]]:
        """Yield the rows, the first term beside the ranks, and the controls to partial out."""
        for rows, x in design.iter_batches():
            yield rows, np.column_stack([x[:, 0], ranks[rows]]), x[:, 1:]

    cross_products = np.sum(
        [controls.T @ np.hstack([targets, controls]) for _, targets, controls in iter_batches()], 0
    )
    slopes = np.linalg.pinv(cross_products[:, 2:]) @ cross_products[:, :2]
    scores = np.zeros(int(author_ids.max()) + 1)
    for rows, targets, controls in iter_batches():
        np.add.at(scores, author_ids[rows], (targets - controls @ slopes).prod(axis=1))
    return min(2 * float(ndtr(-sign * scores.sum() / (np.linalg.norm(scores) or 1))), 1)


def _build_verdict(table: pl.DataFrame, rank_p_value: float, note: str) -> Verdict:
    """Claim an effect only if the regression and the rank test are both significant."""
    row = table.row(0, named=True)
    controls = (
        "for the same brand and number of followers"
        if table.height > 1
        else "for the same brand. Followers are not known, and may explain a difference"
    )
    evidence = (
        f"they get {row['ratio']:.2f} times the reposts of other posts (95% interval "
        f"{row['low']:.2f} to {row['high']:.2f}, {format_p_value(row['p_value'])}), {controls}."
    )
    if row["p_value"] < SIGNIFICANCE_LEVEL <= rank_p_value:
        return Verdict(
            "No clear difference in how far negative posts spread",
            f"{evidence} But a few posts or authors may explain that: a test on ranks disagrees "
            f"({format_p_value(rank_p_value)}).{note}",
            effect="none",
        )
    evidence += note
    if row["p_value"] >= SIGNIFICANCE_LEVEL:
        claim = "No evidence that negative posts spread further here"
        return Verdict(claim, evidence, effect="none")
    if row["ratio"] > 1:
        return Verdict("Negative posts spread further here", evidence, effect="positive")
    return Verdict("Negative posts spread less here", evidence, effect="negative")
