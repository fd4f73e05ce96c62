"""A simulated year of posts and prices for ten fictional stocks, with a known effect planted.

With S the mean planted label (-1, 0, 1) of the posts that belong to session t,

    log return at t+1 = drift + market + own news + b·S + b_extra·S·bearish

where bearish is 1 if negative posts were at least as many as positive ones over the 20 sessions
ending at t-1 (fewer at the start). Posts also react to the price move that their author can see.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ewom_core.demo.post_generator import MarketSnapshot, StockPostGenerator, load_demo_toml
from ewom_core.labels import LABELS
from ewom_core.results import Result

TABLES_DIRECTORY = Path(__file__).with_name("tables")

_SEED = 5
_BASE_SLOPE, _BEARISH_EXTRA_SLOPE = 0.001, 0.0095
_TRAILING_SESSIONS = 20
_NEW_YORK = ZoneInfo("America/New_York")
_POSTS_BY_HOUR = (2, 1, 1, 1, 1, 2, 4, 7, 11, 20, 22, 18, 15, 15, 16, 21, 15, 10, 8, 8, 8, 7, 5, 3)
_WEEKEND_RATE_MULTIPLIER = 0.25

_MEME_TICKER, _MEME_START = "PXDN", 148
# Session by session: the extra log return, and the multiple of normal posting and trading.
_MEME_RETURNS = (0.07, 0.13, 0.03, 0.16, 0.15, -0.04, 0.14, -0.15, -0.02, -0.15, 0.03, -0.14, -0.09)
_MEME_ACTIVITY_MULTIPLIERS = (3, 8, 12, 22, 34, 38, 36, 30, 20, 14, 8, 5, 3)


@dataclass(frozen=True, slots=True)
class PlantedSlopes:
    """The true effects, in log return per unit of S.

    ``pooled`` is the one slope that they imply for the next-session regression, with its
    controls and ticker effects, on this panel.
    """

    b: float
    b_extra: float
    pooled: float


PLANTED = PlantedSlopes(
    **json.loads((TABLES_DIRECTORY / "stocks_planted.json").read_text(encoding="utf-8"))
)


@dataclass(frozen=True, slots=True)
class StockSimulation:
    """The demo's two tables, and the slopes planted in them."""

    posts: pl.DataFrame
    prices: pl.DataFrame
    planted: PlantedSlopes


@dataclass(frozen=True, slots=True)
class _SimulatedSession:
    """One trading day, and what all stocks share on it."""

    previous_close: datetime
    open: datetime
    close: datetime
    market_return: float
    market_sentiment: float


def simulate_stocks(seed: int = _SEED) -> StockSimulation:
    """Simulate the demo's posts and prices. The same ``seed`` gives the same tables."""
    # NumPy freezes this generator's stream; the default one may change between releases.
    rng = np.random.RandomState(seed)
    generator = StockPostGenerator(seed)
    sessions = list(_simulate_sessions(rng))
    posts: list[dict[str, Any]] = []
    days = []
    for ticker, company in load_demo_toml("companies").items():
        for day, day_posts in _simulate_stock_year(ticker, company, sessions, rng, generator):
            days.append(day)
            posts += day_posts
    panel = pl.DataFrame(days)
    return StockSimulation(
        posts=pl.DataFrame(posts).sort("time", "subject", maintain_order=True),
        prices=panel.select("date", "subject", "open", "high", "low", "close", "volume"),
        planted=PlantedSlopes(_BASE_SLOPE, _BEARISH_EXTRA_SLOPE, _compute_pooled_slope(panel)),
    )


def _simulate_sessions(rng: np.random.RandomState) -> Iterator[_SimulatedSession]:
    """Yield the NYSE sessions of 2023, each with a market return and an AR(1) sentiment state."""
    import exchange_calendars

    schedule = exchange_calendars.get_calendar("XNYS", "2022-12-30", "2023-12-29").schedule
    opens, closes = (list(schedule[column].dt.to_pydatetime()) for column in ("open", "close"))
    sentiment_state = 0.0
    for previous_close, open_value, close in zip(closes, opens[1:], closes[1:], strict=False):
        sentiment_state = 0.8 * sentiment_state + rng.normal(0, 0.06)
        yield _SimulatedSession(
            previous_close, open_value, close, rng.normal(0.0004, 0.007), sentiment_state
        )


def _simulate_stock_year(
    ticker: str,
    company: dict[str, Any],
    sessions: list[_SimulatedSession],
    rng: np.random.RandomState,
    generator: StockPostGenerator,
) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
    """Yield each session's prices and posts. A session's sentiment shifts the next return."""
    last_close, last_change, sentiment_state, planted_return = company["price"], 0.0, 0.0, 0.0
    net_positive: list[int] = []
    # Partly offsets a year of negative sentiment, which would otherwise erase most of the price.
    drift = -0.0015 * min(company["mood"], 0)
    for index, session in enumerate(sessions):
        meme_day = index - _MEME_START
        is_meme_period = ticker == _MEME_TICKER and 0 <= meme_day < len(_MEME_RETURNS)
        meme_return, activity_multiplier = (
            (_MEME_RETURNS[meme_day], _MEME_ACTIVITY_MULTIPLIERS[meme_day])
            if is_meme_period
            else (0.0, 1)
        )
        shock = rng.standard_t(8) * company["risk"] * 0.87
        log_return = drift + session.market_return + shock + meme_return + planted_return
        bar = _simulate_price_bar(last_close, log_return, company, activity_multiplier, rng)
        sentiment_state = 0.75 * sentiment_state + rng.normal(0, 0.3)
        mean_sentiment = (
            company["mood"]
            + sentiment_state
            + session.market_sentiment
            + (0.7 if is_meme_period else 0)
        )

        posts, signs = [], []
        rate = (
            company["buzz"]
            * activity_multiplier
            * (0.83 + 0.25 * min(abs(shock) / company["risk"], 3))
        )
        for time in _sample_post_times(session, rng.poisson(rate), rng):
            price, price_change = last_close, last_change
            if time >= session.open:
                elapsed = (time - session.open) / (session.close - session.open)
                price = bar["open"] + elapsed * (bar["close"] - bar["open"])
                price_change = price / last_close - 1
            latent_sentiment = (
                mean_sentiment + 0.6 * math.tanh(price_change / 0.02) + rng.normal(0, 1.1)
            )
            sign = int(latent_sentiment > 0.5) - int(latent_sentiment < -0.5)
            snapshot = MarketSnapshot(
                ticker, time.astimezone(_NEW_YORK), price, price_change, is_meme_period
            )
            author, text = generator.generate_post(LABELS[sign + 1], snapshot)
            signs.append(sign)
            posts.append(
                {
                    "time": time,
                    "subject": ticker,
                    "text": text,
                    "author": author,
                    "likes": int(rng.lognormal(0.5 + 0.4 * math.log(activity_multiplier), 1.3)),
                    "label": LABELS[sign + 1],
                    "sector": company["sector"],
                }
            )

        sentiment = sum(signs) / len(signs) if signs else None
        bearish = index > 0 and sum(net_positive[-_TRAILING_SESSIONS:]) <= 0
        planted_return = (_BASE_SLOPE + _BEARISH_EXTRA_SLOPE * bearish) * (sentiment or 0.0)
        net_positive.append(sum(signs))
        last_change, last_close = bar["close"] / last_close - 1, bar["close"]
        day = {"date": session.close.date(), "subject": ticker, **bar}
        yield day | {"posts": len(signs), "sentiment": sentiment, "push": planted_return}, posts


def _simulate_price_bar(
    last_close: float,
    log_return: float,
    company: dict[str, Any],
    activity_multiplier: int,
    rng: np.random.RandomState,
) -> dict[str, float]:
    """Return a random OHLCV bar whose close is ``last_close`` × exp(``log_return``)."""
    volatility = company["risk"]
    close = last_close * math.exp(log_return)
    open_value = last_close * math.exp(0.3 * log_return + rng.normal(0, volatility / 4))
    high_offset, low_offset = np.abs(rng.normal(0, volatility / 2 * activity_multiplier**0.4, 2))
    activity = (
        activity_multiplier**0.8
        * (0.8 + 0.2 * min(abs(log_return) / volatility, 4))
        * rng.lognormal(0, 0.2)
    )
    return {
        "open": round(open_value, 2),
        "high": round(max(open_value, close) * math.exp(high_offset), 2),
        "low": round(min(open_value, close) * math.exp(-low_offset), 2),
        "close": round(close, 2),
        "volume": int(round(company["shares_traded"] * activity, -2)),
    }


def _sample_post_times(
    session: _SimulatedSession, count: int, rng: np.random.RandomState
) -> list[datetime]:
    """Draw ``count`` times between the previous close and this one, mostly in market hours."""
    seconds = int((session.close - session.previous_close).total_seconds())
    times: list[datetime] = []
    while len(times) < count:
        time = session.previous_close + timedelta(seconds=int(rng.uniform(0, seconds)))
        local = time.astimezone(_NEW_YORK)
        rate = _POSTS_BY_HOUR[local.hour] * (_WEEKEND_RATE_MULTIPLIER if local.weekday() > 4 else 1)
        if local.year == session.close.year and rng.uniform(0, max(_POSTS_BY_HOUR)) < rate:
            times.append(time)
    return times


def _compute_pooled_slope(panel: pl.DataFrame) -> float:
    """Regress the planted part of the next return, alone, on the next-session regressors."""
    rows = (
        panel.with_columns(log_return=pl.col("close").log().diff().over("subject"))
        .filter(pl.col("date") < pl.col("date").max())
        .drop_nulls()
        .with_columns(pl.col("volume", "posts").log1p())
    )
    variables = pl.col("push", "sentiment", "log_return", "volume", "posts")
    within = rows.select(variables - variables.mean().over("subject")).to_numpy()
    return round(float(np.linalg.lstsq(within[:, 1:], within[:, 0])[0][0]), 8)


def compare_planted_slopes(result: Result) -> pl.DataFrame:
    """Return each planted slope with its estimate and 95% interval in ``result``."""
    planted = pl.DataFrame(
        [
            ("next_session", "sentiment", "Next session, all stocks", PLANTED.pooled),
            ("asymmetry", "sentiment", "Next session, bullish stocks", PLANTED.b),
            ("asymmetry", "sentiment_x_bearish", "Extra for bearish stocks", PLANTED.b_extra),
        ],
        ["model", "term", "slope", "planted"],
        orient="row",
    )
    is_covered = pl.col("planted").is_between("low", "high")
    return planted.join(
        result.frames["coefficients"], ["model", "term"], maintain_order="left"
    ).select(
        "slope",
        "planted",
        "estimate",
        "low",
        "high",
        inside_the_interval=pl.when(is_covered).then(pl.lit("Yes")).otherwise(pl.lit("No")),
    )
