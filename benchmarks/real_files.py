"""Measure the reader on real files, on a 200 MB table and on files above its limits.

Run: python -m benchmarks.real_files DATA_DIRECTORY
"""

import argparse
import gzip
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl

from ewom_core.data.dataset import SPLIT_FLAG_COLUMN
from ewom_core.data.limits import MB
from ewom_core.data.reader import read_dataset
from ewom_core.errors import EwomError

DATA_SUBDIRECTORIES = ("shapes", "stocks", "brands", "reviews")
MAX_MEMORY_BYTES = 2048 * MB
READ_SCRIPT = """
import sys
from ewom_core.data.reader import read_dataset
from ewom_core.errors import InvalidInputError
try:
    read_dataset(sys.argv[1])
except InvalidInputError as error:
    print(error)
"""


def measure_time(function: Callable[[], object]) -> str:
    """Call ``function``, and return its wall and CPU time as text."""
    wall, cpu = time.perf_counter(), time.process_time()
    function()
    return f"{time.perf_counter() - wall:.2f} s ({time.process_time() - cpu:.2f} s of CPU)"


def print_audit(path: Path) -> None:
    """Print the row counts, roles and findings of the file ``path``, or its error."""
    try:
        dataset = read_dataset(path)
    except EwomError as error:
        print(f"  REJECTED: {error}")
        return
    audit = dataset.audit
    print(f"  {dataset.kind}: {audit.rows_kept:,} of {audit.rows_read:,} rows kept")
    print("  roles:", ", ".join(f"{role}={column}" for role, column in dataset.roles.items()))
    findings = ", ".join(f"{finding.code} {finding.rows:,}" for finding in audit.findings)
    print("  findings:", findings or "none")


def write_large_csv(data_directory: Path, directory: Path) -> Path:
    """Write StockNet's tweets, repeated with new ids to 200 MB, and return the file's path."""
    tweets = pl.read_csv(data_directory / "stocks/stocknet/tweets.csv.gz", infer_schema=False)
    path = directory / "big.csv"
    with path.open("wb") as output:
        while (size := output.tell()) < 200_000_000:
            copy = tweets.with_columns(pl.col("id_str") + str(size // MB))
            copy.write_csv(output, include_header=size == 0)
    return path


def print_split_detection(data_directory: Path) -> None:
    """Plant a split in each StockNet stock, and print the detections and false positives.

    The 2021 meme-stock prices, which have no split, count towards the false positives.
    """
    prices = read_dataset(data_directory / "stocks/stocknet/prices.csv.gz").rows.collect()
    squeeze = read_dataset(
        data_directory / "stocks/gme/meme_prices_2020-09_2021-08.csv"
    ).rows.collect()
    number, day = pl.col("subject").rank("dense"), pl.int_range(pl.len()).over("subject")
    ratio = (number % 5).replace_strict(dict(enumerate((2.0, 3.0, 4.0, 10.0, 0.1))))
    split_day = 10 + number * 37 % (pl.len().over("subject") - 20)
    factor = pl.when(day < split_day).then(ratio).otherwise(1)
    planted = prices.with_columns(
        pl.col("open", "high", "low") * factor,
        close=pl.col("Close").cast(pl.Float64) * factor,
        volume=pl.col("volume") / factor,
        planted=day == split_day,
    )
    for columns in (["close", "open", "high", "low", "volume"], ["close"]):
        detected = read_dataset(
            planted.select("date", "subject", "planted", *columns)
        ).rows.collect()
        real = read_dataset(squeeze.select("date", "subject", *columns)).rows.collect()
        hits = detected.filter("planted")[SPLIT_FLAG_COLUMN]
        false_positive_count = (
            detected.filter(SPLIT_FLAG_COLUMN, ~pl.col("planted")).height
            + real.filter(SPLIT_FLAG_COLUMN).height
        )
        print(
            f"Splits from {', '.join(columns)}: {hits.sum()} of {len(hits)} found, "
            f"{false_positive_count} false positives in {detected.height + real.height:,} days"
        )


def write_oversized_files(directory: Path) -> Iterator[Path]:
    """Write and yield a gzip bomb, a zip bomb and deeply nested JSON in ``directory``."""
    block = b"a\n" * (MB // 2)
    (path := directory / "4_gb.csv.gz").write_bytes(gzip.compress(block * 8) * 512)
    yield path
    with (
        zipfile.ZipFile(path := directory / "1_gb.zip", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("a.csv", "w") as member,
    ):
        for _ in range(1024):
            member.write(block)
    yield path
    (path := directory / "nested.json").write_bytes(b"[" * 50 * MB + b"]" * 50 * MB)
    yield path


def measure_rejection(path: Path) -> str:
    """Return the time, with imports, and the error of reading ``path`` under a memory limit."""
    start = time.perf_counter()
    outcome = subprocess.run(
        [sys.executable, "-c", READ_SCRIPT, path],
        preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES)
        ),
        capture_output=True,
        text=True,
    )
    message = outcome.stdout.strip() or f"NOT REJECTED {outcome.stderr[-200:]}"
    return f"{time.perf_counter() - start:.2f} s: {message}"


def main() -> None:
    """Print all measurements."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data_directory = parser.parse_args().data
    for path in sorted(
        path for name in DATA_SUBDIRECTORIES for path in (data_directory / name).rglob("*.*")
    ):
        if not path.name.startswith("yahoo_v8"):  # Responses that the Yahoo client reads.
            print(path.relative_to(data_directory))
            print("  read and audited in", measure_time(partial(print_audit, path)))
    print_split_detection(data_directory)
    with tempfile.TemporaryDirectory() as directory:
        big = write_large_csv(data_directory, Path(directory))
        print(f"\nA CSV file of {big.stat().st_size / 1e6:.0f} MB")
        print("  read and audited:", measure_time(lambda: read_dataset(big)))
        parse_only = measure_time(lambda: pd.read_csv(big, dtype=str))
        print(f"  pandas.read_csv, with no audit: {parse_only}\n")
        for path in write_oversized_files(Path(directory)):
            print(f"{path.name} rejected in {measure_rejection(path)}")


if __name__ == "__main__":
    main()
