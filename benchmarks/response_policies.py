"""Monte Carlo checks that each policy meets its objective, and that the fit recovers parameters.

Run: python -m benchmarks.response_policies [PATHS [FITS]]
"""

import sys

import polars as pl

from tests.simulations.response_policies import measure_parameter_recovery, simulate_objectives


def main(path_count: int = 50_000, fit_count: int = 200) -> None:
    """Print the objectives over ``path_count`` paths, and the recovery over ``fit_count`` fits."""
    with pl.Config(float_precision=4, tbl_cols=-1, tbl_width_chars=120):
        print(simulate_objectives(path_count))
        summary = measure_parameter_recovery(range(fit_count)).describe()
        print(summary.filter(pl.col("statistic").is_in(["mean", "std"])))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
