"""Simulated review histories with known onsets and effects, for tests and benchmarks."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.signal import lfilter

from ewom_core.analyses.responses.histories import ReviewHistories, build_review_histories
from ewom_core.analyses.responses.matched_controls import estimate_before_after
from ewom_core.analyses.responses.verdict import compare_with_controls
from ewom_core.analyses.simulation.simulator import CTRIP_STAR_COUNTS
from ewom_core.data.reader import read_dataset
from ewom_core.demo.responses import (
    convert_latent_to_stars,
    find_first_rating_drop,
    solve_latent_shift,
)
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

TREATED_COUNT, CONTROL_COUNT, HORIZON, REVIEW_COUNT = 30, 60, 100, 400
TRIGGER_RATING, PLANTED_EFFECT = 4.4, 0.14
AR_COEFFICIENT, DRIFT_SD = 0.99, 0.25
ARRIVAL_RATE = 1.595


def simulate_triggered_onsets(
    seed: int, effect: float, drift_sd: float, reply_threshold: int = 4
) -> pl.DataFrame:
    """Simulate an ordered probit with Ctrip's star shares, whose mean is an AR(1) of ``drift_sd``.

    A firm is treated when its running rating first falls to 4.4, after at least 100 reviews. It
    then answers every review of ``reply_threshold`` stars or fewer, gains ``effect`` stars, and
    ends 100 reviews later. The onset is not in the table: the analysis must detect it.
    """
    rng = np.random.default_rng(seed)
    shares = CTRIP_STAR_COUNTS / CTRIP_STAR_COUNTS.sum()
    draws: list[tuple[FloatArray, FloatArray, int]] = []
    while len(draws) < TREATED_COUNT + CONTROL_COUNT:
        shocks = rng.normal(0, drift_sd, REVIEW_COUNT)
        shocks[1:] *= np.sqrt(1 - AR_COEFFICIENT**2)
        quality = lfilter([1], [1, -AR_COEFFICIENT], shocks)
        latent = quality + rng.normal(size=REVIEW_COUNT)
        dip_index = find_first_rating_drop(
            convert_latent_to_stars(latent, shares),
            TRIGGER_RATING,
            min_reviews_before=100,
            min_reviews_after=HORIZON,
        )
        if onset := dip_index if len(draws) < TREATED_COUNT else REVIEW_COUNT:
            draws.append((quality[onset : onset + HORIZON], latent[: onset + HORIZON], onset))
    shift = solve_latent_shift(
        effect, np.concatenate([later_quality for later_quality, _, _ in draws]), shares
    )

    firms: list[pl.DataFrame] = []
    for _, latent, onset in draws:
        is_treated = np.arange(len(latent)) >= onset
        ratings = convert_latent_to_stars(latent + shift * is_treated, shares)
        seconds = 1.4e9 + 86_400 * rng.exponential(1 / ARRIVAL_RATE, len(latent)).cumsum()
        firm = {
            "subject": f"Firm {len(firms)}",
            "time": seconds.astype("datetime64[s]").astype("datetime64[ms]"),
            "rating": ratings,
            "replied": is_treated & (ratings <= reply_threshold),
        }
        firms.append(pl.DataFrame(firm))
    return pl.concat(firms)


def run_trials(
    seeds: Iterable[int], effect: float, drift_sd: float, reply_threshold: int = 4
) -> pl.DataFrame:
    """Return a row per seed: the naive and matched estimates, and whether each is significant."""
    rows = []
    for seed in seeds:
        reviews = read_histories(simulate_triggered_onsets(seed, effect, drift_sd, reply_threshold))
        comparison = compare_with_controls(reviews)
        matched, direction = comparison.estimate, comparison.verdict.effect
        assert comparison.sample
        assert matched
        naive = estimate_before_after(comparison.sample.starts)
        rows.append(
            {
                "naive_estimate": naive.estimate,
                "is_naive_significant": naive.p_value < SIGNIFICANCE_LEVEL,
                "estimate": matched.effect.estimate,
                "std_error": matched.effect.std_error,
                "is_detected": direction == "positive" or (direction == "negative" and not effect),
            }
        )
    return pl.DataFrame(rows)


def simulate_firm(
    name: str = "Acme",
    *,
    size: int = 400,
    onset: int | None = None,
    seed: int = 0,
    shares: Sequence[float] = (0.08, 0.06, 0.11, 0.25, 0.5),
) -> pd.DataFrame:
    """Simulate ``size`` i.i.d. ratings, two a day. Negative ones are answered from ``onset`` on."""
    rng = np.random.default_rng(seed)
    stars = rng.choice([1, 2, 3, 4, 5], size, p=shares)
    seconds = rng.exponential(43_200, size).cumsum().round()
    time = pd.Timestamp("2023-01-01", tz="UTC") + pd.to_timedelta(seconds, unit="s")
    replied = (stars <= 3) & (np.arange(size) >= (size if onset is None else onset))
    return pd.DataFrame({"business": name, "time": time, "stars": stars, "replied": replied})


def read_histories(reviews: pd.DataFrame | pl.DataFrame, **keywords: Any) -> ReviewHistories:
    """Read ``reviews`` as posts, and pass them with ``keywords`` to ``build_review_histories``."""
    return build_review_histories(read_dataset(reviews, kind="posts"), **keywords)
