"""The options of the response effect, and the fixed parameters that its pages quote."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated

import msgspec

from ewom_core.options import Option, Options

DEFAULT_WINDOW, DEFAULT_NEGATIVE_THRESHOLD, DEFAULT_HORIZON = 20, 3, 100

BALANCE_THRESHOLD = 0.1
"""The largest standardized mean difference of a balanced covariate."""
PERMUTATION_COUNT = 199
"""The number of permutations of a firm's ratings in the diagnostics and the placebo."""
FOLD_COUNT, SELECTED_TERM_COUNT = 5, 50
"""The cross-validation folds and the vocabulary size of the answered-review classifier."""
MIN_GAIN, MAX_GAIN = 0.01, 10.0
"""The bounds of the gain: the total stars that one reply adds to later reviews."""
MAX_LONG_RUN_RATING = 4.99
"""The cap on any policy's long-run rating, in stars."""

NEGATIVE_OPTION = Option(
    "A negative review has",
    "A review of this many stars or fewer is negative.",
    key="negative",
    labels={1: "1 star", 2: "2 stars or fewer", 3: "3 stars or fewer", 4: "4 stars or fewer"},
    ge=1,
    le=4,
)
WindowOption = Annotated[
    int,
    Option(
        "Reviews in the running rating",
        "The rating is the mean of this many latest reviews.",
        key="window",
        ge=5,
        le=100,
    ),
]
BeganOption = Annotated[
    Mapping[str, date],
    Option(
        "Began replying on",
        "When a firm began responding.",
        metavar="FIRM=YYYY-MM-DD",
        default_text="from its reply rate",
        split_commas=False,
    ),
]


class ResponseEffectOptions(Options, frozen=True, kw_only=True):
    """The options of ``run_response_effect``."""

    negative: Annotated[int, NEGATIVE_OPTION] = DEFAULT_NEGATIVE_THRESHOLD
    window: WindowOption = DEFAULT_WINDOW
    later: Annotated[
        int,
        Option(
            "Reviews followed after a start",
            "Follow this many reviews after a start.",
            key="later",
            ge=20,
            le=1000,
        ),
    ] = DEFAULT_HORIZON
    began: BeganOption = msgspec.field(default_factory=dict)
    match_on: Annotated[
        tuple[str, ...],
        Option(
            "Also match firms on",
            "Columns that describe the firms, as further covariates of the propensity score.",
            key="match_on",
            metavar="COLUMN,...",
        ),
    ] = ()
    forecasts: Annotated[bool, Option("Forecasts", "Compare forecasting models.")] = True


class RatingGoal(Options, frozen=True, kw_only=True):
    """The target rating, the parameters of each objective, and the cost of a reply."""

    target: Annotated[
        float | None,
        Option(
            "Target rating (stars)",
            "The rating to hold.",
            key="target",
            ge=1,
            lt=5,
            default_text="halfway to the best within reach",
        ),
    ] = None
    cost: Annotated[
        float,
        Option(
            "Cost of one reply",
            "The cost of one reply, in any currency.",
            key="reply_cost",
            ge=0,
            le=1e9,
        ),
    ] = 5.0
    caution: Annotated[
        float,
        Option(
            "Margin, in standard deviations",
            "Mean-variance: hold the mean this many standard deviations above the target.",
            key="caution",
            ge=0,
            le=10,
        ),
    ] = 1.0
    variation: Annotated[
        float | None,
        Option(
            "Or hold sd ÷ mean to",
            "Mean-variance: hold the coefficient of variation to this instead, as in the paper.",
            key="variation",
            ge=0.001,
            le=1,
        ),
    ] = None
    service: Annotated[
        float,
        Option(
            "Share of days on target",
            "Service level: the probability that the rating is at or above the target.",
            key="service",
            ge=0.01,
            le=0.999,
        ),
    ] = 0.8
    within: Annotated[
        float | None,
        Option(
            "Or that chance, this many days on",
            "Service level: for the day this many days on.",
            key="within",
            ge=1,
            le=3650,
            default_text="the long run",
        ),
    ] = None
