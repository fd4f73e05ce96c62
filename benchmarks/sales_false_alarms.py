"""The false-positive rate and the power of the sales verdict, on simulated films.

Run: python -m benchmarks.sales_false_alarms [RUNS [FIRST_SEED]]
"""

import sys
from typing import Any

from tests.simulations.film_sales import run_sales_trials

SCENARIOS: dict[str, dict[str, Any]] = {
    "40 films, a week apart": {},
    "20 films on the same dates, sharing half their sales and rating shocks": {
        "film_count": 20,
        "day_count": 70,
        "days_apart": 0,
        "shared": 0.5,
    },
}
EFFECTS = (0.0, 0.02, 0.04)


def main(run_count: int = 100, first_seed: int = 0) -> None:
    """Print the means of ``run_count`` trials without an effect, and half as many with each."""
    for name, scenario in SCENARIOS.items():
        for effect in EFFECTS:
            seeds = range(first_seed, first_seed + (run_count // 2 if effect else run_count))
            means = run_sales_trials(seeds, effect, **scenario).mean().row(0, named=True)
            summary = ", ".join(f"{column} {value:.3f}" for column, value in means.items())
            print(f"{name}, effect {effect}, {len(seeds)} runs: {summary}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
