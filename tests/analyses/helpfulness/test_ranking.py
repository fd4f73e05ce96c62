from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

from ewom_core.analyses.helpfulness.draft_scoring import score_draft
from ewom_core.analyses.helpfulness.evaluation import ClusterBootstrapScorer
from ewom_core.analyses.helpfulness.ranking import HelpfulnessRanker, estimate_prior_strength
from ewom_core.analyses.helpfulness.text_only import TextOnlyModel, load_text_only_model
from ewom_core.errors import InvalidInputError

COMPARATIVE_TEXT = (
    "The score is darker than the book, which fans might notice. A tighter cast could help."
)
ASSERTIVE_TEXT = (
    "The script is superb. Its cast feels truly lovely. I found the ending clever and sharp."
)


def test_score_is_beta_binomial_posterior():
    constant_model = TextOnlyModel(0.6, {"log_words": {"mean": 0, "deviation": 1, "weight": 0}})
    rows = pl.DataFrame({"helpful_votes": [0, 1, 90, None], "total_votes": [0, 1, 100, None]})
    scored = HelpfulnessRanker(constant_model, False, {}, 4).score_reviews(
        rows.with_columns(log_words=1.0)
    )
    assert scored["score"].to_list() == pytest.approx([0.6, 3.4 / 5, 92.4 / 104, 0.6])


def test_prior_strength_is_recovered():
    rng = np.random.default_rng(0)
    means, votes = rng.uniform(0.3, 0.7, 20_000), rng.integers(5, 40, 20_000)
    shares = rng.binomial(votes, rng.beta(12 * means, 12 * (1 - means))) / votes
    rows = pl.DataFrame({"total_votes": votes, "target": shares})
    assert estimate_prior_strength(rows, means) == pytest.approx(12, rel=0.08)


def test_good_reviews_with_few_votes_rank_higher_regardless_of_timing(demo_study):
    truth = demo_study.reviews.posts.rows.select(
        "ewom_row", good=pl.col("planted").eq_missing("weighs")
    )
    rows = demo_study.rows.join(truth.collect(), on="ewom_row")
    lift = rows.filter(pl.col("total_votes") <= 2).group_by("good")
    lift = dict(lift.agg((pl.col("rank_by_votes") - pl.col("rank")).median()).rows())
    assert lift[True] > 20
    assert lift[True] > lift[False] + 15
    assert spearmanr(rows["days"], rows["helpful_votes"])[0] < -0.5
    assert abs(spearmanr(rows["days"], rows["score"])[0]) < 0.1


def test_draft_effects_sum_to_score_and_identify_planted_style(demo_study):
    comparative, assertive = (
        score_draft(text, demo_study.rows, demo_study.ranker, subject="red meadow", stars=4)
        for text in (COMPARATIVE_TEXT, ASSERTIVE_TEXT)
    )
    assert comparative.score - assertive.score > 0.08
    assert comparative.reasons["effect"].sum() == pytest.approx(
        comparative.score - comparative.reference_mean
    )
    assert comparative.reasons.sort("effect")["reason"][-1] == "Comparing and qualifying"


@pytest.mark.parametrize(
    ("text", "subject", "stars", "message"),
    [
        (" ?! ", None, 3, "no words"),
        (ASSERTIVE_TEXT, "Jaws", 3, "no reviews of"),
    ],
)
def test_invalid_draft_is_rejected(demo_study, text, subject, stars, message):
    with pytest.raises(InvalidInputError, match=message):
        score_draft(text, demo_study.rows, demo_study.ranker, subject=subject, stars=stars)


def test_shipped_weights_rank_detailed_text_first(fit_study):
    detailed = (
        "The battery lasts longer than the previous model, and charging takes about two hours. "
        "Setting it up was straightforward, although the instructions omit the pairing step."
    )
    texts = ["Excellent", "WORST THNG EVAR DONT BUYY IT U WIL REGRETT IT SOOO BAD!!!", detailed]
    study = fit_study(pl.DataFrame({"text": texts}))
    assert study.ranker.model is load_text_only_model()
    assert study.rows["text"][0] == detailed


def test_scores_match_scipy_and_intervals_widen_with_shared_shocks():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(20), 50)
    predicted = rng.normal(size=20)[cluster] + 0.3 * rng.normal(size=1000)
    target = predicted + 2 * rng.normal(size=20)[cluster]
    by_cluster, by_row = (
        ClusterBootstrapScorer(target, pl.Series(groups)).build_accuracy_row(
            "m", predicted, np.zeros(1000)
        )
        for groups in (cluster, np.arange(1000))
    )
    _, mse, spearman, low, high, change, *_ = by_cluster
    assert spearman == pytest.approx(spearmanr(predicted, target)[0])
    assert change == pytest.approx(mse - np.mean(target**2))
    assert high - low > 4 * (by_row[4] - by_row[3])


def test_duplicated_subject_forms_one_cluster(demo_study):
    test = demo_study.required_holdout.test
    twice = pl.concat([test, test.with_columns(pl.col("subject") + " (1)")])
    assert set(replace(demo_study.required_holdout, test=twice).clusters[0]) == set(test["subject"])
