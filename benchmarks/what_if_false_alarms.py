"""The rejection rates of the backtest's tests, in simulated markets with and without an effect.

Run: python -m benchmarks.what_if_false_alarms [--slope B] [--signal NAME] [--outcome NAME]
[--panels N] [--first-seed N]
"""

import argparse

from ewom_core.analyses.backtest.options import BacktestOptions
from ewom_core.analyses.backtest.specification import SIGNAL_LABELS, TARGET_LABELS
from tests.simulations.backtest import run_simulated_trials


def main() -> None:
    """Print the share of simulated panels in which each test rejects. Trading has no costs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panels", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--slope", type=float, default=0.0)
    parser.add_argument("--outcome", choices=TARGET_LABELS, default="return")
    parser.add_argument("--signal", choices=SIGNAL_LABELS, default="label")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.panels)
    options = BacktestOptions(
        model="labels", signal=arguments.signal, outcome=arguments.outcome, cost_bps=0
    )
    rates = run_simulated_trials(seeds, arguments.slope, options).mean()
    print(f"Rejection rates in {arguments.panels} panels with slope {arguments.slope}")
    for name, rate in rates.row(0, named=True).items():
        print(f"{rate:7.1%}  {name}")


if __name__ == "__main__":
    main()
