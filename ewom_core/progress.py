"""Progress reporting. A ``progress`` argument of None reports nothing."""

from collections.abc import Callable, Collection, Iterator

type Progress = Callable[[int, int], None]
"""A callback that receives the units of work completed and their total."""


def iter_with_progress[T](steps: Collection[T], progress: Progress | None) -> Iterator[T]:
    """Yield each of ``steps``, after reporting the number completed to ``progress``."""
    for completed, step in enumerate(steps):
        if progress:
            progress(completed, len(steps))
        yield step


def scale_progress(progress: Progress | None, start: int, size: int, total: int) -> Progress:
    """Return a callback that maps a subtask onto ``size`` of ``total`` units, from ``start``."""

    def report_progress(completed: int, subtask_total: int) -> None:
        if progress:
            progress(start + size * completed // max(subtask_total, 1), total)

    return report_progress
