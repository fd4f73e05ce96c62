"""The five stages that build a lexicon, and the file format of its edits."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.labels import LABELS
from ewom_core.sentiment.features.edits import LexiconEdits, parse_edits
from ewom_core.sentiment.features.lexicon import FeatureLexicon, run_lexicon_stages
from ewom_core.sentiment.features.matching import TermMatcher, tokenize_clauses
from ewom_core.sentiment.features.taxonomy import ASPECTS, GROUP_WEIGHTS, SENTIMENT_GROUPS
from ewom_core.sentiment.features.term_extraction import (
    compute_affinity,
    compute_min_document_frequency,
)

FILLER = [f"{first}{second}x" for first in "bcdfg" for second in "aeiou"]


def fit_stages(*rows, edits=None):
    """Fit to ``rows`` of (count, text, class), plus filler words that occur in every class."""
    examples = [(text, label) for count, text, label in rows for _ in range(count)]
    examples += [(word, label) for word in FILLER for label in range(3)]
    texts, classes = zip(*examples, strict=True)
    return run_lexicon_stages(pl.Series(texts), np.array(classes), LABELS, edits or LexiconEdits())


def match_features(matcher, text):
    matches = matcher.match_tokens(tokenize_clauses(pl.Series([text])))
    return [matcher.feature_names[feature] for feature in matches.features]


def get_feature_row(stages, feature):
    return stages.features.filter(feature=feature).row(0, named=True)


def build_matcher(words, phrases=()):
    unigrams = [[words.index(word) for word in phrase.split()] for phrase in phrases]
    return TermMatcher(
        [*words, *phrases],
        {word: index for index, word in enumerate(words)},
        unigrams,
        LexiconEdits().shifter_forms,
    )


def test_tokenizer_keeps_emoticons_and_marks_and_drops_handles():
    tokens = tokenize_clauses(
        pl.Series(["@Ann Sooooo good!!! :) $TSLA https://t.co/x?", "", "why :-("])
    )
    words = [tokens.vocabulary[code] for code in tokens.codes]
    assert words == ["sooo", "good", "!", "🙂", "$ticker", "🔗", "why", "🙁"]
    assert tokens.text_indices.tolist() == [0] * 6 + [2] * 2


def test_stems_synonyms_and_elongations_are_counted_as_one_term():
    texts = ["delay", "delays", "#delayed", "thx", "thanks", "ty", "love", "love", "looove", "rare"]
    words = fit_stages(*((1, text, 0) for text in [*texts, "rare"])).words
    assert dict(words.filter(~pl.col("word").is_in(FILLER)).select("word", "kept").rows()) == {
        "#delayed": True, "thanks": True, "love": True, "rare": False,
    }  # fmt: skip
    assert (compute_min_document_frequency(500), compute_min_document_frequency(11_400)) == (3, 12)


def test_affinity_divides_by_the_rarest_word():
    assert compute_affinity(np.array(30), np.array([40, 60, 120])) == 0.75
    stages = fit_stages(
        (6, "customer service", 0), (2, "customer", 1), (30, "service", 1),
        (5, "service desk", 1), (20, "desk", 1), (4, "help line", 1),
    )  # fmt: skip
    assert stages.phrases.rows() == [
        ("customer service", 6, 8, 0.75, True),
        ("service desk", 5, 25, 0.2, False),
    ]


def test_longest_phrase_matches_first_and_consumes_its_tokens():
    matcher = build_matcher(["a", "b", "c", "d"], ["a b", "b c d", "c d", "d d"])
    assert match_features(matcher, "a b c d") == ["a", "b c d"]
    assert match_features(matcher, "a b a. b d d d") == ["a b", "a", "b", "d d", "d"]


def test_negation_spans_three_tokens_within_clause_and_other_shifters_span_one():
    matcher = build_matcher(["a", "b", "😡"])
    assert match_features(matcher, "not a a a a") == ["not: a"] * 3 + ["a"]
    assert match_features(matcher, "isn’t a, b") == ["not: a", "b"]
    assert match_features(matcher, "very a b slightly b") == ["more: a", "b", "less: b"]
    assert match_features(matcher, "not very a 😡") == ["not: a", "😡"]


def test_gain_equals_mutual_information_and_polarity_sets_weight_sign():
    stages = fit_stages((30, "glorp", 0), (5, "glorp", 1), (20, "window", 2))
    labels = [0] * 30 + [1] * 5 + [2] * 20 + [0, 1, 2] * len(FILLER)
    bits = mutual_info_score(labels, np.arange(len(labels)) < 35) / np.log(2)
    assert get_feature_row(stages, "glorp")["information_gain"] == pytest.approx(bits)
    assert get_feature_row(stages, "glorp")["lean"] == pytest.approx(5 / 35 - np.mean(labels))
    assert (
        get_feature_row(stages, "glorp")["weight"],
        get_feature_row(stages, "window")["weight"],
    ) == (-20.1, 16)
    assert get_feature_row(stages, FILLER[0])["group"] == "neutral"


def test_features_tied_for_the_highest_gain_are_not_neutral():
    stages = run_lexicon_stages(
        pl.Series(["good", "bad"] * 5), np.array([2, 0] * 5), LABELS, LexiconEdits()
    )
    assert (
        get_feature_row(stages, "bad")["weight"],
        get_feature_row(stages, "good")["weight"],
    ) == (-4.1, 4)


def test_rare_form_inherits_group_and_frequent_form_is_scored_independently():
    edits = LexiconEdits(groups={"window": "very positive"})
    stages = fit_stages((20, "window", 2), (20, "glorp", 0), (20, "not glorp", 0), edits=edits)
    groups = [
        get_feature_row(stages, f"{form}: window")["group"] for form in ("not", "more", "less")
    ]
    assert groups == ["very negative", "extremely positive", "somewhat positive"]
    assert get_feature_row(stages, "not: glorp")["weight"] < 0


def test_weights_are_summed_within_aspects():
    features = [
        ("quality", "extremely positive"),
        ("quality", "somewhat negative"),
        ("transactional", "very negative"),
        ("desire", "somewhat positive"),
    ]
    weights = GROUP_WEIGHTS[[SENTIMENT_GROUPS.index(group) for _, group in features]].repeat(4)
    dimensions = np.repeat([ASPECTS.index(aspect) for aspect, _ in features], 4)
    lexicon = FeatureLexicon(build_matcher(["a", "b", "c", "d"]), weights, dimensions, ASPECTS)
    assert lexicon.transform_texts(pl.Series(["a b c d"]))[0] == pytest.approx(
        [4, 0, 11.9, 0, -8.1, 0, 0]
    )


def test_aspect_rules_apply_in_order_of_precedence():
    words = ["refund", "want", "😡", "payment", "zorbair", "the"]
    rows = [(5, word, 0) for word in [*words, "@ZorbAir"]]
    stages = fit_stages(
        *rows, edits=LexiconEdits(aspects={"want": "review", "no such thing": "review"})
    )
    assert [
        (get_feature_row(stages, word)["aspect"], get_feature_row(stages, word)["placed_by"])
        for word in words
    ] == [
        ("transactional", "seed list"),
        ("review", "your edit"),
        ("interjections", "seed list"),
        ("transactional", "near the seeds"),
        ("domain-specific", "phrase or brand"),
        ("ancillary", "left over"),
    ]
    assert stages.unmatched_edits == ["no such thing"]


def test_profiles_form_one_cluster_per_class_and_respect_edits():
    rows = (20, "glorp", 0), (20, "desk", 1), (20, "window", 2)
    stages = fit_stages(*rows, edits=LexiconEdits(groups={"unseen": "very negative"}))
    cluster_labels = [
        get_feature_row(stages, word)["profile"].split()[0]
        for word in ("glorp", "desk", "window", "unseen")
    ]
    assert cluster_labels == [*LABELS, "negative"]
    assert (
        get_feature_row(stages, "not: window")["profile"]
        == get_feature_row(stages, "glorp")["profile"]
    )


def test_texts_without_frequent_words_are_rejected():
    with pytest.raises(InsufficientDataError, match="No word is in 3"):
        run_lexicon_stages(pl.Series(["a", "b", "..."]), np.arange(3), LABELS, LexiconEdits())


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text("ab not,!\n:)@", max_size=14), max_size=4))
def test_feature_vector_is_independent_of_batch(texts):
    matcher = build_matcher(["a", "b", "!"], ["a b"])
    lexicon = FeatureLexicon(matcher, np.arange(16.0), np.arange(16) % 7, ASPECTS)
    expected = [lexicon.transform_texts(pl.Series([text]))[0].tolist() for text in texts]
    assert lexicon.transform_texts(pl.Series(texts, dtype=pl.String)).tolist() == expected


def test_edits_round_trip_and_version_1_file_parses():
    edits = LexiconEdits(groups={"not: late": "very positive"}, aspects={"😡": "review"})
    assert parse_edits(edits.to_json().encode()) == edits
    version_1 = b"""{"format": "ewom-feature-edits", "version": 1, "synonyms": {"App": ["apps"]},
        "shifters": {"negators": ["no"]}, "groups": {"late": "neutral"}, "aspects": {}}"""
    assert parse_edits(version_1) == LexiconEdits(
        {"app": ("apps",)}, {"negators": ("no",)}, {"late": "neutral"}
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('"version": 2', "newer"),
        ('"version": 1, "groups": {"a": "great"}', "`groups` must be .* got 'great'"),
        ('"version": 1, "synonyms": {"a": ["c"], "b": ["c"]}', "More than one list of `synonyms`"),
        ('"version": 1, "synonyms": {"a b": ["c"]}', "must hold single words"),
        ('"version": 1, "groups": [1]', "not valid JSON of the format"),
        ('"version": 1, "synonym": {}', "not valid JSON of the format"),
    ],
)
def test_invalid_edits_are_rejected(content, message):
    with pytest.raises(InvalidInputError, match=message):
        parse_edits(f'{{"format": "ewom-feature-edits", {content}}}'.encode())
