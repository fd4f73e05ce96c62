import numpy as np
import polars as pl
import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.contingency_tables import Table2x2

from ewom_core.text.options import TermCountingParameters
from ewom_core.text.rankings import (
    compare_term_frequencies,
    compute_fisher_p_values,
    compute_log_odds,
    rank_distinctive_terms,
)
from ewom_core.text.terms import count_terms
from ewom_core.text.words import tokenize_words
from tests.simulations.terms import estimate_false_positive_rate


def test_log_odds_match_statsmodels_on_smoothed_table():
    # 30 of 100 against 10 of 300 pool to 10%: each group gains 40 posts, of which 4 use it.
    reference = Table2x2([[34, 106], [14, 326]])
    log_odds, z = compute_log_odds(np.array([30]), 100, np.array([10]), 300)
    assert log_odds[0] == pytest.approx(reference.log_oddsratio)
    assert z[0] == pytest.approx(reference.log_oddsratio / reference.log_oddsratio_se)


def test_z_score_sign_follows_rates_with_unequal_groups():
    _, z = compute_log_odds(np.array([0, 1, 100]), 100, np.array([2, 1, 10_000]), 10_000)
    assert np.sign(z).tolist() == [-1, 1, 0]


def test_p_values_equal_twice_smaller_fisher_tail():
    first, second = np.array([0, 7, 30, 100, 80]), np.array([9, 2, 90, 300, 290])
    expected = [
        2
        * min(
            fisher_exact([[a, 100 - a], [b, 300 - b]], side).pvalue for side in ("less", "greater")
        )
        for a, b in zip(first, second, strict=True)
    ]
    assert compute_fisher_p_values(first, 100, second, 300) == pytest.approx(
        np.minimum(expected, 1)
    )


def test_planted_term_is_significant_and_reposted_term_is_not():
    first = [f"post{n} common {'planted' * (n % 2)}" for n in range(200)] + ["spam common"] * 500
    second = [f"other{n} common" for n in range(200)]
    term_counts = count_terms(tokenize_words(pl.Series(first + second)), TermCountingParameters())
    groups = {"first": np.arange(700), "second": np.arange(700, 900)}
    table = compare_term_frequencies(term_counts, *groups.values())
    assert table.filter(pl.col("q_value") < 0.05)["term"].to_list() == ["planted"]
    assert rank_distinctive_terms(term_counts, groups, limit=1).row(0)[:2] == ("first", "planted")


def test_false_positive_rate_is_at_most_five_percent():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in rng.zipf(1.3, 12) % 500) for _ in range(1500)]
    assert estimate_false_positive_rate(pl.Series(texts), split_count=40, share=0.2) <= 0.05
