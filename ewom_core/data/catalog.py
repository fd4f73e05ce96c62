"""Public datasets, downloaded on request and read with their own conventions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from ewom_core.data.cleaning.post_checks import repair_airline_text
from ewom_core.data.dataset import Dataset, DatasetKind, ReadOptions
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources import catalog_files
from ewom_core.data.sources.downloads import GitHubFile, KaggleFile
from ewom_core.errors import InvalidInputError
from ewom_core.labels import FIVE_LABELS
from ewom_core.progress import Progress

PathsByPart = Mapping[str, Path]
TablesByKind = Mapping[DatasetKind, Path | pl.DataFrame]


@dataclass(frozen=True, slots=True)
class CatalogEntry:
    """A public dataset: its description, its files, and how they are read."""

    title: str
    description: str
    licence: str
    credit: str
    known_faults: tuple[str, ...]
    size: str
    files: Mapping[str, GitHubFile | KaggleFile] = field(repr=False)
    prepare: Callable[[PathsByPart], TablesByKind] = field(repr=False)
    post_options: ReadOptions = field(default_factory=ReadOptions, repr=False)


def _prepare_unmodified(files: PathsByPart) -> TablesByKind:
    kinds: tuple[DatasetKind, ...] = ("posts", "prices")
    return {kind: files[kind] for kind in kinds if kind in files}


def _make_csv_stacker(column: str) -> Callable[[PathsByPart], TablesByKind]:
    """Return a function that stacks CSV files, with each one's part name in ``column``."""

    def stack_csv_files(files: PathsByPart) -> TablesByKind:
        parts = [
            pl.read_csv(path, infer_schema=False).with_columns(pl.lit(part).alias(column))
            for part, path in files.items()
        ]
        return {"posts": pl.concat(parts, how="diagonal")}

    return stack_csv_files


def _prepare_airline_tweets(files: PathsByPart) -> TablesByKind:
    tweets = pl.read_csv(files["posts"], infer_schema=False)
    return {"posts": tweets.with_columns(repair_airline_text(pl.col("text")))}


def _prepare_semeval_tweets(files: PathsByPart) -> TablesByKind:
    """Parse the tab-separated ``files`` into a posts table, with each file's key as ``split``."""
    # Not CSV: there is no header, and most quotes are literal.
    rows = [
        (*line.rstrip().split("\t", 3), part)
        for part, path in files.items()
        for line in path.read_text(encoding="utf-8").rstrip().split("\n")
    ]
    tweets = pl.DataFrame(rows, ["id", "topic", "label", "text", "split"], orient="row")
    # One file wraps each tweet that holds a comma in quotes.
    text = pl.col("text")
    is_quoted = (pl.col("split") == "2016 test") & text.str.contains('^".*"$')
    unquoted = text.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
    return {"posts": tweets.with_columns(pl.when(is_quoted).then(unquoted).otherwise(text))}


CATALOG: Mapping[str, CatalogEntry] = {
    "lecture": CatalogEntry(
        title="The lecture's stock tweets",
        description="Tweets about 25 stocks, with daily prices, September 2021 to September 2022.",
        licence="CC0 (unconfirmed)",
        credit="equinxx on Kaggle; prices from Yahoo Finance",
        known_faults=(
            "The tweets filed under MSFT are about Amazon.",
            "AMZN, MSFT and PG appear to hold the same tweets, as do F and NOC.",
        ),
        size="80,793 tweets and 6,300 prices",
        files=catalog_files.LECTURE_FILES,
        prepare=_prepare_unmodified,
    ),
    "lecture-labelled": CatalogEntry(
        title="The lecture's labelled tweets",
        description="Stock-market tweets from April to July 2020, for training and testing models.",
        licence="CC BY 4.0 (unconfirmed)",
        credit="Taborda and colleagues, who labelled them",
        known_faults=(
            "Only 1,300 tweets have a label, and the shipped finance models learned from most.",
            "There is no ticker column, so subjects come from cashtags.",
        ),
        size="5,000 tweets, 1 MB",
        files=catalog_files.LECTURE_LABELED_FILES,
        prepare=_prepare_unmodified,
    ),
    "financial-news": CatalogEntry(
        title="Twitter Financial News",
        description="Finance tweets, mostly headlines, labelled bearish, bullish or neutral.",
        licence="MIT (unconfirmed)",
        credit="zeroshot on Hugging Face",
        known_faults=(
            "The tweets have no dates, and about two thirds are neutral.",
            "The shipped finance models learned from the train split: test them on the other.",
        ),
        size="11,931 tweets, 1 MB",
        files=catalog_files.FINANCIAL_NEWS_FILES,
        prepare=_make_csv_stacker("split"),
        post_options=ReadOptions(labels={"0": "negative", "1": "positive", "2": "neutral"}),
    ),
    "airlines": CatalogEntry(
        title="US airline tweets",
        description="Tweets to six airlines in February 2015, with labels and complaint reasons.",
        licence="CC BY-NC-SA 4.0 (unconfirmed): non-commercial use only",
        credit="CrowdFlower and its contributors, who labelled them",
        known_faults=(
            'The tweets filed under "Delta" are about JetBlue.',
            'Reason names were pasted into the text ("Cancelled Flightled"). Loading undoes this.',
            "American's tweets start late, and 155 tweet ids repeat.",
        ),
        size="14,640 tweets, 3 MB",
        files=catalog_files.AIRLINE_FILES,
        prepare=_prepare_airline_tweets,
    ),
    "semeval": CatalogEntry(
        title="SemEval five-class tweets",
        description="Tweets from 2016 and 2017 on brands, people and politics, in five classes.",
        licence="CC BY 3.0 (2017; earlier years unconfirmed)",
        credit="SemEval task 4 organisers and the crowd workers who labelled them",
        known_faults=(
            "A label is the feeling towards the tweet's topic, not that of the whole tweet.",
            "The two strong classes are rare, and the tweets have no dates.",
            "The 2016 splits overlap tweets that the shipped general models learned from.",
        ),
        size="43,011 tweets, 6 MB",
        files=catalog_files.SEMEVAL_FILES,
        prepare=_prepare_semeval_tweets,
        post_options=ReadOptions(
            columns={"subject": "topic"},
            labels={str(code): label for code, label in enumerate(FIVE_LABELS, start=-2)},
        ),
    ),
    "app-reviews": CatalogEntry(
        title="Food delivery app reviews",
        description=(
            "App Store reviews of six apps from 2010 to 2021, with the developers' replies. Four "
            "start replying part-way; Deliveroo and Toast almost never reply."
        ),
        licence="None stated; Apple's terms cover the reviews",
        credit="Collected by jennifernha on GitHub",
        known_faults=(
            "The store shows a review's last edit, so stars may have changed after a reply.",
            "Seamless stops at 10,000 reviews that the store chose; the others may be incomplete.",
        ),
        size="27,033 reviews",
        files=catalog_files.APP_REVIEW_FILES,
        prepare=_make_csv_stacker("app"),
        post_options=ReadOptions(columns={"subject": "app"}),
    ),
}


def load_catalog_datasets(
    name: str, *, progress: Progress | None = None
) -> Mapping[DatasetKind, Dataset]:
    """Return the tables of the catalog entry ``name`` by kind, downloading them on first use.

    ``progress`` counts files. Raises ``InvalidInputError`` for an unknown ``name``, and
    ``ServiceError`` if a download fails.
    """
    if name not in CATALOG:
        raise InvalidInputError(
            f'The catalog has no dataset named "{name}". It has: {", ".join(CATALOG)}.'
        )
    entry, files = CATALOG[name], {}
    for completed_count, (part, remote) in enumerate(entry.files.items(), start=1):
        files[part] = remote.fetch_file()
        if progress:
            progress(completed_count, len(entry.files))
    tables = {
        kind: read_dataset(table, kind=kind, options=entry.post_options, name=entry.title)
        if kind == "posts"
        else read_dataset(table, kind=kind, name=f"{entry.title}: {kind}")
        for kind, table in entry.prepare(files).items()
    }
    credit = f"{entry.credit}. Licence: {entry.licence}"
    return {kind: replace(table, credit=credit) for kind, table in tables.items()}
