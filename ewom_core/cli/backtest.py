"""The command ``backtest``."""

from typing import Any

import click

from ewom_core.cli import flags
from ewom_core.cli.command import AnalysisCommand, run_api_function
from ewom_core.cli.stocks import with_price_read_options, with_prices


@click.command(
    cls=AnalysisCommand, options_class="ewom_core.analyses.backtest.options:BacktestOptions"
)
@flags.with_files
@with_prices
@click.option(
    "--market",
    metavar="FILE|TICKER",
    help="The market's prices. [default: the loaded stocks' mean]",
)
@click.option("--items", metavar="FILE", help="A table of tickers and their sectors.")
@flags.with_filters
@with_price_read_options
@flags.with_output
def backtest(files: tuple[str, ...], prices: tuple[str, ...], **keywords: Any) -> None:
    """Test whether a signal survives other choices, and whether trading on it would pay."""
    protected = [keywords["market"], keywords["items"], *(keywords["also_model"] or ())]
    run_api_function("backtest", files, prices, protected=protected, **keywords)
