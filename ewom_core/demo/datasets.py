"""The simulated datasets that ship with the package."""

from collections.abc import Mapping
from dataclasses import replace

from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.reader import read_dataset
from ewom_core.demo.stocks import TABLES_DIRECTORY
from ewom_core.errors import InvalidInputError

DEMOS: Mapping[str, tuple[DatasetKind, ...]] = {
    "stocks": ("posts", "prices"),
    "brands": ("posts",),
    "helpfulness": ("posts", "items"),
    "aspects": ("posts",),
    "responses": ("posts",),
    "responses-no-effect": ("posts",),
    "sales": ("posts", "sales"),
    "sales-no-effect": ("posts", "sales"),
}
PLANTED_EFFECTS: Mapping[str, float] = {
    "responses": 0.14,
    "responses-no-effect": 0,
    "sales": 0.08,
    "sales-no-effect": 0,
}
"""By demo, the true effect: of replying, in stars, or of one star, in log sales."""
_TITLES = {
    "brands": "delivery apps",
    "helpfulness": "films",
    "aspects": "hotel guests",
    "responses": "hotel reviews",
    "responses-no-effect": "hotel reviews, no effect",
}


def load_demo(name: str) -> Mapping[DatasetKind, Dataset]:
    """Return the tables of the demo ``name`` by kind, each marked as simulated.

    Raises ``InvalidInputError`` if ``name`` is not in ``DEMOS``.
    """
    if name not in DEMOS:
        raise InvalidInputError(
            f'There is no demo called "{name}". The demos are: {", ".join(DEMOS)}.'
        )
    return {kind: _load_demo_table(name, kind) for kind in DEMOS[name]}


def _load_demo_table(name: str, kind: DatasetKind) -> Dataset:
    """Read the bundled Parquet table ``kind`` of the demo ``name``, marked as simulated."""
    title = _TITLES.get(name, kind)
    dataset = read_dataset(
        TABLES_DIRECTORY / f"{name}_{kind}.parquet", kind=kind, name=f"Demo {title} (simulated)"
    )
    return replace(dataset, simulated=True)
