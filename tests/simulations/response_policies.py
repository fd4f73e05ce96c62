"""Monte Carlo experiments on the paper's tour, for tests and benchmarks."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from ewom_core.analyses.responses.diffusion import (
    MAX_RATING,
    DiffusionFit,
    RatingDiffusion,
    fit_diffusion,
    sample_paths,
)
from ewom_core.analyses.responses.options import RatingGoal
from ewom_core.analyses.responses.policies import compute_policy_efforts
from ewom_core.analyses.responses.rating_model import solve_structural_parameters
from ewom_core.analyses.simulation.options import SimulationOptions
from ewom_core.analyses.simulation.simulator import build_parametric_scenario

PAPER_SCENARIO = build_parametric_scenario(SimulationOptions())
TRANSITION_COUNT = 2000
BATCH_COUNT = 20

_CASES = (
    ("mean", "mean", RatingGoal(target=4.7), 4.7, lambda x: x.mean()),
    ("mean − sd", "mean_variance", RatingGoal(target=4.5), 4.5, lambda x: x.mean() - x.std()),
    ("sd / mean", "mean_variance", RatingGoal(variation=0.05), 0.05, lambda x: x.std() / x.mean()),
    ("P(X ≥ 4.7)", "service_level", RatingGoal(target=4.7), 0.8, lambda x: np.mean(x >= 4.7)),
    (
        "P(X ≥ 4.7), day 30",
        "service_level",
        RatingGoal(target=4.7, within=30),
        0.8,
        lambda x: np.mean(x >= 4.7),
    ),
)


def simulate_objectives(path_count: int, seed: int = 0) -> pl.DataFrame:
    """Return each objective's value after a year of daily steps, with a batch-means error."""
    rows = []
    for name, policy, goal, expected, compute_statistic in _CASES:
        alpha, days = (
            compute_policy_efforts(PAPER_SCENARIO, goal)[policy],
            np.ones(int(goal.within or 365)),
        )
        final_ratings = sample_paths(
            [PAPER_SCENARIO.model.build_diffusion(alpha)],
            PAPER_SCENARIO.current_rating,
            days,
            path_count=path_count,
            seed=seed,
        )[-1]
        batches = [compute_statistic(batch) for batch in final_ratings.reshape(BATCH_COUNT, -1)]
        rows.append(
            (
                name,
                alpha,
                expected,
                compute_statistic(final_ratings),
                np.std(batches, ddof=1) / BATCH_COUNT**0.5,
            )
        )
    columns = ["objective", "alpha", "target", "simulated", "std_error"]
    return pl.DataFrame(rows, columns, orient="row")


def fit_sampled_path(truth: RatingDiffusion, seed: int) -> DiffusionFit:
    """Fit the diffusion to one exact path of ``truth``, observed at exponential gaps."""
    gaps = np.random.default_rng([seed, 1]).exponential(
        1 / PAPER_SCENARIO.model.arrival_rate, TRANSITION_COUNT
    )
    ratings = sample_paths([truth], truth.mean, gaps, path_count=1, seed=seed).ravel()
    return fit_diffusion(MAX_RATING - ratings, gaps)


def measure_parameter_recovery(seeds: Iterable[int]) -> pl.DataFrame:
    """Return a row per seed: α, and each estimate's ratio to and coverage of its true value."""
    rows = []
    for seed in seeds:
        before, after = (
            fit_sampled_path(PAPER_SCENARIO.model.build_diffusion(0), 2 * seed),
            fit_sampled_path(PAPER_SCENARIO.current_diffusion, 2 * seed + 1),
        )
        row = {"alpha": solve_structural_parameters(before.diffusion, after.diffusion, (1, 1))[0]}
        for name in ("k1", "k3", "sigma"):
            true_value, intervals = (
                getattr(PAPER_SCENARIO.current_diffusion, name),
                after.compute_confidence_intervals(),
            )
            row[name] = getattr(after.diffusion, name) / true_value
            row[f"{name}_covered"] = float(
                intervals[f"{name}_low"] < true_value < intervals[f"{name}_high"]
            )
        rows.append(row)
    return pl.DataFrame(rows)
