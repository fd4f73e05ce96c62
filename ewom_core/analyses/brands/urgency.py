"""The urgency score, which ranks posts by how soon they need a reply."""

import math
from collections.abc import Collection

import numpy as np
import polars as pl

from ewom_core.analyses.brands.mentions import BrandMentions
from ewom_core.analyses.brands.options import InboxOptions, UrgencyWeights
from ewom_core.data.dataset import ROW_INDEX_COLUMN
from ewom_core.errors import InvalidInputError
from ewom_core.formatting import format_list
from ewom_core.labels import LABELS
from ewom_core.results import SuggestionNote
from ewom_core.stages import stage

URGENCY_THRESHOLD = 0.7
"""The score from which the verdict counts a post as urgent."""
MAX_INBOX_ROW_COUNT = 100_000
"""The limit of the table ``inbox``, which a result holds in memory with its texts."""
SATURATION_FOLLOWER_COUNT, SATURATION_REACTION_COUNT = 1_000_000, 1000
"""Either count gives a reach of one."""

_MAX_SEARCH_LENGTH = 200
_SECONDS_PER_DAY = 86_400
_REASON_BY_SEVERITY_LEVEL = {1: "Complaint", 2: "Disapproves", 3: "Accuses", 4: "Blames"}
_DISPLAY_COLUMNS = ("subject", "time", "author", "rating", "followers", "reposts", "answered")
_SOURCE_BY_SIGNAL = {"reach": "A followers, reposts or likes column", "recency": "A time column"}


@stage("Ranking the posts, and folding near-duplicates", cache_size=2, private=True)
def rank_inbox(
    mentions: BrandMentions,
    options: InboxOptions,
    weights: UrgencyWeights,
    resolved_rows: Collection[int],
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rank the ``mentions`` that ``options`` select, and return the pending and resolved posts.

    A post is resolved if its ``ROW_INDEX_COLUMN`` is in ``resolved_rows``.
    """
    rows = mentions.rows.filter(subject=options.brand) if options.brand else mentions.rows
    # Before the other filters, so that recency counts from the brand's newest post.
    rows = add_urgency_scores(mentions, rows, weights)
    if options.labels:
        tones = [LABELS.index(label) - 1 for label in options.labels]
        rows = rows.filter(pl.col("tone").is_in(tones))
    if options.unanswered and "answered" in rows:
        rows = rows.filter(~pl.col("answered"))
    if options.search:
        pattern = f"(?i){pl.escape_regex(options.search[:_MAX_SEARCH_LENGTH])}"
        is_match = mentions.corpus.evaluate_expressions(pl.col("text").str.contains(pattern))
        rows = rows.filter(is_match.to_series().gather(rows["position"]))
    is_resolved = pl.col(ROW_INDEX_COLUMN).is_in(list(resolved_rows))
    pending, resolved = (
        rank_by_urgency(mentions, rows.filter(predicate), group_duplicates=options.group_duplicates)
        for predicate in (~is_resolved, is_resolved)
    )
    return pending, resolved


def describe_missing_signals(mentions: BrandMentions) -> list[SuggestionNote]:
    """Return a note for each urgency signal that a further column would provide."""
    return [
        SuggestionNote(f"{source} would add {signal} to urgency.")
        for signal, source in _SOURCE_BY_SIGNAL.items()
        if signal not in mentions.urgency_signals
    ]


def add_urgency_scores(
    mentions: BrandMentions, rows: pl.DataFrame, weights: UrgencyWeights
) -> pl.DataFrame:
    """Add each available signal and ``urgency``, all from 0 to 1, to ``rows`` of ``mentions``.

    Concern is the weighted mean of intensity and severity. Reach and recency multiply it and are
    never added to it, so no positive post is urgent, however new or popular. Raises
    ``InvalidInputError`` if the ``weights`` of all available signals are zero.
    """
    signal_weights = {name: getattr(weights, name) for name in mentions.urgency_signals}
    if not any(signal_weights.values()):
        raise InvalidInputError(
            f"All `weights` are zero. Raise one of {format_list(list(signal_weights))}."
        )
    signals = {}
    if "severity" in signal_weights:
        signals["severity"] = pl.coalesce("severity", "intensity")
    if "reach" in signal_weights:
        followers, reposts, likes = (
            pl.col(name).clip(0).fill_null(0) if name in rows else pl.lit(0)
            for name in ("followers", "reposts", "likes")
        )
        signals["reach"] = pl.max_horizontal(
            followers.log1p() / math.log1p(SATURATION_FOLLOWER_COUNT),
            (reposts + likes).log1p() / math.log1p(SATURATION_REACTION_COUNT),
        ).clip(0, 1)
    if "recency" in signal_weights:
        latest_time = pl.lit(rows["time"].max(), rows["time"].dtype)
        age_days = (latest_time - pl.col("time")).dt.total_seconds() / _SECONDS_PER_DAY
        signals["recency"] = (1 / (1 + age_days / weights.half_life)).fill_null(0)

    def sum_signals(*names: str) -> pl.Expr:
        terms = (signal_weights[name] * pl.col(name) for name in names if name in signal_weights)
        return sum(terms, pl.lit(0.0))

    concern_weight = signal_weights["intensity"] + signal_weights.get("severity", 0)
    concern = (
        sum_signals("intensity", "severity") / concern_weight if concern_weight else pl.lit(1.0)
    )
    multiplier = (concern_weight + sum_signals("reach", "recency")) / sum(signal_weights.values())
    scores = rows.lazy().with_columns(**signals).select(*signals, urgency=concern * multiplier)
    return rows.with_columns(scores.collect())


def rank_by_urgency(
    mentions: BrandMentions, rows: pl.DataFrame, *, group_duplicates: bool = True
) -> pl.DataFrame:
    """Sort ``rows`` by descending ``urgency``, keeping one post of each near-duplicate group.

    ``members`` lists the ``ROW_INDEX_COLUMN`` of that post and then of its near-duplicates, which
    ``copies`` counts. Without ``group_duplicates``, each post is a group.
    """
    group_ids = rows["position"]
    if group_duplicates:
        group_ids = mentions.corpus.duplicate_group_ids.gather(group_ids)
    groups = (
        rows.select("urgency", ROW_INDEX_COLUMN, "tone", group=group_ids)
        .with_row_index()
        .sort("urgency", descending=True, maintain_order=True)
        .group_by("group", "tone", maintain_order=True)
        .agg(pl.first("index"), members=ROW_INDEX_COLUMN, copies=pl.len() - 1)
    )
    return rows[groups["index"]].hstack(groups.select("members", "copies"))


@stage("Ranking the posts", cache_size=1)
def select_most_urgent(
    mentions: BrandMentions, weights: UrgencyWeights
) -> tuple[pl.DataFrame, bool]:
    """Return up to ``MAX_INBOX_ROW_COUNT`` ranked ``mentions``, and whether there are more."""
    group_ids = mentions.corpus.duplicate_group_ids.gather(mentions.rows["position"])
    rows = add_urgency_scores(mentions, mentions.rows, weights)
    order = np.argsort(-rows["urgency"].to_numpy(), kind="stable").astype(np.uint32)
    top_groups = group_ids.gather(order).unique(maintain_order=True).head(MAX_INBOX_ROW_COUNT + 1)
    queue = rank_by_urgency(mentions, rows.filter(group_ids.is_in(top_groups.implode())))
    return queue.head(MAX_INBOX_ROW_COUNT), queue.height > MAX_INBOX_ROW_COUNT


def build_inbox_table(mentions: BrandMentions, queue: pl.DataFrame) -> pl.DataFrame:
    """Return ``queue``, from ``rank_by_urgency``, with texts and reasons. ``row`` is 1-based."""
    return mentions.build_post_table(queue).select(
        "text",
        "urgency",
        _format_urgency_reasons(queue.columns).alias("reasons"),
        "label",
        *(name for name in _DISPLAY_COLUMNS if name in queue),
        "copies",
        *mentions.urgency_signals,
        row=pl.col(ROW_INDEX_COLUMN) + 1,
    )


def _format_urgency_reasons(columns: Collection[str]) -> pl.Expr:
    """Return each post's comma-separated reasons, from those of ``columns`` that give one."""

    def format_reaction_count(column: str, min_count: int) -> pl.Expr:
        count = pl.col(column).cast(pl.Int64)
        return pl.when(count >= min_count).then(pl.format(f"{{}} {column}", count))

    reasons = {
        "grade": pl.col("grade").replace_strict({0: "Very negative", 1: "Negative"}, default=None),
        "p_complaint": pl.when(pl.col("p_complaint") >= 0.5).then(
            pl.col("severity_level").replace_strict(_REASON_BY_SEVERITY_LEVEL, default=None)
        ),
        "followers": pl.when(pl.col("followers") >= 1000).then(
            pl.format("{}k followers", (pl.col("followers") / 1000).round().cast(pl.Int64))
        ),
        "reposts": format_reaction_count("reposts", 2),
        "likes": format_reaction_count("likes", 5),
        "recency": pl.when(pl.col("recency") >= 0.75).then(pl.lit("Recent")),
    }
    return pl.concat_str(
        [reason for column, reason in reasons.items() if column in columns],
        separator=", ",
        ignore_nulls=True,
    )
