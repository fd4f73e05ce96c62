"""Attributes of posts that several analyses derive: anonymous authors and replies."""

import re
from collections.abc import Sequence

import polars as pl

from ewom_core.data.column_aliases import normalize_column_name

# Placeholders for unnamed authors. Each stands for many people, not one prolific author.
_ANONYMOUS_AUTHOR_PATTERN = (
    r"(?i)^(?:an?\s+)?(?:anonym(?:ous|e|o)?|anon|guest|unknown|customer|user|\[deleted\]"
    r"|verified (?:buyer|customer|purchaser|user)"
    r"|(?:google|tripadvisor|amazon|kindle|anonymous) (?:user|member|customer))$"
)


def mask_anonymous_authors(author: pl.Expr) -> pl.Expr:
    """Return ``author``, or null where it is a placeholder such as “A Google user”."""
    return pl.when(~author.str.contains(_ANONYMOUS_AUTHOR_PATTERN)).then(author)


_REPLY_FLAG_COLUMN_PATTERN = re.compile(
    r"(is|was|has|owner|manager)?(replied|responded|answered)"
    r"|(has)?(reply|response)(status|sent|given)?"
)
_NO_REPLY_PATTERN = (
    r"^(?:|0|0\.0|n|f|false|none|null|nan|na|n/a|[-–—]+|open|new|un(?:answered|replied|responded)"
    r"|(?:no|not|never|awaiting|pending|needs?)"
    r"(?:[ _-]*(?:yet|a|repl\w+|respon\w+|answer\w*))*)\.?$"
)


def find_reply_columns(columns: Sequence[str]) -> list[str]:
    """Return the ``columns`` that indicate a reply: its text, its time, or a flag (``replied``)."""
    roles = ("reply_text", "reply_time")
    return [
        name
        for name in columns
        if name in roles or _REPLY_FLAG_COLUMN_PATTERN.fullmatch(normalize_column_name(name))
    ]


def has_reply(columns: Sequence[str]) -> pl.Expr:
    """Return whether each post of a table with ``columns`` has a reply.

    Cells such as “No reply” or “-” count as none.
    """
    cells = (pl.col(name).cast(pl.String) for name in find_reply_columns(columns))
    normalized = (cell.str.strip_chars().str.to_lowercase().fill_null("") for cell in cells)
    indicators = [~cell.str.contains(_NO_REPLY_PATTERN) for cell in normalized]
    return pl.any_horizontal(indicators) if indicators else pl.lit(False)
