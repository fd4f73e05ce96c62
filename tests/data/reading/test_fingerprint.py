"""Fingerprints are stored in reports and projects. These are the values of release 0.2.0."""

from datetime import UTC, date, datetime

import polars as pl

CSV = "id,when,text,stars,mood\n1,03/04/2024 09:15,Lovely $ACME,8,1\n2,05/04/2024 10:00,Cold,2,0\n"


def test_file_fingerprint_is_stable(load):
    assert load(CSV, day_first=False).dataset.fingerprint == "1758509fce847db2"


def test_fingerprint_with_every_option_is_stable(load):
    loaded = load(
        CSV,
        known_subjects=["ACME", "bolt"],
        columns={"label": "mood", "author": None},
        labels={"0": "negative", "1": "positive"},
        time_zone="Europe/London",
        day_first=True,
        decimal_comma=False,
        rating_scale=(0, 10.0),
        names={"Acme": ("acme", "café")},
        rename={"Acme": "Acme's"},
        restore=("duplicates",),
        leave_out=("reposts", "garbled"),
    )
    assert loaded.dataset.fingerprint == "5c9fbbc877921b92"


def test_data_frame_fingerprint_is_stable(load):
    frame = pl.DataFrame(
        {
            "text": ["good"],
            "time": [datetime(2024, 3, 5, 9, 30, tzinfo=UTC)],
            "day": [date(2024, 3, 5)],
            "likes": [3],
            "it's": [0.5],
            "verified": [True],
        }
    )
    assert load(frame).dataset.fingerprint == "6100ee534297fa37"
