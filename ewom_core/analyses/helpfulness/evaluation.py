"""Held-out errors and rank correlations, with cluster-bootstrap intervals."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from ewom_core.analyses.helpfulness import ensemble, helpmeter
from ewom_core.analyses.helpfulness.holdout import HoldoutSplit
from ewom_core.progress import Progress
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.threads import run_in_parallel

BOOTSTRAP_SAMPLE_COUNT = 2000
_MAX_CLUSTER_COUNT = 500

ACCURACY_SCHEMA = {"model": pl.String} | dict.fromkeys(
    ("mse", "spearman", "spearman_low", "spearman_high", "mse_change", "low", "high"), pl.Float64
)


class ClusterBootstrapScorer:
    """Scores predictions of ``target``, resampling whole ``clusters`` with a fixed seed.

    Every model is scored on the same resamples, so differences between models are paired.
    """

    def __init__(self, target: FloatArray, clusters: pl.Series) -> None:
        self._target = target
        self._cluster = (clusters.rank("dense").to_numpy() - 1) % _MAX_CLUSTER_COUNT
        cluster_count = int(self._cluster.max()) + 1
        draws = np.random.default_rng(0).multinomial(
            cluster_count, np.full(cluster_count, 1 / cluster_count), BOOTSTRAP_SAMPLE_COUNT
        )
        self._draws = np.vstack([np.ones(cluster_count), draws])

    def _compute_bootstrap_means(self, values: FloatArray) -> FloatArray:
        """Return the mean of ``values`` in the sample, followed by that in each resample."""
        totals, sizes = np.bincount(self._cluster, values), np.bincount(self._cluster)
        return (self._draws @ totals) / (self._draws @ sizes)

    def _compute_spearman(self, predicted: FloatArray) -> tuple[float | None, ...]:
        """Return Spearman's correlation and its interval, or Nones if either side is constant.

        Resampled reviews keep their ranks in the full sample.
        """
        from scipy.stats import rankdata

        if np.ptp(predicted) == 0 or np.ptp(self._target) == 0:
            return None, None, None
        x, y = rankdata(predicted), rankdata(self._target)
        mean_x, mean_y, mean_xx, mean_yy, mean_xy = map(
            self._compute_bootstrap_means, (x, y, x * x, y * y, x * y)
        )
        deviation_product = np.sqrt(np.maximum((mean_xx - mean_x**2) * (mean_yy - mean_y**2), 1e-9))
        return _compute_percentile_interval((mean_xy - mean_x * mean_y) / deviation_product)

    def build_accuracy_row(
        self, name: str, predicted: FloatArray, baseline: FloatArray
    ) -> tuple[object, ...]:
        """Return the values of ``ACCURACY_SCHEMA`` for the model ``name``.

        ``mse_change`` is the mean squared error of ``predicted`` minus that of ``baseline``.
        """
        error = (predicted - self._target) ** 2
        change = self._compute_bootstrap_means(error - (baseline - self._target) ** 2)
        return (
            name,
            error.mean(),
            *self._compute_spearman(predicted),
            *_compute_percentile_interval(change),
        )


def _compute_percentile_interval(values: FloatArray) -> tuple[float, ...]:
    """Return the estimate ``values[0]``, and the 95% interval of the remaining resamples."""
    return values[0], *np.quantile(values[1:], [0.025, 0.975])


def build_accuracy_table(
    holdout: HoldoutSplit, predictions: Mapping[str, FloatArray]
) -> pl.DataFrame:
    """Score each model's ``predictions`` of ``holdout.test``, against the recent mean's."""
    scorer = ClusterBootstrapScorer(holdout.test["target"].to_numpy(), holdout.clusters[0])
    baseline = predictions["recent_mean"]
    rows = [
        scorer.build_accuracy_row(name, predicted, baseline)
        for name, predicted in predictions.items()
    ]
    return pl.DataFrame(rows, ACCURACY_SCHEMA, orient="row")


def build_ablation_table(
    holdout: HoldoutSplit, predictions: Mapping[str, FloatArray], progress: Progress | None = None
) -> pl.DataFrame:
    """Refit each model without each of its parts, and score it against its full ``predictions``.

    The column ``without`` names the part. A part whose removal changes no prediction has no row.
    """
    scorer = ClusterBootstrapScorer(holdout.test["target"].to_numpy(), holdout.clusters[0])
    rows = []
    for name, refit, parts in (
        ("helpmeter", holdout.predict_with_helpmeter, helpmeter.HELPMETER_COMPONENTS),
        ("blend", holdout.predict_with_ensemble, ensemble.FEATURE_GROUPS),
    ):
        fits = [partial(refit, [other for other in parts if other != part]) for part in parts]
        ablated = run_in_parallel(fits, progress if name == "blend" else None)
        for predicted, part in zip(ablated, parts, strict=True):
            if not np.allclose(predicted, predictions[name]):
                rows.append((*scorer.build_accuracy_row(name, predicted, predictions[name]), part))
    table = pl.DataFrame(rows, ACCURACY_SCHEMA | {"without": pl.String}, orient="row")
    return table.select("model", "without", pl.exclude("model", "without"))
