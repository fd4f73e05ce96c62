"""The helpfulness models of one file: their held-out evaluation and the ranking."""

from functools import cached_property

import polars as pl

from ewom_core.analyses.helpfulness import evaluation
from ewom_core.analyses.helpfulness.features import build_helpfulness_features
from ewom_core.analyses.helpfulness.helpmeter import HelpMeter, fit_helpmeter
from ewom_core.analyses.helpfulness.holdout import HoldoutSplit, limit_training_rows, split_holdout
from ewom_core.analyses.helpfulness.ranking import HelpfulnessRanker, fit_ranker, rank_reviews
from ewom_core.analyses.helpfulness.votes import MIN_ELIGIBLE_REVIEWS, VOTE_THRESHOLDS
from ewom_core.analyses.sorted_reviews import SortedReviews
from ewom_core.data.dataset import Dataset
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count, format_signed
from ewom_core.progress import Progress, scale_progress
from ewom_core.results import Verdict
from ewom_core.stages import stage
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.threads import limit_to_one_thread, run_in_parallel

_SPLIT_DESCRIPTIONS = {"time": "later", "subject": "other subjects'", "random": "randomly held-out"}


class HelpfulnessStudy:
    """Evaluates the models on held-out ``reviews``, and ranks all of them.

    The arguments are as for ``build_helpfulness_features``. ``rows`` holds the ranked reviews, and
    ``predictions`` each model's predictions of ``holdout.test``. With too few votes, ``holdout`` is
    None, ``accuracy`` is empty, and whatever needs a fitted model raises ``InsufficientDataError``.
    """

    ranker: HelpfulnessRanker
    rows: pl.DataFrame

    def __init__(
        self,
        reviews: SortedReviews,
        items: Dataset | None,
        *,
        min_votes: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        features = build_helpfulness_features(reviews, items, min_votes=min_votes)
        self.reviews, self.items, self.votes = reviews, items, features.votes
        self.holdout: HoldoutSplit | None = None
        self.predictions: dict[str, FloatArray] = {}
        self.accuracy = pl.DataFrame(schema=evaluation.ACCURACY_SCHEMA)

        def evaluate_models() -> None:
            if self.votes.is_sufficient:
                self.holdout = split_holdout(features.rows, self.votes.upper_bound)
                self.predictions = self.holdout.predict_with_all_models()
                self.accuracy = evaluation.build_accuracy_table(self.holdout, self.predictions)

        def rank_all_reviews() -> None:
            self.ranker = fit_ranker(features)
            self.rows = rank_reviews(self.ranker.score_reviews(features.rows))

        list(
            run_in_parallel([evaluate_models, rank_all_reviews], scale_progress(progress, 1, 3, 4))
        )
        self.notes = (
            *self._build_method_notes(has_explicit_threshold=min_votes is not None),
            *features.notes,
        )
        self.settings = {**reviews.settings, "min_votes": min_votes}
        if items:
            self.settings["items_fingerprint"] = items.fingerprint

    @property
    def required_holdout(self) -> HoldoutSplit:
        """``holdout``. Raises ``InsufficientDataError`` if it is None."""
        if not self.holdout:
            raise InsufficientDataError(
                f"No model can be fitted to this data: {self._insufficient_votes_reason}."
            )
        return self.holdout

    @cached_property
    def eligible_reviews(self) -> pl.DataFrame:
        """The reviews with enough votes for evaluation, sorted by time."""
        return limit_training_rows(self.rows.filter("eligible").sort("time", "position"))

    @cached_property
    def helpmeter(self) -> HelpMeter:
        """HelpMeter fitted to all eligible reviews, for display. The evaluation fits its own."""
        with limit_to_one_thread():
            return fit_helpmeter(
                self.eligible_reviews, upper_bound=self.required_holdout.upper_bound
            )

    @stage("Fitting HelpMeter")
    def list_fitted_components(self) -> list[str]:
        """Fit ``helpmeter``, and return the names of the components that the data supports."""
        model = self.helpmeter
        terms = {"expertise": model.expertise, "style": model.style, "timeliness": model.decay_rate}
        return [name for name, term in terms.items() if term]

    @stage("Running the ablation")
    def run_ablation(self, *, progress: Progress | None = None) -> pl.DataFrame:
        """Return each model's held-out error when it is refitted without each of its parts."""
        with limit_to_one_thread():
            return evaluation.build_ablation_table(
                self.required_holdout, self.predictions, progress
            )

    @property
    def verdict(self) -> Verdict:
        """Whether the ensemble orders the held-out reviews better than chance."""
        if not self.holdout:
            basis = "their text" if self.votes.kind == "none" else "their votes and their text"
            return Verdict(
                f"Ranked by {basis}, with a model that cannot be tested here",
                f"{self._insufficient_votes_reason}.",
                effect="undetermined",
            )
        rows = self.accuracy.rows_by_key("model", named=True, unique=True)
        ensemble_row, baseline_mse = rows["blend"], rows["recent_mean"]["mse"]
        test_clause = (
            f"on {self.holdout.test.height:,} {_SPLIT_DESCRIPTIONS[self.holdout.method]} reviews"
        )
        if ensemble_row["spearman"] is None:
            return Verdict(
                "Too little to judge", f"{test_clause}, nothing varies.", effect="undetermined"
            )
        spearman, low, high = (
            format_signed(ensemble_row[name], 2).lstrip("+")
            for name in ("spearman", "spearman_low", "spearman_high")
        )
        is_significant = ensemble_row["high"] < 0 or ensemble_row["low"] > 0
        evidence = (
            f"{test_clause}, the ensemble's rank correlation with the votes is "
            f"{spearman} (95% interval {low} to {high}), and its "
            f"error of {ensemble_row['mse']:.4f} is {'' if is_significant else 'not clearly '}"
            f"{'below' if ensemble_row['mse'] < baseline_mse else 'above'} "
            f"the recent mean's {baseline_mse:.4f}."
        )
        if ensemble_row["spearman_low"] <= 0:
            return Verdict(
                "No evidence that helpfulness can be predicted here", evidence, effect="none"
            )
        degree = "only weakly" if ensemble_row["spearman"] < 0.3 else "in part"
        return Verdict(f"Helpfulness can be predicted, {degree}", evidence, effect="positive")

    @property
    def _insufficient_votes_reason(self) -> str:
        """A clause that says why the votes do not suffice to fit the models."""
        if self.votes.kind == "none":
            return "there are no helpful votes"
        requirement = "a vote count"
        if self.votes.min_votes:
            requirement = f"{format_count(self.votes.min_votes, 'vote')} or more"
        return (
            f"it takes {MIN_ELIGIBLE_REVIEWS} reviews with {requirement}, not nearly all alike, "
            f"and there are {self.rows['eligible'].sum():,}"
        )

    def _build_method_notes(self, *, has_explicit_threshold: bool) -> list[str]:
        """Return notes on fallbacks: pretrained weights, vote target, threshold and holdout."""
        if not self.holdout:
            return [
                "Texts are scored by length, parts of speech and spelling, with weights learned "
                "from English film reviews. That is a weak guide."
            ]
        notes = []
        if self.votes.is_count_target:
            notes.append(
                "Votes have no totals, so the models predict log(1 + helpful votes), which also "
                "rises with how many people saw a review."
            )
        elif not has_explicit_threshold and self.votes.min_votes != VOTE_THRESHOLDS[0]:
            notes.append(
                f"Too few reviews have {VOTE_THRESHOLDS[0]} votes, so those with "
                f"{self.votes.min_votes} or more are judged."
            )
        if self.holdout.method != "time":
            holdout_unit = (
                "whole subjects" if self.holdout.method == "subject" else "reviews drawn at random"
            )
            notes.append(f"Times cannot split these reviews, so {holdout_unit} are held out.")
        return notes
