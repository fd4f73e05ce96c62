"""The command ``recommend``."""

from typing import Any

import click

from ewom_core.cli import flags
from ewom_core.cli.command import AnalysisCommand, run_api_function


@click.command(
    cls=AnalysisCommand, options_class="ewom_core.analyses.recommender.options:RecommenderOptions"
)
@flags.with_files
@flags.with_filters
@flags.with_read_options
@flags.with_output
def recommend(files: tuple[str, ...], **keywords: Any) -> None:
    """Find products' strengths and weaknesses, rank them, and recommend them to each author."""
    run_api_function("recommend", files, **keywords)
