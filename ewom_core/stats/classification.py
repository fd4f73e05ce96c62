"""Classification metrics, and their bootstrap intervals."""

import numpy as np
from numpy.typing import NDArray

from ewom_core.stats.regression import FloatArray, IntArray

BOOTSTRAP_SAMPLE_COUNT = 2000
_INTERVAL_QUANTILES = (0.025, 0.975)


def build_contingency_table(*classes: IntArray, class_count: int) -> IntArray:
    """Count the rows in each combination of ``classes``, arrays of indices below ``class_count``.

    For true and predicted classes, this is the confusion matrix.
    """
    shape = (class_count,) * len(classes)
    cells = np.ravel_multi_index(classes, shape)
    return np.bincount(cells, minlength=class_count ** len(classes)).reshape(shape)


def bootstrap_counts(counts: IntArray, *, seed: int = 0) -> IntArray:
    """Return ``BOOTSTRAP_SAMPLE_COUNT`` multinomial resamples of ``counts``, along a new axis 0."""
    total = int(counts.sum())
    draws = np.random.default_rng(seed).multinomial(
        total, counts.ravel() / total, BOOTSTRAP_SAMPLE_COUNT
    )
    return draws.reshape(BOOTSTRAP_SAMPLE_COUNT, *counts.shape)


def compute_class_metrics(confusion: IntArray) -> dict[str, FloatArray]:
    """Return each class's precision, recall and F1 from one ``confusion`` matrix or a stack.

    An undefined ratio is 0.
    """
    correct = np.diagonal(confusion, axis1=-2, axis2=-1)
    true, predicted = confusion.sum(axis=-1), confusion.sum(axis=-2)
    return {
        "precision": correct / np.maximum(predicted, 1),
        "recall": correct / np.maximum(true, 1),
        "f1": 2 * correct / np.maximum(true + predicted, 1),
    }


def compute_overall_metrics(confusion: IntArray) -> dict[str, FloatArray]:
    """Return the accuracy, macro and weighted F1 and macro recall of ``confusion``.

    Macro averages cover only the classes that occur among the true labels.
    """
    scores = compute_class_metrics(confusion)
    support = confusion.sum(axis=-1)
    return {
        "accuracy": np.average(scores["recall"], weights=support, axis=-1),
        "macro_f1": np.average(scores["f1"], weights=support > 0, axis=-1),
        "weighted_f1": np.average(scores["f1"], weights=support, axis=-1),
        "macro_recall": np.average(scores["recall"], weights=support > 0, axis=-1),
    }


def compute_metrics_with_interval(confusion: IntArray) -> dict[str, float]:
    """Return ``compute_overall_metrics`` and the 95% bootstrap interval of macro F1."""
    low, high = np.quantile(
        compute_overall_metrics(bootstrap_counts(confusion))["macro_f1"], _INTERVAL_QUANTILES
    )
    scores = {**compute_overall_metrics(confusion), "macro_f1_low": low, "macro_f1_high": high}
    return {name: float(score) for name, score in scores.items()}


def bootstrap_macro_f1_difference(
    true: IntArray, first: IntArray, second: IntArray, *, class_count: int
) -> FloatArray:
    """Return the paired 95% bootstrap interval of the macro F1 of ``first`` minus ``second``.

    Both are predicted class indices for the rows of ``true``.
    """
    draws = bootstrap_counts(build_contingency_table(true, first, second, class_count=class_count))
    first_f1, second_f1 = (
        compute_overall_metrics(draws.sum(axis=other))["macro_f1"] for other in (3, 2)
    )
    return np.quantile(first_f1 - second_f1, _INTERVAL_QUANTILES)


def compute_one_vs_rest_auc(true: IntArray, probabilities: NDArray[np.floating]) -> float:
    """Return the mean one-vs-rest ROC AUC of ``probabilities`` over the classes in ``true``.

    Ties count half. The result is NaN if there is only one class.
    """
    # Importing scikit-learn for roc_auc_score would take longer than a typical evaluation.
    areas = []
    for class_index in np.unique(true):
        positives = probabilities[true == class_index, class_index]
        negatives = np.sort(probabilities[true != class_index, class_index])
        if len(negatives):
            doubled_ranks = negatives.searchsorted(positives, "left") + negatives.searchsorted(
                positives, "right"
            )
            areas.append(doubled_ranks.mean() / 2 / len(negatives))
    return float(np.mean(areas)) if areas else float("nan")
