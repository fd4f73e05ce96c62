"""Tokenization, and the search for a lexicon's words and phrases with their valence shifts.

Saved models score through this module, so a change to its matches needs a new file version.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import polars as pl

from ewom_core.sentiment.features.taxonomy import FORM_PREFIXES, FORMS, NEGATED, UNSHIFTED
from ewom_core.stats.regression import IntArray
from ewom_core.text.normalization import URL_PATTERN, normalize_text
from ewom_core.text.words import tokenize_words

PHRASE_LENGTHS = (3, 2)
NEGATION_WINDOW = 3
NO_TERM = -1
ELONGATION_PATTERN = re.compile(r"([a-z])\1{2,}")

# ``tokenize_words`` keeps emoji and drops punctuation, so informative marks are encoded as emoji.
# A newline ends a clause.
_PUNCTUATION_REPLACEMENTS = {
    r"[:;=]-?\)+": "\n🙂\n",
    r"[:;=]-?D\b": "\n😀\n",
    r"[:=]'?-?\(+": "\n🙁\n",
    r":-?/(?: |$)": "\n😕\n",
    r"<3+(?: |$)": "\n❤\n",
    r"!+": "\n❗\n",
    r"\?+": "\n❓\n",
    r"🔗": "\n🔗\n",
    r"[.,;:]+(?: |$)|\.{2,}": "\n",
}
_EMOJI_TO_PUNCTUATION = {"❗": "!", "❓": "?"}


@dataclass(frozen=True, slots=True)
class ClauseTokens:
    """The concatenated tokens of ``text_count`` texts. Each array has an entry per token."""

    vocabulary: list[str]
    codes: IntArray
    """Indices into ``vocabulary``."""
    text_indices: IntArray
    clause_indices: IntArray
    text_count: int

    def map_vocabulary(self, values: Mapping[str, int], default: int) -> IntArray:
        """Return each token's entry in ``values``, or ``default`` if it has none."""
        mapped = map(values.get, self.vocabulary, repeat(default))
        return np.fromiter(mapped, np.int64, len(self.vocabulary))[self.codes]

    def shift_within_clause(self, values: IntArray, distance: int, default: int) -> IntArray:
        """Lag ``values`` by ``distance`` tokens, with ``default`` at the start of each clause."""
        shifted = np.full(len(values), default)
        is_same_clause = self.clause_indices[distance:] == self.clause_indices[:-distance]
        shifted[distance:] = np.where(is_same_clause, values[:-distance], default)
        return shifted


def tokenize_clauses(texts: pl.Series) -> ClauseTokens:
    """Split ``texts`` into clauses of words, emoji, ``!`` and ``?``.

    Emoticons become emoji, URLs become 🔗, and a repeated letter is cut to three ("sooo").
    """
    text = normalize_text(pl.col("text").str.replace_all(URL_PATTERN, " 🔗 "))
    for pattern, replacement in _PUNCTUATION_REPLACEMENTS.items():
        text = text.str.replace_all(pattern, replacement)
    clause_lists = texts.cast(pl.String).to_frame("text").select(text.str.split("\n")).to_series()
    clauses = clause_lists.explode()
    words = tokenize_words(clauses)
    text_by_clause = np.repeat(np.arange(len(texts)), clause_lists.list.len().to_numpy())
    clause_indices = np.repeat(np.arange(len(clauses)), words.lengths)
    vocabulary = [
        _EMOJI_TO_PUNCTUATION.get(word) or ELONGATION_PATTERN.sub(r"\1\1\1", word)
        for word in words.vocabulary
    ]
    text_indices = text_by_clause[clause_indices]
    return ClauseTokens(vocabulary, words.word_ids, text_indices, clause_indices, len(texts))


@dataclass(frozen=True, slots=True)
class FeatureMatches:
    """The occurrences of features. ``starts`` and ``lengths`` are in tokens."""

    text_indices: IntArray
    features: IntArray
    """Term × ``len(FORMS)`` + form."""
    starts: IntArray
    lengths: IntArray


@dataclass(frozen=True)
class TermMatcher:
    """Finds terms in tokens. A term is an index into ``names``: unigrams first, then phrases."""

    names: Sequence[str]
    words: Mapping[str, int]
    """The unigram term of each word. Synonyms and words of one stem share a term."""
    phrases: Sequence[Sequence[int]]
    """The unigram terms of each phrase."""
    shifters: Mapping[str, int]
    """The index in ``FORMS`` that each valence shifter produces."""

    @property
    def unigram_count(self) -> int:
        """The number of terms that are not phrases."""
        return len(self.names) - len(self.phrases)

    @cached_property
    def feature_names(self) -> list[str]:
        """The name of every term in every form, such as "not: good", by feature index."""
        return [prefix + name for name in self.names for prefix in FORM_PREFIXES]

    @cached_property
    def _phrase_terms(self) -> dict[tuple[int, ...], int]:
        terms = enumerate(self.phrases, self.unigram_count)
        return {tuple(unigrams): term for term, unigrams in terms}

    def find_feature(self, name: str) -> int | None:
        """Return the index of the feature ``name``, or None. Any word of a term identifies it."""
        form = max(index for index, prefix in enumerate(FORM_PREFIXES) if name.startswith(prefix))
        words = name.removeprefix(FORM_PREFIXES[form]).split()
        unigrams = tuple(self.words.get(word, NO_TERM) for word in words)
        term = unigrams[0] if len(unigrams) == 1 else self._phrase_terms.get(unigrams, NO_TERM)
        return None if term == NO_TERM else term * len(FORMS) + form

    def encode_ngrams(self, tokens: ClauseTokens, length: int) -> IntArray:
        """Encode the ``length`` terms that end at each token as digits in base ``unigram_count``.

        The code is ``NO_TERM`` if they span clauses, or include a shifter or an unknown word.
        """
        is_shifter = tokens.map_vocabulary(self.shifters, UNSHIFTED) != UNSHIFTED
        terms = np.where(is_shifter, NO_TERM, tokens.map_vocabulary(self.words, NO_TERM))
        distances = range(length - 1, 0, -1)
        lagged = [tokens.shift_within_clause(terms, distance, NO_TERM) for distance in distances]
        digits = np.array([*lagged, terms])
        is_valid = (digits != NO_TERM).all(axis=0)
        return np.where(is_valid, self._compute_radix_weights(length) @ digits, NO_TERM)

    def match_tokens(self, tokens: ClauseTokens) -> FeatureMatches:
        """Find non-overlapping features in ``tokens``, preferring longer, then earlier, phrases."""
        terms = tokens.map_vocabulary(self.words, NO_TERM)
        lengths = np.ones(len(terms), np.int64)
        is_consumed = bytearray(len(terms))
        for length in PHRASE_LENGTHS:
            radix_weights = self._compute_radix_weights(length)
            term_by_code = {
                int(radix_weights @ unigrams): term
                for unigrams, term in self._phrase_terms.items()
                if len(unigrams) == length
            }
            codes = self.encode_ngrams(tokens, length)
            for end in np.flatnonzero(np.isin(codes, list(term_by_code))).tolist():
                span = slice(end + 1 - length, end + 1)
                if not any(is_consumed[span]):
                    is_consumed[span], terms[span] = b"\1" * length, NO_TERM
                    terms[span.start], lengths[span.start] = term_by_code[codes[end]], length
        starts = np.flatnonzero(terms != NO_TERM)
        features = (terms * len(FORMS) + self._assign_forms(tokens))[starts]
        return FeatureMatches(tokens.text_indices[starts], features, starts, lengths[starts])

    def _compute_radix_weights(self, length: int) -> IntArray:
        return self.unigram_count ** np.arange(length - 1, -1, -1)

    def _assign_forms(self, tokens: ClauseTokens) -> IntArray:
        """Return each token's form. Negation takes precedence. Shifters and emoji are unshifted."""
        shifts = tokens.map_vocabulary(self.shifters, UNSHIFTED)
        forms = tokens.shift_within_clause(shifts, 1, UNSHIFTED)
        for distance in range(2, NEGATION_WINDOW + 1):
            forms[tokens.shift_within_clause(shifts, distance, UNSHIFTED) == NEGATED] = NEGATED
        is_word = np.array([has_alphanumeric(word) for word in tokens.vocabulary], bool)
        return np.where(is_word[tokens.codes] & (shifts == UNSHIFTED), forms, UNSHIFTED)


def has_alphanumeric(word: str) -> bool:
    """Return whether ``word`` contains a letter or a digit."""
    return any(map(str.isalnum, word))
