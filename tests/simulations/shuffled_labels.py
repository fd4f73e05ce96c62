"""DAN2's accuracy on synthetic texts whose labels are independent of their words."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from ewom_core.sentiment.features.edits import LexiconEdits
from ewom_core.sentiment.features.fitting import FittedFold, fit_fold
from ewom_core.sentiment.features.lexicon import run_lexicon_stages
from ewom_core.sentiment.features.task import ClassificationTask, prepare_task
from ewom_core.sentiment.features.taxonomy import FEATURE_VARIANTS, format_classifier_name
from ewom_core.sentiment.training.splits import TEST_FOLD


def measure_shuffled_accuracy(seeds: Iterable[int], text_count: int = 1300) -> pl.DataFrame:
    """Return DAN2's held-out accuracy on two random labels, with a row for each of ``seeds``.

    There is a column per variant, and ``leaky``, whose five stages also use the held-out texts.
    """
    rows = []
    for seed in seeds:
        task = prepare_task(_simulate_labeled_texts(seed, text_count), seed=seed)
        fitted = fit_fold(task, TEST_FOLD, LexiconEdits())
        predictions = {
            format_classifier_name("dan2", variant): fitted.predict_test_classes("dan2", variant)
            for variant in FEATURE_VARIANTS
        }
        predictions["leaky"] = _fit_leaky_fold(task).predict_test_classes("dan2", "paper")
        actual = task.get_test_rows(TEST_FOLD)["class"].to_numpy()
        rows.append({name: (classes == actual).mean() for name, classes in predictions.items()})
    return pl.DataFrame(rows)


def _simulate_labeled_texts(seed: int, text_count: int) -> pl.DataFrame:
    rng, letters = np.random.default_rng(seed), np.array(list("bcdfghjklmnpqrtvwxz"))
    vocabulary = np.array(["".join(word) for word in rng.choice(letters, (2000, 5))])
    texts = [" ".join(words) for words in rng.choice(vocabulary, (text_count, 12))]
    labels = rng.permutation(["negative", "positive"] * (text_count // 2))
    return pl.DataFrame({"text": texts, "label": labels})


def _fit_leaky_fold(task: ClassificationTask) -> FittedFold:
    """Fit the lexicons to all the rows of ``task``, leaving only the classifiers to hold out."""
    texts, classes = task.rows["text"], task.rows["class"].to_numpy()
    stages = run_lexicon_stages(texts, classes, task.labels, LexiconEdits())
    training_texts = task.get_training_rows(TEST_FOLD)["text"]
    vectors = {
        variant: lexicon.transform_texts(training_texts)
        for variant, lexicon in stages.lexicons.items()
    }
    return FittedFold(task, TEST_FOLD, LexiconEdits(), replace(stages, training_vectors=vectors))
