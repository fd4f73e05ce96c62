import numpy as np
import pandas as pd
import pytest

from ewom_core.data.reader import read_dataset
from ewom_core.options import Filters
from ewom_core.stages import Context
from ewom_core.teaching import skip_gram


def compute_loss(vectors):
    return skip_gram.compute_pair_losses(vectors).sum()


def test_loss_matches_known_value_and_gradient_matches_finite_differences():
    vectors = skip_gram.EXAMPLE_VECTORS
    assert compute_loss(vectors) == pytest.approx(1.58547754108, abs=1e-10)
    deltas = 1e-6 * np.eye(vectors.size).reshape(-1, *vectors.shape)
    expected = [(compute_loss(vectors + d) - compute_loss(vectors - d)) / 2e-6 for d in deltas]
    step = vectors - skip_gram.run_gradient_descent(vectors, step_count=1, learning_rate=1)[1]
    np.testing.assert_allclose(step.ravel(), expected, atol=1e-7)


def test_pairs_respect_window_and_negatives_exclude_context_word():
    posts = read_dataset(pd.DataFrame({"text": ["big " * 16 + "small"]}))
    noise = skip_gram.compute_noise_distribution(posts, Filters(), Context())
    # 16 ** 0.75 = 8.
    assert noise["probability"].to_list() == pytest.approx([8 / 9, 1 / 9])
    pairs = skip_gram.generate_training_pairs(["one", "big", "red", "dog"], noise, window=2)
    assert pairs.height == 10
    assert pairs.filter(center_index=0)["context"].to_list() == ["big", "red"]
    assert all(word not in negatives for word, negatives in pairs["context", "negatives"].rows())
