"""``ewom responses`` and ``response_effect``, and the edge cases shared with ``simulate``."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from ewom_core import EwomError, response_effect, simulate
from ewom_core.cli.main import main
from ewom_core.export.json_document import to_json
from tests.simulations.response_effect import simulate_firm


def run_command(*arguments):
    outcome = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)


def test_single_firm_has_fit_and_undetermined_verdict(tmp_path):
    simulate_firm(onset=200).drop(columns="business").to_csv(tmp_path / "cafe.csv", index=False)
    document = run_command("responses", tmp_path / "cafe.csv")
    assert document["verdict"]["effect"] == "undetermined"
    assert "firms that do not reply" in document["verdict"]["text"]
    (fit,) = document["tables"]["fit"]
    assert all(fit[name] is not None for name in ("arrivals_per_day", "k1", "k3", "sigma", "alpha"))
    assert {"arima", "garch", "diffusion"} <= {
        row["model"] for row in document["tables"]["forecasts"]
    }
    assert "same_dip" not in [row["method"] for row in document["tables"]["effect"]]


def test_missing_replies_are_reported():
    result = response_effect(simulate_firm().drop(columns="replied"), forecasts=False)
    assert "no review has a reply" in result.verdict.text
    assert result.tables["fit"]["k1"].notna().all()


@pytest.mark.parametrize("api_function", [response_effect, simulate])
@pytest.mark.parametrize(
    ("corrupt_reviews", "message"),
    [
        (lambda frame: frame[:50], "50 reviews, and the model needs 120"),
        (lambda frame: frame[:1], "1 review, and"),
        (lambda frame: frame.assign(stars=5), "never changes"),
        (lambda frame: frame.assign(time="2024-05-01"), "same time"),
        (lambda frame: frame.drop(columns="time"), "needs a time column"),
    ],
)
def test_unfittable_reviews_raise_errors(api_function, corrupt_reviews, message):
    with pytest.raises(EwomError, match=message):
        api_function(corrupt_reviews(simulate_firm()))


@pytest.mark.parametrize("seed", range(8))
def test_random_edge_case_firms_give_complete_results(seed):
    rng, frames = np.random.default_rng(seed), [simulate_firm("Plain", onset=150)]
    for index in range(rng.integers(1, 14)):
        size = int(rng.choice([1, 3, 41, 90, 200, 330]))
        onset = rng.choice([None, None, 0, size // 2, size - 2])
        shares = rng.dirichlet(np.full(5, rng.choice([0.05, 2])))
        frames.append(
            simulate_firm(f"<b>{index}", size=size, onset=onset, seed=index, shares=shares)
        )
    frame = pd.concat(frames)
    frame["text"] = rng.choice(["Cold soup", "Slow and cold", "!!", ""], len(frame))
    for result in (response_effect(frame, forecasts=seed < 3), simulate(frame)):
        assert json.loads(to_json(result))["verdict"]["text"].endswith(".")
        assert all(figure.data for figure in result.figures.values())
    assert len(result.tables["scenarios"]) == len(frames)
