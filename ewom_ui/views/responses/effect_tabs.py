"""The tabs of the Response effect page that cover all firms."""

import polars as pl
import streamlit as st

from ewom_core.analyses.responses.options import BALANCE_THRESHOLD, FOLD_COUNT, SELECTED_TERM_COUNT
from ewom_core.analyses.responses.pipeline import ResponseEffectAnalysis
from ewom_core.display_names import get_display_name
from ewom_core.formatting import format_count, format_signed
from ewom_ui import menu
from ewom_ui.components import widgets

_RESPONSE_PATTERN_LABELS = {
    "starts": "Began part-way",
    "throughout": "Throughout",
    "rarely": "Rarely or never",
}
_STAR_FORMATS = dict.fromkeys(("estimate", "low", "high", "difference"), "%+.3f")
_ESTIMATE_FORMATS = _STAR_FORMATS | {"std_error": "%.3f", "p_value": "%.3f"}
_METHOD_INTERPRETATIONS = {
    "same_dip": "The verdict: against every like moment without replies",
    "before_after": "Fooled by a dip: it counts the rebound",
    "matched_did": "Allows for the dip, with one match each, so it is noisier",
    "fixed_effects": "Biased by a dip, and by effects that grow",
    "cohort": "Sound for staggered starts, but fooled by a dip",
    "answered_reviews": "Biased: no later reply means few later complaints",
    "placebo": "No effect: the rebound where nobody replied",
    "shuffled_placebo": "No effect: the rebound that chance alone gives",
}


def render_summary(analysis: ResponseEffectAnalysis) -> None:
    """Render the ratings around the onsets, the treated firms and every firm's reply statistics."""
    if analysis.comparison.sample:
        st.subheader("Ratings around the first replies", anchor=False)
        widgets.render_chart(analysis.figures["around_the_start"], "Mean ratings around the start")
        st.caption(
            "The grey line is what ratings do without replies. The effect is the gap after the "
            "start, adjusted for any difference before it."
            if analysis.comparison.estimate
            else "No comparable firms show what would have happened anyway."
        )
        st.subheader("The firms that began replying", anchor=False)
        starts = analysis.starts.rename({"subject": "firm"})
        widgets.render_table(starts, "Each start, and what followed", {"difference": "%+.2f"})
        st.caption("One firm's difference is mostly luck. Only their average is tested.")
    st.subheader("Who replies, how often and how fast", anchor=False)
    firms = analysis.firms.with_columns(pl.col("habit").replace(_RESPONSE_PATTERN_LABELS))
    share_columns = ("share_answered", "negative_answered")
    widgets.render_table(
        firms.with_columns(pl.col(share_columns) * 100).rename({"subject": "firm"}),
        "Each firm's replies",
        dict.fromkeys(share_columns, "%.0f%%") | {"median_delay_hours": "%,.0f"},
    )
    st.caption("For a firm that began part-way, the shares are since then.")
    st.page_link(
        menu.create_page("Response simulator"),
        label="Plan how much to reply",
        icon=":material/tune:",
    )


def render_methods(analysis: ResponseEffectAnalysis) -> None:
    """Render every method's estimate, and the diagnostics of the selected method."""
    effects = analysis.effects
    if effects.is_empty():
        st.info("No method can be applied: each needs reviews on both sides of a reply.")
        return
    st.subheader("Each method's answer, with 95% intervals", anchor=False)
    widgets.render_chart(analysis.figures["methods"], "The estimates of each method")
    method = pl.col("method")
    labeled_effects = effects.with_columns(
        method.replace({name: get_display_name(name) for name in _METHOD_INTERPRETATIONS}),
        reading=method.replace(_METHOD_INTERPRETATIONS),
    )
    widgets.render_table(
        labeled_effects.drop("low", "high"), "The estimates, in stars", _ESTIMATE_FORMATS
    )

    details = {
        "Placebo": (analysis.comparison.sample, _render_placebo),
        "Matching": (analysis.propensity_match, _render_matching),
        "Event time": (analysis.panel_estimates.group_time_att, _render_event_study),
        "Around each reply": (analysis.rating_changes.table.height, _render_rating_changes),
    }
    selected = st.segmented_control(
        "Look inside", list(details), default="Placebo", required=True, key="inside_method"
    )
    is_supported, render_detail = details[selected]
    if is_supported:
        render_detail(analysis)
    else:
        st.info("This data has too few firms, or too few replies, for that.")


def _render_placebo(analysis: ResponseEffectAnalysis) -> None:
    """Plot the observed rating change against the placebo distribution, and explain the method."""
    widgets.render_chart(analysis.figures["placebo"], "The real change among the placebos")
    st.caption(
        "Each placebo swaps every start for a moment just like it at a firm that does not reply."
        if analysis.comparison.estimate
        else "Each placebo shuffles a firm's own ratings and starts again at the same dip. This is "
        "no test: shuffling hides part of a real effect, and misses slow changes in quality."
    )


def _render_matching(analysis: ResponseEffectAnalysis) -> None:
    """Render the balance, overlap and counts of the propensity match, which must exist."""
    match = analysis.propensity_match
    assert match
    left, right = st.columns(2)
    with left:
        widgets.render_chart(analysis.figures["balance"], "Balance before and after matching")
    with right:
        widgets.render_chart(analysis.figures["overlap"], "Propensity scores of both groups")
    unbalanced_count = len(match.unbalanced_covariates)
    st.caption(
        f"{format_count(match.effect.n, 'start')} found a match and {match.unmatched_count} did "
        f"not. Matched groups should differ by under {BALANCE_THRESHOLD} standard deviations (the "
        f"band); {format_count(unbalanced_count, 'covariate')} here "
        f"{'does' if unbalanced_count == 1 else 'do'} not"
        + (", so give the matched estimate little weight." if unbalanced_count else ".")
    )


def _render_event_study(analysis: ResponseEffectAnalysis) -> None:
    """Plot the group-time ATT in event time, with a caption on pre-trends."""
    widgets.render_chart(analysis.figures["event_time"], "The group-time ATT in event time")
    st.caption(
        "Firms that started, against firms that had not yet. Points before the start should lie "
        "at zero. Above it, they show that the period just before was a dip, and the later points "
        "are too high by as much."
    )


def _render_rating_changes(analysis: ResponseEffectAnalysis) -> None:
    """Render the table of Δr: the mean rating after a negative review minus the mean before it."""
    widgets.render_table(
        analysis.rating_changes.table, "Δr around negative reviews", _ESTIMATE_FORMATS
    )
    window = analysis.reviews.window
    st.caption(
        f"Δr is the mean of the {window} ratings after a negative review, less the mean of the "
        f"{window} before it. Errors come from resampling whole firms or, with under ten firms, "
        "long blocks of reviews."
    )


def render_text_analysis(analysis: ResponseEffectAnalysis) -> None:
    """Render the change in negative texts after a reply, and the words that predict a reply."""
    changes, terms = analysis.text_changes, analysis.discriminative_terms
    st.subheader("Do complaints change after a reply?", anchor=False)
    if changes.is_empty():
        st.info("This needs the text of many negative reviews, both answered and not.")
    else:
        labels = {
            "similarity": "Cosine similarity to earlier complaints",
            "length": "Words per complaint",
        }
        rows = changes.with_columns(pl.col("measure").replace(labels)).drop("std_error")
        widgets.render_table(rows, "Later complaints", _ESTIMATE_FORMATS)
        st.caption(
            f"The negative reviews among the {analysis.reviews.window} after an answered or an "
            "unanswered one. Similarity is the TF-IDF cosine with those before, from 0 to 1. The "
            "estimate compares within each firm and allows for length. It describes; it does not "
            "show that the reply was the cause."
        )
    st.subheader("Which complaints get answered?", anchor=False)
    if terms is None:
        st.info("This needs 20 answered and 20 unanswered negative reviews with text.")
        return
    left, right = st.columns([3, 2])
    with left:
        share_columns = ("in_answered", "in_unanswered")
        formats = {"chi_square": "%.1f", "gain_ratio": "%.3f", "q_value": "%.3f"}
        widgets.render_table(
            terms.terms.drop("p_value").with_columns(pl.col(share_columns) * 100),
            "Words that mark answered reviews",
            dict.fromkeys(share_columns, "%.1f%%") | formats,
        )
    with right:
        widgets.render_chart(
            analysis.figures["roc"], "ROC curve for telling answered reviews by words"
        )
    st.caption(
        f"Among {terms.review_count:,} negative reviews, half of each firm's answered, the top "
        f"{SELECTED_TERM_COUNT} words rank an answered one above an unanswered one "
        f"{terms.auc:.0%} of the time (the AUC over {FOLD_COUNT} held-out folds; guessing gives "
        "50%). The p-values are adjusted by Benjamini and Hochberg's method."
    )


def render_explanation(analysis: ResponseEffectAnalysis) -> None:
    """Explain the matched-control estimate and the matched regression, with the data's values."""
    window = analysis.reviews.window
    st.markdown(
        "**Why before and after misleads.** Firms start replying after a run of bad reviews, and "
        "such runs end by themselves. The rating recovers, and the replies get the credit. On the "
        "demo, switch on “Classroom: make replies useless” to watch this happen.\n\n"
        "**What is done instead.** For each firm that began replying, we find the moments when a "
        f"firm that does not reply had the same usual rating and its last {window} reviews had "
        "strayed as far from it. A regression over all those moments predicts the later ratings "
        "from the earlier ones, and from how other firms moved over the same dates."
    )
    formula = r"\text{effect} = \text{later rating} - \text{later rating expected anyway}"
    if estimate := analysis.comparison.estimate:
        after, expected = estimate.starts.select("after", "expected").mean().row(0)
        formula += f" = {after:.3f} - {expected:.3f} = {estimate.effect.estimate:+.3f}"
    st.latex(formula)
    if estimate:
        st.markdown(
            f"Its standard error is {estimate.effect.std_error:.3f} stars, counting each firm once "
            f"however many reviews it has, so the effect lies between "
            f"{format_signed(estimate.effect.low, 2)} and {format_signed(estimate.effect.high, 2)}."
        )
    st.markdown(
        "**What it cannot rule out.** Anything else that a firm changed when it began replying, "
        "such as a renovation or asking happy customers for reviews, is counted with the "
        "replies.\n\n**Matching** fits, on each start and its nearest moment by propensity score:"
    )
    st.latex(
        r"\text{Rating} = \beta_1\,\text{Treated}\cdot\text{After} + \beta_2\,\text{Treated}"
        r" + \beta_3\,\text{After} + \text{pair} + \varepsilon"
    )
    st.caption("Source: Yang, Zheng and Mookerjee (Information Systems Research, 2019).")
