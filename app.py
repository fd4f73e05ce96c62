"""The dashboard's entry point, for ``ewom app`` and ``streamlit run app.py``."""

from pathlib import Path

import streamlit as st

from ewom_ui import server

# The router lives apart from pages/: beside it, Streamlit would skip it on a deep link.
app = st.App(
    Path(server.__file__).with_name("router.py"),
    routes=server.build_page_routes(),
    on_script_error=server.handle_script_error,
)
