"""The function ``terms``."""

import msgspec

from ewom_core.analyses.terms.options import TermsOptions
from ewom_core.analyses.terms.pipeline import run_terms
from ewom_core.api.arguments import with_arguments
from ewom_core.data.dataset import ReadOptions
from ewom_core.progress import Progress
from ewom_core.results import Result
from ewom_core.stages import Context
from ewom_core.workspace.inputs import DatasetInput, DatasetSpec


class TermsArguments(TermsOptions, frozen=True):
    """The inputs of ``terms``, followed by its options."""

    posts: DatasetInput
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


@with_arguments(TermsArguments)
def terms(arguments: TermsArguments) -> Result:
    """Rank the terms of ``posts`` by TF-IDF, and add a table for each query that is set.

    The last of ``by``, ``compare``, ``term``, ``search``, ``topics`` and ``weights`` that is set
    gives the verdict and the first table. Posts are scored only for ``by="sentiment"``, ``term``
    and ``topics``. ``options`` corrects how ``posts`` is read. Raises ``EwomError`` if an input
    or option is invalid, or the posts have no terms.
    """
    posts = DatasetSpec(arguments.posts, arguments.options).load_dataset("posts")
    return run_terms({"posts": posts}, arguments, Context(arguments.progress))
