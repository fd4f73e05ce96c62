"""The ranking score: the model's prediction as a prior, updated by each review's votes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from ewom_core.analyses.helpfulness.ensemble import (
    TIMING_FEATURES,
    HelpfulnessEnsemble,
    select_training_rows,
)
from ewom_core.analyses.helpfulness.features import HelpfulnessFeatures
from ewom_core.analyses.helpfulness.holdout import fit_calibrated_ensemble, limit_training_rows
from ewom_core.analyses.helpfulness.text_only import TextOnlyModel, load_text_only_model
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.threads import run_in_parallel

DEFAULT_PRIOR_STRENGTH = 10.0
_PRIOR_STRENGTH_BOUNDS = 2.0, 50.0
_MIN_EXPECTED_VOTES = 0.05
"""For counts the votes multiply the merit, so a merit of zero would cancel them."""


@dataclass(frozen=True, slots=True)
class HelpfulnessRanker:
    """Scores reviews as numbers of helpful votes if ``as_counts``, and otherwise as shares."""

    model: HelpfulnessEnsemble | TextOnlyModel
    as_counts: bool
    median_timing: Mapping[str, float | None]
    prior_strength: float
    """For shares, the weight of the model's prediction, in votes."""

    def predict_helpfulness(self, rows: pl.DataFrame) -> FloatArray:
        """Return the helpful share, or the number of helpful votes, predicted for ``rows``."""
        predicted = self.model.predict(rows)
        return np.expm1(predicted).clip(_MIN_EXPECTED_VOTES) if self.as_counts else predicted

    def predict_merit(self, rows: pl.DataFrame) -> FloatArray:
        """Return ``predict_helpfulness`` for ``rows`` with the timing set to ``median_timing``."""
        timing = {name: pl.lit(value, pl.Float64) for name, value in self.median_timing.items()}
        return self.predict_helpfulness(rows.with_columns(**timing))

    def score_reviews(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return ``rows`` with ``merit``, and ``score``: the merit adjusted by the excess votes.

        Shares use the beta-binomial posterior, and counts the gamma-Poisson posterior. If a model
        of shares gets votes without totals, each counts as one helpful vote out of one.
        """
        merit, expected = map(
            pl.lit,
            run_in_parallel(
                [partial(self.predict_merit, rows), partial(self.predict_helpfulness, rows)]
            ),
        )
        helpful = pl.col("helpful_votes")
        total = pl.coalesce("total_votes", helpful)
        score = (
            merit * (1 + helpful) / (1 + expected)
            if self.as_counts
            else merit + (helpful - total * expected) / (total + self.prior_strength)
        )
        score = score.fill_null(merit).clip(0, None if self.as_counts else 1)
        return rows.with_columns(merit=merit, score=score)


def fit_ranker(features: HelpfulnessFeatures) -> HelpfulnessRanker:
    """Fit a ranker to all ``features``, or use the text-only model if votes are too few."""
    if not features.votes.is_sufficient:
        return HelpfulnessRanker(load_text_only_model(), False, {}, DEFAULT_PRIOR_STRENGTH)
    rows = limit_training_rows(select_training_rows(features.rows))
    model = fit_calibrated_ensemble(rows, features.votes.upper_bound)
    eligible = rows.filter("eligible")
    timing = eligible.select(TIMING_FEATURES).cast(pl.Float64).median().row(0, named=True)
    return HelpfulnessRanker(
        model,
        features.votes.is_count_target,
        timing,
        estimate_prior_strength(eligible, model.predict(eligible)),
    )


def estimate_prior_strength(rows: pl.DataFrame, predicted: FloatArray) -> float:
    """Estimate the beta-binomial m, from 2 to 50, given the ``predicted`` shares p of ``rows``.

    The method of moments solves Var(share) = p(1 − p)(1 + (n − 1)/(m + 1))/n, for n votes.
    """
    votes = rows["total_votes"].fill_null(1).to_numpy()
    bernoulli_variance = predicted * (1 - predicted)
    excess_variance = (
        (rows["target"].to_numpy() - predicted) ** 2 - bernoulli_variance / votes
    ).sum()
    max_excess_variance = (bernoulli_variance * (1 - 1 / votes)).sum()
    if max_excess_variance <= 0:
        return DEFAULT_PRIOR_STRENGTH
    return float(
        np.clip(max_excess_variance / max(excess_variance, 1e-9) - 1, *_PRIOR_STRENGTH_BOUNDS)
    )


def rank_reviews(scored: pl.DataFrame) -> pl.DataFrame:
    """Sort ``scored`` by descending score, and add ``rank`` and ``rank_by_votes`` by subject.

    Reviews with equal votes get their average rank. Reviews without text come last.
    """
    by_votes = pl.col("helpful_votes").rank(descending=True).over("subject")
    return (
        scored.with_columns(pl.when(pl.col("text").is_not_null()).then(pl.col("merit", "score")))
        .sort("score", "position", descending=[True, False], nulls_last=True)
        .with_columns(
            rank=pl.int_range(1, pl.len() + 1).over("subject"),
            rank_by_votes=by_votes.round().cast(pl.Int64),
        )
    )
