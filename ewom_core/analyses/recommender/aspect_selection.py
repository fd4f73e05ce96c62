"""Selection of the aspects: custom ones, a built-in set that fits the texts, or discovered ones."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from ewom_core.analyses.recommender.aspect_terms import find_term_positions, normalize_aspects
from ewom_core.analyses.recommender.clauses import ScoredClauses
from ewom_core.analyses.recommender.options import AspectSet, AspectTerms
from ewom_core.stats.regression import BoolArray, FloatArray
from ewom_core.text.stop_words import STOP_WORDS

AUTOMATIC: Final = "automatic"
DISCOVERED: Final = "discovered"
CUSTOM: Final = "custom"

_REVIEW_SAMPLE_SIZE = 10_000
_MIN_DOMAIN_KEYWORD_SHARE = 0.2
_MIN_COVERAGE_RATIO = 3
_MIN_ASPECT_SHARE = 0.01
_MAX_DISCOVERED_ASPECTS = 8
_MIN_OPINION_VALENCE = 1.5
_MIN_OPINION_COUNT = 3
_DETERMINERS = ("the", "my", "our", "your", "their")
_LINKING_VERBS = ("is", "was", "are", "were", "feels", "felt", "seems", "seemed", "looks", "looked")
_GENERIC_NOUNS = """thing product item time way rest fact problem reason point day part end first
    second last place experience people one lot bit job review star year everything"""


@dataclass(frozen=True, slots=True)
class AspectSelection:
    """``custom_aspects`` replace the automatic ``aspect_set``, or extend and override another."""

    aspect_set: AspectSet = AUTOMATIC
    custom_aspects: AspectTerms = field(default_factory=dict)

    def resolve_aspects(
        self, clauses: ScoredClauses, review_indices: NDArray[np.intp]
    ) -> tuple[str, AspectTerms]:
        """Return the source of the aspects (a set's name or ``CUSTOM``), and the aspects.

        Only a sample of up to 10,000 of the reviews at ``review_indices`` is read.
        """
        if self.custom_aspects and self.aspect_set == AUTOMATIC:
            return CUSTOM, self.custom_aspects
        sample_indices = review_indices[:: len(review_indices) // _REVIEW_SAMPLE_SIZE + 1]
        sample = clauses.filter_reviews(sample_indices)
        source: str = self.aspect_set
        if source == AUTOMATIC:
            source = _detect_aspect_set(sample, max(len(sample_indices), 1))
        if source == DISCOVERED:
            aspects = extract_frequent_aspects(sample)
        else:
            builtin_aspects = load_builtin_aspects(source)
            review_counts = _count_matching_reviews(sample, list(builtin_aspects.values())).tolist()
            aspects = {
                name: terms
                for (name, terms), count in zip(builtin_aspects.items(), review_counts, strict=True)
                if count > _MIN_ASPECT_SHARE * len(sample_indices)
            }
        return source, self._merge_custom_aspects(aspects)

    def _merge_custom_aspects(self, aspects: AspectTerms) -> AspectTerms:
        """Append the custom aspects, removing their names and terms from ``aspects``."""
        custom_names = {name.casefold() for name in self.custom_aspects}
        custom_terms = {term for terms in self.custom_aspects.values() for term in terms}
        merged = {}
        for name, terms in aspects.items():
            remaining_terms = tuple(term for term in terms if term not in custom_terms)
            if remaining_terms and name.casefold() not in custom_names:
                merged[name] = remaining_terms
        return {**merged, **self.custom_aspects}


@cache
def load_builtin_aspects(name: str) -> AspectTerms:
    """Return the normalized aspects of the set ``name`` in ``aspects.toml``."""
    return normalize_aspects(_load_aspect_definitions()[name]["aspects"])


def extract_frequent_aspects(clauses: ScoredClauses) -> AspectTerms:
    """Return up to eight nouns that are the most frequent opinion targets in ``clauses``.

    A word is a noun if 10% of its occurrences follow a determiner or precede a linking verb.
    It must be a target three times, as in "the battery is" or "great battery".
    """
    vocabulary, codes = clauses.vocabulary, clauses.codes
    is_same_clause = clauses.clause_indices[1:] == clauses.clause_indices[:-1]

    def mark_successors(vocabulary_mask: BoolArray) -> BoolArray:
        return np.append(False, vocabulary_mask[codes[:-1]] & is_same_clause)[: len(codes)]

    def count_by_word(token_mask: BoolArray) -> NDArray[np.intp]:
        return np.bincount(codes[token_mask], minlength=len(vocabulary))

    is_opinion_word = np.abs(clauses.lookup_valences()) >= _MIN_OPINION_VALENCE
    is_linking_verb = vocabulary.is_in(_LINKING_VERBS).to_numpy()
    follows_determiner = mark_successors(vocabulary.is_in(_DETERMINERS).to_numpy())
    precedes_verb = np.append(is_linking_verb[codes[1:]] & is_same_clause, False)[: len(codes)]
    is_target = (follows_determiner & precedes_verb) | mark_successors(is_opinion_word)
    target_counts = count_by_word(is_target)
    word_counts = np.bincount(codes, minlength=len(vocabulary))
    is_noun = 10 * count_by_word(follows_determiner | precedes_verb) >= word_counts
    is_alphabetic = vocabulary.str.contains(r"^\p{L}{3,}$").to_numpy()
    candidates = np.flatnonzero(is_noun & is_alphabetic & ~is_opinion_word & (target_counts > 0))
    counts = dict(
        zip(vocabulary.gather(candidates), target_counts[candidates].tolist(), strict=True)
    )

    merged_counts: Counter[str] = Counter()
    for word, count in counts.items():
        singular = word.removesuffix("s")
        if word not in STOP_WORDS and singular not in _GENERIC_NOUNS.split():
            merged_counts[singular if singular in counts else word] += count
    top_counts = merged_counts.most_common(_MAX_DISCOVERED_ASPECTS)
    words = sorted(word for word, count in top_counts if count >= _MIN_OPINION_COUNT)
    return {word.capitalize(): (word,) for word in words}


def _detect_aspect_set(sample: ScoredClauses, review_count: int) -> str:
    """Return the set whose keywords are in most reviews, if that is at least 20% of them.

    Otherwise return ``DISCOVERED``, unless a built-in set covers three times as many reviews.
    """
    definitions = _load_aspect_definitions()
    keywords = [definition["keywords"].split(", ") for definition in definitions.values()]
    shares = _count_matching_reviews(sample, keywords) / review_count
    if shares.max() >= _MIN_DOMAIN_KEYWORD_SHARE:
        return list(definitions)[shares.argmax()]

    def count_covered_reviews(aspects: AspectTerms) -> float:
        all_terms = [term for terms in aspects.values() for term in terms]
        return _count_matching_reviews(sample, [all_terms])[0]

    coverage = {name: count_covered_reviews(load_builtin_aspects(name)) for name in definitions}
    best_name = max(coverage, key=coverage.__getitem__)
    threshold = _MIN_COVERAGE_RATIO * count_covered_reviews(extract_frequent_aspects(sample))
    return best_name if coverage[best_name] > threshold else DISCOVERED


def _count_matching_reviews(clauses: ScoredClauses, groups: Sequence[Sequence[str]]) -> FloatArray:
    """Count, for each of ``groups``, the reviews that contain one of its terms."""
    positions, group_indices = find_term_positions(clauses, groups)
    review_indices = clauses.get_clause_values("review", positions).astype(np.intp)
    cells = np.unique(review_indices * len(groups) + group_indices)
    return np.bincount(cells % len(groups), minlength=len(groups)).astype(np.float64)


@cache
def _load_aspect_definitions() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("aspects.toml").read_text(encoding="utf-8"))
