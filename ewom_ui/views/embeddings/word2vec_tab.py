"""The tab that explains skip-gram and trains it on the loaded posts."""

from functools import partial

import polars as pl
import streamlit as st

from ewom_core.options import Filters
from ewom_core.teaching import plots, skip_gram
from ewom_core.text.vector_files import serialize_vectors
from ewom_ui import datasets, state
from ewom_ui.components import export, sidebar, widgets
from ewom_ui.components.messages import escape_markdown, show_user_errors
from ewom_ui.jobs import DashboardContext
from ewom_ui.views.embeddings import vector_selector

_EXAMPLE_SENTENCE = "The stock fell after weak earnings and a cut in guidance"


def render_word2vec_tab() -> None:
    """Render the training controls, a sentence's training pairs, and one pair's optimization."""
    posts = datasets.get_posts()
    sidebar.render_data_badge(posts)
    with datasets.show_demo_offer_on_error():
        posts.require_roles("text", operation="Training Word2Vec")
    filters = sidebar.select_filters(posts)
    with st.container(border=True, key="word2vec"):
        window = _render_training_controls(filters)
        training_area = st.container()
    with show_user_errors():
        noise = skip_gram.compute_noise_distribution(posts, filters, DashboardContext())
        _render_training_pairs(noise, window)
    _render_gradient_descent()
    # Last, so that the explanation is readable during training.
    with training_area, show_user_errors():
        _render_trained_vectors()


def _render_training_controls(filters: Filters) -> int:
    """Render the hyperparameters and the Train button, and return the window size."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        hyperparameters = {
            "window": st.number_input(
                "Window size", 1, 10, 2, help="Words on each side. The lecture's five words are 2."
            ),
            "dimensions": st.number_input("Dimensions", 2, 300, 100, help="Numbers in a vector."),
            "min_count": st.number_input(
                "Minimum count", 1, 1000, 2, help="Words that occur fewer times get no vector."
            ),
            "epochs": st.number_input("Epochs", 1, 50, 5, help="Passes over the posts."),
        }
        st.button(
            "Train",
            type="primary",
            icon=":material/play_arrow:",
            on_click=vector_selector.request_vector_training,
            args=[filters],
            kwargs=hyperparameters,
        )
    return hyperparameters["window"]


def _render_trained_vectors() -> None:
    """Wait for the session's trained vectors, if any, and offer their neighbours and a download."""
    name = vector_selector.TRAINED_VECTORS
    if not (space := vector_selector.wait_for_vectors(name)):
        return
    st.success(f"Trained. Choose “{name}” in the other tabs.", icon=":material/check_circle:")
    with st.container(horizontal=True):
        st.button(
            "See its neighbours",
            on_click=state.set_widget_values,
            kwargs={
                "embeddings": "Neighbours",
                "beside": name,
                "word": space.list_common_words(1)[0],
            },
        )
        export.render_download(
            "The vectors", partial(serialize_vectors, space.vectors), "vectors.txt"
        )


def _render_training_pairs(noise_distribution: pl.DataFrame, window: int) -> None:
    """Render a selected word's pairs within ``window``, with ``noise_distribution`` negatives."""
    st.subheader("1. A window slides over each sentence, making pairs", anchor=False)
    sentence = st.text_input("A sentence", _EXAMPLE_SENTENCE, max_chars=300)
    words = skip_gram.tokenize_sentence(sentence)
    center_index = st.slider("Centre word", 1, len(words), min(3, len(words)), width=420) - 1

    def highlight_word(index: int, word: str) -> str:
        distance = abs(index - center_index)
        color = "blue-background" if distance else "violet-background"
        return f":{color if distance <= window else 'gray'}[{escape_markdown(word)}]"

    highlighted = " ".join(highlight_word(index, word) for index, word in enumerate(words))
    st.markdown(f"#### {highlighted}", anchors=False)
    pairs = skip_gram.generate_training_pairs(words, noise_distribution, window=window)
    table = pairs.filter(center_index=center_index).select(
        centre="center", context="context", negative_samples=pl.col("negatives").list.join(", ")
    )
    widgets.render_table(
        table, "The centre word's pairs, with their negative samples", height="content"
    )
    st.markdown(
        f"This sentence makes {pairs.height} pairs of a :violet[centre] and a :blue[context] word. "
        f"{escape_markdown(skip_gram.explain_negative_sampling(noise_distribution))} Training also "
        "subsamples very common words, and narrows the window at random."
    )


def _render_gradient_descent() -> None:
    """Plot the example vectors and their loss after a selected number of steps on one pair."""
    st.subheader("2. Gradient descent on each pair moves the vectors", anchor=False)
    left, right = st.columns(2)
    step_count = right.slider("Gradient steps on one pair", 0, 40, 0)
    trajectory = skip_gram.run_gradient_descent(skip_gram.EXAMPLE_VECTORS, step_count=step_count)
    with left:
        names = ["centre v", "context u", "negative n₁", "negative n₂"]
        figure = plots.plot_gradient_descent(trajectory, names)
        widgets.render_chart(figure, "Four vectors in two dimensions")
    losses = skip_gram.compute_pair_losses(trajectory[-1])
    right.latex(
        r"\begin{aligned}\text{loss} &= -\ln\sigma(u \cdot v) - \sum_k \ln\sigma(-n_k \cdot v) \\"
        rf"&= {' + '.join(f'{loss:.3f}' for loss in losses)} = \mathbf{{{losses.sum():.3f}}}"
        r"\end{aligned}"
    )
    right.markdown(
        r"$\sigma$ turns a dot product into a probability. Each step lowers the loss by turning "
        "the centre word towards its context and away from the negatives. Words with the same "
        "contexts are pulled the same way, and so end up together. The centre vectors are the "
        "embeddings (Mikolov et al., 2013)."
    )
