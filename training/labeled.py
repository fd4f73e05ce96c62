"""The training, validation and test rows of every bundled model.

Labeled rows have the columns ``text`` (raw), ``label`` (a name in ``LABELS``), ``intensity`` and
``severity`` (0 to 4), each null if the dataset lacks it, then ``set``, ``domain`` and ``split``.
"""

import hashlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path

import numpy as np
import polars as pl

from ewom_core.storage import get_cache_directory, write_atomically
from training.near_duplicates import find_near_duplicate_pairs, has_near_duplicate
from training.sources import LABELED_DATASETS, read_unlabeled_corpora

SEED = 0
VALIDATION_SHARE = 0.1

_TARGET_COLUMNS = ("label", "intensity", "severity")
_COLUMNS = ("text", *_TARGET_COLUMNS, "set", "domain", "split")
_HAS_TEXT = pl.col("text").str.strip_chars().str.len_bytes() > 0


def _cache_on_disk(build: Callable[[Path], pl.DataFrame]) -> Callable[[Path], pl.DataFrame]:
    """Cache ``build`` until the data or this code changes, as deduplication takes minutes."""

    @wraps(build)
    def load_or_build(data_directory: Path) -> pl.DataFrame:
        source_paths = [
            Path(__file__),
            *map(Path(__file__).with_stem, ("near_duplicates", "sources")),
        ]
        files = sorted(
            (str(path), path.stat().st_size) for path in data_directory.resolve().rglob("*")
        )
        digest = hashlib.sha256(
            repr((files, [path.read_bytes() for path in source_paths])).encode()
        )
        path = (
            get_cache_directory()
            / "training"
            / f"{build.__name__}-{digest.hexdigest()[:16]}.parquet"
        )
        if not path.exists():
            with write_atomically(path) as temporary_path:
                build(data_directory).write_parquet(temporary_path)
        return pl.read_parquet(path)

    return load_or_build


def load_test_sets(data_directory: Path) -> dict[str, pl.DataFrame]:
    """Return the held-out rows of each dataset in ``data_directory`` that has any, by name."""
    rows = _load_labeled_rows(data_directory).filter("held_out").with_columns(split=pl.lit("test"))
    return {
        name: part for (name,), part in rows.select(_COLUMNS).group_by("set", maintain_order=True)
    }


@_cache_on_disk
def load_training_rows(data_directory: Path) -> pl.DataFrame:
    """Return the "train" and "validation" rows. None is a near-duplicate of a test text."""
    rows = _load_labeled_rows(data_directory).filter(~pl.col("held_out"))
    rows = rows.unique(["set", "text", *_TARGET_COLUMNS], keep="first", maintain_order=True)
    rows = rows.filter(~has_near_duplicate(rows["text"], _load_test_texts(data_directory)))
    return rows.with_columns(split=draw_validation_split(rows)).select(_COLUMNS)


@_cache_on_disk
def load_unlabeled_texts(data_directory: Path) -> pl.DataFrame:
    """Return distinct ``text``, ``set`` and ``domain``, less near-duplicates of held-out texts."""
    rows = pl.concat(
        texts.to_frame("text").with_columns(set=pl.lit(name), domain=pl.lit(domain))
        for name, (domain, texts) in read_unlabeled_corpora(data_directory).items()
    )
    rows = rows.filter(_HAS_TEXT).unique("text", keep="first", maintain_order=True)
    return rows.filter(~has_near_duplicate(rows["text"], load_held_out_texts(data_directory)))


def load_held_out_texts(data_directory: Path) -> pl.Series:
    """Return every test and validation text. No model may be trained on these."""
    validation = load_training_rows(data_directory).filter(split="validation")
    return pl.concat([_load_test_texts(data_directory), validation["text"]])


def draw_validation_split(rows: pl.DataFrame) -> pl.Series:
    """Return each row's split, keeping near-duplicates and each ``family`` in the same one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    family_edges = (
        rows.with_row_index("row")
        .drop_nulls("family")
        .select("row", other=pl.col("row").first().over("family"))
    )
    edges = pl.concat([find_near_duplicate_pairs(rows["text"], rows["text"]), family_edges])
    graph = coo_array((np.ones(len(edges)), tuple(edges.to_numpy().T)), shape=(len(rows),) * 2)
    component_count, components = connected_components(graph, directed=False)
    is_validation = np.random.default_rng(SEED).random(component_count) < VALIDATION_SHARE
    return pl.Series(np.where(is_validation[components], "validation", "train"))


def _load_test_texts(data_directory: Path) -> pl.Series:
    return _load_labeled_rows(data_directory).filter("held_out")["text"]


@cache
def _load_labeled_rows(data_directory: Path) -> pl.DataFrame:
    """Return every dataset's rows that have text and a target, with ``set`` and ``domain``."""
    parts = [
        read(data_directory).with_columns(set=pl.lit(name), domain=pl.lit(domain))
        for name, (domain, read) in LABELED_DATASETS.items()
    ]
    return (
        pl.concat(parts, how="diagonal_relaxed")
        .filter(_HAS_TEXT, pl.any_horizontal(pl.col(_TARGET_COLUMNS).is_not_null()))
        .with_columns(pl.col("held_out").fill_null(False))
    )
