"""The usual tools for scoring, TF-IDF and training, timed beside our commands.

Run one peer alone: python -m benchmarks.peers vader|pipeline|tfidf|classifier POSTS
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks import samples
from benchmarks.command_times import COMMANDS, Outcome, run_command, time_process

if TYPE_CHECKING:
    import pandas as pd

HEADINGS = ("Job", "Rows", "Peer", "Its time and memory", "Ours", "Times faster")
PIPELINE_MODEL = "FacebookAI/roberta-base"
PIPELINE_ROWS = 320
"""The pipeline would need hours for the other sizes."""

_TRAINING_ROWS = 100_000
_PEERS = {
    "stocks": ("notebook", "pandas, VADER and statsmodels"),
    "score": ("vader", "VADER, row by row"),
    "terms": ("tfidf", "scikit-learn's TF-IDF"),
    "train": ("classifier", "scikit-learn's TF-IDF and logistic regression"),
}


def run_vader(posts: pd.DataFrame) -> None:
    """Score the texts of ``posts`` with VADER, row by row."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    posts["text"].map(SentimentIntensityAnalyzer().polarity_scores)


def run_pipeline(posts: pd.DataFrame) -> None:
    """Classify the texts of ``posts`` with the transformers pipeline."""
    import transformers

    classify = transformers.pipeline("text-classification", PIPELINE_MODEL, device="cpu")
    classify(posts["text"].tolist(), batch_size=32, truncation=True)


def run_tfidf(posts: pd.DataFrame) -> None:
    """Compute the mean TF-IDF weights of ``posts`` with scikit-learn."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    TfidfVectorizer(stop_words="english").fit_transform(posts["text"]).mean(axis=0)


def run_classifier(posts: pd.DataFrame) -> None:
    """Train and test TF-IDF with logistic regression on ``posts``."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline

    train, test = train_test_split(posts, test_size=0.2, random_state=0)
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(max_iter=1000))
    model.fit(train["text"], train["label"]).score(test["text"], test["label"])


def iter_peer_rows(
    directory: Path, sizes: Sequence[int], names: Sequence[str]
) -> Iterator[list[str]]:
    """Yield a row for each command in ``names`` and each size, timing whole processes."""
    for name, (peer, title) in _PEERS.items():
        for row_count in sizes if not names or name in names else ():
            if row_count != samples.DEMO_SIZE and (name != "train" or row_count <= _TRAINING_ROWS):
                files = samples.ensure_sample_files(directory, COMMANDS[name].kind, row_count)
                outcome = run_command(name, directory, row_count)
                yield [
                    f"`ewom {name}`",
                    f"{row_count:,}",
                    title,
                    *_compare_with_peer(peer, files, outcome),
                ]
    if (not names or "score" in names) and _has_pipeline():
        files = samples.ensure_sample_files(directory, "stocks", PIPELINE_ROWS)
        outcome = run_command("score", directory, PIPELINE_ROWS, "--model=accurate")
        job, title = "`ewom score --model accurate`", f"The transformers pipeline, {PIPELINE_MODEL}"
        yield [job, f"{PIPELINE_ROWS:,}", title, *_compare_with_peer("pipeline", files, outcome)]


def _compare_with_peer(peer: str, files: list[Path], outcome: Outcome) -> list[str]:
    """Time ``peer`` on ``files``; return cells for its time, our ``outcome`` and their ratio."""
    module = ["benchmarks.notebook"] if peer == "notebook" else ["benchmarks.peers", peer]
    peer_outcome = time_process([sys.executable, "-m", *module, *files])
    return [
        peer_outcome[1],
        outcome[1],
        f"{peer_outcome[0] / outcome[0]:.1f}×" if peer_outcome[0] and outcome[0] else "",
    ]


def _has_pipeline() -> bool:
    """Return whether ``PIPELINE_MODEL`` is in the local cache. A timing downloads nothing."""
    try:
        from huggingface_hub import try_to_load_from_cache
    except ImportError:
        return False
    return isinstance(try_to_load_from_cache(PIPELINE_MODEL, "config.json"), str)


if __name__ == "__main__":
    import pandas

    PEER_FUNCTIONS = (run_vader, run_pipeline, run_tfidf, run_classifier)
    (run_peer,) = (peer for peer in PEER_FUNCTIONS if peer.__name__ == f"run_{sys.argv[1]}")
    run_peer(pandas.read_csv(sys.argv[2]))
