"""Every command and its Python function, as whole processes from a cold cache."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from benchmarks import samples
from benchmarks.main_job import EWOM, measure_process

_FAST = {"model": "fast"}


@dataclass(frozen=True, slots=True)
class TimedCommand:
    """A command's API ``function``, its ``kind`` of generated file, and its ``demo``."""

    function: str
    kind: str
    demo: str
    options: Mapping[str, str] = field(default_factory=dict)
    """Named alike on the command line and in Python."""
    second_table: str | None = None
    """The option for the second table."""


COMMANDS = {
    "inspect": TimedCommand("inspect", "stocks", "stocks"),
    "score": TimedCommand("score", "stocks", "stocks", _FAST),
    "stocks": TimedCommand("stocks", "stocks", "stocks", _FAST, "prices"),
    "backtest": TimedCommand("backtest", "stocks", "stocks", _FAST, "prices"),
    "brands": TimedCommand("monitor", "brands", "brands", _FAST),
    "responses": TimedCommand("response_effect", "reviews", "responses"),
    "simulate": TimedCommand("simulate", "reviews", "responses"),
    "forecast": TimedCommand("forecast", "reviews", "sales", second_table="sales"),
    "helpfulness": TimedCommand("helpfulness", "reviews", "helpfulness", _FAST),
    "recommend": TimedCommand("recommend", "reviews", "aspects"),
    "terms": TimedCommand("terms", "reviews", "stocks"),
    "evaluate": TimedCommand("evaluate", "stocks", "stocks", _FAST),
    "train": TimedCommand("train", "stocks", "stocks"),
}

_SLOW_COMMANDS, _MAX_REPEATED_ROWS = ("forecast", "helpfulness", "recommend"), 100_000
"""These would spend minutes in the command's own code again, so they wait to be named."""

Arguments = list[str | Path]
Outcome = tuple[float | None, str]
"""Seconds, unless the input was refused, and the table's cell."""


def build_headings(sizes: Sequence[int]) -> list[str]:
    """Return the table's headings for the row counts ``sizes``."""
    return ["", *map(samples.format_sample_size, sizes), *(["Ratio"] if _has_ratio(sizes) else [])]


def iter_command_rows(
    directory: Path, sizes: Sequence[int], names: Sequence[str], *, in_python: bool
) -> Iterator[list[str]]:
    """Yield a row of timings at ``sizes`` for each command in ``names``, or for all.

    The ratio is of the times at the last two sizes.
    """
    if not in_python and (not names or "help" in names):
        blanks = [""] * (len(build_headings(sizes)) - 2)
        yield ["`ewom --help`", f"{measure_process([EWOM, '--help'])[0]:.2f} s", *blanks]
    for name, command in COMMANDS.items():
        if names and name not in names:
            continue
        runs = (
            _run_in_python(name, directory, row_count, is_requested=bool(names))
            if in_python
            else run_command(name, directory, row_count)
            for row_count in sizes
        )
        seconds, cells = zip(*runs, strict=True)
        title = f"`ewom_core.{command.function}`" if in_python else f"`ewom {name}`"
        ratio = f"{seconds[-1] / seconds[-2]:.1f}×" if len(sizes) > 1 and all(seconds) else ""
        yield [title, *cells, *([ratio] if _has_ratio(sizes) else [])]


@cache
def run_command(name: str, directory: Path, row_count: int, *more_flags: str) -> Outcome:
    """Time the command ``name`` on ``row_count`` generated rows, once per set of arguments."""
    posts, options = _build_arguments(COMMANDS[name], directory, row_count)
    flags = [f"--{option}={value}" for option, value in options.items()]
    source = ["--from", posts] if name == "simulate" else [posts]
    with tempfile.TemporaryDirectory() as output_directory:
        outputs: dict[str, Arguments] = {
            "score": ["-o", Path(output_directory, "scored.parquet")],
            "train": ["--save", Path(output_directory, "model.ewom")],
        }
        return time_process([EWOM, name, *source, *flags, *more_flags, *outputs.get(name, [])])


def _run_in_python(name: str, directory: Path, row_count: int, *, is_requested: bool) -> Outcome:
    """Time the Python function of the command ``name`` on ``row_count`` rows, in a new process.

    Skip a slow command above ``_MAX_REPEATED_ROWS`` rows, unless ``is_requested``.
    """
    if name in _SLOW_COMMANDS and row_count > _MAX_REPEATED_ROWS and not is_requested:
        return None, "Not repeated"
    command = COMMANDS[name]
    posts, options = _build_arguments(command, directory, row_count)
    call = f"import ewom_core; ewom_core.{command.function}({posts!r}, **{options!r})"
    return time_process([sys.executable, "-c", call])


def _build_arguments(
    command: TimedCommand, directory: Path, row_count: int
) -> tuple[str, dict[str, str]]:
    """Return the posts' source and the options of ``command`` for ``row_count`` rows.

    Missing sample files are generated in ``directory``.
    """
    options = dict(command.options)
    if row_count == samples.DEMO_SIZE:
        posts = f"demo:{command.demo}"
    else:
        posts, *others = map(str, samples.ensure_sample_files(directory, command.kind, row_count))
        options |= {command.second_table: others[0]} if command.second_table else {}
    if command.function == "simulate" and row_count != samples.DEMO_SIZE:
        options["firm"] = "Hotel 2"
    return posts, options


def time_process(arguments: Arguments) -> Outcome:
    """Time the process ``arguments``. If it fails, the cell holds its error message."""
    try:
        seconds, megabytes = measure_process(arguments)
    except RuntimeError:
        stderr = subprocess.run(arguments, capture_output=True, text=True, check=False).stderr
        return None, f"“{stderr.strip().splitlines()[-1].split(': ', 1)[-1].partition('. ')[0]}”"
    return seconds, f"{seconds:.1f} s, {megabytes / 1024:.1f} GB"


def _has_ratio(sizes: Sequence[int]) -> bool:
    return len(sizes) > 1 and sizes[-2] != samples.DEMO_SIZE
