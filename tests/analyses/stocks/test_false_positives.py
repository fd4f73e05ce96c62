"""A small version of benchmarks/false_positives.py. Bounds allow three binomial errors."""

import pytest

from tests.simulations.stock_panels import PLANTED_SLOPE, run_trials


def test_the_verdict_rarely_finds_an_effect_where_the_lecture_model_usually_does():
    shares = run_trials(range(80), 0.0).mean().row(0, named=True)
    assert shares["lecture"] > 0.6
    assert shares["verdict"] <= 0.12


def test_the_verdict_finds_a_planted_effect():
    shares = run_trials(range(40), PLANTED_SLOPE).mean().row(0, named=True)
    assert shares["verdict"] >= 0.6
    assert shares["estimate"] == pytest.approx(PLANTED_SLOPE, abs=0.0003)
