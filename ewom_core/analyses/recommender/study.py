"""The aspect opinions, product profiles and rating data of one corpus and one aspect selection."""

from functools import cached_property

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from ewom_core.analyses.recommender.aspect_opinions import extract_aspect_opinions
from ewom_core.analyses.recommender.aspect_selection import CUSTOM, DISCOVERED, AspectSelection
from ewom_core.analyses.recommender.clauses import ReviewCorpus
from ewom_core.analyses.recommender.cross_validation import (
    RatingCrossValidation,
    run_cross_validation,
)
from ewom_core.analyses.recommender.product_profiles import (
    build_mention_table,
    build_product_profiles,
    summarize_products,
)
from ewom_core.analyses.recommender.rating_pairs import (
    RatingData,
    UserItemPairs,
    build_user_item_pairs,
)
from ewom_core.analyses.recommender.recommendations import Recommender, fit_recommender
from ewom_core.data.dataset import ROW_INDEX_COLUMN
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count, format_list
from ewom_core.progress import Progress
from ewom_core.stages import stage
from ewom_core.stats.regression import BoolArray

MIN_RATING_COUNT = 50

_MIN_REPEAT_AUTHOR_SHARE = 0.1
_ASPECT_SOURCE_DESCRIPTIONS = {
    CUSTOM: "your own",
    DISCOVERED: "the things most often judged in the texts",
}


class RecommenderStudy:
    """Extracts the opinions in ``corpus`` on the aspects of ``selection``, and profiles products.

    Raises ``InsufficientDataError`` if no review mentions an aspect.
    """

    def __init__(self, corpus: ReviewCorpus, selection: AspectSelection) -> None:
        self.corpus, self.selection = corpus, selection
        review_count = corpus.rows.height
        self.aspect_source, aspects = selection.resolve_aspects(
            corpus.clauses, np.arange(review_count)
        )
        self.opinions = extract_aspect_opinions(corpus.clauses, aspects)
        if self.opinions.mentions.is_empty():
            raise InsufficientDataError(
                f"No aspect was found in {format_count(review_count, 'review')}. "
                "Define `aspects` with terms that the reviews use.",
                parameter="aspects",
            )
        self.profiles = build_product_profiles(corpus, self.opinions)
        self.products = summarize_products(self.profiles, corpus)
        self.notes = self._build_notes()

    @cached_property
    def personalization_error(self) -> str | None:
        """One sentence on what personal recommendations lack, or None if they are possible."""
        if role := self._missing_role:
            return f"Personal recommendations need each review's {role}, and these have none."
        if self.corpus.rows.drop_nulls("rating")["subject"].n_unique() < 2:
            return "Personal recommendations need ratings of two products or more."
        has_author = self._pairs.users < len(self._pairs.authors)
        rating_count = len(np.unique(self._pairs.hashes[has_author]))
        if rating_count < MIN_RATING_COUNT:
            return (
                f"Personal recommendations need {MIN_RATING_COUNT} separate ratings with an "
                f"author, and there are {rating_count}."
            )
        return None

    @property
    def pairs(self) -> UserItemPairs:
        """The rated pairs. Raises ``InsufficientDataError`` on a ``personalization_error``."""
        if self.personalization_error:
            parameter = "columns" if self._missing_role else None
            raise InsufficientDataError(self.personalization_error, parameter=parameter)
        return self._pairs

    @cached_property
    def recommender(self) -> Recommender:
        """The preference model, fitted to every rating on first access."""
        with threadpool_limits(1):
            return fit_recommender(self.pairs, self.opinions, self.profiles)

    @cached_property
    def aspects(self) -> pl.DataFrame:
        """Each ``aspect``, its count of ``reviews``, their mean ``stars``, and its ``terms``."""
        stars = pl.DataFrame(self.opinions.stars, orient="row").fill_nan(None)
        return pl.DataFrame(
            {
                "aspect": list(self.opinions.aspects),
                "reviews": stars.count().row(0),
                "stars": pl.Series(stars.mean().row(0), dtype=pl.Float64),
                "terms": [", ".join(terms) for terms in self.opinions.aspects.values()],
            }
        )

    @stage("Predicting held-out ratings", cache_size=1)
    def evaluate_models(self, *, progress: Progress | None = None) -> RatingCrossValidation:
        """Cross-validate the rating models, selecting the aspects again in each training set."""
        with threadpool_limits(1):
            return run_cross_validation(self.pairs, self._build_training_data, progress=progress)

    def build_opinion_table(self) -> pl.DataFrame:
        """Return the four star estimates of each review for each aspect that it mentions."""
        opinions = self.opinions
        cells = review_indices, aspect_indices = np.nonzero(~np.isnan(opinions.stars))
        return (
            self.corpus.rows[review_indices]
            .select(ROW_INDEX_COLUMN, "subject", "author")
            .with_columns(
                aspect=pl.Series(list(opinions.aspects)).gather(aspect_indices),
                stars=opinions.stars[cells],
                own_clauses=opinions.clause_stars[cells],
                whole_review=opinions.review_stars[review_indices],
                opinion_words=pl.Series(opinions.lexicon_stars[cells], nan_to_null=True),
            )
        )

    def get_aspect_clauses(self, subject: str, aspect: str) -> pl.DataFrame:
        """Return ``text`` and ``score`` of the clauses on a product's aspect, most polar first."""
        aspect_index = list(self.opinions.aspects).index(aspect)
        return (
            self._mentions.filter(subject=subject, aspect=aspect_index)
            .select("text", score=pl.col("positive") - pl.col("negative"))
            .sort(pl.col("score").abs(), descending=True, maintain_order=True)
        )

    def get_author_reviews(self, author: str) -> pl.DataFrame:
        """Return the ``subject``, ``rating`` and ``text`` of each review by ``author``."""
        return self.corpus.rows.filter(author=author).select("subject", "rating", "text")

    @cached_property
    def _missing_role(self) -> str | None:
        rows = self.corpus.rows
        return next((role for role in ("author", "rating") if rows[role].is_null().all()), None)

    @cached_property
    def _pairs(self) -> UserItemPairs:
        return build_user_item_pairs(self.corpus.rows)

    @cached_property
    def _mentions(self) -> pl.DataFrame:
        return build_mention_table(self.corpus, self.opinions)

    def _build_training_data(self, pair_mask: BoolArray) -> RatingData:
        """Return the pairs in ``pair_mask``, with aspects selected from their texts alone."""
        clauses, pairs = self.corpus.clauses, self.pairs
        review_indices = pairs.review_indices[pair_mask[pairs.pair_indices]]
        _, aspects = self.selection.resolve_aspects(clauses, review_indices)
        is_unchanged = list(aspects.items()) == list(self.opinions.aspects.items())
        opinions = self.opinions if is_unchanged else extract_aspect_opinions(clauses, aspects)
        return pairs.build_rating_data(opinions).select_rows(pair_mask)

    def _build_notes(self) -> tuple[str, ...]:
        """Return notes on the corpus, aspect coverage, and the ratings or personalization error."""
        source = _ASPECT_SOURCE_DESCRIPTIONS.get(
            self.aspect_source, f"the built-in ones for {self.aspect_source}"
        )
        unmatched_share = np.isnan(self.opinions.stars).all(axis=1).mean()
        notes = [
            *self.corpus.notes,
            f"The aspects are {source}; {unmatched_share:.0%} of reviews mention none of them.",
        ]
        if unused_aspects := self.aspects.filter(reviews=0)["aspect"].to_list():
            notes.append(f"No review mentions {format_list(unused_aspects)}.")
        if role := self._missing_role:
            suggested_fix = f"Choose the column on the Data page, or with --column {role}=NAME."
            return (*notes, f"{self.personalization_error} {suggested_fix}")
        if self.personalization_error:
            return (*notes, self.personalization_error)
        return (*notes, *self._build_rating_notes())

    def _build_rating_notes(self) -> list[str]:
        """Return notes on unrated, anonymous and merged reviews, and on too few repeat authors."""
        rows, pairs = self.corpus.rows, self.pairs
        unrated_count = rows["rating"].null_count()
        merged_count = rows.height - unrated_count - len(pairs.users)
        counts = {
            "No rating, so used for the products' profiles only": unrated_count,
            "No author's name, so taken as one-time authors'": rows["author"].null_count(),
            "Averaged with the same author's other review of the product": merged_count,
        }
        notes = [
            f"{description}: {format_count(count, 'review')}."
            for description, count in counts.items()
            if count
        ]
        repeat_share = np.mean(pairs.author_product_counts > 1)
        if repeat_share < _MIN_REPEAT_AUTHOR_SHARE:
            notes.append(
                f"Only {repeat_share:.1%} of authors rated two products or more, so the "
                "recommendations can hardly be personal."
            )
        return notes
