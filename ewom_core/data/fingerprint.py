"""The digests that identify a dataset.

Reports and projects store them, so the hashed text is a format: it is written out here, and does
not follow a class's ``repr``. A new read option must add to it only when the option is set.
"""

import hashlib
from collections.abc import Sequence

import polars as pl

from ewom_core.data.dataset import DatasetKind, ReadOptions


def compute_fingerprint(
    digests: Sequence[tuple[str, str]],
    name: str,
    kind: DatasetKind,
    options: ReadOptions,
    known_subjects: Sequence[str],
) -> str:
    """Return 16 hexadecimal digits that identify a dataset's content and how it was read.

    ``digests`` holds the name and the SHA-256 of each input table.
    """
    options_text = (
        f"ReadOptions(columns={dict(options.columns)!r}, labels={dict(options.labels)!r}, "
        f"time_zone={options.time_zone!r}, day_first={options.day_first!r}, "
        f"decimal_comma={options.decimal_comma!r}, sheet={options.sheet!r}, "
        f"rating_scale={options.rating_scale!r}, names={dict(options.names)!r}, "
        f"rename={dict(options.rename)!r}, restore={options.restore!r}, "
        f"leave_out={options.leave_out!r})"
    )
    text = f"({list(digests)!r}, {name!r}, {kind!r}, {options_text}, {list(known_subjects)!r})"
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def compute_frame_digest(frame: pl.DataFrame) -> str:
    """Return the SHA-256 of the column names, data types and cells of a flat ``frame``."""
    columns = ", ".join(f"({name!r}, {dtype})" for name, dtype in frame.schema.items())
    return hashlib.sha256(f"Schema([{columns}]){frame.write_csv()}".encode()).hexdigest()
