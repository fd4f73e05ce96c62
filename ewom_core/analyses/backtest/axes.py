"""Panel arrays, with a row per stock and a column per date, and calendar-aware window functions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.stats.regression import BoolArray, FloatArray


@dataclass(frozen=True, slots=True)
class PanelAxes:
    """The row and column labels of panel arrays, whose missing values are NaN."""

    subjects: list[str]
    exchanges: NDArray[np.str_]
    """The exchange code of each subject."""
    dates: NDArray[np.datetime64]
    """The dates on which any of the exchanges is open."""
    is_open: BoolArray
    """By stock and date, whether the stock's exchange is open."""

    def add_cell_index(self, rows: pl.DataFrame, date_column: str) -> pl.DataFrame:
        """Add ``cell``, the flat panel index of ``subject`` and ``date_column``, to ``rows``.

        Rows outside the axes are dropped.
        """
        stocks = pl.DataFrame({"subject": self.subjects}).with_row_index("row")
        dates = pl.DataFrame({date_column: self.dates}).with_row_index("column")
        return (
            rows.join(stocks, on="subject", maintain_order="left")
            .join(dates, on=date_column, maintain_order="left")
            .with_columns(cell=pl.col("row").cast(pl.Int64) * len(self.dates) + pl.col("column"))
        )

    def apply_by_exchange(
        self, transform: Callable[[FloatArray], FloatArray], values: FloatArray
    ) -> FloatArray:
        """Apply ``transform`` to each exchange's rows and open dates. Closed dates become NaN."""
        exchanges = np.unique(self.exchanges)
        if len(exchanges) == 1:
            return transform(values)
        result = np.full(values.shape, np.nan)
        for exchange in exchanges:
            rows = np.flatnonzero(self.exchanges == exchange)
            cells = np.ix_(rows, self.is_open[rows[0]])
            result[cells] = transform(values[cells])
        return result

    def shift_sessions(self, values: FloatArray, lag: int = 1) -> FloatArray:
        """Lag ``values`` by ``lag`` sessions of each stock's calendar. A negative ``lag`` leads."""

        def shift_block(block: FloatArray) -> FloatArray:
            shifted = np.roll(block, lag, axis=1)
            shifted[:, slice(lag) if lag >= 0 else slice(lag, None)] = np.nan
            return shifted

        return self.apply_by_exchange(shift_block, values)

    def compute_trailing_mean(
        self, values: FloatArray, session_count: int, *, min_count: int = 1
    ) -> FloatArray:
        """Return the rolling mean of ``values`` over ``session_count`` sessions, current included.

        It is NaN where fewer than ``min_count`` of them are finite.
        """

        def compute_rolling_sum(block: FloatArray) -> FloatArray:
            sums = block.cumsum(axis=1)
            sums[:, session_count:] -= sums[:, :-session_count].copy()
            return sums

        def compute_rolling_mean(block: FloatArray) -> FloatArray:
            is_finite = np.isfinite(block)
            counts = compute_rolling_sum(is_finite * 1.0)
            sums = compute_rolling_sum(np.where(is_finite, block, 0))
            return sums / np.where(counts >= min_count, counts, np.nan)

        return self.apply_by_exchange(compute_rolling_mean, values)

    def compute_forward_mean(self, values: FloatArray, session_count: int) -> FloatArray:
        """Return the mean of the next ``session_count`` sessions' ``values``, or NaN if any is."""
        if session_count > 1:
            values = self.compute_trailing_mean(values, session_count, min_count=session_count)
        return self.shift_sessions(values, -session_count)


def fill_forward(values: FloatArray) -> FloatArray:
    """Replace each NaN in ``values`` with the last finite value in its row, if there is one."""
    indices = np.where(np.isfinite(values), np.arange(values.shape[1]), 0)
    return np.take_along_axis(values, np.maximum.accumulate(indices, axis=1), axis=1)


def compute_cumulative_any(mask: BoolArray) -> BoolArray:
    """Return a mask that is true from the first true column in each row of ``mask`` onwards."""
    return np.logical_or.accumulate(mask, axis=1)
