"""Unusual layouts give the right rows, and whatever stays unread is reported."""

import json
from datetime import date
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import ewom_core as ewom
from ewom_core.cli.main import main
from ewom_core.data.dataset import ReadOptions, Upload
from ewom_core.data.reader import reload_dataset
from ewom_core.data.readers import nested

CASES_DIRECTORY = Path(__file__).parents[1] / "cases"
FULL_TEXT = "The box was lovely and it came a day early, but it leaked and burned my hand."
TRUNCATED_REPOST = "RT @ann: The box was lovely and it came a day ea…"


def to_json_lines(*records):
    return "\n".join(map(json.dumps, records))


def test_truncated_retweets_are_scored_on_original_text():
    scored = ewom.score(CASES_DIRECTORY / "truncated_retweets.jsonl")
    assert scored["ewom_label"].tolist() == ["negative"] * 4
    assert scored["text"].tolist()[:3] == [f"RT @kettlefan: {scored['text'][3]}"] * 3


def test_only_retweets_take_text_from_includes(load):
    page = {
        "data": [
            {"text": TRUNCATED_REPOST, "referenced_tweets": [{"type": kind, "id": original_id}]}
            | {"id": f"{kind}{original_id}"}
            for kind, original_id in [("retweeted", "1"), ("quoted", "1"), ("retweeted", "2")]
        ],
        "includes": {
            "tweets": [{"id": "1", "text": "The box…", "note_tweet": {"text": FULL_TEXT}}]
        },
    }
    loaded = load(json.dumps(page))
    assert loaded["text"] == [f"RT @ann: {FULL_TEXT}", TRUNCATED_REPOST, TRUNCATED_REPOST]
    assert "unread_records" not in loaded.findings


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"full_text": TRUNCATED_REPOST, "retweeted_status": {"full_text": FULL_TEXT}}),
        json.dumps({"rawContent": TRUNCATED_REPOST, "retweetedTweet": {"rawContent": FULL_TEXT}}),
        json.dumps(
            {
                "text": TRUNCATED_REPOST,
                "retweeted_status": {
                    "text": FULL_TEXT[:60] + "…",
                    "extended_tweet": {"full_text": FULL_TEXT},
                },
            }
        ),
        f'text,retweet_text\n{TRUNCATED_REPOST},"{FULL_TEXT}"\n',
    ],
)
def test_truncated_repost_is_completed_from_its_own_row(load, content):
    assert load(content)["text"] == [f"RT @ann: {FULL_TEXT}"]


def test_cyrillic_code_page_is_decoded(load):
    assert set(load(CASES_DIRECTORY / "cp1251.csv")["subject"]) == {"Липа"}


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Le café était très bon mais le service était déplorable"),
        ("cp1252", "It cost £5 and was fine"),
        ("cp1252", "déjà vu ça"),
        ("shift_jis", "とても良いホテルでした。部屋がきれいで、朝食もおいしかったです。"),
        ("gb18030", "这家酒店非常好。房间很干净。早餐也很好吃。"),
        ("mac_roman", "Le café était très bon mais le service était déplorable"),
        ("mac_roman", "It’s a “great” café"),
    ],
)
def test_code_pages_are_decoded(load, encoding, text):
    assert load(f"text\n{text}\n".encode(encoding))["text"] == [text]


def test_corrupt_byte_does_not_make_utf8_a_code_page(load):
    texts = [f"It’s the best café that we have found in town, visit {n}" for n in range(50)]
    assert load("\n".join(["text", *texts, "cut"]).encode() + b"\xe9\nlast")["text"][:50] == texts


def test_object_keyed_by_date_is_table(load):
    loaded = load(CASES_DIRECTORY / "keyed_by_date.json")
    assert (loaded.dataset.kind, loaded.rows.height) == ("prices", 260)
    last = loaded.rows.sort("date").select("date", "subject", "close", "volume").row(-1)
    assert last == (date(2024, 1, 16), "ZORB", 50.5, 1000)


PRICES = pd.DataFrame(
    {"Open": [9.0, 10.0], "Close": [10.0, 11.0]}, pd.to_datetime(["2024-03-05", "2024-03-06"])
)
BARS_BY_DATE = {"2024-03-05": {"close": 10}, "2024-03-06": {"close": 11}}
BARS = [{"date": day} | bar for day, bar in BARS_BY_DATE.items()]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(BARS_BY_DATE),
        json.dumps({"status": "ok", "history": BARS_BY_DATE}, indent=1),
        json.dumps({"meta": {"symbol": "ZORB"}, "values": BARS}),
        json.dumps({"ZORB": BARS_BY_DATE}),
        json.dumps({"ZORB": {"2024-03-05": 10, "2024-03-06": 11}}),
        json.dumps({"values": [["Date", "Close"], ["2024-03-05", 10], ["2024-03-06", 11]]}),
        *(
            PRICES.to_json(orient=orient, date_format="iso")
            for orient in ("index", "columns", "split")
        ),
    ],
)
def test_json_price_layouts_give_same_rows(load, content):
    assert load(content, "ZORB.json").rows.select("date", "subject", "close").rows() == [
        (date(2024, 3, 5), "ZORB", 10),
        (date(2024, 3, 6), "ZORB", 11),
    ]


@pytest.mark.parametrize("series", [BARS, BARS_BY_DATE])
def test_object_keyed_by_ticker_gives_each_series(load, series):
    loaded = load(json.dumps({"bars": {"ACME": series, "BOLT": series}}))
    assert (loaded["subject"], loaded["close"]) == (["ACME"] * 2 + ["BOLT"] * 2, [10, 11] * 2)


@pytest.mark.parametrize(
    "wrap", [lambda post: post, lambda post: [post], lambda post: {"reviews": [post]}]
)
def test_keys_of_like_records_become_column(load, wrap):
    loaded = load(json.dumps({"k-1": wrap({"text": "good"}), "k-2": wrap({"text": "bad"})}))
    assert loaded.rows.select("key", "text").rows() == [("k-1", "good"), ("k-2", "bad")]


def test_record_of_like_fields_is_one_row(load):
    record = {"review": {"text": "The soup was cold"}, "reply": {"text": "We are very sorry"}}
    assert load(json.dumps(record)).rows.height == 1


POSTS = [{"id": 1, "text": "The soup was cold"}, {"id": 2, "text": "The bread was good"}]
COMMENTS = [{"body": "I had the same problem"}]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"posts": POSTS, "comments": COMMENTS}, '"comments" (1)'),
        ({"posts": POSTS, "more": {"archive": COMMENTS * 3}}, '"more.archive" (3)'),
        ({"posts": POSTS, "prices": BARS}, '"prices" (2)'),
        ([post | {"replies": COMMENTS} for post in POSTS], '"replies" (2)'),
    ],
)
def test_unread_list_of_records_is_reported(load, document, expected):
    loaded = load(json.dumps(document))
    assert loaded["id"] == ["1", "2"]
    assert expected in loaded.findings["unread_records"].message
    assert loaded.findings["unread_records"].affects_results


def test_lists_of_metadata_are_not_reported(load):
    posts = [post | {"hashtags": [{"text": "soup"}]} for post in POSTS]
    document = {"posts": posts, "links": [{"rel": "next", "href": "/2"}]}
    assert "unread_records" not in load(json.dumps(document)).findings


def test_rows_merged_by_stray_quotes_are_reported(load):
    finding = load(CASES_DIRECTORY / "stray_quote.csv").findings["stray_quote"]
    assert "Lines 2 to 5 of stray_quote.csv look like 4 rows" in finding.message
    assert finding.affects_results


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_merged_line_numbers_count_titles_blanks_and_line_breaks(load, separator, line_ending):
    content = (
        'Export\n\nbrand,text\nAcme,"On two\nlines"\n\nBolt,"Best ever\nAcme,It is 6"\nBolt,ok\n'
    )
    loaded = load(content.replace(",", separator).replace("\n", line_ending))
    assert "Lines 7 to 8 of" in loaded.findings["stray_quote"].message


@pytest.mark.parametrize(
    "text", ["Good, cheap\nfast, small, light\nand, well made", "Good, cheap, and fast\n"]
)
def test_multiline_text_with_commas_is_not_reported(load, text):
    loaded = load(f'id,text,brand\n1,"{text}",Acme\n')
    assert "stray_quote" not in loaded.findings


def test_type_and_flag_rows_are_header(load):
    loaded = load(CASES_DIRECTORY / "three_header_rows.tab")
    assert loaded.dataset.audit.rows_read == 3
    assert loaded["text"][0] == "The staff were lovely and quick"
    assert "2 lines" in loaded.findings["header_rows"].message


SURVEY_HEADER = [
    ["StartDate", "Q1"],
    ["Start Date", "Tell us what you thought of your last visit"],
    ['{"ImportId":"startDate"}', '{"ImportId":"QID1_TEXT"}'],
]
SURVEY_ROWS = [["2024-03-05 10:00:00", "The soup was cold"], ["2024-03-06 10:00:00", "It was good"]]


@pytest.mark.parametrize(
    "header",
    [SURVEY_HEADER, SURVEY_HEADER[:2], [["date", "text"], ["datetime", "string"]]],
)
def test_rows_that_describe_columns_are_header(load, header, tmp_path):
    pd.DataFrame(header + SURVEY_ROWS).to_csv(tmp_path / "a.csv", index=False, header=False)
    book = openpyxl.Workbook()
    for row in header + SURVEY_ROWS:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    for name in ("a.csv", "a.xlsx"):
        assert load(tmp_path / name)["text"] == ["The soup was cold", "It was good"]


@pytest.mark.parametrize("first_row", ["unknown,N/A,First", ",,time", "soon,five,date"])
def test_first_row_with_missing_values_is_data(load, first_row):
    loaded = load(f"date,stars,text\n{first_row}\n2024-03-05,4,good\n2024-03-06,2,bad\n")
    assert loaded.rows.height == 3


def test_headerless_candles_are_prices(load):
    loaded = load(CASES_DIRECTORY / "ZORBUSDT-1d-2025-01.csv")
    assert loaded["close"] == list(range(101, 111))
    assert (
        loaded["date"] == pl.date_range(date(2024, 12, 27), date(2025, 1, 5), eager=True).to_list()
    )
    assert loaded["volume"] == [1000.5] * 10


@pytest.mark.parametrize(
    "content",
    [
        "2024.03.05,00:00,10,13,9,12,500\n2024.03.06,00:00,12,14,10,11,600\n",
        "ZORB;20240305;10,0;13,0;9,0;12,0;500\nZORB;20240306;12,0;14,0;10,0;11,0;600\n",
        "1709596800,10,12,13,9,500\n1709683200,12,11,14,10,600\n",
        "2024-03-05,10,13,9,12,11.5,500\n2024-03-06,12,14,10,11,10.5,600\n",
        "[[1709596800,9,13,10,12,500],[1709683200,10,14,12,11,600]]",
    ],
)
def test_candle_order_is_inferred_from_high_and_low(load, content):
    assert load(content, "ZORB.csv").rows.select("date", "open", "close", "volume").rows() == [
        (date(2024, 3, 5), 10, 12, 500),
        (date(2024, 3, 6), 12, 11, 600),
    ]


def test_headerless_numbers_without_range_are_not_prices(load):
    with pytest.raises(ewom.errors.MissingRoleError):
        load("2024-03-05,1,2,3,4\n2024-03-06,4,1,2,3\n2024-03-07,2,4,3,1\n", kind="prices")


def test_each_ticker_column_is_series(load):
    rows = load(CASES_DIRECTORY / "wide_prices.csv").rows
    assert rows.group_by("subject").len()["len"].to_list() == [50] * 5
    first_closes = rows.filter(date=date(2023, 1, 3))["close"]
    assert sorted(first_closes) == [1.1475, 20, 49, 91.8, 3672]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Date,^FTSE,VOD.L", {"^FTSE", "VOD.L"}),
        ("Date,7203.T,6758.T", {"7203.T", "6758.T"}),
        (",HD,LOW", {"HD", "LOW"}),
        ("Date,ACME.Close,BOLT.Close", {"ACME", "BOLT"}),
        ("Date,Adj Close_ACME,Adj Close_BOLT", {"ACME", "BOLT"}),
    ],
)
def test_ticker_headings_are_recognized(load, header, expected):
    loaded = load(f"{header}\n2024-03-05,10,20\n2024-03-06,11,21\n")
    assert (set(loaded["subject"]), sorted(loaded["close"])) == (expected, [10, 11, 20, 21])


def test_upper_case_field_names_are_not_tickers(load):
    assert load("DATE,CLOSE,VWAP\n2024-03-05,10,20\n", "ZORB.csv")["subject"] == ["ZORB"]
    assert load("DATE,TICKER,NETSOLD\n2024-03-05,ZORB,20\n")["sales"] == [20]


def test_scored_json_keeps_numbers_and_booleans(tmp_path):
    output_path = tmp_path / "scored.parquet"
    arguments = [CASES_DIRECTORY / "typed_values.jsonl", "--model", "fast", "-o", output_path]
    assert CliRunner().invoke(main, ["score", *map(str, arguments)]).exit_code == 0
    rows = pl.read_parquet(output_path).to_dicts()
    assert repr([[row[key] for key in ("id", "likes", "price", "ok")] for row in rows]) == repr(
        [[1764000000000000123, 12, 1.5, True], [1764000000000000124, 3, 2.5, False]]
    )


@pytest.mark.parametrize("extra_field", [{}, {"user": {"name": "ann"}}], ids=["flat", "nested"])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, None], [1, None]),
        ([1, 2.5], [1.0, 2.5]),
        ([True, None], [True, None]),
        (["7", "8"], ["7", "8"]),
        ([7, "08"], ["7", "08"]),
        ([1, True], ["1", "true"]),
        ([2**63, 1], [str(2**63), "1"]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([2**60 + 1, None], [str(2**60 + 1), None]),
    ],
)
def test_json_column_is_typed_only_without_loss(load, monkeypatch, extra_field, values, expected):
    monkeypatch.setattr(nested, "_BLOCK_BYTES", 1)
    records = [{"text": f"post {n}", "x": value} | extra_field for n, value in enumerate(values)]
    assert repr(load(to_json_lines(*records)).dataset.source.collect()["x"].to_list()) == repr(
        expected
    )


def test_json_column_stays_text_if_another_file_has_text(load):
    files = [Upload("a.jsonl", b'{"text":"a","x":1,"y":1}'), Upload("b.csv", b"text,x\nb,007\n")]
    assert load(files).dataset.source.select("x", "y").collect().rows() == [("1", 1), ("007", None)]


def test_typed_json_reloads_to_same_roles(load):
    loaded = load(CASES_DIRECTORY / "typed_values.jsonl")
    reloaded = reload_dataset(loaded.dataset, ReadOptions()).rows.collect()
    assert_frame_equal(*(rows.select(*loaded.dataset.roles) for rows in (reloaded, loaded.rows)))
