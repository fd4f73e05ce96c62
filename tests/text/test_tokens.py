import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ewom_core.text.tokens import hash_tokens, tokenize_texts, tokenize_to_lists

TEXT_BATCHES = st.lists(st.text() | st.text("ab 1'\n.:)🚀❤é"), max_size=6).map(
    lambda texts: pl.Series(texts, dtype=pl.String)
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I DON’T like it", "i dont like it"),
        ("$TSLA up 12.5%!!! https://t.co/x @Ann", "$ticker up 00 . 0 % !!! @user"),
        ("moon🚀🚀now ❤️", "moon 🚀 🚀 now ❤"),
        ("good:) bad :-(", "good 🙂 bad 🙁"),
        ("#Café naïve", "café naïve"),
        (" \n", ""),
    ],
)
def test_tokenizer_produces_expected_tokens(text, expected):
    assert tokenize_to_lists(pl.Series([text])) == [expected.split()]


def test_negation_covers_three_words_and_stops_at_punctuation_or_text_end():
    tokens = tokenize_texts(pl.Series(["not a b c d", "isn't e, f", "never", "g"]))
    assert tokens.decode_tokens(np.flatnonzero(tokens.mark_negated())) == ["a", "b", "c", "e"]


def test_keys_match_python_integer_arithmetic():
    # Saved models hold these keys, so they can never change.
    def hash_integer(number):
        number = number * 0x9E3779B97F4A7C15 % 2**64
        return (number ^ number >> 32) * 0x9E3779B97F4A7C15 % 2**64

    def to_integer(data):
        return int.from_bytes(data, "little")

    long_key = to_integer(b"outperfo") ^ (hash_integer(to_integer(b"performs")) + 11) % 2**64
    assert hash_tokens(["up", "outperforms"]).tolist() == [
        hash_integer(to_integer(b"up")),
        hash_integer(long_key),
    ]


@given(TEXT_BATCHES)
def test_tokens_are_independent_of_batch(batch):
    assert tokenize_to_lists(batch) == [tokenize_to_lists(pl.Series([text]))[0] for text in batch]


@given(TEXT_BATCHES)
def test_keys_equal_hashes_of_decoded_tokens(batch):
    tokens = tokenize_texts(batch)
    assert tokens.keys.tolist() == hash_tokens(tokens.decode_tokens(slice(None))).tolist()
