"""The document-term matrix: the count of each word or n-gram in each text."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count, format_list
from ewom_core.text.bag_of_words import BagOfWords
from ewom_core.text.options import TermCountingParameters, WordForm
from ewom_core.text.stop_words import NEGATORS, STOP_WORDS
from ewom_core.text.words import TokenizedTexts, encode_strings, tokenize_words

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_IntArray = NDArray[np.int64]


@dataclass(frozen=True)
class TermCounts:
    """A count matrix with a row for each text and a column for each of ``terms``."""

    counts: csr_array
    terms: pl.Series
    is_rankable: NDArray[np.bool_]
    """False for the terms that rankings exclude."""
    words: TokenizedTexts
    forms: pl.Series
    """The normalized form of each word of ``words.vocabulary``: itself, its stem or its lemma."""
    options: TermCountingParameters

    @cached_property
    def document_frequency(self) -> _IntArray:
        """The number of texts that contain each term."""
        return np.bincount(self.counts.indices, minlength=len(self.terms))

    def require_term_index(self, term: str) -> int:
        """Return the column of ``term``, or of its normalized form: "Delayed" finds "delay".

        Raises ``InsufficientDataError`` if neither is among the terms.
        """
        words = tokenize_words(pl.Series([term]))
        forms = _normalize_word_forms(words.vocabulary, self.options.form)
        for candidate in (term, " ".join(forms.gather(words.word_ids))):
            if (index := self.terms.index_of(candidate)) is not None:
                return index
        lengths = format_list(sorted(set(self.options.ngrams)), conjunction="to")
        raise InsufficientDataError(
            f"“{term[:80]}” is not among the terms, which have {lengths} words each. Check its "
            "spelling, or change `ngrams`, `stop_words`, `min_posts` or `max_share`."
        )

    def find_texts_with_term(self, term_index: int) -> _IntArray:
        """Return the ascending indices of the texts that contain the term at ``term_index``."""
        cells = np.flatnonzero(self.counts.indices == term_index)
        return np.searchsorted(self.counts.indptr, cells, side="right") - 1

    def list_surface_forms(self, form: str) -> list[str]:
        """Return the words that are normalized to ``form``, most frequent first."""
        indices = (self.forms == form).arg_true().to_numpy()
        order = np.argsort(-self._word_counts[indices])
        return self.words.vocabulary.gather(indices[order]).to_list()

    @cached_property
    def _word_counts(self) -> _IntArray:
        return np.bincount(self.words.word_ids)


def count_terms(words: TokenizedTexts, options: TermCountingParameters) -> TermCounts:
    """Count the terms that ``options`` defines in ``words``, as ``CountVectorizer`` does.

    A text may have no terms. Raises ``InsufficientDataError`` if no text has any.
    """
    from scipy.sparse import csr_array

    text_count = len(words.lengths)
    _require_words(words.vocabulary, text_count)
    forms = _normalize_word_forms(words.vocabulary, options.form)
    unigrams, unigram_by_code = encode_strings(forms)
    is_stop_word, cannot_start = _build_stop_word_masks(words.vocabulary, options)
    codes, text_indices = words.word_ids, np.repeat(np.arange(text_count), words.lengths)
    if options.stop_words == "remove":
        is_retained = ~is_stop_word[codes]
        codes, text_indices = codes[is_retained], text_indices[is_retained]

    unigram_ids = unigram_by_code[codes]
    term_parts, rows, columns, rankable_parts, term_count = [], [], [], [], 0
    starts, ngram_ids, ngrams = np.arange(len(codes)), unigram_ids, unigrams
    for length in range(1, options.ngrams[1] + 1):
        if length > 1:
            starts, ngram_ids, ngrams = _extend_ngrams(
                starts, ngram_ids, ngrams, length, unigram_ids, text_indices, unigrams
            )
        if length >= options.ngrams[0]:
            start_mask = cannot_start if length > 1 else is_stop_word
            is_hidden = start_mask[codes[starts]] | is_stop_word[codes[starts + length - 1]]
            # Stop words and other words can share a stem or lemma, so the majority decides.
            rankable_parts.append(np.bincount(ngram_ids, 0.5 - is_hidden, len(ngrams)) > 0)
            term_parts.append(ngrams)
            rows.append(text_indices[starts])
            columns.append(ngram_ids + term_count)
            term_count += len(ngrams)
    cells = np.concatenate(rows), np.concatenate(columns)
    counts = csr_array((np.ones(len(cells[0]), np.int32), cells), shape=(text_count, term_count))

    frequency = np.bincount(counts.indices, minlength=term_count)
    is_in_range = (frequency >= options.min_posts) & (frequency <= options.max_share * text_count)
    if not is_in_range.any():
        raise InsufficientDataError(
            f"No term is left in {format_count(text_count, 'text')}. Keep the stop words, choose "
            "shorter n-grams, or widen the document-frequency limits."
        )
    terms = pl.concat(term_parts).filter(is_in_range).alias("term")
    is_rankable = np.concatenate(rankable_parts)[is_in_range] & _is_visible_term(terms, options)
    if not is_in_range.all():
        counts = counts[:, is_in_range]
    return TermCounts(counts, terms, is_rankable, words, forms, options)


def build_unigram_table(
    bag: BagOfWords, options: TermCountingParameters
) -> tuple[pl.DataFrame, _IntArray]:
    """Return the one-word terms that ``count_terms`` would find, and each word's term index.

    The table has ``term``, ``ranked`` (whether rankings include it) and ``surface_form`` (its
    most frequent one). Raises ``InsufficientDataError`` if ``bag`` has no words.
    """
    _require_words(bag.vocabulary, len(bag))
    terms, term_by_word = encode_strings(_normalize_word_forms(bag.vocabulary, options.form))
    is_stop_word, _ = _build_stop_word_masks(bag.vocabulary, options)
    is_content_term = np.bincount(term_by_word, bag.word_counts * (0.5 - is_stop_word)) > 0
    order = np.lexsort([-bag.word_counts, term_by_word])
    most_frequent_words = order[np.diff(term_by_word[order], prepend=-1) > 0]
    table = {
        "term": terms,
        "ranked": is_content_term & _is_visible_term(terms, options),
        "surface_form": bag.vocabulary.gather(most_frequent_words),
    }
    return pl.DataFrame(table), term_by_word


def _require_words(vocabulary: pl.Series, text_count: int) -> None:
    """Raise ``InsufficientDataError``, quoting ``text_count``, if ``vocabulary`` is empty."""
    if vocabulary.is_empty():
        raise InsufficientDataError(
            f"There is no word in {format_count(text_count, 'text')}: links, user names and "
            "punctuation are not counted. Check the text column."
        )


def _is_visible_term(terms: pl.Series, options: TermCountingParameters) -> NDArray[np.bool_]:
    """Return False for each term with a cashtag if ``options`` hides those, and else True."""
    return ~terms.str.contains("$", literal=True).to_numpy() | (options.cashtags == "show")


def _extend_ngrams(
    starts: _IntArray,
    ngram_ids: _IntArray,
    ngrams: pl.Series,
    length: int,
    unigram_ids: _IntArray,
    text_indices: _IntArray,
    unigrams: pl.Series,
) -> tuple[_IntArray, _IntArray, pl.Series]:
    """Extend the n-grams at token positions ``starts`` by one word, to ``length`` words.

    Return the new ``starts``, ``ngram_ids`` and ``ngrams``, without those that end a text.
    """
    has_next = np.append(text_indices, -1)[starts + length - 1] == text_indices[starts]
    starts = starts[has_next]
    keys = ngram_ids[has_next] * len(unigrams) + unigram_ids[starts + length - 1]
    distinct_keys, ngram_ids = np.unique(keys, return_inverse=True)
    prefixes, suffixes = np.divmod(distinct_keys, len(unigrams))
    return starts, ngram_ids, ngrams.gather(prefixes) + " " + unigrams.gather(suffixes)


def _normalize_word_forms(vocabulary: pl.Series, form: WordForm) -> pl.Series:
    """Replace each alphabetic word with its Snowball English stem or its simplemma lemma."""
    if form == "word":
        return vocabulary
    indices = vocabulary.str.contains("^[a-z]+(?:'s)?$").arg_true()
    words = vocabulary.gather(indices).to_list()
    if form == "stem":
        from Stemmer import Stemmer

        normalized = Stemmer("english").stemWords(words)
    else:
        from simplemma import lemmatize

        normalized = [lemmatize(word, "en").lower() for word in words]
    return vocabulary.clone().scatter(indices, pl.Series(normalized, dtype=pl.String))


def _build_stop_word_masks(
    vocabulary: pl.Series, options: TermCountingParameters
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return the words that cannot end a rankable term, and those that cannot start an n-gram."""
    custom_words = tokenize_words(pl.Series(options.ignore, dtype=pl.String)).vocabulary
    is_custom = vocabulary.is_in(custom_words.to_list())
    if options.stop_words == "keep":
        return is_custom.to_numpy(), is_custom.to_numpy()
    is_builtin = vocabulary.is_in(STOP_WORDS) | vocabulary.str.contains("^[a-z]$")
    # "not good" and "2 hours" are informative.
    can_start = vocabulary.is_in(NEGATORS) | vocabulary.str.contains("^[0-9.,:]+$")
    return (
        (is_custom | is_builtin | can_start).to_numpy(),
        (is_custom | (is_builtin & ~can_start)).to_numpy(),
    )
