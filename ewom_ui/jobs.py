"""Runs each stage in a background thread, with a progress bar, and caches its result."""

import os
import sys
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future, wait
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

import streamlit as st
from cachetools import LRUCache

from ewom_core.formatting import format_duration
from ewom_core.progress import Progress
from ewom_core.sentiment.scoring import score_posts
from ewom_core.stages import Context, get_stage_info
from ewom_ui import access, state
from ewom_ui.cache_keys import KeyBuilder
from ewom_ui.components.messages import escape_markdown
from ewom_ui.streamlit_internals import is_script_thread

_PROGRESS_DELAY_SECONDS = 0.8
_REDRAW_SECONDS = 0.2
_LONG_JOB_SECONDS = 2.0
_MAX_SHARED_JOBS = 300


class Job:
    """Calls ``work`` in a new thread, passing it a progress callback.

    A ``shared`` job serves several sessions, so none of them may cancel it.
    """

    def __init__(self, work: Callable[[Progress], Any], *, shared: bool = False) -> None:
        self.future: Future[Any] = Future()
        self.shared = shared
        self.cancelled = False
        self.fraction = 0.0
        self._first_report: tuple[float, float] | None = None
        self._start_time = self._report_time = time.monotonic()
        # Not a ThreadPoolExecutor: its threads delay exit, and would keep a lowered priority.
        threading.Thread(target=self._run_work, args=[work], daemon=True).start()

    @property
    def remaining_seconds(self) -> float | None:
        """An estimate from the rate since the first report, or None before the second."""
        if self._first_report is None or self.fraction <= self._first_report[1]:
            return None
        first_time, first_fraction = self._first_report
        rate = (self.fraction - first_fraction) / max(self._report_time - first_time, 1e-9)
        return (1 - self.fraction) / rate

    @property
    def has_failed(self) -> bool:
        return self.future.done() and self.future.exception() is not None

    def _run_work(self, work: Callable[[Progress], Any]) -> None:
        """Call ``work``, and store its return value or its exception in ``future``."""
        try:
            self.future.set_result(work(self._report_progress))
        except BaseException as error:
            self.future.set_exception(error)

    def _report_progress(self, completed: int, total: int) -> None:
        """Record ``completed`` of ``total``, or raise ``CancelledError`` if the job is cancelled.

        A long job that is not shared also lowers its thread's priority here.
        """
        if self.cancelled:
            raise CancelledError
        self._report_time, self.fraction = time.monotonic(), min(completed / max(total, 1), 1.0)
        self._first_report = self._first_report or (self._report_time, self.fraction)
        if self._report_time - self._start_time > _LONG_JOB_SECONDS and not self.shared:
            _lower_thread_priority()


def _lower_thread_priority() -> None:
    """Set this thread's nice value to 19 on shared Linux servers, so that clicks run first."""
    if sys.platform == "linux" and access.is_shared():
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)


@dataclass(slots=True)
class JobCache:
    """One session's jobs. A slot is a stage and a partition, and runs one job at a time."""

    slots: dict[Hashable, LRUCache[Hashable, Job]] = field(default_factory=dict)
    jobs: WeakSet[Job] = field(default_factory=WeakSet)
    latest: dict[Hashable, tuple[Hashable, Job]] = field(default_factory=dict)
    """The key and the job that each slot last requested."""
    paused_scoring: Hashable = None
    """The key of the scoring job that the user stopped."""

    def list_stage_results(self) -> dict[int, bool]:
        """Map the ``id`` of each successful job's result to whether that job is shared.

        A shared job is in the server-wide cache, so other sessions may use its result. Running and
        failed jobs are omitted. A tuple result is listed by its non-tuple members.
        """
        results: dict[int, bool] = {}
        for job in list(self.jobs):
            if job.future.done() and not job.has_failed:
                result = job.future.result()
                members = result if isinstance(result, tuple) else [result]
                # Containers are cheap to key by value, and the empty tuple is a singleton.
                results |= {id(each): job.shared for each in members if type(each) is not tuple}
        return results

    def cancel_job(self, slot: Hashable) -> None:
        """Stop the running job of ``slot``, if any, at its next progress report."""
        key, job = self.latest.pop(slot, (None, None))
        if job and not job.future.done():
            job.cancelled = not job.shared
            self.slots[slot].pop(key, None)


_shared_jobs: LRUCache[Hashable, Job] = LRUCache(_MAX_SHARED_JOBS)
_lock = threading.RLock()


class DashboardContext(Context):
    """Runs stages through this session's cache. It may outlive the run, as in a download.

    On a shared server, sessions share the results that derive from demos and built-in models.

    Args:
        on_abort: Makes the stages stoppable by a button, and is called after a stop or failure.
            It must clear the request, so that the next run does not start the stage again.
        render_progress: Renders intermediate results under the progress bar, after each report.
        partition: Gives a stage a separate slot, so that it neither cancels nor evicts the
            stage's jobs in other partitions.
        label: The progress bar's text, as Markdown, in place of the stages' own.
    """

    caches_results = True

    def __init__(
        self,
        *,
        on_abort: Callable[[], object] | None = None,
        render_progress: Callable[[], object] | None = None,
        partition: Hashable = None,
        label: str | None = None,
    ) -> None:
        self._cache = state.get_component_state(JobCache)
        self._on_abort = on_abort
        self._render_progress = render_progress
        self._partition = partition
        self._label = label

    def run[**P, T](self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Return the cached result of the stage ``function``, or wait for it, showing progress."""
        slot, label = (function, self._partition), self._label or get_stage_info(function).label
        key, is_public = self._derive_key(function, args, kwargs)
        render_controls: Callable[[], object] | None = None
        if self._on_abort:
            render_controls = lambda: self._render_stop_button(slot)  # noqa: E731
        elif function is score_posts and is_script_thread():
            label, render_controls = self._prepare_scoring(slot, key, *args)
        job = self._find_or_start_job(key, is_public, function, args, kwargs)
        if is_script_thread() and not wait([job.future], _PROGRESS_DELAY_SECONDS).done:
            self._show_progress(job, label, render_controls)
        if job.future.exception():
            with _lock:
                self._cache.slots[slot].pop(key, None)
            if self._on_abort:
                self._on_abort()
        return job.future.result()

    def start[**P](self, function: Callable[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Start the stage ``function`` unless its result is cached, and return without waiting."""
        self._find_or_start_job(*self._derive_key(function, args, kwargs), function, args, kwargs)

    def _derive_key(self, function: Any, args: Any, kwargs: Any) -> tuple[Hashable, bool]:
        with _lock:
            builder = KeyBuilder(self._cache.list_stage_results())
        return (function, builder.build_key((args, kwargs))), builder.is_public

    def _find_or_start_job(
        self, key: Hashable, is_public: bool, function: Any, args: Any, kwargs: Any
    ) -> Job:
        """Return the cached job for ``key``, or start one that runs the stage ``function``.

        Any other running job in the slot is cancelled. Only an ``is_public`` job can be shared.
        """
        info, cache, slot = get_stage_info(function), self._cache, (function, self._partition)

        def call_stage(progress: Progress) -> Any:
            return Context(progress).run(function, *args, **kwargs)

        with _lock:
            jobs = cache.slots.setdefault(slot, LRUCache(info.cache_size))
            job = jobs.get(key)
            if slot in cache.latest and cache.latest[slot][1] is not job:
                cache.cancel_job(slot)
            if job is None:
                shared = is_public and access.is_shared() and not (info.private or self._on_abort)
                job = _shared_jobs.get(key) if shared else None
                if job is None or job.has_failed:
                    job = Job(call_stage, shared=shared)
                if shared:
                    _shared_jobs[key] = job
            jobs[key], cache.latest[slot] = job, (key, job)
            cache.jobs.add(job)
        return job

    def _show_progress(
        self, job: Job, label: str, render_controls: Callable[[], object] | None
    ) -> None:
        """Block until ``job`` ends, showing a progress bar with ``label`` and the time left."""
        area = st.empty()
        with area.container():
            bar, live_area = st.progress(0.0, label), st.empty()
            if render_controls:
                render_controls()
        rendered_fraction = 0.0
        while not wait([job.future], _REDRAW_SECONDS).done:
            seconds = job.remaining_seconds
            text = f"{label}: about {format_duration(seconds)} left" if seconds else label
            bar.progress(job.fraction, text)
            if self._render_progress and job.fraction != rendered_fraction:
                rendered_fraction = job.fraction
                with live_area:
                    self._render_progress()
        area.empty()

    def _render_stop_button(self, slot: Hashable) -> None:
        """Render a button that cancels the job of ``slot``, then calls ``on_abort``."""

        def stop_job() -> None:
            self._cache.cancel_job(slot)
            if self._on_abort:
                self._on_abort()

        st.button("Stop", key=f"stop-{hash(slot)}", on_click=stop_job)

    def _prepare_scoring(
        self, slot: Hashable, key: Hashable, *args: Any
    ) -> tuple[str, Callable[[], object] | None]:
        """Return the label and controls of a scoring job. End the run if the user paused it."""
        posts, model = args[:2]
        name = model.name if model else "labels"
        label = f"Scoring {posts.audit.rows_kept:,} posts with {escape_markdown(name)}"

        def set_paused_key(paused_key: Hashable) -> None:
            self._cache.cancel_job(slot)
            self._cache.paused_scoring = paused_key

        def render_buttons(text: str, paused_key: Hashable) -> None:
            with st.container(horizontal=True):
                render_fast_model_button(f"use-fast-{hash(key)}", model="fast")
                st.button(
                    text, key=f"{text}-{hash(key)}", on_click=set_paused_key, args=[paused_key]
                )

        def render_controls() -> None:
            st.caption(
                "Scores are kept, so this is needed only once. It goes on if you change page."
            )
            render_buttons("Stop", key)

        if self._cache.paused_scoring == key:
            st.info(f"{label} is stopped. It can go on from where it was.", icon=":material/pause:")
            render_buttons("Go on", None)
            st.stop()
        return label, None if name == "fast" else render_controls


def render_fast_model_button(key: str, /, **widget_values: object) -> None:
    """Render a button that sets ``widget_values``, which select the model ``fast``."""
    st.button(
        "Use the fast model instead",
        key=key,
        icon=":material/bolt:",
        on_click=state.set_widget_values,
        kwargs=widget_values,
    )
