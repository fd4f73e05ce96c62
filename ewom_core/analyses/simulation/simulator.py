"""Simulation of one scenario's rating under each response policy."""

import math
from functools import cached_property

import numpy as np
import polars as pl

from ewom_core.analyses.responses import policies
from ewom_core.analyses.responses.diffusion import sample_paths
from ewom_core.analyses.responses.rating_model import RatingModel
from ewom_core.analyses.responses.scenario import ResponseScenario
from ewom_core.analyses.simulation.discrete_simulation import (
    DiscreteSimulationRun,
    simulate_reviews,
)
from ewom_core.analyses.simulation.lifts import build_lifts_table
from ewom_core.analyses.simulation.options import (
    PAPER_NEGATIVE_THRESHOLD,
    PAPER_PARAMETERS,
    RECOVERY_TOLERANCE,
    SimulationOptions,
)
from ewom_core.errors import InvalidInputError
from ewom_core.stats.regression import FloatArray

CTRIP_STAR_COUNTS = np.array([538, 356, 2588, 15129, 43247])
"""The number of reviews with one to five stars in Yang, Zheng and Mookerjee (2019)."""

_MAX_STEP_COUNT = 365


def build_parametric_scenario(options: SimulationOptions) -> ResponseScenario:
    """Build the scenario of the paper's tour, with any parameters that ``options`` overrides.

    Raises ``InvalidInputError`` if the long-run rating without replies is below one star.
    """
    parameters = PAPER_PARAMETERS | options.parameter_overrides
    model = RatingModel.from_rates(
        *(parameters[name] for name in ("arrivals", "negative_share", "rho", "beta", "sigma"))
    )
    if (baseline := model.build_diffusion(0).mean) < 1:
        raise InvalidInputError(
            f"The long-run rating without replies is {baseline:.2f} stars, below the one-star "
            "minimum. Increase `rho`, or decrease `beta` or `negative_share`."
        )
    is_paper_tour = parameters == PAPER_PARAMETERS
    return ResponseScenario(
        subject="The paper's tour" if is_paper_tour else "The given firm",
        model=model,
        alpha=parameters["alpha"],
        gain=model.arrival_rate * parameters["delta"] / model.reversion_rate,
        gain_source="paper" if is_paper_tour else "assumed",
        current_rating=model.build_diffusion(parameters["alpha"]).mean,
        window=options.window,
        negative_threshold=options.negative or PAPER_NEGATIVE_THRESHOLD,
        star_counts=CTRIP_STAR_COUNTS.astype(float),
    )


class ResponseSimulator:
    """The policies of ``scenario`` for the goal in ``options``. Simulations run on first access."""

    def __init__(self, scenario: ResponseScenario, options: SimulationOptions) -> None:
        self.scenario = scenario
        self.options, self.target = policies.resolve_target(options, scenario)
        self.alphas = policies.compute_policy_efforts(scenario, self.options)
        self.diffusions = {
            name: scenario.model.build_diffusion(alpha) for name, alpha in self.alphas.items()
        }
        self.policies = policies.build_policies_table(scenario, self.options)
        self.lifts = build_lifts_table(scenario, options.cost)
        self.days = np.linspace(0, options.days, min(options.days, _MAX_STEP_COUNT) + 1)

    @cached_property
    def playbook(self) -> pl.DataFrame:
        """The share of negative reviews to answer, by rating and policy."""
        return policies.build_playbook_table(self.scenario, self.options)

    @cached_property
    def assumptions(self) -> pl.DataFrame:
        """The sensitivity of the mean policy to the gain per reply."""
        return policies.build_assumptions_table(self.scenario, self.options)

    @cached_property
    def paths(self) -> FloatArray:
        """The diffusion's ratings by time, policy and path, with common random numbers."""
        return sample_paths(
            list(self.diffusions.values()),
            self.scenario.current_rating,
            np.diff(self.days),
            path_count=self.options.paths,
            seed=self.options.seed,
        )

    @cached_property
    def discrete_run(self) -> DiscreteSimulationRun:
        """The discrete-event simulation of the same policies."""
        options = self.options
        return simulate_reviews(
            self.scenario,
            self.alphas,
            days=options.days,
            path_count=options.paths,
            seed=options.seed,
        )

    def resolve_feasible_policy(self, policy: str) -> str:
        """Return ``policy``, or ``always`` if it needs more replies than negative reviews."""
        return policy if self.policies.filter(policy=policy)["within_reach"][0] else "always"

    def build_agreement_table(self) -> pl.DataFrame:
        """Compare the diffusion with the discrete-event simulation on the latter's last day."""
        run, names = self.discrete_run, list(self.alphas)
        day_index = min(self.days.searchsorted(run.days[-1]), len(self.days) - 1)
        columns: dict[str, object] = {"policy": run.policies}
        diffusion_indices = [names.index(name.removesuffix("_paper_rule")) for name in run.policies]
        for name, ratings in (
            ("diffusion", self.paths[day_index, diffusion_indices]),
            ("reviews", run.ratings[-1]),
        ):
            columns[f"{name}_mean"] = ratings.mean(axis=1)
            columns[f"{name}_sd"] = ratings.std(axis=1)
            columns[f"{name}_service_level"] = (ratings >= self.target - 1e-9).mean(axis=1)
        columns["diffusion_replies_per_week"] = self.policies["replies_per_week"].gather(
            diffusion_indices
        )
        columns["reviews_replies_per_week"] = run.replies_per_week
        return pl.DataFrame(columns)

    def build_shock_table(self) -> pl.DataFrame:
        """Return each policy's long-run rating, its rating after the shock, and days to recover."""
        scenario, options = self.scenario, self.options
        window_share = min(options.shock_days * scenario.model.arrival_rate / scenario.window, 1)
        rows = []
        for name, diffusion in self.diffusions.items():
            drop = window_share * max(diffusion.mean - options.shock_stars, 0)
            days = math.log(max(drop / RECOVERY_TOLERANCE, 1)) / diffusion.k1
            rows.append((name, diffusion.mean, diffusion.mean - drop, days))
        columns = ["policy", "rating_before", "rating_after", "days_to_recover"]
        return pl.DataFrame(rows, columns, orient="row")
