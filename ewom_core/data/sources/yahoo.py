"""Daily prices from Yahoo Finance, adjusted for splits and dividends, and cached on disk."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import polars as pl

from ewom_core.data.dataset import SPLIT_FLAG_COLUMN, Dataset, Finding
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources.services import TIMEOUT_SECONDS, ResourceNotFoundError, add_findings
from ewom_core.data.sources.yahoo_client import (
    YAHOO_SERVICE_NAME,
    open_yahoo_ticker,
    to_yahoo_symbol,
)
from ewom_core.errors import InvalidInputError, ServiceError
from ewom_core.formatting import format_list
from ewom_core.progress import Progress
from ewom_core.storage import get_cache_directory, write_atomically

MAX_TICKER_COUNT = 500

_CACHE_TTL = timedelta(minutes=15)
_BAR_SCHEMA = pl.Schema(
    {"Date": pl.Date, **dict.fromkeys(["Open", "High", "Low", "Close", "Volume"], pl.Float64)}
)


@dataclass(frozen=True, slots=True)
class _PriceDownload:
    """One response for one symbol. All its bars are adjusted as of ``fetched``."""

    bars: pl.DataFrame
    start: date
    end: date
    fetched: datetime

    def covers_range(self, start: date, end: date) -> bool:
        """Return whether this holds each bar from ``start`` to ``end`` that existed at the time."""
        fetch_date = self.fetched.date()
        return self.start <= start <= fetch_date and min(end, fetch_date) <= self.end

    def is_current(self, end: date) -> bool:
        """Return whether there are bars, and those up to ``end`` are final or fresh."""
        is_final = end < self.fetched.date()
        is_fresh = _get_utc_now() - self.fetched < _CACHE_TTL
        return (is_final or is_fresh) and not self.bars.is_empty()


def fetch_yahoo_prices(
    tickers: Sequence[str], start: date, end: date, *, progress: Progress | None = None
) -> Dataset:
    """Return the adjusted daily prices of ``tickers`` from ``start`` to ``end``, inclusive.

    A session that has not closed is omitted. Tickers without prices become a finding, and so do
    those that are read from an outdated cache because the service failed. Raises ``ServiceError``
    if none has prices, or if the service fails before all are cached. ``progress`` counts tickers.
    """
    unique_tickers = list(dict.fromkeys(tickers))
    _validate_price_request(unique_tickers, start, end)
    downloads, findings = _collect_downloads(unique_tickers, start, end, progress)
    in_range = pl.col("Date").is_between(start, end)
    bars = {ticker: download.bars.filter(in_range) for ticker, download in downloads.items()}
    missing = [ticker for ticker in unique_tickers if ticker not in bars or bars[ticker].is_empty()]
    tables = [
        bars[ticker].with_columns(Ticker=pl.lit(ticker))
        for ticker in unique_tickers
        if ticker not in missing
    ]
    missing_message = (
        f"{YAHOO_SERVICE_NAME} has no prices for {format_list(missing)} from {start} to {end}. "
        "Check the dates and the spelling (outside the US, add the exchange: VOD.L), or load a "
        "price file."
    )
    if not tables:
        raise ServiceError(missing_message)
    # The prices are split-adjusted, so no jump is a split.
    table = pl.concat(tables).with_columns(pl.lit(False).alias(SPLIT_FLAG_COLUMN))
    prices = replace(
        read_dataset(table, kind="prices", name=YAHOO_SERVICE_NAME), credit=YAHOO_SERVICE_NAME
    )
    if missing:
        findings.append(Finding("unknown_tickers", 0, missing_message, affects_results=True))
    return add_findings(prices, findings)


def _validate_price_request(tickers: list[str], start: date, end: date) -> None:
    """Raise ``InvalidInputError`` if ``tickers`` is empty or too long, or ``start`` > ``end``."""
    if not tickers:
        raise InvalidInputError("No tickers were given. Name at least one, or load a price file.")
    if len(tickers) > MAX_TICKER_COUNT:
        raise InvalidInputError(
            f"Prices were requested for {len(tickers):,} tickers, and the limit is "
            f"{MAX_TICKER_COUNT}. Choose fewer subjects, or load a price file."
        )
    if start > end:
        raise InvalidInputError(
            f"`start` ({start}) is after the last date, `end` ({end}). Swap them."
        )


def _collect_downloads(
    tickers: list[str], start: date, end: date, progress: Progress | None
) -> tuple[dict[str, _PriceDownload], list[Finding]]:
    """Return the download of each valid symbol in ``tickers``, and a finding if any is outdated.

    No request follows a failure. Raises ``ServiceError`` if the cache cannot replace the rest.
    """
    symbols = {}
    for ticker in tickers:
        with suppress(ResourceNotFoundError):
            symbols[ticker] = to_yahoo_symbol(ticker)
    cached = {ticker: _read_cached_download(symbol) for ticker, symbol in symbols.items()}
    downloads = {
        ticker: download
        for ticker, download in cached.items()
        if download and download.covers_range(start, end)
    }
    outdated = [ticker for ticker, download in downloads.items() if not download.is_current(end)]
    # Uncached tickers first and then the oldest, so that a retry resumes after a rate limit.
    pending = [ticker for ticker in symbols if ticker not in downloads]
    pending += sorted(outdated, key=lambda ticker: downloads[ticker].fetched)
    for index, ticker in enumerate(pending):
        try:
            downloads[ticker] = _refresh_download(symbols[ticker], cached[ticker], start, end)
        except ServiceError as error:
            count = sum(not download.bars.is_empty() for download in downloads.values())
            if ticker not in downloads or not count:
                hint = f" Prices for {count:,} of {len(tickers):,} tickers are already cached."
                raise ServiceError(f"{error}{hint if count else ''}") from error
            remaining = {each: downloads[each] for each in pending[index:]}
            return downloads, _build_cache_findings(error, remaining)
        if progress:
            progress(len(tickers) - len(pending) + index + 1, len(tickers))
    return downloads, []


def _build_cache_findings(
    error: ServiceError, downloads: dict[str, _PriceDownload]
) -> list[Finding]:
    """Return the finding ``cached_prices`` if ``error`` left any bars of ``downloads`` outdated."""
    tickers = [ticker for ticker, download in downloads.items() if not download.bars.is_empty()]
    dates = sorted({f"{downloads[ticker].fetched:%Y-%m-%d}" for ticker in tickers})
    message = (
        f"The prices of {format_list(tickers)} were cached on {format_list(dates)}, and any later "
        f"session is missing. {error}"
    )
    return [Finding("cached_prices", 0, message, affects_results=True)] if tickers else []


def _refresh_download(
    symbol: str, cached: _PriceDownload | None, start: date, end: date
) -> _PriceDownload:
    """Download and cache the bars of ``symbol``, over a range that includes that of ``cached``."""
    # Each dividend rescales all earlier closes, so a wider range is fetched in full: joining old
    # bars to new ones would put a false return at the boundary.
    if cached:
        start, end = min(start, cached.start), max(end, cached.end)
    try:
        download = _download_bars(symbol, start, end)
    except ResourceNotFoundError:
        download = _PriceDownload(_BAR_SCHEMA.to_frame(), start, end, _get_utc_now())
    # An empty response is cached so that an unknown ticker does not fail an offline run, but it
    # never replaces bars.
    if not download.bars.is_empty() or cached is None or cached.bars.is_empty():
        _write_cached_download(symbol, download)
    return download


def _download_bars(symbol: str, start: date, end: date) -> _PriceDownload:
    """Download adjusted daily bars of ``symbol`` from ``start`` to ``end``, both inclusive.

    An unfinished session is excluded. Raises ``ResourceNotFoundError`` if ``start`` is after
    tomorrow (UTC).
    """
    now = _get_utc_now()
    if start > now.date() + timedelta(days=1):
        raise ResourceNotFoundError(symbol)
    # Yahoo's end is exclusive. Tomorrow is as far as any exchange's date runs ahead of UTC.
    stop = min(end, now.date() + timedelta(days=1)) + timedelta(days=1)
    with open_yahoo_ticker(symbol) as ticker:
        history = ticker.history(
            start=f"{start:%Y-%m-%d}",
            end=f"{stop:%Y-%m-%d}",
            auto_adjust=True,
            actions=False,
            timeout=TIMEOUT_SECONDS,
        )
        current_session = ticker.history_metadata["currentTradingPeriod"]["regular"]
        # The written date is the session. Converting to UTC would move Asian ones back a day.
        daily_bars = history.tz_localize(None).rename_axis("Date").reset_index()
        bars = pl.from_pandas(daily_bars[_BAR_SCHEMA.names()]).cast(_BAR_SCHEMA).drop_nulls("Close")
        if now < current_session["end"]:
            bars = bars.filter(pl.col("Date") < current_session["start"].date())
    return _PriceDownload(bars, start, end, now)


def _get_cache_path(symbol: str) -> Path:
    # The prefix keeps real symbols such as PRN clear of Windows' reserved file names.
    return get_cache_directory() / "yahoo" / f"daily-{quote(symbol, safe='')}.parquet"


def _read_cached_download(symbol: str) -> _PriceDownload | None:
    """Return the cached download of ``symbol``, or None if its file is missing or unreadable."""
    try:
        content = _get_cache_path(symbol).read_bytes()
        metadata, bars = pl.read_parquet_metadata(content), pl.read_parquet(content)
        start, end = date.fromisoformat(metadata["start"]), date.fromisoformat(metadata["end"])
        return _PriceDownload(bars, start, end, datetime.fromisoformat(metadata["fetched"]))
    except OSError, KeyError, ValueError, pl.exceptions.PolarsError:
        return None


def _write_cached_download(symbol: str, download: _PriceDownload) -> None:
    metadata = {key: getattr(download, key).isoformat() for key in ("start", "end", "fetched")}
    with write_atomically(_get_cache_path(symbol)) as temporary_path:
        download.bars.write_parquet(temporary_path, metadata=metadata)


def _get_utc_now() -> datetime:
    return datetime.now(UTC)
