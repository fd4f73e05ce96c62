"""The command ``forecast``."""

from typing import Any

import click

from ewom_core.cli import flags
from ewom_core.cli.command import AnalysisCommand, run_api_function


@click.command(
    cls=AnalysisCommand, options_class="ewom_core.analyses.sales.options:ForecastOptions"
)
@flags.with_files
@click.option("--sales", metavar="FILE", multiple=True, help="Daily or weekly sales.")
@flags.with_filters
@flags.with_second_table("sales", "sales_options", ("date", "sales"))
@flags.with_output
def forecast(files: tuple[str, ...], sales: tuple[str, ...], **keywords: Any) -> None:
    """Forecast sales, and test whether review sentiment improves the forecast."""
    run_api_function("forecast", files, sales, **keywords)
