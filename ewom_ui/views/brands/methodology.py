"""The "How this works" tabs of the Monitor and Inbox pages."""

from typing import Any

import streamlit as st

from ewom_core.analyses.brands import report
from ewom_core.analyses.brands.pipeline import BrandAnalysis, InboxAnalysis
from ewom_core.formatting import format_list
from ewom_ui.components.messages import escape_markdown


def render_monitor_methodology(analysis: BrandAnalysis) -> None:
    """Explain each view, and show the net sentiment formula with the counts in ``analysis``."""
    summary, tones = analysis.brand_summary, analysis.brand_rows["tone"]
    st.markdown(
        "**Net sentiment** is the share of positive posts less the share of negative ones, from "
        f"−100 to +100 points. For {escape_markdown(analysis.brand)}:"
    )
    st.latex(
        r"100 \times \frac{\text{positive} - \text{negative}}{\text{all posts}} = 100 \times "
        rf"\frac{{{(tones > 0).sum()} - {(tones < 0).sum()}}}{{{len(tones)}}} = "
        + report.format_points(summary["net_sentiment"])
    )
    st.markdown(
        f"Its {report.format_points_interval(summary)} is cluster-robust: it allows for posts that "
        "share a day, an author or a wording. It does not cover the model's mistakes, or the "
        "customers who never post. **Share of voice** is a brand's share of all the posts "
        "shown.\n\n"
        "**Places** are what authors type in their profiles, matched to GeoNames. One that could "
        "mean two regions, such as “LA”, is left unresolved.\n\n"
        "**Topics** are groups of words that occur together (non-negative matrix factorisation), "
        "learned from the whole file. In the Kitagawa decomposition, a topic widens a gap when its "
        "posts are more negative for one brand (*tone*), or when a negative topic comes up more "
        "often (*mix*).\n\n"
        f"{report.SPIKE_METHOD}\n\n"
        "**Spread** is a negative binomial regression of each original post's reposts on whether "
        "it is negative, on its brand and on the logarithm of its author's followers. An effect "
        "is claimed only if a test on the reposts' ranks, which no viral post can sway, agrees."
    )


def render_urgency_methodology(inbox: InboxAnalysis, command: str | None) -> None:
    """Explain urgency on the first post of ``inbox``, and show ``command`` if there is one."""
    st.markdown(
        "Each signal runs from 0 to 1. **Intensity** is how surely and strongly negative it is. "
        "**Severity** is how gravely it complains, on Jin and Aletras's (2021) scale of no "
        "reproach, disapproval, accusation and blame. Their weighted mean is the post's concern. "
        f"{report.REACH_METHOD} **Recency** is one half at {inbox.weights.half_life:g} days before "
        "the newest post. These two scale the concern, so a happy post is never urgent, however "
        "new or popular."
    )
    if inbox.pending.height:
        weights = {name: getattr(inbox.weights, name) for name in inbox.mentions.urgency_signals}
        st.markdown(f"For the first post, from its {format_list(list(weights))}:")
        st.latex(_format_urgency_formula(inbox.pending.row(0, named=True), weights))
    st.markdown(f"{report.DUPLICATE_METHOD} Ticks last until you close or reload this tab.")
    if command:
        st.caption("The command line gives the top of this ranking as its table “inbox”:")
        st.code(command, language="bash", wrap_lines=True)


def _format_urgency_formula(post: dict[str, Any], weights: dict[str, float]) -> str:
    """Return the LaTeX of concern × multiplier = urgency, with the signals of ``post``."""
    terms = {name: rf"{weight:g} \times {post[name]:.2f}" for name, weight in weights.items()}
    concern_terms = [terms.pop(name) for name in ("intensity", "severity") if name in terms]
    concern_weight = weights["intensity"] + weights.get("severity", 0)
    concern = rf"\frac{{{' + '.join(concern_terms)}}}{{{concern_weight:g}}}"
    numerator = " + ".join([f"{concern_weight:g}", *terms.values()])
    multiplier = rf"\frac{{{numerator}}}{{{sum(weights.values()):g}}}"
    return rf"{concern if concern_weight else 1} \times {multiplier} = {post['urgency']:.2f}"
