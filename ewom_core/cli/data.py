"""The commands ``inspect``, ``collect`` and ``datasets``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ewom_core.cli import flags
from ewom_core.cli.command import AnalysisCommand
from ewom_core.cli.output import print_note, print_output, show_progress, validate_destination

if TYPE_CHECKING:
    from ewom_core import Filters, ReadOptions
    from ewom_core.data.dataset import DatasetKind


@click.command(cls=AnalysisCommand)
@flags.with_files
@click.option(
    "--kind", type=click.Choice(["posts", "prices", "sales", "items"]), help="[default: detected]"
)
@flags.with_filters
@flags.with_read_options
@flags.with_output
def inspect(
    files: tuple[str, ...],
    kind: DatasetKind | None,
    filters: Filters,
    options: ReadOptions,
    as_json: bool,
    output: Path | None,
) -> None:
    """Show how a file is read and what is wrong with it; -o writes the tidy table."""
    from ewom_core.data.dataset import ROW_INDEX_COLUMN
    from ewom_core.data.filters import apply_filters
    from ewom_core.data.summaries import inspect_dataset
    from ewom_core.export.files import write_table
    from ewom_core.workspace.inputs import DatasetSpec

    validate_destination(output, files, table=True)
    dataset = DatasetSpec(files, options).load_dataset(kind)
    rows = apply_filters(dataset, filters).rows
    if output:
        write_table(rows.drop(ROW_INDEX_COLUMN), output)
    print_output(inspect_dataset(dataset), as_json=as_json)
    if output:
        print_note(f"Wrote {output}.")


@click.command(cls=AnalysisCommand)
@click.argument("feed", type=click.Choice(["yahoo-news", "stocktwits", "app-store"]))
@click.argument("queries", metavar="TICKER_OR_APP...", nargs=-1, required=True)
@click.option("--into", metavar="NAME", required=True, help="The saved dataset to append to.")
@click.option("--limit", default=200, show_default=True, help="Maximum posts for each query.")
@click.option("--country", help="The App Store's country code. [default: the address's, or us]")
@flags.with_output
def collect(as_json: bool, output: Path | None, **keywords: Any) -> None:
    """Add a live feed's latest posts to a saved dataset, without duplicates."""
    import ewom_core.data.collect

    validate_destination(output, [])
    with show_progress("Fetching") as progress:
        result = ewom_core.data.collect.collect(progress=progress, **keywords)
    print_output(result, as_json=as_json, output=output)


@click.command(cls=AnalysisCommand)
@click.option("--delete", metavar="NAME", help="Delete this saved dataset first.")
@flags.with_output
def datasets(delete: str | None, as_json: bool, output: Path | None) -> None:
    """List the saved datasets and the catalog of public ones."""
    from ewom_core.data.sources.saved_datasets import delete_saved_dataset
    from ewom_core.data.summaries import list_datasets

    validate_destination(output, [])
    if delete:
        delete_saved_dataset(delete.removeprefix("saved:"))
        print_note(f"Deleted {delete}.")
    print_output(list_datasets(), as_json=as_json, output=output)
