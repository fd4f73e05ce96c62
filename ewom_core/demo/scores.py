"""Write the demos' scores under the slower shipped models, so that they open at once.

Run it after changing a demo or the weights: python -m ewom_core.demo.scores
"""

import shutil
from itertools import product

import polars as pl

from ewom_core.demo.datasets import load_demo
from ewom_core.options import Domain
from ewom_core.sentiment.cache import (
    DEMO_SCORES_DIRECTORY,
    build_cache_name,
    compute_cache_keys,
    pack_rows,
)
from ewom_core.sentiment.models.base import predict_outputs
from ewom_core.sentiment.models.registry import load_model

PRECOMPUTED_MODELS = ("accurate", "bilstm")
DEMO_BY_DOMAIN: dict[Domain, str] = {"finance": "stocks", "general": "brands"}
"""The demo that is read in each domain."""


def load_demo_texts(domain: Domain) -> pl.Series:
    """Return the distinct texts, sorted, of the demo that is scored in ``domain``."""
    posts = load_demo(DEMO_BY_DOMAIN[domain])["posts"]
    return posts.rows.select("text").collect().to_series().unique().sort()


def write_scores() -> None:
    """Score the demos with ``PRECOMPUTED_MODELS``, replacing ``DEMO_SCORES_DIRECTORY``."""
    shutil.rmtree(DEMO_SCORES_DIRECTORY, ignore_errors=True)
    DEMO_SCORES_DIRECTORY.mkdir()
    for model, domain in product(map(load_model, PRECOMPUTED_MODELS), DEMO_BY_DOMAIN):
        texts = load_demo_texts(domain)
        scores = pack_rows(predict_outputs(model, texts, domain))
        table = pl.DataFrame({"key": compute_cache_keys(texts), "value": scores})
        table.write_parquet(DEMO_SCORES_DIRECTORY / f"{build_cache_name(model, domain)}.parquet")


if __name__ == "__main__":
    write_scores()
