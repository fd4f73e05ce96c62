"""TF-IDF on a few documents, with every intermediate value exposed for teaching."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import polars as pl

from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count, format_list
from ewom_core.results import Verdict
from ewom_core.text.options import TermCountingParameters, TfidfFormula
from ewom_core.text.terms import count_terms
from ewom_core.text.tfidf import TfidfMatrix, compute_idf
from ewom_core.text.words import tokenize_words

MAX_DOCUMENT_COUNT = 12
MAX_TERM_COUNT = 200


@dataclass(frozen=True, slots=True)
class TfidfExample:
    """Each step of TF-IDF. A matrix has a row for each document and a column for each term."""

    tokens: list[list[str]]
    terms: list[str]
    """In order of first occurrence."""
    counts: np.ndarray
    tf: np.ndarray
    df: np.ndarray
    idf: dict[str, np.ndarray]
    """By formula, as are ``weights`` and ``divisors``."""
    weights: dict[str, np.ndarray]
    divisors: dict[str, np.ndarray]
    cosines: np.ndarray
    """Between each pair of documents, on the ``sklearn`` weights."""

    @property
    def document_names(self) -> list[str]:
        """The row labels: "Document 1", "Document 2", ..."""
        return [f"Document {number}" for number in range(1, len(self.tokens) + 1)]


def compute_tfidf_example(
    documents: Sequence[str],
    *,
    remove_stop_words: bool = False,
    stem_words: bool = False,
    include_bigrams: bool = False,
) -> TfidfExample:
    """Compute each step of TF-IDF on ``documents``, by both formulas.

    Raises ``EwomError`` if there are no terms, or more than ``MAX_DOCUMENT_COUNT`` documents or
    ``MAX_TERM_COUNT`` terms.
    """
    if not documents:
        raise InsufficientDataError("There is no document. Type a few, one on each line.")
    if len(documents) > MAX_DOCUMENT_COUNT:
        raise InvalidInputError(
            f"A worked example takes at most {MAX_DOCUMENT_COUNT} documents, got {len(documents)}. "
            "To explore more, load them as posts."
        )
    words = tokenize_words(pl.Series(documents))
    options = TermCountingParameters(
        ngrams=(1, 2 if include_bigrams else 1),
        stop_words="remove" if remove_stop_words else "keep",
        form="stem" if stem_words else "word",
    )
    term_counts = count_terms(words, options)
    if len(term_counts.terms) > MAX_TERM_COUNT:
        raise InvalidInputError(
            f"A worked example takes at most {MAX_TERM_COUNT} terms, got "
            f"{len(term_counts.terms)}. Shorten the documents."
        )
    text = f" {' '.join(term_counts.forms.gather(words.word_ids))} "
    # A bigram that spans a removed stop word is not in the text, and sorts last.
    order = np.argsort([text.find(f" {term} ") % len(text) for term in term_counts.terms])
    matrices = {formula: TfidfMatrix(term_counts, formula) for formula in get_args(TfidfFormula)}
    weights = {formula: each.matrix.toarray()[:, order] for formula, each in matrices.items()}
    counts = term_counts.counts.toarray()[:, order]
    return TfidfExample(
        tokens=words.to_lists(),
        terms=term_counts.terms.gather(order).to_list(),
        counts=counts,
        tf=counts / matrices["lecture"].divisors.clip(min=1)[:, None],
        df=term_counts.document_frequency[order],
        idf={formula: each.idf[order] for formula, each in matrices.items()},
        weights=weights,
        divisors={formula: each.divisors for formula, each in matrices.items()},
        cosines=weights["sklearn"] @ weights["sklearn"].T,
    )


def summarize_tfidf_example(example: TfidfExample) -> Verdict:
    """Name the terms of ``example`` whose lecture weight is not positive, or else the top term."""
    document_count = len(example.tokens)
    negative_terms, zero_terms = (
        format_list([f"“{example.terms[index]}”" for index in np.flatnonzero(example.df == df)], 4)
        for df in (document_count, document_count - 1)
    )
    reasons = [f"negative for {negative_terms}, found in every document"] if negative_terms else []
    reasons += [f"zero for {zero_terms}, found in all but one"] if zero_terms else []
    if reasons:
        return Verdict(
            "The two formulas disagree",
            f"the lecture's weight is {', and '.join(reasons)}. Its idf divides N by 1 + df, and "
            "the log of one or less is not positive. scikit-learn's idf is never below 1.",
        )
    weights = example.weights["lecture"]
    column = int(weights.max(axis=0).argmax())
    return Verdict(
        f"“{example.terms[column]}” weighs most by the lecture's formula",
        f"it is {example.tf[:, column].max():.0%} of document {weights[:, column].argmax() + 1}, "
        f"and occurs in only {format_count(int(example.df[column]), 'document')} of "
        f"{document_count}.",
    )


def format_weight_calculation(
    example: TfidfExample, document_index: int, term: str, formula: str
) -> str:
    """Return LaTeX for the weight of ``term`` in one document, by "sklearn" or "lecture".

    It contains numbers only, so user text needs no escaping.
    """
    column, document_count = example.terms.index(term), len(example.tokens)
    count, df = int(example.counts[document_index, column]), int(example.df[column])
    divisor = example.divisors[formula][document_index]
    if formula == "lecture":
        return format_lecture_calculation(count, int(divisor), df, document_count)
    idf, weight = example.idf[formula][column], example.weights[formula][document_index, column]
    quotient = rf"\frac{{{count} \times {idf:.4f}}}{{{divisor:.4f}}} = " if divisor else ""
    return _format_aligned_latex(
        rf"\text{{idf}} &= \ln\frac{{1 + {document_count}}}{{1 + {df}}} + 1 = {idf:.4f}",
        rf"\text{{length}} &= \sqrt{{\textstyle\sum (c \times \text{{idf}})^2}} = {divisor:.4f}",
        rf"\text{{weight}} &= {quotient}\mathbf{{{weight:.4f}}}",
    )


def format_lecture_calculation(count: int, length: int, df: int, document_count: int) -> str:
    """Return three aligned LaTeX lines that compute tf, idf and weight = tf × idf for one term.

    tf = ``count`` / ``length`` (0 if ``length`` is 0), and idf = log10(``document_count`` / (1 +
    ``df``)), where ``df`` documents contain the term. Raises ``InvalidInputError`` if the four
    numbers are inconsistent.
    """
    if count > length or df > document_count or (count and not df):
        raise InvalidInputError(
            f"These numbers are inconsistent. The count ({count:,}) must be at most the length "
            f"({length:,}), and df ({df:,}) at most N ({document_count:,}), and at least 1 if "
            "the word occurs."
        )
    tf, idf = count / max(length, 1), float(compute_idf(document_count, df, "lecture"))
    factor = f"({idf:.4f})" if idf < 0 else f"{idf:.4f}"
    return _format_aligned_latex(
        rf"\text{{tf}} &= \frac{{{count}}}{{{length}}} = {tf:.4g}" if length else r"\text{tf} &= 0",
        rf"\text{{idf}} &= \log_{{10}}\frac{{{document_count}}}{{1 + {df}}} = {idf:.4f}",
        # Adding 0 turns a negative zero into zero.
        rf"\text{{weight}} &= {tf:.4g} \times {factor} = \mathbf{{{tf * idf + 0:.5f}}}",
    )


def _format_aligned_latex(*lines: str) -> str:
    return r"\begin{aligned}" + r" \\[4pt] ".join(lines) + r"\end{aligned}"
