"""The text of negative reviews: how it changes after a reply, and what predicts a reply."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core.analyses.responses.estimates import (
    MIN_CLUSTER_COUNT,
    EffectEstimate,
    build_estimates_table,
    encode_groups,
)
from ewom_core.analyses.responses.histories import ReviewHistories
from ewom_core.analyses.responses.options import FOLD_COUNT, SELECTED_TERM_COUNT
from ewom_core.errors import InsufficientDataError
from ewom_core.stages import stage
from ewom_core.stats import information
from ewom_core.stats.regression import BoolArray, FloatArray, IntArray, fit_least_squares
from ewom_core.stats.significance import adjust_benjamini_hochberg
from ewom_core.text.normalization import normalize_text

if TYPE_CHECKING:
    from scipy.sparse import csr_array


_WORD_PATTERN = r"\p{L}+(?:'\p{L}+)?"
_MAX_REVIEWS_PER_GROUP = 300
_MIN_TEXT_COUNT, _MIN_DOCUMENT_FREQUENCY, _MAX_TERM_COUNT = 20, 5, 100
_GROUP_MEANS_SCHEMA = dict.fromkeys(("answered", "unanswered"), pl.Float64)


@dataclass(frozen=True, slots=True)
class ReviewWordCounts:
    """A document-term matrix with a row per review. Only negative reviews' rows are nonzero."""

    counts: csr_array = field(repr=False)
    vocabulary: pl.Series = field(repr=False)

    @property
    def lengths(self) -> FloatArray:
        """The number of words in each row."""
        return self.counts.sum(axis=1)


@dataclass(frozen=True, slots=True)
class AnsweredReviewTerms:
    """The words associated with answered reviews, and their out-of-fold ROC curve and AUC."""

    terms: pl.DataFrame
    auc: float
    false_positive_rates: FloatArray = field(repr=False)
    true_positive_rates: FloatArray = field(repr=False)
    review_count: int


@stage("Reading the negative reviews", cache_size=2)
def count_words(reviews: ReviewHistories) -> ReviewWordCounts:
    """Count the lowercase words of each negative review in ``reviews``."""
    from scipy.sparse import csr_array

    text = pl.col("text") if "text" in reviews.table.columns else pl.lit(None, pl.String)
    tokens = (
        reviews.table.select("negative", word=text)
        .with_row_index("row")
        .filter("negative")
        .with_columns(
            normalize_text(pl.col("word")).str.to_lowercase().str.extract_all(_WORD_PATTERN)
        )
        .explode("word", empty_as_null=False)
        .drop_nulls("word")
    )
    vocabulary = tokens["word"].unique().sort()
    columns = tokens["word"].cast(pl.Enum(vocabulary)).to_physical().to_numpy()
    cells = np.ones(tokens.height), (tokens["row"].to_numpy(), columns)
    return ReviewWordCounts(
        csr_array(cells, shape=(reviews.table.height, len(vocabulary))), vocabulary
    )


def _shuffle_rows(rows: pl.DataFrame) -> pl.DataFrame:
    return rows[np.random.default_rng(0).permutation(rows.height)]


@stage("Comparing the negative reviews")
def estimate_text_changes(
    word_counts: ReviewWordCounts, negative_reviews: pl.DataFrame | None, window: int
) -> pl.DataFrame:
    """Compare the negative texts in the ``window`` reviews before and after a negative review.

    ``similarity`` is the TF-IDF cosine of the two windows' concatenated texts, and ``length`` the
    words per later review. Each estimate is the coefficient of being answered, with firm effects,
    controlling for the earlier texts' length (for similarity, both windows'). A measure with too
    few clusters has no row.
    """
    estimates: dict[str, EffectEstimate | None] = {}
    means = []
    if negative_reviews is not None and len(word_counts.vocabulary):
        sample = _shuffle_rows(negative_reviews).filter(
            pl.int_range(pl.len()).over("firm", "answered") < _MAX_REVIEWS_PER_GROUP
        )
        outcomes, is_usable = _compute_window_measures(
            word_counts, sample["row"].to_numpy(), window
        )
        is_answered, firms, clusters = (
            sample[name].to_numpy()[is_usable] for name in ("answered", "firm", "cluster")
        )
        min_cluster_count = min(
            len(np.unique(clusters[group])) for group in (is_answered, ~is_answered)
        )
        for name, (outcome, controls) in outcomes.items():
            regressors = np.vstack([is_answered, *controls])
            terms = [str(term) for term in range(len(regressors))]
            with suppress(InsufficientDataError):
                if min_cluster_count >= MIN_CLUSTER_COUNT:
                    fit = fit_least_squares(
                        outcome,
                        regressors,
                        terms,
                        groups=encode_groups(firms),
                        periods=encode_groups(clusters),
                    )
                    estimates[name] = EffectEstimate.from_regression(fit, fit.observation_count)
                    means.append((outcome[is_answered].mean(), outcome[~is_answered].mean()))
    table = build_estimates_table(estimates, "measure").hstack(
        pl.DataFrame(means, _GROUP_MEANS_SCHEMA, orient="row")
    )
    return table.select(
        "measure", *_GROUP_MEANS_SCHEMA, pl.exclude("measure", *_GROUP_MEANS_SCHEMA)
    )


def _compute_window_measures(
    word_counts: ReviewWordCounts, rows: IntArray, window: int
) -> tuple[dict[str, tuple[FloatArray, list[FloatArray]]], BoolArray]:
    """Return each measure with its controls, and which ``rows`` have text in both windows."""
    from scipy.sparse import csr_array

    lengths = word_counts.lengths
    has_text = lengths > 0
    offsets = np.arange(1, window + 1)
    is_usable = has_text[rows[:, None] - offsets].any(axis=1) & has_text[
        rows[:, None] + offsets
    ].any(axis=1)
    document_frequencies = np.bincount(
        word_counts.counts.indices, minlength=len(word_counts.vocabulary)
    )
    tfidf = word_counts.counts.multiply(np.log(has_text.sum() / document_frequencies)).tocsr()
    sides = []
    for neighbors in (rows[is_usable, None] - offsets, rows[is_usable, None] + offsets):
        row_pointers = np.arange(0, neighbors.size + 1, window)
        cells = np.ones(neighbors.size), neighbors.ravel(), row_pointers
        window_vectors = csr_array(cells, shape=(len(neighbors), len(lengths))) @ tfidf
        sides.append(
            (window_vectors, lengths[neighbors].sum(axis=1), has_text[neighbors].sum(axis=1))
        )
    (before, words_before, texts_before), (after, words_after, texts_after) = sides
    norms = np.sqrt(before.power(2).sum(axis=1) * after.power(2).sum(axis=1))
    cosine = before.multiply(after).sum(axis=1) / np.maximum(norms, 1e-12)
    measures = {
        "similarity": (cosine, [np.log(words_before), np.log(words_after)]),
        "length": (words_after / texts_after, [words_before / texts_before]),
    }
    return measures, is_usable


@stage("Ranking the words")
def rank_answered_terms(
    word_counts: ReviewWordCounts, reviews: ReviewHistories
) -> AnsweredReviewTerms | None:
    """Rank words by chi-square association with being answered, in post-onset negative reviews.

    Classes are balanced within each firm, so that its name or products cannot predict the class.
    Returns None with fewer than 20 reviews per class, or no frequent word.
    """
    from sklearn.metrics import roc_auc_score, roc_curve

    is_post_onset = np.concatenate(
        [np.arange(len(firm)) >= (firm.onset or 0) for firm in reviews.firms.values()]
    )
    rows = reviews.table.select("subject", "answered").with_row_index("row")
    minority_count = pl.min_horizontal(pl.col("answered").sum(), pl.col("answered").not_().sum())
    sample = _shuffle_rows(rows.filter(is_post_onset & (word_counts.lengths > 0))).filter(
        pl.int_range(pl.len()).over("subject", "answered")
        < minority_count.over("subject").clip(0, 1000)
    )
    if sample.height < 2 * _MIN_TEXT_COUNT:
        return None
    sample = sample.sort("answered", maintain_order=True)  # So that every fold has both groups.
    presence = (word_counts.counts[sample["row"].to_numpy()] > 0).astype(np.int64)
    frequent_terms = np.flatnonzero(presence.sum(axis=0) >= _MIN_DOCUMENT_FREQUENCY)
    if not len(frequent_terms):
        return None
    presence, is_answered = presence[:, frequent_terms], sample["answered"].to_numpy()
    tables = _build_contingency_tables(presence, is_answered)
    p_values = information.compute_association_p_values(tables)
    shares = tables[:, 0] / tables.sum(axis=1)
    terms = {
        "word": word_counts.vocabulary.gather(frequent_terms),
        "in_answered": shares[:, 0],
        "in_unanswered": shares[:, 1],
        "chi_square": information.compute_chi_square(tables),
        "gain_ratio": information.compute_gain_ratio(tables),
        "p_value": p_values,
        "q_value": adjust_benjamini_hochberg(p_values),
    }
    ranked = pl.DataFrame(terms).sort("chi_square", descending=True, maintain_order=True)
    scores = _compute_out_of_fold_scores(presence, is_answered)
    auc = float(roc_auc_score(is_answered, scores))
    false_positive_rates, true_positive_rates, _ = roc_curve(is_answered, scores)
    return AnsweredReviewTerms(
        ranked.head(_MAX_TERM_COUNT), auc, false_positive_rates, true_positive_rates, sample.height
    )


def _build_contingency_tables(presence: csr_array, is_answered: BoolArray) -> IntArray:
    classes = np.column_stack([is_answered, ~is_answered]).astype(np.int64)
    return information.build_presence_tables(presence.T @ classes, classes.sum(axis=0))


def _compute_out_of_fold_scores(presence: csr_array, is_answered: BoolArray) -> FloatArray:
    """Return naive Bayes log-odds, selecting the features inside each training fold."""
    from sklearn.naive_bayes import BernoulliNB

    scores, folds = np.zeros(len(is_answered)), np.arange(len(is_answered)) % FOLD_COUNT
    for fold in range(FOLD_COUNT):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        chi_squares = information.compute_chi_square(
            _build_contingency_tables(presence[train], is_answered[train])
        )
        features = presence[:, np.argsort(-chi_squares, kind="stable")[:SELECTED_TERM_COUNT]]
        model = BernoulliNB().fit(features[train], is_answered[train])
        scores[test] = np.diff(model.predict_joint_log_proba(features[test]))[:, 0]
    return scores
