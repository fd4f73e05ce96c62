"""Tests of whether reviews, and the negative ones among them, arrive as Poisson processes."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from ewom_core.analyses.responses.histories import FirmHistory
from ewom_core.stats.regression import FloatArray, IntArray

_TABLE_SCHEMA = {
    "subject": pl.String,
    "stream": pl.String,
    **dict.fromkeys(("per_day", "variance_to_mean", "dispersion", "p_value"), pl.Float64),
}


def get_arrival_streams(firm: FirmHistory) -> dict[str, FloatArray]:
    """Return the arrival times in days of ``all`` reviews of ``firm``, and of ``negative`` ones."""
    return {"all": firm.days, "negative": firm.days[firm.is_negative]}


def count_daily_arrivals(firm: FirmHistory, days: FloatArray) -> IntArray:
    """Count the arrival times ``days`` on each calendar day of the history of ``firm``."""
    first_day, last_day = int(firm.days[0] // 1), int(firm.days[-1] // 1)
    return np.bincount((days // 1).astype(int) - first_day, minlength=last_day - first_day + 1)


def compute_dispersion_test(counts: IntArray) -> tuple[float, float]:
    """Return the index of dispersion of daily ``counts``, Σ(count − mean)²/mean, and its p-value.

    The p-value is the upper chi-square tail. The test is valid for dates without times.
    """
    from scipy.special import chdtrc

    statistic = float(len(counts) * counts.var() / counts.mean())
    return statistic, float(chdtrc(len(counts) - 1, statistic))


def compute_poisson_pmf(counts: IntArray, rate: float) -> FloatArray:
    """Return the Poisson probability of each of ``counts``, for the mean ``rate``."""
    from scipy.special import gammaln, xlogy

    return np.exp(xlogy(counts, rate) - rate - gammaln(counts + 1))


def build_arrivals_table(firms: Iterable[FirmHistory]) -> pl.DataFrame:
    """Return a dispersion test per firm and stream that has an arrival and spans two days."""
    rows = []
    for firm in firms:
        for stream, days in get_arrival_streams(firm).items():
            counts = count_daily_arrivals(firm, days)
            if len(counts) > 1 and counts.any():
                statistic, p_value = compute_dispersion_test(counts)
                ratio = statistic / (len(counts) - 1)
                rows.append((firm.subject, stream, counts.mean(), ratio, statistic, p_value))
    return pl.DataFrame(rows, _TABLE_SCHEMA, orient="row")
