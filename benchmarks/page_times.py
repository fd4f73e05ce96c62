"""Seconds from each action in Chromium to the finished page, from a cold start and cache."""

import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import Browser, sync_playwright
from playwright.sync_api import TimeoutError as BrowserTimeout

from benchmarks import controls, samples
from tests.browser.driver import BrowserDriver, serve_dashboard, start_browser

PAGES = {
    "stocks": ("Home", "Data", "Pulse", "Regression", "What if"),
    "brands": ("Monitor", "Inbox"),
    "reviews": (
        *("Response simulator", "Response effect", "Sales forecast", "Helpfulness", "Recommender"),
        *("TF-IDF", "Embeddings", "Models", "Feature engineering"),
    ),
}
HEADINGS = (
    *("Page", "First draw", "Controls", "Median", "Worst"),
    *("Jobs with a progress bar", "Server's peak memory"),
)

_JOB_TIMEOUT_SECONDS = 600
_CONTROL_TIMEOUT_SECONDS = 20
_RUN_START_TIMEOUT_SECONDS = 5
_HAS_ENDED_SCRIPT = "before => window.runs > before"
_HAS_STARTED_SCRIPT = """before => window.runs > before
  || !document.querySelector('[data-test-script-state="notRunning"]')"""
# Where a page has a choice of its own, it offers `fast` while the job runs.
_ACCEPT_FAST_SCRIPT = """new MutationObserver(() => {
  const selector = '[class*=st-key-use][class*=fast] button:not([data-accepted])';
  const offer = document.querySelector(selector);
  if (offer) { offer.dataset.accepted = true; offer.click(); }
}).observe(document, {subtree: true, childList: true});"""
_WATCH_PROGRESS_SCRIPT = """new MutationObserver(() => {
  window.barShown ||= !!document.querySelector('[data-testid=stProgress]');
}).observe(document, {subtree: true, childList: true});"""


@dataclass(frozen=True, slots=True)
class Timing:
    """The duration of one action, and whether it showed a progress bar."""

    name: str
    seconds: float
    is_job: bool

    def __str__(self) -> str:
        return f"{self.seconds:.{1 if self.seconds > 2 else 2}f} s"


@dataclass(frozen=True, slots=True)
class TimedSession:
    """A browser session and the server process that answers it."""

    driver: BrowserDriver
    server: psutil.Process
    verbose: bool

    def time_interaction(self, name: str, interaction: Callable[[], object]) -> Timing | None:
        """Time the run that ``interaction`` starts. Return None if it never reaches the server."""
        page = self.driver.page
        runs = page.evaluate("window.runs")

        def run_interaction() -> None:
            with self.driver.wait_for_rerun():
                interaction()
                try:
                    page.wait_for_function(
                        _HAS_STARTED_SCRIPT, arg=runs, timeout=_RUN_START_TIMEOUT_SECONDS * 1000
                    )
                except BrowserTimeout:
                    raise LookupError from None
                page.wait_for_function(
                    _HAS_ENDED_SCRIPT, arg=runs, timeout=_JOB_TIMEOUT_SECONDS * 1000
                )

        try:
            return self.time_action(name, run_interaction)
        except LookupError:
            print(f"“{name}” did not reach the server.", file=sys.stderr)
            return None

    def time_action(self, name: str, action: Callable[[], object]) -> Timing:
        """Time ``action``. Raises ``RuntimeError`` if the page shows an exception."""
        page, cpu_seconds = self.driver.page, sum(self.server.cpu_times()[:2])
        page.evaluate("window.barShown = false")
        start_time = time.perf_counter()
        action()
        timing = Timing(name, time.perf_counter() - start_time, page.evaluate("window.barShown"))
        if page.get_by_test_id("stException").count():
            raise RuntimeError(f"The page failed at “{name}”.")
        if self.verbose:
            cpu_seconds = sum(self.server.cpu_times()[:2]) - cpu_seconds
            job = "job" if timing.is_job else ""
            print(
                f"  {name[:50]:50} {timing!s:>8} {cpu_seconds:6.2f} s of CPU {job}", file=sys.stderr
            )
        return timing

    def format_peak_memory(self) -> str:
        """Return the server's peak resident memory so far, or an empty string outside Linux."""
        status = Path(f"/proc/{self.server.pid}/status")
        match = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
        return f"{int(match[1]) / 2**20:.1f} GB" if match else ""


def iter_page_rows(
    directory: Path, row_count: int, names: Sequence[str], verbose: bool
) -> Iterator[list[str]]:
    """Yield a row of timings for each page in ``names``, or for all, on ``row_count`` rows.

    One server runs the demos, and one each kind of generated file.
    """
    groups = {kind: [t for t in PAGES[kind] if not names or t in names] for kind in PAGES}
    if row_count == samples.DEMO_SIZE:
        groups = {"demos": [title for titles in groups.values() for title in titles]}
    with sync_playwright() as playwright:
        browser = start_browser(playwright)
        for kind, titles in filter(lambda group: group[1], groups.items()):
            files = samples.ensure_sample_files(directory, kind, row_count) if row_count else []
            start_time = time.perf_counter()
            with _open_session(browser, verbose) as session:
                if files:
                    _select_fast_model(session.driver, for_reviews=kind == "reviews")
                    session.driver.navigate_to("Data")
                    read = session.time_action("Read", partial(_open_files, session.driver, files))
                    yield [
                        f"*Read and audit the {kind}*",
                        str(read),
                        *[""] * 4,
                        session.format_peak_memory(),
                    ]
                else:
                    session.driver.open_path()
                    cold = Timing("Start", time.perf_counter() - start_time, is_job=False)
                    yield [
                        "*Start the server, to Home*",
                        str(cold),
                        *[""] * 4,
                        session.format_peak_memory(),
                    ]
                yield from (
                    _measure_page(session, title) for title in titles if title != "Home" or files
                )


@contextmanager
def _open_session(browser: Browser, verbose: bool) -> Iterator[TimedSession]:
    """Start a dashboard server with an empty cache, and yield a session on it in ``browser``."""
    with tempfile.TemporaryDirectory() as cache_directory:
        os.environ["EWOM_CACHE_DIR"] = os.environ["EWOM_DATA_DIR"] = cache_directory
        with serve_dashboard(Path(cache_directory)) as address:
            children = psutil.Process().children(recursive=True)
            server = max(
                (child for child in children if child.name().startswith(("python", "streamlit"))),
                key=psutil.Process.create_time,
            )
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.add_init_script(_WATCH_PROGRESS_SCRIPT)
            driver = BrowserDriver(page, address)
            page.set_default_timeout(_JOB_TIMEOUT_SECONDS * 1000)
            yield TimedSession(driver, server, verbose)
            page.close()


def _select_fast_model(driver: BrowserDriver, *, for_reviews: bool) -> None:
    """Select ``fast`` on the demos, since the selection lasts for the session."""
    driver.page.add_init_script(_ACCEPT_FAST_SCRIPT)
    driver.open_path("helpfulness?helpful_model=fast" if for_reviews else "")
    driver.navigate_to("Pulse")
    driver.select_option("Sentiment model", "fast")


def _open_files(driver: BrowserDriver, files: list[Path]) -> None:
    """Load each of ``files`` by its path on the Data page, and wait until it is listed."""
    driver.click_element("Large file or folder")
    for file in files:
        driver.page.get_by_role("textbox", name="A file or a folder").fill(str(file))
        driver.click_element("Open")
        driver.page.locator(".st-key-tables").get_by_text(file.name).first.wait_for()
        driver.wait_until_idle()


def _time_controls(session: TimedSession) -> tuple[list[Timing], bool]:
    """Time every control. Also return whether all responded before the timeout."""
    page = session.driver.page
    timings: list[Timing] = []
    page.set_default_timeout(_CONTROL_TIMEOUT_SECONDS * 1000)
    try:
        for action in controls.iter_actions(session.driver):
            timings += filter(None, [session.time_interaction(*action)])
    except BrowserTimeout as error:
        print(error, file=sys.stderr)
        page.keyboard.press("Escape")
        return timings, False
    finally:
        page.set_default_timeout(_JOB_TIMEOUT_SECONDS * 1000)
    return timings, True


def _measure_page(session: TimedSession, title: str) -> list[str]:
    """Time the page ``title`` and its controls, and return its table row under ``HEADINGS``."""
    page = session.driver.page
    first = session.time_action(f"Open {title}", partial(session.driver.navigate_to, title))
    refusal = page.get_by_role("button", name="See this page on the demo").count()
    if refusal:
        message = page.get_by_test_id("stAlert").last.inner_text().splitlines()[-1]
        return [
            title,
            f"{first}: “{message.partition('. ')[0]}”",
            *[""] * 4,
            session.format_peak_memory(),
        ]
    timings, finished = _time_controls(session)
    clicks, jobs = ([t for t in timings if t.is_job == is_job] for is_job in (False, True))
    worst, longest = (max(part, key=lambda t: t.seconds, default=None) for part in (clicks, jobs))
    return [
        title,
        f"{first}, a job" if first.is_job else str(first),
        f"{len(timings)}{'' if finished else ', then stuck'}",
        f"{median(t.seconds for t in clicks):.2f} s" if clicks else "",
        f"{worst} ({worst.name})" if worst else "",
        f"{len(jobs)}, up to {longest} ({longest.name})" if longest else "",
        session.format_peak_memory(),
    ]
