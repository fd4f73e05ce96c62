"""Inference with the bidirectional LSTM: word vectors, ONNX Runtime's LSTM, then pooling."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core.options import Domain
from ewom_core.sentiment.models.base import WEIGHTS_DIRECTORY, ProbabilityMatrix
from ewom_core.sentiment.models.onnx_network import compute_softmax
from ewom_core.sentiment.models.trained import ModelArrays, TrainedModel, load_bundled_arrays
from ewom_core.sentiment.options import Pooling
from ewom_core.text.tokens import tokenize_texts
from ewom_core.text.vectors import WordVectors

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

POOLINGS: tuple[Pooling, ...] = ("max", "mean", "concat")
"""A saved model stores an index into this tuple, so its order is a stored format."""

HIDDEN_SIZE = 64
MAX_SEQUENCE_LENGTH = 64
"""Training truncates a text to this many tokens. Inference averages chunks of this length."""

LSTM_GRAPH_PATH = WEIGHTS_DIRECTORY / "bilstm.onnx"
"""One LSTM layer whose weights are graph inputs, so that it also runs custom models."""

_BATCH_SIZE = 256


class BiLstmModel(TrainedModel):
    """A bidirectional LSTM over word vectors, with pooling and a linear output layer.

    Besides those of ``WordVectors``, the arrays are ``extra`` (trained dimensions that extend each
    word vector, with a last row for unknown words), the LSTM's ``W``, ``R`` and ``B`` in ONNX's
    layout, ``pooling`` (an index into ``POOLINGS``), ``output`` and ``bias``.
    """

    method = "bilstm"

    def __init__(self, name: str, arrays: ModelArrays) -> None:
        super().__init__(name, arrays)
        self._vectors = WordVectors.from_arrays(arrays)
        self._embeddings = np.hstack([self._vectors.to_padded_matrix(), arrays["extra"]])
        self._lstm_weights = {key: arrays[key] for key in "WRB"}
        self._pooling = POOLINGS[arrays["pooling"].item()]
        self._session = _get_inference_session()

    def predict_probabilities(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        batches = (texts.slice(start, _BATCH_SIZE) for start in range(0, len(texts), _BATCH_SIZE))
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            logits = [
                row
                for batch_logits in pool.map(self._compute_logits, batches)
                for row in batch_logits
            ]
        return compute_softmax(np.array(logits, np.float32).reshape(-1, 3))

    def _compute_logits(self, texts: pl.Series) -> list[np.ndarray]:
        """Return a logit vector for each of ``texts``: the mean over its chunks."""
        # One chunk at a time: there is no padding, and no rounding depends on the batch.
        return [
            np.mean(
                [self._compute_chunk_logits(chunk) for chunk in _split_into_chunks(token_ids)],
                axis=0,
            )
            for token_ids in encode_token_ids(texts, self._vectors)
        ]

    def _compute_chunk_logits(self, token_ids: np.ndarray) -> np.ndarray:
        """Run the LSTM on ``token_ids``, pool both directions and apply the output layer."""
        states = self._session.run(
            None, {"X": self._embeddings[token_ids, None], **self._lstm_weights}
        )[0][:, :, 0]
        if self._pooling == "concat":
            pooled = np.stack([states[-1, 0], states[0, 1]])
        else:
            pooled = states.max(axis=0) if self._pooling == "max" else states.mean(axis=0)
        return (self.arrays["output"] * pooled.ravel()).sum(axis=1) + self.arrays["bias"]


@cache
def load_bilstm() -> BiLstmModel:
    """Load the bundled BiLSTM, which was trained for finance and ignores the domain."""
    return BiLstmModel("bilstm", load_bundled_arrays("vectors") | load_bundled_arrays("bilstm"))


def encode_token_ids(texts: pl.Series, vectors: WordVectors) -> list[np.ndarray]:
    """Return each text's token indices in ``vectors``. The start token maps to the unknown row."""
    tokens = tokenize_texts(texts)
    return np.split(vectors.lookup_indices(tokens.keys), tokens.text_offsets[1:])


def _split_into_chunks(token_ids: np.ndarray) -> list[np.ndarray]:
    """Split ``token_ids`` evenly, into the minimum number of chunks of ``MAX_SEQUENCE_LENGTH``."""
    return np.array_split(token_ids, -(-len(token_ids) // MAX_SEQUENCE_LENGTH))


@cache
def _get_inference_session() -> InferenceSession:
    """Return the shared single-threaded CPU session of the LSTM graph; weights are its inputs."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(
        LSTM_GRAPH_PATH.read_bytes(), options, ["CPUExecutionProvider"]
    )
