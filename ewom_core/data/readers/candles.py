"""Column names for price bars that have no header, as exchanges and trading terminals export."""

import re
from collections.abc import Sequence

_PRICE_ORDERS = (
    ("Open", "High", "Low", "Close"),
    ("Open", "Close", "High", "Low"),
    ("Low", "High", "Open", "Close"),
)
_MIN_CONSISTENT_SHARE = 0.9


def infer_candle_names(rows: Sequence[Sequence[str]], date_index: int) -> list[str]:
    """Return the names of the leading columns of ``rows`` if they are price bars, or else none.

    Four prices follow the date at ``date_index`` and any time of day. Their order is the one in
    which the high and the low enclose the open and the close.
    """
    names = [*["Ticker"] * (date_index == 1 and any(map(str.isalpha, rows[0][0]))), "Date"]
    if len(names) != date_index + 1:
        return []
    if re.fullmatch(r"\d\d?:[\d:]+", "".join(rows[0][len(names) : len(names) + 1])):
        names.append("Time")
    numbers = [_parse_leading_numbers(row[len(names) :]) for row in rows]
    for order in _PRICE_ORDERS:
        bars = [dict(zip((*order, "Next"), row, strict=False)) for row in numbers if len(row) >= 4]
        consistent_count = sum(
            _is_within_range(bar, "Open") and _is_within_range(bar, "Close") for bar in bars
        )
        if consistent_count >= _MIN_CONSISTENT_SHARE * len(rows):
            # A fifth price is an adjusted close or an average, and the volume follows it.
            has_fifth_price = all(_is_within_range(bar, "Next") for bar in bars)
            return [*names, *order, *[""] * has_fifth_price, "Volume"]
    return []


def _parse_leading_numbers(cells: Sequence[str]) -> list[float]:
    """Return ``cells`` as floats, up to the first that is not an unsigned number."""
    numbers = []
    for cell in cells:
        if not re.fullmatch(r"\d+([.,]\d+)?([eE][-+]?\d+)?", cell):
            break
        numbers.append(float(cell.replace(",", ".")))
    return numbers


def _is_within_range(bar: dict[str, float], field: str) -> bool:
    return 0 < bar["Low"] <= bar.get(field, 0) <= bar["High"]
