"""The categories and thresholds of the method: sentiment groups, aspects and forms of a term."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from ewom_core.sentiment.options import FeatureVariant

FEATURE_VARIANTS: tuple[FeatureVariant, ...] = get_args(FeatureVariant)
CLASS_WEIGHT_EXPONENTS = {"paper": 0.0, "profiles": 0.5}
"""By variant, the exponent e in a training text's weight, (class size) ** −e."""
CLASSIFIER_METHODS: tuple[Literal["dan2", "svm"], ...] = ("dan2", "svm")

SENTIMENT_GROUPS = (
    "extremely negative",
    "very negative",
    "somewhat negative",
    "neutral",
    "somewhat positive",
    "very positive",
    "extremely positive",
)
GROUP_WEIGHTS = np.array([-20.1, -8.1, -4.1, 0, 4, 8, 16])
"""The paper's weight for each of ``SENTIMENT_GROUPS``."""
NEUTRAL_GROUP_INDEX = SENTIMENT_GROUPS.index("neutral")

ASPECTS = (
    "desire",
    "interjections",
    "quality",
    "review",
    "transactional",
    "domain-specific",
    "ancillary",
)

FORMS = ("plain", "negated", "intensified", "diminished")
"""The forms of a term. A feature is a term in one form, with index term × 4 + form."""
UNSHIFTED, NEGATED, INTENSIFIED, DIMINISHED = range(len(FORMS))
FORM_PREFIXES = ("", "not: ", "more: ", "less: ")
"""For each of ``FORMS``, the prefix of the term in the feature's name."""

MIN_PHRASE_COUNT = 5
"""The number of occurrences that a phrase needs."""
MIN_AFFINITY = 0.3
"""The affinity that a phrase needs: its count divided by its rarest word's."""
MIN_FORM_COUNT = 3
"""The number of occurrences from which a shifted form is scored separately from its term."""
MAX_TRACE_CHARACTERS = 2000


def load_word_lists(section: str) -> dict[str, tuple[str, ...]]:
    """Return the lists in ``section`` of ``word_lists.toml``, by name."""
    return {name: tuple(words.split()) for name, words in _read_word_list_file()[section].items()}


@cache
def _read_word_list_file() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("word_lists.toml").read_text("utf-8"))


def format_classifier_name(method: str, variant: FeatureVariant) -> str:
    """Return a classifier's name in result tables: ``method``, and ``variant`` unless "paper"."""
    return method if variant == "paper" else f"{method} {variant}"
