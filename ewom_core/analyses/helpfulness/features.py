"""Each review's features, from its text, its item and earlier reviews, and their scaling."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ewom_core.analyses.helpfulness.history_features import add_history_features
from ewom_core.analyses.helpfulness.style_features import extract_style_features
from ewom_core.analyses.helpfulness.votes import VoteSummary, build_vote_targets
from ewom_core.analyses.sorted_reviews import SortedReviews
from ewom_core.data.dataset import ROW_INDEX_COLUMN, Dataset
from ewom_core.formatting import format_count
from ewom_core.stats.regression import FloatArray

GENRE_COLUMN_PREFIX = "genre: "
"""The prefix of each genre's indicator column."""

_MAX_GENRE_COUNT = 30


@dataclass(frozen=True, slots=True)
class HelpfulnessFeatures:
    """The features and targets of all reviews, with notes on the data that is missing."""

    rows: pl.DataFrame = field(repr=False)
    """Sorted by time. ``position`` is each review's index in ``SortedReviews.rows``."""
    votes: VoteSummary
    notes: tuple[str, ...]


def list_genre_columns(rows: pl.DataFrame) -> list[str]:
    """Return the names of the genre indicator columns of ``rows``."""
    return [name for name in rows.columns if name.startswith(GENRE_COLUMN_PREFIX)]


def build_helpfulness_features(
    reviews: SortedReviews, items: Dataset | None, *, min_votes: int | None = None
) -> HelpfulnessFeatures:
    """Build the target and the features of ``reviews``, with genres and dates from ``items``.

    ``min_votes`` is as for ``build_vote_targets``.
    """
    votes, targets = build_vote_targets(reviews, min_votes)
    rows = reviews.rows.with_row_index("position").with_columns(targets)
    rows = rows.hstack(extract_style_features(rows["text"], reviews.words))
    rows = add_history_features(rows.hstack(_build_item_features(rows["subject"], items)))
    # Vote counts grow with a review's age. The file's last day approximates the collection date.
    age = (pl.col("day").max() - pl.col("day")).dt.total_days().log1p()
    rows = rows.with_columns(log_age=pl.when(votes.is_count_target).then(age))
    notes = (*votes.notes, *(_build_missing_data_notes(rows, items) if votes.is_sufficient else ()))
    return HelpfulnessFeatures(rows.sort("time", ROW_INDEX_COLUMN, "position"), votes, notes)


def _build_item_features(subjects: pl.Series, items: Dataset | None) -> pl.DataFrame:
    """Return the release date and the genre indicators of each of ``subjects``.

    No other column of ``items`` is read, because it may date from after the review.
    """
    name = pl.col("subject").str.strip_chars().str.to_lowercase()
    item_rows = pl.DataFrame(
        schema={"subject": pl.String, "genres": pl.String, "release_date": pl.Date}
    )
    if items:
        item_columns = items.rows.select(
            column for column in item_rows.columns if column in items.columns
        )
        item_rows = pl.concat([item_rows, item_columns.collect()], how="diagonal_relaxed")
    genres = pl.col("genres").str.to_lowercase().str.extract_all(r"\w(?:[^|,;/\[\]\"']*\w)?")
    item_rows = item_rows.with_columns(name, genres).unique("subject", keep="first")
    genre_counts = item_rows["genres"].explode().drop_nulls().value_counts()
    names = genre_counts.sort("count", "genres", descending=[True, False])["genres"][
        :_MAX_GENRE_COUNT
    ]
    item_rows = item_rows.select(
        "subject",
        "release_date",
        *(
            pl.col("genres").list.contains(genre).cast(pl.Int8).alias(GENRE_COLUMN_PREFIX + genre)
            for genre in names
        ),
    )
    features = (
        subjects.to_frame().select(name).join(item_rows, "subject", "left", maintain_order="left")
    )
    matched = [column for column in list_genre_columns(features) if features[column].sum()]
    return features.select("release_date", pl.col(matched).fill_null(0))


def _build_missing_data_notes(rows: pl.DataFrame, items: Dataset | None) -> list[str]:
    """Return notes on the models' fallback for each input that the data lacks."""
    notes = []
    genres = list_genre_columns(rows)
    if not genres:
        reason = f"{items.name} gives these subjects no genres" if items else "There are no genres"
        fallback = (
            "expertise is only each author's record on earlier reviews"
            if rows["author_rating"].count()
            else "expertise is left out"
        )
        notes.append(f"{reason}, so {fallback}. An items table can give them.")
    elif no_genre_count := rows.filter(pl.sum_horizontal(genres) == 0)["subject"].n_unique():
        notes.append(
            f"The items table gives no genre for {format_count(no_genre_count, 'subject')}."
        )
    undated_count = rows["time"].null_count()
    if undated_count == rows.height:
        return [*notes, "There are no times, so timeliness and earlier reviews are left out."]
    if undated_count:
        notes.append(
            f"{format_count(undated_count, 'review')} without a time are ranked, and not tested on."
        )
    if no_release_count := rows.filter(pl.col("release_date").is_null())["subject"].n_unique():
        notes.append(
            f"For {format_count(no_release_count, 'subject')} without a release date, "
            "days are counted from the first review."
        )
    return notes


# Not scikit-learn's StandardScaler, which has no ddof=1. Rescaling its output changes the last
# digits, which on real data moves splits of the boosted trees, and with them the ranking.
@dataclass(frozen=True, slots=True)
class ColumnScaler:
    """Standardizes the named ``columns`` with fixed ``means`` and standard ``deviations``."""

    columns: tuple[str, ...]
    means: FloatArray
    deviations: FloatArray

    def transform(self, rows: pl.DataFrame) -> FloatArray:
        """Return the z-scores of ``rows`` as a matrix. A null is imputed with the mean."""
        values = np.empty((rows.height, len(self.columns)))
        for index, name in enumerate(self.columns):
            values[:, index] = rows[name].cast(pl.Float64).to_numpy()
        return np.nan_to_num((values - self.means) / self.deviations)


def fit_column_scaler(rows: pl.DataFrame, columns: Sequence[str]) -> ColumnScaler:
    """Fit a standardization of the ``columns`` that vary in ``rows``, and drop the others."""
    values = rows.select(columns).cast(pl.Float64)
    varying = [column for column in values if column.round(9).drop_nulls().n_unique() > 1]
    return ColumnScaler(
        tuple(column.name for column in varying),
        np.array([column.mean() for column in varying]),
        np.array([column.std() for column in varying]),
    )
