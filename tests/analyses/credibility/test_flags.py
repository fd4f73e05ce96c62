from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from ewom_core.analyses.credibility import plots
from ewom_core.analyses.credibility.burst_detection import detect_rating_bursts
from ewom_core.analyses.credibility.flags import evaluate_credibility
from ewom_core.analyses.sorted_reviews import sort_reviews
from ewom_core.data.reader import read_dataset
from ewom_core.demo.datasets import load_demo
from ewom_core.demo.helpfulness import evaluate_planted_detection
from ewom_core.options import Filters
from ewom_core.sentiment.models.registry import load_model
from tests.simulations.review_campaigns import measure_campaign_detection

DAY = date(2024, 3, 1)
STORY = "Marta at the front desk found my lost passport and drove it to the ferry before dawn"


def sort_rows(rows):
    return sort_reviews(read_dataset(pl.DataFrame(rows), kind="posts"), Filters())


def evaluate_rows(rows):
    return evaluate_credibility(sort_rows(rows), load_model("fast"), "general")


def create_review(text, day, author, subject="Inn", rating=4):
    time = DAY + timedelta(int(day))
    return {"text": text, "time": time, "author": author, "subject": subject, "rating": rating}


def test_demo_campaign_and_mismatches_are_detected():
    reviews = sort_reviews(load_demo("helpfulness")["posts"], Filters())
    credibility = evaluate_credibility(reviews, load_model("accurate"), "general")
    table = evaluate_planted_detection(credibility, reviews.posts)
    assert (table["found"] >= 0.9 * table["planted"]).all()
    assert table["false_alarms"].sum() <= 2
    target = reviews.posts.rows.filter(subject="Hollow Orbit").collect()
    genuine = target.filter(pl.col("planted").ne_missing("campaign"))
    row = credibility.tables["ratings"].row(0, named=True)
    assert row["rating"] == pytest.approx(target["rating"].mean())
    assert row["rating_without_flagged"] == pytest.approx(genuine["rating"].mean())
    assert (
        sum(sum(bar.y) for bar in plots.plot_flag_timeline(credibility, "Hollow Orbit").data)
        == target.height
    )


@pytest.mark.parametrize("lengths", [(15, 24), (50, 80)])
def test_reworded_campaigns_are_detected_among_zipfian_texts(lengths):
    rng, size = np.random.default_rng(0), 2000
    words = [[f"w{code}" for code in rng.zipf(1.2, n) % 5000] for n in rng.integers(2, 80, size)]
    reviews = pl.DataFrame(
        {
            "subject": rng.choice([*"ABCDE"], size),
            "time": [datetime(2024, 1, 1) + timedelta(days) for days in rng.uniform(0, 200, size)],
            "text": [" ".join(text) for text in words],
        }
    )
    assert min(measure_campaign_detection(reviews, lengths, seed=0)) >= 0.9


def test_copy_is_flagged_and_original_is_not():
    credibility = evaluate_rows(
        [create_review(f"Wow. {STORY}", 90, "bo", "Lodge"), create_review(STORY, 0, "al")]
    )
    assert credibility.tables["flagged"]["evidence"].to_list() == [
        "Shares 97% of its phrases with row 2."
    ]
    assert credibility.tables["copies"].select("row", "copied").rows() == [(2, False), (1, True)]


@pytest.mark.parametrize(
    "rows",
    [
        [create_review("Very good app, easy to use", n % 5, f"user{n}") for n in range(9)],
        [create_review(STORY, 0, "al", "Inn"), create_review(STORY, 3, "al", "Lodge")],
        [
            create_review(f"Dawn of the Planet of the Apes {words}", 0, words)
            for words in ("rocks", "is dull", "again", "delivers", "was long", "in 3D", "wins")
        ],
    ],
    ids=["stock phrase", "an author's own words", "a long title"],
)
def test_benign_repetition_is_not_flagged(rows):
    assert evaluate_rows(rows).tables["copies"].is_empty()


def test_dropped_exact_duplicates_are_noted():
    rows = [{"text": STORY, "time": DAY + timedelta(n % 5), "rating": 5} for n in range(20)]
    credibility = evaluate_rows(rows)
    assert credibility.rows["copied"].sum() == 5
    assert "15 exact repeats" in " ".join(credibility.notes)


def simulate_background_reviews(rng, per_day=1.0, days=200):
    return [
        create_review(f"Review {n}", day, f"user{n}", rating=int(rng.choice([1, 2, 3, 4, 5, 5])))
        for n, day in enumerate(rng.integers(0, days, int(per_day * days)))
    ]


def test_burst_requires_extreme_ratings_from_one_time_authors():
    background_reviews = simulate_background_reviews(np.random.default_rng(0))

    def detect_bursts(author, ratings):
        extra = [
            create_review(f"More {n}", 100 + n // 6 % 3, author(n), rating=r)
            for n, r in enumerate(ratings)
        ]
        return detect_rating_bursts(sort_rows(background_reviews + extra)).table

    (burst,) = detect_bursts("new{}".format, [1] * 20).iter_rows(named=True)
    assert (burst["direction"], burst["start"]) == ("lowest", DAY + timedelta(100))
    assert 20 <= burst["reviews"] <= 23
    assert detect_bursts(lambda n: "Anonymous", [1] * 20).height == 1
    assert detect_bursts(lambda n: f"user{n}", [1] * 20).is_empty()
    assert detect_bursts("new{}".format, [1, 2, 3, 4, 5, 5] * 20).is_empty()  # A launch.


@pytest.mark.parametrize("per_day", [0.5, 5, 50])
def test_steady_traffic_has_no_bursts(per_day):
    assert detect_rating_bursts(
        sort_rows(simulate_background_reviews(np.random.default_rng(1), per_day))
    ).table.is_empty()


def test_mismatch_requires_extreme_rating_and_opposite_text():
    bad, good = "Terrible, awful service. Worst ever.", "Excellent, wonderful place. I love it."
    pairs = [(bad, 5), (good, 1), (bad, 1), (good, 5), (bad, 4)]
    rows = [
        create_review(text, n, f"user{n}", rating=stars) for n, (text, stars) in enumerate(pairs)
    ]
    assert evaluate_rows(rows).rows["mismatch"].to_list() == [True, True, False, False, False]
    labeled = sort_rows([row | {"label": "negative"} for row in rows])
    assert evaluate_credibility(labeled, None, "general").tables["flagged"]["row"].to_list() == [
        1,
        4,
    ]
