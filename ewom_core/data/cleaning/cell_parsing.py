"""Parsing of cells as text, numbers and labels."""

from collections.abc import Collection, Mapping

import polars as pl

from ewom_core.data.column_aliases import LABEL_BY_WORD, NULL_STRINGS
from ewom_core.errors import InvalidInputError
from ewom_core.labels import FIVE_LABELS

_MULTIPLIER_BY_SUFFIX = {"k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
_UNIT_PATTERN = r"[\s'’$€£¥₹]|usd?|eur|gbp|chf"
_ESCAPES = {r"\n": "\n", r"\r": "", r"\t": " ", r"\'": "'", r"\"": '"', r"\xa0": " ", "\\\\": "\\"}
_VOTE_PAIR_PATTERNS = (
    r'^[\[(][ "]*([0-9]+)"?[, ][ "]*([0-9]+)[ "]*[\])]$',
    r"^([0-9][0-9,]*)(?: ?/ ?| (?:out )?of )([0-9][0-9,]*)",
)


def cast_to_text(column: str, *, keep: Collection[str] = ()) -> pl.Expr:
    """Return ``column`` as stripped text, with the ``NULL_STRINGS`` outside ``keep`` as null."""
    null_strings = [text for text in NULL_STRINGS if text not in keep]
    return pl.col(column).cast(pl.String).str.strip_chars().replace(null_strings, None)


def is_true(text: pl.Expr) -> pl.Expr:
    """Return whether ``text`` is anything but a word for false, such as an id. Nulls stay null."""
    false_values = ["false", "0", "0.0", "no", "n", "f", "falsch", "faux", "falso"]
    return ~text.str.to_lowercase().is_in(false_values)


def detect_decimal_marks(cells: pl.LazyFrame, columns: list[str]) -> dict[str, bool | None]:
    """Return for each of ``columns`` whether its decimal mark is a comma, or None if ambiguous."""

    def count_evidence(column: str, mark: str, other_mark: str) -> pl.Expr:
        # The mark is where no thousands separator could be, or the other mark must be one.
        pattern = (
            rf"{mark}([0-9]{{1,2}}|[0-9]{{4,}})([^0-9.,]|$)|{other_mark}[0-9]{{3}}[.,]"
            rf"|(^[^0-9]*0|[0-9]{{4}}){mark}[0-9]|{mark}[0-9]+[KMBkmb]$"
        )
        return pl.col(column).str.contains(pattern).sum()

    marks = {}
    for column in columns:
        counts = cells.select(
            comma=count_evidence(column, ",", "[.]"), point=count_evidence(column, "[.]", ",")
        )
        comma, point = counts.collect().row(0)
        marks[column] = comma > point if comma or point else None
    return marks


def parse_number_series(cells: pl.Series, *, decimal_comma: bool) -> pl.Series:
    """Parse ``cells`` such as ``1,234.50``, ``$170.12``, ``32.94M`` or ``(5)`` as finite floats.

    Other cells become null. With ``decimal_comma``, points separate thousands.
    """
    numbers = cells.cast(pl.Float64, strict=False)
    if cells.dtype == pl.String and (decimal_comma or numbers.null_count() > cells.null_count()):
        thousands = r"\.([0-9]{3})" if decimal_comma else r",(?:([0-9]{2}),)?([0-9]{3})"
        text = (
            pl.first()
            .str.normalize("NFKC")
            .str.to_lowercase()
            .str.replace_all(_UNIT_PATTERN, "")
            .str.replace(r"^\((.*)\)$|^−(.*)|(.+)-$", "-$1$2$3")
            .str.replace_all(thousands + r"\b", "$1$2")
            # A comma that cannot mark thousands is a decimal comma, whatever other rows use.
            .str.replace(",", ".", literal=True)
        )
        scale = text.str.tail(1).replace_strict(_MULTIPLIER_BY_SUFFIX, default=1.0)
        scaled = text.str.strip_chars_end("kmbt").cast(pl.Float64, strict=False) * scale
        numbers = cells.to_frame().select(scaled).to_series()
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def parse_number(cells: pl.Expr, *, decimal_comma: bool) -> pl.Expr:
    """Return the expression that applies ``parse_number_series`` to ``cells``."""
    return cells.map_batches(
        lambda batch: parse_number_series(batch, decimal_comma=decimal_comma),
        pl.Float64,
        is_elementwise=True,
    )


def parse_count(text: pl.Expr) -> pl.Expr:
    """Parse ``text`` as an integer, in which both ``1.234`` and ``1,234`` mean 1234."""
    has_dot_grouping = text.str.contains(r"^[1-9][0-9]{0,2}(\.[0-9]{3})+(,0+)?$")
    digits = (
        pl.when(has_dot_grouping).then(text.str.replace_all(".", "", literal=True)).otherwise(text)
    )
    return parse_number(digits, decimal_comma=False).round().cast(pl.Int64, strict=False)


def extract_vote_count(text: pl.Expr, *, is_total: bool) -> pl.Expr:
    """Return the helpful votes in ``text``, or with ``is_total`` all votes, as text.

    ``[2, 5]`` and ``2 of 5`` hold both, and ``2 people found this helpful`` only the first. Other
    cells are unchanged.
    """
    counts = [text.str.extract(pattern, 2 if is_total else 1) for pattern in _VOTE_PAIR_PATTERNS]
    if not is_total:
        sentence = text.str.replace("(?i)^one ", "1 ")
        counts.append(sentence.str.extract(r"(?i)^([0-9][0-9,.]*) .*(?:helpful|useful|votes?)"))
    return pl.coalesce(*counts, text)


def has_vote_pairs(cells: pl.Series) -> bool:
    """Return whether most ``cells`` hold both the helpful votes and all votes."""
    return cells.str.contains("|".join(_VOTE_PAIR_PATTERNS)).sum() > len(cells) / 2


def normalize_id(text: pl.Expr) -> pl.Expr:
    """Strip what spreadsheets and pandas add to digits in ``text``: ``'7``, ``="7"`` or ``7.0``."""
    is_decorated = text.str.contains(r"""^(?:'[0-9]+|="[0-9]+"|[0-9]+\.0)$""")
    return pl.when(is_decorated).then(text).str.extract("([0-9]+)").fill_null(text)


def normalize_label(text: pl.Expr) -> pl.Expr:
    """Return the label ``text`` in lower case with single spaces, and ``1.0`` as ``1``."""
    words = text.str.to_lowercase().str.replace_all("[_ ]+", " ")
    return words.str.replace(r"[.,]0+$", "").str.strip_chars(" +")


def build_label_mapping(overrides: Mapping[str, str]) -> dict[str, str]:
    """Return the sentiment class by normalized label: the known words, then ``overrides``.

    Raises ``InvalidInputError`` if a value of ``overrides`` is no sentiment class.
    """
    pairs = pl.DataFrame(
        [list(map(str, overrides)), list(overrides.values())], {"of": pl.String, "to": pl.String}
    )
    custom = dict(pairs.select(normalize_label(pl.all())).iter_rows())
    if unknown := [label for label in custom.values() if label not in LABEL_BY_WORD]:
        raise InvalidInputError(
            f'"{unknown[0]}" is not a sentiment class. Use: {", ".join(FIVE_LABELS)}.',
            parameter="labels",
        )
    return LABEL_BY_WORD | {value: LABEL_BY_WORD[label] for value, label in custom.items()}


def extract_literal_field(text: pl.Expr, field: str) -> pl.Expr:
    """Return ``field`` from a cell such as ``{'body': 'Thanks'}``, and other ``text`` unchanged.

    The cell is matched by a regular expression, and never evaluated.
    """
    pattern = rf"""["']{field}["']: ("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
    quoted = pl.when(text.str.starts_with("{")).then(text).str.extract(pattern)
    value = quoted.str.slice(1).str.head(-1).str.replace_many(_ESCAPES)
    return value.str.strip_chars().fill_null(text).replace("", None)
