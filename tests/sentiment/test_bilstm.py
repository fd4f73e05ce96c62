"""The BiLSTM: training in torch, and inference with ONNX Runtime."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from ewom_core.labels import LABELS
from ewom_core.sentiment.models.bilstm import POOLINGS, BiLstmModel, encode_token_ids, load_bilstm
from ewom_core.sentiment.training.bilstm import BiLstmNetwork
from ewom_core.sentiment.training.torch_loop import (
    TokenizedExamples,
    fit_network,
    limit_torch_threads,
    pad_sequences,
)
from ewom_core.text.vectors import WordVectors

TEXTS = pl.Series(["up", "down flat mystery up up down", "", "flat down"])


@pytest.fixture
def word_vectors():
    matrix = np.random.default_rng(0).normal(size=(3, 6)).astype(np.float32)
    return WordVectors.from_arrays(WordVectors(["up", "down", "flat"], matrix).to_arrays())


@pytest.fixture(params=POOLINGS)
def network(request, word_vectors):
    network = BiLstmNetwork(
        word_vectors.to_padded_matrix(), pooling=request.param, extra_dimensions=2
    ).eval()
    network.requires_grad_(False).extra += torch.arange(8).view(4, 2) / 4
    return network


def test_padding_does_not_change_predictions(network, word_vectors):
    token_ids = encode_token_ids(TEXTS, word_vectors)
    expected = torch.cat([network(*pad_sequences([row])) for row in token_ids])
    assert network(*pad_sequences(token_ids)).numpy() == pytest.approx(expected.numpy(), abs=1e-6)


def test_onnx_runtime_matches_torch(network, word_vectors):
    expected = network(*pad_sequences(encode_token_ids(TEXTS, word_vectors))).softmax(dim=1).numpy()
    model = BiLstmModel("tiny", word_vectors.to_arrays() | network.to_arrays())
    assert model.predict_probabilities(TEXTS, "finance") == pytest.approx(expected, abs=1e-5)


def test_learns_token_order_unlike_bag_of_words():
    rng = np.random.default_rng(0)
    ids = rng.permuted(np.c_[[[0, 1]] * 1500, rng.integers(2, 20, (1500, 6))], axis=1)
    is_zero_first = ((ids == 0).argmax(axis=1) < (ids == 1).argmax(axis=1)).astype(int)
    rows = pl.DataFrame({"class": is_zero_first, "set": "order", "weight": 1.0})

    network = BiLstmNetwork(np.zeros((20, 0), np.float32), extra_dimensions=16, units=16)
    examples = (
        TokenizedExamples(rows[row_slice], list(ids[row_slice]))
        for row_slice in (slice(1000), slice(1000, 1100))
    )
    with limit_torch_threads():
        fit_network(network, *examples, learning_rate=0.01, epochs=10, seed=0)
    predicted = network(*pad_sequences(list(ids[1100:]))).argmax(dim=1).numpy()
    assert (predicted == is_zero_first[1100:]).mean() > 0.95

    counts = np.eye(20)[ids].sum(axis=1)
    bag_of_words = LogisticRegression().fit(counts[:1000], is_zero_first[:1000])
    assert bag_of_words.score(counts[1100:], is_zero_first[1100:]) < 0.60


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("$ABC to the moon🚀", "positive"),
        ("Loading up on $ABC puts", "negative"),
        ("$ABC cuts its outlook as sales fall", "negative"),
        ("$ABC to present at investor conference", "neutral"),
    ],
)
def test_bundled_model_classifies_simple_texts(text, label):
    assert (
        LABELS[load_bilstm().predict_probabilities(pl.Series([text]), "finance").argmax()] == label
    )


def test_long_text_is_not_truncated():
    prefix = "The company holds its meeting on Tuesday. " * 20
    texts = pl.Series(
        [prefix + "Shares soar, very bullish!", prefix + "Shares crash, very bearish!"]
    )
    bullish, bearish = load_bilstm().predict_probabilities(texts, "finance")
    assert bullish[2] > bearish[2]
    assert bullish[0] < bearish[0]


def test_scores_are_independent_of_batch():
    unbatched = [
        load_bilstm().predict_probabilities(pl.Series([text]), "finance")[0] for text in TEXTS
    ]
    batched = load_bilstm().predict_probabilities(pl.concat([TEXTS] * 70), "finance")
    assert np.array_equal(batched, np.tile(unbatched, (70, 1)))
    assert load_bilstm().predict_probabilities(TEXTS[:0], "finance").shape == (0, 3)


def test_inference_needs_no_training_library():
    script = (
        "import sys; sys.modules.update(torch=None, onnx=None); import polars;"
        "from ewom_core.sentiment.models.bilstm import load_bilstm;"
        "print(load_bilstm().predict_probabilities(polars.Series(['up']), 'finance').shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"(1, 3)"
