"""The training corpora of the teachers and the student, preprocessed as at inference."""

import json
from pathlib import Path

import polars as pl

from ewom_core.labels import LABELS
from ewom_core.sentiment.models.accurate import preprocess_text
from ewom_core.storage import write_atomically
from training.accurate.templates import generate_template_posts
from training.labeled import load_held_out_texts, load_training_rows, load_unlabeled_texts
from training.near_duplicates import has_near_duplicate
from training.sources import LABELED_DATASETS

# Labeled posts get more training passes than unlabeled or generated ones.
_LABELED_WEIGHT = 2.0
_SAMPLE_SIZES = {
    "stocknet": 60_000,
    "app_reviews": 100_000,
    "hotel_reviews": 20_000,
    "film_reviews": 25_000,
    "film_headlines": 40_000,
}
_PASSAGE_PATTERN = r"(?s)\S.{0,399}(?:[.!?]\s|$)|\S.{0,399}\s"
_TEXT = pl.col("text")


def write_labeled_rows(data_directory: Path, run_directory: Path) -> None:
    """Write ``labelled.parquet``, with class indices as labels, and ``tickers.json``."""
    template_posts = _drop_held_out(
        generate_template_posts(per_class=1200, seed=0), data_directory
    ).with_columns(split=pl.lit("train"))
    rows = pl.concat([load_training_rows(data_directory), template_posts], how="diagonal")
    posts = pl.concat(
        [rows["text"], load_unlabeled_texts(data_directory).filter(domain="finance")["text"]]
    )
    (run_directory / "tickers.json").write_text(json.dumps(_find_common_tickers(posts)))
    rows = rows.with_columns(
        preprocess_text(_TEXT), pl.col("label").cast(pl.Enum(LABELS)).to_physical()
    )
    _write_parquet(rows.filter(_TEXT != ""), run_directory / "labelled.parquet")


def write_transfer_corpus(data_directory: Path, run_directory: Path) -> None:
    """Write ``transfer.parquet``: each text that the teachers score, and its relative passes."""
    domains = {name: domain for name, (domain, _) in LABELED_DATASETS.items()}
    generated = pl.read_ndjson(run_directory / "generated.jsonl").select(
        _TEXT.str.replace_all("\ufffd", ""), domain=pl.col("set").replace_strict(domains)
    )
    synthetic = pl.concat(
        [generated, generate_template_posts(per_class=6000, seed=1).select("text", "domain")]
    )
    unlabeled = pl.concat([_sample_passages(load_unlabeled_texts(data_directory)), synthetic])
    labeled = pl.read_parquet(run_directory / "labelled.parquet").filter(split="train")
    rows = pl.concat(
        [
            labeled.select("text", "domain", weight=_LABELED_WEIGHT),
            _drop_held_out(unlabeled, data_directory).with_columns(
                preprocess_text(_TEXT), weight=1.0
            ),
        ]
    )
    distinct = rows.filter(_TEXT != "").unique("text", keep="first", maintain_order=True)
    _write_parquet(distinct, run_directory / "transfer.parquet")


def _sample_passages(rows: pl.DataFrame) -> pl.DataFrame:
    """Sample each corpus, splitting long reviews at sentence ends to fit the network."""
    passages = (
        rows.with_columns(preprocess_text(_TEXT).str.extract_all(_PASSAGE_PATTERN))
        .explode("text")
        .drop_nulls()
        .unique("text", keep="first", maintain_order=True)
        .sample(fraction=1.0, shuffle=True, seed=0)
    )
    limit = pl.col("set").replace_strict(_SAMPLE_SIZES, default=len(passages))
    return passages.filter(pl.int_range(pl.len()).over("set") < limit).select("text", "domain")


def _drop_held_out(rows: pl.DataFrame, data_directory: Path) -> pl.DataFrame:
    """Drop the ``rows`` that are near-duplicates of a test or validation text."""
    return rows.filter(~has_near_duplicate(rows["text"], load_held_out_texts(data_directory)))


def _find_common_tickers(posts: pl.Series) -> list[str]:
    """Return the frequent cashtags, except those that are also common words, like ALL or GDP."""
    words = posts.str.to_uppercase().str.extract_all(r"\$?[A-Z]+").explode().drop_nulls()
    counts = dict(words.value_counts().rows())
    return sorted(
        word[1:]
        for word, count in counts.items()
        if word[0] == "$" and 4 <= len(word) <= 6 and count >= max(12, 2 * counts.get(word[1:], 0))
    )


def _write_parquet(rows: pl.DataFrame, path: Path) -> None:
    with write_atomically(path) as temporary_path:
        rows.write_parquet(temporary_path)
