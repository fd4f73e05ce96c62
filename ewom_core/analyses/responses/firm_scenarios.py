"""The scenario of every firm in a dataset, and their summary table."""

from collections.abc import Mapping

import polars as pl

from ewom_core.analyses.responses.histories import ReviewHistories
from ewom_core.analyses.responses.options import RatingGoal
from ewom_core.analyses.responses.policies import summarize_mean_policy
from ewom_core.analyses.responses.scenario import ResponseScenario, fit_scenario
from ewom_core.errors import InsufficientDataError
from ewom_core.stages import stage

ScenariosByFirm = Mapping[str, ResponseScenario | str]
"""Each firm's scenario, or the error message if it could not be fitted."""


@stage("Fitting the scenarios", cache_size=1)
def fit_firm_scenarios(
    reviews: ReviewHistories, measured_gain: float | None, gain: float | None = None
) -> ScenariosByFirm:
    """Call ``fit_scenario`` with ``measured_gain`` for each firm, then assume ``gain`` if set."""
    scenarios: dict[str, ResponseScenario | str] = {}
    for name, firm in reviews.firms.items():
        try:
            scenario = fit_scenario(reviews, firm, measured_gain=measured_gain)
            scenarios[name] = scenario if gain is None else scenario.with_assumed_gain(gain)
        except InsufficientDataError as error:
            scenarios[name] = str(error)
    return scenarios


def build_scenarios_table(scenarios: ScenariosByFirm, goal: RatingGoal) -> pl.DataFrame:
    """Return a row per firm: its mean policy for ``goal``, or its error in ``problem``."""
    rows = [
        {"subject": name, "problem": scenario}
        if isinstance(scenario, str)
        else {
            "subject": name,
            "long_run_rating": scenario.current_diffusion.mean,
            "negative_answered": scenario.history and scenario.history.negative_response_rate,
            "gain_source": scenario.gain_source,
            **summarize_mean_policy(scenario, goal),
            "problem": None,
        }
        for name, scenario in scenarios.items()
    ]
    table = pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)
    return table.select(pl.exclude("problem"), pl.col("problem").cast(pl.String))
