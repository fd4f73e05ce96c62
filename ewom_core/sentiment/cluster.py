"""Scoring on a Dask cluster. Workers predict partitions; reading and caching stay local."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ewom_core.errors import EwomError, InvalidInputError, MissingExtraError, ServiceError
from ewom_core.options import Domain
from ewom_core.sentiment.models.base import (
    ProbabilityMatrix,
    SentimentModel,
    SupportsDetails,
    predict_outputs,
)
from ewom_core.sentiment.models.registry import load_model

if TYPE_CHECKING:
    from distributed import Client, Future

TIMEOUT_SECONDS = 20.0
"""How long to wait for the scheduler, and for a worker when it has none."""

# Several partitions per thread balance the load between fast and slow workers.
_PARTITIONS_PER_THREAD = 4


@dataclass(frozen=True, slots=True)
class _ModelReference:
    """The arguments with which a worker loads a model, and the ``version`` that it must have."""

    name: str
    labels: tuple[tuple[str, str], ...]
    version: str


@contextmanager
def open_cluster_model(
    address: str, name: str, labels: Mapping[str, str] | None = None
) -> Iterator[SentimentModel]:
    """Yield a proxy of the model ``name`` that predicts on the Dask scheduler at ``address``.

    Each worker calls ``load_model`` with ``name`` and ``labels``. Raises ``ServiceError`` if no
    scheduler or worker responds in ``TIMEOUT_SECONDS``, and ``MissingExtraError`` without Dask.
    """
    if not find_spec("distributed"):
        raise MissingExtraError("Scoring on a cluster", extra="cluster")
    from distributed import Client

    local_model = load_model(name, labels=labels or None)
    try:
        client = Client(address, timeout=TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ServiceError(
            f"No Dask scheduler answered at {address}. Use the address that `dask scheduler` "
            "prints, such as tcp://10.0.0.5:8786.",
            parameter="scheduler",
        ) from error
    with client:
        has_details = isinstance(local_model, SupportsDetails)
        proxy_class = _DetailedClusterModel if has_details else _ClusterModel
        reference = _ModelReference(name, tuple((labels or {}).items()), local_model.version)
        yield proxy_class(client, local_model, reference)


class _ClusterModel(SentimentModel):
    """A model whose predictions run on the workers of ``client``."""

    def __init__(
        self, client: Client, local_model: SentimentModel, reference: _ModelReference
    ) -> None:
        self.name, self.version, self.use_cache = (
            local_model.name,
            local_model.version,
            local_model.use_cache,
        )
        self._client, self._reference = client, reference
        self._thread_count = self._wait_for_workers()
        self.checkpoint_size = local_model.checkpoint_size * self._thread_count

    def predict_probabilities(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        return self._predict_partitions(texts, domain)[:, :3]

    def _predict_partitions(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        """Score ``texts`` in partitions on the workers, and return all outputs in input order.

        An ``EwomError`` propagates; any other exception is raised as ``ServiceError``.
        """
        partition_size = max(
            1, math.ceil(len(texts) / (self._thread_count * _PARTITIONS_PER_THREAD))
        )
        futures = [
            self._client.submit(
                _score_partition,
                texts.slice(start, partition_size),
                domain,
                self._reference,
                pure=False,
            )
            for start in range(0, max(1, len(texts)), partition_size)
        ]
        try:
            return np.concatenate([self._wait_for_result(future) for future in futures])
        except EwomError:
            raise
        except Exception as error:  # Workers can raise any exception class.
            raise ServiceError(
                f"The cluster could not score the texts ({type(error).__name__}: {error}). Its "
                "scheduler and workers need this version of eWOM Lab. Run again to resume."
            ) from error

    def _wait_for_result(self, future: Future) -> ProbabilityMatrix:
        """Return the result of ``future``, or raise ``ServiceError`` if no worker is left.

        Dask reassigns a dead worker's partitions, but would wait forever with no workers.
        """
        while True:
            try:
                return future.result(timeout=TIMEOUT_SECONDS)
            except TimeoutError:
                self._wait_for_workers()

    def _wait_for_workers(self) -> int:
        """Return the workers' total thread count, waiting up to ``TIMEOUT_SECONDS`` for one."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (thread_count := sum(self._client.nthreads().values())):
            if time.monotonic() > deadline:
                raise ServiceError(
                    "The cluster has no workers. Start some with `dask worker ADDRESS`, and run "
                    "again to resume."
                )
            time.sleep(0.2)
        return thread_count


class _DetailedClusterModel(_ClusterModel):
    """The proxy of a model that implements ``SupportsDetails``."""

    def predict_with_details(self, texts: pl.Series, domain: Domain) -> ProbabilityMatrix:
        return self._predict_partitions(texts, domain)


def _score_partition(
    texts: pl.Series, domain: Domain, reference: _ModelReference
) -> ProbabilityMatrix:
    return predict_outputs(_load_worker_model(reference), texts, domain)


@lru_cache(maxsize=2)
def _load_worker_model(reference: _ModelReference) -> SentimentModel:
    """Load and cache the model that ``reference`` names.

    Raises ``InvalidInputError`` if this worker cannot load it, or has another version.
    """
    try:
        model = load_model(reference.name, labels=dict(reference.labels) or None)
    except EwomError as error:
        raise InvalidInputError(f"A worker could not load the model. {error}") from None
    if model.version != reference.version:
        raise InvalidInputError(
            f"A worker's {reference.name!r} has other weights: version {model.version}, "
            f"expected {reference.version}. Install the same model on every machine."
        )
    return model
