"""Whether the server is private, and so may offer this computer's files."""

import os

import streamlit as st


def is_shared() -> bool:
    """Return whether the server was started by ``ewom app --share``."""
    return os.environ.get("EWOM_SHARE", "0") not in ("", "0")


def is_private() -> bool:
    """Return whether the server listens on loopback only, and is not shared through a proxy."""
    return st.get_option("server.address") in ("127.0.0.1", "localhost", "::1") and not is_shared()
