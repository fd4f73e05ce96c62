from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from ewom_core.analyses.brands.findings import describe_spike_absence
from ewom_core.analyses.brands.spikes import detect_spikes
from ewom_core.errors import InsufficientDataError
from ewom_core.options import Filters
from tests.simulations.brand_traffic import (
    FIRST_DAY,
    SCENARIOS,
    TrafficScenario,
    measure_detection,
    simulate_mentions,
)

DAY_INDEX = (pl.col("day") - FIRST_DAY).dt.total_days()


def simulate_baseline(seed=3, **scenario):
    return simulate_mentions(TrafficScenario(**scenario), np.random.default_rng(seed))


def simulate_review_bomb(day_indices, bomb_day):
    """Return a review on each of ``day_indices``, and 60 negative ones on ``bomb_day``.

    Every fifth regular review is negative, as are those in the two days after the bomb.
    """
    tones = [
        -1 if index % 5 == 0 or bomb_day < day <= bomb_day + 2 else 1
        for index, day in enumerate(day_indices)
    ]
    days = [FIRST_DAY + timedelta(days=day) for day in [*day_indices, *[bomb_day] * 60]]
    reviews = pl.DataFrame({"subject": "Acme", "day": days, "tone": tones + [-1] * 60})
    return reviews.with_columns(hour=pl.lit(None, pl.Int8))


@pytest.mark.parametrize("name", ["Dates without times", "Hourly and weekly seasonality"])
def test_doubled_negative_share_is_detected_with_few_false_alarms(name):
    power, false_alarm_rate = measure_detection(SCENARIOS[name], range(20_000, 20_060))
    assert power >= 0.9
    assert false_alarm_rate < 1


def test_overdispersion_causes_few_false_alarms():
    scenario = SCENARIOS["The same at 1,000 a day"]
    _, false_alarm_rate = measure_detection(scenario, range(20_000, 20_030))
    assert false_alarm_rate < 1


def test_burst_is_located_to_its_hours():
    baseline = simulate_baseline(has_seasonality=True)
    burst = baseline.filter(DAY_INDEX == 40, pl.col("hour").is_between(18, 20))
    posts = pl.concat([baseline, *[burst] * 4])
    assert detect_spikes(posts, Filters()).spikes.select("start", "end").rows() == [
        (datetime(2024, 2, 10, 18), datetime(2024, 2, 10, 20, 59, 59))
    ]
    assert detect_spikes(posts, Filters(start=FIRST_DAY + timedelta(days=41))).spikes.is_empty()


def test_weekly_peak_is_a_spike_only_on_another_weekday():
    extra = simulate_baseline(4, daily_post_count=300, has_times=False)
    peaks = extra.filter((DAY_INDEX % 7 == 5) | (DAY_INDEX == 50))
    spikes = detect_spikes(pl.concat([simulate_baseline(has_times=False), peaks]), Filters()).spikes
    assert spikes["start"].dt.date().to_list() == [FIRST_DAY + timedelta(days=50)]


def test_start_and_resumption_of_collection_are_not_spikes():
    posts = simulate_baseline()
    early_posts = posts.filter(DAY_INDEX < 6).unique("day")
    collected = posts.filter(DAY_INDEX.is_between(20, 40) | (DAY_INDEX > 65))
    spikes = detect_spikes(pl.concat([early_posts, collected]), Filters()).spikes
    assert not spikes["kind"].str.contains("volume").any()
    with pytest.raises(InsufficientDataError, match="needs 50 posts on 5 days"):
        detect_spikes(pl.concat([early_posts, collected.filter(DAY_INDEX < 23)]), Filters())


@pytest.mark.parametrize("interval_days", [1, 2, 7])
@pytest.mark.parametrize("bomb_day", [25, 280])
def test_review_bomb_on_low_volume_brand_is_located_to_its_day(interval_days, bomb_day):
    reviews = simulate_review_bomb(range(0, 365, interval_days), bomb_day)
    spikes = detect_spikes(reviews, Filters()).spikes
    expected = FIRST_DAY + timedelta(days=bomb_day)
    assert spikes.select(pl.col("start", "end").dt.date()).rows() == [(expected, expected)]


def test_days_without_baseline_are_reported():
    detection = detect_spikes(simulate_review_bomb(range(0, 160, 10), 155), Filters())
    finding = describe_spike_absence("Acme", detection.days)
    assert finding.evidence.startswith("1 day (4 Jun 2024), with 60 posts, could not be judged")
