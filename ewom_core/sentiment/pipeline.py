"""The order of the stages that score posts and evaluate models."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import msgspec
import polars as pl

from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.provenance import attach_provenance
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_count, format_list
from ewom_core.labels import LABELS
from ewom_core.options import ModelChoice
from ewom_core.results import Result, Verdict
from ewom_core.sentiment.cluster import open_cluster_model
from ewom_core.sentiment.evaluation import evaluate_models
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.sentiment.models.registry import DEFAULT_MODEL, LABELS_PSEUDO_MODEL, resolve_models
from ewom_core.sentiment.options import EvaluateOptions, ScoreOptions
from ewom_core.sentiment.report import build_score_sections
from ewom_core.sentiment.scoring import (
    LABEL_COLUMN,
    ScoredPosts,
    filter_labeled_texts,
    infer_domain,
    join_scores_to_source,
    score_filtered_posts,
)
from ewom_core.stages import Context


@dataclass(frozen=True, slots=True)
class ScoreOutput:
    """The label counts, and the input's rows with their scores, which can stream to a file."""

    result: Result
    rows: pl.LazyFrame


def run_score(
    datasets: Mapping[DatasetKind, Dataset],
    options: ScoreOptions,
    context: Context,
    *,
    drop_left_out: bool = False,
) -> ScoreOutput:
    """Score ``datasets["posts"]``, and join the scores to the rows of its source.

    Source rows that are not among the posts get null scores. They are dropped if a filter is set,
    or with ``drop_left_out``. Raises ``EwomError`` if the posts have no text, or the model or the
    cluster cannot be used.
    """
    posts = datasets["posts"]
    with _open_model(options) as model:
        scored = score_filtered_posts(posts, msgspec.structs.replace(options, model=model), context)
    excludes_rows = drop_left_out or bool(options.filters.settings)
    rows = join_scores_to_source(scored, only_scored=excludes_rows)
    return ScoreOutput(attach_provenance(_summarize_scores(scored, rows), options, posts), rows)


def run_evaluate(
    datasets: Mapping[DatasetKind, Dataset], options: EvaluateOptions, context: Context
) -> Result:
    """Compare the predictions of each of ``options.model`` with the labels of the posts.

    Raises ``EwomError`` if no post has both a text and a label, or a model cannot be loaded.
    """
    posts = datasets["posts"]
    labeled_texts = context.run(filter_labeled_texts, posts, options.filters, "Checking a model")
    resolved = resolve_models(options.model or [DEFAULT_MODEL], options.model_labels)
    models = [model for model in resolved if model]
    if len(models) < len(resolved):
        raise InvalidInputError(
            f"`model` must name models of text, got {LABELS_PSEUDO_MODEL!r}: "
            "the file's own labels cannot be checked against themselves."
        )
    domain = options.domain or context.run(infer_domain, posts)
    result = context.run(evaluate_models, labeled_texts, models, domain=domain)
    return attach_provenance(result, options, posts)


def _open_model(options: ScoreOptions) -> AbstractContextManager[ModelChoice | None]:
    """Return a context that yields ``options.model``, or its proxy on ``options.scheduler``."""
    if not options.scheduler:
        return nullcontext(options.model)
    if isinstance(options.model, SentimentModel):
        raise InvalidInputError(
            f"With `scheduler`, `model` must be a name or path that workers can load, got the "
            f"object {options.model.name!r}. Save it, and pass its path."
        )
    name = str(options.model or DEFAULT_MODEL)
    return open_cluster_model(options.scheduler, name, options.model_labels)


def _summarize_scores(scored: ScoredPosts, rows: pl.LazyFrame) -> Result:
    """Count the labels in ``rows``, the scored table as it will be written."""
    counts = dict(rows.group_by(LABEL_COLUMN).len().collect().iter_rows())
    unscored_count = counts.pop(None, 0)
    scored_count = sum(counts.values())
    labels = pl.DataFrame({"label": LABELS, "rows": [counts.get(label, 0) for label in LABELS]})
    labels = labels.with_columns(share=pl.col("rows") / max(scored_count, 1))
    evidence = format_list([f"{share:.0%} {label}" for label, _, share in labels.iter_rows()])
    if unscored_count:
        evidence += f"; {format_count(unscored_count, 'row')} had nothing to score"
    return Result(
        title="Sentiment scores",
        verdict=Verdict(f"Scored {format_count(scored_count, 'row')}", f"{evidence}."),
        frames={"labels": labels},
        settings={**scored.settings, "posts_fingerprint": scored.posts.fingerprint},
        layout=build_score_sections,
    )
