import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from ewom_core.errors import InsufficientDataError
from ewom_core.stats.placebo import MAX_SHIFT_COUNT, run_circular_shift_placebo
from ewom_core.stats.regression import compute_driscoll_kraay_lags, fit_least_squares

# Rows are dates and columns are stocks.
X = np.array([[1, 0, -1], [2, 1, 0], [0, -1, 1], [-1, 2, 1], [3, 0, -2], [1, 1, 2]], float)
Y = np.array([[2, 1, -1], [3, 0, 1], [-1, -2, 0], [0, 3, 2], [2, -1, -3], [1, 2, 0]], float)


def build_small_panel(lags):
    dates, stocks = (index.ravel() for index in np.indices(X.shape))
    return fit_least_squares(
        Y.ravel(), X.reshape(1, -1), ["x"], groups=stocks, periods=dates, lags=lags
    ).get_term_statistics("x")


def build_unbalanced_panel(seed):
    rng = np.random.default_rng(seed)
    dates, stocks = (index.ravel() for index in np.indices((40, 6)))
    kept = rng.random(len(dates)) < 0.7
    dates, stocks = dates[kept], stocks[kept]
    x = rng.normal(size=(2, len(dates))) + stocks
    return x[0] * 0.3 + rng.normal(size=40)[dates] + rng.normal(size=len(dates)), x, stocks, dates


def test_panel_errors_match_the_worked_case():
    clustered = build_small_panel(lags=0)
    assert clustered["estimate"] == pytest.approx(0.974683544304, abs=1e-8)
    assert clustered["std_error"] == pytest.approx(0.14988159472, abs=1e-8)
    assert clustered["p_value"] == pytest.approx(0.00128393636218, abs=1e-8)
    assert build_small_panel(lags=1)["std_error"] == pytest.approx(0.165731046732, abs=1e-8)


@given(st.integers(0, 10_000))
def test_ordinary_errors_match_statsmodels(seed):
    y, x, _, _ = build_unbalanced_panel(seed)
    fit = fit_least_squares(y, x, ["a", "b"])
    reference = sm.OLS(y, sm.add_constant(x.T, prepend=False)).fit()
    ours = fit.to_coefficient_table()
    np.testing.assert_allclose(ours["estimate"], reference.params)
    np.testing.assert_allclose(ours["p_value"], reference.pvalues)
    np.testing.assert_allclose(ours.select("low", "high"), reference.conf_int())
    assert fit.r_squared == pytest.approx(reference.rsquared)


@given(st.integers(0, 10_000), st.integers(0, 4))
def test_panel_errors_match_statsmodels_with_dummies(seed, lags):
    y, x, stocks, dates = build_unbalanced_panel(seed)
    fit = fit_least_squares(y, x, ["a", "b"], groups=stocks, periods=dates, lags=lags)
    design = np.column_stack([x.T, np.eye(6)[stocks]])
    options = {"time": dates, "maxlags": lags, "use_correction": False}
    reference = sm.OLS(y, design).fit(cov_type="hac-groupsum", cov_kwds=options)
    # Its own correction also counts the parameters; ours is T/(T−1) alone.
    periods = len(set(dates))
    np.testing.assert_allclose(fit.estimates, reference.params[:2])
    np.testing.assert_allclose(fit.std_errors, reference.bse[:2] * np.sqrt(periods / (periods - 1)))


@pytest.mark.parametrize("second", [lambda x, stocks: 2 * x, lambda x, stocks: stocks / 3 + 0.1])
def test_a_regressor_without_variation_of_its_own_is_refused(second):
    y, x, stocks, dates = build_unbalanced_panel(0)
    with pytest.raises(InsufficientDataError, match="rank deficient"):
        fit_least_squares(
            y, np.array([x[0], second(x[0], stocks)]), "ab", groups=stocks, periods=dates
        )


def test_bandwidth_follows_the_usual_rule():
    assert [compute_driscoll_kraay_lags(periods) for periods in (20, 100, 250, 1000)] == [
        2,
        4,
        4,
        6,
    ]


def test_placebo_counts_the_rotations_at_least_as_large():
    values = [2.0, 0.5, -2.0, 3.0, 1.0]
    assert run_circular_shift_placebo(values.__getitem__, 5).p_value == (1 + 2) / (1 + 4)


def test_long_samples_use_a_repeatable_subset_of_offsets():
    first, second = (run_circular_shift_placebo(float, 2000).shifted_statistics for _ in range(2))
    assert len(set(first)) == MAX_SHIFT_COUNT
    assert first.min() > 0
    np.testing.assert_array_equal(first, second)
