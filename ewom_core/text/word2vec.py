"""Skip-gram with negative sampling (Mikolov et al., 2013), trained with torch.

A block of consecutive tokens shares its negative samples, which turns the scores and gradients
of its word pairs into three small matrix products.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

# gensim's defaults.
NEGATIVES_PER_PAIR = 5
NOISE_EXPONENT = 0.75
SUBSAMPLING_THRESHOLD = 1e-3
FINAL_LEARNING_RATE = 0.0001
# Below gensim's 0.025: with batched updates, this rate gives neighbours closer to gensim's.
INITIAL_LEARNING_RATE = 0.022

BLOCK_SIZE = 16
NEGATIVES_PER_BLOCK = 48
MAX_BATCH_BLOCKS = 16
# A batch sums gradients taken at the same vectors, so too many pairs for one word diverge.
MAX_PAIRS_PER_WORD = 32
CHUNK_SIZE = 32_768


def train_skip_gram(
    sentences: Sequence[Sequence[str]],
    *,
    dimensions: int,
    window: int,
    min_count: int,
    epochs: int,
    seed: int,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[list[str], NDArray[np.float32]]:
    """Train skip-gram word vectors on the CPU.

    Args:
        sentences: The tokens of each sentence. No window crosses a sentence boundary.
        dimensions: The length of each vector.
        window: The maximum distance, in tokens, between the two words of a pair.
        min_count: Words that occur fewer times are dropped before training.
        epochs: The number of passes over ``sentences``.
        seed: A non-negative seed. Equal arguments give equal vectors on one machine.
        progress: Called after each chunk with the tokens processed and their total over all
            epochs. An exception that it raises cancels training and propagates.

    Returns:
        The words, most frequent first, and a matrix with one row for each. Both are empty if no
        word occurs ``min_count`` times.

    Raises:
        ValueError: If ``dimensions``, ``window`` or ``epochs`` is less than 1.
        ImportError: If torch is not installed.
    """
    for name, value in {"dimensions": dimensions, "window": window, "epochs": epochs}.items():
        if value < 1:
            raise ValueError(f"{name} must be at least 1, got {value}")
    import torch

    counter = Counter(chain.from_iterable(sentences))
    words = [word for word, count in counter.most_common() if count >= min_count]
    rng = np.random.default_rng(seed)
    vectors = (2 * rng.random((len(words), dimensions), np.float32) - 1) / dimensions
    if not words:
        return words, vectors

    counts = np.array([counter[word] for word in words])
    ratios = SUBSAMPLING_THRESHOLD * counts.sum() / counts
    keep_probabilities = np.minimum(np.sqrt(ratios) + ratios, 1)
    noise_cdf = np.cumsum(counts**NOISE_EXPONENT)
    noise_cdf /= noise_cdf[-1]
    # Small vocabularies get small batches, so that MAX_PAIRS_PER_WORD seldom limits learning.
    sampled_counts = counts * keep_probabilities
    max_block_pairs = BLOCK_SIZE * (window + 1) * sampled_counts.max() / sampled_counts.sum()
    batch_blocks = int(np.clip(MAX_PAIRS_PER_WORD / max_block_pairs, 1, MAX_BATCH_BLOCKS))

    chunks = list(_encode_chunks(sentences, words))
    input_vectors = torch.from_numpy(vectors)
    output_vectors = torch.zeros_like(input_vectors)
    completed, total = 0, epochs * int(counts.sum())
    thread_count = torch.get_num_threads()
    # The operations are too small to gain from threads, which stall on a busy machine.
    torch.set_num_threads(1)
    try:
        for tokens, sentence_ids in chunks * epochs:
            is_sampled = rng.random(len(tokens)) < keep_probabilities[tokens]
            if is_sampled.any():
                blocks = _build_blocks(
                    tokens[is_sampled], sentence_ids[is_sampled], window, noise_cdf, rng
                )
                batches = [torch.from_numpy(array).split(batch_blocks) for array in blocks]
                rates = np.interp(
                    np.linspace(
                        completed, completed + len(tokens), len(batches[0]), endpoint=False
                    ),
                    (0, total),
                    (INITIAL_LEARNING_RATE, FINAL_LEARNING_RATE),
                )
                for batch in zip(*batches, rates.tolist(), strict=True):
                    _update_vectors(input_vectors, output_vectors, *batch)
            completed += len(tokens)
            if progress:
                progress(completed, total)
    finally:
        torch.set_num_threads(thread_count)
    return words, vectors


def _encode_chunks(
    sentences: Sequence[Sequence[str]], words: list[str]
) -> Iterator[tuple[NDArray[np.int32], NDArray[np.int32]]]:
    """Yield the word index and the sentence index of each token that is in ``words``.

    A chunk has at most ``CHUNK_SIZE`` tokens. The few pairs that span two chunks are dropped.
    """
    indices = {word: index for index, word in enumerate(words)}
    tokens = np.fromiter(map(indices.get, chain.from_iterable(sentences), repeat(-1)), np.int32)
    lengths = [len(sentence) for sentence in sentences]
    sentence_ids = np.arange(len(sentences), dtype=np.int32).repeat(lengths)
    for start in range(0, len(tokens), CHUNK_SIZE):
        chunk = slice(start, start + CHUNK_SIZE)
        is_known = tokens[chunk] >= 0
        yield tokens[chunk][is_known], sentence_ids[chunk][is_known]


def _build_blocks(
    tokens: NDArray[np.int32],
    sentence_ids: NDArray[np.int32],
    window: int,
    noise_cdf: NDArray[np.float64],
    rng: np.random.Generator,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float32]]:
    """Return the ``inputs``, ``outputs`` and ``weights`` of ``_update_vectors`` for ``tokens``.

    A block's outputs are its own tokens, ``window`` tokens on each side, and its negatives.
    """
    span = BLOCK_SIZE + 2 * window
    padding = (window, window + -len(tokens) % BLOCK_SIZE)
    radii = rng.integers(1, window + 1, len(tokens), np.int32)
    # Padding is in no sentence and has radius 0, so it is in no pair.
    span_tokens, span_sentences, span_radii = (
        sliding_window_view(np.pad(array, padding), span)[::BLOCK_SIZE]
        for array in (tokens, sentence_ids + 1, radii)
    )
    inner = slice(window, window + BLOCK_SIZE)
    positions = np.arange(span, dtype=np.int32)
    distances = np.abs(positions[inner, None] - positions)
    pairs = (distances > 0) & (distances <= span_radii[:, None])
    pairs &= span_sentences[:, inner, None] == span_sentences[:, None]

    # One negative from each quantile range: stratified sampling lowers the gradient's variance.
    quantiles = np.arange(NEGATIVES_PER_BLOCK) + rng.random((len(pairs), NEGATIVES_PER_BLOCK))
    negatives = noise_cdf.searchsorted(quantiles / NEGATIVES_PER_BLOCK)
    # The expected gradient equals that of NEGATIVES_PER_PAIR separate samples for each pair.
    # As in gensim, a pair skips a negative that is its own output word.
    usable = span_tokens[:, :, None] != negatives[:, None]
    negative_weights = pairs @ (usable * np.float32(NEGATIVES_PER_PAIR / NEGATIVES_PER_BLOCK))
    weights = np.concatenate([pairs, negative_weights], axis=2)
    outputs = np.hstack([span_tokens, negatives], dtype=np.int64)
    return span_tokens[:, inner].astype(np.int64), outputs, weights


def _update_vectors(
    input_vectors: Tensor,
    output_vectors: Tensor,
    inputs: Tensor,
    outputs: Tensor,
    weights: Tensor,
    learning_rate: float,
) -> None:
    """Take one gradient step on the weighted logistic loss of a batch of blocks, in place.

    ``weights[b, i, j]`` weights the pair of words ``inputs[b, i]`` and ``outputs[b, j]``. The
    last ``NEGATIVES_PER_BLOCK`` outputs of a block have label 0, and the others have label 1.
    The step of a word is scaled down to that of ``MAX_PAIRS_PER_WORD`` pairs if it has more.
    """
    input_rows = input_vectors.index_select(0, inputs.flatten()).unflatten(0, inputs.shape)
    output_rows = output_vectors.index_select(0, outputs.flatten()).unflatten(0, outputs.shape)
    errors = input_rows.bmm(output_rows.mT).sigmoid_().neg_()
    errors[..., :-NEGATIVES_PER_BLOCK] += 1
    errors.mul_(weights).mul_(learning_rate)
    for vectors, indices, steps, row_weights in (
        (input_vectors, inputs.flatten(), errors.bmm(output_rows), weights.sum(2)),
        (output_vectors, outputs.flatten(), errors.mT.bmm(input_rows), weights.sum(1)),
    ):
        word_weights = indices.bincount(row_weights.flatten())[indices]
        scales = (MAX_PAIRS_PER_WORD * (1 + NEGATIVES_PER_PAIR) / word_weights).clamp_(max=1)
        vectors.index_add_(0, indices, steps.flatten(0, 1).mul_(scales[:, None]))
