"""Temporary files for reading, and for tables that exceed the memory limit.

Every table on disk is a named Parquet file, because on Windows Polars cannot scan an anonymous
one. The file lives as long as any LazyFrame that derives from it. Its directory is locked while
in use, so the next run can tell the directories of a killed process, and delete them.
"""

import errno
import os
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from ewom_core.data.limits import MB
from ewom_core.errors import InvalidInputError
from ewom_core.storage import (
    LockedDirectory,
    delete_stale_directories,
    find_os_error,
    get_cache_directory,
)

MAX_IN_MEMORY_BYTES = 256 * MB

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _FileOwner:
    """A path in ``directory`` whose file is deleted when this object is unreferenced."""

    def __init__(self, directory: LockedDirectory) -> None:
        self._directory = directory  # The directory must outlive its files.
        self.path = directory.path / uuid.uuid4().hex
        self.delete_file = weakref.finalize(self, _delete_file, self.path)

    def attach_to(self, scan: pl.LazyFrame) -> pl.LazyFrame:
        """Return ``scan`` with a reference to this object, which every derived query inherits.

        A query plan keeps its Python callbacks alive. This one runs only during planning, so
        filters and projections still reach the scan.
        """
        return scan.pipe_with_schema(self._get_unchanged_query)

    def _get_unchanged_query(self, query: pl.LazyFrame, _: pl.Schema) -> pl.LazyFrame:
        return query


class TemporaryStorage:
    """The temporary files and tables of one read, as a context manager.

    Creating one deletes the directories that killed processes left behind.
    """

    def __init__(self) -> None:
        self.input_bytes = 0
        """The uncompressed size of all input files."""
        self._directory: LockedDirectory | None = None
        self._scoped_files: list[_FileOwner] = []
        delete_stale_directories(_get_temporary_root())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._scoped_files:
            self._scoped_files.pop().delete_file()
        self._directory = None

    def allocate_file_path(self) -> Path:
        """Return an unused path. Its file is deleted when the ``with`` block ends."""
        self._scoped_files.append(self._create_file_owner())
        return self._scoped_files[-1].path

    def materialize_table(self, query: pl.LazyFrame) -> pl.LazyFrame:
        """Run ``query`` once, and return its result, which stays valid after the ``with`` block.

        The result is on disk if ``input_bytes`` exceeds ``MAX_IN_MEMORY_BYTES``, else in memory.
        Raises ``InvalidInputError`` if the disk is full.
        """
        if self.input_bytes <= MAX_IN_MEMORY_BYTES or not query.collect_schema():
            return query.collect().lazy()
        with translate_disk_full_errors():
            owner = self._create_file_owner()
            # Parquet is read by row group, while Arrow files are mapped and count as memory.
            # Even the fastest compression would add 40% to the reading time.
            query.sink_parquet(
                owner.path, compression="uncompressed", statistics=False, row_group_size=50_000
            )
        return owner.attach_to(pl.scan_parquet(owner.path, glob=False))

    def _create_file_owner(self) -> _FileOwner:
        self._directory = self._directory or LockedDirectory(_get_temporary_root())
        return _FileOwner(self._directory)


class ArrayStore:
    """Stores arrays in memory up to half of ``MAX_IN_MEMORY_BYTES``, and then on disk."""

    def __init__(self) -> None:
        max_bytes = 1 + MAX_IN_MEMORY_BYTES // 2  # Zero would mean no limit.
        self._file = tempfile.SpooledTemporaryFile(max_bytes, dir=str(_get_temporary_root()))  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __call__(self, array: np.ndarray) -> Callable[[], np.ndarray]:
        """Store the one-dimensional ``array``, and return a function that reads it back."""
        with self._lock, translate_disk_full_errors():
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(array.data)
            self._file.flush()
        return partial(self._read_array, offset, array.dtype, len(array))

    def _read_array(self, offset: int, dtype: np.dtype, length: int) -> np.ndarray:
        """Read ``length`` elements of ``dtype`` from the backing file at byte ``offset``."""
        array = np.empty(length, dtype)
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(array.data)
        return array


@contextmanager
def translate_disk_full_errors() -> Iterator[None]:
    """Raise ``InvalidInputError`` if the block fails on a full disk, quota or file size limit."""
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        if not (cause := find_os_error(error)) or cause.errno not in _DISK_FULL_ERRNOS:
            raise
        raise InvalidInputError(
            f"The disk is full: temporary files in {_get_temporary_root()} need three to five "
            "times the data's uncompressed size. Free some space, or set EWOM_CACHE_DIR to a "
            "directory on a larger disk."
        ) from error


def _get_temporary_root() -> Path:
    """Return a directory in the cache if it is writable, since the system's may be a RAM disk."""
    root = get_cache_directory().absolute() / "scratch"
    with suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
    return root if root.is_dir() and os.access(root, os.W_OK) else Path(tempfile.gettempdir())


def _delete_file(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
