"""The table of posts that mention a brand, each with its sentiment and intensity."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from ewom_core.analyses.brands.corpus import BrandCorpus
from ewom_core.analyses.brands.net_sentiment import (
    CLUSTER_COLUMNS,
    cast_categoricals_to_string,
    select_existing_columns,
)
from ewom_core.data.dataset import DATE_ONLY_COLUMN, ROW_INDEX_COLUMN, Dataset
from ewom_core.data.filters import apply_filters, build_local_date_expression
from ewom_core.data.post_attributes import find_reply_columns, has_reply
from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count, format_list
from ewom_core.labels import FIVE_LABELS
from ewom_core.options import Filters
from ewom_core.sentiment.models.base import SEVERITY_LABELS
from ewom_core.sentiment.scoring import (
    LABEL_COLUMN,
    PROBABILITY_COLUMNS,
    ScoredPosts,
    attach_columns,
    build_full_text,
    to_class_index,
)
from ewom_core.stages import stage

DEFAULT_SUBJECT = "All posts"
"""The subject of the posts in a file that names none."""

_OPTIONAL_COLUMNS = ("rating", "followers", "reposts", "likes", "is_repost")
_DETAIL_PREFIX = "ewom_detail "
_GRADE_BY_LABEL = {label: grade for grade, label in enumerate(FIVE_LABELS)}
# The intensity head assumes five equally common classes, but mild posts are more common.
_EXTREME_CLASS_MIN_ODDS = 2.0
# By SEVERITY_LABELS. The mildest complaint scores half as much as the most severe.
_SEVERITY_WEIGHTS = (0, 0.5, 2 / 3, 5 / 6, 1)
_ACCURATE_MODEL_HINT = "Choose “accurate” to read strength and complaint severity from the text."


@dataclass(frozen=True, slots=True, eq=False)
class BrandMentions:
    """The posts that have both a brand and a sentiment.

    Each row has a ``subject``, a ``position`` in the corpus, a ``tone`` (−1, 0 or 1), a ``grade``
    (an index into ``FIVE_LABELS``) and an ``intensity`` (0 to 1), then whatever else the data and
    the model provide. To save memory, names are categorical, an ``author`` is an integer, and
    texts are left to ``BrandCorpus.attach_texts``.
    """

    rows: pl.DataFrame = field(repr=False)
    history: pl.DataFrame = field(repr=False)
    """``rows`` without the date filter, for baselines."""
    corpus: BrandCorpus = field(repr=False)
    filters: Filters
    brands: list[str]
    """The subjects, by descending number of posts."""
    has_five_classes: bool
    """Whether the model, the labels or the ratings distinguish very negative from negative."""
    settings: dict[str, Any]
    notes: tuple[str, ...]

    @property
    def sentiment_rows(self) -> pl.DataFrame:
        """The columns of ``rows`` that net sentiment needs, which are cheaper to filter."""
        return select_existing_columns(self.rows, "subject", "tone", "day", *CLUSTER_COLUMNS)

    @property
    def urgency_signals(self) -> list[str]:
        """The names of the urgency signals that the data and the model provide."""
        availability = {
            "intensity": True,
            "severity": self.has_column("severity"),
            "reach": any(map(self.has_column, ("followers", "reposts", "likes"))),
            "recency": self.has_column("time"),
        }
        return [name for name, is_available in availability.items() if is_available]

    def has_column(self, column: str) -> bool:
        """Return whether any row has a value for ``column``, which may also be ``text``."""
        column = "has_text" if column == "text" else column
        return column in self.rows and self.rows[column].count() > 0

    def resolve_brand(self, name: str, parameter: str) -> str:
        """Return the brand that equals ``name``, ignoring letter case if no brand does exactly.

        Raises ``InvalidInputError``, naming ``parameter``, if there is none.
        """
        if name in self.brands:
            return name
        if matches := [brand for brand in self.brands if brand.lower() == name.strip().lower()]:
            return matches[0]
        raise InvalidInputError(
            f"`{parameter}` must be a brand in the filtered posts, got {name!r}. "
            f"The brands are {format_list(self.brands, 12)}."
        )

    def build_post_table(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return ``rows`` for display: with ``text``, a five-class ``label`` and string names."""
        label = pl.col("grade").replace_strict(dict(enumerate(FIVE_LABELS)), return_dtype=pl.String)
        return cast_categoricals_to_string(self.corpus.attach_texts(rows)).with_columns(label=label)


@stage("Counting the posts")
def build_mentions(
    corpus: BrandCorpus, scored: ScoredPosts | None, filters: Filters
) -> BrandMentions:
    """Collect the posts of ``corpus`` that pass ``filters`` and have a brand and a sentiment.

    ``scored`` must cover the filters' subjects on all dates. If it is None, ratings give the
    sentiment. Raises ``EwomError`` if no post remains.
    """
    posts = scored.posts if scored else corpus.posts
    if scored and scored.details is not None:
        details = scored.details.select(pl.all().name.prefix(_DETAIL_PREFIX))
        posts = replace(posts, rows=attach_columns(posts.rows, details))
    apply_filters(posts, filters)  # Raises an error that names the filter that no post passes.
    posts = apply_filters(posts, replace(filters, start=None, end=None))
    sentiment_columns, fallback_note = _build_sentiment_columns(posts, scored)
    positions = corpus.find_positions(posts)
    has_subjects = corpus.posts.rows.select(pl.col("subject").count()).collect().item()
    subject = (pl.col("subject") if has_subjects else pl.lit(DEFAULT_SUBJECT)).cast(pl.Categorical)
    table = attach_columns(
        posts.rows.select(
            ROW_INDEX_COLUMN, *_build_metadata_columns(posts), subject=subject, **sentiment_columns
        ),
        corpus.cluster_ids[positions].with_columns(position=positions),
    )
    is_in_range = pl.col("day") >= filters.start if filters.start else pl.lit(True)
    is_in_range &= pl.col("day") <= filters.end if filters.end else True
    history = table.drop_nulls(["subject", "tone"]).collect()
    rows = history.filter(is_in_range) if filters.start or filters.end else history
    subjects = table.filter(is_in_range).select("subject").collect().to_series()
    if rows.is_empty():
        raise InsufficientDataError(
            f"None of the {format_count(len(subjects), 'post')} that pass `filters` has both a "
            "brand and a sentiment. Widen `filters`, or choose another `model`."
        )
    dropped_counts = {
        "for naming no brand": subjects.null_count(),
        "for having no label": subjects.count() - rows.height,
    }
    notes = [
        f"Left out {reason}: {format_count(count, 'post')}."
        for reason, count in dropped_counts.items()
        if count
    ]
    if scored and (rated_count := int(rows["is_from_rating"].sum())):
        notes.append(
            f"Stars give the sentiment of {format_count(rated_count, 'review')} with no other."
        )
    post_counts = rows.group_by("subject").len().sort("len", "subject", descending=[True, False])
    settings = (scored.settings if scored else {}) | filters.settings
    return BrandMentions(
        rows,
        history,
        corpus,
        filters,
        brands=post_counts["subject"].to_list(),
        has_five_classes="severity" in rows or bool(history["grade"].is_in([0, 4]).any()),
        settings=settings | {"posts_fingerprint": corpus.posts.fingerprint},
        notes=(*notes, *filter(None, [fallback_note])),
    )


def _build_metadata_columns(posts: Dataset) -> list[pl.Expr]:
    """Return the optional columns of ``posts``. ``day`` and ``hour`` are in its time zone."""
    columns = [pl.col(name) for name in _OPTIONAL_COLUMNS if name in posts.columns]
    if "place" in posts.columns:
        columns.append(pl.col("place").cast(pl.Categorical))
    if "text" in posts.columns:
        columns.append(pl.when(build_full_text(posts).is_not_null()).then(True).alias("has_text"))
    if find_reply_columns(posts.columns):
        columns.append(has_reply(posts.columns).alias("answered"))
    if "time" in posts.columns:
        local_time = pl.col("time").dt.convert_time_zone(posts.options.time_zone or "UTC")
        columns += [
            pl.col("time"),
            build_local_date_expression(posts).alias("day"),
            pl.when(~pl.col(DATE_ONLY_COLUMN)).then(local_time.dt.hour()).alias("hour"),
        ]
    return columns


def _build_sentiment_columns(
    posts: Dataset, scored: ScoredPosts | None
) -> tuple[dict[str, pl.Expr], str | None]:
    """Return the sentiment columns by name, and a note if the model has no intensity head."""
    null = pl.lit(None, pl.Int8)
    rating = pl.col("rating") if "rating" in posts.columns else null.cast(pl.Float64)
    rating_grade = (rating - 0.5).floor().cast(pl.Int8)
    # Capped at 0.75, because a rating without a text gives less to answer than a negative text.
    rating_intensity = 0.75 * ((4 - rating) / 3).clip(0, 1) ** 2
    model_tone = to_class_index(pl.col(LABEL_COLUMN)) - 1 if scored else null
    p_negative = pl.col(PROBABILITY_COLUMNS[0]) if scored else null
    tone = pl.coalesce(model_tone, (rating_grade - 2).sign())
    columns = {"tone": tone, "is_from_rating": model_tone.is_null()}

    if scored and scored.details is not None:
        very_negative, negative, _, positive, very_positive = (
            pl.col(_DETAIL_PREFIX + label) for label in FIVE_LABELS
        )
        severities = [pl.col(_DETAIL_PREFIX + label) for label in SEVERITY_LABELS]
        is_extreme = (
            pl.when(tone < 0)
            .then(very_negative > _EXTREME_CLASS_MIN_ODDS * negative)
            .otherwise(very_positive > _EXTREME_CLASS_MIN_ODDS * positive)
        )
        strength = 0.5 + 0.5 * very_negative / (very_negative + negative + 1e-6)
        return columns | {
            "grade": pl.coalesce(2 + tone * (1 + is_extreme.cast(pl.Int8)), rating_grade),
            "intensity": pl.coalesce(p_negative * strength, rating_intensity),
            "severity": pl.sum_horizontal(
                (weight * p for weight, p in zip(_SEVERITY_WEIGHTS, severities, strict=True)),
                ignore_nulls=False,
            ),
            "p_complaint": 1 - severities[0],
            "severity_level": pl.concat_list(severities[1:]).list.arg_max() + 1,
        }, None

    file_grade, note = rating_grade, "This model does not tell strong feeling from mild."
    if _has_five_class_labels(posts):
        file_grade = pl.col("label").replace_strict(
            _GRADE_BY_LABEL, default=None, return_dtype=pl.Int8
        )
        note = "The file's five-class labels stand in for strength of feeling."
    elif "rating" in posts.columns:
        note = "One and five stars stand in for strong feeling."
    is_extreme = (file_grade == 2 + 2 * tone).fill_null(False).cast(pl.Int8)
    strength = 0.75 + 0.25 * is_extreme * (tone < 0)
    columns |= {
        "grade": 2 + tone * (1 + is_extreme),
        "intensity": pl.coalesce(p_negative * strength, rating_intensity),
    }
    if scored is None:
        return columns, "The reviews have no text, so 1–2 stars are negative and 4–5 positive."
    return columns, f"{note} {_ACCURATE_MODEL_HINT}"


def _has_five_class_labels(posts: Dataset) -> bool:
    has_extreme_label = pl.col("label").str.starts_with("very").any()
    return "label" in posts.columns and posts.rows.select(has_extreme_label).collect().item()
