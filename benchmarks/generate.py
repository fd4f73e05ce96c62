"""Any number of simulated, distinct posts, seeded and written a batch at a time.

A post is one or two of the demos' phrases, a few words drawn by Zipf's law from a vocabulary of
over 30,000, and two last words that no other post has. The columns have StockNet's names.

Run: python -m benchmarks.generate stocks|brands|reviews ROWS POSTS_FILE [PRICES_OR_SALES_FILE]
"""

import itertools
import string
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from pyarrow import parquet

from ewom_core.analyses.stocks.trading_calendar import NEW_YORK_EXCHANGE, load_trading_calendar
from ewom_core.demo import hotel_texts
from ewom_core.demo.post_generator import PostGenerator, load_demo_toml
from ewom_core.labels import LABELS
from ewom_core.sentiment.models.trained import load_bundled_arrays
from ewom_core.text.vectors import WordVectors

TICKERS = ["Q" + "".join(pair) for pair in itertools.product(string.ascii_uppercase[:10], "KLMNP")]
BRANDS = ["Nibblo", "Dashwick", "Platterly", "Munchkite", "Forkwell", "Zestrun"]
FIRST_DAY, LAST_DAY = date(2022, 1, 3), date(2023, 12, 29)

_DAY_COUNT = (LAST_DAY - FIRST_DAY).days + 1
_BATCH_SIZE = 250_000
_PHRASES_PER_LABEL = 10_000
_SUBJECT_PLACEHOLDER = "\x01"
_POSTS_PER_AUTHOR = 8
_REVIEWS_PER_HOTEL = 2000


def write_stock_posts(path: Path, row_count: int, *, seed: int = 0) -> Path:
    """Write ``row_count`` posts on ``TICKERS`` to ``path``, as .csv, .jsonl or .parquet."""
    slots: dict[str, Sequence[str]] = {
        "tag": [f"${_SUBJECT_PLACEHOLDER}"],
        "quarter": ["Q1", "Q2", "Q3", "Q4"],
    }
    companies = load_demo_toml("companies").values()
    for slot, field in (("product", "products"), ("worry", "worries"), ("story", "neutral")):
        slots[slot] = [text for company in companies for text in company[field]]
    slots |= dict.fromkeys(
        ("price", "level", "above", "below"), _format_number_range(9, 400, sign="$")
    )
    slots |= {"name": ["the company"], "month": ["March", "June"], "weekday": ["Monday", "Friday"]}
    slots |= {"move": ["1.2%", "3.5%", "8.0%"], "shares": ["10", "25", "50", "200"]}
    phrases = _generate_phrases("phrases", ("news", "views", "views", "asides"), slots, seed)
    posts = _generate_post_batches(row_count, TICKERS, "$", phrases, seed)
    return _write_batches((batch.rename({"subject": "ticker"}) for batch, _ in posts), path)


def write_prices(path: Path, *, seed: int = 0) -> Path:
    """Write random-walk prices of ``TICKERS`` to ``path``. The posts have no effect on them."""
    rng = np.random.default_rng(seed)
    days = load_trading_calendar(NEW_YORK_EXCHANGE, FIRST_DAY, LAST_DAY).sessions
    stocks = (
        pl.DataFrame(
            {
                "Date": days,
                "Close": (80 * np.exp(rng.normal(0, 0.015, len(days)).cumsum())).round(2),
                "Volume": rng.lognormal(14, 0.4, len(days)).astype(np.int64),
            }
        ).with_columns(ticker=pl.lit(ticker))
        for ticker in TICKERS
    )
    return _write_batches(stocks, path)


def write_brand_posts(path: Path, row_count: int, *, seed: int = 0) -> Path:
    """Write ``row_count`` posts on ``BRANDS`` to ``path``, with places, followers and reposts."""
    common = load_demo_toml("brand_phrases")["any"]
    slots = dict.fromkeys(("minutes", "few", "days", "dollars"), _format_number_range(2, 90))
    slots |= {"food": common["food"], "number": _format_number_range(10_000, 99_999)}
    topics = ("delivery", "food", "app", "support", "fees", "billing")
    phrases = _generate_phrases("brand_phrases", topics, slots, seed)
    places = pl.Series(
        [place for spellings in common["places"].values() for place in spellings] + [None] * 9
    )
    rng = np.random.default_rng([seed, 1])
    followers = rng.lognormal(5.5, 1.5, _compute_author_count(row_count)).astype(np.int64)
    place_indices = rng.integers(len(places), size=len(followers))

    def with_reach(batch: pl.DataFrame, authors: np.ndarray) -> pl.DataFrame:
        expected_reposts = 0.02 * (1 + followers[authors]) ** 0.6
        return batch.rename({"subject": "brand"}).with_columns(
            location=places.gather(place_indices[authors]),
            followers=followers[authors],
            retweet_count=rng.poisson(expected_reposts * rng.gamma(0.7, 1 / 0.7, batch.height)),
        )

    return _write_batches(
        itertools.starmap(
            with_reach, _generate_post_batches(row_count, BRANDS, "@", phrases, seed)
        ),
        path,
    )


def write_reviews(path: Path, row_count: int, *, seed: int = 0) -> Path:
    """Write ``row_count`` hotel reviews to ``path``. Every second hotel begins to reply."""
    rng, hotels = np.random.default_rng([seed, 2]), _list_hotel_names(row_count)
    began = np.where(np.arange(len(hotels)) % 2, rng.integers(200, 550, len(hotels)), _DAY_COUNT)
    replies = pl.Series([hotel_texts.format_reply(topic) for topic in hotel_texts.COMPLAINT_TOPICS])

    def generate_complaint() -> str:
        return hotel_texts.generate_complaint(
            rng, rng.choice(hotel_texts.COMPLAINT_TOPICS), detailed=False
        )

    def generate_mixed_review() -> str:
        sentences = (hotel_texts.generate_praise(rng), generate_complaint())
        return " ".join(sentence.partition(".")[0] + "." for sentence in sentences)

    writers = (generate_complaint, generate_mixed_review, lambda: hotel_texts.generate_praise(rng))
    phrases = pl.Series([write() for write in writers for _ in range(_PHRASES_PER_LABEL)])

    def as_reviews(batch: pl.DataFrame, _: np.ndarray) -> pl.DataFrame:
        size, hotel = batch.height, batch["subject"].cast(pl.Enum(hotels)).to_physical().to_numpy()
        label_index = batch["label"].cast(pl.Enum(LABELS)).to_physical().to_numpy()
        stars = rng.normal(1.8 + 1.5 * label_index, 0.6).round().clip(1, 5).astype(np.int64)
        day = (batch["created_at"].dt.date() - FIRST_DAY).dt.total_days().to_numpy()
        answered = pl.when(
            pl.Series((day >= began[hotel]) & (stars < 4) & (rng.random(size) < 0.7))
        )
        length, votes = batch["text"].str.len_chars().to_numpy(), rng.geometric(0.12, size) - 1
        return batch.rename({"subject": "hotel"}).with_columns(
            rating=stars,
            helpful_votes=rng.binomial(votes, length / (length + 60)),
            total_votes=votes,
            reply_text=answered.then(replies.gather(rng.integers(len(replies), size=size))),
            reply_time=answered.then(pl.col("created_at") + pl.duration(hours=20)),
        )

    return _write_batches(
        itertools.starmap(as_reviews, _generate_post_batches(row_count, hotels, "", phrases, seed)),
        path,
    )


def write_sales(path: Path, row_count: int, *, seed: int = 0) -> Path:
    """Write to ``path`` the daily sales of the hotels in ``row_count`` reviews, with no effect."""
    rng, days = np.random.default_rng(seed), pl.date_range(FIRST_DAY, LAST_DAY, eager=True)
    weekend = 0.3 * (days.dt.weekday() > 5).to_numpy()
    hotels = (
        pl.DataFrame(
            {"date": days, "sales": rng.lognormal(8 + weekend + drift.cumsum(), 0.1).round()}
        ).with_columns(hotel=pl.lit(hotel))
        for hotel in _list_hotel_names(row_count)
        for drift in [rng.normal(0, 0.02, _DAY_COUNT)]
    )
    return _write_batches(hotels, path)


def _list_hotel_names(row_count: int) -> list[str]:
    return [f"Hotel {number + 1}" for number in range(max(row_count // _REVIEWS_PER_HOTEL, 10))]


def _generate_post_batches(
    row_count: int, subjects: Sequence[str], sign: str, phrases: pl.Series, seed: int
) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
    """Batches in order of time, each with its authors' numbers.

    Without a ``sign`` to put before the subject, the texts hold neither subjects nor links.
    """
    rng, words = np.random.default_rng(seed), _load_vocabulary()
    mean_sentiments = rng.normal(0, 0.4, (len(subjects), _DAY_COUNT)) + rng.normal(
        0, 0.2, (len(subjects), 1)
    )
    rare = words.gather(rng.permutation(len(words)))
    for start in range(0, row_count, _BATCH_SIZE):
        number = np.arange(start, min(start + _BATCH_SIZE, row_count))
        size = len(number)

        def mask_randomly(share: float, values: pl.Series) -> pl.Series:
            return values.set(pl.Series(rng.random(len(values)) > share), None)

        second = ((number + rng.random(size)) / row_count * _DAY_COUNT * 86_400).astype(np.int64)
        subject = (len(subjects) * rng.random(size) ** 1.5).astype(np.int64)
        author = (_compute_author_count(row_count) * rng.random(size) ** 2).astype(np.int64)
        label_index = np.searchsorted(
            [-0.5, 0.5], rng.normal(mean_sentiments[subject, second // 86_400])
        )
        phrase_columns = (
            phrases.gather(
                label_index * _PHRASES_PER_LABEL + rng.integers(_PHRASES_PER_LABEL, size=size)
            )
            for _ in "12"
        )
        zipf = (words.gather((len(words) ** rng.random(size)).astype(int) - 1) for _ in range(6))
        # The pair is the post's number in base len(words), with the first digit shifting the other.
        high, low = divmod(number, len(words))
        name = pl.Series(subjects).gather(subject)
        link = "https://t.co/" + pl.Series(rng.integers(10**9, size=size)).cast(pl.String)
        parts = [
            *([sign + name] if sign else []),
            next(phrase_columns),
            mask_randomly(0.4, next(phrase_columns)),
            *(mask_randomly(0.5, word) for word in zipf),
            mask_randomly(0.3 if sign else 0, link),
            rare.gather(low),
            rare.gather((high + 7919 * low) % len(words)),
        ]
        time = np.datetime64(FIRST_DAY, "ms") + second.astype("timedelta64[s]")
        batch = pl.select(
            id_str=pl.Series(1_470_000_000_000_000_001 + number * 4099).cast(pl.String),
            created_at=pl.Series(time).dt.replace_time_zone("UTC"),
            subject=name,
            username="user_" + pl.Series(author).cast(pl.String),
            text=pl.concat_str(parts, separator=" ", ignore_nulls=True),
            label=pl.Series(LABELS).gather(label_index),
        )
        for subject_name in subjects if sign else ():
            subject_text = pl.when(pl.col("subject") == subject_name).then("text")
            named = subject_text.str.replace_all(_SUBJECT_PLACEHOLDER, subject_name, literal=True)
            batch = batch.with_columns(text=pl.coalesce(named, "text"))
        yield batch, author


def _format_number_range(low: int, high: int, *, sign: str = "") -> list[str]:
    return [f"{sign}{number}" for number in range(low, high)]


def _compute_author_count(row_count: int) -> int:
    return max(row_count // _POSTS_PER_AUTHOR, 100)


def _generate_phrases(
    file_stem: str, kinds: Sequence[str], slots: Mapping[str, Sequence[str]], seed: int
) -> pl.Series:
    """``_PHRASES_PER_LABEL`` for each of ``LABELS``, end to end."""
    generator, templates = PostGenerator(seed, file_stem, 0), load_demo_toml(file_stem)
    return pl.Series(
        [
            generator._fill_template(
                generator._sample_item(templates[label][generator._sample_item(kinds)]),
                {slot: generator._sample_item(values) for slot, values in slots.items()},
            )
            + generator._sample_item(
                [".", ".", "!", ",", " " + generator._sample_item(templates[label]["emoji"])]
            )
            for label in LABELS
            for _ in range(_PHRASES_PER_LABEL)
        ]
    )


@cache
def _load_vocabulary() -> pl.Series:
    """The words of the shipped vectors, the commonest first."""
    words = pl.Series(WordVectors.from_arrays(load_bundled_arrays("vectors")).words)
    return words.filter(words.str.contains("^[a-z]{2,}$"))


def _write_batches(batches: Iterator[pl.DataFrame], path: Path) -> Path:
    """Write ``batches`` to ``path`` as Parquet, JSON Lines or CSV, by suffix; return ``path``."""
    first = next(batches)
    batches = itertools.chain([first], batches)
    if path.suffix == ".parquet":
        with parquet.ParquetWriter(path, first.to_arrow().schema) as writer:
            for batch in batches:
                writer.write_table(batch.to_arrow())
        return path
    with path.open("wb") as file:
        for batch in batches:
            as_text = batch.with_columns(pl.col(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%SZ"))
            if path.suffix == ".jsonl":
                as_text.write_ndjson(file)
            else:
                as_text.write_csv(file, include_header=batch is first)
    return path


if __name__ == "__main__":
    kind, size, posts, *series = sys.argv[1:]
    kinds = {"stocks": write_stock_posts, "brands": write_brand_posts, "reviews": write_reviews}
    kinds[kind](Path(posts), int(size))
    for target in map(Path, series):
        write_sales(target, int(size)) if kind == "reviews" else write_prices(target)
