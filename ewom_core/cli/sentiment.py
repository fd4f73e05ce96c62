"""The commands ``score``, ``evaluate`` and ``train``."""

from pathlib import Path
from typing import Any

import click

from ewom_core.cli import flags
from ewom_core.cli.command import AnalysisCommand, run_api_function
from ewom_core.cli.output import print_note, print_output, show_progress, validate_destination


@click.command(cls=AnalysisCommand, options_class="ewom_core.sentiment.options:ScoreOptions")
@flags.with_files
@flags.with_filters
@flags.with_read_options
@flags.with_output
def score(files: tuple[str, ...], as_json: bool, output: Path | None, **keywords: Any) -> None:
    """Score each row's sentiment; -o writes every row and column with its scores."""
    from ewom_core.api.sentiment import ScoreArguments, score_lazily
    from ewom_core.data.dataset import ROW_INDEX_COLUMN
    from ewom_core.export.files import write_table

    validate_destination(output, [*files, keywords["model"]], table=True)
    for_excel = output is not None and output.suffix.lower() == ".xlsx"
    with show_progress("Scoring") as progress:
        arguments = ScoreArguments(files, progress=progress, **keywords)
        scores = score_lazily(arguments, for_excel=for_excel)
    if output:
        write_table(scores.rows.drop(ROW_INDEX_COLUMN), output)
    print_output(scores.result, as_json=as_json)
    print_note(f"Wrote {output}." if output else "Add -o FILE to write each row's scores.")


@click.command(cls=AnalysisCommand, options_class="ewom_core.sentiment.options:EvaluateOptions")
@flags.with_files
@flags.with_filters
@flags.with_read_options
@flags.with_output
def evaluate(files: tuple[str, ...], **keywords: Any) -> None:
    """Check models against a file's own labels."""
    run_api_function("evaluate", files, **keywords)


@click.command(cls=AnalysisCommand, options_class="ewom_core.sentiment.options:TrainOptions")
@flags.with_files
@click.option("--save", type=click.Path(path_type=Path), help="Keep the model, for --model PATH.")
@flags.with_filters
@flags.with_read_options
@flags.with_output
def train(
    files: tuple[str, ...], save: Path | None, as_json: bool, output: Path | None, **keywords: Any
) -> None:
    """Train a model on a file's own labels, and test it on held-out rows."""
    import ewom_core
    from ewom_core.export.files import reject_input_overwrite

    inputs = [*files, keywords["edits"]]
    validate_destination(output, inputs)
    if save:
        reject_input_overwrite(save, [str(path) for path in (*inputs, output) if path])
    with show_progress("Training") as progress:
        result = ewom_core.train(files, save=save, progress=progress, **keywords).result
    print_output(result, as_json=as_json, output=output)
    print_note(f"Saved {save}." if save else "Add --save PATH to keep the model.")
