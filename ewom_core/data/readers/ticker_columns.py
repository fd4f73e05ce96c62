"""Unpivoting of price tables that have columns for each ticker."""

import re
from collections.abc import Sequence

import polars as pl

from ewom_core.data.column_aliases import (
    ALIASES_BY_ROLE,
    KNOWN_ALIASES,
    NULL_STRINGS,
    normalize_column_name,
)
from ewom_core.data.readers.header import DATE_START_PATTERN, HEADER_LEVEL_SEPARATOR

TICKER_PATTERN = re.compile(
    r"[$^.]?(?:[A-Z][A-Z0-9&]{0,11}|[0-9]{1,6}(?=[. ][A-Z]))(?:[.:=/-][A-Za-z0-9]{0,12}){0,2}"
    r"(?: [A-Z]{2})?(?: Equity| Index| Curncy| Comdty)?"
)
"""Matches ``ZORB``, ``ZORB.O``, ``.SPX``, ``EUR=``, ``7203.T`` and ``ZORB US Equity``."""

_PRICE_FIELD_ALIASES = frozenset(
    alias for role in ("close", "open", "high", "low", "volume") for alias in ALIASES_BY_ROLE[role]
)
_VALUE_ALIASES = frozenset(
    alias for role in ("close", "sales", "text", "rating") for alias in ALIASES_BY_ROLE[role]
)
_SAMPLE_ROW_COUNT = 20


def unpivot_ticker_columns(table: pl.LazyFrame) -> pl.LazyFrame:
    """Return prices with columns for each ticker in long format, and any other ``table`` as is."""
    date_column, *others = table.collect_schema().names()
    pairs = _split_fields_and_tickers(others)
    if not pairs or not _has_dated_numbers(table):
        return table
    fields_by_ticker: dict[str, list[pl.Expr]] = {}
    for name, (field, ticker) in zip(others, pairs, strict=True):
        fields_by_ticker.setdefault(ticker, []).append(pl.col(name).alias(field))
    return pl.concat(
        [
            table.select(date_column, *fields, Ticker=pl.lit(ticker))
            for ticker, fields in fields_by_ticker.items()
        ],
        how="diagonal_relaxed",
    )


def _split_fields_and_tickers(names: Sequence[str]) -> list[tuple[str, str]]:
    """Return the price field and the ticker of each of ``names``, or none if any lacks them."""
    if all(HEADER_LEVEL_SEPARATOR in name for name in names):
        return [name.partition(HEADER_LEVEL_SEPARATOR)[::2] for name in names]
    pairs = list(dict.fromkeys(filter(None, map(_split_compound_name, names))))
    if len(pairs) == len(names) and len({ticker for _, ticker in pairs}) > 1:
        return pairs
    # Some tickers, such as LOW, are also column names.
    aliases = [alias for alias in map(normalize_column_name, names) if alias in KNOWN_ALIASES]
    if (
        all(map(TICKER_PATTERN.fullmatch, names))
        and 2 * len(aliases) <= len(names)
        and _VALUE_ALIASES.isdisjoint(aliases)
        and not pairs
    ):
        return [("Close", name) for name in names]
    return []


def _split_compound_name(name: str) -> tuple[str, str] | None:
    """Return the field and the ticker of a name such as ``ZORB.Close`` or ``Adj Close_ZORB``."""
    for separator in re.finditer("[._ ]", name):
        left, right = name[: separator.start()], name[separator.end() :]
        for field, ticker in ((left, right), (right, left)):
            if (
                normalize_column_name(field) in _PRICE_FIELD_ALIASES
                and TICKER_PATTERN.fullmatch(ticker)
                and normalize_column_name(name) not in KNOWN_ALIASES
                and not (field.isupper() and len(field) < 4)
            ):
                return field, ticker
    return None


def _has_dated_numbers(table: pl.LazyFrame) -> bool:
    """Return whether the first column of ``table`` holds dates, and no other holds words."""
    sample = table.head(_SAMPLE_ROW_COUNT).select(pl.all().cast(pl.String)).collect()
    dates, *others = sample.get_columns()
    is_dated = normalize_column_name(dates.name) in ALIASES_BY_ROLE["date"] or (
        dates.count() > 0 and all(map(DATE_START_PATTERN.match, dates.drop_nulls()))
    )
    return is_dated and not any(map(_holds_words, others))


def _holds_words(cells: pl.Series) -> bool:
    values = cells.drop_nulls().filter(~cells.drop_nulls().is_in(NULL_STRINGS))
    is_name = values.str.contains(r"^\pL\D*$")
    return values.str.contains("[a-z]{3} ").any() or (is_name.any() and is_name.all())
