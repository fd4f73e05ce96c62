"""The order of the stages that compare DAN2 and the SVM with the baselines.

``ewom train`` and the Feature engineering page both run them through ``FeatureAnalysis``.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import polars as pl

from ewom_core.data.dataset import Dataset
from ewom_core.data.provenance import attach_provenance
from ewom_core.options import Domain
from ewom_core.progress import Progress, scale_progress
from ewom_core.results import Figures, Result
from ewom_core.sentiment.features import plots, tracing
from ewom_core.sentiment.features.baselines import BaselinePredictions, predict_baselines
from ewom_core.sentiment.features.dan2 import Dan2Classifier
from ewom_core.sentiment.features.edits import LexiconEdits
from ewom_core.sentiment.features.fitting import FittedFold, fit_fold, predict_test_folds
from ewom_core.sentiment.features.report import build_comparison_result
from ewom_core.sentiment.features.svm import FittedSvm
from ewom_core.sentiment.features.task import ClassificationTask, FeatureOptions, prepare_task
from ewom_core.sentiment.options import TrainOptions
from ewom_core.stages import Context, stage

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def fit_and_compare(
    labeled_texts: pl.DataFrame,
    options: FeatureOptions,
    *,
    domain: Domain,
    method: str = "dan2",
    seed: int = 0,
    progress: Progress | None = None,
) -> tuple[FittedFold, Result]:
    """Run every stage of ``FeatureAnalysis`` directly, and return its ``fitted`` and ``result``.

    Raises ``EwomError`` if ``labeled_texts`` has too few texts, classes or frequent words.
    """
    first_half, second_half = (scale_progress(progress, start, 500, 1000) for start in (0, 500))
    analysis = FeatureAnalysis(labeled_texts, options, domain, Context(first_half), method, seed)
    fitted, _ = analysis.fitted, analysis.baselines
    analysis.context = Context(second_half)
    return fitted, analysis.result


@dataclass(eq=False)
class FeatureAnalysis:
    """The stages from ``text`` and ``label`` to the comparison. Each runs when first read."""

    labeled_texts: pl.DataFrame
    options: FeatureOptions
    domain: Domain
    """The domain in which the built-in baseline models score."""
    context: Context
    method: str = "dan2"
    """The classifier that the verdict describes first: ``dan2`` or ``svm``."""
    seed: int = 0

    @classmethod
    def from_train_options(
        cls,
        labeled_texts: pl.DataFrame,
        options: TrainOptions,
        edits: LexiconEdits,
        domain: Domain,
        context: Context,
    ) -> Self:
        """Return the analysis that ``ewom train`` runs for ``options``.

        ``edits`` replaces the file ``options.edits``, and ``domain`` is the resolved domain.
        """
        features = FeatureOptions(options.variant, options.classes, options.folds, edits)
        return cls(labeled_texts, features, domain, context, options.method, options.seed)

    @cached_property
    def task(self) -> ClassificationTask:
        """The distinct texts with their classes and folds."""
        classes = self.options.classes
        return self.context.run(prepare_task, self.labeled_texts, classes=classes, seed=self.seed)

    @cached_property
    def fitted(self) -> FittedFold:
        """The five feature stages, fitted without the first test fold."""
        edits = self.options.edits
        fit_stages = fit_fold if edits.is_default else _fit_edited_fold
        return self.context.run(fit_stages, self.task, self.options.test_folds[0], edits)

    @cached_property
    def dan2(self) -> Dan2Classifier:
        """DAN2, fitted to the selected variant's features in ``fitted``."""
        return self.context.run(FittedFold.fit_dan2, self.fitted, self.options.variant)

    @cached_property
    def svm(self) -> FittedSvm:
        """The SVM, fitted to the selected variant's features in ``fitted``."""
        return self.context.run(FittedFold.fit_svm, self.fitted, self.options.variant)

    @cached_property
    def baselines(self) -> BaselinePredictions:
        """The baselines' predictions for the test folds. They do not depend on the edits."""
        return self.context.run(predict_baselines, self.task, self.options.test_folds, self.domain)

    @cached_property
    def result(self) -> Result:
        """The scores of both classifiers, on both variants' features, and of the baselines."""
        fitted, baselines = self.fitted, self.baselines
        predictions = self.context.run(predict_test_folds, fitted, self.options.test_folds)
        return self.context.run(
            build_comparison_result, fitted, predictions, baselines, self.options, self.method
        )

    @property
    def figures(self) -> Figures:
        """Figures of the stages in ``fitted`` and of DAN2's layers. None waits for ``result``."""
        fitted, stages = self.fitted, self.fitted.stages
        return Figures(
            document_frequency=lambda: plots.plot_document_frequency(
                stages.words, stages.min_document_frequency
            ),
            affinity=lambda: plots.plot_phrase_affinity(stages.phrases),
            valence=lambda: plots.plot_valence_shifts(stages.features),
            information_gain=lambda: plots.plot_information_gain(
                stages.lexicon_table, stages.statistics.gain_thresholds.tolist()
            ),
            layers=lambda: plots.plot_layer_errors(
                fitted.build_layer_error_table(self.options.variant)
            ),
        )

    def plot_confusion_matrix(self, model: str) -> Figure:
        """Plot the confusion matrix of ``model``, a name in the tables of ``result``."""
        return plots.plot_confusion_matrix(self.result.frames["confusion"].filter(model=model))

    def plot_feature_vector(self, trace: tracing.Dan2Trace) -> Figure:
        """Plot the feature vector in ``trace``, a result of ``trace_text``."""
        is_signed = self.options.variant == "paper"
        return plots.plot_feature_vector(trace.feature_vector, signed=is_signed)

    def trace_text(self, text: str) -> tracing.Dan2Trace:
        """Return DAN2's intermediate values for ``text``, as ``tracing.trace_text`` does."""
        _ = self.dan2  # Fits the network as a stage, so that a slow fit shows progress.
        return tracing.trace_text(text, self.fitted, self.options.variant)

    def build_prediction_table(self) -> pl.DataFrame:
        """Return each text of the first test fold with its labels and its feature vector."""
        return tracing.build_prediction_table(self.fitted, self.options.variant)

    def build_training_result(self, train_options: TrainOptions, posts: Dataset) -> Result:
        """Return ``result`` with the settings and provenance that ``ewom train`` gives it."""
        settings = {"name": f"my {self.method}", "domain": self.domain}
        return attach_provenance(replace(self.result, settings=settings), train_options, posts)


@stage("Running the five stages", private=True)
def _fit_edited_fold(task: ClassificationTask, fold: int, edits: LexiconEdits) -> FittedFold:
    """As ``fit_fold``, but never shared between sessions: ``edits`` holds typed text."""
    return fit_fold(task, fold, edits)
