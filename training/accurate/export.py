"""Calibration of the student on validation rows, and export of the bundled int8 files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from ewom_core.sentiment.models.accurate import HEAD_SLICES
from ewom_core.sentiment.models.entity_masking import TICKERS_FILE
from ewom_core.sentiment.models.onnx_network import NETWORK_FILE, TOKENIZER_FILE, OnnxTextNetwork
from ewom_core.sentiment.models.trained import build_training_hashes
from ewom_core.sentiment.training.onnx_export import export_int8
from training.accurate.loop import MAX_TOKENS
from training.accurate.network import MultiHeadNetwork
from training.accurate.outliers import split_outlier_neurons
from training.accurate.student import load_student
from training.accurate.validation import compute_validation_metrics
from training.labeled import load_training_rows

# For each head: its label column, its calibration datasets, and whether to balance the classes.
# The general datasets' class shares reflect how they were collected, not the users' texts.
_CALIBRATION = {
    "finance": ("label", ["financial_news", "pyfin", "lecture"], False),
    "general": ("label", ["tweeteval"], True),
    "intensity": ("intensity", ["semeval_five"], True),
    "severity": ("severity", ["complaints"], False),
}


def export_student(data_directory: Path, run_directory: Path, output_directory: Path) -> None:
    """Calibrate and quantize the student, and write its files to ``output_directory``.

    Prints the validation metrics, and the label agreement between int8 and float.
    """
    network, tokenizer = load_student(run_directory / "student")
    tokenizer_json = tokenizer.to_str()
    rows = pd.read_parquet(run_directory / "labelled.parquet").query("split == 'validation'")
    rows = rows[
        rows["set"].isin(
            [name for _, dataset_names, _ in _CALIBRATION.values() for name in dataset_names]
        )
    ]
    texts = rows["text"].tolist()
    tokenizer.enable_truncation(MAX_TOKENS)
    examples = [torch.tensor([tokenizer.encode(text).ids]) for text in texts]
    sample = np.random.default_rng(0).permutation(len(texts))[:100]

    split_outlier_neurons(network, [examples[row] for row in sample])
    _calibrate_heads(
        network, OnnxTextNetwork(export_int8(network), tokenizer_json).compute_logits(texts), rows
    )
    exported = export_int8(network)
    int8_logits = OnnxTextNetwork(exported, tokenizer_json).compute_logits(texts)
    print("int8", compute_validation_metrics(rows, int8_logits))
    with torch.no_grad():
        float_logits = torch.cat([network(ids) for ids in examples]).numpy()
    for name, (_, dataset_names, _) in _CALIBRATION.items():
        is_selected, head = rows["set"].isin(dataset_names).to_numpy(), HEAD_SLICES[name]
        is_equal = float_logits[is_selected, head].argmax(1) == int8_logits[
            is_selected, head
        ].argmax(1)
        print(f"{name}: int8 and float agree on {is_equal.mean():.1%} of {len(is_equal):,} labels")

    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / NETWORK_FILE).write_bytes(exported)
    (output_directory / TOKENIZER_FILE).write_text(tokenizer_json, "utf-8")
    shutil.copyfile(run_directory / TICKERS_FILE, output_directory / TICKERS_FILE)
    hashes = build_training_hashes(load_training_rows(data_directory).filter(split="train")["text"])
    np.savez_compressed(output_directory / "seen.npz", allow_pickle=False, **hashes)


def fit_calibration(
    logits: NDArray[np.float32], true_classes: NDArray[np.int64], *, balanced: bool
) -> tuple[float, NDArray[np.float64]]:
    """Return the maximum-likelihood scale and zero-mean class shifts of ``logits``.

    With ``balanced``, each class of ``true_classes`` has equal total weight.
    """
    weights = 1 / np.bincount(true_classes)[true_classes] if balanced else None

    def compute_cross_entropy(parameters: NDArray[np.float64]) -> float:
        log_probabilities = log_softmax(parameters[0] * logits + parameters[1:], axis=1)
        return -np.average(
            log_probabilities[np.arange(len(true_classes)), true_classes], weights=weights
        )

    solution = minimize(compute_cross_entropy, np.r_[1.0, np.zeros(logits.shape[1])]).x
    return solution[0], solution[1:] - solution[1:].mean()


@torch.no_grad()
def _calibrate_heads(
    network: MultiHeadNetwork, logits: NDArray[np.float32], rows: pd.DataFrame
) -> None:
    """Fold each head's calibration into its weights."""
    heads = network.heads
    for name, (column, dataset_names, balanced) in _CALIBRATION.items():
        is_selected, head = rows["set"].isin(dataset_names).to_numpy(), HEAD_SLICES[name]
        true_classes = rows[column][is_selected].to_numpy(dtype=int)
        scale, shifts = fit_calibration(logits[is_selected, head], true_classes, balanced=balanced)
        print(f"{name}: scale {scale:.2f}, shifts {shifts.round(2)}")
        heads.weight[head] *= scale
        heads.bias[head] = heads.bias[head] * scale + torch.from_numpy(shifts)
