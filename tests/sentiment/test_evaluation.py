"""Evaluation of models against known labels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ewom_core
from ewom_core.errors import InvalidInputError, MissingRoleError
from ewom_core.labels import LABELS
from ewom_core.sentiment.evaluation import evaluate_models
from ewom_core.sentiment.models.base import SentimentModel


class ScriptedModel(SentimentModel):
    """Gives the text ``str(n)`` the class ``predictions[n]``, with probability 0.8."""

    use_cache, version = False, ""

    def __init__(self, name, predictions, training_overlap=0.0):
        self.name, self.predictions, self.training_overlap = (
            name,
            np.array(predictions),
            training_overlap,
        )

    def predict_probabilities(self, texts, domain):
        classes = self.predictions[texts.cast(int).to_numpy()]
        return (0.1 + 0.7 * np.eye(3)[classes]).astype(np.float32)

    def estimate_training_overlap(self, texts):
        return self.training_overlap


def evaluate_on_classes(true_classes, *models):
    rows = pl.DataFrame(
        {
            "text": [str(n) for n in range(len(true_classes))],
            "label": np.array(LABELS)[true_classes],
        }
    )
    return evaluate_models(rows, models, domain="general")


def simulate_predictions(true_classes, accuracy, seed):
    return np.where(
        np.random.default_rng(seed).random(len(true_classes)) < accuracy,
        true_classes,
        (true_classes + 1) % 3,
    )


TRUE_CLASSES = np.arange(900) % 3


def test_tables_match_hand_calculation():
    result = evaluate_on_classes(
        [0, 0, 0, 1, 1, 2, 2, 2], ScriptedModel("m", [0, 0, 1, 1, 2, 2, 2, 0])
    )
    metrics = result.tables["metrics"].iloc[0]
    assert (metrics["accuracy"], metrics["macro_f1"]) == pytest.approx((0.625, 0.611111111))
    assert metrics["calibration_error"] == pytest.approx(0.8 - 0.625)
    assert result.tables["confusion"]["count"].tolist() == [2, 1, 0, 0, 1, 1, 1, 0, 2]
    assert set(result.tables["mistakes"]["text"]) == {"2", "4", "7"}
    assert result.figures["confusion"].data[0].text.tolist() == [[2, 1, 0], [0, 1, 1], [1, 0, 2]]


@pytest.mark.parametrize(
    ("baseline_accuracy", "expected"), [(0.6, "clearly ahead of"), (0.8, "too close to call")]
)
def test_verdict_claims_only_significant_lead(baseline_accuracy, expected):
    models = (
        ScriptedModel("a", simulate_predictions(TRUE_CLASSES, 0.8, 1)),
        ScriptedModel("b", simulate_predictions(TRUE_CLASSES, baseline_accuracy, 2)),
    )
    assert expected in evaluate_on_classes(TRUE_CLASSES, *models).verdict.text


def test_model_with_training_overlap_is_flagged_and_unranked():
    result = evaluate_on_classes(
        TRUE_CLASSES,
        ScriptedModel("overfitted", TRUE_CLASSES, training_overlap=0.9),
        ScriptedModel("fair", simulate_predictions(TRUE_CLASSES, 0.7, 1)),
    )
    assert "texts, fair has" in result.verdict.text
    assert "overfitted was trained on about 90%" in result.notes[0]


def test_numeric_labels_require_explicit_mapping():
    posts = pd.DataFrame({"text": ["awful", "great", "a chair"], "label": [0, 1, 2]})
    with pytest.raises(MissingRoleError, match="`labels` must map"):
        ewom_core.evaluate(posts, model="vader")
    options = ewom_core.ReadOptions(labels={"0": "negative", "1": "positive", "2": "neutral"})
    assert (
        ewom_core.evaluate(posts, model="vader", options=options).tables["metrics"]["accuracy"][0]
        == 1
    )


def test_report_has_one_confusion_chart_and_terminal_has_cross_table():
    models = ScriptedModel("a", [0, 1, 1]), ScriptedModel("b", [0, 1, 2])
    result = evaluate_on_classes([0, 1, 2], *models)
    report, terminal = result.sections
    figures = [exhibit.figure for exhibit in report.exhibits if hasattr(exhibit, "figure")]
    assert figures == ["scores", "confusion", "calibration"]
    assert len(result.figures["b_confusion"].data) == 1
    assert terminal.exhibits[-1].rows.row(2) == ("a", "positive", 0, 1, 0)


def test_labels_pseudo_model_is_rejected():
    posts = pd.DataFrame({"text": ["awful", "great"], "label": ["negative", "positive"]})
    with pytest.raises(InvalidInputError, match="against themselves"):
        ewom_core.evaluate(posts, model=["vader", "labels"])


def test_models_with_same_name_are_numbered():
    perfect_model, incorrect_model = (
        ScriptedModel("custom", TRUE_CLASSES),
        ScriptedModel("custom", (TRUE_CLASSES + 1) % 3),
    )
    incorrect_model.version = "another"
    posts = pd.DataFrame(
        {"text": map(str, range(len(TRUE_CLASSES))), "label": np.array(LABELS)[TRUE_CLASSES]}
    )
    options = ewom_core.ReadOptions(columns={"text": "text"})
    metrics = ewom_core.evaluate(
        posts, model=[perfect_model, incorrect_model, perfect_model], options=options
    ).tables["metrics"]
    assert dict(metrics[["model", "accuracy"]].to_numpy()) == {"custom": 1, "custom (2)": 0}
    assert incorrect_model.name == "custom"
