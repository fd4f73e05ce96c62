"""Data augmentation that swaps company names, so that the student is invariant to them."""

import random
import re

from ewom_core.sentiment.models.entity_masking import load_brand_names

BRANDS = (*load_brand_names()["any_case"], *load_brand_names()["as_written"])

_SWAP_SHARE = 0.8
_UNMASK_SHARE = 0.15


class NameSwapper:
    """Replaces brands, bare ``tickers`` and some cashtag placeholders with random names."""

    def __init__(self, tickers: list[str]) -> None:
        self._tickers = tickers
        self._known_names = {*BRANDS, *tickers, *map(str.lower, load_brand_names()["any_case"])}
        phrases = "|".join(re.escape(brand) for brand in BRANDS if not brand.isalpha())
        self._pattern = re.compile(rf"\$ticker|(?=[A-Z])(?:{phrases})|\w+")

    def __call__(self, text: str, rng: random.Random) -> str:
        """Return ``text`` with each distinct name replaced consistently, drawing from ``rng``."""
        if rng.random() > _SWAP_SHARE:
            return text
        unmask = rng.random() < _UNMASK_SHARE
        replacements: dict[str, str] = {}

        def swap_name(match: re.Match[str]) -> str:
            word = match[0]
            if word not in self._known_names and not (unmask and word == "$ticker"):
                return word
            is_ticker_like = word.isupper() or word == "$ticker"
            candidates = (
                self._tickers if rng.random() < (0.7 if is_ticker_like else 0.1) else BRANDS
            )
            return replacements.setdefault(word.lower(), rng.choice(candidates))

        return self._pattern.sub(swap_name, text)
