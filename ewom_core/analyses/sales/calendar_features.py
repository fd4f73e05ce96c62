"""Calendar features of each period, known in advance: weekday, season and holidays."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ewom_core.analyses.sales.options import NO_HOLIDAYS
from ewom_core.analyses.sales.series import SalesSeries
from ewom_core.errors import InvalidInputError
from ewom_core.stats.regression import FloatArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DateArray = NDArray[np.datetime64]

_DAY = np.timedelta64(1, "D")

# Monday to Thursday, Friday, Saturday and Sunday: a holiday acts differently on each.
_WEEKDAY_GROUPS = np.array([0, 0, 0, 0, 1, 2, 3])
_HOLIDAY_OFFSET_SCALES = {-3: 0.5, -2: 0.5, -1: 1.0, 0: 1.0, 1: 1.0, 2: 0.5, 3: 0.5}


@dataclass(frozen=True, slots=True)
class CalendarFeatures:
    """The calendar's inputs to the ensemble, with one row per row of the series."""

    differences: csr_array
    """For the ridge regression: the calendar terms minus those of the previous period."""
    attributes: FloatArray
    """For the trees: the weekday, the day of the year and counts of nearby public holidays."""


def build_calendar_features(series: SalesSeries, country: str) -> CalendarFeatures:
    """Build the features of ``series`` with the holidays of ``country``, an ISO code or "none".

    Raises ``InvalidInputError`` if the ``holidays`` package does not support ``country``.
    """
    from scipy.sparse import csr_array

    days, day_indices = np.unique(series.rows["period_end"].to_numpy(), return_inverse=True)
    holiday_dates, public_holidays = _load_holidays(days, country)
    period_days = 7 if series.is_weekly else 1

    def build_period_terms(period_ends: DateArray) -> FloatArray:
        daily_terms = (
            _build_calendar_terms(period_ends - days_before * _DAY, holiday_dates, public_holidays)
            for days_before in range(period_days)
        )
        return np.asarray(sum(daily_terms)) / np.sqrt(period_days)

    differences = build_period_terms(days) - build_period_terms(days - period_days * _DAY)
    differences[np.abs(differences) < 1e-9] = 0
    holiday_counts = [
        sum(
            np.isin(days - (offset * period_days + days_before) * _DAY, public_holidays)
            for days_before in range(period_days)
        )
        for offset in (-1, 0, 1, 7, 8)
    ]
    attributes = np.column_stack(
        [_compute_weekday(days), _compute_day_of_year(days), *holiday_counts]
    )
    return CalendarFeatures(
        csr_array(differences)[day_indices], attributes[day_indices].astype(float)
    )


def _load_holidays(days: DateArray, country: str) -> tuple[list[DateArray], DateArray]:
    """Return each holiday's or observance's dates around ``days``, and all public holidays."""
    import holidays

    if country.lower() == NO_HOLIDAYS:
        return [], days[:0]
    years = {day.year for shift in (-60, 0, 7) for day in (days + shift * _DAY).tolist()}
    try:
        public_holidays = holidays.country_holidays(country.upper(), years=years)
    except NotImplementedError as error:
        raise InvalidInputError(
            f"`country` must be a country code with known holidays, such as US, GB or SG, "
            f"or {NO_HOLIDAYS}, got {country!r}."
        ) from error
    observances = holidays.country_holidays(
        country.upper(),
        years=years,
        observed=False,
        categories=public_holidays.supported_categories,
    )
    dates: dict[str, list[object]] = {}
    for day in sorted(observances):
        for name in observances.get_list(day):
            dates.setdefault(name, []).append(day)
    # One holiday may be listed under two names.
    distinct_dates = dict.fromkeys(map(tuple, dates.values()))
    return [np.array(group, "M8[D]") for group in distinct_dates], np.array(
        list(public_holidays), "M8[D]"
    )


def _build_calendar_terms(
    days: DateArray, holiday_dates: list[DateArray], public_holidays: DateArray
) -> FloatArray:
    """Return the calendar terms of ``days``.

    Each is scaled by its prior magnitude, because all terms share one ridge penalty.
    """
    weekdays = np.eye(7)[_compute_weekday(days)]
    weekday_groups = np.eye(4)[_WEEKDAY_GROUPS[_compute_weekday(days)]]
    is_monday_to_thursday = weekday_groups[:, 0]
    days_off = np.column_stack(
        [np.isin(days - offset * _DAY, public_holidays) for offset in (-1, 0, 1)]
    )
    return np.column_stack(
        [
            100 * weekdays,
            0.5 * build_interactions(_build_seasonal_basis(days, 12), weekdays),
            0.7
            * build_interactions(
                _build_seasonal_basis(days, 52),
                np.column_stack([is_monday_to_thursday, np.ones(len(days))]),
            ),
            build_interactions(days_off.astype(float), weekday_groups),
            *(
                np.where(np.isin(days, dates), 0.7 * is_monday_to_thursday, 0)
                for dates in holiday_dates
            ),
            *(
                np.where(np.isin(days - offset * _DAY, dates), scale, 0)
                for dates in holiday_dates
                for offset, scale in _HOLIDAY_OFFSET_SCALES.items()
            ),
        ]
    )


def build_interactions(left: FloatArray, right: FloatArray) -> FloatArray:
    """Return the product of every column of ``left`` with every column of ``right``."""
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)


def _build_seasonal_basis(days: DateArray, knot_count: int) -> FloatArray:
    """Return ``knot_count`` periodic triangular basis functions of the year. Rows sum to one."""
    distances = _compute_day_of_year(days)[:, None] / 365.25 * knot_count - np.arange(knot_count)
    return (1 - np.abs((distances + knot_count / 2) % knot_count - knot_count / 2)).clip(0)


def _compute_weekday(days: DateArray) -> NDArray[np.int64]:
    return (days.astype(np.int64) + 3) % 7


def _compute_day_of_year(days: DateArray) -> NDArray[np.int64]:
    return (days - days.astype("M8[Y]")).astype(np.int64)
