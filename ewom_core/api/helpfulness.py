"""The function ``helpfulness``."""

import msgspec

from ewom_core.analyses.helpfulness.options import HelpfulnessOptions
from ewom_core.analyses.helpfulness.pipeline import run_helpfulness
from ewom_core.api.arguments import with_arguments
from ewom_core.data.dataset import Dataset, DatasetKind, ReadOptions
from ewom_core.progress import Progress
from ewom_core.results import Result
from ewom_core.stages import Context
from ewom_core.workspace.inputs import DatasetInput, DatasetSpec, load_named_datasets


class HelpfulnessArguments(HelpfulnessOptions, frozen=True):
    """The inputs of ``helpfulness``, followed by its options."""

    reviews: DatasetInput
    items: DatasetInput | None = None
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    items_options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


@with_arguments(HelpfulnessArguments)
def helpfulness(arguments: HelpfulnessArguments) -> Result:
    """Rank ``reviews`` by helpfulness, evaluate the models, and flag signs of manipulation.

    ``items`` gives genres and release dates; without it, a demo's are used. ``options`` and
    ``items_options`` correct how the two tables are read. Raises ``EwomError`` if an input or
    option is invalid, or the reviews have no text.
    """
    posts = DatasetSpec(arguments.reviews, arguments.options)
    datasets: dict[DatasetKind, Dataset] = {"posts": posts.load_dataset("posts")}
    items = arguments.items
    if items is None:
        items = load_named_datasets(arguments.reviews).get("items")
    if items is not None:
        datasets["items"] = DatasetSpec(items, arguments.items_options).load_dataset("items")
    return run_helpfulness(datasets, arguments, Context(arguments.progress))
