"""The options of the response simulator."""

from dataclasses import replace
from typing import Annotated, Literal

import msgspec

from ewom_core.analyses.responses.options import (
    DEFAULT_NEGATIVE_THRESHOLD,
    DEFAULT_WINDOW,
    MAX_GAIN,
    MIN_GAIN,
    NEGATIVE_OPTION,
    BeganOption,
    RatingGoal,
    WindowOption,
)
from ewom_core.errors import InvalidInputError
from ewom_core.options import Option

PAPER_PARAMETERS = {
    "arrivals": 1.595,
    "negative_share": 0.298,
    "rho": 0.019,
    "beta": 0.009,
    "alpha": 0.032,
    "sigma": 0.092,
    "delta": 0.0329,
}
"""The estimates for Ctrip tour 5106 in Yang, Zheng and Mookerjee (2019), by option name."""
PAPER_NEGATIVE_THRESHOLD = 4

RECOVERY_TOLERANCE = 0.1
"""A rating has recovered when its expectation is within this many stars of its prior level."""

POLICY_LABELS = {
    "never": "Never reply",
    "current": "As now",
    "mean": "On average",
    "mean_variance": "With a margin",
    "service_level": "On most days",
    "always": "Always reply",
    "mean_paper_rule": "On average, paper's rule",
}

_NEGATIVE_OPTION = replace(
    NEGATIVE_OPTION,
    default_text=f"{DEFAULT_NEGATIVE_THRESHOLD}; without reviews, {PAPER_NEGATIVE_THRESHOLD}",
)


def _create_parameter_option(name: str, title: str, *, ge: float, le: float) -> Option:
    """Return the ``Option`` of the rating model's parameter ``name``, which reviews replace."""
    description = f"{title}. Only without reviews."
    default_text = str(PAPER_PARAMETERS[name])
    return Option(title, description, key=name, ge=ge, le=le, default_text=default_text)


_ARRIVALS = _create_parameter_option("arrivals", "Reviews a day, λ", ge=0.001, le=100_000)
_SHARE = _create_parameter_option(
    "negative_share", "Share that are negative, p", ge=0.001, le=0.999
)
_RHO = _create_parameter_option("rho", "Boost from a good review, ρ", ge=0.0001, le=10)
_BETA = _create_parameter_option("beta", "Damage from a bad review, β", ge=0.0001, le=10)
_ALPHA = _create_parameter_option("alpha", "Effort today, α", ge=0, le=1000)
_SIGMA = _create_parameter_option("sigma", "Noise, σ", ge=0.0001, le=10)
_DELTA = _create_parameter_option("delta", "The rating's jump after a reply, δ", ge=0.0001, le=4)


class SimulationOptions(RatingGoal, frozen=True, kw_only=True):
    """The options of ``run_simulation``."""

    firm: Annotated[
        str | None,
        Option(
            "Firm",
            "The firm to simulate.",
            key="firm",
            metavar="NAME",
            default_text="a row for each",
        ),
    ] = None
    gain: Annotated[
        float | None,
        Option(
            "Stars gained per reply",
            "The total stars that one reply to a negative review adds to later reviews. A gain of "
            "1 is as if each reply turned one future 3-star review into a 4-star one.",
            key="gain",
            ge=MIN_GAIN,
            le=MAX_GAIN,
        ),
    ] = None
    policy: Annotated[
        Literal["mean", "mean_variance", "service_level"],
        Option(
            "Hold that rating",
            "The policy that the verdict describes: on average (mean), with a margin for the "
            "rating's standard deviation (mean-variance), or on most days (service level).",
            key="policy",
            labels=POLICY_LABELS,
        ),
    ] = "mean"
    rating: Annotated[
        float | None,
        Option(
            "Another rating for today",
            "Today's rating.",
            key="rating",
            ge=1,
            le=5,
            default_text="the firm's latest, or its long-run mean",
        ),
    ] = None
    days: Annotated[
        int, Option("Days to simulate", "The simulation's horizon.", key="days", ge=7, le=3650)
    ] = 365
    paths: Annotated[
        int,
        Option("Sample paths", "The number of futures to simulate.", key="paths", ge=10, le=10_000),
    ] = 2000
    seed: Annotated[
        int, Option("Random seed", "The seed of the random numbers.", key="seed", ge=0, le=2**32)
    ] = 0
    shock_days: Annotated[
        float,
        Option(
            "Days of bad reviews",
            "The length of a run of bad reviews.",
            key="shock_days",
            ge=1,
            le=365,
        ),
    ] = 7.0
    shock_stars: Annotated[
        float,
        Option("Their stars", "The stars of those bad reviews.", key="shock_stars", ge=1, le=5),
    ] = 2.0
    arrivals: Annotated[float | None, _ARRIVALS] = None
    negative_share: Annotated[float | None, _SHARE] = None
    rho: Annotated[float | None, _RHO] = None
    beta: Annotated[float | None, _BETA] = None
    alpha: Annotated[float | None, _ALPHA] = None
    sigma: Annotated[float | None, _SIGMA] = None
    delta: Annotated[float | None, _DELTA] = None
    negative: Annotated[int | None, _NEGATIVE_OPTION] = None
    window: WindowOption = DEFAULT_WINDOW
    began: BeganOption = msgspec.field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gain is not None and self.delta is not None:
            raise InvalidInputError(
                f"`gain` ({self.gain:g}) and `delta` ({self.delta:g}) both set the effect of one "
                "reply. Give one of them."
            )

    @property
    def parameter_overrides(self) -> dict[str, float]:
        """The rating model's parameters that are set, by name."""
        values = {name: getattr(self, name) for name in PAPER_PARAMETERS}
        return {name: value for name, value in values.items() if value is not None}
