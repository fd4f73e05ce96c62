import numpy as np
import pytest

from ewom_core.analyses.backtest.event_study import compute_abnormal_returns, run_event_study
from ewom_core.analyses.backtest.specification import Specification
from ewom_core.errors import InvalidInputError


def test_abnormal_returns_match_hand_calculation():
    actual = compute_abnormal_returns(
        np.array([0.03, -0.01, 0.02]), np.array([0.01, -0.01, 0]), 0.001, 1.2
    )
    assert actual == pytest.approx([0.017, 0.001, 0.019])
    assert actual.sum() == pytest.approx(0.037)


def test_custom_events_match_polyfit_market_model(planted_market):
    grid, tables = planted_market
    # ACME's Saturday moves to its Monday. DYNE's date has too short an estimation window.
    lines = [
        "acme, 2022-07-09",
        "ACME=2022-07-11",
        "BOLT 2022-07-11",
        "CRUX 2022-08-01",
        "DYNE 2021-11-15",
    ]
    section = run_event_study(grid, Specification(), lines)

    def compute_expected_sums(stock, day):
        r, market = (
            tables["r"][stock].to_numpy(),
            tables["r"].drop(columns=stock).mean(axis=1).to_numpy(),
        )
        index = tables["r"].index.get_loc(day)
        beta, alpha = np.polyfit(market[index - 130 : index - 10], r[index - 130 : index - 10], 1)
        abnormal = r - alpha - beta * market
        return (
            abnormal[index - 5 : index].sum(),
            abnormal[index],
            abnormal[index + 1 : index + 6].sum(),
        )

    acme, bolt, crux = map(
        compute_expected_sums,
        ("ACME", "BOLT", "CRUX"),
        ("2022-07-11", "2022-07-11", "2022-08-01"),
        strict=False,
    )
    events = section.tables["events"]
    assert events["subject"].to_list() == ["DYNE", "ACME", "BOLT", "CRUX"]
    np.testing.assert_allclose(
        events[1:].select("before", "on_the_day", "after"), [acme, bolt, crux]
    )
    # Events of one date are averaged first.
    means = (np.add(acme, bolt) / 2 + crux) / 2
    assert section.tables["event_summary"]["estimate"].to_list() == pytest.approx(means)
    assert section.notes == ("Not averaged: 1 event with fewer than 60 earlier returns.",)
    assert section.verdict.effect == "undetermined"


def test_spikes_match_pandas_and_never_overlap(planted_market):
    grid, tables = planted_market
    trailing = tables["S"].rolling(60, 20)
    z = (tables["S"] - trailing.mean().shift()) / trailing.std().shift()
    expected = []
    for stock in z:
        previous_index = -99
        for index in np.flatnonzero(z[stock].abs() > 2):
            if index - previous_index > 10:
                expected.append((z.index[index].date(), stock, pytest.approx(z[stock].iloc[index])))
                previous_index = index
    events = run_event_study(grid, Specification(), []).tables["events"]
    assert len(expected) > 5
    assert events.select("session", "subject", "z_score").rows() == sorted(
        expected, key=lambda e: e[:2]
    )
    assert all(f"${stock}" in text for stock, text in events.select("subject", "text").rows())


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("ACME 07/11/2022", "must be a ticker and a date"),
        ("ACME 2022-13-01", "must be a ticker and a date"),
        ("ZZZ 2022-07-11", "not among the stocks"),
        ("2030-01-01", "must be within the prices"),
    ],
)
def test_invalid_event_raises(planted_market, line, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        run_event_study(planted_market[0], Specification(), [line])
