"""The generated files that the timings share, and the printing of their tables."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.main_job import generate_posts

DEMO_SIZE = 0
"""Stands for the size of whichever demo a page or a command has."""

_COMPANION_FILES = {"stocks": ["prices"], "brands": [], "reviews": ["sales"]}


def ensure_sample_files(directory: Path, kind: str, row_count: int) -> list[Path]:
    """Return the paths of ``row_count`` posts of ``kind`` and their prices or sales.

    They are generated in ``directory`` on first use.
    """
    names = [f"{name}-{row_count}.csv" for name in (kind, *_COMPANION_FILES[kind])]
    if not all((directory / name).exists() for name in names):
        staging_directory = directory / "unfinished"
        staging_directory.mkdir(parents=True, exist_ok=True)
        generate_posts(kind, row_count, *(staging_directory / name for name in names))
        for name in names:
            (staging_directory / name).replace(directory / name)
    return [directory / name for name in names]


def format_sample_size(row_count: int) -> str:
    """Return ``row_count`` with thousands separators, or "Demo"."""
    return "Demo" if row_count == DEMO_SIZE else f"{row_count:,}"


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table, flushing each of ``rows`` as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
