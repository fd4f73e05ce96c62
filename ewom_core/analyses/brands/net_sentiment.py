"""Net sentiment, the share of positive posts minus that of negative ones, and its interval."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ewom_core.stats.regression import Z_95
from ewom_core.stats.significance import compute_margin_of_error

MIN_POST_COUNT = 30
"""The minimum size of a group that is ranked or compared."""

CLUSTER_COLUMNS = ("author", "wording")
"""Posts that share a value in one of these columns are not independent."""

_MIN_CLUSTER_COUNT = 3
_PARTITION_ROW_COUNT = 1_500_000


def select_existing_columns(rows: pl.DataFrame, *names: str) -> pl.DataFrame:
    """Return the columns ``names`` of ``rows``, skipping those that it lacks."""
    # DataFrame.select would first copy all columns if they are chunked differently.
    return pl.DataFrame([rows[name] for name in dict.fromkeys(names) if name in rows])


def cast_categoricals_to_string(table: pl.DataFrame) -> pl.DataFrame:
    """Return ``table`` with its categorical columns as strings, for output."""
    return table.with_columns(pl.col(pl.Categorical).cast(pl.String))


def filter_brand_rows(rows: pl.DataFrame, brand: str) -> pl.DataFrame:
    """Return the ``rows`` whose subject is ``brand``."""
    return rows.lazy().filter(subject=brand).collect()


def filter_competitor_rows(rows: pl.DataFrame, brand: str, competitor: str | None) -> pl.DataFrame:
    """Return the ``rows`` of ``competitor``, or if it is None, of every subject but ``brand``."""
    subject = pl.col("subject")
    return rows.lazy().filter(subject == competitor if competitor else subject != brand).collect()


def compute_net_sentiment(rows: pl.DataFrame, *by: str, cluster: str | None = None) -> pl.DataFrame:
    """Return ``posts``, ``net_sentiment``, and its 95% ``low``, ``high`` and ``margin`` by group.

    The interval adds one positive and one negative post (Bonett and Price, 2012), so that a small
    unanimous group is not certain. If a cluster-robust margin by ``CLUSTER_COLUMNS`` or by the
    column ``cluster`` is wider, the widest is used. ``by`` names the grouping columns of ``rows``.
    """
    tone, posts, net = pl.col("tone").cast(pl.Int64), pl.col("posts"), pl.col("net_sentiment")
    table = (
        rows.lazy()
        .group_by(by)
        .agg(posts=pl.len().cast(pl.Int64), net_sentiment=tone.mean(), polar=tone.abs().sum())
        .collect()
        .sort(by)
    )
    influences = rows.lazy().join(table.lazy(), on=by).with_columns(influence=(tone - net) / posts)
    center = net * posts / (posts + 2)
    variance = ((pl.col("polar") + 2) / (posts + 2) - center**2) / (posts + 2)
    margin = pl.max_horizontal(
        Z_95 * variance.sqrt(), *_iter_clustered_margins(influences, by, cluster, rows.height)
    )
    low, high = (center - margin).clip(-1, 1), (center + margin).clip(-1, 1)
    return cast_categoricals_to_string(
        table.select(*by, posts, net, low=low, high=high, margin=margin)
    )


def compare_net_sentiment(
    first: pl.DataFrame, second: pl.DataFrame, on: str, *, min_margin: float = 0
) -> pl.DataFrame:
    """Return the ``difference`` of ``first`` minus ``second``, with its 95% interval.

    Both tables come from ``compute_net_sentiment``, and are joined by the column ``on``. The margin
    is at least ``min_margin``. ``p_value`` is null if either side has under ``MIN_POST_COUNT``.
    """
    from scipy.special import ndtr

    joined = first.join(second, on=on, suffix="_other", maintain_order="left")
    difference = joined["net_sentiment"] - joined["net_sentiment_other"]
    margin = (joined["margin"] ** 2 + joined["margin_other"] ** 2).sqrt().clip(min_margin)
    p_value = pl.Series(2 * ndtr(-(difference.abs() * Z_95 / margin).to_numpy()))
    is_testable = pl.min_horizontal("posts", "posts_other") >= MIN_POST_COUNT
    return joined.select(
        on,
        "posts",
        "net_sentiment",
        other_posts="posts_other",
        other_net_sentiment="net_sentiment_other",
        difference=difference,
        low=difference - margin,
        high=difference + margin,
        p_value=pl.when(is_testable).then(p_value),
    )


def estimate_sentiment_gap(
    brand_rows: pl.DataFrame, competitor_rows: pl.DataFrame
) -> dict[str, float]:
    """Return the row of ``compare_net_sentiment`` for ``brand_rows`` minus ``competitor_rows``.

    The difference itself is clustered by day and ``CLUSTER_COLUMNS``, so a daily shock common to
    both sides, such as a storm for airlines, does not widen the margin.
    """
    first, second = (
        compute_net_sentiment(rows.select("tone", all=0), "all")
        for rows in (brand_rows, competitor_rows)
    )
    influences = pl.concat(
        rows.lazy().with_columns(
            all=0, influence=sign * (pl.col("tone") - rows["tone"].mean()) / rows.height
        )
        for rows, sign in ((brand_rows, 1), (competitor_rows, -1))
    )
    row_count = brand_rows.height + competitor_rows.height
    margins = _iter_clustered_margins(influences, ("all",), "day", row_count)
    min_margin = max((margin.item() for margin in margins), default=0)
    return compare_net_sentiment(first, second, "all", min_margin=min_margin).row(0, named=True)


def _iter_clustered_margins(
    influences: pl.LazyFrame, by: tuple[str, ...], cluster: str | None, row_count: int
) -> Iterator[pl.Series]:
    """Yield the sorted groups' 95% margins for each cluster column, from each row's ``influence``.

    A margin is zero if the group has too few clusters, or none with more than one post.
    """
    partition_count = row_count // _PARTITION_ROW_COUNT + 1
    influence, schema = pl.col("influence"), influences.collect_schema()
    totals = {"variance": (influence**2).sum(), "clusters": pl.len(), "size": pl.max("size")}
    for column in (name for name in (cluster, *CLUSTER_COLUMNS) if name and name in schema):
        # A null is a cluster of one. The others are summed by hash partition, to limit memory.
        cluster_id = pl.col(column)
        partitions = [
            influences.filter(cluster_id.is_null()).with_columns(size=pl.lit(1, pl.UInt32))
        ]
        partitions += (
            influences.drop_nulls(column)
            .filter(cluster_id.hash() % partition_count == index)
            .group_by(*by, column)
            .agg(influence.sum(), size=pl.len())
            for index in range(partition_count)
        )
        groups = (
            pl.concat([partition.group_by(by).agg(**totals).collect() for partition in partitions])
            .group_by(by)
            .agg(pl.sum("variance") * (pl.max("size") > 1), pl.sum("clusters"))
            .sort(by)
        )
        cluster_count = np.maximum(groups["clusters"].to_numpy(), 2)
        variance = groups["variance"].to_numpy() * cluster_count / (cluster_count - 1)
        margin = compute_margin_of_error(np.sqrt(variance), cluster_count - 1)
        yield pl.Series(column, margin * (cluster_count >= _MIN_CLUSTER_COUNT))
