"""Input above the memory limit gives the same result, and leaves no temporary file."""

import errno
import gc
import gzip
import json
import os
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from ewom_core.data.cleaning.duplicates import (
    count_distinct,
    flag_all_duplicates,
    flag_later_duplicates,
)
from ewom_core.data.limits import MB
from ewom_core.data.reader import read_dataset
from ewom_core.data.readers import archives, nested, parquet, temporary_storage
from ewom_core.data.readers.json_lines import parse_flat_json_lines
from ewom_core.errors import InvalidInputError


def raise_disk_full(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def build_posts(day):
    return pl.DataFrame(
        {
            "id": [f"17000000{day:02}{n}" for n in (1, 2, 2, 3)],
            "time": f"2024-03-{day % 28 + 1:02} 10:00:07",
            "text": [f"$ACME and $BOLT on day {day}", "$ACME again", "$ACME again", None],
        }
    )


@pytest.fixture
def temporary_root(tmp_path, monkeypatch):
    monkeypatch.setenv("EWOM_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "scratch"


@pytest.fixture
def input_directory(tmp_path):
    """Forty-two files in three formats and two alternating layouts."""
    (input_directory := tmp_path / "posts").mkdir()
    for day in range(42):
        table = build_posts(day).with_columns(likes=day) if day % 2 else build_posts(day)
        suffix, write = [
            ("csv", table.write_csv),
            ("jsonl", table.write_ndjson),
            ("parquet", table.write_parquet),
        ][day % 3]
        write(input_directory / f"{day:02}.{suffix}")
    return input_directory


def test_directory_on_disk_reads_as_in_memory(input_directory, temporary_root, monkeypatch):
    in_memory = read_dataset(input_directory)
    monkeypatch.setattr(temporary_storage, "MAX_IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(parquet, "_MAX_ROW_GROUP_BYTES", 0)
    on_disk = read_dataset(input_directory)
    assert (on_disk.audit, on_disk.fingerprint) == (in_memory.audit, in_memory.fingerprint)
    assert (on_disk.audit.rows_read, on_disk.audit.rows_kept) == (168, 84)
    assert_frame_equal(on_disk.rows, in_memory.rows)
    assert_frame_equal(on_disk.source, in_memory.source)
    assert on_disk.source.collect()["ewom_row"].to_list() == list(range(168))


def test_killed_process_files_are_deleted_and_live_files_preserved(temporary_root, tmp_path):
    code = (
        "from ewom_core.data.readers.temporary_storage import TemporaryStorage; "
        "storage = TemporaryStorage(); storage.allocate_file_path().write_text('x'); "
        "print(flush=True); input()"
    )
    (compressed := tmp_path / "a.csv.gz").write_bytes(
        gzip.compress(build_posts(1).write_csv().encode())
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        process.stdout.readline()
        read_dataset(compressed)
        assert [path.read_text() for path in temporary_root.glob("*/*")] == ["x"]
        process.kill()
    read_dataset(compressed)
    assert list(temporary_root.iterdir()) == []


@pytest.mark.parametrize(
    "derive",
    [
        lambda dataset: dataset.rows.filter(pl.col("subject") == "ACME").select("text"),
        lambda dataset: dataset.source.join(dataset.rows.select("ewom_row"), on="ewom_row"),
    ],
)
def test_temporary_files_live_as_long_as_derived_query(
    input_directory, temporary_root, monkeypatch, derive
):
    expected = derive(read_dataset(input_directory)).collect()
    monkeypatch.setattr(temporary_storage, "MAX_IN_MEMORY_BYTES", 0)
    query = derive(read_dataset(input_directory))
    query = query.select(query.collect_schema().names())  # Resolving the plan caches it.
    gc.collect()
    read_dataset(build_posts(1))  # Deletes stale directories, which this one must not be.
    # Each file is in the plan, so intermediate tables are deleted and no callback runs on rows.
    plan, paths = query.explain(), list(temporary_root.glob("*/*"))
    assert paths
    assert all(path.name in plan for path in paths)
    assert "python_udf" not in plan
    assert_frame_equal(query.collect(), expected, check_row_order=False)
    del query
    gc.collect()
    assert list(temporary_root.iterdir()) == []


def test_batch_iterator_keeps_temporary_files_alive(temporary_root, input_directory, monkeypatch):
    monkeypatch.setattr(temporary_storage, "MAX_IN_MEMORY_BYTES", 0)
    batches = read_dataset(input_directory).source.collect_batches(lazy=True)
    gc.collect()
    assert sum(batch.height for batch in batches) == 168


def test_temporary_files_are_deleted_at_exit(temporary_root, tmp_path):
    build_posts(1).write_csv(path := tmp_path / "a.csv")
    code = (
        "import sys; from ewom_core.data import reader; "
        "from ewom_core.data.readers import temporary_storage; "
        "temporary_storage.MAX_IN_MEMORY_BYTES = 0; dataset = reader.read_dataset(sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", code, path], check=True)
    assert list(temporary_root.iterdir()) == []


def test_undeletable_files_are_deleted_by_next_read(temporary_root, input_directory, monkeypatch):
    """Windows refuses to delete a file that is open."""

    def raise_permission_error(*_, **__):
        raise PermissionError

    monkeypatch.setattr(temporary_storage, "MAX_IN_MEMORY_BYTES", 0)
    dataset = read_dataset(input_directory)
    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", raise_permission_error)
        del dataset
        gc.collect()
    assert list(temporary_root.glob("*/*"))
    read_dataset(build_posts(1))
    assert list(temporary_root.iterdir()) == []


def test_full_disk_is_reported_as_cause(temporary_root, tmp_path, monkeypatch):
    build_posts(1).write_csv(path := tmp_path / "a.csv")
    monkeypatch.setattr(temporary_storage, "MAX_IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(pl.LazyFrame, "sink_parquet", raise_disk_full)
    with pytest.raises(InvalidInputError, match=r"disk is full.*EWOM_CACHE_DIR"):
        read_dataset(path)


def test_full_disk_during_decompression_is_reported_as_cause(temporary_root, tmp_path, monkeypatch):
    (compressed := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"text\nhello"))
    monkeypatch.setattr(archives, "_copy_stream", raise_disk_full)
    with pytest.raises(InvalidInputError, match="disk is full"):
        read_dataset(compressed)
    assert list(temporary_root.iterdir()) == []


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "café £5"), ("utf-8", "é😊" * 40), ("utf-16", "😊" * 40)]
)
def test_encoding_is_detected_from_late_non_ascii_text(load, encoding, word):
    filler = ["plain words." * 100] * (MB // 1000) if encoding == "cp1252" else []
    texts = [*filler, *[f"a {word}"] * (MB // 100)]
    assert load("\n".join(["text", *texts]).encode(encoding))["text"] == texts


CELLS = st.one_of(
    st.text(max_size=8).map(json.dumps),
    st.text('",:{}\\ 1.5ab', max_size=12).map(lambda text: json.dumps(text, ensure_ascii=False)),
    st.sampled_from(["1.50", "-0", "1e5", "4", "true", "null", "NaN", "12345678901234567890123"]),
    st.sampled_from(['"\\ud83d"', "[1]", '{"c": 2.0}', "01", '",\\"a\\": 1.0"']),
)
LINES = st.dictionaries(st.sampled_from(["a", "b", "é", ":"]), CELLS).map(
    lambda cells: ", ".join(f"{json.dumps(name)}: {cell}" for name, cell in cells.items())
)


@given(st.lists(LINES, min_size=1, max_size=4))
def test_polars_and_python_json_lines_parsers_agree(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "lines.jsonl"
    path.write_text('{"text": "first"}\n' + "".join(f"{{{line}}}\n" for line in lines), "utf-8")
    with temporary_storage.TemporaryStorage() as storage, pytest.MonkeyPatch.context() as patch:
        patch.setattr(nested, "_BLOCK_BYTES", 1)
        actual = nested.read_nested(archives.InputFile("a", path), storage, xml=False)
        patch.setattr(nested, "parse_flat_json_lines", lambda *_: None)
        expected = nested.read_nested(archives.InputFile("a", path), storage, xml=False)
    assert_frame_equal(actual.cells, expected.cells)
    assert actual.unquoted_columns == expected.unquoted_columns


def test_flat_json_lines_keep_numbers_as_written():
    block = b'{"id": 18446744073709551616, "x": 1.50}\r\n{"y":"\\ud83d\\ude0a","x":4}\r\n'
    assert parse_flat_json_lines(block, ["x"], set()).rows() == [
        ("1.50", "18446744073709551616", None),
        ("4", None, "😊"),
    ]


@given(st.lists(st.one_of(st.none(), st.integers(2**64 - 6, 2**64 - 1))))
def test_duplicate_flags_match_reference_implementation(values):
    hashes = pl.Series(values, dtype=pl.UInt64)
    assert count_distinct(hashes) == len(set(values) - {None})
    assert flag_all_duplicates(hashes).to_list() == [
        value is not None and values.count(value) > 1 for value in values
    ]
    earlier = [value is not None and value in values[:index] for index, value in enumerate(values)]
    assert flag_later_duplicates(hashes).to_list() == earlier
