"""Queries on word vectors: nearest neighbours, analogies, projections and sentence similarity."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count, format_list
from ewom_core.text.options import TermCountingParameters
from ewom_core.text.stop_words import STOP_WORDS
from ewom_core.text.terms import count_terms
from ewom_core.text.tfidf import TfidfMatrix
from ewom_core.text.vectors import WordVectors
from ewom_core.text.words import tokenize_words

MAX_SEED_WORD_COUNT = 12
_MAP_WORD_COUNT = 72


@dataclass(frozen=True, eq=False)
class EmbeddingSpace:
    """A named set of word vectors, queried by cosine similarity."""

    name: str
    vectors: WordVectors

    @cached_property
    def unit_vectors(self) -> NDArray[np.float32]:
        """The vectors, each scaled to length 1."""
        return self.vectors.vectors / np.linalg.norm(self.vectors.vectors, axis=1, keepdims=True)

    @cached_property
    def _index_by_word(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.vectors.words)}

    def find_word_index(self, word: str) -> int | None:
        """Return the row of ``word``, or None if it has no vector.

        Case is ignored. A word that is absent is retried without apostrophes and a leading "#".
        """
        normalized = word.strip().lower().replace("’", "'").replace("\ufe0f", "")
        fallback = normalized.replace("'", "").removeprefix("#")
        return self._index_by_word.get(normalized, self._index_by_word.get(fallback))

    def require_word_index(self, word: str) -> int:
        """Return the row of ``word``, as ``find_word_index`` does.

        Raises ``InvalidInputError`` if it is not a single word, and ``InsufficientDataError``,
        suggesting close spellings, if it has no vector.
        """
        if (index := self.find_word_index(word)) is not None:
            return index
        if len(word.split()) != 1:
            raise InvalidInputError(
                f"`word` must be a single word, got {word!r}: each vector represents one word."
            )
        matches = difflib.get_close_matches(word.lower(), self.vectors.words[:30_000], 3, 0.75)
        raise InsufficientDataError(
            f"“{word}” is not among the {format_count(len(self.vectors.words), 'word')} of "
            f"“{self.name}”: it was absent or too rare in the training texts. "
            f"Try {format_list(matches or self.list_common_words(3), conjunction='or')}."
        )

    def list_common_words(self, limit: int) -> list[str]:
        """Return the ``limit`` most frequent content words, or any words if there are none."""
        content_words = [
            word
            for word in self.vectors.words[:2000]
            if word.isalpha() and len(word) > 2 and word not in STOP_WORDS
        ]
        return (content_words or self.vectors.words)[:limit]


def find_nearest_words(space: EmbeddingSpace, word: str, *, limit: int = 10) -> pl.DataFrame:
    """Return the ``limit`` nearest neighbours of ``word``, as ``word`` and cosine ``similarity``.

    Raises ``EwomError`` if ``word`` has no vector in ``space``.
    """
    index = space.require_word_index(word)
    return _rank_by_cosine(space, space.unit_vectors[index], [index], limit)


def solve_analogy(
    space: EmbeddingSpace, start: str, minus: str, plus: str, *, limit: int = 5
) -> pl.DataFrame:
    """Return the ``limit`` words nearest to ``start`` − ``minus`` + ``plus``, other than those.

    The sum is of unit vectors. The columns and errors are those of ``find_nearest_words``.
    """
    indices = [space.require_word_index(word) for word in (start, minus, plus)]
    target = np.array([1, -1, 1], np.float32) @ space.unit_vectors[indices]
    return _rank_by_cosine(space, target, indices, limit)


def project_analogy(
    space: EmbeddingSpace, start: str, minus: str, plus: str, answer: str
) -> pl.DataFrame:
    """Project the four words onto the plane through ``start``, ``minus`` and ``plus``.

    Return ``word``, ``x`` and ``y``, in the order of the arguments, with ``minus`` at the origin.
    """
    words = [start, minus, plus, answer]
    points = space.unit_vectors[[space.require_word_index(word) for word in words]]
    offsets = points - points[1]
    basis, triangular = np.linalg.qr(offsets[[0, 2]].T)
    x, y = (offsets @ basis * np.where(triangular.diagonal() < 0, -1, 1)).T
    return pl.DataFrame({"word": words, "x": x, "y": y})


def project_word_neighborhoods(space: EmbeddingSpace, seed_words: Sequence[str]) -> pl.DataFrame:
    """Project ``seed_words`` and their nearest neighbours to two dimensions with t-SNE.

    Return ``word``, ``x``, ``y`` and ``is_seed``, the seed words first. Raises ``EwomError`` if
    one has no vector, or unless there are 1 to ``MAX_SEED_WORD_COUNT`` distinct ones.
    """
    from sklearn.manifold import TSNE

    seed_indices = list(dict.fromkeys(map(space.require_word_index, seed_words)))
    if not 1 <= len(seed_indices) <= MAX_SEED_WORD_COUNT:
        raise InvalidInputError(
            f"A map needs 1 to {MAX_SEED_WORD_COUNT} seed words, got {len(seed_indices)}."
        )
    seeds = [space.vectors.words[index] for index in seed_indices]
    neighbor_count = min(_MAP_WORD_COUNT // len(seeds) - 1, 30)
    neighbors = [
        word
        for seed in seeds
        for word in find_nearest_words(space, seed, limit=neighbor_count)["word"]
    ]
    words = list(dict.fromkeys([*seeds, *neighbors]))
    # A high perplexity keeps clusters loose, which leaves room for the labels.
    tsne = TSNE(perplexity=len(words) / 3, method="exact", max_iter=400, random_state=0)
    x, y = tsne.fit_transform(space.unit_vectors[list(map(space.require_word_index, words))]).T
    table = pl.DataFrame({"word": words, "x": x, "y": y})
    return table.with_columns(is_seed=pl.col("word").is_in(seeds))


@dataclass(frozen=True, slots=True)
class SentenceSimilarity:
    """The similarity of the first sentence to each of the others."""

    cosines: pl.DataFrame
    """``text``, ``tf_idf`` and ``embeddings``."""
    pairs: pl.DataFrame
    """The ``similarity`` of each ``word`` of the first sentence to each ``other`` word."""
    unknown_words: list[str]


def compare_sentences(space: EmbeddingSpace, sentences: Sequence[str]) -> SentenceSimilarity:
    """Compare the first of ``sentences`` with the others, by TF-IDF and by mean word vector.

    Both omit stop words. Word vectors share a common direction, which would make any two
    sentences similar, so the vocabulary's mean vector is subtracted first. Raises
    ``InsufficientDataError`` if a sentence has no word with a vector in ``space``.
    """
    words = tokenize_words(pl.Series(sentences, dtype=pl.String))
    content_words = [[word for word in row if word not in STOP_WORDS] for row in words.to_lists()]
    word_indices = [
        {word: index for word in row if (index := space.find_word_index(word)) is not None}
        for row in content_words
    ]
    for sentence, indices in zip(sentences, word_indices, strict=True):
        if not indices:
            raise InsufficientDataError(
                f"“{sentence[:80]}” has no word with a vector in “{space.name}”, excluding stop "
                "words. Use more frequent words, or other vectors."
            )
    unit_vectors = space.unit_vectors
    means = np.array([unit_vectors[list(each.values())].mean(axis=0) for each in word_indices])
    means -= unit_vectors.mean(axis=0)
    means /= np.linalg.norm(means, axis=1, keepdims=True).clip(min=1e-9)
    weights = TfidfMatrix(
        count_terms(words, TermCountingParameters(stop_words="remove"))
    ).matrix.toarray()
    cosines = {"tf_idf": weights[1:] @ weights[0], "embeddings": means[1:] @ means[0]}
    other_indices = {word: index for each in word_indices[1:] for word, index in each.items()}
    pairs = [
        (word, other, float(unit_vectors[index] @ unit_vectors[other_index]))
        for word, index in word_indices[0].items()
        for other, other_index in other_indices.items()
    ]
    return SentenceSimilarity(
        pl.DataFrame({"text": sentences[1:], **cosines}),
        pl.DataFrame(pairs, ["word", "other", "similarity"], orient="row"),
        sorted(set().union(*content_words).difference(*word_indices)),
    )


def _rank_by_cosine(
    space: EmbeddingSpace, target: NDArray[np.float32], excluded_indices: list[int], limit: int
) -> pl.DataFrame:
    """Return the ``limit`` words most similar to ``target``, skipping ``excluded_indices``.

    Raises ``InsufficientDataError`` if no word remains.
    """
    cosines = space.unit_vectors @ target / max(float(np.linalg.norm(target)), 1e-9)
    order = np.argsort(-cosines, kind="stable")[: limit + len(excluded_indices)]
    indices = [index for index in order if index not in excluded_indices][:limit]
    if not indices:
        raise InsufficientDataError(
            f"“{space.name}” has no other word. Train vectors on more posts."
        )
    return pl.DataFrame(
        {"word": [space.vectors.words[index] for index in indices], "similarity": cosines[indices]}
    )
