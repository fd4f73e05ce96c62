"""A disk cache of model outputs, keyed by model, domain and text hash. No text is stored."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from ewom_core.options import Domain
from ewom_core.sentiment.models.base import ProbabilityMatrix, SentimentModel, count_output_columns
from ewom_core.storage import get_cache_directory

DEMO_SCORES_DIRECTORY = Path(__file__).with_name("demo_scores")
"""Read-only scores of the demos' texts, so that the demos open at once on any machine."""

_KEYS_PER_QUERY = 900
_CORRUPTION_ERROR_NAMES = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


def compute_cache_keys(texts: pl.Series) -> list[bytes]:
    """Return the 12-byte BLAKE2b digest of each of the non-null ``texts``."""
    return [hashlib.blake2b(text, digest_size=12).digest() for text in texts.cast(pl.Binary)]


def build_cache_name(model: SentimentModel, domain: Domain) -> str:
    """Return the file stem of the cached outputs of ``model`` in ``domain``.

    The bundled demo scores are found by this name, so its inputs are a stored format.
    """
    digest = hashlib.sha256(
        f"{model.name}\n{model.version}\n{count_output_columns(model)}".encode()
    ).hexdigest()
    return f"{digest[:20]}-{domain}"


class ScoreCache:
    """One SQLite file per model and domain, safe against a killed or a concurrent process.

    A corrupt file or row is rebuilt as its texts are scored again. If the file cannot be used, as
    on a full or read-only disk, one warning is logged and scoring continues without it.
    """

    def __init__(self, model: SentimentModel, domain: Domain) -> None:
        name = build_cache_name(model, domain)
        self._path = get_cache_directory() / "scores" / f"{name}.sqlite"
        self._demo_scores = _load_demo_scores(DEMO_SCORES_DIRECTORY / f"{name}.parquet")
        self._column_count = count_output_columns(model)
        self._has_warned = False

    def get(self, keys: Sequence[bytes]) -> ProbabilityMatrix:
        """Return a row of ``predict_outputs`` for each of ``keys``, or NaN if none is cached."""
        rows = {key: self._demo_scores[key] for key in keys if key in self._demo_scores}
        missing_keys = iter(sorted(key for key in keys if key not in rows))
        nan_row = np.full(self._column_count, np.nan, "<f4").tobytes()
        with self._handle_storage_errors(), self._open_database() as database:
            stored_rows: dict[bytes, bytes] = {}
            while batch := list(islice(missing_keys, _KEYS_PER_QUERY)):
                query = (
                    f"SELECT * FROM scores WHERE key IN ({','.join('?' * len(batch))}) "
                    "AND typeof(value) = 'blob' AND length(value) = ?"
                )
                stored_rows.update(database.execute(query, [*batch, len(nan_row)]))
            rows |= stored_rows  # Last, so that no row of a corrupt file is used.
        packed = bytearray().join(rows.get(key, nan_row) for key in keys)
        outputs = np.frombuffer(packed, "<f4").reshape(-1, self._column_count)
        # SQLite has no checksums, so overwritten bytes show only as invalid probabilities.
        is_valid = ((outputs >= 0) & (outputs <= 1)).all(axis=1) & outputs.any(axis=1)
        outputs[~is_valid] = np.nan
        return outputs

    def put(self, keys: Sequence[bytes], probabilities: ProbabilityMatrix) -> None:
        """Store a row of ``probabilities`` for each of ``keys``, in one transaction."""
        rows = zip(keys, pack_rows(probabilities), strict=True)
        with self._handle_storage_errors(), self._open_database() as database, database:
            database.executemany("INSERT OR REPLACE INTO scores VALUES (?, ?)", rows)

    @contextmanager
    def _open_database(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection. Delete the file if it proves corrupt, so that the next creates it."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS scores "
                    "(key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID"
                )
                yield database
        except sqlite3.DatabaseError as error:
            if _is_corruption_error(error):
                self._path.unlink(missing_ok=True)
            raise

    @contextmanager
    def _handle_storage_errors(self) -> Iterator[None]:
        """Suppress ``OSError`` and ``sqlite3.Error``; warn once, except for a corrupt file."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if _is_corruption_error(error):
                return
            if not self._has_warned:
                logging.getLogger("ewom").warning(
                    "Scores are not being cached, because %s cannot be used: %s", self._path, error
                )
            self._has_warned = True


def _is_corruption_error(error: Exception) -> bool:
    """Return whether SQLite raised ``error`` because the cache file is corrupt."""
    return getattr(error, "sqlite_errorname", "").startswith(_CORRUPTION_ERROR_NAMES)


@lru_cache(maxsize=4)
def _load_demo_scores(path: Path) -> dict[bytes, bytes]:
    return dict(pl.read_parquet(path).iter_rows()) if path.exists() else {}


def pack_rows(probabilities: ProbabilityMatrix) -> list[bytes]:
    """Serialize each row of ``probabilities`` as little-endian float32, the stored format."""
    return [row.tobytes() for row in probabilities.astype("<f4")]
