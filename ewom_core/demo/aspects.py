"""Simulated guesthouses and their guests, with planted strengths, weaknesses and preferences."""

import itertools

import numpy as np
import polars as pl

from ewom_core.analyses.recommender.study import RecommenderStudy

ASPECTS_DEMO_NAME = "aspects"

# For each aspect: its target nouns, then negative, neutral and positive descriptions.
_PHRASES = {
    "Rooms": (
        "the room|the bed|our suite|the bathroom",
        "awful|cramped and gloomy|terribly uncomfortable|a real disappointment",
        "ordinary|about average|much like any other",
        "lovely|wonderfully comfortable|spacious and beautiful|a delight",
    ),
    "Location": (
        "the location|the neighbourhood|the area",
        "terrible|bleak and unpleasant|a bad choice for sightseeing",
        "as described|ten minutes out|about average",
        "perfect|great for exploring|wonderful and very central",
    ),
    "Cleanliness": (
        "housekeeping|the cleaning|the carpet",
        "poor and careless|disgusting|awful, with stains everywhere",
        "about average|as expected|the usual standard",
        "excellent|spotless, which we loved|immaculate and fresh",
    ),
    "Service": (
        "the service|the manager|the concierge|our host",
        "rude|slow and unhelpful|cold and dismissive|the worst we have met",
        "businesslike|there when called|about average",
        "warm and friendly|outstanding|so kind and helpful",
    ),
    "Value": (
        "the price|the nightly rate|the cost",
        "far too high|a ridiculous rip off|outrageous and unfair",
        "as advertised|the same as elsewhere|about average",
        "a great bargain|excellent value|a very nice surprise",
    ),
    "Food": (
        "breakfast|the food|dinner|the buffet",
        "cold and tasteless|stale and horrible|badly overcooked",
        "the usual fare|served at eight|about average",
        "delicious|fresh and tasty|superb every day",
    ),
}
_OPENING_PHRASES = (
    "We stayed two nights|A weekend at this hotel|Our stay was for work|Stayed here in the spring"
    "|One night at the hotel|We stayed for a week|A family stay at the hotel"
)
ASPECTS = tuple(_PHRASES)
HOTELS = tuple(
    f"{name} {kind}"
    for kind, name in itertools.product(
        ("Inn", "Lodge", "House", "Court", "Rooms", "Manor"),
        ("Alder", "Birch", "Cedar", "Heron", "Juniper", "Linden", "Willow"),
    )
)
GUESTS = tuple(f"guest_{number:03}" for number in range(1, 361))

# Positions in ASPECTS. They follow from the names' order, so the page needs no file to know them.
_STRENGTHS = np.arange(len(HOTELS)) % len(ASPECTS)
_WEAKNESSES = (_STRENGTHS + 1 + np.arange(len(HOTELS)) // 6 % 5) % len(ASPECTS)
_PREFERRED_ASPECTS = np.arange(len(GUESTS)) % len(ASPECTS)


def simulate_guests(
    *, taste: float = 0.6, guests: int = len(GUESTS), seed: int = 0
) -> pl.DataFrame:
    """Simulate the reviews of the first ``guests`` guests, using ``seed``.

    Each guest mentions one preferred aspect most, and it has the weight ``taste`` in their rating.
    """
    rng = np.random.default_rng(seed)
    one_hot = np.eye(len(ASPECTS))
    strength_size, weakness_size = rng.uniform(0.9, 1.8, (2, len(HOTELS), 1))
    quality = strength_size * one_hot[_STRENGTHS] - weakness_size * one_hot[_WEAKNESSES]
    rows = []
    for guest, preferred in zip(GUESTS[:guests], one_hot[_PREFERRED_ASPECTS], strict=False):
        weights = taste * preferred + (1 - taste) / len(ASPECTS)
        user_bias = rng.normal(0, 0.3)
        for hotel in rng.choice(len(HOTELS), rng.integers(5, 16), replace=False):
            opinions = 0.3 + quality[hotel] + rng.normal(0, 0.7, len(ASPECTS))
            stars = 3.4 + user_bias + weights @ opinions + rng.normal(0, 0.3)
            mentioned = np.flatnonzero(rng.random(len(ASPECTS)) < 0.35 + 0.55 * preferred)
            parts = [str(rng.choice(_OPENING_PHRASES.split("|")))]
            for index in rng.permutation(mentioned):
                targets, *descriptions = (
                    options.split("|") for options in _PHRASES[ASPECTS[index]]
                )
                description = rng.choice(descriptions[np.digitize(opinions[index], (-0.3, 0.4))])
                parts.append(f"{rng.choice(targets)} was {description}".capitalize())
            rating = int(np.clip(round(stars), 1, 5))
            rows.append((HOTELS[hotel], guest, rating, ". ".join(parts) + "."))
    return pl.DataFrame(rows, ["subject", "author", "rating", "text"], orient="row")


def compare_planted_strengths(study: RecommenderStudy) -> pl.DataFrame:
    """Return each hotel's planted strength and weakness, with those that ``study`` detected."""
    planted = pl.DataFrame(
        {
            "subject": HOTELS,
            "planted_strength": np.take(ASPECTS, _STRENGTHS),
            "planted_weakness": np.take(ASPECTS, _WEAKNESSES),
        }
    )
    flag_count = pl.sum_horizontal(pl.col("^found_.*$").str.count_matches("[^,]+"))
    return (
        planted.join(study.products, "subject", maintain_order="left")
        .select(
            "subject",
            "planted_strength",
            pl.col("strengths").alias("found_strengths"),
            "planted_weakness",
            pl.col("weaknesses").alias("found_weaknesses"),
            strength_found=pl.col("strengths").str.contains(pl.col("planted_strength")),
            weakness_found=pl.col("weaknesses").str.contains(pl.col("planted_weakness")),
        )
        .with_columns(unplanted=flag_count - pl.col("strength_found") - pl.col("weakness_found"))
    )


def compare_planted_preferences(study: RecommenderStudy) -> pl.DataFrame:
    """Return each guest's planted preferred aspect, with the one that ``study`` weights most."""
    recommender = study.recommender
    estimated = pl.DataFrame(
        {
            "author": recommender.pairs.authors,
            "found_favourite": np.take(
                recommender.aspects, recommender.model.aspect_weights.argmax(axis=1)
            ),
        }
    )
    planted = pl.DataFrame(
        {"author": GUESTS, "planted_favourite": np.take(ASPECTS, _PREFERRED_ASPECTS)}
    )
    return planted.join(estimated, "author", maintain_order="left").with_columns(
        favourite_found=pl.col("planted_favourite") == pl.col("found_favourite")
    )
