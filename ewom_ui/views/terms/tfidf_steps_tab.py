"""The Step by step tab: TF-IDF on a few documents that the user can edit."""

import html

import numpy as np
import pandas as pd
import streamlit as st

from ewom_core import plotting
from ewom_core.teaching.tfidf_example import (
    TfidfExample,
    compute_tfidf_example,
    format_lecture_calculation,
    format_weight_calculation,
    summarize_tfidf_example,
)
from ewom_ui import state
from ewom_ui.components.messages import escape_markdown, render_verdict, show_user_errors
from ewom_ui.views.terms.inputs import render_choice_control

_EXAMPLE_DOCUMENTS = {
    "The lecture's two sentences": "I like tomatoes more than apples.\n"
    "I like reading. I like apples.",
    "Four posts about stocks": "$TSLA up up up 🚀\n$TSLA down 📉\n$AAPL up on #earnings\n"
    "Gold stays flat",
}
_ALL_STEPS = "All steps"
# The title and the LaTeX of each formula.
_FORMULAS = {
    "lecture": ("The lecture", r"\text{tf} \times \log_{10}\frac{N}{1 + \text{df}}"),
    "sklearn": (
        "scikit-learn",
        r"c \times \Big(\ln\frac{1 + N}{1 + \text{df}} + 1\Big) \Big/ \text{length}",
    ),
}


def render_tfidf_steps_tab() -> None:
    """Render the editable documents, the selected steps of TF-IDF, and the second example."""
    steps = {
        "Tokens": _render_tokens,
        "Counts": _render_counts,
        "tf": _render_term_frequency,
        "idf": _render_idf,
        "Weights": _render_weights,
        "Cosines": _render_cosines,
    }
    with show_user_errors():
        example = _render_document_inputs()
        render_verdict(summarize_tfidf_example(example))
        selected_step = render_choice_control(
            "Show", [_ALL_STEPS, *steps], "tf_idf_step", "One step stays in view while you edit."
        )
        for name, render_step in steps.items():
            if selected_step in (_ALL_STEPS, name):
                render_step(example)
    with show_user_errors():
        _render_second_example()


def _render_document_inputs() -> TfidfExample:
    """Render the documents and the preprocessing toggles, and return the example they define."""
    left, right = st.columns([2, 1], vertical_alignment="bottom")
    state.set_widget_default("documents", next(iter(_EXAMPLE_DOCUMENTS.values())))
    text = left.text_area(
        "Documents, one on each line. Edit them, then click outside the box.",
        key="documents",
        persist_state="session",
        height=130,
        max_chars=3000,
    )
    for name, documents in _EXAMPLE_DOCUMENTS.items():
        right.button(
            name, on_click=state.set_widget_value, args=["documents", documents], width="stretch"
        )
    with st.container(horizontal=True, gap="medium"):
        preprocessing = {
            "remove_stop_words": st.toggle(
                "Remove stop words", help="Such as “I”, “more” and “than”."
            ),
            "stem_words": st.toggle(
                "Stems", help="Cut endings off, so that “apples” and “apple” are one."
            ),
            "include_bigrams": st.toggle("Bigrams", help="Also count pairs of adjacent words."),
        }
    lines = [line for line in text.splitlines() if line.strip()]
    return compute_tfidf_example(lines, **preprocessing)


def _render_tokens(example: TfidfExample) -> None:
    """Render step 1: the tokens of each document in ``example``."""
    _render_heading("1. Tokenize each document", "Lower case, without punctuation or links.")
    span = f'<span style="padding:3px 9px;border-radius:6px;background:{plotting.ACCENT}2a">'
    lines = []
    for name, tokens in zip(example.document_names, example.tokens, strict=True):
        spans = " ".join(f"{span}{html.escape(token)}</span>" for token in tokens)
        lines.append(f"<div>{name}: &nbsp; {spans}</div>")
    st.html(f'<div style="line-height:2.2">{"".join(lines)}</div>')


def _render_counts(example: TfidfExample) -> None:
    """Render step 2: the document-term count matrix of ``example``."""
    _render_heading(
        "2. Count them", "This is the bag of words: the counts $c$ remain, the order is lost."
    )
    _render_selectable_table(example, "counts", example.counts, "%d")


def _render_term_frequency(example: TfidfExample) -> None:
    _render_heading("3. Term frequency", "tf is a count divided by its document's total.")
    _render_selectable_table(example, "tf", example.tf, "%.3f")


def _render_idf(example: TfidfExample) -> None:
    """Render step 4: each term's document frequency, and its lecture and scikit-learn idf."""
    _render_heading(
        "4. Inverse document frequency",
        f"df is how many of the $N = {len(example.tokens)}$ documents hold the term. The rarer the "
        "term, the higher its idf.",
    )
    values = np.array([example.df, example.idf["lecture"], example.idf["sklearn"]]).round(3)
    row_labels = ["df", "Lecture idf", "scikit-learn idf"]
    _render_selectable_table(example, "idf", values, "plain", row_labels)


def _render_weights(example: TfidfExample) -> None:
    """Render step 5: each formula's TF-IDF matrix, and the calculation of the selected cell."""
    _render_heading("5. The weights", "Click any cell to see its arithmetic below.")
    for formula, (title, latex) in _FORMULAS.items():
        st.markdown(rf"**{title}:** $\displaystyle {latex}$")
        _render_selectable_table(example, formula, example.weights[formula], "%.4f")
    _render_cell_calculation(example)


def _render_cosines(example: TfidfExample) -> None:
    """Render step 6: the cosine similarity of each pair of documents in ``example``."""
    _render_heading(
        "6. Cosine similarity",
        "scikit-learn scales each row to length 1. Multiplying two rows cell by cell and adding "
        "up then gives their cosine: 1 for the same words, 0 for none in common.",
    )
    table = pd.DataFrame(example.cosines.round(3), example.document_names, example.document_names)
    st.dataframe(table, width="content", alt="Cosines between documents")


def _render_heading(title: str, description: str) -> None:
    st.subheader(title, anchor=False)
    st.markdown(description)


def _render_selectable_table(
    example: TfidfExample,
    name: str,
    values: np.ndarray,
    number_format: str,
    row_labels: list[str] | None = None,
) -> None:
    """Render ``values`` by term, and by document unless ``row_labels`` are given.

    A click on a cell selects its term and document for ``_render_cell_calculation``.
    """
    key = f"grid-{name}"

    def select_cell() -> None:
        for row_index, term in state.get_widget_value(key).selection.cells:
            if term in example.terms:
                state.set_widget_value("cell_term", term)
                if row_labels is None:
                    state.set_widget_value("cell_document", example.document_names[row_index])

    term_columns = {
        term: st.column_config.NumberColumn(format=number_format, alignment="center")
        for term in example.terms
    }
    st.dataframe(
        # Streamlit takes row labels only from a pandas index.
        pd.DataFrame(values, row_labels or example.document_names, example.terms),
        column_config={"_index": st.column_config.Column(width=130)} | term_columns,
        key=key,
        on_select=select_cell,
        selection_mode="single-cell",
        alt=f"The table of {name}",
    )


def _render_cell_calculation(example: TfidfExample) -> None:
    """Render term and document selectors, and that cell's calculation under each formula."""
    names = example.document_names
    with st.container(border=True, key="arithmetic"):
        with st.container(horizontal=True):
            term = st.selectbox("The arithmetic for", example.terms, key="cell_term", width=240)
            document_index = names.index(st.selectbox("in", names, key="cell_document", width=200))
        for column, (formula, (title, _)) in zip(st.columns(2), _FORMULAS.items(), strict=True):
            column.markdown(f"**{title}**, for “{escape_markdown(term)}”")
            column.latex(format_weight_calculation(example, document_index, term, formula))


def _render_second_example() -> None:
    """Render the lecture's TF-IDF example of a common and a rare word, with editable counts."""
    _render_heading(
        "The lecture's second example: a common word and a rare one",
        "A word in most documents weighs little, however often it is used. Change any number.",
    )
    with st.container(horizontal=True):
        document_count = st.number_input("Documents in all, N", 1, 10**9, 10, width=200)
        length = st.number_input("Words in a document", 1, 10**9, 100, width=200)
    # Each word's document frequency, then its counts in two documents.
    defaults = {"this": (8, 1, 2), "work": (1, 3, 0)}
    for column, (word, (default_df, *counts)) in zip(st.columns(2), defaults.items(), strict=True):
        with column.container(border=True, key=f"example-{word}"), show_user_errors():
            df = st.number_input(f"Documents that hold “{word}”, df", 0, 10**9, default_df)
            for number, default_count in enumerate(counts, start=1):
                label = f"Count of “{word}” in document {number}"
                count = st.number_input(label, 0, 10**9, default_count)
                st.latex(format_lecture_calculation(count, length, df, document_count))
    st.caption(
        "Both examples are from Karanam's lecture for NUS IS4242, which cuts the idf of “this” "
        "to 0.04 and so prints 0.0004 and 0.0008."
    )
