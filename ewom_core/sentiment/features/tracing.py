"""DAN2's intermediate values for a text: its features, feature vector and class scores."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ewom_core.errors import InvalidInputError
from ewom_core.sentiment.features import inference
from ewom_core.sentiment.features.fitting import FittedFold
from ewom_core.sentiment.features.matching import tokenize_clauses
from ewom_core.sentiment.features.taxonomy import FORMS, MAX_TRACE_CHARACTERS, UNSHIFTED
from ewom_core.sentiment.options import FeatureVariant


@dataclass(frozen=True, slots=True)
class Dan2Trace:
    """The steps from one text to its predicted ``label``."""

    features: pl.DataFrame
    """Each matched ``feature``, its ``weight``, and the dimension that it ``adds_to``. For a rare
    shifted form, ``base_feature`` is the unshifted feature that its weight derives from."""
    unmatched_words: list[str]
    feature_vector: dict[str, float]
    angle: float
    """θ, in radians."""
    scores: pl.DataFrame
    """Each ``label``'s score at layer 0 (``linear``) and after its last layer (``score``)."""
    label: str


def trace_text(text: str, fitted: FittedFold, variant: FeatureVariant) -> Dan2Trace:
    """Classify ``text`` with the DAN2 of ``fitted`` and ``variant``, recording each step.

    Raises ``InvalidInputError`` if ``text`` is blank or longer than ``MAX_TRACE_CHARACTERS``.
    """
    if not text.strip() or len(text) > MAX_TRACE_CHARACTERS:
        raise InvalidInputError(
            f"`text` must have 1 to {MAX_TRACE_CHARACTERS:,} characters, and not be blank."
        )
    model = fitted.build_uncalibrated_model("dan2", variant)
    lexicon, tokens = model.lexicon, tokenize_clauses(pl.Series([text]))
    matches = lexicon.matcher.match_tokens(tokens)
    indices, table = matches.features, fitted.stages.features
    base_names = table[indices - indices % len(FORMS)]["feature"]
    features = table[indices].select(
        "feature",
        weight=lexicon.weights[indices],
        adds_to=pl.Series(lexicon.dimension_names).gather(lexicon.dimensions[indices]),
        base_feature=pl.when(~pl.col("kept"), pl.col("form") != FORMS[UNSHIFTED]).then(base_names),
    )
    is_matched = np.zeros(len(tokens.codes), np.bool_)
    for start, length in zip(matches.starts, matches.lengths, strict=True):
        is_matched[start : start + length] = True
    vectors = lexicon.sum_weights(matches, 1)
    x, scores = model.standardize_vectors(vectors), model.predict_scores(vectors)[0]
    linear_scores = model.arrays["linear"] @ inference.add_intercept(x)[0]
    return Dan2Trace(
        features=features,
        unmatched_words=[tokens.vocabulary[code] for code in tokens.codes[~is_matched]],
        feature_vector=dict(zip(lexicon.dimension_names, vectors[0].tolist(), strict=True)),
        angle=float(inference.compute_angles(x)[0]),
        scores=pl.DataFrame({"label": model.labels, "linear": linear_scores, "score": scores}),
        label=model.labels[scores.argmax()],
    )


def build_prediction_table(fitted: FittedFold, variant: FeatureVariant) -> pl.DataFrame:
    """Return each held-out ``text``, its ``true`` label, DAN2's ``predicted``, and its vector."""
    rows, lexicon = fitted.task.get_test_rows(fitted.fold), fitted.stages.lexicons[variant]
    labels = np.array(fitted.task.labels)
    return rows.select(
        "text",
        true=labels[rows["class"]],
        predicted=labels[fitted.predict_test_classes("dan2", variant)],
        **dict(zip(lexicon.dimension_names, fitted.test_vectors[variant].T, strict=True)),
    )
