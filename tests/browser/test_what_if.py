import json
import shlex
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from ewom_core.cli.main import main


def open_tab(dashboard, name):
    dashboard.click_element(dashboard.page.get_by_role("tab", name=name))


def test_page_recovers_planted_effect_and_matches_its_command(dashboard):
    dashboard.open_path("what_if?model=labels&horizon=3&cost=2")
    assert dashboard.verdict.startswith("Bullish talk predicts higher returns")
    dashboard.click_element("Pin this variant")
    dashboard.select_option("Signal", "Bullish score")
    assert "Bonferroni-adjusted for 2 variants" in dashboard.verdict
    dashboard.click_element("Pin this variant")
    open_tab(dashboard, "Compare")
    assert "significant in 2 of 2 pins" in dashboard.text

    open_tab(dashboard, "Scenario")
    dashboard.page.get_by_role("combobox", name="Stock", exact=True).click()
    dashboard.click_element(dashboard.page.get_by_role("option", name="DRFM"))
    open_tab(dashboard, "Events")
    dashboard.page.get_by_text("Use my own dates").click()
    dashboard.page.get_by_role("textbox", name="One event a line").fill("DRFM 2023-09-05")
    with dashboard.wait_for_rerun():
        dashboard.page.keyboard.press("Control+Enter")
    assert "posts on DRFM, 2023-09-05" in dashboard.text

    _, *command = shlex.split(dashboard.page.locator("code").last.inner_text())
    document = json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)
    assert document["verdict"]["text"].startswith(dashboard.verdict)
    assert [row["subject"] for row in document["tables"]["events"]] == ["DRFM"]
    assert document["tables"]["scenario"][0]["subject"] == "DRFM"
    with dashboard.page.expect_download() as event:
        dashboard.page.get_by_role("button", name="CSV").click()
    pd.testing.assert_frame_equal(
        pd.read_csv(Path(event.value.path())), pd.DataFrame(document["tables"]["performance"])
    )
