import polars as pl

from ewom_core.data.cleaning.post_checks import repair_airline_text
from ewom_core.data.reader import read_dataset


def test_pasted_reasons_are_replaced_by_original_words():
    texts = pl.Series(
        "text",
        ["Cancelled Flightled, an hour Late Flightr", "reFlight Booking Problems", "a late flight"],
    )
    repaired = texts.to_frame().select(repair_airline_text(pl.col("text")))["text"]
    assert repaired.to_list() == ["cancelled, an hour later", "rebooking", "a late flight"]


def test_reader_repairs_only_affected_files():
    intact = ["Late Flight again, thanks a lot"]
    assert read_dataset(pl.DataFrame({"text": intact})).rows.collect()["text"].to_list() == intact
    damaged = read_dataset(pl.DataFrame({"text": ["you Cancelled Flightled my trip"]}))
    assert damaged.rows.collect()["text"].to_list() == ["you cancelled my trip"]
    assert "pasted_reasons" in [finding.code for finding in damaged.audit.findings]
