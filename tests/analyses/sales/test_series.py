from datetime import date

import numpy as np
import pytest

from ewom_core.analyses.sales.calendar_features import build_calendar_features
from ewom_core.analyses.sales.series import impute_log_sales, split_sales_series
from ewom_core.errors import InsufficientDataError, InvalidInputError


def test_no_lag_crosses_products(create_series):
    series = create_series(range(1, 8), range(11, 18))
    lagged = np.nan_to_num(series.shift_values(series.sales, 2)).tolist()
    assert lagged == [0, 0, *range(1, 7), 0, 0, *range(11, 17)]


def test_zero_and_missing_sales_are_reported_imputed_and_not_scored(create_series):
    series = create_series([0, 4, None, 0, -2, 8, 9, 9, 9, 9, 9, 9, 9])
    assert series.has_sales[:5].tolist() == [True, False, False, False, True]
    assert np.exp(impute_log_sales(series, np.zeros(13)))[:5] == pytest.approx([4, 4, 4, 4, 8])
    assert "1 sales figure before a first sale" in series.notes[0]
    assert "1 have no figure and 2 have sales of zero or less" in series.notes[1]


def test_rerelease_starts_new_run_without_filling_gap(create_series):
    series = create_series([5, 4, 3, *[None] * 2000, 7, 6, 5, 4, 3, 2, 1])
    assert series.age.tolist() == [0, 1, 2, *range(8)]
    assert "resumed 1 time" in series.notes[0]


def test_upcoming_period_skips_weekday_without_sales(create_series):
    series = create_series([5, 5, 5, 5, 5, 5, None, 5, 5, 5, 5, 5, 5])
    assert series.rows.filter("upcoming")["date"].to_list() == [date(2024, 1, 15)]


@pytest.mark.parametrize(
    ("arguments", "expected_end"),
    [
        ({}, date(2024, 1, 7)),
        ({"start": date(2024, 1, 7)}, date(2024, 1, 7)),
        ({"heading": "week ending"}, date(2024, 1, 1)),
        ({"heading": "week start", "start": date(2024, 1, 5)}, date(2024, 1, 11)),
        ({"week_dated": "end"}, date(2024, 1, 1)),
    ],
)
def test_week_anchor_is_inferred_with_end_as_fallback(create_series, arguments, expected_end):
    series = create_series([9, 8, None, 6, 5], period_days=7, **arguments)
    assert series.is_weekly
    assert series.rows["period_end"][0] == expected_end


def test_products_on_the_same_dates_are_split_by_time(create_series):
    split = split_sales_series(create_series(*[range(1, 30)] * 20, first=10))
    assert (split.by_product, split.cutoff, split.test_mask.sum()) == (False, date(2024, 1, 8), 60)


def test_staggered_launches_are_split_by_product_without_leakage(create_series):
    series = create_series(*[[None] * 5 * n + [9] * 20 for n in range(20)])
    split = split_sales_series(series)
    assert series.rows.filter(split.test_mask)["subject"].unique().sort().to_list() == [
        f"P{n}" for n in range(14, 20)
    ]
    assert series.rows.filter(split.train_mask)["date"].max() < split.cutoff == date(2024, 3, 11)


def test_invalid_sales_and_country_are_rejected(create_series):
    with pytest.raises(InvalidInputError, match="30 days apart"):
        create_series([1, 2, 3], period_days=30)
    with pytest.raises(InsufficientDataError, match="no sales above zero"):
        create_series([0, 0, 0])
    with pytest.raises(InvalidInputError, match="`country` must be"):
        build_calendar_features(create_series([1, 2, 3]), "Atlantis")
