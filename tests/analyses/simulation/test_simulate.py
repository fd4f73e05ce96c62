"""``ewom simulate`` and ``simulate``."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from ewom_core import EwomError, simulate
from ewom_core.cli.main import main
from ewom_core.export.html import to_html
from tests.simulations.response_effect import simulate_firm


def run_command(*arguments):
    outcome = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)


def index_by_policy(result, table="policies"):
    return result.tables[table].set_index("policy")


def test_simulate_defaults_to_paper_tour():
    rows = {row["policy"]: row for row in run_command("simulate")["tables"]["policies"]}
    assert rows["current"]["mean"] == pytest.approx(4.63, abs=0.005)
    assert rows["mean"]["alpha"] == pytest.approx(0.046, abs=0.0005)
    # α(5 − m) = 0.0137 stars a day, from 0.475 negative reviews a day at δ = 0.0329.
    assert rows["mean"]["long_run_share"] == pytest.approx(0.8776, abs=1e-4)
    assert rows["mean"]["replies_per_week"] == pytest.approx(7 * 0.0457446 * 0.3 / 0.0329)
    assert rows["mean"]["cost_per_week"] == pytest.approx(5 * rows["mean"]["replies_per_week"])
    assert rows["service_level"]["service_level"] == pytest.approx(0.8)
    assert (rows["never"]["response_share"], rows["always"]["response_share"]) == (0, 1)


def test_response_share_decreases_with_rating():
    low, high = (index_by_policy(simulate(rating=x, paths=10)).loc["mean"] for x in (4.68, 4.85))
    assert high["response_share"] == pytest.approx(low["response_share"] * 0.15 / 0.32)


def test_shock_decays_at_reversion_rate():
    never = index_by_policy(simulate(paths=10), "shock").loc["never"]
    drop = 7 * 1.595 / 20 * (4.162921 - 2)
    assert never["rating_before"] - never["rating_after"] == pytest.approx(drop)
    assert never["days_to_recover"] == pytest.approx(np.log(drop / 0.1) / 0.0255519)


def test_infeasible_target_is_reported():
    result = simulate(target=4.9, paths=10)
    assert "Replies alone are not enough" in result.verdict.text
    assert not index_by_policy(result).loc["mean", "within_reach"]
    assert result.tables["assumptions"]["replies_per_week"].isna().all()


def test_firm_without_replies_gets_sensitivity_to_gain():
    frame = simulate_firm(size=700)
    result = simulate(frame, gain=1, paths=500)
    policies, negative_share = index_by_policy(result), frame["stars"].le(3).mean()
    assert "assumption" in " ".join(result.notes)
    assert policies.loc["current", "alpha"] == 0
    assert policies.loc["never", "mean"] == pytest.approx(frame["stars"].mean(), abs=0.05)
    assert policies.loc["always", "mean"] == pytest.approx(
        policies.loc["never", "mean"] + negative_share
    )
    assumptions = result.tables["assumptions"].dropna()
    assert len(assumptions) > 2
    assert np.ptp(assumptions["gain"] * assumptions["replies_per_week"]) < 1e-9

    # In the discrete simulation, the reply rule attains the diffusion's mean; the paper's does not.
    agreement = index_by_policy(result, "agreement")
    differences = agreement["reviews_mean"] - agreement["diffusion_mean"]
    assert differences[["never", "mean"]].abs().max() < 0.04
    assert agreement.loc["mean_paper_rule", "reviews_mean"] < agreement.loc["mean", "reviews_mean"]


@pytest.mark.parametrize("gain", [0.1, 1, 10])
def test_assumed_gain_preserves_current_rating_and_reply_rate(gain):
    frame = simulate_firm(size=700, onset=0)
    frame["replied"] &= frame.index % 2 == 0
    current = index_by_policy(simulate(frame, gain=gain, paths=10)).loc["current"]
    assert current["mean"] == pytest.approx(
        index_by_policy(simulate(frame, paths=10)).loc["current", "mean"]
    )
    assert current["long_run_share"] == pytest.approx(
        frame["replied"].sum() / frame["stars"].le(3).sum()
    )


def test_scenario_is_fitted_to_recent_reviews():
    frame = simulate_firm(size=1500)
    frame.loc[700:, "stars"] = simulate_firm(size=1500, seed=1, shares=[0.2] * 5)["stars"]
    current = simulate(frame, paths=10)
    assert index_by_policy(current).loc["current", "mean"] == pytest.approx(3, abs=0.15)
    assert "shifting" not in current.verdict.text
    frame.loc[1300:, "stars"] = simulate_firm(size=1500, shares=[0.9, 0.1, 0, 0, 0])["stars"]
    assert "level has been shifting" in simulate(frame, paths=10).verdict.text


def test_every_firm_has_scenario_or_error_message():
    result = simulate(pd.concat([simulate_firm("Big"), simulate_firm("Small", size=30)]))
    assert set(result.tables["policies"]["subject"]) == {"Big"}
    assert "30 reviews" in result.tables["scenarios"]["problem"][1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": 5}, "`target` must be at least 1 and less than 5"),
        ({"target": float("nan")}, "`target` must be a finite number"),
        ({"service": 80}, "`service` must be at least 0.01 and at most 0.999"),
        ({"gain": 0}, "`gain` must be at least 0.01 and at most 10"),
        ({"gain": 1, "delta": 0.02}, "Give one of them"),
        ({"paths": 10**9}, "`paths` must be at least 10 and at most 10,000"),
        ({"beta": 1}, "below the one-star minimum"),
        ({"firm": "Acme"}, "needs reviews"),
        ({"reviews": "demo:responses", "rho": 0.02}, "`rho` is 0.02, but with reviews"),
    ],
)
def test_invalid_options_raise_errors(options, message):
    with pytest.raises(EwomError, match=message):
        simulate(**options)


def test_none_selects_default():
    explicit = simulate(paths=10, cost=None, days=None, rho=None, window=None)
    assert explicit.settings == simulate(paths=10).settings


def test_policy_selects_verdict():
    assert "on 80% of days" in simulate(policy="service_level", paths=10).verdict.claim


def test_html_report_contains_every_figure():
    assert to_html(simulate(paths=50)).count("plotly-graph-div") >= 6
