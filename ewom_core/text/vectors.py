"""Word vectors: skip-gram training, quantized storage and lookup by token key."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.errors import InsufficientDataError, MissingExtraError
from ewom_core.progress import Progress
from ewom_core.text.tokens import TokenKeys, hash_tokens, tokenize_to_lists
from ewom_core.text.word2vec import train_skip_gram


@dataclass(frozen=True, eq=False)
class WordVectors:
    """One row of ``vectors`` for each of ``words``, most frequent first."""

    words: list[str]
    vectors: NDArray[np.float32]

    def __post_init__(self) -> None:
        if len(self.words) != len(self.vectors):
            raise ValueError(f"{len(self.words)} words have {len(self.vectors)} vectors")

    def lookup_indices(self, keys: TokenKeys) -> NDArray[np.intp]:
        """Return the row of each token in ``keys``, or ``len(words)`` if it has no vector."""
        sorted_keys, order = self._key_index
        positions = np.searchsorted(sorted_keys, keys).clip(max=len(sorted_keys) - 1)
        return np.where(sorted_keys[positions] == keys, order[positions], len(self.words))

    def to_padded_matrix(self) -> NDArray[np.float32]:
        """Return the vectors, followed by a row of zeros for unknown tokens."""
        return np.pad(self.vectors, ((0, 1), (0, 0)))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the stored format: the words, and int8 vectors with a scale for each word."""
        scales = np.abs(self.vectors).max(axis=1, keepdims=True) / 127
        return {
            "words": np.frombuffer(" ".join(self.words).encode(), np.uint8),
            "units": np.round(self.vectors / scales).astype(np.int8),
            "scales": scales,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> WordVectors:
        """Restore the vectors from ``arrays``, the output of ``to_arrays``."""
        words = arrays["words"].tobytes().decode().split(" ")
        return cls(words, arrays["units"] * arrays["scales"])

    @cached_property
    def _key_index(self) -> tuple[TokenKeys, NDArray[np.intp]]:
        keys = hash_tokens(self.words)
        order = keys.argsort()
        return keys[order], order


def train_word_vectors(
    texts: pl.Series,
    *,
    tokenize: Callable[[pl.Series], list[list[str]]] = tokenize_to_lists,
    dimensions: int = 100,
    window: int = 2,
    min_count: int = 2,
    epochs: int = 5,
    seed: int = 0,
    progress: Progress | None = None,
) -> WordVectors:
    """Train skip-gram vectors on ``texts``, with five negative samples (Mikolov et al., 2013).

    The default ``tokenize`` gives the BiLSTM's tokens. ``train_skip_gram`` describes the other
    arguments. Raises ``MissingExtraError`` without torch, and ``InsufficientDataError`` if no
    word occurs ``min_count`` times.
    """
    try:
        words, vectors = train_skip_gram(
            tokenize(texts),
            dimensions=dimensions,
            window=window,
            min_count=min_count,
            epochs=epochs,
            seed=seed,
            progress=progress,
        )
    except ImportError as error:
        raise MissingExtraError("Training word vectors") from error
    if not words:
        raise InsufficientDataError(
            f"No word occurs {min_count} times in these {len(texts):,} texts, so there is "
            "no vocabulary to train. Add more texts."
        )
    return WordVectors(words, vectors)
