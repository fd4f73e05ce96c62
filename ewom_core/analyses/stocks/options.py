"""The options of the regressions of returns on sentiment."""

from typing import Annotated, Literal, get_args

from ewom_core.options import Option, ScoringOptions

SentimentSignal = Literal["label", "probability"]
ControlVariable = Literal["return", "volume", "posts"]
StandardErrorType = Literal["clustered", "driscoll-kraay"]
StanceSplit = Literal["stock", "month"]

CONTROL_VARIABLES: tuple[ControlVariable, ...] = get_args(ControlVariable)


class MarketOptions(ScoringOptions, frozen=True, kw_only=True):
    """The options of every analysis that assigns posts to trading sessions."""

    exchange: Annotated[
        str | None,
        Option(
            "Exchange",
            "The trading calendar, such as XLON. It applies to every stock.",
            key="exchange",
            metavar="CODE",
            default_text="by ticker and price dates",
        ),
    ] = None


class StocksOptions(MarketOptions, frozen=True, kw_only=True):
    """The options of ``run_stocks``."""

    signal: Annotated[
        SentimentSignal,
        Option(
            "A session's sentiment",
            "Average the labels, or the probabilities.",
            key="signal",
            labels={"label": "Mean label", "probability": "Mean probability"},
        ),
    ] = "label"
    controls: Annotated[
        tuple[ControlVariable, ...],
        Option(
            "Control for",
            "The control variables: any of return, volume and posts, or none.",
            key="controls",
            labels={
                "return": "Latest return",
                "volume": "Trading volume",
                "posts": "Number of posts",
            },
        ),
    ] = CONTROL_VARIABLES
    errors: Annotated[
        StandardErrorType,
        Option(
            "Standard errors",
            "Standard errors of the return regressions.",
            key="errors",
            labels={"clustered": "Clustered by date", "driscoll-kraay": "Driscoll–Kraay"},
        ),
    ] = "clustered"
    split: Annotated[
        StanceSplit,
        Option(
            "Split the lecture's model by",
            "Classify as bullish or bearish by stock, or by stock and month.",
            key="split",
            labels={"stock": "Stock", "month": "Stock and month"},
        ),
    ] = "stock"
    min_posts: Annotated[
        int,
        Option(
            "Minimum posts per session",
            "A session with fewer posts has no sentiment, and is left out of the regressions.",
            key="session_posts",
            ge=1,
        ),
    ] = 1
