"""The baselines with which a trained model is compared."""

import numpy as np
import polars as pl

from ewom_core.options import Domain
from ewom_core.sentiment.models.base import ProbabilityMatrix, SentimentModel
from ewom_core.text.tokens import tokenize_to_lists


class MajorityClassModel(SentimentModel):
    """Predicts the class shares of the training ``rows`` for every text."""

    name = version = "majority class"
    use_cache = False

    def __init__(self, rows: pl.DataFrame) -> None:
        self._shares = np.bincount(rows["class"], minlength=3) / rows.height

    def predict_probabilities(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        return np.tile(self._shares, (len(texts), 1)).astype(np.float32)


class TfidfLogisticModel(SentimentModel):
    """scikit-learn's unigram TF-IDF and class-balanced logistic regression, untuned."""

    name = version = "TF-IDF logistic"
    use_cache = False

    def __init__(self, rows: pl.DataFrame) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        logistic = LogisticRegression(class_weight="balanced", max_iter=1000)
        self._pipeline = make_pipeline(TfidfVectorizer(analyzer=list), logistic)
        self._pipeline.fit(tokenize_to_lists(rows["text"]), rows["class"].to_numpy())

    def predict_probabilities(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        probabilities = np.zeros((len(texts), 3), np.float32)
        probabilities[:, self._pipeline.classes_] = self._pipeline.predict_proba(
            tokenize_to_lists(texts)
        )
        return probabilities
