"""Word attributions by occlusion: the change in a text's score when each word is removed."""

from dataclasses import dataclass

import polars as pl

from ewom_core.errors import InvalidInputError
from ewom_core.labels import LABELS
from ewom_core.options import Domain
from ewom_core.sentiment.models.base import SentimentModel

MAX_WORD_COUNT = 100

_WORD_PATTERN = r"\p{Extended_Pictographic}|[^\s\p{Extended_Pictographic}]+"


@dataclass(frozen=True, slots=True)
class OcclusionExplanation:
    """One model's prediction for one text. ``score`` is P(positive) − P(negative)."""

    model: str
    label: str
    score: float
    probabilities: dict[str, float]
    attributions: tuple[tuple[str, float], ...]
    """Each word in order, with the score of the text minus its score without that word."""


def explain_prediction(text: str, model: SentimentModel, domain: Domain) -> OcclusionExplanation:
    """Score ``text`` with any ``model``, and again without each of its words and emoji.

    Raises ``InvalidInputError`` if ``text`` has no word, or more than ``MAX_WORD_COUNT``.
    """
    words = pl.Series([text]).str.extract_all(_WORD_PATTERN)[0].to_list()
    if not words:
        raise InvalidInputError("The text is empty. Type a sentence to score.")
    if len(words) > MAX_WORD_COUNT:
        raise InvalidInputError(
            f"The text has {len(words):,} words, and at most {MAX_WORD_COUNT} can be explained. "
            "Shorten it, or load it as a post to score it without an explanation."
        )
    occluded_texts = [" ".join(words[:index] + words[index + 1 :]) for index in range(len(words))]
    probabilities = model.predict_probabilities(pl.Series([text, *occluded_texts]), domain)
    scores = probabilities[:, 2] - probabilities[:, 0]
    return OcclusionExplanation(
        model=model.name,
        label=LABELS[int(probabilities[0].argmax())],
        score=float(scores[0]),
        probabilities=dict(zip(LABELS, probabilities[0].tolist(), strict=True)),
        attributions=tuple(zip(words, (scores[0] - scores[1:]).tolist(), strict=True)),
    )
