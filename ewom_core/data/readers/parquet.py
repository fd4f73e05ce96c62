"""Parquet files: size validation, and scanning with bounded memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import polars as pl

from ewom_core.data.limits import MB
from ewom_core.data.readers.archives import InputFile, validate_uncompressed_size
from ewom_core.data.readers.delimited import validate_column_count
from ewom_core.data.readers.temporary_storage import TemporaryStorage

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

MAGIC_BYTES = b"PAR1"

_MAX_ROW_GROUP_BYTES = 200 * MB


def estimate_uncompressed_size(file: InputFile) -> int:
    """Return the uncompressed bytes that the footer of ``file`` declares.

    Raises ``InvalidInputError`` above a limit, and ``EOFError`` if the file is corrupt.
    """
    with _open_parquet_file(file) as parquet_file:
        footer = parquet_file.metadata
        validate_column_count(file.name, footer.num_columns)
        size = max(
            sum(_get_row_group_sizes(parquet_file)), footer.num_rows * footer.num_columns * 8
        )
    validate_uncompressed_size(file.name, size, file.path.stat().st_size)
    return size


def scan_parquet_file(file: InputFile, storage: TemporaryStorage) -> pl.LazyFrame:
    """Return a lazy scan of ``file``.

    Polars loads several row groups at once, so oversized ones are first split into ``storage``.
    """
    with _open_parquet_file(file) as parquet_file:
        if max(_get_row_group_sizes(parquet_file), default=0) <= _MAX_ROW_GROUP_BYTES:
            return pl.scan_parquet(file.path, glob=False)
        return pl.concat(
            [storage.materialize_table(pl.LazyFrame(rows)) for rows in parquet_file.iter_batches()]
        )


def _get_row_group_sizes(parquet_file: ParquetFile) -> list[int]:
    """Return the uncompressed size in bytes that each row group of ``parquet_file`` declares."""
    return [
        parquet_file.metadata.row_group(index).total_byte_size
        for index in range(parquet_file.num_row_groups)
    ]


@contextmanager
def _open_parquet_file(file: InputFile) -> Iterator[ParquetFile]:
    """Yield a PyArrow reader of ``file``, converting Arrow and Unicode errors to ``EOFError``."""
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(file.path, buffer_size=MB, pre_buffer=False) as parquet_file:
            yield parquet_file
    except (ArrowException, UnicodeError) as error:
        raise EOFError from error
