import math
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from ewom_core.analyses.stocks.bullishness import compute_bullishness_table
from ewom_core.analyses.stocks.panel import compute_mean_sentiment


def build_counts(rows):
    table = pl.DataFrame(
        rows, schema=["subject", "day", "positive", "neutral", "negative"], orient="row"
    )
    return table.with_columns(
        session=date(2024, 1, 1) + timedelta(1) * pl.col("day"),
        posts=pl.sum_horizontal("positive", "neutral", "negative"),
        score_sum=0.0,
    )


def test_scores_match_the_worked_case():
    table = build_counts([("A", 0, 3, 1, 1), ("B", 0, 1, 0, 1), ("C", 0, 0, 1, 3)])
    result = compute_bullishness_table(table)
    assert table.select(compute_mean_sentiment("label")).to_series().to_list() == pytest.approx(
        [0.4, 0, -0.75]
    )
    assert result["score"].to_list() == pytest.approx([0.69314718056, 0, -1.38629436112])
    assert result["stance"].to_list() == ["bullish", "bearish", "bearish"]
    assert result["high"][0] == pytest.approx(
        math.log(2) + 1.96 * math.sqrt(1 / 4 + 1 / 2), abs=1e-3
    )


def test_intervals_cover_zero_when_whole_days_swing_together():
    rng = np.random.default_rng(0)
    rows = []
    for stock in range(400):
        for day, up in enumerate(rng.binomial(50, rng.beta(2, 2, 60))):
            rows.append((f"S{stock}", day, int(up), 0, 50 - int(up)))
    result = compute_bullishness_table(build_counts(rows))
    # Intervals that took posts as independent would cover in under half of these stocks.
    assert 0.91 < ((result["low"] < 0) & (result["high"] > 0)).mean() < 0.98
