"""Every file format gives the same table, and input above a limit is rejected."""

import bz2
import gc
import gzip
import io
import json
import lzma
import zipfile
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import polars as pl
import pytest
import zstandard
from polars.testing import assert_frame_equal

from ewom_core.data import limits
from ewom_core.data.dataset import ROW_INDEX_COLUMN, ReadOptions, Upload
from ewom_core.data.reader import convert_pasted_text, preview_table, read_dataset, reload_dataset
from ewom_core.data.readers import temporary_storage
from ewom_core.errors import InvalidInputError, MissingRoleError

HEADER = ["date", "brand", "rating", "text"]
ROWS = [
    [datetime(2024, 3, 25, 14, 30), "Acme", 4.5, "£5 for that café?"],
    [datetime(2024, 3, 26, 9, 5), "Beta", 2.0, 'Slow; cold, and "sorry"\nwas all we got'],
]
FRAME = pd.DataFrame(ROWS, columns=HEADER)
CSV = FRAME.to_csv(index=False)


def build_zip(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_dot_", "."), content)
    return buffer.getvalue()


def build_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


CONTENT_BY_FORMAT = {
    "semicolons": FRAME.to_csv(index=False, sep=";", decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "pipes": FRAME.to_csv(index=False, sep="|"),
    "separator_hint": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "index": FRAME.to_csv(),
    "utf16": CSV.encode("utf-16"),
    "cp1252": CSV.encode("cp1252"),
    "byte_order_mark": CSV.encode("utf-8-sig"),
    "windows_lines": CSV.replace("\n", "\r\n"),
    "old_mac_lines": CSV.replace("\n", "\r"),
    "title_rows": 'Reviews, March 2024\n"Exported by"," us"\n,,,\n\n' + CSV,
    "empty_rows": CSV.replace("\n2024", "\n\n,,,\n2024") + "\n\n",
    "header_case": CSV.replace("date,brand,rating,text", " DATE,Brand ,RATING,Text"),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zstd": zstandard.compress(CSV.encode()),
    "zip": build_zip(a_dot_csv=CSV, README_dot_txt="About"),
    "json": FRAME.to_json(orient="records", date_format="iso"),
    "json_lines": FRAME.to_json(orient="records", date_format="iso", lines=True),
    "json_split": FRAME.to_json(orient="split", date_format="iso"),
    "parquet": FRAME.to_parquet(),
    "excel": build_workbook(Notes=[["Made in March"]], Data=[["Reviews"], [], HEADER, *ROWS]),
    "pandas": FRAME,
    "pandas_index": FRAME.set_index("date"),
    "polars": pl.from_pandas(FRAME),
}


@pytest.mark.parametrize("format_name", CONTENT_BY_FORMAT)
def test_all_formats_give_same_table(load, format_name):
    loaded = load(CONTENT_BY_FORMAT[format_name])
    assert loaded.format_times("time") == ["2024-03-25 14:30:00", "2024-03-26 09:05:00"]
    assert loaded.rows.select("subject", "rating", "text").rows() == [tuple(r[1:]) for r in ROWS]


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "Windows-1252"), ("utf-16", "UTF-16")])
def test_encoding_is_reported_when_non_ascii_text_is_late(load, encoding, name):
    loaded = load(("text\n" + "plain words\n" * 20_000 + "£5 for that café?\n").encode(encoding))
    assert loaded["text"][-1] == "£5 for that café?"
    assert name in loaded.findings["encoding"].message


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Отличный отель, очень чисто и уютно"),
        ("cp932", "とても良いホテルでした。部屋がきれいで、朝食もおいしかったです。"),
        ("cp1252", "It cost £5, and it’s naïve to expect more"),
    ],
)
def test_legacy_encodings_are_decoded(load, encoding, text):
    assert load(f"id,text\n1,{text}\n".encode(encoding))["text"] == [text]


def test_corrupt_byte_in_utf8_affects_only_its_cell(load):
    texts = [f"Thanks for order {number} 👍, it’s great" for number in range(20)]
    loaded = load("\n".join(["text", *texts, "cut"]).encode() + b"\xf0\x9f\nlast")
    assert loaded["text"] == [*texts, "cut\ufffd", "last"]


def test_xml_namespaces_attributes_and_empty_elements(load):
    loaded = load(
        '<?xml version="1.0"?><feed xmlns="urn:a" xmlns:im="urn:b">'
        '<entry id="1"><content type="text">Fish &amp; chips</content><im:rating>4</im:rating>'
        '</entry><entry id="2"><content type="text">Cold</content><im:rating/></entry></feed>'
    )
    source = loaded.dataset.source.drop(ROW_INDEX_COLUMN).collect()
    assert source.columns == ["id", "content.type", "content.text", "rating"]
    assert source.rows() == [("1", "text", "Fish & chips", "4"), ("2", "text", "Cold", "")]


def test_utf16_preserves_emoji_and_first_heading(load):
    assert load("Review Text,Star Rating\nLate 😡,1\n".encode("utf-16"))["text"] == ["Late 😡"]


def test_stray_quote_affects_only_its_row(load):
    texts = ['a 5" screen', '"Great" she said', '"never closed', "last one"]
    assert load("id,text\n" + "".join(f"{i},{t}\n" for i, t in enumerate(texts)))["text"] == texts


def test_unquoted_commas_are_rejoined_or_reported(load):
    assert load("id,text\n1,good, very good\n2,bad\n")["text"] == ["good, very good", "bad"]
    assert load("text\ngood, very good\nbad\n")["text"] == ["good, very good", "bad"]
    shifted = load("text,brand\ngood, very good,Acme\nbad,Acme\n")
    assert (shifted["text"], shifted.counts["malformed"]) == (["bad"], 1)


def test_headerless_table_retains_first_row(load):
    loaded = load("positive\tWe would gladly come here again\nnegative\tReview of a bad day\n")
    assert loaded["label"] == ["positive", "negative"]


def test_first_row_with_recurring_value_is_not_header(load):
    longer = "".join(f"class_a\tWe would gladly come here {n} more times\n" for n in range(4))
    assert load(f"class_a\tA tepid film\n{longer}")["text"][0] == "A tepid film"


def test_truncated_json_lines_retain_complete_lines(load):
    loaded = load('{"text": "half an emoji \\ud83d"}\n{"text": "fine"}\n{"text": "cu')
    assert (loaded["text"], loaded.counts["malformed"]) == (["half an emoji \ufffd", "fine"], 1)


@pytest.mark.parametrize(
    "lines",
    [["Great, thanks", "Bad, awful"], ["Lovely", "Review", '"Never" again'], ["[sigh] not again"]],
)
def test_pasted_lines_are_posts(load, lines):
    assert load(convert_pasted_text("\n".join(lines)))["text"] == lines


@pytest.mark.parametrize("separator", ["\t", ","])
def test_pasted_table_is_parsed_as_table(load, separator):
    assert load(convert_pasted_text(f"text{separator}stars\nGreat{separator}5\n"))["rating"] == [5]


def test_sheet_can_be_selected(load):
    book = build_workbook(March=[["text"], ["one"], ["two"]], April=[["text"], ["three"]])
    assert load(book, sheet="April")["text"] == ["three"]
    assert preview_table(Upload("a.xlsx", book)).sheets == ("March", "April")
    with pytest.raises(InvalidInputError, match="March, April"):
        load(book, sheet="May")


def test_sheets_with_same_columns_are_stacked(load):
    months = {name: [["text"], [f"in {name}"]] for name in ("JAN", "Feb", "Sheet3")}
    loaded = load(build_workbook(**months, Blank=[]), "Sea View.xlsx")
    assert (loaded["text"], loaded["subject"]) == ([f"in {m}" for m in months], ["Sea View"] * 3)
    assert not loaded.findings["sheets"].affects_results
    stocks = {name: [["Date", "Close"], [date(2024, 3, 5), 1.5]] for name in ("AAPL", "MAR")}
    loaded = load(build_workbook(**stocks, Notes=[["Made in March"]]), "book.xlsx")
    assert loaded["subject"] == ["AAPL", "MAR"]
    assert "not Notes" in loaded.findings["sheets"].message
    assert loaded.findings["sheets"].affects_results
    assert_frame_equal(reload_dataset(loaded.dataset, ReadOptions()).rows.collect(), loaded.rows)


def test_source_preserves_workbook_types(load):
    names = ["text", "date", "at time", "n", "share", "ok", "code", "mixed"]
    rows = [
        ("a", date(2024, 3, 5), time(9, 30), 1, 0.123456789012345, True, "007", "NA"),
        ("b", date(2024, 3, 6), time(10), 2, 1e-12, False, "008", "3"),
    ]
    loaded = load(build_workbook(Data=[[], [], ["My posts"], names, *rows]))
    assert loaded.dataset.source.drop(ROW_INDEX_COLUMN).collect().rows() == rows
    assert loaded.format_times("time") == ["2024-03-05 09:30:00", "2024-03-06 10:00:00"]


def test_column_with_conflicting_types_becomes_text(load):
    book = build_workbook(A=[["text", "x"], ["a", 5]], B=[["text", "x"], ["b", date(2024, 3, 5)]])
    assert load(book).dataset.source.collect()["x"].to_list() == ["5", "2024-03-05"]


@pytest.mark.parametrize("copies", [1, 2])
def test_source_preserves_parquet_structs_and_lists(load, copies):
    frame = pl.DataFrame({"text": ["good"], "tags": [[1, 2]], "user": [{"username": "ann"}]})
    frame.write_parquet(saved := io.BytesIO())
    loaded = load([Upload(f"{n}.parquet", saved.getvalue()) for n in range(copies)])
    source = loaded.dataset.source.collect()
    assert_frame_equal(source.select(frame.columns), pl.concat([frame] * copies))
    assert loaded["author"] == ["ann"] * copies
    assert_frame_equal(reload_dataset(loaded.dataset, ReadOptions()).rows.collect(), loaded.rows)


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_series_is_read_as_one_column(load, series):
    assert load(series(["good", "bad"]))["text"] == ["good", "bad"]


@pytest.mark.parametrize("source", [5, None, {"text": ["good"]}, [["good"]]])
def test_unsupported_objects_are_rejected(load, source):
    with pytest.raises(InvalidInputError, match="cannot be read as a table"):
        load(source)


def test_directory_of_price_files_with_different_layouts(load, tmp_path):
    (tmp_path / "brk.b.csv").write_text("Date,Close\n2024-03-25,400\n")
    (tmp_path / "history_acme_daily.csv").write_text("Date,Close/Last\n03/25/2024,$10\n")
    (tmp_path / "nasdaq_com_TSLA.csv").write_text("Date,Close\n2024-03-25,170\n")
    loaded = load(tmp_path, known_subjects=["ACME", "TSLA"])
    assert loaded.rows.select("subject", "close").rows() == [
        ("BRK-B", 400),
        ("ACME", 10),
        ("TSLA", 170),
    ]
    assert (
        loaded.dataset.source.collect()[ROW_INDEX_COLUMN].to_list()
        == loaded[ROW_INDEX_COLUMN]
        == [0, 1, 2]
    )


def test_monthly_files_share_subject_and_day_order(load):
    march = Upload("acme_march.csv", b"id,date,text\n1,03/03/2024,good\n2,04/03/2024,fine\n")
    april = Upload("acme_april.csv", b"id,date,text\n1,25/04/2024,bad\n")
    loaded = load([march, april])
    assert loaded["subject"] == ["acme"] * 3
    assert [time[:10] for time in loaded.format_times("time")] == [
        "2024-03-03",
        "2024-03-04",
        "2024-04-25",
    ]


def test_yfinance_multiindex_frame_is_unpivoted(load):
    columns = pd.MultiIndex.from_product([["Close", "Volume"], ["ACME", "BETA"]])
    frame = pd.DataFrame([[10.0, 20.0, 1, 2]], pd.to_datetime(["2024-03-05"]), columns)
    assert load(frame).rows.select("subject", "close").rows() == [("ACME", 10), ("BETA", 20)]


def test_preview_succeeds_without_required_role():
    upload = Upload("a.csv", b"when,code\n03/04/2024,x\n")
    with pytest.raises(MissingRoleError, match=r"No text column.*when and code.*`columns`"):
        read_dataset(upload)
    preview = preview_table(upload)
    assert (preview.columns, preview.rows.height, dict(preview.roles)) == (
        ("when", "code"),
        1,
        {"time": "when"},
    )
    options = ReadOptions(columns={"text": "CODE", "time": None})
    assert read_dataset(upload, options=options).roles == {"text": "code"}


def test_on_disk_table_outlives_file_and_dataset(load, tmp_path, monkeypatch):
    (path := tmp_path / "a.csv").write_text(CSV)
    small = load(path).rows
    monkeypatch.setattr(temporary_storage, "MAX_IN_MEMORY_BYTES", 0)
    rows = read_dataset(path).rows
    path.unlink()
    gc.collect()
    assert rows.collect().equals(small)


def build_sparse_workbook():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ1000000"] = "text", "x"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


BOMB = b"text\n" + b"a\n" * limits.RATIO_CHECK_THRESHOLD_BYTES
REJECTED_INPUTS = {
    "gzip_bomb": (lambda: gzip.compress(BOMB), "200 times"),
    "zip_bomb": (lambda: build_zip(a_dot_csv=BOMB), "200 times"),
    "zstd_bomb": (lambda: zstandard.compress(BOMB), "200 times"),
    "deep_lists": (lambda: "[" * 100_000, "32 levels"),
    "deep_objects": (lambda: '{"a":' * 40 + "1" + "}" * 40, "32 levels"),
    "deep_cell": (lambda: '{"text":"a","b":' + "[" * 40 + "]" * 40 + "}", "32 levels"),
    "deep_xml": (lambda: '<?xml version="1.0"?>' + "<a>" * 100, "32 levels"),
    "xml_entities": (lambda: '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
    "wide_csv": (lambda: "text," + ",".join(f"c{i}" for i in range(2001)) + "\n", "2,000 columns"),
    "wide_json": (lambda: json.dumps({f"c{i}": 1 for i in range(2001)}), "2,000 columns"),
    "sparse_workbook": (build_sparse_workbook, "cells"),
    "truncated_xml": (lambda: '<?xml version="1.0"?><a><text>b', "not valid XML"),
    "truncated_gzip": (lambda: gzip.compress(CSV.encode())[:-20], "damaged"),
    "truncated_json": (lambda: '[{"text": "a"},\n{"te', "line 2"),
    "picture": (lambda: b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a table"),
    "empty": (lambda: "", "no rows|empty"),
    "header_only": (lambda: "text,date\n", "no rows"),
    "bad_dates": (lambda: "Date,Close\nsoon,1\n", "dates could not be read.*soon"),
}


@pytest.mark.parametrize("case", REJECTED_INPUTS)
def test_rejection_messages_name_cause(load, case):
    build_content, cause = REJECTED_INPUTS[case]
    with pytest.raises(InvalidInputError, match=cause):
        load(build_content())


def test_missing_file_and_oversized_upload_are_rejected(load, tmp_path, monkeypatch):
    with pytest.raises(InvalidInputError, match="no file or folder"):
        read_dataset(tmp_path / "absent.csv")
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 10)
    with pytest.raises(InvalidInputError, match="upload limit"):
        load(CSV)


def test_record_with_nested_lists_is_one_row(load):
    records = [{"stars": 4, "items": []}, {"stars": 2, "text": None, "comments": [{"text": "x"}]}]
    assert load("\n".join(map(json.dumps, records)))["rating"] == [4, 2]


def test_short_cp1252_file_is_not_detected_as_utf16(load):
    assert load("text\nŒuvre “x” – 5€\n".encode("cp1252"))["text"] == ["Œuvre “x” – 5€"]


def test_workbook_date_and_time_cells_are_combined(load):
    rows = [["Date", "Time", "Text"], [datetime(2024, 3, 5), datetime.min.time().replace(21), "a"]]
    assert load(build_workbook(Data=rows)).format_times("time") == ["2024-03-05 21:00:00"]
