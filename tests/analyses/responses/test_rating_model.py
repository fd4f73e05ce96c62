"""The diffusion and the policies, against the paper's tour and independent software."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ewom_core.analyses.responses.diffusion import RatingDiffusion, fit_diffusion, sample_paths
from ewom_core.analyses.responses.rating_model import RatingModel, solve_structural_parameters
from ewom_core.errors import InsufficientDataError, InvalidInputError
from tests.simulations.response_policies import (
    PAPER_SCENARIO,
    measure_parameter_recovery,
    simulate_objectives,
)

MODEL, DIFFUSION = PAPER_SCENARIO.model, PAPER_SCENARIO.current_diffusion


def to_approx(value):
    return pytest.approx(value, abs=1e-8)


def test_paper_tour_has_published_stationary_distribution():
    assert (MODEL.boost_rate, MODEL.damage_rate) == to_approx((0.02127411, 0.00427779))
    assert (DIFFUSION.k1, DIFFUSION.k3) == to_approx((0.0575519, 0.371646287959))
    assert (DIFFUSION.mean, DIFFUSION.sd) == to_approx((4.62835371204, 0.165313338398))
    assert (DIFFUSION.shape, DIFFUSION.scale) == to_approx((5.05409971645, 0.073533627908))
    assert DIFFUSION.compute_exceedance_probability(4.7, 4.0) == to_approx(0.376954148241)


def test_log_density_matches_known_terms_and_the_noncentral_chi_square():
    y, gaps = np.array([0.4, 0.45, 0.35, 0.3]), np.array([0.5, 2.0, 1.25])
    terms = DIFFUSION.compute_log_density(y[:-1], y[1:], gaps)
    assert terms == to_approx([1.45642541236, 1.05946059022, 1.61829114836])
    decay = np.exp(-DIFFUSION.k1 * gaps)
    c = 2 * DIFFUSION.k1 / (DIFFUSION.sigma**2 * (1 - decay))
    expected = stats.ncx2.logpdf(2 * c * y[1:], 2 * DIFFUSION.shape, 2 * c * y[:-1] * decay)
    assert terms == to_approx(expected + np.log(2 * c))


def test_forecast_matches_the_known_moments():
    assert DIFFUSION.forecast_moments(4.4, 10) == to_approx((4.49992463845, 0.0269492881682))


def test_efforts_match_known_values():
    assert MODEL.solve_effort_for_mean(4.7) == to_approx(0.0457446)
    assert MODEL.solve_effort_for_variation(0.05) == to_approx(0.0167822768805)
    assert MODEL.solve_effort_for_mean(4.5, caution=1) == to_approx(0.0362541934403)
    assert MODEL.solve_effort_for_service_level(4.7, 0.8, current_rating=4.5) == to_approx(
        0.0701697829684
    )
    assert MODEL.solve_effort_for_service_level(
        4.7, 0.8, current_rating=4.5, within_days=30
    ) == to_approx(0.0763134024931)
    assert MODEL.build_diffusion(0.054).compute_exceedance_probability(4.7, 4.5) == to_approx(
        0.654850897853
    )


def test_met_target_needs_zero_effort_and_five_stars_is_rejected():
    assert MODEL.solve_effort_for_mean(4.0) == 0
    assert MODEL.solve_effort_for_service_level(3.0, 0.8, current_rating=4.5, within_days=5) == 0
    with pytest.raises(InvalidInputError, match="less than 5"):
        MODEL.solve_effort_for_mean(5)


def test_paper_rule_matches_published_probabilities():
    actual = PAPER_SCENARIO.compute_paper_rule_probability(0.0457446, np.linspace(4, 4.7, 8))
    assert actual == to_approx(np.linspace(0.951063829787, 0, 8))
    assert actual == pytest.approx([0.96, 0.82, 0.68, 0.55, 0.41, 0.27, 0.14, 0], abs=0.01)


def test_two_periods_identify_structural_parameters():
    before = RatingDiffusion(0.0255519, 0.837078651685, 0.092)
    alpha, boost_rate, damage_rate = solve_structural_parameters(before, DIFFUSION, (300, 700))
    assert (alpha, boost_rate / (1.595 * 0.702), damage_rate / (1.595 * 0.298)) == to_approx(
        (0.032, 0.019, 0.009)
    )


@given(
    st.builds(
        RatingModel.from_rates,
        *(st.floats(*bounds) for bounds in [(0.1, 50), (0.05, 0.6), (0.01, 0.1), (0.001, 0.02)]),
        st.floats(0.02, 0.3),
    ),
    st.floats(3, 4.95),
)
def test_efforts_meet_their_objectives_or_are_not_needed(model, target):
    for caution in (0, 1.5):
        alpha = model.solve_effort_for_mean(target, caution=caution)
        lower_bound = model.build_diffusion(alpha).mean - caution * model.build_diffusion(alpha).sd
        assert lower_bound == pytest.approx(target) if alpha else lower_bound >= target
    alpha = model.solve_effort_for_service_level(target, 0.8, current_rating=4)
    probability = model.build_diffusion(alpha).compute_exceedance_probability(target, 4)
    assert probability == pytest.approx(0.8) if alpha else probability >= 0.8


def test_simulating_under_each_policy_meets_its_target():
    for row in simulate_objectives(4000).iter_rows(named=True):
        assert abs(row["simulated"] - row["target"]) < 3.5 * row["std_error"], row


@pytest.mark.parametrize("sigma", [0.092, 0.5])  # The second reaches five stars: κ = 0.17.
def test_paths_have_the_exact_moments(sigma):
    diffusion = replace(DIFFUSION, sigma=sigma)
    final_ratings = sample_paths([diffusion], 4.4, np.full(5, 2.0), path_count=100_000)[-1]
    assert (final_ratings.mean(), final_ratings.var()) == pytest.approx(
        diffusion.forecast_moments(4.4, 10), rel=0.05
    )
    assert final_ratings.mean() == pytest.approx(
        4.49992, abs=4 * final_ratings.std() / 100_000**0.5
    )
    assert final_ratings.max() <= 5


def test_policies_use_common_random_numbers():
    final_ratings = sample_paths(
        [MODEL.build_diffusion(0.02), DIFFUSION], 4.4, np.ones(100), path_count=500
    )[-1]
    assert np.corrcoef(final_ratings)[0, 1] > 0.97


def test_fit_recovers_true_parameters():
    # The tolerances are about 3.5 standard deviations of each estimate.
    for row in measure_parameter_recovery(range(3)).iter_rows(named=True):
        assert row["k1"] == pytest.approx(1, abs=0.65)
        assert row["k3"] == pytest.approx(1, abs=0.30)
        assert row["sigma"] == pytest.approx(1, abs=0.05)
        assert row["alpha"] == pytest.approx(0.032, abs=0.02)


def test_fit_maximizes_likelihood():
    from scipy.optimize import minimize

    y = 5 - sample_paths([DIFFUSION], 4.6, np.ones(600), path_count=1).ravel()
    optimum = minimize(
        lambda log_parameters: (
            -RatingDiffusion(*np.exp(log_parameters)).compute_log_density(y[:-1], y[1:], 1.0).sum()
        ),
        np.log([0.1, 0.5, 0.1]),
        method="Nelder-Mead",
    )
    fitted = fit_diffusion(y, 1.0).diffusion
    assert (fitted.k1, fitted.k3, fitted.sigma) == pytest.approx(np.exp(optimum.x), rel=2e-3)


def test_fit_rejects_too_few_transitions_and_zero_gaps():
    y = np.linspace(0.2, 0.6, 200)
    with pytest.raises(InsufficientDataError, match="needs 100 moves"):
        fit_diffusion(y[:100], 1.0)
    with pytest.raises(InvalidInputError, match="`gaps` must be positive, got 0"):
        fit_diffusion(y, np.r_[0, np.ones(198)])
