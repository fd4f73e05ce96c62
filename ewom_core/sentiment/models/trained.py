"""The base class of array-backed models, and the hashes of their training texts."""

import hashlib
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.sentiment.models.base import WEIGHTS_DIRECTORY, SentimentModel
from ewom_core.sentiment.options import TrainingMethod
from ewom_core.text.tokens import hash_keys, tokenize_texts

ModelArrays = Mapping[str, np.ndarray]

_OVERLAP_SAMPLE_SIZE = 20_000


class TrainedModel(SentimentModel):
    """A model defined entirely by named ``arrays``, whose digest is its ``version``."""

    method: ClassVar[TrainingMethod]

    def __init__(self, name: str, arrays: ModelArrays) -> None:
        self.name, self.arrays = name, arrays
        digest = hashlib.sha256()
        for key in sorted(arrays):
            digest.update(arrays[key].tobytes())
        self.version = digest.hexdigest()[:16]

    def estimate_training_overlap(self, texts: pl.Series) -> float:
        non_null = texts.drop_nulls()
        return compute_training_overlap(
            non_null.gather_every(1 + len(non_null) // _OVERLAP_SAMPLE_SIZE), self.arrays
        )


def load_bundled_arrays(name: str) -> dict[str, np.ndarray]:
    """Return the arrays of the package's weights file ``<name>.npz``."""
    with np.load(WEIGHTS_DIRECTORY / f"{name}.npz") as arrays:
        return dict(arrays)


def hash_texts(texts: pl.Series) -> NDArray[np.uint32]:
    """Return a 32-bit hash of each text's tokens, ignoring case, links, handles and tickers."""
    tokens = tokenize_texts(texts)
    positions = np.arange(len(tokens.keys)) - np.repeat(tokens.text_offsets, tokens.token_counts)
    token_hashes = hash_keys(tokens.keys + positions.astype(np.uint64))
    sums = np.add.reduceat(token_hashes, tokens.text_offsets)
    return (sums >> np.uint64(32)).astype(np.uint32)


def build_training_hashes(texts: pl.Series) -> dict[str, np.ndarray]:
    """Return the array ``seen``: the delta-encoded hashes of ``texts``, without the texts."""
    return {"seen": encode_deltas(np.unique(hash_texts(texts)))}


def compute_training_overlap(texts: pl.Series, arrays: ModelArrays) -> float:
    """Return the share of the non-null ``texts`` whose hashes are in ``arrays["seen"]``."""
    if texts.is_empty():
        return 0.0
    return float(np.isin(hash_texts(texts), decode_deltas(arrays["seen"])).mean())


def encode_deltas(sorted_values: np.ndarray) -> NDArray[np.uint32]:
    """Return the differences of ``sorted_values``, which compress better than the values."""
    return np.diff(sorted_values, prepend=0).astype(np.uint32)


def decode_deltas(deltas: np.ndarray) -> NDArray[np.uint32]:
    """Return the sorted values from which ``encode_deltas`` made ``deltas``."""
    return deltas.cumsum(dtype=np.uint32)
