"""Inference with the linear model."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from ewom_core.labels import LABELS
from ewom_core.sentiment.models.linear import (
    QUANTIZATION_STEP,
    LinearModel,
    hash_words,
    load_fast_model,
)
from ewom_core.sentiment.models.trained import encode_deltas
from ewom_core.text.tokens import hash_tokens


def test_score_matches_hand_calculation():
    arrays = {
        "gaps": encode_deltas(hash_words(hash_tokens(["good"]), negated=False)),
        "pulls": np.array([[-1 / QUANTIZATION_STEP, 2 / QUANTIZATION_STEP]], np.int16),
        "bias": np.array([0, 0.5, 0]),
    }
    actual = LinearModel("one word", arrays).predict_probabilities(
        pl.Series(["good good day"]), "general"
    )
    # Two occurrences, divided by the square root of four tokens, including the start token.
    assert actual[0] == pytest.approx(softmax([-1, 0.5, 2]))


@pytest.mark.parametrize(
    ("domain", "text", "label"),
    [
        ("general", "The room was good", "positive"),
        ("general", "The room wasn’t good", "negative"),
        ("general", "I do not like it", "negative"),
        ("general", "The meeting is on Tuesday", "neutral"),
        ("general", "😡", "negative"),
        ("general", "my order😍", "positive"),
        ("general", "my order :(", "negative"),
        ("finance", "$ABC to the moon🚀", "positive"),
        ("finance", "$ABC 📉", "negative"),
        ("finance", "Loading up on $ABC puts", "negative"),
        ("finance", "$ABC BEATS ESTIMATES, RAISES GUIDANCE", "positive"),
        ("finance", "$ABC to present at investor conference", "neutral"),
    ],
)
def test_fast_model_classifies_simple_texts(domain, text, label):
    assert (
        LABELS[load_fast_model().predict_probabilities(pl.Series([text]), domain).argmax()] == label
    )


@given(st.lists(st.text() | st.sampled_from(["not", "good", "", "no good :)"]), min_size=1))
def test_scores_are_independent_of_batch(texts):
    batched = load_fast_model().predict_probabilities(pl.Series(texts), "general")
    unbatched = [
        load_fast_model().predict_probabilities(pl.Series([text]), "general")[0] for text in texts
    ]
    assert np.array_equal(batched, unbatched)
    assert batched.sum(axis=1) == pytest.approx(1)


def test_large_and_empty_batches_preserve_rows():
    texts = ["awful", "lovely", "a table"]
    expected = load_fast_model().predict_probabilities(pl.Series(texts), "general")
    actual = load_fast_model().predict_probabilities(pl.Series(texts * 4000), "general")
    assert np.array_equal(actual, np.tile(expected, (4000, 1)))
    assert load_fast_model().predict_probabilities(
        pl.Series([], dtype=pl.String), "general"
    ).shape == (0, 3)


def test_scoring_imports_no_heavy_library():
    script = (
        "import sys, polars; from ewom_core.sentiment.models.linear import load_fast_model;"
        "load_fast_model().predict_probabilities(polars.Series(['up']), 'finance');"
        "print(*{'sklearn', 'scipy', 'pandas', 'torch', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""
