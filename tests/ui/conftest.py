import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from streamlit.testing.v1 import AppTest

import ewom_ui
from ewom_core.cli.main import main
from ewom_core.export.json_document import to_json
from ewom_ui import menu
from ewom_ui.state import STATE_KEY

TIMING_COLUMNS = ("texts_per_second", "seconds", "seconds_per_batch")


def parse_result(document):
    """Parse a result's JSON, without timings. Parallel sums may differ in their last digits."""
    return json.loads(
        document,
        parse_float=lambda number: float(f"{float(number):.8g}"),
        object_hook=lambda row: {key: row[key] for key in row if key not in TIMING_COLUMNS},
    )


class AppDriver:
    """The dashboard without a browser. Any uncaught exception fails the test."""

    def __init__(self):
        self.app = AppTest.from_file(
            Path(ewom_ui.__file__).with_name("router.py"), default_timeout=120
        )
        self.run()

    def run(self):
        self.app.run()
        assert not self.app.exception, "\n".join(self.app.exception[0].stack_trace[-4:])

    def navigate_to(self, title):
        self.app.switch_page(str(menu.PAGES_DIRECTORY / menu.MENU[title].script))
        self.run()

    def upload_files(self, **tables):
        self.navigate_to("Data")
        files = [
            (f"{name}.csv", table.to_csv(index=False).encode(), "text/csv")
            for name, table in tables.items()
        ]
        self.app.file_uploader[0].set_value(files)
        self.run()

    def find_widget(self, kind, label):
        return next(
            widget for widget in self.app.get(kind) if widget.label.replace("\\", "") == label
        )

    def click_button(self, label):
        self.find_widget("button", label).click()
        self.run()

    def set_state(self, **state):
        for key, value in state.items():
            self.app.session_state[key] = value
        self.run()

    def assert_interfaces_agree(self, api_result=None):
        """Assert that the page's downloads, its printed command and ``api_result`` are equal.

        Uploaded files must also exist in the working directory, for the command to read.
        """
        page_result = self.state.page.build_result()
        assert page_result.command in [code.value for code in self.app.code]
        arguments = [*shlex.split(page_result.command)[1:], "--json"]
        outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.stderr
        expected = parse_result(to_json(page_result))
        assert parse_result(outcome.stdout) == expected
        if api_result:
            assert parse_result(to_json(api_result)) == expected

    @property
    def state(self):
        return self.app.session_state[STATE_KEY]

    @property
    def text(self):
        kinds = ("markdown", "caption", "warning", "info", "success")
        shown = " ".join(element.value for kind in kinds for element in self.app.get(kind))
        return shown.replace("\\", "").replace("**", "").replace("\u2060", "")


@pytest.fixture
def driver():
    return AppDriver()
