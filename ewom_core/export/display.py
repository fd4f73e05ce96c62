"""The text that every report format shows for cells, settings and notes."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, time

from ewom_core.display_names import get_display_name
from ewom_core.results import AuditNote, Provenance, Result, Section, SuggestionNote

_PRINTF_FORMAT = re.compile(r"%(?P<sign>\+?),?(?:\.(?P<digits>\d)f|d)(?P<percent>%%)?")


def format_cell(value: object, printf_format: str | None = None) -> str:
    """Return ``value`` as display text, by ``printf_format`` if given. Null and NaN are empty."""
    match value:
        case None:
            return ""
        case float() if math.isnan(value):
            return ""
        case bool():
            return "yes" if value else "no"
        case int() | float() if printf_format:
            sign, digits, percent = _parse_printf_format(printf_format)
            return f"{value:{sign},.{digits}f}{percent}".replace("-", "−")
        case int() | float():
            return f"{value:,.0f}" if value % 1 == 0 or abs(value) >= 1000 else f"{value:.4g}"
        case datetime():
            return f"{value:%Y-%m-%d}" if value.time() == time() else f"{value:%Y-%m-%d %H:%M}"
        case list():
            return ", ".join(map(format_cell, value))
    return str(value)


def to_excel_format(printf_format: str) -> str:
    """Translate a format such as ``%+.1f%%`` to Excel's number format."""
    sign, digits, percent = _parse_printf_format(printf_format)
    unsigned = f"#,##0.{'0' * digits}".rstrip(".") + (percent and '"%"')
    return f"+{unsigned};-{unsigned};{unsigned}" if sign else unsigned


def _parse_printf_format(printf_format: str) -> tuple[str, int, str]:
    match = _PRINTF_FORMAT.fullmatch(printf_format)
    assert match, printf_format
    return match["sign"], int(match["digits"] or 0), "%" if match["percent"] else ""


def select_report_sections(result: Result) -> list[Section]:
    """Return the sections of ``result`` that HTML and Excel reports show."""
    return [section for section in result.sections if section.medium == "report"]


def select_report_notes(result: Result) -> list[str]:
    """Return the distinct notes of ``result`` that the rest of its report does not state."""
    answers = [section.answer.text for section in result.sections if section.answer]
    return [
        note
        for note in dict.fromkeys(result.notes)
        if not isinstance(note, AuditNote | SuggestionNote)
        and not any(note in answer and note != answer for answer in answers)
    ]


def list_provenances(results: Sequence[Result]) -> list[Provenance]:
    """Return the distinct input datasets of ``results``, in order of first use."""
    return list(dict.fromkeys(provenance for result in results for provenance in result.data))


def is_simulated(result: Result) -> bool:
    """Return whether any input dataset of ``result`` is simulated."""
    return any(provenance.simulated for provenance in result.data)


def format_settings(result: Result, names: Collection[str] = ()) -> list[tuple[str, str]]:
    """Return the display name and text of each non-empty setting in ``names``.

    Without ``names``, return all settings but the fingerprints.
    """
    return [
        (get_display_name(name), text)
        for name, value in result.settings.items()
        if (name in names if names else "fingerprint" not in name)
        and (text := _format_setting(value))
    ]


def _format_setting(value: object) -> str:
    """Return ``value`` as text, joining the items of mappings and sequences recursively."""
    match value:
        case Mapping():
            return "; ".join(f"{key} = {_format_setting(item)}" for key, item in value.items())
        case list() | tuple():
            return ", ".join(map(_format_setting, value))
        case bool() | None:
            return format_cell(value)
    return f"{value:g}" if isinstance(value, float) else str(value)
