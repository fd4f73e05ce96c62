"""Document-term matrices of appraisal words and, for the baseline, of common words."""

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core.stats.regression import BoolArray
from ewom_core.text.stop_words import STOP_WORDS
from ewom_core.text.tokens import TokenBatch, TokenKeys, hash_tokens, tokenize_texts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_TRAINING_REVIEWS = 40_000
"""The maximum number of reviews from which vocabularies and factors are fitted."""

_MAX_VOCABULARY_SIZE, _MIN_WORD_FREQUENCY = 2000, 2
_BATCH_SIZE = 20_000
_MIN_ABSOLUTE_VALENCE = 0.8
# VADER rates these, but in reviews they are function words or describe the subject matter.
_EXCLUDED_APPRAISAL_WORDS = """
    like well pretty kind yes please want wish sure hope play played playing plays
    war wars battle battles fight fights fighting kill kills killed killing killer death dead die
    died dies murder crime villain villains hero heroes evil devil hell god gun weapon weapons
    alone friend friends special credit credits comedy drama romance romantic adventure suspense
    supporting attack destruction violence ghost party free share energy natural definitely
    certainly seriously honestly original critic critics hand horror create created creates certain
    truly true heart blockbuster marvel"""
# Product appraisals that VADER, which was built on social media, does not rate.
_EXTRA_APPRAISAL_WORDS = """
    predictable overrated underrated overhyped mediocre flimsy sturdy reliable
    unreliable overpriced bland tasty gripping forgettable unforgettable cliche cliched tedious
    shallow memorable believable phenomenal incredible decent underwhelming unfunny unoriginal
    pointless buggy laggy durable epic cheesy generic captivating refreshing stale slow cheap
    riveting repetitive pretentious uninspired garbage rubbish addictive immersive flat"""


@dataclass(frozen=True, slots=True)
class ReviewTermMatrix:
    """Word counts, with the vocabulary in column order."""

    matrix: csr_array = field(repr=False)
    """A row per review and a column per word."""
    words: list[str] = field(repr=False)


def count_review_words(
    texts: pl.Series, train_mask: BoolArray
) -> tuple[ReviewTermMatrix, ReviewTermMatrix]:
    """Count the appraisal words and the common words of ``texts``, and return both in that order.

    Only the texts in ``train_mask`` determine the vocabularies. A negated word is a separate term,
    such as "not good".
    """
    from scipy.sparse import vstack

    tokens = tokenize_texts(texts.gather(sample_review_indices(train_mask)))
    keys, first_indices, frequencies = np.unique(
        _encode_negation(tokens), return_index=True, return_counts=True
    )
    order = np.argsort(-frequencies, kind="stable")[
        : np.count_nonzero(frequencies >= _MIN_WORD_FREQUENCY)
    ]
    spellings = tokens.decode_tokens(first_indices[order])
    negated = tokens.mark_negated()[first_indices[order]]
    names = [
        f"not {word}" if is_negated else word
        for word, is_negated in zip(spellings, negated, strict=True)
    ]
    is_appraisal = np.isin(tokens.keys[first_indices[order]], _load_appraisal_keys())
    is_common = np.array([word.isalpha() and word not in STOP_WORDS for word in spellings], bool)
    vocabularies = [
        np.flatnonzero(mask)[:_MAX_VOCABULARY_SIZE] for mask in (is_appraisal, is_common)
    ]

    batches_by_vocabulary: tuple[list[csr_array], ...] = ([], [])
    for start in range(0, len(texts), _BATCH_SIZE):
        batch = tokenize_texts(texts[start : start + _BATCH_SIZE])
        signed_keys = pl.Series(_encode_negation(batch))
        for matrices, indices in zip(batches_by_vocabulary, vocabularies, strict=True):
            matrices.append(_build_count_matrix(batch, signed_keys, keys[order[indices]]))
    appraisal, common = (
        ReviewTermMatrix(vstack(matrices, format="csr"), [names[index] for index in indices])
        for matrices, indices in zip(batches_by_vocabulary, vocabularies, strict=True)
    )
    return appraisal, common


def sample_review_indices(mask: BoolArray) -> np.ndarray:
    """Return the sorted indices in ``mask``, sampled with seed 0 to ``MAX_TRAINING_REVIEWS``."""
    return np.sort(
        np.random.default_rng(0).permutation(np.flatnonzero(mask))[:MAX_TRAINING_REVIEWS]
    )


def _encode_negation(tokens: TokenBatch) -> TokenKeys:
    """Return each token's hash, with its bits inverted if the token is negated."""
    return np.where(tokens.mark_negated(), ~tokens.keys, tokens.keys)


def _build_count_matrix(tokens: TokenBatch, keys: pl.Series, vocabulary: TokenKeys) -> csr_array:
    """Count the token ``keys`` in a texts-by-``vocabulary`` matrix, ignoring all other keys."""
    from scipy.sparse import csr_array

    columns = keys.replace_strict(
        vocabulary, np.arange(len(vocabulary)), default=-1, return_dtype=pl.Int32
    ).to_numpy()
    rows = np.arange(len(tokens.text_offsets), dtype=np.int32).repeat(tokens.token_counts)
    in_vocabulary = columns >= 0
    return csr_array(
        (np.ones(in_vocabulary.sum(), np.float32), (rows[in_vocabulary], columns[in_vocabulary])),
        shape=(len(tokens.text_offsets), len(vocabulary)),
    )


@cache
def _load_appraisal_keys() -> TokenKeys:
    """Return token hashes of VADER's high-valence words, with manual additions and exclusions."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    lexicon = SentimentIntensityAnalyzer().lexicon
    rated = {
        word
        for word, value in lexicon.items()
        if word.isalpha() and abs(value) >= _MIN_ABSOLUTE_VALENCE
    }
    words = rated.union(_EXTRA_APPRAISAL_WORDS.split()).difference(
        STOP_WORDS, _EXCLUDED_APPRAISAL_WORDS.split()
    )
    return hash_tokens([word for word in words if len(word) > 2])
