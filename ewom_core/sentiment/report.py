"""The sections in which reports and the terminal present scores and model accuracy."""

from dataclasses import replace

import polars as pl

from ewom_core.results import (
    ChartExhibit,
    Result,
    Section,
    build_default_sections,
    build_terminal_section,
)

MODEL_CONFUSION_SUFFIX = "_confusion"
"""Follows a model's name in the key of its own confusion matrix in ``Result.figures``."""

_TERMINAL_METRICS = (
    "model",
    "accuracy",
    "macro_f1",
    "weighted_f1",
    "macro_recall",
    "mild_recall",
    "auc",
    "texts_per_second",
)


def build_score_sections(result: Result) -> list[Section]:
    """Lay out the result of ``run_score``."""
    terminal_section = build_terminal_section({"Labels": result.frames["labels"]})
    return [*build_default_sections(result), terminal_section]


def build_accuracy_sections(result: Result) -> list[Section]:
    """Lay out a ``result`` with the tables ``metrics``, ``classes`` and ``confusion``."""
    (summary,) = build_default_sections(result)
    # The figure "confusion" already holds every model's matrix.
    exhibits = [
        exhibit
        for exhibit in summary.exhibits
        if not (
            isinstance(exhibit, ChartExhibit) and exhibit.figure.endswith(MODEL_CONFUSION_SUFFIX)
        )
    ]
    metrics, rounded = result.frames["metrics"], pl.selectors.float().round(3)
    metrics = metrics.select(name for name in _TERMINAL_METRICS if name in metrics)
    throughput = pl.selectors.by_name("texts_per_second", require_all=False).round().cast(pl.Int64)
    tables = {
        "Scores": metrics.with_columns(rounded).with_columns(throughput),
        "By class": result.frames["classes"].with_columns(rounded),
        "True label by predicted label": result.frames["confusion"].pivot(
            "predicted", index=["model", "true"], values="count"
        ),
    }
    return [replace(summary, exhibits=exhibits), build_terminal_section(tables)]
