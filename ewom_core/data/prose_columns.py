"""Detection of the columns that hold prose, and of those that are parts of one review."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from ewom_core.data.column_aliases import normalize_column_name, split_column_name

_PART_WORD_PATTERN = re.compile(
    "(pro|con|contra|positive|negative|(dis)?advantage|strength|weakness|improvement|suggestion"
    "|recommendation|benefit|drawback|downside|upside|complaint)(e?s)?|(dis)?like[sd]?|love[sd]?"
    "|hate[sd]?|good|bad|best|worst|plus|minus|advice|improve|(vor|nach)teile|positiv|negativ"
    "|avantages|inconv[eé]nients|(des)?ventajas"
)
_FILLER_WORD_PATTERN = re.compile(
    "(review|text|comment|point|thing|aspect|area|part|remark|note)s?|feedback|body|content|most"
    "|least|the|to|for|of|what|i|you|was|not|management|mgmt|guest|customer|employee"
)
# Prose about an author or a business, and the words of other posts.
_BACKGROUND_COLUMN_PATTERN = re.compile(
    "^(ewom|parent|includes)|(author|user|profile|product|hotel|business|company|app|item|video)"
    ".*(desc|summary|title|about|location)|bio|name|address|url|link|quote|retweet|referenced"
    "|inreplyto|media"
)
_PART_PLACEHOLDER_PATTERN = (
    r"(?i)^(?:no (?:negative|positive|pro|con|comment|(?:dis)?like)s?|none|nothing|nil|n/?a"
    r"|there are no comments available for this review)?[.! -]*$"
)
_PART_SEPARATOR = "\x1f"


def count_sample_rows(sample: Mapping[str, pl.Series]) -> int:
    """Return the number of cells in the fullest column of ``sample``."""
    return max(map(len, sample.values()), default=0)


def compute_mean_word_count(cells: pl.Series) -> float:
    """Return the words per cell. Repeated cells, as in a categorical column, add no words."""
    words = cells.unique().str.count_matches(r"\p{L}{2,}\s|\p{Han}").sum()
    return int(words) / max(len(cells), 1)


def _is_prose(cells: pl.Series, min_word_count: float) -> bool:
    """Return whether ``cells`` average ``min_word_count`` words, and are no lists or objects."""
    is_nested = cells.str.contains(r"""^(?:\{["']|\[["'{])""")
    return compute_mean_word_count(cells) >= min_word_count and is_nested.sum() < len(cells) / 2


def is_text_part(cells: pl.Series) -> bool:
    """Return whether the column ``cells`` is one part of a review: its pros, say, or an answer."""
    words = [
        word for word in split_column_name(cells.name) if not _FILLER_WORD_PATTERN.fullmatch(word)
    ]
    if words and all(_PART_WORD_PATTERN.fullmatch(word) for word in words):
        return _is_prose(cells.filter(~cells.str.contains(_PART_PLACEHOLDER_PATTERN)), 0.1)
    return cells.name.rstrip().endswith("?") and _is_prose(cells, 1.5)


def find_text_parts(sample: Mapping[str, pl.Series], roles: Mapping[str, str]) -> list[str]:
    """Return the columns of ``sample`` that make up a post's text, in file order.

    These are the text column of ``roles``, the parts of a review that have no role, and columns
    whose names differ from the text column's only by a number.
    """

    def remove_digits(column: str) -> str:
        return re.sub("[0-9]", "", normalize_column_name(column))

    def is_numbered_part(cells: pl.Series) -> bool:
        stem = remove_digits(cells.name)
        # The columns of a file without a header are numbered too.
        return stem == remove_digits(roles["text"]) != "column" and _is_prose(cells, 1.5)

    return [
        column
        for column, cells in sample.items()
        if column == roles["text"]
        or (column not in roles.values() and (is_text_part(cells) or is_numbered_part(cells)))
    ]


def join_text_parts(parts: Mapping[str, pl.Expr], *, body_column: str | None) -> pl.Expr:
    """Join the texts ``parts``, keyed by column, as sentences. Placeholders are omitted.

    ``body_column`` names the part that may already quote the others, which are then not repeated.
    """
    sentences = []
    for column, text in parts.items():
        is_omitted = text.str.contains(_PART_PLACEHOLDER_PATTERN)
        if body_column and column != body_column:
            is_omitted |= parts[body_column].str.contains(text, literal=True).fill_null(False)
        sentences.append(text if column == body_column else pl.when(~is_omitted).then(text))
    return (
        pl.concat_str(sentences, separator=_PART_SEPARATOR, ignore_nulls=True)
        .str.replace_all(f"([.!?…]){_PART_SEPARATOR}", "$1 ")
        .str.replace_all(_PART_SEPARATOR, ". ", literal=True)
        .replace("", None)
    )


def find_unread_prose(sample: Mapping[str, pl.Series], read_columns: Sequence[str]) -> list[str]:
    """Return the columns of ``sample`` with prose that none of ``read_columns`` contains."""
    row_count = count_sample_rows(sample)

    def has_prose(cells: pl.Series) -> bool:
        # In a sparse column, the phrases of a multiple choice seldom repeat.
        min_word_count = 3 if 2 * len(cells) >= row_count else 6
        return is_text_part(cells) or _is_prose(cells, min_word_count)

    candidates = [
        cells
        for column, cells in sample.items()
        if column not in read_columns
        and not _BACKGROUND_COLUMN_PATTERN.search(normalize_column_name(column))
        and has_prose(cells)
    ]
    if not candidates:
        return []
    read_text = "\n".join(cell for column in read_columns for cell in sample[column])
    return [
        cells.name
        for cells in candidates
        if 2 * sum(cell[:30] in read_text for cell in cells.head(20)) <= min(len(cells), 20)
    ]
