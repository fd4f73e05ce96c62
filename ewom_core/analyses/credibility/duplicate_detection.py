"""Detection of reviews that copy another's wording, exactly or with some words changed."""

import numpy as np
import polars as pl

from ewom_core.analyses.sorted_reviews import SortedReviews
from ewom_core.data.dataset import ROW_INDEX_COLUMN
from ewom_core.text.near_duplicates import find_similar_pairs
from ewom_core.text.words import TokenizedTexts

MIN_PAIR_OVERLAP, MIN_PAIR_EVIDENCE = 0.4, 6.0
"""The share of word pairs, and the rarity-weighted evidence, that make two texts a copy.

Stock phrases such as "very good app, easy to use" have little evidence.
"""

MIN_CLUSTER_OVERLAP, MIN_CLUSTER_EVIDENCE, MAX_CLUSTER_GAP_DAYS, MIN_CLUSTER_SIZE = 0.15, 1.2, 7, 5
"""Lower thresholds, for a cluster: reviews of one subject, days apart, from one template."""

MIN_CLUSTER_TOTAL_EVIDENCE = 22.0
"""The minimum evidence summed over a cluster, so that a small one needs rarer phrases."""

MIN_TEMPLATE_WORD_SHARE, MIN_TEMPLATE_WORD_COUNT, MIN_TEMPLATE_SIMILARITY = 0.45, 8, 0.55
"""A template is the words that this share of a cluster use, with its minimum size and Dice score.

Authors who merely name the same film, or quote one error message, add too many words of their own
to match it.
"""


def detect_duplicate_reviews(reviews: SortedReviews) -> pl.DataFrame:
    """Return a row for each of ``reviews`` that belongs to a ``group`` of copies.

    ``position`` and ``neighbor`` index the review and its closest match in ``reviews.rows``, and
    ``overlap`` is their share of word pairs. The earliest review of a group is its original, and is
    ``copied`` only if a cluster follows it within days.
    """
    rows = reviews.rows
    pairs = find_similar_pairs(reviews.words).filter(
        pl.col("overlap") >= MIN_CLUSTER_OVERLAP, pl.col("evidence") >= MIN_CLUSTER_EVIDENCE
    )
    attributes = rows.select(ROW_INDEX_COLUMN, "subject", "author", "time", "day")
    first, second = attributes[pairs["first"]], attributes[pairs["second"]]
    same_subject = first["subject"] == second["subject"]
    # Shops list one review under each variant of a product, and authors reuse their own wording.
    same_author = (first["author"] == second["author"]).fill_null(first["time"] == second["time"])
    is_relisted = (first[ROW_INDEX_COLUMN] == second[ROW_INDEX_COLUMN]) | same_author.fill_null(
        False
    )
    days_apart = (first["day"] - second["day"]).dt.total_days().abs()
    has_evidence = pl.col("evidence") >= MIN_PAIR_EVIDENCE
    pairs = pairs.with_columns(
        is_strong=has_evidence & (pl.col("overlap") >= MIN_PAIR_OVERLAP),
        is_close=pl.lit(same_subject)
        & (pl.lit(days_apart) <= MAX_CLUSTER_GAP_DAYS).fill_null(has_evidence),
    ).filter(same_subject | ~is_relisted)

    links = pl.concat(
        [pairs.filter("is_strong"), _filter_template_links(pairs.filter("is_close"), reviews.words)]
    )
    members = _find_nearest_neighbors(links)
    members = members.with_columns(
        attributes[members["position"]].select(ROW_INDEX_COLUMN, "time", "day"),
        group=_label_connected_components(links, rows.height)[members["position"]],
    ).sort("time", ROW_INDEX_COLUMN, "position", nulls_last=True)
    is_followed = (pl.col("day").shift(-1) - pl.col("day")).dt.total_days().fill_null(
        0
    ) <= MAX_CLUSTER_GAP_DAYS
    copied = (pl.int_range(pl.len()) > 0) | (is_followed & (pl.len() >= MIN_CLUSTER_SIZE))
    return members.select("position", "group", "neighbor", "overlap", copied=copied.over("group"))


def _filter_template_links(links: pl.DataFrame, words: TokenizedTexts) -> pl.DataFrame:
    """Keep the ``links`` between members of large groups that match their group's template."""
    group = _label_connected_components(links, len(words.lengths))
    size = np.bincount(group)[group]
    members = np.flatnonzero(size >= MIN_CLUSTER_SIZE)
    review_indices = np.repeat(members, words.lengths[members])
    word = words.word_ids[np.repeat(size >= MIN_CLUSTER_SIZE, words.lengths)]
    occurrences = pl.DataFrame(
        {
            "position": review_indices,
            "word": word,
            "group": group[review_indices],
            "size": size[review_indices],
        }
    )
    common = pl.len().over("group", "word") >= MIN_TEMPLATE_WORD_SHARE * pl.col("size")
    matching_members = (
        occurrences.unique(["position", "word"])
        .with_columns(common=common)
        .with_columns(template=pl.col("word").filter("common").n_unique().over("group"))
        .group_by("position", "group", "template")
        .agg(shared=pl.col("common").sum(), word_count=pl.len())
        .filter(
            pl.col("template") >= MIN_TEMPLATE_WORD_COUNT,
            2 * pl.col("shared")
            >= MIN_TEMPLATE_SIMILARITY * (pl.col("word_count") + pl.col("template")),
        )
        .join(_find_nearest_neighbors(links), on="position")
        .filter(
            pl.len().over("group") >= MIN_CLUSTER_SIZE,
            pl.col("evidence").sum().over("group") >= MIN_CLUSTER_TOTAL_EVIDENCE,
        )["position"]
        .implode()
    )
    return links.filter(
        pl.col("first").is_in(matching_members), pl.col("second").is_in(matching_members)
    )


def _find_nearest_neighbors(links: pl.DataFrame) -> pl.DataFrame:
    """Return the link with the highest overlap for each linked text."""
    directed = pl.concat(
        links.select("overlap", "evidence", position=source, neighbor=target)
        for source, target in (("first", "second"), ("second", "first"))
    )
    return directed.sort("overlap", "neighbor", descending=[True, False]).unique(
        "position", keep="first"
    )


def _label_connected_components(links: pl.DataFrame, text_count: int) -> np.ndarray:
    """Return a component label for each of ``text_count`` texts in the graph of ``links``."""
    from scipy.sparse import coo_array, csgraph

    endpoints = links["first"].to_numpy(), links["second"].to_numpy()
    graph = coo_array((np.ones(links.height, bool), endpoints), (text_count, text_count))
    return csgraph.connected_components(graph, directed=False)[1]
