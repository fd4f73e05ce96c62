"""Simulated reviews and daily sales of 40 fictional films.

Each star of a day's mean rating raises the next day's log sales by the value in
``datasets.PLANTED_EFFECTS``, and the rise then decays. The no-effect demo uses the same random
numbers.
"""

from datetime import date
from itertools import product

import numpy as np
import polars as pl

from ewom_core.stats.regression import FloatArray

_START_DATE = np.datetime64(date(2023, 1, 6))
_WEEKDAY_LOG_EFFECTS = np.log([0.55, 0.62, 0.52, 0.56, 1.5, 2.1, 1.45])
_SALES_PERSISTENCE, _NOISE_SCALE, _SENTIMENT_PERSISTENCE = 0.6, 0.05, 0.5
_TITLE_ADJECTIVES = (
    "Amber",
    "Broken",
    "Distant",
    "Electric",
    "Hollow",
    "Last",
    "Paper",
    "Quiet",
    "Salt",
    "Wild",
)
_TITLE_NOUNS = (
    "Harbour",
    "Orchard",
    "Signal",
    "Winter",
    "Engine",
    "Meridian",
    "Lantern",
    "Frontier",
)
# Two ways to dislike a film and two to like it: the factors that S-PLSA should find.
_FACTOR_WORDS = (
    ("awful", "terrible", "stupid", "horrible", "annoying", "ridiculous", "pathetic", "painful"),
    ("boring", "dull", "tedious", "predictable", "bland", "forgettable", "slow", "flat"),
    ("fun", "funny", "entertaining", "enjoyable", "charming", "hilarious", "cute", "sweet"),
    (
        "brilliant",
        "beautiful",
        "superb",
        "stunning",
        "gripping",
        "powerful",
        "wonderful",
        "perfect",
    ),
)
_FILM_ASPECTS = ("story", "cast", "ending", "script", "music", "dialogue", "opening", "second half")
_REVIEW_TEMPLATES = (
    "The {part} is {0} and the {other} is {1}. Simply {2}.",
    "Saw it last night: {0}, {1} and {2}, above all the {part}.",
    "I found the {part} {0}. The {other} was {1}, even {2}.",
    "So {0}! Went for the {part}, which was {1} and {2}.",
)


def simulate_film_sales(
    effect: float,
    *,
    seed: int = 0,
    film_count: int = 40,
    day_count: int = 49,
    days_apart: int = 7,
    shared: float = 0.0,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return simulated reviews and sales, where one star adds ``effect`` to the next log sales.

    Films open ``days_apart`` days apart. Better films sell more, and more sales bring more reviews.
    ``shared`` is the share of each day's noise variance that all films have in common.
    """
    rng = np.random.default_rng(seed)
    common = rng.normal(size=(2, film_count * days_apart + day_count))
    reviews, sales = [], []
    for number, words in zip(
        range(film_count), product(_TITLE_NOUNS, _TITLE_ADJECTIVES), strict=False
    ):
        name, day = " ".join(words[::-1]), number * days_apart + np.arange(day_count)
        dates = _START_DATE + day.astype("timedelta64[D]")
        noise, sentiment_noise = np.sqrt(shared) * common[:, day] + np.sqrt(
            1 - shared
        ) * rng.normal(size=(2, day_count))
        quality = rng.normal(3.4, 0.35)
        log_baseline = (
            rng.normal(12, 0.5) + quality / 2 - rng.uniform(0.035, 0.06) * np.arange(day_count)
        )
        log_baseline += _WEEKDAY_LOG_EFFECTS[(_START_DATE.item().weekday() + day) % 7]
        review_days = np.arange(day_count).repeat(
            1 + rng.poisson(np.exp((log_baseline + _NOISE_SCALE * noise - 10) / 3))
        )
        latent_rating = quality + _apply_geometric_decay(
            0.55 * sentiment_noise, _SENTIMENT_PERSISTENCE
        )
        stars = np.clip(np.round(rng.normal(latent_rating[review_days], 0.7)), 1, 5)
        mean_stars = np.bincount(review_days, stars) / np.bincount(review_days)
        shocks = _NOISE_SCALE * noise + effect * np.append(0.0, mean_stars[:-1] - 3.4)
        amounts = np.exp(log_baseline + _apply_geometric_decay(shocks, _SALES_PERSISTENCE)).round()
        sales.append(pl.DataFrame({"subject": name, "date": dates, "sales": amounts}))
        review = {"subject": name, "time": dates[review_days], "rating": stars.astype(np.int8)}
        reviews.append(pl.DataFrame(review | {"text": _generate_review_texts(rng, stars)}))
    return pl.concat(reviews), pl.concat(sales)


def _apply_geometric_decay(shocks: FloatArray, persistence: float) -> FloatArray:
    return np.convolve(shocks, persistence ** np.arange(len(shocks)))[: len(shocks)]


def _generate_review_texts(rng: np.random.Generator, stars: FloatArray) -> list[str]:
    """Return a templated review per value of ``stars``, with words from a correlated factor."""
    factors = np.clip(np.round(rng.normal(0.8 * (stars - 1.2), 0.4)), 0, 3).astype(int)
    permutations = rng.random((len(stars), 2, 8)).argsort(axis=2)
    templates = rng.integers(len(_REVIEW_TEMPLATES), size=len(stars))
    return [
        _REVIEW_TEMPLATES[template].format(
            *(_FACTOR_WORDS[factor][index] for index in words[:3]),
            part=_FILM_ASPECTS[parts[0]],
            other=_FILM_ASPECTS[parts[1]],
        )
        for factor, template, (words, parts) in zip(factors, templates, permutations, strict=True)
    ]
