"""The nginx block of docs/hosting.md, on loopback. Without nginx these tests skip, except in CI."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from ewom_core.cli.app import build_server_arguments

ROOT = Path(__file__).parent.parent
SERVER_NAME = "ewom.example.edu"
HOST_DIRECTIVE = "proxy_set_header Host $http_host;"
START_TIMEOUT_SECONDS = 120

# Streamlit compares a mismatched Origin with this computer's addresses, which it gets from
# external hosts. The stubs keep those lookups out of the tests.
STREAMLIT_LAUNCHER = """
from streamlit import net_util
from streamlit.web.cli import main
net_util.get_internal_ip = net_util.get_external_ip = lambda: None
main()
"""


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def run_server(command, port, **keywords):
    """Run ``command`` for the duration of the block, which starts once ``port`` is open."""
    with subprocess.Popen(command, **keywords) as process:
        try:
            deadline = time.monotonic() + START_TIMEOUT_SECONDS
            while not is_listening(port):
                assert process.poll() is None, f"{command[0]} exited with {process.returncode}."
                assert time.monotonic() < deadline, f"Port {port} did not open."
                time.sleep(0.02)
            yield port
        finally:
            process.terminate()


def replace_once(text, old, new):
    assert text.count(old) == 1
    return text.replace(old, new)


@pytest.fixture(scope="module")
def nginx_path():
    # Debian installs it outside an ordinary user's path.
    path = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx was not found: install it.")
    return path


@pytest.fixture(scope="module")
def dashboard_port(nginx_path):
    port = find_free_port()
    command = [sys.executable, "-c", STREAMLIT_LAUNCHER, "run", "app.py"]
    command += build_server_arguments(port, share=True, address="127.0.0.1")
    with run_server(command, port, cwd=ROOT, env=os.environ | {"EWOM_SHARE": "1"}):
        yield port


@pytest.fixture
def run_proxy(nginx_path, dashboard_port, tmp_path):
    """Run the documented block on loopback ports, with ``host_directive`` for its Host line."""

    def run_documented_block(host_directive=HOST_DIRECTIVE):
        port, page = find_free_port(), (ROOT / "docs/hosting.md").read_text("utf-8")
        (block,) = re.findall(r"```nginx\n(.*?)```", page, re.DOTALL)
        assert block.count("listen") == 1
        block = replace_once(block, "listen 80;", f"listen 127.0.0.1:{port};")
        block = replace_once(block, "127.0.0.1:8501;", f"127.0.0.1:{dashboard_port};")
        block = replace_once(block, HOST_DIRECTIVE, host_directive)
        modules = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary_paths = " ".join(f"{module}_temp_path {module};" for module in modules)
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
            f"http {{ access_log off; {temporary_paths}\n{block}}}"
        )
        return run_server([nginx_path, "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"], port)

    return run_documented_block


@contextmanager
def open_websocket(port):
    """Connect to loopback ``port`` with the headers of a browser that is at ``SERVER_NAME``."""
    host = f"{SERVER_NAME}:{port}"
    with (
        socket.create_connection(("127.0.0.1", port)) as connection,
        connect(
            f"ws://{host}/_stcore/stream",
            sock=connection,
            origin=f"http://{host}",
            subprotocols=["streamlit"],
            proxy=None,
            open_timeout=60,
        ) as websocket,
    ):
        yield websocket


def test_websocket_connects_through_documented_block(run_proxy):
    with run_proxy() as port, open_websocket(port) as websocket:
        assert websocket.subprotocol == "streamlit"
        assert websocket.ping().wait(30)


@pytest.mark.parametrize("host_directive", ["", "proxy_set_header Host $host;"])
def test_websocket_is_refused_if_host_is_rewritten(run_proxy, host_directive):
    with (
        run_proxy(host_directive) as port,
        pytest.raises(InvalidStatus, match="403"),
        open_websocket(port),
    ):
        pass


def test_documented_block_accepts_largest_upload(run_proxy):
    request = (
        f"PUT /_stcore/upload_file/session/file HTTP/1.1\r\nHost: {SERVER_NAME}\r\n"
        f"Content-Length: {50 * 2**20 + 1_000}\r\nExpect: 100-continue\r\n\r\n"
    )
    with run_proxy() as port, socket.create_connection(("127.0.0.1", port), 30) as connection:
        connection.sendall(request.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 100 Continue")
