from datetime import date

import numpy as np
import pandas as pd
import pytest

from ewom_core.analyses.backtest.grid import build_market_grid
from ewom_core.analyses.stocks.session_counts import aggregate_by_session
from ewom_core.analyses.stocks.trading_calendar import infer_exchange, load_trading_calendar
from ewom_core.data.reader import read_dataset
from ewom_core.sentiment.scoring import score_posts

DEFAULT_TICKERS = ("ACME", "BOLT", "CRUX", "DYNE", "EDGE", "FLUX")


@pytest.fixture(scope="session")
def simulate_tables():
    """Return a function that simulates labeled posts and prices on each ticker's calendar.

    ``slope`` is the effect of a session's mean label on the next log return. The posts have their
    true session in ``true_day``, and their label as -1, 0 or 1 in ``true_sign``.
    """

    def simulate_posts_and_prices(tickers=DEFAULT_TICKERS, *, slope=0.0, seed=0, end="2022-09-30"):
        rng = np.random.default_rng(seed)
        posts, prices = [], []
        for ticker in tickers:
            calendar = load_trading_calendar(
                infer_exchange(ticker), date(2021, 11, 1), date(2022, 12, 1)
            )
            days = calendar.sessions
            mask = (days >= np.datetime64("2021-11-01")) & (days <= np.datetime64(end))
            days, closes = days[mask], calendar.closes[mask]
            sessions = np.repeat(np.arange(len(days)), rng.poisson(3, len(days)))
            sign = rng.integers(-1, 2, len(sessions))
            sentiment = np.bincount(sessions, sign, len(days)) / np.bincount(
                sessions, minlength=len(days)
            ).clip(1)
            returns = rng.normal(0, 0.01, len(days)) + slope * np.r_[0, sentiment[:-1]]
            lead_times = rng.integers(16 * 60, 170 * 60, len(sessions)).astype("timedelta64[s]")
            spam = np.where(rng.random(len(sessions)) < 0.2, " $AA $BB $CC $DD", "")
            columns = {
                "time": pd.DatetimeIndex(closes[sessions] - lead_times, tz="UTC"),
                "ticker": ticker,
                "text": [f"Post {n} on ${ticker}{tags}" for n, tags in enumerate(spam)],
                "label": np.array(["negative", "neutral", "positive"])[sign + 1],
                "likes": rng.integers(0, 50, len(sessions)),
                "is_repost": rng.random(len(sessions)) < 0.2,
                "true_day": days[sessions],
                "true_sign": sign,
            }
            posts.append(pd.DataFrame(columns))
            quotes = {
                "close": 50 * np.exp(returns.cumsum()),
                "volume": rng.integers(1e3, 9e3, len(days)),
            }
            prices.append(pd.DataFrame({"date": days, "ticker": ticker, **quotes}))
        return pd.concat(posts, ignore_index=True), pd.concat(prices, ignore_index=True)

    return simulate_posts_and_prices


@pytest.fixture(scope="session")
def build_grid():
    """Return a function that reads, audits and aligns posts and prices as a ``MarketGrid``."""

    def read_and_align(posts, prices, **arguments):
        table = read_dataset(posts.drop(columns=["true_day", "true_sign"]), kind="posts")
        counts = aggregate_by_session(score_posts(table, None, "finance"))
        return build_market_grid(counts, read_dataset(prices, kind="prices"), **arguments)

    return read_and_align


@pytest.fixture(scope="session")
def planted_market(simulate_tables, build_grid):
    """Return the grid of a market with a planted effect, and its tables by date and ticker.

    ``r`` is the log return, ``S`` the mean label and ``n`` the number of posts.
    """
    posts, prices = simulate_tables(slope=0.006)
    close, volume = (
        prices.pivot(index="date", columns="ticker", values=c) for c in ("close", "volume")
    )
    signs = posts.groupby(["true_day", "ticker"])["true_sign"]
    tables = {
        "close": close,
        "volume": volume,
        "r": np.log(close).diff(),
        "S": signs.mean().unstack().reindex(close.index),
        "n": signs.size().unstack().reindex(close.index).fillna(0),
        "posts": posts,
    }
    return build_grid(posts, prices), tables
