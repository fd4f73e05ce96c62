"""Fitting of the five stages, DAN2 and the SVM to one fold's training texts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from ewom_core.progress import Progress
from ewom_core.sentiment.features.dan2 import Dan2Classifier
from ewom_core.sentiment.features.edits import LexiconEdits
from ewom_core.sentiment.features.lexicon import LexiconStages, run_lexicon_stages
from ewom_core.sentiment.features.matching import tokenize_clauses
from ewom_core.sentiment.features.models import FEATURE_MODELS, FeatureModel, serialize_lexicon
from ewom_core.sentiment.features.svm import FittedSvm, fit_svm
from ewom_core.sentiment.features.task import ClassificationTask
from ewom_core.sentiment.features.taxonomy import (
    CLASS_WEIGHT_EXPONENTS,
    CLASSIFIER_METHODS,
    FEATURE_VARIANTS,
    format_classifier_name,
)
from ewom_core.sentiment.models.trained import build_training_hashes
from ewom_core.sentiment.options import FeatureVariant
from ewom_core.sentiment.scoring import to_class_index
from ewom_core.stages import stage
from ewom_core.stats.regression import FloatArray, IntArray
from ewom_core.stats.threads import limit_to_one_thread

_SHARPNESS_BOUNDS = (0.1, 10)


@dataclass(frozen=True, eq=False)
class FittedFold:
    """The lexicons fitted to ``task`` without ``fold``. Each classifier is fitted on first use."""

    task: ClassificationTask
    fold: int
    edits: LexiconEdits
    stages: LexiconStages
    _dan2: dict[FeatureVariant, Dan2Classifier] = field(default_factory=dict)
    _svm: dict[FeatureVariant, FittedSvm] = field(default_factory=dict)

    @cached_property
    def training_classes(self) -> IntArray:
        """The class index of each training text."""
        return self.task.get_training_rows(self.fold)["class"].to_numpy()

    @cached_property
    def labels(self) -> list[str]:
        """The labels that occur in the training texts, in the order of the classifiers' scores."""
        return [self.task.labels[index] for index in np.unique(self.training_classes)]

    @cached_property
    def test_vectors(self) -> dict[FeatureVariant, FloatArray]:
        """The feature vectors of the held-out texts, by variant."""
        texts, lexicons = self.task.get_test_rows(self.fold)["text"], self.stages.lexicons
        matches = lexicons["paper"].matcher.match_tokens(tokenize_clauses(texts))
        return {
            variant: lexicon.sum_weights(matches, len(texts))
            for variant, lexicon in lexicons.items()
        }

    @stage("Fitting DAN2")
    def fit_dan2(self, variant: FeatureVariant) -> Dan2Classifier:
        """Return DAN2 fitted to the training vectors of ``variant``. The fit is memoized."""
        if variant not in self._dan2:
            vectors, balance = (
                self.stages.training_vectors[variant],
                CLASS_WEIGHT_EXPONENTS[variant],
            )
            classifier = Dan2Classifier(balance=balance, random_state=self.task.seed)
            with limit_to_one_thread():
                self._dan2[variant] = classifier.fit(vectors, self.training_classes)
        return self._dan2[variant]

    @stage("Fitting the SVM")
    def fit_svm(self, variant: FeatureVariant) -> FittedSvm:
        """Return the SVM fitted to the training vectors of ``variant``. The fit is memoized."""
        if variant not in self._svm:
            with limit_to_one_thread():
                self._svm[variant] = fit_svm(
                    self.stages.training_vectors[variant],
                    self.training_classes,
                    balance=CLASS_WEIGHT_EXPONENTS[variant],
                    seed=self.task.seed,
                )
        return self._svm[variant]

    def predict_test_classes(self, method: str, variant: FeatureVariant) -> IntArray:
        """Return the class index that ``method`` predicts for each held-out text."""
        model = self.build_uncalibrated_model(method, variant)
        scores = model.predict_scores(self.test_vectors[variant])
        return np.unique(self.training_classes)[scores.argmax(axis=1)]

    def build_uncalibrated_model(self, method: str, variant: FeatureVariant) -> FeatureModel:
        """Return a model for scores and classes, with a sharpness of 1 and no training hashes."""
        is_dan2 = method == "dan2"
        parameters = self.fit_dan2(variant).to_arrays() if is_dan2 else self.fit_svm(variant).arrays
        lexicon = serialize_lexicon(self.stages.lexicons[variant], self.labels)
        return FEATURE_MODELS[method](method, {**parameters, **lexicon, "sharpness": np.ones(1)})

    def build_calibrated_model(
        self, method: str, variant: FeatureVariant, name: str
    ) -> FeatureModel:
        """Return the saveable model ``name``, with temperature scaling on the training texts."""
        model = self.build_uncalibrated_model(method, variant)
        scores = model.predict_three_class_scores(self.stages.training_vectors[variant])
        three_class_indices = pl.select(to_class_index(pl.lit(pl.Series(self.task.labels))))
        targets = three_class_indices.to_series().to_numpy()[self.training_classes]

        def compute_log_loss(sharpness: float) -> float:
            return -log_softmax(sharpness * scores, axis=1)[np.arange(len(scores)), targets].mean()

        sharpness = np.array([minimize_scalar(compute_log_loss, bounds=_SHARPNESS_BOUNDS).x])
        hashes = build_training_hashes(self.task.get_training_rows(self.fold)["text"])
        return FEATURE_MODELS[method](name, {**model.arrays, **hashes, "sharpness": sharpness})

    def build_layer_error_table(self, variant: FeatureVariant) -> pl.DataFrame:
        """Return DAN2's errors by ``label`` and ``layer``, and whether each layer was ``kept``."""
        networks = self.fit_dan2(variant).networks_
        rows = [
            (label, layer, training_error, validation_error, layer <= depth)
            for label, errors, depth in zip(
                self.labels, networks.errors_, networks.depths_, strict=True
            )
            for layer, (training_error, validation_error) in enumerate(errors.tolist())
        ]
        columns = ["label", "layer", "training_error", "validation_error", "kept"]
        return pl.DataFrame(rows, columns, orient="row")


@stage("Running the five stages")
def fit_fold(task: ClassificationTask, fold: int, edits: LexiconEdits) -> FittedFold:
    """Run the five stages with ``edits`` on the texts of ``task`` that are not in ``fold``."""
    rows = task.get_training_rows(fold)
    stages = run_lexicon_stages(rows["text"], rows["class"].to_numpy(), task.labels, edits)
    return FittedFold(task, fold, edits, stages)


@stage("Fitting DAN2 and the SVM", cache_size=8)
def predict_test_folds(
    fitted: FittedFold, folds: Sequence[int], *, progress: Progress | None = None
) -> dict[str, IntArray]:
    """Return each classifier's class indices for the texts of ``folds``, concatenated, by name.

    ``fitted`` serves its fold. For each other fold, all five stages and the classifiers are
    refitted without that fold.
    """
    classifiers = {
        format_classifier_name(method, variant): (method, variant)
        for variant in FEATURE_VARIANTS
        for method in CLASSIFIER_METHODS
    }
    predictions: dict[str, list[IntArray]] = {name: [] for name in classifiers}
    for fold in folds:
        current = fitted if fold == fitted.fold else fit_fold(fitted.task, fold, fitted.edits)
        for name, (method, variant) in classifiers.items():
            predictions[name].append(current.predict_test_classes(method, variant))
            if progress:
                progress(sum(map(len, predictions.values())), len(folds) * len(classifiers))
    return {name: np.concatenate(arrays) for name, arrays in predictions.items()}
