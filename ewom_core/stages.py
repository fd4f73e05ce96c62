"""The slow steps of a pipeline, and the context through which a pipeline calls them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ewom_core.progress import Progress


@dataclass(frozen=True, slots=True)
class StageInfo:
    """How the dashboard runs a stage. ``stage`` describes the fields."""

    label: str
    cache_size: int
    private: bool
    reports_progress: bool


_STAGES: dict[Callable[..., Any], StageInfo] = {}


def stage[F: Callable[..., Any]](
    label: str, *, cache_size: int = 4, private: bool = False
) -> Callable[[F], F]:
    """Register a module-level function or a method as a stage, and return it unchanged.

    The result of a stage must depend on its arguments alone, because they form its cache key.

    Args:
        label: The text of the progress bar.
        cache_size: The number of results that one dashboard session keeps.
        private: Never share the result between sessions: it is mutable, or holds typed text.
    """

    def register_stage(function: F) -> F:
        reports_progress = "progress" in _list_parameter_names(function)
        _STAGES[function] = StageInfo(label, cache_size, private, reports_progress)
        return function

    return register_stage


def get_stage_info(function: Callable[..., Any]) -> StageInfo:
    """Return what ``stage`` registered for ``function``. Raises ``KeyError`` if it is no stage."""
    return _STAGES[function]


def _list_parameter_names(function: Callable[..., Any]) -> list[str]:
    # inspect.signature would evaluate annotations that name TYPE_CHECKING imports.
    arguments = inspect.getargs(function.__code__)
    return arguments.args


class Context:
    """Runs each stage directly, reporting to ``progress``. The dashboard's subclass caches."""

    caches_results = False
    """Whether a stage's result outlives the run, so that work on unfiltered data pays off."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._progress = progress

    def run[**P, T](self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Return the result of the stage ``function``, passing ``progress`` if it accepts it."""
        if get_stage_info(function).reports_progress:
            kwargs["progress"] = self._progress
        return function(*args, **kwargs)
