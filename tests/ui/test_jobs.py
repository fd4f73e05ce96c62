"""Background jobs, and the cache keys that derive from a stage's arguments."""

import threading
from dataclasses import dataclass

import pandas as pd
import polars as pl
import pytest

from ewom_core.analyses.stocks.options import StocksOptions
from ewom_core.data.reader import read_dataset
from ewom_core.demo.datasets import load_demo
from ewom_core.options import Filters
from ewom_core.sentiment.models.registry import load_model
from ewom_core.sentiment.models.vader import VaderModel
from ewom_ui import access, jobs, menu
from ewom_ui.cache_keys import KeyBuilder
from tests.simulations.page_visits import list_tabs


@dataclass(frozen=True)
class Wrapper:
    value: object


def derive_key(value, stage_results=None):
    builder = KeyBuilder(stage_results or {})
    return builder.build_key(value), builder.is_public


@pytest.fixture
def started_jobs(monkeypatch):
    """The stages started from now on, each as its name and whether it is shared."""
    started = []

    class RecordingJob(jobs.Job):
        def __init__(self, work, *, shared=False):
            cells = dict(zip(work.__code__.co_freevars, work.__closure__, strict=True))
            started.append((cells["function"].cell_contents.__name__, shared))
            super().__init__(work, shared=shared)

    monkeypatch.setattr(jobs, "Job", RecordingJob)
    return started


def test_cancelled_job_stops_at_its_next_progress_report():
    release, steps = threading.Event(), []

    def run_steps(progress):
        release.wait()
        for step in range(3):
            steps.append(step)
            progress(step, 3)

    job = jobs.Job(run_steps)
    job.cancelled = True
    release.set()
    assert job.future.exception(timeout=30)
    assert steps == [0]


def test_options_are_keyed_by_value_and_tables_by_identity():
    def build_options(subject):
        return Wrapper(StocksOptions(filters=Filters(where={"sector": subject})))

    assert derive_key(build_options("a")) == derive_key(build_options("a"))
    assert derive_key(build_options("a")) != derive_key(build_options("b"))
    frame = pl.DataFrame({"x": [1]})
    assert derive_key(Wrapper(frame)) == derive_key(Wrapper(frame))
    assert derive_key(frame) != derive_key(frame.clone())


def test_only_demos_builtin_models_and_shared_results_are_public():
    demo, earlier_result = load_demo("aspects")["posts"], object()
    custom_model = VaderModel()
    custom_model.name = "mine"
    assert derive_key([demo, load_model("vader"), earlier_result], {id(earlier_result): True})[1]
    private_values = [
        read_dataset(pd.DataFrame({"text": ["private"]})),
        custom_model,
        earlier_result,
        pl.Series(["private"]),
        b"private",
    ]
    for value in private_values:
        assert not derive_key({"demo": demo, "nested": Wrapper([value])})[1], value


@pytest.mark.parametrize("title", menu.MENU)
def test_every_tab_opens_on_the_demo_and_a_rerun_starts_no_job(driver, started_jobs, title):
    driver.navigate_to(title)
    assert driver.app.title[0].value == menu.MENU[title].question
    assert driver.app.markdown
    assert not driver.app.warning
    for key, label in list_tabs(driver.app) or [("unused", "")]:
        driver.set_state(**{key: label})
        started_jobs.clear()
        driver.set_state(**{key: label})
        assert started_jobs == [], label


def test_shared_server_shares_demo_results_but_not_uploaded_data(
    driver, started_jobs, market, monkeypatch
):
    monkeypatch.setattr(access, "is_shared", lambda: True)
    monkeypatch.setattr(jobs, "_lower_thread_priority", lambda: None)
    first, second = type(driver)(), type(driver)()
    first.navigate_to("Regression")
    assert ("fit_stock_study", True) in started_jobs
    started_jobs.clear()
    second.navigate_to("Regression")
    assert "fit_stock_study" not in dict(started_jobs)

    posts, prices = market()
    second.upload_files(posts=posts, prices=prices)
    started_jobs.clear()
    second.navigate_to("Regression")
    assert "fit_stock_study" in dict(started_jobs)
    assert [name for name, is_shared in started_jobs if is_shared] == []
