"""Duplicate detection among millions of hashes by sorting, which uses less memory than a set."""

import numpy as np
import polars as pl
from numpy.typing import NDArray


def flag_all_duplicates(hashes: pl.Series) -> pl.Series:
    """Return whether each of ``hashes`` occurs more than once. Nulls give False."""
    ordered = _sort_hashes(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    repeated = repeated[np.diff(repeated, prepend=~repeated[:1]) != 0]
    return hashes.is_in(pl.Series(repeated).implode()).fill_null(False)


def flag_later_duplicates(hashes: pl.Series) -> pl.Series:
    """Return whether each of ``hashes`` equals an earlier one. Nulls give False."""
    is_duplicate = flag_all_duplicates(hashes)
    return is_duplicate.scatter(
        is_duplicate.arg_true(), ~hashes.filter(is_duplicate).is_first_distinct()
    )


def count_distinct(hashes: pl.Series) -> int:
    """Return the number of distinct non-null ``hashes``."""
    ordered = _sort_hashes(hashes)
    return len(ordered) - int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _sort_hashes(hashes: pl.Series) -> NDArray[np.uint64]:
    ordered = hashes.drop_nulls().to_numpy(writable=True)
    ordered.sort()
    return ordered
