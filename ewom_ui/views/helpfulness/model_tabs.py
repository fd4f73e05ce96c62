"""The Accuracy, HelpMeter and method tabs of the Helpfulness page."""

import polars as pl
import streamlit as st

from ewom_core.demo.helpfulness import compare_planted_effects
from ewom_core.display_names import get_display_name
from ewom_ui.components import widgets
from ewom_ui.views.helpfulness.controls import HelpfulnessPageContext

_ERROR_FORMATS = {"mse": "%.4f"} | dict.fromkeys(("mse_change", "low", "high"), "%+.4f")
_ERROR_COLUMNS = ("mse", "mse_change", "low", "high", "spearman")
_COMPONENT_TITLES = {
    "expertise": "Expertise: what reviewing each genre adds",
    "style": "Style: what each part of speech goes with",
    "timeliness": "Timeliness: how the advantage of being early fades",
}
_STYLE_CAPTION = (
    "Qualifiers are adverbs, such as “quite”. Modals are words like “might”, and comparatives "
    "words like “better”."
)


def _render_error_table(table: pl.DataFrame, alt: str, *identifier_columns: str) -> None:
    display_columns = pl.col(identifier_columns).map_elements(get_display_name, pl.String)
    widgets.render_table(table.select(display_columns, *_ERROR_COLUMNS), alt, _ERROR_FORMATS)


def render_accuracy_tab(page: HelpfulnessPageContext) -> None:
    """Render each model's held-out accuracy, and the ablation."""
    study = page.analysis.study
    holdout = study.required_holdout
    widgets.render_chart(
        page.analysis.figures["accuracy"], "Each model's rank correlation with held-out votes"
    )
    _render_error_table(study.accuracy, "Each model's error on held-out reviews", "model")
    clusters, kind = holdout.clusters
    resampled = "products" if kind == "subject" else "blocks of reviews"
    st.caption(
        f"The change in error is from the recent mean's; below zero is better. A rank correlation "
        f"of 1 is a perfect order, and 0 is chance. Intervals resample {clusters.n_unique():,} "
        f"{resampled}."
    )
    st.subheader("Ablation", anchor=False)
    ablation = page.analysis.ablation
    _render_error_table(ablation, "Each model refitted without each part", "model", "without")
    st.caption("A part matters if the error rises without it, and the interval is above zero.")


def render_helpmeter_tab(page: HelpfulnessPageContext) -> None:
    """Render HelpMeter's fitted components and, on the demo, the planted effects."""
    study, figures = page.analysis.study, page.analysis.component_figures
    row = study.accuracy.row(by_predicate=pl.col("model") == "helpmeter", named=True)
    if not row["spearman_low"] or row["spearman_low"] <= 0:
        st.caption(
            ":orange[:material/warning:] HelpMeter orders these held-out reviews no better than "
            "chance, so its parts may be noise."
        )
    st.caption(
        "HelpMeter is the published model of helpful votes. It adds up when a review appeared, "
        "how it is worded, and the genre it is about."
    )
    for component in reversed(list(figures)):
        st.subheader(_COMPONENT_TITLES[component], anchor=False)
        widgets.render_chart(figures[component], _COMPONENT_TITLES[component])
        if component == "style":
            st.caption(_STYLE_CAPTION)
    if page.has_ground_truth:
        st.subheader("Planted in this demo, and found", anchor=False)
        formats = dict.fromkeys(("planted", "found"), "%.3f")
        widgets.render_table(
            compare_planted_effects(study), "Planted effects, and those found", formats
        )


def render_method_tab(page: HelpfulnessPageContext) -> None:
    """Render the formulas, with fitted coefficients if there are any, and the flags' rules."""
    study = page.analysis.study
    st.markdown(
        "**HelpMeter** adds radial basis functions of the genres *g*, others of the rates *s* of "
        "qualifiers, modals, comparatives and superlatives, and a decay over the days *t* since "
        "release."
    )
    intercept, decay = "h_0", r"+ r\,e^{-\beta t}"
    if study.holdout and page.analysis.component_figures:
        model = study.helpmeter
        intercept = f"{model.intercept:.2f}"
        decay = (
            rf"{model.first_day_boost:+.2f}\,e^{{-{model.decay_rate:.4f}\,t}}"
            if model.decay_rate
            else ""
        )
    st.latex(
        rf"\begin{{aligned}} H = {intercept} &+ \sum_i u_i\,e^{{-\|g-\mu_i\|^2/2\sigma_i^2}} \\"
        rf" &+ \sum_i v_i\,e^{{-\|s-\nu_i\|^2/2\xi_i^2}} \\ &{decay} \end{{aligned}}"
    )
    st.markdown(
        "**The ensemble** averages a ridge regression and boosted trees. It also sees length, "
        "spelling, and how the stars compare with earlier reviews. No vote is a feature.\n\n"
        "**The ranking** starts from merit, the prediction with timing held fixed, and adds how "
        "far the votes beat what was expected."
    )
    st.latex(
        r"\text{score} = \text{merit}\times\frac{1 + \text{helpful}}{1 + \text{expected}}"
        if study.votes.is_count_target
        else r"\text{score} = \text{merit} + \frac{\text{helpful} - \text{total}\times"
        rf"\text{{expected}}}}{{\text{{total}} + {study.ranker.prior_strength:.1f}}}"
    )
    rules = page.analysis.credibility.rules
    st.markdown("\n\n".join(f"**{flag}** {rule}" for flag, rule in rules.items()))
    st.caption("Source of HelpMeter: Liu, Huang, An and Yu. The other methods are our own.")
