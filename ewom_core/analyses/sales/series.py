"""Sales as contiguous daily or weekly series per product, and their train/test split."""

import re
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.analyses.sales.options import WeekAnchor
from ewom_core.data.dataset import Dataset
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count
from ewom_core.options import Filters
from ewom_core.stages import stage
from ewom_core.stats.regression import BoolArray, FloatArray

TEST_FRACTION = 0.3
MAX_PERIOD_COUNT = 1_000_000
MIN_PRODUCT_COUNT = 5
"""The minimum number of held-out products for a paired test."""

# A gap of more periods without a sale starts a new run, as for a re-release.
_MAX_GAP_PERIODS = 28
_DATE, _SALES = pl.col("date"), pl.col("sales")


@dataclass(frozen=True, slots=True)
class SalesSeries:
    """A table with one row per product and period, sorted by product and date.

    A run is a contiguous range of one product's periods. ``rows`` has ``subject``, ``date``,
    ``sales`` (null if not recorded), ``run``, ``age`` (periods since the run began), ``period_end``
    (the period's last day) and ``upcoming`` (true for the period to forecast after a product's last
    record). Every array that this class takes or returns has one entry per row.
    """

    rows: pl.DataFrame = field(repr=False)
    is_weekly: bool
    settings: dict[str, Any]
    notes: tuple[str, ...]

    @property
    def unit(self) -> str:
        """The period's name, "day" or "week"."""
        return "week" if self.is_weekly else "day"

    @property
    def age(self) -> NDArray[np.int64]:
        """The number of periods since each row's run began."""
        return self.rows["age"].to_numpy()

    @property
    def sales(self) -> FloatArray:
        """Each row's sales, or NaN if none are recorded."""
        return self.rows["sales"].to_numpy()

    @property
    def has_sales(self) -> BoolArray:
        """The mask of the rows with positive sales."""
        return self.sales > 0

    @property
    def upcoming_mask(self) -> BoolArray:
        """The mask of each product's next period to forecast."""
        return self.rows["upcoming"].to_numpy()

    @property
    def future_mask(self) -> BoolArray:
        """The mask of the upcoming rows that are later than every recorded sale."""
        last_date = _DATE.filter(_SALES.is_not_null()).max()
        return self.rows.select(last_date < _DATE).to_series().to_numpy() & self.upcoming_mask

    @property
    def weekday(self) -> NDArray[np.int8]:
        """Each row's weekday, with Monday as 0. It is 0 throughout a weekly series."""
        return (self.rows["date"].dt.weekday().to_numpy() - 1) * (not self.is_weekly)

    def shift_values(self, values: FloatArray, lag: int) -> FloatArray:
        """Return ``values`` lagged by ``lag`` periods in each run, with NaN before its start."""
        is_available = (self.age >= lag).reshape(-1, *[1] * (values.ndim - 1))
        return np.where(is_available, np.roll(values, lag, axis=0), np.nan)

    def find_last_indices(self, mask: BoolArray) -> NDArray[np.int64]:
        """Return the index of the last row in ``mask`` up to each row within its run, or -1."""
        positions = np.arange(len(mask))
        indices = np.maximum.accumulate(np.where(mask, positions, -1))
        return np.where(indices >= positions - self.age, indices, -1)


@dataclass(frozen=True, slots=True)
class SalesSplit:
    """Masks of the rows with positive sales that are used for training and for testing.

    Training periods end before ``cutoff``. With ``by_product``, the test rows are those of products
    launched on or after ``cutoff``; otherwise they are all the remaining periods.
    """

    cutoff: date
    train_mask: BoolArray = field(repr=False)
    test_mask: BoolArray = field(repr=False)
    by_product: bool


@stage("Reading the sales")
def build_sales_series(
    sales: Dataset, filters: Filters, *, first: int | None, week_dated: WeekAnchor | None
) -> SalesSeries:
    """Sum ``sales`` by product and date, detect the frequency, and build contiguous runs.

    Only the subjects and dates of ``filters`` apply. ``first`` limits each product to that many
    periods. ``week_dated`` states whether a weekly date starts or ends its week, and is inferred if
    None.

    Raises ``InsufficientDataError`` without positive sales or a second date, and
    ``InvalidInputError`` if the sales are neither daily nor weekly or exceed ``MAX_PERIOD_COUNT``
    rows.
    """
    totals = _aggregate_sales_by_date(sales, filters)
    is_weekly = _is_weekly(totals, sales.name)
    period_days, notes = 7 if is_weekly else 1, []
    # Rounding keeps a weekly date that is off by a day or two, as near holidays, in its week.
    launch_date = _DATE.filter(_SALES > 0).min().over("subject")
    totals = (
        totals.with_columns(
            launch_date=launch_date,
            period=((_DATE - launch_date).dt.total_days() / period_days).round().cast(int),
        )
        .group_by("subject", "launch_date", "period")
        .agg(_SALES.sum())
    )
    if prelaunch_count := totals.filter((pl.col("period") >= 0).fill_null(False).not_()).height:
        notes.append(
            f"{format_count(prelaunch_count, 'sales figure')} before a first sale are left out."
        )
    totals = totals.filter(pl.col("period") >= 0)
    if first:
        totals = totals.filter(pl.col("period") < first)
    rows = _build_contiguous_runs(totals, period_days)
    if rows.height > MAX_PERIOD_COUNT:
        raise InvalidInputError(
            f"The sales span {rows.height:,} product-days or weeks, and the limit is "
            f"{MAX_PERIOD_COUNT:,}. Select fewer products or dates."
        )
    if dropped_count := totals.height - rows["sales"].count():
        notes.append(
            f"{format_count(dropped_count, 'sales figure')} in long spells without a sale "
            "are left out."
        )
    days_to_end = 0
    if is_weekly:
        anchor = week_dated or _infer_week_anchor(sales.roles["date"], rows["date"][0])
        days_to_end = 6 * (anchor == "start")
        notes.append(
            f"The sales are weekly, and each date is read as the {anchor} of its week. "
            "If that is wrong, change it under Advanced, or with --week-dated."
        )
    rows = rows.with_columns(period_end=_DATE + pl.duration(days=days_to_end))
    settings = {"first": first, "week_dated": week_dated, "sales_fingerprint": sales.fingerprint}
    return SalesSeries(
        rows, is_weekly, settings, (*notes, *_build_gap_notes(rows, "week" if is_weekly else "day"))
    )


@stage("Splitting the sales")
def split_sales_series(series: SalesSeries) -> SalesSplit:
    """Hold out the latest 30% of products or, if launches are too close together, of periods."""
    rows, has_sales = series.rows, series.has_sales
    launch_by_row = rows.select(_DATE.min().over("subject")).to_series()
    launch_dates = rows.group_by("subject").agg(_DATE.min())["date"].sort()
    cutoff = launch_dates[int(len(launch_dates) * (1 - TEST_FRACTION))]
    is_train = (rows["period_end"] < cutoff).to_numpy()
    is_test = (launch_by_row >= cutoff).to_numpy()
    by_product = bool(
        (launch_dates >= cutoff).sum() >= MIN_PRODUCT_COUNT
        and is_train[has_sales].mean() >= 0.5
        and is_test[has_sales].mean() >= TEST_FRACTION / 2
    )
    if not by_product:
        period_ends = rows["period_end"].filter(has_sales).sort()
        cutoff = period_ends[int(len(period_ends) * (1 - TEST_FRACTION))]
        is_train = (rows["period_end"] < cutoff).to_numpy()
        is_test = ~is_train
    return SalesSplit(cutoff, is_train & has_sales, is_test & has_sales, by_product)


def estimate_weekday_effects(series: SalesSeries, train_mask: BoolArray) -> FloatArray:
    """Return each row's log weekday factor, fitted on ``train_mask``. The seven sum to zero.

    The regression is on log ratios of consecutive sales, with a trend, so that the decline after a
    launch is not attributed to weekdays.
    """
    indices = np.flatnonzero(train_mask)
    previous = series.find_last_indices(train_mask)[indices - 1]
    has_previous = (series.age[indices] > 0) & (previous >= 0)
    indices, previous = indices[has_previous], previous[has_previous]
    weekday_dummies = np.eye(7)[series.weekday]
    design = np.column_stack(
        [weekday_dummies[indices] - weekday_dummies[previous], indices - previous]
    )
    log_ratios = np.log(series.sales[indices] / series.sales[previous])
    return weekday_dummies @ np.linalg.lstsq(design, log_ratios)[0][:7]


def impute_log_sales(series: SalesSeries, weekday_effects: FloatArray) -> FloatArray:
    """Return log sales, filling each gap with the last sales adjusted by ``weekday_effects``."""
    last_indices = series.find_last_indices(series.has_sales)
    return np.log(series.sales[last_indices]) - weekday_effects[last_indices] + weekday_effects


def _aggregate_sales_by_date(sales: Dataset, filters: Filters) -> pl.DataFrame:
    """Sum the finite ``sales`` within ``filters`` by subject and date.

    Raises ``InsufficientDataError`` if no total is positive.
    """
    rows = sales.rows.filter(
        _DATE.is_between(filters.start or date.min, filters.end or date.max), _SALES.is_finite()
    )
    if filters.subjects and "subject" in sales.roles:
        subjects = [name.lower() for name in filters.subjects]
        rows = rows.filter(pl.col("subject").cast(pl.String).str.to_lowercase().is_in(subjects))
    totals = (
        rows.group_by(pl.col("subject").cast(pl.String), "date")
        .agg(_SALES.cast(pl.Float64).sum())
        .sort("subject", "date")
        .collect()
    )
    if not (totals["sales"] > 0).any():
        raise InsufficientDataError(
            f"{sales.name} has no sales above zero for the selected products and dates. "
            "Widen the filters, or check which column holds the sales."
        )
    return totals


def _is_weekly(totals: pl.DataFrame, name: str) -> bool:
    """Return whether over 95% of the gaps are 5 days or more. Reject a median gap over 10."""
    gaps = totals.select(_DATE.diff().over("subject").dt.total_days()).to_series().drop_nulls()
    if gaps.is_empty():
        raise InsufficientDataError(
            f"{name} has one date for each product. Give daily or weekly sales."
        )
    median_gap = float(np.median(gaps))
    if median_gap > 10:
        raise InvalidInputError(
            f"The dates in {name} are a median of {median_gap:.0f} days apart. "
            "Give daily or weekly sales."
        )
    return bool(np.mean(gaps.to_numpy() >= 5) > 0.95)


def _infer_week_anchor(heading: str, first_date: date) -> WeekAnchor:
    """Infer from the date column's ``heading`` and ``first_date`` whether a date starts its week.

    The fallback is "end", with which no review from inside a week can leak into its forecast.
    """
    if re.search(r"(?i)(?<!week)end|week\W?ending", heading):
        return "end"
    is_start = (
        re.search(r"(?i)start|begin|commenc|week[\W_]?of", heading) or first_date.weekday() == 0
    )
    return "start" if is_start else "end"


def _build_contiguous_runs(totals: pl.DataFrame, period_days: int) -> pl.DataFrame:
    """Split each product's ``totals`` into runs, and add missing and upcoming periods."""
    period = pl.col("period")
    day = pl.col("launch_date") + pl.duration(days=period * period_days)
    positive = totals.filter(_SALES > 0).sort("subject", "period")
    starts_run = (period.diff().over("subject") > _MAX_GAP_PERIODS).fill_null(True)
    runs = (
        positive.group_by("subject", "launch_date", run=starts_run.cum_sum())
        .agg(start_period=period.min(), period=period.max())
        .join(totals.group_by("subject").agg(last=period.max()), on="subject")
    )
    # A product's last run extends to its last record, then to the next weekday that has any sales.
    is_current = pl.col("last") - period <= _MAX_GAP_PERIODS
    runs = runs.with_columns(
        current=is_current, period=pl.when(is_current).then("last").otherwise(period)
    )
    selling_weekdays = positive.select(day.dt.weekday().unique()).to_series().to_list()
    next_offsets = [
        pl.when(
            (day + pl.duration(days=offset * period_days)).dt.weekday().is_in(selling_weekdays)
        ).then(offset)
        for offset in range(1, 8)
    ]
    end_period = period + pl.when("current").then(pl.coalesce(next_offsets)).otherwise(0)
    return (
        runs.with_columns(
            end_period=end_period, period=pl.int_ranges("start_period", end_period + 1)
        )
        .explode("period")
        .join(totals.drop("launch_date"), on=["subject", "period"], how="left")
        .sort("subject", "period")
        .select(
            "subject",
            day.alias("date"),
            "sales",
            "run",
            age=period - pl.col("start_period"),
            upcoming=pl.col("current") & (period == pl.col("end_period")),
        )
    )


def _build_gap_notes(rows: pl.DataFrame, unit: str) -> list[str]:
    """Return notes on past periods with missing or nonpositive sales, and on restarted series."""
    past = rows.filter(~pl.col("upcoming"))
    missing_count, nonpositive_count = past["sales"].null_count(), int((past["sales"] <= 0).sum())
    notes = []
    if missing_count or nonpositive_count:
        notes.append(
            f"Of {format_count(past.height, f'product-{unit}')}, {missing_count:,} have no "
            f"figure and {nonpositive_count:,} have sales of zero or less. They are not scored; "
            "as history, each takes the last sales before it. "
            f"A forecast is for a {unit} with sales."
        )
    if restart_count := rows["run"].n_unique() - rows["subject"].n_unique():
        notes.append(
            f"Sales resumed {format_count(restart_count, 'time')} after more than "
            f"{_MAX_GAP_PERIODS} {unit}s without any, and the product's history then starts afresh."
        )
    return notes
