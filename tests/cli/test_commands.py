import json
import shlex
import subprocess
import sys
from datetime import date

import pandas as pd
import pytest
from click.testing import CliRunner

import ewom_core as ewom
from ewom_core.analyses.stocks.options import StocksOptions
from ewom_core.cli.main import main
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources import yahoo
from ewom_core.errors import ServiceError
from ewom_core.export.command import TableOrigin, format_command
from ewom_core.options import ScoringOptions

STOCKS = "stocks posts.csv --prices prices.csv --model labels"


def run_command(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def run_json_command(line):
    outcome = run_command(f"{line} --json")
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)


@pytest.fixture
def files(market, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    posts, prices = market(slope=0.008)
    posts.to_csv("posts.csv", index=False)
    prices.to_csv("prices.csv", index=False)
    return posts, prices


def test_stocks_gives_the_numbers_of_the_api_in_the_documented_tables(files):
    document, result = run_json_command(STOCKS), ewom.stocks(*files, model="labels")
    assert document["verdict"] == {"effect": "positive", "text": result.verdict.text}
    coefficients = pd.DataFrame(document["tables"]["coefficients"])
    pd.testing.assert_frame_equal(coefficients, result.tables["coefficients"], check_dtype=False)
    columns = {name: list(rows[0]) for name, rows in document["tables"].items()}
    assert columns["coefficients"][:6] == ["model", "term", "estimate", "std_error", "p_value", "n"]
    assert columns["bullishness"][:6] == [
        "subject",
        "positive",
        "neutral",
        "negative",
        "score",
        "stance",
    ]
    assert columns["panel"][:7] == [
        "subject",
        "session",
        "posts",
        "sentiment",
        "close",
        "return",
        "next_return",
    ]
    assert columns["checks"] == ["check", "value"]


def test_the_summary_goes_to_standard_output_and_the_notes_to_standard_error(files):
    outcome = run_command(STOCKS)
    assert outcome.stdout.startswith("Bullish talk predicts higher next-session returns")
    assert "Sentiment × bearish" in outcome.stdout
    assert outcome.stderr.startswith("Model: labels. Domain: finance.")


@pytest.mark.parametrize(
    ("suffix", "reader"),
    [
        ("csv", pd.read_csv),
        ("parquet", pd.read_parquet),
        ("xlsx", lambda p: pd.read_excel(p, "coefficients")),
    ],
)
def test_output_follows_the_extension(files, suffix, reader):
    expected = [
        row["estimate"]
        for row in run_json_command(f"{STOCKS} -o out.{suffix}")["tables"]["coefficients"]
    ]
    assert reader(f"out.{suffix}")["estimate"].tolist() == pytest.approx(expected)


def test_html_output_needs_no_network(files, tmp_path):
    run_command(f"{STOCKS} -o out.html")
    page = (tmp_path / "out.html").read_text("utf-8")
    assert page.count("Plotly.newPlot(") >= 4
    assert "<script src" not in page


def test_the_printed_command_keeps_a_name_with_a_comma_whole(files):
    posts, _ = files
    names = ["Monsters, Inc.", '"Heroes"']
    films = posts.replace({"ticker": {"ACME": names[0], "BOLT": names[1]}})
    films.rename(columns={"ticker": "product"}).to_csv("films.csv", index=False)
    options = ScoringOptions(model="labels", filters=ewom.Filters(names))
    line = format_command("score", options, {"posts": TableOrigin(("films.csv",))})
    scored = run_json_command(line.removeprefix("ewom "))["tables"]["labels"]
    assert sum(row["rows"] for row in scored) == posts["ticker"].isin(["ACME", "BOLT"]).sum()


def test_leaving_out_price_jumps_reaches_the_prices(files):
    _, prices = files
    prices.loc[prices.index[-40:], "close"] *= 2.37
    prices.to_csv("prices.csv", index=False)
    origins = {
        "posts": TableOrigin(("posts.csv",)),
        "prices": TableOrigin(("prices.csv",), ewom.ReadOptions(leave_out=("price_jumps",))),
    }
    line = format_command("stocks", StocksOptions(model="labels"), origins)
    kept, left_out = (
        pd.DataFrame(run_json_command(words)["tables"]["panel"])["return"].abs().max()
        for words in (STOCKS, line.removeprefix("ewom "))
    )
    assert left_out < 0.2 < 0.7 < kept


def test_the_printed_command_reproduces_the_result(files):
    keywords = {
        "signal": "probability",
        "errors": "driscoll-kraay",
        "split": "month",
        "controls": [],
    }
    options = ewom.ReadOptions(
        columns={"subject": "ticker"}, rename={"CRUX": "BOLT"}, day_first=False
    )
    price_options = ewom.ReadOptions(columns={"volume": None})
    filters = ewom.Filters(
        ("ACME", "BOLT"), date(2022, 2, 1), where={"label": ("positive", "negative")}
    )
    result = ewom.stocks(
        "posts.csv",
        "prices.csv",
        model="labels",
        options=options,
        price_options=price_options,
        filters=filters,
        **keywords,
    )
    origins = {
        "posts": TableOrigin(("posts.csv",), options),
        "prices": TableOrigin(("prices.csv",), price_options),
    }
    line = format_command(
        "stocks", StocksOptions(model="labels", filters=filters, **keywords), origins
    )
    document = run_json_command(line.removeprefix("ewom "))
    assert (document["verdict"]["text"], document["settings"]) == (
        result.verdict.text,
        result.settings,
    )


def test_prices_come_from_yahoo_when_no_file_is_given(files, monkeypatch):
    def fetch_prices(tickers, start, end, progress):
        assert tickers == ["ACME", "BOLT", "CRUX"]
        assert start < date(2021, 12, 31) < files[1]["date"].max().date() < end
        return read_dataset(files[1])

    monkeypatch.setattr(yahoo, "fetch_yahoo_prices", fetch_prices)
    assert (
        run_json_command("stocks posts.csv --model labels")["verdict"]
        == run_json_command(STOCKS)["verdict"]
    )


def test_price_files_named_after_their_tickers_meet_tickers_written_bare(files):
    posts, prices = files
    posts.assign(text=posts["text"].str.replace("$", "")).drop(columns="ticker").to_csv(
        "bare.csv", index=False
    )
    flags = ""
    for ticker, ticker_prices in prices.groupby("ticker"):
        ticker_prices.drop(columns="ticker").to_csv(f"{ticker}.csv", index=False)
        flags += f" --prices {ticker}.csv"
    assert (
        run_json_command(f"stocks bare.csv {flags} --model labels")["verdict"]
        == run_json_command(STOCKS)["verdict"]
    )


def test_score_writes_every_row_and_column_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(
        "Ref,Tweet,Note\n007,good &amp; nice,a\n008,,b\n007,good &amp; nice,a\n009,bad,c\n"
    )
    assert (
        "1 row had nothing to score" in run_command("score in.csv -o out.csv --model vader").stdout
    )
    before, after = (pd.read_csv(name, dtype=str) for name in ("in.csv", "out.csv"))
    pd.testing.assert_frame_equal(after.iloc[:, :3], before)
    assert list(after.columns[3:]) == [
        "ewom_label",
        "ewom_score",
        "ewom_p_negative",
        "ewom_p_neutral",
        "ewom_p_positive",
    ]
    assert after["ewom_label"].fillna("").tolist() == ["positive", "", "positive", "negative"]


def test_inspect_names_the_roles_and_writes_the_tidy_table(files):
    document = run_json_command("inspect prices.csv -o tidy.parquet")
    assert {"role": "subject", "column": "ticker"} in document["tables"]["roles"]
    assert pd.read_parquet("tidy.parquet")["close"].tolist() == pytest.approx(
        files[1]["close"].tolist()
    )


def test_evaluate_compares_several_models():
    metrics = run_json_command("evaluate demo:stocks --model fast,vader --end 2023-01-31")[
        "tables"
    ]["metrics"]
    assert [row["model"] for row in metrics] == ["fast", "vader"]
    assert metrics[0]["macro_f1"] > metrics[1]["macro_f1"]


def test_a_trained_model_is_saved_used_and_marked_on_its_own_texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # No shipped model knows these words.
    words = {"negative": "blorf", "neutral": "quimp", "positive": "zarvy"}
    fillers = [a + b for a in "bcdfghjk" for b in ("ax", "ex", "ix", "ox", "ux")]
    rows = [(f"so {word} {filler}", label) for label, word in words.items() for filler in fillers]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv("own.csv", index=False)
    metrics = run_json_command("train own.csv --method linear --save own.ewom")["tables"]["metrics"]
    assert (metrics[0]["model"], metrics[0]["accuracy"]) == ("linear", 1)
    assert (
        ewom.score(pd.DataFrame({"text": ["very zarvy"]}), model="own.ewom")["ewom_label"][0]
        == "positive"
    )
    assert (
        "trained on about 80%" in run_json_command("evaluate own.csv --model own.ewom")["notes"][0]
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("score prices.csv", "No text column"),
        ("score absent.csv", "absent.csv"),
        ("score posts.csv -o posts.csv", "left untouched"),
        ("score posts.csv -o out.doc", ".csv, .parquet, .xlsx"),
        ("score posts.csv --model nonsense", "no model “nonsense”"),
        ("train posts.csv --save posts.csv", "left untouched"),
        (f"{STOCKS} --leave-out repost", "The codes are duplicates"),
        ("score demo:nothing", "stocks"),
        ("stocks undated.csv --prices prices.csv -o out.csv", "time"),
        ("stocks posts.csv --prices old.csv -o out.csv", "do not overlap"),
        (f"{STOCKS} --end 2022-01-05 -o out.csv", "a verdict needs 30"),
        (f"{STOCKS} --controls weather", "'return', 'volume' or 'posts'"),
        (f"{STOCKS} --exchange MOON", "no exchange"),
        (f"{STOCKS} --column text=Words", "Words"),
        ("stocks posts.csv --model labels -o out.csv", "limiting requests"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_file(files, tmp_path, monkeypatch, line, cause):
    def raise_rate_limit(*_, **__):
        raise ServiceError("Yahoo Finance is limiting requests.")

    monkeypatch.setattr(yahoo, "fetch_yahoo_prices", raise_rate_limit)
    posts, prices = files
    posts.assign(time="last week").to_csv("undated.csv", index=False)
    prices.assign(date=prices["date"] - pd.Timedelta(weeks=156)).to_csv("old.csv", index=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = run_command(line)
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert outcome.stderr.count("\n") == 1
    assert cause in outcome.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_terminal_without_unicode_still_gets_the_signs(files):
    outcome = CliRunner(charset="ascii").invoke(main, STOCKS.split(), catch_exceptions=False)
    assert " -0.0" in outcome.stdout


def test_help_loads_no_heavy_library():
    code = "import sys, ewom_core.cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "click" in loaded
    assert not {"numpy", "polars", "pandas", "streamlit"} & set(loaded)


def test_cell_too_long_for_excel_is_named_before_scoring(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ewom_core.api.sentiment.run_score", pytest.fail)
    (tmp_path / "long.csv").write_text("text\nBad stay\n" + "good " * 7000)
    outcome = run_command("score long.csv -o out.xlsx")
    assert outcome.exit_code == 1
    assert "Row 2 has more than 32,767 characters in “text”" in outcome.stderr


def test_printed_command_reads_files_whose_names_start_with_a_dash(files, tmp_path):
    expected = run_json_command(STOCKS)["verdict"]
    origins = {kind: TableOrigin((f"-{kind}.csv",)) for kind in ("posts", "prices")}
    for kind in origins:
        (tmp_path / f"{kind}.csv").rename(tmp_path / f"-{kind}.csv")
    line = format_command("stocks", StocksOptions(model="labels"), origins)
    assert run_json_command(line.removeprefix("ewom "))["verdict"] == expected
