"""The tables, verdict and notes that compare DAN2 and the SVM with the baselines."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl

from ewom_core.formatting import format_count, format_list
from ewom_core.labels import FIVE_LABELS
from ewom_core.results import Figures, Result, Verdict
from ewom_core.sentiment.evaluation import (
    TRAINING_OVERLAP_THRESHOLD,
    add_model_column,
    build_class_tables,
)
from ewom_core.sentiment.features import plots
from ewom_core.sentiment.features.baselines import MAJORITY_BASELINE, BaselinePredictions
from ewom_core.sentiment.features.fitting import FittedFold
from ewom_core.sentiment.features.task import FeatureOptions
from ewom_core.sentiment.features.taxonomy import format_classifier_name
from ewom_core.stages import stage
from ewom_core.stats import classification
from ewom_core.stats.regression import IntArray

_MILD_CLASS_INDICES = [FIVE_LABELS.index("negative"), FIVE_LABELS.index("positive")]
_METHOD_LABELS = {"dan2": "DAN2", "svm": "SVM"}


@stage("Comparing the models", cache_size=8)
def build_comparison_result(
    fitted: FittedFold,
    classifier_predictions: Mapping[str, IntArray],
    baselines: BaselinePredictions,
    options: FeatureOptions,
    method: str,
) -> Result:
    """Score every model's predictions against the true classes of ``options.test_folds``.

    Args:
        fitted: The first fold's models, which give the tables ``layers`` and ``lexicon``.
        classifier_predictions: The output of ``predict_test_folds``.
        baselines: The output of ``predict_baselines``.
        options: The variant and the folds.
        method: The classifier that the verdict describes first.
    """
    task = fitted.task
    predictions = {**classifier_predictions, **baselines.predictions}
    actual = np.concatenate([task.get_test_rows(fold)["class"] for fold in options.test_folds])
    model_tables = [
        _build_model_tables(
            name, actual, predicted, task.labels, baselines.training_overlaps.get(name, 0.0)
        )
        for name, predicted in predictions.items()
    ]
    frames = {name: pl.concat(tables[name] for tables in model_tables) for name in model_tables[0]}
    frames["layers"] = fitted.build_layer_error_table(options.variant)
    frames["lexicon"] = fitted.stages.lexicon_table
    metrics = frames["metrics"]
    return Result(
        title="Feature engineering",
        verdict=_build_verdict(metrics, actual, predictions, method, options),
        frames=frames,
        settings=options.settings,
        figures=Figures(
            scores=partial(plots.plot_model_scores, metrics, list(classifier_predictions)),
            recall=partial(plots.plot_class_recall, frames["classes"]),
            layers=partial(plots.plot_layer_errors, frames["layers"]),
        ),
        notes=_build_notes(fitted, options, metrics, actual),
    )


def _build_model_tables(
    model: str, actual: IntArray, predicted: IntArray, labels: tuple[str, ...], trained_share: float
) -> dict[str, pl.DataFrame]:
    """Return the rows of ``model`` in the tables ``metrics``, ``classes`` and ``confusion``."""
    confusion = classification.build_contingency_table(actual, predicted, class_count=len(labels))
    metrics = classification.compute_metrics_with_interval(confusion)
    if labels == FIVE_LABELS and (mild_count := confusion[_MILD_CLASS_INDICES].sum()):
        metrics["mild_recall"] = confusion.diagonal()[_MILD_CLASS_INDICES].sum() / mild_count
    metrics |= {"trained_share": trained_share, "n": len(actual)}
    return add_model_column(
        model, {"metrics": pl.DataFrame(metrics), **build_class_tables(confusion, labels)}
    )


def _build_verdict(
    metrics: pl.DataFrame,
    actual: IntArray,
    predictions: Mapping[str, IntArray],
    method: str,
    options: FeatureOptions,
) -> Verdict:
    """State the accuracy of ``method``, and compare its macro F1 with the other classifiers'."""
    rows = {row["model"]: row for row in metrics.iter_rows(named=True)}

    def format_scores(name: str) -> str:
        return f"{rows[name]['macro_f1']:.2f} ({rows[name]['accuracy']:.0%} right)"

    other_method = next(name for name in _METHOD_LABELS if name != method)
    selected = format_classifier_name(method, options.variant)
    other = format_classifier_name(other_method, options.variant)
    low, high = classification.bootstrap_macro_f1_difference(
        actual, predictions[selected], predictions[other], class_count=len(FIVE_LABELS)
    )
    relation = "ahead of" if low > 0 else "behind" if high < 0 else "too close to call against"
    eligible = metrics.filter(pl.col("trained_share") < TRAINING_OVERLAP_THRESHOLD)
    best = eligible.sort("macro_f1", descending=True, maintain_order=True)["model"][0]
    test_set = format_count(len(actual), "held-out text") + " in five folds" * (options.folds > 1)
    if options.variant == "paper":
        subject = f"The paper's {_METHOD_LABELS[method]}"
        scores = format_scores(format_classifier_name(method, "profiles"))
        other_variant = f"With label profiles it is {scores}"
    else:
        subject = f"The {_METHOD_LABELS[method]} with label profiles"
        other_variant = f"With the paper's features it is {format_scores(method)}"
    return Verdict(
        f"{subject} is right on {rows[selected]['accuracy']:.0%} of {test_set}",
        f"always giving the commonest label gets {rows[MAJORITY_BASELINE]['accuracy']:.0%}. "
        f"Its macro F1, {rows[selected]['macro_f1']:.2f}, is {relation} the "
        f"{_METHOD_LABELS[other_method]}'s {rows[other]['macro_f1']:.2f}. {other_variant}. "
        f"The highest is {format_scores(best)}, by {best}.",
    )


def _build_notes(
    fitted: FittedFold, options: FeatureOptions, metrics: pl.DataFrame, actual: IntArray
) -> tuple[str, ...]:
    """Return notes on training overlap, edits, absent labels and the model's training set."""
    contaminated = metrics.filter(pl.col("trained_share") >= TRAINING_OVERLAP_THRESHOLD)
    notes = [
        f"{model} was trained on about {share:.0%} of these texts, so it is not ranked."
        for model, share in contaminated.select("model", "trained_share").iter_rows()
    ]
    if not fitted.edits.is_default:
        notes.append("Edits made after seeing these scores flatter them. Check on new texts.")
    if unmatched := fitted.stages.unmatched_edits:
        notes.append(f"Edits that name no feature were not used: {format_list(unmatched)}.")
    if absent := [label for index, label in enumerate(fitted.task.labels) if index not in actual]:
        notes.append(f"No held-out text is {' or '.join(absent)}: macro averages cover the rest.")
    notes.append(
        f"The model to keep has the “{options.variant}” features, and learned from "
        f"{format_count(len(fitted.training_classes), 'text')}."
    )
    return (*notes, *fitted.task.notes)
