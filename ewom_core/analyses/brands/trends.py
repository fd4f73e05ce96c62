"""Each brand's net sentiment: overall, over time, and against the previous period."""

from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from ewom_core.analyses.brands.mentions import BrandMentions
from ewom_core.analyses.brands.net_sentiment import (
    cast_categoricals_to_string,
    compare_net_sentiment,
    compute_net_sentiment,
    estimate_sentiment_gap,
    filter_brand_rows,
    filter_competitor_rows,
)
from ewom_core.analyses.brands.options import TrendFrequency
from ewom_core.labels import FIVE_LABELS, LABELS
from ewom_core.stages import stage
from ewom_core.stats.significance import adjust_holm

DURATION_BY_FREQUENCY = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q"}
"""The Polars duration of each trend frequency."""

_DAYS_BY_FREQUENCY: dict[TrendFrequency, int] = {"day": 1, "week": 7, "month": 30}
_MAX_POINT_COUNT = 100
_TARGET_POSTS_PER_POINT = 20


@dataclass(frozen=True, slots=True)
class DatePeriod:
    """The dates from ``first`` to ``last``, inclusive."""

    first: date
    last: date

    @property
    def day_count(self) -> int:
        """The length in days."""
        return (self.last - self.first).days + 1

    @property
    def previous(self) -> DatePeriod:
        """The period of the same length that ends on the day before ``first``."""
        return DatePeriod(
            self.first - timedelta(days=self.day_count), self.first - timedelta(days=1)
        )

    def filter_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the ``rows`` whose ``day`` is in this period."""
        return rows.filter(pl.col("day").is_between(self.first, self.last))

    def __str__(self) -> str:
        first, last = self.first, self.last
        end = f"{last.day} {last:%b %Y}"
        if (first.year, first.month) == (last.year, last.month):
            return end if first == last else f"{first.day}–{end}"
        return f"{first.day} {first:%b}{f' {first.year}' * (first.year != last.year)} – {end}"


def compute_date_period(rows: pl.DataFrame) -> DatePeriod | None:
    """Return the range of the column ``day``, or None if ``rows`` has no dates."""
    if "day" not in rows or not rows["day"].count():
        return None
    return DatePeriod(*rows.select(first=pl.min("day"), last=pl.max("day")).row(0))


@stage("Comparing the brands")
def select_brand_mentions(mentions: BrandMentions, brand: str) -> pl.DataFrame:
    """Return the ``sentiment_rows`` of ``brand``."""
    return filter_brand_rows(mentions.sentiment_rows, brand)


@stage("Comparing the brands")
def estimate_competitor_gap(
    mentions: BrandMentions, brand: str, competitor: str | None
) -> dict[str, float] | None:
    """Return ``estimate_sentiment_gap`` of ``brand`` against ``competitor``, or all other brands.

    Return None if ``mentions`` has no other brand.
    """
    competitor_rows = filter_competitor_rows(mentions.sentiment_rows, brand, competitor)
    if competitor_rows.is_empty():
        return None
    return estimate_sentiment_gap(select_brand_mentions(mentions, brand), competitor_rows)


@stage("Comparing the brands")
def build_subject_table(mentions: BrandMentions) -> pl.DataFrame:
    """Return each brand's net sentiment, share of voice and class shares, the best first."""
    rows = mentions.rows
    if mentions.has_five_classes:
        indicators = {label: pl.col("grade") == index for index, label in enumerate(FIVE_LABELS)}
    else:
        indicators = {label: pl.col("tone") == index - 1 for index, label in enumerate(LABELS)}
    shares = {label.replace(" ", "_"): indicator.mean() for label, indicator in indicators.items()}
    class_shares = rows.lazy().group_by("subject").agg(**shares).collect()
    return (
        compute_net_sentiment(rows, "subject", cluster="day")
        .drop("margin")
        .with_columns(share_of_voice=pl.col("posts") / rows.height)
        .join(cast_categoricals_to_string(class_shares), on="subject")
        .sort("net_sentiment", "subject", descending=[True, False])
    )


def choose_trend_frequency(brand_rows: pl.DataFrame) -> TrendFrequency:
    """Return the highest frequency that gives at most 100 points, of about 20 posts or more."""
    day_count = period.day_count if (period := compute_date_period(brand_rows)) else 1
    max_point_count = min(_MAX_POINT_COUNT, max(brand_rows.height / _TARGET_POSTS_PER_POINT, 10))
    for frequency, period_days in _DAYS_BY_FREQUENCY.items():
        if day_count / period_days <= max_point_count:
            return frequency
    return "quarter"


@stage("Computing the trend")
def build_trend_table(mentions: BrandMentions, frequency: TrendFrequency) -> pl.DataFrame:
    """Return net sentiment and share of voice by brand and ``period``, which is its first day."""
    period = pl.col("day").dt.truncate(DURATION_BY_FREQUENCY[frequency])
    rows = mentions.sentiment_rows.with_columns(period=period).drop_nulls("period")
    share = pl.col("posts") / pl.sum("posts").over("period")
    table = compute_net_sentiment(rows, "subject", "period")
    return table.drop("margin").with_columns(share_of_voice=share)


def choose_latest_period(mentions: BrandMentions, brand_rows: pl.DataFrame) -> DatePeriod | None:
    """Return the period to compare with the one before, or None if the posts span under 2 days.

    That is the filtered dates, if earlier posts exist. Otherwise it is the last 91, 28 or 7 days
    of ``brand_rows``, or their second half, depending on how many days they span.
    """
    span, start = compute_date_period(brand_rows), mentions.filters.start
    if span is None:
        return None
    if start and (mentions.history["day"] < start).any():
        return DatePeriod(start, min(mentions.filters.end or span.last, span.last))
    for min_span_days, period_days in ((728, 91), (112, 28), (14, 7), (2, span.day_count // 2)):
        if span.day_count >= min_span_days:
            return DatePeriod(span.last - timedelta(days=period_days - 1), span.last)
    return None


@stage("Comparing the periods")
def build_change_table(mentions: BrandMentions, period: DatePeriod) -> pl.DataFrame:
    """Compare each brand in ``period`` with the period before. ``p_adjusted`` is Holm's."""
    current, previous = (
        compute_net_sentiment(dates.filter_rows(mentions.history), "subject", cluster="day")
        for dates in (period, period.previous)
    )
    table = compare_net_sentiment(current, previous, "subject").rename(
        lambda name: name.replace("other", "previous").replace("difference", "change")
    )
    p_adjusted = pl.Series(adjust_holm(table["p_value"].to_numpy()), nan_to_null=True)
    return table.with_columns(p_adjusted=p_adjusted)
