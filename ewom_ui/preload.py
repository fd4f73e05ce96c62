"""Imports scikit-learn in the background, so that pages which fit models open sooner."""

from functools import cache
from importlib import import_module
from threading import Event, Thread

_MODULES = ("sklearn.ensemble", "sklearn.cluster", "sklearn.decomposition")

_idle = Event()
_idle.set()


@cache
def start_preloading() -> None:
    """Start the imports in a new thread, on the first call only."""
    _idle.clear()
    Thread(target=_import_modules).start()


def wait_for_preloading() -> None:
    """Block until the imports end: two threads must not import one package at once."""
    _idle.wait()


def _import_modules() -> None:
    """Import ``_MODULES``, then set the ``_idle`` event, even if an import fails."""
    try:
        for module in _MODULES:
            import_module(module)
    finally:
        _idle.set()
