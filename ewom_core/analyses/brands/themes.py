"""Net sentiment by learned topic or keyword group, and the decomposition of a gap by topic."""

import re
from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from ewom_core.analyses.brands.mentions import BrandMentions
from ewom_core.analyses.brands.net_sentiment import (
    CLUSTER_COLUMNS,
    cast_categoricals_to_string,
    compute_net_sentiment,
    filter_brand_rows,
    filter_competitor_rows,
    select_existing_columns,
)
from ewom_core.analyses.brands.options import KeywordGroups
from ewom_core.errors import InvalidInputError
from ewom_core.stages import stage
from ewom_core.text.topics import OTHER_TOPIC
from ewom_core.text.words import UNSPACED_SCRIPTS

MAX_KEYWORD_COUNT = 500

_MAX_KEYWORD_LENGTH = 100
_TOPIC_ROW_COLUMNS = ("subject", "tone", "grade", "intensity", "time", "position", *CLUSTER_COLUMNS)
# The characters that may adjoin a whole word. These scripts need no space between words.
_WORD_BOUNDARY_CHARACTERS = rf"\W\ufe0f{UNSPACED_SCRIPTS}ー\p{{Thai}}\p{{Hangul}}"


@stage("Learning the topics")
def assign_learned_topics(mentions: BrandMentions) -> pl.DataFrame:
    """Return the rows of ``mentions`` with the corpus's ``topic``, and a ``weight`` of one."""
    rows = select_existing_columns(mentions.rows, *_TOPIC_ROW_COLUMNS)
    return rows.with_columns(topic=mentions.corpus.topics.gather(rows["position"]), weight=1.0)


@stage("Matching the keywords", private=True)
def assign_keyword_groups(mentions: BrandMentions, keywords: KeywordGroups) -> pl.DataFrame:
    """Return a row for each mention and matching group of ``keywords``, named in ``topic``.

    A mention's ``weight`` of one is split equally among its rows. A mention that matches no group
    gets ``OTHER_TOPIC``. Raises ``InvalidInputError`` if a group is empty or has that name, or
    there are over ``MAX_KEYWORD_COUNT`` keywords.
    """
    if (keyword_count := sum(map(len, keywords.values()))) > MAX_KEYWORD_COUNT:
        raise InvalidInputError(
            f"`keywords` must have at most {MAX_KEYWORD_COUNT} words, got {keyword_count:,}."
        )
    if OTHER_TOPIC in keywords:
        raise InvalidInputError(
            f"The name {OTHER_TOPIC!r} in `keywords` is reserved for the posts that match no group."
        )
    rows = select_existing_columns(mentions.rows, *_TOPIC_ROW_COLUMNS)
    text = pl.col("text").fill_null("").str.to_lowercase().str.replace_all("’", "'", literal=True)
    predicates = (
        text.str.contains(_build_keyword_pattern(name, words)).alias(name)
        for name, words in keywords.items()
    )
    matches = mentions.corpus.evaluate_expressions(*predicates)[rows["position"]]
    match_counts = matches.sum_horizontal()
    rows = rows.with_columns(weight=1 / match_counts.clip(lower_bound=1))
    masks = {**matches.to_dict(), OTHER_TOPIC: match_counts == 0}
    return pl.concat(
        rows.filter(mask).with_columns(topic=pl.lit(name, pl.Categorical))
        for name, mask in masks.items()
    )


@stage("Comparing the topics")
def build_topic_table(topic_rows: pl.DataFrame) -> pl.DataFrame:
    """Return net sentiment by brand and topic. ``share`` is a fraction of the brand's posts."""
    totals = topic_rows.lazy().group_by("subject").agg(total=pl.sum("weight").round()).collect()
    share = (pl.col("posts") / pl.col("total")).alias("share")
    return (
        compute_net_sentiment(topic_rows, "subject", "topic")
        .join(cast_categoricals_to_string(totals), on="subject")
        .select("subject", "topic", "posts", share, "net_sentiment", "low", "high")
        .sort("subject", pl.col("topic") == OTHER_TOPIC, -pl.col("posts"), "topic")
    )


@stage("Decomposing the gap")
def build_driver_table(
    topic_rows: pl.DataFrame, brand: str, competitor: str | None
) -> pl.DataFrame:
    """Decompose the gap of ``brand`` to ``competitor``, or to all other brands if that is None."""
    rows = topic_rows.select("subject", "topic", "tone", "weight")
    return decompose_sentiment_gap(
        filter_brand_rows(rows, brand), filter_competitor_rows(rows, brand, competitor)
    )


def decompose_sentiment_gap(
    brand_rows: pl.DataFrame, competitor_rows: pl.DataFrame
) -> pl.DataFrame:
    """Decompose the gap in net sentiment exactly by topic (Kitagawa, 1955), in ascending order.

    ``from_tone`` is the topic's mean share times the difference in its net sentiment.
    ``from_mix`` is the difference in its share, times its mean net sentiment minus the two sides'
    overall mean. Their sum is ``contribution``, and the contributions sum to the gap.
    """
    weight = pl.col("weight")
    weighted_mean = (weight * pl.col("tone")).sum() / weight.sum()
    brand_topics, competitor_topics = (
        rows.lazy()
        .group_by("topic")
        .agg(share=weight.sum() / rows["weight"].sum(), net_sentiment=weighted_mean)
        .collect()
        .pipe(cast_categoricals_to_string)
        for rows in (brand_rows, competitor_rows)
    )
    center = sum(rows.select(weighted_mean).item() for rows in (brand_rows, competitor_rows)) / 2
    joined = brand_topics.join(
        competitor_topics.rename(lambda name: name if name == "topic" else f"other_{name}"),
        on="topic",
        how="full",
        coalesce=True,
    )
    share, other_share = pl.col("share"), pl.col("other_share")
    # A topic that only one side has contributes through its share alone.
    net = pl.coalesce("net_sentiment", "other_net_sentiment")
    other_net = pl.coalesce("other_net_sentiment", "net_sentiment")
    return (
        joined.with_columns(share.fill_null(0), other_share.fill_null(0))
        .with_columns(
            from_tone=(share + other_share) / 2 * (net - other_net),
            from_mix=(share - other_share) * ((net + other_net) / 2 - center),
        )
        .with_columns(contribution=pl.col("from_tone") + pl.col("from_mix"))
        .sort("contribution", "topic")
    )


def _build_keyword_pattern(group_name: str, words: Sequence[str]) -> str:
    """Return a regex for whole ``words`` and their inflections. A final * matches any suffix."""
    # Keywords share their boundary patterns, because each is a large character class.
    forms_by_boundaries = defaultdict(list)
    for word in words:
        if stem := " ".join(word.lower().replace("’", "'").rstrip("*").split()):
            stem = stem[:_MAX_KEYWORD_LENGTH]
            needs_start, needs_end = pl.Series([stem[0], stem[-1]]).str.contains(
                rf"[^{_WORD_BOUNDARY_CHARACTERS}]"
            )
            needs_end = needs_end and not word.endswith("*")
            forms = _generate_inflections(stem) if needs_end else [stem]
            forms_by_boundaries[needs_start, needs_end].extend(forms)
    if not forms_by_boundaries:
        raise InvalidInputError(
            f"The group {group_name!r} in `keywords` has no words. Write it as Delays: late, delay."
        )
    return "|".join(
        f"(?:^|[{_WORD_BOUNDARY_CHARACTERS}])" * needs_start
        + "(?:{})".format("|".join(map(pl.escape_regex, forms)).replace(" ", r"\s+"))
        + f"(?:$|[{_WORD_BOUNDARY_CHARACTERS}])" * needs_end
        for (needs_start, needs_end), forms in forms_by_boundaries.items()
    )


def _generate_inflections(word: str) -> list[str]:
    """Return ``word`` and its forms with -s, -ed and -ing, by English spelling rules."""
    if word.endswith("e"):
        return [word, f"{word}s", f"{word}d", f"{word}ing", f"{word[:-1]}ing"]
    forms = [word, f"{word}s", f"{word}ed", f"{word}ing"]
    if re.search("[^aeiou]y$", word):
        forms += [f"{word[:-1]}ies", f"{word[:-1]}ied"]
    if re.search("(?:[sxzo]|[cs]h)$", word):
        forms.append(f"{word}es")
    if re.search("[aeiou][bdglmnprt]$", word):
        forms += [f"{word}{word[-1]}ed", f"{word}{word[-1]}ing"]
    return forms
