"""The selection of word vectors: bundled, trained in this session, downloaded or uploaded."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from ewom_core.data.sources.glove import GLOVE_RELEASES, load_glove
from ewom_core.options import Filters
from ewom_core.progress import Progress
from ewom_core.stages import stage
from ewom_core.teaching.bilstm_trace import load_bilstm_word_vectors
from ewom_core.teaching.skip_gram import train_post_vectors
from ewom_core.text.embeddings import EmbeddingSpace
from ewom_core.text.vector_files import MAX_VOCABULARY_SIZE, load_bundled_vectors, read_vectors
from ewom_ui import access, datasets, state
from ewom_ui.components.messages import escape_markdown, show_user_errors
from ewom_ui.jobs import DashboardContext

BUNDLED_VECTORS = "Posts and reviews"
FINANCE_VECTORS = "Finance"
TRAINED_VECTORS = "Trained here"
UPLOADED_VECTORS = "Your file"

_BUNDLED_DESCRIPTIONS = {
    BUNDLED_VECTORS: "learned from real posts and reviews",
    FINANCE_VECTORS: "learned for the BiLSTM, mostly from finance posts",
}


@dataclass(frozen=True, slots=True, eq=False)
class VectorRequest:
    """Vectors that the user requested. Each new request loads them again."""

    name: str
    load_vectors: Callable[..., Any]
    """Takes the keyword ``progress``, and returns ``WordVectors``."""
    progress_label: str
    description: str
    posts_fingerprint: str | None = None
    """The fingerprint of the posts that they are trained on, if any."""

    @stage("Loading the vectors", cache_size=1, private=True)
    def load_space(self, *, progress: Progress | None = None) -> EmbeddingSpace:
        """Call ``load_vectors``, and return its result under the request's name."""
        return EmbeddingSpace(self.name, self.load_vectors(progress=progress))


@dataclass(slots=True)
class VectorSelectorState:
    """The session's latest request for each set of vectors, by name."""

    requests: dict[str, VectorRequest] = field(default_factory=dict)


def select_embedding_space(
    label: str = "Word vectors", key: str = "vectors", default: str = BUNDLED_VECTORS
) -> EmbeddingSpace | None:
    """Render a selector of word vectors, bound to the URL as ``key``, and return the selection.

    If they must first be trained, downloaded or uploaded, offer that and return None.
    """
    glove_names = list(GLOVE_RELEASES) if access.is_private() else []
    names = [BUNDLED_VECTORS, FINANCE_VECTORS, TRAINED_VECTORS, *glove_names, UPLOADED_VECTORS]
    name = st.selectbox(label, names, names.index(default), key=key, bind="query-params", width=320)
    if name in _BUNDLED_DESCRIPTIONS:
        space = _load_bundled_space(name)
        _render_space_caption(space, _BUNDLED_DESCRIPTIONS[name])
        return space
    if (
        name in GLOVE_RELEASES
        and name not in _get_requests()
        and GLOVE_RELEASES[name].path.exists()
    ):
        _request_glove(name)
    if name == UPLOADED_VECTORS:
        _render_vector_uploader(f"{key}-file")
    with show_user_errors():
        if requested_space := wait_for_vectors(name):
            return requested_space
    if name == TRAINED_VECTORS:
        st.button(
            "Train Word2Vec on the loaded posts",
            key=f"{key}-train",
            on_click=request_vector_training,
            args=[Filters()],
        )
    elif name in GLOVE_RELEASES:
        st.button(
            f"Download it from GitHub ({GLOVE_RELEASES[name].size_bytes / 1e6:.0f} MB, once)",
            icon=":material/cloud_download:",
            key=f"{key}-download",
            on_click=_request_glove,
            args=[name],
        )
    return None


def wait_for_vectors(name: str) -> EmbeddingSpace | None:
    """Wait for the requested vectors ``name``, with a progress bar, and render their caption.

    Return None if there is no request, or it was for other posts.
    """
    requests = _get_requests()
    request = requests.get(name)
    if request is None:
        return None
    if request.posts_fingerprint and request.posts_fingerprint != datasets.get_posts().fingerprint:
        return None
    context = DashboardContext(
        on_abort=partial(requests.pop, name, None), partition=name, label=request.progress_label
    )
    space = context.run(VectorRequest.load_space, request)
    _render_space_caption(space, request.description)
    return space


def request_vector_training(filters: Filters, **hyperparameters: Any) -> None:
    """Request ``TRAINED_VECTORS``, by ``train_post_vectors`` on the session's current posts."""
    posts = datasets.get_posts()
    _get_requests()[TRAINED_VECTORS] = VectorRequest(
        TRAINED_VECTORS,
        partial(train_post_vectors, posts, filters, **hyperparameters),
        "Training Word2Vec",
        f"learned from {posts.name}",
        posts.fingerprint,
    )


def _get_requests() -> dict[str, VectorRequest]:
    return state.get_component_state(VectorSelectorState).requests


def _request_glove(name: str) -> None:
    """Register a request in the session for the GloVe release ``name``, without loading it yet."""
    _get_requests()[name] = VectorRequest(
        name,
        partial(load_glove, GLOVE_RELEASES[name]),
        "Getting GloVe",
        "the commonest of those Stanford learned from six billion words of Wikipedia and news",
    )


def _render_vector_uploader(key: str) -> None:
    """Render a file uploader under ``key`` that registers a request to read the file's vectors."""

    def request_uploaded_vectors() -> None:
        if file := state.get_widget_value(key):
            content = file.getvalue()
            _get_requests()[UPLOADED_VECTORS] = VectorRequest(
                UPLOADED_VECTORS,
                lambda progress: read_vectors(content),
                "Reading",
                f"from {file.name}",
            )

    st.file_uploader(
        "GloVe, word2vec or fastText vectors as text. "
        f"The first {MAX_VOCABULARY_SIZE:,} words are read.",
        ["txt", "vec", "gz"],
        key=key,
        on_change=request_uploaded_vectors,
    )


def _render_space_caption(space: EmbeddingSpace, description: str) -> None:
    word_count, dimension_count = space.vectors.vectors.shape
    caption = f"{word_count:,} words in {dimension_count} dimensions, {description}."
    st.caption(escape_markdown(caption))


@st.cache_resource(show_spinner=False)
def _load_bundled_space(name: str) -> EmbeddingSpace:
    vectors = load_bilstm_word_vectors() if name == FINANCE_VECTORS else load_bundled_vectors()
    return EmbeddingSpace(name, vectors)
