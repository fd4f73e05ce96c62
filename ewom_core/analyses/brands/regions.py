"""Net sentiment by the location that authors state."""

from dataclasses import dataclass, field

import polars as pl

from ewom_core.analyses.brands.mentions import BrandMentions
from ewom_core.analyses.brands.net_sentiment import (
    CLUSTER_COLUMNS,
    MIN_POST_COUNT,
    cast_categoricals_to_string,
    compare_net_sentiment,
    compute_net_sentiment,
    select_existing_columns,
)
from ewom_core.analyses.brands.options import RegionLevel
from ewom_core.formatting import format_count, format_list, format_signed
from ewom_core.results import Verdict
from ewom_core.stages import stage
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL, adjust_holm

MIN_AUTHOR_COUNT = 10


@dataclass(frozen=True, slots=True)
class RegionalSentiment:
    """The result of ``aggregate_by_region``."""

    level: RegionLevel
    rows: pl.DataFrame = field(repr=False)
    """The mentions, each with its ``region``, which is null if the location is unresolved."""
    table: pl.DataFrame = field(repr=False)
    """Net sentiment by brand and region. ``rank`` is null with too few posts or authors."""
    coverage: str
    """A note on how many posts state a location, and how many of those were resolved."""


@stage("Finding the places")
def aggregate_by_region(mentions: BrandMentions, level: RegionLevel | None) -> RegionalSentiment:
    """Compute and rank each brand's net sentiment by region. ``mentions`` must have a place.

    If ``level`` is None, use US states if most resolved posts are in one, and else countries.
    """
    rows, locations = mentions.rows, mentions.corpus.locations
    counts = rows["place"].drop_nulls().value_counts().join(locations, on="place")
    place_count, country_count, state_count = (
        int(counts.drop_nulls(name)["count"].sum()) for name in ("place", "country", "state")
    )
    level = level or ("state" if state_count > country_count / 2 else "country")
    coverage = (
        f"{place_count:,} of {format_count(rows.height, 'post')} state a place. Of those, "
        f"{country_count / place_count:.0%} were resolved to a country"
        + (f", and {state_count / place_count:.0%} to a US state." if state_count else ".")
    )
    joined = rows.lazy().join(locations.lazy(), on="place", how="left", maintain_order="left")
    rows = rows.hstack(joined.select(region=level).collect())
    located = _select_located_rows(rows)
    # Each post without an author counts as one more author.
    author = pl.col("author") if "author" in rows else pl.lit(None)
    author_counts = (
        located.lazy()
        .group_by("subject", "region")
        .agg(authors=author.drop_nulls().n_unique() + pl.len() - author.count())
        .collect()
    )
    is_eligible = (pl.col("posts") >= MIN_POST_COUNT) & (pl.col("authors") >= MIN_AUTHOR_COUNT)
    rank = pl.when(is_eligible).then("net_sentiment").rank("min", descending=True).over("subject")
    sort_columns = ("subject", "rank", "posts", "region")
    table = (
        compute_net_sentiment(located, "subject", "region")
        .join(cast_categoricals_to_string(author_counts), on=["subject", "region"])
        .with_columns(rank=rank)
        .drop("margin", "authors")
        .sort(sort_columns, descending=[False, False, True, False], nulls_last=True)
    )
    return RegionalSentiment(level, rows, table, coverage)


def _select_located_rows(rows: pl.DataFrame, *predicates: pl.Expr) -> pl.DataFrame:
    columns = select_existing_columns(rows, "subject", "region", "tone", *CLUSTER_COLUMNS)
    return columns.lazy().drop_nulls("region").filter(True, *predicates).collect()


@stage("Comparing the regions", cache_size=2)
def describe_regional_differences(regions: RegionalSentiment, brand: str) -> Verdict:
    """State which ranked regions of ``brand`` differ from its others, after Holm's adjustment."""
    is_brand = pl.col("subject") == brand
    ranked = regions.table.filter(is_brand).drop_nulls("rank")["region"]
    if ranked.len() < 2:
        return Verdict(
            "Too few posts to compare regions",
            f"one is ranked from {MIN_POST_COUNT} posts by {MIN_AUTHOR_COUNT} authors, and "
            f"{brand} has {format_count(ranked.len(), 'such region')}.",
        )
    rows = _select_located_rows(regions.rows, is_brand)
    complements = pl.concat(
        _select_located_rows(rows, pl.col("region") != name)
        .with_columns(region=pl.lit(name, pl.Categorical))
        .pipe(compute_net_sentiment, "region")
        for name in ranked
    )
    gaps = compare_net_sentiment(compute_net_sentiment(rows, "region"), complements, "region")
    significant = gaps.filter(adjust_holm(gaps["p_value"].to_numpy()) < SIGNIFICANCE_LEVEL)
    if significant.is_empty():
        return Verdict(
            f"No region stands out for {brand}",
            f"the differences among the {ranked.len()} with enough posts could be chance.",
        )
    differences = [
        f"{region} ({format_signed(100 * gap, 0)} points)"
        for region, gap in significant.sort("difference").select("region", "difference").rows()
    ]
    return Verdict(
        f"Place matters for {brand}", f"against its other regions, {format_list(differences)}."
    )
