from dataclasses import replace
from datetime import date

import pytest

from ewom_core.analyses.backtest.specification import PinnedSpecification
from ewom_core.data.dataset import ReadOptions, Upload
from ewom_core.data.reader import read_dataset
from ewom_core.errors import InvalidInputError
from ewom_core.workspace.project import (
    PageView,
    Project,
    TableRecord,
    UserEdits,
    read_project,
    serialize_project,
)

DAY = date(2023, 3, 1)
OPTIONS = ReadOptions({"text": "Body", "id": None}, rating_scale=(0, 10), names={"A": ("a", "b")})
PROJECT = Project(
    PageView(
        "Pulse", {"model": "fast", "subjects": ["A"], "cost": 2.0, "on": True}, {"dates": [DAY]}
    ),
    {"posts": TableRecord("a.csv", ("a.csv",), OPTIONS, 12, "abc")},
    UserEdits(
        {"abc": {"A": DAY}},
        {"abc": {("1", "2", "return")}},
        [PinnedSpecification({"a": "b"}, 0.1, {DAY: 1})],
    ),
)


@pytest.mark.parametrize("byte_order_mark", [b"", b"\xef\xbb\xbf"])
def test_everything_comes_back_with_its_type(byte_order_mark):
    restored = read_project(byte_order_mark + serialize_project(PROJECT))
    assert restored == PROJECT
    assert restored.edits.pins[0].returns == {DAY: 1}
    assert [type(value) for value in restored.view.choices.values()] == [str, list, float, bool]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"text\nhello",
        b'[{"text": "hello"}]',
        b"\xff\xfe\x00",
        b"[" * 100_000,
        serialize_project(PROJECT)[:-30],
        serialize_project(PROJECT).replace(b'"rows": 12', b'"rows": "many"'),
        serialize_project(PROJECT).replace(b'"posts"', b'"secrets"'),
    ],
    ids=range(8),
)
def test_other_files_are_refused_in_a_sentence(content):
    with pytest.raises(InvalidInputError, match="not an eWOM Lab project, or it is damaged"):
        read_project(content)


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(InvalidInputError, match="Upgrade"):
        read_project(b'{"format": "ewom-project", "version": 2, "view": 5}')


def test_one_changed_letter_is_noticed():
    saved, edited = (
        read_dataset(Upload("a.csv", b"text\ngood\n" + end)) for end in (b"bad", b"sad")
    )
    record = replace(PROJECT.tables["posts"], rows=2, fingerprint=saved.fingerprint)
    assert record.describe_change(read_dataset(Upload("a.csv", b"text\ngood\nbad"))) is None
    assert "as many rows, but other contents" in record.describe_change(edited)


def test_verdicts_are_compared_by_their_numbers():
    view = PageView("Pulse", {}, verdicts=("Up by +83.4 (p = 0.012).", "No spike."))
    assert view.find_changed_verdicts(["A rise of +83.4, p = 0.012.", "No spike."]) == []
    assert view.find_changed_verdicts(["Up by −83.4 (p = 0.012).", "A spike."]) == [*view.verdicts]
