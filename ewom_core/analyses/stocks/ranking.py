"""Bullish scores by stock and week, and one stock's history."""

from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from ewom_core.analyses.stocks import ranking_plots
from ewom_core.analyses.stocks.bullishness import compute_bullish_score, compute_bullishness_table
from ewom_core.analyses.stocks.panel import compute_mean_sentiment
from ewom_core.analyses.stocks.report import build_ranking_sections
from ewom_core.analyses.stocks.session_counts import (
    COUNT_AGGREGATIONS,
    SessionCounts,
    select_session_posts,
)
from ewom_core.data.dataset import Dataset
from ewom_core.formatting import format_count, format_signed
from ewom_core.results import Figures, Result, Verdict

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, slots=True)
class StockHistory:
    """The trading sessions of one stock."""

    counts: SessionCounts
    subject: str
    sessions: pl.DataFrame
    """The post count, sentiment and close of each session, in order."""

    @property
    def most_active_session(self) -> date:
        return self.sessions.sort("posts", descending=True, maintain_order=True)["session"][0]

    def plot_timeline(self, highlighted_session: date) -> Figure:
        """Plot the close, sentiment and post count by session, marking ``highlighted_session``."""
        return ranking_plots.plot_session_timeline(
            self.sessions, highlighted_session=highlighted_session
        )

    def select_posts(self, session: date) -> pl.DataFrame:
        """Return the stock's posts in ``session``, by descending absolute score."""
        return select_session_posts(self.counts, self.subject, session)


def rank_stocks_by_bullishness(counts: SessionCounts) -> Result:
    """Rank the stocks in ``counts`` by bullish score, overall and by week. Needs no prices."""
    ranking = compute_bullishness_table(counts.counts)
    weeks = (
        counts.counts.group_by("subject", week=pl.col("session").dt.truncate("1w"))
        .agg(*COUNT_AGGREGATIONS)
        .select(
            "subject",
            "week",
            "posts",
            score=compute_bullish_score(pl.col("positive"), pl.col("negative")),
        )
        .sort("subject", "week")
    )
    return Result(
        title="Bullish and bearish stocks",
        verdict=_build_verdict(ranking),
        frames={"bullishness": ranking, "weeks": weeks},
        settings=counts.settings,
        figures=Figures(
            ranking=partial(ranking_plots.plot_bullishness_ranking, ranking),
            weeks=partial(ranking_plots.plot_weekly_heatmap, weeks, ranking),
        ),
        notes=(*counts.notes, *_describe_omitted_stocks(ranking.height)),
        layout=build_ranking_sections,
    )


def build_stock_history(
    counts: SessionCounts, prices: Dataset | None, subject: str
) -> StockHistory:
    """Return the posts, sentiment and close of ``subject`` in each session that ``counts`` span.

    Without ``prices`` there is no ``close`` column.
    """
    totals = (
        counts.counts.filter(pl.col("subject") == subject)
        .group_by("session")
        .agg(*COUNT_AGGREGATIONS)
    )
    sessions = pl.DataFrame({"session": counts.calendars[subject].sessions}).filter(
        pl.col("session").is_between(*totals["session"].sort()[[0, -1]])
    )
    rows = sessions.join(totals, on="session", how="left")
    if prices is not None:
        closes = prices.rows.filter(pl.col("subject") == subject).select("close", session="date")
        rows = rows.join(closes.collect(), on="session", how="left")
    rows = rows.with_columns(compute_mean_sentiment("label"), pl.col("posts").fill_null(0))
    return StockHistory(counts, subject, rows.sort("session"))


def _describe_omitted_stocks(stock_count: int) -> list[str]:
    """Return a note if ``stock_count`` exceeds the charts' limit, otherwise an empty list."""
    if stock_count <= ranking_plots.MAX_PLOTTED_STOCK_COUNT:
        return []
    return [
        f"The charts show the {ranking_plots.MAX_PLOTTED_STOCK_COUNT} most discussed of "
        f"{stock_count:,} stocks. The table has them all."
    ]


def _build_verdict(ranking: pl.DataFrame) -> Verdict:
    """Count the stocks whose interval excludes zero, and name the farthest from it on each side."""
    bullish = ranking.filter(pl.col("low") > 0).sort("low", descending=True, maintain_order=True)
    bearish = ranking.filter(pl.col("high") < 0).sort("high", maintain_order=True)
    clauses = []
    for stance, stocks in (("bullish", bullish), ("bearish", bearish)):
        if stocks.is_empty():
            clauses.append(f"clearly {stance} on none")
        else:
            leader = f"{stocks['subject'][0]} at {format_signed(stocks['score'][0], 2)}"
            description = leader if stocks.height == 1 else f"most surely {leader}"
            clauses.append(f"clearly {stance} on {stocks.height:,} ({description})")
    inconclusive_count = ranking.height - bullish.height - bearish.height
    remainder = f"; {inconclusive_count:,} could lean either way" if inconclusive_count else ""
    stock_count = format_count(ranking.height, "stock")
    return Verdict(f"Of {stock_count}, the crowd is {' and '.join(clauses)}{remainder}.")
