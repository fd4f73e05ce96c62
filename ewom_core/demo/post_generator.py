"""Generation of simulated posts from phrase templates."""

import random
import re
import tomllib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

_ALTERNATIVES_PATTERN = re.compile(r"\{([^{}]*)\}")
_PLACEHOLDER_PATTERN = re.compile(r"<(\w+)>")
_LONG_WORD_PATTERN = re.compile(r"(?<![\w$#])[a-z]{6,}\b")
_AUTHOR_COUNT = 900
_NEWS_ACCOUNT_COUNT = 40


def load_demo_toml(name: str) -> dict[str, Any]:
    """Return the parsed file ``name``.toml of this package."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True, slots=True)
class MarketSnapshot:
    """What an author can know. Before the open, ``price_change`` is the last session's."""

    ticker: str
    local_time: datetime
    price: float
    price_change: float
    is_meme_period: bool


@dataclass(frozen=True, slots=True)
class AuthorStyle:
    """The probability, per post, of each of an author's writing habits."""

    lower_case: float
    emoji: float
    typo: float
    verbosity: float


class PostGenerator:
    """Base class: ``author_count`` authors with fixed styles, and the phrases in ``file_stem``."""

    def __init__(self, seed: int, file_stem: str, author_count: int) -> None:
        self._random = random.Random(seed)
        self._phrases = load_demo_toml(file_stem)
        self._seen_texts: set[str] = set()
        self._author_styles = [
            AuthorStyle(
                lower_case=self._sample_item([0, 0, 0.9]),
                emoji=self._sample_item([0, 0, 0.2, 0.7]),
                typo=self._sample_item([0, 0.03, 0.2]),
                verbosity=self._sample_item([0.15, 0.4, 0.7]),
            )
            for _ in range(author_count)
        ]

    def _apply_author_style(self, text: str, label: str, style: AuthorStyle) -> str:
        """Randomize the case, end punctuation, typos and emoji of ``text`` by ``style``."""
        if self._sample_bernoulli(style.lower_case):
            text = re.sub(r"(?<![$\w])[A-Z]\w*", lambda word: word[0].lower(), text)
        else:
            text = re.sub(r"(^|[.?] )[a-z]", lambda start: start[0].upper(), text)
            if text[-1].isalnum() and "#" not in text:
                text += self._sample_item(["", ".", "." if label == "neutral" else "!"])
        if self._sample_bernoulli(style.typo) and (words := _LONG_WORD_PATTERN.findall(text)):
            word = self._sample_item(words)
            index = self._sample_item(range(1, len(word) - 2))
            text = text.replace(
                word, word[:index] + word[index + 1] + word[index] + word[index + 2 :], 1
            )
        if self._sample_bernoulli(style.emoji):
            text += " " + self._sample_item(self._phrases[label]["emoji"]) * self._sample_item(
                [1, 1, 1, 2, 3]
            )
        return text

    def _fill_template(self, template: str, placeholders: dict[str, str]) -> str:
        """Substitute ``placeholders`` in ``template``, then sample each group of alternatives."""
        text = _PLACEHOLDER_PATTERN.sub(lambda slot: placeholders[slot[1]], template)
        while "{" in text:
            text = _ALTERNATIVES_PATTERN.sub(
                lambda options: self._sample_item(options[1].split("|")), text
            )
        return text

    def _sample_bernoulli(self, probability: float) -> bool:
        return self._random.random() < probability

    def _sample_item(self, options: Any) -> Any:
        # Of Python's generator, only random() is promised to give the same stream in every release.
        return options[int(self._random.random() * len(options))]


class StockPostGenerator(PostGenerator):
    """Generates distinct posts about stocks."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed, "phrases", _AUTHOR_COUNT)
        self._companies = load_demo_toml("companies")

    def generate_post(self, label: str, snapshot: MarketSnapshot) -> tuple[str, str]:
        """Return an author's name and a new text that expresses ``label`` about ``snapshot``."""
        while True:
            placeholders = self._build_placeholder_values(label, snapshot)
            is_news = self._sample_bernoulli(0.04 if snapshot.is_meme_period else 0.16)
            if is_news:
                author = _AUTHOR_COUNT + self._sample_item(range(_NEWS_ACCOUNT_COUNT))
                text = self._fill_template(
                    self._sample_item(self._phrases[label]["news"]), placeholders
                )
            else:
                # Squaring makes a few authors prolific, as on any forum.
                author = int(_AUTHOR_COUNT * self._random.random() ** 2)
                text = self._generate_opinion(
                    label, snapshot, placeholders, self._author_styles[author]
                )
            if placeholders["tag"] not in text:
                starts_with_tag = not is_news and self._sample_bernoulli(0.7)
                text = (
                    f"{placeholders['tag']} {text}"
                    if starts_with_tag
                    else f"{text} {placeholders['tag']}"
                )
            if text.lower() not in self._seen_texts:
                self._seen_texts.add(text.lower())
                return f"{'wire' if is_news else 'trader'}_{author:04}", text

    def _generate_opinion(
        self, label: str, snapshot: MarketSnapshot, placeholders: dict[str, str], style: AuthorStyle
    ) -> str:
        """Compose a post with the sentiment ``label`` from phrases that suit ``snapshot``."""
        phrases, common_phrases = self._phrases[label], self._phrases["any"]
        if snapshot.is_meme_period and self._sample_bernoulli(0.55):
            parts = [self._sample_item(phrases["frenzy"])]
        elif abs(snapshot.price_change) > 0.01 and self._sample_bernoulli(0.22):
            parts = [
                self._sample_item(phrases["rising" if snapshot.price_change > 0 else "falling"])
            ]
        else:
            parts = [self._sample_item(phrases["views"])]
        if self._sample_bernoulli(0.15):
            parts[0] = f"{self._sample_item(common_phrases['openers'])} {parts[0]}"
        if self._sample_bernoulli(style.verbosity / 2):
            parts.append(
                self._sample_item([view for view in phrases["views"] if view not in parts[0]])
            )
        if self._sample_bernoulli(style.verbosity):
            parts.append(self._sample_item(phrases["asides"]))
        if self._sample_bernoulli(0.12):
            parts.append(self._sample_item(common_phrases["closers"]))
        text = ". ".join(self._fill_template(part, placeholders) for part in parts).replace(
            "?.", "?"
        )
        return self._apply_author_style(text, label, style)

    def _build_placeholder_values(self, label: str, snapshot: MarketSnapshot) -> dict[str, str]:
        """Return template values (story, prices, dates) for ``label`` and ``snapshot``."""
        company, time = self._companies[snapshot.ticker], snapshot.local_time
        # One story runs for a fortnight, so a day's posts talk about the same news.
        stories = company[label]
        target_distance = 0.06 + 0.2 * self._random.random() ** 2
        return {
            "story": stories[time.timetuple().tm_yday // 14 % len(stories)],
            "tag": f"${snapshot.ticker}",
            "name": company["name"],
            "product": self._sample_item(company["products"]),
            "worry": self._sample_item(company["worries"]),
            "price": self._sample_item(["${:.2f}", "{:.2f}", "${:.0f}"]).format(snapshot.price),
            "level": f"${snapshot.price:.0f}",
            "above": f"${snapshot.price * (1 + target_distance):.0f}",
            "below": f"${snapshot.price * (1 - target_distance):.0f}",
            "move": f"{abs(snapshot.price_change):.1%}",
            "shares": str(self._sample_item([10, 15, 20, 25, 40, 50, 75, 100, 150, 200, 500])),
            "month": f"{time:%B}",
            "weekday": f"{time:%A}",
            "quarter": f"Q{(time.month + 2) // 3}",
        }
