"""The directories in which eWOM Lab keeps files, and atomic writes."""

import errno
import os
import re
import shutil
import sys
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from ewom_core.errors import InvalidInputError

if TYPE_CHECKING:
    from filelock import BaseFileLock

# On Windows, Polars reports Win32 error codes, not errno values.
_WINDOWS_ERRNOS = {5: errno.EACCES, 32: errno.EACCES, 39: errno.ENOSPC, 112: errno.ENOSPC}


class LockedDirectory:
    """A new hidden directory in ``parent``, deleted on ``delete``, garbage collection or exit.

    It is locked meanwhile, so ``delete_stale_directories`` can tell it from a killed run's.
    """

    def __init__(self, parent: Path) -> None:
        self.path = parent / f".ewom-{uuid.uuid4().hex}"
        self.delete = weakref.finalize(self, _delete_directory, self.path, _acquire_lock(self.path))
        self.path.mkdir(mode=0o700)


def delete_stale_directories(parent: Path) -> None:
    """Delete each ``LockedDirectory`` in ``parent`` whose process was killed."""
    for lock_path in parent.glob(f".ewom-{'[0-9a-f]' * 32}.lock"):
        with suppress(OSError):  # A held lock raises TimeoutError.
            directory = lock_path.with_suffix("")
            _delete_directory(directory, _acquire_lock(directory))


def _acquire_lock(directory: Path) -> BaseFileLock:
    """Acquire and return the file lock beside ``directory``. Raise ``TimeoutError`` if held."""
    from filelock import FileLock

    # The garbage collector may release it in any thread.
    lock = FileLock(f"{directory}.lock", timeout=0, thread_local=False)
    lock.acquire()
    return lock


def _delete_directory(directory: Path, lock: BaseFileLock) -> None:
    """Delete ``directory``, release ``lock``, and remove the lock file if deletion succeeded."""
    # Windows refuses to delete an open file. The lock file then stays, so the next run retries.
    shutil.rmtree(directory, ignore_errors=True)
    lock.release()
    if not directory.exists():
        with suppress(OSError):
            Path(lock.lock_file).unlink()


def get_cache_directory() -> Path:
    """Return the directory for files that can be recomputed or downloaded again."""
    return Path(os.environ.get("EWOM_CACHE_DIR") or platformdirs.user_cache_dir("ewom-lab"))


def get_data_directory() -> Path:
    """Return the directory for files that the user saved."""
    return Path(os.environ.get("EWOM_DATA_DIR") or platformdirs.user_data_dir("ewom-lab"))


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces ``path`` only if the block succeeds.

    Raises ``InvalidInputError`` for an operating system error, such as a full disk.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        delete_stale_directories(path.parent)
        directory = LockedDirectory(path.parent)
        try:
            yield directory.path / path.name
            (directory.path / path.name).replace(path)
        finally:
            directory.delete()
    except Exception as error:
        if cause := find_os_error(error):
            raise InvalidInputError(
                f"Could not write {path}: {cause.strerror or cause}."
            ) from error
        raise


def find_os_error(error: BaseException) -> OSError | None:
    """Return the operating system's error behind ``error``, or None if there is none.

    Polars reports only the error code, inside its message. XlsxWriter wraps the ``OSError``.
    """
    if match := re.search(r"\(os error (\d+)\)", str(error)):
        code = int(match[1])
        if sys.platform == "win32":
            code = _WINDOWS_ERRNOS.get(code, errno.EIO)
        return OSError(code, os.strerror(code))
    return next((cause for cause in (error, *error.args) if isinstance(cause, OSError)), None)
