"""Text normalization as Polars expressions, shared by training and scoring."""

from collections.abc import Mapping

import polars as pl

CASHTAG_PATTERN = r"\B\$[A-Za-z]{1,6}(?:[.-][A-Za-z]{1,3})?\b"
HANDLE_PATTERN = r"\B@\w+"
URL_PATTERN = r"(?i)https?://\S+|\bwww\.\S+"

_ESCAPES = {
    "&amp;": "&",
    "&lt;": "<",
    "&gt;": ">",
    "&quot;": '"',
    "&#39;": "'",
    "&#039;": "'",
    "&#x27;": "'",
    "&apos;": "'",
    "&nbsp;": " ",
    "&#x200B;": "",
    r"\u002c": ",",
    r"\u2019": "’",
}
_TYPOGRAPHIC_REPLACEMENTS = {
    "’": "'",
    "‘": "'",
    "`": "'",
    "´": "'",
    "“": '"',
    "”": '"',
    "…": "...",
    "\ufe0f": "",
}


def replace_if_present(text: pl.Expr, replacements: Mapping[str, str]) -> pl.Expr:
    """Apply literal ``replacements`` to ``text``, skipping the slow call where none matches."""
    has_match = text.str.contains("|".join(map(pl.escape_regex, replacements)))
    return pl.when(has_match).then(text).str.replace_many(replacements).fill_null(text)


def decode_escapes(text: pl.Expr) -> pl.Expr:
    """Decode the HTML entities and Unicode escapes that platforms' exports leave in ``text``."""
    return text.str.replace_many(_ESCAPES)


def normalize_text(text: pl.Expr) -> pl.Expr:
    """Normalize what carries no sentiment in ``text``: quotes, spaces, URLs, handles, cashtags.

    Every handle becomes ``@user`` and every cashtag ``$ticker``, so that a model cannot
    learn that one company is always positive. URLs are removed; case is preserved.
    """
    return (
        replace_if_present(
            text, _ESCAPES | _TYPOGRAPHIC_REPLACEMENTS | {r"\u2019": "'", r"\n": " "}
        )
        .str.replace_all(URL_PATTERN, " ")
        .str.replace_all(HANDLE_PATTERN, "@user")
        .str.replace_all(CASHTAG_PATTERN, "$$ticker")
        .str.replace_all(r"\s{2,}|[\t\r\n]", " ")
        .str.strip_chars()
    )
