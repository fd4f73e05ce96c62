"""The bidirectional LSTM in torch, for training. ``BiLstmModel`` runs the exported arrays."""

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from ewom_core.sentiment.models.bilstm import (
    HIDDEN_SIZE,
    MAX_SEQUENCE_LENGTH,
    POOLINGS,
    encode_token_ids,
)
from ewom_core.sentiment.options import Pooling
from ewom_core.sentiment.training.torch_loop import (
    EpochCallback,
    TokenizedExamples,
    fit_network,
    initialize_parameters,
    limit_torch_threads,
)
from ewom_core.text.vectors import WordVectors

# torch stacks an LSTM's gates as input, forget, cell, output; ONNX as input, output, forget, cell.
_ONNX_GATE_ORDER = [0, 3, 1, 2]


class BiLstmNetwork(nn.Module):
    """Frozen word ``vectors``, a bidirectional LSTM of ``units`` each way, and ``pooling``.

    Each word has ``extra_dimensions`` trainable dimensions, dropped together with probability
    ``extra_dropout``. The pooling "concat" joins the last state of each direction.
    """

    vectors: Tensor

    def __init__(
        self,
        vectors: np.ndarray,
        *,
        pooling: Pooling = "max",
        extra_dimensions: int = 0,
        units: int = HIDDEN_SIZE,
        dropout: float = 0.3,
        extra_dropout: float = 0.0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.pooling, self.dropout, self.extra_dropout = pooling, dropout, extra_dropout
        self.generator = torch.Generator().manual_seed(seed)
        self.extra = nn.Parameter(torch.empty(len(vectors), extra_dimensions))
        input_size = vectors.shape[1] + extra_dimensions
        self.directions = nn.ModuleList(
            nn.LSTM(input_size, units, batch_first=True, device="meta") for _ in range(2)
        )
        self.output = nn.Linear(2 * units, 3, device="meta")
        initialize_parameters(self, units**-0.5, self.generator)
        nn.init.zeros_(self.extra)
        self.register_buffer("vectors", torch.tensor(vectors), persistent=False)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Return logits of shape (texts, 3) for right-padded token ``ids`` of ``lengths``."""
        # Dropping a word's trainable dimensions keeps the network from memorizing rare words.
        extra = self.extra[ids] * self._sample_dropout_mask((*ids.shape, 1), self.extra_dropout)
        embeddings = torch.cat([self.vectors[ids], extra], dim=2)
        embeddings = embeddings * self._sample_dropout_mask(embeddings.shape, self.dropout)
        text_indices, positions = torch.arange(len(ids)), torch.arange(ids.shape[1])
        # Each text is reversed within its own length, so that padding comes last both ways.
        reversed_positions = (lengths[:, None] - 1 - positions).clamp(min=0)
        direction_inputs = zip(
            self.directions,
            (embeddings, embeddings[text_indices[:, None], reversed_positions]),
            strict=True,
        )
        states = torch.cat([lstm(inputs)[0] for lstm, inputs in direction_inputs], dim=2)

        padding = (positions >= lengths[:, None])[..., None]
        if self.pooling == "max":
            pooled = states.masked_fill(padding, -torch.inf).amax(dim=1)
        elif self.pooling == "mean":
            pooled = states.masked_fill(padding, 0).sum(dim=1) / lengths[:, None]
        else:
            pooled = states[text_indices, lengths - 1]
        return self.output(pooled * self._sample_dropout_mask(pooled.shape, self.dropout))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays of a ``BiLstmModel``, apart from the word vectors."""
        state = {key: value.numpy() for key, value in self.state_dict().items()}

        def stack_gates(name: str) -> np.ndarray:
            stacked = np.stack(
                [state[f"directions.{direction}.{name}_l0"] for direction in range(2)]
            )
            return np.concatenate(
                [np.split(stacked, 4, axis=1)[gate] for gate in _ONNX_GATE_ORDER], axis=1
            )

        return {
            "extra": state["extra"].astype(np.float16),
            "W": stack_gates("weight_ih"),
            "R": stack_gates("weight_hh"),
            "B": np.hstack([stack_gates("bias_ih"), stack_gates("bias_hh")]),
            "pooling": np.array([POOLINGS.index(self.pooling)], np.uint8),
            "output": state["output.weight"],
            "bias": state["output.bias"],
        }

    def _sample_dropout_mask(self, shape: tuple[int, ...], dropout: float) -> Tensor | float:
        """Sample an inverted dropout mask from the network's generator, not the global one."""
        if not self.training:
            return 1.0
        return (torch.rand(shape, generator=self.generator) >= dropout) / (1 - dropout)


def fit_bilstm(
    network: BiLstmNetwork,
    vectors: WordVectors,
    training: pl.DataFrame,
    validation: pl.DataFrame,
    *,
    learning_rate: float = 0.003,
    epochs: int,
    seed: int,
    on_epoch: EpochCallback,
) -> dict[str, np.ndarray]:
    """Train ``network`` on the ``training`` rows, and return the arrays of its best epoch.

    Texts are truncated to ``MAX_SEQUENCE_LENGTH`` tokens. The other arguments are as for
    ``fit_network``.
    """
    examples = (
        TokenizedExamples(
            rows, [ids[:MAX_SEQUENCE_LENGTH] for ids in encode_token_ids(rows["text"], vectors)]
        )
        for rows in (training, validation)
    )
    with limit_torch_threads():
        fit_network(
            network,
            *examples,
            learning_rate=learning_rate,
            epochs=epochs,
            seed=seed,
            on_epoch=on_epoch,
        )
    return network.to_arrays()
