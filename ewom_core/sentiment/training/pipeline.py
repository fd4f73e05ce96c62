"""The order of the stages that train a model on labeled texts and test it on held-out ones."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.provenance import attach_provenance
from ewom_core.errors import InvalidInputError, MissingExtraError
from ewom_core.formatting import format_count
from ewom_core.labels import LABELS
from ewom_core.options import Domain
from ewom_core.progress import Progress
from ewom_core.results import Figures, Result
from ewom_core.sentiment.evaluation import evaluate_models
from ewom_core.sentiment.features.edits import LexiconEdits, load_edits
from ewom_core.sentiment.features.models import FEATURE_MODELS
from ewom_core.sentiment.features.task import FeatureOptions
from ewom_core.sentiment.models.baselines import MajorityClassModel, TfidfLogisticModel
from ewom_core.sentiment.models.linear import LinearModel
from ewom_core.sentiment.models.serialization import MODEL_CLASSES, validate_model_name
from ewom_core.sentiment.models.trained import (
    ModelArrays,
    TrainedModel,
    build_training_hashes,
    load_bundled_arrays,
)
from ewom_core.sentiment.options import DEFAULT_BASE_MODEL, Pooling, TrainingMethod, TrainOptions
from ewom_core.sentiment.plots import plot_loss_curve
from ewom_core.sentiment.report import build_accuracy_sections
from ewom_core.sentiment.scoring import filter_labeled_texts, infer_domain
from ewom_core.sentiment.training.splits import LabeledSplit, split_labeled_texts
from ewom_core.stages import Context, stage
from ewom_core.text.vectors import WordVectors

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_REQUIRED_LIBRARIES = {"bilstm": ("torch",), "transformer": ("torch", "transformers", "onnx")}
_BILSTM_EPOCHS = 40
_TRANSFORMER_EPOCHS = 4
_LOSS_SAMPLE_SIZE = 2000

type _LossCallback = Callable[[int, float, float], None]
"""Receives the maximum number of epochs, the training loss and the validation loss."""


@dataclass(frozen=True, slots=True)
class EpochMetrics:
    """The losses after epoch ``number``, from 1. Training may stop before ``max_epochs``."""

    number: int
    max_epochs: int
    training_loss: float
    validation_loss: float
    elapsed_seconds: float
    """The time since training began."""

    @property
    def remaining_seconds(self) -> float:
        """The time until ``max_epochs``, at the mean duration of the epochs so far."""
        return self.elapsed_seconds / self.number * (self.max_epochs - self.number)


@dataclass(frozen=True, slots=True)
class TrainingOutput:
    """A trained model, and its accuracy beside the baselines' on the held-out texts."""

    model: TrainedModel
    result: Result


def run_train(
    datasets: Mapping[DatasetKind, Dataset],
    options: TrainOptions,
    context: Context,
    *,
    name: str,
    on_epoch: Callable[[EpochMetrics], None] | None = None,
) -> TrainingOutput:
    """Train the model ``name`` on the labeled posts in ``datasets`` that pass the filters.

    ``on_epoch`` and the errors are as for ``train_model``.
    """
    posts = datasets["posts"]
    edits = load_edits(options.edits) if options.edits else LexiconEdits()
    output = context.run(
        train_model,
        context.run(filter_labeled_texts, posts, options.filters, "Training a model"),
        method=options.method,
        name=name,
        domain=options.domain or context.run(infer_domain, posts),
        pooling=options.pooling,
        base=options.base or DEFAULT_BASE_MODEL,
        features=FeatureOptions(options.variant, options.classes, options.folds, edits),
        seed=options.seed,
        on_epoch=on_epoch,
    )
    return replace(output, result=attach_provenance(output.result, options, posts))


@stage("Training", cache_size=1, private=True)
def train_model(
    labeled_texts: pl.DataFrame,
    *,
    method: TrainingMethod,
    name: str,
    domain: Domain,
    pooling: Pooling = "max",
    vectors: WordVectors | None = None,
    base: str = DEFAULT_BASE_MODEL,
    features: FeatureOptions | None = None,
    seed: int = 0,
    on_epoch: Callable[[EpochMetrics], None] | None = None,
    progress: Progress | None = None,
) -> TrainingOutput:
    """Train a model to predict ``label`` from ``text``, and test it on a held-out fifth.

    No method starts from weights that were trained on labels, so the test is unbiased.

    Args:
        labeled_texts: The rows. Five classes are merged into three, unless ``features`` keep five.
        method: The kind of model.
        name: The model's name.
        domain: The domain in which the held-out texts are scored.
        pooling: For ``bilstm``, how the hidden states become one vector.
        vectors: For ``bilstm``, word vectors to use in place of the bundled ones.
        base: For ``transformer``, the Hugging Face name or directory of the encoder.
        features: For ``dan2`` and ``svm``, the variant, classes, folds and lexicon edits.
        seed: Seeds the split and the training.
        on_epoch: Called after each epoch. ``dan2`` and ``svm`` have no epochs.
        progress: Receives the work completed and its total.

    Raises:
        EwomError: An argument is invalid, there are too few or too many texts, or the method's
            libraries are not installed.
    """
    name = validate_model_name(name)
    if not all(find_spec(library) for library in _REQUIRED_LIBRARIES.get(method, ())):
        raise MissingExtraError(f"Training a {method} model")
    features = features or FeatureOptions()
    settings: dict[str, object] = {"method": method, "name": name, "domain": domain, "seed": seed}
    describe_result = partial(replace, title=f"Training {name}", layout=build_accuracy_sections)
    if method in FEATURE_MODELS:
        from ewom_core.sentiment.features.pipeline import fit_and_compare

        fitted, result = fit_and_compare(
            labeled_texts, features, domain=domain, method=method, seed=seed, progress=progress
        )
        return TrainingOutput(
            fitted.build_calibrated_model(method, features.variant, name),
            describe_result(result, settings=settings | features.settings),
        )
    if features != FeatureOptions():
        raise InvalidInputError(
            f"`variant`, `classes`, `folds` and `edits` are for dan2 and svm, not {method}."
        )

    split = split_labeled_texts(labeled_texts, seed=seed)
    epochs: list[EpochMetrics] = []
    start_time = time.perf_counter()

    def record_epoch(max_epochs: int, training_loss: float, validation_loss: float) -> None:
        number, seconds = len(epochs) + 1, time.perf_counter() - start_time
        epochs.append(EpochMetrics(number, max_epochs, training_loss, validation_loss, seconds))
        if on_epoch:
            on_epoch(epochs[-1])
        if progress:
            progress(number, max_epochs)

    if method == "linear":
        arrays = _fit_linear(split, domain, record_epoch)
    elif method == "bilstm":
        settings["pooling"] = pooling
        arrays = _fit_bilstm(split, vectors, pooling, seed, record_epoch)
    else:
        settings["base"] = base
        arrays = _fit_transformer(split, base, seed, record_epoch)
    hashes = build_training_hashes(pl.concat([split.training["text"], split.validation["text"]]))
    model = MODEL_CLASSES[method](name, {**arrays, **hashes})
    result = _evaluate_on_test_set(model, split, domain, epochs)
    return TrainingOutput(model, describe_result(result, settings=settings))


def plot_epoch_losses(epochs: Sequence[EpochMetrics]) -> Figure:
    """Plot the training and validation loss of ``epochs``, which may be an unfinished run's."""
    return plot_loss_curve(build_loss_table(epochs))


def build_loss_table(epochs: Sequence[EpochMetrics]) -> pl.DataFrame:
    """Return ``epoch``, ``training_loss`` and ``validation_loss``, a row for each of ``epochs``."""
    rows = [(epoch.number, epoch.training_loss, epoch.validation_loss) for epoch in epochs]
    return pl.DataFrame(rows, schema=["epoch", "training_loss", "validation_loss"], orient="row")


def _fit_linear(split: LabeledSplit, domain: Domain, on_loss: _LossCallback) -> ModelArrays:
    """Return linear weights fitted to ``split``, passing each round's losses to ``on_loss``."""
    from ewom_core.sentiment.training.linear import MAX_ROUNDS, PriorScales, fit_linear

    def estimate_loss(model: LinearModel, rows: pl.DataFrame) -> float:
        """Return the weighted cross-entropy on a systematic sample of ``rows``."""
        rows = rows.gather_every(1 + rows.height // _LOSS_SAMPLE_SIZE)
        probabilities = model.predict_probabilities(rows["text"], domain)
        likelihoods = probabilities[np.arange(rows.height), rows["class"]]
        return float(np.average(-np.log(likelihoods.clip(min=1e-12)), weights=rows["weight"]))

    def on_round(arrays: ModelArrays) -> None:
        model = LinearModel("intermediate", arrays)
        on_loss(
            MAX_ROUNDS, estimate_loss(model, split.training), estimate_loss(model, split.validation)
        )

    return fit_linear(split.training, prior_scales=PriorScales(), on_round=on_round)


def _fit_bilstm(
    split: LabeledSplit,
    vectors: WordVectors | None,
    pooling: Pooling,
    seed: int,
    on_loss: _LossCallback,
) -> ModelArrays:
    """Return BiLSTM weights fitted to ``split``, plus ``vectors`` (the bundled ones if None)."""
    from ewom_core.sentiment.training.bilstm import BiLstmNetwork, fit_bilstm

    vector_arrays = vectors.to_arrays() if vectors else load_bundled_arrays("vectors")
    # Train on the quantized vectors, which are the ones that the saved model holds.
    quantized_vectors = WordVectors.from_arrays(vector_arrays)
    network = BiLstmNetwork(quantized_vectors.to_padded_matrix(), pooling=pooling, seed=seed)
    return vector_arrays | fit_bilstm(
        network,
        quantized_vectors,
        split.training,
        split.validation,
        epochs=_BILSTM_EPOCHS,
        seed=seed,
        on_epoch=partial(on_loss, _BILSTM_EPOCHS),
    )


def _fit_transformer(
    split: LabeledSplit, base: str, seed: int, on_loss: _LossCallback
) -> ModelArrays:
    """Fine-tune ``base`` on ``split`` and return its arrays, calling ``on_loss`` per epoch."""
    from ewom_core.sentiment.training.transformer import fit_transformer

    on_epoch = partial(on_loss, _TRANSFORMER_EPOCHS)
    return fit_transformer(base, split, epochs=_TRANSFORMER_EPOCHS, seed=seed, on_epoch=on_epoch)


def _evaluate_on_test_set(
    model: TrainedModel, split: LabeledSplit, domain: Domain, epochs: list[EpochMetrics]
) -> Result:
    """Compare ``model``, named after its method, with the baselines, and add its losses."""
    candidate = copy.copy(model)
    candidate.name, candidate.use_cache = model.method, False
    test_rows = split.test.select("text", label=pl.Series(LABELS).gather(split.test["class"]))
    baselines = [TfidfLogisticModel(split.training), MajorityClassModel(split.training)]
    result = evaluate_models(test_rows, [candidate, *baselines], domain=domain)
    size_note = (
        f"Trained on {format_count(split.training.height, 'text')}, with "
        f"{split.validation.height:,} more for the validation loss. "
        f"The scores are on {split.test.height:,} others, held out."
    )
    return replace(
        result,
        frames={**result.frames, "loss": build_loss_table(epochs)},
        figures=Figures(result.figures, loss=partial(plot_epoch_losses, epochs)),
        notes=(size_note, *split.notes, *result.notes),
    )
