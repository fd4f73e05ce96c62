"""The options of the recommender, their text syntax, and the constants that its page quotes."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, get_args

import msgspec

from ewom_core.options import MODEL_NAMES_HELP, ModelChoice, ModelLabelsOption, Option, Options

AspectSet = Literal["automatic", "hotels", "restaurants", "apps", "films", "products", "discovered"]
AspectTerms = Mapping[str, tuple[str, ...]]
"""The words and phrases that mention each aspect, by the aspect's name."""

ASPECT_SETS: tuple[AspectSet, ...] = get_args(AspectSet)

DEFAULT_AUTHOR_COUNT = 100
"""The number of most active authors who get recommendations if ``authors`` is empty."""
DEFAULT_CLAUSE_MODEL = "fast"
"""A long review has about 12 clauses, so ``accurate`` is too slow for a default."""

REVIEW_PRIOR_WEIGHT = 1.5
"""The weight of the whole review in an aspect's stars, in units of one fully polar clause."""
MIN_MENTION_COUNT = 3
"""The number of reviews that must mention a strength or weakness."""
MIN_STAR_DIFFERENCE = 0.1
"""The smallest difference from the pooled mean, in stars, that is reported."""


class RecommenderOptions(Options, frozen=True, kw_only=True):
    """The options of ``run_recommender``."""

    authors: Annotated[
        tuple[str, ...],
        Option(
            "Customer",
            "Recommend to this author.",
            flag="--author",
            split_commas=False,
            default_text=f"the {DEFAULT_AUTHOR_COUNT} most active",
        ),
    ] = ()
    top: Annotated[
        int,
        Option(
            "Recommendations for each customer",
            "Recommendations for each author.",
            key="suggest",
            ge=1,
            le=100,
        ),
    ] = 5
    weights: Annotated[
        Mapping[str, float],
        Option(
            "Aspect weights",
            "Rank by these aspects alone.",
            flag="--weight",
            metavar="ASPECT=N",
            split_commas=False,
            default_text="equal weights",
            ge=0,
        ),
    ] = msgspec.field(default_factory=dict)
    aspect_set: Annotated[
        AspectSet,
        Option(
            "Aspects",
            "Automatic takes the built-in set that fits the reviews, or else discovers aspects.",
            key="aspect_set",
            labels={name: name.capitalize() for name in ASPECT_SETS},
        ),
    ] = "automatic"
    aspects: Annotated[
        AspectTerms,
        Option(
            "Your own aspects",
            "Custom aspects. They replace the automatic set, or extend a named one.",
            flag="--aspect",
            metavar="NAME=WORD,...",
            split_commas=False,
        ),
    ] = msgspec.field(default_factory=dict)
    opinions: Annotated[
        bool, Option("Opinions", "Add a table of each review's stars for each aspect.")
    ] = False
    model: Annotated[
        ModelChoice,
        Option(
            "Model that reads the clauses",
            f"Scores the clauses: {MODEL_NAMES_HELP}.",
            key="clause_model",
            metavar="NAME",
        ),
    ] = DEFAULT_CLAUSE_MODEL
    model_labels: ModelLabelsOption = msgspec.field(default_factory=dict)


def parse_aspect_lines(text: str) -> AspectTerms:
    """Parse lines such as ``Service: staff, waiter``. The terms are not validated."""
    aspects: dict[str, tuple[str, ...]] = {}
    for line in filter(str.strip, text.splitlines()):
        name, terms, *_ = *map(str.strip, re.split("[:=]", line, maxsplit=1)), ""
        aspects[name] = (*aspects.get(name, ()), *filter(None, map(str.strip, terms.split(","))))
    return aspects


def format_aspect_lines(aspects: AspectTerms) -> str:
    """Return ``aspects`` in the syntax of ``parse_aspect_lines``."""
    return "\n".join(f"{name}: {', '.join(terms)}" for name, terms in aspects.items())
