"""TF-IDF weights by two formulas, and search by cosine similarity.

With c a term's count in a text, N the number of texts and df the number that contain the term:

    lecture   c / (the text's total count) × log10(N / (1 + df))
    sklearn   c × (ln((1 + N) / (1 + df)) + 1), then each text scaled to unit L2 norm
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ewom_core.errors import InsufficientDataError
from ewom_core.text.options import TfidfFormula
from ewom_core.text.terms import TermCounts, count_terms
from ewom_core.text.words import tokenize_words

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def compute_idf(
    text_count: int, document_frequency: ArrayLike, formula: TfidfFormula
) -> NDArray[np.float64]:
    """Return the idf of terms that occur in ``document_frequency`` of ``text_count`` texts.

    The lecture's is zero for a term in all texts but one, and negative for a term in all.
    """
    if formula == "lecture":
        return np.log10(text_count / (1 + np.asarray(document_frequency)))
    return np.log((1 + text_count) / (1 + np.asarray(document_frequency))) + 1


@dataclass(frozen=True)
class TfidfMatrix:
    """The weight of each term in each text. The row of a text without terms is empty."""

    term_counts: TermCounts
    formula: TfidfFormula = "sklearn"

    @cached_property
    def idf(self) -> NDArray[np.float64]:
        """The inverse document frequency of each term."""
        text_count = self.term_counts.counts.shape[0]
        return compute_idf(text_count, self.term_counts.document_frequency, self.formula)

    @cached_property
    def divisors(self) -> NDArray[np.float64]:
        """The divisor of each text's count × idf: its total count, or its L2 norm."""
        counts = self.term_counts.counts
        if self.formula == "lecture":
            return counts.sum(axis=1).astype(float)
        return np.sqrt(counts.power(2, dtype=float) @ self.idf**2)

    @cached_property
    def matrix(self) -> csr_array:
        """The weights, with the sparsity pattern of the counts even where a weight is zero."""
        counts = self.term_counts.counts
        divisors = np.repeat(self.divisors, np.diff(counts.indptr))
        weights = counts.data * self.idf[counts.indices] / divisors
        return type(counts)((weights, counts.indices, counts.indptr), shape=counts.shape)

    def to_long_table(self, document_ids: pl.Series) -> pl.DataFrame:
        """Return ``document``, ``term``, ``weight`` and ``count`` for each non-zero count.

        ``document_ids`` holds the value of ``document`` for each text.
        """
        counts = self.term_counts.counts
        return pl.DataFrame(
            {
                "document": np.repeat(document_ids.to_numpy(), np.diff(counts.indptr)),
                "term": self.term_counts.terms.gather(counts.indices),
                "weight": self.matrix.data,
                "count": counts.data,
            }
        )

    def build_preview_table(self, *, rows: Sequence[int], term_count: int) -> pl.DataFrame:
        """Return the weights of the texts at ``rows`` for their ``term_count`` most frequent terms.

        There is a column for each term, rankable ones first. An absent term is null.
        """
        counts = self.term_counts.counts[rows]
        frequency = np.bincount(counts.indices, minlength=counts.shape[1])
        order = np.lexsort([-frequency, ~self.term_counts.is_rankable])
        columns = order[frequency[order] > 0][:term_count]
        is_present = counts[:, columns].toarray() > 0
        weights = np.where(is_present, self.matrix[rows][:, columns].toarray(), np.nan)
        terms = self.term_counts.terms.gather(columns).to_list()
        return pl.DataFrame(dict(zip(terms, weights.T, strict=True))).fill_nan(None)


def search_documents(tfidf: TfidfMatrix, query: str, *, limit: int = 50) -> pl.DataFrame:
    """Return up to ``limit`` distinct texts nearest to ``query``: ``document``, ``similarity``.

    Similarity is the cosine of the ``sklearn`` weights, whichever formula ``tfidf`` has. Raises
    ``InsufficientDataError`` if no text shares a rankable term or a cashtag with ``query``.
    """
    if tfidf.formula != "sklearn":
        tfidf = TfidfMatrix(tfidf.term_counts)
    term_counts, terms = tfidf.term_counts, tfidf.term_counts.terms
    no_match_error = InsufficientDataError(
        f"No post shares a term with “{query[:80]}”, excluding stop words. Try other words."
    )
    query_options = replace(term_counts.options, min_posts=1, max_share=1)
    try:
        query_counts = count_terms(tokenize_words(pl.Series([query])), query_options)
    except InsufficientDataError as error:
        raise no_match_error from error
    columns = terms.is_in(query_counts.terms.to_list()).arg_true().to_numpy()
    count_by_term = dict(zip(query_counts.terms, query_counts.counts.toarray()[0], strict=True))
    vector = np.zeros(len(terms))
    vector[columns] = [count_by_term[term] for term in terms.gather(columns)] * tfidf.idf[columns]
    # A text that shares only "the" with the query is no match.
    is_informative = term_counts.is_rankable | terms.str.contains("$", literal=True).to_numpy()
    is_match = term_counts.counts @ (vector * is_informative > 0) > 0
    is_distinct = term_counts.words.first_occurrence == np.arange(len(is_match))
    matches = np.flatnonzero(is_match & is_distinct)
    if not len(matches):
        raise no_match_error
    similarity = (tfidf.matrix @ vector)[matches] / np.linalg.norm(vector)
    order = np.argsort(-similarity, kind="stable")[:limit]
    return pl.DataFrame({"document": matches[order], "similarity": similarity[order]})
