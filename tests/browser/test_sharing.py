"""Two sessions on one ``ewom app --share``, which listens on loopback here."""

import pytest

from ewom_core.data.dataset import ReadOptions
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources.saved_datasets import save_dataset
from ewom_core.workspace.project import PageView, Project, TableRecord, UserEdits, serialize_project
from tests.browser.driver import BrowserDriver, serve_dashboard


@pytest.fixture
def sessions(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("EWOM_DATA_DIR", str(tmp_path / "data"))
    with (
        serve_dashboard(tmp_path, share=True) as address,
        browser.new_context() as first,
        browser.new_context() as second,
    ):
        yield BrowserDriver(first.new_page(), address), BrowserDriver(second.new_page(), address)


def test_session_sees_neither_other_uploads_nor_server_files(sessions, market, tmp_path):
    owner, other = sessions
    posts, _ = market(sessions=30)
    posts.to_csv(tmp_path / "private.csv", index=False)
    save_dataset(read_dataset(tmp_path / "private.csv"), "kept")

    owner.open_path("data")
    owner.upload_files([tmp_path / "private.csv"])
    owner.navigate_to("Pulse")
    assert "CRUX" in owner.text
    owner.click_element(owner.page.get_by_role("button", name="Add to report"))
    owner.page.get_by_role("button", name="Report (1)").wait_for()

    other.open_path("pulse?model=fast&subjects=CRUX")
    assert "Simulated data" in other.text
    assert "CRUX" not in other.page.locator("body").inner_text()
    assert "Report (1)" not in other.text

    other.open_path("data?source=Large+file+or+folder")
    tabs = other.page.get_by_role("tab").all_inner_texts()
    assert tabs == ["Upload", "Paste", "Public data", "Live feeds"]
    assert "private.csv" not in other.text

    for name in (str(tmp_path / "private.csv"), "saved:kept"):
        record = TableRecord("posts", (name,), ReadOptions(), len(posts), "")
        project = Project(PageView("Pulse", {}), {"posts": record}, UserEdits())
        (tmp_path / "project.json").write_bytes(serialize_project(project))
        other.open_path("data")
        other.open_project(tmp_path / "project.json")
        other.page.get_by_text("The project is waiting for its data").wait_for()
        assert "CRUX" not in other.page.content()

    other.open_path("models?view=Your+models")
    assert "Hugging Face" not in other.text
