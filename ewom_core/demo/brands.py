"""Eight weeks of simulated posts about four fictional delivery apps.

Planted: Nibblo charges cards twice for two days, its support is weak, it is poor in Texas,
and negative posts get ``NEGATIVE_REPOST_RATIO`` times the reposts.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from ewom_core.demo.post_generator import PostGenerator
from ewom_core.labels import FIVE_LABELS

CRISIS_BRAND = "Nibblo"
CRISIS_INTERVAL = (datetime(2024, 4, 24, 14, tzinfo=UTC), datetime(2024, 4, 26, 14, tzinfo=UTC))
NEGATIVE_REPOST_RATIO = 2.0

_START_TIME = datetime(2024, 3, 4, tzinfo=UTC)
_DAY_COUNT = 56
_AUTHOR_COUNT = 5000
_TOPICS = ("delivery", "food", "app", "support", "fees", "billing")
_TOPIC_SHARES = (0.28, 0.21, 0.17, 0.17, 0.15, 0.02)
# Posts a day, and the mean latent sentiment on each topic.
_BRANDS = {
    "Nibblo": (48, (0.4, 0.45, 0.4, -0.6, 0.1, 0.0)),
    "Dashwick": (38, (-0.3, 0.1, 0.2, 0.2, 0.2, 0.0)),
    "Platterly": (30, (0.5, 0.7, 0.3, 0.8, -0.4, 0.0)),
    "Munchkite": (22, (0.2, 0.0, -0.8, 0.2, 0.7, 0.0)),
}
_LABEL_THRESHOLDS = (-1.35, -0.4, 0.35, 1.5)
_CRISIS_POSTS_PER_DAY = 90
_WEEKDAY_MULTIPLIERS = (0.85, 0.85, 0.9, 0.95, 1.2, 1.2, 1.05)


class _BrandPostGenerator(PostGenerator):
    """Generates distinct posts about brands, by authors who each have a region."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed, "brand_phrases", _AUTHOR_COUNT)
        places = self._phrases["any"]["places"]
        regions = [region for region, spellings in places.items() for _ in spellings]
        self.regions = [self._sample_item(regions) for _ in range(_AUTHOR_COUNT)]
        self.locations = [
            self._sample_item(places[region]) if self._sample_bernoulli(0.85) else None
            for region in self.regions
        ]

    def generate_post(self, author: int, brand: str, topic: str, label: str) -> str:
        """Return a new text by ``author`` on ``topic`` of ``brand``, expressing ``label``."""
        polarity, style, filler = (
            label.removeprefix("very "),
            self._author_styles[author],
            self._phrases["any"],
        )
        while True:
            parts = [self._sample_item(self._phrases[polarity][topic])]
            if self._sample_bernoulli(0.2):
                parts[0] = f"{self._sample_item(filler['openers'])} {parts[0]}"
            if self._sample_bernoulli(0.7):
                parts.insert(self._sample_item([0, 1]), self._sample_item(filler["settings"]))
            if label != polarity or self._sample_bernoulli(style.verbosity / 2):
                parts.append(self._sample_item(self._phrases[label]["closers"]))
            slots = {
                "food": self._sample_item(filler["food"]),
                "minutes": str(self._sample_item(range(35, 100, 5))),
                "few": str(self._sample_item(range(9, 25))),
                "number": str(self._sample_item(range(10_000, 99_999))),
                "days": str(self._sample_item(range(2, 9))),
                "dollars": str(self._sample_item(range(9, 40))),
            }
            text = self._apply_author_style(
                self._fill_template(". ".join(parts), slots).replace("?.", "?"), label, style
            )
            text = f"@{brand} {text}" if self._sample_bernoulli(0.75) else f"{text} @{brand}"
            if text.lower() not in self._seen_texts:
                self._seen_texts.add(text.lower())
                return text


def simulate_brands(seed: int = 7) -> pl.DataFrame:
    """Simulate the demo's posts and reposts. The same ``seed`` gives the same table."""
    rng, generator = np.random.default_rng(seed), _BrandPostGenerator(seed)
    followers = rng.lognormal(5.5, 1.5, _AUTHOR_COUNT).astype(int)
    posts: list[dict[str, Any]] = []

    def append_post(time: datetime, brand: str, author: int, **fields: Any) -> None:
        profile = {"author": f"diner_{author:04}", "place": generator.locations[author]}
        posts.append({"time": time, "subject": brand, **fields, **profile})
        posts[-1]["followers"] = int(followers[author])

    for time, brand, topic, mean_sentiment in _sample_post_events(rng):
        author = int(rng.integers(_AUTHOR_COUNT))
        mean_sentiment -= 0.9 * (brand == CRISIS_BRAND and generator.regions[author] == "Texas")
        label = FIVE_LABELS[np.searchsorted(_LABEL_THRESHOLDS, rng.normal(mean_sentiment))]
        text = generator.generate_post(author, brand, topic, label)
        expected_reposts = (
            0.02
            * (1 + followers[author]) ** 0.6
            * (NEGATIVE_REPOST_RATIO if "negative" in label else 1)
        )
        reposts = int(rng.poisson(expected_reposts * rng.gamma(0.7, 1 / 0.7)))
        append_post(time, brand, author, text=text, label=label, reposts=reposts)
        # An export catches only a few of a post's reposts.
        for reposter in rng.integers(_AUTHOR_COUNT, size=reposts // 12):
            repost_time = time + timedelta(seconds=int(rng.exponential(5000)))
            copy = f"RT @diner_{author:04}: {text}"
            append_post(repost_time, brand, int(reposter), text=copy, label=label, reposts=0)
    table = pl.DataFrame(posts, schema_overrides={"place": pl.String})
    return table.filter(pl.col("time") < _START_TIME + timedelta(_DAY_COUNT)).sort("time", "text")


def _sample_post_events(rng: np.random.Generator) -> list[tuple[datetime, str, str, float]]:
    """Draw the time, brand, topic and mean sentiment of every original post."""
    events = []
    for hour in range(24 * _DAY_COUNT):
        start = _START_TIME + timedelta(hours=hour)
        # Busiest in the American evening.
        hourly_share = (
            _WEEKDAY_MULTIPLIERS[start.weekday()]
            * (1 + 0.8 * np.cos((hour - 22) * np.pi / 12))
            / 24
        )
        hourly = [
            (brand, _TOPICS[topic], topic_means[topic])
            for brand, (daily, topic_means) in _BRANDS.items()
            for topic in rng.choice(
                len(_TOPICS), rng.poisson(daily * hourly_share), p=_TOPIC_SHARES
            )
        ]
        if CRISIS_INTERVAL[0] <= start < CRISIS_INTERVAL[1]:
            hourly += [(CRISIS_BRAND, "billing", -1.5)] * rng.poisson(
                _CRISIS_POSTS_PER_DAY * hourly_share
            )
        events += [(start + timedelta(seconds=int(rng.integers(3600))), *post) for post in hourly]
    return events
