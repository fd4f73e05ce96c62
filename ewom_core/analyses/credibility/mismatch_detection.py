"""Detection of extreme ratings whose text expresses the opposite sentiment."""

import numpy as np
import polars as pl

from ewom_core.analyses.credibility.burst_detection import (
    HIGH_RATING_THRESHOLD,
    LOW_RATING_THRESHOLD,
)
from ewom_core.analyses.sorted_reviews import SortedReviews
from ewom_core.options import Domain
from ewom_core.progress import Progress
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.sentiment.models.registry import load_model
from ewom_core.sentiment.scoring import score_texts, to_class_index

SCREENING_THRESHOLD, CONFIRMATION_THRESHOLD = 0.8, 0.9


def detect_rating_mismatches(
    reviews: SortedReviews,
    model: SentimentModel | None,
    domain: Domain,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Return the ``position`` of each mismatch in ``reviews``, and its ``certainty``.

    That is the probability of the other class. The fast model screens every extreme review in
    ``domain``, and ``model`` scores only those that pass, so both must agree. If ``model`` is None,
    the file's labels are used, and ``MissingRoleError`` is raised if there are none.
    """
    rating = pl.col("rating")
    rows = (
        reviews.rows.with_row_index("position")
        .filter(
            (rating <= LOW_RATING_THRESHOLD) | (rating >= HIGH_RATING_THRESHOLD),
            pl.col("text").is_not_null(),
        )
        .select("position", "text", "label", opposite=2 * (rating <= LOW_RATING_THRESHOLD))
    )
    if model is None:
        reviews.posts.require_roles("label", operation="Using the file's own labels")
        return rows.filter(to_class_index(pl.col("label")) == pl.col("opposite")).select(
            "position", certainty=1.0
        )
    for classifier, threshold, classifier_progress in (
        (load_model("fast"), SCREENING_THRESHOLD, None),
        (model, CONFIRMATION_THRESHOLD, progress),
    ):
        probabilities = score_texts(rows["text"], classifier, domain, progress=classifier_progress)
        certainty = probabilities[np.arange(rows.height), rows["opposite"].to_numpy()].astype(float)
        rows = rows.with_columns(certainty=certainty).filter(certainty >= threshold)
    return rows.select("position", "certainty")
