import json

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import ewom_core
from ewom_core.cli.main import main
from ewom_core.data.reader import read_dataset
from ewom_core.demo.brands import CRISIS_BRAND, CRISIS_INTERVAL, NEGATIVE_REPOST_RATIO
from ewom_core.demo.stocks import TABLES_DIRECTORY
from ewom_core.export.html import to_html


def run_command(*arguments):
    return CliRunner().invoke(main, ["brands", *map(str, arguments)], catch_exceptions=False)


def test_planted_effects_in_demo_are_recovered():
    result = ewom_core.monitor("demo:brands", model="labels")
    tables = result.tables
    assert result.verdict.claim == f"{CRISIS_BRAND} trails the others' average"
    assert tables["subjects"]["share_of_voice"].sum() == pytest.approx(1)
    class_share_sums = tables["subjects"].loc[:, "very_negative":].sum(axis=1)
    assert class_share_sums.tolist() == pytest.approx([1] * 4)
    (spike,) = tables["spikes"].query("subject == @CRISIS_BRAND").itertuples()
    for actual, expected in zip((spike.start, spike.end), CRISIS_INTERVAL, strict=True):
        assert abs(actual.tz_localize("UTC") - expected) < pd.Timedelta(hours=9)
    assert {"charged", "refund"} <= set(spike.terms.split(", "))
    assert "support" in tables["drivers"]["topic"][0]
    assert tables["places"].query("subject == @CRISIS_BRAND").dropna()["region"].iloc[-1] == "Texas"
    assert tables["spread"]["low"][0] < NEGATIVE_REPOST_RATIO < tables["spread"]["high"][0]
    assert (tables["inbox"]["copies"] + 1).sum() == tables["subjects"]["posts"].sum()
    assert len(result.figures) == 10


def test_keyword_and_weight_flags_reach_settings():
    outcome = run_command(
        *("demo:brands", "--model", "labels", "--brand", "dashwick", "--json"),
        *("--keywords", "Late runs=late,wait*", "--keywords", "Cold: cold; soggy"),
        *("--weight", "reach=7,half-life=0.5"),
    )
    document = json.loads(outcome.stdout)
    settings = document["settings"]
    assert settings["brand"] == "Dashwick"
    assert settings["keywords"] == {"Late runs": "late,wait*", "Cold": "cold,soggy"}
    assert settings["weight"] == {"reach": "7", "half_life": "0.5"}
    assert {row["topic"] for row in document["tables"]["topics"]} == {"Late runs", "Cold", "Other"}


def test_terminal_output_has_every_summary_table():
    stdout = run_command("demo:brands", "--model", "labels").stdout
    for title in ("What stands out", "Brands. Net sentiment", "Topics", "Spikes", "Answer first"):
        assert f"\n{title}" in stdout


def test_ratings_without_text_are_sufficient(tmp_path):
    path = tmp_path / "stars.csv"
    ratings = {"product": ["A"] * 40 + ["B"] * 40, "stars": [5, 4, 3, 1] * 10 + [2] * 40}
    pl.DataFrame(ratings).write_csv(path)
    outcome = run_command(path, "--domain", "general", "--json")
    tables = json.loads(outcome.stdout)["tables"]
    actual = [(row["net_sentiment"], row["very_negative"]) for row in tables["subjects"]]
    assert actual == [(0.25, 0.25), (-1, 0)]
    assert tables["inbox"][0]["rating"] == 1
    assert tables["trend"] == tables["places"] == tables["topics"] == tables["spikes"] == []
    assert "A place column would add the map" in outcome.stderr
    assert "Answer first" in run_command(path).stdout


EDGE_CASES = {
    "one post": lambda posts: posts.head(1),
    "one brand": lambda posts: posts.filter(subject="Nibblo"),
    "only text": lambda posts: posts.select("text"),
    "one day": lambda posts: posts.with_columns(time=pl.lit("2024-03-04")),
    "identical texts": lambda posts: posts.with_columns(text=pl.lit("🙂"), reposts=1, followers=7),
    "no words": lambda posts: posts.with_columns(text=pl.lit("?!")),
    "unresolved places": lambda posts: posts.with_columns(place=pl.lit("Earth")),
    "undated brand": lambda posts: posts.with_columns(
        pl.when(pl.col("subject") != "Nibblo").then("time")
    ),
    "nulls": lambda posts: posts.with_columns(
        pl.when(pl.int_range(pl.len()) % (index + 2) > 0).then(name)
        for index, name in enumerate(["place", "followers", "author", "reposts", "time", "subject"])
    ),
    "markup": lambda posts: posts.with_columns(subject="<b>" + pl.col("subject")),
}


@pytest.mark.parametrize("case", EDGE_CASES)
def test_edge_case_report_accounts_for_every_post(case):
    posts = EDGE_CASES[case](pl.read_parquet(TABLES_DIRECTORY / "brands_posts.parquet")[-700:])
    brand = "Nibblo" if case == "undated brand" else None
    result = ewom_core.monitor(posts, model="fast", brand=brand)
    no_subject_count = posts["subject"].null_count() if "subject" in posts else 0
    row_count = read_dataset(posts).audit.rows_kept
    assert result.tables["subjects"]["posts"].sum() == row_count - no_subject_count
    assert any("naming no brand" in note for note in result.notes) == bool(no_subject_count)
    assert result.tables["inbox"]["urgency"].between(0, 1).all()
    html = to_html(result)
    assert "How do people feel?" in html
    assert "<b>Nibblo" not in html


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--brand", "Acme"], "The brands are Nibblo"),
        (["--against", "nibblo"], "`against` must differ from `brand`"),
        (["--weight", "reach=lots"], "must be a finite number, got 'lots'"),
        (["--weight", "intensity=0,reach=0,recency=0"], "All `weights` are zero"),
        (["--start", "2030-01-01"], "2024-03-04"),
    ],
)
def test_invalid_options_are_explained(arguments, message):
    outcome = run_command("demo:brands", "--model", "labels", *arguments)
    assert outcome.exit_code != 0
    assert message in outcome.stderr
