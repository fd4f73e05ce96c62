import re
from zoneinfo import ZoneInfo

import exchange_calendars
import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from polars.testing import assert_frame_equal

from ewom_core.demo.stocks import PLANTED, TABLES_DIRECTORY, simulate_stocks

POSTS = pl.read_parquet(TABLES_DIRECTORY / "stocks_posts.parquet")
PRICES = pl.read_parquet(TABLES_DIRECTORY / "stocks_prices.parquet")
SIGNS = POSTS["label"].replace_strict({"negative": -1, "neutral": 0, "positive": 1}).to_numpy()
CLOSES = exchange_calendars.get_calendar("XNYS", "2023-01-01", "2023-12-31").schedule["close"]


def build_panel(signs):
    """Build the daily panel with pandas, independently of the generator."""
    posts = POSTS.to_pandas().assign(sign=signs)
    posts["date"] = CLOSES.index[CLOSES.searchsorted(posts["time"], side="right")]
    daily = posts.groupby(["subject", "date"])["sign"].agg(S="mean", n="size", net="sum")
    rows = PRICES.to_pandas().merge(daily.reset_index(), how="left")
    rows["r"] = rows.groupby("subject")["close"].transform(lambda close: np.log(close).diff())
    rows["next_r"] = rows.groupby("subject")["r"].shift(-1)
    net = rows.groupby("subject")["net"].transform(
        lambda n: n.fillna(0).rolling(20, 1).sum().shift()
    )
    rows["bearish"] = (net <= 0).astype(float)
    return rows.dropna(subset=["S", "r", "next_r"])


def fit_regression(rows, terms, outcome="next_r"):
    model = smf.ols(f"{outcome} ~ {terms} + r + np.log1p(volume) + np.log1p(n) + C(subject)", rows)
    return model.fit(cov_type="cluster", cov_kwds={"groups": rows["date"].factorize()[0]})


def test_the_generator_reproduces_the_shipped_tables():
    stocks = simulate_stocks()
    assert_frame_equal(stocks.posts, POSTS)
    assert_frame_equal(stocks.prices, PRICES)
    assert stocks.planted == PLANTED


def test_pooled_slope_is_what_the_planted_effects_imply():
    rows = build_panel(SIGNS)
    rows["push"] = (PLANTED.b + PLANTED.b_extra * rows["bearish"]) * rows["S"]
    assert fit_regression(rows, "S", "push").params["S"] == pytest.approx(PLANTED.pooled, abs=1e-8)


def test_planted_labels_recover_the_planted_effects():
    rows = build_panel(SIGNS)
    pooled, split = fit_regression(rows, "S"), fit_regression(rows, "S * bearish")
    assert 5 <= round(pooled.tvalues["S"]) <= 7
    assert split.tvalues["S:bearish"] > 4
    assert abs(pooled.params["S"] - PLANTED.pooled) < pooled.bse["S"]
    assert abs(split.params["S"] - PLANTED.b) < split.bse["S"]
    assert abs(split.params["S:bearish"] - PLANTED.b_extra) < split.bse["S:bearish"]


@pytest.mark.parametrize("seed", range(3))
def test_effects_survive_a_classifier_that_is_right_three_times_in_four(seed):
    rng = np.random.RandomState(seed)
    wrong_signs = (SIGNS + 1 + rng.randint(1, 3, len(SIGNS))) % 3 - 1
    rows = build_panel(np.where(rng.random_sample(len(SIGNS)) < 0.75, SIGNS, wrong_signs))
    assert fit_regression(rows, "S").tvalues["S"] > 2.6
    assert fit_regression(rows, "S * bearish").tvalues["S:bearish"] > 2


def test_sentiment_reacts_to_the_same_session():
    rows = build_panel(SIGNS)
    assert rows["S"].corr(rows["r"]) > 0.15


def test_posts_are_distinct_finished_and_name_only_their_own_stock():
    assert POSTS["text"].is_unique().all()
    assert not POSTS["text"].str.contains(r"[{}<>|]").any()
    cashtags = POSTS["text"].str.extract_all(r"\$[A-Za-z]+").list.unique().list.join("")
    assert (cashtags == "$" + POSTS["subject"]).all()


def test_posts_come_at_all_hours_and_on_weekends():
    local = POSTS["time"].dt.convert_time_zone("America/New_York")
    assert local.dt.hour().n_unique() == 24
    assert 0.02 < (local.dt.weekday() > 5).mean() < 0.2


def test_a_headline_before_the_open_quotes_the_last_close():
    checked_count = 0
    for time, subject, text in POSTS.select("time", "subject", "text").iter_rows():
        quoted = re.search(r"last (?:trade|price) \$?(\d+\.\d\d)", text)
        local = time.astimezone(ZoneInfo("America/New_York"))
        if quoted and local.hour < 9 and local.month > 1:
            earlier = PRICES.filter(pl.col("subject") == subject, pl.col("date") < local.date())
            assert float(quoted[1]) == earlier["close"][-1]
            checked_count += 1
    assert checked_count > 3


def test_prices_are_possible_and_cover_every_session():
    assert PRICES.height == 10 * len(CLOSES)
    assert PRICES.filter(
        (pl.col("low") > pl.min_horizontal("open", "close"))
        | (pl.col("high") < pl.max_horizontal("open", "close"))
        | (pl.col("close").pct_change().over("subject").abs() > 0.25)
    ).is_empty()


def test_the_meme_stock_runs_up_and_falls_back():
    meme = PRICES.filter(subject="PXDN")
    peak = meme["close"].arg_max()
    assert meme["close"][peak] > 1.5 * max(meme["close"][peak - 10], meme["close"][peak + 10])
    assert meme["volume"][peak] > 10 * meme["volume"].median()
    daily_posts = POSTS.filter(subject="PXDN")["time"].dt.date().value_counts()["count"]
    assert daily_posts.max() > 20 * daily_posts.median()
