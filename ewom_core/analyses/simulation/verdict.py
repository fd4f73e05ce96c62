"""The verdict on a response policy, and the notes on its scenario's assumptions."""

from ewom_core.analyses.responses.policies import compute_long_run_share
from ewom_core.analyses.responses.scenario import ResponseScenario
from ewom_core.analyses.simulation.simulator import ResponseSimulator
from ewom_core.results import Verdict

_GAIN_SOURCE_DESCRIPTIONS = {
    "assumed": "is an assumption, not a measurement, so all of this is a scenario",
    "paper": "comes from the paper's δ, which is a change seen after replies and no proven effect",
    "comparable_firms": "was measured across this data's firms, against firms that did not reply",
    "own_replies": "comes from the move in this firm's rating after its replies, which is no "
    "proven effect, so all of this is a scenario",
}


def _describe_objective(simulator: ResponseSimulator, policy: str) -> str:
    """Return the goal of ``policy`` as a verb phrase, such as "average 4.20 stars"."""
    goal, stars = simulator.options, f"{simulator.target:.2f} stars"
    if policy == "mean":
        return f"average {stars}"
    if policy == "service_level" and goal.within:
        return f"have a chance of {goal.service:.0%} of {stars} or more in {goal.within:g} days"
    if policy == "service_level":
        return f"be at {stars} or more on {goal.service:.0%} of days"
    if goal.variation:
        return f"keep the rating's swings to {goal.variation:.1%} of its mean"
    return f"stay at {stars} or more through an ordinary bad spell"


def build_policy_verdict(simulator: ResponseSimulator, policy: str) -> Verdict:
    """State the replies that ``policy`` requires, or that it needs none or is infeasible."""
    scenario, objective = simulator.scenario, _describe_objective(simulator, policy)
    rows = simulator.policies.rows_by_key("policy", named=True, unique=True)
    row, always_row = rows[policy], rows["always"]
    condition = f"if a reply adds {scenario.gain:.2f} stars to later reviews in all"
    caveat = (
        " This firm's level has been shifting, so where its rating will settle is a rough guess."
        if _is_level_shifting(scenario)
        else ""
    )
    if row["alpha"] == 0:
        return Verdict(
            f"No replies are needed to {objective}",
            f"{condition}, the rating would average {row['mean']:.2f} without any.{caveat}",
        )
    if not row["within_reach"]:
        return Verdict(
            f"Replies alone are not enough to {objective}",
            f"that takes a mean of {row['mean']:.2f} and, "
            f"{condition}, answering every negative review "
            f"({always_row['replies_per_week']:,.1f} a week) "
            f"gives {always_row['mean']:.2f}. Lower the target, or fix what the reviews complain "
            f"of.{caveat}",
        )
    window_phrase = f" (the last {scenario.window} reviews)" if scenario.history else ""
    return Verdict(
        f"To {objective}, answer {row['long_run_share']:.0%} of negative reviews",
        f"that is {row['replies_per_week']:,.1f} replies a week, {condition}. At today's rating of "
        f"{scenario.current_rating:.2f}{window_phrase}, answer {row['response_share']:.0%}."
        f"{caveat}",
    )


def _is_level_shifting(scenario: ResponseScenario) -> bool:
    """Return whether the fitted mean is far from the sample mean, or k1 is under λ/(3·window)."""
    if scenario.history is None:
        return False
    diffusion = scenario.current_diffusion
    is_slow = diffusion.k1 < scenario.model.arrival_rate / scenario.window / 3
    return bool(is_slow or abs(diffusion.mean - scenario.history.ratings.mean()) > 0.2)


def describe_gain_source(scenario: ResponseScenario) -> str:
    """Return a sentence that states the gain of ``scenario`` and its source."""
    source = _GAIN_SOURCE_DESCRIPTIONS[scenario.gain_source]
    return f"The gain of {scenario.gain:.2f} stars per reply {source}."


def build_scenario_notes(scenario: ResponseScenario) -> tuple[str, ...]:
    """Return the assumptions of ``scenario``, and warnings where the model extrapolates."""
    notes = [
        describe_gain_source(scenario),
        f"“Negative” is {scenario.negative_threshold} stars or fewer, and the rating is the mean "
        f"of the last {scenario.window} reviews.",
    ]
    if history := scenario.history:
        notes.append(
            f"The model is fitted to {len(history):,} reviews since {history.date_range[0]}. "
            f"They average {history.ratings.mean():.2f} stars, and "
            f"{history.negative_response_rate:.0%} of the negative ones were answered. Shares far "
            "from that go beyond what the data has seen."
        )
    elif compute_long_run_share(scenario, scenario.alpha) > 1:
        notes.append("Today's effort α is more than replies of this worth could supply.")
    if (
        scenario.model.build_diffusion(0).compute_exceedance_probability(1, scenario.current_rating)
        < 0.99
    ):
        notes.append("The diffusion has no floor: near one star, trust the review-by-review run.")
    return tuple(notes)
