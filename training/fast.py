"""Rebuild the weights of ``fast``: ``python -m training.fast DATA_DIRECTORY``."""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from ewom_core.sentiment.models.trained import build_training_hashes
from ewom_core.sentiment.training.linear import (
    NEGATIVE_EMOJI,
    POSITIVE_EMOJI,
    PriorScales,
    fit_linear,
)
from training.mixture import FINANCE_CORE, load_mixture, save_bundled_arrays

FINANCE_SUPPORT = {"sentfin": 0.4, "stockemotions": 0.3, "stocksen": 0.2, "tweeteval": 0.15}
GENERAL_SUPPORT = {
    "tweet_extraction": 0.5,
    "goemotions": 0.4,
    "cebab": 0.5,
    "dynasent": 0.5,
    "sst": 0.4,
    "sxsw": 0.3,
}
EMOJI_WEIGHT = {"finance": 0.3, "general": 3.0}
RECIPES = {
    "finance": (FINANCE_CORE, FINANCE_SUPPORT, PriorScales()),
    "general": (
        {"tweeteval": 1.0},
        GENERAL_SUPPORT,
        PriorScales(unigram=1.5, bigram=1.5, skip_bigram=1.0),
    ),
}


def build_emoji_rows(weight: float) -> pl.DataFrame:
    """Return a training row of ``weight`` for each common emoji, which the datasets lack."""
    # Each is doubled, or the model would learn that every one-token text has a sentiment.
    rows = [(2 * emoji, 0) for emoji in NEGATIVE_EMOJI]
    rows += [(2 * emoji, 2) for emoji in POSITIVE_EMOJI]
    table = pl.DataFrame(rows, schema={"text": pl.String, "class": pl.Int8}, orient="row")
    return table.with_columns(set=pl.lit("core"), weight=weight)


def main() -> None:
    """Fit and save each domain's weights, from the data directory named on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    data_directory = parser.parse_args().data_directory

    arrays: dict[str, np.ndarray] = {}
    texts = []
    for domain, (core, support, prior_scales) in RECIPES.items():
        rows = load_mixture(data_directory, core, support)
        texts.append(rows["text"])
        fitted = fit_linear(
            pl.concat([rows, build_emoji_rows(EMOJI_WEIGHT[domain])]), prior_scales=prior_scales
        )
        arrays |= {f"{domain}_{key}": array for key, array in fitted.items()}
    save_bundled_arrays("fast", arrays | build_training_hashes(pl.concat(texts)))


if __name__ == "__main__":
    main()
