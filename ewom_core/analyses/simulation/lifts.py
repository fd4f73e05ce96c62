"""The replies, cost and gain required for fixed increases in the long-run rating."""

import polars as pl

from ewom_core.analyses.responses.options import MAX_LONG_RUN_RATING, RatingGoal
from ewom_core.analyses.responses.policies import summarize_mean_policy
from ewom_core.analyses.responses.scenario import ResponseScenario
from ewom_core.formatting import format_list
from ewom_core.results import Verdict

RATING_LIFTS = (0.1, 0.2, 0.3, 0.5)
"""The increases over the current long-run rating to evaluate, in stars."""

_VERDICT_LIFT_COUNT = 3
_COLUMNS = ("lift", "target", "long_run_share", "replies_per_week", "cost_per_week", "gain_needed")


def build_lifts_table(scenario: ResponseScenario, cost: float) -> pl.DataFrame:
    """Return the mean policy for each of ``RATING_LIFTS`` at ``cost`` per reply.

    Its columns are null where it is infeasible. ``gain_needed`` is the least gain that is feasible.
    """
    rows = [
        summarize_mean_policy(scenario, RatingGoal(target=target, cost=cost))
        | {"lift": lift, "gain_needed": _compute_required_gain(scenario, target)}
        for lift in RATING_LIFTS
        if (target := scenario.current_diffusion.mean + lift) <= MAX_LONG_RUN_RATING
    ]
    return pl.DataFrame(rows, schema=dict.fromkeys(_COLUMNS, float)).fill_nan(None)


def _compute_required_gain(scenario: ResponseScenario, target: float) -> float | None:
    """Return the stars per reply needed to average ``target`` by answering every negative review.

    Returns None for a fitted firm that has no unanswered negative reviews.
    """
    negative_share = scenario.model.negative_share
    if scenario.history is None:
        return (target - scenario.model.build_diffusion(0).mean) / negative_share
    # A fitted firm's rating already includes the effect of its current replies.
    unanswered_share = negative_share * (1 - scenario.history.negative_response_rate)
    return (
        (target - scenario.current_diffusion.mean) / unanswered_share if unanswered_share else None
    )


def build_lifts_verdict(scenario: ResponseScenario, lifts_table: pl.DataFrame) -> Verdict:
    """Describe the largest attainable increase and the first rows of ``lifts_table``."""
    current, maximum = (
        round(scenario.current_diffusion.mean, 2),
        round(scenario.max_attainable_rating, 2),
    )
    if maximum <= current:
        return Verdict(
            "More replies would add nothing",
            f"the rating settles at {current:.2f} stars, and "
            "answering every negative review would not raise it.",
        )
    max_lift = maximum - current
    claim = f"Replies could add up to {max_lift:.2f} stars, if each is worth {scenario.gain:.2f}"
    evidence = (
        f"answering every negative review takes the long-run rating from {current:.2f} "
        f"to {maximum:.2f}."
    )
    rows = lifts_table.head(_VERDICT_LIFT_COUNT).to_dicts()
    if feasible_phrases := [
        f"{row['lift']:g} stars takes {row['replies_per_week']:,.1f} replies a week "
        f"({row['long_run_share']:.0%} of negative reviews)"
        for row in rows
        if row["replies_per_week"] is not None
    ]:
        evidence += f" Gaining {format_list(feasible_phrases)}."
    if infeasible_rows := [row for row in rows if row["replies_per_week"] is None]:
        lifts, first_row = (
            format_list([f"{row['lift']:g}" for row in infeasible_rows], conjunction="or"),
            infeasible_rows[0],
        )
        evidence += f" Gaining {lifts} stars is out of reach"
        if first_row["gain_needed"]:
            evidence += (
                f": for {first_row['lift']:g}, a reply must be worth {first_row['gain_needed']:.2f}"
            )
        evidence += "."
    if history := scenario.history:
        weekly_replies = 7 * scenario.model.negatives_per_day * history.negative_response_rate
        evidence += f" The firm now writes {weekly_replies:,.1f} such replies a week."
    return Verdict(claim, evidence)
