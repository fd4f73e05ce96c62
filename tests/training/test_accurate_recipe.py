"""The calibration, loss, augmentation and checkpointing of the recipe for ``accurate``."""

import copy
import random

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax
from tokenizers import Tokenizer, models, pre_tokenizers

from training.accurate import loop
from training.accurate.export import fit_calibration
from training.accurate.name_swapping import NameSwapper
from training.accurate.teacher import build_targets, compute_label_loss


def test_calibration_recovers_known_scale_and_shift():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, (20_000, 3))
    probabilities = softmax(0.5 * logits + [1, 0, -1], axis=1)
    true_classes = (rng.random((len(logits), 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    scale, shifts = fit_calibration(logits, true_classes, balanced=False)
    assert scale == pytest.approx(0.5, abs=0.02)
    assert shifts == pytest.approx([1, 0, -1], abs=0.05)


def test_dataset_without_neutral_gives_no_gradient_for_neutral():
    rows = pd.DataFrame({"set": "stocksen", "domain": "finance", "label": [0, 2]})
    allowed, offsets = build_targets(rows.assign(intensity=np.nan, severity=np.nan))
    logits = torch.zeros(allowed.shape, requires_grad=True)
    loss = compute_label_loss(logits + offsets, allowed)
    loss.backward()
    assert loss.item() == pytest.approx(2 * np.log(2))
    assert torch.where(logits.grad[0].abs() > 1e-6)[0].tolist() == [0, 2]


def test_name_swapper_changes_only_names():
    swapper = NameSwapper(["AAPL", "XOM"])
    swapped = {swapper("Price Target cut for Tesla", random.Random(seed)) for seed in range(50)}
    assert len(swapped) > 20
    assert all(text.startswith("Price Target cut for ") for text in swapped)


def test_interrupted_fit_resumes_to_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "select_device", lambda: torch.device("cpu"))
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 1}, "a"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    order = loop.sample_row_order(np.full(3, 30.0), seed=0)
    dataset = loop.BatchDataset(["a", "a b", "b b b"], order, tokenizer, batch_tokens=32)
    initial_network = torch.nn.Sequential(torch.nn.Embedding(2, 4), torch.nn.Dropout(0.5))

    def fit_weights(name, max_steps):
        network, remaining_steps = copy.deepcopy(initial_network), iter(range(max_steps))

        def compute_loss(rows, ids, mask):
            next(remaining_steps)
            return (network(ids) * mask[..., None]).square().sum()

        loop.fit(network, dataset, compute_loss, learning_rate=0.1, checkpoint=tmp_path / name)
        return network[0].weight

    with pytest.raises(StopIteration):
        fit_weights("interrupted", max_steps=5)
    expected = fit_weights("uninterrupted", max_steps=8)
    assert not torch.equal(expected, initial_network[0].weight)
    assert torch.equal(fit_weights("interrupted", max_steps=4), expected)
