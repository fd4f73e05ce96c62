"""Load test of one shared server: each session acts at random, about every ten seconds.

Thirty browsers would saturate the computer being measured, so the clients use the server's
protocol. A response time runs from the action to the page's last message.

Run: python -m benchmarks.classroom [--sessions 30] [--seconds 180] [--heavy]
"""

import argparse
import asyncio
import os
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.generate import write_brand_posts
from ewom_ui.menu import MENU
from tests.browser.driver import serve_dashboard

PAGE_CHANGE_PROBABILITY = 0.3
"""The share of clicks that open another page."""
HEAVY_POST_COUNT = 150_000

Control = tuple[str, Callable[[random.Random], WidgetState]]


class ProtocolClient:
    """One session, driven over ``socket`` by Streamlit's protocol buffers."""

    def __init__(self, socket: ClientConnection) -> None:
        self.socket = socket
        self.page, self.session, self.uploader = "Home", "", ""
        self.hashes: dict[str, str] = {}
        self.states: dict[str, WidgetState] = {}
        self.controls: list[Control] = []
        self.failed_pages: list[str] = []

    async def perform_random_action(self, rng: random.Random) -> str:
        """Open a page or change a control using ``rng``, await the run, and describe the action."""
        if not self.controls or rng.random() < PAGE_CHANGE_PROBABILITY:
            return await self.open_page(rng.choice(list(MENU)))
        label, build_state = rng.choice(self.controls)
        state = build_state(rng)
        self.states[state.id] = state
        await self.run()
        return f"{self.page}: {label}"

    async def open_page(self, page: str) -> str:
        """Open the page titled ``page`` with default widgets, and return its title."""
        self.page, self.states = page, {}
        await self.run()
        return page

    async def run(self) -> None:
        """Request a run with the current widget states, and record the controls that it renders."""
        request = BackMsg()
        request.rerun_script.page_script_hash = self.hashes.get(self.page, "")
        request.rerun_script.widget_states.widgets.extend(self.states.values())
        await self.socket.send(request.SerializeToString())
        messages = [await self._receive_message()]
        while not _is_last_message(messages[-1]):
            messages.append(await self._receive_message())
        self.controls = list(_iter_controls(messages))
        for message in messages:
            self.hashes |= {p.page_name: p.page_script_hash for p in message.navigation.app_pages}
            self.session = message.new_session.initialize.session_id or self.session
            element = message.delta.new_element
            self.uploader = element.file_uploader.id or self.uploader
            if element.HasField("exception") or element.alert.format == element.alert.ERROR:
                self.failed_pages.append(self.page)

    async def upload_file(self, address: str, file: Path) -> None:
        """Upload ``file`` through the Data page of the server at ``address``."""
        await self.open_page("Data")
        token = str(requests.get(f"{address}/_stcore/health").cookies["_streamlit_xsrf"])
        requests.put(
            f"{address}/_stcore/upload_file/{self.session}/one",
            files={"file": (file.name, file.read_bytes())},
            cookies={"_streamlit_xsrf": token},
            headers={"X-Xsrftoken": token},
        ).raise_for_status()
        state = self.states[self.uploader] = WidgetState(id=self.uploader)
        state.file_uploader_state_value.uploaded_file_info.add(name=file.name, file_id="one")
        await self.run()

    async def _receive_message(self) -> ForwardMsg:
        return ForwardMsg.FromString(await self.socket.recv(decode=False))


def _is_last_message(message: ForwardMsg) -> bool:
    rerun = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
    return message.HasField("script_finished") and not rerun


def _iter_controls(messages: list[ForwardMsg]) -> Iterator[Control]:
    """Yield each tab, and each select box, button group and slider outside a form."""
    tabs = ""
    for message in messages:
        block, element = message.delta.add_block, message.delta.new_element
        tabs = block.tab_container.id or tabs
        if block.tab.label and tabs:
            yield _build_control(tabs, block.tab.label, "string_value", [block.tab.label])
        kind = element.WhichOneof("type")
        if kind not in ("selectbox", "radio", "button_group", "slider"):
            continue
        widget = getattr(element, kind)
        if widget.form_id or widget.disabled:
            continue
        if kind == "button_group":
            values = [{"data": [option.content]} for option in widget.options]
            yield _build_control(widget.id, widget.label, "string_array_value", values)
        elif kind == "slider" and not widget.options and len(widget.default) == 1:
            steps = np.arange(widget.min, widget.max, widget.step)[:200]
            yield _build_control(
                widget.id, widget.label, "double_array_value", [{"data": [s]} for s in steps]
            )
        elif kind != "slider" and widget.options:
            yield _build_control(widget.id, widget.label, "string_value", list(widget.options))


def _build_control(widget: str, label: str, field: str, values: list[Any]) -> Control:
    return label, lambda rng: WidgetState(id=widget, **{field: rng.choice(values)})


def _open_socket(address: str) -> connect:
    stream = f"{address.replace('http', 'ws')}/_stcore/stream"
    return connect(stream, max_size=None, compression=None, ping_interval=None, proxy=None)


async def run_session(address: str, seed: int, seconds: float) -> list[tuple[str, float]]:
    """Act at random for ``seconds``, and return each action with its duration in seconds."""
    rng, end = random.Random(seed), time.monotonic() + seconds
    timings: list[tuple[str, float]] = []
    await asyncio.sleep(rng.uniform(0, 10))
    async with _open_socket(address) as socket:
        client = ProtocolClient(socket)
        while (start_time := time.monotonic()) < end:
            action = await (
                client.perform_random_action(rng) if timings else client.open_page("Home")
            )
            timings.append((action, time.monotonic() - start_time))
            await asyncio.sleep(max(0, rng.uniform(5, 15) - timings[-1][1]))
    if client.failed_pages:
        raise RuntimeError(f"A fault was shown on {client.failed_pages}.")
    return timings


async def score_large_file(address: str, file: Path) -> None:
    """Upload ``file`` and open the Monitor, which scores it."""
    async with _open_socket(address) as socket:
        client = ProtocolClient(socket)
        await client.open_page("Home")
        await client.upload_file(address, file)
        await client.open_page("Monitor")


async def run_sessions(
    address: str, arguments: argparse.Namespace, large_file: Path | None
) -> None:
    """Run the sessions concurrently, and print their response times and the peak memory."""
    server, peak = psutil.Process().children(recursive=True)[-1], 0
    heavy_job = asyncio.create_task(score_large_file(address, large_file)) if large_file else None
    seeds = range(arguments.seed, arguments.seed + arguments.sessions)
    sessions = asyncio.gather(*(run_session(address, seed, arguments.seconds) for seed in seeds))
    while not sessions.done():
        peak = max(peak, server.memory_info().rss)
        await asyncio.sleep(0.2)
    if heavy_job and heavy_job.done():
        raise RuntimeError("The heavy job ended before the class did.") from heavy_job.exception()
    timings = [timing for session in sessions.result() for timing in session]
    median, high, worst = np.percentile([seconds for _, seconds in timings], [50, 95, 100])
    print(
        f"{len(timings):,} answers: median {median:.2f} s, 95th percentile {high:.2f} s, ", end=""
    )
    print(f"worst {worst:.2f} s. Peak memory {peak / 2**20:,.0f} MB. The slowest:")
    by_action = defaultdict(list)
    for action, seconds in timings:
        by_action[action].append(seconds)
    for action in sorted(by_action, key=lambda action: -max(by_action[action]))[:12]:
        print(f"  {action:60} {max(by_action[action]):5.2f} s")


def main() -> None:
    """Start a shared server with an empty cache, and run the load test."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--heavy", action="store_true", help="one more session scores a large file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.environ["EWOM_CACHE_DIR"] = directory
        large_file = Path(directory, "large.parquet")
        heavy_job = write_brand_posts(large_file, HEAVY_POST_COUNT) if arguments.heavy else None
        with serve_dashboard(Path(directory), share=True) as address:
            asyncio.run(run_sessions(address, arguments, heavy_job))


if __name__ == "__main__":
    main()
