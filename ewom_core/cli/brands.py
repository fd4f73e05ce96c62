"""The command ``brands``."""

from typing import Any

import click

from ewom_core.cli import flags
from ewom_core.cli.command import AnalysisCommand, run_api_function


@click.command(cls=AnalysisCommand, options_class="ewom_core.analyses.brands.options:BrandsOptions")
@flags.with_files
@flags.with_filters
@flags.with_read_options
@flags.with_output
def brands(files: tuple[str, ...], **keywords: Any) -> None:
    """Compare brands by time, place and topic, find spikes, and rank posts by urgency."""
    run_api_function("monitor", files, **keywords)
