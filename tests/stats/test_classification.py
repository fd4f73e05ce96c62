import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from ewom_core.stats import classification


def test_scores_match_the_worked_case():
    true, predicted = np.array([0, 0, 0, 1, 1, 2, 2, 2]), np.array([0, 0, 1, 1, 2, 2, 2, 0])
    confusion = classification.build_contingency_table(true, predicted, class_count=3)
    assert classification.compute_class_metrics(confusion)["f1"] == pytest.approx(
        [2 / 3, 0.5, 2 / 3]
    )
    overall = classification.compute_overall_metrics(confusion)
    assert (overall["accuracy"], overall["macro_f1"]) == pytest.approx((0.625, 0.611111111111))


@given(st.integers(0, 10_000))
def test_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    true = np.r_[0, 1, 2, rng.integers(0, 3, 50)]
    weights = rng.integers(1, 5, (len(true), 3))  # Few values, so that there are ties.
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    predicted = probabilities.argmax(axis=1)
    ours = classification.compute_overall_metrics(
        classification.build_contingency_table(true, predicted, class_count=3)
    )
    assert ours["weighted_f1"] == pytest.approx(
        metrics.f1_score(true, predicted, average="weighted")
    )
    assert ours["macro_recall"] == pytest.approx(
        metrics.recall_score(true, predicted, average="macro")
    )
    assert classification.compute_one_vs_rest_auc(true, probabilities) == pytest.approx(
        metrics.roc_auc_score(true, probabilities, multi_class="ovr")
    )


def test_resampled_accuracy_has_the_binomial_spread():
    accuracy = classification.compute_overall_metrics(
        classification.bootstrap_counts(np.array([[400, 100], [100, 400]]))
    )["accuracy"]
    assert accuracy.std() == pytest.approx(np.sqrt(0.8 * 0.2 / 1000), rel=0.1)
