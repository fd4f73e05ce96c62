"""Word counts by text, stored in batches so that millions of texts need not be in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.text.words import DEDUPLICATION_KEY, TokenizedTexts, encode_strings, extract_words

if TYPE_CHECKING:
    from scipy.sparse import csr_array

IndexArray = NDArray[np.integer]
ArrayLoader = Callable[[], np.ndarray]
ArraySaver = Callable[[np.ndarray], ArrayLoader]
"""Stores an array, and returns the function that loads it."""


@dataclass(frozen=True)
class BagOfWords:
    """A count matrix with a row for each text and a column for each word of ``vocabulary``."""

    vocabulary: pl.Series
    first_occurrence: IndexArray
    """For each text, the index of the first text with the same word sequence."""
    _batches: Sequence[tuple[slice, Callable[[], csr_array]]]

    @classmethod
    def from_words(cls, words: TokenizedTexts | BagOfWords) -> BagOfWords:
        """Count tokenized ``words`` as one in-memory batch. A ``BagOfWords`` is returned as is."""
        if isinstance(words, BagOfWords):
            return words
        counts = _build_count_matrix(words.word_ids, words.lengths, len(words.vocabulary))
        return cls(
            words.vocabulary, words.first_occurrence, [(slice(0, counts.shape[0]), lambda: counts)]
        )

    def __len__(self) -> int:
        return len(self.first_occurrence)

    def iter_batches(self) -> Iterator[tuple[slice, csr_array]]:
        """Yield the row range and the count matrix of each batch, in order."""
        return ((rows, load_batch()) for rows, load_batch in self._batches)

    def select_rows(self, indices: IndexArray) -> csr_array:
        """Return the count matrix of the texts at ``indices``, in that order."""
        from scipy.sparse import csr_array, vstack

        order = np.argsort(indices)
        empty = csr_array((0, len(self.vocabulary)), dtype=np.uint8)
        sorted_rows = vstack([empty, *self.iter_row_batches(indices[order])], format="csr")
        return sorted_rows[np.argsort(order)]

    def iter_row_batches(self, sorted_indices: IndexArray) -> Iterator[csr_array]:
        """Yield the rows at the ascending ``sorted_indices``, one stored batch at a time."""
        for rows, load_batch in self._batches:
            start, stop = sorted_indices.searchsorted([rows.start, rows.stop])
            if start < stop:
                yield load_batch()[sorted_indices[start:stop] - rows.start]

    def count_document_frequency(self, sorted_indices: IndexArray) -> NDArray[np.int64]:
        """Count, for each word, the texts at the ascending ``sorted_indices`` that contain it."""
        frequency = np.zeros(len(self.vocabulary), np.int64)
        for counts in self.iter_row_batches(sorted_indices):
            np.add.at(frequency, counts.indices, 1)
        return frequency

    @cached_property
    def word_counts(self) -> NDArray[np.int64]:
        """The number of occurrences of each word in all the texts."""
        totals = np.zeros(len(self.vocabulary), np.int64)
        for _, counts in self.iter_batches():
            np.add.at(totals, counts.indices, counts.data.astype(np.int64))
        return totals


def build_bag_of_words(
    batches: Iterable[pl.Series], create_store: Callable[[], ArraySaver]
) -> BagOfWords:
    """Tokenize and count ``batches`` of texts, saving the counts in stores from ``create_store``.

    Only the vocabulary and one integer for each text stay in memory.
    """
    from scipy.sparse import csr_array

    # The first pass encodes words in order of appearance, and the second in sorted order.
    categories, save_temporary, encoded_batches = pl.Categories.random("words"), create_store(), []
    # This series keeps the categories alive between batches.
    words, hashes = pl.Series(dtype=pl.Categorical(categories)), [np.empty(0, np.uint64)]
    for texts in batches:
        word_lists = extract_words(texts)
        words = word_lists["text"].explode().drop_nulls().cast(words.dtype)
        codes, lengths = words.to_physical().to_numpy(), word_lists["text"].list.len().to_numpy()
        encoded_batches.append((save_temporary(codes), save_temporary(lengths)))
        hashes.append(word_lists.select(DEDUPLICATION_KEY.hash()).to_series().to_numpy())
    vocabulary, column_by_code = encode_strings(categories.to_series().drop_nulls())

    def load_matrix(*loaders: ArrayLoader) -> csr_array:
        data, indices, offsets = (load_array() for load_array in loaders)
        return csr_array((data, indices, offsets), shape=(len(offsets) - 1, len(vocabulary)))

    save_array, stored_batches, start = create_store(), [], 0
    for load_codes, load_lengths in encoded_batches:
        counts = _build_count_matrix(column_by_code[load_codes()], load_lengths(), len(vocabulary))
        data = counts.data.astype(np.min_scalar_type(counts.data.max(initial=0)))
        loaders = map(save_array, (data, counts.indices, counts.indptr))
        rows = slice(start, start := start + counts.shape[0])
        stored_batches.append((rows, partial(load_matrix, *loaders)))
    return BagOfWords(vocabulary, find_first_occurrences(np.concatenate(hashes)), stored_batches)


def find_first_occurrences(keys: np.ndarray) -> NDArray[np.int32]:
    """Return, for each of ``keys``, the index of the first key that equals it."""
    order = np.argsort(keys).astype(np.int32)
    is_run_start = np.ones(len(keys), bool)
    sorted_keys = keys[order]
    is_run_start[1:] = sorted_keys[1:] != sorted_keys[:-1]
    del sorted_keys
    first_indices = np.empty_like(order)
    run_minima = np.minimum.reduceat(order, np.flatnonzero(is_run_start))
    first_indices[order] = run_minima[is_run_start.cumsum(dtype=np.int32) - 1]
    return first_indices


def _build_count_matrix(codes: IndexArray, lengths: IndexArray, vocabulary_size: int) -> csr_array:
    """Return documents-by-words counts of ``codes``, split into documents by ``lengths``."""
    from scipy.sparse import csr_array

    offsets = np.cumulative_sum(lengths, dtype=np.int32, include_initial=True)
    cells = np.ones(len(codes), np.int32), codes.astype(np.int32), offsets
    counts = csr_array(cells, shape=(len(lengths), vocabulary_size))
    counts.sum_duplicates()
    return counts
