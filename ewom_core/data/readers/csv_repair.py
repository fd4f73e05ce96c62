"""Rewriting of delimited text that Polars rejects as valid CSV."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

OVERFLOW_COLUMN = "ewom_overflow"
"""Not null where a row had more cells than the header. They are joined into its last cell."""


def rewrite_as_valid_csv(
    input_path: Path,
    output_path: Path,
    *,
    separator: str,
    column_count: int,
    skipped_lines: int,
    padded: bool,
) -> None:
    """Write the rows after ``skipped_lines`` with ``column_count`` cells and ``OVERFLOW_COLUMN``.

    The output is comma-separated. With ``padded``, spaces after ``separator`` are ignored.
    """
    with (
        input_path.open(encoding="utf-8-sig", errors="replace", newline="") as text,
        output_path.open("w", encoding="utf-8", newline="") as output,
    ):
        writer = csv.writer(output)
        lines = itertools.islice(text, skipped_lines, None)
        for cells, _ in iter_csv_records(lines, separator, padded=padded):
            if any(cell.strip() for cell in cells[column_count:]):
                last_cell = separator.join(cells[column_count - 1 :])
                writer.writerow([*cells[: column_count - 1], last_cell, "1"])
            else:
                padding = [""] * (1 + max(column_count - len(cells), 0))
                writer.writerow(cells[:column_count] + padding)


def iter_csv_records(
    lines: Iterable[str], separator: str, *, padded: bool = True
) -> Iterator[tuple[list[str], int]]:
    """Yield each record's cells and line count. A stray quote affects only its own line."""
    unread_lines = iter(lines)
    requeued_lines: deque[str] = deque()
    record_lines: list[str] = []

    def iter_lines() -> Iterator[str]:
        while line := requeued_lines.popleft() if requeued_lines else next(unread_lines, ""):
            record_lines.append(line)
            yield line

    while True:
        try:
            rows = csv.reader(
                iter_lines(), delimiter=separator, strict=True, skipinitialspace=padded
            )
            for cells in rows:
                yield cells, len(record_lines)
                record_lines.clear()
            return
        except csv.Error:
            requeued_lines.extendleft(reversed(record_lines[1:]))
            yield _split_malformed_line(record_lines[0].rstrip("\r\n"), separator), 1
            record_lines.clear()


def _split_malformed_line(line: str, separator: str) -> list[str]:
    """Split ``line`` at ``separator``. Quotes are special only if they enclose an entire cell."""
    delimiter = re.escape(separator)
    cells = re.findall(
        rf'(?:^|{delimiter})(?: *"((?:[^"]|"(?!{delimiter}|$)){{0,5000}})"(?={delimiter}|$)'
        rf"|([^{delimiter}]*))",
        line,
    )
    return [quoted.replace('""', '"') or unquoted for quoted, unquoted in cells]
