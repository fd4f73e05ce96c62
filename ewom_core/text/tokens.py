"""The sentiment models' tokenizer, which allocates no string for a token.

Polars normalizes the texts, and NumPy splits their concatenated bytes into words, numbers,
punctuation and emoji. A token is identified by a 64-bit key that bundled and saved models
store, so the keys of a text must never change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.text.normalization import normalize_text, replace_if_present

TokenKeys = NDArray[np.uint64]

START_TOKEN = "\n"
"""The first token of every text, so that no text is empty."""

NEGATION_WORDS = (
    "not no never cannot cant dont doesnt didnt isnt arent wasnt werent wont wouldnt couldnt "
    "shouldnt hasnt havent hadnt aint without hardly neither nor nothing nobody"
)
NEGATION_WINDOW = 3

_EMOTICONS = {
    **dict.fromkeys([":)", ":-)", "=)", ";)", ";-)", "^_^"], "🙂"),
    **dict.fromkeys([":(", ":-(", "=(", ":'(", "-_-"], "🙁"),
    **{":-d": "😃", ":d ": "😃", "<3 ": "❤"},
}

# A token is a run of one byte class. Each punctuation mark has its own, so "!!!" is one token.
_SPACE, _LETTER, _SYMBOL = ord(" "), ord("a"), 0xFF
_BYTE_TRANSLATION = bytes.maketrans(b"123456789#_", b"000000000  ")
_BYTE_CLASSES = bytes(
    _LETTER if byte > 127 or chr(byte).isalpha() or chr(byte) in "$@" else byte
    for byte in range(256)
)
_PREFIX_MASKS = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=np.uint64)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, slots=True)
class TokenBatch:
    """The concatenated tokens of several texts."""

    keys: TokenKeys
    text_offsets: NDArray[np.intp]
    """The index in ``keys`` of each text's ``START_TOKEN``."""
    _buffer: bytes
    _starts: NDArray[np.intp]
    _ends: NDArray[np.intp]
    _is_word: NDArray[np.bool_]

    @property
    def token_counts(self) -> NDArray[np.intp]:
        """The number of tokens in each text, including its ``START_TOKEN``."""
        return np.diff(self.text_offsets, append=len(self.keys))

    def decode_tokens(self, indices: NDArray[np.intp] | slice) -> list[str]:
        """Return the tokens at ``indices`` as strings."""
        spans = zip(self._starts[indices].tolist(), self._ends[indices].tolist(), strict=True)
        return [self._buffer[start:end].decode() for start, end in spans]

    def mark_negated(self) -> NDArray[np.bool_]:
        """Return a mask of up to ``NEGATION_WINDOW`` consecutive words after each negator."""
        frontier = np.isin(self.keys, _get_negator_keys())
        is_negated = np.zeros_like(frontier)
        for _ in range(NEGATION_WINDOW):
            frontier = np.roll(frontier, 1) & self._is_word
            is_negated |= frontier
        return is_negated


def tokenize_texts(texts: pl.Series) -> TokenBatch:
    """Split the non-null ``texts`` into lower-case tokens.

    Apostrophes are dropped ("dont"), digits become 0, common emoticons become emoji, and
    each emoji is a token whether or not spaces surround it.
    """
    lowercase = (
        texts.cast(pl.String).to_frame().select(normalize_text(pl.first()).str.to_lowercase())
    )
    joined = lowercase.select(
        replace_if_present(pl.first(), _EMOTICONS).str.join(f" {START_TOKEN}").cast(pl.Binary)
    )
    prefix = f" {START_TOKEN}".encode() if len(texts) else b" "
    # The padding lets every token be read as an eight-byte integer.
    buffer = (prefix + joined.item() + b" " * 8).translate(_BYTE_TRANSLATION, b"'")

    byte_classes, boundaries = _find_token_boundaries(buffer)
    classes = byte_classes[boundaries]
    token_indices = np.flatnonzero(classes != _SPACE)
    classes = classes[token_indices]
    starts, ends = boundaries[token_indices], boundaries[token_indices + 1]
    text_offsets = np.flatnonzero(classes == ord(START_TOKEN))
    return TokenBatch(
        _hash_byte_spans(buffer, starts, ends),
        text_offsets,
        buffer,
        starts,
        ends,
        classes == _LETTER,
    )


def tokenize_to_lists(texts: pl.Series) -> list[list[str]]:
    """Return the tokens of each of ``texts`` as strings, without ``START_TOKEN``."""
    tokens = tokenize_texts(texts)
    words = tokens.decode_tokens(slice(None))
    return [words[start + 1 : end] for start, end in pairwise([*tokens.text_offsets, len(words)])]


def hash_tokens(words: Sequence[str]) -> TokenKeys:
    """Return the key of each of ``words``, which must be single tokens."""
    encoded = [word.encode() for word in words]
    lengths = np.array([len(word) for word in encoded], dtype=np.intp)
    ends = lengths.cumsum()
    return _hash_byte_spans(b"".join(encoded) + b" " * 8, ends - lengths, ends)


def hash_keys(keys: TokenKeys) -> TokenKeys:
    """Return a bijective hash of ``keys`` that mixes their high and low bits."""
    mixed = keys * _HASH_MULTIPLIER
    mixed ^= mixed >> np.uint64(32)
    mixed *= _HASH_MULTIPLIER
    return mixed


def _find_token_boundaries(buffer: bytes) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Return the class of each byte, and the offsets at which a token or whitespace starts."""
    codes = np.frombuffer(buffer, np.uint8)
    byte_classes = np.frombuffer(buffer.translate(_BYTE_CLASSES), np.uint8).copy()
    # In UTF-8, symbols and emoji are three bytes led by E2 or four led by F0.
    symbols = np.flatnonzero((codes == 0xE2) | (codes == 0xF0))
    for offset in (0, 1, 2, 2 + (codes[symbols] == 0xF0)):
        byte_classes[symbols + offset] = _SYMBOL
    is_boundary = np.zeros(len(byte_classes), np.bool_)
    np.not_equal(byte_classes[1:], byte_classes[:-1], out=is_boundary[1:])
    is_boundary[symbols] = True
    return byte_classes, np.flatnonzero(is_boundary)


def _hash_byte_spans(buffer: bytes, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> TokenKeys:
    """Hash the first eight bytes, last eight bytes and length of each span of ``buffer``."""
    windows: TokenKeys = np.ndarray(len(buffer) - 7, "<u8", buffer, strides=(1,))
    lengths = ends - starts
    keys = windows[starts] & _PREFIX_MASKS.take(lengths, mode="clip")
    long_indices = np.flatnonzero(lengths > 8)
    suffix_hashes = hash_keys(windows[ends[long_indices] - 8])
    keys[long_indices] ^= suffix_hashes + lengths[long_indices].astype(np.uint64)
    return hash_keys(keys)


@cache
def _get_negator_keys() -> TokenKeys:
    return hash_tokens(NEGATION_WORDS.split())
