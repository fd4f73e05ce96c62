"""Validate the text methods: TF-IDF, the term comparison's false positives, topics and vectors.

Run: python -m benchmarks.text_methods DATA_DIRECTORY [GLOVE_FILE]
"""

import argparse
import timeit
from collections.abc import Callable
from pathlib import Path

import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

from ewom_core.data.cleaning.post_checks import repair_airline_text
from ewom_core.data.reader import read_dataset
from ewom_core.teaching.bilstm_trace import load_bilstm_token_vectors
from ewom_core.teaching.lecture_chain import ChainTraining, read_training_labels
from ewom_core.text.embeddings import EmbeddingSpace, find_nearest_words, solve_analogy
from ewom_core.text.options import TermCountingParameters
from ewom_core.text.terms import count_terms
from ewom_core.text.tfidf import TfidfMatrix
from ewom_core.text.topics import build_topic_table, fit_topic_model
from ewom_core.text.vector_files import load_bundled_vectors, read_vectors
from ewom_core.text.words import split_into_words, tokenize_words
from tests.simulations.terms import estimate_false_positive_rate


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the shortest of three timings of ``function``, in seconds."""
    return min(timeit.repeat(function, number=1, repeat=3))


def compare_with_scikit_learn(texts: pl.Series, ngrams: tuple[int, int]) -> None:
    """Print the speed-up over ``TfidfVectorizer`` on ``texts``, and the largest weight error."""

    def compute_tfidf() -> TfidfMatrix:
        tfidf = TfidfMatrix(count_terms(tokenize_words(texts), TermCountingParameters(ngrams)))
        assert tfidf.matrix.nnz  # The weights are computed on first access.
        return tfidf

    tfidf, seconds, strings = compute_tfidf(), measure_seconds(compute_tfidf), texts.to_list()
    reference_seconds = measure_seconds(
        lambda: TfidfVectorizer(ngram_range=ngrams).fit_transform(strings)
    )
    reference = TfidfVectorizer(ngram_range=ngrams, token_pattern=r"\S+", lowercase=False)
    expected = reference.fit_transform(" ".join(words) for words in split_into_words(texts))
    columns = [reference.vocabulary_[term] for term in tfidf.term_counts.terms]
    max_error = abs(tfidf.matrix - expected[:, columns]).max()
    print(
        f"Terms of {ngrams[0]} to {ngrams[1]} words: {reference_seconds / seconds:.1f} times as "
        f"fast as TfidfVectorizer; on the same tokens, weights differ by at most {max_error:.0e}"
    )


def print_airline_topics(tweets: pl.DataFrame) -> None:
    """Print each topic of ``tweets`` with CrowdFlower's most frequent complaint reason in it."""
    model, refitted = (fit_topic_model(tokenize_words(tweets["text"])) for _ in range(2))
    print("The same topics on a second run:", model.assignments.equals(refitted.assignments))
    complaints = tweets.hstack(model.assignments).drop_nulls("negativereason")
    for topic, share in build_topic_table(model, tweets)["topic", "share"].iter_rows():
        reasons = complaints.filter(topic=topic)["negativereason"]
        reason, reason_share = reasons.value_counts(sort=True, normalize=True).row(0)
        print(f"  {topic:30} {share:4.0%} of tweets; {reason_share:4.0%} of complaints: {reason}")


def evaluate_word_vectors(space: EmbeddingSpace, labeled_texts: pl.DataFrame) -> None:
    """Print an analogy and neighbours in ``space``, and a BiLSTM's scores on ``labeled_texts``."""
    answer = solve_analogy(space, "king", "man", "woman").row(0)
    print(f"{space.name}: king − man + woman =", answer)
    for word in ("bullish", "refund", "delayed"):
        print(f"  {word}: {', '.join(find_nearest_words(space, word, limit=5)['word'])}")
    metrics = ChainTraining(labeled_texts, space.vectors).train_bilstm().result.frames["metrics"]
    scores = pl.col("accuracy", "macro_f1", "macro_f1_low", "macro_f1_high").round(3)
    print(metrics.select("model", scores))


def main() -> None:
    """Run every validation on the data directory that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("glove_file", type=Path, nargs="?")
    arguments = parser.parse_args()
    directory = arguments.data_directory
    stocknet = pl.read_csv(directory / "stocks/stocknet/tweets.csv.gz", infer_schema=False)["text"]
    for ngrams in ((1, 1), (1, 2)):
        compare_with_scikit_learn(stocknet, ngrams)
    tweets = pl.read_csv(directory / "brands/airline/Tweets.csv", infer_schema=False)
    tweets = tweets.with_columns(repair_airline_text(pl.col("text")))
    for share in (0.5, 0.1, 0.01):
        rate = estimate_false_positive_rate(tweets["text"], split_count=200, share=share)
        print(f"A random {share:.0%} of the airline tweets against the rest: {rate:.1%} differ")
    print_airline_topics(tweets)
    labels_path = next(directory.glob("stocks/lecture/tweets_labelled_*"))
    labeled_texts = read_training_labels(read_dataset(labels_path))
    vectors = {"Posts and reviews": load_bundled_vectors(), "Finance": load_bilstm_token_vectors()}
    if arguments.glove_file:
        vectors["GloVe"] = read_vectors(arguments.glove_file.read_bytes())
    for name, word_vectors in vectors.items():
        evaluate_word_vectors(EmbeddingSpace(name, word_vectors), labeled_texts)


if __name__ == "__main__":
    main()
