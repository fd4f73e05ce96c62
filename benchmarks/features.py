"""Measure the feature-engineering method on public tweets, and on shuffled labels.

Run: python -m benchmarks.features DATA_DIRECTORY
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ewom_core.labels import FIVE_LABELS
from ewom_core.sentiment.features.pipeline import FeatureAnalysis
from ewom_core.sentiment.features.task import FeatureOptions
from ewom_core.stages import Context
from tests.simulations.shuffled_labels import measure_shuffled_accuracy
from training.sources import LABELED_DATASETS

SHUFFLED_RUN_COUNT = 20


@contextmanager
def print_duration(label: str) -> Iterator[None]:
    """Print ``label`` with the wall and CPU time of the block, in seconds."""
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    yield
    wall_seconds, cpu_seconds = time.perf_counter() - wall_start, time.process_time() - cpu_start
    print(f"{label}: {wall_seconds:.0f} s, {cpu_seconds:.0f} s of CPU time")


def print_comparison(title: str, labeled_texts: pl.DataFrame, classes: int) -> None:
    """Print every model's five-fold scores on ``labeled_texts``, in 3 or 5 ``classes``."""
    print(f"\n{title}")
    options = FeatureOptions(classes=classes, folds=5)
    analysis = FeatureAnalysis(labeled_texts, options, "general", Context())
    with print_duration("The baselines"):
        _ = analysis.baselines
    with print_duration("The five stages, DAN2 and the SVM, in both variants"):
        result = analysis.result
    recall = result.frames["classes"].pivot("label", index="model", values="recall")
    print(result.verdict.text, *result.notes, result.frames["metrics"], "Recall", recall, sep="\n")


def main() -> None:
    """Print the scores on the airline and SemEval tweets, then on shuffled labels."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    data_directory = parser.parse_args().data_directory
    pl.Config(tbl_cols=-1, tbl_rows=-1, tbl_width_chars=160, float_precision=3)
    print_comparison("Airline tweets", LABELED_DATASETS["airline"][1](data_directory), 3)
    semeval = LABELED_DATASETS["semeval_five"][1](data_directory).filter("held_out")
    semeval = semeval.with_columns(label=pl.Series(FIVE_LABELS).gather(semeval["intensity"]))
    print_comparison("SemEval 2017, five classes", semeval, 5)
    print(f"\nShuffled labels, mean of {SHUFFLED_RUN_COUNT} runs")
    print(measure_shuffled_accuracy(range(SHUFFLED_RUN_COUNT)).mean().row(0, named=True))


if __name__ == "__main__":
    main()
