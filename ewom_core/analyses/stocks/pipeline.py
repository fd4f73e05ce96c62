"""The order of the stages from posts and prices to the regressions."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from ewom_core.analyses.stocks import ranking
from ewom_core.analyses.stocks.exchange_inference import ExchangeAssignment, assign_exchanges
from ewom_core.analyses.stocks.options import MarketOptions, StocksOptions
from ewom_core.analyses.stocks.panel import validate_price_overlap
from ewom_core.analyses.stocks.session_counts import SessionCounts, aggregate_by_session
from ewom_core.analyses.stocks.study import fit_stock_study
from ewom_core.data.cleaning.time_conversion import has_unknown_time_zone
from ewom_core.data.dataset import Dataset, DatasetKind
from ewom_core.data.provenance import attach_provenance
from ewom_core.errors import InvalidInputError
from ewom_core.progress import Progress
from ewom_core.results import Result
from ewom_core.sentiment.scoring import ScoredPosts, score_filtered_posts
from ewom_core.stages import Context, stage

# Calendar days that cover an event's estimation window, and the longest horizon.
PRICE_LOOKBACK, PRICE_LOOKAHEAD = timedelta(days=200), timedelta(days=35)


def run_stocks(
    datasets: Mapping[DatasetKind, Dataset], options: StocksOptions, context: Context
) -> Result:
    """Score ``datasets["posts"]``, aggregate them by session and regress the prices on them.

    Without ``datasets["prices"]``, prices are fetched from Yahoo. Raises ``EwomError`` if the
    posts lack a time, a zone or a subject, a stock's calendar is unknown, or posts and prices
    share too few sessions.
    """
    counts, prices = prepare_counts_and_prices(datasets, options, context)
    result = context.run(
        fit_stock_study,
        counts,
        prices,
        signal=options.signal,
        controls=options.controls,
        errors=options.errors,
        split=options.split,
        min_posts=options.min_posts,
    )
    return attach_provenance(result, options, datasets["posts"], prices)


@dataclass(frozen=True)
class StockRankingAnalysis:
    """The bullish scores of ``datasets["posts"]``, and each stock's sessions. Needs no prices."""

    datasets: Mapping[DatasetKind, Dataset]
    options: MarketOptions
    context: Context

    @cached_property
    def counts(self) -> SessionCounts:
        posts, prices = self.datasets["posts"], self.datasets.get("prices")
        return count_session_posts(posts, self.options, self.context, prices=prices)

    @cached_property
    def result(self) -> Result:
        result = ranking.rank_stocks_by_bullishness(self.counts)
        return attach_provenance(result, self.options, *self.datasets.values())

    def build_history(self, subject: str) -> ranking.StockHistory:
        """Return the sessions of the stock ``subject``, with its closes if prices are loaded."""
        return ranking.build_stock_history(self.counts, self.datasets.get("prices"), subject)

    def fetch_prices(self, progress: Progress | None) -> dict[DatasetKind, Dataset]:
        """Return the table of prices that ``fetch_prices_for_posts`` gets from Yahoo."""
        return {"prices": fetch_prices_for_posts(self.counts, progress=progress)}


def prepare_counts_and_prices(
    datasets: Mapping[DatasetKind, Dataset], options: MarketOptions, context: Context
) -> tuple[SessionCounts, Dataset]:
    """Return the session counts of the posts, and the prices in ``datasets`` or from Yahoo.

    Raises ``InvalidInputError`` if the posts' zone or a stock's calendar is unknown, since a guess
    can put a reaction to news before the return that the news caused.
    """
    posts, prices = datasets["posts"], datasets.get("prices")
    posts.require_roles("time", "subject", operation="Relating posts to prices")
    if prices is not None:
        context.run(validate_price_overlap, posts, prices)  # Before the slow scoring.
    require_time_zone(posts)
    scored = None
    if prices is None:
        scored = _score_posts(posts, options, context)
        counts = context.run(aggregate_by_session, scored, exchange=options.exchange)
        prices = context.run(fetch_prices_for_posts, counts)
    assignment = _assign_exchanges(posts, prices, options, context)
    assignment.require_calendars(options.filters.subjects)
    scored = scored or _score_posts(posts, options, context)
    counts = context.run(
        aggregate_by_session, scored, exchange=options.exchange, assignment=assignment
    )
    return counts, prices


def count_session_posts(
    posts: Dataset, options: MarketOptions, context: Context, *, prices: Dataset | None = None
) -> SessionCounts:
    """Score the ``posts`` that pass the filters, and count them by stock and trading session.

    The dates of ``prices`` give the calendar of a ticker that names no exchange.
    """
    posts.require_roles("time", "subject", operation="Relating posts to trading sessions")
    assignment = _assign_exchanges(posts, prices, options, context)
    scored = _score_posts(posts, options, context)
    return context.run(
        aggregate_by_session, scored, exchange=options.exchange, assignment=assignment
    )


def _score_posts(posts: Dataset, options: MarketOptions, context: Context) -> ScoredPosts:
    return score_filtered_posts(posts, options, context, default_domain="finance")


def _assign_exchanges(
    posts: Dataset, prices: Dataset | None, options: MarketOptions, context: Context
) -> ExchangeAssignment:
    if prices is None or options.exchange:
        return ExchangeAssignment()
    return context.run(assign_exchanges, posts, prices)


def require_time_zone(posts: Dataset) -> None:
    """Raise ``InvalidInputError`` if some times of ``posts`` have no known zone."""
    if has_unknown_time_zone(posts):
        raise InvalidInputError(
            f"The times in {posts.name} state no time zone, so it is unknown which posts came "
            "before a session's close, and a wrong guess makes reactions to news seem to predict "
            "it. Set `time_zone` to the zone of the export, such as UTC or America/New_York.",
            parameter="time_zone",
        )


@stage("Fetching prices", private=True)
def fetch_prices_for_posts(counts: SessionCounts, *, progress: Progress | None = None) -> Dataset:
    """Fetch Yahoo's daily prices for the stocks and dates in ``counts``, with a margin each side.

    Raises ``ServiceError`` if Yahoo is unreachable or refuses the request.
    """
    from ewom_core.data.sources.yahoo import fetch_yahoo_prices

    first, last = counts.session_range
    return fetch_yahoo_prices(
        counts.subjects, first - PRICE_LOOKBACK, last + PRICE_LOOKAHEAD, progress=progress
    )
