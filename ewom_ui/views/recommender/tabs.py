"""The tabs of the Recommender page."""

import polars as pl
import streamlit as st

from ewom_core.analyses.recommender.options import (
    MIN_MENTION_COUNT,
    MIN_STAR_DIFFERENCE,
    REVIEW_PRIOR_WEIGHT,
    format_aspect_lines,
)
from ewom_core.analyses.recommender.pipeline import RecommenderAnalysis
from ewom_core.demo.aspects import compare_planted_preferences, compare_planted_strengths
from ewom_core.display_names import get_display_name
from ewom_core.formatting import format_count
from ewom_ui.components import widgets
from ewom_ui.components.messages import escape_markdown, render_notes, render_verdict
from ewom_ui.state import set_widget_values
from ewom_ui.views.recommender.controls import CUSTOM_ASPECTS_KEY, RecommenderPage

_MAX_ROW_COUNT = 2000
_MAX_PRODUCT_CHOICES = 10_000
_MAX_TEXT_COUNT = 200
_COLUMN_RENAMES = {"subject": "product", "author": "customer"}
_COMPONENT_COLUMNS = ("base", "generosity", "quality", "similar_people", "taste")


def render_customer_tab(page: RecommenderPage) -> None:
    """Render one author's recommendations, with their explanations and the author's reviews."""
    recommender = page.analysis.recommender
    author = st.selectbox(
        "Customer",
        recommender.authors["author"][:_MAX_ROW_COUNT].to_list(),
        key="customer",
        bind="query-params",
        accept_new_options=True,
        width=320,
        help="The most active come first. Type any other author's name.",
    )
    analysis = page.analysis.with_options(authors=(author,))
    recommendations = analysis.recommendations
    page.analysis = analysis  # Only after the author proved valid.
    render_verdict(analysis.build_customer_verdict())
    if recommendations.height:
        _render_customer_charts(analysis)
    for row in recommendations.to_dicts():
        subject, reason = escape_markdown(row["subject"]), escape_markdown(row["reason"])
        heading = f"**{row['rank']}\\. {subject}** · {row['predicted']:.1f} stars"
        quote = f"  \n:gray[“{escape_markdown(row['quote'])}”]" if row["quote"] else ""
        st.markdown(f"{heading}  \n{reason}{quote}")
    with st.expander("Their own reviews", icon=":material/rate_review:"):
        reviews = analysis.study.get_author_reviews(author)[:_MAX_TEXT_COUNT]
        widgets.render_posts(reviews, "The customer's reviews")


def _render_customer_charts(analysis: RecommenderAnalysis) -> None:
    """Plot the components of the predictions, and the aspect attention unless it is all zero."""
    figures = {"Why these": analysis.figures["components"]}
    has_preferences = bool(analysis.aspect_attention["attention"].abs().sum())
    if has_preferences:
        figures["What they write about"] = analysis.figures["attention"]
    for column, (title, figure) in zip(st.columns(len(figures)), figures.items(), strict=True):
        with column:
            st.markdown(f"**{title}**")
            widgets.render_chart(figure, title)
    if not has_preferences:
        st.caption("Their reviews show no interest in one aspect more than another.")


def render_strengths_tab(page: RecommenderPage) -> None:
    """Render one product's profile, its quotes, and the clauses on a selected aspect."""
    study = page.analysis.study
    subject = st.selectbox(
        "Product",
        study.products["subject"][:_MAX_PRODUCT_CHOICES].to_list(),
        key="product",
        bind="query-params",
        width=320,
        help="The most reviewed come first. The downloads hold any that are not listed.",
    )
    render_verdict(page.analysis.build_product_verdict(subject))
    profile = study.profiles.filter(subject=subject).sort(
        pl.col("usual") - pl.col("stars"), nulls_last=True
    )
    widgets.render_chart(
        page.analysis.plot_product_profile(subject), "The product's stars on each aspect"
    )
    st.caption(
        "An aspect is one side of a product, such as its price. Its stars are read from the "
        "reviews' words, with a 95% interval. “Usual” is the level across all the products."
    )
    quotes = profile.filter(pl.col("mentions") > 0)
    _render_wrapped_table(
        quotes.select("aspect", "mentions", "praise", "complaint"),
        "The clearest praise and complaint on each aspect",
    )
    aspect = st.selectbox(
        "Read what was said about",
        quotes["aspect"].to_list(),
        index=None,
        placeholder="Choose an aspect",
        key="said_about",
        bind="query-params",
        width=320,
    )
    if aspect:
        clauses = study.get_aspect_clauses(subject, aspect)[:_MAX_TEXT_COUNT]
        widgets.render_posts(clauses, "The most positive or negative clauses on this aspect")


def render_ranking_tab(page: RecommenderPage) -> None:
    """Render a weight slider for each aspect, and the products ranked by those weights."""
    study = page.analysis.study
    st.caption("How much does each aspect matter to you? Zero leaves it out.")
    with st.container(horizontal=True):
        weights = {name: _render_weight_slider(name) for name in study.opinions.aspects}
    if any(weights.values()):
        are_equal = len(set(weights.values())) == 1
        weights = {} if are_equal else {name: value for name, value in weights.items() if value}
    analysis = page.analysis.with_options(weights=weights)
    ranking = analysis.ranking
    page.analysis = analysis  # Only after the weights proved valid.
    render_verdict(analysis.build_ranking_verdict())
    widgets.render_chart(analysis.figures["ranking"], "The leading products by aspect")
    widgets.render_table(
        ranking[:_MAX_ROW_COUNT].rename(_COLUMN_RENAMES, strict=False),
        "Products ranked by your weights",
    )


def _render_weight_slider(aspect: str) -> float:
    label, key = escape_markdown(aspect), f"weight_{aspect}"
    return float(st.slider(label, 0, 5, 1, key=key, bind="query-params", width=105))


def render_accuracy_tab(page: RecommenderPage) -> None:
    """Render the cross-validated RMSE of each rating model, and the tuned hyperparameters."""
    validation = page.analysis.cross_validation
    accuracy = validation.accuracy
    render_verdict(validation.verdict)
    render_notes(validation.notes)
    widgets.render_chart(
        page.analysis.figures["accuracy"], "Each model's error against the biases'"
    )
    widgets.render_table(
        accuracy.with_columns(pl.col("model").map_elements(get_display_name, pl.String)),
        "Each model's error on held-out ratings",
        {"rmse": "%.3f", **dict.fromkeys(("difference", "low", "high"), "%+.3f")},
    )
    st.caption(
        "RMSE is the typical miss in stars: lower is better. Each model is set against the biases, "
        "which are a customer's and a product's usual distance from the mean. A held-out rating's "
        "text is hidden too."
    )
    with st.expander("Hyperparameters by fold", icon=":material/tune:"):
        widgets.render_table(validation.tuning, "Ranks and penalties by fold")


def render_aspects_tab(page: RecommenderPage) -> None:
    """Render the aspects and their terms, with a button that copies them to the editor."""
    study = page.analysis.study
    _render_wrapped_table(study.aspects, "The aspects and their terms")
    st.button(
        "Edit these aspects",
        icon=":material/edit:",
        on_click=set_widget_values,
        kwargs={
            CUSTOM_ASPECTS_KEY: format_aspect_lines(study.opinions.aspects),
            "aspect_set": "automatic",
        },
        help="Copies them to “Your own aspects” in the sidebar.",
    )


def render_ground_truth_tab(page: RecommenderPage) -> None:
    """Compare the demo's planted strengths, weaknesses and preferences with the estimates."""
    study = page.analysis.study
    _ = page.analysis.recommender  # Fits ``study.recommender`` as a job, with a progress bar.
    standings, preferences = compare_planted_strengths(study), compare_planted_preferences(study)
    st.caption(
        "Each simulated hotel has one strength and one weakness. Each guest has a favourite "
        "aspect, which they mention most and which decides most of their rating."
    )
    matches = {
        "Strengths found": standings["strength_found"],
        "Weaknesses found": standings["weakness_found"],
        "Favourite aspects found": preferences["favourite_found"],
    }
    widgets.render_metrics(
        {label: f"{is_match.sum():,} of {len(is_match):,}" for label, is_match in matches.items()}
    )
    st.caption(f"Also flagged, though not planted: {standings['unplanted'].sum()}.")
    tables = {
        "strengths and weaknesses": standings.drop("unplanted"),
        "favourite aspects": preferences,
    }
    for description, table in tables.items():
        rows = table.select(pl.exclude(pl.Boolean)).rename(_COLUMN_RENAMES, strict=False)
        widgets.render_table(rows, f"Planted and found {description}", height=280)


def render_method_tab(page: RecommenderPage) -> None:
    """Explain the method with the current data's counts and one worked prediction."""
    study = page.analysis.study
    clauses, prior_weight = study.corpus.clauses, REVIEW_PRIOR_WEIGHT
    st.markdown(
        f"**Opinions.** The {format_count(clauses.review_count, 'review')} are cut into "
        f"{format_count(clauses.table.height, 'clause')}, which mention an aspect "
        f"{format_count(study.opinions.mentions.height, 'time')}. The sentiment model gives each "
        "clause a probability of being positive and one of being negative. With $P$ and $N$ their "
        "sums over a review's clauses on an aspect, and $t$ the stars of the whole review's text:"
    )
    st.latex(rf"\text{{stars}} = \frac{{5P + N + {prior_weight}\,t}}{{P + N + {prior_weight}}}")
    st.markdown(
        "**Strengths.** A product's mean is shrunk towards the usual stars for the aspect: the "
        "fewer its mentions, the further. A strength or weakness has a 95% interval clear of "
        f"the usual, a gap of {MIN_STAR_DIFFERENCE} stars or more, and {MIN_MENTION_COUNT} "
        "mentions or more. The ranking is the mean of those stars under your weights."
    )
    if study.personalization_error:
        return
    st.markdown(
        "**The preference model** makes the recommendations. It adds the customer's generosity, "
        "how well the product is liked, what similar people thought, and the product's strengths "
        "times the customer's interest in each. Each part's weight is fitted on ratings that the "
        "part has not seen."
    )
    recommender = page.analysis.recommender
    author = recommender.authors["author"][0]
    for row in recommender.recommend_products([author], top=1).to_dicts():
        st.caption(
            f"For {escape_markdown(author)} and {escape_markdown(row['subject'])}, "
            "before clipping to 1 to 5:"
        )
        components = {name.replace("_", " "): row[name] for name in _COMPONENT_COLUMNS}
        terms = r"\;".join(
            rf"\underset{{\text{{{name}}}}}{{{value:+.2f}}}" for name, value in components.items()
        )
        st.latex(f"{sum(components.values()):.2f} = {terms}")
    st.markdown(
        "**CP tensor factorisation** (Wang, Liu and Yu, 2012) stacks the overall ratings and the "
        "aspect opinions in a tensor of users $u$, products $i$ and aspects $a$, and fills its "
        "gaps with a few factors $r$. The Accuracy tab compares it with the preference model."
    )
    st.latex(r"\hat T_{uia} = \sum_r U_{ur}\,V_{ir}\,W_{ar}")


def _render_wrapped_table(rows: pl.DataFrame, alt: str) -> None:
    """Render ``rows`` as a static table, which wraps long text where a grid would truncate it."""
    cells = rows.with_columns(
        pl.col(pl.String).map_elements(escape_markdown, pl.String).fill_null(""),
        pl.selectors.integer().map_elements("{:,}".format, pl.String),
        pl.col(pl.Float64).map_elements("{:.2f}".format, pl.String).fill_null(""),
    )
    st.table(cells.rename(get_display_name), border="horizontal", hide_index=True, alt=alt)
