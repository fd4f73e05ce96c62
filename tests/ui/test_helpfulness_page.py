"""The Helpfulness page."""

import pandas as pd

import ewom_core
from ewom_core.demo.datasets import load_demo
from ewom_ui.jobs import JobCache

TABS = ("Credibility", "Score a draft", "Accuracy", "HelpMeter", "How this works")


def test_page_command_and_api_agree_on_non_default_options(driver, tmp_path, monkeypatch):
    demo = load_demo("helpfulness")
    posts, items = (demo[kind].source.drop("ewom_row").collect() for kind in ("posts", "items"))
    tables = {"reviews": posts[:500].to_pandas(), "films": items.to_pandas()}
    monkeypatch.chdir(tmp_path)
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    driver.upload_files(**tables)
    driver.navigate_to("Helpfulness")
    assert "films.csv, 60 items" in driver.text
    driver.set_state(helpful_model="fast", min_votes=5)
    for tab in TABS:
        driver.set_state(helpful_view=tab)
        assert not driver.app.warning
    text, subject = "A tighter film than the first.", posts["subject"][0]
    draft = {"draft_subject": subject, "draft_stars": 2}
    driver.set_state(helpful_view="Score a draft", helpful_draft=text, **draft)
    driver.assert_interfaces_agree(
        ewom_core.helpfulness(
            "reviews.csv", "films.csv", model="fast", min_votes=5, draft=text, **draft
        )
    )


def test_text_only_data_gets_answer_or_reason_in_every_tab(driver):
    story = "Marta at the front desk found my lost passport and drove it to the ferry before dawn"
    driver.upload_files(reviews=pd.DataFrame({"text": ["Good", story, f"{story}, wow"]}))
    driver.navigate_to("Helpfulness")
    assert "1 of 3 reviews deserve a second look" in driver.text
    for tab in TABS:
        driver.set_state(helpful_view=tab)
        assert ("--draft" in driver.app.code[-1].value) == (tab == "Score a draft")
        assert ("No model can be fitted" in driver.text) == (tab in ("Accuracy", "HelpMeter"))


def test_rerun_starts_no_job(driver):
    driver.upload_files(reviews=pd.DataFrame({"text": ["Good", "Too slow for me"]}))
    driver.navigate_to("Helpfulness")
    driver.set_state(helpful_view="Score a draft")
    jobs = set(driver.state.components[JobCache].jobs)
    driver.run()
    assert set(driver.state.components[JobCache].jobs) == jobs
