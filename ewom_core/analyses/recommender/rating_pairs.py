"""Ratings by user–item pair, and their folds. A pair is held out with its rating and all text."""

import zlib
from dataclasses import dataclass, field, fields

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.analyses.recommender.aspect_opinions import AspectOpinions
from ewom_core.stats.regression import BoolArray, FloatArray
from ewom_core.text.words import encode_strings

FOLD_COUNT = 5
MIN_RATING, MAX_RATING = 1.0, 5.0

# A shorter text that an author repeats is a common phrase, not a copied review.
_MIN_DUPLICATE_LENGTH = 40

Indices = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class RatingData:
    """The training data of the rating models. Each array has a row per user–item pair."""

    shape: tuple[int, int]
    """The numbers of users and of items. ``users`` and ``items`` are zero-based indices."""
    users: Indices
    items: Indices
    ratings: FloatArray
    inner_folds: Indices
    """A second split into ``FOLD_COUNT`` folds, for tuning within the training folds."""
    review_stars: FloatArray
    aspect_stars: FloatArray
    lexicon_stars: FloatArray

    def select_rows(self, mask: BoolArray) -> RatingData:
        """Return the pairs where ``mask`` is true, with ``shape`` and the indices unchanged."""
        arrays = (getattr(self, array_field.name)[mask] for array_field in fields(self)[1:])
        return RatingData(self.shape, *arrays)


@dataclass(frozen=True, slots=True)
class UserItemPairs:
    """The distinct rated pairs of user and item, and their mapping to reviews."""

    authors: pl.Series = field(repr=False)
    """The names of the first users. Each review without an author is a further user."""
    subjects: pl.Series = field(repr=False)
    """The items' names."""
    users: Indices = field(repr=False)
    items: Indices = field(repr=False)
    hashes: Indices = field(repr=False)
    """Each pair's CRC-32, which determines its outer and inner fold."""
    review_indices: Indices = field(repr=False)
    """The corpus row of each rated review."""
    pair_indices: Indices = field(repr=False)
    """The pair of each rated review."""
    ratings: FloatArray = field(repr=False)

    @property
    def folds(self) -> Indices:
        """The outer fold of each pair."""
        return self.hashes % FOLD_COUNT

    @property
    def author_product_counts(self) -> Indices:
        """The number of products that each of ``authors`` rated."""
        return np.bincount(self.users)[: len(self.authors)]

    def build_rating_data(self, opinions: AspectOpinions) -> RatingData:
        """Return each pair's rating and ``opinions``, averaged over its reviews."""
        review_stars, aspect_stars, lexicon_stars = (
            _average_by_group(stars[self.review_indices], self.pair_indices)
            for stars in (opinions.review_stars[:, None], opinions.stars, opinions.lexicon_stars)
        )
        return RatingData(
            shape=(int(self.users.max()) + 1, len(self.subjects)),
            users=self.users,
            items=self.items,
            ratings=self.ratings,
            inner_folds=self.hashes // FOLD_COUNT % FOLD_COUNT,
            review_stars=review_stars[:, 0],
            aspect_stars=aspect_stars,
            lexicon_stars=lexicon_stars,
        )


def build_user_item_pairs(rows: pl.DataFrame) -> UserItemPairs:
    """Group the rated reviews in ``rows`` into pairs, each with the CRC-32 of ``author|subject``.

    A text that one author posted under several subjects is hashed with the first of them, so that
    all its copies are in one fold.
    """
    rated = rows.with_row_index("review").drop_nulls("rating")
    has_author = rated["author"].is_not_null().to_numpy()
    authors, author_codes = encode_strings(rated["author"].drop_nulls())
    users = len(authors) + np.cumsum(~has_author) - 1
    users[has_author] = author_codes
    subjects, items = encode_strings(rated["subject"])
    cells, pair_indices = np.unique(users * len(subjects) + items, return_inverse=True)

    user_key = pl.col("author").fill_null(pl.col("review").cast(pl.String))
    item_key = (
        pl.when(pl.col("text").str.len_chars() >= _MIN_DUPLICATE_LENGTH)
        .then(pl.col("subject").min().over(user_key, "text"))
        .otherwise("subject")
    )
    review_keys = rated.select(
        pair=pair_indices, key=pl.concat_str(user_key, item_key, separator="|")
    )
    pair_keys = review_keys.group_by("pair").min().sort("pair")["key"]
    users, items = np.divmod(cells, len(subjects))
    return UserItemPairs(
        authors,
        subjects,
        users,
        items,
        hashes=np.array([zlib.crc32(key.encode()) for key in pair_keys], np.intp),
        review_indices=rated["review"].to_numpy().astype(np.intp),
        pair_indices=pair_indices,
        ratings=_average_by_group(rated["rating"].to_numpy()[:, None], pair_indices)[:, 0],
    )


def build_inner_splits(
    train: RatingData, *, min_validation_count: int
) -> list[tuple[RatingData, RatingData]]:
    """Split ``train`` into a training and a validation set for successive inner folds.

    Stop once the validation sets hold ``min_validation_count`` pairs in total. Skip a fold that
    holds no pair or every pair.
    """
    splits, validation_count = [], 0
    for fold in range(FOLD_COUNT):
        mask = train.inner_folds == fold
        if 0 < mask.sum() < len(mask) and validation_count < min_validation_count:
            splits.append((train.select_rows(~mask), train.select_rows(mask)))
            validation_count += int(mask.sum())
    return splits


def sum_by_group(groups: Indices, values: np.ndarray, group_count: int) -> FloatArray:
    """Sum the rows of the matrix ``values`` by ``groups``, into ``group_count`` rows."""
    sums = np.empty((group_count, values.shape[1]))
    for index, column in enumerate(values.T):
        sums[:, index] = np.bincount(groups, column, group_count)
    return sums


def compute_rmse(predicted: FloatArray, actual: FloatArray) -> float:
    """Return the root mean squared error in stars, after clipping ``predicted`` to 1–5."""
    return float(np.sqrt(np.mean((predicted.clip(MIN_RATING, MAX_RATING) - actual) ** 2)))


def _average_by_group(values: FloatArray, groups: Indices) -> FloatArray:
    """Average the rows of ``values`` by ``groups``, ignoring NaN."""
    is_observed, group_count = ~np.isnan(values), int(groups.max()) + 1
    sums = sum_by_group(groups, np.where(is_observed, values, 0), group_count)
    with np.errstate(invalid="ignore"):
        return sums / sum_by_group(groups, is_observed, group_count)
