import json
import shutil
import zipfile
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from ewom_core.data.dataset import ReadOptions, Upload
from ewom_core.data.reader import read_dataset, reload_dataset
from ewom_core.data.sources.saved_datasets import (
    delete_saved_dataset,
    get_saved_dataset_path,
    list_saved_datasets,
    load_saved_dataset,
    save_dataset,
)
from ewom_core.data.sources.yahoo import fetch_yahoo_prices
from ewom_core.errors import InvalidInputError
from ewom_core.storage import get_data_directory

CSV = b"""id;when;brand;text;mood
1764000000000000001;03/04/2024 09:15;Acme;Lovely service;1
1764000000000000001;03/04/2024 09:15;Acme;Lovely service;1
1764000000000000002;05/04/2024 18:00;Acme;;0
1764000000000000003;06/04/2024 11:30;Beta;Cold soup again;0
"""
OPTIONS = ReadOptions(
    columns={"time": "when", "label": "mood", "author": None},
    labels={"0": "negative", "1": "positive"},
    time_zone="Europe/London",
    day_first=True,
    names={"Acme": ("acme inc",)},
)


@pytest.fixture(scope="module")
def posts():
    return replace(read_dataset(Upload("posts.csv", CSV), options=OPTIONS), simulated=True)


def test_saved_dataset_round_trips(posts):
    save_dataset(posts, "Spring survey")
    opened = load_saved_dataset("spring  SURVEY ")
    delete_saved_dataset("Spring survey")
    assert_frame_equal(opened.rows, posts.rows)
    assert_frame_equal(opened.source, posts.source)
    assert repr(opened) == repr(posts)
    assert any(finding.fixes for finding in opened.audit.findings)
    for stored, original in zip(opened.audit.findings, posts.audit.findings, strict=True):
        assert stored.examples is original.examples or stored.examples.equals(original.examples)
    assert list_saved_datasets() == []


def test_format_1_opens_and_can_be_corrected():
    # The fixture is CSV under OPTIONS, saved as "Spring survey". It must never be regenerated.
    (get_data_directory() / "datasets").mkdir(parents=True)
    fixture = Path(__file__).with_name("saved_v1.ewom")
    shutil.copy(fixture, get_data_directory() / "datasets" / "spring-survey-9dfb5334229bbd3f.ewom")
    opened = load_saved_dataset("Spring survey")
    assert opened.rows.select("id", "time", "subject", "label").collect().rows() == [
        ("1764000000000000001", datetime(2024, 4, 3, 8, 15, tzinfo=UTC), "Acme", "positive"),
        ("1764000000000000003", datetime(2024, 4, 6, 10, 30, tzinfo=UTC), "Beta", "negative"),
    ]
    assert (opened.options, opened.audit.rows_read) == (OPTIONS, 4)
    assert opened.fingerprint == "1e112e54fa4e4bad"
    (fix,) = next(
        finding for finding in opened.audit.findings if finding.code == "duplicates"
    ).fixes
    corrected = reload_dataset(opened, replace(opened.options, **fix.changes))
    assert (corrected.audit.rows_kept, corrected.simulated) == (3, True)


def test_manifest_has_keys_of_format_1(posts):
    def list_keys(path):
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read("manifest.json"))
        finding = manifest["audit"]["findings"][0]
        records = [manifest[name] for name in ("dataset", "options", "audit")]
        return [set(record) - {"credit"} for record in (manifest, *records, finding)]

    save_dataset(posts, "Survey")
    fixture = Path(__file__).with_name("saved_v1.ewom")
    assert list_keys(get_saved_dataset_path("Survey")) == list_keys(fixture)


def test_reload_preserves_subjects_from_file_names():
    files = [
        Upload("ACME.csv", b"Date,Close\n2024-03-04,10\n2024-03-05,11"),
        Upload("BETA.csv", b"Date,Adj Close\n2024-03-04,20\n2024-03-05,21"),
    ]
    save_dataset(read_dataset(files), "prices")
    corrected = reload_dataset(load_saved_dataset("prices"), ReadOptions(rename={"BETA": "GAMA"}))
    assert corrected.rows.select("subject", "close").collect().rows() == [
        ("ACME", 10),
        ("ACME", 11),
        ("GAMA", 20),
        ("GAMA", 21),
    ]


def test_reload_preserves_service_findings():
    prices = fetch_yahoo_prices(["ACME", "NOPE"], date(2024, 3, 4), date(2024, 3, 8))
    reloaded = reload_dataset(prices, prices.options)
    assert reloaded.audit == prices.audit
    assert_frame_equal(reloaded.rows, prices.rows)


def test_existing_name_requires_replace(posts):
    other = read_dataset(Upload("other.csv", b"text\nonly this"))
    save_dataset(posts, "Survey")
    with pytest.raises(InvalidInputError, match="already called"):
        save_dataset(other, "survey")
    (saved,) = list_saved_datasets()
    assert (saved.name, saved.kind, saved.row_count, saved.simulated) == (
        "Survey",
        "posts",
        2,
        True,
    )
    save_dataset(other, "survey", replace=True)
    assert load_saved_dataset("Survey").audit.rows_kept == 1


def test_failed_save_preserves_previous_version(posts, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    save_dataset(posts, "Survey")
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(InvalidInputError, match="No space left"):
        save_dataset(replace(posts, name="later"), "Survey", replace=True)
    assert load_saved_dataset("Survey").name == "posts.csv"
    assert not list(get_saved_dataset_path("Survey").parent.glob(".ewom-*"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["../../x", "CON", "a/b", "C:\\x", ".", "\0", "评论"]) | st.text(max_size=30)
)
def test_any_name_maps_to_file_in_directory(posts, name):
    name = name if name.strip() else "blank"
    save_dataset(posts, name)
    assert len(list((get_data_directory() / "datasets").glob("*.ewom"))) == 1
    (saved,) = list_saved_datasets()
    assert load_saved_dataset(saved.name).fingerprint == posts.fingerprint
    delete_saved_dataset(name)


def test_similar_names_do_not_collide(posts):
    for name in ("a/b", "a b", "a-b"):
        save_dataset(posts, name)
    assert [saved.name for saved in list_saved_datasets()] == ["a b", "a-b", "a/b"]


@pytest.mark.parametrize("name", ["", "  ", "x" * 101])
def test_name_length_is_validated(posts, name):
    with pytest.raises(InvalidInputError, match="1 to 100 characters"):
        save_dataset(posts, name)


@pytest.mark.parametrize("operation", [load_saved_dataset, delete_saved_dataset])
def test_unknown_name_error_lists_saved_names(posts, operation):
    save_dataset(posts, "Survey")
    with pytest.raises(InvalidInputError, match="The saved ones are Survey"):
        operation("Surveys")


def test_corrupt_file_is_listed_and_deletable(posts):
    save_dataset(posts, "Survey")
    path = get_saved_dataset_path("Survey")
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InvalidInputError, match="damaged"):
        load_saved_dataset("Survey")
    (saved,) = list_saved_datasets()
    assert "damaged" in saved.error_message
    delete_saved_dataset(saved.name)
    assert list_saved_datasets() == []


def test_later_format_version_requires_upgrade(posts):
    save_dataset(posts, "Survey")
    with zipfile.ZipFile(get_saved_dataset_path("Survey"), "w") as archive:
        archive.writestr("manifest.json", json.dumps({"version": 2, "name": "Survey"}))
    with pytest.raises(InvalidInputError, match="newer eWOM Lab"):
        load_saved_dataset("Survey")
