"""Word-vector files: the bundled one, and the text format of GloVe, word2vec and fastText."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np

from ewom_core.errors import InvalidInputError
from ewom_core.text.vectors import WordVectors

BUNDLED_VECTORS_PATH = Path(__file__).with_name("posts_and_reviews.npz")

MAX_VOCABULARY_SIZE = 100_000
"""The files list words by descending frequency, and the remainder are mostly misspellings."""
MAX_DIMENSION_COUNT = 300

_MAX_LINE_LENGTH = 32 * MAX_DIMENSION_COUNT
_FORMAT_HINT = (
    "Each line must hold a word and then its numbers, separated by spaces, as in GloVe's text "
    "files. The file may be gzipped; unpack a zip first, and save binary vectors as text."
)


@cache
def load_bundled_vectors() -> WordVectors:
    """Load the vectors that were trained on finance posts, tweets, and app and hotel reviews."""
    with np.load(BUNDLED_VECTORS_PATH) as arrays:
        return WordVectors.from_arrays(arrays)


def read_vectors(content: bytes) -> WordVectors:
    """Parse the first ``MAX_VOCABULARY_SIZE`` lines of a text file's ``content``, gzipped or not.

    Words are lower-cased, and the first of any duplicates is used. Zero vectors are dropped.
    Raises ``InvalidInputError`` if the file is malformed or has too many dimensions.
    """
    values_by_word: dict[str, str] = {}
    try:
        for line in islice(_iter_lines(content), MAX_VOCABULARY_SIZE):
            if entry := re.fullmatch(r"(.+?)[ \t]+([-+]?\d*\.?\d.*)", line.strip()):
                values_by_word.setdefault(entry[1].lower(), entry[2])
            elif line.strip():
                raise ValueError(line)
        if len(values_by_word) < 2:
            raise ValueError("Too few words")
        vectors = np.loadtxt(values_by_word.values(), np.float32, comments=None, ndmin=2)
    except (ValueError, OSError, EOFError, zlib.error) as error:
        raise InvalidInputError(
            f"This file could not be read as word vectors. {_FORMAT_HINT}"
        ) from error
    if not 2 <= vectors.shape[1] <= MAX_DIMENSION_COUNT or not (np.abs(vectors) < 1e6).all():
        raise InvalidInputError(
            f"These vectors have {vectors.shape[1]:,} dimensions. They need 2 to "
            f"{MAX_DIMENSION_COUNT}, and finite values below 1e6. Choose another file."
        )
    # The cosine of a zero vector, such as a padding token's, is undefined.
    nonzero_rows = np.flatnonzero(np.linalg.norm(vectors, axis=1))
    if len(nonzero_rows) < 2:
        raise InvalidInputError("These vectors are all zero. Choose another file.")
    words = list(values_by_word)
    return WordVectors([words[row] for row in nonzero_rows], vectors[nonzero_rows])


def serialize_vectors(vectors: WordVectors) -> bytes:
    """Return ``vectors`` in word2vec's UTF-8 text format, with five decimal places."""
    lines = (
        " ".join([word, *(f"{number:.5f}" for number in row)])
        for word, row in zip(vectors.words, vectors.vectors.tolist(), strict=True)
    )
    return "\n".join(["{} {}".format(*vectors.vectors.shape), *lines, ""]).encode()


def _iter_lines(content: bytes) -> Iterator[str]:
    """Yield the lines of plain or gzipped UTF-8 ``content``, skipping a word2vec header.

    Raises ``InvalidInputError`` for a line that reaches ``_MAX_LINE_LENGTH`` characters.
    """
    raw = io.BytesIO(content)
    stream = gzip.GzipFile(fileobj=raw) if content.startswith(b"\x1f\x8b") else raw
    text = io.TextIOWrapper(stream, "utf-8-sig", newline="\n")
    for index, line in enumerate(iter(partial(text.readline, _MAX_LINE_LENGTH), "")):
        if len(line) == _MAX_LINE_LENGTH:
            raise InvalidInputError(
                f"Line {index + 1:,} is too long for a word and the maximum of "
                f"{MAX_DIMENSION_COUNT} dimensions. {_FORMAT_HINT}"
            )
        # word2vec's files have a header with the numbers of words and dimensions.
        if index or not re.fullmatch(r"\d+ \d+\s*", line):
            yield line
