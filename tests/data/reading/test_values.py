"""Dates, numbers, ratings, labels, ids and subjects."""

import polars as pl
import pytest

from ewom_core.data.cleaning.dates import AmbiguousDatesError
from ewom_core.data.dataset import DATE_ONLY_COLUMN
from ewom_core.data.reader import has_tickers
from ewom_core.errors import InvalidInputError, MissingRoleError


def build_posts_csv(**columns):
    height = len(next(iter(columns.values())))
    return pl.DataFrame({"text": [f"post {i}" for i in range(height)]} | columns).write_csv()


def test_mixed_datetime_formats_parse_to_same_instant(load):
    spellings = [
        *("2024-03-26T01:30Z", "2024-03-25T20:30-05:00", "2024-03-26 07:00:00 +0530"),
        *("2024-03-26 01:30:00.000", "2024/3/26 1:30", "26.03.2024 01:30", "26/03/24 1:30 AM"),
        *("Tue Mar 26 01:30:00 +0000 2024", "Tue, 26 Mar 2024 01:30:00 GMT", "26-Mar-2024 01:30AM"),
        *("March 25th, 2024 at 9:30 p.m. EDT", "26. März 2024, 01:30", "2024-03-26 01:30:00 UTC"),
        *("1711416600", "1711416600000", "1711416600.0", "45377.0625", "20240326T013000Z"),
        "Mon Mar 25 2024 18:30:00 GMT-0700 (Pacific Daylight Time)",
    ]
    actual = dict(
        zip(spellings, load(build_posts_csv(date=spellings)).format_times("time"), strict=True)
    )
    assert actual == dict.fromkeys(spellings, "2024-03-26 01:30:00")


def test_assumed_time_zone_is_reported_and_overridable(load):
    table = build_posts_csv(
        date=["2024-03-05 20:30", "2024-03-10 02:30", "2024-07-05T20:30Z", "2024-03-05"]
    )
    assert "read as UTC" in load(table).findings["time_zone"].message
    localized = load(table, time_zone="America/New_York")
    assert localized.format_times("time") == [
        *("2024-03-06 01:30:00", "2024-03-10 07:30:00"),
        *("2024-07-05 20:30:00", "2024-03-05 00:00:00"),
    ]
    assert localized[DATE_ONLY_COLUMN] == [False, False, False, True]
    with pytest.raises(InvalidInputError, match="not a time zone"):
        load(table, time_zone="Mars")


def test_midnight_column_is_date_only(load):
    assert (
        load(build_posts_csv(date=["2024-03-05 00:00:00", "2024-03-06 00:00:00"]))[DATE_ONLY_COLUMN]
        == [True] * 2
    )
    assert (
        load(build_posts_csv(date=["2024-03-05 00:00:00", "2024-03-06 09:00:00"]))[DATE_ONLY_COLUMN]
        == [False] * 2
    )


@pytest.mark.parametrize(
    ("dates", "first"),
    [
        (["03-04-2024", "25-04-2024"], "2024-04-03"),
        (["03-04-2024", "03-25-2024"], "2024-03-04"),
        (["04/03/2024", "05/03/2024", "06/03/2024", "07/03/2024"], "2024-03-04"),
        (["03/07/2024", "03/08/2024", "03/11/2024"], "2024-03-07"),
        (["11/01/2023", "12/01/2023", "01/01/2024", "02/01/2024"], "2023-11-01"),
    ],
)
def test_day_order_is_inferred_per_column(load, dates, first):
    assert load(build_posts_csv(date=dates)).format_times("time")[0][:10] == first


@pytest.mark.parametrize(
    "dates",
    [["03/04/2024"], ["03/04/2024", "11/02/2024", "05/09/2024"], ["25/03/2024", "03/25/2024"],
     ["01/01/2024", "02/01/2024", "03/01/2024"]],
)  # fmt: skip
def test_ambiguous_dates_require_day_first(load, dates):
    with pytest.raises(AmbiguousDatesError, match="`day_first`"):
        load(build_posts_csv(date=dates))
    assert load(build_posts_csv(date=dates), day_first=True)["time"][0].day == int(dates[0][:2])


def test_posts_without_time_are_retained(load):
    loaded = load(build_posts_csv(date=["2024-03-05", None, "last week", "2024-02-30"]))
    assert loaded.format_times("time") == ["2024-03-05 00:00:00", None, None, None]
    assert (loaded.counts["no_time"], loaded.counts["unreadable_time"]) == (1, 2)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.50", "$7", "2.5K", "(3)", "1,23,456"], [1234.5, 7, 2500, -3, 123456]),
        (["1.234,50", "1.234", "1 234,5 €", "0,125"], [1234.5, 1234, 1234.5, 0.125]),
    ],
)
def test_number_formats(load, cells, expected):
    days = [f"2024-03-1{i}" for i in range(len(cells))]
    assert load(pl.DataFrame({"date": days, "sales": cells}).write_csv())["sales"] == expected


def test_ambiguous_decimal_mark_is_reported(load):
    table = 'date,sales\n2024-03-05,"1,234"\n'
    loaded = load(table)
    assert loaded["sales"] == [1234]
    assert load(table, **loaded.findings["decimal_mark"].fixes[0].changes)["sales"] == [1.234]


@pytest.mark.parametrize(
    ("cells", "stars"),
    [
        (["1", "4,5", "★★★☆☆", "2.0 out of 5 stars", "-1"], [1, 4.5, 3, 2, None]),
        (["1", "10"], [1, 5]),
        (["0", "5", "10"], [1, 3, 5]),
        (["1/10", "4/10"], [1, 1 + 4 / 3]),
        (["50", "100"], [3, 5]),
        (["10", "35", "50"], [1, 3.5, 5]),
        (["1", "4", "7"] * 10, [1, 3, 5] * 10),
    ],
)
def test_ratings_are_rescaled_to_stars(load, cells, stars):
    assert load(build_posts_csv(rating=cells))["rating"] == pytest.approx(stars)


@pytest.mark.parametrize(
    ("heading", "cells", "scale", "guess"),
    [
        ("rating", [2, 9], (1, 10), True),
        ("rating", [2, 6] * 15, (1, 7), True),
        ("rating", [1, 3], (1, 5), True),
        ("rating", [2, 10], (1, 10), False),
        ("Rating (out of 10)", [2, 7], (1, 10), False),
    ],
)
def test_scale_without_maximum_rating_is_reported_as_guess(load, heading, cells, scale, guess):
    loaded = load(build_posts_csv(**{heading: cells}))
    finding = loaded.findings["rating_scale"]
    assert loaded.dataset.options.rating_scale == scale
    assert finding.affects_results == ("guess" in finding.message) == guess


def test_rating_scale_is_overridable(load):
    assert load(build_posts_csv(rating=[2, 5]), rating_scale=(0, 10))["rating"] == [1.8, 3]


def test_sentiment_score_is_not_rating(load):
    assert "rating" not in load(build_posts_csv(score=[0.9, 0.1])).rows


def test_numeric_labels_require_mapping(load):
    table = build_posts_csv(label=["0", "1.0", "2", None])
    dataset = load(table).dataset
    assert ("label" in dataset.columns, dataset.unmapped_labels) == (False, ("0", "1", "2"))
    with pytest.raises(MissingRoleError, match=r"0, 1, 2.*`labels`") as error:
        dataset.require_roles("label", operation="Evaluation")
    assert error.value.parameter == "labels"
    mapped = load(table, labels={"0": "Bearish", "1": "positive", "2": "neutral"})
    assert mapped["label"] == ["negative", "positive", "neutral", None]


def test_ids_are_not_rounded(load):
    ids = ["1764000000000000001", None, "1764000000000000002"]
    assert load(build_posts_csv(id=ids))["id"] == ids
    assert load(pl.DataFrame({"text": list("abc"), "id": ids}).cast({"id": pl.Int64}))["id"] == ids


def test_entities_are_decoded_once_and_markdown_is_preserved(load):
    texts = ["fish &amp; chips &lt;3", "&amp;lt;", "=1+1", "<sigh> ![](a)"]
    assert load(build_posts_csv(text=texts))["text"] == ["fish & chips <3", "&lt;", *texts[2:]]


def test_post_is_assigned_to_each_cashtag(load):
    loaded = load(
        build_posts_csv(text=["$BRK.B up $5", "$vod.l and $acme, $ACME.The end", "no tag", "$A/$B"])
    )
    assert loaded["subject"] == ["BRK-B", "VOD.L", "ACME", None, "A", "B"]
    assert (loaded.dataset.audit.rows_kept, loaded.counts["no_subject"]) == (4, 1)
    assert has_tickers(loaded.dataset)


def test_known_tickers_match_without_prefix_unless_ambiguous(load):
    table = build_posts_csv(text=["GME to the moon", "ALL in on BRK.B", "a game, GMEX"])
    assert load(table, known_subjects=["gme", "ALL", "BRK-B"])["subject"] == ["GME", "BRK-B", None]


def test_names_and_aliases(load):
    table = build_posts_csv(text=["my iphone broke", "AT&T vs. Apple", "pineapple"])
    loaded = load(table, names={"Apple": ("iPhone",), "AT&T": ()})
    assert loaded["subject"] == ["Apple", "Apple", "AT&T", None]


def test_tickers_are_normalized_and_brand_spelling_is_preserved(load):
    tickers = ["$acme", "Acme", "brk.b", "VOD.L", "$A $B"]
    assert load(build_posts_csv(ticker=tickers))["subject"] == [
        "ACME",
        "ACME",
        "BRK-B",
        "VOD.L",
        "A",
        "B",
    ]
    prices = load(
        "date,subject,close\n2024-03-05,brk.b,1\n2024-03-05,$acme,1\n2024-03-05,Apple,1\n"
    )
    assert prices["subject"] == ["BRK-B", "ACME", "Apple"]
    brands = load(build_posts_csv(brand=["Nike", "NIKE", "Nike ", "adidas", "KFC"]))
    assert brands["subject"] == ["Nike", "Nike", "Nike", "adidas", "KFC"]
    assert not has_tickers(brands.dataset)


def test_subject_defaults_to_file_name(load):
    assert load(build_posts_csv(rating=[1]), "Acme Inn.csv.gz")["subject"] == ["Acme Inn"]
    assert load("Date,Close\n2024-03-05,1\n", "prices.csv", known_subjects=["ACME"])["subject"] == [
        "ACME"
    ]


def test_outlier_rating_does_not_change_scale(load):
    loaded = load(build_posts_csv(rating=[4, 2, 5, 11]))
    assert (loaded["rating"], loaded.counts["unreadable_rating"]) == ([4, 2, 5, None], 1)


def test_unreadable_counts_are_reported(load):
    loaded = load(build_posts_csv(likes=["1.200", "3K", "#DIV/0!"]))
    assert (loaded["likes"], loaded.counts["unreadable_values"]) == ([1200, 3000, None], 1)


def test_unknown_column_error_lists_closest_names(load):
    with pytest.raises(InvalidInputError, match=r'no column "txet"\. It has text'):
        load(build_posts_csv(likes=[1]), columns={"text": "txet"})


def test_time_of_day_column_is_combined_with_date(load):
    table = build_posts_csv(date=["2024-03-05"] * 2, time=["9:30 PM", None], timezone=["-0500"] * 2)
    loaded = load(table)
    assert loaded.format_times("time") == ["2024-03-06 02:30:00", "2024-03-05 00:00:00"]
    assert loaded[DATE_ONLY_COLUMN] == [False, True]


def test_mojibake_is_repaired(load):
    assert load(build_posts_csv(text=["itâ€™s a cafÃ©", "São Paulo"]))["text"] == [
        "it’s a café",
        "São Paulo",
    ]


@pytest.mark.parametrize(
    ("name", "known", "subject"),
    [
        ("AAPL Historical Data.csv", [], "AAPL"),
        ("spy_us_d.csv", ["SPY", "D"], "SPY"),
        ("vix-daily.csv", ["AAPL"], "VIX"),
        ("tesla.csv", ["TSLA", "F"], "TSLA"),
        ("HistoricalData_1709.csv", ["AAPL"], "AAPL"),
        ("7203.T.csv", ["AAPL"], "7203.T"),
    ],
)
def test_price_file_name_gives_ticker(load, name, known, subject):
    assert load("Date,Close\n2024-03-05,1\n", name, known_subjects=known)["subject"] == [subject]


def test_post_file_name_gives_ticker(load):
    assert load(build_posts_csv(likes=[1]), "TSLA_tweets_2024.csv")["subject"] == ["TSLA"]
    assert load(build_posts_csv(likes=[1]), "UK hotel reviews.csv")["subject"] == [
        "UK hotel reviews"
    ]
