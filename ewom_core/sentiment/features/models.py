"""A lexicon and a fitted DAN2 or SVM as a sentiment model, stored as arrays and JSON."""

import json
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import polars as pl

from ewom_core.labels import FIVE_LABELS, LABELS
from ewom_core.options import Domain
from ewom_core.sentiment.features import inference
from ewom_core.sentiment.features.lexicon import FeatureLexicon
from ewom_core.sentiment.features.matching import PHRASE_LENGTHS, TermMatcher
from ewom_core.sentiment.features.taxonomy import ASPECTS, FORMS
from ewom_core.sentiment.models.base import ProbabilityMatrix
from ewom_core.sentiment.models.onnx_network import compute_softmax
from ewom_core.sentiment.models.trained import ModelArrays, TrainedModel
from ewom_core.stats.regression import FloatArray

LEXICON_FILE = "lexicon.json"


class FeatureModel(TrainedModel):
    """Maps a text to seven feature values, and those to a score for each of ``labels``.

    The probabilities are the softmax of the scores times a positive ``sharpness`` (an inverse
    temperature), so they keep the scores' order. Raises ``ValueError`` if ``arrays`` are
    inconsistent.
    """

    use_cache = False

    def __init__(self, name: str, arrays: ModelArrays) -> None:
        super().__init__(name, arrays)
        self.lexicon, self.labels = _deserialize_lexicon(arrays)
        if not self._is_consistent():
            raise ValueError("the lexicon and the classifier's arrays are inconsistent")

    @abstractmethod
    def _score_standardized(self, x: FloatArray) -> FloatArray:
        """Return the classifier's scores for the standardized vectors ``x``."""

    def predict_scores(self, vectors: FloatArray) -> FloatArray:
        """Return the score of each of ``labels`` for each row of ``vectors``."""
        return self._score_standardized(self.standardize_vectors(vectors))

    def standardize_vectors(self, vectors: FloatArray) -> FloatArray:
        """Scale ``vectors`` by the training set's mean and standard deviation."""
        return (vectors - self.arrays["centre"]) / self.arrays["scale"]

    def predict_three_class_scores(self, vectors: FloatArray) -> FloatArray:
        """Return the scores of ``LABELS`` for ``vectors``, with −inf for a class not in training.

        With five classes, each polarity gets the higher of its mild and strong scores.
        """
        merged = np.full((len(vectors), len(LABELS)), -np.inf)
        for label, scores in zip(self.labels, self.predict_scores(vectors).T, strict=True):
            index = LABELS.index(label.removeprefix("very "))
            current = merged[:, index]
            maxima = np.maximum(current, scores)
            merged[:, index] = maxima
        return merged

    def predict_probabilities(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        """Return the probabilities of ``LABELS`` for each of ``texts``. ``domain`` is ignored."""
        scores = self.predict_three_class_scores(self.lexicon.transform_texts(texts))
        return compute_softmax((self.arrays["sharpness"] * scores).astype(np.float32))

    def _is_consistent(self) -> bool:
        """Return whether every index is in bounds, and the sizes are within the limits."""
        matcher, arrays = self.lexicon.matcher, self.arrays
        terms = [*matcher.words.values(), *(term for phrase in matcher.phrases for term in phrase)]
        depths = map(len, arrays.get("layers", ()))
        return bool(
            set(self.labels) <= set(FIVE_LABELS)
            and len(set(self.labels)) == len(arrays["linear"])
            and len(matcher.names) * len(FORMS) == len(arrays["weights"])
            and all(term in range(matcher.unigram_count) for term in terms)
            and all(len(phrase) in PHRASE_LENGTHS for phrase in matcher.phrases)
            and all(form in range(len(FORMS)) for form in matcher.shifters.values())
            and arrays["slots"].max() < len(ASPECTS)
            and min(*arrays["scale"], *arrays["sharpness"]) > 0
            and all(depth <= inference.MAX_LAYER_COUNT for depth in depths)
            and len(arrays.get("landmarks", ())) <= inference.MAX_LANDMARK_COUNT
        )


class Dan2Model(FeatureModel):
    """A ``FeatureModel`` whose classifier is DAN2."""

    method = "dan2"

    def _score_standardized(self, x: FloatArray) -> FloatArray:
        return inference.compute_dan2_scores(x, self.arrays["linear"], self.arrays["layers"])


class SvmModel(FeatureModel):
    """A ``FeatureModel`` whose classifier is a linear or RBF SVM."""

    method = "svm"

    def _score_standardized(self, x: FloatArray) -> FloatArray:
        return inference.compute_svm_scores(x, self.arrays["linear"], self.arrays["landmarks"])


FEATURE_MODELS: dict[str, type[FeatureModel]] = {"dan2": Dan2Model, "svm": SvmModel}


def serialize_lexicon(lexicon: FeatureLexicon, labels: Sequence[str]) -> dict[str, np.ndarray]:
    """Return ``lexicon`` and ``labels`` as model arrays. Every key is part of the file format."""
    matcher = lexicon.matcher
    document = {
        "labels": labels,
        "slots": lexicon.dimension_names,
        "terms": {
            "names": matcher.names,
            "words": matcher.words,
            "phrases": matcher.phrases,
            "shifters": matcher.shifters,
        },
    }
    return {
        LEXICON_FILE: np.frombuffer(json.dumps(document, sort_keys=True).encode(), np.uint8),
        "weights": lexicon.weights,
        "slots": lexicon.dimensions.astype(np.uint8),
    }


def _deserialize_lexicon(arrays: ModelArrays) -> tuple[FeatureLexicon, list[str]]:
    """Invert ``serialize_lexicon``."""
    document = json.loads(arrays[LEXICON_FILE].tobytes())
    terms = document["terms"]
    matcher = TermMatcher(terms["names"], terms["words"], terms["phrases"], terms["shifters"])
    dimensions = arrays["slots"].astype(np.int64)
    lexicon = FeatureLexicon(matcher, arrays["weights"], dimensions, document["slots"])
    return lexicon, document["labels"]
