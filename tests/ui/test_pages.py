import re
from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

import ewom_core as ewom
from ewom_core.data.reader import read_dataset
from ewom_core.data.sources import yahoo
from ewom_core.errors import ServiceError
from ewom_ui import access, menu

NO_REQUIREMENTS = {"Home", "Data", "TF-IDF", "Embeddings", "Models"}
BRAND_PAGES = {"Monitor", "Inbox"}


@pytest.mark.parametrize(
    ("table", "answering_pages"),
    [
        (pd.DataFrame({"text": ["the", "and", "it"]}), BRAND_PAGES | {"Helpfulness"}),
        (
            pd.DataFrame({"stars": [5, 4], "date": ["2024-03-05", "2024-03-16"]}),
            BRAND_PAGES | {"Response effect"},
        ),
        (
            pd.DataFrame({"text": ["$ACME is up"], "time": ["2024-03-05T10:00:00Z"]}),
            BRAND_PAGES | {"Helpfulness", "Pulse"},
        ),
        (pd.DataFrame({"a": [1], "b": [2]}), set()),
    ],
    ids=["stop words only", "ratings only", "one post", "no text"],
)
def test_each_page_answers_or_states_what_the_data_lacks(driver, table, answering_pages):
    driver.upload_files(posts=table)
    actual = set()
    for title in menu.MENU.keys() - NO_REQUIREMENTS:
        driver.navigate_to(title)
        if driver.state.page.verdicts:
            actual.add(title)
        else:
            assert driver.app.main.warning or driver.app.main.info, title
    assert actual == answering_pages


def test_a_page_names_the_missing_role_and_offers_the_demo(driver):
    driver.upload_files(notes=pd.DataFrame({"text": ["Lovely room", "Cold soup"]}))
    driver.navigate_to("Pulse")
    assert "needs a time column" in driver.text
    driver.click_button("See this page on the demo")
    assert "Of 10 stocks" in driver.text


def test_a_role_can_be_corrected(driver):
    driver.upload_files(
        notes=pd.DataFrame({"text": ["Lovely room", "Cold soup"], "other": ["a b", "c d"]})
    )
    token = driver.state.tables["posts"].token
    driver.set_state(**{f"correct-{token}": True})
    driver.find_widget("selectbox", "Text").select("other")
    driver.app.session_state[f"correct-{token}"] = True
    driver.click_button("Read it again")
    assert driver.app.dataframe[-1].value["text"].tolist() == ["a b", "c d"]


def test_label_codes_are_asked_for_and_then_used(driver):
    driver.upload_files(
        coded=pd.DataFrame({"text": ["awful", "great", "horrible"], "label": [0, 1, 0]})
    )
    driver.find_widget("selectbox", "0").select("negative")
    driver.find_widget("selectbox", "1").select("positive")
    driver.click_button("Use these labels")
    driver.navigate_to("Models")
    driver.set_state(view="Compare on labels", compared=["vader"])
    assert "vader has a macro F1 of 1.000" in driver.text


def test_a_misfiled_stock_is_left_out_until_one_click_renames_it(driver, market):
    posts, prices = market()
    driver.upload_files(posts=posts.replace({"ticker": {"BOLT": "DUNE"}}), prices=prices)
    driver.navigate_to("Regression")
    driver.set_state(model="labels")
    assert "wrong subject" in driver.text
    assert (
        ewom.stocks(posts[posts["ticker"] != "BOLT"], prices, model="labels").verdict.text
        in driver.text
    )
    driver.click_button("Rename DUNE to BOLT")
    assert ewom.stocks(posts, prices, model="labels").verdict.text in driver.text


def test_filters_of_the_last_data_do_not_carry_over_to_the_next(driver, market):
    driver.navigate_to("Pulse")
    driver.set_state(model="labels", dates=(date(2023, 3, 1), date(2023, 4, 1)))
    driver.upload_files(posts=market()[0])
    driver.navigate_to("Pulse")
    assert "Of 3 stocks" in driver.text


def test_prices_come_from_yahoo_only_on_request_and_a_failure_can_be_retried(
    driver, market, monkeypatch
):
    posts, prices = market()
    responses = [read_dataset(prices), ServiceError("Could not reach Yahoo Finance.")]

    def fetch_prices(*_, **__):
        if isinstance(response := responses.pop(), Exception):
            raise response
        return response

    monkeypatch.setattr(yahoo, "fetch_yahoo_prices", fetch_prices)
    driver.upload_files(posts=posts)
    driver.navigate_to("Regression")
    driver.set_state(model="labels")
    assert len(responses) == 2
    driver.click_button("Get prices from Yahoo")
    assert "Could not reach Yahoo" in driver.text
    driver.click_button("Get prices from Yahoo")
    assert ewom.stocks(posts, prices, model="labels").verdict.text in driver.text


def test_saved_dataset_opens_in_another_session(driver, monkeypatch, tmp_path):
    monkeypatch.setattr(access, "is_private", lambda: True)
    monkeypatch.setenv("EWOM_DATA_DIR", str(tmp_path))
    driver.upload_files(notes=pd.DataFrame({"text": ["Lovely room", "Cold soup"]}))
    driver.click_button("Keep")
    second_session = type(driver)()
    second_session.navigate_to("Data")
    assert "notes.csv" not in second_session.text
    second_session.set_state(source="Saved")
    second_session.app.session_state["source"] = "Saved"
    second_session.click_button("Open")
    assert "Read 2 rows of posts from notes.csv" in second_session.text


def test_non_private_server_offers_no_disk_access(driver, monkeypatch):
    monkeypatch.setattr(access, "is_private", lambda: False)
    driver.upload_files(notes=pd.DataFrame({"text": ["Lovely room"]}))
    assert "Saved" not in [tab.label for tab in driver.app.tabs]
    assert "Keep" not in [button.label for button in driver.app.button]


def test_adding_a_file_keeps_the_corrections(driver):
    march = pd.DataFrame({"text": ["$ACME up"] * 2, "note": ["early rise", "late fall"]})
    driver.upload_files(march=march)
    table = driver.state.tables["posts"]
    corrected = replace(table.spec, options=ewom.ReadOptions(columns={"text": "note"}))
    driver.state.tables["posts"] = replace(table, spec=corrected)
    driver.app.checkbox[0].check()
    driver.upload_files(april=march.assign(note=["new high", "new low"]))
    assert driver.app.dataframe[-1].value["text"].tolist()[1:3] == ["late fall", "new high"]
    # The Inbox keeps its ticks under this token.
    assert driver.state.tables["posts"].token == table.token


def test_prices_that_name_no_stock_never_pass_to_the_next_posts(driver, market):
    posts, prices = market()
    driver.upload_files(
        posts=posts.query("ticker == 'ACME'"), prices=prices[:120].drop(columns="ticker")
    )
    assert set(driver.state.datasets) == {"posts", "prices"}
    driver.upload_files(posts=posts.query("ticker == 'BOLT'"))
    assert set(driver.state.datasets) == {"posts"}


def test_dollar_signs_in_a_post_are_shown_as_typed(driver):
    driver.set_state(sentence="$ACME beats $BETA <b>")
    words = re.findall(">([^<]+)</span>", driver.app.get("html")[0].proto.body)
    assert words == ["$ACME", "beats", "$BETA", "&lt;b&gt;"]
