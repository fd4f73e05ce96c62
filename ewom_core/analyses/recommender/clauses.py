"""Segmentation of reviews into clauses, and their sentiment scores. No score uses a rating."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.data.dataset import ROW_INDEX_COLUMN, Dataset
from ewom_core.data.filters import apply_filters
from ewom_core.data.post_attributes import mask_anonymous_authors
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count
from ewom_core.options import Filters
from ewom_core.progress import Progress, scale_progress
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.sentiment.scoring import build_full_text, score_texts
from ewom_core.stages import stage
from ewom_core.stats.regression import FloatArray
from ewom_core.text.normalization import URL_PATTERN, decode_escapes
from ewom_core.text.words import encode_strings, tokenize_words

_REVIEWS_PER_BATCH = 20_000
_SENTENCE_END_PATTERN = r"([.!?;]+)([^\d.!?;])"
_LINE_BREAK_PATTERN = r"(?i)\r|<br ?/?>"
_CONTRAST_PATTERN = r"(?i),? ((?:but|however|although|though|whereas|except)(?-u:\b))"


@dataclass(frozen=True, slots=True)
class ScoredClauses:
    """The clauses of ``review_count`` reviews, and their tokens concatenated in order."""

    review_count: int
    table: pl.DataFrame = field(repr=False)
    """A row per clause: ``review``, ``sentence``, ``text``, ``negative`` and ``positive``."""
    vocabulary: pl.Series = field(repr=False)
    codes: NDArray[np.int32] = field(repr=False)
    """Each token's index in ``vocabulary``."""
    clause_indices: NDArray[np.int32] = field(repr=False)
    """Each token's row in ``table``."""

    def get_clause_values(self, column: str, positions: NDArray[np.intp]) -> np.ndarray:
        """Return ``column`` of ``table`` for the clause of each token at ``positions``."""
        return self.table[column].to_numpy()[self.clause_indices[positions]]

    def filter_reviews(self, review_indices: NDArray[np.intp]) -> ScoredClauses:
        """Return a copy with the same ``table``, but only the tokens of ``review_indices``."""
        mask = np.isin(self.table["review"].to_numpy(), review_indices)[self.clause_indices]
        return replace(self, codes=self.codes[mask], clause_indices=self.clause_indices[mask])

    def lookup_valences(self) -> FloatArray:
        """Return the VADER valence of each word of ``vocabulary``: −4 to 4, and 0 if unlisted."""
        return self.vocabulary.replace_strict(_load_vader_lexicon(), default=0.0).to_numpy()


@dataclass(frozen=True, slots=True)
class ReviewCorpus:
    """The reviews that name a product, with their scored clauses."""

    rows: pl.DataFrame = field(repr=False)
    """``ROW_INDEX_COLUMN`` and ``subject``, and nullable ``author``, ``rating`` and ``text``."""
    clauses: ScoredClauses
    model_name: str
    notes: tuple[str, ...]


@stage("Scoring each clause", cache_size=2)
def build_review_corpus(
    posts: Dataset, model: SentimentModel, *, filters: Filters, progress: Progress | None = None
) -> ReviewCorpus:
    """Score with ``model`` the clauses of the ``posts`` that pass ``filters`` and have a subject.

    Without a subject column, the dataset is one product. Raises ``EwomError`` if no such post
    has text.
    """
    posts.require_roles("text", operation="Finding opinions on aspects")
    defaults = {
        "subject": pl.lit(posts.name),
        "author": pl.lit(None, pl.String),
        "rating": pl.lit(None, pl.Float64),
    }
    columns = defaults | {role: pl.col(role) for role in defaults if role in posts.columns}
    all_rows = (
        apply_filters(posts, filters)
        .rows.select(ROW_INDEX_COLUMN, build_full_text(posts), **columns)
        .with_columns(mask_anonymous_authors(pl.col("author")))
        .collect()
    )
    rows = all_rows.drop_nulls("subject")
    if not rows["text"].str.contains(r"\p{L}").any():
        raise InsufficientDataError(
            "No review has both a subject and a text with a letter. Check the `columns`.",
            parameter="columns",
        )
    notes = []
    if dropped_count := all_rows.height - rows.height:
        notes.append(f"Left out for naming no product: {format_count(dropped_count, 'review')}.")
    clauses = score_clauses(rows["text"], model, progress=progress)
    return ReviewCorpus(rows, clauses, model.name, tuple(notes))


def score_clauses(
    texts: pl.Series, model: SentimentModel, *, progress: Progress | None = None
) -> ScoredClauses:
    """Split ``texts`` at sentence ends and before words such as "but", and score each clause."""
    reviews = texts.to_frame("text").with_row_index("review")
    tables, batch_tokens = [], []
    for start in range(0, len(texts), _REVIEWS_PER_BATCH):
        batch = reviews.slice(start, _REVIEWS_PER_BATCH)
        batch_progress = scale_progress(progress, start, batch.height, len(texts))
        table = _split_clauses(batch)
        scores = score_texts(table["text"], model, "general", progress=batch_progress)
        tables.append(table.with_columns(negative=scores[:, 0], positive=scores[:, 2]))
        tokens = tokenize_words(table["text"])
        batch_tokens.append((tokens.vocabulary, tokens.word_ids.astype(np.int32), tokens.lengths))

    vocabularies, batch_codes, lengths = zip(*batch_tokens, strict=True)
    vocabulary, merged_codes = encode_strings(pl.concat(vocabularies))
    code_maps = np.split(merged_codes.astype(np.int32), np.cumsum([*map(len, vocabularies)])[:-1])
    codes = [code_map[codes] for code_map, codes in zip(code_maps, batch_codes, strict=True)]
    table = pl.concat(tables, rechunk=True)
    return ScoredClauses(
        len(texts),
        table.with_columns(sentence=pl.struct("review", "sentence").rle_id()),
        vocabulary,
        np.concatenate(codes),
        np.repeat(np.arange(table.height, dtype=np.int32), np.concatenate(lengths)),
    )


def _split_clauses(reviews: pl.DataFrame) -> pl.DataFrame:
    """Return a row per clause of ``reviews``, split at sentence ends and contrast words.

    The added column ``sentence`` is the sentence index. URLs and clauses without a letter are
    dropped.
    """
    text = pl.col("text")
    lines = (
        decode_escapes(text)
        .str.replace_all(_LINE_BREAK_PATTERN, "\n")
        .str.replace_all(URL_PATTERN, " ")
    )
    return (
        reviews.with_columns(lines.str.replace_all(_SENTENCE_END_PATTERN, "$1\n$2").str.split("\n"))
        .explode("text")
        .with_row_index("sentence")
        .with_columns(text.str.replace_all(_CONTRAST_PATTERN, "\n$1").str.split("\n"))
        .explode("text")
        .with_columns(text.str.strip_chars())
        .filter(text.str.contains(r"\p{L}"))
    )


@cache
def _load_vader_lexicon() -> dict[str, float]:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer().lexicon
