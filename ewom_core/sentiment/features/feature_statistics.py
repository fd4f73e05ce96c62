"""Stages 3 and 4: selection of the shifted forms, and each feature's sentiment group."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ewom_core.sentiment.features.matching import FeatureMatches
from ewom_core.sentiment.features.taxonomy import (
    FORMS,
    MIN_FORM_COUNT,
    NEUTRAL_GROUP_INDEX,
    SENTIMENT_GROUPS,
    UNSHIFTED,
)
from ewom_core.sentiment.features.term_extraction import count_document_frequencies
from ewom_core.stats.information import build_presence_tables, compute_information_gain
from ewom_core.stats.regression import BoolArray, FloatArray, IntArray

GAIN_QUANTILES = (0.5, 0.75, 0.9)


@dataclass(frozen=True, slots=True)
class FeatureStatistics:
    """Training-set statistics of every term in every form, indexed by feature."""

    occurrence_counts: IntArray
    document_counts: IntArray
    """(features, classes): the number of texts that contain the feature."""
    class_sizes: IntArray
    """The number of texts in each class."""
    is_independent: BoolArray
    """Whether the feature is scored from its counts. Others inherit from the unshifted form."""
    information_gain: FloatArray
    """In bits."""
    polarity: FloatArray
    """The mean class index of the texts that contain the feature, minus that of all texts."""

    @property
    def is_observed(self) -> BoolArray:
        """Whether each feature is independent and occurs at least once."""
        return self.is_independent & (self.occurrence_counts > 0)

    @property
    def gain_thresholds(self) -> FloatArray:
        """The information gains at which the groups "somewhat", "very" and "extremely" begin."""
        return np.quantile(self.information_gain[self.is_observed], GAIN_QUANTILES)


def compute_feature_statistics(
    matches: FeatureMatches, classes: IntArray, *, term_count: int, class_count: int
) -> FeatureStatistics:
    """Count ``matches`` by feature and class. ``classes`` has each text's, with 0 most negative."""
    feature_count = term_count * len(FORMS)
    occurrence_counts = np.bincount(matches.features, minlength=feature_count)
    cells = matches.features * class_count + classes[matches.text_indices]
    document_counts = count_document_frequencies(
        matches.text_indices, cells, feature_count * class_count
    ).reshape(feature_count, class_count)
    class_sizes = np.bincount(classes, minlength=class_count)
    is_unshifted = np.arange(feature_count) % len(FORMS) == UNSHIFTED
    presence_tables = build_presence_tables(document_counts, class_sizes)
    centered_classes = np.arange(class_count) - classes.mean()
    return FeatureStatistics(
        occurrence_counts=occurrence_counts,
        document_counts=document_counts,
        class_sizes=class_sizes,
        is_independent=(occurrence_counts >= MIN_FORM_COUNT) | is_unshifted,
        information_gain=compute_information_gain(presence_tables),
        polarity=document_counts @ centered_classes / document_counts.sum(axis=1).clip(min=1),
    )


def assign_sentiment_groups(
    statistics: FeatureStatistics, overrides: Mapping[int, int]
) -> IntArray:
    """Return each feature's index in ``SENTIMENT_GROUPS``, unless ``overrides`` gives one.

    The quantile of information gain sets the distance from neutral, and polarity sets the side.
    A rare form takes its unshifted form's group: mirrored if negated, else one level further from
    or nearer to neutral.
    """
    # Tied gains get their mid-rank. Rounding keeps them tied.
    gains = statistics.information_gain.round(12)
    sorted_gains = np.sort(gains[statistics.is_observed])
    ranks = (sorted_gains.searchsorted(gains) + sorted_gains.searchsorted(gains, "right")) / 2
    magnitudes = np.searchsorted(GAIN_QUANTILES, ranks / len(sorted_gains), "right") * (gains > 0)
    levels = magnitudes * np.sign(statistics.polarity).astype(np.int64)
    is_independent = statistics.is_independent.copy()
    for feature, group in overrides.items():
        levels[feature], is_independent[feature] = group - NEUTRAL_GROUP_INDEX, True
    base = levels[:: len(FORMS)]
    inherited = np.column_stack([base, -base, base + np.sign(base), base - np.sign(base)])
    groups = np.where(is_independent, levels, inherited.ravel()) + NEUTRAL_GROUP_INDEX
    return groups.clip(0, len(SENTIMENT_GROUPS) - 1)
