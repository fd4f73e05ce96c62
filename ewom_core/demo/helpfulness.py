"""Simulated reviews of 60 fictional films, with planted effects on votes and a planted campaign.

A review's helpful share rises if it is early, if it is comparative, and if the film is a
documentary. The column ``planted`` names what was done to a review.
"""

from datetime import date, timedelta
from itertools import product

import numpy as np
import polars as pl

from ewom_core.analyses.credibility.flags import CredibilityAssessment
from ewom_core.analyses.helpfulness.features import GENRE_COLUMN_PREFIX
from ewom_core.analyses.helpfulness.study import HelpfulnessStudy
from ewom_core.data.dataset import ROW_INDEX_COLUMN, Dataset
from ewom_core.demo import film_texts

TIMELINESS_BOOST, TIMELINESS_DECAY = 0.3, 0.05
COMPARATIVE_STYLE_EFFECT = 0.15
DOCUMENTARY_EFFECT = 0.12
CAMPAIGN_SIZE, CAMPAIGN_REPLACEMENT_RATE = 20, 0.3

_SEED = 1
_BASE_HELPFUL_SHARE, _NOISE_SCALE = 0.35, 0.06
_DAY_COUNT, _AUTHOR_COUNT = 150, 900
_RATING_MISMATCH_RATE = 0.04
_GENRES = ("action", "comedy", "drama", "horror", "documentary", "action|comedy", "comedy|drama")
_TITLE_ADJECTIVES = (
    "Amber",
    "Broken",
    "Distant",
    "Frozen",
    "Hidden",
    "Hollow",
    "Last",
    "Paper",
    "Red",
    "Wild",
)
_TITLE_NOUNS = ("Harbour", "Lantern", "Meadow", "Orbit", "River", "Signal")
_CAMPAIGN_FILM = "Hollow Orbit"


def simulate_votes() -> tuple[pl.DataFrame, pl.DataFrame]:
    """Simulate the demo, and return its reviews and its films."""
    rng = np.random.default_rng(_SEED)
    titles = rng.permutation(
        [" ".join(words) for words in product(_TITLE_ADJECTIVES, _TITLE_NOUNS)]
    ).tolist()
    films = [
        (title, _GENRES[index % len(_GENRES)], date(2022, 1, 7) + timedelta(weeks=2 * index))
        for index, title in enumerate(titles)
    ]
    reviews = [review for film in films for review in _simulate_film_reviews(rng, *film)]
    return (
        pl.DataFrame(reviews, infer_schema_length=None).sort("time", "subject", "author"),
        pl.DataFrame(films, ["subject", "genres", "release_date"], orient="row"),
    )


def _simulate_film_reviews(
    rng: np.random.Generator, title: str, genres: str, released: date
) -> list[dict]:
    """Return review rows with votes for one film; ``planted`` names a row's injected pattern."""
    quality = 2.2 if title == _CAMPAIGN_FILM else rng.normal(3.4, 0.6)
    drafts = []
    for author in rng.choice(_AUTHOR_COUNT, rng.integers(35, 65), replace=False):
        stars = int(np.clip(round(rng.normal(quality, 1)), 1, 5))
        is_comparative = rng.random() < 0.4
        text, planted = (
            film_texts.generate_review(rng, stars, is_comparative=is_comparative),
            "weighs" if is_comparative else None,
        )
        if stars in (1, 5) and not is_comparative and rng.random() < _RATING_MISMATCH_RATE:
            stars, planted = 6 - stars, "wrong stars"
        drafts.append(
            (int(_DAY_COUNT * rng.random() ** 2), f"viewer{author}", stars, text, planted)
        )
    for number in range(CAMPAIGN_SIZE * (title == _CAMPAIGN_FILM)):
        text = film_texts.replace_random_words(
            rng, film_texts.CAMPAIGN_TEXT, CAMPAIGN_REPLACEMENT_RATE
        )
        drafts.append(
            (70 + int(rng.integers(7)), f"viewer{_AUTHOR_COUNT + number}", 5, text, "campaign")
        )

    reviews = []
    for days, name, stars, text, planted in drafts:
        share = (
            _BASE_HELPFUL_SHARE
            + TIMELINESS_BOOST * np.exp(-TIMELINESS_DECAY * days)
            + rng.normal(0, _NOISE_SCALE)
        )
        share += COMPARATIVE_STYLE_EFFECT * (planted == "weighs") + DOCUMENTARY_EFFECT * (
            genres == "documentary"
        )
        # Early reviews are seen by more people, and so gather more votes.
        votes = int(rng.poisson(rng.gamma(1.5, 4 + 30 * np.exp(-days / 40))))
        reviews.append(
            {
                "subject": title,
                "time": released + timedelta(days),
                "author": name,
                "rating": stars,
                "text": text,
                "helpful_votes": int(rng.binomial(votes, np.clip(share, 0, 1))),
                "total_votes": votes,
                "planted": planted,
            }
        )
    return reviews


def _join_ground_truth(rows: pl.DataFrame, posts: Dataset) -> pl.DataFrame:
    return rows.join(posts.rows.select(ROW_INDEX_COLUMN, "planted").collect(), on=ROW_INDEX_COLUMN)


def compare_planted_effects(study: HelpfulnessStudy) -> pl.DataFrame:
    """Return each planted effect on the helpful share, with HelpMeter's estimate in ``study``."""
    model = study.helpmeter
    rows = _join_ground_truth(
        study.eligible_reviews.with_columns(**model.compute_components(study.eligible_reviews)),
        study.reviews.posts,
    )

    def compute_mean_difference(component: str, condition: pl.Expr) -> float | None:
        if not {component, *condition.meta.root_names()} <= set(rows.columns):
            return None
        return rows.select(
            pl.col(component).filter(condition).mean() - pl.col(component).filter(~condition).mean()
        ).item()

    effects = [
        ("Appearing on the first day", TIMELINESS_BOOST, model.first_day_boost),
        ("Its decay, a day", TIMELINESS_DECAY, model.decay_rate),
        (
            "Comparing and qualifying",
            COMPARATIVE_STYLE_EFFECT,
            compute_mean_difference("style", pl.col("planted").eq_missing("weighs")),
        ),
        (
            "Reviewing a documentary",
            DOCUMENTARY_EFFECT,
            compute_mean_difference("expertise", pl.col(f"{GENRE_COLUMN_PREFIX}documentary") == 1),
        ),
    ]
    schema = {"effect": pl.String, "planted": pl.Float64, "found": pl.Float64}
    return pl.DataFrame(effects, schema, orient="row")


def evaluate_planted_detection(credibility: CredibilityAssessment, posts: Dataset) -> pl.DataFrame:
    """Count, for each flag in ``credibility``, the planted ``posts``, hits and false alarms."""
    rows = _join_ground_truth(credibility.rows, posts)
    return pl.concat(
        rows.select(
            sign=pl.lit(name),
            planted=(planted := pl.col("planted").eq_missing(kind)).sum(),
            found=(planted & pl.col(flag_column)).sum(),
            false_alarms=(~planted & pl.col(flag_column)).sum(),
        )
        for flag_column, kind, name in (
            ("copied", "campaign", "The campaign, by its wording"),
            ("burst", "campaign", "The campaign, as a burst"),
            ("mismatch", "wrong stars", "Rating–text mismatch"),
        )
    )
