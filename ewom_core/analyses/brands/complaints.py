"""The topics of a brand's negative posts, ranked by frequency."""

from dataclasses import dataclass, field

import polars as pl

from ewom_core.analyses.brands.mentions import BrandMentions
from ewom_core.analyses.brands.net_sentiment import MIN_POST_COUNT, cast_categoricals_to_string
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count, format_list
from ewom_core.results import Verdict
from ewom_core.stages import stage
from ewom_core.text.topics import OTHER_TOPIC, fit_topic_model
from ewom_core.text.words import tokenize_words

COMPLAINT_TOPIC_COUNT, MAX_POST_COUNT = 8, 10_000

_TARGET_EXAMPLE_LENGTH = 130
# These occur in any complaint, so they would form the largest topic, and an uninformative one.
_COMPLAINT_STOP_WORDS = """app apps like just get got use used using even one thing things want make
    way now much also still time times trying try tried"""


@dataclass(frozen=True, slots=True)
class ComplaintRanking:
    """The result of ``rank_complaints``."""

    table: pl.DataFrame
    """A row for each ``complaint``. Its ``share`` is a fraction of the negative posts."""
    rows: pl.DataFrame = field(repr=False)
    """The posts, each with its ``topic``, the most representative first."""
    verdict: Verdict


def can_rank_complaints(mentions: BrandMentions, brand: str) -> bool:
    """Return whether ``brand`` has at least ``MIN_POST_COUNT`` negative posts with a text."""
    return (
        mentions.has_column("text")
        and _select_negative_posts(mentions, brand).height >= MIN_POST_COUNT
    )


def _select_negative_posts(mentions: BrandMentions, brand: str) -> pl.DataFrame:
    return mentions.rows.filter(pl.col("tone") < 0, "has_text", subject=brand)


@stage("Grouping the complaints")
def rank_complaints(
    mentions: BrandMentions, brand: str, keyword_rows: pl.DataFrame | None
) -> ComplaintRanking:
    """Group the latest ``MAX_POST_COUNT`` negative posts of ``brand``, and rank the groups.

    The groups come from ``keyword_rows``, the result of ``assign_keyword_groups``. Without it, a
    topic model is fitted to these posts alone, because most topics of all posts would be praise.
    Raises ``InsufficientDataError`` unless ``can_rank_complaints``.
    """
    negative = _select_negative_posts(mentions, brand)
    if negative.height < MIN_POST_COUNT:
        raise InsufficientDataError(
            f"Too few negative posts to rank complaints: {brand} has {negative.height:,} with a "
            f"text, and that needs {MIN_POST_COUNT}."
        )
    if "time" in negative:
        negative = negative.sort("time", maintain_order=True)
    latest = mentions.corpus.attach_texts(negative.tail(MAX_POST_COUNT))
    if keyword_rows is not None:
        groups = cast_categoricals_to_string(keyword_rows.select("position", "topic").unique())
        rows = latest.join(groups, on="position", maintain_order="left")
        rows = rows.with_columns(fit="intensity")
    else:
        stop_words = (*mentions.corpus.topic_stop_words, *_COMPLAINT_STOP_WORDS.split())
        model = fit_topic_model(
            tokenize_words(latest["text"]), topic_count=COMPLAINT_TOPIC_COUNT, ignore=stop_words
        )
        rows = latest.hstack(model.assignments.select("topic", "fit"))
    # Penalize both extremes: "Refund!" fits its topic but says little, and an essay quotes badly.
    length_ratio = pl.col("text").str.len_chars() / _TARGET_EXAMPLE_LENGTH
    typicality = pl.col("fit") * pl.min_horizontal(length_ratio, 1 / length_ratio)
    rows = rows.sort(typicality, descending=True, maintain_order=True)
    rating = {"mean_stars": pl.mean("rating")} if mentions.has_column("rating") else {}
    is_other = pl.col("complaint") == OTHER_TOPIC
    table = (
        rows.group_by(complaint="topic")
        .agg(posts=pl.len(), share=pl.len() / latest.height, **rating, example=pl.first("text"))
        .with_columns(example=pl.when(~is_other).then("example"))
        .sort(is_other, "posts", "complaint", descending=[False, True, False])
    )
    verdict = _describe_top_complaints(table, latest.height, negative.height)
    return ComplaintRanking(table, rows, verdict)


def _describe_top_complaints(table: pl.DataFrame, used_count: int, total_count: int) -> Verdict:
    """Name up to three leading complaints of ``table``, as shares of ``used_count`` posts."""
    posts = "the latest " * (used_count < total_count) + format_count(used_count, "negative post")
    shares = table.filter(pl.col("complaint") != OTHER_TOPIC).select("complaint", "share").rows()
    if not shares:
        return Verdict(
            "No complaint matches a keyword group", f"all of {posts} are about something else."
        )
    (top_complaint, top_share), *runners_up = shares[:3]
    evidence = f"{top_share:.0%} of {posts}."
    if runners_up:
        names = format_list([f"“{name}” ({share:.0%})" for name, share in runners_up])
        evidence += f" Then {'come' if len(runners_up) > 1 else 'comes'} {names}."
    return Verdict(f"The top complaint is “{top_complaint}”", evidence)
