import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from ewom_core.analyses.stocks.trading_calendar import load_trading_calendar

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def isolated_directories(tmp_path_factory):
    """Keep the tests away from the user's own cache and saved datasets."""
    os.environ["EWOM_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["EWOM_DATA_DIR"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def market():
    """Build labelled posts and prices: three stocks, with ``slope`` planted on the next return."""

    def build_market(*, sessions=120, slope=0.0, seed=0):
        rng = np.random.default_rng(seed)
        span = pd.Timestamp("2022-01-24").date(), pd.Timestamp("2022-12-01").date()
        days = pd.DatetimeIndex(load_trading_calendar("XNYS", *span).sessions[:sessions])
        posts, prices = [], []
        for stock, bias in (("ACME", 0.15), ("BOLT", 0.0), ("CRUX", -0.15)):
            close, sentiment = 50.0, 0.0
            for day in days:
                close *= np.exp(slope * sentiment + rng.normal(0, 0.01))
                prices.append((day, stock, close, int(rng.integers(1000, 9000))))
                labels = rng.choice(
                    [-1, 0, 1], rng.integers(0, 7), p=[0.35 - bias, 0.3, 0.35 + bias]
                )
                sentiment = labels.mean() if len(labels) else 0.0
                for label in labels:
                    name = ("negative", "neutral", "positive")[label + 1]
                    time = day.tz_localize("UTC") + pd.Timedelta(
                        minutes=int(rng.integers(780, 1000))
                    )
                    posts.append((time, stock, f"Post {len(posts)} is about ${stock}", name))
        return (
            pd.DataFrame(posts, columns=["time", "ticker", "text", "label"]),
            pd.DataFrame(prices, columns=["date", "ticker", "close", "volume"]),
        )

    return build_market
