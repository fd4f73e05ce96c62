import numpy as np
import pytest

from ewom_core.analyses.sales import arsa
from ewom_core.analyses.sales.series import split_sales_series

PHI, RHO = np.array([0.5, 0.2]), np.array([0.6, 0, -0.4])


def simulate_arsa_series(create_series, noise):
    """Return a series of 30 products and 60 days, and its mixtures, including upcoming rows."""
    rng = np.random.default_rng(0)
    omega = rng.dirichlet(np.ones(3), (30, 61))
    y, log_sales = np.zeros((2, 30, 60))
    for t in range(8, 60):
        y[:, t] = y[:, [t - 1, t - 2]] @ PHI + omega[:, t - 1] @ RHO + rng.normal(0, noise, 30)
        log_sales[:, t] = log_sales[:, t - 1] + log_sales[:, t - 7] - log_sales[:, t - 8] + y[:, t]
    return create_series(*np.exp(log_sales)), omega.reshape(-1, 3)


def test_growth_transform_matches_worked_example(create_series):
    series = create_series([100, 60, 50, 45, 80, 130, 120, 70, 45, 36])
    growth = arsa.compute_growth_series(series, series.has_sales, "difference", 1)
    assert np.isnan(growth.y[:8]).all()
    assert growth.y[8:10] == pytest.approx([0.068992871487, -0.0408219945203], abs=1e-8)
    assert np.exp(growth.naive_log_forecasts[10]) == pytest.approx(32.4, abs=1e-8)


def test_prediction_matches_worked_example(create_series):
    series, omega = simulate_arsa_series(create_series, noise=0)
    growth = arsa.compute_growth_series(series, series.has_sales, "difference", 2)
    # The last product's last two days become the worked case, and take no part in the fit.
    growth.y[-3:-1], omega[-2] = (-0.2, 0.1), (0.2, 0.3, 0.5)
    fit = arsa.fit_arsa(growth, series.has_sales & (np.arange(len(omega)) < 29 * 61), omega)
    assert fit.log_forecasts[-1] - growth.naive_log_forecasts[-1] == pytest.approx(-0.07, abs=1e-8)


def test_mape_matches_worked_example(create_series):
    series = create_series([100, 200, 50])
    actual = arsa.compute_mape(
        series, np.log([110, 180, *[50] * (series.rows.height - 2)]), series.has_sales
    )
    assert actual == pytest.approx(0.0666666666667, abs=1e-8)


def test_planted_coefficients_are_recovered(create_series):
    series, omega = simulate_arsa_series(create_series, noise=0.05)
    split = split_sales_series(series)
    growth = arsa.compute_growth_series(series, split.train_mask, "difference", 2)
    fit, autoregression = (
        arsa.fit_arsa(growth, split.train_mask, exogenous) for exogenous in (omega, None)
    )
    assert [*fit.phi, *fit.rho] == pytest.approx([*PHI, *RHO], abs=0.03)
    assert arsa.compute_mape(series, fit.log_forecasts, split.test_mask) < 0.045
    assert arsa.compute_mape(series, autoregression.log_forecasts, split.test_mask) > 0.15
    # Two lags of mixtures hold the constant twice.
    singular = arsa.fit_arsa(growth, split.train_mask, omega, review_lags=2)
    assert np.abs(singular.rho).max() < 1
    assert arsa.compute_mape(series, singular.log_forecasts, split.test_mask) < 0.045


def test_short_series_falls_back_to_weekday_factors(create_series):
    week = [1, 1, 1, 1, 2, 4, 3]
    series = create_series(
        *[[size * 0.9**t * week[t % 7] for t in range(14)] for size in range(1, 9)]
    )
    split = split_sales_series(series)
    growth = arsa.select_growth_series(series, split, None, None)
    assert growth.seasonality == "weekday"
    assert growth.y[series.has_sales & (series.age > 0)] == pytest.approx(np.log(0.9))
