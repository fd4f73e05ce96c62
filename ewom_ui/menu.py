"""The pages, with their scripts and the questions that they answer."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

_PACKAGE_DIRECTORY = Path(__file__).parent
# A wheel carries the pages inside this package; a checkout keeps them beside it.
PAGES_DIRECTORY = (
    _PACKAGE_DIRECTORY / "_app" / "pages"
    if (_PACKAGE_DIRECTORY / "_app").exists()
    else _PACKAGE_DIRECTORY.parent / "pages"
)


@dataclass(frozen=True, slots=True)
class MenuEntry:
    """One page. ``script`` is relative to ``PAGES_DIRECTORY``, and ``icon`` is a Material name."""

    section: str
    script: str
    icon: str
    question: str


# Project files and lessons store these titles.
MENU = {
    "Home": MenuEntry("", "home.py", "home", "What is the crowd saying, and does it matter?"),
    "Data": MenuEntry("", "data.py", "database", "Did my file load, and can I trust it?"),
    "Pulse": MenuEntry(
        "Markets",
        "markets/pulse.py",
        "monitor_heart",
        "Which stocks is the crowd bullish or bearish on, and why?",
    ),
    "Regression": MenuEntry(
        "Markets", "markets/regression.py", "functions", "Does sentiment explain or predict prices?"
    ),
    "What if": MenuEntry(
        "Markets",
        "markets/what_if.py",
        "alt_route",
        "Would it hold under other choices, and would trading on it pay?",
    ),
    "Monitor": MenuEntry(
        "Brands",
        "brands/monitor.py",
        "radar",
        "How do we compare, where, on what, and what changed?",
    ),
    "Inbox": MenuEntry("Brands", "brands/inbox.py", "inbox", "Which posts need an answer first?"),
    "Response simulator": MenuEntry(
        "Reviews",
        "reviews/response_simulator.py",
        "tune",
        "How much should we respond to reach our rating?",
    ),
    "Response effect": MenuEntry(
        "Reviews", "reviews/response_effect.py", "reply", "Did responding work?"
    ),
    "Sales forecast": MenuEntry(
        "Reviews", "reviews/sales_forecast.py", "trending_up", "Do reviews foretell sales?"
    ),
    "Helpfulness": MenuEntry(
        "Reviews",
        "reviews/helpfulness.py",
        "thumb_up",
        "Which reviews deserve to be read, and which look fake?",
    ),
    "Recommender": MenuEntry(
        "Reviews",
        "reviews/recommender.py",
        "recommend",
        "What would this customer like, and for which aspects?",
    ),
    "TF-IDF": MenuEntry(
        "Text", "text/tf_idf.py", "table_chart", "Which words matter, and how is that computed?"
    ),
    "Embeddings": MenuEntry(
        "Text", "text/embeddings.py", "bubble_chart", "Which words mean the same?"
    ),
    "Models": MenuEntry(
        "Text",
        "text/models.py",
        "neurology",
        "Which model should I trust on my texts, and why did it say that?",
    ),
    "Feature engineering": MenuEntry(
        "Text",
        "text/feature_engineering.py",
        "construction",
        "How do seven numbers and DAN2 classify a tweet?",
    ),
}


def create_page(title: str) -> st.Page:
    """Return the Streamlit page for ``title``, a key of ``MENU``."""
    entry = MENU[title]
    return st.Page(
        PAGES_DIRECTORY / entry.script,
        title=title,
        icon=f":material/{entry.icon}:",
        default=title == "Home",
    )


def build_sections() -> dict[str, list[st.Page]]:
    """Return the pages by menu section, as ``st.navigation`` takes them."""
    sections: dict[str, list[st.Page]] = {}
    for title, entry in MENU.items():
        sections.setdefault(entry.section, []).append(create_page(title))
    sections[""].append(create_redirect_page())
    return sections


def create_redirect_page() -> st.Page:
    """Return the hidden page without widgets, through which navigation resets them."""
    return st.Page(lambda: None, title="Opening", url_path="opening", visibility="hidden")
