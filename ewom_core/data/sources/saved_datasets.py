"""Datasets saved by name in the user's data directory."""

import hashlib
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.sources.saved_format import (
    CORRUPT_ARCHIVE_ERRORS,
    read_archive,
    read_manifest,
    write_archive,
)
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list
from ewom_core.storage import get_data_directory, write_atomically

MAX_NAME_LENGTH = 100

_LOCK_TIMEOUT_SECONDS = 120


@dataclass(frozen=True, slots=True)
class SavedDatasetSummary:
    """The metadata of a saved dataset. An unreadable one has only its file name and an error."""

    name: str
    kind: DatasetKind | None = None
    row_count: int = 0
    saved_at: datetime | None = None
    simulated: bool = False
    error_message: str | None = None


def save_dataset(dataset: Dataset, name: str, *, replace: bool = False) -> None:
    """Save ``dataset`` atomically as ``name``, in which case and spacing are ignored.

    Raises ``InvalidInputError`` if the name exists and ``replace`` is false, or writing fails.
    """
    path = get_saved_dataset_path(name)
    with lock_saved_datasets():
        if path.exists() and not replace:
            raise InvalidInputError(
                f'A saved dataset is already called "{name}". Choose another name, or replace it.'
            )
        with write_atomically(path) as temporary_path:
            write_archive(dataset, " ".join(name.split()), temporary_path)


def load_saved_dataset(name: str) -> Dataset:
    """Return the dataset saved as ``name``. Raises ``InvalidInputError`` if missing or corrupt."""
    with _open_archive(_find_existing_path(name)) as archive:
        return read_archive(archive)


def list_saved_datasets() -> list[SavedDatasetSummary]:
    """Return a summary of each saved dataset, sorted by name, including unreadable ones."""
    return sorted(
        map(_read_summary, _get_datasets_directory().glob("*.ewom")),
        key=lambda saved: saved.name.casefold(),
    )


def delete_saved_dataset(name: str) -> None:
    """Delete the dataset listed as ``name``. Raises ``InvalidInputError`` if that fails."""
    with lock_saved_datasets():
        path = _find_existing_path(name)
        try:
            path.unlink()
        except OSError as error:
            raise InvalidInputError(f"Could not delete {path}: {error.strerror}.") from error


def get_saved_dataset_path(name: str) -> Path:
    """Return the path for ``name``, which need not exist.

    A digest distinguishes names, so any text is safe on any file system. Raises
    ``InvalidInputError`` if ``name`` is blank or too long.
    """
    key = unicodedata.normalize("NFC", " ".join(name.split()).casefold())
    if not 1 <= len(key) <= MAX_NAME_LENGTH:
        raise InvalidInputError(
            f"A saved dataset needs a name of 1 to {MAX_NAME_LENGTH} characters."
        )
    slug = "-".join(re.findall("[a-z0-9]+", key))[:40] or "dataset"
    digest = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:16]
    return _get_datasets_directory() / f"{slug}-{digest}.ewom"


@contextmanager
def lock_saved_datasets() -> Iterator[None]:
    """Hold the reentrant lock that serializes changes across threads and processes.

    Raises ``InvalidInputError`` after two minutes, or if the directory is not writable.
    """
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        try:
            _get_datasets_directory().mkdir(parents=True, exist_ok=True)
            lock = FileLock(
                _get_datasets_directory() / ".lock",
                timeout=_LOCK_TIMEOUT_SECONDS,
                is_singleton=True,
            )
            stack.enter_context(lock)
        except Timeout as error:
            raise InvalidInputError(
                "Another job is still saving a dataset. Try again after it."
            ) from error
        except OSError as error:
            raise InvalidInputError(
                f"Could not write to {_get_datasets_directory()}: {error.strerror}."
            ) from error
        yield


def _get_datasets_directory() -> Path:
    return get_data_directory() / "datasets"


def _find_existing_path(name: str) -> Path:
    """Return the path of the saved dataset or file ``name``, or raise ``InvalidInputError``."""
    unreadable = [path for path in _get_datasets_directory().glob("*.ewom") if path.name == name]
    for path in [get_saved_dataset_path(name), *unreadable]:
        if path.exists():
            return path
    names = [saved.name for saved in list_saved_datasets()]
    others = (
        f"The saved ones are {format_list(names, 12)}." if names else "None has been saved yet."
    )
    raise InvalidInputError(f'No saved dataset is called "{name}". {others}')


@contextmanager
def _open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Yield the zip at ``path``, converting corruption errors to ``InvalidInputError``."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except CORRUPT_ARCHIVE_ERRORS as error:
        raise InvalidInputError(
            f"The saved dataset {path.name} is damaged. Restore it from a backup, or delete it."
        ) from error


def _read_summary(path: Path) -> SavedDatasetSummary:
    """Return the summary of the dataset at ``path``, with ``error_message`` set if unreadable."""
    try:
        with _open_archive(path) as archive:
            manifest = read_manifest(archive)
            return SavedDatasetSummary(
                name=manifest.name,
                kind=manifest.dataset.kind,
                row_count=manifest.audit.rows_kept,
                saved_at=manifest.saved_at,
                simulated=manifest.dataset.simulated,
            )
    except InvalidInputError as error:
        return SavedDatasetSummary(path.name, error_message=str(error))
