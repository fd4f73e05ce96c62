"""Stages 4 and 5 of the variant "profiles": seven clusters of features by label distribution."""

from collections import Counter
from collections.abc import Mapping, Sequence
from string import ascii_uppercase

import numpy as np
from sklearn.cluster import KMeans

from ewom_core.sentiment.features.feature_statistics import FeatureStatistics
from ewom_core.sentiment.features.taxonomy import ASPECTS, FORMS, GROUP_WEIGHTS, NEGATED
from ewom_core.stats.regression import FloatArray, IntArray
from ewom_core.stats.threads import limit_to_one_thread

PSEUDO_COUNT = 10
"""The number of texts, distributed as the classes are, added to each feature's counts."""


def compute_label_profiles(
    statistics: FeatureStatistics, group_overrides: Mapping[int, int]
) -> FloatArray:
    """Return the smoothed log lift of each class for each feature, with each row centered on 0.

    A rare form has its unshifted form's profile, reversed if negated. A feature in
    ``group_overrides`` gets a linear profile, whose norm relative to the largest is its group's
    weight relative to the largest.
    """
    priors = statistics.class_sizes / statistics.class_sizes.sum()
    is_present = priors > 0
    log_lift = np.log1p(statistics.document_counts / np.where(is_present, PSEUDO_COUNT * priors, 1))
    profiles = (log_lift - log_lift[:, is_present].mean(axis=1, keepdims=True)) * is_present
    max_norm = np.linalg.norm(profiles, axis=1).max()
    slope = np.linspace(-1, 1, len(priors))
    slope *= max_norm / np.linalg.norm(slope) / abs(GROUP_WEIGHTS).max()
    is_independent = statistics.is_independent.copy()
    for feature, group in group_overrides.items():
        profiles[feature], is_independent[feature] = GROUP_WEIGHTS[group] * slope, True
    inherited = profiles[:: len(FORMS)].repeat(len(FORMS), axis=0)
    inherited[NEGATED :: len(FORMS)] = np.fliplr(inherited[NEGATED :: len(FORMS)]).copy()
    return np.where(is_independent[:, None], profiles, inherited)


def cluster_profiles(
    profiles: FloatArray, occurrence_counts: IntArray, labels: Sequence[str]
) -> tuple[FloatArray, IntArray, list[str]]:
    """Return each feature's strength (its profile's norm) and cluster, and seven cluster names.

    k-means clusters the normalized ``profiles``, weighted by strength × ``occurrence_counts``.
    Each cluster is named after the one of ``labels`` that is largest in its centroid.
    """
    strengths = np.linalg.norm(profiles, axis=1)
    directions = profiles / strengths.clip(min=1e-9)[:, None]
    mask = (occurrence_counts > 0) & (strengths > 1e-9)
    cluster_count = min(len(ASPECTS), len(np.unique(directions[mask].round(4), axis=0)))
    centroids = np.zeros((1, len(labels)))
    if cluster_count:
        kmeans = KMeans(cluster_count, n_init=3, random_state=0)
        with limit_to_one_thread():
            kmeans.fit(directions[mask], sample_weight=(strengths * occurrence_counts)[mask])
        centroids = kmeans.cluster_centers_
    centroids = centroids[np.argsort(centroids @ np.arange(len(labels)), kind="stable")]
    names = [labels[index] for index in centroids.argmax(axis=1).tolist()]
    names += ["unused"] * (len(ASPECTS) - len(names))
    return strengths, (directions @ centroids.T).argmax(axis=1), _deduplicate_names(names)


def _deduplicate_names(names: list[str]) -> list[str]:
    """Append A, B and so on to each of ``names`` that occurs more than once."""
    counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        suffix = f" {ascii_uppercase[counts[name]]}" if names.count(name) > 1 else ""
        unique_names.append(name + suffix)
        counts[name] += 1
    return unique_names
