"""Every use of Streamlit's private parts. Check these when the version cap is raised."""

from pathlib import Path

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx


def is_script_thread() -> bool:
    """Return whether this thread runs a page, as opposed to a job or a deferred download."""
    return get_script_run_ctx(suppress_warning=True) is not None


def clear_history_navigation() -> None:
    """Treat the browser's Back or Forward as a plain change of page.

    Otherwise Streamlit resets each widget whose value is not in the URL.
    """
    if run_context := get_script_run_ctx():
        run_context.is_history_navigation = False


def read_index_html() -> str:
    """Return the HTML shell of Streamlit's front end."""
    return (Path(st.__file__).with_name("static") / "index.html").read_text("utf-8")
