"""The ``ewom`` command. Each subcommand imports what it needs only when it runs."""

import io
import sys

import click

from ewom_core.cli import (
    backtest,
    brands,
    data,
    forecast,
    helpfulness,
    recommend,
    responses,
    sentiment,
    stocks,
    text,
)
from ewom_core.cli.app import app
from ewom_core.cli.output import print_note
from ewom_core.errors import EwomError


class CommandGroup(click.Group):
    """Reports an ``EwomError`` as one message and exit code 1, and lists commands in order."""

    def invoke(self, ctx: click.Context) -> None:
        """Run the subcommand. On an ``EwomError``, print its message and exit with status 1."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        try:
            super().invoke(ctx)
        except EwomError as error:
            print_note(f"Error: {error}")
            ctx.exit(1)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=CommandGroup,
    commands=[
        app,
        data.inspect,
        sentiment.score,
        stocks.stocks,
        backtest.backtest,
        brands.brands,
        responses.responses,
        responses.simulate,
        forecast.forecast,
        helpfulness.helpfulness,
        recommend.recommend,
        text.terms,
        sentiment.evaluate,
        sentiment.train,
        data.collect,
        data.datasets,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="ewom-lab")
def main() -> None:
    """Score posts and reviews for sentiment, and test whether it moves stock prices and sales.

    FILE may also be a directory, catalog:NAME, saved:NAME, or a demo:
    demo:stocks, demo:brands, demo:responses, demo:sales, demo:helpfulness or demo:aspects.
    """
