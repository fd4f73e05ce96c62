"""The functions ``score``, ``evaluate`` and ``train``."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import polars as pl

from ewom_core.api.arguments import with_arguments
from ewom_core.data.dataset import ROW_INDEX_COLUMN, ReadOptions
from ewom_core.data.filters import apply_filters
from ewom_core.export.tables import validate_excel_limits
from ewom_core.progress import Progress
from ewom_core.results import Result
from ewom_core.sentiment.options import EvaluateOptions, ScoreOptions, TrainOptions
from ewom_core.sentiment.pipeline import ScoreOutput, run_evaluate, run_score
from ewom_core.sentiment.scoring import SCORE_COLUMNS
from ewom_core.stages import Context
from ewom_core.storage import write_atomically
from ewom_core.workspace.inputs import DatasetInput, DatasetSpec

if TYPE_CHECKING:
    import pandas as pd

    from ewom_core.sentiment.training.pipeline import TrainingOutput

# A score depends only on the text, so the rows of these audit findings are scored too.
_RESTORED_FINDINGS = ("duplicates", "misfiled")


class ScoreArguments(ScoreOptions, frozen=True):
    """The inputs of ``score``, followed by its options."""

    posts: DatasetInput
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


class EvaluateArguments(EvaluateOptions, frozen=True):
    """The inputs of ``evaluate``, followed by its options."""

    posts: DatasetInput
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


class TrainArguments(TrainOptions, frozen=True):
    """The inputs of ``train``, followed by its options."""

    posts: DatasetInput
    save: str | Path | None = None
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


@with_arguments(ScoreArguments)
def score(arguments: ScoreArguments) -> pd.DataFrame:
    """Return the rows of ``posts`` with ``ewom_label``, ``ewom_score`` and three probabilities.

    The new columns are null where a row has no text. A DataFrame keeps its index and its types.
    Raises ``EwomError`` if an input or option is invalid, or the cluster is unreachable.
    """
    import pandas as pd

    posts, rows = arguments.posts, score_lazily(arguments).rows
    if not isinstance(posts, pd.DataFrame):
        return rows.drop(ROW_INDEX_COLUMN).collect().to_pandas()
    scores = rows.select(ROW_INDEX_COLUMN, *SCORE_COLUMNS).collect().to_pandas()
    return posts.iloc[scores.pop(ROW_INDEX_COLUMN)].assign(
        **{name: scores[name].array for name in SCORE_COLUMNS}
    )


def score_lazily(arguments: ScoreArguments, *, for_excel: bool = False) -> ScoreOutput:
    """Score as ``score`` does, but return a summary and lazy rows, for tables of any size.

    With ``for_excel``, rows that exceed a sheet's limits are refused before any is scored.
    """
    options = arguments.options
    options = replace(options, restore=(*options.restore, *_RESTORED_FINDINGS))
    posts = DatasetSpec(arguments.posts, options).load_dataset("posts")
    context = Context(arguments.progress)
    drop_left_out = bool(options.leave_out)
    if for_excel:
        rows = posts.source
        if drop_left_out or arguments.filters.settings:
            rows = rows.join(apply_filters(posts, arguments.filters).rows, ROW_INDEX_COLUMN, "semi")
        validate_excel_limits(rows, pl.col(ROW_INDEX_COLUMN))
    return run_score({"posts": posts}, arguments, context, drop_left_out=drop_left_out)


@with_arguments(EvaluateArguments)
def evaluate(arguments: EvaluateArguments) -> Result:
    """Measure the accuracy of one model, or of a list of them, on the labels of ``posts``.

    Raises ``EwomError`` if an input or option is invalid, or no row has a text and a label.
    """
    posts = DatasetSpec(arguments.posts, arguments.options).load_dataset("posts")
    return run_evaluate({"posts": posts}, arguments, Context(arguments.progress))


@with_arguments(TrainArguments)
def train(arguments: TrainArguments) -> TrainingOutput:
    """Train a model on the labels of ``posts``, and test it on a held-out fifth of them.

    Return the ``result`` and the ``model``. Any function's ``model`` keyword accepts that model,
    or the path ``save`` to which it is written. Raises ``EwomError`` if an input or option is
    invalid, there are too few labeled texts, or the method's libraries are not installed.
    """
    from ewom_core.sentiment.models.serialization import MAX_MODEL_NAME_LENGTH, serialize_model
    from ewom_core.sentiment.training.pipeline import run_train

    path = Path(arguments.save) if arguments.save else None
    name = path.name[-MAX_MODEL_NAME_LENGTH:] if path else f"my {arguments.method}"
    posts = DatasetSpec(arguments.posts, arguments.options).load_dataset("posts")
    output = run_train({"posts": posts}, arguments, Context(arguments.progress), name=name)
    if path:
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(serialize_model(output.model))
    return output
