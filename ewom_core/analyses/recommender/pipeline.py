"""The order of the stages from reviews to product profiles, a ranking and recommendations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import msgspec
import polars as pl

from ewom_core.analyses.recommender import plots, report
from ewom_core.analyses.recommender.aspect_selection import AspectSelection
from ewom_core.analyses.recommender.aspect_terms import normalize_aspects
from ewom_core.analyses.recommender.clauses import ReviewCorpus, build_review_corpus
from ewom_core.analyses.recommender.cross_validation import RatingCrossValidation
from ewom_core.analyses.recommender.options import DEFAULT_AUTHOR_COUNT, RecommenderOptions
from ewom_core.analyses.recommender.product_profiles import rank_products, resolve_aspect_weights
from ewom_core.analyses.recommender.recommendations import RECOMMENDATION_SCHEMA, Recommender
from ewom_core.analyses.recommender.study import RecommenderStudy
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.provenance import attach_provenance
from ewom_core.errors import InvalidInputError
from ewom_core.results import Figures, Result, Verdict
from ewom_core.sentiment.models.registry import resolve_model
from ewom_core.stages import Context, stage

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_EMPTY_ACCURACY_SCHEMA = {"model": pl.String, "rmse": pl.Float64}


def run_recommender(
    datasets: Mapping[DatasetKind, Dataset], options: RecommenderOptions, context: Context
) -> Result:
    """Profile and rank the products in ``datasets["posts"]``, and recommend them to authors.

    Raises ``EwomError`` if no review mentions an aspect, or if ``options`` names an unknown
    author or aspect.
    """
    return RecommenderAnalysis(datasets, options, context).result


@dataclass(frozen=True, eq=False)
class RecommenderAnalysis:
    """The stages of ``run_recommender``. Each runs when its property is first read."""

    datasets: Mapping[DatasetKind, Dataset]
    options: RecommenderOptions
    context: Context

    def with_options(self, **changes: Any) -> RecommenderAnalysis:
        """Return the analysis of the same datasets with the options in ``changes`` replaced."""
        return replace(self, options=msgspec.structs.replace(self.options, **changes))

    @cached_property
    def aspect_selection(self) -> AspectSelection:
        """The aspect options, normalized. Raises ``InvalidInputError`` if they are invalid."""
        return AspectSelection(self.options.aspect_set, normalize_aspects(self.options.aspects))

    @cached_property
    def study(self) -> RecommenderStudy:
        """The aspect opinions and product profiles of the reviews that pass the filters."""
        options, selection = self.options, self.aspect_selection
        model = resolve_model(options.model, options.model_labels)
        if model is None:
            raise InvalidInputError(
                "`model` must score clauses, got 'labels', which apply to whole reviews.",
                parameter="model",
            )
        corpus = self.context.run(
            build_review_corpus, self.datasets["posts"], model, filters=options.filters
        )
        build_study = _build_custom_study if selection.custom_aspects else _build_study
        return self.context.run(build_study, corpus, selection)

    @cached_property
    def recommender(self) -> Recommender:
        """The preference model, fitted to every rating."""
        return self.context.run(_fit_recommender, self.study)

    @cached_property
    def cross_validation(self) -> RatingCrossValidation:
        """The held-out accuracy of the five rating models."""
        return self.context.run(RecommenderStudy.evaluate_models, self.study)

    @cached_property
    def recommendations(self) -> pl.DataFrame:
        """The ``top`` products for each of ``authors``, or for the most active authors."""
        most_active = self.recommender.authors["author"][:DEFAULT_AUTHOR_COUNT]
        return self.recommender.recommend_products(
            self.options.authors or most_active.to_list(), top=self.options.top
        )

    @cached_property
    def ranking(self) -> pl.DataFrame:
        """The products in descending order of their aspect stars, averaged with ``weights``."""
        study = self.study
        weights = resolve_aspect_weights(list(study.opinions.aspects), self.options.weights)
        return rank_products(study.profiles, study.products, weights)

    @property
    def aspect_attention(self) -> pl.DataFrame:
        """How much more than others the only one of ``authors`` mentions each aspect."""
        (author,) = self.options.authors
        return self.recommender.get_aspect_attention(author)

    @property
    def figures(self) -> Figures:
        """Figures that run their stages on access. The last two require exactly one author."""
        return Figures(
            ranking=lambda: plots.plot_ranking_heatmap(self.ranking, self.study.profiles),
            accuracy=lambda: plots.plot_rmse_differences(self.cross_validation.accuracy),
            components=lambda: plots.plot_prediction_components(self.recommendations),
            attention=lambda: plots.plot_aspect_attention(self.aspect_attention),
        )

    def plot_product_profile(self, subject: str) -> Figure:
        """Plot the stars of the product ``subject`` on each aspect."""
        return plots.plot_product_profile(self.study.profiles.filter(subject=subject))

    def build_customer_verdict(self) -> Verdict:
        """State the best recommendation for the only one of ``authors``."""
        (author,) = self.options.authors
        return report.build_customer_verdict(author, self.recommendations)

    def build_product_verdict(self, subject: str) -> Verdict:
        """State the strengths and weaknesses of the product ``subject``."""
        return report.build_product_verdict(subject, self.study.profiles, self.study.products)

    def build_ranking_verdict(self) -> Verdict:
        """State which product leads ``ranking``."""
        return report.build_ranking_verdict(self.ranking, equal_weights=not self.options.weights)

    @cached_property
    def result(self) -> Result:
        """Every table. Without the data to personalize, two are empty and the verdict says why."""
        options, study, ranking = self.options, self.study, self.ranking
        top_subject, notes = ranking["subject"][0], study.notes
        frames = {"strengths": study.profiles, "ranking": ranking, "aspects": study.aspects}
        figures = {
            "ranking": partial(self.figures.__getitem__, "ranking"),
            "profile": partial(self.plot_product_profile, top_subject),
        }
        if study.personalization_error and not options.authors:
            verdict = (
                self.build_ranking_verdict()
                if ranking.height > 1
                else self.build_product_verdict(top_subject)
            )
            verdict = replace(verdict, evidence=f"{verdict.evidence} {study.personalization_error}")
            frames["recommendations"] = pl.DataFrame(schema=RECOMMENDATION_SCHEMA)
            frames["accuracy"] = pl.DataFrame(schema=_EMPTY_ACCURACY_SCHEMA)
        else:
            recommendations, validation = self.recommendations, self.cross_validation
            verdict, notes = validation.verdict, (*notes, *validation.notes)
            if not options.authors and self.recommender.authors.height > DEFAULT_AUTHOR_COUNT:
                notes += (
                    f"Recommendations are for the {DEFAULT_AUTHOR_COUNT} most active authors.",
                )
            frames = {
                "recommendations": recommendations,
                "accuracy": validation.accuracy,
                **frames,
                "tuning": validation.tuning,
            }
            figures["accuracy"] = partial(self.figures.__getitem__, "accuracy")
        if options.opinions:
            frames["opinions"] = study.build_opinion_table()
        result = Result(
            "Recommender",
            verdict,
            frames,
            self._build_settings(),
            Figures(**figures),
            notes,
            layout=report.build_recommender_sections,
        )
        # The result already has these three, under the names of their flags.
        remaining_options = msgspec.structs.replace(options, aspects={}, authors=(), weights={})
        return attach_provenance(result, remaining_options, self.datasets["posts"])

    def _build_settings(self) -> dict[str, Any]:
        """Return the model, data fingerprint, custom aspects, authors and weights of this run."""
        custom_aspects = self.aspect_selection.custom_aspects
        return {
            "model": self.study.corpus.model_name,
            "fingerprint": self.datasets["posts"].fingerprint,
            "aspect": {name: ",".join(terms) for name, terms in custom_aspects.items()},
            "author": list(self.options.authors),
            "weight": {name: f"{weight:g}" for name, weight in self.options.weights.items()},
        }


@stage("Finding opinions on the aspects", cache_size=2)
def _build_study(corpus: ReviewCorpus, selection: AspectSelection) -> RecommenderStudy:
    return RecommenderStudy(corpus, selection)


@stage("Finding opinions on your aspects", cache_size=2, private=True)
def _build_custom_study(corpus: ReviewCorpus, selection: AspectSelection) -> RecommenderStudy:
    """As ``_build_study``, but never shared between sessions: ``selection`` holds typed text."""
    return RecommenderStudy(corpus, selection)


@stage("Fitting the preference model", cache_size=1)
def _fit_recommender(study: RecommenderStudy) -> Recommender:
    return study.recommender
