"""The false-positive rate of the term comparison, under random assignment to groups."""

import numpy as np
import polars as pl

from ewom_core.stats.significance import SIGNIFICANCE_LEVEL
from ewom_core.text.options import TermCountingParameters
from ewom_core.text.rankings import compare_term_frequencies
from ewom_core.text.terms import count_terms
from ewom_core.text.words import tokenize_words


def estimate_false_positive_rate(texts: pl.Series, *, split_count: int, share: float) -> float:
    """Return the fraction of ``split_count`` random splits in which any term is significant.

    Each split compares a random ``share`` of ``texts`` with the rest.
    """
    term_counts, rng = (
        count_terms(tokenize_words(texts), TermCountingParameters()),
        np.random.default_rng(0),
    )
    rejection_count = 0
    for _ in range(split_count):
        groups = np.split(rng.permutation(len(texts)), [int(share * len(texts))])
        q_values = compare_term_frequencies(term_counts, *groups)["q_value"]
        rejection_count += (q_values < SIGNIFICANCE_LEVEL).any()
    return rejection_count / split_count
