"""The Data page, and its agreement with ``inspect``."""

import json

import pandas as pd
from click.testing import CliRunner

import ewom_core
from ewom_core.cli.main import main
from ewom_core.export.json_document import to_json

REVIEWS = pd.DataFrame(
    {
        "id": [1, 1, 2],
        "date": ["03/04/2024 09:15", "03/04/2024 09:15", "11/02/2024 18:00"],
        "text": ["Lovely room", "Lovely room", "Cold soup"],
        "stars": [9, 9, 2],
    }
)


def test_page_command_and_api_give_same_audit(driver, tmp_path):
    REVIEWS.to_csv(path := tmp_path / "reviews.csv", index=False)
    driver.upload_files(reviews=REVIEWS)
    assert "can be read two ways" in driver.text
    driver.find_widget("selectbox", "Order of dates").select("Day first: 31/12")
    driver.find_widget("selectbox", "Zone of times without one").select("Asia/Tokyo")
    driver.click_button("Read it again")
    driver.click_button("Keep them")

    options = ewom_core.ReadOptions(day_first=True, time_zone="Asia/Tokyo", restore=("duplicates",))
    expected = ewom_core.inspect(path, options=options)
    assert expected.verdict.text in driver.text
    assert driver.state.datasets["posts"].options.rating_scale == (1, 10)
    assert driver.state.datasets["posts"].fingerprint == expected.settings["fingerprint"]
    flags = ["--day-first", "--time-zone=Asia/Tokyo", "--restore=duplicates", "--json"]
    outcome = CliRunner().invoke(main, ["inspect", str(path), *flags])
    assert json.loads(outcome.stdout) == json.loads(to_json(expected))


def test_command_error_names_flag(tmp_path):
    REVIEWS.to_csv(path := tmp_path / "reviews.csv", index=False)
    outcome = CliRunner().invoke(main, ["inspect", str(path)])
    assert "Set it with --day-first or --month-first." in outcome.stderr


def test_upload_error_is_rendered_once(driver):
    driver.navigate_to("Data")
    driver.app.file_uploader[0].set_value([("page.csv", b"<html></html>", "text/csv")])
    driver.run()
    assert "page.csv is not a table" in driver.text
    driver.run()
    assert "page.csv" not in driver.text
