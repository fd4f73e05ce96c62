"""The false positive rate and power of the response effect's verdict, when dips trigger replies.

Run: python -m benchmarks.response_false_alarms [RUNS [FIRST_SEED]]
"""

import sys
from itertools import product

from tests.simulations.response_effect import (
    CONTROL_COUNT,
    DRIFT_SD,
    PLANTED_EFFECT,
    TREATED_COUNT,
    run_trials,
)


def main(run_count: int = 200, first_seed: int = 0) -> None:
    """Print the means over ``run_count`` seeds, for each reply threshold, effect and drift."""
    print(f"Means over {run_count} runs of {TREATED_COUNT} treated and {CONTROL_COUNT} controls")
    seeds = range(first_seed, first_seed + run_count)
    for stars, effect, drift_sd in product((4, 3), (0.0, PLANTED_EFFECT), (0.0, DRIFT_SD)):
        means = run_trials(seeds, effect, drift_sd, stars).mean().row(0, named=True)
        summary = ", ".join(f"{name} {value:.3f}" for name, value in means.items())
        print(
            f"answering ≤ {stars} stars, effect {effect}, drift {drift_sd}: {summary}", flush=True
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
