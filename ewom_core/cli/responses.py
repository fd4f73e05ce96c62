"""The commands ``responses`` and ``simulate``."""

from typing import Any

import click

from ewom_core.cli import flags
from ewom_core.cli.command import AnalysisCommand, run_api_function


@click.command(
    cls=AnalysisCommand, options_class="ewom_core.analyses.responses.options:ResponseEffectOptions"
)
@flags.with_files
@flags.with_filters
@flags.with_read_options
@flags.with_output
def responses(files: tuple[str, ...], **keywords: Any) -> None:
    """Test whether responding to reviews raised ratings, and fit each firm's rating model."""
    run_api_function("response_effect", files, **keywords)


@click.command(
    cls=AnalysisCommand, options_class="ewom_core.analyses.simulation.options:SimulationOptions"
)
@click.option(
    "--from", "reviews", metavar="FILE", multiple=True, help="Fit a firm to these reviews."
)
@flags.with_filters
@flags.with_read_options
@flags.with_output
def simulate(reviews: tuple[str, ...], **keywords: Any) -> None:
    """Work out how many reviews to answer to hold a rating.

    Without --from, it starts from the tour in Yang, Zheng and Mookerjee (2019).
    """
    run_api_function("simulate", reviews, **keywords)
