"""Formatting of numbers and lists for use in sentences."""

from collections.abc import Sequence


def format_count(number: int, noun: str) -> str:
    """Return ``number`` with ``noun`` in the singular or plural: ``1 post``, ``1,200 posts``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_list(values: Sequence[object], max_items: int = 6, *, conjunction: str = "and") -> str:
    """Join ``values`` as ``A, B and C``, counting those past ``max_items`` as ``N more``.

    Each value is truncated to 120 characters.
    """
    items = [str(name)[:120] for name in values[:max_items]]
    if len(values) > max_items:
        items.append(f"{len(values) - max_items:,} more")
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_signed(number: float, digits: int = 1) -> str:
    """Return ``number`` with its sign and ``digits`` decimals, using the Unicode minus."""
    return f"{number:+,.{digits}f}".replace("-", "−")


def format_p_value(p_value: float) -> str:
    """Return ``p_value`` as ``p < 0.001``, ``p = 0.012`` or ``p = 0.34``."""
    return (
        "p < 0.001"
        if p_value < 0.001
        else f"p = {p_value:.3f}"
        if p_value < 0.1
        else f"p = {p_value:.2f}"
    )


def format_duration(seconds: float) -> str:
    """Return ``seconds`` rounded to whole seconds, or from 90 seconds to whole minutes."""
    if seconds < 90:
        return format_count(max(1, round(seconds)), "second")
    return format_count(round(seconds / 60), "minute")
