"""The order of the stages from posts to term rankings, search results and topics."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec

from ewom_core.analyses.terms import queries
from ewom_core.analyses.terms.concordance import ConcordanceLine, build_concordance
from ewom_core.analyses.terms.corpus import (
    TermCorpus,
    attach_corpus_scores,
    build_corpus,
    build_tfidf_matrix,
    is_model_grouping,
    list_group_names,
)
from ewom_core.analyses.terms.options import SENTIMENT_GROUPING, TermsOptions, format_ngram_range
from ewom_core.analyses.terms.report import build_term_sections
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.provenance import attach_provenance
from ewom_core.results import Figures, Result, Verdict
from ewom_core.sentiment.models.registry import LABELS_PSEUDO_MODEL
from ewom_core.sentiment.scoring import score_filtered_posts
from ewom_core.stages import Context
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL
from ewom_core.text.rankings import PRIOR_SHARE
from ewom_core.text.tfidf import TfidfMatrix
from ewom_core.text.topics import OTHER_TOPIC, TopicModel


def run_terms(
    datasets: Mapping[DatasetKind, Dataset], options: TermsOptions, context: Context
) -> Result:
    """Rank the terms of ``datasets["posts"]``, and answer each query that ``options`` sets.

    The last query, in the order of the options, gives the verdict and the first table. Raises
    ``EwomError`` if the posts have no terms, or a query names an unknown column, group or term.
    """
    return TermsAnalysis(datasets, options, context).result


@dataclass(frozen=True)
class TermsAnalysis:
    """The stages of ``run_terms``, each run on first access, so that a page runs only its own.

    A query's property requires its option, such as ``options.by``, to be set.
    """

    datasets: Mapping[DatasetKind, Dataset]
    options: TermsOptions
    context: Context

    def with_options(self, **changes: Any) -> TermsAnalysis:
        """Return an analysis of the same posts, with the options in ``changes`` replaced."""
        return replace(self, options=msgspec.structs.replace(self.options, **changes))

    @cached_property
    def corpus(self) -> TermCorpus:
        """The filtered and tokenized posts, without sentiment scores."""
        return self.context.run(build_corpus, self.datasets["posts"], self.options.filters)

    @cached_property
    def tfidf_matrix(self) -> TfidfMatrix:
        """The weight of each term in each document of ``corpus``."""
        return self.context.run(
            build_tfidf_matrix, self.corpus, self.options.counting, self.options.formula
        )

    @cached_property
    def scored_corpus(self) -> TermCorpus:
        """``corpus`` with each document's sentiment. Scoring may take minutes."""
        scored = score_filtered_posts(self.datasets["posts"], self.options, self.context)
        return self.context.run(attach_corpus_scores, self.corpus, scored)

    @property
    def requires_scores(self) -> bool:
        """Whether a query uses a sentiment model."""
        options = self.options
        shows_sentiment = options.sentiment and bool(options.term or options.topics)
        return shows_sentiment or is_model_grouping(self.corpus, options.by)

    @property
    def effective_options(self) -> TermsOptions:
        """``options``, without the choice of a sentiment model unless a query uses it."""
        if self.requires_scores:
            return self.options
        return msgspec.structs.replace(self.options, model=None, domain=None, model_labels={})

    @cached_property
    def top_terms(self) -> Result:
        """The terms with the highest mean weight."""
        return self.context.run(
            queries.analyze_top_terms, self.corpus, self.tfidf_matrix, limit=self.options.top
        )

    @cached_property
    def group_names(self) -> list[str]:
        """The names of the groups that ``options.by`` defines."""
        assert self.options.by
        return self.context.run(list_group_names, self._query_corpus, self.options.by)

    @cached_property
    def group_terms(self) -> Result:
        """The most distinctive terms of each group of ``options.by``."""
        assert self.options.by
        return self.context.run(
            queries.analyze_terms_by_group,
            self._query_corpus,
            self.tfidf_matrix,
            self.options.by,
            limit=self.options.top,
        )

    @cached_property
    def contrast(self) -> Result:
        """The test of each term between the groups in ``options.compare``."""
        by, names = self.options.by, self.options.compare
        assert by
        return self.context.run(
            queries.compare_groups, self._query_corpus, self.tfidf_matrix, by, names
        )

    @cached_property
    def term_usage(self) -> Result:
        """Example posts with ``options.term``, and its volume and sentiment over time."""
        assert self.options.term
        return self.context.run(
            queries.analyze_term, self._query_corpus, self.tfidf_matrix, self.options.term
        )

    @cached_property
    def concordance(self) -> list[ConcordanceLine]:
        """The example posts of ``term_usage``, each split around the term."""
        usage = self.term_usage
        texts = usage.frames["term_posts"]["text"].to_list()
        return build_concordance(self.tfidf_matrix.term_counts, usage.settings["term"], texts)

    @cached_property
    def matches(self) -> Result:
        """The posts most similar to ``options.search``."""
        assert self.options.search
        return self.context.run(
            queries.search_posts, self._query_corpus, self.tfidf_matrix, self.options.search
        )

    @cached_property
    def topic_model(self) -> TopicModel:
        """A model of ``options.topics`` topics."""
        assert self.options.topics
        return self.context.run(
            queries.fit_corpus_topics,
            self.corpus,
            topic_count=self.options.topics,
            ignore=self.options.ignore,
        )

    @cached_property
    def topics(self) -> Result:
        """The size, sentiment, trend and example posts of each topic."""
        return self.context.run(queries.summarize_topics, self._query_corpus, self.topic_model)

    @cached_property
    def weights(self) -> Result:
        """The weight of each term in each post, as a long table."""
        # Not a stage: the table is too large to cache, and a page needs it only for a download.
        return queries.list_tfidf_weights(self.corpus, self.tfidf_matrix)

    @property
    def sparsity_verdict(self) -> Verdict:
        """The verdict of ``weights``, without the cost of building its table."""
        return queries.describe_sparsity(self.tfidf_matrix)

    @property
    def group_explanation(self) -> str:
        """The method of ``group_terms`` and ``contrast``, in Markdown."""
        return (
            "Groups are compared by the log-odds ratio that a post uses the term (after Monroe, "
            "Colaresi and Quinn, 2008). As a prior, each group gains pseudo-posts, "
            f"{PRIOR_SHARE:.0%} as many as there are in all, that use it at the overall rate, so "
            "that a rare word cannot lead by luck. Dividing by the standard error gives the "
            "z-score, by which terms are ranked. With two groups, a term is *beyond chance* if "
            f"Fisher's exact test rejects at {SIGNIFICANCE_LEVEL:.0%} after the Benjamini–Hochberg "
            "adjustment. Identical wordings count once, but posts from one template or one author "
            "are treated as independent: read the posts before you trust a term."
        )

    @property
    def topic_explanation(self) -> str:
        """The method of ``topics``, in Markdown."""
        return (
            "Non-negative matrix factorisation writes each post's TF-IDF weights as a mix of a few "
            "lists of words, the topics (Lee and Seung, 1999). A post goes to its nearest topic, "
            f"or to “{OTHER_TOPIC}” if none is near. *Trend* is the topic's share of the later "
            "half of the posts, less its share of the earlier half, in points. Topics use single "
            "stems; of the counting options, only your own stop words apply. The same posts always "
            "give the same topics."
        )

    @cached_property
    def result(self) -> Result:
        """``top_terms`` merged with the result of each query that ``options`` sets."""
        options, parts = self.options, [self.top_terms]
        if options.by:
            parts.append(self.group_terms)
        if options.compare:
            parts.append(self.contrast)
        if options.term:
            parts.append(self.term_usage)
        if options.search:
            parts.append(self.matches)
        if options.topics:
            parts.append(self.topics)
        if options.weights:
            parts.append(self.weights)
        settings = {"ngrams": format_ngram_range(options.ngrams)}
        if options.by == SENTIMENT_GROUPING:
            settings["model"] = LABELS_PSEUDO_MODEL  # Replaced below if the posts were scored.
        for part in parts:
            settings.update(part.settings)
        settings.update(self._query_corpus.settings)
        result = Result(
            title="Terms",
            verdict=parts[-1].verdict,
            frames={name: frame for part in parts[::-1] for name, frame in part.frames.items()},
            settings=settings,
            figures=Figures(*(part.figures for part in parts)),
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            layout=build_term_sections,
        )
        return attach_provenance(result, self.effective_options, self.datasets["posts"])

    @cached_property
    def _query_corpus(self) -> TermCorpus:
        """``scored_corpus`` if a query uses a sentiment model, and otherwise ``corpus``."""
        if not self.requires_scores:
            return self.corpus
        # An unknown term, or too few posts for topics, must raise before the slow scoring.
        if self.options.term:
            self.tfidf_matrix.term_counts.require_term_index(self.options.term)
        if self.options.topics:
            _ = self.topic_model
        return self.scored_corpus
