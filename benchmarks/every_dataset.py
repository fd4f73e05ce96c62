"""Checks that every page and tab gives a result or a reason on each demo and real dataset.

Run: python -m benchmarks.every_dataset DATA_DIRECTORY [--rows N] [--only TEXT] [--no-tabs]
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ewom_core.data.dataset import DatasetKind
from ewom_core.data.reader import preview_table
from ewom_core.demo.datasets import DEMOS
from ewom_core.errors import EwomError
from tests.simulations.page_visits import (
    TableSources,
    get_demo_sources,
    iter_page_outcomes,
    truncate_posts,
)

# The files that accompany the posts in each directory.
_COMPANION_FILES: dict[str, dict[DatasetKind, str]] = {
    "lecture": {"prices": "stock_yfinance_data.csv"},
    "stocknet": {"prices": "prices.csv.gz"},
    "gme": {"prices": "meme_prices_2020-09_2021-08.csv"},
    "movies": {"sales": "daily_sales.csv.gz", "items": "films.csv"},
}


def iter_real_sources(directory: Path) -> Iterator[tuple[str, TableSources]]:
    """Yield the relative path and the tables of each file of posts under ``directory``."""
    for path in sorted(path for path in directory.glob("*/**/*") if path.is_file()):
        try:
            has_posts = preview_table(path).kind == "posts"
        except EwomError:
            continue
        if has_posts and path.stem.lower() != "license":
            companions = _COMPANION_FILES.get(path.parent.name, {})
            paths = {kind: path.with_name(name) for kind, name in companions.items()}
            yield str(path.relative_to(directory)), {"posts": path, **paths}


def main() -> None:
    """Print each fault, and a count of the outcomes for each dataset."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--rows", type=int, help="use only the first posts of each")
    parser.add_argument("--only", default="", help="datasets whose name holds this text")
    parser.add_argument("--tabs", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    demos = ((f"demo:{name}", get_demo_sources(name)) for name in DEMOS)
    for name, sources in (*demos, *iter_real_sources(arguments.directory)):
        if arguments.only not in name:
            continue
        start_time, counts = time.monotonic(), Counter[str]()
        tables = truncate_posts(sources, arguments.rows) if arguments.rows else sources
        for view, outcome in iter_page_outcomes(tables, with_tabs=arguments.tabs):
            is_fault = outcome not in ("result", "reason")
            counts["fault" if is_fault else outcome] += 1
            if is_fault:
                print(f"  {view}: {outcome}")
        print(f"{name}: {dict(counts)} in {time.monotonic() - start_time:.0f} s", flush=True)


if __name__ == "__main__":
    main()
