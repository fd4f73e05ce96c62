"""Canonical symbols, calendars and service symbols of instruments."""

import pytest

from ewom_core.data.instruments import CALENDAR_CODES, parse_instrument


@pytest.mark.parametrize(
    ("spellings", "symbol", "calendar", "stocktwits_symbol"),
    [
        ("$BTC,BTC.X,$btc.x,BTC-USD,BTCUSDT,BTC/USDT,BTCUSD", "BTC-USD", "24/7", "BTC.X"),
        ("ZORBUSDT,ZORB.X", "ZORB-USD", "24/7", "ZORB.X"),
        ("ETH-EUR,ETH/EUR", "ETH-EUR", "24/7", "ETH.X"),
        ("$brk.b,BRK/B,BRK B,BRK-B,BRK.B.N", "BRK-B", "XNYS", "BRK.B"),
        ("$ZORB,ZORB.O,ZORB.OQ,zorb.us,NASDAQ:ZORB,ZORB US Equity", "ZORB", "XNYS", "ZORB"),
        ("VOD.L,LON:VOD,VOD LN Equity,vod.uk", "VOD.L", "XLON", "VOD.L"),
        ("RELIANCE.NS,NSE:RELIANCE", "RELIANCE.NS", "XBOM", "RELIANCE.NS"),
        ("LTC", "LTC", "XNYS", "LTC"),
        ("^FTSE", "^FTSE", "XLON", "FTSE"),
        ("^n225", "^N225", "XTKS", "N225"),
        ("^GSPC", "^GSPC", "XNYS", "SPX"),
        ("EURUSD,EUR/USD,EURUSD=X", "EURUSD=X", "24/5", "EURUSD"),
    ],
)
def test_spellings_give_one_instrument(
    spellings: str, symbol: str, calendar: str, stocktwits_symbol: str
) -> None:
    for spelling in spellings.split(","):
        instrument = parse_instrument(spelling)
        assert (instrument.symbol, instrument.yahoo_symbol) == (symbol, symbol)
        assert (instrument.calendar, instrument.stocktwits_symbol) == (calendar, stocktwits_symbol)


@pytest.mark.parametrize("ticker", ["^UNKNOWN", "ZORB.QQ", "ZORB.VN", "GC=F"])
def test_unknown_market_has_no_calendar(ticker: str) -> None:
    assert parse_instrument(ticker).calendar is None


def test_only_bare_ticker_has_assumed_calendar() -> None:
    tickers = ["ZORB", "BRK.B", "ZORB.O", "ZORB.L", "BTC", "^GSPC"]
    assumed = [ticker for ticker in tickers if parse_instrument(ticker).is_calendar_assumed]
    assert assumed == ["ZORB", "BRK.B"]


def test_every_yahoo_suffix_names_an_exchange() -> None:
    from yfinance.const import _MIC_TO_YAHOO_SUFFIX

    for suffix in filter(None, _MIC_TO_YAHOO_SUFFIX.values()):
        instrument = parse_instrument(f"ZORB.{suffix}")
        assert instrument.symbol == f"ZORB.{suffix}"
        assert instrument.exchange
        assert instrument.calendar in (None, *CALENDAR_CODES[1:])


def test_every_calendar_code_exists() -> None:
    import exchange_calendars

    assert set(CALENDAR_CODES) <= set(exchange_calendars.get_calendar_names())
