"""How often the verdict finds an effect, in simulated panels with and without one.

Run: python -m benchmarks.false_positives [RUNS]
"""

import sys

from tests.simulations.stock_panels import PLANTED_SLOPE, run_trials

if __name__ == "__main__":
    run_count = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print(f"Mean estimate, and the share of {run_count:,} panels in which each test rejects")
    for slope in (0.0, PLANTED_SLOPE):
        means = run_trials(range(run_count), slope).mean().row(0, named=True)
        print(f"b = {slope}:", ", ".join(f"{name} {value:.4g}" for name, value in means.items()))
