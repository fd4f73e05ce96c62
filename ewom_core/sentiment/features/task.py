"""The classification task: distinct labeled texts in three or five classes and five folds."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count
from ewom_core.labels import FIVE_LABELS, LABELS
from ewom_core.sentiment.features.edits import LexiconEdits
from ewom_core.sentiment.options import FeatureVariant
from ewom_core.sentiment.scoring import has_five_classes
from ewom_core.sentiment.training.splits import FOLD_COUNT, TEST_FOLD, assign_stratified_folds
from ewom_core.stages import stage

_REPOST_PATTERN = r"(?i)^\W*RT @\w+"


@dataclass(frozen=True, slots=True)
class FeatureOptions:
    """The fields of ``TrainOptions`` that DAN2 and the SVM use, with the edits already loaded."""

    variant: FeatureVariant = "paper"
    classes: int = 3
    folds: int = 1
    edits: LexiconEdits = field(default_factory=LexiconEdits)

    @property
    def settings(self) -> dict[str, Any]:
        """The fields other than ``edits``, for ``Result.settings``."""
        return {"variant": self.variant, "classes": self.classes, "folds": self.folds}

    @property
    def test_folds(self) -> tuple[int, ...]:
        """The folds to score, starting with the test fold of every other training method."""
        return tuple((TEST_FOLD + offset) % FOLD_COUNT for offset in range(self.folds))


@dataclass(frozen=True, slots=True, eq=False)
class ClassificationTask:
    """Distinct texts in ``rows``: ``text``, ``class`` (an index into ``labels``) and ``fold``."""

    rows: pl.DataFrame
    labels: tuple[str, ...]
    seed: int
    notes: tuple[str, ...]

    def get_training_rows(self, fold: int) -> pl.DataFrame:
        """Return the rows outside ``fold``."""
        return self.rows.filter(pl.col("fold") != fold)

    def get_test_rows(self, fold: int) -> pl.DataFrame:
        """Return the rows in ``fold``."""
        return self.rows.filter(pl.col("fold") == fold)


@stage("Assigning the folds")
def prepare_task(
    labeled_texts: pl.DataFrame, *, classes: int = 3, seed: int = 0
) -> ClassificationTask:
    """Assign ``labeled_texts`` to five stratified folds using ``seed``, in 3 or 5 ``classes``.

    Reposts and duplicates are dropped, because they would leak test texts into training. Raises
    ``InsufficientDataError`` if too few texts or classes remain.
    """
    labels = FIVE_LABELS if classes == len(FIVE_LABELS) else LABELS
    if labels == FIVE_LABELS and not has_five_classes(labeled_texts):
        raise InsufficientDataError(
            "`classes` is 5, but no text is labelled very negative or very positive. Use 3.",
            parameter="classes",
        )
    originals = labeled_texts.remove(pl.col("text").cast(pl.String).str.contains(_REPOST_PATTERN))
    repost_count = labeled_texts.height - originals.height
    repost_notes = [f"Left out: {format_count(repost_count, 'repost')}."] if repost_count else []
    try:
        folds, notes = assign_stratified_folds(originals, seed=seed)
    except InsufficientDataError as error:
        raise InsufficientDataError(" ".join([*repost_notes, str(error)])) from error
    five_class_index = pl.col("label").cast(pl.Enum(FIVE_LABELS)).to_physical()
    class_index = five_class_index if labels == FIVE_LABELS else pl.col("class")
    rows = folds.select(
        "text", class_index.cast(pl.Int64).alias("class"), fold=pl.col("turn") % FOLD_COUNT
    )
    return ClassificationTask(rows, labels, seed, (*repost_notes, *notes))
