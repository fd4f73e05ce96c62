"""Hugging Face classifiers as sentiment models."""

import json

import huggingface_hub
import numpy as np
import polars as pl
import pytest
import transformers

from ewom_core.errors import InvalidInputError, ServiceError
from ewom_core.sentiment.models.huggingface import load_huggingface

TEXTS = pl.Series(["the window", "we glorp on a desk", "", "a desk"])


def predict_probabilities(directory, texts=TEXTS, **options):
    return load_huggingface(str(directory), **options).predict_probabilities(texts, "general")


@pytest.mark.parametrize(
    ("class_indices", "labels"),
    [
        ({"Bullish": 2, "Bearish": 0, "Neutral": 1}, None),
        ({"POS": 2, "NEG": 0}, None),
        ({"1 star": 0, "2 stars": 0, "3 stars": 1, "4 stars": 2, "5 stars": 2}, None),
        ({"LABEL_0": 2, "LABEL_1": 0}, {"0": "positive", "label_1": "very negative"}),
        ({"-1": 0, "0": 1, "1": 2}, {"-1": "negative", "0": "neutral", "1": "positive"}),
    ],
)
def test_probabilities_match_transformers_pipeline(class_indices, labels, save_tiny_bert):
    directory = save_tiny_bert(*class_indices)
    expected = np.zeros((len(TEXTS), 3))
    pipeline = transformers.pipeline("text-classification", str(directory), top_k=None)
    for row, predictions in enumerate(pipeline(TEXTS.to_list())):
        for prediction in predictions:
            expected[row, class_indices[prediction["label"]]] += prediction["score"]
    assert predict_probabilities(directory, labels=labels) == pytest.approx(expected, abs=1e-5)


def test_long_text_gets_mean_of_chunks(save_tiny_bert):
    first, second = "the window " * 63, "glorp desk " * 63
    actual = predict_probabilities(
        save_tiny_bert("neg", "pos"), pl.Series([first, second, first + second])
    )
    assert abs(actual[0, 0] - actual[1, 0]) > 0.01
    assert actual[2] == pytest.approx(actual[:2].mean(axis=0), abs=1e-5)


def test_version_depends_on_weights_and_label_mapping(save_tiny_bert):
    def compute_version(seed, **options):
        return load_huggingface(str(save_tiny_bert("neg", "pos", seed=seed)), **options).version

    assert compute_version(0) == compute_version(0)
    assert (
        len({compute_version(0), compute_version(1), compute_version(0, labels={"neg": "neutral"})})
        == 3
    )


@pytest.mark.parametrize(
    ("classes", "labels", "message"),
    [
        (["LABEL_0", "LABEL_1"], None, "`model_labels`, for example 0=negative"),
        (["neg", "pos"], {"2": "neutral"}, "has no class 2"),
        (["neg", "pos"], {"0": "sad"}, "cannot mean sad"),
        ([], None, "not trained to choose one class"),
    ],
)
def test_ambiguous_classes_are_rejected(classes, labels, message, save_tiny_bert):
    with pytest.raises(InvalidInputError, match=message):
        predict_probabilities(save_tiny_bert(*classes), labels=labels)


@pytest.mark.parametrize(
    ("missing", "message"),
    [("config.json", "no config"), ("*.safetensors", "can run code"), ("tok*", "no tokenizer")],
)
def test_incomplete_directory_is_rejected(missing, message, save_tiny_bert):
    directory = save_tiny_bert("neg", "pos")
    for path in list(directory.glob(missing)):
        path.unlink()
    with pytest.raises(InvalidInputError, match=message):
        predict_probabilities(directory)


def test_index_naming_pickle_file_is_rejected(save_tiny_bert):
    directory = save_tiny_bert("neg", "pos")
    index = {"weight_map": {"classifier.bias": "weights.bin"}}
    (directory / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(InvalidInputError, match="can run code"):
        predict_probabilities(directory)


def test_custom_model_code_is_not_executed(save_tiny_bert):
    directory = save_tiny_bert("neg", "pos")
    (directory / "custom.py").write_text(f"open({str(directory / 'ran')!r}, 'w')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (directory / "config.json").write_text(json.dumps(config))
    with pytest.raises(InvalidInputError, match="no custom code"):
        predict_probabilities(directory)
    assert not (directory / "ran").exists()


def test_invalid_name_and_offline_hub_raise_different_errors(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InvalidInputError, match="neither a directory nor"):
        load_huggingface("no/such/directory")
    with pytest.raises(ServiceError, match="your connection"):
        load_huggingface("someone/model")
