"""The replies and gain required for fixed increases in the rating."""

import numpy as np
import pandas as pd
import pytest

import ewom_core


@pytest.fixture(scope="module")
def reviews():
    """Two reviews a day. Half are negative, and a fifth of those were answered."""
    rng = np.random.default_rng(0)
    kinds = np.r_[0, rng.permutation(np.repeat([0, 1, 2], [49, 200, 250]))]
    return pd.DataFrame(
        {
            "date": pd.date_range("2025-01-01", periods=500, freq="12h"),
            "rating": np.where(kinds == 2, 5, 1),
            "replied": kinds == 0,
        }
    )


def test_lifts_match_hand_calculation(reviews):
    result = ewom_core.simulate(reviews, gain=0.6, paths=10)
    lifts = result.tables["lifts"].set_index("lift")
    # Answering s more of the negative half adds s × 0.5 × 0.6 stars, and 80% are left to answer.
    assert lifts["long_run_share"][[0.1, 0.2]].tolist() == pytest.approx([0.2 + 1 / 3, 0.2 + 2 / 3])
    assert lifts["replies_per_week"][[0.3, 0.5]].isna().all()
    assert lifts["gain_needed"].tolist() == pytest.approx([0.25, 0.5, 0.75, 1.25])
    answer = result.tables["findings"]["answer"][0]
    assert answer.startswith("Replies could add up to 0.24 stars")
    assert "0.2 stars takes 6.1 replies a week (87% of negative reviews)" in answer
    assert "0.3 stars is out of reach: for 0.3, a reply must be worth 0.75." in answer


def test_full_reply_rate_allows_no_lift(reviews):
    result = ewom_core.simulate(reviews.assign(replied=True), gain=0.6, paths=10)
    assert result.tables["findings"]["answer"][0].startswith("More replies would add nothing")
    assert result.tables["lifts"]["gain_needed"].isna().all()
