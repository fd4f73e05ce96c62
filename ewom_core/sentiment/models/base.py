"""The interface of every sentiment model, and the optional intensity and severity outputs."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.labels import FIVE_LABELS, LABELS
from ewom_core.options import Domain

DOMAINS: tuple[Domain, ...] = ("finance", "general")

ProbabilityMatrix = NDArray[np.float32]

WEIGHTS_DIRECTORY = Path(__file__).parents[1] / "weights"


class SentimentModel(ABC):
    """Maps texts to the probabilities of ``LABELS``. The predicted label is the most probable."""

    name: str
    """The user-facing name: ``fast``, ``hf:NAME``, or the name in a saved model."""

    version: str
    """Part of the cache key, such as a digest of the weights. It changes if any score could."""

    use_cache: bool = True
    """False if predicting a text is faster than a cache lookup."""

    checkpoint_size: int = 512
    """The number of texts between two cache writes and progress reports."""

    @abstractmethod
    def predict_probabilities(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        """Return a row of three probabilities, summing to one, for each raw, non-null text.

        A row never depends on the other ``texts``. The ``domain`` "finance" asks whether a text is
        bullish or bearish for the stock, and "general" how its author feels; a model with one set
        of weights ignores it. Implementations are thread-safe.
        """

    def estimate_training_overlap(self, texts: pl.Series) -> float:
        """Estimate the share of ``texts``, from 0 to 1, that were in the training data."""
        return 0.0


SEVERITY_LABELS = ("no complaint", "no reproach", "disapproval", "accusation", "blame")
DETAIL_LABELS = (*FIVE_LABELS, *SEVERITY_LABELS)


@runtime_checkable
class SupportsDetails(Protocol):
    """A model that also predicts five-class intensity and complaint severity."""

    def predict_with_details(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        """Return the probabilities of ``LABELS``, then of ``DETAIL_LABELS``, for each text."""


def count_output_columns(model: SentimentModel) -> int:
    """Return the number of columns that ``predict_outputs`` gives for ``model``."""
    return len(LABELS) + len(DETAIL_LABELS) * isinstance(model, SupportsDetails)


def predict_outputs(model: SentimentModel, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
    """Return the probabilities of ``LABELS``, then of ``DETAIL_LABELS`` if ``model`` has them."""
    if not isinstance(model, SupportsDetails):
        return model.predict_probabilities(texts, domain)
    outputs = model.predict_with_details(texts, domain)
    # Half precision suffices for the details, and halves the size of the demo score files.
    outputs[:, len(LABELS) :] = outputs[:, len(LABELS) :].astype(np.float16)
    return outputs
