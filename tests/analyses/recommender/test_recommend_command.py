"""The command and the API function ``recommend``."""

import json

import polars as pl
import pytest
from click.testing import CliRunner

from ewom_core import recommend
from ewom_core.cli.main import main
from ewom_core.demo.aspects import simulate_guests
from ewom_core.errors import EwomError

REVIEWS = simulate_guests(guests=12)


def run_command(*arguments):
    return CliRunner().invoke(main, ["recommend", *arguments], catch_exceptions=False)


def test_demo_returns_every_table_and_ranks_by_weights():
    arguments = "demo:aspects --json --author guest_004 --top 2 --weight service=3 --opinions"
    document = json.loads(run_command(*arguments.split()).stdout)
    tables = document["tables"]
    rmse_by_model = {row["model"]: row["rmse"] for row in tables["accuracy"]}
    assert rmse_by_model["tastes"] < rmse_by_model["biases"] < rmse_by_model["mean"]
    assert {"tensor", "factorisation"} < set(rmse_by_model)
    assert document["verdict"]["effect"] == "positive"
    assert ["Good on Service" in row["reason"] for row in tables["recommendations"]] == [True] * 2
    best = tables["ranking"][0]
    assert "Service" in best["strengths"]
    service_stars = [row["stars"] for row in tables["strengths"] if row["aspect"] == "Service"]
    assert best["score"] == pytest.approx(max(service_stars))
    assert len(tables["opinions"]) == sum(row["mentions"] for row in tables["strengths"])


@pytest.mark.parametrize(
    ("table", "expected_reason"),
    [
        (REVIEWS.drop("author"), "each review's author"),
        (REVIEWS.with_columns(author=pl.lit("A Google user")), "each review's author"),
        (REVIEWS.with_columns(author=pl.lit("Anonymous User")), "each review's author"),
        (REVIEWS.drop("rating"), "each review's rating"),
        (REVIEWS.drop("subject"), "two products"),
        (REVIEWS.with_columns(author=pl.lit("ann"), text=pl.first("text")), "and there are 1."),
        (REVIEWS.head(1), "two products"),
        (REVIEWS.head(20), "and there are 20"),
    ],
)
def test_profiles_are_returned_without_personalization(table, expected_reason, tmp_path):
    table.write_csv(tmp_path / "reviews.csv")
    outcome = run_command(str(tmp_path / "reviews.csv"), "-o", str(tmp_path / "report.html"))
    assert expected_reason in outcome.stdout
    result = recommend(table)
    assert result.tables["recommendations"].empty
    assert result.tables["ranking"]["score"].between(1, 5).all()
    quotes = result.tables["strengths"][["praise", "complaint"]].stack().dropna()
    assert len(quotes)
    assert all(table["text"].str.contains(quote, literal=True).any() for quote in quotes)


@pytest.mark.parametrize(
    "columns",
    [
        {"rating": pl.lit(5)},
        {"author": pl.format("user{}", pl.row_index())},
        {"text": pl.lit("The hotel room was lovely")},
        {"subject": pl.format("hotel{}", pl.row_index())},
        {
            name: pl.when(pl.row_index() % period > 0).then(name)
            for period, name in enumerate(REVIEWS.columns, 5)
        },
    ],
)
def test_degenerate_tables_give_finite_results(columns):
    result = recommend(REVIEWS.with_columns(**columns))
    assert result.tables["accuracy"].drop(columns="model").abs().lt(1000).all(axis=None)
    assert result.tables["recommendations"]["predicted"].between(1, 5).all()
    assert result.verdict.effect != "negative"
    assert all(figure.data for figure in result.figures.values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"Pool": 1}}, "unknown aspect “Pool”"),
        ({"weights": {"Food": -1}}, "`weights` must be at least 0, got -1"),
        ({"weights": {"Food": 0}}, "All `weights` are 0"),
        ({"aspects": {"Pool": "pool"}}, "No aspect was found"),
        ({"aspects": {"Pool": "pool", "Bed": ["bed"]}, "weights": {"Pool": 1}}, "Weight another"),
        ({"aspect_set": "cars"}, "`aspect_set` must be"),
        ({"authors": "nobody"}, "No rated review is by “nobody”"),
        ({"top": 0}, "`top` must be at least 1 and at most 100"),
        ({"model": "labels"}, "whole reviews"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(EwomError, match=message):
        recommend(REVIEWS, **options)
