"""The function ``monitor``."""

import msgspec

from ewom_core.analyses.brands.options import BrandsOptions
from ewom_core.analyses.brands.pipeline import run_brands
from ewom_core.api.arguments import with_arguments
from ewom_core.data.dataset import ReadOptions
from ewom_core.progress import Progress
from ewom_core.results import Result
from ewom_core.stages import Context
from ewom_core.workspace.inputs import DatasetInput, DatasetSpec


class MonitorArguments(BrandsOptions, frozen=True):
    """The inputs of ``monitor``, followed by its options."""

    posts: DatasetInput
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


@with_arguments(MonitorArguments)
def monitor(arguments: MonitorArguments) -> Result:
    """Compute net sentiment by brand, time, place and topic, detect spikes, and rank by urgency.

    The verdict compares ``brand`` with ``against``. ``keywords`` are written as
    ``{"Delays": ["late", "delay"]}``. ``weights`` may set ``intensity``, ``severity``, ``reach``,
    ``recency`` and ``half_life``. ``options`` corrects how ``posts`` is read. Raises ``EwomError``
    if an input or option is invalid, or no post has both a brand and a sentiment.
    """
    posts = DatasetSpec(arguments.posts, arguments.options).load_dataset("posts")
    return run_brands({"posts": posts}, arguments, Context(arguments.progress))
