"""Clause segmentation, aspect selection, term matching and the star estimates."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ewom_core.analyses.recommender.aspect_opinions import extract_aspect_opinions
from ewom_core.analyses.recommender.aspect_selection import (
    CUSTOM,
    AspectSelection,
    load_builtin_aspects,
)
from ewom_core.analyses.recommender.aspect_terms import find_term_positions, normalize_aspects
from ewom_core.analyses.recommender.clauses import score_clauses
from ewom_core.analyses.recommender.options import (
    ASPECT_SETS,
    format_aspect_lines,
    parse_aspect_lines,
)
from ewom_core.errors import InvalidInputError
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.sentiment.models.registry import load_model


def parse_aspects(text):
    return normalize_aspects(parse_aspect_lines(text))


ASPECTS = parse_aspects("Rooms: room, bed\nService: staff, room service\nValue: price")


class ClauseKeywordModel(SentimentModel):
    """Scores a clause as negative if it contains "bad", and as positive if it contains "good"."""

    name, version, use_cache = "keywords", "1", False

    def predict_probabilities(self, texts, domain):
        rows = [["bad" in text, 0, "good" in text] for text in texts]
        return np.array(rows, float).reshape(-1, 3)


def build_clauses(*texts, model=None):
    return score_clauses(pl.Series(texts, dtype=pl.String), model or ClauseKeywordModel())


def test_texts_split_at_sentences_and_contrasts_but_not_in_numbers_or_urls():
    text = "It cost 9.50.the bed was good, but the price bad!!See http://a.b/c.d<br>Butter"
    table = build_clauses(text, None, "...").table
    expected = ["It cost 9.50.", "the bed was good", "but the price bad!!", "See", "Butter"]
    assert table["text"].to_list() == expected
    assert table["sentence"].to_list() == [0, 1, 1, 2, 3]


def test_stars_match_hand_calculation_and_unmentioned_aspects_are_nan():
    clauses = build_clauses("Good. A good bed, but a bad price. All good", None)
    opinions = extract_aspect_opinions(clauses, ASPECTS)
    # Two positive clauses and one negative: (5·2 + 1 + 0.5·3) / (3 + 0.5).
    review_stars = 12.5 / 3.5
    assert opinions.review_stars == pytest.approx([review_stars, np.nan], nan_ok=True)
    assert opinions.clause_stars[0] == pytest.approx([6.5 / 1.5, np.nan, 2.5 / 1.5], nan_ok=True)
    expected = [(5 + 1.5 * review_stars) / 2.5, np.nan, (1 + 1.5 * review_stars) / 2.5]
    assert opinions.stars[0] == pytest.approx(expected, nan_ok=True)
    assert np.isnan(opinions.stars[1]).all()


def test_lexicon_stars_assign_words_to_nearest_term_and_flip_negated_words():
    text = "A lovely, beautiful bed, ugly too, and then there were staff, not helpful. Awful. Price"
    stars = extract_aspect_opinions(build_clauses(text), ASPECTS).lexicon_stars[0]
    assert stars == pytest.approx([1 + 4 * 2 / 3, 1, np.nan], nan_ok=True)


def test_default_model_separates_opposite_opinions_in_one_sentence():
    text = "The staff were wonderful, but the room was filthy and awful."
    clauses = build_clauses(text, model=load_model("fast"))
    rooms, service, _ = extract_aspect_opinions(clauses, ASPECTS).stars[0]
    assert rooms < 2.5 < 3.5 < service


@given(st.lists(st.sampled_from(["room", "rooms", "service", "Bed's", "staff", "x", "."])))
def test_term_matching_agrees_with_regular_expression(words):
    text = " ".join(words)
    pattern = r"(room service|staff)|(rooms?|bed's)"
    expected = [2 - match.lastindex for match in re.finditer(pattern, text.lower())]
    assert find_term_positions(build_clauses(text), list(ASPECTS.values()))[1].tolist() == expected


def test_batch_size_does_not_change_opinions(monkeypatch):
    texts = "good bed", None, "bad staff. zoo", "a price, good", "bad room service"
    expected = extract_aspect_opinions(build_clauses(*texts), ASPECTS)
    monkeypatch.setattr("ewom_core.analyses.recommender.clauses._REVIEWS_PER_BATCH", 2)
    actual = extract_aspect_opinions(build_clauses(*texts), ASPECTS)
    np.testing.assert_array_equal(actual.stars, expected.stars)
    np.testing.assert_array_equal(actual.lexicon_stars, expected.lexicon_stars)


@pytest.mark.parametrize(
    ("text", "expected_source", "expected_names"),
    [
        ("Stayed at this hotel. Good beds", "hotels", ["Rooms"]),
        ("The waiter brought a tasty dish", "restaurants", ["Food", "Service"]),
        ("Spotless. Quiet", "hotels", ["Cleanliness", "Quiet"]),
        ("This app crashes", "apps", ["Reliability"]),
        ("A film with no plot", "films", ["Story"]),
        ("I bought it, and the battery died", "products", ["Battery"]),
        (
            "The lectures were dull, the tutor is kind. The thing is",
            "discovered",
            ["Lectures", "Tutor"],
        ),
    ],
)
def test_automatic_selection_matches_domain(text, expected_source, expected_names):
    source, aspects = AspectSelection().resolve_aspects(build_clauses(*[text] * 5), np.arange(5))
    assert (source, list(aspects)) == (expected_source, expected_names)


def test_custom_aspects_replace_automatic_set_and_override_named_set():
    clauses = build_clauses("The hotel's bed and staff")
    custom_aspects, indices = parse_aspects("Sleep: Bed\nservice"), np.arange(1)
    actual = AspectSelection("automatic", custom_aspects).resolve_aspects(clauses, indices)
    assert actual == (CUSTOM, custom_aspects)
    _, merged = AspectSelection("hotels", custom_aspects).resolve_aspects(clauses, indices)
    assert list(merged) == ["Rooms", "Sleep", "service"]
    assert "bed" not in merged["Rooms"]


@pytest.mark.parametrize("name", ASPECT_SETS[1:-1])
def test_builtin_sets_round_trip_through_text_syntax(name):
    aspects = load_builtin_aspects(name)
    assert parse_aspects(format_aspect_lines(aspects)) == aspects


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A: bed\nB: Bed", "under both A and B"),
        (": bed", "needs a name"),
        ("A: ?!", "at least one word"),
        ("A: bed\na: bath", "the name “a” twice"),
        ("\n".join(f"a{number}" for number in range(21)), "at most 20 entries, got 21"),
    ],
)
def test_invalid_aspects_are_rejected(text, message):
    with pytest.raises(InvalidInputError, match=message):
        parse_aspects(text)
