import numpy as np
import polars as pl
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from ewom_core.analyses.sales import plsa
from ewom_core.analyses.sales.word_counts import count_review_words

COUNTS = csr_array([[4.0, 1, 0], [0, 2, 3]])
MIXTURES = np.array([[0.6, 0.4], [0.3, 0.7]])
WORDS = np.array([[0.5, 0.3, 0.2], [0.1, 0.3, 0.6]])


def simulate_word_counts(review_count=500, seed=0):
    rng = np.random.default_rng(seed)
    words, mixtures = rng.dirichlet([0.1] * 60, 3), rng.dirichlet([0.3] * 3, review_count)
    return csr_array(rng.multinomial(50, mixtures @ words).astype(float)), words


def compute_min_matched_cosine(estimated, true):
    estimated, true = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (estimated, true))
    cosines = estimated @ true.T
    return cosines[linear_sum_assignment(-cosines)].min()


def test_em_step_matches_worked_example():
    mixtures, expected = plsa.run_em_step(COUNTS, MIXTURES, WORDS)
    words = plsa.PlsaModel(expected, mixtures.mean(axis=0)).word_probabilities
    assert mixtures.ravel() == pytest.approx(
        [0.825882352941, 0.174117647059, 0.195, 0.805], abs=1e-8
    )
    assert words[0] == pytest.approx([0.691443388073, 0.235090751945, 0.0734658599827], abs=1e-8)
    assert words[1] == pytest.approx([0.0961249624512, 0.367677981376, 0.536197056173], abs=1e-8)
    assert plsa.compute_log_likelihood(COUNTS, MIXTURES, WORDS) == pytest.approx(
        -10.1290645837, abs=1e-8
    )
    assert plsa.compute_log_likelihood(COUNTS, mixtures, words) == pytest.approx(
        -8.04913748994, abs=1e-8
    )


def test_quasi_bayes_step_matches_worked_example():
    _, totals = plsa.run_em_step(COUNTS, MIXTURES, WORDS, 0.9 * np.array([[5, 3, 2], [1, 3, 6]]))
    words = plsa.PlsaModel(totals, np.ones(2) / 2).word_probabilities
    assert totals.ravel() == pytest.approx(
        [8.02941176471, 3.9, 2.175, 1.37058823529, 4.5, 8.025], abs=1e-8
    )
    assert words[0] == pytest.approx([0.569283703472, 0.276509227401, 0.154207069127], abs=1e-8)
    assert words[1] == pytest.approx([0.0986347761668, 0.323843792994, 0.577521430839], abs=1e-8)


def test_likelihood_never_decreases():
    counts, _ = simulate_word_counts(100)
    rng = np.random.default_rng(1)
    mixtures, words, likelihoods = rng.dirichlet([1] * 3, 100), rng.dirichlet([1] * 60, 3), []
    for _ in range(40):
        likelihoods.append(plsa.compute_log_likelihood(counts, mixtures, words))
        mixtures, totals = plsa.run_em_step(counts, mixtures, words)
        words = totals / totals.sum(axis=1, keepdims=True)
    assert np.diff(likelihoods).min() > -1e-6
    assert likelihoods[-1] > likelihoods[0] + 1000


@pytest.mark.parametrize(("review_count", "seed"), [(500, 0), (500, 1), (3500, 2)])
def test_planted_factors_are_recovered(review_count, seed):
    counts, words = simulate_word_counts(review_count, seed)
    assert compute_min_matched_cosine(plsa.fit_plsa(counts, 3).word_probabilities, words) > 0.98


@pytest.mark.parametrize("forgetting", [1.0, 0.5])
def test_update_recovers_factors_and_counts_batch_once(forgetting):
    counts, words = simulate_word_counts()
    first = plsa.fit_plsa(counts[:250], 3)
    updated = plsa.update_plsa(first, counts[250:], forgetting=forgetting)
    assert compute_min_matched_cosine(updated.word_probabilities, words) > 0.98
    assert updated.counts.sum() == pytest.approx(
        forgetting * first.counts.sum() + 250 * 50, rel=1e-4
    )


def test_inference_is_per_review_and_empty_review_gets_mean_mixture():
    counts, _ = simulate_word_counts()
    model = plsa.fit_plsa(counts, 3)
    assert plsa.infer_mixtures(model, counts[:1])[0] == pytest.approx(
        plsa.infer_mixtures(model, counts)[0]
    )
    assert plsa.infer_mixtures(model, csr_array((1, 60)))[0] == pytest.approx(model.mean_mixture)


def test_vocabulary_uses_training_reviews_and_separates_negated_words():
    texts = pl.Series(
        ["Great plot, great cast. Not good.", "The plot is not good", "Awful awful, great", ""]
    )
    appraisal, common = count_review_words(texts, np.array([True, True, False, False]))
    columns = dict(zip(appraisal.words, appraisal.matrix.toarray().T.tolist(), strict=True))
    assert columns == {"great": [2, 0, 1, 0], "not good": [1, 1, 0, 0]}
    assert set(common.words) == {"great", "not good", "plot"}
