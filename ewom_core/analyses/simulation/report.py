"""The sections in which reports and the terminal present the response policies."""

from dataclasses import replace

import polars as pl

from ewom_core.analyses.responses.scenario import ResponseScenario
from ewom_core.analyses.simulation.lifts import build_lifts_verdict
from ewom_core.analyses.simulation.options import POLICY_LABELS
from ewom_core.analyses.simulation.verdict import describe_gain_source
from ewom_core.results import (
    ChartExhibit,
    Exhibit,
    Result,
    Section,
    TableExhibit,
    build_default_sections,
    build_terminal_section,
)

LIFTS_QUESTION = "How much could replies add?"
POLICY_QUESTION = "What should we answer to reach the target?"

_POLICY_COLUMNS = """policy alpha mean sd service_level response_share long_run_share
    replies_per_week cost_per_week within_reach"""
_SCENARIO_COLUMNS = "subject long_run_rating gain gain_source best_rating target replies_per_week"

_FORMATS = {
    "stars_gained": "%+.1f",
    "rating": "%.2f",
    "mean_rating": "%.2f",
    "usual_swing": "%.2f",
    "best_rating": "%.2f",
    "gain": "%.2f",
    "gain_needed": "%.2f",
    "replies_a_week": "%,.1f",
    "cost_a_week": "%,.0f",
    "alpha": "%.3f",
    **dict.fromkeys(("share_to_answer", "days_on_target", "answer_today"), "%.0f%%"),
}
_EFFORT_COLUMNS = {
    "share_to_answer": pl.col("long_run_share") * 100,
    "replies_a_week": pl.col("replies_per_week"),
    "cost_a_week": pl.col("cost_per_week"),
}


def _format_boolean(condition: pl.Expr) -> pl.Expr:
    """Return “Yes” or “No”. Null is “No”."""
    return pl.when(condition).then(pl.lit("Yes")).otherwise(pl.lit("No"))


def build_lifts_exhibit(lifts: pl.DataFrame) -> TableExhibit:
    """Format the ``lifts`` table for display, with shares as percentages."""
    rows = lifts.select(
        stars_gained="lift",
        rating="target",
        within_reach=_format_boolean(pl.col("replies_per_week").is_not_null()),
        **_EFFORT_COLUMNS,
        gain_needed="gain_needed",
    )
    return TableExhibit("What each gain would take", rows, _FORMATS)


def build_assumptions_exhibit(assumptions: pl.DataFrame) -> TableExhibit:
    """Format the ``assumptions`` table for display, with shares as percentages."""
    rows = assumptions.select("gain", "best_rating", **_EFFORT_COLUMNS)
    return TableExhibit("If a reply is worth more, or less", rows, _FORMATS)


def build_policies_exhibit(policies: pl.DataFrame) -> TableExhibit:
    """Format the ``policies`` table for display, with labels and percentages."""
    rows = policies.select(
        pl.col("policy").replace(POLICY_LABELS),
        mean_rating="mean",
        usual_swing="sd",
        days_on_target=pl.col("service_level") * 100,
        answer_today=pl.col("response_share") * 100,
        replies_a_week="replies_per_week",
        cost_a_week="cost_per_week",
        alpha="alpha",
        within_reach=_format_boolean(pl.col("within_reach")),
    )
    return TableExhibit("The policies side by side", rows, _FORMATS)


def build_simulation_sections(scenario: ResponseScenario, result: Result) -> list[Section]:
    """Lay out the ``result`` of simulating ``scenario``."""
    frames = result.frames
    lifts_verdict = build_lifts_verdict(scenario, frames["lifts"])
    evidence = f"{lifts_verdict.evidence} {describe_gain_source(scenario)}"
    lift_exhibits: list[Exhibit] = [
        build_lifts_exhibit(frames["lifts"]),
        ChartExhibit("The rating that each number of replies a week buys", "frontier"),
    ]
    policies = build_policies_exhibit(frames["policies"])
    feasible_rows = policies.rows.filter(within_reach="Yes").drop("alpha", "within_reach")
    policy_exhibits: list[Exhibit] = [
        ChartExhibit("Where the rating may go", "fan"),
        replace(policies, rows=feasible_rows),
        build_assumptions_exhibit(frames["assumptions"]),
    ]
    note = (
        f"The target is {result.settings['target']:.2f} stars, and a reply costs "
        f"{result.settings['cost']:,g}. Empty cells mean that no number of replies would do."
    )
    terminal_tables = {
        "Policies": _round_floats(frames["policies"].select(_POLICY_COLUMNS.split()), 3),
        "The mean policy, if a reply were worth more or less": _round_floats(
            frames["assumptions"], 2
        ),
    }
    return [
        Section(
            LIFTS_QUESTION, replace(lifts_verdict, evidence=evidence), lift_exhibits, headline=True
        ),
        Section(POLICY_QUESTION, result.verdict, policy_exhibits, note, headline=True),
        build_terminal_section(terminal_tables),
    ]


def build_all_firms_sections(result: Result) -> list[Section]:
    """Lay out the result of ``run_simulation`` for several firms."""
    scenarios = _round_floats(result.frames["scenarios"].select(_SCENARIO_COLUMNS.split()), 2)
    return [*build_default_sections(result), build_terminal_section({"Each firm": scenarios})]


def _round_floats(table: pl.DataFrame, decimals: int) -> pl.DataFrame:
    return table.with_columns(pl.selectors.float().round(decimals))
