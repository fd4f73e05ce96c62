"""Masking of company names, so that a company's reputation does not bias a text's score."""

import json
import re
import tomllib
from functools import cache
from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent

TICKERS_FILE = "tickers.json"
# A real name is closer to the training data than a placeholder. Selected on validation rows.
REPLACEMENT_NAME = "Philips"


@cache
def load_brand_names() -> dict[str, list[str]]:
    """Return the case-insensitive names as ``any_case``, and the others as ``as_written``."""
    lists = tomllib.loads((_PACKAGE_DIRECTORY / "companies.toml").read_text("utf-8"))
    return {kind: re.split(r",\s", names.strip()) for kind, names in lists.items()}


@cache
def load_common_tickers() -> list[str]:
    """Return the tickers that the training posts write mostly as cashtags, and seldom as words."""
    return json.loads(
        (_PACKAGE_DIRECTORY.parent / "weights/accurate" / TICKERS_FILE).read_text("utf-8")
    )


@cache
def _build_entity_matcher() -> tuple[re.Pattern[str], set[str], set[str]]:
    """Return a pattern for candidates, the lowercased names, and the case-sensitive names."""
    any_case, as_written = load_brand_names()["any_case"], load_brand_names()["as_written"]
    phrases = [name for name in any_case + as_written if not name.isalnum()]
    longest_first = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
    pattern = re.compile(rf"(?i)\b(?:{longest_first})\b|\w+")
    return pattern, {name.lower() for name in any_case}, {*as_written, *load_common_tickers()}


def mask_entities(text: str) -> str:
    """Replace each listed brand and uppercase common ticker with ``REPLACEMENT_NAME``."""
    pattern, any_case, as_written = _build_entity_matcher()

    def mask_match(match: re.Match[str]) -> str:
        word = match[0]
        return REPLACEMENT_NAME if word in as_written or word.lower() in any_case else word

    return pattern.sub(mask_match, text)
