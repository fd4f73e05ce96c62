"""The result of reading a table: its tidy rows, its read options and its audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from ewom_core.errors import MissingRoleError

DatasetKind = Literal["posts", "prices", "sales", "items"]

ROW_INDEX_COLUMN = "ewom_row"
"""The zero-based row index in ``Dataset.source``. A post repeats it for each of its subjects."""

INTERNAL_COLUMN_PREFIX = "_ewom_"
"""The prefix of columns that only the audit uses."""
DATE_ONLY_COLUMN = "ewom_date_only"
"""True where a post's ``time`` had no time of day. It is stored as midnight UTC."""

SPLIT_FLAG_COLUMN = "ewom_split"
"""In prices: true on the first day after a suspected split, whose return is spurious."""

SOURCE_FILE_COLUMN = "ewom_file"
"""The file that a row came from, where several were stacked."""


@dataclass(frozen=True, slots=True)
class Upload:
    """A file that is held in memory: an upload, or pasted text."""

    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """The user's corrections to how a table is read. An unset field is inferred."""

    columns: Mapping[str, str | None] = field(default_factory=dict)
    """The column name by role. None leaves the role unassigned."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """The sentiment class by the file's label, as text: ``{"0": "negative"}``."""
    time_zone: str | None = None
    """The IANA zone of times that state none. None means UTC."""
    day_first: bool | None = None
    decimal_comma: bool | None = None
    """Whether ``1,234`` means 1.234. None infers it from the table's other numbers."""
    sheet: str | None = None
    rating_scale: tuple[float, float] | None = None
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The aliases by subject, to search for in posts that have no subject column."""
    rename: Mapping[str, str] = field(default_factory=dict)
    """The new name of a subject, by its name in the file."""
    restore: tuple[str, ...] = ()
    """Codes of findings whose rows are left out by default, and should be kept."""
    leave_out: tuple[str, ...] = ()
    """Codes of findings whose rows are kept by default, and should be left out."""


@dataclass(frozen=True, slots=True)
class SuggestedFix:
    """A fix for a finding: read again with the ``ReadOptions`` fields in ``changes`` replaced."""

    label: str
    changes: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Finding:
    """One fact about the data. ``rows`` counts the rows that it concerns."""

    code: str
    rows: int
    message: str
    left_out: bool = False
    """Whether the rows are dropped from the tidy table. No row is dropped by two findings."""
    affects_results: bool = False
    """Whether analyses repeat the message beside their verdicts."""
    examples: pl.DataFrame | None = field(default=None, repr=False, compare=False)
    fixes: tuple[SuggestedFix, ...] = ()


@dataclass(frozen=True, slots=True)
class Audit:
    """The findings of one read. ``rows_read`` is ``rows_kept`` plus the rows that they drop."""

    rows_read: int
    rows_kept: int
    findings: tuple[Finding, ...]


@dataclass(frozen=True, slots=True)
class Dataset:
    """A table of posts, prices, sales or items, ready for analysis."""

    name: str
    kind: DatasetKind
    rows: pl.LazyFrame = field(repr=False)
    """The tidy table, in file order: the roles, ``ROW_INDEX_COLUMN``, then the other columns."""
    source: pl.LazyFrame = field(repr=False)
    """Every row and column as read, with ``ROW_INDEX_COLUMN``."""
    roles: Mapping[str, str]
    """The column of ``source`` by role."""
    options: ReadOptions
    """The effective options, including those that the reader inferred."""
    audit: Audit
    fingerprint: str
    """A digest of the content and the options: equal fingerprints give equal results."""
    simulated: bool = False
    unmapped_labels: tuple[str, ...] = ()
    """The label column's values, when they are not class names. ``options.labels`` maps them."""
    credit: str = ""
    """The attribution of data from the catalog or a web service."""

    @property
    def columns(self) -> list[str]:
        """The column names of ``rows``."""
        return self.rows.collect_schema().names()

    def require_roles(self, *roles: str, operation: str) -> None:
        """Raise ``MissingRoleError`` for the first of ``roles`` that has no usable column.

        ``operation`` is the subject of the message, such as "Filtering by date".
        """
        for role in roles:
            if role == "label" and self.unmapped_labels:
                raise MissingRoleError(
                    f"{operation} needs labels. {describe_unmapped_labels(self.unmapped_labels)} "
                    "`labels` must map each to negative, neutral or positive.",
                    parameter="labels",
                )
            if role not in self.columns:
                raise MissingRoleError(
                    f"{operation} needs a {role} column, and none was found in {self.name}. "
                    f"`columns` must assign one to the role {role}.",
                    parameter="columns",
                )


def describe_unmapped_labels(values: Sequence[str]) -> str:
    """Return a sentence that lists the first 12 label ``values`` that are no sentiment class."""
    listed = ", ".join(values[:12]) + (", ..." if len(values) > 12 else "")
    return f"The label column holds {listed}, which mean different things in different files."
