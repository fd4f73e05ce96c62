"""Scoring of posts: row alignment, the disk cache, and behavior common to every model."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import ewom_core
from ewom_core.cli.main import main
from ewom_core.errors import InvalidInputError
from ewom_core.sentiment import scoring
from ewom_core.sentiment.cache import build_cache_name
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.sentiment.models.registry import BUILTIN_MODELS, load_model
from ewom_core.sentiment.occlusion import explain_prediction
from ewom_core.sentiment.scoring import score_texts


class LengthModel(SentimentModel):
    """Scores a text by its length and records it. Kills its process after ``kill_after`` texts."""

    name = "by length"

    def __init__(self, version="1", kill_after=None):
        self.version, self.predicted_texts, self.kill_after = version, [], kill_after

    def predict_probabilities(self, texts, domain):
        if self.kill_after is not None and len(self.predicted_texts) >= self.kill_after:
            os.kill(os.getpid(), signal.SIGKILL)
        self.predicted_texts += texts.to_list()
        share = (texts.str.len_chars().to_numpy() % 10) / 10
        return np.column_stack([1 - share, 0 * share, share]).astype(np.float32)


TEXTS = pl.Series([f"secret post {'x' * (n % 7)} {n}" for n in range(3000)])


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("EWOM_CACHE_DIR", str(tmp_path))
    return tmp_path


def start_scoring_process(kill_after=None):
    code = (
        "from test_scoring import TEXTS, LengthModel, score_texts;"
        f"score_texts(TEXTS, LengthModel('1', {kill_after}), 'general')"
    )
    return subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parent)


@given(st.lists(st.none() | st.text(max_size=4), max_size=30))
def test_scores_align_with_texts(texts):
    scores = score_texts(pl.Series(texts, dtype=pl.String), LengthModel(), "general")
    expected = [np.nan if text is None else len(text) / 10 for text in texts]
    np.testing.assert_allclose(scores[:, 2], expected, rtol=1e-6)


def test_each_distinct_text_is_scored_once_and_no_text_is_stored(cache_directory, monkeypatch):
    monkeypatch.setattr(scoring, "_ROWS_PER_BATCH", 1000)
    model, posts = LengthModel(), pd.DataFrame({"text": TEXTS.to_list() * 2})
    first, second = (ewom_core.score(posts, model=model) for _ in range(2))
    assert sorted(model.predicted_texts) == sorted(TEXTS)
    pd.testing.assert_frame_equal(first, second)
    stored = b"".join(path.read_bytes() for path in cache_directory.rglob("*") if path.is_file())
    assert stored
    assert b"secret" not in stored


def test_cache_is_keyed_by_version_and_domain():
    score_texts(TEXTS, LengthModel(), "general")
    for model, domain in ((LengthModel("2"), "general"), (LengthModel(), "finance")):
        score_texts(TEXTS, model, domain)
        assert len(model.predicted_texts) == len(TEXTS)


def test_scoring_resumes_after_sigkill():
    assert start_scoring_process(kill_after=1000).wait() == -signal.SIGKILL
    model = LengthModel()
    scores = score_texts(TEXTS, model, "general")
    assert len(TEXTS) - 1600 < len(model.predicted_texts) <= len(TEXTS) - 1000
    np.testing.assert_array_equal(scores, LengthModel().predict_probabilities(TEXTS, "general"))


def test_two_processes_share_one_cache():
    assert [process.wait() for process in [start_scoring_process(), start_scoring_process()]] == [
        0,
        0,
    ]
    model = LengthModel()
    scores = score_texts(TEXTS, model, "general")
    assert not model.predicted_texts
    np.testing.assert_array_equal(scores, LengthModel().predict_probabilities(TEXTS, "general"))


def overwrite_cached_values(path, value):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE scores SET value = ?", [value])


@pytest.mark.parametrize(
    "corrupt_file",
    [
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:20_000]),
        lambda path: path.write_bytes(path.read_bytes()[:-8192] + b"\xff" * 8192),
        lambda path: overwrite_cached_values(path, b"short"),
        lambda path: overwrite_cached_values(path, b"\x7e" * 12),
        lambda path: overwrite_cached_values(path, bytes(12)),
    ],
    ids=["header", "truncated", "pages", "value length", "value range", "zeroed value"],
)
def test_corrupt_cache_is_rebuilt(cache_directory, caplog, corrupt_file):
    expected = score_texts(TEXTS, LengthModel(), "general")
    corrupt_file(next(cache_directory.rglob("*.sqlite")))
    for expected_count in (len(TEXTS), 0):
        model = LengthModel()
        np.testing.assert_array_equal(score_texts(TEXTS, model, "general"), expected)
        assert len(model.predicted_texts) == expected_count
    assert not caplog.records


def test_unusable_cache_warns_once_and_rescores(cache_directory, caplog):
    (cache_directory / "scores").write_text("a file in place of the directory")
    expected = LengthModel().predict_probabilities(TEXTS, "general")
    np.testing.assert_array_equal(score_texts(TEXTS, LengthModel(), "general"), expected)
    assert caplog.text.count("Scores are not being cached") == 1


def test_null_text_gets_null_scores():
    posts = pd.DataFrame({"text": ["good", None, "bad"], "n": [1, 2, 3]}, index=[7, 7, 2])
    scored = ewom_core.score(posts, model="vader")
    assert scored["ewom_label"].fillna("-").tolist() == ["positive", "-", "negative"]
    assert scored["ewom_score"].isna().tolist() == [False, True, False]
    pd.testing.assert_frame_equal(scored[["text", "n"]], posts)


def test_duplicate_and_multi_ticker_posts_keep_one_row_each():
    posts = pd.DataFrame({"id": [1, 1, 2], "text": ["$AB $CD great", "$AB $CD great", "$AB awful"]})
    assert ewom_core.score(posts, model="vader")["ewom_label"].tolist() == [
        "positive",
        "positive",
        "negative",
    ]


def test_title_is_scored_with_text():
    posts = pd.DataFrame({"title": ["Wonderful", None], "text": ["We stayed on Monday"] * 2})
    assert ewom_core.score(posts, model="vader")["ewom_label"].tolist() == ["positive", "neutral"]


def test_labels_pseudo_model_merges_five_classes_into_three():
    posts = pd.DataFrame({"text": list("abc"), "label": ["very negative", None, "Positive"]})
    assert ewom_core.score(posts, model="labels")["ewom_score"].fillna(9).tolist() == [-1, 9, 1]


def test_vader_preserves_compound_score_and_thresholds():
    texts = ["I love it", "It is a table", "kind of sad", "not bad at all", "a bit of a shy fan"]
    compound = np.array(
        [SentimentIntensityAnalyzer().polarity_scores(text)["compound"] for text in texts]
    )
    scores = load_model("vader").predict_probabilities(pl.Series(texts), "general")
    np.testing.assert_allclose(scores[:, 2] - scores[:, 0], compound, atol=1e-6)
    np.testing.assert_array_equal(
        scores.argmax(axis=1), 1 + np.sign(compound) * (abs(compound) >= 0.05)
    )


@pytest.mark.parametrize("name", BUILTIN_MODELS)
@pytest.mark.parametrize(
    ("text", "domain", "label"),
    [
        ("Lovely room. " * 400, "general", "positive"),
        ("Profits rise to a record as sales beat estimates", "finance", "positive"),
    ],
    ids=["over token limit", "finance headline"],
)
def test_every_model_classifies_long_text_and_headline(name, text, domain, label):
    assert (
        ewom_core.score(pd.DataFrame({"text": [text]}), model=name, domain=domain)["ewom_label"][0]
        == label
    )


@pytest.mark.parametrize("name", BUILTIN_MODELS)
def test_every_model_uses_same_label_order(name):
    row = ewom_core.score(pd.DataFrame({"text": ["Profits doubled"]}), model=name).iloc[0]
    assert row["ewom_score"] > 0
    # On these two words alone, bilstm leans positive but stays neutral.
    assert row["ewom_label"] == "positive" or name == "bilstm"


@pytest.mark.parametrize("name", BUILTIN_MODELS)
def test_attached_emoji_scores_like_spaced_emoji(name):
    scored = ewom_core.score(pd.DataFrame({"text": ["delivery😡😡", "delivery 😡 😡"]}), model=name)
    assert scored["ewom_score"][0] == scored["ewom_score"][1]
    assert scored["ewom_label"][0] == "negative"


def test_occlusion_attributes_score_to_sentiment_words():
    explanation = explain_prediction(
        "The room was lovely but the staff were horrible", load_model("vader"), "general"
    )
    attributions = dict(explanation.attributions)
    assert explanation.label == "negative"
    assert (min(attributions, key=attributions.get), max(attributions, key=attributions.get)) == (
        "horrible",
        "lovely",
    )
    assert attributions["room"] == 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("accurate", "1276a4aa068f910c3b3d-general"),
        ("fast", "84c75628cdf07bb8f0b7-general"),
        ("bilstm", "b671907c1d0b9c48a1f1-general"),
    ],
)
def test_cache_name_matches_release_0_2_0(name, expected):
    assert build_cache_name(load_model(name), "general") == expected


def test_command_and_api_agree_on_non_default_options(tmp_path):
    source, output = str(tmp_path / "posts.csv"), str(tmp_path / "scored.parquet")
    posts = {"text": ["buying puts", "great quarter", "awful"], "brand": ["Acme", "Acme", "Bolt"]}
    pd.DataFrame(posts).to_csv(source, index=False)
    arguments = [source, "--model=fast", "--domain=finance", "--subject=Acme", "-o", output]
    outcome = CliRunner().invoke(main, ["score", *arguments], catch_exceptions=False)
    assert outcome.stdout.startswith("Scored 2 rows: ")
    filters = ewom_core.Filters(subjects=("Acme",))
    expected = ewom_core.score(source, model="fast", domain="finance", filters=filters)
    pd.testing.assert_frame_equal(pl.read_parquet(output).to_pandas(), expected)


def test_unknown_model_error_lists_choices():
    with pytest.raises(InvalidInputError, match="accurate, fast, bilstm, vader, labels"):
        load_model("acurate")
