"""The function ``recommend``."""

import msgspec

from ewom_core.analyses.recommender.options import RecommenderOptions
from ewom_core.analyses.recommender.pipeline import run_recommender
from ewom_core.api.arguments import with_arguments
from ewom_core.data.dataset import ReadOptions
from ewom_core.progress import Progress
from ewom_core.results import Result
from ewom_core.stages import Context
from ewom_core.workspace.inputs import DatasetInput, DatasetSpec


class RecommendArguments(RecommenderOptions, frozen=True):
    """The inputs of ``recommend``, followed by its options."""

    reviews: DatasetInput
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


@with_arguments(RecommendArguments)
def recommend(arguments: RecommendArguments) -> Result:
    """Find each product's strengths and weaknesses in ``reviews``, rank them and recommend them.

    ``options`` corrects how the table is read. Without 50 ratings that have authors, the tables
    ``recommendations`` and ``accuracy`` are empty. Raises ``EwomError`` if an input or option is
    invalid, or no review mentions an aspect.
    """
    posts = DatasetSpec(arguments.reviews, arguments.options).load_dataset("posts")
    return run_recommender({"posts": posts}, arguments, Context(arguments.progress))
