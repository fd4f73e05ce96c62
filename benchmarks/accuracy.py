"""The accuracy of the built-in models on every test set, and their speed beside peers'.

Run: python -m benchmarks.accuracy DATA_DIRECTORY [--skip-speed]
"""

import argparse
import random
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ewom_core.options import Domain
from ewom_core.sentiment.evaluation import evaluate_models
from ewom_core.sentiment.models.accurate import AccurateModel
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.sentiment.models.registry import load_model
from ewom_core.sentiment.scoring import score_texts
from ewom_core.stats.classification import build_contingency_table, compute_overall_metrics
from ewom_core.text.normalization import CASHTAG_PATTERN
from training.labeled import load_test_sets

MODEL_NAMES = ("vader", "fast", "bilstm", "accurate")
TEST_SETS = {
    "financial_news": ("Twitter Financial News", "weighted F1", "weighted_f1"),
    "pyfin": ("pyFin", "one-vs-rest AUC", "auc"),
    "lecture": ("Lecture's labelled tweets", "macro F1", "macro_f1"),
    "tweeteval": ("TweetEval", "macro recall", "macro_recall"),
    "airline": ("Airline tweets", "macro F1", "macro_f1"),
}
BRANDS = (
    *("Apple", "Amazon", "Google", "Microsoft", "Tesla", "Netflix", "Boeing", "Walmart"),
    *("Panasonic", "Subaru", "Kellogg", "Lockheed", "Xerox", "Mattel", "Hasbro", "Colgate"),
)
# Real companies that are not on the list of names which `accurate` masks.
UNLISTED_BRANDS = (
    "Hormel",
    "Ecolab",
    "Fastenal",
    "Kubota",
    "Valeo",
    "Ferrovial",
    "Corning",
    "Nucor",
)
TICKERS = ("AAPL", "TSLA", "MSFT", "AMZN", "NVDA", "GME", "XOM", "JPM", "PFE", "NFLX")
PIPELINE_SAMPLE_SIZE = 640

TableRow = tuple[str, ...]


def measure_accuracy(
    test_sets: dict[str, pl.DataFrame], models: list[SentimentModel]
) -> list[TableRow]:
    """Return table rows with each model's metric and calibration error on each test set."""
    scores, calibration = [], []
    for name, (title, metric_name, column) in TEST_SETS.items():
        rows = test_sets[name]
        metrics = evaluate_models(rows, models, domain=rows["domain"][0]).frames["metrics"]
        cell_format = f"{{{column}:.3f}}"
        if name == "lecture":
            cell_format += " ({macro_f1_low:.2f}–{macro_f1_high:.2f})"
        cells = (cell_format.format_map(row) for row in metrics.iter_rows(named=True))
        scores.append((f"{title} ({len(rows):,}), {metric_name}", *cells))
        errors = (f"{error:.3f}" for error in metrics["calibration_error"])
        calibration.append((f"Calibration error, {title}", *errors))
    return [*scores, *evaluate_detail_heads(test_sets), *calibration]


def evaluate_detail_heads(test_sets: dict[str, pl.DataFrame]) -> Iterator[TableRow]:
    """Yield table rows for the intensity and severity heads, which only ``accurate`` has."""
    model, blanks = AccurateModel(), [""] * (len(MODEL_NAMES) - 1)
    rows = test_sets["semeval_five"]
    absolute_errors = np.abs(
        model.predict_intensity(rows["text"]).argmax(axis=1) - rows["intensity"].to_numpy()
    )
    error = np.mean([absolute_errors[rows["intensity"] == level].mean() for level in range(5)])
    title = f"SemEval-2017 five-class ({len(rows):,}), macro mean absolute error"
    yield (title, *blanks, f"{error:.3f}")

    rows = test_sets["complaints"]
    true_classes, predicted_classes = (
        rows["severity"].to_numpy(),
        model.predict_severity(rows["text"]).argmax(axis=1),
    )
    for title, class_count in (("Complaint severity", 5), ("Complaint or not", 2)):
        confusion = build_contingency_table(
            true_classes.clip(max=class_count - 1),
            predicted_classes.clip(max=class_count - 1),
            class_count=class_count,
        )
        score = compute_overall_metrics(confusion)["macro_f1"]
        yield (f"{title} ({len(rows):,}), macro F1", *blanks, f"{score:.3f}")


def measure_name_invariance(
    test_sets: dict[str, pl.DataFrame], models: list[SentimentModel]
) -> Iterator[TableRow]:
    """Yield table rows with the share of labels that are unchanged by swapping a company name."""
    finance = pl.concat([test_sets["financial_news"], test_sets["pyfin"]])["text"]
    brand = rf"\b(?:{'|'.join(BRANDS)})\b"
    swaps: list[tuple[str, pl.Series, Domain, str, tuple[str, ...]]] = [
        ("well-known brand, finance", finance, "finance", brand, BRANDS),
        ("well-known brand, general", test_sets["tweeteval"]["text"], "general", brand, BRANDS),
        ("little-known brand, finance", finance, "finance", brand, UNLISTED_BRANDS),
        (
            "little-known brand, general",
            test_sets["tweeteval"]["text"],
            "general",
            brand,
            UNLISTED_BRANDS,
        ),
        ("ticker without $", finance, "finance", CASHTAG_PATTERN, TICKERS),
    ]
    rng = random.Random(0)
    for title, texts, domain, pattern, names in swaps:
        pairs = [
            [re.sub(pattern, name, text, count=1) for name in rng.sample(names, 2)]
            for text in texts
            if re.search(pattern, text)
        ]
        swapped_texts = pl.Series(pairs).explode()
        labels = (score_texts(swapped_texts, model, domain).argmax(axis=1) for model in models)
        cells = (f"{np.mean(label[::2] == label[1::2]):.1%}" for label in labels)
        yield (f"Label kept after swapping a {title} ({len(pairs):,})", *cells)


def measure_speed(data_directory: Path, models: list[SentimentModel]) -> Iterator[TableRow]:
    """Yield table rows of throughput, including preprocessing and without the cache.

    The transformers pipeline is so slow that it is timed on a random sample.
    """
    from transformers import pipeline
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    tweets = pl.read_csv(data_directory / "stocks/lecture/stock_tweets_partial.csv.gz")["Tweet"]
    tweets = tweets.unique(maintain_order=True).shuffle(seed=0)

    def measure_throughput(score: Callable[[pl.Series], object], texts: pl.Series) -> float:
        score(texts.head(32))
        start_time = time.perf_counter()
        score(texts)
        return len(texts) / (time.perf_counter() - start_time)

    roberta = pipeline("text-classification", "FacebookAI/roberta-base", device="cpu")
    vader = SentimentIntensityAnalyzer()
    peers = {
        "the transformers pipeline (roberta-base, batch 32)": measure_throughput(
            lambda texts: roberta(texts.to_list(), batch_size=32, truncation=True),
            tweets.head(PIPELINE_SAMPLE_SIZE),
        ),
        "vaderSentiment, row by row": measure_throughput(
            lambda texts: [*map(vader.polarity_scores, texts)], tweets
        ),
    }
    throughputs = [
        measure_throughput(partial(model.predict_probabilities, domain="finance"), tweets)
        for model in models
    ]
    yield (
        f"Tweets a second ({len(tweets):,})",
        *(f"{throughput:,.0f}" for throughput in throughputs),
    )
    for peer, peer_throughput in peers.items():
        ratios = (throughput / peer_throughput for throughput in throughputs)
        yield (
            f"Speed over {peer}",
            *(f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×" for ratio in ratios),
        )


def main() -> None:
    """Print the Markdown table of docs/model-card.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--skip-speed", action="store_true", help="needs no torch and no download")
    arguments = parser.parse_args()
    test_sets, models = (
        load_test_sets(arguments.data_directory),
        [load_model(name) for name in MODEL_NAMES],
    )
    rows = [("Test (texts)", *MODEL_NAMES), ("---",) * (len(MODEL_NAMES) + 1)]
    rows += [*measure_accuracy(test_sets, models), *measure_name_invariance(test_sets, models)]
    if not arguments.skip_speed:
        rows += measure_speed(arguments.data_directory, models)
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    main()
