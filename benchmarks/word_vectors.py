"""Skip-gram against gensim: training time and top-ten neighbour overlap, as a Markdown table.

Run: python -m benchmarks.word_vectors SENTENCES_FILE --peer-python PATH [--window N]

SENTENCES_FILE is UTF-8, with one sentence per line and a space between tokens.
"""

import argparse
import importlib
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ewom_core.text.word2vec import train_skip_gram

NEIGHBOUR_COUNT = 10
QUERY_COUNT = 1000

PEER_SCRIPT = """
import json, sys, time
import numpy as np
from gensim.models import Word2Vec

sentences, settings = json.load(sys.stdin)
start = time.perf_counter()
model = Word2Vec(sg=1, **settings)
model.build_vocab(sentences)
model.train(sentences, total_examples=len(sentences), epochs=model.epochs)
seconds = time.perf_counter() - start
np.savez(sys.argv[1], words=model.wv.index_to_key, vectors=model.wv.vectors, seconds=seconds)
"""


@dataclass(frozen=True)
class TrainingRun:
    """The vector of each word, and the wall time of vocabulary building and training."""

    vectors: dict[str, NDArray[np.float32]]
    seconds: float


def read_sentences(path: Path) -> list[list[str]]:
    """Return the tokens of each line of ``path``. A token may contain non-ASCII whitespace."""
    lines = path.read_bytes().splitlines()
    return [[token.decode() for token in line.split()] for line in lines]


def run_gensim(peer_python: Path, sentences: list[list[str]], **settings: int) -> TrainingRun:
    """Train on ``sentences`` in ``peer_python``, passing ``settings`` to gensim's Word2Vec.

    Raises:
        subprocess.CalledProcessError: If the interpreter has no gensim or training fails.
    """
    with tempfile.TemporaryDirectory() as output_directory:
        path = Path(output_directory) / "vectors.npz"
        payload = json.dumps([sentences, settings]).encode()
        subprocess.run([peer_python, "-c", PEER_SCRIPT, path], input=payload, check=True)
        with np.load(path) as saved:
            vectors = dict(zip(saved["words"].tolist(), saved["vectors"], strict=True))
            return TrainingRun(vectors, float(saved["seconds"]))


def find_neighbours(
    run: TrainingRun, words: list[str], queries: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Return, for each index in ``queries``, the indices of its nearest ``words`` by cosine."""
    vectors = np.array([run.vectors[word] for word in words])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    distances = -vectors[queries] @ vectors.T
    distances[np.arange(len(queries)), queries] = np.inf
    return distances.argpartition(NEIGHBOUR_COUNT)[:, :NEIGHBOUR_COUNT].copy()


def compute_overlap(first: NDArray[np.intp], second: NDArray[np.intp]) -> float:
    """Return the mean fraction of a row of ``first`` that is in the same row of ``second``."""
    return float((first[:, :, None] == second[:, None]).any(axis=2).mean())


def main() -> None:
    """Train both implementations on the given sentences file, and print the comparison table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences_file", type=Path)
    parser.add_argument("--peer-python", type=Path, required=True, help="a Python with gensim")
    parser.add_argument("--dimensions", type=int, default=100)
    parser.add_argument("--window", type=int, default=2)
    parser.add_argument("--min-count", type=int, default=2)
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()
    sentences = read_sentences(arguments.sentences_file)
    settings = {name: getattr(arguments, name) for name in ("window", "min_count", "epochs")}

    def run_peer(seed: int, workers: int) -> TrainingRun:
        options = {"vector_size": arguments.dimensions, "seed": seed, "workers": workers}
        return run_gensim(arguments.peer_python, sentences, **options, **settings)

    start = time.perf_counter()
    importlib.import_module("torch")
    import_seconds = time.perf_counter() - start

    # Every run has its own seed: equal seeds give equal initial vectors, which inflates overlap.
    start = time.perf_counter()
    words, vectors = train_skip_gram(sentences, dimensions=arguments.dimensions, seed=0, **settings)
    torch_run = TrainingRun(dict(zip(words, vectors, strict=True)), time.perf_counter() - start)
    if len(words) <= NEIGHBOUR_COUNT:
        parser.error(f"the vocabulary needs more than {NEIGHBOUR_COUNT} words, got {len(words)}")
    reference = run_peer(seed=1, workers=1)
    runs = {
        "torch": torch_run,
        "gensim, second seed": run_peer(seed=2, workers=1),
        "gensim, 2 workers": run_peer(seed=3, workers=2),
    }

    query_count = min(QUERY_COUNT, len(words))
    sample = np.random.default_rng(0).choice(len(words), query_count, replace=False)
    query_sets = np.arange(query_count), sample
    expected = [find_neighbours(reference, words, queries) for queries in query_sets]
    print(f"{sum(map(len, sentences)):,} tokens, {len(words):,} words, {settings}")
    print(f"Importing torch takes {import_seconds:.1f} s, which the table excludes.\n")
    print(f"|Trainer|Seconds|Time ratio|Overlap, top {query_count:,} words|Overlap, random words|")
    print("|---|---|---|---|---|")
    print(f"|gensim, reference|{reference.seconds:.1f}|1.00|||")
    for name, run in runs.items():
        overlaps = "|".join(
            f"{compute_overlap(find_neighbours(run, words, queries), neighbours):.3f}"
            for queries, neighbours in zip(query_sets, expected, strict=True)
        )
        print(f"|{name}|{run.seconds:.1f}|{run.seconds / reference.seconds:.2f}|{overlaps}|")


if __name__ == "__main__":
    main()
