"""The queries on a corpus's terms. Each returns a partial result, which the pipeline merges.

The argument ``tfidf`` is always the TF-IDF matrix of the argument ``corpus``.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ewom_core.analyses.terms import plots
from ewom_core.analyses.terms.concordance import aggregate_term_usage, choose_trend_period
from ewom_core.analyses.terms.corpus import (
    TermCorpus,
    group_documents,
    is_model_grouping,
    is_period_grouping,
)
from ewom_core.analyses.terms.options import COMPLEMENT_GROUP, MAX_EXAMPLE_POST_COUNT
from ewom_core.data.filters import list_distinct_values
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count, format_list, format_signed
from ewom_core.results import Figures, Result, Verdict
from ewom_core.sentiment.models.registry import LABELS_PSEUDO_MODEL
from ewom_core.stages import stage
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL
from ewom_core.text import rankings
from ewom_core.text.tfidf import TfidfMatrix, search_documents
from ewom_core.text.topics import (
    OTHER_TOPIC,
    TopicModel,
    build_topic_table,
    fit_topic_model,
    select_topic_examples,
)

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_GROUP_COUNT = 60


@stage("Ranking the terms")
def analyze_top_terms(corpus: TermCorpus, tfidf: TfidfMatrix, *, limit: int) -> Result:
    """Return the ``limit`` terms with the highest mean weight, as the table ``top_terms``."""
    table = rankings.rank_top_terms(tfidf, np.arange(corpus.documents.height), limit=limit)
    posts = format_count(corpus.documents.height, "post")
    positive_terms = table.filter(pl.col("weight") > 0)["term"]
    if table.is_empty():
        verdict = Verdict(
            f"No term to rank in {posts}", "all are stop words or hidden. Keep them to see them."
        )
    elif positive_terms.is_empty():
        verdict = Verdict(
            f"No term has a weight above zero in {posts}",
            "the lecture's idf is zero for a term in all texts but one, and negative for a term "
            "in all.",
        )
    else:
        verb = "weighs" if len(positive_terms) == 1 else "weigh"
        terms = format_count(len(tfidf.term_counts.terms), "term")
        verdict = Verdict(
            f"{_format_leading_terms(positive_terms)} {verb} most",
            f"by mean TF-IDF, among {terms} in {posts}.",
        )
    figures = {"top_terms": partial(plots.plot_top_terms, table)}
    return _build_result(corpus, verdict, {"top_terms": table}, figures)


@stage("Ranking each group's terms")
def analyze_terms_by_group(
    corpus: TermCorpus, tfidf: TfidfMatrix, by: str, *, limit: int
) -> Result:
    """Return the ``limit`` most distinctive terms of each group of ``by``, as ``group_terms``.

    Only the ``MAX_GROUP_COUNT`` largest groups or latest periods are listed. Raises ``EwomError``
    if there are fewer than two groups, or no term is more frequent in one.
    """
    groups, is_period = group_documents(corpus, by), is_period_grouping(corpus, by)
    names = list(groups)[-MAX_GROUP_COUNT:] if is_period else list(groups)[:MAX_GROUP_COUNT]
    table = rankings.rank_distinctive_terms(
        tfidf.term_counts, {name: groups[name] for name in names}, limit=limit
    )
    if table.is_empty():
        raise InsufficientDataError(
            f"No term is more frequent in one {by} than in the rest. Add more posts."
        )
    top_row = table.row(int(table["z"].arg_max() or 0), named=True)
    verdict = Verdict(
        f"“{top_row['term']}” sets {top_row['group']} apart most",
        f"{top_row['share']:.1%} of its distinct posts use it (z = {top_row['z']:.1f}). "
        "Comparing two groups tests which gaps exceed chance.",
    )
    notes = _build_circularity_notes(corpus, by)
    if len(groups) > MAX_GROUP_COUNT:
        criterion = "latest" if is_period else "largest"
        notes.insert(0, f"Of {len(groups):,} groups, the {MAX_GROUP_COUNT} {criterion} are listed.")
    figures = {"group_terms": partial(plots.plot_terms_by_group, table, latest=is_period)}
    return _build_result(corpus, verdict, {"group_terms": table}, figures, notes)


@stage("Comparing the groups")
def compare_groups(corpus: TermCorpus, tfidf: TfidfMatrix, by: str, names: Sequence[str]) -> Result:
    """Test each term between two groups of ``by``, and return the table ``contrast``.

    ``names`` ignore case, and a single group is compared with all other documents. Raises
    ``InvalidInputError`` unless they name one or two groups.
    """
    groups = group_documents(corpus, by)
    name_by_lowercase = {name.lower(): name for name in groups}
    resolved = [
        name if name in groups else name_by_lowercase.get(name.lower(), "") for name in names
    ]
    if not 1 <= len(resolved) <= 2 or "" in resolved:
        raise InvalidInputError(
            f"`compare` must name one or two of {format_list(list(groups), 12)}, "
            f"got {format_list(names)}."
        )
    first, second = (*resolved, COMPLEMENT_GROUP)[:2]
    complement = np.delete(np.arange(corpus.documents.height), groups[first])
    table = rankings.compare_term_frequencies(
        tfidf.term_counts, groups[first], groups[second] if resolved[1:] else complement
    )
    significant = table.filter(pl.col("q_value") < SIGNIFICANCE_LEVEL)
    terms_by_group = {
        first: significant.filter(pl.col("z") > 0)["term"],
        second: significant.filter(pl.col("z") < 0)["term"].reverse(),
    }
    summaries = [
        f"{_format_leading_terms(terms)} for {name}"
        for name, terms in terms_by_group.items()
        if len(terms)
    ]
    if summaries:
        verdict = Verdict(
            f"{significant.height:,} of {format_count(table.height, 'term')} differ beyond chance",
            f"above all {'; '.join(summaries)}.",
        )
    else:
        verdict = Verdict(
            f"No evidence that {first} and {second} use different terms",
            f"none of {table.height:,} differs by more than chance would give.",
        )
    plot = partial(plots.plot_term_contrast, table, first, second, level=SIGNIFICANCE_LEVEL)
    notes = _build_circularity_notes(corpus, by)
    return _build_result(
        corpus, verdict, {"contrast": table}, {"contrast": plot}, notes, compare=resolved
    )


@stage("Finding the term", private=True)
def analyze_term(corpus: TermCorpus, tfidf: TfidfMatrix, term: str) -> Result:
    """Return example posts with ``term`` as ``term_posts``, and its usage as ``term_trend``.

    The trend requires dates, and includes sentiment if ``corpus`` has scores. Raises
    ``InsufficientDataError`` if ``term`` is not in the vocabulary.
    """
    term_counts, documents = tfidf.term_counts, corpus.documents
    term_index = term_counts.require_term_index(term)
    term, rows = term_counts.terms[term_index], term_counts.find_texts_with_term(term_index)
    matches = documents[rows]
    evidence = f"{len(rows) / documents.height:.1%} of all."
    if "score" in matches and matches["score"].count():
        term_mean, overall_mean = (
            format_signed(table.select(pl.mean("score")).item(), 2)
            for table in (matches, documents)
        )
        evidence += f" Their mean sentiment is {term_mean}, and all posts' {overall_mean}."
    distinct_rows = np.unique(term_counts.words.first_occurrence[rows])
    sample_size = min(len(distinct_rows), MAX_EXAMPLE_POST_COUNT)
    sample = np.linspace(0, len(distinct_rows) - 1, sample_size).round().astype(int)
    frames = {"term_posts": documents[distinct_rows[sample]]}
    figures: dict[str, Callable[[], Figure]] = {}
    if "day" in matches and matches["day"].count():
        period = choose_trend_period(documents["day"])
        frames["term_trend"] = aggregate_term_usage(documents, rows, period)
        figures["term_trend"] = partial(plots.plot_term_trend, frames["term_trend"], period)
    verdict = Verdict(f"“{term}” is in {format_count(len(rows), 'post')}", evidence)
    return _build_result(corpus, verdict, frames, figures, term=term)


@stage("Searching the posts", private=True)
def search_posts(corpus: TermCorpus, tfidf: TfidfMatrix, query: str) -> Result:
    """Return the posts with the highest cosine similarity to ``query``, as ``matches``.

    Raises ``InsufficientDataError`` if no post shares a term with it.
    """
    matches = search_documents(tfidf, query, limit=MAX_EXAMPLE_POST_COUNT)
    table = corpus.documents[matches["document"]].with_columns(matches["similarity"])
    verdict = Verdict(
        f"The nearest post has a similarity of {matches['similarity'][0]:.2f}",
        "1 means the same terms in the same proportions, and 0 none in common. "
        f"{matches.height:,} listed.",
    )
    return _build_result(corpus, verdict, {"matches": table}, {})


def list_tfidf_weights(corpus: TermCorpus, tfidf: TfidfMatrix) -> Result:
    """Return each term's weight and count in each post that contains it, as ``weights``."""
    table = tfidf.to_long_table(corpus.documents["number"])
    return _build_result(corpus, describe_sparsity(tfidf), {"weights": table}, {})


def describe_sparsity(tfidf: TfidfMatrix) -> Verdict:
    """Return a verdict that states the shape of ``tfidf`` and its share of empty cells."""
    counts = tfidf.term_counts.counts
    post_count, term_count = counts.shape
    cell_count = post_count * term_count
    return Verdict(
        f"{1 - counts.nnz / cell_count:.2%} of the matrix is empty",
        f"{format_count(post_count, 'post')} by {format_count(term_count, 'term')} make "
        f"{cell_count:,} cells, and {counts.nnz:,} hold a count.",
    )


@stage("Fitting the topics")
def fit_corpus_topics(
    corpus: TermCorpus, *, topic_count: int, ignore: Sequence[str] = ()
) -> TopicModel:
    """Fit ``topic_count`` topics, treating ``ignore`` and one-word subject names as stop words.

    Topics built on those names would only reproduce the subjects.
    """
    has_subjects = "subject" in corpus.documents
    subjects = list_distinct_values(corpus.posts, "subject") if has_subjects else []
    names = [name for name in subjects if " " not in name]
    return fit_topic_model(corpus.words, topic_count=topic_count, ignore=[*ignore, *names])


@stage("Summarizing the topics")
def summarize_topics(corpus: TermCorpus, model: TopicModel) -> Result:
    """Return the tables ``topics`` and ``topic_posts`` of ``model``, fitted to ``corpus``."""
    table = build_topic_table(model, corpus.documents)
    named = table.filter(pl.col("topic") != OTHER_TOPIC)
    claim = f"The largest of {format_count(named.height, 'topic')} is “{named['topic'][0]}”"
    evidence = (
        f"it holds {named['share'][0]:.0%} of the posts, and {1 - named['share'].sum():.0%} fit "
        "no topic."
    )
    if "sentiment" in named and named["sentiment"].count():
        topic, lowest = named.sort("sentiment", nulls_last=True)["topic", "sentiment"].row(0)
        evidence += f" Sentiment is lowest on “{topic}”, at {format_signed(lowest, 2)}."
    frames = {"topics": table, "topic_posts": select_topic_examples(model, corpus.documents)}
    figures = {"topics": partial(plots.plot_topics, named)}
    return _build_result(corpus, Verdict(claim, evidence), frames, figures)


def _build_result(
    corpus: TermCorpus,
    verdict: Verdict,
    frames: Mapping[str, pl.DataFrame],
    figures: Mapping[str, Callable[[], Figure]],
    notes: Sequence[str] = (),
    **resolved_settings: Any,
) -> Result:
    """Return a ``Result`` with lazy ``figures``, and the notes of ``corpus`` before ``notes``."""
    return Result(
        title="Terms",
        verdict=verdict,
        frames=frames,
        settings=resolved_settings,
        figures=Figures(**figures),
        notes=(*corpus.notes, *notes),
    )


def _build_circularity_notes(corpus: TermCorpus, by: str) -> list[str]:
    if not is_model_grouping(corpus, by) or corpus.settings["model"] == LABELS_PSEUDO_MODEL:
        return []
    return ["A model made these groups from the words, so they partly show what it reacts to."]


def _format_leading_terms(terms: pl.Series) -> str:
    """Quote and list the first three ``terms``."""
    return format_list([f"“{term}”" for term in terms.head(3)])
