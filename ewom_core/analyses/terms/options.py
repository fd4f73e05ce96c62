"""The options of the analysis of terms and topics."""

import re
from collections.abc import Sequence
from dataclasses import fields
from typing import Annotated

from ewom_core.errors import InvalidInputError
from ewom_core.options import Option, ScoringOptions
from ewom_core.text.options import (
    MAX_NGRAM_LENGTH,
    MAX_TOPIC_COUNT,
    CashtagMode,
    StopWordMode,
    TermCountingParameters,
    TfidfFormula,
    WordForm,
)

MAX_EXAMPLE_POST_COUNT = 50
COMPLEMENT_GROUP = "everything else"
"""The name of the second group when ``compare`` names only one."""
SENTIMENT_GROUPING = "sentiment"
PERIOD_FORMATS = {"day": "%Y-%m-%d", "week": "%G week %V", "month": "%Y-%m", "year": "%Y"}
"""The ``strftime`` format of a group's name, for each period that ``by`` accepts."""

_COUNTING_DEFAULTS = TermCountingParameters()


def parse_ngram_range(argument: str) -> tuple[int, int]:
    """Parse ``"2"`` or ``"1-2"`` as a minimum and a maximum. Raises ``ValueError`` otherwise."""
    if not (match := re.fullmatch(r"(\d)(?:[-,](\d))?", argument.strip())):
        raise ValueError(argument)
    return int(match[1]), int(match[2] or match[1])


def format_ngram_range(ngrams: Sequence[int]) -> str:
    """Format the minimum and maximum in ``ngrams`` as ``"1-2"``."""
    return "{}-{}".format(*ngrams)


class TermsOptions(ScoringOptions, frozen=True, kw_only=True):
    """The options of ``run_terms``: how terms are counted, then the queries to answer."""

    formula: Annotated[
        TfidfFormula,
        Option(
            "Formula",
            "The TF-IDF formula: scikit-learn's or the lecture's.",
            key="formula",
            labels={"sklearn": "scikit-learn", "lecture": "Lecture"},
        ),
    ] = "sklearn"
    ngrams: Annotated[
        tuple[int, int],
        Option(
            "N-gram length",
            f"The number of words in a term, from 1 to {MAX_NGRAM_LENGTH}, or a range.",
            key="ngrams",
            ge=1,
            le=MAX_NGRAM_LENGTH,
            metavar="N[-N]",
            parse_argument=parse_ngram_range,
            format_argument=format_ngram_range,
        ),
    ] = _COUNTING_DEFAULTS.ngrams
    stop_words: Annotated[
        StopWordMode,
        Option(
            "Stop words",
            "Words like “the”, and bare numbers. Hidden ones are counted but not ranked.",
            key="stop_words",
            labels={"hide": "Hide", "remove": "Remove", "keep": "Keep"},
        ),
    ] = _COUNTING_DEFAULTS.stop_words
    ignore: Annotated[
        tuple[str, ...],
        Option("More stop words", "Additional stop words.", key="ignore", metavar="WORD,..."),
    ] = _COUNTING_DEFAULTS.ignore
    cashtags: Annotated[CashtagMode, Option("Cashtags", "Whether rankings list cashtags.")] = (
        _COUNTING_DEFAULTS.cashtags
    )
    form: Annotated[
        WordForm,
        Option(
            "Word form",
            "Count words as written, or their English stems (“citi”) or lemmas (“city”).",
            key="form",
            labels={"word": "As written", "stem": "Stems", "lemma": "Lemmas"},
        ),
    ] = _COUNTING_DEFAULTS.form
    min_posts: Annotated[
        int,
        Option("Minimum document frequency", "Drop terms in fewer posts.", key="term_posts", ge=1),
    ] = _COUNTING_DEFAULTS.min_posts
    max_share: Annotated[
        float,
        Option(
            "Maximum document frequency",
            "Drop terms in a larger share of posts.",
            key="max_share",
            gt=0,
            le=1,
        ),
    ] = _COUNTING_DEFAULTS.max_share
    top: Annotated[
        int, Option("Terms to list", "The number of terms to list, overall and by group.", ge=1)
    ] = 30
    by: Annotated[
        str | None,
        Option(
            "Split by",
            "Group posts by sentiment, day, week, month, year, or any column.",
            key="by",
            metavar="NAME",
        ),
    ] = None
    compare: Annotated[
        tuple[str, ...],
        Option(
            "Compare",
            "Two of the groups to compare, or one to compare with the rest.",
            metavar="GROUP",
            split_commas=False,
        ),
    ] = ()
    term: Annotated[
        str | None,
        Option(
            "A term to read in context",
            "List this term's posts, and its volume and sentiment over time.",
            key="term",
            metavar="TERM",
        ),
    ] = None
    search: Annotated[
        str | None, Option("Search", "List the posts most similar to this text.", metavar="TEXT")
    ] = None
    topics: Annotated[
        int | None,
        Option("Topics", "The number of topics to fit.", key="topics", ge=2, le=MAX_TOPIC_COUNT),
    ] = None
    sentiment: Annotated[
        bool,
        Option(
            "With sentiment",
            "Score the posts, to give the sentiment of a term or of topics.",
            key="with_sentiment",
        ),
    ] = True
    weights: Annotated[bool, Option("Weights", "List the weight of each term in each post.")] = (
        False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ngrams[0] > self.ngrams[1]:
            raise InvalidInputError(
                f"`ngrams` must give its minimum first, got {format_ngram_range(self.ngrams)}."
            )
        if self.compare and not self.by:
            raise InvalidInputError(
                f"`compare` names the groups {list(self.compare)}, but `by` is not set.",
                parameter="by",
            )

    @property
    def counting(self) -> TermCountingParameters:
        """The options on which the term counts depend."""
        return TermCountingParameters(
            **{each.name: getattr(self, each.name) for each in fields(TermCountingParameters)}
        )
