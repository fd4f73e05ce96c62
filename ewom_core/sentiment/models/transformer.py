"""A transformer that a user fine-tuned, run by ONNX Runtime."""

import polars as pl

from ewom_core.options import Domain
from ewom_core.sentiment.models.base import ProbabilityMatrix
from ewom_core.sentiment.models.onnx_network import (
    NETWORK_FILE,
    TOKENIZER_FILE,
    OnnxTextNetwork,
    compute_softmax,
)
from ewom_core.sentiment.models.trained import ModelArrays, TrainedModel
from ewom_core.text.normalization import normalize_text


class TransformerModel(TrainedModel):
    """A fine-tuned encoder, whose arrays are the bytes of its network and tokenizer files."""

    method = "transformer"

    def __init__(self, name: str, arrays: ModelArrays) -> None:
        super().__init__(name, arrays)
        tokenizer = arrays[TOKENIZER_FILE].tobytes().decode()
        self._network = OnnxTextNetwork(arrays[NETWORK_FILE].tobytes(), tokenizer)

    def predict_probabilities(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        return compute_softmax(self._network.compute_logits(normalize_texts(texts)))


def normalize_texts(texts: pl.Series) -> list[str]:
    """Apply ``normalize_text`` to ``texts``, as both training and inference must."""
    return texts.cast(pl.String).to_frame().select(normalize_text(pl.first())).to_series().to_list()
