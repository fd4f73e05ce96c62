from datetime import date

import pandas as pd
import pytest

from ewom_core import Filters, ReadOptions
from ewom_core.data.filters import apply_filters, find_categorical_columns
from ewom_core.data.reader import read_dataset
from ewom_core.errors import InsufficientDataError, InvalidInputError

POSTS = pd.DataFrame(
    {
        "Created": ["2024-03-04 23:30", "2024-03-05 10:00", "2024-03-08 23:59", "2024-03-09 00:01"],
        "Ticker": ["BRK.B", "ACME", "ACME", "ACME"],
        "Text": ["$BRK.B one", "$ACME two", "$ACME three", "$ACME four"],
        "Desk": ["Asia", "Europe", "Asia", "Europe"],
    }
)


def list_matching_posts(filters, **options):
    rows = apply_filters(
        read_dataset(POSTS, options=ReadOptions(**options)), filters
    ).rows.collect()
    return [text.split()[1] for text in rows["text"]]


@pytest.mark.parametrize("zone", [None, "America/New_York", "Asia/Tokyo"])
def test_date_range_is_inclusive_in_local_time(zone):
    assert list_matching_posts(
        Filters(start=date(2024, 3, 5), end=date(2024, 3, 8)), time_zone=zone
    ) == [
        "two",
        "three",
    ]


def test_values_match_regardless_of_case_and_ticker_spelling():
    assert list_matching_posts(Filters(subjects=("$brk.b",))) == ["one"]
    assert list_matching_posts(Filters(where={"desk": ("asia",), "Ticker": ("acme",)})) == ["three"]


def test_unmatched_filter_error_lists_available_values():
    with pytest.raises(InvalidInputError, match=r"subject ACNE.*ACME and BRK-B"):
        list_matching_posts(Filters(subjects=("ACME", "ACNE")))
    with pytest.raises(InvalidInputError, match="no column “team”"):
        list_matching_posts(Filters(where={"team": ("x",)}))
    with pytest.raises(InsufficientDataError, match="from 2024-03-04 to 2024-03-09"):
        list_matching_posts(Filters(start=date(2025, 1, 1)))


def test_low_cardinality_columns_are_categorical():
    assert find_categorical_columns(read_dataset(POSTS)) == {"Desk": ["Asia", "Europe"]}


def test_scalar_and_text_arguments_are_normalized():
    assert list_matching_posts(
        Filters(subjects="ACME", start="2024-03-08", where={"Desk": "Asia"})
    ) == ["three"]
    with pytest.raises(InvalidInputError, match="YYYY-MM-DD"):
        Filters(end="last week")
