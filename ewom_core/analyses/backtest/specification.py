"""A specification of the predictive regression, and the display labels of its values."""

from dataclasses import dataclass, replace
from datetime import date

import msgspec

SIGNAL_LABELS = {
    "label": "Mean label",
    "probability": "Mean probability",
    "bullish": "Bullish score",
    "change": "Change in sentiment",
    "disagreement": "Disagreement",
    "attention": "Abnormal post volume",
    "bearish": "Share of bearish posts",
}
WEIGHT_LABELS = {"equal": "Equally", "likes": "By likes", "followers": "By followers"}
EXCLUSION_LABELS = {
    "none": "Nothing",
    "reposts": "Reposts",
    "spam": "Cashtag spam",
    "both": "Reposts and spam",
}
OUTCOME_LABELS = {
    "return": "Return",
    "adjusted": "Market-adjusted return",
    "volatility": "Volatility",
    "volume": "Trading volume",
}
SIGNAL_FAMILY_LABELS = {
    "sentiment": "bullish talk",
    "disagreement": "disagreement",
    "attention": "abnormal post volume",
    "bearish": "bearish talk",
}
TARGET_LABELS = {"return": "returns", "volatility": "volatility", "volume": "trading volume"}
SIDE_LABELS = {"long-short": "Long and short", "long-only": "Long only"}
CORRECTION_LABELS = {"benjamini-hochberg": "Benjamini–Hochberg", "holm": "Holm"}
EVENT_KIND_LABELS = {"spike_up": "spikes up", "spike_down": "spikes down", "own_date": "your dates"}
STRATEGY_LABELS = {
    "signal": "With the signal",
    "controls_only": "Without the signal",
    "buy_and_hold": "Buy and hold",
}


@dataclass(frozen=True, slots=True)
class Specification:
    """How posts are aggregated into a signal, and which outcome the signal predicts.

    Verdicts call the user's specification a "variant". ``BacktestOptions`` documents and
    validates the fields. The defaults are the curve's baseline.
    """

    signal: str = "label"
    weight: str = "equal"
    half_life: int = 0
    drop: str = "none"
    min_posts: int = 1
    outcome: str = "return"
    horizon: int = 1

    @property
    def signal_family(self) -> str:
        """A key of ``SIGNAL_FAMILY_LABELS``. The four sentiment signals form one family."""
        return self.signal if self.signal in SIGNAL_FAMILY_LABELS else "sentiment"

    @property
    def curve_signals(self) -> tuple[str, ...]:
        """The signals on its curve. "bearish" mirrors sentiment, so it has a separate curve."""
        if self.signal == "bearish":
            return ("bearish",)
        return tuple(signal for signal in SIGNAL_LABELS if signal != "bearish")

    @property
    def target(self) -> str:
        """A key of ``TARGET_LABELS``. Raw and market-adjusted returns share one."""
        return "return" if self.outcome == "adjusted" else self.outcome

    @property
    def horizon_label(self) -> str:
        """The horizon as a phrase, such as "the next 5 sessions"."""
        return "the next session" if self.horizon == 1 else f"the next {self.horizon} sessions"

    @property
    def effect_unit(self) -> tuple[int, str]:
        """The factor that scales an effect for display, and the name of the resulting unit."""
        return (100, "%") if self.outcome == "volume" else (10_000, "basis points")

    def with_return_outcome(self) -> Specification:
        """Return this specification, with raw returns in place of volatility or volume."""
        return self if self.target == "return" else replace(self, outcome="return")


class PinnedSpecification(msgspec.Struct, frozen=True):
    """A specification's results, retained for comparison. Each ``name`` is its project-file key."""

    cells: dict[str, str] = msgspec.field(name="facts")
    """The formatted settings and results, by the stored row keys in ``comparison``."""
    p_value: float | None = msgspec.field(name="p_value")
    """The effect's unadjusted p-value, or None if it could not be estimated."""
    returns: dict[date, float] = msgspec.field(name="returns")
    """The strategy's return after costs, by session."""
