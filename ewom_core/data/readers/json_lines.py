"""The fast path for JSON Lines without nested values.

With the Python parser alone, reading such a file takes about 40% more CPU time, on one core. Polars
alone would reformat numbers, and reject a file with one truncated line.
"""

import io
import json
from collections.abc import Iterable

import polars as pl

_MAX_KEY_COUNT = 100
_HEX_DIGIT_PATTERN = "[0-9a-fA-F]"
# A lone surrogate does not match, so the Python parser handles and replaces it.
_ESCAPE_PATTERN = (
    rf'\\(?:["\\/bfnrt]|u(?:[0-9a-ce-fA-CE-F]{_HEX_DIGIT_PATTERN}{{3}}'
    rf"|[dD][0-7]{_HEX_DIGIT_PATTERN}{{2}}"
    rf"|[dD][89abAB]{_HEX_DIGIT_PATTERN}{{2}}\\u[dD][c-fC-F]{_HEX_DIGIT_PATTERN}{{2}}))"
)
_STRING_PATTERN = rf'"(?:[^"\\\x00-\x1f]|{_ESCAPE_PATTERN})*"'
_NUMBER_PATTERN = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_UNQUOTED_PATTERN = f"(?:{_NUMBER_PATTERN}|true|false|null|NaN)"
# Polars would reformat these numbers, so they are quoted first.
_REFORMATTED_NUMBER_PATTERN = r"NaN|-[0-9][-+.eE0-9]*|[0-9]+[.eE][-+.eE0-9]*|[0-9]{20,}"


def parse_flat_json_lines(
    block: bytes, known_keys: Iterable[str], text_keys: set[str]
) -> pl.DataFrame | None:
    """Return the cells of ``block`` as written, or None unless each line is one flat object.

    The columns are ``known_keys``, then new keys in order of appearance. Each key that has a string
    value is added to ``text_keys``.
    """
    keys = list(known_keys)
    try:
        unchecked = lines = pl.read_lines(block).to_series()
        while len(keys) <= _MAX_KEY_COUNT:
            member = (
                f"(?:{_build_key_pattern(text_keys.intersection(keys))}{_STRING_PATTERN}"
                f"|{_build_key_pattern(keys)}{_UNQUOTED_PATTERN}) *"
            )
            is_flat = unchecked.str.contains(rf"^\{{(?:{member},)*{member}\}} *$")
            if (unchecked := unchecked.filter(~is_flat)).is_empty():
                number_member_pattern = (
                    f"([{{,]{_build_key_pattern(keys)})({_REFORMATTED_NUMBER_PATTERN})"
                )
                if lines.str.contains(number_member_pattern).any():
                    block = (
                        lines.str.replace_all(number_member_pattern, '$1"$2"')
                        .str.join("\n")
                        .item()
                        .encode()
                    )
                return pl.read_ndjson(io.BytesIO(block), schema=dict.fromkeys(keys, pl.String))
            record = json.loads(unchecked[0])
            if not isinstance(record, dict):
                break
            string_keys = {key for key, value in record.items() if isinstance(value, str)}
            if record.keys() <= set(keys) and string_keys <= text_keys:
                break
            text_keys |= string_keys
            keys = list(dict.fromkeys([*keys, *record]))
    except ValueError, pl.exceptions.PolarsError:
        pass
    return None


def _build_key_pattern(keys: Iterable[str]) -> str:
    """Return a regex for one of ``keys`` and its colon.

    Keys that start with punctuation are excluded, because they could match inside a string.
    """
    safe_keys = [key for key in keys if key[:1].isalnum() or key[:1] == "_"]
    encoded_keys = {
        json.dumps(key, ensure_ascii=escaped) for key in safe_keys for escaped in (True, False)
    }
    return f" *(?:{'|'.join(map(pl.escape_regex, sorted(encoded_keys))) or '[a&&b]'}) *: *"
