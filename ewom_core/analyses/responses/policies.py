"""Response policies, each as an effort α and as the share of negative reviews to answer."""

import math
from typing import Any

import msgspec
import numpy as np
import polars as pl

from ewom_core.analyses.responses.diffusion import MAX_RATING
from ewom_core.analyses.responses.options import MAX_LONG_RUN_RATING, RatingGoal
from ewom_core.analyses.responses.scenario import ResponseScenario
from ewom_core.stats.regression import FloatArray

OBJECTIVES = ("mean", "mean_variance", "service_level")
PAPER_TARGET_RATING = 4.7

_SENSITIVITY_GAINS = (0.1, 0.25, 0.5, 1.0, 2.0)


def resolve_target[G: RatingGoal](goal: G, scenario: ResponseScenario) -> tuple[G, float]:
    """Return ``goal`` with its target set, by default from ``scenario``, and that target."""
    if goal.target is not None:
        return goal, goal.target
    target = compute_default_target(scenario)
    return msgspec.structs.replace(goal, target=target), target


def compute_default_target(scenario: ResponseScenario) -> float:
    """Return the midpoint of the current and the best long-run rating, rounded down to 0.01.

    The paper's tour gets the paper's target.
    """
    if scenario.gain_source == "paper":
        return PAPER_TARGET_RATING
    midpoint = min(
        (scenario.current_diffusion.mean + scenario.max_attainable_rating) / 2,
        scenario.max_attainable_rating,
        MAX_LONG_RUN_RATING,
    )
    return max(math.floor(midpoint * 100) / 100, 1.0)


def compute_policy_efforts(scenario: ResponseScenario, goal: RatingGoal) -> dict[str, float]:
    """Return α per day for ``never``, ``current``, each of ``OBJECTIVES`` and ``always``."""
    model, (goal, target) = scenario.model, resolve_target(goal, scenario)
    mean_variance_effort = (
        model.solve_effort_for_mean(target, caution=goal.caution)
        if goal.variation is None
        else model.solve_effort_for_variation(goal.variation)
    )
    return {
        "never": 0.0,
        "current": scenario.alpha,
        "mean": model.solve_effort_for_mean(target),
        "mean_variance": mean_variance_effort,
        "service_level": model.solve_effort_for_service_level(
            target, goal.service, current_rating=scenario.current_rating, within_days=goal.within
        ),
        "always": model.solve_effort_for_mean(max(scenario.max_attainable_rating, 1)),
    }


def compute_long_run_share(scenario: ResponseScenario, alpha: float) -> float:
    """Return the long-run share of negative reviews that supplies ``alpha``. Over 1: infeasible."""
    return float(scenario.compute_required_share(alpha, scenario.model.build_diffusion(alpha).mean))


def compute_response_share(
    scenario: ResponseScenario, policy: str, alpha: float, rating: Any
) -> Any:
    """Return the share of negative reviews, 0 to 1, that ``policy`` answers at each ``rating``.

    It decreases with ``rating`` for ``OBJECTIVES``, and is constant for the other policies.
    """
    if policy in OBJECTIVES:
        return np.clip(scenario.compute_required_share(alpha, rating), 0, 1)
    constant_share = (
        1.0 if policy == "always" else min(compute_long_run_share(scenario, alpha), 1.0)
    )
    return np.full(np.shape(rating), constant_share)


def _compute_weekly_replies(scenario: ResponseScenario, share: Any) -> Any:
    return 7 * scenario.model.negatives_per_day * share


def build_policies_table(scenario: ResponseScenario, goal: RatingGoal) -> pl.DataFrame:
    """Return each policy's long-run rating, replies and cost, including infeasible policies."""
    goal, target = resolve_target(goal, scenario)
    rows = []
    for policy, alpha in compute_policy_efforts(scenario, goal).items():
        diffusion, required_share = (
            scenario.model.build_diffusion(alpha),
            compute_long_run_share(scenario, alpha),
        )
        current_share = float(
            compute_response_share(scenario, policy, alpha, scenario.current_rating)
        )
        share = 1.0 if policy == "always" else min(required_share, 1.0)
        rows.append(
            {
                "policy": policy,
                "alpha": alpha,
                "mean": diffusion.mean,
                "sd": diffusion.sd,
                "service_level": diffusion.compute_exceedance_probability(
                    target, scenario.current_rating, goal.within
                ),
                "response_share": current_share,
                "replies_this_week": _compute_weekly_replies(scenario, current_share),
                "long_run_share": share,
                "replies_per_week": _compute_weekly_replies(scenario, share),
                "cost_per_week": _compute_weekly_replies(scenario, share) * goal.cost,
                "within_reach": required_share <= 1 + 1e-9,
            }
        )
    return pl.DataFrame(rows)


def build_playbook_table(scenario: ResponseScenario, goal: RatingGoal) -> pl.DataFrame:
    """Return the share to answer at ratings near the target, by objective and the paper's rule."""
    alphas, (_, target) = compute_policy_efforts(scenario, goal), resolve_target(goal, scenario)
    step = 0.1 if scenario.current_diffusion.sd < 0.3 else 0.25
    ratings: FloatArray = (round(target / step) + np.arange(-6.0, 4)) * step
    ratings = ratings[(ratings >= 1) & (ratings <= MAX_RATING + 1e-9)].round(2)
    shares = {
        name: compute_response_share(scenario, name, alphas[name], ratings) for name in OBJECTIVES
    }
    paper_rule = scenario.compute_paper_rule_probability(alphas["mean"], ratings)
    return pl.DataFrame({"rating": ratings, **shares, "mean_paper_rule": paper_rule})


def summarize_mean_policy(scenario: ResponseScenario, goal: RatingGoal) -> dict[str, Any]:
    """Return the attainable ratings, and the mean policy's replies and cost (NaN if infeasible)."""
    goal, target = resolve_target(goal, scenario)
    share = compute_long_run_share(scenario, scenario.model.solve_effort_for_mean(target))
    is_feasible = share <= 1 + 1e-9
    return {
        "gain": scenario.gain,
        "rating_without_replies": scenario.model.build_diffusion(0).mean,
        "best_rating": scenario.max_attainable_rating,
        "target": target,
        "long_run_share": share if is_feasible else math.nan,
        "replies_per_week": _compute_weekly_replies(scenario, share) if is_feasible else math.nan,
        "cost_per_week": _compute_weekly_replies(scenario, share) * goal.cost
        if is_feasible
        else math.nan,
    }


def build_assumptions_table(scenario: ResponseScenario, goal: RatingGoal) -> pl.DataFrame:
    """Return the mean policy for one target, at the gain of ``scenario`` and a grid of others."""
    goal, _ = resolve_target(goal, scenario)
    variants = [scenario, *map(scenario.with_assumed_gain, _SENSITIVITY_GAINS)]
    table = pl.DataFrame([summarize_mean_policy(variant, goal) for variant in variants])
    return table.unique("gain").sort("gain").fill_nan(None)
