"""Project files: the widget values and data fingerprints that reopen an analysis, without data.

The JSON keys are a stored format. Each ``msgspec.field`` names its key explicitly, and in the
dataclasses a key is the field's name. A test writes a version 1 file back unchanged.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import msgspec

from ewom_core.analyses.backtest.specification import PinnedSpecification
from ewom_core.data.cleaning.time_conversion import has_unknown_time_zone
from ewom_core.data.dataset import Dataset, DatasetKind, ReadOptions
from ewom_core.errors import InvalidInputError

FORMAT_VERSION = 1
MAX_PROJECT_BYTES = 10_000_000
_STOCK_TEST_PAGES = ("Regression", "What if")

type Scalar = str | bool | int | float | None


@dataclass(frozen=True, slots=True)
class PageView:
    """A page's title, the session's widget values, and the verdicts that the page showed."""

    page: str
    choices: dict[str, Scalar | list[Scalar]]
    """The values that are not defaults, by widget key."""
    dates: dict[str, list[date]] = field(default_factory=dict)
    """The values that are date ranges, by widget key."""
    verdicts: tuple[str, ...] = ()

    def find_changed_verdicts(self, current: Iterable[str]) -> list[str]:
        """Return the saved verdicts whose numbers are in none of the ``current`` ones.

        A later release may reword a verdict. One without numbers is compared by its text.
        """

        def extract_numbers(text: str) -> list[str]:
            return re.findall(r"[-+−]?\d(?:[\d,.]*\d)?", text) or [text]

        current_numbers = list(map(extract_numbers, current))
        return [text for text in self.verdicts if extract_numbers(text) not in current_numbers]


@dataclass(frozen=True, slots=True)
class TableRecord:
    """How an input table was read, and its fingerprint at the time."""

    name: str
    files: tuple[str, ...]
    """Its names on the command line. Empty for pasted or fetched data."""
    options: ReadOptions
    rows: int
    """The number of rows read."""
    fingerprint: str

    def describe_change(self, dataset: Dataset) -> str | None:
        """Describe how ``dataset`` differs from the saved table, or return None if it does not."""
        if dataset.fingerprint == self.fingerprint:
            return None
        row_count = dataset.audit.rows_read
        change = f"{self.rows:,} rows then and {row_count:,} now"
        if row_count == self.rows:
            change = "as many rows, but other contents or another name"
        return f"{dataset.name} is not the {self.name} that the project was saved with: {change}."


class UserEdits(msgspec.Struct):
    """The state that a user accumulates on the pages, apart from widget values."""

    response_start_dates: dict[str, dict[str, date]] = msgspec.field(
        default_factory=dict, name="starts"
    )
    """By the reviews' fingerprint and the firm: the corrected date of its first response."""
    trials: dict[str, set[tuple[str, str, str]]] = msgspec.field(default_factory=dict, name="tried")
    """By the posts' fingerprint: the ``TrialRecord`` of each specification viewed."""
    pins: list[PinnedSpecification] = msgspec.field(default_factory=list, name="pins")
    lexicon_edits: str | None = msgspec.field(default=None, name="edits")
    """The lexicon edits, as JSON."""


class Project(msgspec.Struct, frozen=True):
    """The contents of a project file."""

    view: PageView = msgspec.field(name="view")
    tables: dict[DatasetKind, TableRecord] = msgspec.field(name="tables")
    """Empty if the project uses the demos."""
    edits: UserEdits = msgspec.field(name="work")
    reported_views: tuple[PageView, ...] = msgspec.field(default=(), name="reported")
    """The views whose results were added to the report."""
    format: Literal["ewom-project"] = "ewom-project"
    version: int = FORMAT_VERSION

    def has_assumed_utc(self, posts: Dataset) -> bool:
        """Return whether a saved stock result read the times of these ``posts`` as UTC, unasked.

        Only release 0.2.0 gave a result on times without a zone.
        """
        record = self.tables.get("posts")
        has_verdict = self.view.page in _STOCK_TEST_PAGES and self.view.verdicts
        return (
            record is not None
            and record.fingerprint == posts.fingerprint
            and bool(has_verdict or self.edits.trials.get(posts.fingerprint))
            and has_unknown_time_zone(posts)
        )


class _FormatHeader(msgspec.Struct):
    format: Literal["ewom-project"]
    version: int


def serialize_project(project: Project) -> bytes:
    """Return ``project`` as indented UTF-8 JSON."""
    return msgspec.json.format(msgspec.json.encode(project), indent=1)


def read_project(content: bytes) -> Project:
    """Parse the ``content`` of a project file.

    Raises ``InvalidInputError`` if it exceeds ``MAX_PROJECT_BYTES``, is malformed, or has a format
    version above ``FORMAT_VERSION``.
    """
    if len(content) > MAX_PROJECT_BYTES:
        raise InvalidInputError(
            f"A project file holds at most {MAX_PROJECT_BYTES:,} bytes, got {len(content):,}."
        )
    try:
        text = content.decode("utf-8-sig")
        if (version := msgspec.json.decode(text, type=_FormatHeader).version) > FORMAT_VERSION:
            raise InvalidInputError(
                f"The project has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade eWOM Lab to open it."
            )
        return msgspec.json.decode(text, type=Project)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInputError(
            f"This is not an eWOM Lab project, or it is damaged ({error}). "
            "Load posts and prices as data instead."
        ) from error
