"""The headline metrics and the tabs of the Sales forecast page."""

import math

import polars as pl
import streamlit as st

from ewom_core.analyses.sales.options import ForecastOptions
from ewom_core.analyses.sales.pipeline import ForecastAnalysis
from ewom_core.display_names import get_display_name
from ewom_core.formatting import format_signed
from ewom_ui.components import widgets
from ewom_ui.components.messages import escape_markdown
from ewom_ui.components.options import render_option

_MAX_ROW_COUNT = 2000
_MODEL_INPUT_DESCRIPTIONS = {
    "no_change": "Assumes that the weekly pattern repeats",
    "ar": "Past sales",
    "review_volume": "Past sales and the number of reviews",
    "bag_of_words": "Past sales and factors of all words",
    "arsa": "Past sales and factors of appraisal words",
    "ensemble_sales_only": "Past sales, seasons and holidays",
    "ensemble": "Those, with the reviews' tone and factors",
}


def render_headline_metrics(analysis: ForecastAnalysis, planted_effect: float | None) -> None:
    """Render the MAPE, the coverage, the effect of a star and a demo's ``planted_effect``."""
    study = analysis.study
    comparison_model = "arsa" if "arsa" in study.mapes else "ar"
    star_metric: tuple[str, str | None] = ("Unknown", None)
    if study.star_effect:
        change, low, high = map(_format_change, study.star_effect.compute_relative_change(1))
        star_metric = (change, f"95%: {low} to {high}")
    metrics = {
        "Ensemble MAPE, all products": (
            f"{study.mapes['ensemble']:.1%}",
            f"{get_display_name(comparison_model)}: {study.mapes[comparison_model]:.1%}",
        ),
        "80% interval coverage": (f"{study.coverage['coverage'][0]:.0%}", "of held-out sales"),
        f"Next {study.series.unit}'s sales per star": star_metric,
    }
    if planted_effect is not None:
        planted_change = _format_change(math.expm1(planted_effect))
        metrics["Planted in this demo"] = (planted_change, "per star of rating")
    columns = st.columns(len(metrics))
    for column, (label, (value, caption)) in zip(columns, metrics.items(), strict=True):
        column.metric(label, value, caption, delta_color="off", delta_arrow="off", border=True)


def _format_change(fraction: float) -> str:
    return f"{format_signed(100 * fraction)}%"


def render_forecasts_tab(analysis: ForecastAnalysis) -> None:
    """Render one product's forecasts and latest reviews, and every product's next forecast."""
    study = analysis.study
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        product = st.selectbox(
            "Product", analysis.products, key="sales_product", bind="query-params", width=300
        )
        log_scale = st.toggle("Log scale", key="sales_log", bind="query-params")
    widgets.render_chart(
        analysis.plot_product_forecast(product, log_scale=log_scale),
        "A product's sales and their forecasts",
    )
    unit = study.series.unit
    st.caption(
        f"Each forecast was made the {unit} before, by a model that never saw these {unit}s. "
        "ARSA is the published method: a regression on past sales and the reviews' sentiment."
    )
    st.subheader(f"The {unit} after each product's last figure", anchor=False)
    _render_forecast_table(study.upcoming, "The next forecasts")
    st.subheader("This product's latest reviews", anchor=False)
    latest = study.reviews.rows.filter(subject=product).tail(20).reverse()
    widgets.render_posts(latest.select("text", "stars", date="day"), "The latest reviews")


def render_models_tab(analysis: ForecastAnalysis) -> None:
    """Render each model's error, the paired tests and the intervals' coverage."""
    study = analysis.study
    widgets.render_chart(analysis.forecast_figures["accuracy"], "Each model's held-out error")
    st.caption("Shorter is better. The models in violet use the reviews' sentiment.")
    display_names = {name: get_display_name(name) for name in _MODEL_INPUT_DESCRIPTIONS}
    accuracy = study.accuracy.select(
        pl.col("model").replace_strict(display_names),
        "mape",
        "median_error",
        pl.col("model").replace_strict(_MODEL_INPUT_DESCRIPTIONS).alias("uses"),
    )
    _render_percentage_table(accuracy, "Each model's error", "mape", "median_error")
    if study.tests.height:
        st.subheader("Paired t-tests, with and without sentiment", anchor=False)
        tests = study.tests.with_columns(pl.col("model", "against").replace(display_names))
        _render_percentage_table(tests, "The paired tests", "error_change", "low", "high")
        st.caption(
            "The change is relative: −10% turns an error of 20% into 18%. The p-value is "
            "one-sided, and the larger of two: over products and over dates. It is then "
            "adjusted for the two pairs by Holm's method."
        )
    st.subheader("Coverage of the prediction intervals", anchor=False)
    _render_percentage_table(
        study.coverage, "The intervals' coverage", "level", "coverage", "width"
    )
    st.caption("Width is the median interval's, as a share of the forecast.")


def render_what_if_tab(analysis: ForecastAnalysis) -> None:
    """Render the star slider, and the next forecasts with that many stars added."""
    study = analysis.study
    stars = render_option(
        ForecastOptions, "what_if", st.slider, step=0.25, persist_state="session", width=420
    )
    st.markdown(escape_markdown(study.describe_star_scenario(stars)))
    if study.star_effect:
        _render_forecast_table(
            study.forecast_star_scenario(stars), "The next forecasts under the what-if"
        )
        st.caption("The interval is that of the reviews' effect alone, not of the forecast.")


def render_factors_tab(analysis: ForecastAnalysis) -> None:
    """Render the sentiment factors, with the words and reviews of the selected one."""
    frames = analysis.factor_frames
    summary, reviews = frames["factors"], frames["factor_reviews"]
    st.caption(
        "The paper's S-PLSA reads only the words that pass a judgement, and finds the "
        "groups of them that occur together. Each review is a mixture of these factors. Their "
        "order means nothing."
    )
    _render_percentage_table(summary, "The sentiment factors", "share")
    factor = st.segmented_control(
        "Look inside factor", list(summary["factor"]), default=1, required=True, key="sales_factor"
    )
    left, right = st.columns([2, 3])
    with left:
        widgets.render_chart(analysis.plot_factor_words(factor), "The factor's most telling words")
    with right:
        typical_reviews = reviews.filter(factor=factor).select("text", "stars")
        widgets.render_posts(typical_reviews, "The reviews most typical of the factor")


def render_sensitivity_tab(analysis: ForecastAnalysis) -> None:
    """Render ARSA's error against each of K, p and q."""
    figures = analysis.sensitivity_figures
    settings = analysis.sensitivity["setting"].unique(maintain_order=True)
    for column, setting in zip(st.columns(len(settings)), settings, strict=True):
        with column:
            alt = f"ARSA's error by {get_display_name(setting).lower()}"
            widgets.render_chart(figures[f"error_by_{setting}"], alt)
    st.caption(
        "ARSA uses K sentiment factors, p past sales figures and q periods of reviews. This is "
        "its held-out error as one of them moves. The large point is the setting in use, and "
        "the dotted line is plain autoregression. Picking the lowest point here would flatter "
        "ARSA, since these are the sales it is scored on."
    )


def render_updating_tab(analysis: ForecastAnalysis) -> None:
    """Render the comparison of frozen, updated and refitted factors."""
    frames = analysis.update_frames
    st.caption(
        "The held-out reviews arrive in batches. ARSA forecasts each batch's sales, and then its "
        "factors stay frozen, are updated from that batch alone, or are refitted on everything."
    )
    widgets.render_chart(analysis.plot_batch_errors(), "ARSA's error in each batch")
    summary = frames["updating"].with_columns(
        pl.col("method").map_elements(get_display_name, pl.String)
    )
    _render_percentage_table(summary, "Error and time of each method", "mape")
    st.caption("Perplexity is the factors' surprise at the new reviews' words: lower is better.")


def render_download_tab(_: ForecastAnalysis) -> None:
    """Explain the downloads, which follow the tabs."""
    st.markdown(
        "**Next forecasts** has each product's coming sales, with intervals. **Held-out "
        "forecasts** has every model's past forecasts beside the actual sales. **Excel** and "
        "**HTML** hold the whole result, with its settings."
    )


def _render_forecast_table(rows: pl.DataFrame, alt: str) -> None:
    """Render up to ``_MAX_ROW_COUNT`` forecast ``rows``, with ``alt`` as the alternative text."""
    is_large = rows.select(pl.col("forecast").median() >= 100).item()
    formats = dict.fromkeys(rows.columns, "%,.0f" if is_large else "%,.1f")
    widgets.render_table(rows.head(_MAX_ROW_COUNT).rename({"subject": "product"}), alt, formats)
    if rows.height > _MAX_ROW_COUNT:
        st.caption(f"The first {_MAX_ROW_COUNT:,} of {rows.height:,}. The downloads hold them all.")


def _render_percentage_table(rows: pl.DataFrame, alt: str, *fraction_columns: str) -> None:
    formats = dict.fromkeys(fraction_columns, "%.1f%%") | {"seconds_per_batch": "%.3f"}
    widgets.render_table(rows.with_columns(pl.col(fraction_columns) * 100), alt, formats)


def render_method_tab(analysis: ForecastAnalysis) -> None:
    """Render the formulas, with the coefficients that ``analysis`` fitted."""
    study = analysis.study
    unit = study.series.unit
    st.markdown(
        "**S-PLSA** explains the appraisal words *w* of each review *d* by hidden factors *z*, "
        f"fitted by expectation-maximisation. A {unit}'s sentiment ω is its reviews' mean P(z|d)."
    )
    st.latex(r"P(w \mid d) = \sum_z P(z \mid d)\, P(w \mid z)")
    st.markdown("**ARSA** takes the trend and the week's pattern out of sales *x*, then regresses:")
    if study.growth.seasonality == "difference":
        st.latex(r"y_t = \log\frac{x_t}{x_{t-1}} - \log\frac{x_{t-7}}{x_{t-8}}")
    else:
        st.latex(r"y_t = \log\frac{x_t / f_t}{x_{t-1} / f_{t-1}}, \quad f = \text{weekday factor}")
    st.latex(
        r"y_t = \sum_{i=1}^{p} \phi_i\, y_{t-i}"
        r" + \sum_{i=1}^{q} \sum_{j=1}^{K} \rho_{ij}\, \omega_{t-i,j}"
    )
    if fit := study.fits.get("arsa"):
        phi, rho = (
            ", ".join(format_signed(value, 3) for value in part) for part in (fit.phi, fit.rho)
        )
        st.markdown(f"Here φ = ({phi}) and ρ = ({rho}).")
    st.markdown(
        "**S-PLSA+** keeps each factor's word counts *S*. A new batch with counts *C* makes them "
        f"η·S + C, here with η = {analysis.options.forgetting:g}, and no old review is read "
        "again.\n\n**The ridge and extra-trees ensemble** learns what weekdays, seasons and "
        "holidays do to growth, then what the product's own past adds. It uses the part of "
        "the reviews' tone and factors that past sales cannot predict, and is blended with "
        "ARSA. Its intervals come from its errors on sales that it had not seen.\n\n"
        "**MAPE** is the mean of |forecast − actual| / actual. **The verdict** compares it "
        "with and without sentiment for each held-out product, by a paired t-test."
    )
    st.caption("S-PLSA, ARSA and S-PLSA+ are the work of Liu, Huang, An and Yu.")
