"""Atomic writes, and the directories that killed runs leave."""

import subprocess
import sys

from ewom_core.storage import write_atomically

HOLD_WRITE = """
import pathlib, sys
from ewom_core.storage import write_atomically
with write_atomically(pathlib.Path(sys.argv[1])) as path:
    path.write_text("partial")
    print(flush=True)
    input()
"""


def write_text(path, text):
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text)


def test_next_write_deletes_a_killed_runs_directory_but_not_a_live_or_foreign_one(tmp_path):
    (tmp_path / ".ewom-settings").mkdir()
    command = [sys.executable, "-c", HOLD_WRITE, tmp_path / "other.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        write_text(tmp_path / "out.txt", "first")
        assert [path.read_text() for path in tmp_path.glob(".ewom-*/*")] == ["partial"]
        process.kill()
    write_text(tmp_path / "out.txt", "second")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".ewom-settings", "out.txt"]
