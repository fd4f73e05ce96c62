"""The main job from a cold cache, whole process against whole process, beside the notebook.

Run: python -m benchmarks.main_job [DATA_DIRECTORY] [--huge]

The directory adds StockNet. ``--huge`` adds ten million posts per format, using 10 GB of disk.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LARGE_ROW_COUNT, HUGE_ROW_COUNT = 1_000_000, 10_000_000
EWOM = Path(sys.executable).with_name("ewom")
_API_SCRIPT = "import sys, ewom_core; ewom_core.stocks(*sys.argv[1:], model='fast')"


def measure_process(command: list[str | Path]) -> tuple[float, float]:
    """Run ``command`` with an empty cache, and return its seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as cache:
        start_time = time.perf_counter()
        devnull = subprocess.DEVNULL
        process = subprocess.Popen(
            command, env=os.environ | {"EWOM_CACHE_DIR": cache}, stdout=devnull, stderr=devnull
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed.")
    return time.perf_counter() - start_time, usage.ru_maxrss / 1024


def generate_posts(kind: str, rows: int, posts: Path, *prices: Path) -> Path:
    """Write ``rows`` posts of ``kind`` to ``posts``, and any ``prices``. Return ``posts``.

    This runs in a subprocess, because a child's peak memory starts from its parent's.
    """
    command = [sys.executable, "-m", "benchmarks.generate", kind, str(rows), posts, *prices]
    subprocess.run(list(map(str, command)), check=True)
    return posts


def compare_with_notebook(name: str, posts: Path, prices: Path) -> None:
    """Print the time and memory of the notebook, the command and the API on one pair of files."""
    runs: dict[str, list[str | Path]] = {
        "notebook": [sys.executable, "-m", "benchmarks.notebook", posts, prices],
        "command": [EWOM, "stocks", posts, "--prices", prices, "--model", "fast"],
        "API": [sys.executable, "-c", _API_SCRIPT, posts, prices],
    }
    results = {interface: measure_process(command) for interface, command in runs.items()}
    for interface, (seconds, megabytes) in results.items():
        ratio = results["notebook"][0] / seconds
        print(
            f"{name:16} {interface:9} {seconds:6.1f} s {ratio:5.1f}× {megabytes:6,.0f} MB",
            flush=True,
        )


def measure_scaling(directory: Path, prices: Path) -> None:
    """Print each command's time on ten million posts, and its ratio to that on one million."""
    market: list[str | Path] = ["--prices", prices, "--model", "fast"]
    on_csv: dict[str, list[str | Path]] = {
        "stocks": market,
        "backtest": market,
        "score": ["--model", "fast", "-o", directory / "scored.parquet"],
        "inspect": [],
    }
    for kind, suffix, commands in (
        ("stocks", "csv", on_csv),
        ("stocks", "jsonl", {"stocks": market}),
        ("stocks", "parquet", {"stocks": market}),
        ("brands", "csv", {"brands": market[2:]}),
    ):
        files = [
            generate_posts(kind, rows, directory / f"{rows}.{suffix}")
            for rows in (LARGE_ROW_COUNT, HUGE_ROW_COUNT)
        ]
        for command, options in commands.items():
            (base, _), (seconds, peak) = (
                measure_process([EWOM, command, file, *options]) for file in files
            )
            figures = f"{seconds:6.1f} s {seconds / base:5.1f}× the time {peak:6,.0f} MB"
            print(f"{HUGE_ROW_COUNT:,} posts {suffix:8} {command:9} {figures}", flush=True)
        for file in files:
            file.unlink()


def main(data_directory: Path | None, *, huge: bool) -> None:
    """Run the comparison, on StockNet too if ``data_directory`` is given."""
    if data_directory:
        stocknet = data_directory / "stocks/stocknet"
        compare_with_notebook("StockNet", stocknet / "tweets.csv.gz", stocknet / "prices.csv.gz")
    with tempfile.TemporaryDirectory() as temporary_directory:
        posts, prices = (
            Path(temporary_directory, "posts.csv"),
            Path(temporary_directory, "prices.csv"),
        )
        compare_with_notebook(
            f"{LARGE_ROW_COUNT:,} posts",
            generate_posts("stocks", LARGE_ROW_COUNT, posts, prices),
            prices,
        )
        if huge:
            measure_scaling(Path(temporary_directory), prices)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", nargs="?", type=Path)
    parser.add_argument("--huge", action="store_true")
    main(**vars(parser.parse_args()))
