import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mutual_info_score

from ewom_core.stats import information
from ewom_core.stats.classification import compute_one_vs_rest_auc

TABLE = np.array([[30, 10], [20, 40]])


def test_the_measures_match_known_answers():
    assert information.build_presence_tables(np.array([30, 10]), np.array([50, 50])).tolist() == [
        [30, 10],
        [20, 40],
    ]
    assert information.compute_chi_square(TABLE) == pytest.approx(16.6666666667)
    assert information.compute_association_p_values(TABLE[None]) == pytest.approx(
        [4.45570906041e-05]
    )
    assert information.compute_information_gain(TABLE) == pytest.approx(0.124511249784)
    assert information.compute_gain_ratio(TABLE) == pytest.approx(0.128236442199)


def test_small_counts_take_fishers_test_and_constant_terms_say_nothing():
    tables = np.array([[[5, 0], [45, 50]], [[50, 50], [0, 0]], TABLE])
    expected = [stats.fisher_exact(tables[0]).pvalue, 1, 4.45570906041e-05]
    assert information.compute_association_p_values(tables) == pytest.approx(expected)
    assert (
        information.compute_gain_ratio(tables)[1] == information.compute_chi_square(tables)[1] == 0
    )


@given(st.lists(st.integers(1, 500), min_size=6, max_size=6))
def test_gain_and_chi_square_match_other_libraries(cells):
    table = np.reshape(cells, (2, 3))
    bits = mutual_info_score(None, None, contingency=table) / np.log(2)
    assert information.compute_information_gain(table) == pytest.approx(bits, abs=1e-12)
    assert information.compute_chi_square(table) == pytest.approx(
        stats.chi2_contingency(table).statistic
    )


def test_auc_of_one_score_counts_ties_as_half():
    scores = np.array([0.1, 0.4, 0.4, 0.35, 0.8])
    assert (
        compute_one_vs_rest_auc(np.array([0, 0, 1, 1, 1]), np.column_stack([-scores, scores]))
        == 0.75
    )
