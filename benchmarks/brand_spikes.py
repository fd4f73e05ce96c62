"""The spike detector's power against a planted crisis, and its false alarm rate.

Run: python -m benchmarks.brand_spikes [RUN_COUNT] [FIRST_SEED]
"""

import sys

from tests.simulations.brand_traffic import SCENARIOS, measure_detection


def main(run_count: int = 400, first_seed: int = 10_000) -> None:
    """Print a Markdown row for each scenario, from ``run_count`` consecutive seeds."""
    print("| Traffic | Detected within the two days | False alarms in 90 days |\n|---|---|---|")
    seeds = range(first_seed, first_seed + run_count)
    for name, scenario in SCENARIOS.items():
        power, false_alarm_rate = measure_detection(scenario, seeds)
        print(f"| {name} | {power:.1%} | {false_alarm_rate:.2f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
