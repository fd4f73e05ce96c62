"""Next-day box office: accuracy on 105 films, and the speed of S-PLSA, S-PLSA+ and the command.

Run: python -m benchmarks.sales_films MOVIES_DIRECTORY
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

import ewom_core
from ewom_core.analyses.sales.plsa import fit_plsa, update_plsa
from ewom_core.analyses.sales.word_counts import count_review_words

REQUIRED_SALES_DAYS, MIN_REVIEW_COUNT, FIRST_DAYS = 28, 50, 56
REVIEW_COUNT, BATCH_SIZE, FACTOR_COUNT = 60_000, 2_000, 4


def evaluate_trial_films(movies_directory: Path) -> None:
    """Print the forecast's tables for the trial films. films.csv is used only to select them."""
    films = pl.read_csv(movies_directory / "films.csv", infer_schema_length=None).filter(
        pl.col("sales_days_first28d") == REQUIRED_SALES_DAYS,
        pl.col("metacritic_first28d") >= MIN_REVIEW_COUNT,
    )
    result = ewom_core.forecast(
        movies_directory / "metacritic_reviews.csv.gz",
        movies_directory / "daily_sales.csv.gz",
        first=FIRST_DAYS,
        filters=ewom_core.Filters(subjects=tuple(films["film_id"])),
    )
    print(f"{films.height} films", result.verdict.text, *result.notes, sep="\n")
    for name in ("accuracy", "tests", "coverage", "factors", "sensitivity", "updating"):
        print(result.tables[name].round(4).to_string(index=False), end="\n\n")
    forecasts = result.frames["forecasts"]
    error = (pl.col("forecast") / pl.col("actual") - 1).abs()
    totals = (
        forecasts.group_by("subject").agg(error.sum(), pl.len()).sort("subject").drop("subject")
    )
    draws = np.random.default_rng(0).choice(totals.to_numpy(), (5000, totals.height)).sum(axis=1)
    low, high = np.quantile(draws[:, 0] / draws[:, 1], [0.025, 0.975])
    print(f"The ensemble MAPE's 95% interval, resampling films: {low:.4f} to {high:.4f}")


def time_factor_fitting(movies_directory: Path) -> None:
    """Print the CPU time to count words, fit S-PLSA, update it with a batch and refit it."""
    table = pl.read_csv(movies_directory / "metacritic_reviews.csv.gz", infer_schema=False)
    texts = table.drop_nulls("text").sort("date")["text"]
    start_time = time.process_time()
    counts = count_review_words(texts, np.arange(len(texts)) < REVIEW_COUNT)[0].matrix
    count_end_time = time.process_time()
    model = fit_plsa(counts[:REVIEW_COUNT], FACTOR_COUNT)
    fit_end_time = time.process_time()
    update_plsa(model, counts[REVIEW_COUNT : REVIEW_COUNT + BATCH_SIZE])
    update_end_time = time.process_time()
    fit_plsa(counts[: REVIEW_COUNT + BATCH_SIZE], FACTOR_COUNT)
    update_seconds = update_end_time - fit_end_time
    refit_seconds = time.process_time() - update_end_time
    print(
        f"{REVIEW_COUNT:,} reviews, in CPU time: "
        f"words counted in {count_end_time - start_time:.1f} s, "
        f"S-PLSA fitted in {fit_end_time - count_end_time:.1f} s. "
        f"{BATCH_SIZE:,} more: updated in {update_seconds:.3f} s, refitted in "
        f"{refit_seconds:.1f} s, which is {refit_seconds / update_seconds:.0f} times as long."
    )


def time_full_files(movies_directory: Path) -> None:
    """Print the wall time and the output of ``ewom forecast`` on each complete review file."""
    command = [str(Path(sys.executable).with_name("ewom")), "forecast"]
    for name in ("metacritic_reviews.csv.gz", "imdb_headlines.csv.gz"):
        start_time = time.perf_counter()
        process = subprocess.run(
            [*command, movies_directory / name, "--sales", movies_directory / "daily_sales.csv.gz"],
            capture_output=True,
            text=True,
            check=True,
        )
        print(f"\n{name}: {time.perf_counter() - start_time:.0f} s")
        print(process.stderr, process.stdout.partition("Next forecasts")[0])


if __name__ == "__main__":
    for run_benchmark in (evaluate_trial_films, time_factor_fitting, time_full_files):
        run_benchmark(Path(sys.argv[1]))
