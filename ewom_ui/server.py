"""The web server's extra routes, and its handler of unexpected errors."""

from pathlib import Path

import streamlit as st
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route

from ewom_ui.menu import MENU
from ewom_ui.streamlit_internals import read_index_html

_BASE_URL_SCRIPT = (
    '<script>window.__streamlit = {BACKEND_BASE_URL: new URL(".", location).href}</script>'
)


def build_page_routes() -> list[Route]:
    """Return a route for each page that serves the front end with the server's base URL.

    Without it, a link to /pulse first looks for the server under /pulse/, and fails.
    """
    shell = read_index_html()
    html = shell.replace("<head>", f"<head>{_BASE_URL_SCRIPT}", 1)

    def serve_page(_: Request) -> HTMLResponse:
        return HTMLResponse(html, headers={"Cache-Control": "no-cache"})

    return [Route(f"/{Path(entry.script).stem}", serve_page) for entry in MENU.values()]


def handle_script_error(error: Exception) -> bool:
    """Render a message in place of the traceback of ``error``, and return True.

    Streamlit has already logged the traceback to the terminal.
    """
    message = (
        "This computer ran out of memory. Filter the data, or remove a table."
        if isinstance(error, MemoryError)
        else "eWOM Lab met a fault on this page. Your data is untouched, and the other pages "
        "still work. The terminal that runs it has the details."
    )
    st.error(message, icon=":material/error:")
    return True
