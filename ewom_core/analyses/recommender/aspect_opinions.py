"""Each review's opinion of each aspect, in stars from 1 to 5. An unmentioned aspect is NaN."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.analyses.recommender.aspect_terms import find_term_positions
from ewom_core.analyses.recommender.clauses import ScoredClauses
from ewom_core.analyses.recommender.options import REVIEW_PRIOR_WEIGHT, AspectTerms
from ewom_core.stats.regression import FloatArray
from ewom_core.text.stop_words import NEGATORS
from ewom_core.text.tokens import NEGATION_WINDOW

NEUTRAL_STARS = 3.0
NEUTRAL_PRIOR_WEIGHT = 0.5
"""The weight of ``NEUTRAL_STARS``, which keeps a purely factual clause near that value."""


@dataclass(frozen=True, slots=True)
class AspectOpinions:
    """Star estimates from text. Each matrix has shape (reviews, aspects)."""

    aspects: AspectTerms
    mentions: pl.DataFrame = field(repr=False)
    """The distinct pairs of ``clause`` index and ``aspect`` index."""
    review_stars: FloatArray = field(repr=False)
    """One value for each review, from all its clauses."""
    clause_stars: FloatArray = field(repr=False)
    """From only the clauses that mention the aspect."""
    stars: FloatArray = field(repr=False)
    """The main estimate: the aspect's clauses, shrunk towards ``review_stars``."""
    lexicon_stars: FloatArray = field(repr=False)
    """From counts of opinion words, as in Wang, Liu and Yu (2012)."""


def extract_aspect_opinions(clauses: ScoredClauses, aspects: AspectTerms) -> AspectOpinions:
    """Estimate each review's stars for each of ``aspects`` from the scores of ``clauses``.

    The positive and negative probabilities are summed by review and aspect. A factual clause adds
    little to either sum, so it has little weight.
    """
    positions, term_aspects = find_term_positions(clauses, list(aspects.values()))
    mentions = pl.DataFrame({"clause": clauses.clause_indices[positions], "aspect": term_aspects})
    mentions = mentions.unique(maintain_order=True)
    review_indices, *probabilities = (
        clauses.table[name].to_numpy() for name in ("review", "positive", "negative")
    )
    review_count = clauses.review_count
    shape = review_count, len(aspects)

    review_stars = _compute_smoothed_stars(
        *(np.bincount(review_indices, values, review_count) for values in probabilities),
        prior_mean=NEUTRAL_STARS,
        prior_weight=NEUTRAL_PRIOR_WEIGHT,
    )
    review_stars[np.bincount(review_indices, minlength=review_count) == 0] = np.nan

    clause_indices = mentions["clause"].to_numpy()
    cells = review_indices[clause_indices], mentions["aspect"].to_numpy()
    positive, negative = (
        _sum_by_cell(*cells, values[clause_indices], shape) for values in probabilities
    )
    positive[_sum_by_cell(*cells, None, shape) == 0] = np.nan
    return AspectOpinions(
        aspects,
        mentions,
        review_stars,
        clause_stars=_compute_smoothed_stars(
            positive, negative, prior_mean=NEUTRAL_STARS, prior_weight=NEUTRAL_PRIOR_WEIGHT
        ),
        stars=_compute_smoothed_stars(
            positive, negative, prior_mean=review_stars[:, None], prior_weight=REVIEW_PRIOR_WEIGHT
        ),
        lexicon_stars=_compute_lexicon_stars(clauses, positions, term_aspects, shape),
    )


def _compute_lexicon_stars(
    clauses: ScoredClauses,
    term_positions: NDArray[np.intp],
    term_aspects: NDArray[np.intp],
    shape: tuple[int, int],
) -> FloatArray:
    """Return 1 + 4 · positive / (positive + negative), from counts of opinion words.

    Each word is assigned to the nearest aspect term in its sentence. A negator flips its sign.
    """
    if not len(term_positions):
        return np.full(shape, np.nan)
    codes, clause_indices = clauses.codes, clauses.clause_indices
    is_negator = clauses.vocabulary.is_in(list(NEGATORS)).to_numpy()
    signs = np.where(is_negator, 0, np.sign(clauses.lookup_valences())).astype(np.int8)[codes]
    word_positions = np.flatnonzero(signs)
    is_negated = np.zeros(len(word_positions), np.bool_)
    for offset in range(1, NEGATION_WINDOW + 1):
        preceding = (word_positions - offset).clip(0)
        is_same_clause = clause_indices[preceding] == clause_indices[word_positions]
        is_negated |= is_negator[codes[preceding]] & is_same_clause
    is_positive = (signs[word_positions] > 0) != is_negated

    # Row 0 is the term before each opinion word, and row 1 is the term after it.
    neighbors = np.searchsorted(term_positions, word_positions) + np.array([[-1], [0]])
    neighbors = neighbors.clip(0, len(term_positions) - 1)
    term_sentences = clauses.get_clause_values("sentence", term_positions)[neighbors]
    is_same_sentence = term_sentences == clauses.get_clause_values("sentence", word_positions)
    distances = np.abs(term_positions[neighbors] - word_positions)
    distances = np.where(is_same_sentence, distances, len(signs))
    nearest = np.where(distances[1] < distances[0], neighbors[1], neighbors[0])
    has_term = is_same_sentence.any(axis=0)
    review_indices = clauses.get_clause_values("review", word_positions[has_term])
    cells = review_indices, term_aspects[nearest[has_term]]
    positive_counts = _sum_by_cell(*cells, is_positive[has_term], shape)
    with np.errstate(invalid="ignore"):
        return 1 + 4 * positive_counts / _sum_by_cell(*cells, None, shape)


def _sum_by_cell(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray | None, shape: tuple[int, int]
) -> FloatArray:
    """Sum ``values`` into a matrix of ``shape``, or count the entries if ``values`` is None."""
    cells = rows.astype(np.intp) * shape[1] + columns
    return np.bincount(cells, values, shape[0] * shape[1]).astype(np.float64).reshape(shape)


def _compute_smoothed_stars(
    positive: np.ndarray,
    negative: np.ndarray,
    *,
    prior_mean: FloatArray | float,
    prior_weight: float,
) -> FloatArray:
    """Average 5 stars, 1 star and ``prior_mean``, weighted by the other three arguments."""
    total = 5 * positive + negative + prior_weight * prior_mean
    return total / (positive + negative + prior_weight)
