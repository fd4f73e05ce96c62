"""The function ``backtest``."""

import re
from collections.abc import Mapping
from pathlib import Path

import msgspec

from ewom_core.analyses.backtest.grid import has_ticker
from ewom_core.analyses.backtest.options import BacktestOptions
from ewom_core.analyses.backtest.pipeline import MarketSource, run_backtest
from ewom_core.analyses.backtest.subgroups import find_sector_column
from ewom_core.api.arguments import with_arguments
from ewom_core.api.stocks import load_market_datasets
from ewom_core.data.cleaning.subjects import TICKER_PATTERN
from ewom_core.data.dataset import Dataset, DatasetKind, ReadOptions
from ewom_core.errors import MissingRoleError
from ewom_core.progress import Progress
from ewom_core.results import Result
from ewom_core.stages import Context
from ewom_core.workspace.inputs import DatasetInput, DatasetSpec, load_named_datasets

# A name with one of these suffixes is a missing file, although it may match TICKER_PATTERN.
_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".json", ".gz", ".zip")


class BacktestArguments(BacktestOptions, frozen=True):
    """The inputs of ``backtest``, followed by its options."""

    posts: DatasetInput
    prices: DatasetInput | None = None
    market: DatasetInput | None = None
    items: DatasetInput | None = None
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    price_options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


@with_arguments(BacktestArguments)
def backtest(arguments: BacktestArguments) -> Result:
    """Fit a specification curve, walk-forward forecasts, a backtest with costs and an event study.

    ``posts``, ``prices``, ``options`` and ``price_options`` are as for ``stocks``. ``market`` is a
    table of one index's prices, or a ticker: one in ``prices``, or else fetched from Yahoo.
    ``items`` is a table of tickers and sectors. Raises ``EwomError`` if an input or option is
    invalid, or no trading session has both posts and a price.
    """
    datasets = load_market_datasets(
        arguments.posts, arguments.prices, arguments.options, arguments.price_options
    )
    if arguments.items is not None:
        items = datasets["items"] = DatasetSpec(arguments.items).load_dataset("items")
        if not (find_sector_column(items) or find_sector_column(datasets["posts"])):
            raise MissingRoleError(
                f"`items` must have a “Sector” column, and {items.name} has none."
            )
    elif "items" in (bundle := load_named_datasets(arguments.posts)):
        datasets["items"] = bundle["items"]
    market = _load_market(arguments.market, datasets, arguments.price_options)
    return run_backtest(datasets, arguments, Context(arguments.progress), market)


def _load_market(
    source: DatasetInput | None, datasets: Mapping[DatasetKind, Dataset], options: ReadOptions
) -> MarketSource:
    """Return a ticker or None as it is. Read a table with the date and number ``options``."""
    if source is None:
        return None
    if isinstance(source, str):
        is_file = source.lower().endswith(_FILE_SUFFIXES) or Path(source).exists()
        is_symbol = re.fullmatch(TICKER_PATTERN, source.removeprefix("$").upper()) and not is_file
        if is_symbol or ("prices" in datasets and has_ticker(datasets["prices"], source)):
            return source
    formats = ReadOptions(day_first=options.day_first, decimal_comma=options.decimal_comma)
    return DatasetSpec(source, formats).load_dataset("prices")
