"""The options of the brand monitor, of the urgency score and of the Inbox page."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import msgspec

from ewom_core.errors import validate_choice
from ewom_core.options import Option, Options, ScoringOptions, get_option_fields

TrendFrequency = Literal["day", "week", "month", "quarter"]
RegionLevel = Literal["state", "country"]

KeywordGroups = Mapping[str, tuple[str, ...]]
"""The words and phrases of each group, by its name."""


def parse_keywords(lines: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Parse ``lines`` such as ``Delays: late, delay`` or ``Delays=late,delay`` into groups.

    A group without a name takes its first word. Groups with the same name are merged.
    """
    groups: dict[str, tuple[str, ...]] = {}
    for line in filter(str.strip, lines):
        *prefix, word_list = re.split("[:=]", line, maxsplit=1)
        words = _split_words(word_list)
        name = "".join(prefix).strip() or "".join(words[:1])
        groups[name] = (*groups.get(name, ()), *words)
    return groups


def _split_words(text: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in re.split("[,;]", text) if word.strip())


class UrgencyWeights(Options, frozen=True, kw_only=True):
    """The weight of each urgency signal, and the half-life of recency."""

    intensity: Annotated[
        float,
        Option(
            "Intensity", "How surely and how strongly negative the post is.", key="intensity", ge=0
        ),
    ] = 2.0
    severity: Annotated[
        float,
        Option(
            "Severity",
            "Whether it complains, and how gravely: from no reproach up to blame.",
            key="severity",
            ge=0,
        ),
    ] = 4.0
    reach: Annotated[
        float,
        Option(
            "Reach", "The author's followers, or the post's reposts and likes.", key="reach", ge=0
        ),
    ] = 2.0
    recency: Annotated[
        float, Option("Recency", "How new it is, relative to the newest post.", key="recency", ge=0)
    ] = 2.0
    half_life: Annotated[
        float,
        Option(
            "Recency half-life in days",
            "The age at which recency is one half.",
            key="recency_days",
            gt=0,
        ),
    ] = 3.0

    @classmethod
    def from_mapping(cls, weights: Mapping[str, float]) -> Self:
        """Build from ``weights`` by name, ignoring letter case and accepting ``half-life``.

        Raises ``InvalidInputError`` if a name is unknown or a value is out of bounds.
        """
        values: dict[str, Any] = {
            name.lower().replace("-", "_"): value for name, value in weights.items()
        }
        for name in values:
            validate_choice("weights", name, get_option_fields(cls))
        return cls(**values)

    @property
    def overrides(self) -> dict[str, float]:
        """The values that differ from their defaults, by name."""
        return {
            name: value
            for name, field in get_option_fields(type(self)).items()
            if (value := getattr(self, name)) != field.default
        }


class BrandsOptions(ScoringOptions, frozen=True, kw_only=True):
    """The options of ``run_brands``."""

    brand: Annotated[
        str | None,
        Option(
            "Your brand",
            "The brand that the verdict is about.",
            key="brand",
            metavar="NAME",
            default_text="the most discussed",
        ),
    ] = None
    against: Annotated[
        str | None,
        Option(
            "Compared with",
            "One competitor.",
            key="against",
            metavar="NAME",
            default_text="all the others",
        ),
    ] = None
    every: Annotated[
        TrendFrequency | None,
        Option(
            "Trend frequency",
            "The period of each point in the trend.",
            key="every",
            default_text="to suit the data",
        ),
    ] = None
    regions: Annotated[
        RegionLevel | None,
        Option(
            "Regions", "US states or countries.", key="regions", default_text="to suit the data"
        ),
    ] = None
    keywords: Annotated[
        KeywordGroups,
        Option(
            "Keyword groups",
            "Named groups of words, which replace the learned topics.",
            key="keywords",
            metavar="NAME=WORD,...",
            split_commas=False,
            parse_arguments=parse_keywords,
        ),
    ] = msgspec.field(default_factory=dict)
    weights: Annotated[
        Mapping[str, float],
        Option(
            "Urgency weights",
            "The weights of the urgency signals, and the half-life of recency in days.",
            flag="--weight",
            metavar="NAME=NUMBER,...",
            default_text=",".join(
                f"{name.replace('_', '-')}={field.default:g}"
                for name, field in get_option_fields(UrgencyWeights).items()
            ),
        ),
    ] = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        if isinstance(self.keywords, Mapping):
            groups = {
                name: _split_words(words) if isinstance(words, str) else words
                for name, words in self.keywords.items()
            }
            msgspec.structs.force_setattr(self, "keywords", groups)
        super().__post_init__()
        UrgencyWeights.from_mapping(self.weights)  # Validates them before the slow scoring.


class InboxOptions(Options, frozen=True, kw_only=True):
    """Which posts the Inbox page ranks, and whether it groups near-duplicates."""

    brand: Annotated[
        str | None,
        Option(
            "Brand",
            "Rank only this brand's posts. Recency then counts from its newest post.",
            key="inbox_brand",
            default_text="all",
        ),
    ] = None
    search: Annotated[
        str, Option("Containing", "Rank only the posts that contain this text.", key="search")
    ] = ""
    labels: Annotated[
        tuple[Literal["negative", "neutral", "positive"], ...],
        Option("Only posts read as", "The sentiment classes to rank.", key="read_as"),
    ] = ()
    unanswered: Annotated[
        bool,
        Option("Hide those that have a reply", "Rank only unanswered posts.", key="unanswered"),
    ] = True
    group_duplicates: Annotated[
        bool,
        Option(
            "Fold near-duplicates", "List near-duplicates under the most urgent one.", key="fold"
        ),
    ] = True
