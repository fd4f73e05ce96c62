import csv
import io
import json
from datetime import UTC, date, datetime

import numpy as np
import openpyxl
import polars as pl
import pytest

from ewom_core.errors import InvalidInputError
from ewom_core.export import tables
from ewom_core.export.files import write_table
from ewom_core.export.html import to_html
from ewom_core.export.json_document import to_json
from ewom_core.results import Result, Verdict

FORMULAS = ["=1+1", " =A1", "@SUM(A1)", "+cmd|' /C calc'!A0", '-1+HYPERLINK("http://x")']
ORDINARY = [
    "@airline thanks",
    "- fine",
    "-5",
    "<b>bold</b>",
    "$A/$B",
    "{=1+1}",
    "http://example.com",
]


def round_trip_csv(values, **options):
    buffer = io.BytesIO()
    tables.write_csv(pl.LazyFrame({"=head": values}), buffer, **options)
    return [row[0] for row in csv.reader(io.StringIO(buffer.getvalue().decode("utf-8-sig")))]


def test_csv_escapes_only_executable_formulas():
    assert round_trip_csv(FORMULAS + ORDINARY) == [
        "'=head",
        *(f"'{text}" for text in FORMULAS),
        *ORDINARY,
    ]


def test_spreadsheet_csv_also_escapes_formula_prefixes():
    assert round_trip_csv(ORDINARY[:3], for_spreadsheet=True)[1:] == [
        "'@airline thanks",
        "'- fine",
        "-5",
    ]


def test_excel_preserves_text_and_long_ids(tmp_path):
    texts = FORMULAS + ORDINARY
    timestamp = datetime(2024, 3, 5, 14, 30, tzinfo=UTC)
    table = pl.DataFrame(
        {
            "text": texts,
            "id": 1764000000000000001,
            "time": timestamp,
            "day": date(2024, 3, 5),
            "x": np.nan,
        }
    )
    write_table(table.with_columns(tags=pl.lit(["a", "b"])).lazy(), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(c.value, c.data_type, c.hyperlink) for c in sheet["A"][1:]] == [
        (t, "s", None) for t in texts
    ]
    assert [cell.value for cell in sheet[2][1:]] == [
        "1764000000000000001",
        datetime(2024, 3, 5, 14, 30),
        datetime(2024, 3, 5),
        None,
        '["a","b"]',
    ]


def test_a_table_too_large_for_excel_is_refused_and_the_old_file_survives(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_EXCEL_ROWS", 2)
    path = tmp_path / "out.xlsx"
    path.write_text("old")
    with pytest.raises(InvalidInputError, match=r"\.csv or \.parquet"):
        write_table(pl.LazyFrame({"n": [1, 2, 3]}), path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.xlsx", "old")]


MARKUP = "<script>alert(1)</script>"
RESULT = Result(
    "Title",
    Verdict(MARKUP, effect="none"),
    {"rows": pl.DataFrame({"text": [MARKUP], "session": [date(2024, 3, 5)], "x": [np.nan]})},
    {"subjects": [MARKUP]},
    notes=(MARKUP,),
)


def test_html_shows_markup_as_text():
    page = to_html(RESULT)
    assert "<script>" not in page
    assert page.count("&lt;script&gt;") == 5


def test_json_is_strict_with_dates_as_days():
    document = json.loads(to_json(RESULT), parse_constant=pytest.fail)
    assert document["verdict"] == {"effect": "none", "text": MARKUP}
    assert document["tables"] == {"rows": [{"text": MARKUP, "session": "2024-03-05", "x": None}]}


def test_excel_holds_early_dates_as_text_and_infinity_as_an_empty_cell(tmp_path):
    table = pl.LazyFrame({"day": [date(1899, 12, 1), date(2024, 3, 5)], "x": [np.inf, 1.5]})
    write_table(table, tmp_path / "out.xlsx")
    rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows(2, values_only=True)
    assert list(rows) == [("1899-12-01", None), (datetime(2024, 3, 5), 1.5)]


def test_excel_cell_limit_counts_utf16_units_and_names_the_row():
    assert tables.prepare_for_excel(pl.LazyFrame({"text": ["é" * 32_767]})).height == 1
    with pytest.raises(InvalidInputError, match="Row 2 has more than 32,767 characters in “text”"):
        tables.prepare_for_excel(pl.LazyFrame({"id": ["a", "b"], "text": ["", "😊" * 16_384]}))
