"""Removal of what programs add to a text: escapes, markup and the platform's markers."""

import html
import re
import sys
from html.entities import name2codepoint

import polars as pl

from ewom_core.text.normalization import decode_escapes

_BYTES_LITERAL_PATTERN = r"""(?s)^b(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")$"""
_BYTE_ESCAPE_PATTERN = r"(?:\\x[0-9a-fA-F]{2})+|<[c-f][0-9a-f]>(?:<[89a-f][0-9a-f]>)+"
# As JSON and Python, R, and Excel write a code point.
_CODE_POINT_ESCAPE_PATTERN = (
    r"\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|<U\+[0-9A-F]{4,8}>|_x00[01][0-9A-F]_"
)
_CHARACTER_ESCAPE_PATTERN = r"""\\[nrt'"\\/]"""
_WINDOWS_PATH_PATTERN = r"\b[A-Z]:\\"
_ESCAPE_PATTERN = re.compile(
    f"(?P<bytes>{_BYTE_ESCAPE_PATTERN})|(?P<code_point>{_CODE_POINT_ESCAPE_PATTERN})"
    f"|{_CHARACTER_ESCAPE_PATTERN}"
)
_WHITESPACE_BY_ESCAPE = {r"\n": "\n", r"\r": "\r", r"\t": "\t"}
_MIN_ESCAPED_SHARE = 0.01

_ENTITY_PATTERN = "&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"
# Only HTML's own tags, since people write “<sigh>” and “<insert name>”.
_TAG_END_PATTERN = r"""(?:\s+[\w:-]+=(?:"[^"]*"|'[^']*'|[^\s<>]+))*\s*/?>"""
_BLOCK_TAG_PATTERN = (
    r"(?i)(?:[ \t]*</?(?:br|p|div|li|ul|ol|h[1-6]|hr|blockquote|pre|table|tbody|tr|td|th)"
    rf"{_TAG_END_PATTERN}\s*)+"
)
_INLINE_TAG_PATTERN = (
    "(?i)</?(?:a|b|i|u|s|em|strong|span|font|img|code|sup|sub|del|mark|small|wbr|html|body)"
    f"{_TAG_END_PATTERN}|<!--.*?-->"
)
_TRANSLATION_MARKER_PATTERN = r"\(Translated by \w+\)"
_PLATFORM_MARKER_PATTERN = (
    rf"{_TRANSLATION_MARKER_PATTERN}|^[✅❎]? ?(?:Trip Verified|Not Verified|Verified Review) *\|"
    r"|\[This review was collected as part of a promotion\.\]|\[\[(?:VIDEOID|ASIN):[^\]]*\]\]"
    r"|^The media could not be loaded\."
)
_CANDIDATE_PATTERN = rf"""[&<\\\r]|_x00|^b['"]|{_PLATFORM_MARKER_PATTERN}"""


def has_character_escapes(sample: pl.Series) -> bool:
    """Return whether the texts in ``sample`` were saved with line breaks or quotes escaped."""
    is_escaped = sample.str.contains(r"""\\[n'"]""") & ~sample.str.contains(_WINDOWS_PATH_PATTERN)
    return (
        is_escaped.sum() > _MIN_ESCAPED_SHARE * len(sample)
        and not sample.str.contains("\n", literal=True).any()
    )


def clean_text(text: pl.Expr, *, is_escaped: bool) -> pl.Expr:
    r"""Return ``text`` as its author wrote it, or null if nothing remains.

    Escaped bytes and code points are always decoded. Escapes such as ``\n`` can also be typed, so
    they are decoded only beside those, or with ``is_escaped``.
    """
    return text.map_batches(
        lambda batch: _clean_text_series(batch, is_escaped=is_escaped),
        pl.String,
        is_elementwise=True,
    )


def _clean_text_series(texts: pl.Series, *, is_escaped: bool) -> pl.Series:
    """Return ``texts`` with escapes and entities decoded, without HTML tags or platform markers.

    A text that this empties becomes null. ``is_escaped`` also selects texts with only character
    escapes for decoding.
    """
    # One fast search selects the few texts that need any work.
    indices = texts.str.contains(_CANDIDATE_PATTERN).arg_true()
    if indices.is_empty():
        return texts
    candidates = _decode_program_escapes(texts.gather(indices), is_escaped=is_escaped)
    # Tags go before entities are decoded, since “&lt;b&gt;” is what the author typed.
    candidates = candidates.str.replace_all(_BLOCK_TAG_PATTERN, "\n").str.replace_all(
        _INLINE_TAG_PATTERN, ""
    )
    cleaned = (
        _remove_platform_markers(_decode_entities(candidates))
        .str.replace_all("\r\n?", "\n")
        .str.strip_chars()
        .replace("", None)
    )
    return texts.clone().scatter(indices, cleaned)


def _decode_program_escapes(texts: pl.Series, *, is_escaped: bool) -> pl.Series:
    """Decode bytes literals and backslash escapes in ``texts``, in place, and return the series.

    Texts with only character escapes, such as an escaped newline, are decoded only if
    ``is_escaped``. Texts with a Windows path are skipped unless they are bytes literals.
    """
    is_literal = texts.str.contains(_BYTES_LITERAL_PATTERN)
    pattern = f"{_BYTE_ESCAPE_PATTERN}|{_CODE_POINT_ESCAPE_PATTERN}"
    if is_escaped:
        pattern += f"|{_CHARACTER_ESCAPE_PATTERN}"
    has_escapes = texts.str.contains(pattern) & ~texts.str.contains(_WINDOWS_PATH_PATTERN)
    indices = (is_literal | has_escapes).arg_true()
    decoded = [
        _unescape_text(text[2:-1] if has_quotes else text)
        for text, has_quotes in zip(texts.gather(indices), is_literal.gather(indices), strict=True)
    ]
    return texts.scatter(indices, pl.Series(decoded, dtype=pl.String))


def _unescape_text(text: str) -> str:
    decoded = _ESCAPE_PATTERN.sub(_decode_escape, text)
    # An emoji may be written as two surrogates, which the round trip joins.
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _decode_escape(match: re.Match[str]) -> str:
    """Return the text that the escape ``match`` encodes. Bytes are UTF-8, or else Latin-1."""
    escape = match[0]
    if match.lastgroup is None:
        return _WHITESPACE_BY_ESCAPE.get(escape, escape[1])
    digits = re.sub("[^0-9a-fA-F]", "", escape)
    if match.lastgroup == "code_point":
        return chr(int(digits, 16)) if int(digits, 16) <= sys.maxunicode else escape
    try:
        return bytes.fromhex(digits).decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:  # Python writes the code points below 256 in the same way.
        return bytes.fromhex(digits).decode("latin-1")


def _decode_entities(texts: pl.Series) -> pl.Series:
    """Decode the HTML entities in ``texts`` once. Unknown names, as in “R&D;”, are unchanged."""
    entities = texts.str.extract_all(_ENTITY_PATTERN).explode(empty_as_null=True).drop_nulls()
    entities = entities.unique()
    # ``decode_escapes`` takes precedence, since it maps a no-break space to a plain one.
    known = pl.select(decode_escapes(pl.lit(entities))).to_series()
    replacements = {
        entity: html.unescape(entity) if character == entity else character
        for entity, character in zip(entities, known, strict=True)
        # HTML5 adds names that people also type, as in “male&female;”.
        if character != entity or entity[1] == "#" or entity[1:-1] in name2codepoint
    }
    return texts.str.replace_many(replacements) if replacements else texts


def _remove_platform_markers(texts: pl.Series) -> pl.Series:
    """Remove the markers in ``texts``. Of a translation and its original, keep the translation."""
    translation = rf"(?s)^.*?{_TRANSLATION_MARKER_PATTERN}\s*(\S.*?)(?:\(Original\).*)?$"
    return texts.str.replace(translation, "$1").str.replace_all(_PLATFORM_MARKER_PATTERN, "")
