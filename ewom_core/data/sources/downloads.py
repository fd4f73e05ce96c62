"""Download and caching of the catalog's files."""

import logging
import multiprocessing
import shutil
import sys
import zipfile
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from ewom_core.data.sources.services import (
    TIMEOUT_SECONDS,
    build_connection_error,
    build_http_error,
    build_invalid_response_error,
    get_http_status,
)
from ewom_core.errors import InvalidInputError, ServiceError
from ewom_core.storage import get_cache_directory, write_atomically

GITHUB_URL = "https://raw.githubusercontent.com"
KAGGLE_TIMEOUT_SECONDS = 300


@dataclass(frozen=True, slots=True)
class GitHubFile:
    """A file at one commit. With ``member``, the checksum is that of a file inside this zip."""

    repo: str
    commit: str
    path: str
    sha256: str
    member: str | None = None

    def fetch_file(self) -> Path:
        """Return the cached file's path, downloading it if needed. Raises ``ServiceError``."""
        import pooch
        import requests

        pooch.get_logger().setLevel(logging.WARNING)
        url = f"{GITHUB_URL}/{self.repo}/{self.commit}/{quote(self.path)}"
        directory = get_cache_directory() / "catalog" / self.sha256[:16]
        name = Path(self.member or self.path).name
        try:
            return Path(
                pooch.retrieve(url, self.sha256, name, directory, downloader=self._download_file)
            )
        except requests.RequestException as error:
            raise build_http_error("GitHub", get_http_status(error)) from error
        except OSError as error:
            raise InvalidInputError(
                f"Could not write to {directory}: {error.strerror or error}."
            ) from error
        except (ValueError, zipfile.BadZipFile, KeyError) as error:
            raise ServiceError(
                f"The download of {name} does not match its checksum, so it was not used. "
                "A proxy or a sign-in page may have replaced it; try again on another network."
            ) from error

    def _download_file(self, url: str, output: str, registry: object) -> None:
        """Download ``url`` to ``output`` for pooch, keeping only the zip ``member`` if set."""
        import pooch

        pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=65_536)(url, output, registry)
        if self.member:
            with zipfile.ZipFile(output) as archive:
                content = archive.read(self.member)
            Path(output).write_bytes(content)


@dataclass(frozen=True, slots=True)
class KaggleFile:
    """A file of a public Kaggle dataset."""

    dataset: str
    path: str

    def fetch_file(self) -> Path:
        """Return the cached file's path, downloading it if needed. Raises ``ServiceError``."""
        # A separate copy opens offline: kagglehub queries the latest version before its cache.
        path = get_cache_directory() / "catalog" / self.dataset / self.path
        if not path.exists():
            with (
                write_atomically(path) as temporary_path,
                TemporaryDirectory(ignore_cleanup_errors=True) as directory,
            ):
                shutil.copyfile(self._download_file(directory), temporary_path)
                # There is no checksum, and an empty file or a sign-in page must not be cached.
                with temporary_path.open("rb") as file:
                    if file.read(1_024).lstrip()[:1] in (b"", b"<"):
                        raise build_invalid_response_error("Kaggle", "an empty file or a web page")
        return path

    def _download_file(self, directory: str) -> str:
        """Download into ``directory`` and return the file's path. Raises ``ServiceError``."""
        import kagglehub
        import requests

        # It logs and prints to standard output, which belongs to the command's result. And it
        # sets no timeout, so it runs in a thread that can be abandoned.
        logging.getLogger("kagglehub").setLevel(logging.CRITICAL)
        download = partial(
            kagglehub.dataset_download, self.dataset, self.path, output_dir=directory
        )
        try:
            with redirect_stdout(sys.stderr), ThreadPool(1) as pool:
                return pool.apply_async(download).get(KAGGLE_TIMEOUT_SECONDS)
        except multiprocessing.TimeoutError as error:
            raise build_connection_error("Kaggle") from error
        except requests.RequestException as error:
            raise build_http_error("Kaggle", get_http_status(error)) from error
        except Exception as error:  # kagglehub's own errors share no base class.
            raise build_invalid_response_error("Kaggle") from error
