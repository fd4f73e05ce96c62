"""Training of the linear model: penalized softmax regression over hashed features."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from ewom_core.sentiment.models.linear import (
    BUCKET_BITS,
    QUANTIZATION_STEP,
    hash_features,
    hash_words,
)
from ewom_core.sentiment.models.trained import ModelArrays, encode_deltas
from ewom_core.sentiment.training.splits import build_absent_class_mask
from ewom_core.text.tokens import TokenBatch, hash_tokens, tokenize_texts, tokenize_to_lists

MAX_ROUNDS = 40
_STEPS_PER_ROUND = 5

POSITIVE_EMOJI = "😀😁😃😄😊🙂☺😍🥰😘😎🤩🥳🤗😋❤♥💕💖💙💚💜👍👌👏🙌💪🎉✨💯🚀📈🤑💰💎🟢⬆"
NEGATIVE_EMOJI = "😞😟🙁☹😢😭😠😡🤬😤😒🙄😩😫😖😣😔😕😰😨😱🤢🤮💔👎💩🤡🤦🖕📉🩸🔻⬇"


@dataclass(frozen=True, slots=True)
class PriorScales:
    """The standard deviation of the zero-mean normal prior on each kind of weight."""

    unigram: float = 2.5
    bigram: float = 3.0
    skip_bigram: float = 2.0
    character_ngram: float = 1.5
    lexicon: float = 10.0


def fit_linear(
    rows: pl.DataFrame,
    *,
    prior_scales: PriorScales,
    on_round: Callable[[ModelArrays], None] | None = None,
) -> ModelArrays:
    """Fit ``class`` on ``text`` in ``rows``, by ``weight``, and return a ``LinearModel``'s arrays.

    Classes absent from a row's ``set`` are masked, so a set without neutral is no evidence about
    neutral. Each set has its own bias, and the model keeps that of the first row's set.
    ``on_round`` receives the intermediate arrays, at most ``MAX_ROUNDS`` times.

    Words also share parameters through their character n-grams and their valence in VADER's
    lexicon. These are folded into each word's weight, so they cost nothing at inference.
    """
    tokens = tokenize_texts(rows["text"])
    buckets, design, basis = _build_design_matrix(tokens, prior_scales)
    one_hot = np.eye(3)[rows["class"]]
    set_indices = rows["set"].cast(pl.Enum(rows["set"].unique(maintain_order=True))).to_physical()
    set_indicators = np.eye(set_indices.n_unique())[set_indices]
    class_masks = build_absent_class_mask(rows)[set_indices.arg_unique()]
    row_weights = rows["weight"].to_numpy()[:, None]
    # Preconditioning: L-BFGS needs fewer steps if biases and weights have similar curvature.
    bias_scale = 30 / np.sqrt(set_indicators.T @ row_weights)

    def unpack_parameters(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients, and each set's bias with its absent classes masked."""
        biases, coefficients = np.split(parameters.reshape(-1, 3), [len(class_masks)])
        return coefficients, biases * bias_scale + class_masks

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients, bias = unpack_parameters(parameters)
        log_probabilities = special.log_softmax(
            design @ (basis @ coefficients) + set_indicators @ bias, axis=1
        )
        residuals = row_weights * (np.exp(log_probabilities) - one_hot)
        gradients = [
            set_indicators.T @ residuals * bias_scale,
            basis.T @ (design.T @ residuals) + coefficients,
        ]
        loss = -(row_weights * one_hot * log_probabilities).sum() + (coefficients**2).sum() / 2
        return loss, np.vstack(gradients).ravel()

    def to_arrays(parameters: np.ndarray) -> ModelArrays:
        coefficients, bias = unpack_parameters(parameters)
        bucket_weights = basis @ (coefficients[:, ::2] - coefficients[:, 1:2])
        quantized = (
            np.round(bucket_weights / QUANTIZATION_STEP).clip(-32767, 32767).astype(np.int16)
        )
        is_nonzero = quantized.any(axis=1)
        return {
            "gaps": encode_deltas(buckets[is_nonzero]),
            "pulls": quantized[is_nonzero],
            "bias": bias[0],
        }

    steps = count(1)

    def on_step(parameters: np.ndarray) -> None:
        if on_round and next(steps) % _STEPS_PER_ROUND == 1:
            on_round(to_arrays(parameters))

    initial_parameters = np.zeros(3 * (len(class_masks) + basis.shape[1]))
    options = {"maxiter": MAX_ROUNDS * _STEPS_PER_ROUND, "maxcor": 5, "ftol": 1e-6}
    solution = optimize.minimize(
        compute_loss_and_gradient,
        initial_parameters,
        jac=True,
        method="L-BFGS-B",
        callback=on_step,
        options=options,
    )
    return to_arrays(solution.x)


def _build_design_matrix(
    tokens: TokenBatch, prior_scales: PriorScales
) -> tuple[NDArray[np.int64], sparse.csr_array, sparse.csr_array]:
    """Return the buckets in use, the text-by-bucket matrix and the bucket-by-parameter basis."""
    feature_buckets = np.concatenate(hash_features(tokens))
    text_count = len(tokens.text_offsets)
    text_indices = np.tile(np.repeat(np.arange(text_count), tokens.token_counts), 3)
    bucket_counts = np.bincount(feature_buckets, minlength=1 << BUCKET_BITS)
    bucket_scales = np.zeros(len(bucket_counts))
    scales = (prior_scales.skip_bigram, prior_scales.bigram, prior_scales.unigram)
    for family_buckets, scale in zip(np.split(feature_buckets, 3)[::-1], scales, strict=True):
        bucket_scales[family_buckets] = scale
    # As in TF-IDF, the most frequent features are shrunk the most.
    inverse_frequency = np.log1p(text_count / (bucket_counts + 1)) / np.log1p(text_count / 3)
    bucket_scales *= (bucket_counts > 1) * inverse_frequency

    vocabulary = tokens.decode_tokens(np.unique(tokens.keys, return_index=True)[1])
    shared_features = _build_shared_features(
        sorted({*vocabulary, *_load_valence_lexicon()}), prior_scales
    )
    in_use = bucket_scales > 0
    in_use[shared_features["bucket"]] = True
    buckets, column_indices = np.flatnonzero(in_use), np.cumsum(in_use) - 1

    is_used = in_use[feature_buckets]
    rows, columns = text_indices[is_used], column_indices[feature_buckets[is_used]]
    design = sparse.csr_array(
        (tokens.token_counts[rows] ** -0.5, (rows, columns)), shape=(text_count, len(buckets))
    )
    bucket_indices = column_indices[shared_features["bucket"]]
    feature_indices = shared_features["feature"].rank("dense") - 1
    shared_basis = sparse.csr_array(
        (shared_features["value"], (bucket_indices, feature_indices)),
        shape=(len(buckets), feature_indices.n_unique()),
    )
    basis = sparse.hstack([sparse.diags_array(bucket_scales[buckets]), shared_basis], "csr")
    return buckets, design, basis


def _build_shared_features(words: list[str], prior_scales: PriorScales) -> pl.DataFrame:
    """Return ``bucket``, ``feature`` and ``value`` for each feature that ``words`` share."""
    keys = hash_tokens(words)
    buckets, negated_buckets = (hash_words(keys, negated=flag).tolist() for flag in (False, True))

    def iter_features() -> Iterator[tuple[int, str, float]]:
        for word, bucket, negated_bucket in zip(words, buckets, negated_buckets, strict=True):
            padded = f"<{word}>"
            ngrams = [
                padded[start : start + length]
                for length in (3, 4, 5)
                for start in range(len(padded) - length + 1)
            ]
            for ngram in ngrams:
                yield bucket, ngram, prior_scales.character_ngram / len(ngrams) ** 0.5
            if valence := _load_valence_lexicon().get(word):
                value = prior_scales.lexicon * abs(valence) / 10
                # Emoji are rare in labeled data, so they share a parameter separate from words.
                feature = f"lexicon {valence > 0} {word.isalpha()}"
                yield bucket, feature, value
                yield negated_bucket, f"negated {feature}", value

    table = pl.DataFrame(list(iter_features()), schema=["bucket", "feature", "value"], orient="row")
    return table.filter(pl.len().over("feature") > 1)


@cache
def _load_valence_lexicon() -> dict[str, float]:
    """Return VADER's valence of its one-token words, and ±2 for common emoji."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    lexicon = SentimentIntensityAnalyzer().lexicon
    entries = zip(tokenize_to_lists(pl.Series(list(lexicon))), lexicon.values(), strict=True)
    valences = {
        tokens[0]: valence
        for tokens, valence in entries
        if len(tokens) == 1 and tokens[0].isalpha() and len(tokens[0]) > 2
    }
    return valences | dict.fromkeys(POSITIVE_EMOJI, 2.0) | dict.fromkeys(NEGATIVE_EMOJI, -2.0)
