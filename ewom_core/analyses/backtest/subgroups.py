"""The effect in each stock and each sector, with a multiple-testing correction."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from ewom_core.analyses.backtest import plots
from ewom_core.analyses.backtest.estimation import (
    ESTIMATE_SCHEMA,
    RegressionSample,
    build_regression_sample,
)
from ewom_core.analyses.backtest.grid import MarketGrid
from ewom_core.analyses.backtest.sections import BacktestSection
from ewom_core.analyses.backtest.specification import CORRECTION_LABELS, Specification
from ewom_core.data.dataset import Dataset
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count, format_list
from ewom_core.results import Figures, Verdict
from ewom_core.stages import stage
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL, adjust_benjamini_hochberg, adjust_holm

# In a table of items, the reader maps a Sector or Industry column to the role "genres".
_SECTOR_COLUMN_NAMES = ("sector", "genres", "industry")


def find_sector_column(dataset: Dataset) -> str | None:
    """Return the name of the column of ``dataset`` that holds sectors, or None."""
    columns = {column.lower(): column for column in dataset.columns}
    return next(filter(None, map(columns.get, _SECTOR_COLUMN_NAMES)), None)


@stage("Reading the sectors")
def extract_sectors(dataset: Dataset) -> dict[str, str]:
    """Return each subject's most frequent sector in ``dataset``. Empty without a sector column."""
    if (column := find_sector_column(dataset)) is None:
        return {}
    sector = pl.col(column).cast(pl.String).drop_nulls().mode().min()
    return dict(dataset.rows.group_by("subject").agg(sector).drop_nulls().collect().rows())


def estimate_subgroup_effects(
    grid: MarketGrid,
    specification: Specification,
    sectors: Mapping[str, str],
    *,
    correction: str,
    trial_count: int = 1,
) -> BacktestSection:
    """Fit ``specification`` on each stock, and on each sector of the ticker map ``sectors``.

    Effects are per standard deviation of the subgroup's signal. In the tables ``stocks`` and
    ``sectors``, ``p_adjusted`` applies ``correction`` across the rows, then Bonferroni's
    adjustment for ``trial_count`` specifications.
    """
    sample, subjects = build_regression_sample(grid, specification), grid.axes.subjects
    rows_by_sector: dict[str, list[int]] = {}
    for row, ticker in enumerate(subjects):
        if ticker in sectors:
            rows_by_sector.setdefault(sectors[ticker], []).append(row)
    fit_groups = partial(_fit_subgroups, sample, correction=correction, trial_count=trial_count)
    stock_effects = fit_groups("subject", {ticker: [row] for row, ticker in enumerate(subjects)})
    sector_effects = fit_groups("sector", rows_by_sector)

    notes = []
    if untested := sorted(set(subjects) - set(stock_effects["subject"])):
        notes.append(
            f"Too few sessions, or too little change, to test {format_list(untested)} alone."
        )
    if sectors and (unassigned := [ticker for ticker in subjects if ticker not in sectors]):
        notes.append(f"No sector is given for {format_list(unassigned)}.")
    if untested := sorted(set(rows_by_sector) - set(sector_effects["sector"])):
        notes.append(f"Too few sessions to test these sectors: {format_list(untested)}.")
    tables = {"stocks": stock_effects.drop("stocks"), "sectors": sector_effects}
    figures = {
        name: partial(plots.plot_subgroup_effects, table, specification)
        for name, table in tables.items()
        if table.height
    }
    verdict = _build_verdict(stock_effects, sector_effects, correction, trial_count)
    return BacktestSection(verdict, tables, Figures(**figures), tuple(notes))


def _fit_subgroups(
    sample: RegressionSample,
    key_column: str,
    rows_by_group: Mapping[str, Sequence[int]],
    *,
    correction: str,
    trial_count: int,
) -> pl.DataFrame:
    """Return a row for each group with enough data, in ascending order of p-value."""
    records = []
    for name, rows in rows_by_group.items():
        with suppress(InsufficientDataError):
            effect = sample.select_stocks(rows).estimate_effect(conservative=True)
            records.append({key_column: name, "stocks": len(rows), **effect.to_dict()})
    table = pl.DataFrame(records, schema={key_column: str, "stocks": int, **ESTIMATE_SCHEMA})
    adjust_p_values = adjust_holm if correction == "holm" else adjust_benjamini_hochberg
    adjusted = np.minimum(adjust_p_values(table["p_value"].to_numpy()) * trial_count, 1)
    return table.with_columns(p_adjusted=adjusted).sort("p_value", key_column)


def _list_significant_groups(effects: pl.DataFrame) -> list[str]:
    return effects.filter(pl.col("p_adjusted") < SIGNIFICANCE_LEVEL).to_series().to_list()


def _build_verdict(
    stock_effects: pl.DataFrame, sector_effects: pl.DataFrame, correction: str, trial_count: int
) -> Verdict:
    """Name the stocks and sectors whose effect remains significant after ``correction``."""
    if stock_effects.is_empty():
        return Verdict("Too little data to test any stock alone.", effect="undetermined")
    tickers, stock_count = _list_significant_groups(stock_effects), stock_effects.height
    claim = f"The effect stands out in {format_list(tickers)}" if tickers else "No stock stands out"
    unadjusted_count = (stock_effects["p_value"] < SIGNIFICANCE_LEVEL).sum()
    suffix = f", Bonferroni-adjusted for {trial_count:,} variants" if trial_count > 1 else ""
    evidence = (
        f"{unadjusted_count} of {format_count(stock_count, 'stock')} pass alone at 5%, where luck "
        f"gives {SIGNIFICANCE_LEVEL * stock_count:.1f}, and {len(tickers)} after the "
        f"{CORRECTION_LABELS[correction]} correction{suffix}."
    )
    if sector_effects.height:
        names = format_list(_list_significant_groups(sector_effects)) or "none"
        evidence += (
            f" Of {format_count(sector_effects.height, 'sector')}, it stands out in {names}."
        )
    return Verdict(claim, evidence)
