"""Scoring of posts in batches. Each distinct text is predicted once, and cached."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from ewom_core.data.dataset import ROW_INDEX_COLUMN, Dataset
from ewom_core.data.filters import apply_filters
from ewom_core.data.reader import has_tickers
from ewom_core.labels import FIVE_LABELS, LABELS
from ewom_core.options import Domain, Filters, ScoringOptions
from ewom_core.progress import Progress
from ewom_core.sentiment.cache import ScoreCache, compute_cache_keys
from ewom_core.sentiment.models.base import (
    DETAIL_LABELS,
    ProbabilityMatrix,
    SentimentModel,
    count_output_columns,
    predict_outputs,
)
from ewom_core.sentiment.models.registry import LABELS_PSEUDO_MODEL, resolve_model
from ewom_core.stages import Context, stage

LABEL_COLUMN = "ewom_label"
SCORE_COLUMN = "ewom_score"
PROBABILITY_COLUMNS = tuple(f"ewom_p_{label}" for label in LABELS)
SCORE_COLUMNS = (LABEL_COLUMN, SCORE_COLUMN, *PROBABILITY_COLUMNS)

_ROWS_PER_BATCH = 32_768 * min(pl.thread_pool_size(), 8)
_POSITION_COLUMN = "ewom_unfiltered_position"
_IS_SCORED_COLUMN = "ewom_is_scored"


@dataclass(frozen=True, slots=True)
class ScoredPosts:
    """Posts whose rows hold ``SCORE_COLUMNS``, which are null where there is no text."""

    posts: Dataset
    model: str
    domain: Domain
    fingerprint: str
    """Identifies the posts, the model's weights and the domain together."""
    details: pl.DataFrame | None = field(default=None, repr=False, compare=False)
    """``DETAIL_LABELS`` for each row of ``posts``, in order, if the model gives them."""
    filters: Filters = field(default_factory=Filters)
    """The filters that were applied to ``posts``."""

    @property
    def settings(self) -> dict[str, Any]:
        """The model's name and the domain, for ``Result.settings``."""
        return {"model": self.model, "domain": self.domain}


@stage("Scoring the posts", cache_size=6)
def score_posts(
    posts: Dataset,
    model: SentimentModel | None,
    domain: Domain,
    *,
    progress: Progress | None = None,
) -> ScoredPosts:
    """Return ``posts`` with the scores that ``model`` gives each title and text in ``domain``.

    If ``model`` is None, each post's own label gets probability 1. Raises ``MissingRoleError`` if
    the posts lack the text or label that is needed.
    """
    rows = posts.rows.drop(SCORE_COLUMNS, strict=False)
    details = None
    if model is None:
        posts.require_roles("label", operation="Using the file's own labels")
        class_index = to_class_index(pl.col("label"))
        one_hot = {
            name: (class_index == index).cast(pl.Float32)
            for index, name in enumerate(PROBABILITY_COLUMNS)
        }
        rows = rows.with_columns(**one_hot)
    else:
        posts.require_roles("text", operation="Scoring sentiment")
        scores = _score_in_batches(rows.select(build_full_text(posts)), model, domain, progress)
        rows = attach_columns(rows, scores.select(PROBABILITY_COLUMNS))
        details = scores.select(DETAIL_LABELS) if DETAIL_LABELS[0] in scores else None
    name, version = (model.name, model.version) if model else (LABELS_PSEUDO_MODEL, "")
    fingerprint = f"{posts.fingerprint} {name} {version} {domain}"
    return ScoredPosts(
        replace(posts, rows=_add_label_and_score(rows)), name, domain, fingerprint, details
    )


def score_filtered_posts(
    posts: Dataset,
    options: ScoringOptions,
    context: Context,
    *,
    default_domain: Domain | None = None,
) -> ScoredPosts:
    """Score the ``posts`` that pass ``options.filters`` with the model that ``options`` names.

    Without ``options.domain`` or ``default_domain``, the domain is inferred from all the posts,
    so that a filter never changes a post's score.
    """
    model = resolve_model(options.model, options.model_labels)
    domain = options.domain or default_domain or context.run(infer_domain, posts)
    if context.caches_results:
        # One pass over all the posts then serves every later choice of filters.
        scored = context.run(score_posts, posts, model, domain)
        return context.run(filter_scored_posts, scored, options.filters)
    scored = context.run(score_posts, apply_filters(posts, options.filters), model, domain)
    return replace(scored, filters=options.filters)


@stage("Filtering the posts", cache_size=6)
def filter_scored_posts(scored: ScoredPosts, filters: Filters) -> ScoredPosts:
    """Apply ``filters`` to unfiltered ``scored`` posts, as if they had been applied first."""
    if not filters.settings:
        return scored
    posts, details = apply_filters(scored.posts, filters), scored.details
    if details is not None:
        indexed = replace(scored.posts, rows=scored.posts.rows.with_row_index(_POSITION_COLUMN))
        positions = apply_filters(indexed, filters).rows.select(_POSITION_COLUMN).collect()
        details = details[positions.to_series()]
    fingerprint = scored.fingerprint.replace(scored.posts.fingerprint, posts.fingerprint, 1)
    return replace(scored, posts=posts, fingerprint=fingerprint, details=details, filters=filters)


@stage("Inspecting the posts")
def infer_domain(posts: Dataset) -> Domain:
    """Return "finance" if ``posts`` have many cashtags or ticker subjects, else "general"."""
    return "finance" if has_tickers(posts) else "general"


def score_texts(
    texts: pl.Series, model: SentimentModel, domain: Domain, *, progress: Progress | None = None
) -> ProbabilityMatrix:
    """Return the probabilities of ``LABELS`` for each of ``texts``, or NaN for a null text."""
    return predict_with_cache(texts, model, domain, progress)[:, : len(LABELS)]


def join_scores_to_source(scored: ScoredPosts, *, only_scored: bool) -> pl.LazyFrame:
    """Return the rows and columns of the posts' source, in order, with ``SCORE_COLUMNS``.

    A source row that is not among the ``scored`` posts has null scores, or is dropped if
    ``only_scored``.
    """
    scores = scored.posts.rows.select(ROW_INDEX_COLUMN, *PROBABILITY_COLUMNS).collect()
    source = scored.posts.source.drop(SCORE_COLUMNS, strict=False)
    source_indices = source.select(ROW_INDEX_COLUMN).collect().to_series()
    scored_indices = scores[ROW_INDEX_COLUMN].rechunk()
    # Both tables are sorted by row index, so a binary search replaces a join.
    positions = scored_indices.search_sorted(source_indices).clip(upper_bound=len(scores) - 1)
    is_scored = scored_indices.gather(positions) == source_indices
    aligned = scores.select(pl.col(PROBABILITY_COLUMNS).gather(positions.set(~is_scored, None)))
    rows = attach_columns(source, aligned.with_columns(is_scored.alias(_IS_SCORED_COLUMN)))
    if only_scored:
        rows = rows.filter(_IS_SCORED_COLUMN)
    return _add_label_and_score(rows.drop(_IS_SCORED_COLUMN))


def attach_columns(rows: pl.LazyFrame, columns: pl.DataFrame) -> pl.LazyFrame:
    """Append the in-memory ``columns`` to the lazy ``rows``, matching them by position.

    Unlike a horizontal concat, this buffers no batches, and an unused column costs nothing.
    """
    index_column = "ewom_position"
    gathered = (
        pl.col(index_column)
        .map_batches(column.gather, column.dtype, is_elementwise=True)
        .alias(column.name)
        for column in columns.rechunk()
    )
    return rows.with_row_index(index_column).with_columns(gathered).drop(index_column)


def collect_labeled_texts(posts: Dataset, *, operation: str) -> pl.DataFrame:
    """Return each post's ``text`` and ``label`` once, however many subjects it has.

    Raises ``MissingRoleError``, naming ``operation``, if ``posts`` lack either column.
    """
    posts.require_roles("text", "label", operation=operation)
    return (
        posts.rows.unique(ROW_INDEX_COLUMN, keep="first", maintain_order=True)
        .select(build_full_text(posts), "label")
        .collect()
    )


@stage("Reading the labels")
def filter_labeled_texts(posts: Dataset, filters: Filters, operation: str) -> pl.DataFrame:
    """Return ``collect_labeled_texts`` of the ``posts`` that pass ``filters``."""
    return collect_labeled_texts(apply_filters(posts, filters), operation=operation)


def has_five_classes(labeled_texts: pl.DataFrame) -> bool:
    """Return whether any ``label`` of ``labeled_texts`` is very negative or very positive."""
    return bool(set(labeled_texts["label"].unique()) & (set(FIVE_LABELS) - set(LABELS)))


def build_full_text(posts: Dataset) -> pl.Expr:
    """Return the expression ``text`` that models read: any title of ``posts``, then the text."""
    if "title" not in posts.columns:
        return pl.col("text")
    joined = pl.concat_str("title", "text", separator=". ", ignore_nulls=True)
    return pl.when(joined != "").then(joined).alias("text")


def to_class_index(label: pl.Expr) -> pl.Expr:
    """Map ``label`` to its index in ``LABELS``, merging "very ..." into its side; else null."""
    positions = {name: LABELS.index(name.removeprefix("very ")) for name in FIVE_LABELS}
    return label.cast(pl.String).replace_strict(positions, default=None, return_dtype=pl.Int8)


def predict_with_cache(
    texts: pl.Series, model: SentimentModel, domain: Domain, progress: Progress | None
) -> ProbabilityMatrix:
    """Return ``predict_outputs`` for each of ``texts``, or NaN for a null text.

    Each distinct text is predicted once. If ``model.use_cache``, outputs are read from the disk
    cache, and written to it after every ``model.checkpoint_size`` texts.
    """
    distinct = texts.drop_nulls().unique(maintain_order=True)
    if distinct.is_empty():
        return np.full((len(texts), count_output_columns(model)), np.nan, np.float32)
    if model.use_cache:
        cache, keys = ScoreCache(model, domain), compute_cache_keys(distinct)
        outputs = cache.get(keys)
        missing = np.flatnonzero(np.isnan(outputs[:, 0]))
        for start in range(0, len(missing), model.checkpoint_size):
            if progress:
                progress(len(texts) - (len(missing) - start) * len(texts) // len(keys), len(texts))
            batch = missing[start : start + model.checkpoint_size]
            outputs[batch] = predict_outputs(model, distinct.gather(batch), domain)
            cache.put([keys[index] for index in batch], outputs[batch])
    else:
        outputs = predict_outputs(model, distinct, domain)
    if progress:
        progress(len(texts), len(texts))
    if len(distinct) == len(texts):
        return outputs
    table = pl.DataFrame(outputs, orient="row").with_columns(text=distinct)
    aligned = texts.to_frame("text").join(table, on="text", how="left", maintain_order="left")
    return aligned.drop("text").to_numpy()


def _score_in_batches(
    texts: pl.LazyFrame, model: SentimentModel, domain: Domain, progress: Progress | None
) -> pl.DataFrame:
    """Stream ``texts`` through ``model``, holding only the output columns in memory."""
    total = texts.select(pl.len()).collect().item()
    completed = 0

    def report_progress(batch_completed: int, _: int) -> None:
        if progress:
            progress(completed + batch_completed, total)

    columns = (*PROBABILITY_COLUMNS, *DETAIL_LABELS)[: count_output_columns(model)]
    scores = np.empty((len(columns), total), np.float32)
    for batch in texts.collect_batches(chunk_size=_ROWS_PER_BATCH):
        scores.T[completed : completed + len(batch)] = predict_with_cache(
            batch.to_series(), model, domain, report_progress
        )
        completed += len(batch)
    return pl.DataFrame(dict(zip(columns, scores, strict=True)), nan_to_null=True)


def _add_label_and_score(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Derive the label and score from ``PROBABILITY_COLUMNS``, and move ``SCORE_COLUMNS`` last."""
    negative, neutral, positive = map(pl.col, PROBABILITY_COLUMNS)
    label = (
        pl.when((negative >= neutral) & (negative >= positive))
        .then(pl.lit("negative"))
        .when(neutral >= positive)
        .then(pl.lit("neutral"))
        .when(positive.is_not_null())
        .then(pl.lit("positive"))
    )
    score = (positive - negative).alias(SCORE_COLUMN)
    return rows.select(
        pl.exclude(PROBABILITY_COLUMNS), label.alias(LABEL_COLUMN), score, *PROBABILITY_COLUMNS
    )
