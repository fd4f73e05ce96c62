"""The tab of the Response effect page for one firm: its history, model and diagnostics."""

import polars as pl
import streamlit as st

from ewom_core.analyses.responses.options import PERMUTATION_COUNT
from ewom_core.analyses.responses.pipeline import ResponseEffectAnalysis, SingleFirmAnalysis
from ewom_core.display_names import get_display_name
from ewom_core.formatting import format_p_value
from ewom_ui.components import widgets
from ewom_ui.state import get_widget_value
from ewom_ui.views.responses import shared_controls

_MAX_REVIEW_COUNT = 500
_PARAMETER_LABELS = {
    "k1": "k1: how fast the rating returns to its level, per day",
    "k3": "k3: how far that level is below five stars",
    "sigma": "σ: the noise",
    "alpha": "α: the effort of responding",
    "beta": "β: the damage from a negative review",
    "rho": "ρ: the boost from a positive review",
    "delta": "δ: the rating's move after a reply",
    "k1_k3_before": "k1·k3 before responding began",
    "k1_k3_after": "k1·k3 after (the model says the two are equal)",
}


def render_firm_details(effect_analysis: ResponseEffectAnalysis) -> None:
    """Render the firm selector, the firm's history and the selected detail view."""
    reviews = effect_analysis.reviews
    with st.container(horizontal=True, vertical_alignment="bottom"):
        subject = shared_controls.select_firm(effect_analysis, default_pattern="starts")
        analysis = SingleFirmAnalysis(reviews, subject, effect_analysis.context)
        firm = analysis.history
        _render_onset_input(analysis)
    metrics = {
        "Rating now": f"{firm.ratings[-reviews.window :].mean():.2f} stars",
        "Reviews a week": f"{7 * firm.arrival_rate:,.1f}",
        "Negative": f"{firm.is_negative.mean():.0%}",
        "Negative ones answered": f"{firm.post_onset_history.negative_response_rate:.0%}",
    }
    widgets.render_metrics(metrics)
    widgets.render_chart(analysis.figures["history"], "The firm's rating and replies")

    views = {
        "Reviews": _render_reviews,
        "Rating model": _render_rating_model,
        "Arrivals": _render_arrivals,
        "Forecasts": _render_forecasts,
    }
    selected = st.segmented_control(
        "Look inside", list(views), default="Reviews", required=True, key="inside_firm"
    )
    views[selected](analysis)


def _render_onset_input(analysis: SingleFirmAnalysis) -> None:
    """Render a date input that overrides the detected onset of the firm in ``analysis``."""
    firm = analysis.history
    key = f"began-{firm.subject}-{firm.onset_date}"
    overrides = shared_controls.get_onset_overrides()

    def update_override() -> None:
        overrides[firm.subject] = get_widget_value(key)
        if not overrides[firm.subject]:
            del overrides[firm.subject]

    st.date_input(
        "Began replying on",
        firm.onset_date,
        *firm.date_range,
        format="YYYY-MM-DD",
        key=key,
        on_change=update_override,
        width=180,
        help="Found from the reply rate. Correct it if you know better.",
    )
    if firm.subject in overrides:
        st.button("Use the date found", on_click=overrides.__delitem__, args=[firm.subject])


def _render_reviews(analysis: SingleFirmAnalysis) -> None:
    """Render the firm's latest negative reviews, newest first, with replies or reply flags."""
    rows = analysis.reviews.table.filter("negative", subject=analysis.history.subject)
    rows = rows.tail(_MAX_REVIEW_COUNT).reverse()
    reply_column = "reply_text" if "reply_text" in rows else "answered"
    columns = [name for name in ("time", "rating", "text", reply_column) if name in rows]
    widgets.render_posts(rows.select(columns), "The firm's latest negative reviews")
    st.caption(f"The latest {rows.height} negative reviews.")


def _render_fit_problem(analysis: SingleFirmAnalysis) -> None:
    st.info(f"The rating model cannot be fitted: {analysis.fit['problem']}.")


def _render_rating_model(analysis: SingleFirmAnalysis) -> None:
    """Render the fitted parameters and autocorrelation diagnostics, or why the fit failed."""
    fit, window = analysis.fit, analysis.reviews.window
    if fit["problem"]:
        _render_fit_problem(analysis)
        return
    rows = [
        (label, fit[name], fit.get(f"{name}_low"), fit.get(f"{name}_high"))
        for name, label in _PARAMETER_LABELS.items()
        if fit[name] is not None
    ]
    table = pl.DataFrame(rows, ["parameter", "estimate", "low", "high"], orient="row")
    widgets.render_table(table, "The fitted parameters", dict.fromkeys(table.columns, "%.4f"))
    st.markdown(
        (
            "α, β and ρ need enough reviews both before and after responding began."
            if fit["alpha"] is None
            else "α credits responding with the whole change in level, so it is no proven effect."
        )
        + "\n\n**A good fit does not show that reviews influence each other.** Averaging "
        f"{window} independent ratings alone gives k1 near {fit['k1_from_window']:.3f}. "
        f"Judged by its autocorrelation this firm's is {fit['k1_from_correlation']:.3f}, and 95% "
        f"of {PERMUTATION_COUNT} shuffles of its ratings give {fit['k1_shuffled_low']:.3f} to "
        f"{fit['k1_shuffled_high']:.3f}. The single ratings "
        + (
            "do come in runs, as a change in quality would also cause"
            if analysis.is_autocorrelated
            else "show no runs"
        )
        + f" (Ljung–Box, {format_p_value(fit['dependence_p_value'])}). The rating stood at "
        f"five stars {fit['share_at_ceiling']:.1%} of the time, where the fit moves it just "
        "below."
    )


def _render_arrivals(analysis: SingleFirmAnalysis) -> None:
    """Render the charts and tests of whether the firm's reviews arrive as a Poisson process."""
    tests = analysis.arrivals
    if tests.is_empty():
        st.info("All these reviews are of one day, so their arrivals cannot be tested.")
        return
    left, right = st.columns(2)
    with left:
        widgets.render_chart(analysis.figures["daily_counts"], "Reviews a day, against the Poisson")
    with right:
        if analysis.history.is_date_only:
            st.info("The reviews have dates but no times, so the gaps between them are unknown.")
        else:
            widgets.render_chart(
                analysis.figures["interarrival_times"], "Q–Q plot of the gaps between reviews"
            )
    labeled_tests = tests.drop("subject").with_columns(pl.col("stream").str.to_titlecase())
    widgets.render_table(
        labeled_tests, "Tests of Poisson arrivals", {"p_value": "%.3f", "dispersion": "%,.0f"}
    )
    st.caption(
        "The model takes reviews to arrive at a steady rate λ, and negative ones at pλ (the "
        "lines). Then the daily count's variance equals its mean. A small p-value means that "
        "reviews come in bursts or at a changing rate, so times to recover are rough."
    )


def _render_forecasts(analysis: SingleFirmAnalysis) -> None:
    """Render the rating's forecast and each model's out-of-sample RMSE, or why the fit failed."""
    if analysis.fit["problem"]:
        _render_fit_problem(analysis)
        return
    widgets.render_chart(analysis.figures["forecast"], "The rating's forecast")
    errors = analysis.forecast_summary
    if errors.is_empty():
        st.info("There are too few reviews to train the models on some and test them on the rest.")
        return
    errors = errors.with_columns(pl.col("model").map_elements(get_display_name, pl.String))
    formats = dict.fromkeys(errors.columns, "%.3f")
    widgets.render_table(errors, "Forecast errors by model", formats)
    st.caption(
        "RMSE in stars, by how many reviews ahead; smaller is better. Each model "
        "learns from the first 70% of the reviews. Roll-off keeps the ratings that will still be "
        "in the window, and fills the rest with the mean."
    )
