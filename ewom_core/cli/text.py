"""The command ``terms``."""

from typing import Any

import click

from ewom_core.cli import flags
from ewom_core.cli.command import AnalysisCommand, run_api_function


@click.command(cls=AnalysisCommand, options_class="ewom_core.analyses.terms.options:TermsOptions")
@flags.with_files
@flags.with_filters
@flags.with_read_options
@flags.with_output
def terms(files: tuple[str, ...], **keywords: Any) -> None:
    """Find the words that matter by TF-IDF, those that set groups apart, and topics."""
    run_api_function("terms", files, **keywords)
