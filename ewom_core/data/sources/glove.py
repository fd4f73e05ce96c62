"""GloVe, from the files that gensim's downloader serves.

``gensim.downloader.load`` also fetches a Python script and runs it, and takes each checksum
from the same server. Here only the vectors are fetched, and the checksums are fixed.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from ewom_core.data.sources.services import (
    TIMEOUT_SECONDS,
    build_http_error,
    build_invalid_response_error,
    get_http_status,
)
from ewom_core.progress import Progress
from ewom_core.storage import get_cache_directory, write_atomically
from ewom_core.text.vector_files import read_vectors
from ewom_core.text.vectors import WordVectors

GENSIM_DATA_URL = "https://github.com/RaRe-Technologies/gensim-data/releases/download"


@dataclass(frozen=True, slots=True)
class GloveRelease:
    """One gzipped file of vectors in the gensim-data repository."""

    name: str
    size_bytes: int
    md5: str

    @property
    def path(self) -> Path:
        """The file's location in the cache directory, whether or not it is downloaded."""
        return get_cache_directory() / "vectors" / f"{self.name}.gz"


GLOVE_RELEASES = {
    "GloVe 50": GloveRelease(
        "glove-wiki-gigaword-50", 69_182_535, "c289bc5d7f2f02c6dc9f2f9b67641813"
    ),
    "GloVe 100": GloveRelease(
        "glove-wiki-gigaword-100", 134_300_434, "40ec481866001177b8cd4cb0df92924f"
    ),
}
"""Pennington, Socher and Manning's vectors from six billion words of Wikipedia and news."""


def load_glove(release: GloveRelease, *, progress: Progress | None = None) -> WordVectors:
    """Load the vectors of ``release``, downloading them unless they are cached.

    ``progress`` receives byte counts. Raises ``ServiceError`` if the download fails or its
    checksum does not match.
    """
    if not release.path.exists():
        with write_atomically(release.path) as temporary_path:
            _download_release(release, temporary_path, progress)
    return read_vectors(release.path.read_bytes())


def _download_release(release: GloveRelease, target: Path, progress: Progress | None) -> None:
    """Stream ``release`` to ``target``, passing downloaded and total bytes to ``progress``.

    Raises ``ServiceError`` if the request fails or the MD5 checksum differs.
    """
    import requests

    url = f"{GENSIM_DATA_URL}/{release.name}/{release.name}.gz"
    digest = hashlib.md5(usedforsecurity=False)
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            with target.open("wb") as file:
                for chunk in response.iter_content(1 << 18):
                    digest.update(chunk)
                    file.write(chunk)
                    if file.tell() > release.size_bytes:
                        break
                    if progress:
                        progress(file.tell(), release.size_bytes)
    except requests.RequestException as error:
        raise build_http_error("GitHub", get_http_status(error)) from error
    if digest.hexdigest() != release.md5:
        raise build_invalid_response_error("GitHub", "a file that does not match GloVe's checksum")
