"""DAN2 and the SVM on numeric inputs."""

import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from ewom_core.sentiment.features import inference
from ewom_core.sentiment.features.dan2 import Dan2Classifier, Dan2Regressor
from ewom_core.sentiment.features.svm import fit_svm


def test_one_layer_matches_hand_calculation():
    x = np.array([[0, 0], [1, 0], [0, 2], [-1, 1], [2, -1], [-2, -1], [3, 1], [1, -2]], float)
    options = {"max_layers": 1, "validation_share": 0, "standardise": False, "frequencies": [2]}
    model = Dan2Regressor(**options).fit(x, [0, 1, 1, 0, 1, 0, 1, 0])
    angles = [0.955316618125, 0.61547970867, 0.684719203002, 1.23095941734]
    angles += [1.07991364851, 2.06167900508, 0.51480595512, 1.57079632679]
    layer = [0.294953649414, 0.639854542186, 0.398146820399, -0.012314432126, 2]
    assert inference.compute_angles(x) == pytest.approx(angles, abs=1e-8)
    assert model.linear_[0] == pytest.approx([7 / 18, 2 / 9, 1 / 6], abs=1e-8)
    assert model.layers_[0, 0] == pytest.approx(layer, abs=1e-8)
    assert model.errors_[0][:, 0] * 8 == pytest.approx([7 / 9, 0.606643320803], abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_planted_frequency_is_recovered(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3000, 3))
    y = (
        1
        + x @ [2, -1, 0.5]
        + 1.5 * np.cos(6 * inference.compute_angles(x))
        + rng.normal(0, 0.1, 3000)
    )
    model = Dan2Regressor(max_layers=3, validation_share=0, standardise=False).fit(
        x[:2000], y[:2000]
    )
    assert model.layers_[0, 0, 4] == pytest.approx(6, abs=0.15)
    assert np.sqrt(np.mean((model.predict(x[2000:]) - y[2000:]) ** 2)) < 0.13


@pytest.mark.parametrize("seed", range(3))
def test_training_error_decreases_and_depth_minimizes_validation_error(seed):
    rng = np.random.default_rng(seed)
    model = Dan2Regressor().fit(rng.normal(size=(200, 7)), rng.normal(size=200))
    training, validation = model.errors_[0].T
    assert (np.diff(training) < 0).all()
    assert model.depths_ == [validation.argmin()]
    assert len(validation) <= validation.argmin() + 4


def test_svm_matches_exact_kernel_on_xor_and_dan2_fails():
    x = np.random.default_rng(0).normal(size=(2000, 7))
    y = (x[:, 0] * x[:, 1] > 0).astype(int)
    arrays = fit_svm(x[:1000], y[:1000], balance=0, seed=0).arrays
    x_test = (x[1000:] - arrays["centre"]) / arrays["scale"]
    scores = inference.compute_svm_scores(x_test, arrays["linear"], arrays["landmarks"])
    exact_accuracy = (
        OneVsRestClassifier(SVC(C=10)).fit(x[:1000], y[:1000]).score(x[1000:], y[1000:])
    )
    assert (scores.argmax(axis=1) == y[1000:]).mean() == pytest.approx(exact_accuracy, abs=0.04)
    assert exact_accuracy > 0.88
    assert Dan2Classifier().fit(x[:1000], y[:1000]).score(x[1000:], y[1000:]) < 0.6


def test_balance_increases_minority_class_recall():
    y = (np.arange(2000) % 10 == 0).astype(int)
    x = np.random.default_rng(0).normal(size=(2000, 2)) + y[:, None]
    unweighted_recall, balanced_recall = (
        Dan2Classifier(balance=balance).fit(x, y).predict(x[y == 1]).mean() for balance in (0, 1)
    )
    assert unweighted_recall < 0.4 < 0.65 < balanced_recall


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [Dan2Classifier(), Dan2Regressor()], ids=repr)
def test_estimators_pass_scikit_learn_checks(estimator):
    outcomes = check_estimator(estimator, on_fail=None)
    assert [outcome["check_name"] for outcome in outcomes if outcome["status"] == "failed"] == []
