"""The peer: a typical notebook that turns posts and prices into a regression table.

Run: python -m benchmarks.notebook POSTS PRICES (StockNet's column names)
"""

import sys

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

if __name__ == "__main__":
    posts, prices = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2], parse_dates=["Date"])
    vader = SentimentIntensityAnalyzer()
    posts["sentiment"] = posts["text"].map(lambda text: vader.polarity_scores(text)["compound"])
    posts["Date"] = pd.to_datetime(posts["created_at"]).dt.tz_localize(None).dt.normalize()
    daily = posts.groupby(["ticker", "Date"])["sentiment"].mean().reset_index()
    panel = daily.merge(prices).assign(log_volume=lambda rows: np.log1p(rows["Volume"]))
    print(smf.ols("Close ~ sentiment + log_volume", panel).fit().summary())
