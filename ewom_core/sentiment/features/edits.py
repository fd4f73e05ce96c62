"""Manual edits to the word lists and the lexicon, and their JSON file format."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ewom_core.errors import InvalidInputError, validate_choice
from ewom_core.formatting import format_list
from ewom_core.sentiment.features.taxonomy import ASPECTS, SENTIMENT_GROUPS, load_word_lists
from ewom_core.text.stop_words import NEGATORS

FORMAT_VERSION = 1
MAX_EDITS_BYTES = 1_000_000
SHIFTER_TYPES = ("negators", "intensifiers", "diminishers")
"""The lists of valence shifters, in the order of the shifted ``FORMS`` that they produce."""

_FORMAT_NAME = "ewom-feature-edits"


def _load_default_synonyms() -> dict[str, tuple[str, ...]]:
    return load_word_lists("synonyms")


def _load_default_shifters() -> dict[str, tuple[str, ...]]:
    return {"negators": tuple(sorted(NEGATORS)), **load_word_lists("shifters")}


@dataclass(frozen=True, slots=True)
class LexiconEdits:
    """The steps that the paper's authors did manually. Invalid ones raise ``InvalidInputError``."""

    synonyms: Mapping[str, Sequence[str]] = field(default_factory=_load_default_synonyms)
    """The words that count as one term, by the term's name."""
    shifters: Mapping[str, Sequence[str]] = field(default_factory=_load_default_shifters)
    """The words of each of ``SHIFTER_TYPES``."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """Overrides of the sentiment group, by feature name."""
    aspects: Mapping[str, str] = field(default_factory=dict)
    """Overrides of the aspect, by term name."""

    def __post_init__(self) -> None:
        for parameter, values, choices in (
            ("groups", self.groups.values(), SENTIMENT_GROUPS),
            ("aspects", self.aspects.values(), ASPECTS),
            ("shifters", self.shifters, SHIFTER_TYPES),
        ):
            for value in values:
                validate_choice(parameter, value, choices)
        _validate_word_lists("synonyms", [{name, *words} for name, words in self.synonyms.items()])
        _validate_word_lists("shifters", self.shifters.values())

    @property
    def is_default(self) -> bool:
        """Whether these are the bundled word lists, with no override."""
        return self == LexiconEdits()

    @property
    def shifter_forms(self) -> dict[str, int]:
        """By shifter, the index in ``FORMS`` of the form that it gives to the following words."""
        return {
            word: form
            for form, name in enumerate(SHIFTER_TYPES, 1)
            for word in self.shifters.get(name, ())
        }

    def to_json(self) -> str:
        """Serialize the edits in the file format that ``parse_edits`` reads."""
        document = {
            "format": _FORMAT_NAME,
            "version": FORMAT_VERSION,
            "synonyms": self.synonyms,
            "shifters": self.shifters,
            "groups": self.groups,
            "aspects": self.aspects,
        }
        return json.dumps(document, ensure_ascii=False, indent=1)


def _validate_word_lists(parameter: str, word_lists: Iterable[Collection[str]]) -> None:
    """Raise ``InvalidInputError`` unless every entry is one word that is in only one list."""
    counts = Counter(word for words in word_lists for word in set(words))
    if phrases := [word for word in counts if len(word.split()) != 1]:
        raise InvalidInputError(f"`{parameter}` must hold single words, got “{phrases[0]}”.")
    if duplicates := sorted(word for word, count in counts.items() if count > 1):
        raise InvalidInputError(
            f"More than one list of `{parameter}` holds {format_list(duplicates)}. "
            "Keep each word in one list."
        )


def normalize_term(text: str) -> str:
    """Return ``text`` as the lexicon spells it: lowercase, single spaces, ASCII apostrophes."""
    return " ".join(text.lower().replace("’", "'").replace("\ufe0f", "").split())


def split_words(text: str) -> tuple[str, ...]:
    """Split ``text`` at commas and whitespace, and normalize each word."""
    return tuple(normalize_term(text.replace(",", " ")).split())


def parse_edits(content: bytes) -> LexiconEdits:
    """Parse the JSON of ``LexiconEdits.to_json``. An omitted section keeps its default.

    Raises ``InvalidInputError`` if ``content`` is too large, malformed or of a newer version.
    """
    if len(content) > MAX_EDITS_BYTES:
        raise InvalidInputError(f"The `edits` file exceeds the limit of {MAX_EDITS_BYTES:,} bytes.")
    try:
        document = json.loads(content)
        if document.pop("format") != _FORMAT_NAME:
            raise ValueError("unknown format")
        if (version := document.pop("version")) > FORMAT_VERSION:
            raise InvalidInputError(
                f"The `edits` file has version {version}, from a newer eWOM Lab. "
                "Upgrade eWOM Lab to open it."
            )
        edits = LexiconEdits(
            synonyms=_parse_word_lists(document.pop("synonyms", _load_default_synonyms())),
            shifters=_parse_word_lists(document.pop("shifters", _load_default_shifters())),
            groups=_parse_overrides(document.pop("groups", {})),
            aspects=_parse_overrides(document.pop("aspects", {})),
        )
        if document:
            raise ValueError(f"unknown sections {list(document)}")
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise InvalidInputError(
            f"The `edits` file is not valid JSON of the format “{_FORMAT_NAME}”, whose sections "
            "are synonyms, shifters, groups and aspects."
        ) from error
    return edits


def load_edits(path: str | Path) -> LexiconEdits:
    """Read and parse the edits at ``path``. Raises ``InvalidInputError`` if either fails."""
    try:
        with Path(path).open("rb") as file:
            return parse_edits(file.read(MAX_EDITS_BYTES + 1))
    except OSError as error:
        message = f"The `edits` file {path} cannot be read: {error.strerror}."
        raise InvalidInputError(message) from error


def _parse_word_lists(section: dict[str, Any]) -> dict[str, tuple[str, ...]]:
    """Map each normalized key of ``section`` to its words, given as a string or a list."""
    return {
        normalize_term(name): split_words(words if isinstance(words, str) else " ".join(words))
        for name, words in section.items()
    }


def _parse_overrides(section: dict[str, Any]) -> dict[str, str]:
    return {normalize_term(name): normalize_term(value) for name, value in section.items()}
