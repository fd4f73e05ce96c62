"""Recommendations of products that an author has not rated, each with an explanation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from ewom_core.analyses.recommender.aspect_opinions import NEUTRAL_STARS, AspectOpinions
from ewom_core.analyses.recommender.bias_model import tune_bias_penalties
from ewom_core.analyses.recommender.preference_model import (
    GENERAL_COMPONENTS,
    PreferenceModel,
    fit_preference_model,
)
from ewom_core.analyses.recommender.product_profiles import STRENGTH, WEAKNESS
from ewom_core.analyses.recommender.rating_pairs import MAX_RATING, MIN_RATING, UserItemPairs
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list, format_signed
from ewom_core.stats.regression import FloatArray

RECOMMENDATION_SCHEMA = {
    "author": pl.String,
    "rank": pl.Int64,
    "subject": pl.String,
    "predicted": pl.Float64,
    "reason": pl.String,
    "quote": pl.String,
    **dict.fromkeys(("base", *GENERAL_COMPONENTS, "taste"), pl.Float64),
}
_MIN_REPORTED_CONTRIBUTION = 0.03


@dataclass(frozen=True, slots=True)
class Recommender:
    """A fitted preference model, with the names and profiles that explain its predictions."""

    pairs: UserItemPairs
    model: PreferenceModel = field(repr=False)
    aspects: list[str]
    profiles: pl.DataFrame = field(repr=False)
    """The rated products' profiles, ordered by item index and then by aspect."""
    authors: pl.DataFrame = field(repr=False)
    """Each ``author`` and their count of rated ``products``, in descending order of that."""

    def get_user_index(self, author: str) -> int:
        """Return the user index of ``author``. Raises ``InvalidInputError`` if they rated none."""
        index = self.pairs.authors.index_of(author)
        if index is None:
            examples = format_list(self.authors["author"].head(3).to_list())
            raise InvalidInputError(
                f"No rated review is by “{author}”. The most active authors are {examples}."
            )
        return index

    def recommend_products(self, authors: Sequence[str], *, top: int) -> pl.DataFrame:
        """Return the ``top`` unrated products for each of ``authors``, by predicted rating.

        The schema is ``RECOMMENDATION_SCHEMA``. The columns from ``base`` onwards sum to
        ``predicted`` before it is clipped to 1–5. Raises ``InvalidInputError`` for an unknown
        author.
        """
        rows, intercept = [], self.model.intercept
        for author in authors:
            user = self.get_user_index(author)
            rated_items = self.pairs.items[self.pairs.users == user]
            items = np.delete(np.arange(len(self.pairs.subjects)), rated_items)
            components = self.model.compute_components(np.full(len(items), user), items)
            top_indices = np.argsort(-components.sum(axis=1), kind="stable")[:top]
            for rank, index in enumerate(top_indices, 1):
                item = int(items[index])
                general, by_aspect = np.split(components[index], [len(GENERAL_COMPONENTS)])
                predicted = np.clip(intercept + components[index].sum(), MIN_RATING, MAX_RATING)
                reason, quote = self._explain_recommendation(item, general, by_aspect)
                summary = author, rank, self.pairs.subjects[item], predicted, reason, quote
                rows.append((*summary, intercept, *general, by_aspect.sum()))
        return pl.DataFrame(rows, RECOMMENDATION_SCHEMA, orient="row")

    def get_aspect_attention(self, author: str) -> pl.DataFrame:
        """Return each aspect's share of the mentions by ``author``, minus its overall share."""
        attention = self.model.features.attention[self.get_user_index(author)]
        return pl.DataFrame({"aspect": self.aspects, "attention": attention})

    def _explain_recommendation(
        self, item: int, general: FloatArray, by_aspect: FloatArray
    ) -> tuple[str, str | None]:
        """Return sentences on the largest components, and praise for the first aspect cited."""
        _, quality, similarity = general
        profile = self.profiles.slice(item * len(self.aspects), len(self.aspects)).to_dicts()
        reasons, cited_rows = [], []
        if abs(quality) >= _MIN_REPORTED_CONTRIBUTION:
            direction = "better" if quality > 0 else "less"
            reasons.append(f"Liked {direction} than most ({format_signed(quality, 2)}).")
        # An aspect adds stars if its strength and the user's weight for it have the same sign.
        is_above_mean = self.model.features.strengths[item] > 0
        is_weakness = np.array([row["standing"] == WEAKNESS for row in profile])
        is_positive = np.array([(row["stars"] or 0) > NEUTRAL_STARS for row in profile])
        for mask, template in (
            (is_above_mean & is_positive & ~is_weakness, "Good on {}, which matters to them ({})."),
            (~is_above_mean & is_weakness, "Weak on {}, which matters less to them ({})."),
        ):
            index = int(np.argmax(by_aspect * mask))
            if mask[index] and by_aspect[index] >= _MIN_REPORTED_CONTRIBUTION:
                cited_rows.append(profile[index])
                contribution = format_signed(by_aspect[index], 2)
                reasons.append(template.format(self.aspects[index], contribution))
        if similarity >= _MIN_REPORTED_CONTRIBUTION:
            contribution = format_signed(similarity, 2)
            reasons.append(f"People with similar ratings liked it ({contribution}).")
        for standing, adjective in ((STRENGTH, "Strong"), (WEAKNESS, "Weak")):
            rows = [row for row in profile if row["standing"] == standing and row not in cited_rows]
            if rows := sorted(rows, key=_compute_absolute_deviation, reverse=True)[:2]:
                reasons.append(f"{adjective} on {format_list([row['aspect'] for row in rows])}.")
                cited_rows += rows
        quotes = (row["praise"] for row in cited_rows if row["standing"] != WEAKNESS)
        return " ".join(reasons) or "Nothing sets it apart.", next(filter(None, quotes), None)


def fit_recommender(
    pairs: UserItemPairs, opinions: AspectOpinions, profiles: pl.DataFrame
) -> Recommender:
    """Tune and fit the preference model on all ``pairs``, as each cross-validation fold does."""
    train = pairs.build_rating_data(opinions)
    authors = pl.DataFrame({"author": pairs.authors, "products": pairs.author_product_counts})
    return Recommender(
        pairs,
        fit_preference_model(train, tune_bias_penalties(train)),
        list(opinions.aspects),
        profiles.filter(pl.col("subject").is_in(pairs.subjects.implode())),
        authors.sort("products", descending=True, maintain_order=True),
    )


def _compute_absolute_deviation(profile_row: dict[str, Any]) -> float:
    return abs(profile_row["stars"] - profile_row["usual"])
