"""Each product's strengths and weaknesses, with quotes, and a ranking by aspect weights."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ewom_core.analyses.recommender.aspect_opinions import NEUTRAL_STARS, AspectOpinions
from ewom_core.analyses.recommender.clauses import ReviewCorpus
from ewom_core.analyses.recommender.options import MIN_MENTION_COUNT, MIN_STAR_DIFFERENCE
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list

STRENGTH, WEAKNESS, NEITHER, UNKNOWN = "strength", "weakness", "neither", "too few mentions"

_Z_CRITICAL_95 = 1.96
# The prior's weight, in reviews, is capped so that similar products still keep their order.
_MAX_PRIOR_WEIGHT = 50.0
_MIN_QUOTE_PROBABILITY = 0.6
_PREFERRED_QUOTE_LENGTH_RANGE = 25, 160
_MAX_QUOTE_LENGTH = 300


def build_product_profiles(corpus: ReviewCorpus, opinions: AspectOpinions) -> pl.DataFrame:
    """Return a row per product and aspect, with its ``stars``, ``standing`` and two quotes.

    ``stars`` is the mean of ``opinions``, shrunk by empirical Bayes towards the pooled mean,
    ``usual``. A strength has a 95% interval above ``usual`` and more than three stars, since fewer
    complaints are not praise. If ``corpus`` has one product, its aspects are pooled instead.
    """
    names = pl.Series("aspect", list(opinions.aspects), pl.Enum(list(opinions.aspects)))
    review_indices, aspect_indices = np.nonzero(~np.isnan(opinions.stars))
    subjects, keys = corpus.rows["subject"], ["subject", "aspect"]
    cells = (
        pl.DataFrame([subjects.gather(review_indices), names.gather(aspect_indices)])
        .with_columns(stars=opinions.stars[review_indices, aspect_indices])
        .group_by(keys)
        .agg(
            mentions=pl.len(),
            mean=pl.mean("stars"),
            sum_of_squares=pl.col("stars").var(ddof=0) * pl.len(),
        )
    )
    products = subjects.unique().sort().to_frame()
    grid = products.join(names.to_frame(), how="cross", maintain_order="left_right")
    cells = grid.join(cells, keys, "left", maintain_order="left")
    return (
        _estimate_standings(cells, pool_by="aspect" if products.height > 1 else "subject")
        .join(_select_quotes(corpus, opinions, names), keys, "left", maintain_order="left")
        .select("subject", pl.col("aspect").cast(pl.String), pl.exclude(keys))
    )


def _estimate_standings(cells: pl.DataFrame, *, pool_by: str) -> pl.DataFrame:
    """Fit a random-effects model to the means of the ``cells`` with equal ``pool_by``."""
    count, mean, pooled_mean = pl.col("mentions"), pl.col("mean"), pl.col("usual")
    within, between = pl.col("within_variance"), pl.col("between_variance")
    # One pseudo-observation of variance 1 keeps the estimate finite with few mentions.
    within_estimate = (pl.sum("sum_of_squares") + 1) / (count.sum() - count.count() + 1)
    # DerSimonian and Laird's moment estimator.
    heterogeneity = (count * (mean - (count * mean).sum() / count.sum()) ** 2).sum()
    effective_count = (count.sum() - (count.cast(pl.Float64) ** 2).sum() / count.sum()).clip(1)
    between_estimate = (heterogeneity - (count.count() - 1) * within.first()) / effective_count
    min_between = within / _MAX_PRIOR_WEIGHT
    precision = 1 / (between + within / count)
    pooled_estimate = (precision * mean).sum() / precision.sum()
    reliability = (between * precision).fill_null(0)
    deviation = (reliability * (mean - pooled_mean)).fill_null(0)
    margin = _Z_CRITICAL_95 * (between * (1 - reliability)).sqrt()
    stars = pooled_mean + deviation
    is_significant = deviation.abs() >= pl.max_horizontal(margin, MIN_STAR_DIFFERENCE)
    standing = (
        pl.when(count.fill_null(0) < MIN_MENTION_COUNT)
        .then(pl.lit(UNKNOWN))
        .when(~is_significant | ((deviation > 0) & (stars <= NEUTRAL_STARS)))
        .then(pl.lit(NEITHER))
        .when(deviation > 0)
        .then(pl.lit(STRENGTH))
        .otherwise(pl.lit(WEAKNESS))
    )
    return (
        cells.with_columns(within_variance=within_estimate.over(pool_by))
        .with_columns(
            between_variance=pl.max_horizontal(between_estimate.over(pool_by), min_between)
        )
        .with_columns(usual=pooled_estimate.over(pool_by).fill_nan(None))
        .select(
            "subject",
            "aspect",
            standing=standing,
            stars=stars,
            low=(stars - margin).clip(1),
            high=(stars + margin).clip(upper_bound=5),
            usual=pooled_mean,
            mentions=count.fill_null(0),
        )
    )


def build_mention_table(corpus: ReviewCorpus, opinions: AspectOpinions) -> pl.DataFrame:
    """Return each mention's clause with its ``subject``, ``aspect`` index and ``aspect_count``."""
    clauses = corpus.clauses.table[opinions.mentions["clause"]]
    return clauses.with_columns(
        subject=corpus.rows["subject"].gather(clauses["review"]),
        aspect=opinions.mentions["aspect"],
        aspect_count=opinions.mentions.select(pl.len().over("clause")).to_series(),
    )


def _select_quotes(
    corpus: ReviewCorpus, opinions: AspectOpinions, aspect_names: pl.Series
) -> pl.DataFrame:
    """Return the most polar ``praise`` and ``complaint`` for each product and aspect.

    A clause of medium length that mentions no other aspect is preferred.
    """
    is_readable = pl.col("text").str.len_bytes().is_between(*_PREFERRED_QUOTE_LENGTH_RANGE)
    probabilities = {"praise": pl.col("positive"), "complaint": pl.col("negative")}
    scores = {
        name: pl.when(probability > _MIN_QUOTE_PROBABILITY).then(
            probability + 0.2 * is_readable - 0.25 * pl.col("aspect_count")
        )
        for name, probability in probabilities.items()
    }
    quotes = (
        build_mention_table(corpus, opinions)
        .with_columns(**scores)
        .group_by("subject", "aspect")
        .agg(pl.col("text").get(pl.col(name).arg_max()).alias(name) for name in scores)
    )
    quote = pl.col(*scores).str.strip_chars_start(" ,:-)")
    truncated = quote.str.slice(0, _MAX_QUOTE_LENGTH) + "…"
    return quotes.with_columns(
        pl.when(quote.str.len_chars() > _MAX_QUOTE_LENGTH).then(truncated).otherwise(quote),
        aspect=aspect_names.gather(quotes["aspect"]),
    )


def summarize_products(profiles: pl.DataFrame, corpus: ReviewCorpus) -> pl.DataFrame:
    """Return each product's ``reviews``, mean ``rating``, ``strengths`` and ``weaknesses``.

    The most reviewed product is first.
    """
    deviation = (pl.col("stars") - pl.col("usual")).abs()
    aspect_lists = {
        name: pl.col("aspect").filter(pl.col("standing") == standing).str.join(", ")
        for name, standing in (("strengths", STRENGTH), ("weaknesses", WEAKNESS))
    }
    standings = (
        profiles.sort(deviation, descending=True, maintain_order=True)
        .group_by("subject")
        .agg(**aspect_lists)
    )
    return (
        corpus.rows.group_by("subject")
        .agg(reviews=pl.len(), rating=pl.mean("rating"))
        .join(standings, "subject")
        .sort("reviews", "subject", descending=[True, False])
    )


def resolve_aspect_weights(names: list[str], weights: Mapping[str, float]) -> dict[str, float]:
    """Return a weight for each aspect in ``names``: 1 if ``weights`` is empty, else 0 by default.

    Names ignore letter case. Raises ``InvalidInputError`` if one is unknown or all weights are 0.
    """
    canonical_names = {name.casefold(): name for name in names}
    resolved = dict.fromkeys(names, 0.0 if weights else 1.0)
    for name, weight in weights.items():
        if name.casefold() not in canonical_names:
            raise InvalidInputError(
                f"`weights` names the unknown aspect “{name}”. "
                f"The aspects are {format_list(names, len(names))}."
            )
        resolved[canonical_names[name.casefold()]] = weight
    if not any(resolved.values()):
        raise InvalidInputError("All `weights` are 0. At least one must be positive.")
    return resolved


def rank_products(
    profiles: pl.DataFrame, products: pl.DataFrame, weights: Mapping[str, float]
) -> pl.DataFrame:
    """Rank ``products`` by ``score``, the mean of their stars in ``profiles`` under ``weights``.

    Raises ``InvalidInputError`` if no review mentions an aspect with a positive weight.
    """
    weight = pl.col("aspect").replace_strict(weights, return_dtype=pl.Float64)
    scores = (
        profiles.drop_nulls("stars")
        .with_columns(weight=weight)
        .filter(pl.col("weight") > 0)
        .group_by("subject")
        .agg(
            score=((pl.col("stars") * pl.col("weight")).sum() / pl.sum("weight")).round(9),
            mentions=pl.sum("mentions"),
        )
    )
    if not scores["mentions"].sum():
        raise InvalidInputError(
            "No review mentions an aspect that is positive in `weights`. Weight another aspect."
        )
    return (
        scores.join(products, "subject")
        .sort("score", "subject", descending=[True, False])
        .with_row_index("rank", 1)
    )
