"""Zones in cells, corrupted dates, spellings of tickers, and fractional splits."""

from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest

from ewom_core.data.dataset import SPLIT_FLAG_COLUMN
from ewom_core.errors import InvalidInputError
from ewom_core.workspace.inputs import DatasetSpec, load_matched_datasets

CASES = Path(__file__).parent.parent / "cases"


@pytest.mark.parametrize("name", ["est_summer.csv", "zone_et.csv"])
def test_eastern_time_in_cell_is_new_york_clock(load, name):
    assert load(CASES / name).format_times("time")[0] == "2024-07-10 19:30:00"


@pytest.mark.parametrize(
    ("zone", "utc"),
    [
        ("EST", "19:30"),
        ("PT", "22:30"),
        ("SGT", "07:30"),
        ("CET", "13:30"),
        ("AEST", "05:30"),
        ("Asia/Kolkata", "10:00"),
        ("America/New_York", "19:30"),
        ("Eastern Time", "19:30"),
        ("Pacific Daylight Time", "22:30"),
        ("GMT+2", "13:30"),
    ],
)
def test_cell_heading_and_column_read_zone_alike(load, zone, utc):
    tables = [
        f"time,text\n2024-07-10 15:30 {zone},a\n",
        f"time,text\n10 July 2024 3:30 PM ({zone}),a\n",
        f"Time ({zone}),text\n2024-07-10 15:30,a\n",
        f"time,timezone,text\n2024-07-10 15:30,{zone},a\n",
        f"time,timezone,text\n2024-07-10 15:30,{zone},a\n2024-07-11 15:30,JST,b\n",
    ]
    times = [load(table).format_times("time")[0] for table in tables]
    assert times == [f"2024-07-10 {utc}:00"] * len(tables)


def test_repeated_autumn_hour_follows_abbreviation(load):
    loaded = load("time,text\n2024-11-03 01:30 EDT,a\n2024-11-03 01:30 EST,b\n")
    assert loaded.format_times("time") == ["2024-11-03 05:30:00", "2024-11-03 06:30:00"]


@pytest.mark.parametrize(
    "table",
    [
        "time,text\n2024-07-10 15:30 IST,a\n",
        "Time (IST),text\n2024-07-10 15:30,a\n",
        "time,tz,text\n2024-07-10 15:30,IST,a\n",
    ],
)
def test_ambiguous_abbreviation_asks_for_zone(load, table):
    with pytest.raises(InvalidInputError, match="IST") as raised:
        load(table)
    assert raised.value.parameter == "time_zone"
    assert load(table, time_zone="Asia/Kolkata").format_times("time") == ["2024-07-10 10:00:00"]


def test_date_in_sentence_is_read(load):
    times = load(CASES / "date_in_sentence.csv").format_times("time")
    assert times == [f"2024-03-0{day} 00:00:00" for day in (5, 6, 7)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("Rezension aus Deutschland vom 6. März 2024", "2024-03-06 00:00:00"),
        ("Revisado en España el 6 de marzo de 2024", "2024-03-06 00:00:00"),
        ("2024年3月6日に日本でレビュー済み", "2024-03-06 00:00:00"),
        ("Posted on 26/03/2024 by Ann", "2024-03-26 00:00:00"),
        ("Updated: March 6, 2024 at 3:30 PM ET", "2024-03-06 20:30:00"),
        ("From 6 March 2024 to 8 March 2024", None),
    ],
)
def test_sentence_gives_its_only_date(load, cell, expected):
    loaded = load(f'date,text\n"{cell}",a\n2024-03-20 10:00,b\n2024-03-21 10:00,c\n')
    assert loaded.format_times("time")[0] == expected


def test_half_swapped_dates_ask_and_are_swapped_back(load):
    with pytest.raises(InvalidInputError, match="swapped day and month") as raised:
        load(CASES / "half_swapped_dates.csv")
    assert raised.value.parameter == "day_first"
    times = load(CASES / "half_swapped_dates.csv", day_first=True)["time"]
    assert [time.date() for time in times] == [date(2024, 3, day) for day in range(10, 16)]


def test_change_of_date_format_is_not_a_swap(load):
    loaded = load("date,text\n2024-03-11,a\n2024-03-12,b\n13/03/2024,c\n14/03/2024,d\n")
    assert [time.day for time in loaded["time"]] == [11, 12, 13, 14]


def test_stray_epoch_is_missing_with_finding(load):
    loaded = load(CASES / "stray_1970.csv")
    assert (loaded["time"][0], loaded.counts["unreadable_time"]) == (None, 1)


@pytest.mark.parametrize("cell", ["1969-12-31 19:00:00-05:00", "1900-01-01", "2099-12-31"])
def test_placeholder_dates_are_missing(load, cell):
    rows = f"{cell},5\n2024-03-05,4\n2024-03-06,3\n"
    assert load(f"date,rating\n{rows}", kind="posts")["time"][0] is None
    assert load(f"date,sales\n{rows}")["date"] == [date(2024, 3, 5), date(2024, 3, 6)]


def test_series_of_that_era_keeps_first_of_january(load):
    assert load("date,sales\n1970-01-01,5\n1970-02-01,6\n")["date"][0] == date(1970, 1, 1)


@pytest.mark.parametrize(
    ("zone", "hour"),
    [
        *((zone, 0) for zone in ("Asia/Tokyo", "Europe/London", "Australia/Sydney", "US/Eastern")),
        ("Australia/Sydney", 10),
        ("Europe/London", 16),
        ("US/Eastern", 16),
    ],
)
def test_prices_stamped_in_utc_keep_session_date(load, zone, hour):
    days = pl.date_range(date(2024, 3, 4), date(2024, 4, 19), eager=True)
    days = days.filter(days.dt.weekday() <= 5)
    stamps = (days.cast(pl.Datetime) + timedelta(hours=hour)).dt.replace_time_zone(zone)
    table = pl.DataFrame({"date": stamps.dt.convert_time_zone("UTC"), "close": range(100, 135)})
    assert load(table.write_csv())["date"] == days.to_list()


def test_mid_word_cashtags_are_left_out(load):
    loaded = load(CASES / "mid_word_cashtags.csv")
    assert (loaded["subject"].count("D"), loaded["subject"].count("T")) == (6, 6)
    assert loaded.counts["mid_word_cashtags"] == 12


@pytest.mark.parametrize(
    ("ticker", "text", "is_kept"),
    [
        ("HA", "Ke$ha is on tour", False),
        ("T", "go FA$TER", False),
        ("T", "I DON'T make FA$T money", False),
        ("T", "FA$T gains on $t", True),
        ("T", "$VZ$T both fell", True),
        ("IBM", "buy$IBM now", True),
        ("D", "Dominion raised its dividend", True),
    ],
)
def test_post_is_dropped_only_without_whole_mention(load, ticker, text, is_kept):
    loaded = load(f"ticker,text\n{ticker},{text}\nZORB,up\n")
    assert (ticker in loaded["subject"]) == is_kept


@pytest.mark.parametrize(
    ("name", "subject"),
    [
        ("Quote-Equity-ZORBLIMITED-EQ-01-02-2024-to-09-02-2024.csv", "ZORBLIMITED"),
        ("RELIANCE.NS.csv", "RELIANCE.NS"),
        ("ZORBUSDT-1d-2025-01.csv", "ZORB-USD"),
        ("ZORB.O.csv", "ZORB"),
    ],
)
def test_file_name_gives_ticker(load, name, subject):
    content = next((CASES / "nse").glob("*LIMITED*")).read_bytes()
    assert set(load(content, name)["subject"]) == {subject}


@pytest.mark.parametrize(
    ("cashtag", "ticker", "symbol"),
    [
        ("$ZORB", "ZORB.O", "ZORB"),
        ("$BTC.X", "BTCUSDT", "BTC-USD"),
        ("$BTCUSDT", "BTC.X", "BTC-USD"),
        ("$LTC", "LTC-USD", "LTC-USD"),
        ("$VOD", "VOD.L", "VOD.L"),
    ],
)
def test_cashtag_matches_other_spelling_in_prices(cashtag, ticker, symbol):
    posts = pl.DataFrame({"text": [f"{cashtag} is up"]})
    prices = pl.DataFrame({"date": ["2024-03-05"], "ticker": ticker, "close": 5.0})
    tables = load_matched_datasets({"posts": DatasetSpec(posts), "prices": DatasetSpec(prices)})
    assert [table.rows.collect()["subject"].item() for table in tables.values()] == [symbol] * 2


def test_brand_with_symbol_of_coin_keeps_its_name(load):
    assert load("brand,text\nSOL,Great beer\n")["subject"] == ["SOL"]


@pytest.mark.parametrize(
    ("ratio", "usual_move", "volume", "is_split"),
    [
        (2 / 3, 0.01, 1500, True),
        (2 / 3, 0.01, None, True),
        (4 / 5, 0.01, 1200, True),
        (4 / 5, 0.01, None, False),
        (2 / 3, 0.01, 9000, False),
        (2 / 3, 0.08, 1500, False),
    ],
)
def test_fractional_split_needs_calm_stock_and_trading(load, ratio, usual_move, volume, is_split):
    days = pl.date_range(date(2024, 3, 1), date(2024, 3, 30), eager=True)
    closes = [50 * (1 + usual_move * (i % 2)) * (ratio if i >= 20 else 1) for i in range(30)]
    table = pl.DataFrame({"date": days, "close": closes})
    if volume:
        table = table.with_columns(volume=pl.Series([1000] * 20 + [volume] * 10))
    assert load(table)[SPLIT_FLAG_COLUMN] == [is_split and i == 20 for i in range(30)]
