from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ewom_core.analyses.brands.findings import describe_dominant_sources
from ewom_core.analyses.brands.net_sentiment import compute_net_sentiment, estimate_sentiment_gap
from ewom_core.options import Filters


def test_net_sentiment_matches_hand_calculation():
    row = compute_net_sentiment(pl.DataFrame({"by": 0, "tone": [1] * 5 + [0] + [-1] * 2}), "by")
    # With one post added to each side: 0.6 - 0.3, and 1.96 * sqrt((0.9 - 0.09) / 10).
    assert row.select("net_sentiment", "low", "high").row(0) == pytest.approx(
        (3 / 8, 0.3 - 0.55782, 0.3 + 0.55782), abs=1e-4
    )


def test_clustered_intervals_have_nominal_coverage_under_daily_shocks():
    rng = np.random.default_rng(0)
    shape = run_count, day_count, _ = 600, 12, 80
    is_positive = rng.random(shape) < rng.uniform(0.3, 0.7, (run_count, day_count, 1))
    run, day, _ = np.indices(shape).reshape(3, -1)
    rows = pl.DataFrame({"run": run, "day": day, "tone": 2 * is_positive.ravel() - 1})
    coverage = ((pl.col("low") < 0) & (pl.col("high") > 0)).mean()
    assert 0.93 < compute_net_sentiment(rows, "run", cluster="day").select(coverage).item() < 0.98
    assert compute_net_sentiment(rows, "run").select(coverage).item() < 0.75


def test_common_daily_shock_does_not_widen_gap_interval():
    day = np.repeat(np.arange(10), 100)
    rows = pl.DataFrame({"day": day, "tone": day % 2})
    common_shock_gap, opposite_shock_gap = (
        estimate_sentiment_gap(rows, rows.with_columns(tone=tone))
        for tone in (day % 2, 1 - day % 2)
    )
    assert common_shock_gap["high"] == pytest.approx(1.96 * np.sqrt(2 * 0.25 / 1000), abs=1e-3)
    # Ten daily gaps of -1 and +1: t(9) = 2.262 times a standard error of a third.
    assert opposite_shock_gap["high"] == pytest.approx(2.262 / 3, abs=1e-3)


def test_filtered_dates_are_compared_with_previous_period_of_equal_length(create_analysis):
    days = pd.date_range("2024-03-01", periods=30).repeat(10)
    labels = np.select([days.day < 6, days.day < 11], ["neutral", "positive"], "negative")
    filters = Filters(start=date(2024, 3, 11), end=date(2024, 3, 15))
    analysis = create_analysis({"date": days, "label": labels}, filters=filters)
    assert analysis.changes.select("posts", "previous_posts", "change").row(0) == (50, 50, -2)
    finding = analysis.describe_change()
    assert finding.claim == "Sentiment fell"
    assert finding.evidence.startswith("−100 in 11–15 Mar 2024, after +100")


@pytest.mark.parametrize("repeated_column", ["author", "text"])
def test_dominant_author_or_text_does_not_decide_verdict(create_analysis, repeated_column):
    columns = {
        "author": [f"user{number}" for number in range(700)],
        "text": [f"this is post number {number}" for number in range(700)],
        "brand": ["Acme", "Bolt"] * 300 + ["Acme"] * 100,
        "label": ["positive", "neutral", "negative"] * 200 + ["negative"] * 100,
    }
    columns[repeated_column][600:] = ["never use them again"] * 100
    analysis = create_analysis(columns, brand="Acme")
    assert analysis.verdict.claim == "No clear gap between Acme and Bolt"
    assert analysis.brand_summary["high"] > 0
    assert sum("100 of Acme's 400 (“never use them again”)" in note for note in analysis.notes) == 1


@pytest.mark.parametrize("placeholder", ["A Google user", "Anonymous"])
def test_anonymous_placeholder_is_not_a_dominant_author(create_mentions, placeholder):
    labels, others = ["negative", "positive"] * 50, ["ann", "bo", "cy", "di"]
    anonymous = create_mentions(label=labels, author=[placeholder] * 96 + others)
    assert not describe_dominant_sources(anonymous)
    assert describe_dominant_sources(create_mentions(label=labels, author=["ed"] * 96 + others))
