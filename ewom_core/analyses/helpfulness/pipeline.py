"""The order of the stages from reviews to their ranking and their credibility flags."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import polars as pl

from ewom_core.analyses.credibility.flags import CredibilityAssessment, evaluate_credibility
from ewom_core.analyses.credibility.plots import plot_flag_timeline, plot_rating_changes
from ewom_core.analyses.helpfulness import plots, report
from ewom_core.analyses.helpfulness.draft_scoring import DraftScore, score_draft
from ewom_core.analyses.helpfulness.options import HelpfulnessOptions
from ewom_core.analyses.helpfulness.study import HelpfulnessStudy
from ewom_core.analyses.sorted_reviews import SortedReviews, sort_reviews
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.provenance import attach_provenance
from ewom_core.progress import Progress
from ewom_core.results import Figures, Result
from ewom_core.sentiment.models.registry import resolve_model
from ewom_core.stages import Context, stage

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def run_helpfulness(
    datasets: Mapping[DatasetKind, Dataset], options: HelpfulnessOptions, context: Context
) -> Result:
    """Rank ``datasets["posts"]`` by helpfulness, evaluate the models and flag manipulation.

    ``datasets["items"]``, if present, supplies genres and release dates. Raises ``EwomError`` if
    the posts have no text, or the model or the draft is invalid.
    """
    return HelpfulnessAnalysis(datasets, options, context).result


class HelpfulnessAnalysis:
    """The stages of ``run_helpfulness``, each run through ``context`` on first access.

    ``ablation`` and ``component_figures`` raise ``InsufficientDataError`` if the reviews have too
    few votes to fit a model.
    """

    def __init__(
        self,
        datasets: Mapping[DatasetKind, Dataset],
        options: HelpfulnessOptions,
        context: Context,
    ) -> None:
        self.datasets, self.options, self._context = datasets, options, context
        # Resolved first, so that an unknown name fails before the slow stages.
        self._model = resolve_model(options.model, options.model_labels)

    @cached_property
    def reviews(self) -> SortedReviews:
        """The posts that pass the filters, sorted and tokenized."""
        return self._context.run(sort_reviews, self.datasets["posts"], self.options.filters)

    @cached_property
    def study(self) -> HelpfulnessStudy:
        """The models' evaluation, and the ranked reviews."""
        items = self.datasets.get("items")
        return self._context.run(_fit_models, self.reviews, items, self.options.min_votes)

    @cached_property
    def credibility(self) -> CredibilityAssessment:
        """The flags for copies, bursts and rating–text mismatches."""
        domain = self.options.domain or "general"
        return self._context.run(evaluate_credibility, self.reviews, self._model, domain)

    @cached_property
    def ranking(self) -> pl.DataFrame:
        """Every review with its score and flag, best first."""
        return self._context.run(report.build_ranking_table, self.study, self.credibility)

    @cached_property
    def ablation(self) -> pl.DataFrame:
        """Each model's held-out error without each of its parts."""
        return self._context.run(HelpfulnessStudy.run_ablation, self.study)

    @cached_property
    def draft(self) -> DraftScore | None:
        """The score of ``options.draft``, or None if there is no draft."""
        options = self.options
        if options.draft is None:
            return None
        return self._context.run(
            _score_draft, self.study, options.draft, options.draft_subject, options.draft_stars
        )

    @cached_property
    def figures(self) -> Figures:
        """Those of ``accuracy``, ``ratings`` and ``draft`` that the data and the options allow."""
        factories = {}
        if self.study.holdout:
            factories["accuracy"] = partial(plots.plot_rank_correlations, self.study)
        if self.credibility.rating_changes.height:
            factories["ratings"] = partial(plot_rating_changes, self.credibility)
        if self.draft:
            factories["draft"] = partial(plots.plot_draft_contributions, self.draft)
        return Figures(**factories)

    @cached_property
    def component_figures(self) -> Figures:
        """A figure for each component of HelpMeter that the data supports."""
        names = self._context.run(HelpfulnessStudy.list_fitted_components, self.study)
        return Figures(**{name: partial(plots.COMPONENT_PLOTS[name], self.study) for name in names})

    def plot_flag_timeline(self, subject: str) -> Figure:
        """Plot the reviews of ``subject`` over time, by flag. Requires dated reviews."""
        return plot_flag_timeline(self.credibility, subject)

    @cached_property
    def result(self) -> Result:
        """The complete result, for which every remaining stage is run."""
        study, draft, credibility = self.study, self.draft, self.credibility
        frames = {"ranking": self.ranking, "accuracy": study.accuracy}
        figures = self.figures
        sentences = [study.verdict.evidence, credibility.verdict.text]
        if study.holdout:
            figures = Figures(figures, self.component_figures)
            frames |= {
                "ablation": self.ablation,
                "held_out": report.build_held_out_table(study),
                "helpmeter": report.build_parameter_table(study),
            }
        if draft:
            frames["draft"] = draft.reasons
            sentences.append(draft.verdict.text)
        result = Result(
            "Helpfulness and credibility",
            replace(study.verdict, evidence=" ".join(sentences)),
            frames | credibility.tables,
            study.settings | credibility.settings | self._draft_settings,
            figures,
            (*study.notes, *credibility.notes, credibility.disclaimer),
            layout=report.build_helpfulness_sections,
        )
        tables = (self.datasets["posts"], self.datasets.get("items"))
        return attach_provenance(result, self.options, *filter(None, tables))

    @property
    def _draft_settings(self) -> dict[str, object]:
        """The draft's options, including those that are None, if there is a draft."""
        names = ("draft", "draft_subject", "draft_stars") if self.draft else ()
        return {name: getattr(self.options, name) for name in names}


@stage("Fitting the helpfulness models")
def _fit_models(
    reviews: SortedReviews,
    items: Dataset | None,
    min_votes: int | None,
    *,
    progress: Progress | None = None,
) -> HelpfulnessStudy:
    return HelpfulnessStudy(reviews, items, min_votes=min_votes, progress=progress)


@stage("Scoring the draft", private=True)
def _score_draft(
    study: HelpfulnessStudy, text: str, subject: str | None, stars: float | None
) -> DraftScore:
    return score_draft(text, study.rows, study.ranker, subject=subject, stars=stars)
