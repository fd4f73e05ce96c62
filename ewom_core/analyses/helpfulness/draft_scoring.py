"""The predicted helpfulness of a draft review, decomposed by feature group."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import polars as pl

from ewom_core.analyses.helpfulness.helpmeter import HELPMETER_STYLE_FEATURES
from ewom_core.analyses.helpfulness.history_features import RATING_FEATURES, add_history_features
from ewom_core.analyses.helpfulness.ranking import HelpfulnessRanker
from ewom_core.analyses.helpfulness.style_features import (
    PART_OF_SPEECH_TAGS,
    extract_style_features,
)
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list
from ewom_core.results import Verdict
from ewom_core.stats.threads import limit_to_one_thread
from ewom_core.text.words import tokenize_words

_REFERENCE_SAMPLE_SIZE = 200


class _DraftFeatureGroup(NamedTuple):
    """Feature ``columns`` that change together, and the name and ``value`` of one ``measure``."""

    columns: tuple[str, ...]
    measure: str
    value: pl.Expr


def _sum_rates_per_100_words(*rates: str) -> pl.Expr:
    return 100 * pl.sum_horizontal(rates)


_EMPHASIS_FEATURES = ("capitals", "exclamations")
_DRAFT_FEATURE_GROUPS = {
    "Length": _DraftFeatureGroup(("log_words",), "Words", pl.col("log_words").exp() - 1),
    "Comparing and qualifying": _DraftFeatureGroup(
        HELPMETER_STYLE_FEATURES,
        "Comparatives and modals per 100 words",
        _sum_rates_per_100_words("comparatives", "modals"),
    ),
    "Other parts of speech": _DraftFeatureGroup(
        tuple(name for name in PART_OF_SPEECH_TAGS if name not in HELPMETER_STYLE_FEATURES),
        "Adjectives per 100 words",
        _sum_rates_per_100_words("adjectives"),
    ),
    "Spelling and word length": _DraftFeatureGroup(
        ("unknown_words", "word_length"),
        "Unknown words per 100",
        _sum_rates_per_100_words("unknown_words"),
    ),
    "Shouting": _DraftFeatureGroup(
        _EMPHASIS_FEATURES,
        "Capitals and ! per 100 words",
        _sum_rates_per_100_words(*_EMPHASIS_FEATURES),
    ),
    "Stars": _DraftFeatureGroup(
        RATING_FEATURES, "Stars away from the earlier mean", pl.col("disagreement")
    ),
}


@dataclass(frozen=True, slots=True)
class DraftScore:
    """A draft's predicted merit, relative to a reference sample of real reviews."""

    score: float
    reference_mean: float
    """The reference reviews' mean merit."""
    percentile: float
    """The fraction of the reference reviews whose merit is below ``score``."""
    reasons: pl.DataFrame
    """A row per feature group, whose ``effect`` values sum to ``score`` − ``reference_mean``."""
    as_counts: bool
    """Whether the scores are numbers of votes, as opposed to shares."""

    @property
    def verdict(self) -> Verdict:
        """The score, and its percentile among the reference reviews."""
        score, reference_mean = (
            f"{value:.2f} votes" if self.as_counts else f"{value:.1%}"
            for value in (self.score, self.reference_mean)
        )
        return Verdict(
            f"The draft scores {score}",
            f"above {self.percentile:.0%} of comparable reviews, whose mean is {reference_mean}.",
        )


def score_draft(
    text: str,
    rows: pl.DataFrame,
    ranker: HelpfulnessRanker,
    *,
    subject: str | None,
    stars: float | None,
) -> DraftScore:
    """Score ``text`` with ``ranker``, against a sample of the ranked ``rows``.

    The sample is of ``subject``, if given. Its features are replaced by the draft's, one group at a
    time, with timing held fixed. Features that the draft lacks, such as the author, or ``stars`` (1
    to 5) if None, keep the sample's values. Raises ``InvalidInputError`` if ``text`` has no words
    or ``subject`` has no reviews.
    """
    texts = pl.Series([text])
    if not (words := tokenize_words(texts)).lengths[0]:
        raise InvalidInputError("`draft` has no words. Type or paste a review.")
    if subject is not None:
        subject_rows = rows.filter(pl.col("subject").str.to_lowercase() == subject.strip().lower())
        if subject_rows.is_empty():
            subjects = format_list(rows["subject"].unique().sort().to_list())
            raise InvalidInputError(
                f"There are no reviews of `draft_subject` “{subject}”. The subjects are {subjects}."
            )
        rows = subject_rows
    rows = rows.filter(pl.col("text").is_not_null())
    sample = rows.gather_every(max(rows.height // _REFERENCE_SAMPLE_SIZE, 1))
    draft_features = sample.with_columns(**extract_style_features(texts, words).row(0, named=True))
    if stars is not None:
        draft_features = draft_features.with_columns(
            _compute_draft_rating_features(rows, sample["subject"], stars)
        )

    steps = [sample]
    for group in _DRAFT_FEATURE_GROUPS.values():
        steps.append(steps[-1].with_columns(draft_features.select(group.columns)))
    with limit_to_one_thread():
        merits = ranker.predict_merit(pl.concat(steps, how="vertical_relaxed")).reshape(
            len(steps), -1
        )
    means = merits.mean(axis=1)
    reasons = pl.DataFrame(
        {
            "reason": list(_DRAFT_FEATURE_GROUPS),
            "effect": means[1:] - means[:-1],
            "measure": [group.measure for group in _DRAFT_FEATURE_GROUPS.values()],
            "draft": [
                draft_features.select(group.value.mean()).item()
                for group in _DRAFT_FEATURE_GROUPS.values()
            ],
            "typical": [
                sample.select(group.value.mean()).item() for group in _DRAFT_FEATURE_GROUPS.values()
            ],
        }
    )
    percentile = (merits[0] < means[-1]).mean()
    reasons = reasons.filter(pl.col("effect") != 0)
    return DraftScore(means[-1], means[0], percentile, reasons, ranker.as_counts)


def _compute_draft_rating_features(
    rows: pl.DataFrame, subjects: pl.Series, stars: float
) -> pl.DataFrame:
    """Return ``RATING_FEATURES`` for a new review of each of ``subjects``, after all ``rows``."""
    earlier = rows.select(
        "subject", "time", "rating", "release_date", author=pl.lit(None, pl.String)
    )
    draft_time = earlier.select(pl.col("time").max() + timedelta(days=1)).to_series()
    drafts = pl.select(subject=subjects, time=pl.lit(draft_time).first(), rating=float(stars))
    earlier = earlier.filter(pl.col("subject").is_in(subjects.implode()))
    return (
        add_history_features(pl.concat([earlier, drafts], how="diagonal"))
        .tail(drafts.height)
        .select(RATING_FEATURES)
    )
