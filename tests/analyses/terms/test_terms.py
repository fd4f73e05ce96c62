import json

import pandas as pd
import pytest
from click.testing import CliRunner

import ewom_core
from ewom_core.cli.main import main
from ewom_core.errors import EwomError
from ewom_core.export.html import to_html

LECTURE_CSV = "text\nI like tomatoes more than apples.\nI like reading. I like apples.\n"


@pytest.fixture(scope="module")
def posts():
    rows = [
        (f"2024-01-{1 + n % 10:02}", brand, f"{words} note{n}{brand}", label)
        for n in range(60)
        for brand, words, label in (
            ("Acme", "lost bag", "negative"),
            ("Bolt", "great crew", "positive"),
        )
    ]
    return pd.DataFrame(rows, columns=["date", "brand", "text", "label"])


@pytest.mark.parametrize(
    ("formula", "like", "reading"),
    [("lecture", -0.0586970863519, 0), ("sklearn", 0.603699976729, 0.424239626529)],
)
def test_command_gives_lecture_weights(tmp_path, formula, like, reading):
    (file := tmp_path / "two.csv").write_text(LECTURE_CSV)
    arguments = ["terms", str(file), "--formula", formula, "--weights"]
    tables = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)["tables"]
    weights = {(row["document"], row["term"]): row["weight"] for row in tables["weights"]}
    assert len(weights) == 10
    assert (weights[2, "like"], weights[2, "reading"]) == pytest.approx((like, reading))
    assert {row["term"] for row in tables["top_terms"]} == {"like", "tomatoes", "apples", "reading"}
    stdout = CliRunner().invoke(main, [*arguments, "-o", str(tmp_path / "out.csv")]).stdout
    assert "tomatoes" in stdout
    assert list(pd.read_csv(tmp_path / "out.csv").columns[:3]) == ["document", "term", "weight"]


def test_all_queries_combine_in_one_result(posts):
    result = ewom_core.terms(
        posts, by="brand", compare=["acme"], term="Bag", search="crew", model="labels"
    )
    tables = result.tables
    assert set(tables["group_terms"].query("group == 'Bolt'")["term"][:2]) == {"great", "crew"}
    assert list(tables["contrast"]["term"]) == ["bag", "lost", "crew", "great"]
    assert tables["term_trend"].iloc[0, 1:].tolist() == [6, 0.5, -1, 0]
    assert set(tables["matches"]["subject"]) == {"Bolt"}
    assert to_html(result).count("plotly-graph-div") >= len(result.figures) == 4


def test_scores_stay_aligned_after_filters_and_null_texts(posts):
    posts_with_nulls = posts.assign(text=posts["text"].where(posts.index % 7 > 0), rating=3)
    filters = ewom_core.Filters(start=pd.Timestamp("2024-01-04").date())
    result = ewom_core.terms(
        posts_with_nulls, by="sentiment", model="labels", filters=filters, top=2
    )
    actual = result.tables["group_terms"].groupby("group")["term"].agg(set).to_dict()
    assert actual == {"negative": {"lost", "bag"}, "positive": {"great", "crew"}}
    assert any("without a text" in note for note in result.notes)


def test_post_with_two_subjects_is_one_document():
    table = pd.DataFrame({"text": ["$AAA and $BBB merge", "$AAA falls", "$BBB rises"]})
    result = ewom_core.terms(table, weights=True, by="subject")
    assert result.tables["weights"].groupby("document").size().to_dict() == {1: 4, 2: 2, 3: 2}


def test_column_takes_precedence_over_period_of_same_name(posts):
    result = ewom_core.terms(posts.assign(Month=["early", "late"] * 60), by="month")
    assert set(result.tables["group_terms"]["group"]) == {"early", "late"}


def test_verdict_explains_corpus_of_stop_words():
    assert (
        "all are stop words"
        in ewom_core.terms(pd.DataFrame({"text": ["it is", "of the"]})).verdict.text
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "colour"}, "no column"),
        ({"by": "year"}, "comparing needs two"),
        ({"by": "subject", "compare": ["Crux"]}, "Acme and Bolt"),
        ({"by": "subject", "compare": ["Acme", "Acme"]}, "not in the other"),
        ({"compare": ["Acme"]}, "`by` is not set"),
        ({"term": "zebra"}, "not among the terms"),
        ({"term": "!"}, "not among the terms"),
        ({"ngrams": (2, 9)}, "`ngrams` must be at least 1 and at most 3, got 9"),
        ({"ngrams": (3, 1)}, "minimum first, got 3-1"),
        ({"topics": 31}, "`topics` must be at least 2 and at most 30"),
        ({"max_share": 50}, "`max_share` must be greater than 0 and at most 1"),
        ({"formula": "mine"}, "`formula` must be 'sklearn' or 'lecture'"),
    ],
)
def test_invalid_option_raises_descriptive_error(posts, options, message):
    with pytest.raises(EwomError, match=message):
        ewom_core.terms(posts, model="labels", **options)


@pytest.mark.parametrize("values", [("positive", "negative"), ("calm", "cross")])
def test_sentiment_column_takes_precedence_over_model_labels(posts, values):
    labeled_posts = posts.drop(columns="label").assign(Sentiment=[*values] * 60)
    result = ewom_core.terms(labeled_posts, by="sentiment", model="fast")
    table = result.tables["group_terms"]
    assert table[table["term"] == "lost"]["group"].tolist() == [values[0]]
    assert not any("A model made" in note for note in result.notes)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--domain", "general"], "Top terms"),
        (["--by", "subject"], "Distinctive terms by group"),
        (["--by", "subject", "--compare", "Acme", "--top", "2"], "The two groups"),
        (["--term", "bag", "--no-sentiment"], "Posts with the term"),
        (["--search", "lost bag"], "Nearest posts"),
    ],
)
def test_command_prints_table_of_last_query_without_scoring(posts, tmp_path, arguments, expected):
    posts.to_csv(path := tmp_path / "posts.csv", index=False)
    outcome = CliRunner().invoke(main, ["terms", str(path), *arguments], catch_exceptions=False)
    assert expected in outcome.stdout
    assert "Model:" not in outcome.stderr
