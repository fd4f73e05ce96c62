"""A kill or a full disk during a write preserves the previous file."""

import subprocess
import sys
import time

import pandas as pd
import pytest

import ewom_core
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources.saved_datasets import (
    list_saved_datasets,
    load_saved_dataset,
    save_dataset,
)

resource = pytest.importorskip("resource")

SAVE_LOOP_SCRIPT = """
import sys
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources.saved_datasets import save_dataset
dataset = read_dataset(sys.argv[1])
while True:
    save_dataset(dataset, "history", replace=True)
"""
# The limit is set when writing starts, so that the reader's temporary files do not exceed it.
FULL_DISK_SCRIPT = """
import resource, sys
from ewom_core import storage
write_atomically = storage.write_atomically
def write_to_full_disk(path):
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, resource.RLIM_INFINITY))
    return write_atomically(path)
storage.write_atomically = write_to_full_disk
from ewom_core.cli.main import main
main(sys.argv[1:])
"""
EWOM = [sys.executable, "-c", "from ewom_core.cli.main import main; main()"]


@pytest.fixture
def posts(tmp_path, monkeypatch):
    monkeypatch.setenv("EWOM_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("EWOM_CACHE_DIR", str(tmp_path / "cache"))
    texts = [f"flight {number * 7919} was great" for number in range(30_000)]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "posts.csv", index=False)
    return tmp_path / "posts.csv"


def kill_during_write(command, directory):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not any(directory.glob(".ewom-*/*")):
            assert process.poll() is None, "The process exited before it could be killed."
            time.sleep(0.001)
        process.kill()


def test_kill_preserves_previous_output_and_next_run_succeeds(posts, tmp_path):
    output = tmp_path / "out" / "scores.xlsx"
    output.parent.mkdir()
    output.write_text("earlier")
    command = [*EWOM, "score", posts, "--model=fast", "-o", output]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not any(output.parent.glob(".ewom-*")):
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
    assert output.read_text() == "earlier"
    subprocess.run(command, check=True, capture_output=True)
    assert len(ewom_core.read(output)) == 30_000


def test_kill_preserves_saved_dataset(posts, tmp_path):
    save_dataset(read_dataset(posts), "history")
    kill_during_write(
        [sys.executable, "-c", SAVE_LOOP_SCRIPT, posts], tmp_path / "data" / "datasets"
    )
    assert [(saved.name, saved.error_message) for saved in list_saved_datasets()] == [
        ("history", None)
    ]
    assert load_saved_dataset("history").rows.collect().equals(read_dataset(posts).rows.collect())
    save_dataset(read_dataset(posts), "history", replace=True)  # The dead process holds no lock.


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("score", "out.csv"),
        ("score", "out.parquet"),
        ("score", "out.xlsx"),
        ("terms", "out.html"),
    ],
)
def test_full_disk_gives_one_error_and_preserves_previous_file(posts, tmp_path, command, name):
    output = tmp_path / "out" / name
    output.parent.mkdir()
    output.write_text("earlier")
    outcome = subprocess.run(
        [sys.executable, "-c", FULL_DISK_SCRIPT, command, posts, "--model=fast", "-o", output],
        capture_output=True,
        text=True,
    )
    assert outcome.returncode == 1
    assert outcome.stderr.startswith(f"Error: Could not write {output}: "), outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1, outcome.stderr
    assert "too large" in outcome.stderr
    assert [path.read_text() for path in output.parent.iterdir()] == ["earlier"]
