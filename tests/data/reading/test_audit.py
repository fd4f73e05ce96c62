"""The audit flags defects, leaves valid data unchanged and accounts for every row."""

import contextlib
import gzip
import io
import json
from datetime import date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ewom_core.data.dataset import ROW_INDEX_COLUMN, SPLIT_FLAG_COLUMN
from ewom_core.data.summaries import inspect_dataset
from ewom_core.errors import EwomError

START = datetime(2024, 1, 1, 9, 30, 5)


def build_posts(**texts):
    """Return 40 daily posts for each keyword, whose name is the subject."""
    rows = [
        (
            START + timedelta(days=day),
            subject.replace("_", " "),
            f"{text} is in the news, day {day}",
        )
        for subject, text in texts.items()
        for day in range(40)
    ]
    return pl.DataFrame(rows, ["date", "subject", "text"], orient="row")


def build_prices(closes, *, step=1, **columns):
    days = [date(2024, 3, 4) + timedelta(days=i * step) for i in range(len(closes))]
    return pl.DataFrame({"date": days, "ticker": "ACME", "close": closes} | columns, strict=False)


@pytest.mark.parametrize("table", ["text\ngood\n\nbad\n", "n,text\n1,good\n2,nan\n3,bad\n"])
def test_missing_text_is_reported_and_dropped(load, table):
    loaded = load(table)
    assert (loaded["text"], loaded.counts["no_text"]) == (["good", "bad"], 1)
    assert loaded.dataset.source.collect().height == 3


def test_title_or_rating_retains_row_without_text(load):
    loaded = load("title,text,stars\nGood news,[removed],\n,,4\n,[deleted],\n")
    assert (loaded["text"], loaded["title"]) == (["Good news", None], [None, None])
    assert (loaded.counts["rating_only"], loaded.counts["removed"]) == (1, 1)


def test_duplicates_share_id_and_subject(load):
    table = "id,brand,author,text\n" + "7,A,ann,Great\n" * 3 + "7,B,ann,Great\n8,A,bob,Great\n"
    loaded = load(table)
    assert (loaded[ROW_INDEX_COLUMN], loaded.counts["duplicates"]) == ([0, 3, 4], 2)
    assert loaded.findings["duplicates"].examples[ROW_INDEX_COLUMN].to_list() == [1, 2]
    assert load(table, **loaded.findings["duplicates"].fixes[0].changes).rows.height == 5


@pytest.mark.parametrize(
    ("rows", "expected_count"),
    [
        ("C1,2024-03-01,Great visit,5\nC1,2024-04-01,Awful visit,1", 2),
        ("C1,2024-03-01,Great lunch,5\nC1,2024-03-01,Awful dinner,1", 2),
        ("1001,2024-03-01,,5\n1001,2024-04-01,,1\n1001,2024-05-01,,1", 3),
        ("C1,2024-03-01,Great visit,5\nC1,2024-03-02,Great visit,5", 2),
        ("C1,2024-03-01 10:11,Great visit,5\nC1,2024-03-01 10:11,Great vi…,5", 1),
    ],
)
def test_repeated_id_with_different_time_and_content_is_not_duplicate(load, rows, expected_count):
    assert load(f"ID,Date,Review,Rating\n{rows}\n").rows.height == expected_count


def test_without_ids_only_distinctive_copies_are_duplicates(load):
    assert load("date,text\n2024-03-05,Great\n2024-03-05,Great\n").rows.height == 2
    assert (
        load("date,text\n2024-03-05 10:11:12,Great\n2024-03-05 10:11:12,Great\n").rows.height == 1
    )


def test_rounded_ids_do_not_merge_posts(load):
    loaded = load("id,date,text\n1.764E+18,2024-03-05,good\n1.764E+18,2024-03-05,bad\n")
    assert (loaded["text"], loaded.counts["rounded_ids"]) == (["good", "bad"], 2)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("reposts", "RT @ann: good news"),
        ("cashtag_spam", "$A $B $C $D join now"),
        ("garbled", "itâ€™s a cafÃ©"),
        ("not_english", "Die Lieferung ist leider nicht gekommen und ich warte"),
        ("not_english", "$ACME 株価が上がった"),
    ],
)
def test_optional_findings_drop_rows_only_after_fix(load, code, text):
    table = pl.DataFrame({"text": [text, "We flew to Los Angeles and Las Vegas 😀, très bien"]})
    finding = load(table).findings[code]
    assert (finding.rows, finding.left_out) == (1, False)
    assert load(table, **finding.fixes[0].changes)[ROW_INDEX_COLUMN] == [1]


def test_text_over_length_limit_is_dropped(load):
    loaded = load("text\nshort\n" + "Lovely room. " * 400 + "\n" + "a " * 60_000)
    assert (loaded.rows.height, loaded.counts["too_long"]) == (2, 1)


@pytest.mark.parametrize(
    ("texts", "filed_subject", "actual_subject"),
    [
        ({"ACME": "$ACME, like $ZED,", "MIST": "$ZED"}, "MIST", "ZED"),
        ({"Acme": "@AcmeAir", "Big_Sky": "@bigsky", "Dart": "@JetRed"}, "Dart", "JetRed"),
    ],
)
def test_misfiled_subject_is_dropped_until_restored_or_renamed(
    load, texts, filed_subject, actual_subject
):
    loaded = load(build_posts(**texts))
    finding = loaded.findings["misfiled"]
    assert (finding.rows, finding.left_out, finding.affects_results) == (40, True, True)
    assert filed_subject not in loaded["subject"]
    rename, restore = (load(build_posts(**texts), **fix.changes) for fix in finding.fixes)
    assert (rename["subject"].count(actual_subject), "misfiled" in rename.findings) == (40, False)
    assert restore["subject"].count(filed_subject) == 40


@pytest.mark.parametrize(
    "texts",
    [
        {"ACME": "$ACME", "BETA": "$ACME $BETA $ZED $Q"},
        {"ACME": "$ACME", "GOOGL": "$GOOG", "META": "$FB", "NIKE": "$NKE", "TSLA": "@elon"},
        {"Acme": "@acme", "Beta": "@beta", "British_Airways": "@BA_help", "Apple": "$AAPL"},
        {"Acme": "@first_help", "Beta": "@second_help"},
    ],
)
def test_correctly_assigned_subjects_are_not_flagged(load, texts):
    assert not {"misfiled", "maybe_misfiled"} & set(load(build_posts(**texts)).findings)


def test_single_subject_is_flagged_not_dropped(load):
    loaded = load(build_posts(MIST="$ZED"))
    assert (loaded.rows.height, loaded.counts["maybe_misfiled"]) == (40, 40)


def test_subjects_with_shared_posts_are_flagged(load):
    finding = load(build_posts(Acme="the same", Beta="the same", Zed="another")).findings[
        "shared_posts"
    ]
    assert (finding.rows, "Acme with Beta" in finding.message) == (80, True)


def test_coverage_gap_is_reported(load):
    table = build_posts(Acme="Acme").filter(~pl.col("date").dt.ordinal_day().is_between(11, 26))
    assert "Acme between 2024-01-10 and 2024-01-27" in load(table).findings["gaps"].message


@pytest.mark.parametrize("closes", [[400, 404, 101], [10, 10.1, 99, 100], [50, 51, 25.8, 26]])
def test_unadjusted_split_is_flagged_not_adjusted(load, closes):
    loaded = load(build_prices(closes))
    assert (loaded["close"], loaded[SPLIT_FLAG_COLUMN][:3]) == (closes, [False, False, True])
    assert not any(
        load(build_prices(closes), **loaded.findings["splits"].fixes[0].changes)[SPLIT_FLAG_COLUMN]
    )


@pytest.mark.parametrize(
    "table",
    [
        build_prices([100, 101, 50, 49], volume=[10, 11, 300, 120]),
        build_prices([100, 101, 50, 49], open=[100, 100, 95, 50]),
        build_prices([100, 101, 40, 41]),
        build_prices([39, 43, 65, 77, 148, 347, 193, 325, 225, 90, 92]),
        build_prices([20, 20, 40, 40]),
    ],
)
def test_crash_or_squeeze_is_not_flagged_as_split(load, table):
    loaded = load(table)
    assert (loaded.rows.height, any(loaded[SPLIT_FLAG_COLUMN])) == (table.height, False)
    assert any(load(table, **loaded.findings["price_jumps"].fixes[0].changes)[SPLIT_FLAG_COLUMN])


def test_adjusted_close_is_preferred_and_shows_no_split(load):
    table = build_prices([400, 404, 101], high=[401, 405, 102], low=[399, 400, 100])
    loaded = load(table.with_columns(pl.Series("Adj Close", [100, 101, 101])))
    assert (loaded["close"], loaded.findings) == ([100, 101, 101], {})


def test_impossible_prices_are_dropped(load):
    table = build_prices([10, 0, 10.2, -1, 10.1, 1010, 10.3])
    assert load(table)["close"] == [10, 10.2, 10.1, 10.3]
    assert load(table, restore=("impossible_prices",)).rows.height == 7


@pytest.mark.parametrize(("step", "period"), [(7, "weekly"), (30, "monthly")])
def test_weekly_and_monthly_prices_are_detected(load, step, period):
    assert period in load(build_prices([10, 11, 12, 13], step=step)).findings["not_daily"].message


def test_intraday_prices_are_detected(load):
    assert "not_daily" in load(build_prices([10, 11, 12, 13, 14, 15], step=0)).findings


def test_forward_filled_days_are_dropped(load):
    assert load(build_prices([10, 11, 11, 11], volume=[5, 6, None, 7]))[ROW_INDEX_COLUMN] == [
        0,
        1,
        3,
    ]


MESSY = """id,date,text,stars,sentiment,likes,note
1764000000000000001,2024-03-05,$ACME &amp;lt; $beta,8,Bullish,"1,200",a
2,2024-03-06T00:00:00Z,RT @ann: no tag,3,,,
3,,$ACME again,,bearish,2,c
"""


@pytest.mark.parametrize("table", [MESSY, build_prices([400, 404, 101]).write_csv()])
@pytest.mark.parametrize("method", ["write_csv", "write_parquet", "write_ndjson", "to_pandas"])
def test_tidy_table_round_trips(load, table, method):
    tidy = load(table).rows
    if method == "to_pandas":
        saved = tidy.to_pandas()
    else:
        getattr(tidy, method)(file := io.BytesIO())
        saved = file.getvalue()
    reloaded = load(saved, time_zone="Asia/Tokyo").rows
    assert reloaded.drop(ROW_INDEX_COLUMN).schema == tidy.drop(ROW_INDEX_COLUMN).schema
    assert reloaded.drop(ROW_INDEX_COLUMN).rows() == tidy.drop(ROW_INDEX_COLUMN).rows()


def test_fingerprint_depends_on_content_and_options(load):
    loads = [
        load(MESSY),
        load(MESSY),
        load(MESSY + "4,,more,,,,\n"),
        load(MESSY, leave_out=("reposts",)),
    ]
    fingerprints = [loaded.dataset.fingerprint for loaded in loads]
    assert (fingerprints[0] == fingerprints[1], len(set(fingerprints))) == (True, 3)


def test_inspection_reports_row_counts(load):
    result = inspect_dataset(load("id,text\n1,good\n1,good\n2,\n").dataset)
    assert "3 rows" in result.verdict.text
    assert "1 kept and 2 left out" in result.verdict.text
    assert result.frames["roles"].rows() == [("text", "text"), ("id", "id")]
    assert {"code", "rows", "message"} <= set(result.frames["findings"].columns)


def build_rows_strategy(*columns):
    return st.lists(st.tuples(*map(st.sampled_from, columns)), max_size=25)


DAYS = ["2024-03-04", "2024-03-05 10:11:12", "25/03/2024", "", "soon"]
TEXTS = ["good", "$A and $B", "$A $B $C $D", "RT @a: $A", "", "[deleted]", "a,b", 'a 5" fan']
POSTS = build_rows_strategy(["1", "2", "1.7E+18", ""], TEXTS, DAYS, ["", "4", "x"])
PRICES = build_rows_strategy(["A", "b", ""], DAYS, ["10", "40", "0", "", "x"])
CODES = st.sets(st.sampled_from(["duplicates", "reposts", "cashtag_spam", "impossible_prices"]))


@given(
    st.one_of(
        st.tuples(st.just("id,text,date,stars\n9,fine,2024-03-01,5\n"), POSTS, st.just("posts")),
        st.tuples(st.just("ticker,date,close\nZ,2024-03-01,5\n"), PRICES, st.just("prices")),
    ),
    CODES,
    CODES,
)
def test_rows_read_equal_rows_kept_plus_rows_dropped(load, table, restore, leave_out):
    start, rows, kind = table
    text = start + "".join(",".join(row) + "\n" for row in rows)
    loaded = load(text, kind=kind, restore=tuple(restore), leave_out=tuple(leave_out))
    audit = loaded.dataset.audit
    assert audit.rows_read == len(rows) + 1 == loaded.dataset.source.collect().height
    assert audit.rows_kept == loaded.rows[ROW_INDEX_COLUMN].n_unique()
    assert audit.rows_read == audit.rows_kept + sum(
        finding.rows for finding in audit.findings if finding.left_out
    )


SEEDS = [
    MESSY.encode(),
    MESSY.encode("utf-16"),
    gzip.compress(MESSY.encode(), mtime=0),
    b"Price,Close,Open\nTicker,A,A\nDate,,\n03/25/2024,1.5,2\n03/26/2024,1.6,2\n",
    json.dumps(
        {"data": [{"id": 1, "text": "$A up", "date": 1711416600, "user": {"a": [1]}}]}
    ).encode(),
]
PIECES = st.binary(max_size=3) | st.sampled_from([c.encode() for c in '",;\n\r\t{}[]:$*^\\9é '])


@settings(max_examples=120)
@given(
    st.sampled_from(SEEDS),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 9), PIECES), max_size=5),
)
def test_corrupt_files_load_or_raise_user_error(load, content, edits):
    for offset, length, piece in edits:
        content = content[:offset] + piece + content[offset + length :]
    with contextlib.suppress(EwomError):
        loaded = load(content)
        assert loaded.rows[ROW_INDEX_COLUMN].n_unique() == loaded.dataset.audit.rows_kept > 0
