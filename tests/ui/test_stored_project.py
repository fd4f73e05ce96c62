"""Reopening projects. The version 1 fixture must open in every release: never regenerate it."""

import json
from pathlib import Path

import pytest

from ewom_core.data.reader import read_dataset
from ewom_core.export.json_document import to_json
from ewom_core.workspace.project import (
    PageView,
    Project,
    UserEdits,
    read_project,
    serialize_project,
)
from ewom_ui import access
from ewom_ui.components import export

FIXTURE_DIRECTORY = Path(__file__).with_name("project_v1")


def open_project(driver, content):
    driver.set_state(project=True)
    driver.app.session_state["project"] = True
    driver.app.file_uploader(key="project_file").set_value(("p.json", content, "text/json"))
    driver.run()


def save_project(driver, monkeypatch):
    """Return the content of the "Save project" button, which ``AppTest`` cannot download."""
    contents = {}
    with monkeypatch.context() as patch:
        patch.setattr(export, "render_download", lambda *args, **_: contents.update([args[:2]]))
        driver.set_state(project=True)
    return contents["Save project"]


def build_download(driver):
    """Return the page's command and JSON result. Parallel sums may differ in their last digits."""
    result = driver.state.page.build_result()
    document = json.loads(to_json(result), parse_float=lambda text: round(float(text), 8))
    return result.command, document


def test_version_1_project_round_trips_with_same_keys_and_values():
    content = (FIXTURE_DIRECTORY / "project.json").read_bytes()
    expected, actual = map(json.loads, (content, serialize_project(read_project(content))))
    for records in (*expected["work"]["tried"].values(), *actual["work"]["tried"].values()):
        records.sort()
    assert actual == expected


@pytest.mark.parametrize("by_path", [False, True])
def test_version_1_project_restores_widgets_pins_and_trials(driver, by_path, monkeypatch):
    monkeypatch.setattr(access, "is_private", lambda: True)
    project = json.loads((FIXTURE_DIRECTORY / "project.json").read_bytes())
    for table in project["tables"].values() if by_path else ():
        table["files"] = [str(FIXTURE_DIRECTORY / table["name"])]
    open_project(driver, json.dumps(project).encode())
    if not by_path:
        assert "Load posts.csv (posts) and prices.csv (prices)" in driver.text
        driver.navigate_to("Data")
        paths = FIXTURE_DIRECTORY.glob("*.csv")
        driver.app.file_uploader[0].set_value([(p.name, p.read_bytes(), "text/csv") for p in paths])
        driver.run()

    assert "+83.4 basis points (95% interval +70.3 to +96.4" in driver.text
    assert "Project reopened" in driver.text
    assert "has changed" not in driver.text
    assert "reads the posts' times as UTC" in driver.text
    assert "--time-zone UTC" in driver.app.code[-1].value
    assert driver.app.session_state["split"] == "month"
    assert driver.app.session_state["controls"] == ["return", "posts"]

    driver.navigate_to("What if")
    assert driver.find_widget("selectbox", "To predict").value == "volatility"
    assert "2 variants tried" in driver.text
    driver.set_state(outcome="return", tab="Compare")
    assert "2 variants tried" in driver.text
    assert "of 1 pin" in driver.text
    assert driver.find_widget("button", "Pinned").disabled


def test_project_without_a_stock_result_assumes_no_time_zone():
    project = read_project((FIXTURE_DIRECTORY / "project.json").read_bytes())
    posts = read_dataset(FIXTURE_DIRECTORY / "posts.csv")
    pulse = Project(PageView("Pulse", {}, verdicts=("Of 3 stocks",)), project.tables, UserEdits())
    assert (project.has_assumed_utc(posts), pulse.has_assumed_utc(posts)) == (True, False)


def test_reopened_project_has_same_downloads_without_visiting_tabs(driver, monkeypatch):
    driver.app.session_state["model"] = "labels"
    driver.navigate_to("What if")
    driver.set_state(tab="Stocks and sectors", correction="holm")
    driver.set_state(tab="Scenario", stock="DRFM", shock=2.0)
    driver.set_state(tab="Events", events="DRFM 2023-09-05\nPXDN 2023-10-02")
    driver.click_button("Pin this variant")
    driver.set_state(tab="Backtest")
    expected_command, expected_document = build_download(driver)
    assert "--correction holm --scenario-stock DRFM --shock 2.0 --event" in expected_command
    assert len(expected_document["tables"]["events"]) == 2

    reopened = type(driver)()
    open_project(reopened, save_project(driver, monkeypatch))
    assert "Project reopened" in reopened.text
    assert build_download(reopened) == (expected_command, expected_document)


def test_non_project_file_is_rejected_and_keeps_tables(driver, market):
    driver.upload_files(posts=market(sessions=5)[0])
    open_project(driver, b'[{"text": "a post"}]')
    assert "This is not an eWOM Lab project" in driver.text
    assert "posts" in driver.state.tables
