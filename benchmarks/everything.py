"""Times every page, command and Python function at three sizes, and the peers beside them.

Run: python -m benchmarks.everything [--parts pages commands python peers] [--only NAME ...]

The large sizes are distinct generated texts, scored with `fast`. It prints Markdown.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import command_times, page_times, peers, samples

PARTS = ("commands", "python", "peers", "pages")
SIZES = (samples.DEMO_SIZE, 100_000, 1_000_000)


def iter_tables(
    part: str, directory: Path, sizes: Sequence[int], only: Sequence[str], verbose: bool
) -> Iterator[tuple[str, Sequence[str], Iterator[list[str]]]]:
    """Yield the title, headings and lazily measured rows of each table of ``part``."""
    if part == "pages":
        for row_count in sizes:
            table_rows = page_times.iter_page_rows(directory, row_count, only, verbose)
            yield f"Pages: {samples.format_sample_size(row_count)}", page_times.HEADINGS, table_rows
    elif part == "peers":
        yield "Peers", peers.HEADINGS, peers.iter_peer_rows(directory, sizes, only)
    else:
        table_rows = command_times.iter_command_rows(
            directory, sizes, only, in_python=part == "python"
        )
        yield part.capitalize(), command_times.build_headings(sizes), table_rows


def main(
    parts: Sequence[str], only: Sequence[str], sizes: Sequence[int], directory: Path, verbose: bool
) -> None:
    """Measure ``parts`` at ``sizes``, restricted to the names in ``only``, and print Markdown."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    for part in parts:
        start_time = time.perf_counter()
        for table in iter_tables(part, directory.resolve(), sorted(sizes), only, verbose):
            samples.print_table(*table)
        print(
            f"\nTiming the {part} took {time.perf_counter() - start_time:.0f} s.", file=sys.stderr
        )


def parse_size(text: str) -> int:
    """Return the row count in ``text``, or ``DEMO_SIZE`` for "demo"."""
    return samples.DEMO_SIZE if text == "demo" else int(text)


if __name__ == "__main__":
    titles = [title for titles in page_times.PAGES.values() for title in titles]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[*titles, "help", *command_times.COMMANDS],
        default=(),
        metavar="NAME",
        help="pages by title, and commands by name",
    )
    parser.add_argument("--sizes", nargs="+", type=parse_size, default=SIZES, help="demo, or rows")
    parser.add_argument(
        "--directory",
        type=Path,
        default=Path(tempfile.gettempdir(), "ewom-benchmarks"),
        help="where the generated files are kept between runs",
    )
    parser.add_argument("--verbose", action="store_true", help="each click, with the server's CPU")
    main(**vars(parser.parse_args()))
