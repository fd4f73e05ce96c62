import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import ewom_core
from ewom_core.cli.main import main
from ewom_core.errors import InvalidInputError


def run_command(*arguments):
    return CliRunner().invoke(main, ["helpfulness", *map(str, arguments)], catch_exceptions=False)


def test_command_returns_documented_tables(reviews, films, tmp_path):
    paths = tmp_path / "reviews.csv", tmp_path / "films.csv"
    reviews.write_csv(paths[0])
    films.rename({"genres": "shelf"}).write_csv(paths[1])
    arguments = paths[0], "--items", paths[1], "--column", "genres=shelf", "--model", "fast"
    outcome = run_command(
        *arguments, "--draft", "A tighter film.", "--json", "-o", tmp_path / "report.html"
    )
    document = json.loads(outcome.stdout)
    accuracy = {row["model"]: row for row in document["tables"]["accuracy"]}
    assert document["verdict"]["effect"] == "positive"
    assert "The draft scores" in document["verdict"]["text"]
    assert (
        max(accuracy[model]["mse"] for model in ("helpmeter", "blend"))
        < 0.75 * accuracy["mean"]["mse"]
    )
    assert accuracy["mean"]["spearman"] is None
    assert sorted(row["row"] for row in document["tables"]["ranking"]) == [
        *range(1, len(reviews) + 1)
    ]
    held_out = pl.DataFrame(document["tables"]["held_out"])
    assert ((held_out["blend"] - held_out["target"]) ** 2).mean() == pytest.approx(
        accuracy["blend"]["mse"]
    )
    assert "Documentary" in (tmp_path / "report.html").read_text("utf-8")
    assert "Error" in run_command(*arguments, "-o", paths[1]).stderr


@pytest.mark.parametrize(
    ("dropped", "effect", "expected_note"),
    [
        (["total_votes"], "positive", "Votes have no totals"),
        (["time", "author", "rating"], "positive", "whole subjects are held out"),
        (["time", "subject"], "positive", "drawn at random"),
        (["helpful_votes", "total_votes"], "undetermined", "weights learned from English film"),
    ],
)
def test_missing_columns_use_noted_fallbacks(reviews, fit_study, dropped, effect, expected_note):
    study = fit_study(reviews.drop(dropped))
    assert study.verdict.effect == effect
    assert expected_note in " ".join(study.notes)
    assert ("There are no genres" in " ".join(study.notes)) == (effect == "positive")
    assert study.rows["score"].is_finite().sum() == reviews.height


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draft": "Fine.", "draft_stars": 9}, "`draft_stars` must be at least 1 and at most 5"),
        ({"draft_stars": 3}, "require `draft`"),
        ({"min_votes": 0}, "`min_votes` must be at least 1"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(InvalidInputError, match=message):
        ewom_core.helpfulness("demo:helpfulness", **options)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([], None), (["--day-first"], True), (["--day-first", "--items-month-first"], False)],
)
def test_day_first_applies_to_items_unless_overridden(monkeypatch, flags, expected):
    calls = []
    monkeypatch.setattr(
        "ewom_core.cli.helpfulness.run_api_function", lambda *_, **keywords: calls.append(keywords)
    )
    run_command("reviews.csv", "--items", "films.csv", *flags)
    assert calls[0]["items_options"].day_first is expected


def test_random_votes_give_no_evidence(reviews, fit_study):
    random_votes = np.random.default_rng(0).binomial(20, 0.5, reviews.height)
    study = fit_study(reviews.with_columns(helpful_votes=random_votes, total_votes=20))
    assert study.verdict.effect == "none"
    assert study.rows["merit"].std() < 0.015


def test_invalid_votes_are_ignored_and_sparse_votes_lower_threshold(reviews, fit_study):
    sparse_reviews = reviews.with_columns(pl.col("helpful_votes", "total_votes") // 5)
    sparse_reviews = sparse_reviews.with_columns(pl.col("total_votes").clip(0, 9))
    study = fit_study(sparse_reviews)
    invalid_count = (sparse_reviews["helpful_votes"] > sparse_reviews["total_votes"]).sum()
    assert f"The votes of {invalid_count} reviews are ignored" in " ".join(study.notes)
    assert study.votes.min_votes == 5
    assert study.rows["helpful_votes"].null_count() == invalid_count


@pytest.mark.parametrize(
    "columns",
    [
        {"text": ["Good"]},
        {"text": ["!!!", "???"], "rating": [5, 1], "date": ["2024-01-02", None]},
        {"text": ["Good", None, "Bad"], "rating": [5, 3, 1], "vote": [None, None, 4]},
        {"text": ["Same"] * 150, "helpful_votes": [1, 2] * 75, "total_votes": 10},
        {"text": ["Same"] * 150, "helpful_votes": 10, "total_votes": 10},
    ],
)
def test_tiny_and_uniform_files_get_a_ranking_and_no_claim(columns):
    result = ewom_core.helpfulness(pl.DataFrame(columns), model="fast", draft="Fine, I suppose.")
    assert result.verdict.effect == "undetermined"
    assert len(result.tables["ranking"]) == len(columns["text"])
    assert all(figure.data is not None for figure in result.figures.values())
