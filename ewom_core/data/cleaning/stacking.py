"""Stacking of files into one table of cells and one of typed roles, with matching rows."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from ewom_core.data.cleaning.conversion import RoleConverter
from ewom_core.data.dataset import ROW_INDEX_COLUMN, SOURCE_FILE_COLUMN, DatasetKind, ReadOptions
from ewom_core.data.readers.csv_repair import OVERFLOW_COLUMN
from ewom_core.data.readers.records import UNPARSED_LINE_COLUMN
from ewom_core.data.readers.tables import RawTable
from ewom_core.data.readers.temporary_storage import TemporaryStorage
from ewom_core.data.roles import ROLES_BY_KIND, infer_roles, match_column_name, sample_columns
from ewom_core.errors import InvalidInputError, MissingRoleError
from ewom_core.formatting import format_list

MALFORMED_COLUMN = "_ewom_malformed"
ORIGIN_FILE_COLUMN = "_ewom_origin"
"""The name of the row's file, where that file has no subject column."""

_REQUIRED_ROLES_BY_KIND: Mapping[DatasetKind, tuple[tuple[str, ...], ...]] = {
    "posts": (("text", "rating", "title"),),
    "prices": (("date",), ("close",)),
    "sales": (("date",), ("sales",)),
    "items": (("subject",),),
}


@dataclass(frozen=True, slots=True)
class TableGroup:
    """Tables with the same columns, whose roles and formats are inferred together."""

    tables: list[RawTable]
    cells: pl.LazyFrame
    columns: list[str]
    sample: Mapping[str, pl.Series]
    height: int

    @property
    def name(self) -> str:
        """The name of the first table."""
        return self.tables[0].name

    def resolve_column_overrides(self, options: ReadOptions) -> dict[str, str | None]:
        """Return the columns by role from ``options``, omitting those that this group lacks."""
        matches = {
            role: column and match_column_name(column, self.columns)
            for role, column in options.columns.items()
        }
        return {
            role: column or None
            for role, column in matches.items()
            if column or not options.columns[role]
        }

    def assign_roles(
        self, kind: DatasetKind, overrides: Mapping[str, str | None]
    ) -> dict[str, str]:
        """Return the column for each role of ``kind``, with ``overrides`` taking precedence.

        Raises ``InvalidInputError`` if ``overrides`` has an unknown role.
        """
        if unknown := [
            role for role in overrides if not any(role in roles for roles in ROLES_BY_KIND.values())
        ]:
            raise InvalidInputError(
                f'"{unknown[0]}" is not a role. For {kind}: {", ".join(ROLES_BY_KIND[kind])}.',
                parameter="columns",
            )
        overrides = {
            role: column for role, column in overrides.items() if role in ROLES_BY_KIND[kind]
        }
        if self.tables[0].is_tidy and any(
            role in self.columns for role in _REQUIRED_ROLES_BY_KIND[kind][0]
        ):
            overrides = {
                role: role if role in self.columns else None for role in ROLES_BY_KIND[kind]
            } | overrides
        return infer_roles(self.sample, kind, overrides)


def group_tables_by_columns(
    tables: Sequence[RawTable], storage: TemporaryStorage
) -> list[TableGroup]:
    """Index the rows of ``tables`` in file order, and group the tables by their column names."""
    layouts: dict[frozenset[str], list[tuple[RawTable, pl.LazyFrame, int]]] = {}
    start = 0
    for table in tables:
        height = table.cells.select(pl.len()).collect().item()
        cells = table.cells.with_row_index(ROW_INDEX_COLUMN, start).with_columns(
            pl.lit(table.name).alias(ORIGIN_FILE_COLUMN)
        )
        names = frozenset(cells.collect_schema()) - {OVERFLOW_COLUMN, UNPARSED_LINE_COLUMN}
        layouts.setdefault(names, []).append((table, cells, height))
        start += height
    groups = []
    for members in layouts.values():
        cells = _concatenate_frames([cells for _, cells, _ in members])
        if len(members) > 1:
            cells = storage.materialize_table(cells)
        columns = [
            column
            for column in cells.collect_schema()
            if column
            not in (ROW_INDEX_COLUMN, ORIGIN_FILE_COLUMN, OVERFLOW_COLUMN, UNPARSED_LINE_COLUMN)
        ]
        height = sum(height for _, _, height in members)
        sample = sample_columns(cells.select(columns), height) if columns else {}
        groups.append(
            TableGroup([table for table, _, _ in members], cells, columns, sample, height)
        )
    return groups


def build_source_table(groups: Sequence[TableGroup]) -> pl.LazyFrame:
    """Return all cells of ``groups`` in file order, with the row index and any file column."""
    source = _merge_in_row_order([group.cells for group in groups]).drop(
        OVERFLOW_COLUMN, UNPARSED_LINE_COLUMN, strict=False
    )
    if sum(len(group.tables) for group in groups) > 1:
        source = source.with_columns(pl.col(ORIGIN_FILE_COLUMN).alias(SOURCE_FILE_COLUMN))
    return source.select(pl.exclude(ROW_INDEX_COLUMN, ORIGIN_FILE_COLUMN), ROW_INDEX_COLUMN)


def restore_source_dtypes(tables: Sequence[RawTable], flat: pl.LazyFrame) -> pl.LazyFrame:
    """Return the source table ``flat`` with the data types that ``tables`` have in their files.

    These are JSON's numbers and booleans, and structs and lists if all ``tables`` share them.
    """
    flat = _cast_unquoted_columns(tables, flat)
    frames = [table.nested for table in tables if table.nested is not None]
    if len(frames) < len(tables) or len({str(frame.collect_schema()) for frame in frames}) > 1:
        return flat
    index_columns = (
        flat.select(SOURCE_FILE_COLUMN, ROW_INDEX_COLUMN)
        if len(tables) > 1
        else flat.select(ROW_INDEX_COLUMN)
    )
    nested_columns = pl.concat(frames).drop(index_columns.collect_schema(), strict=False)
    return pl.concat([nested_columns, index_columns], how="horizontal")


def _cast_unquoted_columns(tables: Sequence[RawTable], source: pl.LazyFrame) -> pl.LazyFrame:
    """Cast each column of ``source`` that has no string in ``tables``, unless a value changes."""
    names = {name for table in tables for name in table.unquoted_columns}
    if not names:
        return source
    for table in tables:
        names -= set(table.cells.collect_schema()) - table.unquoted_columns
    names &= set(source.select(pl.col(pl.String)).collect_schema())
    dtypes = source.select(_infer_dtype_name(pl.col(name)).alias(name) for name in names).collect()
    return source.with_columns(
        pl.col(column.name) == "true"
        if column.item() == "boolean"
        else pl.col(column.name).cast(pl.Int64 if column.item() == "integer" else pl.Float64)
        for column in dtypes
        if column.item()
    )


def _infer_dtype_name(text: pl.Expr) -> pl.Expr:
    """Return "boolean", "integer" or "float" if that type holds all of ``text``, or else null."""
    # A float rounds an id of over 15 digits, and pandas converts integers with nulls to floats.
    has_long_integer = ((text.str.len_bytes() > 15) & ~text.str.contains("[.eE]")).any()
    is_integer = text.cast(pl.Int64, strict=False).count() == text.count()
    is_float = text.cast(pl.Float64, strict=False).count() == text.count()
    return (
        pl.when(text.count() == 0)
        .then(None)
        .when(text.is_in(["true", "false"]).all())
        .then(pl.lit("boolean"))
        .when(is_integer & ~(has_long_integer & text.has_nulls()))
        .then(pl.lit("integer"))
        .when(is_float & ~has_long_integer)
        .then(pl.lit("float"))
    )


def build_converters(
    groups: Sequence[TableGroup], kind: DatasetKind, options: ReadOptions
) -> list[RoleConverter]:
    """Return a converter for each of ``groups``.

    Raises ``MissingRoleError`` if one lacks a role that ``kind`` requires, and
    ``InvalidInputError`` if ``options`` names an unknown column.
    """
    columns = list(dict.fromkeys(column for group in groups for column in group.columns))
    for role, requested in options.columns.items():
        if requested and role in ROLES_BY_KIND[kind] and not match_column_name(requested, columns):
            nearest = difflib.get_close_matches(requested, columns, n=len(columns) or 1, cutoff=0)
            raise InvalidInputError(
                f'{groups[0].name} has no column "{requested}". It has {format_list(nearest, 15)}.',
                parameter="columns",
            )
    converters = []
    for group in groups:
        roles = group.assign_roles(kind, group.resolve_column_overrides(options))
        for alternatives in _REQUIRED_ROLES_BY_KIND[kind]:
            if not roles.keys() & set(alternatives):
                raise MissingRoleError(
                    f"No {alternatives[0]} column was found in {group.name}, which {kind} need. "
                    f"Its columns are {format_list(group.columns, 15)}. `columns` must assign one "
                    f"to the role {alternatives[0]}.",
                    parameter="columns",
                )
        schema = group.cells.collect_schema()
        # Unquoted commas in a last column of text lose nothing: the cells were rejoined.
        marker_columns = (
            [UNPARSED_LINE_COLUMN]
            if roles.get("text") == group.columns[-1]
            else [UNPARSED_LINE_COLUMN, OVERFLOW_COLUMN]
        )
        malformed = pl.any_horizontal(
            False, *(pl.col(column).is_not_null() for column in marker_columns if column in schema)
        )
        cells = group.cells.with_columns(malformed.alias(MALFORMED_COLUMN)).drop(
            OVERFLOW_COLUMN, UNPARSED_LINE_COLUMN, strict=False
        )
        if "subject" in roles:
            cells = cells.with_columns(pl.lit(None, pl.String).alias(ORIGIN_FILE_COLUMN))
        first = group.tables[0]
        converters.append(
            RoleConverter(
                cells,
                group.sample,
                kind,
                roles,
                options,
                group.name,
                first.is_tidy,
                first.separator,
            )
        )
    return converters


def convert_and_stack(converters: Sequence[RoleConverter]) -> pl.LazyFrame:
    """Run ``converters``, and return their rows in file order."""
    return _merge_in_row_order([converter.convert_table() for converter in converters])


def _merge_in_row_order(frames: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
    """Merge ``frames``, each sorted by row index. Unlike a sort, a merge streams."""
    if len(frames) == 1:
        return frames[0]
    schema = _concatenate_frames(frames).collect_schema()
    return pl.merge_sorted([_cast_to_schema(schema, frame) for frame in frames], ROW_INDEX_COLUMN)


def _cast_to_schema(schema: pl.Schema, frame: pl.LazyFrame) -> pl.LazyFrame:
    """Return ``frame`` with exactly the columns and types of ``schema``. Missing ones are null."""
    frame_schema = frame.collect_schema()
    return frame.select(
        (pl.col(name) if name in frame_schema else pl.lit(None).alias(name)).cast(dtype)
        for name, dtype in schema.items()
    )


def _concatenate_frames(frames: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
    """Concatenate ``frames`` diagonally. A column with incompatible data types becomes text."""
    families: dict[str, set[object]] = {}
    for frame in frames:
        for name, dtype in frame.collect_schema().items():
            is_date = dtype in (pl.Date, pl.Datetime)
            family = "number" if dtype.is_numeric() else "date" if is_date else dtype.base_type()
            families.setdefault(name, set()).add(family)
    mixed = [name for name, members in families.items() if len(members - {pl.Null}) > 1]
    as_text = cs.by_name(mixed, require_all=False).cast(pl.String)
    return pl.concat(
        [frame.with_columns(as_text) for frame in frames] if mixed else frames,
        how="diagonal_relaxed",
    )
