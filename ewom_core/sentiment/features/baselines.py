"""The baseline classifiers, evaluated on the same held-out texts as DAN2 and the SVM."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from ewom_core.labels import LABELS
from ewom_core.options import Domain
from ewom_core.progress import Progress, scale_progress
from ewom_core.sentiment.features.task import ClassificationTask
from ewom_core.sentiment.models.base import ProbabilityMatrix, SentimentModel, SupportsDetails
from ewom_core.sentiment.models.registry import load_model
from ewom_core.sentiment.scoring import predict_with_cache, score_texts
from ewom_core.stages import stage
from ewom_core.stats.regression import FloatArray, IntArray
from ewom_core.stats.threads import limit_to_one_thread
from ewom_core.text.tokens import tokenize_to_lists

MAJORITY_BASELINE = "majority class"
NGRAM_BASELINE = "TF-IDF n-grams"
_THRESHOLD_SAMPLE_SIZE = 2000


@dataclass(frozen=True, slots=True)
class BaselinePredictions:
    """The output of ``predict_baselines``. Both mappings are by model name."""

    predictions: dict[str, IntArray]
    """The class index of each held-out text, concatenated in the order of the folds."""
    training_overlaps: dict[str, float]
    """The estimated share of the held-out texts in a built-in model's training data."""


@stage("Scoring the baseline models")
def predict_baselines(
    task: ClassificationTask,
    folds: Sequence[int],
    domain: Domain,
    *,
    progress: Progress | None = None,
) -> BaselinePredictions:
    """Classify the test rows of each of ``folds`` with every baseline.

    The n-gram and majority baselines are fitted to each fold's training rows. The built-in models
    score in ``domain``.
    """
    names = ["vader", "fast", *(["bilstm"] if domain == "finance" else []), "accurate"]
    models = [load_model(name) for name in names]
    test_rows = pl.concat(task.get_test_rows(fold) for fold in folds)
    texts = test_rows["text"]
    scoring_progress = scale_progress(progress, 0, 500, 1000)
    fitting_progress = scale_progress(progress, 500, 500, 1000)
    # Only the last model is slow enough to report progress.
    outputs = [
        predict_with_cache(texts, model, domain, scoring_progress if model is models[-1] else None)
        for model in models
    ]
    fold_predictions = []
    for fold in folds:
        training, is_test = task.get_training_rows(fold), (test_rows["fold"] == fold).to_numpy()
        shares = np.bincount(training["class"], minlength=len(task.labels)) / training.height
        predictions = {NGRAM_BASELINE: _predict_ngram_baseline(training, texts.filter(is_test))}
        for model, output in zip(models, outputs, strict=True):
            predictions[model.name] = _predict_classes(
                model, domain, output[is_test], training["text"], shares
            )
        predictions[MAJORITY_BASELINE] = np.full(is_test.sum(), shares.argmax())
        fold_predictions.append(predictions)
        fitting_progress(len(fold_predictions), len(folds))
    return BaselinePredictions(
        {
            name: np.concatenate([predictions[name] for predictions in fold_predictions])
            for name in fold_predictions[0]
        },
        {model.name: model.estimate_training_overlap(texts) for model in models},
    )


def compute_class_thresholds(scores: FloatArray, shares: FloatArray) -> FloatArray:
    """Return thresholds that split ``scores`` into ``shares``, as closely as ties allow."""
    values, counts = np.unique(scores, return_counts=True)
    cumulative_shares = np.concatenate([[0], counts.cumsum()]) / len(scores)
    nearest = np.abs(cumulative_shares[:, None] - shares.cumsum()[:-1]).argmin(axis=0)
    return np.concatenate([[-np.inf], (values[:-1] + values[1:]) / 2, [np.inf]])[nearest]


def _predict_classes(
    model: SentimentModel,
    domain: Domain,
    outputs: ProbabilityMatrix,
    training_texts: pl.Series,
    class_shares: FloatArray,
) -> IntArray:
    """Convert the ``outputs`` of ``model`` to indices of the three or five training classes."""
    probabilities, details = np.split(outputs, [len(LABELS)], axis=1)
    if len(class_shares) == len(LABELS) and model.name != "vader":
        return probabilities.argmax(axis=1)
    if isinstance(model, SupportsDetails):
        # Its five-class probabilities assume a uniform prior, which the training shares replace.
        return (details[:, : len(class_shares)] * class_shares).argmax(axis=1)
    sample = training_texts.gather_every(1 + len(training_texts) // _THRESHOLD_SAMPLE_SIZE)
    # Rounding restores the ties that float32 probabilities break.
    training_scores, test_scores = (
        (matrix @ [-1, 0, 1]).round(5)
        for matrix in (score_texts(sample, model, domain), probabilities)
    )
    return np.searchsorted(compute_class_thresholds(training_scores, class_shares), test_scores)


def _predict_ngram_baseline(training: pl.DataFrame, texts: pl.Series) -> IntArray:
    """Fit a logistic regression to TF-IDF unigrams and bigrams, and classify ``texts``."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    def list_ngrams(words: list[str]) -> list[str]:
        return [*words, *map(" ".join, pairwise(["", *words]))]

    vectorizer = TfidfVectorizer(analyzer=list_ngrams, sublinear_tf=True)
    matrix = vectorizer.fit_transform(tokenize_to_lists(training["text"]))
    classifier = LogisticRegression(alpha=0.1, solver="newton-cg", class_weight="balanced")
    with limit_to_one_thread():
        classifier.fit(matrix, training["class"].to_numpy())
    return classifier.predict(vectorizer.transform(tokenize_to_lists(texts)))
