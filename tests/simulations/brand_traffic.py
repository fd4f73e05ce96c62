"""Simulated posts about one brand, for measuring the spike detector's power and false alarms."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from ewom_core.analyses.brands.spikes import detect_spikes
from ewom_core.options import Filters

DAY_COUNT = 90
FIRST_DAY = date(2024, 1, 1)
BASELINE_NEGATIVE_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class TrafficScenario:
    """The volume and the variability of a brand's posts."""

    daily_post_count: int = 100
    has_seasonality: bool = False
    """Evenings have more posts and more negative ones, and weekends have fewer posts."""
    has_overdispersion: bool = False
    """Each day's volume varies by 25%, and its odds of a negative post by 20%."""
    has_times: bool = True


SCENARIOS = {
    "Constant rate": TrafficScenario(),
    "Dates without times": TrafficScenario(has_times=False),
    "Hourly and weekly seasonality": TrafficScenario(has_seasonality=True),
    "Seasonality and overdispersion": TrafficScenario(100, True, True),
    "The same at 10 a day": TrafficScenario(10, True, True),
    "The same at 1,000 a day": TrafficScenario(1000, True, True),
}


def simulate_mentions(
    scenario: TrafficScenario, rng: np.random.Generator, crisis_day: int | None = None
) -> pl.DataFrame:
    """Return ``DAY_COUNT`` days of mentions. The negative share doubles for two days in a crisis.

    ``crisis_day`` is the index of the first of those days.
    """
    day, hour = np.divmod(np.arange(DAY_COUNT * 24), 24)
    is_seasonal, is_overdispersed = scenario.has_seasonality, scenario.has_overdispersion
    daily_cycle = is_seasonal * np.cos((hour - 19) * np.pi / 12)
    rate = (1 + 0.8 * daily_cycle) * np.where(is_seasonal & (day % 7 > 4), 0.55, 1)
    rate = rate * np.exp(is_overdispersed * rng.normal(0, 0.25, DAY_COUNT))[day]
    daily_shock = is_overdispersed * rng.normal(0, 0.2, DAY_COUNT)[day]
    odds_ratio = np.exp(0.3 * (daily_cycle - 0.4 * is_seasonal) + daily_shock)
    negative_share = odds_ratio / (odds_ratio + 1 / BASELINE_NEGATIVE_SHARE - 1)
    if crisis_day is not None:
        negative_share[(day == crisis_day) | (day == crisis_day + 1)] *= 2
    hourly_counts = rng.poisson(scenario.daily_post_count / 24 * rate / rate.mean())
    index = np.repeat(np.arange(len(day)), hourly_counts)
    is_negative = rng.random(len(index)) < negative_share[index]
    posts = pl.DataFrame({"day": day[index], "hour": hour[index], "tone": -is_negative.astype(int)})
    return posts.with_columns(
        subject=pl.lit("Acme"),
        day=pl.lit(FIRST_DAY) + pl.duration(days="day"),
        hour=pl.when(scenario.has_times).then("hour"),
    )


def measure_detection(scenario: TrafficScenario, seeds: range) -> tuple[float, float]:
    """Return the share of crises detected by their second day, and the mean false alarms a run."""
    detection_count = false_alarm_count = 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        null_posts = simulate_mentions(scenario, rng)
        false_alarm_count += detect_spikes(null_posts, Filters()).spikes.height
        crisis_day = int(rng.integers(7, DAY_COUNT - 1))
        start = FIRST_DAY + timedelta(days=crisis_day)
        posts = simulate_mentions(scenario, rng, crisis_day)
        observed_posts = posts.filter(pl.col("day") <= start + timedelta(days=1))
        spikes = detect_spikes(observed_posts, Filters(start=start)).spikes
        detection_count += spikes["kind"].str.contains("negativity").any()
    return detection_count / len(seeds), false_alarm_count / len(seeds)
