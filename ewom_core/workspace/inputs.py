"""Loading of any user input: files, frames, ``demo:``, ``catalog:`` or ``saved:``."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ewom_core.data.dataset import ROW_INDEX_COLUMN, Dataset, DatasetKind, ReadOptions
from ewom_core.data.filters import list_distinct_values
from ewom_core.data.reader import (
    TablePreview,
    TableSource,
    preview_table,
    read_dataset,
    reload_dataset,
)
from ewom_core.errors import EwomError, InvalidInputError

type DatasetInput = TableSource | Sequence[TableSource] | Dataset

_OPPOSITE_OPTION = {"restore": "leave_out", "leave_out": "restore"}


@dataclass(frozen=True, slots=True)
class DatasetSpec:
    """A table to load, and the user's corrections to how it is read."""

    source: DatasetInput
    options: ReadOptions = field(default_factory=ReadOptions)

    def load_dataset(
        self, kind: DatasetKind | None = None, *, known_subjects: Sequence[str] = ()
    ) -> Dataset:
        """Read ``source`` under ``options`` as a table of ``kind``, which is detected if None.

        ``known_subjects`` are the tickers of the partner table. A ``Dataset`` is read again only if
        there are options or known subjects. Raises ``EwomError`` if it cannot be read.
        """
        try:
            return self._read_source(kind, known_subjects)
        except EwomError as error:
            error.table_kind = kind
            raise

    def _read_source(self, kind: DatasetKind | None, known_subjects: Sequence[str]) -> Dataset:
        """Return the source as a dataset, read with ``self.options`` and ``known_subjects``.

        ``kind`` selects the table of a named dataset, by default the first. An already loaded
        dataset is reloaded only if options or ``known_subjects`` are set.
        """
        source = self.source
        if tables := load_named_datasets(source):
            if kind and kind not in tables:
                raise InvalidInputError(
                    f"That dataset holds {' and '.join(tables)}, and no {kind}."
                )
            source = tables[kind or next(iter(tables))]
        if not isinstance(source, Dataset):
            return read_dataset(
                source, kind=kind, options=self.options, known_subjects=known_subjects
            )
        if self.options == ReadOptions() and not known_subjects:
            return source
        options = _merge_read_options(source.options, self.options)
        return reload_dataset(source, options, known_subjects=known_subjects)

    def with_options(self, **changes: Any) -> DatasetSpec:
        """Return a copy with the ``ReadOptions`` fields in ``changes`` replaced.

        If ``source`` is a ``Dataset``, a code that is removed from its ``restore`` is added to
        ``leave_out``, and conversely, because its own options are merged in on loading.
        """
        options = replace(self.options, **changes)
        for name, opposite in _OPPOSITE_OPTION.items():
            if name in changes and isinstance(self.source, Dataset):
                removed_codes = set(getattr(self.source.options, name)) - set(changes[name])
                codes: Any = tuple(sorted({*getattr(options, opposite), *removed_codes}))
                options = replace(options, **{opposite: codes})
        return replace(self, options=options)

    def preview_source(self, kind: DatasetKind) -> TablePreview:
        """Return the first rows and proposed roles for ``kind``, even if loading would fail."""
        source = self.source
        cells = (
            source.source.drop(ROW_INDEX_COLUMN).head(200).collect()
            if isinstance(source, Dataset)
            else source
        )
        return preview_table(cells, options=self.options, kind=kind)


def _merge_read_options(base: ReadOptions, overrides: ReadOptions) -> ReadOptions:
    """Return ``base`` with the set fields of ``overrides``. Columns and codes are merged."""
    changes = {
        name: value for name, value in asdict(overrides).items() if value not in (None, (), {})
    }
    changes["columns"] = {**base.columns, **overrides.columns}
    for name, opposite in _OPPOSITE_OPTION.items():
        remaining_codes = set(getattr(base, name)) - set(getattr(overrides, opposite))
        changes[name] = tuple(sorted({*remaining_codes, *getattr(overrides, name)}))
    return replace(base, **changes)


def load_named_datasets(source: DatasetInput) -> Mapping[DatasetKind, Dataset]:
    """Return the tables of ``demo:NAME``, ``catalog:NAME`` or ``saved:NAME``, by kind.

    The mapping is empty for any other ``source``. Raises ``EwomError`` for an unknown name.
    """
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    match source.partition(":") if isinstance(source, str) else None:
        case "demo", ":", name:
            from ewom_core.demo.datasets import load_demo

            return load_demo(name)
        case "catalog", ":", name:
            from ewom_core.data.catalog import load_catalog_datasets

            return load_catalog_datasets(name)
        case "saved", ":", name:
            from ewom_core.data.sources.saved_datasets import load_saved_dataset

            saved = load_saved_dataset(name)
            return {saved.kind: saved}
    return {}


def load_matched_datasets(
    specs: Mapping[DatasetKind, DatasetSpec],
) -> dict[DatasetKind, Dataset]:
    """Load ``specs``, which must include posts, and apply ``match_dataset_subjects``.

    A file of posts is read only once if the prices have a subject column.
    """
    posts = specs["posts"]
    tables: dict[DatasetKind, Dataset] = {
        kind: spec.load_dataset(kind) for kind, spec in specs.items() if kind != "posts"
    }
    prices, source = tables.get("prices"), posts.source
    if (
        not prices
        or "subject" not in prices.roles
        or isinstance(source, Dataset)
        or load_named_datasets(source)
    ):
        return match_dataset_subjects(specs, {"posts": posts.load_dataset("posts"), **tables})
    tickers = list_distinct_values(prices, "subject")
    dataset = read_dataset(source, kind="posts", options=posts.options, fallback_subjects=tickers)
    return {"posts": dataset, **tables}


def match_dataset_subjects(
    specs: Mapping[DatasetKind, DatasetSpec], loaded: Mapping[DatasetKind, Dataset]
) -> dict[DatasetKind, Dataset]:
    """Return ``loaded`` with the subjects of its posts and prices matched.

    If either has no subject column, it is read again from ``specs`` with the other's tickers.
    """
    tables = dict(loaded)
    pairs: tuple[tuple[DatasetKind, DatasetKind], ...] = (("prices", "posts"), ("posts", "prices"))
    for kind, partner in pairs:
        if kind in tables and partner in tables and "subject" not in tables[kind].roles:
            tickers = list_distinct_values(tables[partner], "subject")
            tables[kind] = specs[kind].load_dataset(kind, known_subjects=tickers)
    return tables
