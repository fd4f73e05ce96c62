"""Trial digests must equal those that release 0.2.0 stored in project files."""

import copy
from dataclasses import replace
from pathlib import Path

import pytest

from ewom_core.analyses.backtest.options import BacktestOptions
from ewom_core.analyses.backtest.pipeline import BacktestAnalysis
from ewom_core.data.reader import read_dataset
from ewom_core.options import Filters
from ewom_core.sentiment.models.registry import load_model
from ewom_core.stages import Context
from ewom_core.workspace.project import read_project

FIXTURE_DIRECTORY = Path(__file__).parents[2] / "ui" / "project_v1"


@pytest.fixture(scope="module")
def datasets():
    kinds = ("posts", "prices")
    posts, prices = (read_dataset(FIXTURE_DIRECTORY / f"{kind}.csv", kind=kind) for kind in kinds)
    # As in a reopened project: the times are UTC, and the fingerprint is unchanged.
    return {
        "posts": replace(posts, options=replace(posts.options, time_zone="UTC")),
        "prices": prices,
    }


def record_trial(datasets, history, market=None, **values):
    options = BacktestOptions(model="labels", specifications=6, **values)
    return BacktestAnalysis(datasets, options, Context(), market).record_trial(history).options


def test_digests_match_version_1_project(datasets):
    history = set()
    for outcome in ("return", "volatility"):
        record_trial(datasets, history, outcome=outcome)
    project = read_project((FIXTURE_DIRECTORY / "project.json").read_bytes())
    assert {datasets["posts"].fingerprint: history} == project.edits.trials


def test_digests_match_release_0_2_0_with_filters_market_and_second_model(datasets):
    model, history = copy.copy(load_model("vader")), set()
    model.version = "1"  # Independent of the installed library's version.
    record_trial(
        datasets,
        history,
        market="CRUX",
        also_model=[model],
        filters=Filters(subjects=("ACME", "BOLT"), start="2023-03-10"),
        exchange="XNYS",
        signal="bearish",
        half_life=2,
        drop="spam",
        min_posts=2,
        outcome="adjusted",
        horizon=3,
        side="long-only",
        warm_up=40,
    )
    # Computed by release 0.2.0 from the same inputs.
    assert history == {("0f10f198010d", "4840c3738c73", "return")}


@pytest.mark.parametrize(
    ("change", "expected_counts"),
    [
        ({"cost_bps": 5, "shock": 2, "correction": "holm"}, (1, 1)),
        ({"signal": "bullish"}, (2, 1)),
        ({"outcome": "volume"}, (2, 1)),
        ({"signal": "attention"}, (2, 2)),
        ({"market": "CRUX"}, (2, 2)),
    ],
)
def test_changed_option_updates_trial_and_curve_counts(datasets, change, expected_counts):
    history = set()
    record_trial(datasets, history)
    options = record_trial(datasets, history, **change)
    assert (options.tried, options.tried_curves) == expected_counts
