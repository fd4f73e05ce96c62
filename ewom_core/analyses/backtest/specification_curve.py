"""The specification curve: a sample of defensible specifications, and their joint placebo test.

Follows Simonsohn, Simmons and Nelson (2020), with circular shifts in time as the null.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from ewom_core.analyses.backtest.estimation import (
    ESTIMATE_SCHEMA,
    RegressionSample,
    find_complete_cells,
    fit_fixed_effects,
)
from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.specification import Specification
from ewom_core.analyses.backtest.variables import (
    build_post_controls,
    build_price_controls,
    compute_forward_outcome,
    compute_signal,
)
from ewom_core.errors import InsufficientDataError
from ewom_core.progress import Progress, iter_with_progress
from ewom_core.stages import stage
from ewom_core.stats.placebo import CircularShiftPlacebo, CircularShifts
from ewom_core.stats.regression import FloatArray

HORIZONS, HALF_LIVES, MIN_POST_COUNTS = (1, 2, 5, 10, 20), (0, 2, 5), (1, 3)

_MIN_DATES_PER_HORIZON = 12
_CURVE_SCHEMA = {"model": str, **Specification.__annotations__, "theme": str, **ESTIMATE_SCHEMA}


@dataclass(frozen=True, slots=True)
class SpecificationCurve:
    """The estimates of the sampled specifications, and their t-statistics under the null."""

    rows: pl.DataFrame = field(repr=False)
    """A row per fitted specification. ``theme`` is its signal family, and ``counted`` is whether
    it enters the joint test."""
    t_values: FloatArray = field(repr=False)
    """By specification and circular shift. The first column is unshifted."""
    unfitted_count: int
    """The number of sampled specifications that had too little data."""

    def select_joint_test_rows(self, signal_family: str) -> pl.DataFrame:
        """Return the ``rows`` that enter the joint test of ``signal_family``."""
        return self.rows.filter("counted", theme=signal_family)

    def compute_joint_placebo(self, signal_family: str) -> CircularShiftPlacebo:
        """Return the mean t-statistic of ``signal_family``, unshifted and under each shift."""
        mask = (self.rows["counted"] & (self.rows["theme"] == signal_family)).to_numpy()
        means = self.t_values[mask].mean(axis=0)
        return CircularShiftPlacebo(float(means[0]), means[1:])


@stage("Fitting the specification curve and its placebo", cache_size=12)
def fit_specification_curve(
    grid: MarketGrid,
    target: str,
    *,
    signals: Sequence[str],
    size: int,
    progress: Progress | None = None,
) -> SpecificationCurve:
    """Fit a seeded sample of ``size`` specifications that predict ``target`` from ``signals``.

    The placebo shifts every signal by the same offsets. It first partials the controls out of the
    signal and the outcome, so a signal that only reflects the session's return cannot bias it.
    """
    candidates = _sample_specifications(grid, target, signals, size)
    window = np.s_[:, grid.window]
    max_horizon = max(specification.horizon for _, specification in candidates)
    shifts = CircularShifts(grid.window.stop - grid.window.start, max_excluded_offset=max_horizon)
    price_controls = [control[window].copy() for control in build_price_controls(grid, target)]

    @cache
    def compute_outcome_and_residuals(name: str, horizon: int) -> tuple[FloatArray, FloatArray]:
        values = compute_forward_outcome(grid, Specification(outcome=name, horizon=horizon))[window]
        return values, _compute_residuals(values, price_controls)

    rows, t_value_rows, testable_families = [], [], set()
    for model, specification in iter_with_progress(candidates, progress):
        with suppress(InsufficientDataError):
            outcome, outcome_residuals = compute_outcome_and_residuals(
                specification.outcome, specification.horizon
            )
            signal = compute_signal(grid, specification, grid.aggregates_by_model[model])[window]
            post_controls = build_post_controls(grid, specification)
            controls = [*price_controls, *(control[window] for control in post_controls)]
            sample = RegressionSample(specification, signal, outcome, controls)
            effect = sample.estimate_effect()
            complete_signal = np.where(sample.complete_mask, signal, np.nan)
            signal_residuals = _compute_residuals(complete_signal, controls)
            family = specification.signal_family
            # Unless a family's baseline can be fitted, its test would rest on a few sessions of
            # posts that decay extends over many.
            baseline = Specification("label" if family == "sentiment" else family, outcome=target)
            if specification == baseline:
                testable_families.add(family)
            t_value_rows.append(
                shifts.compute_t_values(signal_residuals, outcome_residuals, sample.lag_count)
            )
            rows.append(
                {"model": model, **asdict(specification), "theme": family, **effect.to_dict()}
            )

    t_values = np.array(t_value_rows).reshape(len(rows), len(shifts.offsets))
    max_t_values = np.abs(t_values[:, 1:]).max(axis=0, initial=0)
    adjusted_p_values = [CircularShiftPlacebo(t, max_t_values).p_value for t in t_values[:, 0]]
    table = pl.DataFrame(rows, schema=_CURVE_SCHEMA).with_columns(
        p_adjusted=pl.Series(adjusted_p_values, dtype=pl.Float64),
        # Likes accumulate after the close, especially on posts that proved correct.
        counted=(pl.col("weight") != "likes") & pl.col("theme").is_in(list(testable_families)),
    )
    return SpecificationCurve(table, t_values, len(candidates) - len(rows))


def _compute_residuals(values: FloatArray, controls: Sequence[FloatArray]) -> FloatArray:
    """Partial ``controls`` and stock fixed effects out of ``values``. Incomplete cells are NaN."""
    residuals = np.full(values.shape, np.nan)
    fit = fit_fixed_effects(values, [], controls)
    residuals[find_complete_cells([values, *controls])] = fit.residuals
    return residuals


def _sample_specifications(
    grid: MarketGrid, target: str, signals: Sequence[str], size: int
) -> list[tuple[str, Specification]]:
    """Return (model, specification) pairs: each signal's baseline, then a seeded random sample."""
    aggregates = grid.post_aggregates
    date_count = int((aggregates.sum_column("posts")[:, grid.window] > 0).any(axis=0).sum())
    horizons = [h for h in HORIZONS if h == 1 or h * _MIN_DATES_PER_HORIZON <= date_count]
    is_adjustable = target == "return" and np.isfinite(grid.market_returns).any()
    combinations = product(
        grid.aggregates_by_model,
        aggregates.weights,
        HALF_LIVES,
        aggregates.available_exclusions,
        MIN_POST_COUNTS,
        ["return", "adjusted"] if is_adjustable else [target],
        horizons,
    )
    population: list[tuple[str, tuple[Any, ...]]] = [
        (model, (signal, *values)) for model, *values in combinations for signal in signals
    ]
    shuffled = len(signals) + np.random.default_rng(0).permutation(len(population) - len(signals))
    sample = (population[index] for index in [*range(len(signals)), *shuffled][:size])
    return [(model, Specification(*values)) for model, values in sample]
