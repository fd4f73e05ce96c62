"""The ridge and boosted-trees ensemble, with genre effects and author effects added."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from ewom_core.analyses.helpfulness.author_effects import AuthorEffects, fit_author_effects
from ewom_core.analyses.helpfulness.features import (
    ColumnScaler,
    fit_column_scaler,
    list_genre_columns,
)
from ewom_core.analyses.helpfulness.history_features import AUTHOR_FEATURES, RATING_FEATURES
from ewom_core.analyses.helpfulness.style_features import TEXT_FEATURES
from ewom_core.stats.regression import FloatArray

BIN_COUNT = 64

TIMING_FEATURES = ("log_days", "log_earlier_reviews", "log_age")
FEATURE_GROUPS = {
    "expertise": AUTHOR_FEATURES,
    "style": TEXT_FEATURES,
    "timeliness": TIMING_FEATURES,
    "stars": RATING_FEATURES,
}

MIN_TRAINING_VOTES = 3
"""Shares of so few votes are noisy, but such reviews are numerous enough to improve the fit."""

_HALF_WEIGHT_VOTES = 8
_MAX_EFFECTIVE_SUBJECT_SIZE = 50
"""One subject's reviews share voters, so their total weight is capped at this many reviews."""

_RECENCY_HALF_LIFE = 0.25
"""Voters drift, so a review's weight halves for each such fraction of reviews that are later."""


class PrebinnedBoostingRegressor:
    """scikit-learn's histogram gradient boosting, with the features binned beforehand.

    Given sample weights, scikit-learn sorts a feature again for each bin edge, which takes longer
    than the boosting. The predictions are identical.
    """

    def __init__(self) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor

        self.booster = HistGradientBoostingRegressor(
            max_iter=150,
            learning_rate=0.03,
            max_depth=4,
            min_samples_leaf=40,
            max_features=0.5,
            max_bins=BIN_COUNT,
            early_stopping=False,
            random_state=0,
        )

    def fit(self, x: FloatArray, target: FloatArray, weights: FloatArray) -> Self:
        """Fit ``target`` on the feature matrix ``x``, with sample ``weights``."""
        self._edges = [_compute_bin_edges(column, weights) for column in x.T]
        self.booster.fit(self._bin_features(x), target, weights)
        return self

    def predict(self, x: FloatArray) -> FloatArray:
        """Return the prediction for each row of ``x``."""
        return self.booster.predict(self._bin_features(x))

    def _bin_features(self, x: FloatArray) -> FloatArray:
        """Return ``x`` as bin indices; a column without bin edges keeps its values."""
        pairs = zip(x.T, self._edges, strict=True)
        return np.column_stack(
            [column if edges is None else edges.searchsorted(column) for column, edges in pairs]
        ).astype(float)


def _compute_bin_edges(column: FloatArray, weights: FloatArray) -> FloatArray | None:
    """Return scikit-learn's weighted quantile edges, or None if each value can have a bin."""
    order = column.argsort()
    values, cumulative_weights = column[order], weights[order].cumsum()
    if np.count_nonzero(np.diff(values)) < BIN_COUNT:
        return None
    levels = np.arange(1, BIN_COUNT) / BIN_COUNT * cumulative_weights[-1]
    below = values[cumulative_weights.searchsorted(levels, "left")]
    above = values[cumulative_weights.searchsorted(levels, "right")]
    return np.unique((below + above) / 2)


@dataclass(frozen=True, slots=True)
class HelpfulnessEnsemble:
    """A fitted model of the ``target`` column, whose ``members``' predictions are averaged."""

    scaler: ColumnScaler
    members: tuple[Any, ...]
    mean: float
    """The prediction if there are no ``members``, because no feature varies."""
    genres: Mapping[str, float]
    upper_bound: float | None
    author_effects: AuthorEffects | None = None
    center: float = 0.0
    calibration_slope: float = 1.0
    """The factor by which each prediction's distance from ``center`` is shrunk."""

    def predict(self, rows: pl.DataFrame) -> FloatArray:
        """Return the predicted target of each of ``rows``, between 0 and ``upper_bound``."""
        x = self.scaler.transform(rows).clip(-3, 3)
        member_predictions = [member.predict(x) for member in self.members] or [self.mean]
        predicted = np.mean(member_predictions, axis=0) + _sum_genre_effects(rows, self.genres)
        if self.author_effects:
            predicted += self.author_effects.predict_offsets(rows, np.ones((rows.height, 1)))
        return (self.center + self.calibration_slope * (predicted - self.center)).clip(
            0, self.upper_bound
        )


def select_training_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the ``rows`` that are eligible, or have at least ``MIN_TRAINING_VOTES`` votes."""
    return rows.filter(pl.col("eligible") | (pl.col("total_votes") >= MIN_TRAINING_VOTES))


def compute_sample_weights(rows: pl.DataFrame) -> FloatArray:
    """Return a weight for each of ``rows``, with mean one.

    It rises with the review's votes and recency, and falls with its subject's review count.
    """
    total, order = pl.col("total_votes"), pl.col("time").rank()
    precision = (total / (total + _HALF_WEIGHT_VOTES)).fill_null(1)
    recency = (0.5 ** ((1 - order / order.count()) / _RECENCY_HALF_LIFE)).fill_null(0.25)
    weight = precision * recency / (_MAX_EFFECTIVE_SUBJECT_SIZE + precision.sum().over("subject"))
    return rows.select(weight / weight.mean()).to_series().to_numpy()


def fit_ensemble(
    rows: pl.DataFrame, *, groups: Collection[str] = FEATURE_GROUPS, upper_bound: float | None = 1.0
) -> HelpfulnessEnsemble:
    """Fit the ensemble to the ``target`` of ``rows``, with the named ``groups`` of features.

    ``upper_bound`` caps the predictions, and is None for counts. The group "expertise" also enables
    the genre and author effects.
    """
    from sklearn.linear_model import Ridge

    scaler = fit_column_scaler(rows, [name for group in groups for name in FEATURE_GROUPS[group]])
    x = scaler.transform(rows).clip(-3, 3)
    target = rows["target"].to_numpy()
    weights = compute_sample_weights(rows)
    ridge = Ridge(0.1 * weights.sum())
    members = (ridge, PrebinnedBoostingRegressor()) if scaler.columns else ()
    genres = {}
    if "expertise" in groups:
        explained = ridge.fit(x, target, weights).predict(x) if members else 0
        genres = _estimate_genre_effects(rows, target - explained)
    adjusted_target = target - _sum_genre_effects(rows, genres)
    for member in members:
        member.fit(x, adjusted_target, weights)
    pooled = HelpfulnessEnsemble(
        scaler, members, float(np.average(adjusted_target, weights=weights)), genres, upper_bound
    )
    if "expertise" not in groups:
        return pooled
    residuals = target - pooled.predict(rows)
    return replace(
        pooled,
        author_effects=fit_author_effects(
            rows, np.ones((rows.height, 1)), residuals, min_reviews=1
        ),
    )


def _sum_genre_effects(rows: pl.DataFrame, effects: Mapping[str, float]) -> FloatArray:
    terms = (effect * rows[genre].to_numpy() for genre, effect in effects.items())
    return sum(terms, np.zeros(rows.height))


def _estimate_genre_effects(rows: pl.DataFrame, residuals: FloatArray) -> dict[str, float]:
    """Fit each genre's effect on ``residuals``, with a leave-one-subject-out ridge penalty.

    Trees that are given genres use them to identify single subjects, which does not generalize.
    """
    from sklearn.linear_model import RidgeCV

    genres = list_genre_columns(rows)
    subjects = (
        rows.select("subject", *genres, residual=residuals)
        .group_by("subject", maintain_order=True)
        .agg(pl.all().mean(), weight=pl.len() / (pl.len() + 5))
    )
    if not genres or subjects.height < 3:
        return {}
    ridge = RidgeCV(np.geomspace(0.3, 3000, 9))
    ridge.fit(*(subjects[group].to_numpy() for group in (genres, "residual", "weight")))
    return dict(zip(genres, ridge.coef_, strict=True))
