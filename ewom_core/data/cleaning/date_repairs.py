"""Detection of dates that another program corrupted: swapped, shifted or placeholder dates."""

from datetime import datetime, time, timedelta

import polars as pl

from ewom_core.data.cleaning import dates

# The zero of Excel, of Excel for Mac, of Unix and of FAT, and a common "never".
_PLACEHOLDER_TIMES = tuple(datetime(year, 1, 1) for year in (1900, 1904, 1970, 1980, 2100))
_PLACEHOLDER_TOLERANCE = timedelta(days=1)  # The zero may be written in any zone.
_MIN_PLACEHOLDER_GAP = timedelta(days=3650)

_FRIDAY, _SUNDAY = 5, 7


def flag_placeholder_times(local_time: pl.Expr, sample: pl.Series) -> pl.Expr:
    """Flag each ``local_time`` at a system's zero, unless ``sample`` has times of that era."""
    flags = []
    for placeholder in _PLACEHOLDER_TIMES:
        distances = (sample - placeholder).abs()
        is_nearby = (distances > _PLACEHOLDER_TOLERANCE) & (distances < _MIN_PLACEHOLDER_GAP)
        if not is_nearby.any():
            bounds = placeholder - _PLACEHOLDER_TOLERANCE, placeholder + _PLACEHOLDER_TOLERANCE
            flags.append(local_time.is_between(*bounds))
    return pl.any_horizontal(False, *flags)


def find_swapped_date(
    texts: pl.LazyFrame, numeric_dates: pl.Series, *, day_first: bool
) -> str | None:
    """Return a cell of the one column ``texts`` whose day and month were swapped, or None.

    A spreadsheet of the other locale converts, wrongly, the dates whose day could be a month, and
    leaves the others as the text ``numeric_dates``.
    """
    written = dates.parse_datetime_series(numeric_dates, day_first=day_first)["local_time"]
    if not written.count() or (written.dt.day() <= 12).any():
        return None
    text, local_time = pl.first(), pl.col("local_time")
    cells = texts.filter(~dates.is_numeric_date(text)).unique().collect().to_series()
    converted = dates.parse_datetime_series(cells, day_first=day_first).with_columns(text=cells)
    converted = converted.drop_nulls("local_time")
    asymmetric = converted.filter(local_time.dt.day() != local_time.dt.month())
    if asymmetric.is_empty() or (converted["local_time"].dt.day() > 12).any():
        return None

    def count_shared_months(times: pl.Expr) -> int:
        months = written.dt.truncate("1mo").implode()
        return converted.select(times.dt.truncate("1mo").is_in(months).sum()).item()

    # Where an export only changed its format on the 13th, swapping scatters the dates.
    if count_shared_months(swap_day_and_month(local_time)) < count_shared_months(local_time):
        return None
    return asymmetric.sort("text")["text"][0]


def swap_day_and_month(local_time: pl.Expr) -> pl.Expr:
    """Return ``local_time`` with its day and month exchanged, where the day is 12 or less."""
    day, month = local_time.dt.day(), local_time.dt.month()
    swapped = pl.date(local_time.dt.year(), day.clip(upper_bound=12), month)
    return pl.when(day <= 12).then(swapped.dt.combine(local_time.dt.time())).otherwise(local_time)


def find_shifted_midnights(times: pl.DataFrame) -> list[time]:
    """Return the times of day at which the price ``times`` are the next local day's midnight.

    ``times`` has the fields of ``PARSED_DATETIME_DTYPE``. East of Greenwich, a session's midnight
    is on the previous day in UTC, so that the week runs from Sunday to Thursday.
    """
    local_time = pl.col("local_time")
    weekday, minute = local_time.dt.weekday(), pl.col("minute")
    counts = (
        times.filter(
            pl.col("offset").fill_null(0) == 0,
            local_time.dt.hour() >= 11,
            local_time == local_time.dt.truncate("15m"),
        )
        .group_by(time=local_time.dt.time())
        .agg(fridays=(weekday == _FRIDAY).sum(), sundays=(weekday == _SUNDAY).sum())
        .with_columns(minute=pl.col("time").cast(pl.Duration("us")).dt.total_minutes())
    )
    shifted = []
    for time_of_day, minute_of_day in counts.select("time", minute).iter_rows():
        # Daylight saving moves midnight by an hour.
        nearby = counts.filter((minute - minute_of_day).abs() <= 60)
        friday_count, sunday_count = nearby.select("fridays", "sundays").sum().row(0)
        if sunday_count > 4 * friday_count or (not friday_count and time_of_day.hour >= 22):
            shifted.append(time_of_day)
    return shifted
