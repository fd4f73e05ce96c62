"""The order of the stages from reviews, or the paper's parameters, to the response policies."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ewom_core.analyses.responses import policies
from ewom_core.analyses.responses.firm_scenarios import build_scenarios_table, fit_firm_scenarios
from ewom_core.analyses.responses.histories import ReviewHistories
from ewom_core.analyses.responses.options import DEFAULT_NEGATIVE_THRESHOLD, ResponseEffectOptions
from ewom_core.analyses.responses.pipeline import ResponseEffectAnalysis
from ewom_core.analyses.responses.scenario import ResponseScenario, fit_scenario
from ewom_core.analyses.simulation import plots, report
from ewom_core.analyses.simulation.lifts import build_lifts_verdict
from ewom_core.analyses.simulation.options import PAPER_PARAMETERS, SimulationOptions
from ewom_core.analyses.simulation.simulator import ResponseSimulator, build_parametric_scenario
from ewom_core.analyses.simulation.verdict import build_policy_verdict, build_scenario_notes
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.provenance import attach_provenance
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count
from ewom_core.results import Figures, Result, TableExhibit, Verdict
from ewom_core.stages import Context, stage

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_TITLE = "How much to respond"


def run_simulation(
    datasets: Mapping[DatasetKind, Dataset], options: SimulationOptions, context: Context
) -> Result:
    """Compute the response policies of a firm in ``datasets["posts"]``, or of the paper's tour.

    With several firms and no ``options.firm``, every firm gets its policies and none is simulated.
    Raises ``EwomError`` if an option conflicts with the data, or the firm cannot be fitted.
    """
    return SimulationAnalysis(datasets, options, context).result


class SimulationAnalysis:
    """The stages of ``run_simulation``. Each runs through ``context`` on first access."""

    def __init__(
        self, datasets: Mapping[DatasetKind, Dataset], options: SimulationOptions, context: Context
    ) -> None:
        self.options, self._context = options, context
        self._effect_analysis: ResponseEffectAnalysis | None = None
        if "posts" in datasets:
            for name, value in options.parameter_overrides.items():
                raise InvalidInputError(
                    f"`{name}` is {value:g}, but with reviews it is fitted from them. "
                    "Give one or the other."
                )
            effect_options = ResponseEffectOptions(
                filters=options.filters,
                window=options.window,
                negative=options.negative or DEFAULT_NEGATIVE_THRESHOLD,
                began=options.began,
            )
            self._effect_analysis = ResponseEffectAnalysis(datasets, effect_options, context)
        elif options.firm or options.began or options.filters.settings:
            raise InvalidInputError(
                "Setting `firm`, `began` or `filters` needs reviews.", parameter="reviews"
            )

    @property
    def reviews(self) -> ReviewHistories | None:
        """The firms' histories, or None if the scenario comes from parameters."""
        return self._effect_analysis.reviews if self._effect_analysis else None

    @property
    def _measured_gain(self) -> float | None:
        return self._effect_analysis.comparison.measured_gain if self._effect_analysis else None

    @cached_property
    def base_scenario(self) -> ResponseScenario:
        """The fitted or parametric scenario, before ``options.gain`` is applied."""
        if (reviews := self.reviews) is None:
            return build_parametric_scenario(self.options)
        firm = reviews.get_firm(self.options.firm or next(iter(reviews.firms)))
        return self._context.run(_fit_firm_scenario, reviews, firm.subject, self._measured_gain)

    @property
    def default_target(self) -> float:
        """The target rating if ``options.target`` is None. An assumed gain does not move it."""
        return policies.compute_default_target(self.base_scenario)

    @property
    def scenario_settings(self) -> dict[str, Any]:
        """The settings that determine ``base_scenario``."""
        scenario = self.base_scenario
        if self.reviews:
            return {"firm": scenario.subject, **self.reviews.settings}
        parameters = PAPER_PARAMETERS | self.options.parameter_overrides
        return {**parameters, "negative": scenario.negative_threshold}

    @cached_property
    def simulator(self) -> ResponseSimulator:
        """The policies and simulations, under ``options.gain`` and ``options.rating`` if set."""
        options, scenario = self.options, self.base_scenario
        if options.gain is not None:
            scenario = scenario.with_assumed_gain(options.gain)
        if options.rating is not None:
            scenario = replace(scenario, current_rating=options.rating)
        return ResponseSimulator(scenario, policies.resolve_target(options, self.base_scenario)[0])

    @cached_property
    def verdict(self) -> Verdict:
        """The share of negative reviews that ``options.policy`` answers."""
        return build_policy_verdict(self.simulator, self.options.policy)

    @cached_property
    def lifts_verdict(self) -> Verdict:
        """The increase in the long-run rating that replies can achieve."""
        return build_lifts_verdict(self.simulator.scenario, self.simulator.lifts)

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes on the reviews, then the scenario's assumptions."""
        review_notes = self.reviews.notes if self.reviews else ()
        return (*review_notes, *build_scenario_notes(self.simulator.scenario))

    @property
    def lifts_exhibit(self) -> TableExhibit:
        """The ``lifts`` table, with display labels and units."""
        return report.build_lifts_exhibit(self.simulator.lifts)

    @property
    def assumptions_exhibit(self) -> TableExhibit:
        """The ``assumptions`` table, with display labels and units."""
        return report.build_assumptions_exhibit(self.simulator.assumptions)

    @property
    def policies_exhibit(self) -> TableExhibit:
        """The ``policies`` table, with display labels and units."""
        return report.build_policies_exhibit(self.simulator.policies)

    @property
    def figures(self) -> Figures:
        """The figures of one firm's ``result``. Each runs its simulation on access."""
        simulator, policy = self.simulator, self.options.policy
        return Figures(
            fan=partial(plots.plot_fan_chart, simulator, simulator.resolve_feasible_policy(policy)),
            side_by_side=partial(plots.plot_policy_comparison, simulator),
            long_run=partial(plots.plot_stationary_distribution, simulator, policy),
            frontier=partial(plots.plot_reply_frontier, simulator),
            forces=partial(plots.plot_drift_components, simulator, policy),
            recovery=partial(plots.plot_shock_recovery, simulator),
        )

    def plot_sample_path(self) -> Figure:
        """Plot every policy's rating along the first simulated path."""
        return plots.plot_policy_comparison(self.simulator, path=0)

    def plot_discrete_fan_chart(self) -> Figure:
        """Plot the range of ratings under ``options.policy`` in the discrete-event simulation."""
        return plots.plot_fan_chart(self.simulator, self.options.policy, discrete=True)

    @cached_property
    def result(self) -> Result:
        """One firm's simulation, or every firm's policies if ``options.firm`` is ambiguous."""
        reviews, options = self.reviews, self.options
        if reviews and options.firm is None and len(reviews.firms) > 1:
            result = self._build_all_firms_result(reviews)
        else:
            result = self._build_simulation_result()
        # Options.settings omits a None, but these keys are always part of the output.
        nullable_names = ("gain", "target", "variation", "within", "rating")
        settings = {name: getattr(options, name) for name in nullable_names} | dict(result.settings)
        datasets = [reviews.posts] if reviews else []
        return attach_provenance(replace(result, settings=settings), options, *datasets)

    def _build_simulation_result(self) -> Result:
        """Assemble the verdict, tables and lazy figures of a single scenario."""
        simulator = self.simulator
        findings = {
            "question": [report.LIFTS_QUESTION, report.POLICY_QUESTION],
            "answer": [self.lifts_verdict.text, self.verdict.text],
        }
        frames = {
            "policies": simulator.policies,
            "playbook": simulator.playbook,
            "assumptions": simulator.assumptions,
            "agreement": simulator.build_agreement_table(),
            "shock": simulator.build_shock_table(),
            "lifts": simulator.lifts,
            "findings": pl.DataFrame(findings),
        }
        return Result(
            title=_TITLE,
            verdict=self.verdict,
            frames=frames,
            settings={**self.scenario_settings, "target": simulator.target},
            figures=self.figures,
            notes=self.notes,
            layout=partial(report.build_simulation_sections, simulator.scenario),
        )

    def _build_all_firms_result(self, reviews: ReviewHistories) -> Result:
        """Fit a scenario to each firm in ``reviews`` and tabulate the policies, without figures.

        Raises ``InsufficientDataError`` if no firm can be fitted.
        """
        options = self.options
        scenarios = self._context.run(
            fit_firm_scenarios, reviews, self._measured_gain, options.gain
        )
        fitted = [each for each in scenarios.values() if isinstance(each, ResponseScenario)]
        if not fitted:
            raise InsufficientDataError(
                f"No firm can be simulated. For one, {next(iter(scenarios.values()))}"
            )
        policy_table = pl.concat(
            policies.build_policies_table(scenario, options).select(
                pl.lit(scenario.subject).alias("subject"), pl.all()
            )
            for scenario in fitted
        )
        median_increase = np.median(
            [max(each.max_attainable_rating - each.current_diffusion.mean, 0) for each in fitted]
        )
        assumed_count = sum(scenario.gain_source == "assumed" for scenario in fitted)
        verdict = Verdict(
            f"{len(fitted):,} of {format_count(len(scenarios), 'firm')} have a scenario",
            f"answering every negative review would add {median_increase:.2f} stars at the median "
            f"firm. The gain per reply is an assumption for {assumed_count:,} of them.",
        )
        return Result(
            title=_TITLE,
            verdict=verdict,
            frames={
                "policies": policy_table,
                "scenarios": build_scenarios_table(scenarios, options),
            },
            settings=reviews.settings,
            notes=(*reviews.notes, "Name one firm with --firm to simulate it."),
            layout=report.build_all_firms_sections,
        )


@stage("Fitting the rating model")
def _fit_firm_scenario(
    reviews: ReviewHistories, subject: str, measured_gain: float | None
) -> ResponseScenario:
    return fit_scenario(reviews, reviews.firms[subject], measured_gain=measured_gain)
