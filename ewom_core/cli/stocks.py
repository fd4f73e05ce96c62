"""The command ``stocks``."""

from typing import Any

import click

from ewom_core.cli import flags
from ewom_core.cli.command import AnalysisCommand, run_api_function

with_prices = click.option(
    "--prices", metavar="FILE", multiple=True, help="Daily prices. [default: from Yahoo]"
)
with_price_read_options = flags.with_second_table(
    "prices", "price_options", ("date", "close", "open", "high", "low", "volume")
)


@click.command(cls=AnalysisCommand, options_class="ewom_core.analyses.stocks.options:StocksOptions")
@flags.with_files
@with_prices
@flags.with_filters
@with_price_read_options
@flags.with_output
def stocks(files: tuple[str, ...], prices: tuple[str, ...], **keywords: Any) -> None:
    """Test whether posts about stocks explain or predict their prices."""
    run_api_function("stocks", files, prices, **keywords)
