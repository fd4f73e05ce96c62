"""The train/test split of the reviews, and each model's predictions of the test set."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import polars as pl

from ewom_core.analyses.helpfulness import ensemble, helpmeter
from ewom_core.data.dataset import ROW_INDEX_COLUMN
from ewom_core.stats.regression import FloatArray

TEST_FRACTION = 0.3
MAX_TRAINING_ROWS = 100_000
_MIN_CALIBRATION_SLOPE = 0.25
_MIN_SUBJECT_CLUSTERS = 10
_BOOTSTRAP_BLOCK_COUNT = 20


@dataclass(frozen=True, slots=True)
class HoldoutSplit:
    """Training and test reviews, the ``method`` of the split, and the target's ``upper_bound``."""

    train: pl.DataFrame = field(repr=False)
    test: pl.DataFrame = field(repr=False)
    method: Literal["time", "subject", "random"]
    upper_bound: float | None

    @property
    def clusters(self) -> tuple[pl.Series, str]:
        """Each test review's bootstrap cluster, and the kind of cluster: "subject" or "block".

        Reviews of one subject share voters. With under ten subjects, blocks of consecutive reviews
        are used.
        """
        # A subject that is listed twice with the same reviews forms one cluster.
        canonical_subject = pl.col("subject").min().over("author", "time", "text")
        subjects = self.test.select(canonical_subject).to_series()
        if subjects.n_unique() >= _MIN_SUBJECT_CLUSTERS:
            return subjects, "subject"
        blocks = np.arange(self.test.height) * _BOOTSTRAP_BLOCK_COUNT // self.test.height
        return pl.Series(blocks), "block"

    def predict_with_helpmeter(
        self, components: Collection[str] = helpmeter.HELPMETER_COMPONENTS
    ) -> FloatArray:
        """Fit HelpMeter's ``components`` to the eligible training reviews, and predict ``test``."""
        fitted = helpmeter.fit_helpmeter(
            self.train.filter("eligible"), components=components, upper_bound=self.upper_bound
        )
        return fitted.predict(self.test)

    def predict_with_ensemble(
        self, groups: Collection[str] = ensemble.FEATURE_GROUPS
    ) -> FloatArray:
        """Fit the ensemble with the feature ``groups`` to ``train``, and predict ``test``."""
        return fit_calibrated_ensemble(self.train, self.upper_bound, groups).predict(self.test)

    def predict_with_all_models(self) -> dict[str, FloatArray]:
        """Return the predictions of ``test`` by model name, including the three baselines.

        ``recent_mean`` is the mean of the latest 30% of the eligible training reviews.
        """
        eligible = self.train.filter("eligible")
        target = eligible["target"].to_numpy()
        recent = target[-int(TEST_FRACTION * len(target)) :] if self.method == "time" else target
        length = np.column_stack([np.ones(len(target)), eligible["log_words"]])
        intercept, slope = np.linalg.lstsq(length, target)[0]
        return {
            "mean": np.full(self.test.height, target.mean()),
            "recent_mean": np.full(self.test.height, recent.mean()),
            "length": (intercept + slope * self.test["log_words"].to_numpy()).clip(
                0, self.upper_bound
            ),
            "helpmeter": self.predict_with_helpmeter(),
            "blend": self.predict_with_ensemble(),
        }


def split_holdout(rows: pl.DataFrame, upper_bound: float | None) -> HoldoutSplit:
    """Hold out 30% of the eligible ``rows``: by time if possible, else by subject, else at random.

    Ties stay on one side of the split. ``upper_bound`` is the target's, or None for counts.
    """
    rows = ensemble.select_training_rows(rows)
    permute = np.random.default_rng(0).permutation

    def shuffle_ranks(column: str) -> pl.Series:
        codes = rows[column].rank("dense").to_numpy() - 1
        return pl.Series(permute(int(codes.max()) + 1)[codes])

    orders: dict[Literal["time", "subject", "random"], pl.Series] = {
        "time": rows["time"],
        "subject": shuffle_ranks("subject"),
        "random": shuffle_ranks(ROW_INDEX_COLUMN),
    }
    eligible_count = rows["eligible"].sum()
    for method, order in orders.items():
        sorted_keys = order.filter(rows["eligible"]).drop_nulls().sort()
        if len(sorted_keys) < eligible_count / 2:
            continue
        cutoff = sorted_keys[int((1 - TEST_FRACTION) * len(sorted_keys))]
        train, test = rows.filter(order < cutoff), rows.filter(order >= cutoff, "eligible")
        if test.height <= len(sorted_keys) / 2 or method == "random":
            break
    return HoldoutSplit(limit_training_rows(train), test, method, upper_bound)


def fit_calibrated_ensemble(
    rows: pl.DataFrame, upper_bound: float | None, groups: Collection[str] = ensemble.FEATURE_GROUPS
) -> ensemble.HelpfulnessEnsemble:
    """Fit the ensemble to ``rows``, and shrink its predictions towards their mean.

    The shrinkage is the calibration slope on an inner holdout, limited to 0.25 to 1.
    ``upper_bound`` and ``groups`` are as for ``fit_ensemble``.
    """
    inner_split = split_holdout(rows, upper_bound)
    predictions = ensemble.fit_ensemble(
        inner_split.train, groups=groups, upper_bound=upper_bound
    ).predict(inner_split.test)
    predictions -= predictions.mean()
    slope = predictions @ inner_split.test["target"].to_numpy() / (predictions @ predictions + 1e-9)
    model = ensemble.fit_ensemble(rows, groups=groups, upper_bound=upper_bound)
    eligible = rows.filter("eligible")
    center = np.average(model.predict(eligible), weights=ensemble.compute_sample_weights(eligible))
    return replace(
        model,
        center=float(center),
        calibration_slope=float(np.clip(slope, _MIN_CALIBRATION_SLOPE, 1)),
    )


def limit_training_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the last ``MAX_TRAINING_ROWS`` eligible ``rows``, and as many of the others."""
    return rows.filter(pl.int_range(pl.len()).reverse().over("eligible") < MAX_TRAINING_ROWS)
