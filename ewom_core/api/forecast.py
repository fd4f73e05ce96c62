"""The function ``forecast``."""

import msgspec

from ewom_core.analyses.sales.options import ForecastOptions
from ewom_core.analyses.sales.pipeline import run_forecast
from ewom_core.api.arguments import with_arguments
from ewom_core.data.dataset import Dataset, DatasetKind, ReadOptions
from ewom_core.progress import Progress
from ewom_core.results import Result
from ewom_core.stages import Context
from ewom_core.workspace.inputs import DatasetInput, DatasetSpec, load_named_datasets


class ForecastArguments(ForecastOptions, frozen=True):
    """The inputs of ``forecast``, followed by its options."""

    reviews: DatasetInput
    sales: DatasetInput | None = None
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    sales_options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


@with_arguments(ForecastArguments)
def forecast(arguments: ForecastArguments) -> Result:
    """Forecast each product's next day or week, and test whether review sentiment helps.

    Without ``model``, the reviews' ratings give their tone, if most have one. Without ``sales``,
    a demo's are used. ``options`` and ``sales_options`` correct how the two tables are read.
    Raises ``EwomError`` if an input or option is invalid, or the sales are too short.
    """
    bundle = load_named_datasets(arguments.reviews)
    posts = DatasetSpec(bundle.get("posts", arguments.reviews), arguments.options)
    datasets: dict[DatasetKind, Dataset] = {"posts": posts.load_dataset("posts")}
    sales = bundle.get("sales") if arguments.sales is None else arguments.sales
    if sales is not None:
        datasets["sales"] = DatasetSpec(sales, arguments.sales_options).load_dataset("sales")
    return run_forecast(datasets, arguments, Context(arguments.progress))
