"""Stage 5: assignment of each term to one of the seven aspects."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.sentiment.features.matching import TermMatcher, has_alphanumeric
from ewom_core.sentiment.features.taxonomy import load_word_lists
from ewom_core.sentiment.features.term_extraction import compute_min_document_frequency
from ewom_core.text.embeddings import EmbeddingSpace
from ewom_core.text.normalization import HANDLE_PATTERN
from ewom_core.text.stop_words import STOP_WORDS
from ewom_core.text.vector_files import load_bundled_vectors

MIN_COSINE_SIMILARITY = 0.4


def find_brand_handles(texts: pl.Series) -> list[str]:
    """Return the handles in ``texts``, without @, whose count reaches the stage 1 threshold."""
    handles = texts.str.to_lowercase().str.extract_all(HANDLE_PATTERN).explode().drop_nulls()
    min_count = compute_min_document_frequency(len(texts))
    return [name for name, count in Counter(handles.str.slice(1)).items() if count >= min_count]


def assign_aspects(
    matcher: TermMatcher, brands: Collection[str], overrides: Mapping[int, str]
) -> pl.DataFrame:
    """Return the ``aspect`` of each term of ``matcher``, and the deciding rule, ``placed_by``.

    The rules, in order: ``overrides``, by term index; the seed lists; the nearest seed centroid;
    domain-specific for phrases and ``brands``; otherwise ancillary.
    """
    seeds, term_by_word = load_word_lists("seeds"), matcher.words
    seed_aspects = {
        term_by_word[word]: aspect
        for aspect, words in seeds.items()
        for word in words
        if word in term_by_word
    }
    brand_terms = {term_by_word[word] for word in (*brands, "$ticker") if word in term_by_word}
    centroids = np.array([_compute_unit_centroid(words) for words in seeds.values()])

    def classify_term(term: int, name: str) -> tuple[str, str]:
        if term in overrides:
            return overrides[term], "your edit"
        if term in seed_aspects:
            return seed_aspects[term], "seed list"
        if not has_alphanumeric(name):
            return "interjections", "seed list"
        content_words = [word for word in name.split() if word not in STOP_WORDS]
        similarities = centroids @ _compute_unit_centroid(content_words)
        if similarities.max() >= MIN_COSINE_SIMILARITY:
            return list(seeds)[similarities.argmax()], "near the seeds"
        if term >= matcher.unigram_count or term in brand_terms:
            return "domain-specific", "phrase or brand"
        return "ancillary", "left over"

    rows = [classify_term(term, name) for term, name in enumerate(matcher.names)]
    return pl.DataFrame(rows, ["aspect", "placed_by"], orient="row")


def _compute_unit_centroid(words: Collection[str]) -> NDArray[np.float32]:
    """Return the normalized mean of the centered vectors of ``words``, or zeros if none has one."""
    space, mean_vector = _load_embedding_space()
    indices = [index for word in words if (index := space.find_word_index(word)) is not None]
    total = (space.unit_vectors[indices] - mean_vector).sum(axis=0)
    return total / max(np.linalg.norm(total), 1e-9)


@cache
def _load_embedding_space() -> tuple[EmbeddingSpace, NDArray[np.float32]]:
    """Return the bundled vectors and their mean, which would make any word similar to any seed."""
    space = EmbeddingSpace("shipped", load_bundled_vectors())
    return space, space.unit_vectors.mean(axis=0)
