"""The ``.ewom`` file format: compatibility with version 1, and validation on loading."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import onnx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ewom_core.errors import InvalidInputError
from ewom_core.sentiment.models import serialization
from ewom_core.sentiment.models.linear import load_fast_model
from ewom_core.sentiment.models.serialization import deserialize_model, serialize_model

VERSION_1_DIRECTORY = Path(__file__).with_name("saved_v1")


def read_model_file(method):
    return (VERSION_1_DIRECTORY / f"{method}.ewom").read_bytes()


def replace_member(method, member, edit):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(read_model_file(method))) as source,
        zipfile.ZipFile(buffer, "w") as destination,
    ):
        for name in source.namelist():
            destination.writestr(
                name, edit(source.read(name)) if name == member else source.read(name)
            )
    return buffer.getvalue()


def to_npy_bytes(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


@pytest.mark.parametrize("method", serialization.MODEL_CLASSES)
def test_version_1_file_reproduces_recorded_scores(method):
    expected = json.loads((VERSION_1_DIRECTORY / "scores.json").read_text("utf-8"))
    model = deserialize_model(read_model_file(method))
    # Eight-bit arithmetic rounds differently from one processor to another.
    tolerance = 0.02 if method == "transformer" else 1e-5
    actual = model.predict_probabilities(pl.Series(expected["texts"]), "general")
    assert actual == pytest.approx(np.array(expected[method]), abs=tolerance)
    assert model.estimate_training_overlap(pl.Series(expected["texts"])) == 1 / len(
        expected["texts"]
    )


@pytest.mark.parametrize("method", serialization.MODEL_CLASSES)
def test_version_1_file_round_trips_with_same_members(method):
    def read_members(content):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    content = read_model_file(method)
    assert read_members(serialize_model(deserialize_model(content))) == read_members(content)


def test_later_format_version_requests_upgrade():
    with pytest.raises(InvalidInputError, match="newer eWOM Lab"):
        deserialize_model(
            replace_member("linear", "model.json", lambda header: header.replace(b": 1", b": 2"))
        )


@pytest.mark.parametrize(
    ("method", "member", "content"),
    [
        ("linear", "model.json", b"[]"),
        ("linear", "bias.npy", to_npy_bytes(np.array([print] * 3))),
        ("linear", "bias.npy", to_npy_bytes(np.array([0, np.nan, 0]))),
        ("linear", "pulls.npy", to_npy_bytes(np.zeros((1, 2), np.int16))),
        ("bilstm", "words.npy", to_npy_bytes(np.frombuffer(b"one", np.uint8))),
        ("bilstm", "pooling.npy", to_npy_bytes(np.array([7], np.uint8))),
        ("dan2", "lexicon.json", b"{}"),
        ("dan2", "layers.npy", to_npy_bytes(np.zeros((5, 31, 5)))),
        ("dan2", "sharpness.npy", to_npy_bytes(np.array([-1.0]))),
        ("svm", "landmarks.npy", to_npy_bytes(np.zeros((2, 7)))),
        ("transformer", "network.onnx", b"junk"),
        ("transformer", "tokenizer.json", b"{}"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_member_is_rejected(method, member, content):
    with pytest.raises(InvalidInputError, match="damaged"):
        deserialize_model(replace_member(method, member, lambda _: content))


@given(st.integers(0, len(read_model_file("linear")) - 1))
def test_truncated_file_is_rejected(length):
    with pytest.raises(InvalidInputError, match="damaged"):
        deserialize_model(read_model_file("linear")[:length])


def test_size_is_validated_before_decompression(monkeypatch):
    monkeypatch.setattr(serialization, "MAX_OTHER_BYTES", 100)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(InvalidInputError, match="unpacks to"):
        deserialize_model(read_model_file("linear"))


def add_external_initializer(model):
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights.bin")


def add_external_constant(model):
    constant = next(node for node in model.graph.node if node.op_type == "Constant")
    onnx.external_data_helper.set_external_data(constant.attribute[0].t, "weights.bin")


def add_loop(model):
    model.graph.node.append(onnx.helper.make_node("Loop", [], [], body=onnx.GraphProto()))


def add_custom_operator(model):
    model.graph.node[0].domain = "custom"


@pytest.mark.parametrize(
    "edit", [add_external_initializer, add_external_constant, add_loop, add_custom_operator]
)
def test_graph_with_external_data_or_custom_nodes_is_rejected(edit):
    def transform_network(network):
        model = onnx.load_model_from_string(network)
        edit(model)
        return model.SerializeToString()

    with pytest.raises(InvalidInputError, match="was not run"):
        deserialize_model(replace_member("transformer", "network.onnx", transform_network))


def test_builtin_model_is_not_serialized():
    with pytest.raises(InvalidInputError, match="Use fast by its name"):
        serialize_model(load_fast_model())


def test_untrusted_file_may_not_hold_transformer():
    assert deserialize_model(read_model_file("linear"), untrusted=True).method == "linear"
    with pytest.raises(InvalidInputError, match="shared server"):
        deserialize_model(read_model_file("transformer"), untrusted=True)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("dan2", [[0.07757, 0.05817, 0.86426], [0.17395, 0.03313, 0.79292]]),
        ("svm", [[0.7957, 0.11589, 0.08841], [0.24346, 0.14307, 0.61347]]),
    ],
)
def test_version_1_lexicon_matches_phrases_shifters_and_punctuation(method, expected):
    texts = [
        "Soooooo very glorp!!! Customer service? :-(",
        "not a day of window; #day &amp; 10 :)",
    ]
    actual = deserialize_model(read_model_file(method)).predict_probabilities(
        pl.Series(texts), "general"
    )
    assert actual == pytest.approx(np.array(expected), abs=1e-4)
