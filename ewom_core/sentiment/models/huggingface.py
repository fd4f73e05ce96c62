"""Any Hugging Face sequence classifier as a sentiment model."""

import hashlib
import threading
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list
from ewom_core.labels import FIVE_LABELS, LABELS
from ewom_core.options import Domain
from ewom_core.sentiment.models.base import ProbabilityMatrix, SentimentModel
from ewom_core.sentiment.models.pretrained import (
    MODEL_FILE_PATTERNS,
    load_pretrained,
    resolve_model_directory,
    select_device,
)
from ewom_core.text.normalization import decode_escapes

_LABEL_ALIASES = (
    ("negative", "neg", "very negative", "bearish", "1 star", "1 stars", "2 stars"),
    ("neutral", "neu", "3 stars"),
    ("positive", "pos", "very positive", "bullish", "4 stars", "5 stars"),
)
_CLASS_INDEX_BY_ALIAS = {
    name: position for position, names in enumerate(_LABEL_ALIASES) for name in names
}
_MAX_SEQUENCE_LENGTH = 512
_TOKENS_PER_BATCH = 4096


class HuggingFaceModel(SentimentModel):
    """A transformers classifier. ``classes`` maps each of its classes to an index in ``LABELS``.

    A long text gets the mean of its chunks' probabilities, weighted by their token counts.
    """

    def __init__(
        self, name: str, version: str, network: Any, tokenizer: Any, classes: Sequence[int]
    ) -> None:
        self.name, self.version = name, version
        self._network, self._tokenizer = network.to(select_device()).eval(), tokenizer
        self._class_mapping = np.eye(len(LABELS))[list(classes)]
        # RoBERTa reserves two of its position embeddings.
        positions = getattr(network.config, "max_position_embeddings", -1) - 2
        limits = (_MAX_SEQUENCE_LENGTH, tokenizer.model_max_length, positions)
        self._max_chunk_tokens = min(limit for limit in limits if limit > 0)
        self._lock = threading.Lock()

    def predict_probabilities(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        totals = np.zeros((len(texts), len(LABELS)))
        if texts.is_empty():
            return totals.astype(np.float32)
        # Some tokenizers give an empty text no token at all.
        decoded = pl.select(decode_escapes(pl.lit(texts)).replace("", " ")).to_series().to_list()
        with self._lock:
            chunks = self._tokenizer(
                decoded,
                truncation=True,
                max_length=self._max_chunk_tokens,
                return_overflowing_tokens=True,
            )
            text_indices = chunks["overflow_to_sample_mapping"]
            for batch in self._group_by_length(chunks["input_ids"]):
                ids = [chunks["input_ids"][index] for index in batch]
                np.add.at(
                    totals,
                    [text_indices[index] for index in batch],
                    len(ids[0]) * self._predict_batch(ids),
                )
        return (totals / totals.sum(axis=1, keepdims=True)).astype(np.float32)

    def _group_by_length(self, chunks: list[list[int]]) -> list[list[int]]:
        """Return batches of indices into ``chunks``, each of one length, so that none is padded."""
        batches = []
        by_length = sorted(range(len(chunks)), key=lambda index: len(chunks[index]))
        for length, group in groupby(by_length, key=lambda index: len(chunks[index])):
            # transformers refuses batches for a decoder that has no padding token.
            can_batch = getattr(self._network.config, "pad_token_id", None) is not None
            batch_size = _TOKENS_PER_BATCH // length if can_batch else 1
            indices = list(group)
            batches += [
                indices[start : start + batch_size] for start in range(0, len(indices), batch_size)
            ]
        return batches

    def _predict_batch(self, ids: list[list[int]]) -> np.ndarray:
        """Return the probabilities of ``LABELS`` for the equal-length token sequences ``ids``."""
        import torch

        with torch.inference_mode():
            logits = self._network(torch.tensor(ids, device=self._network.device)).logits
        return logits.softmax(dim=1).cpu().numpy() @ self._class_mapping


def load_huggingface(name: str, *, labels: Mapping[str, str] | None = None) -> SentimentModel:
    """Load the classifier ``name``, a Hugging Face ``owner/name[@revision]`` or a directory.

    ``labels`` maps its classes, by index or name, to sentiment labels. Raises ``InvalidInputError``
    if it is no single-label classifier or a class has no known meaning, and ``ServiceError`` if it
    cannot be downloaded.
    """
    directory = resolve_model_directory(name)
    network, tokenizer, missing_weights = load_pretrained(
        directory, name, class_name="AutoModelForSequenceClassification"
    )
    config = network.config
    if (
        missing_weights
        or config.num_labels < 2
        or config.problem_type in ("regression", "multi_label_classification")
    ):
        raise InvalidInputError(
            f"{name} is not trained to choose one class for a text. Choose a sentiment "
            "classifier, or train a transformer with this one as its base."
        )
    if not tokenizer.is_fast:
        raise InvalidInputError(
            f"{name} has no tokenizer.json, which is needed to chunk long texts."
        )
    classes = _map_class_indices(
        name, [config.id2label[index] for index in range(config.num_labels)], labels or {}
    )
    return HuggingFaceModel(
        f"hf:{name}", _hash_model_files(directory, classes), network, tokenizer, classes
    )


def _map_class_indices(
    model_name: str, class_names: list[str], labels: Mapping[str, str]
) -> list[int]:
    """Return the index in ``LABELS`` of each of ``class_names``, after applying ``labels``."""
    overrides = {_normalize_label(key): _normalize_label(label) for key, label in labels.items()}
    class_list = format_list(
        [f"{index} ({name})" for index, name in enumerate(class_names)], max_items=10
    )
    valid_keys = {*map(_normalize_label, class_names), *map(str, range(len(class_names)))}
    if unknown := sorted(set(overrides) - valid_keys):
        raise InvalidInputError(
            f"`model_labels`: {model_name} has no class {format_list(unknown)}. "
            f"Its classes are {class_list}."
        )
    if unknown := sorted(set(overrides.values()) - set(FIVE_LABELS)):
        raise InvalidInputError(
            f"`model_labels`: a class cannot mean {format_list(unknown)}. "
            f"The labels are {format_list(LABELS)}."
        )
    # If the class names are numbers, a key of `labels` is a name and not an index.
    has_numeric_names = any(name.strip().isdigit() for name in class_names)
    meanings = [
        overrides.get(name) or (None if has_numeric_names else overrides.get(str(index))) or name
        for index, name in enumerate(map(_normalize_label, class_names))
    ]
    if not all(meaning in _CLASS_INDEX_BY_ALIAS for meaning in meanings):
        raise InvalidInputError(
            f"The classes of {model_name} are {class_list}, and not all name a sentiment. "
            "Its model card should say what they mean. Map them in `model_labels`, for example "
            "0=negative,1=neutral,2=positive.",
            parameter="model_labels",
        )
    return [_CLASS_INDEX_BY_ALIAS[meaning] for meaning in meanings]


def _normalize_label(label: str) -> str:
    return str(label).strip().lower().replace("_", " ")


def _hash_model_files(directory: Path, classes: list[int]) -> str:
    """Return a digest of the model files in ``directory`` and of the class mapping."""
    digest = hashlib.sha256(repr(classes).encode())
    for path in sorted(path for pattern in MODEL_FILE_PATTERNS for path in directory.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
