"""Spikes in a brand's volume or negativity, each with the terms and posts that explain it."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
import polars as pl

from ewom_core.analyses.brands.anomaly_detection import (
    REFERENCE_DAYS,
    AnomalyInterval,
    CountSeries,
    find_anomaly_intervals,
)
from ewom_core.analyses.brands.corpus import BrandCorpus
from ewom_core.analyses.brands.mentions import BrandMentions
from ewom_core.analyses.brands.net_sentiment import filter_brand_rows
from ewom_core.errors import InsufficientDataError
from ewom_core.formatting import format_count
from ewom_core.options import Filters
from ewom_core.stages import stage
from ewom_core.stats.regression import FloatArray
from ewom_core.text.rankings import compute_log_odds, find_exclusive_texts

MIN_DAY_COUNT = 5
MIN_POST_COUNT = 50

_INPUT_COLUMNS = ("subject", "day", "hour", "tone")
_HOURS_PER_BIN = 3
_HIGH_VOLUME_DAILY_POST_COUNT = 10
# Exports often start with a few old posts from before the collection period.
_IGNORED_LEADING_POST_COUNT = 10
_MAX_TERM_COUNT = 6
_MIN_TERM_DOCUMENT_COUNT = 3
_TERM_Z_THRESHOLD = 1.5
_MIN_NORMALIZATION_LENGTH = 15
_SPIKE_SCHEMA = {
    "subject": pl.String,
    "start": pl.Datetime,
    "end": pl.Datetime,
    "kind": pl.String,
    "posts": pl.Int64,
    "usual_posts": pl.Float64,
    "negative_share": pl.Float64,
    "usual_negative_share": pl.Float64,
    "z_score": pl.Float64,
}


@dataclass(frozen=True, slots=True)
class SpikeDetection:
    """One brand's spikes, and its daily counts with their baseline, in the file's time zone."""

    spikes: pl.DataFrame = field(repr=False)
    days: pl.DataFrame = field(repr=False)


@stage("Detecting every brand's spikes", cache_size=1)
def build_spike_table(mentions: BrandMentions) -> pl.DataFrame:
    """Return every brand's spikes, each with its distinctive ``terms`` and an ``example`` post."""
    partitions = mentions.history.select(_INPUT_COLUMNS).partition_by("subject")
    eligible = (rows for rows in partitions if rows.height >= MIN_POST_COUNT)
    records = []
    for brand_rows in sorted(eligible, key=lambda rows: rows["subject"][0]):
        with suppress(InsufficientDataError):
            for spike in detect_spikes(brand_rows, mentions.filters).spikes.iter_rows(named=True):
                terms, posts = explain_spike(mentions, spike)
                records.append(
                    spike | {"terms": ", ".join(terms), "position": posts["position"].first()}
                )
    table = pl.DataFrame(records, _SPIKE_SCHEMA | {"terms": pl.String, "position": pl.UInt32})
    return mentions.corpus.attach_texts(table).drop("position").rename({"text": "example"})


def sort_spikes_by_excess(spikes: pl.DataFrame) -> pl.DataFrame:
    """Sort ``spikes`` by descending excess of posts, or of negative posts if that is larger."""
    posts = pl.col("posts")
    excess_negative = posts * (pl.col("negative_share") - pl.col("usual_negative_share"))
    excess = pl.max_horizontal(posts - pl.col("usual_posts"), excess_negative)
    return spikes.sort(excess, descending=True, maintain_order=True)


@stage("Detecting spikes")
def detect_brand_spikes(mentions: BrandMentions, brand: str) -> SpikeDetection:
    """Apply ``detect_spikes`` to the history of ``brand``, with the filters of ``mentions``."""
    brand_rows = filter_brand_rows(mentions.history.select(_INPUT_COLUMNS), brand)
    return detect_spikes(brand_rows, mentions.filters)


def detect_spikes(brand_rows: pl.DataFrame, filters: Filters) -> SpikeDetection:
    """Detect spikes in one brand's mentions on all dates, and keep those within ``filters``.

    Raises ``InsufficientDataError`` if ``brand_rows`` has under ``MIN_POST_COUNT`` dated posts, or
    they cover under ``MIN_DAY_COUNT`` days.
    """
    rows = brand_rows.select(_INPUT_COLUMNS).drop_nulls("day")
    day_count = rows["day"].sort()[_IGNORED_LEADING_POST_COUNT:].n_unique()
    if rows.height < MIN_POST_COUNT or day_count < MIN_DAY_COUNT:
        raise InsufficientDataError(
            f"This brand has {format_count(rows.height, 'dated post')}, and about "
            f"{format_count(max(day_count, 1), 'day')} of data. Finding spikes needs "
            f"{MIN_POST_COUNT} posts on {MIN_DAY_COUNT} days, to learn what is usual."
        )
    day_index = rows["day"].to_physical().to_numpy()
    first_day: date = rows["day"][int(day_index.argmin())]
    day_index = day_index - day_index.min()
    daily_counts = np.unique(day_index, return_counts=True)[1]
    is_high_volume = bool(np.median(daily_counts) >= _HIGH_VOLUME_DAILY_POST_COUNT)
    bins_per_day = 24 // _HOURS_PER_BIN if is_high_volume and not rows["hour"].has_nulls() else 1
    hours = rows["hour"].fill_null(0).to_numpy()
    bin_index = day_index * bins_per_day + hours // (24 // bins_per_day)
    bin_count = (day_index.max() + 1) * bins_per_day
    posts, negatives = (
        np.bincount(bin_index, weights, bin_count).astype(float).reshape(-1, bins_per_day)
        for weights in (np.ones(len(bin_index)), rows["tone"].to_numpy() < 0)
    )
    exposure = _infer_collection_mask(posts, is_high_volume=is_high_volume)
    volume_intervals, expected_posts = find_anomaly_intervals(
        CountSeries(posts * exposure, exposure, is_share=False)
    )
    negativity_intervals, expected_negatives = find_anomaly_intervals(
        CountSeries(negatives, posts, is_share=True)
    )

    origin, bin_width = datetime.combine(first_day, time()), timedelta(days=1) / bins_per_day
    intervals_by_kind = {"volume": volume_intervals, "negativity": negativity_intervals}
    records = []
    for kind, interval in _merge_overlapping_intervals(intervals_by_kind):
        bins = slice(interval.start, interval.stop)
        post_count = posts.ravel()[bins].sum()
        records.append(
            {
                "subject": rows["subject"][0],
                "start": origin + interval.start * bin_width,
                "end": origin + interval.stop * bin_width - timedelta(seconds=1),
                "kind": kind,
                "posts": int(post_count),
                "usual_posts": expected_posts.ravel()[bins].sum(),
                "negative_share": negatives.ravel()[bins].sum() / post_count,
                "usual_negative_share": expected_negatives.ravel()[bins].sum() / post_count,
                "z_score": interval.z_score,
            }
        )
    days = pl.DataFrame(
        {
            "day": pl.date_range(first_day, first_day + timedelta(days=len(posts) - 1), eager=True),
            "posts": posts.sum(axis=1),
            "usual_posts": expected_posts.sum(axis=1),
            "negative": negatives.sum(axis=1),
            "lacks_baseline": posts.any(axis=1) & ~expected_negatives.any(axis=1),
        }
    )
    start, end = filters.start or date.min, filters.end or date.max
    spikes = pl.DataFrame(records, _SPIKE_SCHEMA).filter(
        pl.col("end").dt.date() >= start, pl.col("start").dt.date() <= end
    )
    return SpikeDetection(spikes, days.filter(pl.col("day").is_between(start, end)))


@stage("Explaining the spike")
def explain_spike(mentions: BrandMentions, spike: dict[str, Any]) -> tuple[list[str], pl.DataFrame]:
    """Return the terms that distinguish ``spike`` from the four weeks on each side, and its posts.

    The posts are sorted by how strongly they use those terms. Only negative posts are included,
    unless the spike is in volume alone.
    """
    margin, corpus = timedelta(days=REFERENCE_DAYS), mentions.corpus
    window = mentions.history.lazy().filter(
        pl.col("day").is_between(spike["start"].date() - margin, spike["end"].date() + margin),
        subject=spike["subject"],
    )
    local_time = pl.col("day").cast(pl.Datetime) + pl.duration(hours=pl.col("hour").fill_null(0))
    is_in_spike = local_time.is_between(spike["start"], spike["end"])
    if spike["kind"] != "volume":
        is_in_spike &= pl.col("tone") < 0
    posts = window.filter(is_in_spike).collect()
    positions = posts["position"].to_numpy()
    background = window.remove(is_in_spike).select("position").collect().to_series().to_numpy()
    try:
        terms = _find_distinctive_terms(corpus, positions, background)
    except InsufficientDataError:
        return [], posts
    columns, z_scores = terms["column"].to_numpy(), terms["z"].to_numpy()
    # Without the square root of the length, the longest post would always rank first.
    scores = [
        (counts[:, columns] > 0)
        @ z_scores
        / np.sqrt(counts.sum(axis=1).clip(_MIN_NORMALIZATION_LENGTH))
        for counts in corpus.bag_of_words.iter_row_batches(positions)
    ]
    order = np.argsort(-np.concatenate([[], *scores]), kind="stable")
    return corpus.bag_of_words.vocabulary.gather(columns).to_list(), posts[order]


def _find_distinctive_terms(
    corpus: BrandCorpus, target_positions: np.ndarray, background_positions: np.ndarray
) -> pl.DataFrame:
    """Return the top words' ``column`` and log-odds ``z``. Identical texts count once."""
    bag = corpus.bag_of_words
    target, background = find_exclusive_texts(
        bag.first_occurrence, target_positions, background_positions
    )
    target_counts = bag.count_document_frequency(target)
    background_counts = bag.count_document_frequency(background)
    is_frequent = target_counts >= _MIN_TERM_DOCUMENT_COUNT
    columns = np.flatnonzero(is_frequent & corpus.informative_word_mask)
    _, z_scores = compute_log_odds(
        target_counts[columns], len(target), background_counts[columns], len(background)
    )
    terms = pl.DataFrame({"column": columns, "z": z_scores}).filter(pl.col("z") > _TERM_Z_THRESHOLD)
    return terms.sort("z", "column", descending=[True, False]).head(_MAX_TERM_COUNT)


def _infer_collection_mask(posts: FloatArray, *, is_high_volume: bool) -> FloatArray:
    """Return 0 for each bin in which no data was collected, so that resumption is not a spike.

    These are the bins before the first posts and after the last one and, if ``is_high_volume``,
    the days without posts. All other bins are 1.
    """
    has_started = posts.cumsum() > _IGNORED_LEADING_POST_COUNT
    has_later_posts = np.logical_or.accumulate(posts.ravel()[::-1] > 0)[::-1]
    mask = (has_started & has_later_posts).reshape(posts.shape).astype(float)
    return mask * posts.any(axis=1, keepdims=True) if is_high_volume else mask


def _merge_overlapping_intervals(
    intervals_by_kind: dict[str, list[AnomalyInterval]],
) -> list[tuple[str, AnomalyInterval]]:
    """Merge the intervals that overlap or touch, joining different kinds with "and"."""
    pairs = [(kind, each) for kind, intervals in intervals_by_kind.items() for each in intervals]
    merged: list[tuple[str, AnomalyInterval]] = []
    for kind, interval in sorted(pairs, key=lambda pair: pair[1].start):
        if merged and interval.start <= merged[-1][1].stop:
            previous_kind, previous = merged.pop()
            kind = kind if kind == previous_kind else " and ".join(intervals_by_kind)
            interval = AnomalyInterval(
                previous.start,
                max(previous.stop, interval.stop),
                max(previous.z_score, interval.z_score),
            )
        merged.append((kind, interval))
    return merged
