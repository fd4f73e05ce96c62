"""The weighted mixture of datasets on which the small models train, and their weight files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from ewom_core.sentiment.models.base import WEIGHTS_DIRECTORY
from ewom_core.sentiment.scoring import to_class_index
from ewom_core.sentiment.training.splits import weight_classes_equally
from training.labeled import load_training_rows

FINANCE_CORE = {"financial_news": 1.0, "pyfin": 1.0, "lecture": 1.0}


def load_mixture(
    data_directory: Path,
    core: Mapping[str, float],
    support: Mapping[str, float],
    *,
    split: str = "train",
) -> pl.DataFrame:
    """Return the ``split`` rows of the datasets in ``core`` and ``support``, at their weights.

    The ``core`` datasets come first, as one ``set``. Classes are balanced within each set.
    """
    weights = {**core, **support}
    rows = load_training_rows(data_directory).filter(
        pl.col("set").is_in(list(weights)), split=split
    )
    rows = rows.drop_nulls("label").select(
        "text",
        to_class_index(pl.col("label")).alias("class"),
        set=pl.col("set").replace(list(core), "core"),
        weight=pl.col("set").replace_strict(weights),
    )
    return weight_classes_equally(rows.sort(pl.col("set") != "core", maintain_order=True))


def save_bundled_arrays(name: str, arrays: Mapping[str, np.ndarray]) -> None:
    """Write ``arrays`` to the package's weights file ``<name>.npz``."""
    np.savez_compressed(WEIGHTS_DIRECTORY / f"{name}.npz", allow_pickle=False, **arrays)
