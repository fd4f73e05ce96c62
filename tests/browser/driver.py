"""Starts the dashboard and drives it in Chromium, for the browser tests and the timings."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import (
    Browser,
    FilePayload,
    Locator,
    Page,
    Playwright,
    Route,
)

from ewom_ui.menu import MENU

_CHROMIUM_ARGUMENTS = [
    "--disable-quic",
    "--disable-gpu-rasterization",  # An emulated GPU is slower than the software rasterizer.
    "--disable-background-networking",
    "--disable-component-update",
]
_TIMEOUT_SECONDS = 120

# Counts finished script runs, so that a click can wait for the one it started.
_RUN_COUNTER_SCRIPT = """
window.runs = 0;
new MutationObserver(changes => {
  if (changes.some(c => c.target.getAttribute(c.attributeName) === "notRunning")) window.runs++;
}).observe(document, {subtree: true, attributeFilter: ["data-test-script-state"]});

// A run can end before the browser has shown it begin. It counts once the server falls silent.
const send = WebSocket.prototype.send;
let silence, runsWhenSent;
function awaitSilence() {
  clearTimeout(silence);
  silence = setTimeout(() => {
    const idle = document.querySelector('[data-test-script-state="notRunning"]');
    if (idle && window.runs === runsWhenSent) window.runs++;
  }, 1500);
}
WebSocket.prototype.send = function (message) {
  clearTimeout(silence);
  runsWhenSent = window.runs;
  this.addEventListener("message", awaitSilence);
  send.call(this, message);
};
"""
_IS_IDLE_SCRIPT = """before => window.runs > before
  && document.querySelector('[data-test-script-state="notRunning"]')
  && !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]')"""


def find_chromium() -> str | None:
    """Return the path of ``EWOM_CHROMIUM`` or of a Chromium on the path, or None."""
    names = (os.environ.get("EWOM_CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def start_browser(playwright: Playwright) -> Browser:
    """Launch headless Chromium without its background network requests."""
    return playwright.chromium.launch(executable_path=find_chromium(), args=_CHROMIUM_ARGUMENTS)


@contextmanager
def serve_dashboard(
    working_directory: Path, executable: Path | None = None, *, share: bool = False
) -> Iterator[str]:
    """Run ``ewom app`` in ``working_directory`` on a free loopback port, and yield its URL."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [str(executable or Path(sys.executable).with_name("ewom")), "app", "--no-browser"]
    command += ["--share", "--address=127.0.0.1"] if share else []
    with subprocess.Popen(
        [*command, f"--port={port}"], cwd=working_directory, stdout=subprocess.DEVNULL
    ) as server:
        try:
            deadline = time.monotonic() + _TIMEOUT_SECONDS
            while not _is_listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("The dashboard did not start.")
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class BrowserDriver:
    """One browser tab on the server at ``address``. Each action waits for the page's run."""

    def __init__(self, page: Page, address: str) -> None:
        self.page, self.address = page, address
        self.external_requests: list[str] = []
        self.script_errors: list[str] = []
        page.set_default_timeout(_TIMEOUT_SECONDS * 1000)
        page.add_init_script(_RUN_COUNTER_SCRIPT)
        page.route(lambda url: not url.startswith(address), self._block_request)
        page.on("pageerror", lambda error: self.script_errors.append(str(error)))

    def _block_request(self, route: Route) -> None:
        self.external_requests.append(route.request.url)
        route.abort()

    @contextmanager
    def wait_for_rerun(self) -> Iterator[None]:
        """After the block, wait until the run that it started has ended."""
        before = self.page.evaluate("window.runs")
        yield
        self.page.wait_for_function(_IS_IDLE_SCRIPT, arg=before)

    def open_path(self, path: str = "") -> None:
        """Load ``path`` under the server's URL, in a new session."""
        self.page.goto(f"{self.address}/{path}")
        self.page.get_by_role("heading", level=1).wait_for()
        self.wait_until_idle()

    def wait_until_idle(self) -> None:
        """Wait until no run is in progress and no element is stale."""
        self.page.wait_for_function(_IS_IDLE_SCRIPT, arg=0)

    def click_element(self, target: Locator | str) -> None:
        """Click an element, or the control that shows this text."""
        with self.wait_for_rerun():
            (
                self.page.get_by_text(target, exact=True).first
                if isinstance(target, str)
                else target
            ).click()

    def navigate_to(self, title: str) -> None:
        """Open the page ``title`` through the menu."""
        if section := MENU[title].section:
            self.page.get_by_test_id("stTopNavSection").filter(has_text=section).first.click()
        link = self.page.locator("[data-testid^=stTopNav][href]:visible")
        self.click_element(link.get_by_text(title, exact=True).first)

    def select_option(self, label: str, option: str) -> None:
        """Select ``option`` in the select box whose label ends in ``label``."""
        box = self.page.get_by_role("combobox", name=re.compile(rf"{re.escape(label)}$")).first
        box.click()
        box.fill(option)
        self.click_element(self.page.get_by_role("option", name=option, exact=True))

    def upload_files(self, files: Sequence[Path]) -> None:
        """Upload ``files`` on the Data page, and wait until they are listed."""
        self.page.locator("input[type=file]").set_input_files(files)
        first_table = self.page.locator(".st-key-tables").get_by_text(files[0].name)
        first_table.first.wait_for()
        self.wait_until_idle()

    def download_file(self, label: str) -> Path:
        """Click the download button ``label``, and return the downloaded file."""
        with self.page.expect_download() as event:
            self.page.get_by_role("button", name=label).first.click()
        return Path(event.value.path())

    def add_to_report(self) -> None:
        """Click "Add to report", and wait until the report's count has risen."""
        menu = self.page.get_by_role("button", name=re.compile(r"Report( \(\d+\))?$")).first
        result_count = int(re.sub(r"\D", "", menu.inner_text()) or 0)
        self.click_element(self.page.get_by_role("button", name="Add to report").first)
        self.page.get_by_role("button", name=f"Report ({result_count + 1})").wait_for()
        self.page.wait_for_function(_IS_IDLE_SCRIPT, arg=0)

    def download_report(self, output_directory: Path) -> tuple[Page, Path]:
        """Save both reports in ``output_directory``. Return the opened HTML and the workbook."""
        self.page.get_by_role("button", name="Report (").click()
        file = Path(
            shutil.copy(self.download_file("HTML report"), output_directory / "report.html")
        )
        workbook = Path(
            shutil.copy(self.download_file("Excel workbook"), output_directory / "report.xlsx")
        )
        tab = self.page.context.new_page()
        tab.route(re.compile("^https?:"), self._block_request)
        tab.on("pageerror", lambda error: self.script_errors.append(str(error)))
        tab.goto(file.as_uri())
        return tab, workbook

    def open_project(self, file: Path) -> None:
        """Upload the project ``file`` through the Project menu."""
        self.click_element(self.page.get_by_role("button", name="Project"))
        content: FilePayload = {
            "name": "project.json",
            "mimeType": "application/json",
            "buffer": file.read_bytes(),
        }
        self.page.locator(".st-key-project_file input[type=file]").set_input_files(content)

    @property
    def text(self) -> str:
        return self.page.get_by_test_id("stMain").inner_text().replace("\u2060", "")

    @property
    def verdict(self) -> str:
        icon_and_text = self.page.locator("[class*=st-key-verdict]").first.inner_text()
        return icon_and_text.replace("\u2060", "").partition(" ")[2].strip()

    @property
    def regression_table(self) -> list[list[str]]:
        rows = self.page.locator("table.journal tr").all()
        return [row.locator("th, td").all_text_contents() for row in rows]
