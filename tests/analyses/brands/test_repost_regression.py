import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

from ewom_core.analyses.brands.negative_binomial import BatchedDesignMatrix, fit_negative_binomial
from ewom_core.analyses.brands.repost_regression import fit_repost_regression
from ewom_core.errors import InsufficientDataError


def simulate_reposts(rate_ratio, row_count=4000):
    """Negative posts come from larger accounts, which confounds their true ``rate_ratio``."""
    rng = np.random.default_rng(1)
    is_negative = rng.random(row_count) < 0.4
    followers = rng.lognormal(5 + 1.5 * is_negative, 1).astype(int)
    mean = 0.03 * (1 + followers) ** 0.6 * rate_ratio**is_negative
    reposts = rng.poisson(mean * rng.gamma(1, 1, row_count))
    return pl.DataFrame(
        {"subject": "A", "tone": -1 * is_negative, "followers": followers, "reposts": reposts}
    )


def test_regression_controls_for_followers():
    assert fit_repost_regression(simulate_reposts(1)).verdict.effect == "none"
    assert fit_repost_regression(simulate_reposts(1).drop("followers")).verdict.effect == "positive"
    assert fit_repost_regression(simulate_reposts(0.5)).verdict.effect == "negative"


def test_estimates_match_full_maximum_likelihood_and_exclude_reposts():
    rows = simulate_reposts(2).with_columns(is_repost=False)
    x = np.column_stack([rows["tone"] < 0, np.log1p(rows["followers"]), np.ones(len(rows))])
    expected = sm.NegativeBinomial(rows["reposts"].to_numpy(), x).fit(disp=0)
    reposts = rows.head(300).with_columns(is_repost=True, reposts=pl.col("reposts") + 900)
    table = fit_repost_regression(pl.concat([rows, reposts])).table
    assert table["estimate"].to_list() == pytest.approx(expected.params[:2], abs=2e-3)
    assert table["low"][0] < 2 < table["high"][0]


def test_estimates_and_clustered_errors_match_statsmodels():
    rng = np.random.default_rng(0)
    terms = pl.DataFrame({"a": rng.random(900) < 0.4, "b": rng.normal(5, 2, 900)})
    brands, authors = rng.integers(3, size=900), np.arange(900) % 70
    x = np.hstack([terms.to_numpy(), np.eye(3)[brands]])
    counts = rng.poisson(np.exp(x @ [0.7, 0.5, -3, -2, -1]) * rng.gamma(0.5, 2, 70)[authors])
    alpha = sm.NegativeBinomial(counts, x).fit(disp=0, maxiter=200).params[-1]
    family = sm.families.NegativeBinomial(alpha=alpha)
    expected = sm.GLM(counts, x, family).fit(cov_type="cluster", cov_kwds={"groups": authors})
    actual = fit_negative_binomial(BatchedDesignMatrix(terms, brands), counts, authors)
    # Our log dispersion has a tolerance of 0.01, and is conditional on the first fit's means.
    assert actual.estimates == pytest.approx(expected.params[:2], rel=2e-3)
    assert actual.std_errors == pytest.approx(expected.bse[:2], rel=2e-3)


@pytest.mark.parametrize("scenario", ["viral posts", "popular authors"])
def test_false_positive_rate_is_at_most_ten_percent(scenario):
    rng, false_positive_count = np.random.default_rng(0), 0
    for _ in range(50):
        author = rng.integers(40, size=400)
        is_negative = rng.random(400) < rng.beta(2, 3, 40)[author]
        author_driven_counts = rng.poisson(rng.lognormal(0, 1, 40)[author])
        reposts = rng.zipf(2, 400) - 1 if scenario == "viral posts" else author_driven_counts
        rows = {"subject": "A", "author": author, "tone": -1 * is_negative, "reposts": reposts}
        false_positive_count += fit_repost_regression(pl.DataFrame(rows)).verdict.effect != "none"
    assert false_positive_count <= 5


def test_too_few_reposted_posts_raise_error():
    with pytest.raises(InsufficientDataError, match="needs 10 of each"):
        fit_repost_regression(simulate_reposts(1).with_columns(reposts=0))


def test_too_few_authors_raise_error():
    rows = simulate_reposts(2).with_columns(author=pl.int_range(pl.len()) % 20)
    with pytest.raises(InsufficientDataError, match="the posts have 20 authors"):
        fit_repost_regression(rows)


def test_null_counts_become_zero_only_if_no_count_is_zero():
    rows = simulate_reposts(2)
    imputed = fit_repost_regression(rows.with_columns(pl.col("reposts").replace(0, None)))
    assert imputed.table.equals(fit_repost_regression(rows).table)
    assert "a blank is read as 0" in imputed.verdict.evidence
    with_nulls = rows.with_columns(reposts=pl.when(pl.int_range(pl.len()) >= 7).then("reposts"))
    assert fit_repost_regression(with_nulls).verdict.evidence.endswith("no repost count: 7 posts.")
