"""The options of the helpfulness ranking and the credibility flags."""

from typing import Annotated

from ewom_core.errors import InvalidInputError
from ewom_core.options import MODEL_NAMES_HELP, ModelChoice, Option, ScoringOptions


class HelpfulnessOptions(ScoringOptions, frozen=True, kw_only=True):
    """The options of ``run_helpfulness``."""

    model: Annotated[
        ModelChoice | None,
        Option(
            "Sentiment model",
            f"Detects rating–text mismatches: {MODEL_NAMES_HELP}; labels uses the file's own.",
            key="helpful_model",
            metavar="NAME",
            default_text="accurate",
        ),
    ] = None
    min_votes: Annotated[
        int | None,
        Option(
            "Minimum votes per review",
            "Evaluate the models on reviews with at least this many votes.",
            key="min_votes",
            ge=1,
            default_text="10, or fewer if few have it",
        ),
    ] = None
    draft: Annotated[
        str | None, Option("Your draft", "Also score this review, and say why.", metavar="TEXT")
    ] = None
    draft_subject: Annotated[
        str | None,
        Option("Product", "What the draft is about.", key="draft_subject", metavar="NAME"),
    ] = None
    draft_stars: Annotated[
        float | None,
        Option("Stars", "The draft's stars, from 1 to 5.", key="draft_stars", ge=1, le=5),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.draft is None and (self.draft_subject, self.draft_stars) != (None, None):
            raise InvalidInputError(
                "`draft_subject` and `draft_stars` require `draft`.", parameter="draft"
            )
