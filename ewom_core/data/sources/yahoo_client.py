"""Access to yfinance, with its failures translated to ``ServiceError``."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ewom_core.data.instruments import SYMBOL_PATTERN, parse_instrument
from ewom_core.data.sources.services import (
    ResourceNotFoundError,
    build_http_error,
    build_invalid_response_error,
    build_rate_limit_error,
    get_http_status,
)

YAHOO_SERVICE_NAME = "Yahoo Finance"

_settings_lock = threading.Lock()


def to_yahoo_symbol(ticker: str) -> str:
    """Return Yahoo's symbol for ``ticker``: ``$brk.b`` gives ``BRK-B``, ``BTC.X`` ``BTC-USD``.

    Raises ``ResourceNotFoundError`` for text that is no symbol, so that it is never sent.
    """
    symbol = parse_instrument(ticker).yahoo_symbol
    if not SYMBOL_PATTERN.fullmatch(symbol):
        raise ResourceNotFoundError(ticker)
    return symbol


@contextmanager
def open_yahoo_ticker(symbol: str) -> Iterator[Any]:
    """Yield the ``yfinance.Ticker`` of ``symbol``. Any error in the block becomes ``ServiceError``.

    By default yfinance logs a failure and returns nothing, so a network failure looks like an
    unknown ticker. The setting that disables this is process-wide, so it is restored afterwards.
    """
    import yfinance

    logger = logging.getLogger("yfinance")
    with _settings_lock:
        previous_settings = yfinance.config.debug.hide_exceptions, logger.disabled
        yfinance.config.debug.hide_exceptions, logger.disabled = False, True
        try:
            yield yfinance.Ticker(symbol)
        except Exception as error:  # A changed response can raise any type inside yfinance.
            # It memoizes failed responses too, which would outlive the outage.
            yfinance.data.YfData.cache_get.cache_clear()
            raise _translate_yfinance_error(error, symbol) from error
        finally:
            yfinance.config.debug.hide_exceptions, logger.disabled = previous_settings


def _translate_yfinance_error(error: Exception, symbol: str) -> Exception:
    """Return ``ResourceNotFoundError`` if ``error`` means no ``symbol``, else a service error."""
    from yfinance.exceptions import YFRateLimitError, YFTickerMissingError

    if isinstance(error, YFRateLimitError):
        return build_rate_limit_error(YAHOO_SERVICE_NAME)
    # yfinance reports any error of Yahoo's as missing prices. Those that are say "No data found"
    # or "Data doesn't exist".
    if "data" not in (getattr(error, "yahoo_reason", None) or "data").lower():
        return build_invalid_response_error(YAHOO_SERVICE_NAME)
    status = get_http_status(error)
    # yfinance asks the quote service only after the chart service has rejected a symbol, so a
    # refusal from there still means that the symbol is unknown.
    if isinstance(error, YFTickerMissingError) or status in (401, 404):
        return ResourceNotFoundError(symbol)
    if isinstance(error, OSError) and not isinstance(error, ValueError):
        return build_http_error(YAHOO_SERVICE_NAME, status)
    return build_invalid_response_error(YAHOO_SERVICE_NAME)
