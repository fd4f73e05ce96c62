import numpy as np
import pytest
import torch

from ewom_core.text import word2vec
from ewom_core.text.word2vec import train_skip_gram

SETTINGS = {"dimensions": 10, "window": 2, "min_count": 2, "epochs": 5, "seed": 0, "progress": None}


def train_vectors(sentences, **overrides):
    return train_skip_gram(sentences, **(SETTINGS | overrides))


def make_topic_sentences(topic_count=2, sentence_count=2000):
    """Return sentences whose words, named ``topic_index``, all belong to one topic."""
    indices = np.random.default_rng(0).integers(10, size=(sentence_count, 8))
    return [
        [f"{row % topic_count}_{index}" for index in indices[row]] for row in range(len(indices))
    ]


@pytest.mark.parametrize("topic_count", [2, 20])
def test_nearest_neighbors_recover_planted_topics(topic_count):
    words, vectors = train_vectors(make_topic_sentences(topic_count))

    unit_vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    neighbors = (-unit_vectors @ unit_vectors.T).argsort(axis=1)[:, :10]
    topics = np.array([word.split("_")[0] for word in words])
    assert len(words) == 10 * topic_count
    assert (topics[neighbors] == topics[:, None]).all()


def test_seed_determines_vectors():
    sentences = make_topic_sentences(sentence_count=200)
    expected = train_vectors(sentences)[1]

    assert np.array_equal(train_vectors(sentences)[1], expected)
    assert not np.array_equal(train_vectors(sentences, seed=1)[1], expected)


def test_words_are_sorted_by_frequency_and_filtered_by_min_count():
    words, vectors = train_vectors([["rare", "b", "a"], [], ["a", "b", "a"]])

    assert words == ["a", "b"]
    assert (vectors.shape, vectors.dtype) == ((2, 10), np.float32)


@pytest.mark.parametrize("sentences", [[], [[]], [["one"], ["two"]]])
def test_empty_vocabulary_returns_no_words(sentences):
    words, vectors = train_vectors(sentences)

    assert words == []
    assert vectors.shape == (0, 10)


@pytest.mark.parametrize("name", ["dimensions", "window", "epochs"])
def test_setting_below_one_is_rejected(name):
    with pytest.raises(ValueError, match=f"{name} must be at least 1, got 0"):
        train_vectors([["a", "a"]], **{name: 0})


def test_progress_is_reported_for_each_chunk_and_reaches_total(monkeypatch):
    monkeypatch.setattr(word2vec, "CHUNK_SIZE", 400)
    calls = []
    train_vectors(
        make_topic_sentences(sentence_count=200), progress=lambda *call: calls.append(call)
    )

    assert calls == [(completed, 8000) for completed in range(400, 8001, 400)]


def test_torch_state_is_unchanged_after_completion_and_cancellation():
    def cancel_training(completed, total):
        raise InterruptedError

    sentences = make_topic_sentences(sentence_count=200)
    thread_count, rng_state = torch.get_num_threads(), torch.get_rng_state()

    train_vectors(sentences)
    with pytest.raises(InterruptedError):
        train_vectors(sentences, progress=cancel_training)

    assert torch.get_num_threads() == thread_count
    assert torch.equal(torch.get_rng_state(), rng_state)


@pytest.mark.parametrize(
    "sentences",
    [
        pytest.param([["a", "a"]], id="two tokens"),
        pytest.param([["a"]] * 100, id="no pairs"),
        pytest.param([["a"] * 50_000], id="one word"),
        pytest.param([["buy", "the", "dip"]] * 10_000, id="one sentence"),
        # These words are too rare overall to be subsampled, yet each fills whole batches.
        pytest.param([[f"a{row // 20}", f"b{row // 20}"] * 5 for row in range(4000)], id="bursts"),
    ],
)
def test_repetitive_corpus_does_not_diverge(sentences):
    _, vectors = train_vectors(sentences, window=10)

    assert np.linalg.norm(vectors, axis=1).max() < 10


def test_pairs_respect_window_and_sentence_boundaries():
    tokens = np.arange(10_001, dtype=np.int32)
    inputs, outputs, weights = word2vec._build_blocks(
        tokens, tokens // 50, 4, np.array([0.25, 1.0]), np.random.default_rng(0)
    )
    span = outputs.shape[1] - word2vec.NEGATIVES_PER_BLOCK
    blocks, rows, columns = weights[..., :span].nonzero()
    first, second = inputs[blocks, rows], outputs[blocks, columns]

    assert np.array_equal(first // 50, second // 50)
    # A radius uniform on 1..4 includes distance d with probability (5 - d) / 4.
    expected = [0] + [200 * 2 * (50 - d) * (5 - d) / 4 for d in range(1, 5)]
    assert np.bincount(abs(first - second)) == pytest.approx(expected, rel=0.05)
    assert weights[..., span:].sum() == pytest.approx(5 * len(first), rel=1e-3)
    assert outputs[:, span:].mean() == pytest.approx(0.75, abs=0.02)


def test_pair_skips_negative_equal_to_its_output_word():
    zeros = np.zeros(20, np.int32)
    *_, weights = word2vec._build_blocks(zeros, zeros, 2, np.array([1.0]), np.random.default_rng(0))

    assert weights.any()
    assert not weights[..., -word2vec.NEGATIVES_PER_BLOCK :].any()


@pytest.mark.parametrize("weight_scale", [1, 1000], ids=["below limit", "above limit"])
def test_update_matches_autograd(weight_scale):
    rng = np.random.default_rng(0)
    output_count = 4 + word2vec.NEGATIVES_PER_BLOCK
    matrices = [torch.tensor(rng.normal(size=(6, 5)), requires_grad=True) for _ in range(2)]
    inputs = torch.tensor([[0, 1, 1], [2, 0, 3]])
    outputs = torch.tensor(rng.integers(6, size=(2, output_count)))
    weights = torch.tensor(weight_scale * rng.random((2, 3, output_count)))
    scores = torch.einsum("bid,bjd->bij", matrices[0][inputs], matrices[1][outputs])
    labels = (torch.arange(output_count) < 4).double().expand_as(scores)
    torch.nn.functional.binary_cross_entropy_with_logits(
        scores, labels, weights, reduction="sum"
    ).backward()

    updated = [matrix.detach().clone() for matrix in matrices]
    word2vec._update_vectors(*updated, inputs, outputs, weights, 0.025)

    weight_limit = 6 * word2vec.MAX_PAIRS_PER_WORD
    for actual, matrix, indices in zip(
        updated, matrices, (inputs[:, :, None], outputs[:, None]), strict=True
    ):
        for word in range(6):
            scale = weight_limit / max(weight_limit, (weights * (indices == word)).sum())
            expected = matrix[word] - 0.025 * scale * matrix.grad[word]
            torch.testing.assert_close(actual[word], expected)
