"""The five stages, from labeled texts to a lexicon that maps a text to seven feature values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ewom_core.sentiment.features.edits import LexiconEdits
from ewom_core.sentiment.features.feature_statistics import (
    FeatureStatistics,
    assign_sentiment_groups,
    compute_feature_statistics,
)
from ewom_core.sentiment.features.matching import FeatureMatches, TermMatcher, tokenize_clauses
from ewom_core.sentiment.features.taxonomy import ASPECTS, FORMS, GROUP_WEIGHTS, SENTIMENT_GROUPS
from ewom_core.sentiment.features.term_extraction import (
    compute_min_document_frequency,
    select_collocations,
    select_frequent_words,
)
from ewom_core.sentiment.options import FeatureVariant
from ewom_core.stats.regression import FloatArray, IntArray

_EXAMPLE_COUNT = 6


@dataclass(frozen=True, slots=True)
class FeatureLexicon:
    """Each occurrence of a feature adds its weight to one of seven dimensions."""

    matcher: TermMatcher
    weights: FloatArray
    """The weight of each feature."""
    dimensions: IntArray
    """Each feature's index in ``dimension_names``."""
    dimension_names: Sequence[str]

    def transform_texts(self, texts: pl.Series) -> FloatArray:
        """Return the feature vector of each of ``texts``, of shape (texts, 7)."""
        return self.sum_weights(self.matcher.match_tokens(tokenize_clauses(texts)), len(texts))

    def sum_weights(self, matches: FeatureMatches, text_count: int) -> FloatArray:
        """Sum the weights of ``matches`` by text and dimension, into shape (``text_count``, 7)."""
        cells = matches.text_indices * len(ASPECTS) + self.dimensions[matches.features]
        sums = np.bincount(cells, self.weights[matches.features], text_count * len(ASPECTS))
        return sums.reshape(text_count, len(ASPECTS)).astype(float)


@dataclass(frozen=True, slots=True)
class LexiconStages:
    """The output of each stage. Stages 1 to 3 are the same for both variants."""

    words: pl.DataFrame
    """The table of ``select_frequent_words``."""
    min_document_frequency: int
    phrases: pl.DataFrame
    """The table of ``select_collocations``."""
    features: pl.DataFrame
    """A row for every term in every form. ``kept`` is false for one that is not a feature, such
    as a word that occurs only inside phrases, which is neutral."""
    statistics: FeatureStatistics
    lexicons: Mapping[FeatureVariant, FeatureLexicon]
    training_vectors: Mapping[FeatureVariant, FloatArray]
    """The feature vectors of the training texts."""
    unmatched_edits: list[str]
    """The names in the edits that match no feature."""

    @property
    def lexicon_table(self) -> pl.DataFrame:
        """The kept features, in descending order of information gain."""
        features = self.features.filter("kept").drop("kept")
        return features.sort("information_gain", descending=True, maintain_order=True)

    def summarize_by(self, column: str, values: Sequence[str]) -> pl.DataFrame:
        """Count the features with each of ``values`` in ``column``, and list the first six."""
        summary = self.lexicon_table.group_by(column).agg(
            features=pl.len(), most_telling=pl.col("feature").head(_EXAMPLE_COUNT).str.join(", ")
        )
        rows = pl.DataFrame({column: values}).join(summary, column, "left", maintain_order="left")
        return rows.with_columns(pl.col("features").fill_null(0))


def run_lexicon_stages(
    texts: pl.Series, classes: IntArray, labels: Sequence[str], edits: LexiconEdits
) -> LexiconStages:
    """Fit both variants' lexicons to ``texts``, whose ``classes`` are indices into ``labels``.

    Raises ``InsufficientDataError`` if no word is frequent enough.
    """
    # Scoring with a saved model imports this module, and needs neither of these.
    from ewom_core.sentiment.features.aspects import assign_aspects, find_brand_handles
    from ewom_core.sentiment.features.profiles import cluster_profiles, compute_label_profiles

    tokens = tokenize_clauses(texts)
    matcher, words = select_frequent_words(tokens, edits)
    matcher, phrases = select_collocations(tokens, matcher)
    matches = matcher.match_tokens(tokens)
    statistics = compute_feature_statistics(
        matches, classes, term_count=len(matcher.names), class_count=len(labels)
    )

    group_overrides = {
        feature: SENTIMENT_GROUPS.index(group)
        for feature, group in _resolve_feature_indices(matcher, edits.groups).items()
    }
    groups = assign_sentiment_groups(statistics, group_overrides)
    aspect_overrides = {
        feature // len(FORMS): aspect
        for feature, aspect in _resolve_feature_indices(matcher, edits.aspects).items()
    }
    feature_indices = np.arange(len(groups))
    term_aspects = assign_aspects(matcher, find_brand_handles(texts), aspect_overrides)
    aspects = term_aspects[feature_indices // len(FORMS)]
    aspect_indices = aspects["aspect"].cast(pl.Enum(ASPECTS)).to_physical().cast(pl.Int64)
    strengths, clusters, cluster_names = cluster_profiles(
        compute_label_profiles(statistics, group_overrides), statistics.occurrence_counts, labels
    )

    lexicons: dict[FeatureVariant, FeatureLexicon] = {
        "paper": FeatureLexicon(matcher, GROUP_WEIGHTS[groups], aspect_indices.to_numpy(), ASPECTS),
        "profiles": FeatureLexicon(matcher, strengths, clusters, cluster_names),
    }
    features = pl.DataFrame(
        {
            "feature": matcher.feature_names,
            "form": np.tile(FORMS, len(matcher.names)),
            "uses": statistics.occurrence_counts,
            "texts": statistics.document_counts.sum(axis=1),
            "information_gain": statistics.information_gain,
            "lean": statistics.polarity,
            "group": np.array(SENTIMENT_GROUPS)[groups],
            "weight": GROUP_WEIGHTS[groups],
            **aspects.to_dict(),
            "profile": np.array(cluster_names)[clusters],
            "strength": strengths,
            "kept": statistics.is_observed | np.isin(feature_indices, list(group_overrides)),
        }
    )
    edited_names = {*edits.groups, *edits.aspects}
    return LexiconStages(
        words=words,
        min_document_frequency=compute_min_document_frequency(len(texts)),
        phrases=phrases,
        features=features,
        statistics=statistics,
        lexicons=lexicons,
        training_vectors={
            variant: lexicon.sum_weights(matches, len(texts))
            for variant, lexicon in lexicons.items()
        },
        unmatched_edits=sorted(name for name in edited_names if matcher.find_feature(name) is None),
    )


def _resolve_feature_indices(matcher: TermMatcher, values: Mapping[str, str]) -> dict[int, str]:
    """Replace the feature names that key ``values`` by their indices, dropping unknown names."""
    return {
        feature: value
        for name, value in values.items()
        if (feature := matcher.find_feature(name)) is not None
    }
