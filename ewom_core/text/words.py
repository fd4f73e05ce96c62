"""The word tokenizer for term counts.

Unlike the sentiment models' tokenizer, it preserves each cashtag, hashtag and number.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.text.normalization import decode_escapes

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}"
"""Scripts written without spaces, in which each character is a token."""

_LETTER_PATTERN = rf"[\p{{L}}\p{{N}}\p{{M}}--{UNSPACED_SCRIPTS}\u20e3]"
_EMOJI_PATTERN = r"[\p{Extended_Pictographic}--©®™]\p{Emoji_Modifier}?"
_WORD_PATTERN = "|".join(
    [
        r"\$[a-z][a-z0-9]*(?:[.-][a-z](?-u:\b))?",
        r"#\p{L}\w*",
        r"[0-9]+(?:[.,:][0-9]+)+[a-z]*",
        rf"{_LETTER_PATTERN}+(?:['&$]{_LETTER_PATTERN}+)*",
        rf"[{UNSPACED_SCRIPTS}]",
        rf"{_EMOJI_PATTERN}(?:\u200d{_EMOJI_PATTERN})*",
        r"\p{Regional_Indicator}{2}",
    ]
)
# ASCII word boundaries keep the search on the regex engine's fast path.
_NON_WORD_PATTERN = "|".join(
    [
        r"https?:/\S*|(?-u:\b)www\.\S+|[a-z0-9.-]+\.(?:com|co|ly|gl|be|net|org|io|me)/\S*",
        r"(?-u:\b)h(?:t(?:t(?:ps?:?)?)?)?…",  # A URL truncated by a repost.
        r"[a-z0-9._+-]+@[a-z0-9-]+\.[a-z.]+|@[a-z0-9_]+",
        r"&(?:[a-z]{2,6}|#x?[0-9a-f]+);",
    ]
)
_MIN_SLICE_ROW_COUNT = 10_000

DEDUPLICATION_KEY = pl.col("text").list.join(" ").str.strip_prefix("rt ")
"""An expression on the output of ``extract_words`` that is equal for a post and its reposts."""


@dataclass(frozen=True, slots=True)
class TokenizedTexts:
    """The concatenated words of several texts, encoded as indices into ``vocabulary``."""

    vocabulary: pl.Series
    word_ids: NDArray[np.int64]
    lengths: NDArray[np.int64]
    """The number of words in each text."""
    first_occurrence: NDArray[np.int64]
    """For each text, the index of the first with the same words, such as a repost's original."""

    def to_lists(self) -> list[list[str]]:
        """Return the words of each text as strings."""
        words = self.vocabulary.to_numpy()[self.word_ids].tolist()
        return [words[start:end] for start, end in pairwise([0, *self.lengths.cumsum().tolist()])]


def tokenize_words(texts: pl.Series) -> TokenizedTexts:
    """Split ``texts`` into lower-case words, numbers, cashtags, hashtags and emoji.

    URLs, handles, e-mail addresses, HTML entities and punctuation are dropped. A null is empty.
    """
    word_lists = extract_words(texts)
    metadata = word_lists.with_row_index().select(
        lengths=pl.col("text").list.len(), first=pl.col("index").min().over(DEDUPLICATION_KEY)
    )
    vocabulary, word_ids = encode_strings(word_lists["text"].explode().drop_nulls())
    return TokenizedTexts(vocabulary, word_ids, *metadata.cast(pl.Int64).to_numpy().T)


def extract_words(texts: pl.Series) -> pl.DataFrame:
    """Return a list column ``text`` with the words that ``tokenize_words`` finds in ``texts``."""
    text = decode_escapes(pl.col("text").fill_null("")).str.to_lowercase()
    text = text.str.replace_many({"’": "'", "\ufe0f": ""}).str.replace_all(_NON_WORD_PATTERN, " ")
    frame = texts.cast(pl.String).to_frame("text")
    # Polars processes one string column in one thread, but several slices in parallel.
    slice_size = max(frame.height // pl.thread_pool_size() + 1, _MIN_SLICE_ROW_COUNT)
    slices = [part.lazy() for part in frame.iter_slices(slice_size)] or [frame.lazy()]
    return pl.concat(part.select(text.str.extract_all(_WORD_PATTERN)) for part in slices).collect()


def split_into_words(texts: pl.Series) -> list[list[str]]:
    """Return the words that ``tokenize_words`` finds in each of ``texts``, as strings."""
    return tokenize_words(texts).to_lists()


def encode_strings(strings: pl.Series) -> tuple[pl.Series, NDArray[np.int64]]:
    """Return the sorted distinct ``strings``, and the index of each string among them."""
    distinct = strings.unique().sort()
    return distinct, strings.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).to_numpy()
