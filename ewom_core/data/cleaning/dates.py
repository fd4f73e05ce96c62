"""Parsing of dates and times in common formats, with one day order for a table."""

from zoneinfo import ZoneInfo

import polars as pl

from ewom_core.data.cleaning.time_zones import (
    ZONE_NAME_PATTERN,
    TimeZoneSpec,
    compute_utc_offsets,
    localize_to_utc,
)
from ewom_core.errors import InvalidInputError

PARSED_DATETIME_DTYPE = pl.Struct(
    {"local_time": pl.Datetime("us"), "offset": pl.Int32, "is_date_only": pl.Boolean}
)
"""A time as written. ``offset`` is in minutes east of UTC, and null if none is stated."""

_MONTH_NAME_PATTERNS = (
    "jan|ene|gen", "f[eé][bv]", "m[aä]r", "apr|avr|abr", "ma[yig]", "jun|juin|giu",
    "jul|juil|lug", "aug|ao[uû]|ago", "se[pt]", "o[ck]t|ott|out", "nov", "d[eé][cz]|dic",
)  # fmt: skip
_TIME_PATTERN = (
    r"(?:t|\bat )?(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2}(?:[.,][0-9]+)?))?"
    rf"\s*(?<half>[ap]\.?m\b\.?)?\s*(?<zone>{ZONE_NAME_PATTERN})?"
    r"\s*(?:(?<sign>[+-])(?<hours>[0-9]{1,2}):?(?<minutes>[0-9]{2})?\b)?"
    r"(?:\s*[(\[](?<comment>.*)[)\]])?"
)
_DATE_IN_SENTENCE_PATTERN = (
    r"(?:^|\s)((?:[0-9]{1,2}(?:st|nd|rd|th|er|\.)? (?:of |de )?\p{L}{3,}[.,]? (?:de )?[0-9]{4}"
    r"|\p{L}{3,}\.? [0-9]{1,2}(?:st|nd|rd|th)?,? [0-9]{4}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}"
    r"|[0-9]{4}[-/.年][0-9]{1,2}[-/.月][0-9]{1,2}日?)(?:,?[ T](?:at )?[0-9]{1,2}:[0-9]{2}.*)?)"
)
# A longer cell is prose that mentions a date.
_MAX_SENTENCE_LENGTH = 80
_OFFSET_SUFFIX_PATTERN = r"(?:Z| UTC|[+-][0-9]{2}:?[0-9]{2})$"
_AMBIGUOUS_DATE_PATTERN = (
    r"^(?:[^0-9]+ )?([0-9]{1,2}[-/., ]+[0-9]{1,2}[-/., ]+(?:[0-9]{4}|[0-9]{2}))(?:$|[ T,])"
)
_GAP_DAYS_BY_FREQUENCY = {
    "daily": (1, 5),
    "weekly": (6, 8),
    "monthly": (27, 34),
    "quarterly": (88, 94),
}


class AmbiguousDatesError(InvalidInputError):
    """The dates are valid both day first and month first. Set ``ReadOptions.day_first``."""


def parse_datetime(text: pl.Expr, *, day_first: bool | None) -> pl.Expr:
    """Parse ``text`` to ``PARSED_DATETIME_DTYPE``, with a null ``local_time`` if it is no date."""
    return text.map_batches(
        lambda values: parse_datetime_series(values, day_first=bool(day_first)).to_struct(),
        return_dtype=PARSED_DATETIME_DTYPE,
        is_elementwise=True,
    )


def parse_datetime_series(values: pl.Series, *, day_first: bool) -> pl.DataFrame:
    """Parse ``values`` to the fields of ``PARSED_DATETIME_DTYPE``, with a fast path for ISO 8601.

    ``day_first`` applies to dates such as 03/04/2024. Years outside 1900 to 2200 become null.
    """
    text = pl.col("text")
    naive_text, suffix = pl.col("naive_text"), pl.col("suffix")
    frame = (
        values.to_frame("text")
        .with_columns(
            naive_text=pl.when(text.str.contains("^[0-9]{4}-"))
            .then(text)
            .str.replace(_OFFSET_SUFFIX_PATTERN, "")
        )
        .with_columns(
            suffix=text.str.slice(naive_text.str.len_chars()),
            is_date_only=text.str.len_bytes() == 10,
        )
    )
    iso = naive_text.str.replace("T", " ", literal=True)
    local_time = pl.when("is_date_only").then(iso + " 00:00:00").otherwise(iso)
    # Polars has a faster parser for formats without fractions of a second.
    has_no_fractions = (
        frame["naive_text"].str.contains("^.{10}(.[0-9]{2}:[0-5][0-9]:[0-5][0-9])?$").all()
    )
    pattern = "%Y-%m-%d %H:%M:%S" if has_no_fractions else "%Y-%m-%d %H:%M:%S%.f"
    offsets = {
        suffix_text: _parse_offset_minutes(suffix_text)
        for suffix_text in frame["suffix"].unique()
        if suffix_text
    }
    frame = frame.select(
        text,
        "is_date_only",
        local_time=local_time.str.to_datetime(pattern, time_unit="us", strict=False, cache=False),
        offset=suffix.replace_strict(offsets, default=None, return_dtype=pl.Int32),
    )
    non_iso = frame.filter(pl.col("local_time").is_null()).select(text.drop_nulls().unique())
    if non_iso.height:
        parsed = _parse_dates_in_sentences(_parse_non_iso_datetimes(non_iso, day_first), day_first)
        frame = frame.update(parsed, on="text", include_nulls=True)
    plausible = pl.col("local_time").dt.year().is_between(1900, 2200)
    return frame.select(pl.when(plausible).then("local_time"), "offset", "is_date_only")


def _parse_offset_minutes(suffix: str) -> int:
    if suffix[0] not in "+-":
        return 0
    return int(suffix[:3]) * 60 + int(suffix[0] + suffix[-2:])


def _parse_float_column(name: str) -> pl.Expr:
    return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _parse_dates_in_sentences(parsed: pl.DataFrame, day_first: bool) -> pl.DataFrame:
    """Return ``parsed`` with the date of each short unparsed ``text`` that holds exactly one."""
    text = pl.col("text")
    sentences = parsed.filter(pl.col("local_time").is_null()).filter(
        text.str.len_chars() <= _MAX_SENTENCE_LENGTH,
        text.str.count_matches(_DATE_IN_SENTENCE_PATTERN) == 1,
    )
    if sentences.is_empty():
        return parsed
    dates = sentences.select(text.str.extract(_DATE_IN_SENTENCE_PATTERN))
    return parsed.update(
        _parse_non_iso_datetimes(dates, day_first).with_columns(sentences["text"]),
        on="text",
        include_nulls=True,
    )


def _parse_non_iso_datetimes(texts: pl.DataFrame, day_first: bool) -> pl.DataFrame:
    """Parse the column ``text`` as written dates, Unix times or spreadsheet serial numbers."""
    count, epoch = pl.col("count"), pl.col("epoch")
    texts = texts.with_columns(count=_parse_float_column("text")).with_columns(
        epoch=pl.coalesce(
            pl.when(count.is_between(1e8 * unit, 5e9 * unit)).then(count * (1e6 / unit))
            for unit in (1, 1e3, 1e6, 1e9)
        )
    )
    lower = pl.when(epoch.is_null()).then("text").str.to_lowercase()
    lower = lower.str.replace(
        "^([0-9]{8})[t ]?([0-9]{2})([0-9]{2})([0-9]{2})(z|$)", "$1 $2:$3:$4$5"
    )
    date = lower.str.replace(_TIME_PATTERN, " ").str.replace(
        r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", ""
    )
    date = date.str.replace_all(r"([0-9])(st|nd|rd|th)\b|\b(of|de)\b", "$1 ")
    date = date.str.replace_all(r"[-/.,·\s年月日]+", " ").str.strip_chars()
    parts = texts.with_columns(lower.str.extract_groups(_TIME_PATTERN).struct.unnest(), date=date)
    hour = _parse_float_column("hour")
    afternoon = pl.col("half").str.starts_with("p").cast(pl.Int8)
    seconds = (
        pl.coalesce(hour % 12 + 12 * afternoon, hour) * 3600 + _parse_float_column("minute") * 60
    )
    seconds = seconds + _parse_float_column("second").fill_null(0)
    valid = ((seconds <= 86400) & (_parse_float_column("minute") < 60)).fill_null(True)
    offset_minutes = (
        _parse_float_column("hours") * 60 + _parse_float_column("minutes").fill_null(0)
    ) * (pl.when(pl.col("sign") == "-").then(-1).otherwise(1))
    local_time = _parse_calendar_date(pl.col("date"), day_first).cast(
        pl.Datetime("us")
    ) + pl.duration(microseconds=(seconds.fill_null(0) * 1e6).round().cast(pl.Int64))
    # Spreadsheets count days from 30 December 1899.
    serial = pl.when(count.is_between(20_000, 70_000)).then(
        ((count - 25_569) * 86_400).round() * 1e6
    )
    numeric_time = pl.coalesce(epoch, serial).round().cast(pl.Int64).cast(pl.Datetime("us"))
    parsed = parts.select(
        "text",
        local_time=pl.coalesce(numeric_time, pl.when(valid).then(local_time)),
        offset=pl.when(epoch.is_not_null()).then(0).otherwise(offset_minutes).cast(pl.Int32),
        zone=pl.when(offset_minutes.is_null()).then(pl.coalesce("zone", "comment")),
        is_date_only=pl.when(numeric_time.is_null())
        .then(hour.is_null())
        .otherwise(epoch.is_null() & (count % 1 == 0)),
    )
    zone_offsets = compute_utc_offsets(parsed["local_time"], parsed["zone"])
    return parsed.drop("zone").with_columns(pl.col("offset").fill_null(zone_offsets))


def _parse_calendar_date(words: pl.Expr, day_first: bool) -> pl.Expr:
    """Parse ``5 mar 2024``, ``march 5 24``, ``2024 3 5``, ``20240305`` or ``5 3 2024``."""
    for number, names in enumerate(_MONTH_NAME_PATTERNS, start=1):
        words = words.str.replace(rf"(^|[0-9 ])(?:{names})[a-zéûä]*", f"${{1}} m{number} ")
    year, day = "(?<y>[0-9]{4}|[0-9]{2})", "(?<d>[0-9]{1,2})"
    month, month_name = "(?<m>[0-9]{1,2})", "m(?<m>[0-9]+)"
    patterns = (
        f"(?<y>[0-9]{{4}}) m?{month} {day}",
        "(?<y>[0-9]{4})(?<m>[0-9]{2})(?<d>[0-9]{2})(?: 0)?",
        f"{day} {month_name} {year}",
        f"{month_name} {day} {year}",
        f"{day} {month} {year}" if day_first else f"{month} {day} {year}",
    )
    words = words.str.replace_all(" +", " ").str.strip_chars()
    for pattern in patterns:
        words = words.str.replace(f"^{pattern}$", "$y-$m-$d")
    for pattern in (f"(?<y>[0-9]{{4}}) m?{month}", f"m?{month} (?<y>[0-9]{{4}})"):
        words = words.str.replace(f"^{pattern}$", "$y-$m-1")
    words = words.str.replace("^([7-9][0-9])-", "19$1-").str.replace("^([0-6][0-9])-", "20$1-")
    return words.str.to_date("%Y-%m-%d", strict=False)


def convert_to_utc(time: pl.Expr, *, zone: TimeZoneSpec) -> pl.Expr:
    """Convert ``time``, of ``PARSED_DATETIME_DTYPE``, to UTC.

    Times without an offset are in ``zone``. Dates without a time of day stay at midnight.
    """
    local_time, offset, is_date_only = (
        time.struct.field(name) for name in ("local_time", "offset", "is_date_only")
    )
    offset_minutes = (
        pl.when(is_date_only).then(0).otherwise(offset.fill_null(zone.offset_minutes or 0))
    )
    from_offset = local_time - pl.duration(minutes=offset_minutes)
    from_offset = from_offset.dt.replace_time_zone("UTC")
    if zone.offset_minutes is not None:
        return from_offset
    from_zone = localize_to_utc(local_time, zone.name)
    return pl.when(is_date_only | offset.is_not_null()).then(from_offset).otherwise(from_zone)


def validate_time_zone(zone: str) -> None:
    """Raise ``InvalidInputError`` unless ``zone`` is an IANA time zone name."""
    try:
        ZoneInfo(zone)
    except KeyError, ValueError, OSError:
        raise InvalidInputError(
            f"`time_zone` must be a name such as UTC or America/New_York: {zone!r} is not a "
            "time zone.",
            parameter="time_zone",
        ) from None


def collect_numeric_dates(columns: pl.LazyFrame) -> pl.Series:
    """Return the sorted distinct dates in ``columns`` that are written like 03/04/2024."""
    extracted = [
        columns.select(date=pl.col(name).str.extract(_AMBIGUOUS_DATE_PATTERN).drop_nulls().unique())
        for name in columns.collect_schema()
    ]
    return pl.concat(extracted).collect()["date"].unique().sort()


def is_numeric_date(text: pl.Expr) -> pl.Expr:
    """Return whether ``text`` holds a date written like 03/04/2024."""
    return text.str.contains(_AMBIGUOUS_DATE_PATTERN)


def infer_day_first(texts: pl.Series, *, table_name: str) -> bool | None:
    """Return whether the numeric dates ``texts`` are day first, or None if the order is irrelevant.

    Days above 12 decide, and otherwise the order that gives a regular frequency. Raises
    ``AmbiguousDatesError``, naming ``table_name``, if neither does.
    """
    if texts.is_empty():
        return None
    day_first_dates, month_first_dates = (
        parse_datetime_series(texts, day_first=day_first)["local_time"]
        for day_first in (True, False)
    )
    if day_first_dates.equals(month_first_dates):
        return None
    day_first_only = texts.filter(day_first_dates.is_not_null() & month_first_dates.is_null())
    month_first_only = texts.filter(month_first_dates.is_not_null() & day_first_dates.is_null())
    if len(day_first_only) > 10 * len(month_first_only) or len(month_first_only) > 10 * len(
        day_first_only
    ):
        return len(day_first_only) > len(month_first_only)
    if len(day_first_only):
        raise AmbiguousDatesError(
            f"{table_name} mixes dates with the day first ({day_first_only[0]}) and the "
            f"month first ({month_first_only[0]}). Write them one way, preferably as "
            "2024-03-25, or set `day_first`.",
            parameter="day_first",
        )
    frequencies = {
        True: infer_frequency(day_first_dates),
        False: infer_frequency(month_first_dates),
    }
    regular_orders = [day_first for day_first, name in frequencies.items() if name]
    # The first days of successive months also parse as successive days of January.
    if len(regular_orders) == 2 and not any(
        dates.dt.day().max() == 1 for dates in (day_first_dates, month_first_dates)
    ):
        regular_orders = [
            day_first for day_first in regular_orders if frequencies[day_first] == "daily"
        ]
    if len(regular_orders) == 1:
        return regular_orders[0]
    index = (day_first_dates != month_first_dates).arg_true()[0]
    raise AmbiguousDatesError(
        f"The dates in {table_name} can be read two ways: {texts[index]} is "
        f"{day_first_dates[index]:%d %B %Y} or {month_first_dates[index]:%d %B %Y}. "
        "`day_first` must state the order.",
        parameter="day_first",
    )


def infer_frequency(dates: pl.Series) -> str | None:
    """Return daily, weekly, monthly or quarterly if every gap in ``dates`` fits, else None.

    At least three distinct dates are needed.
    """
    gaps = dates.drop_nulls().unique().sort().diff().drop_nulls().dt.total_days()
    matches = (
        name for name, bounds in _GAP_DAYS_BY_FREQUENCY.items() if gaps.is_between(*bounds).all()
    )
    return next(matches, None) if len(gaps) > 1 else None
