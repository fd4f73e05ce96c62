"""The comparison of DAN2 and the SVM with the baselines, and the models that it saves."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.metrics import f1_score

from ewom_core.cli.main import main
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.labels import FIVE_LABELS, LABELS
from ewom_core.sentiment.features.baselines import compute_class_thresholds
from ewom_core.sentiment.features.edits import LexiconEdits
from ewom_core.sentiment.features.fitting import fit_fold
from ewom_core.sentiment.features.pipeline import fit_and_compare
from ewom_core.sentiment.features.task import FeatureOptions, prepare_task
from ewom_core.sentiment.features.tracing import trace_text
from ewom_core.sentiment.models.serialization import deserialize_model, serialize_model
from ewom_core.sentiment.options import TrainOptions
from ewom_core.sentiment.training.pipeline import train_model
from ewom_core.sentiment.training.splits import TEST_FOLD, split_labeled_texts
from tests.simulations.shuffled_labels import measure_shuffled_accuracy

CUES = ["hate", "slow", "desk", "nice", "wow"]


@pytest.fixture(scope="module")
def labeled_texts():
    """Five classes, each with a cue word. In 20% of the texts the cue is drawn at random."""
    rng = np.random.default_rng(0)
    filler = [f"{first}{second}x" for first in "bcdfg" for second in "aeiou"]
    classes = np.arange(500) % 5
    cues = np.where(rng.random(500) < 0.8, classes, rng.integers(5, size=500))
    texts = [", ".join([CUES[cue], *rng.choice(filler, 4)]) for cue in cues]
    return pl.DataFrame({"text": texts, "label": np.array(FIVE_LABELS)[classes]})


@pytest.fixture(scope="module")
def comparison(labeled_texts):
    return fit_and_compare(labeled_texts, FeatureOptions(classes=5), domain="general")


def test_shuffled_labels_score_at_chance_unless_test_texts_leak():
    means = measure_shuffled_accuracy(range(5)).mean().row(0, named=True)
    assert means["dan2"] == pytest.approx(0.5, abs=0.03)
    assert means["dan2 profiles"] == pytest.approx(0.5, abs=0.03)
    assert means["leaky"] > 0.7


def test_metrics_match_scikit_learn(comparison):
    fitted, result = comparison
    actual = fitted.task.get_test_rows(TEST_FOLD)["class"].to_numpy()
    predicted = fitted.predict_test_classes("dan2", "paper")
    metrics = result.tables["metrics"].set_index("model")
    assert metrics.loc["dan2", "macro_f1"] == pytest.approx(
        f1_score(actual, predicted, average="macro")
    )
    assert (
        metrics.loc["dan2", "mild_recall"] == (predicted == actual)[np.isin(actual, [1, 3])].mean()
    )
    assert metrics.loc["dan2 profiles", "accuracy"] > 0.7
    assert {"svm", "vader", "fast", "accurate"} < set(metrics.index)
    assert f"right on {(actual == predicted).mean():.0%} of 100 held-out" in result.verdict.text
    assert all(figure.data for figure in result.figures.values())


@pytest.mark.parametrize("variant", ["paper", "profiles"])
@pytest.mark.parametrize("method", ["dan2", "svm"])
def test_saved_model_reproduces_evaluated_predictions(comparison, method, variant):
    fitted, _ = comparison
    model = deserialize_model(
        serialize_model(fitted.build_calibrated_model(method, variant, "mine")), untrusted=True
    )
    texts = fitted.task.get_test_rows(TEST_FOLD)["text"]
    probabilities = model.predict_probabilities(texts, "general")
    assert (
        probabilities.argmax(axis=1)
        == np.sign(fitted.predict_test_classes(method, variant) - 2) + 1
    ).all()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert model.estimate_training_overlap(texts) == 0
    assert model.estimate_training_overlap(fitted.task.get_training_rows(TEST_FOLD)["text"]) == 1


def test_trace_weights_sum_to_feature_vector(comparison):
    fitted, _ = comparison
    trace = trace_text("Wow, not slow, zzz", fitted, "paper")
    assert trace.features.select("feature", "base_feature").rows() == [
        ("wow", None),
        ("not: slow", "slow"),
    ]
    assert trace.unmatched_words == ["not", "zzz"]
    assert sum(trace.feature_vector.values()) == trace.features["weight"].sum() > 0
    assert trace.label == "very positive"
    assert trace_text("zzz", fitted, "profiles").features.is_empty()


def test_held_out_labels_do_not_affect_fitted_model(labeled_texts):
    task = prepare_task(labeled_texts)
    changed = pl.when(pl.col("fold") == TEST_FOLD).then(0).otherwise("class").alias("class")
    other = replace(task, rows=task.rows.with_columns(changed))
    first, second = (
        fit_fold(each, TEST_FOLD, LexiconEdits()).build_calibrated_model("dan2", "profiles", "m")
        for each in (task, other)
    )
    assert first.version == second.version


def test_first_fold_equals_shared_test_split_and_reposts_are_dropped(labeled_texts):
    assert (
        prepare_task(labeled_texts)
        .get_test_rows(TEST_FOLD)["text"]
        .equals(split_labeled_texts(labeled_texts, seed=0).test["text"])
    )
    task = prepare_task(
        pl.concat(
            [labeled_texts, labeled_texts[:7].with_columns(text="RT @ann: " + pl.col("text"))]
        )
    )
    assert (task.rows.height, task.notes) == (500, ("Left out: 7 reposts.",))


def test_thresholds_match_class_shares_up_to_ties():
    thresholds = compute_class_thresholds(np.arange(10.0), np.array([0.2, 0.5, 0.3]))
    assert thresholds.tolist() == [1.5, 6.5]
    tied = np.array([-1, 0, 0, 0, 0, 0, 0, 1, 1, 1.0])
    assert compute_class_thresholds(tied, np.array([0.2, 0.4, 0.4])).tolist() == [-0.5, 0.5]


@pytest.mark.parametrize("method", ["dan2", "svm"])
def test_class_absent_from_training_has_zero_probability(method, planted):
    rows = planted.filter(pl.col("label") != "neutral")[:60]
    trained = train_model(rows, method=method, name="mine", domain="general")
    probabilities = trained.model.predict_probabilities(planted["text"], "general")
    assert probabilities[:, LABELS.index("neutral")].max() == 0
    assert trained.result.tables["metrics"].set_index("model").loc[method, "accuracy"] > 0.7


def test_inapplicable_options_are_rejected(planted):
    with pytest.raises(InsufficientDataError, match="`classes` is 5"):
        prepare_task(planted, classes=5)
    with pytest.raises(InvalidInputError, match="`folds` must be 1 or 5, got 3"):
        TrainOptions(folds=3)
    with pytest.raises(InvalidInputError, match="are for dan2 and svm"):
        train_model(
            planted, method="linear", name="m", domain="general", features=FeatureOptions(folds=5)
        )


def test_command_cross_validates_with_edits_and_saves_model(labeled_texts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labeled_texts[:150].write_csv("tweets.csv")
    (tmp_path / "edits.json").write_text(LexiconEdits(groups={"desk": "very negative"}).to_json())
    arguments = "train tweets.csv --method svm --folds 5 --edits edits.json --save m.ewom --json"
    tables = json.loads(CliRunner().invoke(main, arguments, catch_exceptions=False).stdout)[
        "tables"
    ]
    assert {row["n"] for row in tables["metrics"]} == {150}
    assert next(row["weight"] for row in tables["lexicon"] if row["feature"] == "desk") == -8.1
    assert deserialize_model((tmp_path / "m.ewom").read_bytes()).method == "svm"


def test_verdict_describes_selected_method_and_variant(labeled_texts):
    _, result = fit_and_compare(
        labeled_texts, FeatureOptions("profiles"), domain="general", method="svm"
    )
    metrics = result.tables["metrics"].set_index("model").loc["svm profiles"]
    assert result.verdict.text.startswith(
        f"The SVM with label profiles is right on {metrics['accuracy']:.0%}"
    )
    assert f"Its macro F1, {metrics['macro_f1']:.2f}," in result.verdict.text
