"""The functions ``read`` and ``inspect``."""

import warnings
from typing import TYPE_CHECKING

from ewom_core.data.dataset import ROW_INDEX_COLUMN, DatasetKind, ReadOptions
from ewom_core.data.filters import apply_filters
from ewom_core.data.reader import DEFAULT_READ_OPTIONS
from ewom_core.data.summaries import inspect_dataset
from ewom_core.options import Filters
from ewom_core.results import Result
from ewom_core.workspace.inputs import DatasetInput, DatasetSpec

if TYPE_CHECKING:
    import pandas as pd

_NO_FILTERS = Filters()


def read(
    source: DatasetInput,
    *,
    kind: DatasetKind | None = None,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    filters: Filters = _NO_FILTERS,
) -> pd.DataFrame:
    """Return the tidy table of ``source``: a column for each role, then its other columns.

    ``kind`` is detected if None, ``options`` correct how the table is read, and ``filters`` select
    posts. Warns if the audit dropped rows; ``inspect`` gives the details. Raises ``EwomError`` if
    ``source`` is unreadable, or no row remains.
    """
    dataset = DatasetSpec(source, options).load_dataset(kind)
    if dataset.audit.rows_kept < dataset.audit.rows_read:
        warnings.warn(inspect_dataset(dataset).verdict.text, stacklevel=2)
    return apply_filters(dataset, filters).rows.drop(ROW_INDEX_COLUMN).collect().to_pandas()


def inspect(
    source: DatasetInput,
    *,
    kind: DatasetKind | None = None,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> Result:
    """Return the audit of ``source``: the column of each role, and the rows of each finding.

    ``kind``, ``options`` and the errors are as for ``read``.
    """
    return inspect_dataset(DatasetSpec(source, options).load_dataset(kind))
