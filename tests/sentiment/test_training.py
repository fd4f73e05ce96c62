"""Training of custom models, and the split of their labeled texts."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import torch

import ewom_core
from ewom_core.errors import InsufficientDataError, InvalidInputError, MissingExtraError
from ewom_core.sentiment.models.serialization import deserialize_model, serialize_model
from ewom_core.sentiment.training import splits
from ewom_core.sentiment.training.pipeline import EpochMetrics, train_model
from ewom_core.sentiment.training.splits import split_labeled_texts


def train_on_texts(labeled_texts, method="linear", **options):
    return train_model(
        labeled_texts, method=method, **{"name": "custom", "domain": "general"} | options
    )


def get_accuracies(output):
    return output.result.tables["metrics"].set_index("model")["accuracy"]


@pytest.mark.parametrize("method", ["linear", "bilstm", "transformer"])
def test_model_learns_cue_word_and_round_trips(method, planted, save_tiny_bert):
    epochs = []
    output = train_on_texts(planted, method, base=str(save_tiny_bert()), on_epoch=epochs.append)

    assert get_accuracies(output)[method] > 0.9
    assert get_accuracies(output)["TF-IDF logistic"] > 0.9
    assert get_accuracies(output)["majority class"] == pytest.approx(1 / 3)
    assert (output.result.tables["metrics"]["trained_share"] == 0).all()
    losses = [epoch.validation_loss for epoch in epochs]
    assert losses[-1] < losses[0]
    assert list(output.result.figures["loss"].data[1].y) == losses
    assert output.result.tables["loss"]["validation_loss"].tolist() == losses

    loaded = deserialize_model(serialize_model(output.model))
    assert (loaded.name, loaded.version) == ("custom", output.model.version)
    scores = (
        model.predict_probabilities(planted["text"], "general") for model in (loaded, output.model)
    )
    assert np.array_equal(*scores)
    assert loaded.estimate_training_overlap(planted["text"].str.to_uppercase()) == pytest.approx(
        0.8
    )
    assert loaded.estimate_training_overlap(planted["text"] + " again") == 0


@pytest.mark.parametrize("method", ["linear", "bilstm"])
def test_absent_class_is_never_predicted(method, planted):
    output = train_on_texts(planted.filter(pl.col("label") != "neutral"), method)
    assert output.model.predict_probabilities(planted["text"], "general")[:, 1].max() < 1e-6


def test_duplicate_texts_do_not_leak_into_test_set(planted):
    shuffled = planted.with_columns(pl.col("label").shuffle(0))
    assert get_accuracies(train_on_texts(pl.concat([shuffled] * 5)))["linear"] < 0.55


def test_concurrent_training_is_deterministic_and_preserves_global_rng(planted):
    initial_state = torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        outputs = pool.map(
            lambda seed: train_on_texts(planted[:60], "bilstm", seed=seed), [0, 0, 1]
        )
        first, repeated, other = (output.model.version for output in outputs)
    assert first == repeated != other
    assert torch.equal(initial_state, torch.get_rng_state())


def test_split_counts_every_dropped_row(planted):
    irregular_rows = [
        (None, "positive"),
        ("no label", None),
        (" ", "neutral"),
        *[("Tied", "positive"), ("tied", "negative")],
        *[("voted", "very positive"), ("VOTED", "positive"), ("voted", "negative")],
    ]
    labeled_texts = pl.concat(
        [planted, pl.DataFrame(irregular_rows, schema=planted.schema, orient="row")]
    )
    split = split_labeled_texts(labeled_texts, seed=0)
    assert (split.training.height, split.validation.height, split.test.height) == (211, 30, 60)
    assert split.notes == (
        "Left out: 3 rows without a text or a label.",
        "Left out: 2 rows that repeat another's text.",
        "Left out: 2 rows whose text has two labels equally often.",
    )


def test_texts_differing_only_in_digits_share_fold(planted):
    texts_with_prices = pl.concat(
        planted.with_columns(pl.col("text") + f" {price}") for price in (12, 34)
    )
    split = split_labeled_texts(texts_with_prices, seed=0)
    assert not set(split.test["text"].str.head(-2)) & set(split.training["text"].str.head(-2))


@pytest.mark.parametrize(
    ("select_rows", "message"),
    [
        (lambda rows: rows[:30], "10 negative, 10 neutral and 10 positive"),
        (lambda rows: rows[:0], "0 negative, 0 neutral and 0 positive"),
        (lambda rows: rows.filter(label="positive"), "each of two classes"),
    ],
)
def test_insufficient_data_is_rejected(select_rows, message, planted):
    with pytest.raises(InsufficientDataError, match=message):
        train_on_texts(select_rows(planted))


@pytest.mark.parametrize(
    "option", [{"method": "forest"}, {"pooling": "sum"}, {"classes": 4}, {"seed": -1}]
)
def test_invalid_option_is_rejected(option, planted):
    with pytest.raises(InvalidInputError, match=f"`{next(iter(option))}` must be"):
        ewom_core.train(planted.to_pandas(), **option)


def test_blank_name_is_rejected(planted):
    with pytest.raises(InvalidInputError, match="name must be one line"):
        train_on_texts(planted, name=" ")


def test_unknown_labels_and_excess_rows_are_rejected(planted, monkeypatch):
    with pytest.raises(InvalidInputError, match="labels include meh"):
        train_on_texts(planted.with_columns(pl.col("label").replace("neutral", "meh")))
    monkeypatch.setattr(splits, "MAX_TEXT_COUNT", 299)
    with pytest.raises(InvalidInputError, match="at most 299 texts"):
        train_on_texts(planted)


def test_only_linear_trains_without_torch(planted, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError):
        train_on_texts(planted, "bilstm")
    monkeypatch.delitem(sys.modules, "torch")
    train_on_texts(planted)
    assert "torch" not in sys.modules


def test_remaining_seconds_extrapolates_mean_epoch_time():
    assert EpochMetrics(2, 10, 0.5, 0.6, elapsed_seconds=3.0).remaining_seconds == 12
