"""Unknown time zones and calendars must not turn a reaction to news into a prediction."""

from datetime import date
from pathlib import Path

import polars as pl
import pytest

from ewom_core import Filters, ReadOptions, backtest, stocks
from ewom_core.analyses.stocks.options import MarketOptions
from ewom_core.analyses.stocks.pipeline import prepare_counts_and_prices
from ewom_core.api.stocks import load_market_datasets
from ewom_core.errors import InvalidInputError
from ewom_core.stages import Context
from tests.simulations.zone_panels import (
    DEFECTS,
    MARKETS,
    PLANTED_SLOPE,
    count_outcomes,
    simulate_panel,
)

CASES = Path(__file__).parents[2] / "data" / "cases"


def get_case_paths(name):
    return CASES / f"{name}_posts.csv", CASES / f"{name}_prices.csv"


def count_sessions(posts, prices, model="labels", **options):
    datasets = load_market_datasets(posts, prices, ReadOptions(), ReadOptions())
    return prepare_counts_and_prices(datasets, MarketOptions(model=model, **options), Context())[0]


@pytest.mark.parametrize("analyze", [stocks, backtest])
def test_times_without_zone_ask_for_it(analyze):
    with pytest.raises(InvalidInputError, match="no time zone") as raised:
        analyze(*get_case_paths("evening_naive"), model="labels")
    assert raised.value.parameter == "time_zone"


def test_evening_posts_in_their_zone_claim_no_effect():
    options = ReadOptions(time_zone="America/New_York")
    result = stocks(*get_case_paths("evening_naive"), model="labels", options=options)
    assert result.verdict.effect == "none"


@pytest.mark.parametrize("heading", ["Time (ET)", "created_utc", "Time (UTC-5)"])
def test_zone_in_heading_needs_no_question(heading):
    posts, prices = simulate_panel("New York", "zone stripped", slope=0, seed=0)
    assert count_sessions(posts.rename({"time": heading}), prices).subjects == ["ZORB"]


def test_bare_london_ticker_gets_london_calendar():
    result = stocks(*get_case_paths("london_bare"), model="labels")
    assert result.verdict.effect == "none"
    assert any("XLON is used for BARC, TSCO and VOD" in note for note in result.notes)


def test_backtest_uses_inferred_calendar_for_every_model():
    posts, prices = simulate_panel("Tokyo", "suffix stripped", slope=0, seed=0)
    options = {"model": "labels", "also_model": ["vader"], "specifications": 20}
    inferred = backtest(posts, prices, **options)
    stated = backtest(posts, prices, **options, exchange="XTKS")
    assert inferred.verdict == stated.verdict


def test_dates_that_fit_distant_exchanges_ask_for_exchange():
    posts, prices = simulate_panel("London", "suffix stripped", slope=0, seed=0)
    prices = prices.filter(pl.col("date") < "2023-04-01")
    with pytest.raises(InvalidInputError, match="close at other hours") as raised:
        count_sessions(posts, prices)
    assert raised.value.parameter == "exchange"
    assert count_sessions(posts, prices, exchange="XLON").calendars["ZORB"].exchange == "XLON"


def test_unknown_calendar_matters_only_for_selected_stocks():
    tables = simulate_panel("New York", "none", slope=0, seed=0)
    posts, prices = (pl.concat([t, t.with_columns(ticker=pl.lit("GC=F"))]) for t in tables)
    with pytest.raises(InvalidInputError, match="GC=F is unknown"):
        count_sessions(posts, prices)
    assert count_sessions(posts, prices, filters=Filters(subjects=("ZORB",))).subjects == ["ZORB"]


def test_price_dates_that_contradict_suffix_ask():
    posts, prices = simulate_panel("Tokyo", "prices in UTC", slope=0, seed=0)
    with pytest.raises(InvalidInputError, match="XTKS was closed"):
        count_sessions(posts, prices.with_columns(pl.col("date").str.head(10)))


def test_local_midnights_in_utc_give_result_of_control():
    directory = CASES / "utc_midnight"
    restamped, control = (
        stocks(directory / "posts.csv", directory / path, model="vader")
        for path in ("ZORB.DE.csv", "control/ZORB.DE.csv")
    )
    assert restamped.verdict == control.verdict
    assert restamped.verdict.effect == "positive"


def test_evening_post_in_mumbai_joins_next_session():
    prices = CASES / "nse" / "Quote-Equity-ZORB-EQ-01-02-2024-to-09-02-2024.csv"
    counts = count_sessions(CASES / "nse" / "posts.csv", prices, "vader")
    assert counts.calendars["ZORB"].exchange == "XBOM"
    assert counts.counts["session"].to_list()[:2] == [date(2024, 2, 2), date(2024, 2, 5)]


def test_coin_trades_every_day_under_any_spelling():
    result = stocks(CASES / "btc_posts.csv", CASES / "Binance_BTCUSDT_d.csv", model="vader")
    panel = result.frames["panel"]
    assert panel["subject"].unique().to_list() == ["BTC-USD"]
    assert (panel.height, panel["close"].count()) == (58, 58)


def test_three_for_two_split_is_left_out():
    panel = stocks(*get_case_paths("split_3_for_2"), model="labels").frames["panel"]
    assert panel.filter(subject="ACME", session=date(2023, 3, 30))["return"].to_list() == [None]
    assert panel["return"].abs().max() < 0.1


def test_intraday_prices_are_called_intraday():
    posts, prices = simulate_panel("New York", "none", slope=0, seed=0)
    hourly = pl.concat([prices, prices.with_columns(pl.col("close") + 1)])
    with pytest.raises(InvalidInputError, match="intraday") as raised:
        count_sessions(posts, hourly)
    assert "weekly" not in str(raised.value)


@pytest.mark.parametrize("market", MARKETS)
@pytest.mark.parametrize("defect", DEFECTS)
def test_simulated_reaction_is_no_effect_and_planted_effect_is_found(market, defect):
    assert count_outcomes(market, defect, slope=0, seeds=[0])["none"] == 1
    assert count_outcomes(market, defect, slope=PLANTED_SLOPE, seeds=[0])["positive"] == 1


def test_simulated_reaction_seems_an_effect_under_wrong_calendar():
    tables = simulate_panel("London", "suffix stripped", slope=0, seed=0)
    assert stocks(*tables, model="labels", exchange="XNYS").verdict.effect == "positive"
