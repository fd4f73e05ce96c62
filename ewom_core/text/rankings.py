"""Term rankings: by mean TF-IDF weight, and by the log-odds ratio between groups of texts.

Every ranking counts duplicate texts once, because reposts are not independent observations.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.errors import InsufficientDataError
from ewom_core.stats.significance import adjust_benjamini_hochberg
from ewom_core.text.terms import TermCounts
from ewom_core.text.tfidf import TfidfMatrix

RowIndices = NDArray[np.int64]
"""Distinct indices of texts."""
_Counts = NDArray[np.int64]

PRIOR_SHARE = 0.1
"""The size of each group's prior, as a share of the texts in both groups."""


def rank_top_terms(tfidf: TfidfMatrix, rows: RowIndices, *, limit: int) -> pl.DataFrame:
    """Return the ``limit`` rankable terms with the highest mean weight in the texts at ``rows``.

    The columns are ``term``, ``weight``, ``posts`` (the document frequency), ``share``, ``idf``.
    """
    term_counts = tfidf.term_counts
    rows = _deduplicate_rows(term_counts, rows)
    matrix = tfidf.matrix[rows]
    frequency = np.bincount(matrix.indices, minlength=len(term_counts.terms))
    columns = np.flatnonzero((frequency > 0) & term_counts.is_rankable)
    table = pl.DataFrame(
        {
            "term": term_counts.terms.gather(columns),
            "weight": matrix.sum(axis=0)[columns] / len(rows),
            "posts": frequency[columns],
            "share": frequency[columns] / len(rows),
            "idf": tfidf.idf[columns],
        }
    )
    return _select_top_rows(table, limit, pl.col("weight").round(12), pl.col("posts"))


def rank_distinctive_terms(
    term_counts: TermCounts, groups: Mapping[str, RowIndices], *, limit: int
) -> pl.DataFrame:
    """Return, for each of ``groups``, up to ``limit`` terms that it uses more than other texts.

    The columns are ``group``, ``term``, ``z``, ``log_odds``, ``posts`` and ``share``. Terms are
    ranked by the z-score of ``compute_log_odds``.
    """
    all_rows = _deduplicate_rows(term_counts, np.arange(term_counts.counts.shape[0]))
    total_frequency = _count_document_frequency(term_counts, all_rows)
    tables = []
    for name, rows in groups.items():
        distinct_rows = _deduplicate_rows(term_counts, rows)
        size = len(distinct_rows)
        frequency = _count_document_frequency(term_counts, distinct_rows)
        columns = np.flatnonzero((frequency > 0) & term_counts.is_rankable)
        inside, outside = frequency[columns], (total_frequency - frequency)[columns]
        log_odds, z = compute_log_odds(inside, size, outside, len(all_rows) - size)
        terms = term_counts.terms.gather(columns)
        table = pl.DataFrame({"term": terms, "z": z, "log_odds": log_odds, "posts": inside})
        table = table.select(pl.lit(name).alias("group"), pl.all(), share=pl.col("posts") / size)
        tables.append(_select_top_rows(table.filter(pl.col("z") > 0), limit, pl.col("z")))
    return pl.concat(tables)


def compare_term_frequencies(
    term_counts: TermCounts, first_rows: RowIndices, second_rows: RowIndices
) -> pl.DataFrame:
    """Compare each term's document frequency in two groups of texts, in descending order of ``z``.

    A text that occurs in both groups is excluded. ``q_value`` is Fisher's exact p-value with the
    Benjamini–Hochberg adjustment. Raises ``InsufficientDataError`` if a group has no exclusive
    text, or no term occurs twice.
    """
    first_rows, second_rows = find_exclusive_texts(
        term_counts.words.first_occurrence, first_rows, second_rows
    )
    first_counts = _count_document_frequency(term_counts, first_rows)
    second_counts = _count_document_frequency(term_counts, second_rows)
    columns = np.flatnonzero((first_counts + second_counts > 1) & term_counts.is_rankable)
    if not len(columns):
        raise InsufficientDataError("No term occurs twice in these groups. Choose larger ones.")
    first_counts, second_counts = first_counts[columns], second_counts[columns]
    contingency = first_counts, len(first_rows), second_counts, len(second_rows)
    log_odds, z = compute_log_odds(*contingency)
    table = {
        "term": term_counts.terms.gather(columns),
        "z": z,
        "log_odds": log_odds,
        "q_value": adjust_benjamini_hochberg(compute_fisher_p_values(*contingency)),
        "first_posts": first_counts,
        "second_posts": second_counts,
        "first_share": first_counts / len(first_rows),
        "second_share": second_counts / len(second_rows),
    }
    return pl.DataFrame(table).sort("z", "term", descending=[True, False])


def find_exclusive_texts(
    first_occurrence: NDArray[np.integer], first_rows: RowIndices, second_rows: RowIndices
) -> tuple[RowIndices, RowIndices]:
    """Return the sorted indices of the distinct texts that occur in only one of two groups.

    ``first_occurrence`` maps each text to its first duplicate, whose index is returned. Raises
    ``InsufficientDataError`` if either result is empty.
    """
    in_first, in_second = np.zeros((2, len(first_occurrence)), bool)
    in_first[first_occurrence[first_rows]] = in_second[first_occurrence[second_rows]] = True
    exclusive_rows = np.flatnonzero(in_first & ~in_second), np.flatnonzero(in_second & ~in_first)
    if not all(map(len, exclusive_rows)):
        raise InsufficientDataError(
            "Each of the two groups needs posts that are not in the other. Choose other groups."
        )
    return exclusive_rows


def compute_log_odds(
    first_counts: _Counts, first_size: int, second_counts: _Counts, second_size: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each term's smoothed log-odds ratio between two groups, and its z-score.

    A term is in ``first_counts`` of ``first_size`` texts and ``second_counts`` of ``second_size``.
    Follows Monroe, Colaresi and Quinn (2008), with texts as the unit: both groups gain the same
    pseudo-counts at the pooled rate, so that a term seen twice cannot rank first. A term must
    occur at least once; one that is in every text gets zeros.
    """
    prior_present = PRIOR_SHARE * (first_counts + second_counts)
    prior_absent = PRIOR_SHARE * (first_size + second_size - first_counts - second_counts)
    a, b = first_counts + prior_present, first_size - first_counts + prior_absent
    c, d = second_counts + prior_present, second_size - second_counts + prior_absent
    with np.errstate(divide="ignore", invalid="ignore"):
        log_odds = np.where(prior_absent > 0, np.log(a * d / (b * c)), 0)
        return log_odds, log_odds / np.sqrt(1 / a + 1 / b + 1 / c + 1 / d)


def compute_fisher_p_values(
    first_counts: _Counts, first_size: int, second_counts: _Counts, second_size: int
) -> NDArray[np.float64]:
    """Return each term's p-value by Fisher's exact test, as twice the smaller tail.

    The arguments are those of ``compute_log_odds``. Most terms are too rare for a z-test. All
    tails are summed at once from one table of log-factorials; SciPy sums them term by term.
    """
    log_factorial = np.log(np.arange(first_size + second_size + 1).clip(min=1)).cumsum()

    def compute_log_binomial(n: int, k: _Counts) -> NDArray[np.float64]:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    # The supports of all the terms' hypergeometric distributions, concatenated.
    totals = first_counts + second_counts
    minima = (totals - second_size).clip(min=0)
    support_sizes = totals.clip(max=first_size) - minima + 1
    term_indices = np.repeat(np.arange(len(totals)), support_sizes)
    offsets = support_sizes.cumsum() - support_sizes - minima
    support = np.arange(len(term_indices)) - offsets[term_indices]
    probabilities = np.exp(
        compute_log_binomial(first_size, support)
        + compute_log_binomial(second_size, totals[term_indices] - support)
        - compute_log_binomial(first_size + second_size, totals)[term_indices]
    )
    observed = first_counts[term_indices]
    lower_tail = np.bincount(term_indices, probabilities * (support <= observed))
    upper_tail = np.bincount(term_indices, probabilities * (support >= observed))
    return np.minimum(2 * np.minimum(lower_tail, upper_tail), 1)


def _deduplicate_rows(term_counts: TermCounts, rows: RowIndices) -> RowIndices:
    return np.flatnonzero(np.bincount(term_counts.words.first_occurrence[rows]))


def _count_document_frequency(term_counts: TermCounts, rows: RowIndices) -> _Counts:
    return np.bincount(term_counts.counts[rows].indices, minlength=len(term_counts.terms))


def _select_top_rows(table: pl.DataFrame, limit: int, *keys: pl.Expr) -> pl.DataFrame:
    """Return the ``limit`` rows with the highest ``keys``, breaking ties by term."""
    order = [*(-key for key in keys), pl.col("term")]
    return table.bottom_k(limit, by=order).sort(order)
