"""The model ``accurate``: a small distilled transformer, run by ONNX Runtime."""

import zlib

import numpy as np
import polars as pl

from ewom_core.options import Domain
from ewom_core.sentiment.models.base import WEIGHTS_DIRECTORY, ProbabilityMatrix, SentimentModel
from ewom_core.sentiment.models.entity_masking import (
    REPLACEMENT_NAME,
    load_brand_names,
    load_common_tickers,
    mask_entities,
)
from ewom_core.sentiment.models.onnx_network import (
    NETWORK_FILE,
    TOKENIZER_FILE,
    OnnxTextNetwork,
    compute_softmax,
)
from ewom_core.sentiment.models.trained import compute_training_overlap, load_bundled_arrays
from ewom_core.text.normalization import normalize_text

HEAD_SLICES = {
    "finance": slice(0, 3),
    "general": slice(3, 6),
    "intensity": slice(6, 11),
    "severity": slice(11, 16),
}
"""The columns of the network's logits that belong to each head."""

_MODEL_DIRECTORY = WEIGHTS_DIRECTORY / "accurate"


def preprocess_text(text: pl.Expr) -> pl.Expr:
    """Normalize ``text``, drop a repost prefix, shorten runs of names, and space out emoji."""
    return (
        normalize_text(text)
        .str.replace(r"(?i)^RT @user:? ", "")
        .str.replace_all(r"(?:@user ){2,}", "@user ")
        .str.replace_all(r"(?:\$ticker,? ){4,}", "$$ticker $$ticker $$ticker ")
        .str.replace_all(r"\p{Emoji_Modifier}|\u200d[♀♂]?", "")
        .str.replace_all(r"[\p{So}\p{Extended_Pictographic}]", " $0 ")
        .str.replace_all(r" {2,}", " ")
        .str.strip_chars()
    )


class AccurateModel(SentimentModel):
    """One encoder with heads for finance, general sentiment, intensity and complaint severity."""

    name = "accurate"

    def __init__(self) -> None:
        network = (_MODEL_DIRECTORY / NETWORK_FILE).read_bytes()
        tokenizer = (_MODEL_DIRECTORY / TOKENIZER_FILE).read_bytes()
        masking = repr((load_brand_names(), load_common_tickers(), REPLACEMENT_NAME)).encode()
        self.version = "".join(f"{zlib.crc32(part):08x}" for part in (network, tokenizer, masking))
        self._network = OnnxTextNetwork(network, tokenizer.decode())

    def predict_probabilities(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        return self._predict_heads(texts, domain)

    def predict_intensity(self, texts: pl.Series) -> ProbabilityMatrix:
        """Return the probabilities of ``FIVE_LABELS`` for ``texts``, under a uniform prior."""
        return self._predict_heads(texts, "intensity")

    def predict_severity(self, texts: pl.Series) -> ProbabilityMatrix:
        """Return the probabilities of ``SEVERITY_LABELS`` for each of ``texts``."""
        return self._predict_heads(texts, "severity")

    def predict_with_details(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        """Return the sentiment, intensity and severity probabilities, from one forward pass."""
        return self._predict_heads(texts, domain, "intensity", "severity")

    def estimate_training_overlap(self, texts: pl.Series) -> float:
        return compute_training_overlap(texts.drop_nulls(), load_bundled_arrays("accurate/seen"))

    def _predict_heads(self, texts: pl.Series, *heads: str) -> ProbabilityMatrix:
        prepared = pl.select(preprocess_text(pl.lit(texts.cast(pl.String)))).to_series()
        logits = self._network.compute_logits([mask_entities(text) for text in prepared])
        return np.hstack([compute_softmax(logits[:, HEAD_SLICES[head]]) for head in heads])
