"""Fine-tuning of one large teacher on every labeled dataset, to score the transfer corpus."""

import random
import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from training.accurate.loop import BatchDataset, fit, predict, sample_row_order
from training.accurate.network import TEACHER_HEADS, MultiHeadNetwork, select_device
from training.accurate.validation import compute_validation_metrics

_PASSES = {
    "financial_news": 4.0,
    "pyfin": 3.5,
    "lecture": 2.5,
    "sentfin": 1.2,
    "stockemotions": 0.8,
    "stocksen": 0.4,
    "tweeteval": 2.0,
    "semeval_five": 1.6,
    "tweet_extraction": 0.6,
    "goemotions": 0.4,
    "cebab": 0.7,
    "dynasent": 2.0,
    "sst": 0.7,
    "sxsw": 0.8,
    "complaints": 4.0,
    "written_finance": 1.0,
    "written_general": 1.0,
}
_UNADJUSTED_DATASETS = ("financial_news", "pyfin", "lecture", "sentfin", "complaints")
_SYMBOL_PATTERN = re.compile("[\u2190-\u2bff\U0001f000-\U0001faff]")


def train_teacher(
    run_directory: Path, *, base: str, seed: int, passes: float, minutes: float
) -> None:
    """Fine-tune ``base``, and write its transfer-corpus logits to ``teacher-<seed>.npy``.

    ``passes`` multiplies each dataset's number of passes, and ``minutes`` limits the training time.
    """
    labeled = pd.read_parquet(run_directory / "labelled.parquet")
    rows, validation = (labeled[labeled["split"] == split] for split in ("train", "validation"))
    torch.manual_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained(base).backend_tokenizer
    network = MultiHeadNetwork(
        AutoModel.from_pretrained(base, add_pooling_layer=False), TEACHER_HEADS
    )
    allowed, offsets = (part.to(select_device()) for part in build_targets(rows))

    def compute_loss(batch: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        return compute_label_loss(network(ids, mask) + offsets[batch], allowed[batch])

    order = sample_row_order(rows["set"].map(_PASSES).to_numpy() * passes, seed)
    dataset = BatchDataset(
        rows["text"].tolist(), order, tokenizer, batch_tokens=4096, rewrite=replace_emoji_with_names
    )
    checkpoint = run_directory / f"teacher-{seed}.checkpoint"
    fit(
        network,
        dataset,
        compute_loss,
        learning_rate=2e-5,
        checkpoint=checkpoint,
        seed=seed,
        minutes=minutes,
    )
    logits = predict(network, validation["text"].tolist(), tokenizer, replace_emoji_with_names)
    print(f"teacher-{seed}", compute_validation_metrics(validation, logits))
    transfer = pd.read_parquet(run_directory / "transfer.parquet")["text"].tolist()
    logits = predict(network.bfloat16(), transfer, tokenizer, replace_emoji_with_names)
    np.save(run_directory / f"teacher-{seed}.npy", logits.astype(np.float16))


def build_targets(rows: pd.DataFrame) -> tuple[Tensor, Tensor]:
    """Return, by row and output, whether the class agrees with the labels, and a logit offset.

    The offset is the log of the class's share in the row's dataset. This logit adjustment leaves
    the head with a uniform prior (Menon et al. 2021), and masks a class that the dataset lacks.
    """
    allowed = np.ones((len(rows), TEACHER_HEADS["emotion"].stop), dtype=bool)
    offsets = np.zeros(allowed.shape, dtype=np.float32)
    for name, part in rows.reset_index(drop=True).groupby("set"):
        label_head = "emotion" if name == "goemotions" else part["domain"].iloc[0]
        heads = {"label": label_head, "intensity": "intensity", "severity": "severity"}
        for column, head in heads.items():
            labels, outputs = part[column].dropna(), TEACHER_HEADS[head]
            if labels.empty:
                continue
            one_hot = labels.to_numpy()[:, None] == np.arange(outputs.stop - outputs.start)
            allowed[labels.index, outputs] = one_hot
            if name not in _UNADJUSTED_DATASETS:
                offsets[labels.index, outputs] = np.log(one_hot.mean(0) + 1e-9)
    # A complaint is negative; any other tweet of that set may be neutral or positive.
    for is_selected, classes in (
        (rows["severity"] > 0, [1, 0, 0]),
        (rows["severity"] == 0, [0, 1, 1]),
    ):
        allowed[is_selected.to_numpy(), TEACHER_HEADS["general"]] = classes
    return torch.from_numpy(allowed), torch.from_numpy(offsets)


def compute_label_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """Return the negative log probability of ``allowed`` classes, summed over rows and heads."""
    allowed_logits = logits.masked_fill(~allowed, -torch.inf)
    losses = [
        logits[:, head].logsumexp(1) - allowed_logits[:, head].logsumexp(1)
        for head in TEACHER_HEADS.values()
    ]
    return torch.stack(losses).sum()


def replace_emoji_with_names(text: str, rng: random.Random) -> str:
    """Replace each emoji in ``text`` with its Unicode name, as pretraining had few emoji.

    ``rng`` is unused, and completes the ``Rewrite`` signature.
    """
    return _SYMBOL_PATTERN.sub(lambda symbol: f"[{unicodedata.name(symbol[0], '').lower()}]", text)
