"""The verdict of the specification curve, and the estimate of the user's specification."""

from functools import partial

import polars as pl

from ewom_core.analyses.backtest import plots
from ewom_core.analyses.backtest.estimation import (
    ESTIMATE_SCHEMA,
    IntervalEstimate,
    build_regression_sample,
)
from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.sections import BacktestSection, append_evidence
from ewom_core.analyses.backtest.specification import (
    OUTCOME_LABELS,
    SIGNAL_FAMILY_LABELS,
    TARGET_LABELS,
    Specification,
)
from ewom_core.analyses.backtest.specification_curve import SpecificationCurve
from ewom_core.analyses.backtest.trials import adjust_bonferroni, format_adjusted_p_value
from ewom_core.analyses.stocks.regressions import MIN_DATE_COUNT
from ewom_core.analyses.stocks.verdict import RECOMMENDED_DATE_COUNT
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count, format_signed
from ewom_core.results import Figures, Verdict
from ewom_core.sentiment.models.registry import format_look_ahead_warning
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL

_MIN_SIGNIFICANT_SHARE = 1 / 3
_JOINT_TEST_SCHEMA = {
    "theme": str,
    "specifications": int,
    "median_estimate": float,
    "significant_up": int,
    "significant_down": int,
    "mean_t": float,
    "p_value": float,
    "rotations": int,
}


def evaluate_robustness(
    grid: MarketGrid,
    curve: SpecificationCurve,
    specification: Specification,
    *,
    trial_count: int = 1,
    curve_count: int = 1,
) -> BacktestSection:
    """Test the signal family of ``specification`` on ``curve``, then estimate it alone.

    The joint p-value is Bonferroni-adjusted for ``curve_count`` curves, and the single one for
    ``trial_count`` specifications. The tables are ``specifications``, ``joint_tests`` and
    ``variant``, which is empty if ``specification`` cannot be fitted.
    """
    sample, family = build_regression_sample(grid, specification), specification.signal_family
    try:
        effect = sample.estimate_effect()
        description = _describe_effect(effect, specification, trial_count)
    except InsufficientDataError as error:
        effect, description = None, f"Your variant cannot be tested, since {error}."
    joint_tests = compute_joint_tests(curve)
    estimates = pl.DataFrame([effect.to_dict()] if effect else [], schema=ESTIMATE_SCHEMA)
    # Rounding keeps equal estimates in sample order, whatever the order in which posts were summed.
    sort_keys = [pl.col("theme"), pl.col("estimate").round(12)]
    tables = {
        "specifications": curve.rows.sort(sort_keys, descending=[True, False], maintain_order=True),
        "joint_tests": joint_tests,
        "variant": estimates.with_columns(
            p_adjusted=adjust_bonferroni(effect.p_value, trial_count) if effect else None,
            signal_sd=sample.signal_sd if effect else None,
            lags=sample.lag_count,
        ),
    }
    figures = Figures(
        specification_curve=partial(plots.plot_specification_curve, curve, specification, effect),
        joint_placebo=partial(plots.plot_joint_placebo, curve, family),
    )
    return BacktestSection(
        append_evidence(build_curve_verdict(joint_tests, specification, curve_count), description),
        tables,
        figures if curve.select_joint_test_rows(family).height else Figures(),
        (*grid.notes, *_build_notes(grid, curve, specification, effect)),
    )


def compute_joint_tests(curve: SpecificationCurve) -> pl.DataFrame:
    """Return a row of counts and the joint placebo test for each testable family of ``curve``."""
    rows = []
    for family in SIGNAL_FAMILY_LABELS:
        if (members := curve.select_joint_test_rows(family)).height:
            placebo = curve.compute_joint_placebo(family)
            significant = members.filter(pl.col("p_value") < SIGNIFICANCE_LEVEL)["estimate"]
            rows.append(
                {
                    "theme": family,
                    "specifications": members.height,
                    "median_estimate": members["estimate"].median(),
                    "significant_up": (significant > 0).sum(),
                    "significant_down": (significant < 0).sum(),
                    "mean_t": placebo.observed,
                    "p_value": placebo.conservative_p_value,
                    "rotations": len(placebo.shifted_statistics),
                }
            )
    return pl.DataFrame(rows, schema=_JOINT_TEST_SCHEMA)


def build_curve_verdict(
    joint_tests: pl.DataFrame, specification: Specification, curve_count: int = 1
) -> Verdict:
    """Return the verdict of ``joint_tests`` on the signal family of ``specification``.

    An effect requires that the joint test rejects, Bonferroni-adjusted for ``curve_count`` curves,
    and that a third of the specifications are individually significant in its direction.
    """
    predictor = SIGNAL_FAMILY_LABELS[specification.signal_family]
    target = TARGET_LABELS[specification.target]
    hypothesis = f"{predictor} predicts {target}"
    matches = joint_tests.filter(theme=specification.signal_family)
    if matches.is_empty():
        return Verdict(
            f"Too little data to say whether {hypothesis}",
            f"a verdict needs a signal and prices that both change over {MIN_DATE_COUNT} or more "
            "trading sessions.",
            effect="undetermined",
        )
    test = matches.row(0, named=True)
    evidence = (
        f"of {format_count(test['specifications'], 'way')} to ask the question, "
        f"{test['significant_up']} find a rise and {test['significant_down']} a fall "
        f"(joint placebo {format_adjusted_p_value(test['p_value'], curve_count, 'curve')})."
    )
    if test["p_value"] > SIGNIFICANCE_LEVEL:
        evidence += " Posts moved to the wrong dates often do as well overall."
        return Verdict(f"No evidence that {hypothesis}", evidence, effect="none")
    if adjust_bonferroni(test["p_value"], curve_count) > SIGNIFICANCE_LEVEL:
        evidence += " After so many tries, one such curve is expected by luck."
        return Verdict(f"No reliable evidence that {hypothesis}", evidence, effect="none")
    is_positive = test["mean_t"] > 0
    share = test["significant_up" if is_positive else "significant_down"] / test["specifications"]
    if share < _MIN_SIGNIFICANT_SHARE:
        evidence += (
            " That beats the placebo, but a finding must also show in at least a third of the ways."
        )
        return Verdict(f"No reliable evidence that {hypothesis}", evidence, effect="none")
    qualifier = (
        "and the finding survives other choices"
        if share >= 0.5
        else "though most choices do not show it alone"
    )
    direction = "higher" if is_positive else "lower"
    return Verdict(
        f"{predictor.capitalize()} predicts {direction} {target}, {qualifier}",
        evidence,
        effect="positive" if is_positive else "negative",
    )


def describe_look_ahead_risks(grid: MarketGrid, specification: Specification) -> list[str]:
    """Return a note for each source of look-ahead bias: like counts, and later training texts."""
    notes = []
    if specification.weight == "likes":
        notes.append(
            "Likes were counted when the posts were collected, after the close, so this variant "
            "may know more than a trader could. The joint test leaves such variants out."
        )
    if not grid.session_counts.posts.simulated:
        first_date = grid.axes.dates[grid.window.start].item()
        warnings = (
            format_look_ahead_warning(name, first_date) for name in grid.aggregates_by_model
        )
        notes += filter(None, warnings)
    return notes


def _describe_effect(
    effect: IntervalEstimate, specification: Specification, trial_count: int
) -> str:
    """State ``effect``, its interval and its significance after ``trial_count`` trials."""
    if effect.p_value >= SIGNIFICANCE_LEVEL:
        conclusion = "which could be chance"
    elif adjust_bonferroni(effect.p_value, trial_count) >= SIGNIFICANCE_LEVEL:
        conclusion = "which could be luck after so many tries"
    else:
        conclusion = "which is significant on its own"
    scale, unit = specification.effect_unit
    estimate, low, high = (
        format_signed(scale * value) for value in (effect.estimate, effect.low, effect.high)
    )
    return (
        "In your variant, a signal one standard deviation higher moves the "
        f"{OUTCOME_LABELS[specification.outcome].lower()} over {specification.horizon_label} by "
        f"{estimate}{'' if unit == '%' else ' '}{unit} (95% interval {low} to {high}; "
        f"{format_adjusted_p_value(effect.p_value, trial_count)}), {conclusion}."
    )


def _build_notes(
    grid: MarketGrid,
    curve: SpecificationCurve,
    specification: Specification,
    effect: IntervalEstimate | None,
) -> list[str]:
    """Return notes on the market adjustment, unfitted specifications and a low date count."""
    notes = []
    if specification.target == "return" and "adjusted" in curve.rows["outcome"]:
        notes.append(f"Market-adjusted returns subtract {grid.market_name}.")
    if curve.unfitted_count and curve.rows.height:
        omitted = format_count(curve.unfitted_count, "specification")
        notes.append(f"The curve leaves out {omitted} with too little data.")
    if effect and effect.dates < RECOMMENDED_DATE_COUNT:
        notes.append(f"With only {effect.dates} dates the intervals are somewhat too narrow.")
    return notes
