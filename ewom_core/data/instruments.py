"""Instruments: one canonical symbol, exchange and trading calendar for every spelling of a ticker.

Canonical symbols are Yahoo's: ``AAPL``, ``BRK-B``, ``VOD.L``, ``^FTSE`` and ``BTC-USD``.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

AssetClass = Literal["stock", "index", "coin", "currency", "future"]

NEW_YORK_EXCHANGE = "XNYS"
ALWAYS_OPEN_EXCHANGE = "24/7"
WEEKDAY_EXCHANGE = "24/5"

# Yahoo's suffixes, and the market identifier codes of their exchanges.
_EXCHANGE_BY_SUFFIX = {
    "AE": "XDFM", "AQ": "AQSE", "AS": "XAMS", "AT": "ASEX", "AX": "XASX", "BA": "XBUE",
    "BD": "XBUD", "BE": "XBER", "BK": "XBKK", "BM": "XBMS", "BO": "XBOM", "BR": "XBRU",
    "CA": "XCAI", "CBT": "XCBT", "CL": "XBOG", "CME": "XCME", "CMX": "XCEC", "CN": "XCNQ",
    "CO": "XCSE", "CR": "BVCA", "DE": "XETR", "DU": "XDUS", "F": "XFRA", "HA": "XHAN",
    "HE": "XHEL", "HK": "XHKG", "HM": "XHAM", "IC": "XICE", "IL": "XLON", "IR": "XDUB",
    "IS": "XIST", "JK": "XIDX", "JO": "XJSE", "KL": "XKLS", "KQ": "XKRX", "KS": "XKRX",
    "KW": "XKUW", "L": "XLON", "LS": "XLIS", "MC": "XMAD", "ME": "XMOS", "MI": "XMIL",
    "MU": "XMUN", "MX": "XMEX", "NE": "NEOE", "NS": "XNSE", "NX": "XEUR", "NYB": "IFUS",
    "NYM": "XNYM", "NZ": "XNZE", "OL": "XOSL", "PA": "XPAR", "PR": "XPRA", "PS": "XPHS",
    "QA": "DSMD", "RG": "XRIS", "RO": "XBSE", "SA": "BVMF", "SG": "XSTU", "SI": "XSES",
    "SN": "XSGO", "SR": "XSAU", "SS": "XSHG", "ST": "XSTO", "SW": "XSWX", "SZ": "XSHE",
    "T": "XTKS", "TA": "XTAE", "TI": "ETLX", "TL": "XTAL", "TO": "XTSE", "TW": "XTAI",
    "TWO": "ROCO", "V": "XTSX", "VI": "XWBO", "VN": "XSTC", "VS": "XLIT", "WA": "XWAR",
    "XA": "CHIA", "XC": "CHIX", "XD": "CCXE",
}  # fmt: skip

# Exchanges that exchange-calendars lacks take a neighbor's calendar. None means that no calendar
# fits: futures settle hours before their exchange closes, and pan-European venues follow each
# stock's home market.
_CALENDAR_BY_EXCHANGE: dict[str, str | None] = {
    "AQSE": "XLON", "CHIA": "XASX", "CHIX": "XLON", "ETLX": "XMIL", "NEOE": "XTSE", "ROCO": "XTAI",
    "XBER": "XFRA", "XBMS": "XFRA", "XCNQ": "XTSE", "XHAN": "XHAM", "XMUN": "XFRA", "XNAS": "XNYS",
    "XNSE": "XBOM", "XSHE": "XSHG", "XTSX": "XTSE",
    **dict.fromkeys(("XCBT", "XCME", "XCEC", "XNYM", "IFUS", "XEUR", "CCXE")),
    **dict.fromkeys(("BVCA", "DSMD", "XCAI", "XKUW", "XSTC")),
}  # fmt: skip

# Suffixes of Reuters and Stooq for US listings, which have none in a canonical symbol.
_US_EXCHANGE_BY_SUFFIX = {
    "O": "XNAS", "OQ": "XNAS", "N": "XNYS", "K": "XNYS", "P": "XNYS", "PK": "XNYS", "US": "XNYS",
}  # fmt: skip

# Other vendors' names of exchanges, as in ``LON:VOD``, ``VOD LN Equity`` and ``VOD.UK``.
_SUFFIX_BY_EXCHANGE_NAME = {
    "NASDAQ": "O", "NYSE": "N", "AMEX": "N", "NYSEARCA": "P", "US": "US", "UW": "O", "UQ": "O",
    "LON": "L", "LSE": "L", "LN": "L", "UK": "L", "NSE": "NS", "BSE": "BO", "BOM": "BO",
    "TYO": "T", "JP": "T", "JT": "T", "ETR": "DE", "XETR": "DE", "XETRA": "DE", "GY": "DE",
    "EPA": "PA", "FP": "PA", "TSX": "TO", "ASX": "AX", "AU": "AX", "HKG": "HK", "HKEX": "HK",
    "HK": "HK", "SH": "SS",
}  # fmt: skip

_INDEXES_BY_EXCHANGE = {
    "XNYS": "GSPC SPX SP500TR OEX DJI DJT DJU IXIC NDX NDQ NYA XAX RUT RUA RUI MID SOX VIX W5000",
    "XLON": "FTSE FTMC FTAS FTLC", "XETR": "GDAXI MDAXI TECDAX DAX STOXX STOXX50E",
    "XPAR": "FCHI N100", "XAMS": "AEX", "XBRU": "BFX", "XMAD": "IBEX", "XSWX": "SSMI",
    "XSTO": "OMX", "XWBO": "ATX", "XTKS": "N225 TOPX", "XHKG": "HSI HSCE", "XSHG": "SSEC",
    "XKRX": "KS11 KQ11", "XTAI": "TWII", "XSES": "STI", "XKLS": "KLSE", "XIDX": "JKSE",
    "XBOM": "BSESN", "XNSE": "NSEI NSEBANK", "XASX": "AXJO AORD", "XNZE": "NZ50",
    "XTSE": "GSPTSE", "BVMF": "BVSP", "XMEX": "MXX", "XBUE": "MERV", "XSGO": "IPSA",
}  # fmt: skip
_EXCHANGE_BY_INDEX = {
    f"^{name}": exchange
    for exchange, names in _INDEXES_BY_EXCHANGE.items()
    for name in names.split()
}

# Coins whose bare symbol means the coin. LTC, LINK, BCH and DASH are well-known stocks too.
_BARE_COINS = frozenset(
    {"BTC", "ETH", "XRP", "BNB", "SOL", "DOGE", "ADA", "AVAX", "SHIB", "XLM", "XMR", "USDT", "USDC"}
)
_CURRENCY_PATTERN = "(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|KRW)"
_DOLLAR_PATTERN = "(?:USD[TC]?)"

SYMBOL_PATTERN = re.compile(r"\^?[A-Z0-9][A-Z0-9&.=-]{0,23}")
"""The form of a canonical symbol, which is safe in a URL's path once it is quoted."""

CALENDAR_CODES = (
    NEW_YORK_EXCHANGE,
    ALWAYS_OPEN_EXCHANGE,
    WEEKDAY_EXCHANGE,
    *sorted(set(_EXCHANGE_BY_SUFFIX.values()) - set(_CALENDAR_BY_EXCHANGE)),
)
"""The codes, in exchange-calendars, of every calendar that an instrument can have."""


@dataclass(frozen=True, slots=True)
class Instrument:
    """A traded asset. Two spellings name the same asset if their ``symbol`` is equal."""

    symbol: str
    """The canonical symbol."""
    exchange: str | None
    """The market identifier code, or None if the spelling names no known exchange."""
    calendar: str | None
    """The code in exchange-calendars, or None if no calendar is known to fit."""
    asset_class: AssetClass = "stock"

    @property
    def is_calendar_assumed(self) -> bool:
        """Whether the ticker is bare, so that New York's calendar is only a default."""
        return self.exchange is None and self.calendar == NEW_YORK_EXCHANGE

    @property
    def base_symbol(self) -> str:
        """The symbol without its exchange or quote currency, as cashtags write it: VOD, BTC."""
        if self.asset_class == "coin":
            return self.symbol.rpartition("-")[0]
        base, _, suffix = self.symbol.rpartition(".")
        return base if base and suffix in _EXCHANGE_BY_SUFFIX else self.symbol

    @property
    def yahoo_symbol(self) -> str:
        """The symbol at Yahoo Finance: ``BRK-B``, ``BTC-USD``."""
        return self.symbol

    @property
    def stocktwits_symbol(self) -> str:
        """The symbol at StockTwits: ``BRK.B``, ``BTC.X``."""
        match self.asset_class:
            case "coin":
                return f"{self.base_symbol}.X"
            case "currency":
                return self.symbol.removesuffix("=X")
            case "future":
                return self.symbol.replace("=", "_")
            case "index":
                return "SPX" if self.symbol == "^GSPC" else self.symbol.removeprefix("^")
            case "stock":
                return self.symbol.replace("-", ".")


@lru_cache(maxsize=2**16)
def parse_instrument(text: str) -> Instrument:
    """Return the instrument that ``text`` names, in any case and with or without a dollar sign.

    ``$BTC``, ``BTC.X`` and ``BTCUSDT`` give ``BTC-USD``, ``brk.b`` gives ``BRK-B``, and ``ZORB.O``
    gives ``ZORB``. Other text is returned in upper case as a bare ticker: ``SYMBOL_PATTERN`` tests
    whether the result has the form of a symbol.
    """
    symbol = _move_exchange_to_suffix(text.strip().removeprefix("$").upper())
    if symbol.startswith("^"):
        return _build_listed_instrument(symbol, _EXCHANGE_BY_INDEX.get(symbol), "index")
    if symbol.endswith("=F"):
        return Instrument(symbol, None, None, "future")
    if pair := re.fullmatch(f"({_CURRENCY_PATTERN})[/-]?({_CURRENCY_PATTERN})", symbol):
        symbol = f"{pair[1]}{pair[2]}=X"
    if symbol.endswith("=X"):
        return Instrument(symbol, None, WEEKDAY_EXCHANGE, "currency")
    if coin := _parse_coin_symbol(symbol):
        return Instrument(coin, None, ALWAYS_OPEN_EXCHANGE, "coin")
    return _parse_stock(symbol)


def _move_exchange_to_suffix(symbol: str) -> str:
    """Rewrite ``LON:VOD``, ``VOD LN EQUITY`` and ``VOD.UK`` as ``VOD.L``."""
    parts = re.fullmatch(r"(?P<exchange>\w+): ?(?P<base>\S+)", symbol) or re.fullmatch(
        r"(?P<base>\S+)[ .:](?P<exchange>[A-Z]+)(?: EQUITY)?", symbol
    )
    if parts and parts["exchange"] in _SUFFIX_BY_EXCHANGE_NAME:
        return f"{parts['base']}.{_SUFFIX_BY_EXCHANGE_NAME[parts['exchange']]}"
    return symbol


def _parse_coin_symbol(symbol: str) -> str | None:
    """Return the canonical symbol of a coin, or None. Dollar stablecoins count as dollars."""
    if symbol in _BARE_COINS:
        return f"{symbol}-USD"
    # Without a separator the base has three characters or more, which no US ticker allows.
    dollar_pair = re.fullmatch(
        rf"([A-Z0-9]+)(?:\.X|[-/_]{_DOLLAR_PATTERN})|([A-Z0-9]{{3,}}){_DOLLAR_PATTERN}"
        r"|([A-Z0-9]{2})USDT",
        symbol,
    )
    if dollar_pair:
        return f"{dollar_pair[1] or dollar_pair[2] or dollar_pair[3]}-USD"
    pair = re.fullmatch(f"([A-Z0-9]+)[-/_]({_CURRENCY_PATTERN}|BTC|ETH)", symbol)
    return f"{pair[1]}-{pair[2]}" if pair else None


def _parse_stock(symbol: str) -> Instrument:
    """Return the instrument for the stock ``symbol``, with the exchange of its suffix.

    Without an exchange suffix the calendar is New York's. With an unknown one it is None.
    """
    base, _, suffix = symbol.rpartition(".")
    if base and suffix in _US_EXCHANGE_BY_SUFFIX:
        return _build_listed_instrument(
            _normalize_share_class(base), _US_EXCHANGE_BY_SUFFIX[suffix], "stock"
        )
    if base and suffix in _EXCHANGE_BY_SUFFIX:
        return _build_listed_instrument(
            f"{_normalize_share_class(base)}.{suffix}", _EXCHANGE_BY_SUFFIX[suffix], "stock"
        )
    # One letter is a share class, and UN, WS and WT are units and warrants.
    has_unknown_exchange = bool(base) and len(suffix) > 1 and suffix not in ("UN", "WS", "WT")
    calendar = None if has_unknown_exchange else NEW_YORK_EXCHANGE
    return Instrument(_normalize_share_class(symbol), None, calendar)


def _normalize_share_class(symbol: str) -> str:
    return re.sub(r"^([A-Z]{1,5})[./ ]([ABC])$", r"\1-\2", symbol)


def _build_listed_instrument(
    symbol: str, exchange: str | None, asset_class: AssetClass
) -> Instrument:
    calendar = _CALENDAR_BY_EXCHANGE.get(exchange, exchange) if exchange else None
    return Instrument(symbol, exchange, calendar, asset_class)
