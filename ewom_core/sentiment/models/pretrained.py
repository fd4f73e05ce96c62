"""Download and loading of Hugging Face models, without remote code or pickles."""

import json
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ewom_core.errors import InvalidInputError, MissingExtraError, ServiceError

MODEL_FILE_PATTERNS = ("*.json", "*.safetensors", "*.txt", "*.model")

# transformers changes torch's default dtype, among other globals, while it loads a model.
_LOAD_LOCK = threading.Lock()


def resolve_model_directory(name: str) -> Path:
    """Return the local directory ``name``, or else download ``owner/name[@revision]`` to one.

    Raises ``InvalidInputError`` if there is no such model, ``ServiceError`` if the download fails,
    and ``MissingExtraError`` without torch and transformers.
    """
    if not all(find_spec(library) for library in ("torch", "transformers")):
        raise MissingExtraError("A Hugging Face model")
    if name and Path(name).is_dir():
        return Path(name)

    from huggingface_hub import errors, snapshot_download

    repository, _, revision = name.partition("@")
    try:
        return Path(
            snapshot_download(
                repository,
                revision=revision or None,
                allow_patterns=list(MODEL_FILE_PATTERNS),
                ignore_patterns="*/*",
            )
        )
    except (
        errors.HFValidationError,
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
    ) as error:
        raise InvalidInputError(
            f"{name!r} is neither a directory nor a readable Hugging Face model. Check the "
            "spelling (owner/name). For a private or gated model, run: hf auth login"
        ) from error
    # huggingface_hub propagates its HTTP library's exceptions, which vary by release.
    except Exception as error:
        raise ServiceError(
            f"Could not download {name} from Hugging Face, and this computer has no copy. "
            "Check the name and your connection, or choose a built-in model."
        ) from error


def load_pretrained(directory: Path, name: str, *, class_name: str) -> tuple[Any, Any, set[str]]:
    """Return the network in ``directory``, its tokenizer and the names of its missing weights.

    ``class_name`` is a transformers auto class, and ``name`` names the model in messages. Raises
    ``InvalidInputError`` if the model is incomplete, or needs custom code or pickled weights.
    """
    import transformers

    if not (directory / "config.json").is_file():
        raise InvalidInputError(f"{name} has no config.json, so it is not a transformers model.")
    safe_options = {"trust_remote_code": False, "local_files_only": True}
    try:
        _require_safetensors(directory, name)
        with _LOAD_LOCK:
            network, loading_info = getattr(transformers, class_name).from_pretrained(
                directory,
                use_safetensors=True,
                dtype="float32",
                output_loading_info=True,
                **safe_options,
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(directory, **safe_options)
    except InvalidInputError:
        raise
    # Each architecture and file reader raises its own exception classes.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InvalidInputError(
            f"Could not open {name}. It must be complete, and need no custom code. "
            f"The cause: {cause}"
        ) from error
    # Without tokenizer files, transformers builds an empty one that maps every word to unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InvalidInputError(f"{name} has no tokenizer. Save the tokenizer beside the model.")
    return network, tokenizer, set(loading_info["missing_keys"])


def select_device() -> Any:
    """Return the available accelerator as a ``torch.device``, or else the CPU."""
    import torch

    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def _require_safetensors(directory: Path, name: str) -> None:
    """Reject weight files of other formats, which transformers would unpickle."""
    configured_file = json.loads((directory / "config.json").read_bytes()).get(
        "transformers_weights"
    )
    weight_files = [configured_file.removesuffix(".index.json")] if configured_file else []
    for index in directory.rglob("*.safetensors.index.json"):
        weight_files += json.loads(index.read_bytes())["weight_map"].values()
    names_other_format = not all(file.endswith(".safetensors") for file in weight_files)
    if names_other_format or not any(directory.glob("*.safetensors")):
        raise InvalidInputError(
            f"The weights of {name} are not .safetensors files. Other formats can run code when "
            "opened. Choose another model, or a revision that has them (NAME@REVISION)."
        )
