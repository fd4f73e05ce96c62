"""VADER (Hutto and Gilbert, 2014), the standard lexicon baseline, as a sentiment model."""

from importlib.metadata import version

import numpy as np
import polars as pl
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from ewom_core.options import Domain
from ewom_core.sentiment.models.base import ProbabilityMatrix, SentimentModel
from ewom_core.text.normalization import decode_escapes

_NEUTRAL_THRESHOLD = 0.05
# VADER's run time is quadratic in a text's length, so a long text is averaged over chunks.
_MAX_CHUNK_WORDS = 1000


class VaderModel(SentimentModel):
    """VADER's compound score, expressed as pseudo-probabilities.

    P(positive) − P(negative) equals the compound score, and the most probable class follows the
    authors' thresholds of ±0.05.
    """

    name = "vader"

    def __init__(self) -> None:
        self.version = f"{version('vaderSentiment')}-1"
        self._analyzer = SentimentIntensityAnalyzer()

    def predict_probabilities(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        # VADER misses negations with a curly apostrophe, and an emoji directly before a word.
        prepared = decode_escapes(pl.lit(texts)).str.replace_all("’", "'", literal=True)
        # Its name for 😡 is "pouting face", which is not in its own lexicon.
        prepared = prepared.str.replace_all("😡", "😠", literal=True)
        prepared = prepared.str.replace_all(r"(\p{Extended_Pictographic})(\w)", "$1 $2")
        compound = np.array(
            [self._compute_compound_score(text) for text in pl.select(prepared).to_series()]
        )
        magnitude = np.abs(compound)
        neutral = (1 - magnitude) / np.where(magnitude < _NEUTRAL_THRESHOLD, 1, 3)
        classes = [(1 - neutral - compound) / 2, neutral, (1 - neutral + compound) / 2]
        return np.column_stack(classes).astype(np.float32)

    def _compute_compound_score(self, text: str) -> float:
        """Return VADER's compound score, from -1 to 1, averaged over chunks of ``text``."""
        words = text.split()
        starts = range(0, max(len(words), 1), _MAX_CHUNK_WORDS)
        chunks = [" ".join(words[start : start + _MAX_CHUNK_WORDS]) for start in starts]
        scores = [self._analyzer.polarity_scores(chunk)["compound"] for chunk in chunks]
        return sum(scores) / len(scores)
