"""The order of the stages from posts and prices to the specification curve and the backtest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec

from ewom_core.analyses.backtest.comparison import build_pin, compare_pins
from ewom_core.analyses.backtest.event_study import parse_custom_events, run_event_study
from ewom_core.analyses.backtest.grid import (
    MarketGrid,
    MarketIndex,
    build_market_grid,
    fetch_market_index,
    has_ticker,
    select_market_index,
)
from ewom_core.analyses.backtest.lead_lag import analyze_lead_lag
from ewom_core.analyses.backtest.options import BacktestOptions
from ewom_core.analyses.backtest.quantile_returns import analyze_quantile_returns
from ewom_core.analyses.backtest.report import combine_sections
from ewom_core.analyses.backtest.robustness import describe_look_ahead_risks, evaluate_robustness
from ewom_core.analyses.backtest.scenario import estimate_shock_response
from ewom_core.analyses.backtest.sections import BacktestSection
from ewom_core.analyses.backtest.specification import PinnedSpecification
from ewom_core.analyses.backtest.specification_curve import (
    SpecificationCurve,
    fit_specification_curve,
)
from ewom_core.analyses.backtest.subgroups import (
    estimate_subgroup_effects,
    extract_sectors,
    find_sector_column,
)
from ewom_core.analyses.backtest.trading import simulate_trading
from ewom_core.analyses.backtest.trials import (
    TrialInputs,
    TrialRecord,
    build_trial_record,
    count_trials,
)
from ewom_core.analyses.backtest.walk_forward import evaluate_forecast_accuracy
from ewom_core.analyses.stocks.pipeline import count_session_posts, prepare_counts_and_prices
from ewom_core.analyses.stocks.session_counts import SessionCounts
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.provenance import attach_provenance
from ewom_core.results import Result
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.sentiment.models.registry import LABELS_PSEUDO_MODEL, resolve_models
from ewom_core.stages import Context

type MarketSource = Dataset | str | None
"""The prices of one index; a ticker, among the prices or else from Yahoo; or None for the mean
of the other stocks."""


def run_backtest(
    datasets: Mapping[DatasetKind, Dataset],
    options: BacktestOptions,
    context: Context,
    market: MarketSource = None,
) -> Result:
    """Run every part of ``BacktestAnalysis``, which describes the arguments.

    Raises ``EwomError`` if an option does not suit the data, or no session has posts and a price.
    """
    return BacktestAnalysis(datasets, options, context, market).build_result()


@dataclass(frozen=True, eq=False)
class BacktestAnalysis:
    """The stages of the analysis. Each is computed on first use, and may raise ``EwomError``."""

    datasets: Mapping[DatasetKind, Dataset]
    """The "posts", and optionally their "prices" (else Yahoo's) and "items" with sectors."""
    options: BacktestOptions
    context: Context
    market: MarketSource = None

    @cached_property
    def models(self) -> list[SentimentModel | None]:
        """The distinct sentiment models, the primary one first. None is the file's own labels."""
        options = self.options
        return resolve_models([options.model, *options.also_model], options.model_labels)

    @cached_property
    def _counts_and_prices(self) -> tuple[SessionCounts, Dataset]:
        options = self._build_model_options(self.models[0])
        return prepare_counts_and_prices(self.datasets, options, self.context)

    @cached_property
    def market_index(self) -> MarketIndex | None:
        """The series that ``market`` names."""
        if self.market is None:
            return None
        if isinstance(self.market, Dataset):
            return self.context.run(select_market_index, self.market)
        counts, prices = self._counts_and_prices
        if has_ticker(prices, self.market):
            return self.context.run(select_market_index, prices, self.market)
        return self.context.run(fetch_market_index, self.market, *counts.session_range)

    @cached_property
    def grid(self) -> MarketGrid:
        """The posts and prices as panel arrays."""
        counts, prices = self._counts_and_prices
        other_counts = [
            count_session_posts(self.datasets["posts"], options, self.context)
            for options in map(self._build_model_options, self.models[1:])
        ]
        return self.context.run(
            build_market_grid,
            counts,
            prices,
            market=self.market_index,
            other_model_counts=other_counts,
        )

    @cached_property
    def curve(self) -> SpecificationCurve:
        """The specification curve for the selected target and signal."""
        specification = self.options.specification
        return self.context.run(
            fit_specification_curve,
            self.grid,
            specification.target,
            signals=specification.curve_signals,
            size=self.options.specifications,
        )

    @property
    def sector_items(self) -> Dataset | None:
        """The table of items, if it has a sector column."""
        items = self.datasets.get("items")
        return items if items and find_sector_column(items) else None

    @cached_property
    def sectors(self) -> dict[str, str]:
        """Each ticker's sector, from ``sector_items`` or else the posts. It may be empty."""
        return self.context.run(extract_sectors, self.sector_items or self.datasets["posts"])

    @property
    def index_prices(self) -> Dataset | None:
        """The market index's table, if it is not the stocks' table of prices."""
        index = self.market_index
        return index.prices if index and index.prices is not self._counts_and_prices[1] else None

    @property
    def look_ahead_notes(self) -> list[str]:
        """The possible sources of look-ahead bias."""
        return describe_look_ahead_risks(self.grid, self.options.specification)

    @cached_property
    def robustness(self) -> BacktestSection:
        """The curve's joint test, and the effect in the selected specification."""
        options = self.options
        return evaluate_robustness(
            self.grid,
            self.curve,
            options.specification,
            trial_count=options.tried,
            curve_count=options.tried_curves,
        )

    @cached_property
    def trading(self) -> BacktestSection:
        """The strategy's performance after costs."""
        options = self.options
        return simulate_trading(
            self.grid,
            options.specification,
            side=options.side,
            cost_bps=options.cost_bps,
            warm_up=options.warm_up,
            trial_count=options.tried,
        )

    @cached_property
    def forecasts(self) -> BacktestSection:
        """The out-of-sample accuracy with and without the signal."""
        options = self.options
        return evaluate_forecast_accuracy(
            self.grid, options.specification, warm_up=options.warm_up, trial_count=options.tried
        )

    @cached_property
    def quantiles(self) -> BacktestSection:
        """Returns by quantile of the signal, and the information coefficient."""
        options = self.options
        return analyze_quantile_returns(self.grid, options.specification, trial_count=options.tried)

    @cached_property
    def subgroups(self) -> BacktestSection:
        """The effect in each stock and sector."""
        options = self.options
        return estimate_subgroup_effects(
            self.grid,
            options.specification,
            self.sectors,
            correction=options.correction,
            trial_count=options.tried,
        )

    @cached_property
    def lead_lag(self) -> BacktestSection:
        """Cross-correlations and Granger tests."""
        options = self.options
        return analyze_lead_lag(self.grid, options.specification, trial_count=options.tried)

    @cached_property
    def events(self) -> BacktestSection:
        """The event study."""
        options = self.options
        return run_event_study(
            self.grid, options.specification, options.events, trial_count=options.tried
        )

    @cached_property
    def scenario(self) -> BacktestSection:
        """The expected return after a shock to one stock's signal."""
        options = self.options
        return estimate_shock_response(
            self.grid, options.specification, ticker=options.scenario_stock, shock=options.shock
        )

    @cached_property
    def pin(self) -> PinnedSpecification:
        """The settings and main results, in the form that ``compare_pins`` takes."""
        return build_pin(self.grid, self.options, self.robustness, self.trading)

    def compare_pins(self, pins: Sequence[PinnedSpecification]) -> BacktestSection:
        """Compare ``pins``, of which there must be at least one, adjusted for ``options.tried``."""
        return compare_pins(pins, trial_count=self.options.tried)

    def validate_events(self) -> None:
        """Raise ``InvalidInputError`` unless all of ``options.events`` are valid for the data."""
        parse_custom_events(self.grid, self.options.events)

    def with_options(self, **changes: Any) -> BacktestAnalysis:
        """Return a new analysis with the options in ``changes`` replaced."""
        return replace(self, options=msgspec.structs.replace(self.options, **changes))

    def record_trial(self, history: set[TrialRecord]) -> BacktestAnalysis:
        """Add this trial to ``history``, and return the analysis adjusted for all its trials."""
        counts, prices = self._counts_and_prices
        inputs = TrialInputs(
            posts=self.datasets["posts"],
            filtered_posts=counts.posts,
            prices=prices,
            market=self.market_index,
            models=self.models,
            domain=counts.settings["domain"],
        )
        _ = self.curve  # A trial that fails or is interrupted here does not count.
        history.add(build_trial_record(inputs, self.options))
        trial_count, curve_count = count_trials(history, self.options.specification.target)
        return self.with_options(tried=trial_count, tried_curves=curve_count)

    def build_result(self, pins: Sequence[PinnedSpecification] = ()) -> Result:
        """Combine every section, and the comparison of ``pins`` if there are any."""
        options = self.options
        sections = {
            "trading": self.trading,
            "robustness": self.robustness,
            "forecasts": self.forecasts,
            "quantiles": self.quantiles,
            "subgroups": self.subgroups,
            "lead_lag": self.lead_lag,
            "events": self.events,
            "scenario": self.scenario,
        }
        if pins:
            sections["comparison"] = self.compare_pins(pins)
        settings = {
            **self.grid.settings,
            "scenario_stock": options.scenario_stock,
            "event": list(options.events),
        }
        result = combine_sections(sections, options.specification, settings, self.look_ahead_notes)
        _, prices = self._counts_and_prices
        datasets = filter(
            None, (self.datasets["posts"], prices, self.sector_items, self.index_prices)
        )
        # The settings list the events under their flag's name only.
        return attach_provenance(result, msgspec.structs.replace(options, events=()), *datasets)

    def _build_model_options(self, model: SentimentModel | None) -> BacktestOptions:
        return msgspec.structs.replace(self.options, model=model or LABELS_PSEUDO_MODEL)
