"""The function ``stocks``."""

import msgspec

from ewom_core.analyses.stocks.options import StocksOptions
from ewom_core.analyses.stocks.pipeline import run_stocks
from ewom_core.api.arguments import with_arguments
from ewom_core.data.dataset import Dataset, DatasetKind, ReadOptions
from ewom_core.progress import Progress
from ewom_core.results import Result
from ewom_core.stages import Context
from ewom_core.workspace.inputs import (
    DatasetInput,
    DatasetSpec,
    load_matched_datasets,
    load_named_datasets,
)


class StocksArguments(StocksOptions, frozen=True):
    """The inputs of ``stocks``, followed by its options."""

    posts: DatasetInput
    prices: DatasetInput | None = None
    options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    price_options: ReadOptions = msgspec.field(default_factory=ReadOptions)
    progress: Progress | None = None


@with_arguments(StocksArguments)
def stocks(arguments: StocksArguments) -> Result:
    """Compute bullish scores, the daily panel and six regressions of prices on sentiment.

    Without ``prices``, a demo's or catalog dataset's own are used, or else Yahoo's. ``options``
    and ``price_options`` correct how the two tables are read. Raises ``EwomError`` if an input
    or option is invalid, or the posts and prices share too few trading sessions.
    """
    datasets = load_market_datasets(
        arguments.posts, arguments.prices, arguments.options, arguments.price_options
    )
    return run_stocks(datasets, arguments, Context(arguments.progress))


def load_market_datasets(
    posts: DatasetInput,
    prices: DatasetInput | None,
    post_options: ReadOptions,
    price_options: ReadOptions,
) -> dict[DatasetKind, Dataset]:
    """Load ``posts``, and ``prices`` or else those of the demo or catalog dataset, if any."""
    bundle = load_named_datasets(posts)
    specs: dict[DatasetKind, DatasetSpec] = {
        "posts": DatasetSpec(bundle.get("posts", posts), post_options)
    }
    if (source := bundle.get("prices") if prices is None else prices) is not None:
        specs["prices"] = DatasetSpec(source, price_options)
    return load_matched_datasets(specs)
