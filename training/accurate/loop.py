"""Seeded, resumable training and prediction over length-bucketed batches."""

import math
import os
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from training.accurate.network import enable_bfloat16, select_device

MAX_TOKENS = 128
_BATCHES_PER_BLOCK = 24
_TYPICAL_TOKENS = 32
_WARMUP_FRACTION = 0.06
_CHECKPOINT_SECONDS = 600

RowIndices = NDArray[np.int64]
Batch = tuple[RowIndices, NDArray[np.int64], NDArray[np.int64]]
Rewrite = Callable[[str, random.Random], str]


@dataclass(frozen=True)
class BatchDataset(Dataset[list[Batch]]):
    """Blocks of batches of ``texts`` in ``order``. A batch is row indices, token ids and mask.

    ``rewrite`` augments each text before tokenization, and a padded batch holds about
    ``batch_tokens`` tokens.
    """

    texts: list[str]
    order: RowIndices
    tokenizer: Tokenizer
    batch_tokens: int
    rewrite: Rewrite = lambda text, rng: text

    @property
    def block_size(self) -> int:
        """The number of texts in one block."""
        return _BATCHES_PER_BLOCK * self.batch_tokens // _TYPICAL_TOKENS

    def __len__(self) -> int:
        return -(-len(self.order) // self.block_size)

    def __getitem__(self, block: int) -> list[Batch]:
        rng = random.Random(block)
        rows = self.order[block * self.block_size :][: self.block_size]
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        texts = [self.rewrite(self.texts[row], rng) for row in rows]
        ids = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]
        lengths = np.array([len(text) for text in ids])
        remaining, batches = np.argsort(-lengths, kind="stable"), []
        while len(remaining):
            longest = int(lengths[remaining[0]])
            selected, remaining = np.split(remaining, [max(1, self.batch_tokens // longest)])
            mask = (np.arange(longest) < lengths[selected, None]).astype(np.int64)
            padded = np.zeros_like(mask)
            padded[mask == 1] = np.concatenate([ids[position] for position in selected])
            batches.append((rows[selected], padded, mask))
        rng.shuffle(batches)
        return batches

    def iter_blocks(self, start: int = 0) -> Iterator[list[list[Tensor]]]:
        """Yield each block's batches on the training device, from block index ``start``."""
        device = select_device()
        on_gpu = device.type == "cuda"
        worker_count = (os.cpu_count() or 1) // 3 if on_gpu else 0
        blocks = range(start, len(self))
        for block in DataLoader(
            self, None, sampler=blocks, num_workers=worker_count, pin_memory=on_gpu
        ):
            yield [[part.to(device, non_blocking=True) for part in batch] for batch in block]


def sample_row_order(passes: NDArray[np.floating], seed: int) -> RowIndices:
    """Return row indices in random order, each repeated its ``passes`` times on average.

    A row's repetitions are spread evenly over the order, as they would be in epochs.
    """
    rng = np.random.default_rng(seed)
    counts = np.floor(passes + rng.random(len(passes))).astype(np.int64)
    rows = np.repeat(np.arange(len(passes)), counts)
    repeat = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    return rows[np.argsort((repeat + rng.random(len(rows))) / counts[rows])]


def fit(
    network: nn.Module,
    dataset: BatchDataset,
    compute_loss: Callable[[Tensor, Tensor, Tensor], Tensor],
    *,
    learning_rate: float,
    checkpoint: Path,
    seed: int = 0,
    minutes: float = math.inf,
) -> None:
    """Minimize ``compute_loss(rows, ids, mask)``, a sum over rows, resuming from ``checkpoint``.

    The learning rate warms up linearly to ``learning_rate``, then decays to zero. A run that would
    exceed ``minutes`` decays faster and stops early.
    """
    network.to(select_device()).train()
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), eps=1e-6, fused=True)
    start = 0
    if checkpoint.exists():
        start, weights, optimizer_state = torch.load(checkpoint, map_location=select_device())
        network.load_state_dict(weights)
        optimizer.load_state_dict(optimizer_state)
    start_time = checkpoint_time = time.monotonic()
    for block, batches in enumerate(dataset.iter_blocks(start), start):
        torch.manual_seed(seed * len(dataset) + block)
        time_fraction = (time.monotonic() - start_time) / 60 / minutes
        if time_fraction >= 1:
            print(f"{checkpoint.stem} reached its time limit after {block}/{len(dataset)} blocks")
            return
        losses = []
        for step, batch in enumerate(batches):
            completed_fraction = max(
                (block + (step + 0.5) / len(batches)) / len(dataset), time_fraction
            )
            rate = learning_rate * min(
                completed_fraction / _WARMUP_FRACTION,
                (1 - completed_fraction) / (1 - _WARMUP_FRACTION),
            )
            optimizer.param_groups[0]["lr"] = rate
            with enable_bfloat16():
                loss = compute_loss(*batch) * _TYPICAL_TOKENS / dataset.batch_tokens
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.detach())
        if block % max(1, len(dataset) // 12) == 0:
            mean, seconds = torch.stack(losses).mean(), time.monotonic() - start_time
            print(f"{checkpoint.stem} {block + 1}/{len(dataset)} loss {mean:.3f} {seconds:.0f} s")
        if time.monotonic() - checkpoint_time > _CHECKPOINT_SECONDS:
            temporary_path = checkpoint.with_suffix(".partial")
            torch.save((block + 1, network.state_dict(), optimizer.state_dict()), temporary_path)
            temporary_path.replace(checkpoint)
            checkpoint_time = time.monotonic()


@torch.no_grad()
def predict(
    network: nn.Module,
    texts: list[str],
    tokenizer: Tokenizer,
    rewrite: Rewrite = BatchDataset.rewrite,
) -> NDArray[np.float32]:
    """Return the logits of ``network`` for each of ``texts``, in order, after ``rewrite``."""
    device = select_device()
    network.to(device).eval()
    batch_tokens = 32_768 if device.type == "cuda" else 1024
    dataset = BatchDataset(texts, np.arange(len(texts)), tokenizer, batch_tokens, rewrite)
    rows, logits = [], []
    with enable_bfloat16():
        for batches in dataset.iter_blocks():
            for batch_rows, ids, mask in batches:
                rows.append(batch_rows)
                logits.append(network(ids, mask))
    return torch.cat(logits)[torch.cat(rows).argsort()].cpu().numpy()
