"""The training loop that the BiLSTM and the transformer share. Needs torch."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from ewom_core.sentiment.training.splits import build_absent_class_mask

EpochCallback = Callable[[float, float], None]
"""Receives an epoch's training loss and validation loss."""

_BATCH_SIZE = 32
_LENGTH_BUCKET_SIZE = 20 * _BATCH_SIZE


@dataclass(frozen=True, slots=True)
class TokenizedExamples:
    """Training rows, and the token ids of each row's text."""

    rows: pl.DataFrame
    ids: Sequence[np.ndarray]


def fit_network(
    network: nn.Module,
    training: TokenizedExamples,
    validation: TokenizedExamples,
    *,
    learning_rate: float,
    epochs: int,
    seed: int,
    early_stopping_epochs: int = 3,
    on_epoch: EpochCallback | None = None,
) -> None:
    """Train ``network(ids, lengths)`` with Adam, and restore the weights of its best epoch.

    ``learning_rate`` decays linearly to zero over ``epochs``, and ``seed`` orders the batches.
    Training stops after ``early_stopping_epochs`` without a lower validation loss. A class absent
    from ``training`` is masked in the bias of the last layer, which must be named ``output``.
    """
    rng = np.random.default_rng(seed)
    optimizer = torch.optim.Adam(network.parameters(), lr=learning_rate, fused=True)
    step_count = epochs * -(-len(training.ids) // _BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, step_count)
    losses: list[float] = []
    for _ in range(epochs):
        training_loss = 0.0
        for loss in _iter_batch_losses(network.train(), training, rng):
            optimizer.zero_grad()
            (loss / _BATCH_SIZE).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            training_loss += loss.item() / float(training.rows["weight"].sum())
        with torch.no_grad():
            total = sum(loss.item() for loss in _iter_batch_losses(network.eval(), validation, rng))
        losses.append(total / float(validation.rows["weight"].sum()))
        epochs_since_best = len(losses) - 1 - np.argmin(losses)
        if epochs_since_best == 0:
            best_state = copy.deepcopy(network.state_dict())
        if on_epoch:
            on_epoch(training_loss, losses[-1])
        if epochs_since_best >= early_stopping_epochs:
            break
    class_mask = build_absent_class_mask(training.rows).max(axis=0)
    best_state["output.bias"] += best_state["output.bias"].new_tensor(class_mask)
    network.load_state_dict(best_state)


def pad_sequences(ids: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    """Return the sequences ``ids`` as one matrix, right-padded with zeros, and their lengths."""
    rows = [torch.as_tensor(row, dtype=torch.int64) for row in ids]
    lengths = torch.tensor([len(row) for row in rows])
    return nn.utils.rnn.pad_sequence(rows, batch_first=True), lengths


def initialize_parameters(module: nn.Module, bound: float, generator: torch.Generator) -> None:
    """Move ``module`` from the meta device to the CPU, with weights uniform in ±``bound``.

    They are drawn from ``generator``, so torch's global generator is not advanced.
    """
    for parameter in module.to_empty(device="cpu").parameters():
        nn.init.uniform_(parameter, -bound, bound, generator=generator)


def limit_torch_threads() -> AbstractContextManager[object]:
    """Return a context that limits the calling thread to one OpenMP thread.

    More threads only slow a small network. Unlike ``torch.set_num_threads``, this does not affect
    other threads.
    """
    # torch initializes a thread's limit on first use, which would override this one.
    torch.get_num_threads()
    return threadpool_limits(1, user_api="openmp")


def _iter_batch_losses(
    network: nn.Module, examples: TokenizedExamples, rng: np.random.Generator
) -> Iterator[Tensor]:
    """Yield each batch's weighted loss sum. Batches are bucketed by length to limit padding."""
    device = next(network.parameters()).device
    classes = torch.tensor(examples.rows["class"].to_numpy(), dtype=torch.int64)
    weights = torch.tensor(examples.rows["weight"].to_numpy())
    class_masks = torch.tensor(build_absent_class_mask(examples.rows))
    order = rng.permutation(len(classes))
    lengths = np.array([len(examples.ids[row]) for row in order.tolist()])
    order = order[np.lexsort([lengths, np.arange(len(order)) // _LENGTH_BUCKET_SIZE])]
    for start in rng.permutation(np.arange(0, len(order), _BATCH_SIZE)):
        rows = order[start : start + _BATCH_SIZE].tolist()
        batch = pad_sequences([examples.ids[row] for row in rows])
        logits = network(*(part.to(device) for part in batch)).cpu() + class_masks[rows]
        row_losses = nn.functional.cross_entropy(logits, classes[rows], reduction="none")
        yield row_losses @ weights[rows]
