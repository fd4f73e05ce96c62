"""Stages 1 and 2: selection of frequent words, grouped by stem and synonym, and of collocations."""

import math
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from ewom_core.errors import InsufficientDataError
from ewom_core.sentiment.features.edits import LexiconEdits
from ewom_core.sentiment.features.matching import (
    ELONGATION_PATTERN,
    NO_TERM,
    PHRASE_LENGTHS,
    ClauseTokens,
    TermMatcher,
)
from ewom_core.sentiment.features.taxonomy import MIN_AFFINITY, MIN_PHRASE_COUNT
from ewom_core.stats.regression import FloatArray, IntArray


def compute_min_document_frequency(text_count: int) -> int:
    """Return how many of ``text_count`` texts must contain a term: 0.1%, and at least 3."""
    return max(3, math.ceil(text_count / 1000))


def compute_affinity(phrase_counts: IntArray, word_counts: IntArray) -> FloatArray:
    """Divide each phrase's count by its rarest word's. ``word_counts`` is (words, phrases)."""
    return phrase_counts / word_counts.min(axis=0)


def count_document_frequencies(
    text_indices: IntArray, items: IntArray, item_count: int
) -> IntArray:
    """Count the distinct ``text_indices`` paired with each item, from 0 to ``item_count`` − 1."""
    distinct_pairs = np.unique(text_indices * item_count + items)
    return np.bincount(distinct_pairs % item_count, minlength=item_count)


def select_frequent_words(
    tokens: ClauseTokens, edits: LexiconEdits
) -> tuple[TermMatcher, pl.DataFrame]:
    """Group the words of ``tokens`` by stem and synonym, and keep the frequent or edited groups.

    Return their matcher, and a table of all groups by descending frequency: ``word``, ``members``,
    ``texts`` and ``kept``. Raises ``InsufficientDataError`` if no group is frequent.
    """
    word_counts: Counter[str] = Counter()
    for word, count in zip(tokens.vocabulary, np.bincount(tokens.codes).tolist(), strict=True):
        word_counts[word] += count
    edited_terms = {name.split(": ")[-1] for name in (*edits.groups, *edits.aspects)}
    edited_words = {term for term in edited_terms if len(term.split()) == 1}
    synonyms = {word for name, words in edits.synonyms.items() for word in (name, *words)}
    all_words = sorted(
        {*word_counts, *synonyms, *edited_words}, key=lambda word: (-word_counts[word], word)
    )
    groups = _group_by_stem(all_words, word_counts, edits)

    group_by_word = {word: index for index, words in enumerate(groups) for word in words}
    frequencies = count_document_frequencies(
        tokens.text_indices, tokens.map_vocabulary(group_by_word, NO_TERM), len(groups)
    )
    min_frequency = compute_min_document_frequency(tokens.text_count)
    is_selected = frequencies >= min_frequency
    if not is_selected.any():
        raise InsufficientDataError(
            f"No word is in {min_frequency} of the {tokens.text_count:,} training texts, "
            "so there are no features to score. Label more texts."
        )
    is_selected[[group_by_word[word] for word in edited_words]] = True
    selected_groups = [groups[index] for index in np.flatnonzero(is_selected)]
    matcher = TermMatcher(
        names=[words[0] for words in selected_groups],
        words={word: term for term, words in enumerate(selected_groups) for word in words},
        phrases=[],
        shifters=edits.shifter_forms,
    )
    table = pl.DataFrame(
        {
            "word": [words[0] for words in groups],
            "members": [", ".join(words) for words in groups],
            "texts": frequencies,
            "kept": is_selected,
        }
    ).filter((pl.col("texts") > 0) | pl.col("kept"))
    return matcher, table.sort("texts", descending=True, maintain_order=True)


def _group_by_stem(
    words: list[str], word_counts: Counter[str], edits: LexiconEdits
) -> list[list[str]]:
    """Partition ``words``. Each group starts with its synonym list's name, or its first word."""
    from Stemmer import Stemmer

    stem_word = Stemmer("english").stemWord

    def compute_stem(token: str) -> str:
        word = token.removeprefix("#")
        if ELONGATION_PATTERN.search(word):
            # "goood" is "good" but "looove" is "love", so take the more frequent spelling.
            spellings = (ELONGATION_PATTERN.sub(letters, word) for letters in (r"\1", r"\1\1"))
            word = max(spellings, key=word_counts.__getitem__)
        return stem_word(word)

    name_by_stem = {
        compute_stem(word): name
        for name, synonyms in edits.synonyms.items()
        for word in (*synonyms, name)
    }
    groups: dict[str, list[str]] = defaultdict(list)
    for word in sorted(words, key=lambda word: word not in edits.synonyms):
        stem = compute_stem(word)
        groups[f"synonym {name_by_stem[stem]}" if stem in name_by_stem else stem].append(word)
    return list(groups.values())


def select_collocations(
    tokens: ClauseTokens, matcher: TermMatcher
) -> tuple[TermMatcher, pl.DataFrame]:
    """Extend ``matcher`` with the frequent bigrams and trigrams of its terms that have affinity.

    Also return a table of every frequent n-gram in ``tokens``: ``phrase`` (its most frequent
    spelling), ``uses``, ``rarest_word_uses``, ``affinity`` and ``kept``.
    """
    terms = tokens.map_vocabulary(matcher.words, NO_TERM)
    term_counts = np.bincount(terms[terms != NO_TERM], minlength=matcher.unigram_count)
    vocabulary = pl.Series(tokens.vocabulary)
    tables = []
    for length in PHRASE_LENGTHS:
        codes = matcher.encode_ngrams(tokens, length)
        ends = np.flatnonzero(codes != NO_TERM)
        words = [vocabulary.gather(tokens.codes[ends - lag]) for lag in reversed(range(length))]
        ngrams = (
            pl.DataFrame({"code": codes[ends]})
            .with_columns(phrase=pl.concat_str(words, separator=" "))
            .filter(pl.len().over("code") >= MIN_PHRASE_COUNT)
            .group_by("code")
            .agg(pl.col("phrase").mode().min(), uses=pl.len())
        )
        shape = (matcher.unigram_count,) * length
        unigrams = np.array(np.unravel_index(ngrams["code"].to_numpy(), shape))
        tables.append(
            ngrams.drop("code").with_columns(
                unigrams=pl.Series(unigrams.T.tolist(), dtype=pl.List(pl.Int64)),
                rarest_word_uses=term_counts[unigrams].min(axis=0),
                affinity=compute_affinity(ngrams["uses"].to_numpy(), term_counts[unigrams]),
            )
        )
    table = pl.concat(tables).sort("uses", "phrase", descending=[True, False])
    table = table.with_columns(kept=pl.col("affinity") >= MIN_AFFINITY)
    selected = table.filter("kept")
    names, phrases = [*matcher.names, *selected["phrase"]], selected["unigrams"].to_list()
    return replace(matcher, names=names, phrases=phrases), table.drop("unigrams")
