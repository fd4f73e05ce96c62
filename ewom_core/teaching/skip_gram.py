"""Skip-gram (Mikolov et al., 2013) for teaching: its pairs, loss and gradient, and a full run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from ewom_core.analyses.terms.corpus import TermCorpus, build_corpus
from ewom_core.data.dataset import Dataset
from ewom_core.errors import InsufficientDataError
from ewom_core.options import Filters
from ewom_core.progress import Progress
from ewom_core.stages import Context, stage
from ewom_core.text.vectors import WordVectors, train_word_vectors
from ewom_core.text.word2vec import NEGATIVES_PER_PAIR, NOISE_EXPONENT
from ewom_core.text.words import split_into_words

EXAMPLE_VECTORS = np.array([[1, 0], [0.5, 0.5], [-1, 0], [0.2, 1]])
"""Two-dimensional vectors of a center word, its context word and two negative samples."""


def train_post_vectors(
    posts: Dataset, filters: Filters, *, progress: Progress | None = None, **hyperparameters: Any
) -> WordVectors:
    """Train word vectors on the ``posts`` that pass ``filters``.

    Duplicates are dropped, because reposts would overfit the vectors to one sentence. The
    ``hyperparameters`` and the errors are those of ``train_word_vectors``.
    """
    corpus = build_corpus(posts, filters)
    texts = corpus.documents["text"].gather(np.unique(corpus.words.first_occurrence))
    return train_word_vectors(
        texts.shuffle(0), tokenize=split_into_words, progress=progress, **hyperparameters
    )


def compute_noise_distribution(posts: Dataset, filters: Filters, context: Context) -> pl.DataFrame:
    """Return the distribution of negative samples for the ``posts`` that pass ``filters``.

    The columns are ``word``, its ``share`` of the tokens and its sampling ``probability``, most
    frequent first. Raises ``InsufficientDataError`` if the posts have no words.
    """
    return context.run(_build_noise_table, context.run(build_corpus, posts, filters))


@stage("Counting the words")
def _build_noise_table(corpus: TermCorpus) -> pl.DataFrame:
    """Return each word's share of ``corpus`` and negative-sampling probability, by frequency.

    Raises ``InsufficientDataError`` if ``corpus`` has no words.
    """
    words = corpus.words
    if not len(words.word_ids):
        raise InsufficientDataError(
            "The posts have no word to draw negative samples from. Load others."
        )
    counts = np.bincount(words.word_ids, minlength=len(words.vocabulary))
    weights = counts**NOISE_EXPONENT
    shares = {"share": counts / counts.sum(), "probability": weights / weights.sum()}
    return pl.DataFrame({"word": words.vocabulary, **shares}).sort(-pl.col("share"), "word")


def tokenize_sentence(sentence: str) -> list[str]:
    """Return the words of ``sentence``. Raises ``InsufficientDataError`` if they form no pair."""
    (words,) = split_into_words(pl.Series([sentence]))
    if len(words) < 2:
        raise InsufficientDataError(
            f"A pair needs two words, got {len(words)}. Type a longer sentence."
        )
    return words


def generate_training_pairs(
    words: Sequence[str], noise_distribution: pl.DataFrame, *, window: int, seed: int = 0
) -> pl.DataFrame:
    """Pair each of ``words`` with each word at most ``window`` positions away.

    Return ``center_index``, ``center``, ``context`` and ``negatives``, a list drawn from
    ``noise_distribution`` using ``seed``. As in gensim, a draw of the context word is skipped.
    """
    pairs = [
        (center_index, center, words[index])
        for center_index, center in enumerate(words)
        for index in range(len(words))
        if 0 < abs(index - center_index) <= window
    ]
    draws = np.random.default_rng(seed).choice(
        noise_distribution.height,
        (len(pairs), NEGATIVES_PER_PAIR),
        p=noise_distribution["probability"].to_numpy(),
    )
    rows = [
        (*pair, [word for word in noise_distribution["word"].gather(indices) if word != pair[2]])
        for pair, indices in zip(pairs, draws, strict=True)
    ]
    schema = {"center_index": int, "center": str, "context": str, "negatives": list[str]}
    return pl.DataFrame(rows, schema, orient="row")


def explain_negative_sampling(noise_distribution: pl.DataFrame) -> str:
    """Return a sentence on the draws from ``noise_distribution``, quoting its first word."""
    word, share, probability = noise_distribution.row(0)
    return (
        f"For each, skip-gram must tell the real context word from {NEGATIVES_PER_PAIR} negative "
        f"samples, drawn from the loaded posts by their count to the power {NOISE_EXPONENT}: "
        f"“{word}” is {share:.1%} of the words and {probability:.1%} of the draws."
    )


def compute_pair_losses(vectors: ArrayLike) -> NDArray[np.float64]:
    """Return the terms of one pair's loss: −ln σ(u·v), then −ln σ(−n·v) for each negative n.

    The rows of ``vectors`` are the center word's v, the context word's u, then the negatives'.
    """
    center, *outputs = np.asarray(vectors, float)
    signs = np.where(np.arange(len(outputs)) == 0, 1, -1)
    return np.logaddexp(0, -signs * (np.array(outputs) @ center))


def run_gradient_descent(
    vectors: ArrayLike, *, step_count: int, learning_rate: float = 0.1
) -> NDArray[np.float64]:
    """Minimize the loss of ``compute_pair_losses`` for ``step_count`` steps from ``vectors``.

    Return the trajectory, indexed by step (from 0, the input), vector and dimension.
    """
    trajectory = [np.asarray(vectors, float)]
    for _ in range(step_count):
        center, outputs = trajectory[-1][0], trajectory[-1][1:]
        errors = 1 / (1 + np.exp(-outputs @ center)) - (np.arange(len(outputs)) == 0)
        gradient = np.vstack([errors @ outputs, np.outer(errors, center)])
        trajectory.append(trajectory[-1] - learning_rate * gradient)
    return np.array(trajectory)
