"""Deduplication of labeled texts, and their stratified split into training and test rows.

Training rows have the columns ``text``, ``class`` (an index into ``LABELS``), ``set`` (the source
dataset) and ``weight``.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ewom_core.errors import InsufficientDataError, InvalidInputError
from ewom_core.formatting import format_count, format_list
from ewom_core.labels import FIVE_LABELS, LABELS
from ewom_core.sentiment.models.trained import hash_texts
from ewom_core.sentiment.options import MIN_CLASS_SIZE, MIN_TEXT_COUNT
from ewom_core.sentiment.scoring import to_class_index
from ewom_core.text.normalization import normalize_text

MAX_TEXT_COUNT = 200_000
MAX_CHARACTER_COUNT = 30_000_000
FOLD_COUNT = 5
TEST_FOLD = 4

_SPLIT_FOLD_COUNT = 10
_VALIDATION_FOLD = 7
_MASKED_LOGIT = -30.0


def weight_classes_equally(rows: pl.DataFrame) -> pl.DataFrame:
    """Rescale ``weight`` by inverse class frequency within each ``set`` of ``rows``."""
    balanced_count = pl.len().over("set") / pl.col("class").n_unique().over("set")
    inverse_frequency = balanced_count / pl.len().over("set", "class")
    return rows.with_columns(pl.col("weight") * inverse_frequency)


def build_absent_class_mask(rows: pl.DataFrame) -> np.ndarray:
    """Return logit offsets of shape (rows, 3) that mask the classes absent from a row's ``set``."""
    is_present = rows.select(
        (pl.col("class") == index).any().over("set").alias(str(index)) for index in range(3)
    )
    return np.where(is_present.to_numpy(), 0.0, _MASKED_LOGIT)


@dataclass(frozen=True, slots=True)
class LabeledSplit:
    """The training, validation and test rows, and ``notes`` that count the dropped rows."""

    training: pl.DataFrame
    validation: pl.DataFrame
    test: pl.DataFrame
    notes: tuple[str, ...]


def split_labeled_texts(labeled_texts: pl.DataFrame, *, seed: int) -> LabeledSplit:
    """Deduplicate ``labeled_texts``, and split each class 70/10/20 at random using ``seed``.

    The parts are for training, validation and testing. Errors are as for
    ``assign_stratified_folds``.
    """
    folds, notes = assign_stratified_folds(labeled_texts, seed=seed)
    rows = folds.drop("label").with_columns(set=pl.lit("own"), weight=1.0)
    # The first folds are for training, so that it includes even the rarest class.
    is_test = pl.col("turn") % FOLD_COUNT == TEST_FOLD
    is_validation = pl.col("turn") == _VALIDATION_FOLD
    return LabeledSplit(
        training=weight_classes_equally(rows.filter(~is_test, ~is_validation)),
        validation=weight_classes_equally(rows.filter(is_validation)),
        test=rows.filter(is_test),
        notes=notes,
    )


def assign_stratified_folds(
    labeled_texts: pl.DataFrame, *, seed: int
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Assign the distinct ``labeled_texts`` to 10 stratified folds using ``seed``.

    Return their ``text``, ``class``, ``label`` and fold (``turn``, 0 to 9), and notes that count
    the dropped rows. Duplicates get their majority class, and are dropped on a tie. Texts that
    differ only in their digits share a fold. Raises ``InsufficientDataError`` if there are too few
    texts, and ``InvalidInputError`` if there are too many or a label is unknown.
    """
    usable = _prepare_labeled_rows(labeled_texts)
    votes = usable.group_by("normalized", "class", maintain_order=True).agg(
        pl.first("text"), pl.col("label").mode().min(), pl.len()
    )
    top_votes = votes.filter(pl.col("len") == pl.col("len").max().over("normalized"))
    distinct = top_votes.filter(pl.len().over("normalized") == 1)
    tied_count = votes.join(distinct, on="normalized", how="anti")["len"].sum()

    rows = distinct.select("text", "class", "label", family=hash_texts(distinct["text"]))
    families = rows.unique("family", keep="first", maintain_order=True)
    _require_min_class_sizes(families["class"])
    folds = families[np.random.default_rng(seed).permutation(families.height)].select(
        "family", turn=pl.int_range(pl.len()).over("class") % _SPLIT_FOLD_COUNT
    )
    dropped_counts = {
        "without a text or a label": labeled_texts.height - usable.height,
        "that repeat another's text": usable.height - distinct.height - int(tied_count),
        "whose text has two labels equally often": int(tied_count),
    }
    notes = tuple(
        f"Left out: {format_count(count, 'row')} {reason}."
        for reason, count in dropped_counts.items()
        if count
    )
    return rows.join(folds, on="family", maintain_order="left"), notes


def _prepare_labeled_rows(labeled_texts: pl.DataFrame) -> pl.DataFrame:
    """Validate the complete rows, and add ``class`` and the deduplication key ``normalized``."""
    rows = labeled_texts.select(pl.col("text", "label").cast(pl.String)).drop_nulls()
    character_count = rows["text"].str.len_chars().cast(pl.Int64).sum()
    if rows.height > MAX_TEXT_COUNT or character_count > MAX_CHARACTER_COUNT:
        raise InvalidInputError(
            f"There are {format_count(rows.height, 'labelled text')} with "
            f"{character_count:,} characters. Training takes at most {MAX_TEXT_COUNT:,} texts "
            f"and {MAX_CHARACTER_COUNT:,} characters. Train on a sample."
        )
    if unknown := sorted(set(rows["label"]) - set(FIVE_LABELS)):
        raise InvalidInputError(
            f"The labels include {format_list(unknown)}. Training needs {format_list(LABELS)}: "
            "map each label to one of them.",
            parameter="labels",
        )
    return rows.select(
        "text",
        "label",
        to_class_index(pl.col("label")).alias("class"),
        normalized=normalize_text(pl.col("text")).str.to_lowercase(),
    ).filter(pl.col("normalized") != "")


def _require_min_class_sizes(classes: pl.Series) -> None:
    """Raise ``InsufficientDataError`` if ``classes`` is too small to train on.

    Training requires ``MIN_TEXT_COUNT`` texts, and ``MIN_CLASS_SIZE`` in each of two classes.
    """
    sizes = np.bincount(classes, minlength=len(LABELS))
    if sizes.sum() < MIN_TEXT_COUNT or (sizes >= MIN_CLASS_SIZE).sum() < 2:
        class_sizes = format_list(
            [f"{size:,} {label}" for label, size in zip(LABELS, sizes, strict=True)]
        )
        raise InsufficientDataError(
            f"The distinct labelled texts are {class_sizes}. Training needs at least "
            f"{MIN_TEXT_COUNT}, with {MIN_CLASS_SIZE} or more in each of two classes. "
            "Label more texts."
        )
