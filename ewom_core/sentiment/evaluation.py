"""Accuracy against known labels: metrics with intervals, calibration, throughput and errors."""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count, format_list
from ewom_core.labels import LABELS
from ewom_core.options import Domain
from ewom_core.progress import Progress, scale_progress
from ewom_core.results import Figures, Result, Verdict
from ewom_core.sentiment import plots
from ewom_core.sentiment.models.base import ProbabilityMatrix, SentimentModel
from ewom_core.sentiment.report import MODEL_CONFUSION_SUFFIX, build_accuracy_sections
from ewom_core.sentiment.scoring import score_texts, to_class_index
from ewom_core.stages import stage
from ewom_core.stats import classification
from ewom_core.stats.regression import IntArray

_CALIBRATION_BINS = 10
_MAX_MISTAKE_COUNT = 25
TRAINING_OVERLAP_THRESHOLD = 0.05
"""A model that was trained on at least this share of the texts is flagged, and not ranked."""
_MIN_TIMING_SECONDS = 0.15


@stage("Scoring the labelled texts")
def evaluate_models(
    labeled_texts: pl.DataFrame,
    models: Sequence[SentimentModel],
    *,
    domain: Domain,
    progress: Progress | None = None,
) -> Result:
    """Compare ``models`` on the rows of ``labeled_texts`` that have a ``text`` and a ``label``.

    Five classes are merged into three. Intervals are 95% bootstrap intervals over texts. Raises
    ``InsufficientDataError`` if there is no such row.
    """
    rows = labeled_texts.select("text", true=to_class_index(pl.col("label"))).drop_nulls()
    if rows.is_empty():
        raise InsufficientDataError(
            "No row has both a text and a label, so there is nothing to check."
        )
    texts, true_classes = rows["text"], rows["true"].to_numpy().astype(np.int64)
    text_count, total = len(texts), len(texts) * len(models)
    probabilities, model_tables = {}, []
    for index, model in enumerate(models):
        model_progress = scale_progress(progress, index * text_count, text_count, total)
        probabilities[model.name] = score_texts(texts, model, domain, progress=model_progress)
        model_tables.append(
            _build_model_tables(model, domain, texts, true_classes, probabilities[model.name])
        )
    frames = {name: pl.concat(each[name] for each in model_tables) for name in model_tables[0]}
    model_figures = {
        name + MODEL_CONFUSION_SUFFIX: partial(plots.plot_confusion_matrices, tables["confusion"])
        for name, tables in zip(probabilities, model_tables, strict=True)
    }
    return Result(
        title="Model accuracy",
        verdict=_build_verdict(frames["metrics"], true_classes, probabilities),
        frames=frames,
        settings={"model": list(probabilities), "domain": domain},
        figures=Figures(
            scores=partial(plots.plot_macro_f1, frames["metrics"]),
            confusion=partial(plots.plot_confusion_matrices, frames["confusion"]),
            calibration=partial(plots.plot_calibration, frames["calibration"]),
            **model_figures,
        ),
        notes=_build_notes(frames["metrics"], true_classes, labeled_texts.height - rows.height),
        layout=build_accuracy_sections,
    )


def _build_model_tables(
    model: SentimentModel,
    domain: Domain,
    texts: pl.Series,
    true_classes: IntArray,
    probabilities: ProbabilityMatrix,
) -> dict[str, pl.DataFrame]:
    """Return one model's ``metrics``, ``classes``, ``confusion``, ``calibration``, ``mistakes``."""
    predicted_classes = probabilities.argmax(axis=1)
    confusion = classification.build_contingency_table(
        true_classes, predicted_classes, class_count=len(LABELS)
    )
    names = np.array(LABELS)
    predictions = pl.DataFrame(
        {
            "text": texts,
            "true": names[true_classes],
            "predicted": names[predicted_classes],
            "confidence": probabilities.max(axis=1).astype(float),
        }
    )
    calibration = _compute_calibration(predictions)
    gaps = (calibration["confidence"] - calibration["accuracy"]).abs()
    metrics = classification.compute_metrics_with_interval(confusion) | {
        "auc": classification.compute_one_vs_rest_auc(true_classes, probabilities),
        "calibration_error": np.average(gaps, weights=calibration["texts"]),
        "texts_per_second": _measure_throughput(model, domain, texts),
        "trained_share": model.estimate_training_overlap(texts),
        "n": len(true_classes),
    }
    mistakes = predictions.filter(pl.col("true") != pl.col("predicted")).unique(maintain_order=True)
    tables = {
        "metrics": pl.DataFrame([metrics]),
        **build_class_tables(confusion, LABELS),
        "calibration": calibration,
        "mistakes": mistakes.sort("confidence", descending=True, maintain_order=True).head(
            _MAX_MISTAKE_COUNT
        ),
    }
    return add_model_column(model.name, tables)


def build_class_tables(confusion: IntArray, labels: tuple[str, ...]) -> dict[str, pl.DataFrame]:
    """Return the tables ``classes``, a row per label, and ``confusion``, a row per cell.

    ``confusion`` holds counts, with true ``labels`` as rows and predicted ones as columns.
    """
    class_metrics = {
        **classification.compute_class_metrics(confusion),
        "support": confusion.sum(axis=1),
    }
    cells = {"true": np.repeat(labels, len(labels)), "predicted": labels * len(labels)}
    return {
        "classes": pl.DataFrame({"label": labels, **class_metrics}),
        "confusion": pl.DataFrame({**cells, "count": confusion.ravel()}),
    }


def add_model_column(model: str, tables: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Return each of ``tables`` with a first column ``model`` that holds the name ``model``."""
    return {
        name: table.with_columns(model=pl.lit(model)).select("model", *table.columns)
        for name, table in tables.items()
    }


def _compute_calibration(predictions: pl.DataFrame) -> pl.DataFrame:
    """Return the mean confidence, accuracy and text count in equal-width confidence bins."""
    bin_index = (pl.col("confidence") * _CALIBRATION_BINS).floor().clip(0, _CALIBRATION_BINS - 1)
    return (
        predictions.group_by(bin=bin_index)
        .agg(
            pl.col("confidence").mean(),
            accuracy=(pl.col("true") == pl.col("predicted")).mean(),
            texts=pl.len(),
        )
        .sort("bin")
        .drop("bin")
    )


def _measure_throughput(model: SentimentModel, domain: Domain, texts: pl.Series) -> float:
    """Return the texts scored per second without the cache, on a sample large enough to time."""
    sample_size = 32
    while True:
        sample, start_time = texts.head(sample_size), time.perf_counter()
        model.predict_probabilities(sample, domain)
        seconds = time.perf_counter() - start_time
        if seconds > _MIN_TIMING_SECONDS or sample_size >= len(texts):
            return len(sample) / seconds
        sample_size *= 4


def _build_verdict(
    metrics: pl.DataFrame, true_classes: IntArray, probabilities: dict[str, ProbabilityMatrix]
) -> Verdict:
    """State the best macro F1, and whether a paired bootstrap separates it from the second."""
    # A model that was trained on these texts is not ranked against those that were not.
    eligible = metrics.filter(pl.col("trained_share") < TRAINING_OVERLAP_THRESHOLD)
    ranked = (eligible if eligible.height else metrics).sort("macro_f1", descending=True)
    best = ranked.row(0, named=True)
    text = (
        f"On {format_count(len(true_classes), 'labelled text')}, {best['model']} has a macro F1 of "
        f"{best['macro_f1']:.3f} (95% interval {best['macro_f1_low']:.3f} to "
        f"{best['macro_f1_high']:.3f}) and gets {best['accuracy']:.0%} right"
    )
    if ranked.height > 1:
        runner_up = ranked.row(1, named=True)
        best_classes, runner_up_classes = (
            probabilities[row["model"]].argmax(axis=1) for row in (best, runner_up)
        )
        lower_bound, _ = classification.bootstrap_macro_f1_difference(
            true_classes, best_classes, runner_up_classes, class_count=len(LABELS)
        )
        comparison = "clearly ahead of" if lower_bound > 0 else "too close to call against"
        text += f", {comparison} {runner_up['model']} at {runner_up['macro_f1']:.3f}"
    if eligible.is_empty():
        text += ", but it was trained on some of these texts, so this is no fair test"
    elif overlapping := [name for name in metrics["model"] if name not in eligible["model"]]:
        text += f"; {format_list(overlapping)} trained on some of these texts and cannot be ranked"
    return Verdict(f"{text}.")


def _build_notes(
    metrics: pl.DataFrame, true_classes: IntArray, dropped_count: int
) -> tuple[str, ...]:
    """Return notes on training overlap, dropped rows and labels absent from ``true_classes``."""
    notes = [
        f"{model} was trained on about {share:.0%} of these texts, which flatters its scores."
        for model, share in metrics.select("model", "trained_share").iter_rows()
        if share >= TRAINING_OVERLAP_THRESHOLD
    ]
    if dropped_count:
        notes.append(f"Left out: {format_count(dropped_count, 'row')} without a text or a label.")
    if absent := [label for index, label in enumerate(LABELS) if index not in true_classes]:
        notes.append(
            f"No text is labelled {' or '.join(absent)}: such answers count as wrong, "
            "and the macro averages cover the other classes."
        )
    return tuple(notes)
