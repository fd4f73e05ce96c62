import gzip

import numpy as np
import pytest

from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.text.embeddings import (
    EmbeddingSpace,
    compare_sentences,
    find_nearest_words,
    project_word_neighborhoods,
    solve_analogy,
)
from ewom_core.text.plot_labels import compute_label_positions
from ewom_core.text.vector_files import (
    BUNDLED_VECTORS_PATH,
    load_bundled_vectors,
    read_vectors,
    serialize_vectors,
)

VECTOR_FILE = b"king 1 1 0\nman 0 1 0\nwoman 0 0 1\nqueen 1 0 1\napple -1 0.2 0.2\n"


@pytest.fixture(scope="module")
def bundled_space():
    return EmbeddingSpace("ours", load_bundled_vectors())


def test_analogy_matches_known_cosine():
    word, cosine = solve_analogy(
        EmbeddingSpace("toy", read_vectors(VECTOR_FILE)), "King", "man", "woman"
    ).row(0)
    assert (word, cosine) == ("queen", pytest.approx(0.958568912147, abs=1e-6))


def test_neighbors_and_analogies_match_gensim(bundled_space):
    # From gensim 4.4.0's KeyedVectors.most_similar on the shipped vectors.
    expected_neighbors = {"refunded": 0.826756, "refunds": 0.820769, "reimbursed": 0.78593}
    expected_analogies = {"best": 0.812013, "greatest": 0.632875, "nicest": 0.628263}
    for actual, expected in [
        (find_nearest_words(bundled_space, "refund"), expected_neighbors),
        (solve_analogy(bundled_space, "worst", "bad", "good"), expected_analogies),
    ]:
        assert dict(actual.head(3).iter_rows()) == pytest.approx(expected, abs=1e-5)


def test_bundled_vectors_are_small_without_handles_and_have_expected_neighbors(bundled_space):
    assert BUNDLED_VECTORS_PATH.stat().st_size < 6e6
    assert not [word for word in bundled_space.vectors.words if "@" in word]
    for word, neighbor in {
        "bullish": "bearish",
        "refund": "reimbursement",
        "delayed": "cancelled",
    }.items():
        assert neighbor in find_nearest_words(bundled_space, word)["word"]
    with pytest.raises(InsufficientDataError, match="Try bullish"):
        find_nearest_words(bundled_space, "bullishh")


def test_embeddings_match_paraphrase_without_shared_words(bundled_space):
    texts = ["The staff were rude", "Impolite employees qqqzzz", "Investors expect higher profits"]
    similarity = compare_sentences(bundled_space, texts)
    assert similarity.cosines["tf_idf"].to_list() == [0, 0]
    assert similarity.cosines["embeddings"][0] > 0.6 > 0.2 > similarity.cosines["embeddings"][1]
    assert similarity.unknown_words == ["qqqzzz"]
    with pytest.raises(InsufficientDataError, match="no word with a vector"):
        compare_sentences(bundled_space, ["the of", "gold"])


def test_map_clusters_neighbors_and_separates_labels(bundled_space):
    points = project_word_neighborhoods(bundled_space, ["refund", "bullish"])
    x, y = compute_label_positions(
        points["x"], points["y"], list(points["word"]), column_count=100, line_count=17
    )
    nearest_seed = np.hypot((x[:, None] - x[:2]) / 100, (y[:, None] - y[:2]) / 17).argmin(axis=1)
    assert (nearest_seed[2:] == np.repeat([0, 1], 30)).mean() > 0.9
    assert len(set(zip(x, y, strict=True))) == points.height
    assert (
        project_word_neighborhoods(
            EmbeddingSpace("two", read_vectors(b"a 1 0\nb 0 1")), ["a"]
        ).height
        == 2
    )


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(VECTOR_FILE),
        b"5 3\n" + VECTOR_FILE.replace(b"\n", b" \r\n"),
        b"\xef\xbb\xbf" + VECTOR_FILE + b"King 9 9 9\n<pad> 0 0 0\n\n",
        serialize_vectors(read_vectors(VECTOR_FILE)),
    ],
)
def test_vector_file_variants_parse_identically(content):
    actual, expected = read_vectors(content), read_vectors(VECTOR_FILE)
    assert actual.words == expected.words
    np.testing.assert_array_equal(actual.vectors, expected.vectors)


def test_numbers_and_punctuation_are_parsed_as_words():
    assert read_vectors(b'1990 1 2\n" -1 .5\n# 1e-2 3\n. . . 1 1').words == [
        "1990",
        '"',
        "#",
        ". . .",
    ]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"text,label\nhi,1",
        VECTOR_FILE + b"pear 1 2",
        b"a 1 nan\nb 1 2",
        b"\xff\x00",
        b"a" * 20_000,
        gzip.compress(VECTOR_FILE)[:-9],
        b"a 0 0\nb 0 0",
    ],
)
def test_malformed_vector_file_is_rejected(content):
    with pytest.raises(InvalidInputError):
        read_vectors(content)
