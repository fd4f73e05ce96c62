"""Topics by non-negative matrix factorization of TF-IDF weights (Lee and Seung, 1999)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count
from ewom_core.text.bag_of_words import BagOfWords, find_first_occurrences
from ewom_core.text.options import TermCountingParameters
from ewom_core.text.terms import build_unigram_table
from ewom_core.text.tfidf import compute_idf
from ewom_core.text.words import TokenizedTexts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OTHER_TOPIC = "Other"
MIN_TEXT_COUNT = 20

_MAX_FIT_TEXT_COUNT = 20_000
_MAX_FIT_TERM_COUNT = 3000
_MAX_DOCUMENT_SHARE = 0.6
_NAME_TERM_COUNT = 3
_TOP_TERM_COUNT = 10
_FULL_WEIGHT_TERM_COUNT = 12
# A text whose cosine with its nearest topic is lower is assigned to OTHER_TOPIC.
_MIN_TOPIC_SIMILARITY = 0.1


@dataclass(frozen=True)
class TopicModel:
    """Fitted topics, and the assignment of each text to one."""

    terms: dict[str, list[str]]
    """The highest-weighted terms by topic name, the largest topic first."""
    topic_indices: NDArray[np.int8] = field(repr=False)
    """Each text's topic, as an index into ``names``."""
    similarities: NDArray[np.float64] = field(repr=False)
    """Each text's cosine with its nearest topic."""
    duplicate_group_ids: NDArray[np.int32] = field(repr=False)
    """For each text, the index of the first text with the same set of model terms."""

    @property
    def names(self) -> pl.Series:
        """The topics' names, then ``OTHER_TOPIC``."""
        return pl.Series("topic", [*self.terms, OTHER_TOPIC])

    @cached_property
    def assignments(self) -> pl.DataFrame:
        """Each text's ``topic`` name, ``fit`` (similarity) and ``wording`` (duplicate group)."""
        topic = self.names.gather(self.topic_indices)
        return pl.DataFrame(
            {"topic": topic, "fit": self.similarities, "wording": self.duplicate_group_ids}
        )


def fit_topic_model(
    words: TokenizedTexts | BagOfWords,
    *,
    topic_count: int = 10,
    ignore: Sequence[str] = (),
    seed: int = 0,
) -> TopicModel:
    """Fit topics to the stems of the distinct texts, and assign each text to the nearest.

    Args:
        words: The texts.
        topic_count: The number of topics, up to ``MAX_TOPIC_COUNT``. A small corpus gets fewer.
        ignore: Additional stop words, such as the brands' names.
        seed: Seeds the sample of 20,000 texts to which a larger corpus is fitted.

    Raises:
        InsufficientDataError: If there are too few distinct texts or recurring terms.
    """
    from scipy.sparse import diags_array
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import normalize
    from threadpoolctl import threadpool_limits

    options = TermCountingParameters(ignore=tuple(ignore), cashtags="hide", form="stem")
    bag = BagOfWords.from_words(words)
    terms, weights = _select_informative_terms(bag, options)
    # Templates that differ only in a ticker or a number have the same term set, and count once.
    term_hashes = np.random.default_rng(0).integers(2**40, size=len(terms))
    text_hashes = np.concatenate(
        [(counts @ weights > 0) @ term_hashes for _, counts in bag.iter_batches()]
    )
    group_ids = find_first_occurrences(text_hashes)
    usable = np.flatnonzero((group_ids == np.arange(len(bag), dtype=np.int32)) & (text_hashes > 0))
    del text_hashes
    if len(usable) < MIN_TEXT_COUNT or len(terms) < 2 * _NAME_TERM_COUNT:
        raise InsufficientDataError(
            f"These texts have {format_count(len(usable), 'distinct post')} and "
            f"{format_count(len(terms), 'recurring word')}, excluding stop words. Topics need "
            f"{MIN_TEXT_COUNT} and {2 * _NAME_TERM_COUNT}. Add posts, or widen the filters."
        )
    sample = np.sort(np.random.default_rng(seed).permutation(usable)[:_MAX_FIT_TEXT_COUNT])
    component_count = min(topic_count, len(sample) // 10, len(terms) // _NAME_TERM_COUNT)
    matrix = normalize(bag.select_rows(sample) @ weights)
    # Short texts are down-weighted, or a one-word text would pull a topic towards that word.
    row_weights = np.sqrt(np.diff(matrix.indptr).clip(max=_FULL_WEIGHT_TERM_COUNT))
    model = NMF(component_count, init="nndsvd", random_state=0, tol=1e-3)
    # The factors are too narrow to gain from BLAS threads.
    with (
        threadpool_limits(1, "blas"),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        model.fit(diags_array(row_weights) @ matrix)
    loadings = normalize(model.components_[model.components_.any(axis=1)])

    nearest, similarities = np.empty(len(bag), np.int8), np.empty(len(bag))
    for rows, counts in bag.iter_batches():
        cosines = normalize(counts @ weights) @ loadings.T
        nearest[rows], similarities[rows] = cosines.argmax(axis=1), cosines.max(axis=1)
    nearest[similarities < _MIN_TOPIC_SIMILARITY] = len(loadings)
    size_order = np.argsort(-np.bincount(nearest, minlength=len(loadings) + 1)[:-1], kind="stable")
    topic_indices = np.append(np.argsort(size_order), len(loadings)).astype(np.int8)[nearest]

    terms_by_topic: dict[str, list[str]] = {}
    for row in loadings[size_order]:
        top_indices = np.argsort(-row, kind="stable")[:_TOP_TERM_COUNT]
        top_terms = terms.gather(top_indices[row[top_indices] > 0]).to_list()
        name = ", ".join(top_terms[:_NAME_TERM_COUNT])
        if name in terms_by_topic:
            name += f" ({len(terms_by_topic) + 1})"
        terms_by_topic[name] = top_terms
    return TopicModel(terms_by_topic, topic_indices, similarities, group_ids)


def build_topic_table(model: TopicModel, posts: pl.DataFrame) -> pl.DataFrame:
    """Return each ``topic``, largest first, with its ``posts``, ``share``, ``terms``, ``example``.

    ``posts`` has the ``text`` of each of the model's texts, in order. With a ``score`` column,
    its mean is added as ``sentiment``. With several values of ``day``, ``trend`` is the topic's
    share of the later half of the posts minus its share of the earlier half.
    """
    rows = posts.hstack(model.assignments)
    aggregations = {"sentiment": pl.mean("score")} if "score" in rows else {}
    if "day" in rows and rows["day"].drop_nulls().n_unique() > 1:
        rows = rows.with_columns(is_later=_is_in_later_half(pl.col("day").to_physical()))
        later_share = pl.sum("is_later") / rows["is_later"].sum()
        earlier_share = pl.col("is_later").not_().sum() / (~rows["is_later"]).sum()
        aggregations["trend"] = later_share - earlier_share
    table = rows.group_by("topic").agg(posts=pl.len(), share=pl.len() / rows.height, **aggregations)
    terms = {name: ", ".join(words) for name, words in model.terms.items()}
    examples = select_topic_examples(model, posts, limit=1).select("topic", example="text")
    return (
        table.with_columns(terms=pl.col("topic").replace_strict(terms, default=None))
        .join(examples, on="topic", how="left")
        .sort(pl.col("topic") == OTHER_TOPIC, "posts", "topic", descending=[False, True, False])
    )


def select_topic_examples(
    model: TopicModel, posts: pl.DataFrame, *, limit: int = 5
) -> pl.DataFrame:
    """Return the ``limit`` distinct ``posts`` nearest to each topic, with ``topic`` and ``fit``.

    Similarity is weighted by length, because a text such as "Thanks!" is near but uninformative.
    """
    length_weight = pl.col("text").str.len_chars().clip(upper_bound=100).sqrt()
    return (
        posts.hstack(model.assignments)
        .filter(pl.col("topic") != OTHER_TOPIC, pl.col("wording").is_first_distinct())
        .sort(pl.col("fit") * length_weight, descending=True, maintain_order=True)
        .filter(pl.int_range(pl.len()).over("topic") < limit)
        .drop("wording")
    )


def _is_in_later_half(day: pl.Expr) -> pl.Expr:
    """Split at the median ``day``. The last day is always later, so that neither half is empty."""
    return (day > day.median()) | (day == day.max())


def _select_informative_terms(
    bag: BagOfWords, options: TermCountingParameters
) -> tuple[pl.Series, csr_array]:
    """Select the most frequent terms that recur, but in at most 60% of the distinct texts.

    Return their surface forms, and the word-by-term matrix that maps word counts to count × idf.
    """
    from scipy.sparse import csr_array, diags_array

    terms, term_by_word = build_unigram_table(bag, options)
    word_indices = np.arange(len(term_by_word))
    word_to_term = csr_array((np.ones(len(word_indices)), (word_indices, term_by_word)))
    is_distinct = bag.first_occurrence == np.arange(len(bag), dtype=np.int32)
    frequency, distinct_frequency = np.zeros((2, len(terms)), np.int64)
    for rows, counts in bag.iter_batches():
        term_counts = counts @ word_to_term
        np.add.at(frequency, term_counts.indices, 1)
        np.add.at(distinct_frequency, term_counts[is_distinct[rows]].indices, 1)
    max_frequency = is_distinct.sum() * _MAX_DOCUMENT_SHARE
    is_in_range = (distinct_frequency > 1) & (distinct_frequency <= max_frequency)
    candidates = np.flatnonzero(terms["ranked"].to_numpy() & is_in_range)
    order = np.argsort(-distinct_frequency[candidates], kind="stable")
    columns = np.sort(candidates[order[:_MAX_FIT_TERM_COUNT]])
    idf = diags_array(compute_idf(len(bag), frequency, "sklearn"))
    return terms["surface_form"].gather(columns), (word_to_term @ idf)[:, columns]
