"""The verdicts and notes that state the brand monitor's numbers as sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ewom_core.analyses.brands.mentions import BrandMentions
from ewom_core.analyses.brands.net_sentiment import CLUSTER_COLUMNS, MIN_POST_COUNT
from ewom_core.analyses.brands.report import (
    VIEWS_BY_REQUIRED_COLUMN,
    format_points,
    format_points_interval,
    format_time_range,
)
from ewom_core.analyses.brands.trends import DatePeriod, compute_date_period
from ewom_core.analyses.brands.urgency import URGENCY_THRESHOLD
from ewom_core.formatting import format_count, format_list
from ewom_core.results import SuggestionNote, Verdict
from ewom_core.stages import stage
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL
from ewom_core.text.topics import OTHER_TOPIC

_MIN_DATE_COVERAGE = 0.8
_EXAMPLE_COLUMN_BY_CLUSTER = {"author": "author", "wording": "text"}
_DOMINANT_SOURCE_MIN_SHARE, _DOMINANT_SOURCE_MIN_POST_COUNT = 0.1, 10
_MIN_REPORTED_CONTRIBUTION = 0.005


def build_column_suggestion(column: str) -> SuggestionNote:
    """Return the note on what ``column``, a key of ``VIEWS_BY_REQUIRED_COLUMN``, would add."""
    return SuggestionNote(
        f"A {column} column would add {VIEWS_BY_REQUIRED_COLUMN[column]}. If the file has one, "
        f"choose it on the Data page, or with --column {column}=NAME."
    )


def build_findings_table(verdicts: Mapping[str, Verdict]) -> pl.DataFrame:
    """Return each verdict's text as a ``finding``, with its key as the table it is ``about``."""
    rows = [(verdict.text, table_name) for table_name, verdict in verdicts.items()]
    return pl.DataFrame(rows, {"finding": pl.String, "about": pl.String}, orient="row")


def build_brand_verdict(
    summary: Mapping[str, Any], competitor_name: str, gap: Mapping[str, Any] | None
) -> Verdict:
    """State whether a brand leads or trails its competitor, or else how opinion on it leans.

    Args:
        summary: The brand's row of ``build_subject_table``.
        competitor_name: What the sentence calls the competitor.
        gap: The result of ``estimate_sentiment_gap``, or None if there is no competitor.
    """
    brand, post_count = summary["subject"], summary["posts"]
    estimate = (
        f"net sentiment is {format_points(summary['net_sentiment'])} in "
        f"{format_count(post_count, 'post')}"
    )
    interval = format_points_interval(summary)
    if post_count < MIN_POST_COUNT:
        return Verdict(
            f"Too little data on {brand}", f"{estimate}, and a verdict needs {MIN_POST_COUNT}."
        )
    if gap is None:
        claims = ("Opinion leans positive", "Opinion leans negative", "Opinion is mixed")
        return Verdict(_select_claim(summary, *claims), f"{estimate} ({interval}).")
    if gap["p_value"] is None:
        return Verdict(
            f"Too little data on {competitor_name} to compare",
            f"{brand}'s {estimate} ({interval}).",
        )
    claim = _select_claim(
        gap,
        f"{brand} leads {competitor_name}",
        f"{brand} trails {competitor_name}",
        f"No clear gap between {brand} and {competitor_name}",
    )
    return Verdict(
        claim,
        f"its {estimate}, against {format_points(gap['other_net_sentiment'])}. The gap is "
        f"{format_points(gap['difference'])} points ({format_points_interval(gap)}).",
    )


def _select_claim(row: Mapping[str, Any], positive: str, negative: str, unclear: str) -> str:
    """Select by whether the interval in ``row`` is above zero, below it or contains it."""
    if row["low"] > 0:
        return positive
    return negative if row["high"] < 0 else unclear


@stage("Checking the sample")
def list_sample_notes(mentions: BrandMentions) -> tuple[str, ...]:
    """Return the notes on dominant sources and uneven date coverage in ``mentions``."""
    return *describe_dominant_sources(mentions), *_describe_uneven_coverage(mentions.rows)


def _describe_uneven_coverage(rows: pl.DataFrame) -> list[str]:
    """Return a note if a brand's posts span under 80% of the dates of all ``rows``."""
    if (period := compute_date_period(rows)) is None:
        return []
    day_count = (pl.max("day") - pl.min("day")).dt.total_days() + 1
    spans = rows.lazy().group_by("subject").agg(days=day_count, posts=pl.len()).collect()
    short_spans = spans.filter(
        pl.col("days") < _MIN_DATE_COVERAGE * period.day_count, pl.col("posts") >= MIN_POST_COUNT
    )
    brands = short_spans.sort(-pl.col("posts").cast(pl.Int64), "subject")["subject"].to_list()
    note = (
        f"The posts on {format_list(brands, 3)} cover only part of {period}, which skews share of "
        "voice and comparisons. Choose dates that all the brands cover."
    )
    return [note] if brands else []


def describe_dominant_sources(mentions: BrandMentions) -> list[str]:
    """Return a note if one author, or one text, has a tenth of a brand's posts, and 10 or more."""
    notes, rows = [], mentions.rows
    totals = rows["subject"].value_counts(name="total")
    min_count = (_DOMINANT_SOURCE_MIN_SHARE * pl.col("total")).clip(_DOMINANT_SOURCE_MIN_POST_COUNT)
    for column in (name for name in CLUSTER_COLUMNS if name in rows):
        cluster_sizes = np.bincount(rows[column].drop_nulls().to_numpy())
        frequent_ids = np.flatnonzero(cluster_sizes >= _DOMINANT_SOURCE_MIN_POST_COUNT)
        sources = (
            rows.lazy()
            .filter(pl.col(column).is_in(pl.Series(frequent_ids, dtype=pl.Int32).implode()))
            .group_by("subject", column)
            .agg(pl.min("position"), posts=pl.len())
            .join(totals.lazy(), on="subject")
            .filter(pl.col("posts") >= min_count)
            .collect()
        )
        largest_sources = (
            mentions.corpus.attach_texts(sources)
            .select("subject", "total", "posts", example=_EXAMPLE_COLUMN_BY_CLUSTER[column])
            .sort("posts", "subject", "example", descending=True)
            .unique("subject", keep="first", maintain_order=True)
        )
        cases = [
            f"{post_count:,} of {brand}'s {total:,} (“{str(example)[:60]}”)"
            for brand, total, post_count, example in largest_sources.iter_rows()
        ]
        if cases:
            notes.append(
                f"One {column} makes up a large share of the posts: {format_list(cases, 3)}."
            )
    return notes


def describe_period_change(changes: pl.DataFrame, period: DatePeriod) -> Verdict:
    """State how sentiment moved in ``period``. ``changes`` has one brand's row, or none."""
    row: dict[str, Any] = changes.row(0, named=True) if changes.height else {"p_value": None}
    if row["p_value"] is None:
        return Verdict(
            "Too few posts to judge a change",
            f"{period} and {period.previous} need {MIN_POST_COUNT} each.",
        )
    claim = "No clear change on the period before"
    if row["p_value"] < SIGNIFICANCE_LEVEL:
        claim = "Sentiment rose" if row["change"] > 0 else "Sentiment fell"
    return Verdict(
        claim,
        f"{format_points(row['net_sentiment'])} in {period}, after "
        f"{format_points(row['previous_net_sentiment'])} in {period.previous}. The change is "
        f"{format_points(row['change'])} points ({format_points_interval(row)}).",
    )


def describe_spike(
    spike: Mapping[str, Any], terms: Sequence[str] = (), *, spike_count: int = 1
) -> Verdict:
    """State the time, size and distinctive ``terms`` of ``spike``, a row of the spike table.

    With a ``spike_count`` above one, call it the largest of that many.
    """
    subject = "A spike" if spike_count == 1 else f"The largest of {spike_count} spikes was"
    evidence = (
        f"{format_time_range(spike['start'], spike['end'])} brought "
        f"{format_count(spike['posts'], 'post')}"
    )
    if expected_count := spike["usual_posts"]:
        evidence += (
            f" (usually {expected_count:,.0f})" if expected_count > 0.5 else " (usually under 1)"
        )
    evidence += f", {spike['negative_share']:.0%} of them negative"
    expected_share = spike["usual_negative_share"]
    evidence += f" (usually {expected_share:.0%})." if expected_share else "."
    if terms:
        evidence += f" Words that stand out: {format_list([f'“{term}”' for term in terms[:4]])}."
    return Verdict(f"{subject} in {spike['kind']}", evidence)


def describe_spike_absence(brand: str, days: pl.DataFrame) -> Verdict:
    """State that ``brand`` had no spike, or which of ``SpikeDetection.days`` had no baseline."""
    untested = days.filter("lacks_baseline")
    if (period := compute_date_period(untested)) is None:
        return Verdict(
            "No spike", f"{brand}'s volume and negativity stayed within their usual range."
        )
    return Verdict(
        "Too few posts to rule out a spike",
        f"{format_count(untested.height, 'day')} ({period}), with "
        f"{format_count(int(untested['posts'].sum()), 'post')}, could not be judged, because the "
        "other days hold too few to show what is usual.",
    )


def build_inbox_verdict(pending: pl.DataFrame, resolved: pl.DataFrame) -> Verdict:
    """Count the negative and urgent posts. Both tables come from ``rank_by_urgency``."""
    if pending.is_empty():
        return Verdict("Nothing is waiting", "no post passes the filters, or all are ticked off.")
    if urgent_count := int((pending["urgency"] >= URGENCY_THRESHOLD).sum()):
        threshold = 100 * URGENCY_THRESHOLD
        evidence = f"start with the {urgent_count:,} whose urgency is {threshold:.0f} or more"
    else:
        evidence = f"the highest urgency is {100 * pending['urgency'][0]:.0f}"
    evidence += ", out of 100."
    if duplicate_count := int(pending["copies"].sum()):
        evidence += f" Folded away: {format_count(duplicate_count, 'near-duplicate')}."
    if resolved_count := int(resolved["members"].list.len().sum()):
        evidence += f" Ticked off: {resolved_count:,}."
    negative_posts = format_count(int((pending["tone"] < 0).sum()), "negative post")
    return Verdict(f"{negative_posts} among {pending.height:,} waiting", evidence)


def describe_topics(
    topics: pl.DataFrame, drivers: pl.DataFrame | None, competitor_name: str
) -> Verdict:
    """State the worst of one brand's ``topics``, and the largest ``drivers`` of its gap."""
    is_named = pl.col("topic") != OTHER_TOPIC
    eligible = topics.filter(is_named, pl.col("posts") >= MIN_POST_COUNT).sort("net_sentiment")
    if eligible.is_empty():
        return Verdict(
            "Too few posts to judge topics", f"none has {MIN_POST_COUNT} for this brand."
        )
    worst = eligible.row(0, named=True)
    evidence = (
        f"net sentiment is {format_points(worst['net_sentiment'])} in {worst['share']:.0%} of the "
        "posts."
    )
    claim = f"The worst topic is “{worst['topic']}”, of the {eligible.height} with enough posts"
    if eligible.height == 1:
        claim = "No topics to rank"
        evidence = f"only “{worst['topic']}” has {MIN_POST_COUNT} posts. Its {evidence}"
    if drivers is not None:
        contributions = drivers.filter(is_named).select("topic", "contribution").rows()
        (worst_driver, loss), (best_driver, gain) = contributions[0], contributions[-1]
        clauses = []
        if loss < -_MIN_REPORTED_CONTRIBUTION:
            clauses.append(f"“{worst_driver}” costs most ({format_points(loss)})")
        if gain > _MIN_REPORTED_CONTRIBUTION:
            clauses.append(f"“{best_driver}” gains most ({format_points(gain)})")
        if clauses:
            evidence += f" In points against {competitor_name}, {format_list(clauses)}."
    return Verdict(claim, evidence)
