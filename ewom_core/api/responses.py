"""The functions ``response_effect`` and ``simulate``."""

import msgspec

from ewom_core.analyses.responses.options import ResponseEffectOptions
from ewom_core.analyses.responses.pipeline import run_response_effect
from ewom_core.analyses.simulation.options import SimulationOptions
from ewom_core.analyses.simulation.pipeline import run_simulation
from ewom_core.api.arguments import with_arguments
from ewom_core.data.dataset import Dataset, DatasetKind, ReadOptions
from ewom_core.progress import Progress
from ewom_core.results import Result
from ewom_core.stages import Context
from ewom_core.workspace.inputs import DatasetInput, DatasetSpec


class ResponseEffectArguments(ResponseEffectOptions, frozen=True):
    """The inputs of ``response_effect``, followed by its options."""

    reviews: DatasetInput
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


class SimulationArguments(SimulationOptions, frozen=True):
    """The inputs of ``simulate``, followed by its options."""

    reviews: DatasetInput | None = None
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


@with_arguments(ResponseEffectArguments)
def response_effect(arguments: ResponseEffectArguments) -> Result:
    """Estimate the effect of replying on later ratings, and fit and forecast each firm's rating.

    ``options`` corrects how ``reviews`` is read. Raises ``EwomError`` if an option is invalid,
    ``reviews`` lacks ratings or times, or no firm has enough reviews.
    """
    posts = DatasetSpec(arguments.reviews, arguments.options).load_dataset("posts")
    return run_response_effect({"posts": posts}, arguments, Context(arguments.progress))


@with_arguments(SimulationArguments)
def simulate(arguments: SimulationArguments) -> Result:
    """Compute response policies for a firm fitted from ``reviews``, or else for the paper's tour.

    With several firms and no ``firm``, every firm gets its policies and none is simulated. An
    option that is None takes its default, and ``options`` corrects how ``reviews`` is read.
    Raises ``EwomError`` if an option is invalid or the firm cannot be fitted.
    """
    datasets: dict[DatasetKind, Dataset] = {}
    if arguments.reviews is not None:
        datasets["posts"] = DatasetSpec(arguments.reviews, arguments.options).load_dataset("posts")
    return run_simulation(datasets, arguments, Context(arguments.progress))
