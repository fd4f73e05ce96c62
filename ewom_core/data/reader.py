"""The reader, which turns any table of posts, prices, sales or items into a ``Dataset``."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from ewom_core.data.cleaning import dates, stacking
from ewom_core.data.cleaning.audit_builder import AuditBuilder, validate_finding_codes
from ewom_core.data.cleaning.post_checks import check_posts, map_labels
from ewom_core.data.cleaning.series_checks import check_series
from ewom_core.data.cleaning.subject_assignment import (
    MIN_STOCK_CASHTAG_SHARE,
    SUBJECT_LIST_COLUMN,
    assign_subjects,
    compute_cashtag_share,
)
from ewom_core.data.cleaning.subject_checks import check_subjects
from ewom_core.data.cleaning.subjects import is_ticker_list, normalize_known_subjects
from ewom_core.data.cleaning.table_checks import check_table, require_usable_rows
from ewom_core.data.column_aliases import NON_TICKER_ALIASES, normalize_column_name
from ewom_core.data.dataset import (
    DATE_ONLY_COLUMN,
    INTERNAL_COLUMN_PREFIX,
    ROW_INDEX_COLUMN,
    SOURCE_FILE_COLUMN,
    SPLIT_FLAG_COLUMN,
    Dataset,
    DatasetKind,
    ReadOptions,
    Upload,
)
from ewom_core.data.fingerprint import compute_fingerprint
from ewom_core.data.readers.archives import get_file_stem
from ewom_core.data.readers.delimited import SINGLE_COLUMN_SEPARATOR, detect_layout
from ewom_core.data.readers.tables import RawTable, TableSource, open_tables
from ewom_core.data.readers.temporary_storage import TemporaryStorage
from ewom_core.data.roles import ROLES_BY_KIND, detect_kind, find_subject_candidates
from ewom_core.data.sources.services import SERVICE_FINDING_CODES, add_findings
from ewom_core.errors import InvalidInputError

DEFAULT_READ_OPTIONS = ReadOptions()


@dataclass(frozen=True, slots=True)
class TablePreview:
    """The first rows of a table as stored, with its detected kind and proposed roles."""

    name: str
    kind: DatasetKind
    columns: tuple[str, ...]
    rows: pl.DataFrame = field(repr=False)
    roles: Mapping[str, str]
    sheets: tuple[str, ...]
    sheet: str | None
    """None if several sheets are stacked."""


def read_dataset(
    source: TableSource | Sequence[TableSource],
    *,
    kind: DatasetKind | None = None,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    name: str | None = None,
    known_subjects: Sequence[str] = (),
    fallback_subjects: Sequence[str] = (),
) -> Dataset:
    """Read, tidy and audit ``source``. A directory, an archive or a list of sources is stacked.

    ``kind`` is detected if None, and ``name`` defaults to the file's. ``known_subjects`` are the
    partner table's tickers: posts are searched for them, and the names of price files are matched
    to them. ``fallback_subjects`` are the same, but apply only if the table has no subject column.
    Raises ``InvalidInputError`` if the table is unreadable, exceeds a limit, lacks a required role
    or has no usable row.
    """
    dates.validate_time_zone(options.time_zone or "UTC")
    validate_finding_codes(options)
    with _open_sources(source, name, options) as (name, tables, storage):
        groups = stacking.group_tables_by_columns(tables, storage)
        nonempty_groups = [group for group in groups if group.height]
        if not nonempty_groups:
            raise InvalidInputError(
                f"{name} has no rows of data. Check the export's dates and filters."
            )
        kind = kind or _detect_group_kind(nonempty_groups[0], options)
        converters = stacking.build_converters(nonempty_groups, kind, options)
        table = storage.materialize_table(stacking.convert_and_stack(converters))
        cells = stacking.build_source_table(groups)
        roles = {  # Where files name a role's column differently, the first file's name is used.
            role: converter.roles[role]
            for role in ROLES_BY_KIND[kind]
            for converter in reversed(converters)
            if role in converter.roles
        }
        audit = AuditBuilder(
            examples=cells.select(*dict.fromkeys(roles.values()), ROW_INDEX_COLUMN),
            options=options,
            keep_mask=pl.repeat(True, sum(group.height for group in groups), eager=True),
        )
        check_table(table, cells, tables, converters, audit)

        subject_column = roles.get("subject", "")
        known_subjects = normalize_known_subjects(
            [*known_subjects, *(() if subject_column else fallback_subjects)]
        )
        table = assign_subjects(
            table,
            kind,
            audit,
            default_subject=get_file_stem(name),
            subject_column=subject_column,
            known_subjects=known_subjects,
            candidate_columns=(
                [] if subject_column else find_subject_candidates(converters[0].sample, roles)
            ),
        )
        if not all("subject" in converter.roles for converter in converters):
            table = storage.materialize_table(table)  # Searching the texts is slow.

        unmapped_labels: tuple[str, ...] = ()
        if kind == "posts":
            table = check_posts(table, audit, storage, stacked=len(tables) > 1)
            check_subjects(table, audit)
            if "label" in roles:
                table, unmapped_labels = map_labels(table, audit)
        else:
            table = check_series(table, kind, audit)
        require_usable_rows(name, audit)
        rows = storage.materialize_table(_build_output_table(audit.filter_kept_rows(table), kind))

    if len(converters) == 1:
        options = replace(
            options, day_first=converters[0].day_first, rating_scale=converters[0].rating_scale
        )
    if len(tables) == 1:
        options = replace(options, sheet=tables[0].sheet)
    digests = [(raw_table.name, raw_table.digest) for raw_table in tables]
    return Dataset(
        name=name,
        kind=kind,
        rows=rows,
        source=stacking.restore_source_dtypes(tables, cells),
        roles=roles,
        options=options,
        audit=audit.build_audit(),
        fingerprint=compute_fingerprint(digests, name, kind, options, known_subjects),
        unmapped_labels=unmapped_labels,
    )


def preview_table(
    source: TableSource | Sequence[TableSource],
    *,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    kind: DatasetKind | None = None,
) -> TablePreview:
    """Return the first 20 rows of ``source`` and its proposed roles, without an audit.

    This succeeds where ``read_dataset`` raises for a missing role or ambiguous dates.
    """
    with _open_sources(source, None, options) as (name, tables, storage):
        group = stacking.group_tables_by_columns(tables[:1], storage)[0]
        kind = kind or _detect_group_kind(group, options)
        roles = group.assign_roles(kind, group.resolve_column_overrides(options))
        rows = group.cells.select(group.columns).head(20).collect()
    sheet = tables[0].sheet if len(tables) == 1 else options.sheet
    return TablePreview(name, kind, tuple(group.columns), rows, roles, tables[0].sheets, sheet)


def convert_pasted_text(text: str) -> Upload:
    """Return ``text`` as a file: a table if it has a known header or tabs, else one post a line."""
    layout = detect_layout(text[:100_000], prose=True)
    if layout.separator == SINGLE_COLUMN_SEPARATOR and not text.lstrip().startswith(('{"', "[{")):
        table = io.StringIO()
        lines = text.strip().splitlines()[
            layout.header.height if layout.header.title_rows == 0 else 0 :
        ]
        csv.writer(table).writerows([line] for line in ["text", *lines] if line.strip())
        text = table.getvalue()
    return Upload("Pasted text", text.encode(errors="replace"))


def has_tickers(dataset: Dataset) -> bool:
    """Return whether ``dataset`` is about stocks: it has many cashtags, or tickers as subjects."""
    if dataset.kind == "prices" or compute_cashtag_share(dataset.rows) >= MIN_STOCK_CASHTAG_SHARE:
        return True
    heading = normalize_column_name(dataset.roles.get("subject", ""))
    if re.search("ticker|symbol|cashtag|^ric$", heading):
        return True
    if "rating" in dataset.columns or heading in NON_TICKER_ALIASES:  # A shop has stock codes too.
        return False
    subjects = dataset.rows.select(pl.col("subject").unique()).drop_nulls().collect().to_series()
    return heading.startswith("stock") or is_ticker_list(subjects.to_list())


@contextmanager
def _open_sources(
    source: TableSource | Sequence[TableSource], name: str | None, options: ReadOptions
) -> Iterator[tuple[str, list[RawTable], TemporaryStorage]]:
    """Yield the dataset's name, the raw tables of ``source``, and their temporary storage."""
    sources = (
        list(source)
        if isinstance(source, Sequence) and not isinstance(source, str | bytes)
        else [source]
    )
    if not sources:
        raise InvalidInputError("`source` is empty. Give at least one file.")
    if name is None:
        first = sources[0]
        name = (
            first.name
            if isinstance(first, Upload)
            else Path(first).name
            if isinstance(first, str | Path)
            else ""
        )
        name = (name or "data") + (f" and {len(sources) - 1} more" if len(sources) > 1 else "")
    with TemporaryStorage() as storage:
        yield name, open_tables(sources, storage, name=name, sheet=options.sheet), storage


def _detect_group_kind(group: stacking.TableGroup, options: ReadOptions) -> DatasetKind:
    return detect_kind(group.sample, group.resolve_column_overrides(options))


def _build_output_table(table: pl.LazyFrame, kind: DatasetKind) -> pl.LazyFrame:
    """Return ``table`` with a row for each subject, the roles first and no internal columns."""
    if kind == "posts":
        table = table.with_columns(subject=SUBJECT_LIST_COLUMN).explode(
            "subject", empty_as_null=True
        )
    names = table.collect_schema().names()
    leading_columns = [
        name
        for name in (*ROLES_BY_KIND[kind], DATE_ONLY_COLUMN, SPLIT_FLAG_COLUMN, ROW_INDEX_COLUMN)
        if name in names
    ]
    return table.select(
        *leading_columns,
        *(
            column
            for column in names
            if column not in leading_columns and not column.startswith(INTERNAL_COLUMN_PREFIX)
        ),
    )


def reload_dataset(
    dataset: Dataset, options: ReadOptions, *, known_subjects: Sequence[str] = ()
) -> Dataset:
    """Read the source cells of ``dataset`` again under ``options``, without its original files.

    Its credit, its ``simulated`` flag and the findings of its web service are preserved.
    ``known_subjects`` and the errors are as for ``read_dataset``.
    """
    cells = dataset.source.drop(ROW_INDEX_COLUMN).collect()
    reloaded = read_dataset(
        _split_into_uploads(cells) if SOURCE_FILE_COLUMN in cells.columns else cells,
        kind=dataset.kind,
        options=options,
        name=dataset.name,
        known_subjects=known_subjects,
    )
    service_findings = [
        finding for finding in dataset.audit.findings if finding.code in SERVICE_FINDING_CODES
    ]
    return replace(
        add_findings(reloaded, service_findings), simulated=dataset.simulated, credit=dataset.credit
    )


def _split_into_uploads(cells: pl.DataFrame) -> list[Upload]:
    """Undo stacking, since a file's name may be its subject and files may differ in columns."""
    files = []
    for (name,), part in cells.group_by(SOURCE_FILE_COLUMN, maintain_order=True):
        content = io.BytesIO()
        nonempty_columns = [column for column in part.drop(SOURCE_FILE_COLUMN) if column.count()]
        pl.DataFrame(nonempty_columns or part.drop(SOURCE_FILE_COLUMN)).write_parquet(content)
        files.append(Upload(name, content.getvalue()))
    return files
