"""The ``.ewom`` format: a zip archive of JSON, arrays and ONNX, as in docs/training.md."""

import io
import json
import zipfile
from typing import Any, TypeGuard

import numpy as np
import polars as pl

from ewom_core.errors import EwomError, InvalidInputError, MissingExtraError
from ewom_core.sentiment.features.models import LEXICON_FILE, Dan2Model, SvmModel
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.sentiment.models.bilstm import HIDDEN_SIZE, BiLstmModel
from ewom_core.sentiment.models.linear import LinearModel
from ewom_core.sentiment.models.onnx_network import NETWORK_FILE, TOKENIZER_FILE
from ewom_core.sentiment.models.trained import ModelArrays, TrainedModel
from ewom_core.sentiment.models.transformer import TransformerModel

MODEL_FILE_SUFFIX = ".ewom"
FORMAT_VERSION = 1
MAX_NETWORK_BYTES = 400_000_000
MAX_OTHER_BYTES = 50_000_000
MAX_MODEL_NAME_LENGTH = 80

MODEL_CLASSES: dict[str, type[TrainedModel]] = {
    model.method: model
    for model in (LinearModel, BiLstmModel, TransformerModel, SvmModel, Dan2Model)
}

_FORMAT_NAME = "ewom-model"
_HEADER_FILE = "model.json"
_RAW_FILES = (NETWORK_FILE, TOKENIZER_FILE, LEXICON_FILE)
# The stored name, dtype and shape of each array. Dimensions with the same name must be equal.
_TRAINING_HASH_SCHEMA = {"seen": ("uint32", "texts")}
_FEATURE_MODEL_SCHEMA: dict[str, tuple[str | int, ...]] = {
    **_TRAINING_HASH_SCHEMA,
    LEXICON_FILE: ("uint8", "letters"),
    "weights": ("float64", "features"),
    "slots": ("uint8", "features"),
    "centre": ("float64", 7),
    "scale": ("float64", 7),
    "linear": ("float64", "classes", "inputs"),
    "sharpness": ("float64", 1),
}
_ARRAY_SCHEMAS: dict[str, dict[str, tuple[str | int, ...]]] = {
    "linear": {
        **_TRAINING_HASH_SCHEMA,
        "gaps": ("uint32", "buckets"),
        "pulls": ("int16", "buckets", 2),
        "bias": ("float64", 3),
    },
    "bilstm": {
        **_TRAINING_HASH_SCHEMA,
        "words": ("uint8", "letters"),
        "units": ("int8", "words", "dimensions"),
        "scales": ("float32", "words", 1),
        "extra": ("float16", "rows", "extra"),
        "W": ("float32", 2, 4 * HIDDEN_SIZE, "width"),
        "R": ("float32", 2, 4 * HIDDEN_SIZE, HIDDEN_SIZE),
        "B": ("float32", 2, 8 * HIDDEN_SIZE),
        "pooling": ("uint8", 1),
        "output": ("float32", 3, 2 * HIDDEN_SIZE),
        "bias": ("float32", 3),
    },
    "transformer": {
        **_TRAINING_HASH_SCHEMA,
        **{name: ("uint8", name) for name in (NETWORK_FILE, TOKENIZER_FILE)},
    },
    "svm": {**_FEATURE_MODEL_SCHEMA, "landmarks": ("float64", "landmarks", 7)},
    "dan2": {**_FEATURE_MODEL_SCHEMA, "layers": ("float64", "classes", "depth", 5)},
}


def is_serializable(model: SentimentModel) -> TypeGuard[TrainedModel]:
    """Return whether ``model`` is of a class that ``serialize_model`` can write."""
    return isinstance(model, TrainedModel)


def serialize_model(model: SentimentModel) -> bytes:
    """Return the ``.ewom`` file of ``model``. The same model always gives the same bytes.

    Raises ``InvalidInputError`` if it is a built-in or Hugging Face model, or is too large.
    """
    if not is_serializable(model) or not _is_schema_valid(model.arrays, model.method):
        raise InvalidInputError(
            f"Only a model that you trained can be saved. Use {model.name} by its name."
        )
    header = {
        "format": _FORMAT_NAME,
        "version": FORMAT_VERSION,
        "method": model.method,
        "name": model.name,
    }
    members = {_HEADER_FILE: json.dumps(header).encode()}
    for key, array in sorted(model.arrays.items()):
        members[_get_member_name(key)] = (
            array.tobytes() if key in _RAW_FILES else _serialize_array(array)
        )
    _validate_sizes({name: len(content) for name, content in members.items()})
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return file.getvalue()


def deserialize_model(content: bytes, *, untrusted: bool = False) -> SentimentModel:
    """Load the ``.ewom`` file ``content``, without unpickling, disk writes or path lookups.

    With ``untrusted``, a transformer is rejected, because its time and memory are unbounded. Raises
    ``InvalidInputError`` if the file is corrupt, too large, or of a later version.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _validate_sizes({member.filename: member.file_size for member in archive.infolist()})
            method, name = _parse_header(json.loads(_read_member(archive, _HEADER_FILE)))
            if untrusted and method == TransformerModel.method:
                raise InvalidInputError(
                    "A shared server opens every kind of model but a transformer."
                )
            arrays = {
                key: _deserialize_array(key, _read_member(archive, _get_member_name(key)))
                for key in _ARRAY_SCHEMAS[method]
            }
        if not _is_schema_valid(arrays, method):
            raise ValueError("unexpected arrays")
        if NETWORK_FILE in arrays:
            _validate_onnx_graph(arrays[NETWORK_FILE].tobytes())
        model = MODEL_CLASSES[method](validate_model_name(name), arrays)
        probabilities = model.predict_probabilities(pl.Series(["a good day", ""]), "general")
        if probabilities.shape != (2, 3) or not np.isfinite(probabilities).all():
            raise ValueError("unexpected scores")
    except EwomError:
        raise
    # zipfile, NumPy, tokenizers and ONNX Runtime have no narrower common exception class.
    except Exception as error:
        raise InvalidInputError(
            f"This file is damaged, or is not a model saved by eWOM Lab ({MODEL_FILE_SUFFIX}). "
            "Save or download the model again."
        ) from error
    return model


def validate_model_name(name: str) -> str:
    """Return ``name`` stripped. Raises ``InvalidInputError`` if empty, too long or unprintable."""
    name = name.strip()
    if not (name.isprintable() and 0 < len(name) <= MAX_MODEL_NAME_LENGTH):
        raise InvalidInputError(
            f"A model's name must be one line of 1 to {MAX_MODEL_NAME_LENGTH} characters, "
            f"got {name[: MAX_MODEL_NAME_LENGTH + 1]!r}."
        )
    return name


def _parse_header(header: dict[str, Any]) -> tuple[str, str]:
    """Return the method and the name in ``header``, after checking its format and version."""
    if header["format"] != _FORMAT_NAME or header["version"] < 1:
        raise ValueError("unexpected format name or version")
    if header["version"] > FORMAT_VERSION or header["method"] not in MODEL_CLASSES:
        raise InvalidInputError("A newer eWOM Lab saved this model. Upgrade eWOM Lab to open it.")
    return header["method"], header["name"]


def _validate_sizes(sizes: dict[str, int]) -> None:
    """Raise ``InvalidInputError`` if ``sizes``, unpacked bytes by file name, exceed the limits."""
    network_bytes = sizes.get(NETWORK_FILE, 0)
    if network_bytes > MAX_NETWORK_BYTES or sum(sizes.values()) - network_bytes > MAX_OTHER_BYTES:
        raise InvalidInputError(
            f"This model unpacks to {sum(sizes.values()) / 1e6:,.0f} MB. A saved model holds at "
            f"most {MAX_NETWORK_BYTES / 1e6:.0f} MB of network and {MAX_OTHER_BYTES / 1e6:.0f} "
            "MB besides. Train a smaller one."
        )


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Read at most the declared size. zipfile enforces that only for stored and deflated data."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("unexpected compression")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _get_member_name(key: str) -> str:
    return key if key in _RAW_FILES else f"{key}.npy"


def _serialize_array(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def _deserialize_array(key: str, content: bytes) -> np.ndarray:
    if key in _RAW_FILES:
        return np.frombuffer(content, np.uint8)
    return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)


def _is_schema_valid(arrays: ModelArrays, method: str) -> bool:
    """Return whether ``arrays`` are finite, with the names, dtypes and shapes for ``method``."""
    if arrays.keys() != _ARRAY_SCHEMAS[method].keys():
        return False
    dimensions: dict[str, int] = {}
    for key, (dtype, *sizes) in _ARRAY_SCHEMAS[method].items():
        array = arrays[key]
        shape = tuple(
            dimensions.setdefault(size, actual) if isinstance(size, str) else size
            for size, actual in zip(sizes, array.shape, strict=True)
        )
        if array.dtype.name != dtype or array.shape != shape or not np.isfinite(array).all():
            return False
    return True


def _validate_onnx_graph(network: bytes) -> None:
    """Reject ``network`` if it has subgraphs, functions, custom operators or external data."""
    try:
        import onnx
    except ImportError as error:
        raise MissingExtraError("Checking a saved transformer before it runs") from error

    def is_self_contained(message: Any) -> bool:
        if isinstance(message, onnx.TensorProto):
            return not (message.external_data or message.data_location)
        if isinstance(message, onnx.NodeProto) and message.domain:
            return False
        if isinstance(message, onnx.AttributeProto) and (message.HasField("g") or message.graphs):
            return False
        return all(
            is_self_contained(part)
            for field, value in message.ListFields()
            if field.message_type
            for part in (value if field.is_repeated else [value])
        )

    model = onnx.load_model_from_string(network)
    # With this magic number, ONNX Runtime would parse the bytes as ORT format, which is unchecked.
    if network[4:8] == b"ORTM" or model.functions or not is_self_contained(model):
        raise InvalidInputError(
            "This model's network refers to other files, or has loops or operators that eWOM Lab "
            "never saves, so it was not run. Train and save the model again."
        )
