"""The shipped text-only model, for files with too few votes to fit one."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

from ewom_core.stats.regression import FloatArray

WEIGHTS_FILE = Path(__file__).with_name("text_only.json")

_PRIOR_WORD_COUNT = 30


def standardize_feature(name: str, mean: float, deviation: float) -> pl.Expr:
    """Return the column ``name`` as a clipped z-score, given its ``mean`` and ``deviation``.

    Rates are shrunk towards zero in short texts, where they are noisy.
    """
    z = (pl.col(name) - mean) / deviation
    if name == "log_words":
        return z.clip(None, 2)
    words = pl.col("log_words").exp() - 1
    return z.clip(-3, 3) * words / (words + _PRIOR_WORD_COUNT)


@dataclass(frozen=True, slots=True)
class TextOnlyModel:
    """A linear model of the helpful share on the text features."""

    intercept: float
    terms: Mapping[str, Mapping[str, float]]
    """Each feature's ``mean``, ``deviation`` and ``weight``."""

    def predict(self, rows: pl.DataFrame) -> FloatArray:
        """Return the predicted helpful share of each of ``rows``."""
        effects = (
            standardize_feature(name, term["mean"], term["deviation"]) * term["weight"]
            for name, term in self.terms.items()
        )
        return rows.select(self.intercept + pl.sum_horizontal(effects)).to_series().to_numpy()


@cache
def load_text_only_model() -> TextOnlyModel:
    """Load the shipped weights, which ``training/helpfulness.py`` builds."""
    return TextOnlyModel(**json.loads(WEIGHTS_FILE.read_text("utf-8")))
