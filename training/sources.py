"""A reader for each public dataset, which decodes its labels and repairs its text.

A reader returns ``text`` and whichever of these the dataset has: ``label`` (a name in ``LABELS``),
``intensity`` and ``severity`` (0 to 4), ``held_out`` (true for test rows) and ``family`` (equal for
rows that must be in the same split).
"""

import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from ewom_core.data.cleaning.post_checks import repair_airline_text
from ewom_core.labels import LABELS
from ewom_core.options import Domain

NEGATIVE, NEUTRAL, POSITIVE = LABELS
_FINANCE_DIRECTORY = Path("labelled/finance")
_GENERAL_DIRECTORY = Path("labelled/general")
_LECTURE_PATH = Path("stocks/lecture/tweets_labelled_09042020_16072020.csv")


def _read_csv(path: Path, **options: Any) -> pl.DataFrame:
    return pl.read_csv(path, infer_schema=False, **options)


def _read_tsv(path: Path, *columns: str) -> pl.DataFrame:
    """Read a tab-separated file that has no header and no quoting."""
    rows = [line.split("\t") for line in path.read_text("utf-8").split("\n") if line]
    return pl.DataFrame(rows, schema=columns, orient="row")


def _map_labels(column: str, names: dict[str, str]) -> pl.Expr:
    return pl.col(column).replace_strict(names, default=None).alias("label")


def _map_star_labels(column: str) -> pl.Expr:
    return _map_labels(
        column, {"1": NEGATIVE, "2": NEGATIVE, "3": NEUTRAL, "4": POSITIVE, "5": POSITIVE}
    )


def _is_held_out(column: str) -> pl.Expr:
    """Select a fifth of the rows by the CRC-32 of ``column``, if there is no official split."""
    return pl.col(column).map_elements(lambda text: zlib.crc32(text.encode()) % 5 == 0, pl.Boolean)


def _strip_quotes(text: pl.Expr) -> pl.Expr:
    """Remove the spreadsheet quoting that remains in SemEval's 2013-16 files."""
    inner = text.str.strip_chars().str.replace(r'(?s)^"(.*)"$', "$1")
    return inner.str.replace_all(r'\\?"+', '"')


def _read_financial_news(data_directory: Path) -> pl.DataFrame:
    """Return the Twitter Financial News tweets, with the validation split held out."""
    return pl.concat(
        _read_csv(
            data_directory / _FINANCE_DIRECTORY / f"twitter_financial_news/sent_{part}.csv"
        ).select(
            "text",
            _map_labels("label", {"0": NEGATIVE, "1": POSITIVE, "2": NEUTRAL}),
            held_out=part == "valid",
        )
        for part in ("train", "valid")
    )


def _read_pyfin(data_directory: Path) -> pl.DataFrame:
    """Return the pyFin tweets, with about a fifth held out by the hash of their text."""
    # "0" is uncertain, which the dataset's authors merge into neutral.
    names = {"0": NEUTRAL, "1": POSITIVE, "2": NEUTRAL, "3": NEGATIVE}
    rows = pl.read_parquet(
        data_directory / _FINANCE_DIRECTORY / "pyfin_tweets/labeled_tweets.parquet"
    )
    return rows.select("text", _map_labels("label", names), held_out=_is_held_out("text"))


def _read_lecture(data_directory: Path) -> pl.DataFrame:
    rows = _read_csv(data_directory / _LECTURE_PATH, separator=";")
    return rows.select("text", label="sentiment", held_out=_is_held_out("text"))


def _read_sentfin(data_directory: Path) -> pl.DataFrame:
    """Read SEntFiN, which labels each company. A headline is labeled only if those agree."""
    rows = _read_csv(data_directory / _FINANCE_DIRECTORY / "sentfin/SEntFiN.csv")
    labels = pl.col("Decisions").str.extract_all("|".join(LABELS)).list.unique()
    return rows.select(
        text="Title", label=pl.when(labels.list.len() == 1).then(labels.list.first())
    )


def _read_stockemotions(data_directory: Path) -> pl.DataFrame:
    """Return the StockEmotions training and validation posts, labeled negative or positive."""
    rows = pl.concat(
        _read_csv(data_directory / _FINANCE_DIRECTORY / f"stockemotions/{part}_stockemo.csv")
        for part in ("train", "val")
    )
    names = {"bearish": NEGATIVE, "bullish": POSITIVE}
    return rows.select(pl.col("original").alias("text"), _map_labels("senti_label", names))


def _read_stocksen(data_directory: Path) -> pl.DataFrame:
    """Return the StockSen training posts, labeled negative or positive, without "url" tokens."""
    rows = _read_csv(
        data_directory / _FINANCE_DIRECTORY / "stocksen/stocksen_train.tsv", separator="\t"
    )
    text = pl.col("text").str.replace_all(r"\burl\b", "")
    return rows.select(text, _map_labels("labels", {"0": NEGATIVE, "1": POSITIVE}))


def _read_tweeteval(data_directory: Path) -> pl.DataFrame:
    """Return all three splits of TweetEval's sentiment task, with the test split held out."""
    directory = data_directory / _GENERAL_DIRECTORY / "tweeteval_sentiment"
    train = _read_csv(directory / "train_assembled.csv")
    parts = [train.select(_strip_quotes(pl.col("text")), "label", held_out=False)]
    for part in ("val", "test"):
        labels = _read_tsv(directory / f"{part}_labels.txt", "code")["code"]
        rows = _read_tsv(directory / f"{part}_text.txt", "text").with_columns(labels)
        text = pl.col("text") if part == "test" else _strip_quotes(pl.col("text"))
        names = dict(zip("012", LABELS, strict=True))
        parts.append(rows.select(text, _map_labels("code", names), held_out=part == "test"))
    return pl.concat(parts)


def _read_semeval_five(data_directory: Path) -> pl.DataFrame:
    """Read topic-level intensity. The tweets are TweetEval's, so no ``label`` is added."""
    parts = []
    for path in sorted((data_directory / _GENERAL_DIRECTORY / "semeval_task_ce").glob("*CE*")):
        held_out = "2017" in path.name
        parts.append(
            _read_tsv(path, "id", "topic", "score", "text").select(
                pl.col("text") if held_out else _strip_quotes(pl.col("text")),
                intensity=pl.col("score").cast(pl.Int8) + 2,
                held_out=held_out,
            )
        )
    return pl.concat(parts)


def _read_tweet_extraction(data_directory: Path) -> pl.DataFrame:
    rows = _read_csv(data_directory / _GENERAL_DIRECTORY / "tweet_sentiment_extraction/Tweets.csv")
    return rows.select("text", label="sentiment")


def _read_goemotions(data_directory: Path) -> pl.DataFrame:
    """Label the comments whose emotions are all in one class. Ambiguous emotions have none."""
    directory = data_directory / _GENERAL_DIRECTORY / "goemotions"
    groups = json.loads((directory / "sentiment_dict.json").read_text()) | {NEUTRAL: [NEUTRAL]}
    label_by_emotion = {emotion: label for label in LABELS for emotion in groups[label]}
    emotions = (directory / "original/labels.txt").read_text().split()

    def get_unanimous_label(codes: str) -> str | None:
        labels = {label_by_emotion.get(emotions[int(code)]) for code in codes.split(",")}
        return labels.pop() if len(labels) == 1 else None

    rows = pl.concat(
        _read_tsv(directory / f"original/{part}.tsv", "text", "codes", "id")
        for part in ("train", "dev")
    )
    return rows.select(
        _strip_quotes(pl.col("text")),
        label=pl.col("codes").map_elements(get_unanimous_label, pl.String),
    )


def _read_cebab(data_directory: Path) -> pl.DataFrame:
    """Return CEBaB's training and development reviews; edits of one review share a ``family``."""
    with zipfile.ZipFile(data_directory / _GENERAL_DIRECTORY / "cebab/CEBaB-v1.1.zip") as archive:
        reviews = [
            (review["description"], review["review_majority"], review["original_id"])
            for part in ("train_inclusive", "dev")
            for review in json.loads(archive.read(f"CEBaB-v1.1/{part}.json"))
        ]
    rows = pl.DataFrame(reviews, schema=["text", "stars", "family"], orient="row")
    intensity = pl.col("stars").cast(pl.Int8, strict=False) - 1
    return rows.select("text", _map_star_labels("stars"), "family", intensity=intensity)


def _read_dynasent(data_directory: Path) -> pl.DataFrame:
    """Return DynaSent's development sentences. A gold label outside ``LABELS`` becomes null."""
    return pl.concat(
        pl.read_ndjson(path, schema={"sentence": pl.String, "gold_label": pl.String}).select(
            pl.col("sentence").alias("text"),
            _map_labels("gold_label", {name: name for name in LABELS}),
        )
        for path in sorted((data_directory / _GENERAL_DIRECTORY / "dynasent").glob("*-dev.jsonl"))
    )


def _read_sst(data_directory: Path) -> pl.DataFrame:
    """Return SST-5's training and development sentences, detokenized, with their ``intensity``."""
    rows = pl.concat(
        _read_tsv(data_directory / _GENERAL_DIRECTORY / f"sst5/sst_{part}.txt", "stars", "text")
        for part in ("train", "dev")
    ).with_columns(pl.col("stars").str.tail(1))
    detokenized = (
        pl.col("text")
        .str.replace_many({"-LRB- ": "(", " -RRB-": ")", "`` ": '"', " ''": '"'})
        .str.replace_all(r" (n't|'(?:s|re|ve|ll|d|m)\b|[,.!?;:])", "$1")
    )
    intensity = pl.col("stars").cast(pl.Int8) - 1
    return rows.select(detokenized, _map_star_labels("stars"), intensity=intensity)


def _read_sxsw(data_directory: Path) -> pl.DataFrame:
    """Return the SXSW brand tweets, without link placeholders or non-ASCII characters."""
    path = (
        data_directory
        / _GENERAL_DIRECTORY
        / "sxsw_brands/judge-1377884607_tweet_product_company.csv"
    )
    names = {
        "Negative emotion": NEGATIVE,
        "No emotion toward brand or product": NEUTRAL,
        "Positive emotion": POSITIVE,
    }
    text = pl.col("tweet_text").str.replace_all(r"\{link\}|[^\x00-\x7f]+", " ")
    return _read_csv(path, encoding="latin-1").select(
        text.str.replace_all("@mention", "@user").alias("text"),
        _map_labels("is_there_an_emotion_directed_at_a_brand_or_product", names),
    )


def _read_complaints(data_directory: Path) -> pl.DataFrame:
    """Read X-CI's severity, split by the tweet ids of the original file that its ``id`` indexes."""
    tweet_ids = _read_csv(
        data_directory / _GENERAL_DIRECTORY / "complaints/complaints-data.csv", has_header=False
    )[:, 0]
    rows = _read_csv(
        data_directory / _GENERAL_DIRECTORY / "complaint_severity_xci/X-CI_Dataset.csv"
    )
    rows = rows.with_columns(tweet_id=tweet_ids.gather(rows["id"].cast(pl.Int32) - 1))
    return rows.select(
        text="tweet", severity=pl.col("Severity").cast(pl.Int8), held_out=_is_held_out("tweet_id")
    )


def _read_airline(data_directory: Path) -> pl.DataFrame:
    """Return the airline tweets with repaired text, all held out."""
    rows = _read_csv(data_directory / "brands/airline/Tweets.csv")
    return rows.select(
        repair_airline_text(pl.col("text")), label="airline_sentiment", held_out=True
    )


LABELED_DATASETS: dict[str, tuple[Domain, Callable[[Path], pl.DataFrame]]] = {
    "financial_news": ("finance", _read_financial_news),
    "pyfin": ("finance", _read_pyfin),
    "lecture": ("finance", _read_lecture),
    "sentfin": ("finance", _read_sentfin),
    "stockemotions": ("finance", _read_stockemotions),
    "stocksen": ("finance", _read_stocksen),
    "tweeteval": ("general", _read_tweeteval),
    "semeval_five": ("general", _read_semeval_five),
    "tweet_extraction": ("general", _read_tweet_extraction),
    "goemotions": ("general", _read_goemotions),
    "cebab": ("general", _read_cebab),
    "dynasent": ("general", _read_dynasent),
    "sst": ("general", _read_sst),
    "sxsw": ("general", _read_sxsw),
    "complaints": ("general", _read_complaints),
    "airline": ("general", _read_airline),
}
"""Each dataset's domain and reader. A non-commercial one, like "airline", is entirely held out."""


def read_unlabeled_corpora(data_directory: Path) -> dict[str, tuple[Domain, pl.Series]]:
    """Return the domain and texts of each corpus without sentiment labels, by name."""
    stocks, reviews = data_directory / "stocks", data_directory / "reviews"
    stocknet = _read_csv(stocks / "stocknet/tweets.csv.gz").filter(pl.col("lang") == "en")
    lecture_2020 = _read_lecture(data_directory).filter(
        pl.col("label").is_null() & ~pl.col("held_out")
    )
    reddit = pl.concat(_read_csv(path)["title"] for path in sorted(stocks.glob("gme/wsb_*.csv")))
    return {
        "stocknet": ("finance", stocknet["text"]),
        "lecture_2020": ("finance", lecture_2020["text"]),
        "lecture_2022": (
            "finance",
            _read_csv(stocks / "lecture/stock_tweets_partial.csv.gz")["Tweet"],
        ),
        "wallstreetbets": ("finance", reddit),
        "app_reviews": ("general", _read_csv(reviews / "replies_panel/reviews.csv.gz")["text"]),
        "hotel_reviews": (
            "general",
            _read_csv(reviews / "tripadvisor_lara/reviews.csv.gz")["text"],
        ),
        "film_reviews": (
            "general",
            _read_csv(reviews / "movies/metacritic_reviews.csv.gz")["text"],
        ),
        "film_headlines": (
            "general",
            _read_csv(reviews / "movies/imdb_headlines.csv.gz")["headline"],
        ),
    }
