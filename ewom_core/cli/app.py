"""The command ``app``, which starts the dashboard from any directory."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
import webbrowser
from importlib.util import find_spec
from pathlib import Path

import click

from ewom_core.errors import InvalidInputError

_LOOPBACK = "127.0.0.1"
_ALL_INTERFACES = ("0.0.0.0", "::")
_SHARED_UPLOAD_MEGABYTES = 50
_PORTS = range(8501, 8601)


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="[default: the first free from 8501]")
@click.option("--browser/--no-browser", default=True, help="Open the dashboard in your browser.")
@click.option(
    "--share",
    is_flag=True,
    help="Serve a class over the network. Visitors cannot use this computer's files.",
)
@click.option(
    "--address",
    metavar="IP",
    help=f"With --share: where to listen; {_LOOPBACK} behind a proxy. [default: everywhere]",
)
def app(port: int | None, browser: bool, share: bool, address: str | None) -> None:
    """Start the dashboard, for this computer or, with --share, for a class."""
    if address and not share:
        raise InvalidInputError("--address opens the dashboard to others, so it needs --share.")
    host = address if address and address not in _ALL_INTERFACES else _LOOPBACK
    free_port = next(
        (
            candidate
            for candidate in ([port] if port else _PORTS)
            if not _is_port_open(host, candidate)
        ),
        None,
    )
    if free_port is None:
        raise InvalidInputError(f"Port {port or _PORTS[0]} is in use. Choose another with --port.")
    # -P keeps files in the working directory from shadowing our libraries.
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(_find_app_script())]
    command += build_server_arguments(free_port, share=share, address=address)
    if share:
        name = host if host == address else socket.gethostname()
        click.echo(f"Shared at http://{name}:{free_port}. Anyone who can reach it can use it.")
    with subprocess.Popen(
        command, env=os.environ | ({"EWOM_SHARE": "1"} if share else {})
    ) as server:
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda *_: server.terminate())
        if browser:
            threading.Thread(target=_open_when_ready, args=[host, free_port], daemon=True).start()
    sys.exit(server.returncode)


def build_server_arguments(port: int, *, share: bool, address: str | None) -> list[str]:
    """Return Streamlit's flags for ``port``, and with ``share`` for listening on ``address``."""
    options = {"server.port": str(port)}
    if share:
        options |= {
            "server.address": address or _ALL_INTERFACES[0],
            "server.allowedHosts": "*",
            "server.maxUploadSize": str(_SHARED_UPLOAD_MEGABYTES),
            # The welcome message would query a web service for this computer's address.
            "logger.hideWelcomeMessage": "true",
        }
    return [f"--{name}={value}" for name, value in options.items()]


def _find_app_script() -> Path:
    """Return ``app.py``: inside ``ewom_ui`` in a wheel, and beside it in a checkout."""
    spec = find_spec("ewom_ui")
    assert spec is not None
    package = Path(str(spec.origin)).parent
    installed = package / "_app" / "app.py"
    return installed if installed.exists() else package.parent / "app.py"


def _is_port_open(host: str, port: int) -> bool:
    """Return whether ``host`` accepts a TCP connection on ``port`` within one second."""
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True


def _open_when_ready(host: str, port: int) -> None:
    while not _is_port_open(host, port):
        time.sleep(0.05)
    webbrowser.open(f"http://{host}:{port}")
