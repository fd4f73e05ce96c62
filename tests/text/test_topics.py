from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from ewom_core.errors import InsufficientDataError
from ewom_core.text.topics import OTHER_TOPIC, build_topic_table, fit_topic_model
from ewom_core.text.words import tokenize_words

THEMES = [
    "delay late gate runway waiting hours crew",
    "bag luggage lost carousel suitcase claim tag",
    "agent rude phone service hold call queue",
]


@pytest.fixture(scope="module")
def posts():
    """The first theme fills the first half, and the others share the second."""
    rng = np.random.default_rng(0)
    themes = [0] * 120 + [1, 1, 2] * 40
    texts = [f"Acme the {' '.join(rng.choice(THEMES[t].split(), 4))} $ACME" for t in themes]
    texts[-1] = "zebra"
    days = [date(2024, 1, 1) + timedelta(days=n // 10) for n in range(240)]
    return pl.DataFrame({"text": texts, "day": days, "score": [t - 1.0 for t in themes]})


def test_planted_topics_are_recovered_with_size_sentiment_and_trend(posts):
    model = fit_topic_model(tokenize_words(posts["text"]), topic_count=3, ignore=["Acme"])
    table = build_topic_table(model, posts)
    assert table["posts"].to_list() == [120, 80, 39, 1]
    assert table["topic"].to_list() == [*model.terms, OTHER_TOPIC]
    for row, theme in zip(table.iter_rows(named=True), THEMES, strict=False):
        assert set(row["topic"].split(", ")) <= set(theme.split())
        assert set(row["example"].split()[2:-1]) <= set(theme.split())
    assert table["sentiment"].to_list()[:3] == [-1, 0, 1]
    assert table["trend"].to_list()[:2] == pytest.approx([-1, 2 / 3])
    assert fit_topic_model(
        tokenize_words(posts["text"]), topic_count=3, ignore=["Acme"]
    ).assignments.equals(model.assignments)


def test_trend_is_omitted_for_single_day(posts):
    same_day = posts.with_columns(day=date(2024, 1, 1))
    assert "trend" not in build_topic_table(
        fit_topic_model(tokenize_words(posts["text"]), topic_count=30), same_day
    )


def test_insufficient_texts_are_rejected(posts):
    for texts in (posts["text"].head(5), pl.Series(["the and of"] * 50)):
        with pytest.raises(InsufficientDataError, match="Topics need"):
            fit_topic_model(tokenize_words(texts))
