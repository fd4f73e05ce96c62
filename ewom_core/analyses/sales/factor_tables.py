"""Tables that describe the sentiment factors by their words and their reviews."""

import numpy as np
import polars as pl

from ewom_core.analyses.sales.aligned_reviews import PeriodAlignedReviews

_WORDS_PER_FACTOR, _REVIEWS_PER_FACTOR = 10, 5


def select_factor_words(reviews: PeriodAlignedReviews, factor_count: int) -> pl.DataFrame:
    """Return up to ten ``word`` and ``probability`` rows for each of ``factor_count`` factors.

    Words are ranked by P(w|z) log(P(w|z) / P(w)), and must be at least as likely as overall.
    """
    model, _ = reviews.fit_factor_mixtures(factor_count)
    marginal = model.counts.sum(axis=0) / model.counts.sum()
    names = reviews.word_counts[0].words
    rows = [
        (factor, names[index], float(probabilities[index]))
        for factor, probabilities in enumerate(model.word_probabilities, start=1)
        for index in np.argsort(-probabilities * np.log(probabilities / marginal), kind="stable")[
            :_WORDS_PER_FACTOR
        ]
        if probabilities[index] >= marginal[index] * (1 - 1e-4)
    ]
    return pl.DataFrame(rows, ["factor", "word", "probability"], orient="row")


def summarize_factors(reviews: PeriodAlignedReviews, factor_count: int) -> pl.DataFrame:
    """Return the ``share``, mean ``stars`` and top ``words`` of each of ``factor_count`` factors.

    Only the ``reviews`` that contain an appraisal word are counted.
    """
    is_nonempty = reviews.get_nonempty_mask()
    mixtures = reviews.fit_factor_mixtures(factor_count)[1][is_nonempty]
    stars = reviews.rows["stars"].to_numpy()[is_nonempty]
    is_rated = np.isfinite(stars)
    words = (
        select_factor_words(reviews, factor_count)
        .group_by("factor", maintain_order=True)
        .agg("word")
    )
    return words.select(
        "factor",
        share=mixtures.mean(axis=0),
        stars=stars[is_rated] @ mixtures[is_rated] / mixtures[is_rated].sum(axis=0)
        if is_rated.any()
        else None,
        words=pl.col("word").list.join(", "),
    )


def select_factor_reviews(reviews: PeriodAlignedReviews, factor_count: int) -> pl.DataFrame:
    """Return the five distinct ``reviews`` most typical of each of ``factor_count`` factors."""
    lengths = reviews.word_counts[0].matrix.sum(axis=1)
    # A one-word review always has a pure mixture, so reviews of up to six words are weighted up.
    weight = lengths.clip(max=6) / (lengths.clip(max=6) + 1)
    tables = []
    for factor, shares in enumerate(reviews.fit_factor_mixtures(factor_count)[1].T, start=1):
        top_indices = np.argsort(-shares * weight, kind="stable")[: 20 * _REVIEWS_PER_FACTOR]
        tables.append(
            reviews.rows[top_indices]
            .select(
                pl.lit(factor).alias("factor"),
                "text",
                "stars",
                "subject",
                date="day",
                share=shares[top_indices],
            )
            .unique("text", keep="first", maintain_order=True)
            .head(_REVIEWS_PER_FACTOR)
        )
    return pl.concat(tables)
