"""The number of specifications that a user has tried, and the Bonferroni adjustment for it.

Project files store the digests computed here. The hashed texts are therefore part of format
version 1: they are written out literally, and must not follow a renamed class or field.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from ewom_core.analyses.backtest.grid import MarketIndex
from ewom_core.analyses.backtest.options import BacktestOptions
from ewom_core.data.dataset import Dataset
from ewom_core.formatting import format_count, format_p_value
from ewom_core.sentiment.models.base import SentimentModel

type TrialRecord = tuple[str, str, str]
"""The digest of a specification, the digest of its curve, and its target."""

_DIGEST_LENGTH = 12


@dataclass(frozen=True, slots=True)
class TrialInputs:
    """The data and models on which a specification was tried."""

    posts: Dataset
    filtered_posts: Dataset
    prices: Dataset
    market: MarketIndex | None
    models: Sequence[SentimentModel | None]
    """The primary model first. None stands for the file's own labels."""
    domain: str


def adjust_bonferroni(p_value: float, test_count: int) -> float:
    """Return ``p_value`` × ``test_count``, at most 1. It is valid under any dependence."""
    return min(p_value * test_count, 1.0)


def format_adjusted_p_value(p_value: float, test_count: int, noun: str = "variant") -> str:
    """Format the adjusted ``p_value``, as in "p = 0.030, Bonferroni-adjusted for 3 variants"."""
    text = format_p_value(adjust_bonferroni(p_value, test_count))
    if test_count == 1:
        return text
    return f"{text}, Bonferroni-adjusted for {format_count(test_count, noun)}"


def build_trial_record(inputs: TrialInputs, options: BacktestOptions) -> TrialRecord:
    """Return (trial digest, curve digest, target name) for ``options`` on ``inputs``.

    The specification, ``side`` and ``warm_up`` make a new trial; the cost and the tabs' options do
    not. Only the inputs and the signal family make a new curve.
    """
    data, specification = _serialize_inputs(inputs, options), options.specification
    trial = (
        f"({data}, Variant(signal='{options.signal}', weight='{options.weight}', "
        f"half_life={options.half_life}, drop='{options.drop}', min_posts={options.min_posts}, "
        f"outcome='{options.outcome}', horizon={options.horizon}), "
        f"'{options.side}', {options.warm_up})"
    )
    curve = f"({data}, '{specification.signal_family}')"
    return _compute_digest(trial), _compute_digest(curve), specification.target


def count_trials(history: set[TrialRecord], target: str) -> tuple[int, int]:
    """Return the number of trials in ``history``, and its number of curves for ``target``."""
    curves = {curve for _, curve, curve_target in history if curve_target == target}
    return len(history), len(curves)


def _serialize_inputs(inputs: TrialInputs, options: BacktestOptions) -> str:
    """Return the text of a tuple: a string per model, the prices' fingerprint, and the market."""
    scorings = []
    for index, model in enumerate(inputs.models):
        # The primary model is identified with the filters, and the others with the filtered posts.
        posts = inputs.filtered_posts if index else inputs.posts
        filters = {} if index else options.filters.settings
        name, version = (model.name, model.version) if model else ("labels", "")
        scorings.append(
            f"{posts.fingerprint} {name} {version} {inputs.domain} {filters} {options.exchange}"
        )
    market = inputs.market and (inputs.market.ticker, inputs.market.prices.fingerprint)
    return repr((*scorings, inputs.prices.fingerprint, market))


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]
