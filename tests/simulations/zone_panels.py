"""Panels of one stock whose time zone or exchange is missing from the files.

News moves the price and the posts alike. In a null panel, posts only react to news that is out.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import date
from typing import Literal

import numpy as np
import polars as pl

from ewom_core import ReadOptions, stocks
from ewom_core.analyses.stocks.trading_calendar import infer_exchange, load_trading_calendar
from ewom_core.errors import InvalidInputError

type Defect = Literal["none", "zone stripped", "suffix stripped", "prices in UTC"]

DEFECTS: tuple[Defect, ...] = ("zone stripped", "suffix stripped", "prices in UTC")
MARKETS = {
    "New York": ("ZORB.N", "America/New_York"),
    "London": ("ZORB.L", "Europe/London"),
    "Mumbai": ("ZORB.NS", "Asia/Kolkata"),
    "Tokyo": ("ZORB.T", "Asia/Tokyo"),
    "Coin": ("ZORB-USD", "America/Los_Angeles"),
}
"""The ticker, and the zone in which its posts are written."""

SESSION_COUNT = 120
PLANTED_SLOPE = 0.008


def simulate_panel(
    market: str, defect: Defect, *, slope: float, seed: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the posts and prices of ``market``, with ``defect``, as an export holds them.

    Within three hours after most closes, a post reacts to the news that moves the next return.
    Within two hours before each, a post adds ``slope`` times its label to that return.
    """
    ticker, zone = MARKETS[market]
    calendar = load_trading_calendar(infer_exchange(ticker), date(2023, 2, 1), date(2023, 9, 1))
    days, closes = calendar.sessions[:SESSION_COUNT], calendar.closes[:SESSION_COUNT]
    rng = np.random.default_rng(seed)
    news, opinions = rng.normal(0, 0.01, SESSION_COUNT), rng.choice([-1, 1], SESSION_COUNT)
    returns = np.r_[0, (news + slope * opinions)[:-1]] + rng.normal(0, 0.005, SESSION_COUNT)
    minutes = np.r_[rng.integers(1, 180, SESSION_COUNT), -rng.integers(20, 120, SESSION_COUNT)]
    times = pl.Series(np.tile(closes, 2) + minutes.astype("timedelta64[m]"))
    times = times.dt.replace_time_zone("UTC")
    midnights = pl.Series(days).cast(pl.Datetime("us")).dt.replace_time_zone(calendar.time_zone)

    # Without a suffix, times are in UTC, so that only the prices' dates reveal the exchange.
    if defect == "suffix stripped":
        ticker = "ZORB"
    else:
        times = times.dt.convert_time_zone(zone)
    if defect == "prices in UTC":
        midnights = midnights.dt.convert_time_zone("UTC")
    posts = {
        "time": times.dt.to_string("%F %T" if defect == "zone stripped" else "%F %T%:z"),
        "ticker": ticker,
        "text": [f"Post {index}" for index in range(len(times))],
        "label": np.where(np.r_[news, opinions] > 0, "positive", "negative"),
    }
    prices = {
        "date": midnights.dt.to_string("%F %T%:z"),
        "ticker": ticker,
        "close": 50 * np.exp(returns.cumsum()),
    }
    is_kept = np.r_[rng.random(SESSION_COUNT) < 0.9, np.ones(SESSION_COUNT, bool)]
    return pl.DataFrame(posts).filter(is_kept), pl.DataFrame(prices)


def count_outcomes(
    market: str, defect: Defect, *, slope: float, seeds: Iterable[int]
) -> Counter[str]:
    """Count the verdicts of the panels of ``seeds``, by effect.

    A run that asks for the zone or the exchange counts under "asked", and is then repeated with
    the true answer.
    """
    ticker, zone = MARKETS[market]
    outcomes: Counter[str] = Counter()
    for seed in seeds:
        posts, prices = simulate_panel(market, defect, slope=slope, seed=seed)
        try:
            result = stocks(posts, prices, model="labels")
        except InvalidInputError as error:
            outcomes["asked"] += 1
            result = stocks(
                posts,
                prices,
                model="labels",
                options=ReadOptions(time_zone=zone if error.parameter == "time_zone" else None),
                exchange=infer_exchange(ticker) if error.parameter == "exchange" else None,
            )
        outcomes[str(result.verdict.effect)] += 1
    return outcomes
