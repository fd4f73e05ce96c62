"""A linear model over hashed unigrams and bigrams: the bundled ``fast``, and custom ones."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.options import Domain
from ewom_core.sentiment.models.base import ProbabilityMatrix
from ewom_core.sentiment.models.onnx_network import compute_softmax
from ewom_core.sentiment.models.trained import (
    ModelArrays,
    TrainedModel,
    decode_deltas,
    load_bundled_arrays,
)
from ewom_core.text.tokens import TokenBatch, TokenKeys, tokenize_texts

BUCKET_BITS = 22
QUANTIZATION_STEP = 1 / 64
"""The logit that one unit of a stored weight stands for."""

# Small enough for a batch's arrays to stay in the CPU cache.
_BATCH_SIZE = 8192
_BIGRAM_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_SKIP_BIGRAM_MULTIPLIER = np.uint64(0xA0761D6478BD642F)
_NEGATION_OFFSET = np.uint64(0xE7037ED1A0B428DB)


class LinearModel(TrainedModel):
    """Logits are a bias plus the sum of a text's weights over the square root of its length.

    The arrays are ``gaps``, the delta-encoded indices of the hash buckets in use; ``pulls``, their
    quantized weights for negative and positive relative to neutral; and ``bias``. A model with
    weights for each domain prefixes these names with the domain.
    """

    method = "linear"
    use_cache = False

    def __init__(self, name: str, arrays: ModelArrays) -> None:
        super().__init__(name, arrays)
        self._get_weights = cache(self._unpack_weights)

    def predict_probabilities(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        prefix = "" if "bias" in self.arrays else f"{domain}_"
        predict_batch = partial(_predict_batch, *self._get_weights(prefix))
        if len(texts) <= _BATCH_SIZE:
            return predict_batch(texts)
        batches = (texts.slice(start, _BATCH_SIZE) for start in range(0, len(texts), _BATCH_SIZE))
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return np.concatenate(list(pool.map(predict_batch, batches)))

    def _unpack_weights(self, prefix: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights, as a dense row per bucket, and the bias stored under ``prefix``."""
        table = np.zeros((1 << BUCKET_BITS, 2), np.int16)
        table[decode_deltas(self.arrays[f"{prefix}gaps"])] = self.arrays[f"{prefix}pulls"]
        return table, self.arrays[f"{prefix}bias"]


@cache
def load_fast_model() -> LinearModel:
    """Load the bundled linear model, which has one set of weights for each domain."""
    return LinearModel("fast", load_bundled_arrays("fast"))


def hash_features(tokens: TokenBatch) -> list[NDArray[np.int64]]:
    """Return three arrays of bucket indices: each token's unigram, bigram and skip-bigram."""
    keys = tokens.keys
    # After the roll, the next text's START token serves as each text's end marker.
    next_keys = np.roll(keys, -1)
    skip_keys = np.roll(keys, -2)
    skip_keys[tokens.text_offsets - 1] = 0
    return [
        hash_words(keys, negated=tokens.mark_negated()),
        _to_bucket_indices(keys * _BIGRAM_MULTIPLIER + next_keys),
        _to_bucket_indices(keys * _SKIP_BIGRAM_MULTIPLIER + skip_keys),
    ]


def hash_words(keys: TokenKeys, *, negated: NDArray[np.bool_] | bool) -> NDArray[np.int64]:
    """Return the bucket index of each of ``keys``. A ``negated`` word has a separate bucket."""
    return _to_bucket_indices(keys + _NEGATION_OFFSET * negated)


def _to_bucket_indices(keys: TokenKeys) -> NDArray[np.int64]:
    return (keys >> np.uint64(64 - BUCKET_BITS)).view(np.int64)


def _predict_batch(table: np.ndarray, bias: np.ndarray, texts: pl.Series) -> ProbabilityMatrix:
    """Return class probabilities of ``texts`` from the quantized feature weights in ``table``.

    The two columns of ``table`` add to the negative and positive logits, scaled by 1 / sqrt(token
    count). The neutral logit is its ``bias`` alone.
    """
    tokens = tokenize_texts(texts)
    # Integer sums are exact, so no rounding can depend on the batch.
    token_weights = np.zeros((len(tokens.keys), 2), np.int32)
    for buckets in hash_features(tokens):
        token_weights += table.take(buckets, axis=0)
    totals = np.add.reduceat(token_weights, tokens.text_offsets, dtype=np.int64)
    logits = np.tile(bias.astype(np.float32), (len(texts), 1))
    logits[:, ::2] += totals * QUANTIZATION_STEP / np.sqrt(tokens.token_counts)[:, None]
    return compute_softmax(logits)
