"""Inference for a text classifier with ONNX Runtime and a tokenizer, without torch."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

NETWORK_FILE = "network.onnx"
TOKENIZER_FILE = "tokenizer.json"

_TEXTS_PER_TASK = 16


class OnnxTextNetwork:
    """A network from ``input_ids`` of shape (1, tokens) to logits of shape (1, outputs).

    Texts run one at a time, on a thread pool. Batching would be no faster, and int8 activations are
    scaled per batch, so a text's score would depend on the other texts.
    """

    def __init__(self, network: bytes, tokenizer: str, *, chunk_tokens: int = 126) -> None:
        """Load the contents of ``NETWORK_FILE`` and ``TOKENIZER_FILE``.

        ``chunk_tokens`` is the maximum chunk length, without special tokens.
        """
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # On short texts this fused operator is several times slower than its two parts.
        self._session = onnxruntime.InferenceSession(
            network, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._chunk_tokens = chunk_tokens
        probe = self._tokenizer.encode("a")
        self._prefix_length = probe.sequence_ids.index(0)
        self._suffix_length = probe.sequence_ids[::-1].index(0)
        self._output_count = len(self._run_session(probe.ids))

    def compute_logits(self, texts: list[str]) -> NDArray[np.float32]:
        """Return a row of logits for each of ``texts``, averaging equal chunks of a long text."""
        logits = np.empty((len(texts), self._output_count), dtype=np.float32)

        def fill_rows(start: int) -> None:
            for row, text in enumerate(texts[start : start + _TEXTS_PER_TASK], start):
                logits[row] = self._compute_text_logits(text)

        with ThreadPoolExecutor(_count_available_cpus()) as pool:
            list(pool.map(fill_rows, range(0, len(texts), _TEXTS_PER_TASK)))
        return logits

    def _compute_text_logits(self, text: str) -> NDArray[np.float32]:
        """Return the logits of ``text``, averaged over chunks if it exceeds the token limit."""
        ids = self._tokenizer.encode(text).ids
        start, stop = self._prefix_length, len(ids) - self._suffix_length
        if stop - start <= self._chunk_tokens:
            return self._run_session(ids)
        chunks = np.array_split(ids[start:stop], -((start - stop) // self._chunk_tokens))
        return np.mean(
            [self._run_session([*ids[:start], *chunk, *ids[stop:]]) for chunk in chunks], axis=0
        )

    def _run_session(self, ids: list[int]) -> NDArray[np.float32]:
        return self._session.run(None, {"input_ids": np.array([ids], dtype=np.int64)})[0][0]


def compute_softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the softmax of each row of ``logits``."""
    # Not scipy.special.softmax: importing SciPy takes longer than the rest of start-up.
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def _count_available_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
