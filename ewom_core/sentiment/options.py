"""The options of scoring posts, evaluating models and training a model."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ewom_core.options import (
    MODEL_NAMES_HELP,
    DomainOption,
    ModelChoice,
    ModelLabelsOption,
    Option,
    Options,
    ScoringOptions,
)

TrainingMethod = Literal["linear", "bilstm", "transformer", "svm", "dan2"]
Pooling = Literal["max", "mean", "concat"]
FeatureVariant = Literal["paper", "profiles"]

DEFAULT_BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MIN_TEXT_COUNT = 50
"""The number of distinct labeled texts that training requires."""
MIN_CLASS_SIZE = 10
"""The number of those texts that training requires in each of two classes."""


class ScoreOptions(ScoringOptions, frozen=True, kw_only=True):
    """The options of ``run_score``."""

    scheduler: Annotated[
        str | None,
        Option("Dask scheduler", "Score on the workers of this Dask cluster.", metavar="ADDRESS"),
    ] = None


class EvaluateOptions(Options, frozen=True, kw_only=True):
    """The options of ``run_evaluate``."""

    model: Annotated[
        tuple[ModelChoice, ...],
        Option(
            "Models to compare",
            f"One or more of {MODEL_NAMES_HELP}.",
            key="compared",
            default_text="accurate",
        ),
    ] = ()
    domain: DomainOption = None
    model_labels: ModelLabelsOption = msgspec.field(default_factory=dict)


class TrainOptions(Options, frozen=True, kw_only=True):
    """The options of ``run_train``."""

    method: Annotated[
        TrainingMethod,
        Option(
            "Method",
            "The kind of model to train.",
            key="method",
            labels={
                "linear": "Linear",
                "bilstm": "BiLSTM",
                "transformer": "Transformer",
                "svm": "SVM",
                "dan2": "DAN2",
            },
        ),
    ] = "linear"
    pooling: Annotated[
        Pooling,
        Option(
            "Pooling",
            "For bilstm: how the hidden states, one for each token, become one vector.",
            key="pooling",
            labels={"max": "Maximum", "mean": "Average", "concat": "Last states"},
        ),
    ] = "max"
    base: Annotated[
        str | None,
        Option(
            "Base model",
            "For transformer: the Hugging Face model to fine-tune.",
            metavar="NAME",
            default_text=DEFAULT_BASE_MODEL,
        ),
    ] = None
    variant: Annotated[
        FeatureVariant,
        Option("Features", "For dan2 and svm: the features of the saved model. Both are scored."),
    ] = "paper"
    classes: Annotated[
        Literal[3, 5], Option("Classes", "For dan2 and svm: the number of classes.")
    ] = 3
    folds: Annotated[
        Literal[1, 5],
        Option("Folds", "For dan2 and svm: score one held-out fifth, or each fifth in turn."),
    ] = 1
    edits: Annotated[
        Path | None,
        Option("Lexicon edits", "For dan2 and svm: a file of word lists and lexicon changes."),
    ] = None
    seed: Annotated[
        int, Option("Seed", "The random seed of the split and of training.", ge=0, lt=2**63)
    ] = 0
    domain: DomainOption = None
