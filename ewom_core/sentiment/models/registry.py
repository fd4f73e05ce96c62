"""Loading of models by name, and the training cutoff date of each built-in model."""

import copy
from collections.abc import Iterable, Mapping
from datetime import date
from functools import cache
from pathlib import Path

from ewom_core.errors import InvalidInputError
from ewom_core.options import ModelChoice
from ewom_core.sentiment.models.base import SentimentModel

DEFAULT_MODEL = "accurate"
BUILTIN_MODELS = ("accurate", "fast", "bilstm", "vader")
LABELS_PSEUDO_MODEL = "labels"
"""The name that selects each post's own label in place of a model's prediction."""


def load_model(name: str, *, labels: Mapping[str, str] | None = None) -> SentimentModel:
    """Load ``name``: a built-in model, ``hf:NAME``, a Hugging Face directory or a saved file.

    ``labels`` maps a Hugging Face model's unnamed classes to sentiment labels. Raises
    ``InvalidInputError`` if ``name`` is none of these, or the model cannot be opened.
    """
    if name.lower() in BUILTIN_MODELS:
        return _load_builtin_model(name.lower())
    if name == LABELS_PSEUDO_MODEL:
        raise InvalidInputError(
            f"`model` must be a model of text here, got {name!r}, the file's own labels."
        )
    if name.startswith("hf:") or (name and Path(name).is_dir()):
        from ewom_core.sentiment.models.huggingface import load_huggingface

        return load_huggingface(name.removeprefix("hf:"), labels=labels)
    if Path(name).is_file():
        from ewom_core.sentiment.models.serialization import deserialize_model

        return deserialize_model(Path(name).read_bytes())
    raise InvalidInputError(
        f"There is no model “{name}”. `model` must be {', '.join(BUILTIN_MODELS)}, "
        f"{LABELS_PSEUDO_MODEL}, hf:NAME or the path of a saved model."
    )


def resolve_model(
    choice: ModelChoice | None, labels: Mapping[str, str] | None = None
) -> SentimentModel | None:
    """Return the model that ``choice`` is or names, or None for the file's own labels.

    A ``choice`` of None is ``DEFAULT_MODEL``. ``labels`` is as for ``load_model``.
    """
    if isinstance(choice, SentimentModel):
        return choice
    name = str(choice or DEFAULT_MODEL)
    return None if name.lower() == LABELS_PSEUDO_MODEL else load_model(name, labels=labels or None)


def resolve_models(
    choices: Iterable[ModelChoice | None], labels: Mapping[str, str] | None = None
) -> list[SentimentModel | None]:
    """Resolve ``choices`` without duplicates, numbering distinct models that share a name."""
    resolved = [resolve_model(choice, labels) for choice in choices]
    models: dict[str, SentimentModel | None] = {}
    for model in {each and (each.name, each.version): each for each in resolved}.values():
        name = model.name if model else LABELS_PSEUDO_MODEL
        if model and name in models:
            model = copy.copy(model)
            model.name = name = f"{name} ({len(models) + 1})"
        models[name] = model
    return list(models.values())


@cache
def _load_builtin_model(name: str) -> SentimentModel:
    """Load and cache "accurate", "fast" or "bilstm"; any other ``name`` loads VADER."""
    if name == "accurate":
        from ewom_core.sentiment.models.accurate import AccurateModel

        return AccurateModel()
    if name == "fast":
        from ewom_core.sentiment.models.linear import load_fast_model

        return load_fast_model()
    if name == "bilstm":
        from ewom_core.sentiment.models.bilstm import load_bilstm

        return load_bilstm()
    from ewom_core.sentiment.models.vader import VaderModel

    return VaderModel()


# The date of each model's latest training text, or the year's end if a dataset gives only a year.
# The labeled posts end in 2022, the unlabeled app reviews in November 2025, and VADER's lexicon
# dates from 2014.
TRAINING_CUTOFF_DATES = {
    "accurate": date(2025, 11, 28),
    "bilstm": date(2022, 12, 31),
    "fast": date(2022, 12, 31),
    "vader": date(2014, 12, 31),
}


def format_look_ahead_warning(model: str, first_tested: date) -> str | None:
    """Return a warning if ``model`` may be trained on texts from ``first_tested`` or later.

    Such a model may know how events turned out, which no trader could (look-ahead bias). Return
    None if its training cutoff is earlier.
    """
    risk = "so it may read them with hindsight that no trader had."
    if model == LABELS_PSEUDO_MODEL:
        return "If the file's labels were given after prices had moved, they may hold hindsight."
    cutoff = TRAINING_CUTOFF_DATES.get(model)
    if cutoff is None:
        return f"The model “{model}” may have learnt from texts later than these posts, {risk}"
    if cutoff < first_tested:
        return None
    return (
        f"The model “{model}” learnt from texts as late as {cutoff:%Y}, and these posts start in "
        f"{first_tested:%B %Y}, {risk}"
    )
