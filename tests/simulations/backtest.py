"""Simulated markets with a known effect, for the size and power of the backtest's tests."""

from collections.abc import Iterable
from datetime import date

import numpy as np
import polars as pl

from ewom_core.analyses.backtest.options import BacktestOptions
from ewom_core.analyses.backtest.pipeline import BacktestAnalysis
from ewom_core.analyses.stocks.trading_calendar import NEW_YORK_EXCHANGE, load_trading_calendar
from ewom_core.data.dataset import DATE_ONLY_COLUMN, Audit, Dataset, DatasetKind, ReadOptions
from ewom_core.labels import LABELS
from ewom_core.stages import Context
from ewom_core.stats.regression import FloatArray
from ewom_core.stats.significance import SIGNIFICANCE_LEVEL


def simulate_market(
    seed: int, slope: float, stock_count: int, session_count: int
) -> dict[DatasetKind, Dataset]:
    """Simulate posts that react to returns, and predict them only through ``slope``.

    Latent sentiment is a unit-variance AR(1) with coefficient 0.9, half of it common to all
    stocks. Returns have heavy tails, clustered volatility of about 2%, 40% common variance, and
    ``slope`` times the previous session's sentiment. Labels depend on sentiment and on the last
    two sessions' returns, and the number of posts rises with the absolute return.
    """
    rng, shape = np.random.default_rng(seed), (stock_count, session_count)

    def simulate_ar1(coefficient: float) -> FloatArray:
        series = (rng.normal(size=session_count) + rng.normal(size=shape)) / np.sqrt(2)
        scale = np.sqrt(1 - coefficient**2)
        for column in range(1, session_count):
            series[:, column] = coefficient * series[:, column - 1] + scale * series[:, column]
        return series

    sentiment, volatility = simulate_ar1(0.9), np.exp(0.3 * simulate_ar1(0.95))
    common, idiosyncratic = rng.standard_t(6, session_count), rng.standard_t(6, shape)
    shocks = 0.75 * volatility * (np.sqrt(0.4) * common + np.sqrt(0.6) * idiosyncratic)
    lagged_sentiment, lagged_shocks = (
        np.c_[np.zeros(stock_count), values[:, :-1]] for values in (sentiment, shocks)
    )
    closes = 50 * np.exp((0.02 * shocks + slope * lagged_sentiment).cumsum(axis=1))
    stock_effects = rng.normal(0, 0.3, (stock_count, 1))
    mean_scores = 0.5 * sentiment + 0.3 * shocks + 0.2 * lagged_shocks + stock_effects
    counts = rng.poisson(rng.lognormal(1.2, 0.6, (stock_count, 1)) * (0.7 + 0.4 * np.abs(shocks)))

    calendar = load_trading_calendar(NEW_YORK_EXCHANGE, date(2015, 1, 1), date(2024, 1, 1))
    tickers = np.array([f"S{number:02}" for number in range(stock_count)])
    rows, columns = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), session_count)
    scores = mean_scores[rows, columns] + rng.normal(size=len(rows))
    lead_times = rng.integers(20, 900, len(rows)).astype("timedelta64[m]")
    posts = pl.DataFrame(
        {
            "time": calendar.closes[columns] - lead_times,
            "subject": tickers[rows],
            "label": np.array(LABELS)[np.digitize(scores, [-0.5, 0.5])],
            "followers": rng.lognormal(5, 2, len(rows)).astype(int),
            "is_repost": rng.random(len(rows)) < 0.25,
            DATE_ONLY_COLUMN: False,
        }
    ).with_columns(pl.col("time").dt.replace_time_zone("UTC"))
    prices = pl.DataFrame(
        {
            "date": np.tile(calendar.sessions[:session_count], stock_count),
            "subject": tickers.repeat(session_count),
            "close": closes.ravel(),
            "volume": (volatility * (1 + np.abs(shocks)) * rng.lognormal(14, 0.3, shape)).ravel(),
        }
    )
    return {"posts": _to_dataset(posts, "posts"), "prices": _to_dataset(prices, "prices")}


def run_simulated_trials(
    seeds: Iterable[int],
    slope: float,
    options: BacktestOptions,
    *,
    stock_count: int = 25,
    session_count: int = 250,
) -> pl.DataFrame:
    """Return a row per seed of ``simulate_market``, with whether each test reports an effect."""
    rows = []
    for seed in seeds:
        datasets = simulate_market(seed, slope, stock_count, session_count)
        analysis = BacktestAnalysis(datasets, options, Context())
        sections = {
            "the curve's verdict": analysis.robustness,
            "forecasts": analysis.forecasts,
            "information coefficient": analysis.quantiles,
            "events": analysis.events,
        }
        curve = analysis.curve.rows.filter(theme=options.specification.signal_family)
        curve = curve.with_columns(rejects=pl.col("p_value") < SIGNIFICANCE_LEVEL)
        stock_p_values = analysis.subgroups.tables["stocks"]["p_adjusted"]
        lead_p_value = analysis.lead_lag.tables["granger"]["p_value"][0]
        rows.append(
            {
                name: section.verdict.effect not in ("none", "undetermined")
                for name, section in sections.items()
            }
            | {
                "trading pays": analysis.trading.verdict.effect == "positive",
                "talk leads": lead_p_value < SIGNIFICANCE_LEVEL,
                "some stock, adjusted": (stock_p_values < SIGNIFICANCE_LEVEL).any(),
                "the best specification, unadjusted": curve["rejects"].any(),
                "one specification, 1 session": curve.filter(horizon=1)["rejects"].mean(),
                "one specification, 20 sessions": curve.filter(horizon=20)["rejects"].mean(),
            }
        )
    return pl.DataFrame(rows)


def _to_dataset(rows: pl.DataFrame, kind: DatasetKind) -> Dataset:
    """Wrap tidy ``rows`` without an audit, which would take most of the run time."""
    table, audit = rows.lazy(), Audit(rows.height, rows.height, ())
    return Dataset(kind, kind, table, table, {}, ReadOptions(), audit, "", simulated=True)
