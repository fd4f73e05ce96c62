"""The command ``helpfulness``."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from ewom_core.cli import flags
from ewom_core.cli.command import AnalysisCommand, run_api_function

if TYPE_CHECKING:
    from ewom_core.data.dataset import ReadOptions


@click.command(
    cls=AnalysisCommand, options_class="ewom_core.analyses.helpfulness.options:HelpfulnessOptions"
)
@flags.with_files
@click.option(
    "--items", metavar="FILE", multiple=True, help="A table of subjects' genres and release dates."
)
@flags.with_filters
@flags.with_second_table("items", "items_options", ("genres", "release_date"))
@flags.with_output
def helpfulness(
    files: tuple[str, ...], items: tuple[str, ...], items_options: ReadOptions, **keywords: Any
) -> None:
    """Rank reviews by helpfulness, and flag signs of manipulation.

    --day-first and --month-first also apply to the items, unless those have their own flag.
    """
    if items_options.day_first is None:
        items_options = replace(items_options, day_first=keywords["options"].day_first)
    run_api_function("helpfulness", files, items, items_options=items_options, **keywords)
