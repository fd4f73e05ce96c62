"""The tabs on DAN2: the trace of one text, and the error of each network by depth."""

import streamlit as st

from ewom_core.formatting import format_count, format_list
from ewom_core.sentiment.features.taxonomy import MAX_TRACE_CHARACTERS
from ewom_ui.components import widgets
from ewom_ui.components.messages import escape_markdown
from ewom_ui.views.features.controls import FeaturePage

EXAMPLE_TEXT = "Very late again, and customer support was not helpful. I need a refund 😡"


def render_text_trace(page: FeaturePage) -> None:
    """Render a text field, and that text's features, feature vector and class scores."""
    text = st.text_input(
        "Type a tweet",
        EXAMPLE_TEXT,
        max_chars=MAX_TRACE_CHARACTERS,
        key="tweet",
        persist_state="session",
    )
    trace = page.analysis.trace_text(text)
    feature_column, vector_column, score_column = st.columns([8, 7, 7])
    with feature_column:
        st.markdown("**Its features**")
        features = trace.features.drop("base_feature")
        widgets.render_table(features, "The text's features", {"weight": "%.1f"})
        if trace.unmatched_words:
            words = escape_markdown(format_list(trace.unmatched_words, 12))
            st.caption(f"Too rare to be features: {words}.")
        for names in trace.features.select("feature", "base_feature").drop_nulls().head(3).rows():
            feature, base_feature = map(escape_markdown, names)
            st.caption(f"“{feature}” is rare, so its weight comes from “{base_feature}”.")
    with vector_column:
        st.markdown("**Its seven numbers**")
        figure = page.analysis.plot_feature_vector(trace)
        widgets.render_chart(figure, "The text's seven numbers")
    with score_column:
        st.markdown("**Its class**")
        st.metric("DAN2 says", trace.label, border=True)
        scores = trace.scores.rename({"linear": "layer 0", "score": "final"})
        widgets.render_table(scores, "Each class's score")
        st.caption(
            "The highest score wins; scores are not probabilities. The layers see this text as "
            f"one angle, θ = {trace.angle:.2f} radians."
        )


def render_layer_growth(page: FeaturePage) -> None:
    """Render each network's error by depth, one fitted layer, and the SVM's hyperparameters."""
    analysis = page.analysis
    fitted, networks = analysis.fitted, analysis.dan2.networks_
    depths = [
        f"{depth} for {label}" for label, depth in zip(fitted.labels, networks.depths_, strict=True)
    ]
    st.markdown(
        "**DAN2 grows one layer at a time.** Each class has a network that is trained to answer "
        "1 for its texts and 0 for the rest. Layer 0 is a linear regression on the seven numbers. "
        "Each later layer adds a wave in θ, the angle between those numbers and a fixed direction."
    )
    st.latex(r"F_k = a_k + b_k F_{k-1} + c_k \cos(\mu_k \theta) + d_k \sin(\mu_k \theta)")
    widgets.render_chart(analysis.figures["layers"], "Error as layers are added")
    st.caption(
        "Training error can only fall, so a fifth of the training texts is set aside to judge the "
        f"layers. Open circles were tried and dropped. Layers kept: {format_list(depths)}."
    )
    if max_depth := max(networks.depths_):
        index = networks.depths_.index(max_depth)
        a, b, c, d, mu = networks.layers_[index, 0]
        st.markdown(
            f"The {fitted.labels[index]} network has {format_count(max_depth, 'layer')}. Its first "
            rf"is $F_1 = {a:.3f} {b:+.3f}\,F_0 {c:+.3f} \cos({mu:.2f}\,\theta) "
            rf"{d:+.3f} \sin({mu:.2f}\,\theta)$."
        )
    st.markdown(
        "All that is not linear passes through that one angle, which limits what layers can add. "
        "The SVM gets the same seven numbers and has no such limit. On these texts it chose the "
        f"{analysis.svm.kernel} kernel with C = {analysis.svm.cost:g}."
    )
