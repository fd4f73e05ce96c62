"""The result that every analysis returns, and the sections in which it is presented."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import polars as pl

from ewom_core.display_names import get_display_name, with_display_values

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

Effect = Literal["positive", "negative", "none", "undetermined"]

_MAX_FULL_TABLE_ROWS, _EXCERPT_ROW_COUNT = 30, 8


@dataclass(frozen=True, slots=True)
class Verdict:
    """An answer: a ``claim`` and, after a colon, its ``evidence``.

    ``effect`` is None where no effect is tested. Without evidence, the claim is a whole sentence.
    """

    claim: str
    evidence: str = ""
    _: KW_ONLY
    effect: Effect | None = None

    @property
    def text(self) -> str:
        return f"{self.claim}: {self.evidence}" if self.evidence else self.claim


class AuditNote(str):
    """A note that repeats an audit finding. Reports list it with the data instead."""


class SuggestionNote(str):
    """A note on what more data would add. Reports omit it."""


class Figures(Mapping[str, "Figure"]):
    """Figures by name, each built on access. ``merged`` contributes its figures first."""

    def __init__(self, /, *merged: Figures, **factories: Callable[[], Figure]) -> None:
        self._factories: dict[str, Callable[[], Figure]] = {
            name: factory for figures in merged for name, factory in figures._factories.items()
        } | factories

    def __getitem__(self, name: str) -> Figure:
        return self._factories[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._factories

    def __iter__(self) -> Iterator[str]:
        return iter(self._factories)

    def __len__(self) -> int:
        return len(self._factories)


@dataclass(frozen=True, slots=True)
class Provenance:
    """What a report states about one input dataset."""

    description: str
    """Its name, row counts, fingerprint and credit."""
    findings: tuple[str, ...]
    simulated: bool


@dataclass(frozen=True, slots=True)
class TableExhibit:
    """A table to display. ``formats`` holds a printf format by column, such as ``%+.1f%%``."""

    title: str
    rows: pl.DataFrame
    formats: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ChartExhibit:
    """A chart to display, named by its key in ``Result.figures``. A missing one is skipped."""

    title: str
    figure: str
    half_width: bool = False


type Exhibit = TableExhibit | ChartExhibit


@dataclass(frozen=True, slots=True)
class Section:
    """One question of a report, with its answer and exhibits."""

    question: str
    answer: Verdict | None = None
    exhibits: Sequence[Exhibit] = ()
    note: str = ""
    _: KW_ONLY
    headline: bool = False
    """Whether the report's summary repeats the answer."""
    collapsed: bool = False
    """Whether an HTML report hides it until it is opened."""
    medium: Literal["report", "terminal"] = "report"
    """Where it appears. A terminal prints the result's verdict, then these tables and notes."""


def build_default_sections(result: Result) -> list[Section]:
    """Return one section with the verdict, every figure and an excerpt of every table."""
    tables = {name: _build_excerpt(name, frame) for name, frame in result.frames.items()}
    # Findings are sentences, so they come before the charts.
    findings = [tables.pop("findings")] if "findings" in tables else []
    charts = [ChartExhibit(get_display_name(name), name) for name in result.figures]
    return [Section("", result.verdict, [*findings, *charts, *tables.values()], headline=True)]


def build_terminal_section(tables: Mapping[str, pl.DataFrame], note: str = "") -> Section:
    """Return the section that a command prints: ``tables`` by title, then ``note``."""
    exhibits = [TableExhibit(title, with_display_values(rows)) for title, rows in tables.items()]
    return Section("", None, exhibits, note, medium="terminal")


def _build_excerpt(name: str, frame: pl.DataFrame) -> TableExhibit:
    """Return ``frame`` as an exhibit titled after ``name``, with only its first rows if long."""
    title = get_display_name(name)
    if frame.height > _MAX_FULL_TABLE_ROWS:
        title += f": {_EXCERPT_ROW_COUNT} of {frame.height:,} rows"
        frame = frame.head(_EXCERPT_ROW_COUNT)
    return TableExhibit(title, with_display_values(frame))


@dataclass(frozen=True)
class Result:
    """A verdict, the tables and figures behind it, and the settings that reproduce it."""

    title: str
    verdict: Verdict
    frames: Mapping[str, pl.DataFrame] = field(repr=False)
    """The tables by name. The first is the one that a CSV or Parquet export holds."""
    settings: Mapping[str, Any]
    figures: Figures = field(default_factory=Figures, repr=False)
    notes: tuple[str, ...] = ()
    """The cautions that belong beside the verdict."""
    data: tuple[Provenance, ...] = field(default=(), repr=False)
    command: str | None = None
    """The command line that gives the same numbers, if a page made the result."""
    layout: Callable[[Result], Sequence[Section]] = field(
        default=build_default_sections, repr=False
    )
    """Builds ``sections`` on first use."""

    @cached_property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """``frames`` as pandas DataFrames, for users of the Python API."""
        return {name: frame.to_pandas() for name, frame in self.frames.items()}

    @cached_property
    def sections(self) -> Sequence[Section]:
        """The parts of the report and of the terminal output, in order."""
        return self.layout(self)
