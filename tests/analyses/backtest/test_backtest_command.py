import copy
import json
import shlex
from datetime import date

import pandas as pd
import pytest
from click.testing import CliRunner

import ewom_core as ewom
from ewom_core.cli.main import main
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources import yahoo
from ewom_core.export.html import to_html
from ewom_core.export.json_document import to_json
from ewom_core.sentiment.models.registry import (
    BUILTIN_MODELS,
    TRAINING_CUTOFF_DATES,
    format_look_ahead_warning,
    load_model,
)

BASE_COMMAND = "backtest posts.csv --prices prices.csv --model labels --specifications 12"
EXPECTED_COLUMNS = {
    "performance": {"strategy", "total_return", "sharpe", "max_drawdown", "turnover"},
    "daily": {"session", "strategy", "return"},
    "specifications": {"signal", "horizon", "estimate", "p_value"},
    "events": {"subject", "session", "after"},
}


def run_command(command):
    return CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


def run_json_command(command):
    return json.loads(run_command(f"{command} --json").stdout)


@pytest.fixture
def market_files(simulate_tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    posts, prices = simulate_tables(["ACME", "BOLT", "SPY"], slope=0.008)
    posts[posts["ticker"] != "SPY"].iloc[:, :6].to_csv("posts.csv", index=False)
    prices.to_csv("all.csv", index=False)
    prices[prices["ticker"] != "SPY"].to_csv("prices.csv", index=False)
    prices[prices["ticker"] == "SPY"].drop(columns="ticker").to_csv("SPY.csv", index=False)


def test_second_model_with_same_name_does_not_replace_primary():
    fast, duplicate = load_model("fast"), copy.copy(load_model("vader"))
    duplicate.name = fast.name
    baseline, extended = (
        ewom.backtest("demo:stocks", model=fast, also_model=others, specifications=6)
        for others in ([], duplicate)
    )
    pd.testing.assert_frame_equal(baseline.tables["variant"], extended.tables["variant"])
    assert extended.settings["also_model"] == ["fast (2)"]


def test_demo_recovers_planted_effect_and_has_sectors():
    document = run_json_command("backtest demo:stocks --model fast")
    assert document["verdict"]["effect"] == "positive"
    for table, columns in EXPECTED_COLUMNS.items():
        assert columns <= set(document["tables"][table][0])
    assert len(document["tables"]["specifications"]) == 200
    assert "Energy" in [row["sector"] for row in document["tables"]["sectors"]]


def test_market_from_file_loaded_ticker_and_yahoo_agree(market_files, monkeypatch):
    def fetch_fake_prices(tickers, start, end):
        assert tickers == ["SPY"]
        return read_dataset("SPY.csv")

    monkeypatch.setattr(yahoo, "fetch_yahoo_prices", fetch_fake_prices)
    command = f"{BASE_COMMAND} --outcome adjusted"
    default = run_json_command(command)["tables"]["variant"]
    from_file, from_yahoo, loaded = (
        run_json_command(each)
        for each in (
            f"{command} --market SPY.csv",
            f"{command} --market spy",
            f"{command.replace('prices.csv', 'all.csv')} --market SPY",
        )
    )
    assert (
        from_file["tables"]["variant"]
        == from_yahoo["tables"]["variant"]
        == loaded["tables"]["variant"]
        != default
    )
    assert "Market-adjusted returns subtract SPY." in from_file["notes"]


def test_items_events_and_extra_models_reach_workbook(market_files, tmp_path):
    (tmp_path / "items.tsv").write_text("Sector\tSymbol\nOil\t$ACME\nTools\t$BOLT\n")
    outcome = run_command(
        f"{BASE_COMMAND} --items items.tsv --event ACME=2022-07-11 --also-model vader -o out.xlsx"
    )
    assert "Bullish talk predicts higher returns" in outcome.stdout
    assert "Strategies, after costs" in outcome.stdout
    sheets = pd.read_excel("out.xlsx", sheet_name=None)
    assert set(sheets["sectors"]["sector"]) == {"Oil", "Tools"}
    assert sheets["events"]["subject"].tolist() == ["ACME"]
    assert "“vader” learnt" not in outcome.stderr


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--horizon 21", "`horizon` must be at least 1 and at most 20, got 21"),
        ("--warm-up 29", "`warm_up` must be at least 30"),
        ("--specifications 5", "`specifications` must be at least 6"),
        ("--cost-bps nan", "`cost_bps` must be a finite number"),
        ("--weight followers", "needs a followers column"),
        ("--market all.csv", "must be one series"),
        ("--market absent.csv", "absent.csv"),
        ("--market SPY.csv -o SPY.csv", "among the inputs"),
        ("--items prices.csv", "must have a “Sector” column"),
        ("--scenario-stock ZZZ", "not among the stocks"),
    ],
)
def test_invalid_option_prints_one_error_line(market_files, flags, expected_message):
    outcome = run_command(f"{BASE_COMMAND} {flags}")
    assert (outcome.exit_code, outcome.stdout, outcome.stderr.count("\n")) == (1, "", 1)
    assert expected_message in outcome.stderr


DEGENERATE_TRANSFORMS = {
    "three days": lambda posts, prices: (posts[posts["true_day"] < "2021-11-04"], prices),
    "constant label": lambda posts, prices: (posts.assign(label="positive"), prices),
    "constant prices": lambda posts, prices: (posts, prices.assign(close=10.0)),
}


@pytest.mark.parametrize("case", DEGENERATE_TRANSFORMS)
def test_degenerate_data_gives_undetermined_verdict(simulate_tables, case):
    result = ewom.backtest(
        *DEGENERATE_TRANSFORMS[case](*simulate_tables(["ACME", "BOLT"])),
        model="labels",
        specifications=12,
    )
    assert result.verdict.effect == "undetermined"
    assert "nan" not in " ".join(result.tables["findings"]["answer"])
    for table, columns in EXPECTED_COLUMNS.items():
        assert columns <= set(result.tables[table])
    assert json.loads(to_json(result))["verdict"]["effect"] == "undetermined"
    assert result.verdict.text[:20] in to_html(result)


def test_single_cryptocurrency_without_volume_is_analyzed(simulate_tables):
    posts, prices = simulate_tables(["BTC-USD"], slope=0.008)
    result = ewom.backtest(posts, prices.drop(columns="volume"), model="labels", specifications=12)
    assert result.verdict.effect == "positive"
    assert result.tables["daily"]["session"].dt.day_of_week.nunique() == 7
    assert any("no market return" in note for note in result.notes)


def test_model_trained_after_posts_gets_look_ahead_warning():
    assert set(TRAINING_CUTOFF_DATES) == set(BUILTIN_MODELS)
    assert "as late as 2022" in format_look_ahead_warning("fast", date(2015, 1, 2))
    assert format_look_ahead_warning("fast", date(2023, 1, 3)) is None
    assert "may have learnt" in format_look_ahead_warning("hf:some/model", date(2030, 1, 1))
