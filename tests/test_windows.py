"""Behavior that differs on Windows, tested by patching ``sys.platform``."""

import errno
import sys

import polars as pl
import pytest

from ewom_core.export.command import join_arguments
from ewom_core.storage import find_os_error


@pytest.mark.parametrize(("platform", "code"), [("win32", 112), ("win32", 39), ("linux", 28)])
def test_full_disk_code_from_polars_maps_to_enospc(monkeypatch, platform, code):
    error = pl.exceptions.ComputeError(f"parquet: underlying IO error (os error {code})")
    monkeypatch.setattr(sys, "platform", platform)
    assert find_os_error(error).errno == errno.ENOSPC


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        (r"C:\data\posts.csv", r"C:\data\posts.csv"),
        ("my posts.csv", '"my posts.csv"'),
        ("AT&T", '"AT&T"'),
        ("O'Reilly", '"O\'Reilly"'),
        ('"Monsters, Inc."', '"""Monsters, Inc."""'),
        ("my data\\", '"my data\\\\"'),
        ("%PATH%", '^%"PATH"^%'),
        ("", '""'),
    ],
)
def test_arguments_are_quoted_for_cmd(monkeypatch, argument, expected):
    monkeypatch.setattr(sys, "platform", "win32")
    assert join_arguments(["ewom", argument]) == f"ewom {expected}"
