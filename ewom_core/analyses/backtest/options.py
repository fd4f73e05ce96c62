"""The options of the specification curve, the forecasts, the backtest and the event study."""

from typing import Annotated, Literal

import msgspec

from ewom_core.analyses.backtest.specification import (
    CORRECTION_LABELS,
    EXCLUSION_LABELS,
    OUTCOME_LABELS,
    SIDE_LABELS,
    SIGNAL_LABELS,
    WEIGHT_LABELS,
    Specification,
)
from ewom_core.analyses.stocks.options import MarketOptions
from ewom_core.errors import InvalidInputError
from ewom_core.options import ModelChoice, Option

MAX_PLOTTED_SUBGROUP_COUNT = 30


class BacktestOptions(MarketOptions, frozen=True, kw_only=True):
    """The options of ``run_backtest``."""

    also_model: Annotated[
        tuple[ModelChoice, ...],
        Option(
            "More sentiment models for the curve",
            "Further sentiment models for the specification curve to sample.",
            key="also_model",
        ),
    ] = ()
    signal: Annotated[
        Literal[
            "label", "probability", "bullish", "change", "disagreement", "attention", "bearish"
        ],
        Option(
            "Signal",
            "What to measure in each session's posts.",
            key="measure",
            labels=SIGNAL_LABELS,
        ),
    ] = "label"
    weight: Annotated[
        Literal["equal", "likes", "followers"],
        Option(
            "Weight the posts",
            "Weight each post equally, or by 1 + ln(1 + likes or followers).",
            key="weight",
            labels=WEIGHT_LABELS,
        ),
    ] = "equal"
    half_life: Annotated[
        int,
        Option(
            "Half-life, in sessions",
            "Include earlier sessions, halving their weight over this many. 0 includes none.",
            key="half_life",
            ge=0,
            le=20,
        ),
    ] = 0
    drop: Annotated[
        Literal["none", "reposts", "spam", "both"],
        Option(
            "Leave out",
            "Exclude reposts, or spam: posts with four or more cashtags.",
            key="drop",
            labels=EXCLUSION_LABELS,
        ),
    ] = "none"
    min_posts: Annotated[
        int,
        Option(
            "Minimum posts per session",
            "A session with fewer posts has no signal.",
            key="min_posts",
            ge=1,
            le=1_000_000,
        ),
    ] = 1
    outcome: Annotated[
        Literal["return", "adjusted", "volatility", "volume"],
        Option(
            "To predict",
            "What to predict. An adjusted return is the return less the market's.",
            key="outcome",
            labels=OUTCOME_LABELS,
        ),
    ] = "return"
    horizon: Annotated[
        int,
        Option(
            "Sessions ahead",
            "The number of sessions that the outcome covers, from 1 to 20.",
            key="horizon",
            ge=1,
            le=20,
        ),
    ] = 1
    side: Annotated[
        Literal["long-short", "long-only"],
        Option("Positions", "Whether the strategy may sell short.", key="side", labels=SIDE_LABELS),
    ] = "long-short"
    cost_bps: Annotated[
        float,
        Option(
            "Cost of a trade, in basis points",
            "The cost of each unit bought or sold, in basis points (hundredths of a percent).",
            key="cost",
            ge=0,
            le=500,
        ),
    ] = 10.0
    warm_up: Annotated[
        int,
        Option(
            "Initial training window",
            "The number of sessions on which the model is trained before its first forecast.",
            key="warm_up",
            ge=30,
            le=100_000,
        ),
    ] = 120
    specifications: Annotated[
        int, Option("Specifications", "The size of the specification curve.", ge=1, le=2000)
    ] = 200
    tried: Annotated[
        int,
        Option(
            "Variants tried",
            "How many variants you have tried, this one included.",
            ge=1,
            le=1_000_000,
        ),
    ] = 1
    tried_curves: Annotated[
        int,
        Option(
            "Curves tried",
            "How many datasets, models or kinds of signal you have tried for this outcome.",
            ge=1,
            le=1_000_000,
        ),
    ] = 1
    correction: Annotated[
        Literal["benjamini-hochberg", "holm"],
        Option(
            "Multiple-testing correction",
            "For the tests by stock and by sector. Benjamini–Hochberg limits the share of false "
            "findings; Holm, the chance of even one.",
            key="correction",
            labels=CORRECTION_LABELS,
        ),
    ] = "benjamini-hochberg"
    scenario_stock: Annotated[
        str | None,
        Option(
            "Stock",
            "The stock whose signal the scenario changes.",
            key="stock",
            metavar="TICKER",
            default_text="the most discussed",
        ),
    ] = None
    shock: Annotated[
        float,
        Option(
            "Change in its signal tomorrow, in standard deviations",
            "The scenario's change in the signal, in standard deviations.",
            key="shock",
            ge=-4,
            le=4,
        ),
    ] = -1.0
    events: Annotated[
        tuple[str, ...],
        Option(
            "One event a line: a ticker and a date, or a date alone for every stock",
            "An event to study: a ticker and a date, or a date alone for every stock.",
            key="events",
            flag="--event",
            metavar="[TICKER=]DATE",
            default_text="spikes in the signal",
            split_commas=False,
        ),
    ] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        # A text area supplies all its events as one string.
        lines = (line.strip() for text in self.events for line in text.splitlines())
        msgspec.structs.force_setattr(self, "events", tuple(filter(None, lines)))
        if self.specifications < (signal_count := len(self.specification.curve_signals)):
            raise InvalidInputError(
                f"`specifications` must be at least {signal_count}, the number of signals on the "
                f"curve, got {self.specifications}."
            )

    @property
    def specification(self) -> Specification:
        """The options that define the predictive regression."""
        return Specification(
            signal=self.signal,
            weight=self.weight,
            half_life=self.half_life,
            drop=self.drop,
            min_posts=self.min_posts,
            outcome=self.outcome,
            horizon=self.horizon,
        )
