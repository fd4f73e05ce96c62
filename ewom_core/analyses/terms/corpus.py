"""A dataset's posts as tokenized documents, and their grouping."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from ewom_core.analyses.terms.options import PERIOD_FORMATS, SENTIMENT_GROUPING
from ewom_core.data.cleaning.conversion import format_shadowed_column_name
from ewom_core.data.dataset import ROW_INDEX_COLUMN, Dataset
from ewom_core.data.filters import apply_filters, build_local_date_expression, resolve_column_name
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count
from ewom_core.options import Filters
from ewom_core.sentiment.scoring import LABEL_COLUMN, SCORE_COLUMN, ScoredPosts, build_full_text
from ewom_core.stages import stage
from ewom_core.text.normalization import decode_escapes
from ewom_core.text.options import TermCountingParameters, TfidfFormula
from ewom_core.text.rankings import RowIndices
from ewom_core.text.terms import count_terms
from ewom_core.text.tfidf import TfidfMatrix
from ewom_core.text.words import UNSPACED_SCRIPTS, TokenizedTexts, tokenize_words

MAX_POST_COUNT = 1_000_000
MAX_CHARACTER_COUNT = 100_000_000


@dataclass(frozen=True, slots=True)
class TermCorpus:
    """Filtered posts as documents. A post with several subjects is one document."""

    posts: Dataset
    documents: pl.DataFrame = field(repr=False)
    """``number`` (the row in the file, from 1), ``text``, and ``day`` and ``subject`` if the
    posts have them. ``attach_corpus_scores`` adds ``label`` and ``score``."""
    row_documents: pl.DataFrame = field(repr=False)
    """The ``document`` index of each ``row`` of ``posts`` that has a text."""
    words: TokenizedTexts = field(repr=False)
    settings: dict[str, Any]
    notes: tuple[str, ...]


@stage("Tokenizing the posts", cache_size=2)
def build_corpus(posts: Dataset, filters: Filters) -> TermCorpus:
    """Tokenize the title and text of the ``posts`` that pass ``filters``.

    Raises ``EwomError`` if there is no text column, no post passes, or the posts exceed
    ``MAX_POST_COUNT`` or ``MAX_CHARACTER_COUNT``.
    """
    posts.require_roles("text", operation="Counting words")
    filtered = apply_filters(posts, filters)
    _validate_corpus_size(filtered)
    metadata = {"day": build_local_date_expression(posts)} if "time" in posts.columns else {}
    metadata |= {"subject": pl.col("subject")} if "subject" in posts.columns else {}
    post_key = pl.col(ROW_INDEX_COLUMN).cast(pl.String)
    if "id" in posts.columns:
        post_key = pl.coalesce("id " + pl.col("id").cast(pl.String), post_key)
    all_rows = filtered.rows.select(
        decode_escapes(build_full_text(posts)),
        post_key=post_key,
        number=pl.col(ROW_INDEX_COLUMN).cast(pl.Int64) + 1,
        **metadata,
    ).collect()
    rows = all_rows.with_row_index("row").drop_nulls("text")
    rows = rows.with_columns(first=pl.col("row").min().over("post_key", "text"))
    documents = rows.filter(pl.col("row") == pl.col("first")).drop("row", "post_key", "first")
    words = tokenize_words(documents["text"])
    return TermCorpus(
        posts=filtered,
        documents=documents,
        row_documents=rows.select("row", document=pl.col("first").rank("dense").cast(pl.Int64) - 1),
        words=words,
        settings={"posts_fingerprint": posts.fingerprint},
        notes=_build_corpus_notes(
            words, null_text_count=all_rows.height - rows.height, row_count=rows.height
        ),
    )


@stage("Counting the terms", cache_size=2)
def build_tfidf_matrix(
    corpus: TermCorpus, options: TermCountingParameters, formula: TfidfFormula
) -> TfidfMatrix:
    """Count the terms that ``options`` defines in ``corpus``, and weight them by ``formula``."""
    return TfidfMatrix(count_terms(corpus.words, options), formula)


@stage("Adding the scores", cache_size=1)
def attach_corpus_scores(corpus: TermCorpus, scored: ScoredPosts) -> TermCorpus:
    """Return ``corpus`` with the labels and scores of ``scored``, which has the same rows."""
    scores = scored.posts.rows.select(label=LABEL_COLUMN, score=SCORE_COLUMN).collect()
    first_rows = corpus.row_documents.filter(pl.col("document").is_first_distinct())["row"]
    documents = corpus.documents.hstack(scores[first_rows])
    return replace(corpus, documents=documents, settings=corpus.settings | scored.settings)


def is_period_grouping(corpus: TermCorpus, by: str) -> bool:
    """Return whether ``by`` names a period, such as "month", and no column of ``corpus``."""
    return by in PERIOD_FORMATS and by not in map(str.lower, corpus.posts.columns)


def is_model_grouping(corpus: TermCorpus, by: str | None) -> bool:
    """Return whether ``by`` means a model's labels: it is "sentiment", and no column's name."""
    return by == SENTIMENT_GROUPING and _find_sentiment_column(corpus.posts) is None


def group_documents(corpus: TermCorpus, by: str) -> dict[str, RowIndices]:
    """Return the document indices of each value of ``by``: a period, "sentiment" or a column.

    Periods are in chronological order, and other groups largest first. A null is in no group.
    Raises ``EwomError`` if the column is unknown or nested, or there are fewer than two groups.
    """
    is_period = is_period_grouping(corpus, by)
    if is_model_grouping(corpus, by):
        members = corpus.documents.select(group="label").with_row_index("document")
    elif is_period:
        corpus.posts.require_roles("time", operation=f"Grouping by {by}")
        days = corpus.documents["day"].unique().to_frame()
        periods = days.with_columns(group=pl.col("day").dt.strftime(PERIOD_FORMATS[by]))
        members = corpus.documents.select("day").with_row_index("document").join(periods, on="day")
    else:
        name = (
            _find_sentiment_column(corpus.posts)
            if by == SENTIMENT_GROUPING
            else resolve_column_name(corpus.posts, by)
        )
        column = corpus.posts.rows.select(name).collect().to_series()
        if column.dtype.is_nested():
            raise InvalidInputError(f"`by` must name a scalar column, but “{by}” holds lists.")
        values = column.cast(pl.String).gather(corpus.row_documents["row"])
        members = corpus.row_documents.with_columns(group=values)
    groups = members.drop_nulls("group").group_by("group").agg(pl.col("document").unique().sort())
    if groups.height < 2:
        raise InsufficientDataError(
            f"Grouping by {by} gives {format_count(groups.height, 'group')}, and comparing needs "
            "two. Choose another grouping, or widen the filters."
        )
    size_order = [] if is_period else [-pl.col("document").list.len().cast(pl.Int64)]
    return {name: np.array(rows) for name, rows in groups.sort(*size_order, "group").iter_rows()}


@stage("Grouping the posts")
def list_group_names(corpus: TermCorpus, by: str) -> list[str]:
    """Return the names of the groups of ``group_documents``, in its order."""
    return list(group_documents(corpus, by))


def _find_sentiment_column(posts: Dataset) -> str | None:
    """Return the name in ``posts`` of the file's column "sentiment", whatever its role."""
    roles = [role for role, heading in posts.roles.items() if heading.lower() == SENTIMENT_GROUPING]
    names = [*roles, *map(format_shadowed_column_name, roles)]
    names += [name for name in posts.columns if name.lower() == SENTIMENT_GROUPING]
    return next((name for name in names if name in posts.columns), None)


def _validate_corpus_size(posts: Dataset) -> None:
    """Raise ``InvalidInputError`` above ``MAX_POST_COUNT`` or ``MAX_CHARACTER_COUNT``."""
    total_length = build_full_text(posts).str.len_chars().cast(pl.Int64).sum()
    row_count, character_count = posts.rows.select(pl.len(), total_length).collect().row(0)
    if row_count > MAX_POST_COUNT or character_count > MAX_CHARACTER_COUNT:
        raise InvalidInputError(
            f"There are {format_count(row_count, 'post')} with {character_count:,} characters. "
            f"Counting words takes at most {MAX_POST_COUNT:,} and {MAX_CHARACTER_COUNT:,}. "
            "Filter by date or subject."
        )


def _build_corpus_notes(
    words: TokenizedTexts, *, null_text_count: int, row_count: int
) -> tuple[str, ...]:
    """Return notes on null texts, multi-subject posts, duplicates and unspaced scripts."""
    document_count, notes = len(words.lengths), []
    if null_text_count:
        notes.append(f"Left out: {format_count(null_text_count, 'row')} without a text.")
    if row_count > document_count:
        notes.append(
            f"A post filed under several subjects counts once, leaving {document_count:,}."
        )
    if duplicate_count := int((words.first_occurrence != np.arange(document_count)).sum()):
        repeats = format_count(duplicate_count, "repeat")
        notes.append(f"Rankings count each wording once, leaving out {repeats}.")
    is_unspaced = words.vocabulary.str.contains(f"[{UNSPACED_SCRIPTS}]").to_numpy()
    if is_unspaced[words.word_ids].sum() > len(words.word_ids) / 10:
        notes.append(
            "Chinese and Japanese characters are counted one by one. Terms of two words come "
            "closer to real words. Stop words, stems and lemmas are English only."
        )
    return tuple(notes)
