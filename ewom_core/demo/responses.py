"""Simulated reviews of 60 fictional hotels, half of which begin replying after a rating drop.

Stars come from an ordered probit. Replying raises a hotel's later ratings by the
stars in ``datasets.PLANTED_EFFECTS``. The no-effect demo uses the same random numbers.
"""

from datetime import UTC, datetime
from itertools import product

import numpy as np
import polars as pl

from ewom_core.analyses.responses.histories import compute_rolling_mean
from ewom_core.analyses.responses.options import DEFAULT_NEGATIVE_THRESHOLD, DEFAULT_WINDOW
from ewom_core.demo.hotel_texts import (
    COMPLAINT_TOPICS,
    format_reply,
    generate_complaint,
    generate_praise,
)
from ewom_core.stats.regression import FloatArray

_SEED = 1
_RATING_SHARES = np.array([0.04, 0.04, 0.08, 0.26, 0.58])
_TRIGGER_RATING_DROP = 0.35
_MIN_REVIEWS_PER_SIDE = 125
_DAY_COUNT = 140
_START_TIME = datetime(2024, 1, 1, tzinfo=UTC)
_NAME_PREFIXES = (
    "Alder",
    "Birch",
    "Cedar",
    "Dune",
    "Ember",
    "Fern",
    "Gull",
    "Heron",
    "Iris",
    "Juniper",
)
_NAME_SUFFIXES = ("Court", "House", "Inn", "Lodge", "Rooms", "Suites")
# Managers are keener to answer complaints about money and staff.
_REPLY_RATES = {"billing": 0.95, "staff": 0.9}
_DEFAULT_REPLY_RATE = 0.4


def convert_latent_to_stars(latent: FloatArray, shares: FloatArray) -> FloatArray:
    """Bin the standard normal values ``latent`` so that 1 to 5 stars have ``shares``."""
    from scipy.special import ndtri

    return 1.0 + ndtri(shares.cumsum()[:-1]).searchsorted(latent)


def compute_expected_rating(quality: FloatArray | float, shares: FloatArray) -> float:
    """Return the expected stars for the latent mean ``quality``, averaged over an array."""
    from scipy.special import ndtr, ndtri

    exceedance = ndtr(np.subtract.outer(quality, ndtri(shares.cumsum()[:-1])))
    return float(1 + exceedance.sum(axis=-1).mean())


def solve_latent_shift(effect: float, quality: FloatArray | float, shares: FloatArray) -> float:
    """Return the increase in the latent mean ``quality`` that adds ``effect`` stars."""
    from scipy.optimize import brentq

    target_rating = compute_expected_rating(quality, shares) + effect
    return float(
        brentq(
            lambda shift: compute_expected_rating(quality + shift, shares) - target_rating, -3, 3
        )
    )


def find_first_rating_drop(
    ratings: FloatArray, level: float, *, min_reviews_before: int, min_reviews_after: int
) -> int | None:
    """Return the review count at which the rolling mean of ``ratings`` first falls to ``level``.

    Return None if it never does with the minimum numbers of reviews before and after.
    """
    ends = (
        np.flatnonzero(compute_rolling_mean(ratings, DEFAULT_WINDOW) <= level + 1e-9)
        + DEFAULT_WINDOW
    )
    ends = ends[(ends >= min_reviews_before) & (ends <= len(ratings) - min_reviews_after)]
    return int(ends[0]) if len(ends) else None


def simulate_hotels(effect: float) -> pl.DataFrame:
    """Simulate the reviews and replies of all hotels, where replying adds ``effect`` stars."""
    names = [" ".join(words) for words in product(_NAME_PREFIXES, _NAME_SUFFIXES)]
    hotels = [_simulate_hotel(name, number, effect) for number, name in enumerate(names)]
    return pl.concat(hotels).sort("subject", "time")


def _simulate_hotel(name: str, number: int, effect: float) -> pl.DataFrame:
    """Return the reviews and replies of one hotel, seeded by ``number``.

    With an even ``number``, the hotel begins replying after a rating drop, which adds ``effect``
    stars to its expected rating. With an odd ``number``, it never replies.
    """
    rng = np.random.default_rng([_SEED, number])
    size, quality = int(rng.integers(320, 480)), rng.normal(0, 0.12)
    level = compute_expected_rating(quality, _RATING_SHARES) - _TRIGGER_RATING_DROP
    start = None
    while start is None:
        latent = quality + rng.normal(size=size)
        untreated_ratings = convert_latent_to_stars(latent, _RATING_SHARES)
        drop_index = find_first_rating_drop(
            untreated_ratings,
            level,
            min_reviews_before=_MIN_REVIEWS_PER_SIDE,
            min_reviews_after=_MIN_REVIEWS_PER_SIDE,
        )
        start = size if number % 2 else drop_index
    is_treated = (np.arange(size) >= start) & (effect != 0)
    ratings = convert_latent_to_stars(
        latent + is_treated * solve_latent_shift(effect, quality, _RATING_SHARES), _RATING_SHARES
    )
    minutes = np.sort(rng.integers(0, _DAY_COUNT * 1440, size))
    reply_minutes = minutes + (60 * rng.lognormal(2.5, 0.9, size)).astype(int)
    first_reply_index = None
    if start < size:  # The manager begins with the latest complaint.
        first_reply_index = np.flatnonzero(ratings[:start] <= DEFAULT_NEGATIVE_THRESHOLD)[-1]
        reply_minutes[first_reply_index] = minutes[start - 1]

    # Each hotel has a main complaint. Effective replies remove it, and lengthen the others.
    main_complaint = rng.choice(COMPLAINT_TOPICS)
    texts: list[str] = []
    replies: list[str | None] = []
    for index, stars in enumerate(ratings):
        topic = (
            main_complaint
            if not is_treated[index] and rng.random() < 0.55
            else rng.choice(COMPLAINT_TOPICS)
        )
        if stars > DEFAULT_NEGATIVE_THRESHOLD:
            texts.append(generate_praise(rng))
            replies.append(None)
        else:
            texts.append(
                generate_complaint(
                    rng, topic, detailed=bool(rng.random() < 0.25 + 0.4 * is_treated[index])
                )
            )
            is_answered = rng.random() < _REPLY_RATES.get(topic, _DEFAULT_REPLY_RATE)
            replies.append(
                format_reply(topic)
                if index == first_reply_index or (index >= start and is_answered)
                else None
            )

    def to_timestamp(column: pl.Series) -> pl.Expr:
        return pl.lit(_START_TIME) + pl.duration(minutes=pl.lit(column))

    table = pl.DataFrame(
        {"rating": ratings.astype(np.int8), "text": texts, "reply_text": replies},
        schema_overrides={"reply_text": pl.String},
    )
    return table.select(
        pl.lit(name).alias("subject"),
        to_timestamp(pl.Series(minutes)).alias("time"),
        pl.all(),
        reply_time=pl.when(pl.col("reply_text").is_not_null()).then(
            to_timestamp(pl.Series(reply_minutes))
        ),
    )
