from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from ewom_core.data.collect import collect
from ewom_core.data.dataset import Upload
from ewom_core.data.reader import read_dataset, reload_dataset
from ewom_core.data.sources.saved_datasets import load_saved_dataset, save_dataset
from ewom_core.errors import InvalidInputError, ServiceError


def list_saved_ids(subject):
    return sorted(
        map(int, load_saved_dataset("history").rows.collect().filter(subject=subject)["id"])
    )


def test_repeated_runs_append_without_duplicates(stocktwits):
    collect("stocktwits", ["ACME", "BETA"], into="history", limit=50)
    stocktwits.streams["ACME"] = range(130)
    result = collect("stocktwits", ["ACME", "BETA"], into="history", limit=50)
    assert list_saved_ids("ACME") == list(range(50, 130))
    assert result.verdict.text == (
        'Added 30 posts to "history", which now holds 120 from 2024-03-01 to 2024-03-06.'
    )
    table = result.tables["coverage"]
    assert table[["subject", "posts", "added"]].to_numpy().tolist() == [
        ["ACME", 80, 30],
        ["BETA", 40, 0],
    ]
    assert result.notes == ()
    assert collect("stocktwits", ["ACME"], into="history", limit=50).verdict.text.startswith(
        "Added 0"
    )


def test_non_overlapping_run_warns_of_gap(stocktwits):
    collect("stocktwits", ["ACME"], into="history", limit=10)
    stocktwits.streams["ACME"] = range(500)
    (note,) = collect("stocktwits", ["ACME", "BETA"], into="history", limit=10).notes
    assert "for ACME do not reach back" in note


def test_partial_run_is_saved_and_failed_run_changes_nothing(stocktwits):
    stocktwits.request_limit = 1
    (note,) = collect("stocktwits", ["ACME"], into="history").notes
    assert "limiting requests" in note
    with pytest.raises(ServiceError):
        collect("stocktwits", ["ACME"], into="history")
    assert list_saved_ids("ACME") == list(range(70, 100))


def test_concurrent_runs_lose_no_posts(stocktwits):
    tickers = ["AA", "BB", "CC", "DD"]
    stocktwits.streams = dict.fromkeys(tickers, range(20))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda ticker: collect("stocktwits", [ticker], into="history"), tickers * 2))
    assert [list_saved_ids(ticker) for ticker in tickers] == [list(range(20))] * 4


def test_read_options_persist_across_runs(stocktwits):
    collect("stocktwits", ["BETA"], into="history")
    history = load_saved_dataset("history")
    renamed = reload_dataset(history, replace(history.options, rename={"BETA": "GAMA"}))
    save_dataset(renamed, "history", replace=True)
    stocktwits.streams["BETA"] = range(45)
    collect("stocktwits", ["BETA"], into="history")
    assert list_saved_ids("GAMA") == list(range(45))


def test_unrelated_dataset_is_not_modified(stocktwits):
    save_dataset(read_dataset(Upload("mine.csv", b"text\nmy own post")), "history")
    with pytest.raises(InvalidInputError, match="not collected from this feed"):
        collect("stocktwits", ["ACME"], into="history")
    assert load_saved_dataset("history").audit.rows_kept == 1
