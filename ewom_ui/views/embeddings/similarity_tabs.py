"""The tabs that query word vectors: neighbours, analogies, a map and sentence similarity."""

import polars as pl
import streamlit as st

from ewom_core.export.files import to_csv_bytes
from ewom_core.results import Verdict
from ewom_core.teaching import plots
from ewom_core.teaching.bilstm_trace import score_words
from ewom_core.text import embeddings
from ewom_ui import state
from ewom_ui.components import export, widgets
from ewom_ui.components.messages import (
    escape_markdown,
    render_notes,
    render_verdict,
    show_user_errors,
)
from ewom_ui.jobs import DashboardContext
from ewom_ui.views.embeddings import vector_selector

_EXAMPLE_ANALOGIES = (
    ("worst", "bad", "good"),
    ("$aapl", "apple", "tesla"),
    ("calls", "bullish", "bearish"),
    ("husband", "he", "she"),
    ("king", "man", "woman"),
)
_DEFAULT_SEED_WORDS = "bullish, bearish, refund, delayed, excellent, rude"
_EXAMPLE_SENTENCES = {
    "A sentence": "The staff were rude",
    "Another with the same meaning": "Impolite and unhelpful employees",
    "One about something else": "Investors expect higher profits",
}


def _render_text_input(label: str, key: str, example: str, width: int | None = 200) -> str:
    """Render an input preset to ``example`` and return its text. ``width=None`` stretches it."""
    state.set_widget_default(key, example)
    return st.text_input(
        label, key=key, persist_state="session", max_chars=200, width=width or "stretch"
    )


def render_neighbors_tab() -> None:
    """Render a typed word's nearest neighbours in two sets of vectors, side by side."""
    word = _render_text_input("A word", "word", "bullish", 320)
    verdict_area = st.container()
    selector_arguments = [(), ("Beside", "beside", vector_selector.FINANCE_VECTORS)]
    panels = []
    for column, arguments in zip(st.columns(2, border=True), selector_arguments, strict=True):
        with column, show_user_errors():
            if space := vector_selector.select_embedding_space(*arguments):
                panels.append((column, space, embeddings.find_nearest_words(space, word)))
    if not panels:
        return
    neighbor_sets = [set(table["word"]) for *_, table in panels]
    shared_words = list(set.intersection(*neighbor_sets)) if len(panels) == 2 else []
    for index, (column, space, table) in enumerate(panels):
        with column:
            figure = plots.plot_nearest_words(table, shared_words=shared_words)
            alt = f"The nearest words in {space.name}"
            widgets.render_chart(figure, alt, key=f"nearest-{index}")
    _, space, table = panels[0]
    nearest_word, cosine = table.row(0)
    evidence = f"their cosine is {cosine:.2f} in “{space.name}”."
    if len(panels) == 2:
        evidence += (
            f" The two sets share {len(shared_words)} of their {table.height} neighbours, in green."
        )
    with verdict_area:
        render_verdict(Verdict(f"“{nearest_word}” is nearest to “{word.strip()}”", evidence))
    vector = space.vectors.vectors[space.require_word_index(word)]
    excerpt = ", ".join(f"{value:.2f}" for value in vector[:8])
    st.markdown(
        "A word's *vector*, or *embedding*, is a list of numbers: that of "
        f"“{escape_markdown(word)}” starts `{excerpt}`. Words that keep the same company get "
        "vectors that point the same way, so opposites are often neighbours, and other texts give "
        "other neighbours. *Cosine similarity* is the cosine of the angle between two vectors:"
    )
    st.latex(r"\cos(u, v) = \frac{u \cdot v}{\lVert u \rVert \, \lVert v \rVert}")
    rows = pl.concat(
        table.select(pl.lit(space.name).alias("vectors"), pl.all()) for _, space, table in panels
    )
    export.render_download("CSV", lambda: to_csv_bytes(rows.lazy()), "neighbours.csv")


def render_analogies_tab() -> None:
    """Render the words nearest to a typed analogy's sum, and the analogy in a plane."""
    space = vector_selector.select_embedding_space()
    keys, labels = ("start", "minus", "plus"), ("Start from", "take away", "and add")
    with st.container(horizontal=True):
        start, minus, plus = [
            _render_text_input(label, f"analogy_{key}", example)
            for label, key, example in zip(labels, keys, _EXAMPLE_ANALOGIES[0], strict=True)
        ]
    with st.container(horizontal=True):
        for example in _EXAMPLE_ANALOGIES:
            st.button(
                escape_markdown("{} − {} + {}".format(*example)),
                size="small",
                on_click=state.set_widget_values,
                kwargs={f"analogy_{key}": word for key, word in zip(keys, example, strict=True)},
            )
    if not space:
        return
    table = embeddings.solve_analogy(space, start, minus, plus, limit=8)
    answer, cosine = table.row(0)
    claim = f"{start} − {minus} + {plus} ≈ {answer}"
    render_verdict(Verdict(claim, f"the nearest word, at a cosine of {cosine:.2f}."))
    left, right = st.columns(2, border=True)
    with left:
        widgets.render_chart(plots.plot_nearest_words(table), "The words nearest to the sum")
    with right:
        points = embeddings.project_analogy(space, start, minus, plus, answer)
        widgets.render_chart(plots.plot_analogy(points), "The four words in a plane")
    st.markdown(
        "The step from one word to another often carries a meaning, which can be added to a "
        "third word: the answer is the word nearest to that sum. Vectors are scaled to length 1 "
        "first, and the three words given cannot be the answer. An analogy needs many uses "
        "of each word: king − man + woman gives queen with GloVe, but in hotel "
        "reviews a king is a bed."
    )


def render_word_map_tab() -> None:
    """Render a t-SNE map of the typed words and their neighbours, colored by sentiment."""
    space = vector_selector.select_embedding_space()
    text = _render_text_input(
        "Around these words. Leave it empty for the commonest.", "seeds", _DEFAULT_SEED_WORDS, None
    )
    if not space:
        return
    seeds = text.replace(",", " ").split()
    known_seeds = [seed for seed in seeds if space.find_word_index(seed) is not None]
    render_notes(f"“{seed}” has no vector here." for seed in seeds if seed not in known_seeds)
    points = embeddings.project_word_neighborhoods(space, known_seeds or space.list_common_words(6))
    scores = DashboardContext().run(score_words, points["word"].to_list())
    points = points.with_columns(score=scores)
    with st.container(border=True):
        figure = plots.plot_word_map(points, narrow=widgets.is_mobile())
        widgets.render_chart(figure, "A map of words, coloured by sentiment")
    st.markdown(
        "Each bold word is drawn with its nearest neighbours. t-SNE projects their "
        f"{space.unit_vectors.shape[1]} dimensions to two, keeping near words near; long distances "
        "and directions mean nothing, and words are nudged apart to stay legible. Colour is the "
        "default model's score for the word alone, from :orange[negative] to :blue[positive]. "
        "A cluster may hold both: vectors know what a word is about, more than how it feels."
    )


def render_sentences_tab() -> None:
    """Render the similarity of three typed sentences, by TF-IDF and by embeddings."""
    space = vector_selector.select_embedding_space()
    texts = []
    for column, (label, text) in zip(
        st.columns(len(_EXAMPLE_SENTENCES)), _EXAMPLE_SENTENCES.items(), strict=True
    ):
        with column:
            texts.append(_render_text_input(label, f"sentence {label}", text, None))
    if not space:
        return
    similarity = embeddings.compare_sentences(space, texts)
    (_, tfidf_cosine, embedding_cosine), (_, _, control_cosine) = similarity.cosines.iter_rows()
    render_verdict(
        Verdict(
            f"TF-IDF gives the first two a cosine of {tfidf_cosine:.2f}, and embeddings "
            f"{embedding_cosine:.2f}",
            "TF-IDF sees only the words they share, and embeddings see words that are alike. "
            f"For the first and the third, embeddings give {control_cosine:.2f}.",
        )
    )
    render_notes(
        f"“{word}” has no vector here, and is left out." for word in similarity.unknown_words
    )
    with st.container(border=True):
        st.subheader("Each word of the first against the others' words", anchor=False)
        widgets.render_chart(
            plots.plot_word_similarities(similarity.pairs),
            "Cosines between the sentences' words",
        )
    st.markdown(
        "To TF-IDF every word is a column of its own, so two different words have nothing in "
        "common. Here a sentence's embedding is the mean of its words' vectors, less the mean of "
        "all words. Both leave out stop words, and neither knows the order: the BiLSTM adds that."
    )
