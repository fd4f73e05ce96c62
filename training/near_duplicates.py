"""Near-duplicate detection, so that no post is on both sides of a split."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.text.normalization import normalize_text

MIN_JACCARD_INDEX = 0.75
"""The minimum Jaccard index of the word sets of two near-duplicates."""

_BLOCK_ROWS = 20_000


def find_near_duplicate_pairs(texts: pl.Series, others: pl.Series) -> pl.DataFrame:
    """Return the indices ``row`` in ``texts`` and ``other`` in ``others`` of near-duplicates.

    The search is exact, by prefix filtering (Bayardo, Ma and Srikant 2007): two near-duplicates
    must share one of their rarest few words, so only those pairs are compared.
    """
    words = _rank_words(pl.concat([texts, others]))
    left = words.head(len(texts)).to_frame("words").with_row_index("row")
    right = words.tail(len(others)).to_frame("words").with_row_index("row")
    index = _select_prefix_words(right).rename({"row": "other", "size": "other_size"})
    pairs = []
    for block in left.iter_slices(_BLOCK_ROWS):
        sizes = ("size", "other_size")
        candidates = (
            _select_prefix_words(block)
            .join(index, on="words")
            .filter(pl.min_horizontal(sizes) >= MIN_JACCARD_INDEX * pl.max_horizontal(sizes))
            .unique(["row", "other"])
        )
        intersection_size = (
            left["words"]
            .gather(candidates["row"])
            .list.set_intersection(right["words"].gather(candidates["other"]))
            .list.len()
        )
        union_size = candidates["size"] + candidates["other_size"] - intersection_size
        pairs.append(
            candidates.filter(intersection_size >= MIN_JACCARD_INDEX * union_size).select(
                "row", "other"
            )
        )
    return pl.concat(pairs)


def has_near_duplicate(texts: pl.Series, others: pl.Series) -> NDArray[np.bool_]:
    """Return whether each of ``texts`` has a near-duplicate among ``others``."""
    has_match = np.zeros(len(texts), dtype=bool)
    has_match[find_near_duplicate_pairs(texts, others)["row"].to_numpy()] = True
    return has_match


def _rank_words(texts: pl.Series) -> pl.Series:
    """Return each text's distinct words as ranks, rarest first, without handles or links."""
    cleaned = normalize_text(pl.col("text")).str.to_lowercase()
    words = cleaned.str.replace_all(r"^rt\b|@user|\$ticker|'", "").str.extract_all(r"\w+")
    return (
        texts.to_frame("text")
        .lazy()
        .select(word=pl.when(words.list.len() > 0).then(words).otherwise(pl.concat_list(cleaned)))
        .with_row_index("row")
        .explode("word")
        .unique()
        .with_columns(uses=pl.len().over("word"), word=pl.col("word").rank("dense"))
        .select("row", rank=pl.col("uses").cast(pl.Int64) * 2**32 + pl.col("word"))
        .group_by("row")
        .agg(pl.col("rank").sort())
        .sort("row")
        .collect()["rank"]
    )


def _select_prefix_words(rows: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each word in each text's prefix: its rarest few words."""
    size = pl.col("words").list.len()
    prefix_length = size - (size * MIN_JACCARD_INDEX).ceil().cast(pl.UInt32) + 1
    return rows.select("row", pl.col("words").list.head(prefix_length), size=size).explode("words")
