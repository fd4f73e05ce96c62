"""An input for one sentence, and its score with each word's attribution."""

import html

import streamlit as st

from ewom_core import plotting
from ewom_core.formatting import format_signed
from ewom_core.options import Domain
from ewom_core.sentiment.models.base import DOMAINS
from ewom_core.sentiment.occlusion import OcclusionExplanation
from ewom_ui.components.messages import escape_markdown

EXAMPLE = "Great product, but guidance was cut again. Loading up on puts 📉"

_DOMAIN_LABELS = {"finance": "Bullish or bearish?", "general": "How does the author feel?"}
_BADGE_COLORS = {"negative": "orange", "neutral": "gray", "positive": "blue"}
# Attributions below this are noise, and must not get the full color.
_MIN_COLOR_SCALE = 0.15


def render_sentence_input() -> tuple[str, Domain]:
    """Render the inputs for a sentence and its domain, and return their values."""
    text = st.text_input(
        "A post or a review", EXAMPLE, max_chars=2000, key="sentence", persist_state="session"
    )
    domain = st.segmented_control(
        "Read it as",
        DOMAINS,
        default="finance",
        required=True,
        format_func=_DOMAIN_LABELS.__getitem__,
        key="sentence_domain",
        persist_state="session",
        label_visibility="collapsed",
    )
    return text, domain


def render_explanation(explanation: OcclusionExplanation) -> None:
    """Render the label and score of ``explanation``, and its words colored by attribution."""
    confidence = explanation.probabilities[explanation.label]
    detail = f"score {format_signed(explanation.score, 2)}" + (
        "" if explanation.model == "vader" else f", {confidence:.0%} sure"
    )
    badge = f":{_BADGE_COLORS[explanation.label]}-badge[{explanation.label.capitalize()}]"
    st.markdown(f"**{escape_markdown(explanation.model)}** {badge} :gray[{detail}]")
    scale = max(
        _MIN_COLOR_SCALE, *(abs(attribution) for _, attribution in explanation.attributions)
    )
    words = []
    for word, attribution in explanation.attributions:
        color = plotting.POSITIVE if attribution > 0 else plotting.NEGATIVE
        opacity = int(150 * abs(attribution) / scale)
        style = f"padding:2px;border-radius:4px;background:{color}{opacity:02x}"
        title = format_signed(attribution, 2)
        words.append(f'<span title="{title}" style="{style}">{html.escape(word)}</span>')
    st.html(f'<p style="line-height:1.9;margin:0">{" ".join(words)}</p>')


def render_legend() -> None:
    """Render the caption that explains the colors of ``render_explanation``."""
    st.caption(
        ":blue[Blue] words push the score up and :orange[orange] ones push it down, found by "
        "scoring the sentence without each word. The score is P(positive) − P(negative)."
    )
