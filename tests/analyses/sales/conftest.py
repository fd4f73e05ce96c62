from datetime import date, timedelta

import polars as pl
import pytest

from ewom_core.analyses.sales.series import build_sales_series
from ewom_core.data.reader import read_dataset
from ewom_core.demo.datasets import PLANTED_EFFECTS
from ewom_core.demo.sales import simulate_film_sales
from ewom_core.options import Filters


@pytest.fixture(scope="session")
def films():
    return simulate_film_sales(PLANTED_EFFECTS["sales"], film_count=20, day_count=35)


@pytest.fixture
def create_series():
    """A function that builds a series from each product's daily sales. None omits that date."""

    def build_series(
        *products,
        period_days=1,
        start=date(2024, 1, 1),
        heading="date",
        first=None,
        week_dated=None,
    ):
        rows = [
            (f"P{number:02}", start + timedelta(period_days * index), float(value))
            for number, values in enumerate(products)
            for index, value in enumerate(values)
            if value is not None
        ]
        table = read_dataset(
            pl.DataFrame(rows, ["subject", heading, "sales"], orient="row"), kind="sales"
        )
        return build_sales_series(table, Filters(), first=first, week_dated=week_dated)

    return build_series
