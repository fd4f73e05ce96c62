"""Near-duplicate detection: MinHash clusters by word set, and similar pairs by shared bigrams."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.text.bag_of_words import BagOfWords, IndexArray, find_first_occurrences
from ewom_core.text.words import TokenizedTexts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MIN_JACCARD_SIMILARITY = 0.8
"""The minimum Jaccard index of the word sets of two near-duplicates."""

MIN_DISTINCT_WORD_COUNT = 4
"""Shorter texts are not clustered: two authors of "worst app ever" have not copied each other."""

_BAND_COUNT, _HASHES_PER_BAND = 10, 3
_MIN_COLLISION_RATE = 0.04
_MIN_CORPUS_SIZE = 1000
_PAIR_BATCH_SIZE = 250_000


def cluster_near_duplicates(
    words: TokenizedTexts | BagOfWords, groups: NDArray[np.integer]
) -> IndexArray:
    """Return each text's representative: the index of an earlier near-duplicate, or its own.

    Only texts with the same value in ``groups`` are compared. MinHash (Broder, 1997) proposes
    candidates in linear time, and each is verified exactly. A near-duplicate can thus be missed,
    but a text always has ``MIN_JACCARD_SIMILARITY`` with its representative.
    """
    bag = BagOfWords.from_words(words)
    repost_marker = bag.vocabulary.index_of("rt")

    def to_word_sets(counts: csr_array) -> csr_array:
        word_sets = counts.astype(bool)
        if repost_marker is not None:
            word_sets.data[word_sets.indices == repost_marker] = False
            word_sets.eliminate_zeros()
        return word_sets

    sizes = np.concatenate([np.diff(to_word_sets(batch).indptr) for _, batch in bag.iter_batches()])
    eligible = np.flatnonzero(sizes >= MIN_DISTINCT_WORD_COUNT).astype(np.int32)
    sizes = sizes[eligible]

    def is_similar(first: IndexArray, second: IndexArray) -> NDArray[np.bool_]:
        shared_counts = np.zeros(len(first), np.int32)
        for start in range(0, len(first), _PAIR_BATCH_SIZE):
            batch = slice(start, start + _PAIR_BATCH_SIZE)
            first_sets, second_sets = (
                to_word_sets(bag.select_rows(eligible[side[batch]])) for side in (first, second)
            )
            shared_counts[batch] = np.diff(first_sets.multiply(second_sets).indptr)
        union_sizes = sizes[first] + sizes[second] - shared_counts
        return shared_counts >= MIN_JACCARD_SIMILARITY * union_sizes

    rng = np.random.default_rng(0)
    parents = np.arange(len(eligible), dtype=np.int32)
    for _ in range(_BAND_COUNT):
        hashes = rng.integers(2**62, size=(_HASHES_PER_BAND, len(bag.vocabulary) + 1))
        band_keys, start = groups[eligible].astype(np.int64, copy=False), 0
        for word_sets in map(to_word_sets, bag.iter_row_batches(eligible)):
            keys = band_keys[start : (start := start + word_sets.shape[0])]
            for ranks in hashes:
                keys *= 1_000_003
                keys += np.minimum.reduceat(ranks.take(word_sets.indices), word_sets.indptr[:-1])
        candidates = parents[find_first_occurrences(band_keys)]
        updated = np.flatnonzero(candidates < parents)
        updated = updated[is_similar(updated, candidates[updated])]
        parents[updated] = candidates[updated]
    # Path compression. Similarity is not transitive, so a text unlike its grandparent is detached.
    while len(stale := np.flatnonzero(parents[parents] != parents)):
        grandparents = parents[parents[stale]]
        parents[stale] = np.where(is_similar(stale, grandparents), grandparents, stale)
    representatives = np.arange(len(bag), dtype=np.int32)
    representatives[eligible] = eligible[parents]
    return representatives


def find_similar_pairs(words: TokenizedTexts) -> pl.DataFrame:
    """Find pairs of texts that share bigrams, in time linear in the number of ``words``.

    Each text that contains a bigram collides with the next text that does, so texts that are
    close in order collide most reliably. Pairs with enough collisions are compared exactly.

    Returns:
        ``first`` and ``second``, the texts' indices; ``overlap``, the Dice coefficient of their
        bigram sets; and ``evidence``, the number of shared bigrams weighted by rarity, from 1
        for a bigram of one distinct text down to 0 for a bigram of every text.
    """
    from scipy.sparse import csr_array

    text_count = len(words.lengths)
    text_indices = np.repeat(np.arange(text_count, dtype=np.int32), words.lengths)
    is_same_text = text_indices[1:] == text_indices[:-1]
    keys = (words.word_ids[:-1] * len(words.vocabulary) + words.word_ids[1:])[is_same_text]
    bigram_ids = pl.Series(keys).rank("dense").to_numpy().astype(np.int32) - 1
    inverted_index = csr_array(
        (np.ones(len(bigram_ids), bool), (bigram_ids, text_indices[1:][is_same_text])),
        shape=(int(bigram_ids.max(initial=0)) + 1, text_count),
    )
    bigram_sets = inverted_index.T.tocsr()
    sizes = np.diff(bigram_sets.indptr)

    # Exact duplicates count once, or the bigrams of a much-copied text would seem common.
    frequency = inverted_index @ (words.first_occurrence == np.arange(text_count)).astype(np.int32)
    rarity = 1 - np.log(np.maximum(frequency, 1)) / np.log(max(text_count, _MIN_CORPUS_SIZE))

    postings = inverted_index.indices
    has_successor = np.ones(len(postings), bool)
    has_successor[inverted_index.indptr[1:][: len(postings)] - 1] = False
    positions = np.flatnonzero(has_successor)
    collisions = postings[positions].astype(np.int64) * text_count + postings[positions + 1]
    pair_keys, collision_counts = np.unique(collisions, return_counts=True)
    first, second = np.divmod(pair_keys, max(text_count, 1))
    thresholds = np.maximum(2, _MIN_COLLISION_RATE * (sizes[first] + sizes[second]) / 2)
    is_candidate = collision_counts >= thresholds
    first, second = first[is_candidate], second[is_candidate]

    overlap, evidence = np.zeros((2, len(first)))
    for start in range(0, len(first), _PAIR_BATCH_SIZE):
        batch = slice(start, start + _PAIR_BATCH_SIZE)
        shared = bigram_sets[first[batch]].multiply(bigram_sets[second[batch]])
        overlap[batch] = 2 * np.diff(shared.indptr) / (sizes[first[batch]] + sizes[second[batch]])
        evidence[batch] = shared @ rarity
    return pl.DataFrame(
        {"first": first, "second": second, "overlap": overlap, "evidence": evidence}
    )
