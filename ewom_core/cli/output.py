"""Command output: results on standard output, notes and progress on standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ewom_core.progress import Progress
    from ewom_core.results import Result


def print_note(text: str) -> None:
    """Print ``text`` to standard error, without control characters."""
    from ewom_core.export.terminal import sanitize_terminal_text

    click.echo(sanitize_terminal_text(text), err=True)


def validate_destination(
    output: Path | None, inputs: Iterable[str | Path | None], *, table: bool = False
) -> None:
    """Reject an ``output`` that would overwrite one of ``inputs`` or has an unknown extension.

    With ``table``, only the extensions of single-table formats are accepted.
    """
    if output:
        from ewom_core.export import files

        extensions = files.TABLE_EXTENSIONS if table else files.RESULT_EXTENSIONS
        files.validate_output_path(output, extensions, [str(path) for path in inputs if path])


def print_output(result: Result, *, as_json: bool, output: Path | None = None) -> None:
    """Write ``result`` to ``output`` if given, then print its notes and its JSON or summary."""
    from ewom_core.export import files, json_document, terminal

    if output:
        files.write_result(result, output)
    if "domain" in result.settings:
        models = result.settings.get("model") or result.settings["name"]
        model_names = models if isinstance(models, str) else ", ".join(models)
        print_note(f"Model: {model_names}. Domain: {result.settings['domain']}.")
    for note in result.notes:
        print_note(f"Note: {note}")
    if as_json:
        click.echo(json_document.to_json(result))
    else:
        terminal.print_result(result)
    if output:
        print_note(f"Wrote {output}.")


@contextmanager
def show_progress(title: str = "Working") -> Iterator[Progress | None]:
    """Yield a callback that draws a progress bar, or None if standard error is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda completed, total: bar.update(task, completed=completed, total=total)
