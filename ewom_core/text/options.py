"""The parameters of term counting and weighting.

This module imports no numerical library, so that an analysis's options class can import it.
"""

from dataclasses import dataclass
from typing import Literal

StopWordMode = Literal["hide", "remove", "keep"]
CashtagMode = Literal["show", "hide"]
WordForm = Literal["word", "stem", "lemma"]
TfidfFormula = Literal["sklearn", "lecture"]

MAX_NGRAM_LENGTH = 3
MAX_TOPIC_COUNT = 30


@dataclass(frozen=True, slots=True)
class TermCountingParameters:
    """The definition of a term. The defaults count every word, as the textbook does.

    The values are not validated here: ``TermsOptions`` validates what users enter.
    """

    ngrams: tuple[int, int] = (1, 1)
    """The minimum and maximum number of words in a term."""
    stop_words: StopWordMode = "hide"
    """``hide`` counts stop words, numbers and single letters, but excludes them from rankings."""
    ignore: tuple[str, ...] = ()
    """Additional stop words."""
    cashtags: CashtagMode = "show"
    form: WordForm = "word"
    min_posts: int = 1
    """The minimum document frequency, as a count."""
    max_share: float = 1.0
    """The maximum document frequency, as a share of the texts."""
