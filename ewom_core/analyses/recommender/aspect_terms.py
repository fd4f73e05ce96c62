"""Validation of aspect terms, and the search for them in tokenized clauses."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.analyses.recommender.clauses import ScoredClauses
from ewom_core.analyses.recommender.options import AspectTerms
from ewom_core.errors import InvalidInputError
from ewom_core.text.words import split_into_words

MAX_ASPECT_COUNT = 20
MAX_TERM_COUNT = 2000

_NO_GROUP = -1


def normalize_aspects(aspects: Mapping[str, str | Iterable[str]]) -> AspectTerms:
    """Return ``aspects`` with their terms tokenized as reviews are, and without duplicates.

    Commas and semicolons separate terms. An aspect without terms uses its name. Raises
    ``InvalidInputError`` if a name or term is empty or repeated, or there are too many.
    """
    if len(aspects) > MAX_ASPECT_COUNT:
        raise InvalidInputError(
            f"`aspects` must have at most {MAX_ASPECT_COUNT} entries, got {len(aspects)}."
        )
    normalized: dict[str, tuple[str, ...]] = {}
    aspect_by_term: dict[str, str] = {}
    for name, value in aspects.items():
        raw_terms = re.split("[,;]", (value if isinstance(value, str) else ",".join(value)) or name)
        if len(aspect_by_term) + len(raw_terms) > MAX_TERM_COUNT:
            raise InvalidInputError(f"`aspects` must have at most {MAX_TERM_COUNT:,} terms in all.")
        tokenized = split_into_words(pl.Series(raw_terms))
        terms = dict.fromkeys(" ".join(words) for words in tokenized if words)
        if not name.strip() or not terms:
            raise InvalidInputError(
                "Each entry of `aspects` needs a name and at least one word, as in "
                f"“Service: staff, waiter”, got “{name}: {', '.join(raw_terms)}”."
            )
        if name.casefold() in map(str.casefold, normalized):
            raise InvalidInputError(f"`aspects` has the name “{name}” twice. Merge or rename them.")
        for term in terms:
            if aspect_by_term.setdefault(term, name) != name:
                raise InvalidInputError(
                    f"`aspects` lists “{term}” under both {aspect_by_term[term]} and {name}. "
                    "Remove it from one."
                )
        normalized[name] = tuple(terms)
    return normalized


def find_term_positions(
    clauses: ScoredClauses, groups: Sequence[Sequence[str]]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the ascending token positions at which a term starts, and its index in ``groups``.

    A term also matches its plural and its possessive. A phrase takes precedence over its words.
    """
    terms = [(term.split(), index) for index, group in enumerate(groups) for term in group]
    forms = [form for words, _ in terms for form in (*words, *_generate_inflections(words[-1]))]
    vocabulary = clauses.vocabulary.to_frame("word").with_row_index()
    code_by_word = dict(
        vocabulary.filter(pl.col("word").is_in(forms)).select("word", "index").iter_rows()
    )

    def encode_words(words: Iterable[str]) -> list[int]:
        return [code_by_word[word] for word in words if word in code_by_word]

    group_by_code = np.full(len(clauses.vocabulary), _NO_GROUP, np.int8)
    starts_phrase = np.zeros(len(group_by_code), np.bool_)
    # Exact spellings are assigned last, so that they override another term's plural.
    for list_spellings in (_generate_inflections, lambda word: [word]):
        for (first_word, *other_words), group_index in terms:
            if other_words:
                starts_phrase[encode_words([first_word])] = True
            else:
                group_by_code[encode_words(list_spellings(first_word))] = group_index
    codes, clause_indices = clauses.codes, clauses.clause_indices
    token_groups = group_by_code[codes]

    candidates = np.flatnonzero(starts_phrase[codes])
    candidate_codes = codes[candidates]
    phrases = [term for term in terms if len(term[0]) > 1]
    for words, group_index in sorted(phrases, key=lambda phrase: len(phrase[0])):
        starts = candidates[candidate_codes == code_by_word.get(words[0], -1)]
        starts = starts[starts + len(words) <= len(token_groups)]
        for offset, word in enumerate(words[1:], 1):
            spellings = [word, *_generate_inflections(word)] if offset == len(words) - 1 else [word]
            is_same_clause = clause_indices[starts + offset] == clause_indices[starts]
            is_match = np.isin(codes[starts + offset], encode_words(spellings))
            starts = starts[is_same_clause & is_match]
        token_groups[starts[:, None] + np.arange(len(words))] = _NO_GROUP
        token_groups[starts] = group_index
    positions = np.flatnonzero(token_groups != _NO_GROUP)
    return positions, token_groups[positions].astype(np.intp)


def _generate_inflections(word: str) -> list[str]:
    """Return the regular English plural and the possessive of ``word``."""
    if re.search("[^aeiou]y$", word):
        return [f"{word[:-1]}ies", f"{word}'s"]
    return [f"{word}es" if word.endswith(("s", "x", "sh", "ch")) else f"{word}s", f"{word}'s"]
