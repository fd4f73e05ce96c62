import pandas as pd
import pytest

import ewom_core
from ewom_core.export.html import to_html
from ewom_ui.jobs import JobCache

TABS = [
    "Overview",
    "Complaints",
    "Over time",
    "Spikes",
    "Topics",
    "Places",
    "Spread",
    "How this works",
]
POSTS = pd.DataFrame(
    {
        "brand": ["Acme", "Bolt", "Acme"],
        "text": [
            "Terrible, awful, I hate it",
            "Bad and slow, sadly",
            "![x](http://a.test/x) lovely",
        ],
        "followers": [1, 900_000, 5],
    }
)


@pytest.fixture
def driver(driver):
    """The shared driver, with the model ``fast`` selected."""
    driver.app.query_params["model"] = "fast"
    return driver


def get_card_texts(driver):
    return [element.value for element in driver.app.text]


def get_latest_jobs(driver):
    return dict(driver.state.components[JobCache].latest)


def test_every_tab_states_its_finding_and_rerun_starts_no_job(driver):
    driver.navigate_to("Monitor")
    text = ""
    for tab in TABS:
        driver.set_state(monitor_view=tab, model="fast")
        assert not driver.app.warning
        text += driver.text
        jobs = get_latest_jobs(driver)
        driver.set_state(monitor_view=tab, model="fast")
        assert get_latest_jobs(driver) == jobs
    for finding in ("Nibblo trails", "Sentiment fell", "“refund”", "Texas", "spread further here"):
        assert finding in text


def test_monitor_page_command_and_api_agree(driver):
    options = {
        "model": "fast",
        "brand": "Dashwick",
        "against": "Nibblo",
        "every": "week",
        "regions": "country",
    }
    subjects = ["Dashwick", "Nibblo"]
    driver.navigate_to("Monitor")
    driver.set_state(model="fast", brand="Dashwick")  # Makes Nibblo a choice of `against`.
    keyword_text = "Late runs: late, wait*\nCold: cold, soggy"
    driver.set_state(**options, keywords=keyword_text, subjects=subjects)
    keywords = {"Late runs": ["late", "wait*"], "Cold": "cold, soggy"}
    filters = ewom_core.Filters(subjects=subjects)
    driver.assert_interfaces_agree(
        ewom_core.monitor("demo:brands", **options, keywords=keywords, filters=filters)
    )


def test_inbox_report_and_command_reflect_weights(driver):
    driver.navigate_to("Inbox")
    driver.set_state(model="fast", reach=7, recency_days=0.5, inbox_view="How this works")
    assert "--weight reach=7.0,half_life=0.5" in driver.app.code[0].value
    result = driver.state.page.build_result()
    expected = ewom_core.monitor(
        "demo:brands", model="fast", weights={"reach": 7, "half-life": 0.5}
    )
    assert result.frames["answer_first"].equals(expected.frames["inbox"])
    assert "The first: “" in to_html(result)


def test_tabs_without_required_column_are_hidden_and_named(driver):
    driver.upload_files(posts=POSTS)
    driver.navigate_to("Monitor")
    assert [tab.label for tab in driver.app.tabs] == ["Overview", "Complaints", "Topics", TABS[-1]]
    assert "a place column would add the map" in driver.text


def test_resolved_posts_and_labels_persist_across_filters_and_training(driver):
    driver.upload_files(posts=POSTS)
    driver.navigate_to("Inbox")
    driver.set_state(model="fast", reach=0)
    assert get_card_texts(driver) == POSTS["text"].tolist()
    driver.click_button("Tick off")
    selector = next(each for each in driver.app.get("button_group") if "-2-Acme" in each.key)
    selector.set_value("neutral")
    driver.run()
    driver.set_state(reach=10, inbox_brand="Acme")
    assert get_card_texts(driver) == [POSTS["text"][2]]

    driver.set_state(inbox_view="Your labels")
    assert driver.app.dataframe[0].value.to_numpy().tolist() == [[POSTS["text"][2], "neutral"]]
    driver.app.session_state["inbox_view"] = "Your labels"
    driver.click_button("Use them on the Models page")
    assert driver.state.datasets["posts"].name == "corrections.csv"
    driver.navigate_to("Inbox")
    driver.click_button("Back to my posts")
    driver.app.query_params["inbox_view"] = "Ticked off"
    driver.set_state(inbox_view="Ticked off")
    assert get_card_texts(driver) == [POSTS["text"][0]]
