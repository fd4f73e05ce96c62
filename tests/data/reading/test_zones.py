"""Time zones in headings and columns, and times of day in separate columns."""

import pytest


@pytest.mark.parametrize(
    ("heading", "utc"),
    [
        ("Timestamp (GMT-5)", "22:00"),
        ("Posted UTC+05:30", "11:30"),
        ("Time (ET)", "21:00"),
        ("created_est", "21:00"),
        ("Date (Asia/Tokyo)", "08:00"),
        ("Time (GMT/BST)", "16:00"),
        ("time_utc_8", "17:00"),
        ("Outcome date", "17:00"),
        ("Date et heure", "17:00"),
    ],
)
def test_heading_gives_time_zone_unless_overridden(load, heading, utc):
    table = f"{heading},text\n2024-07-05 17:00:00,good\n"
    loaded = load(table)
    assert loaded.format_times("time") == [f"2024-07-05 {utc}:00"]
    assert loaded.findings["time_zone"].affects_results
    assert load(table, time_zone="Europe/Paris").format_times("time") == ["2024-07-05 15:00:00"]


@pytest.mark.parametrize("heading", ["created_utc", "Date (GMT)", "postedUTC", "Time (UTC+0)"])
def test_utc_heading_takes_precedence_over_option(load, heading):
    loaded = load(f"{heading},text\n2024-07-05 17:00:00,good\n", time_zone="Asia/Tokyo")
    assert loaded.format_times("time") == ["2024-07-05 17:00:00"]
    assert "time_zone" not in loaded.findings


@pytest.mark.parametrize(
    ("heading", "cell", "utc"),
    [
        ("Post Time", "11:00", "11:00"),
        ("When", "4PM", "16:00"),
        ("Time (ET)", "9:30 am", "14:30"),
        ("Duration", "11:00", "00:00"),
        ("Hours", "09:00-12:00", "00:00"),
        ("Reply Time", "11:00", "00:00"),
    ],
)
def test_time_of_day_column_is_detected_by_values(load, heading, cell, utc):
    loaded = load(f"Date,{heading},text\n2024-03-05,{cell},good\n")
    assert loaded.format_times("time") == [f"2024-03-05 {utc}:00"]


@pytest.mark.parametrize(
    ("other", "hour"), [("America/New_York", 22), ("Asia/Tokyo", 8), ("Mars", 17)]
)
def test_time_zone_column_gives_each_row_its_zone(load, other, hour):
    loaded = load(f"Date,Time,Timezone,text\n2024-03-05,17:30,EST,a\n2024-03-06,17:30,{other},b\n")
    assert [time.hour for time in loaded["time"]] == [22, hour]
    assert '"Timezone"' in loaded.findings["time_zone"].message
