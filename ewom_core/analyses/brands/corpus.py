"""The features of posts that need no sentiment scores: words, topics, duplicates and locations."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ewom_core.analyses.brands.gazetteer import resolve_locations
from ewom_core.data.cleaning.duplicates import flag_all_duplicates
from ewom_core.data.dataset import ROW_INDEX_COLUMN, Dataset
from ewom_core.data.filters import list_distinct_values
from ewom_core.data.post_attributes import mask_anonymous_authors
from ewom_core.data.readers.temporary_storage import ArrayStore
from ewom_core.errors import InsufficientDataError
from ewom_core.sentiment.scoring import build_full_text
from ewom_core.stages import stage
from ewom_core.text.bag_of_words import BagOfWords, build_bag_of_words, find_first_occurrences
from ewom_core.text.near_duplicates import MIN_DISTINCT_WORD_COUNT, cluster_near_duplicates
from ewom_core.text.options import TermCountingParameters
from ewom_core.text.terms import build_unigram_table
from ewom_core.text.topics import fit_topic_model
from ewom_core.text.words import UNSPACED_SCRIPTS

_MAX_BRAND_NAME_COUNT = 200
_TEXT_BATCH_SIZE = 50_000
_POSITION_COLUMN = "ewom_corpus_position"
_FEATURES_BY_ROLE = {
    "text": ("informative_word_mask", "topics", "duplicate_group_ids"),
    "place": ("locations",),
}
_NORMALIZED_TEXT = (
    pl.col("text")
    .str.to_lowercase()
    .str.replace_all(r"^rt |@[a-z0-9_]+:?|https?:/\S*", "")
    .str.strip_chars()
)
_NUMBER_OR_NEGATION_PATTERN = r"[0-9]+|(?-u:\b)(?:no|not|never|cannot)(?-u:\b)|n['’]t"
_MIN_LENGTH_PATTERN = rf"(?: [^ ]+ *){{{MIN_DISTINCT_WORD_COUNT - 1}}}|[{UNSPACED_SCRIPTS}]{{8}}"
# Topics must not reflect sentiment, or "thanks, great" would be the most positive topic.
_EVALUATIVE_WORDS = """good great best better nice love loved loving amazing awesome excellent
    fantastic wonderful perfect brilliant lovely happy happier glad thanks thank thx appreciate bad
    worst worse terrible horrible awful poor useless pathetic ridiculous disappointed disappointing
    hate sucks unacceptable absolutely really never ever please pls"""


class BrandCorpus:
    """The lazily computed features of all ``posts``, so that no filter changes a post's topic.

    A post's position is its index in ``posts.rows``. Texts are streamed, and never all held.
    """

    def __init__(self, posts: Dataset) -> None:
        self.posts = posts

    @cached_property
    def cluster_ids(self) -> pl.DataFrame:
        """The integer ids of each post's ``author`` and ``wording``, by position.

        ``wording`` identifies a normalized text that several posts share. It is null for unique
        texts, and for those so short that authors may write them independently.
        """
        long_text = pl.when(_NORMALIZED_TEXT.str.contains(_MIN_LENGTH_PATTERN)).then(
            _NORMALIZED_TEXT
        )
        wording = self._encode_by_first_position(long_text, "wording")
        columns = [wording.set(~flag_all_duplicates(wording), None)]
        if "author" in self.posts.columns:
            author = mask_anonymous_authors(pl.col("author"))
            columns.append(self._encode_by_first_position(author, "author"))
        return pl.DataFrame(columns)

    def find_positions(self, subset: Dataset) -> pl.Series:
        """Return the positions of the rows of ``subset``, a filtered copy of ``posts``."""
        key = pl.struct(ROW_INDEX_COLUMN, "subject").hash()
        subset_keys = subset.rows.select(key).collect().to_series()
        if len(subset_keys) == self.cluster_ids.height:
            return pl.int_range(len(subset_keys), dtype=pl.UInt32, eager=True)
        return self.evaluate_expressions(key.is_in(subset_keys.implode())).to_series().arg_true()

    def evaluate_expressions(self, *expressions: pl.Expr) -> pl.DataFrame:
        """Return ``expressions`` for every post, by position. ``text`` includes the title."""
        return self._rows_with_text.select(expressions).collect()

    def attach_texts(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add the ``text`` of each ``position`` in ``rows``, and replace author ids with names."""
        positions = rows["position"].unique().sort()
        names = ["text", "author"] if "author" in rows else ["text"]
        texts = (
            self._rows_with_text.with_row_index(_POSITION_COLUMN)
            .filter(pl.col(_POSITION_COLUMN).is_in(positions.implode()))
            # Appending "" copies a string, which would otherwise keep its batch's buffer alive.
            .select(pl.col(name) + "" for name in names)
            .collect()
        )
        return rows.with_columns(texts[positions.search_sorted(rows["position"])])

    @cached_property
    def bag_of_words(self) -> BagOfWords:
        """The word counts of each post, by position."""
        batches = self._rows_with_text.select("text").collect_batches(chunk_size=_TEXT_BATCH_SIZE)
        return build_bag_of_words((batch.to_series() for batch in batches), ArrayStore)

    @cached_property
    def informative_word_mask(self) -> NDArray[np.bool_]:
        """Whether each word of ``bag_of_words`` is no stop word, brand name or cashtag."""
        terms, _ = build_unigram_table(
            self.bag_of_words, TermCountingParameters(ignore=self._brand_names, cashtags="hide")
        )
        return terms["ranked"].to_numpy()

    @cached_property
    def topics(self) -> pl.Series:
        """The name of each post's learned topic, by position."""
        model = fit_topic_model(self.bag_of_words, ignore=self.topic_stop_words)
        return model.names.cast(pl.Categorical).gather(model.topic_indices)

    @cached_property
    def topic_stop_words(self) -> tuple[str, ...]:
        """The words that topic models ignore: brand names, evaluative words and emoji."""
        vocabulary = self.bag_of_words.vocabulary
        emoji = vocabulary.filter(~vocabulary.str.contains(r"[\p{L}\p{N}]"))
        return (*self._brand_names, *_EVALUATIVE_WORDS.split(), *emoji)

    @cached_property
    def duplicate_group_ids(self) -> pl.Series:
        """The position of the post that each post nearly duplicates, or else its own.

        Near-duplicates must have the same subject, numbers (such as an order's) and negations.
        """
        tokens = _NORMALIZED_TEXT.str.extract_all(_NUMBER_OR_NEGATION_PATTERN).list.join(" ")
        blocking_key = pl.concat_str("subject", tokens, separator="\n", ignore_nulls=True)
        block_ids = self._encode_by_first_position(blocking_key, "block").to_numpy()
        return pl.Series(cluster_near_duplicates(self.bag_of_words, block_ids))

    @cached_property
    def locations(self) -> pl.DataFrame:
        """The ``country`` and ``state`` of each distinct ``place``."""
        places = self.posts.rows.select(pl.col("place").unique()).collect().to_series()
        return resolve_locations(places).cast(pl.Categorical)

    def preload_features(self) -> None:
        """Compute and cache every feature that the columns and the amount of data allow."""
        for role, feature_names in _FEATURES_BY_ROLE.items():
            for name in feature_names if role in self.posts.columns else ():
                with suppress(InsufficientDataError):
                    getattr(self, name)

    @property
    def _rows_with_text(self) -> pl.LazyFrame:
        has_text = "text" in self.posts.columns
        text = build_full_text(self.posts) if has_text else pl.lit(None, pl.String)
        return self.posts.rows.with_columns(text=text)

    def _encode_by_first_position(self, values: pl.Expr, name: str) -> pl.Series:
        """Encode each of ``values`` as the position of its first occurrence, keeping nulls."""
        nullable_hash = pl.when(values.is_not_null()).then(values.hash())
        hashes = self.evaluate_expressions(nullable_hash).to_series()
        first_positions = pl.Series(name, find_first_occurrences(hashes.fill_null(0).to_numpy()))
        return first_positions.set(hashes.is_null(), None)

    @cached_property
    def _brand_names(self) -> tuple[str, ...]:
        """The subjects, with and without spaces. Empty if so many would hide ordinary words."""
        names = [name.replace("_", " ") for name in list_distinct_values(self.posts, "subject")]
        unspaced_names = [name.replace(" ", "") for name in names]
        return (*names, *unspaced_names) if len(names) <= _MAX_BRAND_NAME_COUNT else ()


@stage("Indexing the posts", cache_size=2)
def create_corpus(posts: Dataset) -> BrandCorpus:
    """Return a corpus of ``posts``. As a stage, it lets reruns share the corpus's features."""
    return BrandCorpus(posts)
