"""Firm histories, onset detection, and the diagnostics and forecasts of one firm."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

from ewom_core.analyses.responses import arrivals, forecasts
from ewom_core.analyses.responses.histories import build_review_histories, compute_rolling_mean
from ewom_core.analyses.responses.model_fitting import (
    build_fit_table,
    compute_ljung_box_p_value,
    estimate_reply_delta,
)
from ewom_core.analyses.responses.reply_statistics import build_firms_table, compute_rating_changes
from ewom_core.data.dataset import ReadOptions
from ewom_core.data.reader import read_dataset
from ewom_core.errors import InvalidInputError
from tests.simulations.response_effect import read_histories, simulate_firm


def test_rolling_mean_and_rating_changes_match_hand_calculation():
    ratings = np.array([5.0, 4, 3, 2, 5, 5, 4])
    assert compute_rolling_mean(ratings, 3) == pytest.approx([4, 3, 10 / 3, 4, 14 / 3])
    assert compute_rating_changes(ratings, 3) == pytest.approx([2 / 3])


def test_poisson_checks_match_known_answers():
    counts = np.array([2, 0, 3, 1, 4, 2, 1, 3])
    assert arrivals.compute_dispersion_test(counts) == pytest.approx((6, 0.539749350396))
    assert arrivals.compute_poisson_pmf(np.array(3), 2) == pytest.approx(0.180447044315)
    assert arrivals.compute_poisson_pmf(np.array(1), 0.25 * 2) == pytest.approx(0.303265329856)


def test_ljung_box_matches_hand_calculation():
    # A series of period 2 and length n has autocorrelations ±(n − k)/n at lag k.
    n, lags = 12, np.arange(1, 11)
    statistic = (n + 2) / n * (n - lags).sum()
    p_value = compute_ljung_box_p_value(np.tile([1.0, 5.0], n // 2))
    assert p_value == pytest.approx(chi2.sf(statistic, 10), rel=1e-6, abs=0)


def test_forecast_errors_match_hand_calculation():
    rmse, mae, smape = forecasts.compute_forecast_errors(np.array([3.0, 4]), np.array([5.0, 4]))
    # sMAPE = (2·2/8 + 0)/2. Without the factor of 2 it would be 0.125.
    assert (rmse, mae, smape) == pytest.approx((2**0.5, 1, 0.25))


@pytest.mark.parametrize(
    "build_column",
    [
        lambda replied: {"replied": replied.astype(int)},
        lambda replied: {"Replied": replied.map({True: "Replied", False: "Not replied"})},
        lambda replied: {
            "Response": replied.map({True: "No excuse, we are sorry", False: "No response"})
        },
        lambda replied: {"Responded": replied.map({True: "Yes", False: "No"})},
        lambda replied: {"response": replied.map({True: "yes", False: "no"})},
        lambda replied: {"reply_text": replied.map({True: "Sorry to hear that", False: ""})},
    ],
)
def test_reply_column_formats_give_equal_histories(build_column):
    frame = simulate_firm(onset=200)
    history = read_histories(
        frame.drop(columns="replied").assign(**build_column(frame["replied"]))
    ).get_firm("acme")
    assert history.is_answered.tolist() == frame["replied"].tolist()
    assert history.onset == frame["replied"].argmax() + 1


def test_single_reply_and_constant_replies_are_not_onsets():
    single_reply = simulate_firm("Lone")
    single_reply.loc[150, "replied"] = True
    late = simulate_firm("Late", onset=300)
    late.loc[late["stars"].le(3).idxmax(), "replied"] = True
    firms = read_histories(pd.concat([single_reply, late, simulate_firm("Keen", onset=0)])).firms
    assert {name: history.response_pattern for name, history in firms.items()} == {
        "Keen": "throughout",
        "Late": "starts",
        "Lone": "rarely",
    }
    assert 300 < firms["Late"].onset < 320


def test_sparse_final_replies_are_not_an_onset():
    frame = simulate_firm(size=2000)
    frame.loc[[*range(100, 2000, 200), 1985, 1990, 1993], "replied"] = True
    assert read_histories(frame).get_firm("Acme").response_pattern == "rarely"


def test_onset_is_detected_when_replies_later_stop():
    frame = simulate_firm(size=1500, onset=150)
    frame.loc[700:, "replied"] = False
    assert 150 < read_histories(frame).get_firm("Acme").onset < 170


def test_backfilled_replies_set_onset_to_reply_date():
    frame = simulate_firm(onset=100)
    reply_times = frame["time"].clip(lower=frame["time"][250]) + pd.Timedelta(seconds=1)
    reviews = read_histories(frame.assign(reply_date=reply_times.where(frame["replied"])))
    assert reviews.get_firm("Acme").onset == 251
    assert build_firms_table(reviews)["negative_answered"].item() == 1


def test_constant_reply_delay_is_not_an_onset():
    frame = simulate_firm(onset=0)
    reply_times = (frame["time"] + pd.Timedelta(days=40)).where(frame["replied"])
    assert (
        read_histories(frame.assign(reply_date=reply_times)).get_firm("Acme").response_pattern
        == "throughout"
    )


def test_onset_dates_override_detected_onset():
    frame = simulate_firm(onset=300)
    assert read_histories(frame, onset_dates={"acme": date(2023, 3, 1)}).get_firm(
        "Acme"
    ).onset == sum(frame["time"] < "2023-03-01")
    with pytest.raises(InvalidInputError, match="`began` is 2030-01-01 for Acme"):
        read_histories(frame, onset_dates={"Acme": date(2030, 1, 1)})


def test_date_only_reviews_sorted_by_stars_have_no_autocorrelation():
    frame = simulate_firm(size=3000)
    frame["time"] = (frame["time"][0] + (frame["time"] - frame["time"][0]) / 10).dt.date
    reviews = read_histories(frame.sort_values(["time", "stars"]))
    history = reviews.get_firm("Acme")
    assert compute_ljung_box_p_value(history.ratings) > 0.01
    assert history.ratings.tolist() == read_histories(frame[::-1]).get_firm("Acme").ratings.tolist()
    assert history.arrival_rate == pytest.approx(20, rel=0.05)
    assert "dates but no times" in reviews.notes[0]


def test_rescaled_ratings_give_equal_history_and_note():
    frame = simulate_firm()
    options = ReadOptions(rating_scale=(0, 100))
    rescaled = build_review_histories(
        read_dataset(frame.assign(stars=25 * (frame["stars"] - 1)), options=options)
    )
    assert (
        rescaled.get_firm("Acme").ratings.tolist()
        == read_histories(frame).get_firm("Acme").ratings.tolist()
    )
    assert "0 to 100" in rescaled.notes[0]


def test_independent_ratings_revert_at_window_rate():
    fit = build_fit_table(read_histories(simulate_firm(size=4000)).firms.values(), 20).row(
        0, named=True
    )
    assert fit["arrivals_per_day"] == pytest.approx(2, rel=0.05)
    assert fit["k1"] == pytest.approx(fit["k1_from_window"], rel=0.25)
    assert fit["k1_shuffled_low"] < fit["k1_from_correlation"] < fit["k1_shuffled_high"]
    assert fit["k3_low"] < 5 - 4.03 < fit["k3_high"]
    assert fit["alpha"] is None


def test_increase_after_onset_gives_positive_alpha():
    frame = simulate_firm(size=3000, onset=1500)
    improved = simulate_firm(size=3000, onset=1500, seed=1, shares=(0.04, 0.04, 0.07, 0.2, 0.65))
    frame.loc[1500:, ["stars", "replied"]] = improved.loc[1500:, ["stars", "replied"]]
    fit = build_fit_table(read_histories(frame).firms.values(), 20).row(0, named=True)
    k1_k3 = (fit["k1_k3_before"] + fit["k1_k3_after"]) / 2
    assert fit["alpha"] == pytest.approx(k1_k3 * (1 / 0.62 - 1 / 0.97), rel=0.3)


def test_delta_is_mean_increment_after_reply():
    frame = simulate_firm(onset=0)
    indices = np.flatnonzero(frame["replied"][:-1])
    stars = frame["stars"].to_numpy()
    expected = np.mean([(stars[j + 1] - stars[j - 19]) / 20 for j in indices[indices >= 19]])
    assert estimate_reply_delta(read_histories(frame).get_firm("Acme"), 20)[0] == pytest.approx(
        expected
    )


def test_roll_off_beats_the_diffusion_on_independent_ratings():
    table = forecasts.build_forecast_error_table(
        [read_histories(simulate_firm(size=3000)).get_firm("Acme")], 20
    )
    errors = dict(table.filter(steps=10).select("model", "rmse").rows())
    assert set(errors) == set(forecasts.FORECAST_MODELS)
    # Ten unknown ratings of sd 1.25, each a twentieth of the window.
    assert errors["roll_off"] == pytest.approx(1.25 * 10**0.5 / 20, rel=0.2)
    assert errors["roll_off"] < errors["diffusion"] < errors["last_value"]
    assert errors["arima"] == pytest.approx(errors["diffusion"], rel=0.1)
    assert errors["garch"] == pytest.approx(errors["diffusion"], rel=0.1)


def test_forecasts_have_no_look_ahead():
    frame = simulate_firm(size=500)
    split, before = forecasts.compute_forecasts(read_histories(frame).get_firm("Acme"), 20)
    frame.loc[420:, "stars"] = 1
    _, after = forecasts.compute_forecasts(read_histories(frame).get_firm("Acme"), 20)
    is_earlier = split.origins + 20 <= 420
    assert is_earlier.sum() > 50
    for model, forecast in before.items():
        assert forecast[is_earlier] == pytest.approx(after[model][is_earlier]), model
