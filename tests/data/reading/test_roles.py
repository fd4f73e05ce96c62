"""Inference of the text, reply and subject columns, and of the subjects."""

import polars as pl
import pytest

from ewom_core.data.reader import has_tickers

BODIES = ["The room was filthy and the staff were rude", "The room was lovely and the staff kind"]


def to_csv(columns):
    return pl.DataFrame(columns).write_csv()


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Review Title", "Review Description"),
        ("Headline", "Article text"),
        ("title", "User opinion"),
        ("Review", "Comments"),
    ],
)
def test_longer_column_beside_title_is_text(load, title, body):
    loaded = load(to_csv({title: ["My stay", "Weekend"], body: BODIES}))
    assert (loaded["text"], loaded["title"]) == (BODIES, ["My stay", "Weekend"])


def test_salutation_is_not_title_and_shorter_column_is_not_text(load):
    named = load(to_csv({"Title": ["Mr", "Mrs"], "Customer thoughts": BODIES}))
    assert named.dataset.roles == {"text": "Customer thoughts"}
    assert (
        load(to_csv({"Title": BODIES, "Desk": ["The New Times", "Our Own Post"]}))["text"] == BODIES
    )


@pytest.mark.parametrize("heading", ["Management Response", "Owner Reply", "hotel_reply_text"])
def test_prose_column_named_reply_is_reply_text(load, heading):
    columns = {"Review": BODIES, "Has reply": ["yes", "no"], heading: ["We are so sorry", None]}
    assert load(to_csv(columns))["reply_text"] == ["We are so sorry", None]


def test_survey_response_is_text(load):
    assert load(to_csv({"Survey response": BODIES, "Rating": [1, 5]}))["text"] == BODIES


@pytest.mark.parametrize(
    "heading", ["Property", "Listing", "Outlet", "Branch", "Stock Code", "RIC"]
)
def test_subject_aliases(load, heading):
    assert load(to_csv({"text": BODIES, heading: ["A", "B"]}))["subject"] == ["A", "B"]


def test_file_name_subject_affects_results_if_candidate_column_exists(load):
    columns = {"text": BODIES * 2, "Verified": ["yes", "no"] * 2}
    assert not load(to_csv(columns)).findings["subject_from_name"].affects_results
    venues = to_csv(columns | {"Venue": ["Quay", "Mill"] * 2})
    finding = load(venues).findings["subject_from_name"]
    assert finding.affects_results
    assert load(venues, **finding.fixes[0].changes)["subject"] == ["Quay", "Mill"] * 2


@pytest.mark.parametrize(
    ("heading", "names", "stocks"),
    [
        ("Ticker", ["VOLV-B.ST", "BT-A.L"], True),
        ("Symbol", ["^N225", "VOD LN"], True),
        ("Stock", ["RELIANCE", "BAJAJ-AUTO.NS"], True),
        ("Brand", ["KFC", "IKEA"], False),
        ("Company", ["AAPL", "MSFT"], True),
        ("Company", ["Apple", "Nike"], False),
    ],
)
def test_heading_determines_whether_subjects_are_tickers(load, heading, names, stocks):
    assert has_tickers(load(to_csv({"text": BODIES, heading: names})).dataset) is stocks


@pytest.mark.parametrize(
    ("name", "expected_subject"),
    [("TSLA_tweets", "TSLA"), ("tsla", "TSLA"), ("Tesla tweets", "TSLA"), ("my posts", None)],
)
def test_untagged_posts_take_ticker_from_file_name(load, name, expected_subject):
    texts = ["$TSLA up", "$TSLA down", "$F flat", *["no tag"] * 17]
    loaded = load(to_csv({"text": texts}), f"{name}.csv")
    assert loaded["subject"] == ["TSLA", "TSLA", "F", *[expected_subject] * 17]


def test_rated_reviews_ignore_incidental_cashtags(load):
    reviews = to_csv({"text": ["a lot of $AUD", *["fine"] * 9], "rating": [5] * 10})
    assert load(reviews, "Sea View.csv")["subject"] == ["Sea View"] * 10
