"""The views of posts as rows of TF-IDF weights: similarity search and the matrix."""

import io

import streamlit as st

from ewom_core.analyses.terms.pipeline import TermsAnalysis
from ewom_core.export.files import to_csv_bytes
from ewom_ui import datasets, state
from ewom_ui.components import export, widgets
from ewom_ui.components.messages import render_verdict
from ewom_ui.views.terms import inputs

_MAX_QUERY_LENGTH = 2000
_PREVIEW_ROW_COUNT, _PREVIEW_TERM_COUNT = 12, 14


def render_search(analysis: TermsAnalysis) -> None:
    """Render a search box and the most similar posts. A click on a post makes it the query."""
    query = st.text_input(
        "Words, or a whole post",
        placeholder=" ".join(analysis.top_terms.frames["top_terms"]["term"].head(2)),
        max_chars=_MAX_QUERY_LENGTH,
        key="query",
        persist_state="session",
    )
    if not query.strip():
        st.caption("Posts are ranked by the cosine between their TF-IDF weights and your words'.")
        return
    analysis = analysis.with_options(search=query)
    render_verdict(analysis.matches.verdict)
    matches = analysis.matches.frames["matches"]
    posts = matches.select(
        name for name in ("text", "similarity", "subject", "day") if name in matches
    )
    table_key = f"matches {query}"

    def search_selected_post() -> None:
        for row_index, _ in state.get_widget_value(table_key).selection.cells:
            state.set_widget_value("query", posts["text"][row_index][:_MAX_QUERY_LENGTH])

    st.caption(":material/ads_click: Click a post to find those most like it.")
    widgets.render_table(
        posts,
        "The nearest posts",
        row_height=widgets.FOUR_LINE_ROW_HEIGHT,
        height=min(posts.height, 7) * widgets.FOUR_LINE_ROW_HEIGHT + 36,
        key=table_key,
        on_select=search_selected_post,
        selection_mode="single-cell",
    )
    inputs.render_term_downloads(analysis, "matches")


def render_document_term_matrix(analysis: TermsAnalysis) -> None:
    """Render the matrix's sparsity, an excerpt of it, and downloads of all its weights."""
    analysis = analysis.with_options(weights=True)
    tfidf, documents = analysis.tfidf_matrix, analysis.corpus.documents
    render_verdict(analysis.sparsity_verdict)
    st.markdown("**An excerpt:** a few posts, and the terms that most of them use.")
    rows = list(range(0, documents.height, -(-documents.height // _PREVIEW_ROW_COUNT)))
    preview = tfidf.build_preview_table(rows=rows, term_count=_PREVIEW_TERM_COUNT)
    texts = documents["text"].gather(rows).str.slice(0, 40).alias("Post")
    widgets.render_table(
        preview.insert_column(0, texts),
        "An excerpt of the document-term matrix",
        raw_headers=True,
        height="content",
    )
    st.caption(
        "An empty cell is a zero. A download has a row for each of the other cells: the post's "
        "row in your file, the term, its weight and its count."
    )

    def build_csv() -> bytes:
        return to_csv_bytes(analysis.weights.frames["weights"].lazy())

    def build_parquet() -> bytes:
        buffer = io.BytesIO()
        analysis.weights.frames["weights"].write_parquet(buffer)
        return buffer.getvalue()

    with st.container(horizontal=True):
        export.render_download("CSV", build_csv, "weights.csv")
        export.render_download("Parquet", build_parquet, "weights.parquet")
    if command := datasets.build_command(
        "terms", analysis.effective_options, extra_arguments=["-o", "weights.csv"]
    ):
        st.code(command, language="bash", wrap_lines=True)
