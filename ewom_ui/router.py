"""Runs on every interaction: renders the menu and the title, then the selected page."""

from pathlib import Path

import streamlit as st

from ewom_ui import datasets, menu, preload, widget_state
from ewom_ui.components import export, project
from ewom_ui.components.messages import show_user_errors
from ewom_ui.lessons import guide
from ewom_ui.state import PageContext, get_state

LOGO_PATH, ICON_PATH = (str(Path(__file__).with_name(name)) for name in ("logo.svg", "icon.svg"))

# Before the menu: left without an icon, the browser would fetch the page's own from Google.
st.set_page_config(page_icon=ICON_PATH, layout="wide", initial_sidebar_state=290)
page = st.navigation(menu.build_sections(), position="top")
if page.title not in menu.MENU:
    widget_state.apply_pending_navigation()
widget_state.restore_widgets(page.title)
st.set_page_config(page_title=f"{page.title} · eWOM Lab")
st.logo(LOGO_PATH, size="large")
st.html(Path(__file__).with_name("style.css"))

widget_state.track_changed_widgets()
heading = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="heading")
heading.title(menu.MENU[page.title].question, anchor=False, width="stretch")
with heading.container(horizontal=True, gap="xsmall", width="content"):
    export.render_report_menu()
    project.render_project_menu()
with show_user_errors():
    datasets.wait_for_download()
project.restore_project(page.title)

get_state().page = PageContext(page.title)
preload.wait_for_preloading()
with show_user_errors():
    datasets.refresh_datasets()
    project.restore_assumed_time_zone()
    project.warn_of_changed_data()
    comparison_area = st.empty()
    guide.run_page(page)
    with comparison_area:
        project.compare_with_saved()
widget_state.track_changed_widgets()
preload.start_preloading()
