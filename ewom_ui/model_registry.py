"""The models that a session can select: the built-in ones, and those it trained or loaded."""

from ewom_core.errors import InvalidInputError
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.sentiment.models.registry import BUILTIN_MODELS, LABELS_PSEUDO_MODEL, load_model
from ewom_ui.state import get_state


def get_custom_models() -> dict[str, SentimentModel]:
    """Return the session's own models by name. Deleting an entry removes the model."""
    return get_state().custom_models


def list_model_names() -> list[str]:
    """Return the names of the built-in models, then those of the session's own."""
    return [*BUILTIN_MODELS, *get_custom_models()]


def get_model(name: str) -> SentimentModel:
    """Return the model ``name``, which must be one of ``list_model_names``."""
    return get_custom_models().get(name) or load_model(name)


def validate_model_name(name: str) -> None:
    """Raise ``InvalidInputError`` if ``name`` is empty, built in, or in use in this session."""
    is_reserved = name.lower() in (*BUILTIN_MODELS, LABELS_PSEUDO_MODEL)
    if not name.strip() or is_reserved or name in get_custom_models():
        raise InvalidInputError(
            f"The name “{name}” is empty or taken. Choose another, or remove that model."
        )


def add_model(model: SentimentModel) -> None:
    """Add ``model`` to the session, after ``validate_model_name``."""
    validate_model_name(model.name)
    get_custom_models()[model.name] = model
