"""Parsing of the time zone that a cell, a heading or a column of zones names."""

import re
from dataclasses import dataclass
from datetime import timedelta, timezone
from functools import cache
from zoneinfo import available_timezones

import polars as pl

# People write EST all year round, so these stand for the region's clocks and not for an offset.
_IANA_ZONE_BY_PATTERN = {
    "ae[sd]?t|australian eastern": "Australia/Sydney",
    "ces?t|mes?z|central european": "Europe/Paris",
    "ees?t|eastern european": "Europe/Athens",
    "e[sd]?t|eastern": "America/New_York",
    "c[sd]?t|central(?: standard| daylight)? time": "America/Chicago",
    "m[sd]?t|mountain": "America/Denver",
    "p[sd]?t|pacific": "America/Los_Angeles",
    "ak[sd]t": "America/Anchorage",
    "hst": "Pacific/Honolulu",
    "brt": "America/Sao_Paulo",
    "bst|british summer": "Europe/London",
    "msk": "Europe/Moscow",
    "sast": "Africa/Johannesburg",
    "india standard": "Asia/Kolkata",
    "china standard": "Asia/Shanghai",
    "jst|japan standard": "Asia/Tokyo",
    "kst": "Asia/Seoul",
    "hkt": "Asia/Hong_Kong",
    "sgt|singapore standard": "Asia/Singapore",
    "awst": "Australia/Perth",
    "nz[sd]t": "Pacific/Auckland",
}
_ZONES_BY_AMBIGUOUS_NAME = {
    "ist": ("Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"),
    "ast": ("America/Halifax", "Asia/Riyadh"),
}

ZONE_NAME_PATTERN = (
    r"[a-z]+(?:/[a-z_-]+)+\b|"
    rf"(?:z|utc|gmt|{'|'.join([*_IANA_ZONE_BY_PATTERN, *_ZONES_BY_AMBIGUOUS_NAME])})\b"
    "(?: standard| daylight| summer)?(?: time)?"
)
"""Matches a zone's name in lower case, as it follows a time of day."""

_OFFSET_PATTERN = re.compile(
    r"(?:utc|gmt|^|\()\s*([-+−–])\s*(0?\d|1[0-4])(?::?([0-5]\d))?(?![\d.-])"
)
_UTC_PATTERN = re.compile(r"(?:^utc|^z$|utc\b|gmt\b)(?!\W*(?:\d|plus|minus))")


@dataclass(frozen=True, slots=True)
class TimeZoneSpec:
    """A zone's name and, for a fixed offset, its minutes east of UTC."""

    name: str
    offset_minutes: int | None = None


UTC = TimeZoneSpec("UTC", 0)


def parse_time_zone(text: str) -> TimeZoneSpec | None:
    """Return the zone in ``text``, or None.

    Examples: ``Time (GMT-5)``, ``created_utc``, ``EST`` and ``America/New_York``.
    """
    for path in re.findall(r"\w+(?:/[\w+-]+)+", text):
        if name := _get_iana_zone_names().get(path.lower()):
            return TimeZoneSpec(name)
    words = re.sub("_|(?<=[a-z])(?=[A-Z])", " ", text).lower()
    if offset := _OFFSET_PATTERN.search(words):
        minutes = (int(offset[2]) * 60 + int(offset[3] or 0)) * (1 if offset[1] == "+" else -1)
        return TimeZoneSpec(str(timezone(timedelta(minutes=minutes))), minutes)
    for pattern, region in _IANA_ZONE_BY_PATTERN.items():
        # Not the French "date et heure", nor "est." for "estimated".
        if re.search(rf"\b(?:{pattern})\b(?! heure|\.)", words):
            return TimeZoneSpec(region)
    return UTC if _UTC_PATTERN.search(words) else None


def find_ambiguous_zone(text: str) -> tuple[str, tuple[str, ...]] | None:
    """Return an upper-case abbreviation in ``text`` that several zones share, and those zones."""
    for name, zones in _ZONES_BY_AMBIGUOUS_NAME.items():
        # In lower case, only as a suffix: "ist" is also a German word.
        if re.search(rf"(?<![A-Z]){name.upper()}(?![A-Za-z])|[_(]{name}\b", text):
            return name.upper(), zones
    return None


def compute_utc_offsets(local_times: pl.Series, zone_names: pl.Series) -> pl.Series:
    """Return the minutes east of UTC of each of ``local_times`` in its zone, or null if unknown."""
    offsets = pl.repeat(None, len(local_times), dtype=pl.Int32, eager=True)
    for name in zone_names.drop_nulls().unique():
        if not (zone := parse_time_zone(name)):
            continue
        indices = (zone_names == name).arg_true()
        if zone.offset_minutes is not None:
            offsets.scatter(indices, zone.offset_minutes)
            continue
        local_time = pl.lit(local_times.gather(indices))
        # The hour that repeats in autumn is daylight time first, then standard time.
        is_daylight = bool(re.search("(?i)dt$|[ce]est|bst|daylight|summer", name))
        utc_time = localize_to_utc(local_time, zone.name, use_earliest=is_daylight)
        minutes = (local_time - utc_time.dt.replace_time_zone(None)).dt.total_minutes()
        offsets.scatter(indices, pl.select(minutes.cast(pl.Int32)).to_series())
    return offsets


def localize_to_utc(local_time: pl.Expr, zone_name: str, *, use_earliest: bool = True) -> pl.Expr:
    """Convert the naive ``local_time`` in the IANA zone ``zone_name`` to UTC.

    The hour that daylight saving skips is read as the hour after it. ``use_earliest`` selects the
    first occurrence of the hour that it repeats.
    """
    return pl.coalesce(
        time.dt.replace_time_zone(
            zone_name, ambiguous="earliest" if use_earliest else "latest", non_existent="null"
        ).dt.convert_time_zone("UTC")
        for time in (local_time, local_time + pl.duration(hours=1))
    )


@cache
def _get_iana_zone_names() -> dict[str, str]:
    """Return each IANA zone's name by its lower-case form."""
    return {name.lower(): name for name in available_timezones()}
