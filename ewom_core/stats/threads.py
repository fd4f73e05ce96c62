"""Thread limits. On narrow matrices, parallel fits are faster than parallel linear algebra."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

from ewom_core.progress import Progress, iter_with_progress

# Each fit holds its own copy of the features.
_MAX_WORKER_COUNT = 2


def limit_to_one_thread() -> AbstractContextManager[object]:
    """Return a context manager that limits BLAS and OpenMP to one thread."""
    return _get_threadpool_controller().limit(limits=1)


def run_in_parallel[T](
    fits: Sequence[Callable[[], T]], progress: Progress | None = None
) -> Iterator[T]:
    """Yield the results of ``fits`` in order, running two at a time on one thread each."""

    def run_single_threaded(fit: Callable[[], T]) -> T:
        # OpenMP's limit holds only for the thread that sets it.
        with limit_to_one_thread():
            return fit()

    with limit_to_one_thread():
        pool = ThreadPoolExecutor(_MAX_WORKER_COUNT)
        try:
            results = pool.map(run_single_threaded, fits)
            for _ in iter_with_progress(fits, progress):
                yield next(results)
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    """Return a controller of the native libraries, including those that scikit-learn loads."""
    import sklearn.cluster  # noqa: F401

    return ThreadpoolController()
