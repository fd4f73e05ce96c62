"""Rebuild the shipped demo tables: ``python -m ewom_core.demo.build``."""

import json
from dataclasses import asdict

import polars as pl

from ewom_core.demo.aspects import simulate_guests
from ewom_core.demo.brands import simulate_brands
from ewom_core.demo.datasets import DEMOS, PLANTED_EFFECTS
from ewom_core.demo.helpfulness import simulate_votes
from ewom_core.demo.responses import simulate_hotels
from ewom_core.demo.sales import simulate_film_sales
from ewom_core.demo.stocks import TABLES_DIRECTORY, simulate_stocks


def build_demo_tables() -> None:
    """Simulate every demo with its fixed seed, and overwrite its files in ``TABLES_DIRECTORY``."""
    stocks = simulate_stocks()
    planted = json.dumps(asdict(stocks.planted))
    (TABLES_DIRECTORY / "stocks_planted.json").write_text(planted + "\n", encoding="utf-8")
    tables_by_demo: dict[str, tuple[pl.DataFrame, ...]] = {
        "stocks": (stocks.posts, stocks.prices),
        "brands": (simulate_brands(),),
        "helpfulness": simulate_votes(),
        "aspects": (simulate_guests(),),
    }
    for name in ("responses", "responses-no-effect"):
        tables_by_demo[name] = (simulate_hotels(PLANTED_EFFECTS[name]),)
    for name in ("sales", "sales-no-effect"):
        tables_by_demo[name] = simulate_film_sales(PLANTED_EFFECTS[name])
    for name, tables in tables_by_demo.items():
        for kind, table in zip(DEMOS[name], tables, strict=True):
            table.write_parquet(TABLES_DIRECTORY / f"{name}_{kind}.parquet", compression_level=19)


if __name__ == "__main__":
    build_demo_tables()
